//! What an image's bytes are spent on.

use crate::image::elf::{Elf, Section, Symbol};
use object::elf::{self, SHF_ALLOC, SHF_EXECINSTR};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    KernelCode,
    FunctionCode,
    /// Padding between functions, and functions whose symbols were stripped.
    OtherCode,
    /// From sm_100 on, a second form of the code, which the driver can finish for another GPU.
    Mercury,
    Constants,
    Data,
    Symbols,
    Relocations,
    Metadata,
    Debug,
    Headers,
    Ptx,
    Ir,
    Opaque,
}

/// Sizes that add up to the image's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Parts(pub BTreeMap<Part, u64>);

impl Part {
    pub fn description(self) -> &'static str {
        match self {
            Self::KernelCode => "kernels",
            Self::FunctionCode => "device functions",
            Self::OtherCode => "padding and unnamed code",
            Self::Mercury => "Mercury code",
            Self::Constants => "constants and parameters",
            Self::Data => "initial values",
            Self::Symbols => "symbols and their names",
            Self::Relocations => "relocations",
            Self::Metadata => "kernel metadata",
            Self::Debug => "debug information",
            Self::Headers => "ELF headers and alignment",
            Self::Ptx => "PTX",
            Self::Ir => "LLVM IR",
            Self::Opaque => "opaque code",
        }
    }

    pub(super) fn of(section: &Section) -> Self {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| section.name.starts_with(prefix));
        match section.kind {
            _ if section.flags.contains(SHF_EXECINSTR) => Self::OtherCode,
            _ if starts(&[".nv.capmerc", ".nv.merc"]) => Self::Mercury,
            elf::SHT_SYMTAB | elf::SHT_DYNSYM | elf::SHT_STRTAB | elf::SHT_SYMTAB_SHNDX => Self::Symbols,
            elf::SHT_HASH | elf::SHT_GNU_HASH => Self::Symbols,
            elf::SHT_REL | elf::SHT_RELA => Self::Relocations,
            _ if starts(&[".debug", ".nv_debug", ".eh_frame"]) => Self::Debug,
            _ if starts(&[".nv.constant", ".rodata"]) => Self::Constants,
            elf::SHT_NOTE | elf::SHT_DYNAMIC => Self::Metadata,
            _ if section.flags.contains(SHF_ALLOC) && !starts(&[".got"]) => Self::Data,
            _ => Self::Metadata,
        }
    }
}

pub(super) fn footprint(elf: &Elf, section: usize, symbol: &Symbol) -> u64 {
    if elf.is_stored(&elf.sections[section]) { symbol.size.min(elf.len()) } else { 0 }
}

impl Parts {
    pub(super) fn whole(part: Part, size: u64) -> Self {
        Self([(part, size)].into())
    }

    /// `code` has the size of each kernel and function.
    pub(super) fn of_elf(elf: &Elf, size: u64, code: impl Iterator<Item = (Part, u64)>) -> Self {
        let mut sections: Vec<_> = elf.sections.iter().filter(|section| elf.is_stored(section)).collect();
        sections.sort_by_key(|section| section.offset);
        let mut parts = Self::whole(Part::Headers, size);
        // Mercury's data sections share their bytes with the others.
        let mut counted = 0;
        for section in sections {
            let end = section.offset.saturating_add(section.size);
            parts.transfer(Part::Headers, Part::of(section), end.saturating_sub(section.offset.max(counted)));
            counted = end.max(counted);
        }
        for (part, size) in code {
            parts.transfer(Part::OtherCode, part, size);
        }
        parts.0.retain(|_, size| *size > 0);
        parts
    }

    /// Moves no more than there is, so the sum stays right in a damaged image too.
    fn transfer(&mut self, from: Part, to: Part, size: u64) {
        let source = self.0.entry(from).or_default();
        let size = size.min(*source);
        *source -= size;
        *self.0.entry(to).or_default() += size;
    }
}
