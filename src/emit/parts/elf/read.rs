//! Takes an object apart.

use super::{Group, LE, Object, Place, Relocation, SHT_LLVM_ADDRSIG, Section, SectionKind, Symbol};
use object::elf::{self, FileHeader64, Rela64};
use object::read::Result;
use object::read::elf::{FileHeader, SectionHeader};

impl<'a> Object<'a> {
    /// Only for what LLVM has just generated, whose indices are trusted.
    pub fn read(bytes: &'a [u8]) -> Self {
        Self::try_read(bytes).expect("LLVM's object is well formed")
    }

    fn try_read(bytes: &'a [u8]) -> Result<Self> {
        let header = FileHeader64::<LE>::parse(bytes)?;
        let table = header.sections(LE, bytes)?;
        let (mut sections, mut groups, mut address_significant) = (Vec::new(), Vec::new(), None);

        let mut positions = vec![None; table.len()];
        for (index, section) in table.enumerate() {
            let ty = section.sh_type(LE);
            match ty {
                elf::SHT_NULL | elf::SHT_STRTAB | elf::SHT_SYMTAB | elf::SHT_SYMTAB_SHNDX => continue,
                elf::SHT_GROUP | elf::SHT_REL | elf::SHT_RELA | SHT_LLVM_ADDRSIG => continue,
                _ => positions[index.0] = Some(sections.len()),
            }
            sections.push(Section {
                name: table.section_name(LE, section)?.into(),
                kind: SectionKind { ty, flags: section.sh_flags(LE), entry_size: section.sh_entsize(LE) },
                alignment: section.sh_addralign(LE),
                size: section.sh_size(LE),
                data: section.data(LE, bytes)?.into(),
                relocations: Vec::new(),
                group: None,
                linked_to: None,
            });
        }

        for (index, section) in table.enumerate() {
            let info = section.sh_info(LE) as usize;
            let mut set_relocations =
                |list| sections[positions[info].expect("it has contents")].relocations = list;
            if let Some((list, _)) = section.rela(LE, bytes)? {
                set_relocations(list.iter().copied().map(relocation).collect());
            } else if let Some((list, _)) = section.rel(LE, bytes)? {
                // Only the call graph profile has these, and no addends.
                set_relocations(list.iter().map(|&entry| relocation(entry.into())).collect());
            } else if let Some((flags, members)) = section.group(LE, bytes)? {
                for member in members.iter().filter_map(|member| positions[member.get(LE) as usize]) {
                    sections[member].group = Some(groups.len());
                }
                groups.push(Group { signature: info, flags });
            } else if section.sh_type(LE) == SHT_LLVM_ADDRSIG {
                address_significant = Some(read_uleb128s(section.data(LE, bytes)?));
            } else if let Some(position) = positions[index.0] {
                sections[position].linked_to = positions[section.sh_link(LE) as usize];
            }
        }

        let group_of_signature: foldhash::HashMap<_, _> =
            groups.iter().zip(0..).map(|(group, index)| (group.signature, index)).collect();
        let symbol_table = table.symbols(LE, bytes, elf::SHT_SYMTAB)?;
        let symbols = symbol_table.enumerate().map(|(index, symbol)| {
            let section = symbol_table.symbol_section(LE, symbol, index)?;
            let place = match section.map(|section| positions[section.0]) {
                Some(Some(position)) => Place::Section(position),
                Some(None) => Place::Group(group_of_signature[&index.0]),
                None => Place::Special(symbol.st_shndx.get(LE)),
            };
            Ok(Symbol {
                name: symbol_table.symbol_name(LE, symbol)?.into(),
                info: symbol.st_info,
                other: symbol.st_other,
                place,
                value: symbol.st_value.get(LE),
                size: symbol.st_size.get(LE),
            })
        });
        Ok(Self {
            abi: header.e_ident.os_abi,
            sections,
            groups,
            symbols: symbols.collect::<Result<_>>()?,
            address_significant,
        })
    }
}

fn relocation(entry: Rela64<LE>) -> Relocation {
    Relocation {
        offset: entry.r_offset.get(LE),
        ty: entry.r_type(LE, false),
        symbol: entry.r_sym(LE, false) as usize,
        addend: entry.r_addend.get(LE),
    }
}

fn read_uleb128s(bytes: &[u8]) -> Vec<usize> {
    let number = |digits: &[u8]| digits.iter().rfold(0, |sum, digit| sum << 7 | usize::from(digit & 0x7f));
    bytes.split_inclusive(|digit| digit & 0x80 == 0).map(number).collect()
}
