//! Puts an object together: the null section, strings, symbols, groups, then each section with its
//! relocations, and last the optional tables.
//!
//! As in LLVM's objects, sections and symbols share one string table: `.text.foo` holds the name of `foo`.

use super::{LE, Object, Place, SHT_LLVM_ADDRSIG, SHT_LLVM_CALL_GRAPH_PROFILE, Section};
use crate::cpu::HOST;
use object::elf::{self, SectionFlags};
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader, Sym};

const STRINGS: u32 = 1;
const SYMBOLS: u32 = 2;
const FIRST_GROUP: u32 = 3;

const RELOCATIONS_PREFIX: &[u8] = b".rela";

/// A section starts no further than this from the one before it, however it is aligned in memory.
const LARGEST_FILE_ALIGNMENT: u64 = 4096;

/// Where things go in the file.
struct Numbers {
    sections: Vec<u32>,
    section_names: Vec<u32>,
    symbols: Vec<u32>,
}

struct File {
    encoder: Encoder<LE>,
    bytes: Vec<u8>,
    /// From section 1 on.
    headers: Vec<SectionHeader>,
    strings: Vec<u8>,
}

impl Object<'_> {
    pub fn write(&self) -> Vec<u8> {
        let encoder = Encoder::new(LE, true, HOST.elf_machine);
        let (mut order, globals): (Vec<_>, Vec<_>) =
            (0..self.symbols.len()).partition(|&symbol| self.symbols[symbol].is_local());
        let tables =
            vec![encoder.strtab_section_header(), encoder.symtab_section_header(STRINGS, order.len() as u32)];
        order.extend(globals);
        let mut file = File {
            encoder,
            bytes: vec![0; encoder.file_header_size() as usize],
            headers: tables,
            strings: vec![0],
        };

        let numbers = self.number(&order, &mut file);
        self.write_groups(&numbers, &mut file);
        for (section, &name) in self.sections.iter().zip(&numbers.section_names) {
            write_section(section, name, &numbers, &mut file);
        }
        if let Some(symbols) = &self.address_significant {
            let mut data = Vec::new();
            symbols.iter().for_each(|&symbol| write_uleb128(numbers.symbols[symbol], &mut data));
            let header = SectionHeader {
                sh_name: file.string(&[b".llvm_addrsig"]),
                sh_type: SHT_LLVM_ADDRSIG,
                sh_flags: elf::SHF_EXCLUDE,
                sh_link: SYMBOLS,
                sh_addralign: 1,
                ..SectionHeader::default()
            };
            file.add(header, &data);
        }
        self.write_symbols(&order, &numbers, &mut file);
        file.finish(self.abi)
    }

    fn number(&self, symbol_order: &[usize], file: &mut File) -> Numbers {
        let mut symbols = vec![0; symbol_order.len()];
        symbol_order.iter().zip(0..).for_each(|(&symbol, number)| symbols[symbol] = number);
        let mut next = FIRST_GROUP + self.groups.len() as u32;
        let (mut sections, mut section_names) = (Vec::new(), Vec::new());
        for section in &self.sections {
            let prefix = if section.relocations.is_empty() { b"" } else { RELOCATIONS_PREFIX };
            section_names.push(file.string(&[prefix, &section.name]) + prefix.len() as u32);
            sections.push(next);
            next += if section.relocations.is_empty() { 1 } else { 2 };
        }
        Numbers { sections, section_names, symbols }
    }

    fn write_groups(&self, numbers: &Numbers, file: &mut File) {
        let mut words: Vec<_> = self.groups.iter().map(|group| vec![group.flags.0.to_le_bytes()]).collect();
        for (section, &number) in self.sections.iter().zip(&numbers.sections) {
            if let Some(group) = section.group {
                let last = number + u32::from(!section.relocations.is_empty());
                words[group].extend((number..=last).map(u32::to_le_bytes));
            }
        }
        let sh_name = file.string(&[b".group"]);
        for (group, words) in self.groups.iter().zip(words) {
            let sh_info = numbers.symbols[group.signature];
            let header =
                SectionHeader { sh_name, sh_link: SYMBOLS, sh_info, ..file.encoder.comdat_section_header() };
            file.add(header, words.as_flattened());
        }
    }

    fn write_symbols(&self, order: &[usize], numbers: &Numbers, file: &mut File) {
        let (mut table, mut extended) = (Vec::new(), Vec::new());
        for symbol in order.iter().map(|&symbol| &self.symbols[symbol]) {
            let (section, st_shndx) = match symbol.place {
                Place::Section(section) => (Some(numbers.sections[section]), elf::SHN_UNDEF),
                Place::Group(group) => (Some(FIRST_GROUP + group as u32), elf::SHN_UNDEF),
                Place::Special(special) => (None, special),
            };
            let shared_name = match symbol.place {
                _ if symbol.name.is_empty() => Some(0),
                Place::Section(section) => self.sections[section]
                    .name
                    .strip_suffix(&*symbol.name)
                    .map(|prefix| numbers.section_names[section] + prefix.len() as u32),
                _ => None,
            };
            let encoded = Sym {
                section,
                st_name: shared_name.unwrap_or_else(|| file.string(&[&symbol.name])),
                st_info: symbol.info,
                st_other: symbol.other,
                st_shndx,
                st_value: symbol.value,
                st_size: symbol.size,
            };
            extended.push(file.encoder.symbol(&mut table, &encoded).unwrap_or(0).to_le_bytes());
        }
        if extended.iter().any(|&number| number != [0; 4]) {
            let sh_name = file.string(&[b".symtab_shndx"]);
            file.add(
                SectionHeader { sh_name, ..file.encoder.symtab_shndx_section_header(SYMBOLS) },
                extended.as_flattened(),
            );
        }
        file.header(SYMBOLS).sh_name = file.string(&[b".symtab"]);
        file.fill(SYMBOLS, &table);
    }
}

fn write_section(section: &Section<'_>, sh_name: u32, numbers: &Numbers, file: &mut File) {
    let header = SectionHeader {
        sh_name,
        sh_type: section.kind.ty,
        sh_flags: section.kind.flags,
        sh_link: match section.linked_to {
            Some(other) => numbers.sections[other],
            None if section.kind.ty == SHT_LLVM_CALL_GRAPH_PROFILE => SYMBOLS,
            None => 0,
        },
        sh_addralign: section.alignment,
        sh_entsize: section.kind.entry_size,
        ..SectionHeader::default()
    };
    let number = file.add(header, &section.data);
    file.header(number).sh_size = section.size;
    if section.relocations.is_empty() {
        return;
    }
    let mut table = Vec::new();
    for relocation in &section.relocations {
        let r_sym = numbers.symbols[relocation.symbol];
        let encoded =
            Rel { r_offset: relocation.offset, r_sym, r_type: relocation.ty, r_addend: relocation.addend };
        file.encoder.relocation(&mut table, true, &encoded);
    }
    let in_group: SectionFlags = section.kind.flags & elf::SHF_GROUP;
    let header = SectionHeader {
        sh_name: sh_name - RELOCATIONS_PREFIX.len() as u32,
        sh_flags: elf::SHF_INFO_LINK | in_group,
        sh_link: SYMBOLS,
        sh_info: number,
        ..file.encoder.relocation_section_header(true)
    };
    file.add(header, &table);
}

impl File {
    fn string(&mut self, pieces: &[&[u8]]) -> u32 {
        let start = self.strings.len() as u32;
        pieces.iter().for_each(|piece| self.strings.extend_from_slice(piece));
        self.strings.push(0);
        start
    }

    fn header(&mut self, number: u32) -> &mut SectionHeader {
        &mut self.headers[number as usize - 1]
    }

    /// Returns the offset at which the file now ends.
    fn align(&mut self, alignment: u64) -> u64 {
        let end = (self.bytes.len() as u64).next_multiple_of(alignment.clamp(1, LARGEST_FILE_ALIGNMENT));
        self.bytes.resize(end as usize, 0);
        end
    }

    fn fill(&mut self, number: u32, data: &[u8]) {
        let alignment = self.header(number).sh_addralign;
        (self.header(number).sh_offset, self.header(number).sh_size) =
            (self.align(alignment), data.len() as u64);
        self.bytes.extend_from_slice(data);
    }

    /// Returns the section's number.
    fn add(&mut self, header: SectionHeader, data: &[u8]) -> u32 {
        self.headers.push(header);
        let number = self.headers.len() as u32;
        self.fill(number, data);
        number
    }

    fn finish(mut self, os_abi: elf::OsAbi) -> Vec<u8> {
        self.header(STRINGS).sh_name = self.string(&[b".strtab"]);
        let strings = std::mem::take(&mut self.strings);
        self.fill(STRINGS, &strings);

        let layout = FileHeaderLayout {
            e_shoff: self.align(8),
            section_num: self.headers.len() as u32 + 1,
            shstrtab_index: STRINGS,
            ..FileHeaderLayout::default()
        };
        self.encoder.null_section_header(&mut self.bytes, &layout);
        self.headers.iter().for_each(|header| self.encoder.section_header(&mut self.bytes, header));
        let header =
            FileHeader { os_abi, e_type: elf::ET_REL, e_machine: HOST.elf_machine, ..FileHeader::default() };
        self.encoder
            .file_header(&mut &mut self.bytes[..], &header, &layout)
            .expect("it has no segments to count");
        self.bytes
    }
}

fn write_uleb128(mut number: u32, bytes: &mut Vec<u8>) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}
