//! Joins the objects of a module's parts into one, as `ld -r` would, so that no linker is needed.
//!
//! Sections of one name are concatenated, because some tools expect a single `.eh_frame` or
//! `.debug_info`. Those that the linker must be able to discard or order by themselves stay apart.

use super::elf::{Group, Object, Place, Relocation, Section, SectionKind, Symbol, UNDEFINED};
use super::sections::Joining;
use foldhash::{HashMap, HashSet};
use object::elf;
use std::borrow::Cow;

type Name<'a> = Cow<'a, [u8]>;

/// Where a part's section has gone.
#[derive(Clone, Copy)]
struct Placement {
    section: usize,
    offset: u64,
    /// An earlier part had the same contents, and this copy was dropped.
    is_repeat: bool,
}

#[derive(Default)]
struct Merger<'a> {
    whole: Object<'a>,
    /// The sections that later parts extend, by name and kind, or repeat, also by their comdat.
    sections: HashMap<(Name<'a>, SectionKind, Option<usize>), usize>,
    comdats: HashMap<Name<'a>, usize>,
    globals: HashMap<Name<'a>, usize>,
    section_symbols: HashMap<usize, usize>,
}

pub fn merge<'a>(parts: impl IntoIterator<Item = Object<'a>>) -> Object<'a> {
    let mut merger = Merger::default();
    parts.into_iter().for_each(|part| merger.add(part));
    if let Some(symbols) = &mut merger.whole.address_significant {
        symbols.sort_unstable();
        symbols.dedup();
    }
    merger.whole
}

impl<'a> Merger<'a> {
    fn add(&mut self, mut part: Object<'a>) {
        // A part that uses a GNU extension says so.
        self.whole.abi = self.whole.abi.max(part.abi);

        let first_new_group = self.whole.groups.len();
        let groups: Vec<_> = part.groups.iter().map(|&group| self.add_group(group, &part)).collect();
        let relocations: Vec<_> =
            part.sections.iter_mut().map(|section| std::mem::take(&mut section.relocations)).collect();
        let links: Vec<_> = part.sections.iter().map(|section| section.linked_to).collect();
        let placements = self.add_sections(part.sections, &groups, first_new_group);
        let symbols: Vec<_> =
            part.symbols.into_iter().map(|symbol| self.add_symbol(symbol, &placements, &groups)).collect();

        for group in &mut self.whole.groups[first_new_group..] {
            group.signature = symbols[group.signature].0;
        }
        for ((placement, relocations), link) in placements.iter().zip(relocations).zip(links) {
            if placement.is_repeat {
                continue;
            }
            let section = &mut self.whole.sections[placement.section];
            section.linked_to = link.map(|link| placements[link].section);
            section.relocations.extend(relocations.into_iter().map(|relocation| {
                let (symbol, shift) = symbols[relocation.symbol];
                let (offset, addend) =
                    (relocation.offset + placement.offset, relocation.addend + shift as i64);
                Relocation { offset, symbol, addend, ..relocation }
            }));
        }
        if let Some(significant) = part.address_significant {
            let all = self.whole.address_significant.get_or_insert_default();
            all.extend(significant.into_iter().map(|symbol| symbols[symbol].0));
        }
    }

    /// The code generator makes some comdats itself, such as `DW.ref.*` and thunks, in each part.
    fn add_group(&mut self, group: Group, part: &Object<'a>) -> usize {
        let (next, name) = (self.whole.groups.len(), &part.symbols[group.signature].name);
        let is_shared = group.flags == elf::GRP_COMDAT && !name.is_empty();
        let index = if is_shared { *self.comdats.entry(name.clone()).or_insert(next) } else { next };
        if index == next {
            self.whole.groups.push(group);
        }
        index
    }

    fn add_sections(
        &mut self,
        sections: Vec<Section<'a>>,
        groups: &[usize],
        first_new_group: usize,
    ) -> Vec<Placement> {
        // With -fno-unique-section-names, each function has a `.text` of its own.
        let mut seen = HashSet::default();
        let ungrouped = sections.iter().filter(|section| section.group.is_none());
        let ambiguous: HashSet<_> =
            ungrouped.map(|section| &section.name).filter(|&name| !seen.insert(name)).cloned().collect();

        let place = |mut section: Section<'a>| {
            section.group = section.group.map(|group| groups[group]);
            let joining = match section.group {
                Some(group) if group < first_new_group => Some(Joining::KeepFirst),
                Some(_) => None,
                None if section.kind.flags.contains(elf::SHF_LINK_ORDER) => None,
                None if ambiguous.contains(&section.name) => None,
                None => Joining::of(&section.name),
            };
            self.add_section(section, joining)
        };
        sections.into_iter().map(place).collect()
    }

    /// Joins a section with an earlier one of its name and kind. Without `joining` it stays apart.
    fn add_section(&mut self, section: Section<'a>, joining: Option<Joining>) -> Placement {
        let next = self.whole.sections.len();
        let mut kind = section.kind;
        if joining == Some(Joining::UniteFlags) {
            kind.flags = elf::SectionFlags(0);
        }
        let is_found_later = joining.is_some() || section.group.is_some();
        let key = (section.name.clone(), kind, section.group);
        let index = if is_found_later { *self.sections.entry(key).or_insert(next) } else { next };
        let (Some(earlier), Some(joining)) = (self.whole.sections.get_mut(index), joining) else {
            self.whole.sections.push(section);
            return Placement { section: next, offset: 0, is_repeat: false };
        };
        match joining {
            Joining::Concatenate => {
                Placement { section: index, offset: earlier.append(&section), is_repeat: false }
            }
            Joining::KeepFirst => Placement { section: index, offset: 0, is_repeat: true },
            Joining::UniteFlags => {
                earlier.kind.flags |= section.kind.flags;
                Placement { section: index, offset: 0, is_repeat: true }
            }
        }
    }

    /// Returns the symbol's new index, and what references to it must add.
    fn add_symbol(
        &mut self,
        mut symbol: Symbol<'a>,
        placements: &[Placement],
        groups: &[usize],
    ) -> (usize, u64) {
        let next = self.whole.symbols.len();
        let mut shift = 0;
        match &mut symbol.place {
            Place::Section(section) => {
                (shift, *section) = (placements[*section].offset, placements[*section].section)
            }
            Place::Group(group) => *group = groups[*group],
            Place::Special(_) => {}
        }
        let index = match (symbol.info.st_type(), symbol.place) {
            (elf::STT_SECTION, Place::Section(section)) => {
                *self.section_symbols.entry(section).or_insert(next)
            }
            (_, UNDEFINED) if symbol.name.is_empty() => 0,
            _ => {
                symbol.value += std::mem::take(&mut shift);
                if symbol.is_local() {
                    next
                } else {
                    *self.globals.entry(symbol.name.clone()).or_insert(next)
                }
            }
        };
        match self.whole.symbols.get_mut(index) {
            None => self.whole.symbols.push(symbol),
            Some(earlier) if earlier.place == UNDEFINED && says_more(&symbol) => *earlier = symbol,
            Some(_) => {}
        }
        (index, shift)
    }
}

/// Whether a symbol is defined, or at least known to be thread-local.
fn says_more(symbol: &Symbol<'_>) -> bool {
    symbol.place != UNDEFINED || symbol.info.st_type() != elf::STT_NOTYPE
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::HOST;

    fn section(name: &str, flags: elf::SectionFlags, alignment: u64, data: &[u8]) -> Section<'static> {
        let kind = SectionKind { ty: elf::SHT_PROGBITS, flags, entry_size: 0 };
        let mut section = Section::new(name.into(), kind, alignment);
        section.extend(data);
        section
    }

    fn text(data: &[u8]) -> Section<'static> {
        section(".text", elf::SHF_ALLOC | elf::SHF_EXECINSTR, 4, data)
    }

    fn symbol(name: &str, bind: elf::SymbolBind, ty: elf::SymbolType, place: Place) -> Symbol<'static> {
        Symbol::new(name.as_bytes(), elf::SymbolInfo::new(bind, ty), place)
    }

    fn function(name: &str, place: Place) -> Symbol<'static> {
        symbol(name, elf::STB_GLOBAL, elf::STT_FUNC, place)
    }

    fn object(sections: Vec<Section<'static>>, symbols: Vec<Symbol<'static>>) -> Object<'static> {
        Object { sections, symbols, ..Object::default() }
    }

    fn referring(mut section: Section<'static>, symbol: usize) -> Section<'static> {
        section.relocations.push(Relocation {
            offset: 1,
            ty: HOST.thunk.frame_relocation,
            symbol,
            addend: 0,
        });
        section
    }

    #[test]
    fn a_later_part_defines_what_an_earlier_one_uses() {
        let user = object(vec![referring(text(b"ab"), 0)], vec![function("f", UNDEFINED)]);
        let definer = object(vec![text(b"c")], vec![function("f", Place::Section(0))]);
        let whole = merge([user, definer]);
        let [text] = &whole.sections[..] else { panic!("the sections are not joined") };
        assert_eq!(*text.data, [b'a', b'b', HOST.trap, HOST.trap, b'c']);
        let [f] = &whole.symbols[..] else { panic!("the symbols are not joined") };
        assert!(f.place == Place::Section(0) && f.value == 4);
    }

    #[test]
    fn a_reference_through_a_section_symbol_moves_with_the_contents() {
        let start = || symbol("", elf::STB_LOCAL, elf::STT_SECTION, Place::Section(0));
        let part = || object(vec![referring(text(b"abcd"), 0)], vec![start()]);
        let whole = merge([part(), part()]);
        let moved: Vec<_> =
            whole.sections[0].relocations.iter().map(|r| (r.offset, r.symbol, r.addend)).collect();
        assert_eq!(moved, [(1, 0, 0), (5, 0, 4)]);
    }

    #[test]
    fn local_symbols_of_one_name_stay_apart() {
        let label = || symbol(".L0", elf::STB_LOCAL, elf::STT_NOTYPE, Place::Section(0));
        let part = || object(vec![text(b"abcd")], vec![label()]);
        let values: Vec<_> = merge([part(), part()]).symbols.iter().map(|label| label.value).collect();
        assert_eq!(values, [0, 4]);
    }

    #[test]
    fn a_repeated_comdat_is_kept_once() {
        let part = || Object {
            groups: vec![Group { signature: 0, flags: elf::GRP_COMDAT }],
            ..object(
                vec![Section { group: Some(0), ..referring(text(b"ab"), 0) }],
                vec![function("thunk", Place::Section(0))],
            )
        };
        let whole = merge([part(), part()]);
        assert_eq!((whole.groups.len(), whole.sections.len()), (1, 1));
        assert_eq!((whole.sections[0].size, whole.sections[0].relocations.len()), (2, 1));
    }

    #[test]
    fn sections_that_share_a_name_within_a_part_stay_apart() {
        let whole = merge([object(vec![text(b"a"), text(b"b")], vec![]), object(vec![text(b"c")], vec![])]);
        assert_eq!(whole.sections.len(), 3);
    }

    #[test]
    fn the_stack_is_executable_if_any_part_needs_that() {
        let part = |flags| object(vec![section(".note.GNU-stack", flags, 1, b"")], vec![]);
        let whole = merge([part(elf::SectionFlags(0)), part(elf::SHF_EXECINSTR)]);
        let [note] = &whole.sections[..] else { panic!("the notes are not joined") };
        assert!(note.kind.flags.contains(elf::SHF_EXECINSTR));
    }
}
