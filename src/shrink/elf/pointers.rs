//! The references to containers that are understood, and the symbols and relocations of all that may move.
//!
//! Two kinds of *field* are understood: the pointer in a wrapper, and the distance in one of fatlink's own
//! tables. Whoever follows them takes the size from the container itself.

use super::DeviceSection;
use super::headers::Headers;
use crate::abi::{runtime, table};
use crate::cpu::HOST;
use crate::image::{self, Binding, Place, Section};
use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::fields::{Fields, tail, until_nul};
use foldhash::HashSet;
use object::elf::{self, RelocationType};
use std::collections::BTreeMap;

const SYMBOL_BYTES: u64 = image::SYMBOL_BYTES as u64;
const RELOCATION_BYTES: usize = 24;
const RELOCATIONS_AT_ONCE: u64 = 16 << 10;
const LONGEST_NAME: u64 = 256;

/// clang's name for a bundle that the wrappers of other objects point to.
const SHARED_BUNDLE_PREFIX: &str = "__hip_fatbin";

#[derive(Default)]
pub struct Pointers {
    /// By their own addresses. Each leads to the start of a module.
    pub fields: BTreeMap<u64, Field>,
    /// By their own offsets in the file.
    pub symbols: BTreeMap<u64, Symbol>,
    pub relocations: Vec<Relocation>,
    /// The addresses that a field or a shared bundle's symbol leads to.
    pub registered: HashSet<u64>,
    /// The other names of device code that other files could refer to, with their addresses.
    pub exported: Vec<(String, u64)>,
}

pub struct Field {
    pub offset: u64,
    /// What the file holds there. With a relocation, it may mean nothing.
    pub value: u64,
    /// The address that the value counts from.
    pub base: u64,
    pub target: u64,
}

#[derive(Clone, Copy)]
pub struct Symbol {
    pub section: usize,
    pub address: u64,
    pub size: u64,
    /// Whether it stands for the whole section.
    pub is_section: bool,
}

pub struct Relocation {
    /// Where the relocation itself is in the file.
    pub offset: u64,
    pub kind: RelocationType,
    /// The address that it applies to.
    pub site: u64,
    /// A relative relocation has none.
    pub symbol: Option<Symbol>,
    pub addend: i64,
}

impl Relocation {
    pub fn target(&self) -> u64 {
        self.symbol.map_or(0, |symbol| symbol.address).wrapping_add_signed(self.addend)
    }
}

impl Pointers {
    /// `tables` are the indices of the other sections that may move.
    pub fn find(headers: &Headers, sections: &[DeviceSection], tables: &[usize]) -> Result<Self> {
        let watched: Vec<_> =
            sections.iter().map(|section| section.index).chain(tables.iter().copied()).collect();
        let mut pointers = Self::default();
        for (index, section) in headers.elf.sections.iter().enumerate() {
            if matches!(section.kind, elf::SHT_SYMTAB | elf::SHT_DYNSYM) {
                pointers.add_symbols(headers, index, &watched)?;
            }
            pointers.add_fields(headers, section)?;
        }
        for section in &headers.elf.sections {
            match section.kind {
                elf::SHT_RELA => pointers.add_relocations(headers, section, &watched)?,
                // Those of the call graph profile name only functions.
                elf::SHT_REL if !applies_to_loaded(headers, section) => {}
                elf::SHT_REL | elf::SHT_CREL | elf::SHT_ANDROID_REL | elf::SHT_ANDROID_RELA => {
                    let name = section.name.escape_debug();
                    return Err(
                        headers.refusal(format!("fatlink cannot read the kind of relocations in `{name}`"))
                    );
                }
                _ => {}
            }
        }
        pointers.fields.retain(|_, field| sections.iter().any(|section| section.starts_module(field.target)));
        pointers.registered.extend(pointers.fields.values().map(|field| field.target));
        Ok(pointers)
    }

    /// For each field, the index of the section and the number of the module that it leads to.
    pub fn destinations(&self, sections: &[DeviceSection]) -> Vec<(usize, usize)> {
        let find =
            |target| sections.iter().find_map(|section| Some((section.index, section.module_at(target)?)));
        self.fields.values().filter_map(|field| find(field.target)).collect()
    }

    fn add_symbols(&mut self, headers: &Headers, index: usize, watched: &[usize]) -> Result<()> {
        let (elf, table) = (&headers.elf, &headers.elf.sections[index]);
        let is_visible = elf.is_relocatable() || table.kind == elf::SHT_DYNSYM;
        for (symbol, number) in elf.unnamed_symbols_in(index)?.into_iter().zip(0..) {
            let section = match symbol.place {
                Place::Section(section) if watched.contains(&section) => section,
                _ => continue,
            };
            let address = symbol.value.wrapping_add(if elf.is_relocatable() {
                elf.sections[section].offset
            } else {
                0
            });
            let found =
                Symbol { section, address, size: symbol.size, is_section: symbol.kind == elf::STT_SECTION };
            self.symbols.insert(table.offset + number * SYMBOL_BYTES, found);
            if is_visible && symbol.binding != Binding::Local {
                let names = tail(&elf.string_table(table.link, table.offset)?, symbol.name_offset.into())?;
                let name = String::from_utf8_lossy(until_nul(&names.head(LONGEST_NAME)?)).into_owned();
                if name.starts_with(SHARED_BUNDLE_PREFIX) {
                    self.registered.insert(address);
                } else {
                    self.exported.push((name, address));
                }
            }
        }
        Ok(())
    }

    fn add_fields(&mut self, headers: &Headers, section: &Section) -> Result<()> {
        let start = headers.addresses(section).start;
        let mut add = |position: u64, value: u64, base: u64| {
            // In an object, only a relocation gives a field a target.
            let target = if headers.elf.is_relocatable() { 0 } else { base.wrapping_add(value) };
            self.fields
                .insert(start + position, Field { offset: section.offset + position, value, base, target });
        };
        if let Some(runtime) = runtime::ALL.iter().find(|runtime| runtime.wrapper_section == section.name) {
            // struct { i32 magic, version; void *container, *other; }, which a sanitizer may pad.
            let data = headers.elf.data(section)?;
            let contents = data.contents()?;
            for (pair, position) in contents.as_chunks::<8>().0.windows(2).zip((8..).step_by(8)) {
                if Fields(&pair[0]).u32() == runtime.wrapper_magic {
                    add(position, u64::from_le_bytes(pair[1]), 0);
                }
            }
        } else if section.name == table::SECTION {
            for image in
                table::from_section(&headers.elf.data(section)?)?.into_iter().filter_map(|table| table.image)
            {
                add(image.table + image.offset, image.value, start + image.table);
            }
        }
        Ok(())
    }

    fn add_relocations(&mut self, headers: &Headers, section: &Section, watched: &[usize]) -> Result<()> {
        let sections = &headers.elf.sections;
        let ranges: Vec<_> = watched.iter().map(|&index| headers.addresses(&sections[index])).collect();
        let symbol_table = sections.get(section.link as usize).filter(|_| section.link != 0);
        let applies_to = sections.get(section.info as usize).filter(|_| headers.elf.is_relocatable());
        let site_base = applies_to.map_or(0, |section| section.offset);
        each_relocation(&headers.elf.data(section)?, |position, mut fields| {
            let (site, kind) = (site_base.wrapping_add(fields.u64()), RelocationType(fields.u32()));
            let (number, addend) = (u64::from(fields.u32()), fields.u64().cast_signed());
            let symbol = symbol_table
                .and_then(|table| self.symbols.get(&(table.offset + number * SYMBOL_BYTES)))
                .copied();
            let relocation = Relocation { offset: section.offset + position, kind, site, symbol, addend };
            let target = relocation.target();
            let leads_there = || ranges.iter().any(|range| (range.start..=range.end).contains(&target));
            let is_watched = symbol.is_some() || kind == HOST.relative_relocation && leads_there();
            if !is_watched {
                return;
            }
            if let Some(field) = self.fields.get_mut(&site) {
                // A relocation counts a distance from the field itself.
                field.target = if field.base == 0 { target } else { target.wrapping_sub(site - field.base) };
            }
            self.relocations.push(relocation);
        })
    }
}

fn applies_to_loaded(headers: &Headers, relocations: &Section) -> bool {
    let target = headers.elf.sections.get(relocations.info as usize);
    [Some(relocations), target].into_iter().flatten().any(|section| section.flags.contains(elf::SHF_ALLOC))
}

/// A library may have millions, so they are read a few at a time.
fn each_relocation(table: &Blob, mut visit: impl FnMut(u64, Fields<'_>)) -> Result<()> {
    let step = RELOCATIONS_AT_ONCE * RELOCATION_BYTES as u64;
    for start in (0..table.len()).step_by(step as usize) {
        let bytes = table.read(start, step.min(table.len() - start), "relocations")?;
        for (entry, position) in bytes.chunks_exact(RELOCATION_BYTES).zip((start..).step_by(RELOCATION_BYTES))
        {
            visit(position, Fields(entry));
        }
    }
    Ok(())
}
