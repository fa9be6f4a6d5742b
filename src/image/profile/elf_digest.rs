//! Digests of the code and data in a cubin or code object.
//!
//! Where things lie is left out: a reference counts as the name of what it leads to, not as a
//! symbol's number or an address.

use super::Digest;
use super::parts::Part;
use crate::image::cubin::STT_CUDA_OBJECT;
use crate::image::elf::{Elf, Place, Relocation, Symbol};
use crate::support::blob::Blob;
use crate::support::error::Result;
use object::elf::{EM_AMDGPU, SHF_ALLOC, STT_FUNC, STT_OBJECT, STT_SECTION};
use std::cell::{Cell, OnceCell};
use std::ops::Range;

/// Symbols may overlap, so the bytes read are counted to keep the work linear.
const READS_PER_BYTE: u64 = 64;

pub struct Digester<'a> {
    elf: &'a Elf,
    /// The symbols that relocations refer to, and the digests of their names.
    targets: &'a [Symbol],
    target_names: Vec<OnceCell<Digest>>,
    /// Whether sections have addresses, as in a linked code object. Otherwise each starts at 0.
    has_addresses: bool,
    /// For each section, its functions and variables by address.
    definitions: Vec<Vec<&'a Symbol>>,
    /// For each section, by address.
    relocations: Vec<Vec<Relocation>>,
    /// The loaded sections by address, if they have addresses.
    loaded: Vec<usize>,
    allowance: Cell<u64>,
}

/// The section of a function or variable.
pub fn section_of(symbol: &Symbol) -> Option<usize> {
    let Place::Section(index) = symbol.place else { return None };
    matches!(symbol.kind, STT_FUNC | STT_OBJECT | STT_CUDA_OBJECT).then_some(index)
}

impl<'a> Digester<'a> {
    /// `targets` is the symbol table that the relocations use.
    pub fn new(elf: &'a Elf, symbols: &'a [Symbol], targets: &'a [Symbol]) -> Result<Self> {
        let has_addresses = elf.machine == EM_AMDGPU && !elf.is_relocatable();
        let is_loaded = |index: usize| elf.sections.get(index).is_some_and(|it| it.flags.contains(SHF_ALLOC));
        let mut loaded: Vec<_> =
            (0..elf.sections.len()).filter(|&index| has_addresses && is_loaded(index)).collect();
        loaded.sort_by_key(|&index| (elf.sections[index].address, elf.sections[index].size));
        let mut digester = Self {
            elf,
            targets,
            has_addresses,
            definitions: vec![Vec::new(); elf.sections.len()],
            relocations: elf.sections.iter().map(|_| Vec::new()).collect(),
            target_names: vec![OnceCell::new(); targets.len()],
            loaded,
            allowance: Cell::new(elf.len().saturating_mul(READS_PER_BYTE)),
        };
        for symbol in symbols {
            if let Some(index) = section_of(symbol) {
                digester.definitions[index].push(symbol);
            }
        }
        for (index, section) in elf.sections.iter().enumerate() {
            if !is_loaded(if has_addresses { index } else { section.info as usize }) {
                continue;
            }
            for relocation in elf.relocations_in(section)? {
                digester.spend(size_of::<Relocation>() as u64)?;
                let target = if has_addresses {
                    digester.section_at(relocation.offset)
                } else {
                    Some(section.info as usize)
                };
                if let Some(target) = target {
                    digester.relocations[target].push(relocation);
                }
            }
        }
        digester
            .definitions
            .iter_mut()
            .for_each(|list| list.sort_by_key(|symbol| (symbol.value, symbol.size)));
        digester.relocations.iter_mut().for_each(|list| list.sort_by_key(|it| (it.offset, it.kind)));
        Ok(digester)
    }

    /// Of a function's or variable's bytes, and of what they refer to.
    pub fn symbol(&self, section: usize, symbol: &Symbol) -> Result<Digest> {
        let digest =
            Digest::default().then_number(symbol.size).then_blob(&self.bytes(section, span(symbol))?)?;
        self.then_relocations(digest, section, span(symbol))
    }

    pub fn section(&self, section: usize) -> Result<Digest> {
        let all = self.extent(section);
        self.then_relocations(Digest::default().then_blob(&self.bytes(section, all.clone())?)?, section, all)
    }

    /// Of the stretches of code and data that no symbol covers, without the sections that `is_owned`.
    /// Zeros and the `fillers` at their ends are padding.
    pub fn unnamed(&self, is_owned: impl Fn(usize) -> bool, fillers: &[u32]) -> Result<Option<Digest>> {
        let mut total = None;
        for (index, section) in self.elf.sections.iter().enumerate() {
            let is_content = matches!(Part::of(section), Part::OtherCode | Part::Constants | Part::Data);
            if !is_content || !self.elf.is_stored(section) || is_owned(index) {
                continue;
            }
            let Range { mut start, end } = self.extent(index);
            for next in
                self.definitions[index].iter().map(|symbol| span(symbol)).chain(std::iter::once(end..end))
            {
                if start < next.start {
                    let (gap, empty) = (start..next.start, Digest::of(&[]));
                    let bytes =
                        Digest::of(without_padding(&self.bytes(index, gap.clone())?.contents()?, fillers));
                    let digest = self.then_relocations(bytes, index, gap)?;
                    total = Digest::join(total, Some(digest).filter(|&digest| digest != empty));
                }
                start = start.max(next.end);
            }
        }
        Ok(total)
    }

    /// Of what lies at an address: a symbol and the offset in it, or the offset behind the last symbol.
    pub fn address(&self, address: u64) -> Digest {
        let Some(section) = self.section_at(address) else { return Digest::default().then_number(address) };
        let before = &self.definitions[section];
        let before = before[..before.partition_point(|symbol| symbol.value <= address)].last();
        match before {
            Some(symbol) if span(symbol).contains(&address) => {
                Digest::of_text(symbol.name.as_bytes()).then_number(address - symbol.value)
            }
            _ => {
                let start = before.map_or(self.extent(section).start, |symbol| span(symbol).end);
                Digest::of(self.elf.sections[section].name.as_bytes()).then_number(address - start)
            }
        }
    }

    /// Of what a slot of the global offset table leads to, or else of what lies at the address.
    pub fn address_or_slot(&self, address: u64) -> Digest {
        let table = self.section_at(address).filter(|&index| self.elf.sections[index].name == ".got");
        let slot = table
            .and_then(|table| self.relocations_within(table, address..address.saturating_add(1)).first());
        slot.map_or_else(|| self.address(address), |relocation| self.target(relocation))
    }

    /// Empty if the section takes no room in the file.
    pub fn bytes(&self, index: usize, range: Range<u64>) -> Result<Blob> {
        let section = &self.elf.sections[index];
        if !self.elf.is_stored(section) {
            return Ok(Blob::new("zeros", Vec::new()));
        }
        let start = range.start.wrapping_sub(self.extent(index).start);
        let bytes = self.elf.data(section)?.slice(start, range.end - range.start, "symbol")?;
        self.spend(bytes.len())?;
        Ok(bytes)
    }

    fn then_relocations(&self, mut digest: Digest, section: usize, range: Range<u64>) -> Result<Digest> {
        let relocations = self.relocations_within(section, range.clone());
        self.spend(relocations.len() as u64)?;
        for relocation in relocations {
            digest = digest.then_number(relocation.offset - range.start).then_number(relocation.kind.into());
            // A call's return address is relative to the caller, whose own name is not part of its code.
            let is_own = |symbol: &Symbol| section_of(symbol) == Some(section) && span(symbol) == range;
            digest = match self.targets.get(relocation.symbol) {
                Some(symbol) if is_own(symbol) => digest.then_number(relocation.addend as u64),
                _ => digest.then_digest(self.target(relocation)),
            };
        }
        Ok(digest)
    }

    fn target(&self, relocation: &Relocation) -> Digest {
        let addend = relocation.addend as u64;
        if self.has_addresses && relocation.symbol == 0 {
            return self.address(addend);
        }
        let Some(symbol) = self.targets.get(relocation.symbol) else { return Digest::default() };
        let name = match symbol.place {
            Place::Section(index) if symbol.kind == STT_SECTION => &self.elf.sections[index].name,
            _ => &symbol.name,
        };
        self.target_names[relocation.symbol]
            .get_or_init(|| Digest::of_text(name.as_bytes()))
            .then_number(addend)
    }

    fn relocations_within(&self, section: usize, range: Range<u64>) -> &[Relocation] {
        let all = &self.relocations[section];
        let index = |address| all.partition_point(|relocation| relocation.offset < address);
        &all[index(range.start)..index(range.end)]
    }

    fn extent(&self, index: usize) -> Range<u64> {
        let section = &self.elf.sections[index];
        let start = if self.has_addresses { section.address } else { 0 };
        start..start.saturating_add(section.size)
    }

    fn section_at(&self, address: u64) -> Option<usize> {
        let before = self.loaded.partition_point(|&index| self.extent(index).start <= address);
        self.loaded[..before].last().copied().filter(|&index| self.extent(index).contains(&address))
    }

    fn spend(&self, bytes: u64) -> Result<()> {
        let left = self.allowance.get().checked_sub(bytes);
        self.allowance
            .set(left.ok_or_else(|| self.elf.damaged(0, "symbols or sections overlap beyond the limit"))?);
        Ok(())
    }
}

pub fn span(symbol: &Symbol) -> Range<u64> {
    symbol.value..symbol.value.saturating_add(symbol.size)
}

fn without_padding<'a>(mut bytes: &'a [u8], fillers: &[u32]) -> &'a [u8] {
    let is_filler = |word: &[u8; 4]| fillers.contains(&u32::from_le_bytes(*word));
    loop {
        bytes = match (bytes.split_first_chunk(), bytes.split_last_chunk(), bytes) {
            (Some((word, rest)), _, _) | (_, Some((rest, word)), _) if is_filler(word) => rest,
            (_, _, [0, rest @ ..] | [rest @ .., 0]) => rest,
            _ => return bytes,
        };
    }
}
