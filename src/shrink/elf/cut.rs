//! Cuts the freed bytes out of the file, and writes the headers that describe the result.
//!
//! A loader maps whole pages, so only whole pages are cut from a linked file, and the segment around them
//! becomes two. All that follows in the file moves down, and stays at its address.

use super::headers::{Headers, Segment};
use super::pack::Packed;
use super::room::{Move, Room};
use crate::cpu::HOST;
use crate::support::blob::Pieces;
use crate::support::edits::{self, Edits};
use crate::support::error::Result;
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, SectionHeader64};
use std::ops::Range;

/// Enough for every table of an object. A file need not honour the alignment of other sections.
const OBJECT_ALIGNMENT: u64 = 8;

pub struct Layout<'a> {
    headers: &'a Headers,
    /// The new ones of each section.
    pub addresses: Vec<Range<u64>>,
    moves: Vec<Move>,
    holes: Vec<Hole>,
    /// The length of each cut is a multiple of this.
    unit: u64,
}

/// Addresses that are no longer used, and the offset that they had in the file.
struct Hole {
    addresses: Range<u64>,
    offset: u64,
}

impl Hole {
    fn len(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }
}

impl<'a> Layout<'a> {
    /// `movable` is how many of the sections after the program headers may move.
    pub fn new(headers: &'a Headers, packed: &[Packed<'_>], movable: usize) -> Result<Self> {
        let addresses = headers.elf.sections.iter().map(|section| headers.addresses(section)).collect();
        let mut layout =
            Self { headers, addresses, moves: Vec::new(), holes: Vec::new(), unit: unit(headers, packed) };
        for packed in packed {
            let section = &headers.elf.sections[packed.section.index];
            layout.check_alone(packed)?;
            layout.addresses[packed.section.index] = packed.addresses.clone();
            for addresses in packed.freed().into_iter().filter(|freed| freed.end - freed.start >= layout.unit)
            {
                let offset = section.offset + (addresses.start - packed.section.addresses.start);
                layout.holes.push(Hole { addresses, offset });
            }
        }
        let (segments, dividing) = layout.split_segments();
        if let Some(largest) = dividing.into_iter().max_by_key(|&number| layout.holes[number].len()) {
            let no_room = "there is no room for another program header, since what follows them cannot move";
            let room = Room::find(headers, movable, segments.len().saturating_sub(headers.segments.len()));
            let room = room.ok_or_else(|| headers.refusal(no_room.to_owned()))?;
            layout.make_room(room, largest);
        }
        Ok(layout)
    }

    /// A section of a linked file must be loaded by one segment, and lie in no other.
    fn check_alone(&self, packed: &Packed<'_>) -> Result<()> {
        let (section, old) = (&self.headers.elf.sections[packed.section.index], &packed.section.addresses);
        let around = self.headers.segments.iter().filter(|it| it.address < old.end && old.start < it.end());
        if self.headers.elf.is_relocatable() || self.headers.is_mapped(section) && around.count() == 1 {
            return Ok(());
        }
        let reason = format!("`{}` does not lie in one loaded segment and no other", section.name);
        Err(self.headers.refusal(reason))
    }

    /// What is evicted goes to the start of hole `number`.
    fn make_room(&mut self, room: Room, number: usize) {
        let (unit, hole) = (self.unit, &mut self.holes[number]);
        let to =
            hole.addresses.start + room.evicted.start.wrapping_sub(hole.addresses.start) % room.alignment;
        let used = if room.evicted.is_empty() {
            0
        } else {
            to - hole.addresses.start + (room.evicted.end - room.evicted.start)
        };
        if used + unit > hole.len() {
            // There is less to gain than it takes to gain it.
            return self.holes.clear();
        }
        hole.addresses.start += used;
        hole.offset += used;
        self.moves = vec![room.slide, Move { from: room.evicted, to }];
        for (index, section) in self.headers.loaded() {
            if let Some(start) = self.moved(section.address) {
                self.addresses[index] = start..start + section.size;
            }
        }
    }

    /// The new address of something that has made room for the program headers.
    pub fn moved(&self, address: u64) -> Option<u64> {
        let moved = self.moves.iter().find(|it| it.from.contains(&address))?;
        Some(moved.to + (address - moved.from.start))
    }

    fn cut(&self, hole: &Hole) -> Range<u64> {
        hole.offset..hole.offset + hole.len() / self.unit * self.unit
    }

    /// Where a byte of the file is after the cuts.
    fn new_offset(&self, offset: u64) -> u64 {
        let cuts = self.holes.iter().map(|hole| self.cut(hole));
        offset - cuts.map(|cut| offset.clamp(cut.start, cut.end) - cut.start).sum::<u64>()
    }

    /// The offset that an address of a loaded section had before the cuts.
    fn old_offset(&self, address: u64) -> u64 {
        self.headers.file_offset(address).expect("only what is loaded moves")
    }

    /// The segments without the holes, still at their old offsets, and the holes that divide one in two.
    fn split_segments(&self) -> (Vec<Segment>, Vec<usize>) {
        let (mut segments, mut dividing) = (self.headers.segments.clone(), Vec::new());
        let is_in_memory = |index: &usize| self.headers.elf.sections[*index].flags.contains(elf::SHF_ALLOC);
        let starts: Vec<_> =
            (0..self.addresses.len()).filter(is_in_memory).map(|index| self.addresses[index].start).collect();
        for (hole_number, Hole { addresses: hole, .. }) in self.holes.iter().enumerate() {
            let Some(number) = segments.iter().position(|segment| segment.loads(hole.start)) else {
                continue;
            };
            let whole = segments[number];
            // GNU strip expects a segment to start with a section.
            let next = starts.iter().copied().filter(|start| (hole.end..whole.end()).contains(start)).min();
            let parts = [whole.address..hole.start, next.unwrap_or(whole.end())..whole.end()];
            dividing.extend(parts.iter().all(|part| !part.is_empty()).then_some(hole_number));
            segments.splice(
                number..=number,
                parts.into_iter().filter(|it| !it.is_empty()).map(|it| whole.part(it)),
            );
        }
        (segments, dividing)
    }

    fn segments(&self) -> Vec<Segment> {
        let (mut segments, _) = self.split_segments();
        let table_len = segments.len() as u64 * Segment::BYTES;
        for segment in &mut segments {
            if segment.kind == elf::PT_PHDR {
                (segment.file_size, segment.memory_size) = (table_len, table_len);
            } else if let Some(address) = self.moved(segment.address).filter(|_| segment.kind != elf::PT_LOAD)
            {
                *segment = segment.moved_to(address, self.old_offset(address));
            }
            segment.offset = self.new_offset(segment.offset);
            // Cutting in steps of 2 MiB, which older linkers align to, would leave up to that much behind.
            if segment.kind == elf::PT_LOAD
                && !segment.address.wrapping_sub(segment.offset).is_multiple_of(segment.alignment)
            {
                segment.alignment = self.unit;
            }
        }
        segments
    }

    /// `file` is the old one, with all changes that leave its layout as it is.
    pub fn write(&self, file: &Pieces, packed: &[Packed<'_>]) -> Result<Pieces> {
        let blob = &self.headers.blob;
        let mut cleared = Edits::default();
        let mut placed = Edits::default();
        let mut clear = |offset: u64, len: u64| {
            let mut zeros = Pieces::default();
            zeros.push_zeros(len);
            cleared.replace(offset..offset + len, zeros);
        };
        for packed in packed {
            let section = &self.headers.elf.sections[packed.section.index];
            clear(section.offset, section.size);
            let offset = section.offset + (packed.addresses.start - packed.section.addresses.start);
            placed.replace(offset..offset + packed.contents.len(), packed.contents.clone());
        }
        for moved in self.moves.iter().filter(|moved| !moved.from.is_empty()) {
            let (from, to) = (self.old_offset(moved.from.start), self.old_offset(moved.to));
            let len = moved.from.end - moved.from.start;
            clear(from, len);
            placed.replace(to..to + len, edits::part(file, from..from + len)?);
        }
        self.holes.iter().for_each(|hole| placed.replace(self.cut(hole), Pieces::default()));
        self.write_headers(&mut placed)?;
        placed.apply(&cleared.apply(file, blob)?, blob)
    }

    fn write_headers(&self, edits: &mut Edits) -> Result<()> {
        let old = &self.headers.file;
        let (segment_table, section_table) = (old.e_phoff.get(LE), old.e_shoff.get(LE));
        let segments = self.segments();
        let mut header: FileHeader64<LE> = *old;
        header.e_phoff.set(LE, self.new_offset(segment_table));
        header.e_shoff.set(LE, self.new_offset(section_table));
        header.e_phnum.set(LE, segments.len() as u16);
        edits.overwrite(0, object::pod::bytes_of(&header));
        if !segments.is_empty() {
            let table: Vec<_> = segments.into_iter().flat_map(Segment::to_bytes).collect();
            edits.overwrite(segment_table, &table);
        }
        edits.overwrite(section_table, &self.section_table(section_table)?);
        Ok(())
    }

    fn section_table(&self, old_offset: u64) -> Result<Vec<u8>> {
        let len = self.addresses.len() * size_of::<SectionHeader64<LE>>();
        let mut table = self.headers.blob.read(old_offset, len as u64, "section table")?.into_owned();
        let entries: &mut [SectionHeader64<LE>] =
            object::pod::slice_from_all_bytes_mut(&mut table).expect("the length fits");
        // The first may hold numbers that are too large for the file's header.
        for ((entry, section), new) in
            entries.iter_mut().zip(&self.headers.elf.sections).zip(&self.addresses).skip(1)
        {
            let mut offset = section.offset;
            if self.headers.elf.is_relocatable() {
                offset = new.start;
            } else if new.start != section.address {
                offset = self.old_offset(new.start);
                entry.sh_addr.set(LE, new.start);
            }
            entry.sh_offset.set(LE, self.new_offset(offset));
            entry.sh_size.set(LE, new.end - new.start);
            // Its name alone would make an emptied section an entry of a bundle.
            if new.is_empty() && section.size > 0 {
                entry.sh_name.set(LE, 0);
            }
        }
        Ok(table)
    }
}

/// Cutting multiples of this keeps all that follows aligned.
fn unit(headers: &Headers, packed: &[Packed<'_>]) -> u64 {
    if headers.elf.is_relocatable() {
        return OBJECT_ALIGNMENT;
    }
    let later =
        headers.elf.sections.iter().filter(|section| section.address >= packed[0].section.addresses.start);
    later.map(|section| section.alignment).fold(HOST.page_bytes, u64::max)
}
