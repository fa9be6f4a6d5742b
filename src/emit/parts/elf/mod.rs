//! A relocatable object, as LLVM writes it, taken apart so that it can be edited.
//!
//! The tables that ELF keeps in sections of their own (symbols, strings, relocations, groups and
//! address significance) are fields here, and indices count only what is left.

mod read;
mod write;

use crate::cpu::HOST;
use object::LittleEndian as LE;
use object::elf::{self, SectionFlags, SectionType, SymbolInfo, SymbolOther, SymbolSection};
use std::borrow::Cow;

const SHT_LLVM_ADDRSIG: SectionType = SectionType(0x6fff_4c03);
pub const SHT_LLVM_CALL_GRAPH_PROFILE: SectionType = SectionType(0x6fff_4c09);

#[derive(Default)]
pub struct Object<'a> {
    pub abi: elf::OsAbi,
    pub sections: Vec<Section<'a>>,
    pub groups: Vec<Group>,
    /// ELF's null symbol, if it is there, comes first.
    pub symbols: Vec<Symbol<'a>>,
    /// The symbols whose address matters, if the object says so.
    pub address_significant: Option<Vec<usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SectionKind {
    pub ty: SectionType,
    pub flags: SectionFlags,
    pub entry_size: u64,
}

#[derive(Clone)]
pub struct Section<'a> {
    pub name: Cow<'a, [u8]>,
    pub kind: SectionKind,
    pub alignment: u64,
    pub size: u64,
    /// Empty if the section takes no room in the file.
    pub data: Cow<'a, [u8]>,
    pub relocations: Vec<Relocation>,
    pub group: Option<usize>,
    /// With `SHF_LINK_ORDER`, the section that this one describes.
    pub linked_to: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Group {
    pub signature: usize,
    pub flags: elf::GroupFlags,
}

#[derive(Clone, Copy)]
pub struct Relocation {
    pub offset: u64,
    pub ty: elf::RelocationType,
    pub symbol: usize,
    pub addend: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Section(usize),
    /// A signature that names nothing else stands in its group's own section.
    Group(usize),
    /// Undefined, absolute or common.
    Special(SymbolSection),
}

pub const UNDEFINED: Place = Place::Special(elf::SHN_UNDEF);

#[derive(Clone)]
pub struct Symbol<'a> {
    pub name: Cow<'a, [u8]>,
    pub info: SymbolInfo,
    pub other: SymbolOther,
    pub place: Place,
    pub value: u64,
    pub size: u64,
}

impl Symbol<'_> {
    pub fn new(name: &[u8], info: SymbolInfo, place: Place) -> Self {
        Self { name: name.to_vec().into(), info, other: SymbolOther(0), place, value: 0, size: 0 }
    }

    pub fn is_local(&self) -> bool {
        self.info.st_bind() == elf::STB_LOCAL
    }
}

impl Section<'_> {
    pub fn new(name: Vec<u8>, kind: SectionKind, alignment: u64) -> Self {
        let (data, relocations) = Default::default();
        Self { name: name.into(), kind, alignment, size: 0, data, relocations, group: None, linked_to: None }
    }

    pub fn extend(&mut self, bytes: &[u8]) {
        self.data.to_mut().extend_from_slice(bytes);
        self.size += bytes.len() as u64;
    }

    /// Adds another section's contents, without its relocations, and returns where they start.
    pub fn append(&mut self, other: &Section<'_>) -> u64 {
        let start = self.size.next_multiple_of(other.alignment.max(1));
        if self.kind.ty != elf::SHT_NOBITS {
            let data = self.data.to_mut();
            data.resize(
                start as usize,
                if self.kind.flags.contains(elf::SHF_EXECINSTR) { HOST.trap } else { 0 },
            );
            data.extend_from_slice(&other.data);
        }
        self.size = start + other.size;
        self.alignment = self.alignment.max(other.alignment);
        start
    }
}
