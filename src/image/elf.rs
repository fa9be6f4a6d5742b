//! A reader for little-endian ELF64: host files, cubins and code objects.
//!
//! The `object` crate wants a file in memory, and its errors carry no offset.

use super::Binding;
use crate::support::blob::Blob;
use crate::support::error::{Error, Result};
use crate::support::fields::{Fields, lossy_string, until_nul};
use crate::support::limits;
use arcstr::{ArcStr, Substr};
use object::elf::{
    self, FileType, Machine, SectionFlags, SectionType, SymbolInfo, SymbolSection, SymbolType,
};
use std::borrow::Cow;

/// With the class and the byte order.
pub const MAGIC: &[u8] = b"\x7fELF\x02\x01";
pub const MACHINE_OFFSET: usize = 18;
pub const FLAGS_OFFSET: u64 = 48;
pub const SYMBOL_BYTES: usize = 24;
pub const SYMBOL_OTHER_OFFSET: usize = 5;

const HEADER_BYTES: u64 = 64;
const SECTION_BYTES: u64 = 64;
/// What a relocatable cubin has in place of `SHT_NOBITS`: global, local, shared and reserved memory.
const CUDA_NOBITS: [u32; 4] = [0x7000_0007, 0x7000_0009, 0x7000_000a, 0x7000_0015];
const LARGEST_DEVICE_ALIGNMENT: u64 = 1 << 24;

#[derive(Debug)]
pub struct Elf {
    pub file_type: FileType,
    pub machine: Machine,
    pub os_abi: u8,
    pub abi_version: u8,
    pub flags: u32,
    pub sections: Vec<Section>,
    blob: Blob,
}

#[derive(Debug)]
pub struct Section {
    pub name: Substr,
    pub kind: SectionType,
    pub address: u64,
    pub size: u64,
    /// For relocations, the section that they apply to.
    pub info: u32,
    pub alignment: u64,
    pub flags: SectionFlags,
    pub offset: u64,
    pub link: u32,
    name_offset: u32,
}

#[derive(Debug)]
pub struct Symbol {
    /// Empty for a section's symbol. In a cubin, their names are most of the table.
    pub name: Substr,
    pub kind: SymbolType,
    pub binding: Binding,
    pub other: u8,
    pub place: Place,
    pub value: u64,
    pub size: u64,
    pub name_offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Undefined,
    /// A valid index into `Elf::sections`.
    Section(usize),
    Common,
    /// Absolute, or special to the machine.
    Other,
}

#[derive(Debug)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    /// An index into `Elf::symbols`, not yet checked.
    pub symbol: usize,
    pub addend: i64,
}

pub fn is_readable(head: &[u8]) -> bool {
    head.starts_with(MAGIC)
}

impl Elf {
    pub fn parse(blob: &Blob) -> Result<Self> {
        let header = blob.read(0, HEADER_BYTES, "ELF header")?;
        let mut fields = Fields(&header);
        if !is_readable(&header) {
            return Err(blob.damaged(0, "not a 64-bit little-endian ELF file"));
        }
        let (os_abi, abi_version) = (fields.skip(MAGIC.len() + 1).u8(), fields.u8());
        let (file_type, machine) = (FileType(fields.skip(7).u16()), Machine(fields.u16()));
        let (table, flags) = (fields.skip(20).u64(), fields.u32());
        let (count, names) = (fields.skip(8).u16(), fields.u16());
        let blob = blob.clone();
        let mut elf = Self { file_type, machine, os_abi, abi_version, flags, sections: Vec::new(), blob };
        if table != 0 {
            elf.read_sections(table, count, names)?;
        }
        Ok(elf)
    }

    fn read_sections(&mut self, table: u64, count: u16, names: u16) -> Result<()> {
        // Numbers too large for the file header are kept in section 0.
        let first = Section::parse(&self.blob.read(table, SECTION_BYTES, "section header")?);
        let count = if count == 0 { first.size } else { count.into() };
        let names = if SymbolSection(names) == elf::SHN_XINDEX { first.link } else { names.into() };
        let headers = self.blob.read(table, count.saturating_mul(SECTION_BYTES), "section table")?;
        self.sections = headers.chunks_exact(SECTION_BYTES as usize).map(Section::parse).collect();
        // nvlink does not check this, and spins on a huge one.
        let is_aligned = |section: &Section| {
            section.alignment.count_ones() <= 1 && section.alignment <= LARGEST_DEVICE_ALIGNMENT
        };
        if self.machine == elf::EM_CUDA
            && let Some(index) = self.sections.iter().position(|section| !is_aligned(section))
        {
            return Err(
                self.damaged(table + index as u64 * SECTION_BYTES, "a section has an impossible alignment")
            );
        }
        let names = self.string_table(names, table)?;
        let mut names = Strings::new(&names)?.shared();
        for section in &mut self.sections {
            section.name = names.get(section.name_offset)?;
        }
        Ok(())
    }

    pub fn len(&self) -> u64 {
        self.blob.len()
    }

    /// Where the file ends, if other data follows it: behind its last table or section.
    pub fn extent(&self) -> Result<u64> {
        let header = self.blob.head(HEADER_BYTES)?;
        let mut fields = Fields(&header);
        let (segments, sections) = (fields.skip(32).u64(), fields.u64());
        let segments_len = u64::from(fields.skip(6).u16()) * u64::from(fields.u16());
        let tables = [(segments, segments_len), (sections, self.sections.len() as u64 * SECTION_BYTES)];
        let stored = self.sections.iter().filter(|section| self.is_stored(section));
        let ranges = stored.map(|section| (section.offset, section.size)).chain(tables);
        Ok(ranges.map(|(start, len)| start.saturating_add(len)).fold(HEADER_BYTES, u64::max))
    }

    pub fn is_relocatable(&self) -> bool {
        self.file_type == elf::ET_REL
    }

    pub fn damaged(&self, offset: u64, cause: impl Into<String>) -> Error {
        self.blob.damaged(offset, cause)
    }

    /// Whether a section takes room in the file.
    pub fn is_stored(&self, section: &Section) -> bool {
        let is_unstored_in_cubin = self.machine == elf::EM_CUDA && CUDA_NOBITS.contains(&section.kind.0);
        !matches!(section.kind, elf::SHT_NULL | elf::SHT_NOBITS) && !is_unstored_in_cubin
    }

    /// A section's bytes; none if it takes no room in the file.
    pub fn data(&self, section: &Section) -> Result<Blob> {
        if section.kind == elf::SHT_NOBITS {
            return self.blob.slice(0, 0, "section");
        }
        // Names can be kilobytes long, so only an error quotes one.
        let slice = |what: &str| self.blob.slice(section.offset, section.size, what);
        slice("section").or_else(|_| slice(&format!("section `{}`", section.name.escape_debug())))
    }

    /// The bytes of every section called `name`.
    pub fn sections_named(&self, name: &str) -> Result<Vec<Blob>> {
        self.sections
            .iter()
            .filter(|section| section.name == name)
            .map(|section| self.data(section))
            .collect()
    }

    /// The first section called `name`.
    pub fn section(&self, name: &str) -> Result<Option<Blob>> {
        self.sections
            .iter()
            .find(|section| section.name == name)
            .map(|section| self.data(section))
            .transpose()
    }

    /// The bytes of a symbol that is defined in `section`.
    pub fn symbol_data(&self, section: &Section, symbol: &Symbol) -> Result<Blob> {
        self.data(section)?.slice(symbol.value.wrapping_sub(section.address), symbol.size, "symbol")
    }

    /// The symbol table, or the dynamic one of a stripped file, with the null symbol first.
    pub fn symbols(&self) -> Result<Vec<Symbol>> {
        let find = |kind| self.sections.iter().position(|section| section.kind == kind);
        let table = find(elf::SHT_SYMTAB).or_else(|| find(elf::SHT_DYNSYM));
        table.map_or(Ok(Vec::new()), |index| self.symbols_in(index))
    }

    /// The symbols in section `index`.
    pub fn symbols_in(&self, index: usize) -> Result<Vec<Symbol>> {
        let section = &self.sections[index];
        let names = self.string_table(section.link, section.offset)?;
        let mut names = Strings::new(&names)?;
        let mut symbols = self.unnamed_symbols_in(index)?;
        for symbol in symbols.iter_mut().filter(|symbol| symbol.kind != elf::STT_SECTION) {
            symbol.name = names.get(symbol.name_offset)?;
        }
        Ok(symbols)
    }

    /// The same without their names, which are most of the work.
    pub fn unnamed_symbols_in(&self, index: usize) -> Result<Vec<Symbol>> {
        let table = self.data(&self.sections[index])?;
        let large_indices = self.large_indices(index)?;
        let read = |(number, bytes): (usize, &[u8])| {
            let mut fields = Fields(bytes);
            let (name_offset, info, other) = (fields.u32(), SymbolInfo(fields.u8()), fields.u8());
            let place = match SymbolSection(fields.u16()) {
                elf::SHN_UNDEF => Place::Undefined,
                elf::SHN_COMMON => Place::Common,
                elf::SHN_XINDEX => Place::Section(Fields(&large_indices).skip(number * 4).u32() as usize),
                SymbolSection(elf::SHN_LORESERVE..) => Place::Other,
                SymbolSection(index) => Place::Section(index.into()),
            };
            if matches!(place, Place::Section(index) if index >= self.sections.len()) {
                return Err(
                    table.damaged((number * SYMBOL_BYTES) as u64, "a symbol's section does not exist")
                );
            }
            let binding = match info.st_bind() {
                elf::STB_LOCAL => Binding::Local,
                elf::STB_GLOBAL => Binding::Global,
                _ => Binding::Weak,
            };
            Ok(Symbol {
                name: Default::default(),
                name_offset,
                kind: info.st_type(),
                binding,
                other,
                place,
                value: fields.u64(),
                size: fields.u64(),
            })
        };
        table.contents()?.chunks_exact(SYMBOL_BYTES).enumerate().map(read).collect()
    }

    /// The section indices that do not fit into the symbols of section `table`.
    fn large_indices(&self, table: usize) -> Result<Vec<u8>> {
        match self
            .sections
            .iter()
            .find(|section| section.kind == elf::SHT_SYMTAB_SHNDX && section.link as usize == table)
        {
            Some(section) => Ok(self.data(section)?.contents()?.into_owned()),
            None => Ok(Vec::new()),
        }
    }

    /// The relocations that apply to section `index`; in a linked file, all dynamic ones.
    pub fn relocations(&self, index: usize) -> Result<Vec<Relocation>> {
        let mut relocations = Vec::new();
        for section in &self.sections {
            let applies = if self.is_relocatable() {
                section.info as usize == index
            } else {
                section.flags.contains(elf::SHF_ALLOC)
            };
            if applies {
                relocations.extend(self.relocations_in(section)?);
            }
        }
        Ok(relocations)
    }

    /// The relocations that `section` holds; none if it is of another kind.
    pub fn relocations_in(&self, section: &Section) -> Result<Vec<Relocation>> {
        let entry_bytes = match section.kind {
            elf::SHT_REL => 16,
            elf::SHT_RELA => 24,
            _ => return Ok(Vec::new()),
        };
        let read = |bytes: &[u8]| {
            let mut fields = Fields(bytes);
            let (offset, kind, symbol) = (fields.u64(), fields.u32(), fields.u32() as usize);
            Relocation { offset, kind, symbol, addend: fields.u64() as i64 }
        };
        Ok(self.data(section)?.contents()?.chunks_exact(entry_bytes).map(read).collect())
    }

    pub fn string_table(&self, index: u32, user_offset: u64) -> Result<Blob> {
        let section = self.sections.get(index as usize);
        self.data(
            section.ok_or_else(|| self.damaged(user_offset, "this table's string table does not exist"))?,
        )
    }
}

impl Section {
    fn parse(bytes: &[u8]) -> Self {
        let mut fields = Fields(bytes);
        Self {
            name: Substr::new(),
            name_offset: fields.u32(),
            kind: SectionType(fields.u32()),
            flags: SectionFlags(fields.u64()),
            address: fields.u64(),
            offset: fields.u64(),
            size: fields.u64(),
            link: fields.u32(),
            info: fields.u32(),
            alignment: fields.u64(),
        }
    }
}

/// A string table. Names may overlap, so the bytes handed out are counted to keep the work linear.
struct Strings<'a> {
    table: &'a Blob,
    bytes: Cow<'a, [u8]>,
    /// A copy for the names to share, if the table is valid text.
    text: Option<ArcStr>,
    allowance: u64,
}

impl<'a> Strings<'a> {
    fn new(table: &'a Blob) -> Result<Self> {
        let allowance = limits::SHARED_NAME_BYTES + 4 * table.len();
        Ok(Self { table, bytes: table.contents()?, text: None, allowance })
    }

    /// Quicker if nearly all names will be asked for.
    fn shared(self) -> Self {
        let text = str::from_utf8(&self.bytes).ok().filter(|text| u32::try_from(text.len()).is_ok());
        Self { text: text.map(ArcStr::from), ..self }
    }

    fn get(&mut self, offset: u32) -> Result<Substr> {
        let damaged = |cause| self.table.damaged(0, cause);
        let name = self
            .bytes
            .get(offset as usize..)
            .ok_or_else(|| damaged("a name lies outside this string table"))?;
        let name = until_nul(name);
        let allowance = self.allowance.checked_sub(name.len() as u64);
        self.allowance =
            allowance.ok_or_else(|| damaged("the names in this string table overlap beyond the limit"))?;
        let range = offset as usize..offset as usize + name.len();
        let text = self.text.as_ref().filter(|text| text.is_char_boundary(range.start));
        Ok(match text {
            Some(text) => text.substr(range),
            None => str::from_utf8(name).map_or_else(|_| lossy_string(name).into(), Substr::from),
        })
    }
}
