//! Puts an object together: the null section, strings, symbols, groups, then each section with its
//! relocations, and last the optional tables.

use super::{LE, Object, Place, SHT_LLVM_ADDRSIG, SHT_LLVM_CALL_GRAPH_PROFILE, Section, SectionKind};
use object::elf::{self, FileHeader64, Rela64, SectionFlags, SectionHeader64, Sym64, SymbolSection};
use object::pod::{bytes_of, bytes_of_slice};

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
    bytes: Vec<u8>,
    headers: Vec<SectionHeader64<LE>>,
    strings: Vec<u8>,
}

impl Object<'_> {
    pub fn write(&self) -> Vec<u8> {
        let null = header(0, table_kind(elf::SHT_NULL, 0), 0);
        let mut file = File {
            bytes: vec![0; size_of::<FileHeader64<LE>>()],
            headers: vec![null; FIRST_GROUP as usize],
            strings: vec![0],
        };
        let (mut order, globals): (Vec<_>, Vec<_>) =
            (0..self.symbols.len()).partition(|&symbol| self.symbols[symbol].is_local());
        let first_global = order.len() as u32;
        order.extend(globals);

        let numbers = self.number(&order, &mut file);
        self.write_groups(&numbers, &mut file);
        for (section, &name) in self.sections.iter().zip(&numbers.section_names) {
            write_section(section, name, &numbers, &mut file);
        }
        if let Some(symbols) = &self.address_significant {
            let mut data = Vec::new();
            symbols.iter().for_each(|&symbol| write_uleb128(numbers.symbols[symbol], &mut data));
            let kind = SectionKind { flags: elf::SHF_EXCLUDE, ..table_kind(SHT_LLVM_ADDRSIG, 0) };
            let name = file.string(&[b".llvm_addrsig"]);
            file.add(with_link(header(name, kind, 1), SYMBOLS, 0), &data);
        }
        self.write_symbols(&order, first_global, &numbers, &mut file);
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
        let template = header(file.string(&[b".group"]), table_kind(elf::SHT_GROUP, 4), 4);
        for (group, words) in self.groups.iter().zip(words) {
            file.add(with_link(template, SYMBOLS, numbers.symbols[group.signature]), words.as_flattened());
        }
    }

    fn write_symbols(&self, order: &[usize], first_global: u32, numbers: &Numbers, file: &mut File) {
        let (mut entries, mut extended) = (Vec::new(), Vec::new());
        for symbol in order.iter().map(|&symbol| &self.symbols[symbol]) {
            let numbered = |number| (SymbolSection::new(number), number);
            let (short, full) = match symbol.place {
                Place::Section(section) => numbered(numbers.sections[section]),
                Place::Group(group) => numbered(FIRST_GROUP + group as u32),
                Place::Special(special) => (special, 0),
            };
            let name = match symbol.place {
                _ if symbol.name.is_empty() => Some(0),
                // `.text.foo` holds the name of `foo`.
                Place::Section(section) => self.sections[section]
                    .name
                    .strip_suffix(&*symbol.name)
                    .map(|prefix| numbers.section_names[section] + prefix.len() as u32),
                _ => None,
            };
            extended.push(if short == elf::SHN_XINDEX { full } else { 0 }.to_le_bytes());
            entries.push(Sym64::<LE> {
                st_name: name.unwrap_or_else(|| file.string(&[&symbol.name])).into(),
                st_info: symbol.info,
                st_other: symbol.other,
                st_shndx: short.into(),
                st_value: symbol.value.into(),
                st_size: symbol.size.into(),
            });
        }
        if extended.iter().any(|&number| number != [0; 4]) {
            let table = header(file.string(&[b".symtab_shndx"]), table_kind(elf::SHT_SYMTAB_SHNDX, 4), 4);
            file.add(with_link(table, SYMBOLS, 0), extended.as_flattened());
        }
        let table =
            header(file.string(&[b".symtab"]), table_kind(elf::SHT_SYMTAB, size_of::<Sym64<LE>>()), 8);
        file.headers[SYMBOLS as usize] =
            file.place(with_link(table, STRINGS, first_global), bytes_of_slice(&entries));
    }
}

fn write_section(section: &Section<'_>, name: u32, numbers: &Numbers, file: &mut File) {
    let number = file.headers.len() as u32;
    let link = match section.linked_to {
        Some(other) => numbers.sections[other],
        None if section.kind.ty == SHT_LLVM_CALL_GRAPH_PROFILE => SYMBOLS,
        None => 0,
    };
    file.add(with_link(header(name, section.kind, section.alignment), link, 0), &section.data);
    file.headers[number as usize].sh_size = section.size.into();
    if section.relocations.is_empty() {
        return;
    }
    let entries = section.relocations.iter().map(|relocation| Rela64 {
        r_offset: relocation.offset.into(),
        r_info: Rela64::r_info(LE, false, numbers.symbols[relocation.symbol], relocation.ty),
        r_addend: relocation.addend.into(),
    });
    let flags = elf::SHF_INFO_LINK | (section.kind.flags & elf::SHF_GROUP);
    let kind = SectionKind { flags, ..table_kind(elf::SHT_RELA, size_of::<Rela64<LE>>()) };
    let table = header(name - RELOCATIONS_PREFIX.len() as u32, kind, 8);
    file.add(with_link(table, SYMBOLS, number), bytes_of_slice(&entries.collect::<Vec<_>>()));
}

impl File {
    fn string(&mut self, pieces: &[&[u8]]) -> u32 {
        let start = self.strings.len() as u32;
        pieces.iter().for_each(|piece| self.strings.extend_from_slice(piece));
        self.strings.push(0);
        start
    }

    fn append(&mut self, data: &[u8], alignment: u64) -> u64 {
        let start = (self.bytes.len() as u64).next_multiple_of(alignment.clamp(1, LARGEST_FILE_ALIGNMENT));
        self.bytes.resize(start as usize, 0);
        self.bytes.extend_from_slice(data);
        start
    }

    fn place(&mut self, header: SectionHeader64<LE>, data: &[u8]) -> SectionHeader64<LE> {
        let start = self.append(data, header.sh_addralign.into());
        SectionHeader64 { sh_offset: start.into(), sh_size: (data.len() as u64).into(), ..header }
    }

    fn add(&mut self, header: SectionHeader64<LE>, data: &[u8]) {
        let header = self.place(header, data);
        self.headers.push(header);
    }

    fn finish(mut self, os_abi: elf::OsAbi) -> Vec<u8> {
        let table = header(self.string(&[b".strtab"]), table_kind(elf::SHT_STRTAB, 0), 1);
        let strings = std::mem::take(&mut self.strings);
        self.headers[STRINGS as usize] = self.place(table, &strings);

        let mut headers = std::mem::take(&mut self.headers);
        let count = u16::try_from(headers.len()).ok().filter(|&count| count < elf::SHN_LORESERVE);
        if count.is_none() {
            headers[0].sh_size = (headers.len() as u64).into();
        }
        let file_header = FileHeader64::<LE> {
            e_ident: elf::Ident {
                magic: elf::ELFMAG,
                class: elf::ELFCLASS64,
                data: elf::ELFDATA2LSB,
                version: elf::EV_CURRENT,
                os_abi,
                abi_version: 0,
                padding: [0; 7],
            },
            e_type: elf::ET_REL.into(),
            e_machine: elf::EM_X86_64.into(),
            e_version: 1.into(),
            e_entry: 0.into(),
            e_phoff: 0.into(),
            e_shoff: self.append(bytes_of_slice(&headers), 8).into(),
            e_flags: elf::FileFlags(0).into(),
            e_ehsize: (size_of::<FileHeader64<LE>>() as u16).into(),
            e_phentsize: 0.into(),
            e_phnum: 0.into(),
            e_shentsize: (size_of::<SectionHeader64<LE>>() as u16).into(),
            e_shnum: count.unwrap_or(0).into(),
            e_shstrndx: SymbolSection::new(STRINGS).into(),
        };
        self.bytes[..size_of_val(&file_header)].copy_from_slice(bytes_of(&file_header));
        self.bytes
    }
}

fn table_kind(ty: elf::SectionType, entry_size: usize) -> SectionKind {
    SectionKind { ty, flags: SectionFlags(0), entry_size: entry_size as u64 }
}

fn header(name: u32, kind: SectionKind, alignment: u64) -> SectionHeader64<LE> {
    SectionHeader64 {
        sh_name: name.into(),
        sh_type: kind.ty.into(),
        sh_flags: kind.flags.into(),
        sh_addr: 0.into(),
        sh_offset: 0.into(),
        sh_size: 0.into(),
        sh_link: 0.into(),
        sh_info: 0.into(),
        sh_addralign: alignment.into(),
        sh_entsize: kind.entry_size.into(),
    }
}

fn with_link(header: SectionHeader64<LE>, link: u32, info: u32) -> SectionHeader64<LE> {
    SectionHeader64 { sh_link: link.into(), sh_info: info.into(), ..header }
}

fn write_uleb128(mut number: u32, bytes: &mut Vec<u8>) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}
