//! Makes room for more program headers.
//!
//! Their table has to grow where it is: GNU strip corrupts a file whose table has moved. Nor can another
//! header be taken over, since each has a reader. After the table come notes and the dynamic linker's
//! tables, which are found only through headers. The smallest that is large enough goes into the space
//! that the device code has freed, and those before it slide up. So the build id stays in the first page,
//! where core dumps have it, unless the file has no such table.
//!
//! ```text
//! before | headers | notes | .gnu.hash | .dynsym | ... | .nv_fatbin             |
//! after  | headers + 1 | notes |       | .dynsym | ... | .nv_fatbin | .gnu.hash |
//! ```

use super::headers::{Headers, Segment};
use crate::image::Section;
use object::LittleEndian as LE;
use object::elf::{self, DynamicTag, SectionType};
use std::ops::Range;

/// The tables that can move, and the entry of the dynamic section that leads to each.
pub const TABLE_TAGS: [(SectionType, DynamicTag); 7] = [
    (elf::SHT_HASH, elf::DT_HASH),
    (elf::SHT_GNU_HASH, elf::DT_GNU_HASH),
    (elf::SHT_DYNSYM, elf::DT_SYMTAB),
    (elf::SHT_STRTAB, elf::DT_STRTAB),
    (elf::SHT_GNU_VERSYM, elf::DT_VERSYM),
    (elf::SHT_GNU_VERDEF, elf::DT_VERDEF),
    (elf::SHT_GNU_VERNEED, elf::DT_VERNEED),
];

/// These hold no distances to anything else, which other notes may.
const MOVABLE_NAMES: [&str; 5] =
    [".interp", ".note.gnu.", ".note.ABI-tag", ".note.package", ".note.go.buildid"];

/// Addresses whose contents go to another place.
#[derive(Clone)]
pub struct Move {
    pub from: Range<u64>,
    pub to: u64,
}

pub struct Room {
    pub slide: Move,
    /// What has to go elsewhere, which may be nothing.
    pub evicted: Range<u64>,
    /// The largest of all that moves.
    pub alignment: u64,
}

fn is_table(section: &Section) -> bool {
    TABLE_TAGS.iter().any(|&(kind, _)| kind == section.kind)
}

/// The segment that loads the program headers, and the address at which they end.
fn end_of_table(headers: &Headers) -> Option<(&Segment, u64)> {
    let end = headers.file.e_phoff.get(LE) + headers.segments.len() as u64 * Segment::BYTES;
    let holds = |it: &&Segment| it.kind == elf::PT_LOAD && it.offset < end && end <= it.offset + it.file_size;
    headers.segments.iter().find(holds).map(|segment| (segment, segment.address + (end - segment.offset)))
}

/// The sections that follow the program headers in their segment, in order.
fn following(headers: &Headers) -> Vec<(usize, &Section)> {
    let Some((segment, start)) = end_of_table(headers) else { return Vec::new() };
    let mut sections: Vec<_> =
        headers.loaded().filter(|(_, it)| it.address >= start && segment.loads(it.address)).collect();
    sections.sort_by_key(|(_, section)| section.address);
    sections
}

/// Those of them before the first that cannot move.
pub fn movable_sections(headers: &Headers) -> Vec<usize> {
    let can_move = |it: &Section| {
        headers.is_mapped(it) && (is_table(it) || MOVABLE_NAMES.iter().any(|name| it.name.starts_with(name)))
    };
    following(headers)
        .into_iter()
        .take_while(|(_, section)| can_move(section))
        .map(|(index, _)| index)
        .collect()
}

impl Room {
    /// The cheapest for `count` more headers, if only the first `movable` sections after them may move.
    pub fn find(headers: &Headers, movable: usize, count: usize) -> Option<Self> {
        let (segment, start) = end_of_table(headers)?;
        let sections: Vec<_> = following(headers).into_iter().map(|(_, section)| section).collect();
        let alignment = sections[..movable].iter().map(|section| section.alignment).fold(1, u64::max);
        let shift = (count as u64 * Segment::BYTES).next_multiple_of(alignment);
        let start_of =
            |number: usize| sections.get(number).map_or(segment.address + segment.file_size, |it| it.address);
        let end_before =
            |number: usize| if number == 0 { start } else { headers.addresses(sections[number - 1]).end };

        // The numbers of the sections to evict: none where there is a gap, one table, or else all.
        let gaps = (0..=movable).map(|number| number..number);
        // patchelf takes what precedes the string table of an executable for its own.
        let tables =
            (0..movable).filter(|&it| is_table(sections[it]) && sections[it].kind != elf::SHT_STRTAB);
        let choices = gaps.chain(tables.map(|number| number..number + 1)).chain(std::iter::once(0..movable));
        let rooms = choices.filter(|it| end_before(it.start) + shift <= start_of(it.end)).map(|it| Self {
            slide: Move { from: start..end_before(it.start), to: start + shift },
            evicted: if it.is_empty() { start..start } else { start_of(it.start)..end_before(it.end) },
            alignment,
        });
        // A segment of notes has to stay in one piece.
        let divides = |at: u64| {
            headers.segments.iter().any(|it| it.kind == elf::PT_NOTE && it.address < at && at < it.end())
        };
        let is_divided = |room: &Self| divides(room.slide.from.end) || divides(room.evicted.end);
        rooms.filter(|room| !is_divided(room)).min_by_key(|room| room.evicted.end - room.evicted.start)
    }
}
