//! The sections and segments of a host file, and the way from addresses to its bytes.

use crate::cpu::HOST;
use crate::image::{Elf, Section};
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::fields::Fields;
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, ProgramType};
use std::ops::Range;

pub struct Headers {
    pub blob: Blob,
    pub elf: Elf,
    pub file: FileHeader64<LE>,
    pub segments: Vec<Segment>,
}

#[derive(Clone, Copy)]
pub struct Segment {
    pub kind: ProgramType,
    flags: u32,
    pub offset: u64,
    pub address: u64,
    physical_address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub alignment: u64,
}

/// Far above any real address or size, and low enough that their sums cannot overflow.
const LARGEST_NUMBER: u64 = 1 << 56;

impl Headers {
    pub fn read(blob: &Blob) -> Result<Self> {
        let elf = Elf::parse(blob)?;
        let bytes = blob.head(size_of::<FileHeader64<LE>>() as u64)?;
        let file: FileHeader64<LE> = *object::pod::from_bytes(&bytes).expect("`Elf` has read as much").0;
        let table = blob.read(
            file.e_phoff.get(LE),
            u64::from(file.e_phnum.get(LE)) * Segment::BYTES,
            "segment table",
        )?;
        let segments = table.chunks_exact(Segment::BYTES as usize).map(Segment::parse).collect();
        Ok(Self { blob: blob.clone(), elf, file, segments })
    }

    /// What the other modules take for granted.
    pub fn check(&self) -> Result<()> {
        if self.elf.machine != HOST.elf_machine {
            return Err(self.refusal(format!("it is not for {}", HOST.name)));
        }
        let is_sane = |numbers: [u64; 5], alignment: u64| {
            numbers.iter().all(|&number| number < LARGEST_NUMBER) && alignment.count_ones() <= 1
        };
        for it in &self.segments {
            if !is_sane([it.offset, it.address, it.file_size, it.memory_size, it.alignment], it.alignment) {
                return Err(self.blob.damaged(self.file.e_phoff.get(LE), "a segment is impossible"));
            }
        }
        let mut in_file = Vec::new();
        for it in &self.elf.sections {
            if !is_sane([it.offset, it.address, it.size, it.alignment, 0], it.alignment) {
                return Err(self.blob.damaged(self.file.e_shoff.get(LE), "a section is impossible"));
            }
            if it.kind != elf::SHT_NULL && !self.elf.data(it)?.is_empty() {
                in_file.push((it.offset, it.offset + it.size));
            }
        }
        in_file.sort_unstable();
        match in_file.windows(2).find(|pair| pair[0].1 > pair[1].0) {
            Some(pair) => Err(self.blob.damaged(pair[1].0, "two sections overlap")),
            None => Ok(()),
        }
    }

    pub fn refusal(&self, reason: String) -> Error {
        Diagnostic::new(format!("{}: cannot shrink this file: {reason}", self.blob.name())).into()
    }

    /// Whether the file is always loaded at the same address, so that pointers have no relocations.
    pub fn is_fixed(&self) -> bool {
        self.elf.file_type == elf::ET_EXEC
    }

    pub fn addresses(&self, section: &Section) -> Range<u64> {
        let start = if self.elf.is_relocatable() { section.offset } else { section.address };
        start..start.saturating_add(section.size)
    }

    /// The sections whose bytes are loaded.
    pub fn loaded(&self) -> impl Iterator<Item = (usize, &Section)> {
        let has_bytes =
            |it: &Section| it.flags.contains(elf::SHF_ALLOC) && it.kind != elf::SHT_NOBITS && it.size > 0;
        self.elf.sections.iter().enumerate().filter(move |(_, section)| has_bytes(section))
    }

    pub fn file_offset(&self, address: u64) -> Option<u64> {
        let segment = self.segments.iter().find(|segment| segment.loads(address))?;
        Some(segment.offset + (address - segment.address))
    }

    /// Whether a loader would put all of a section's bytes at its address.
    pub fn is_mapped(&self, section: &Section) -> bool {
        let maps = |it: &Segment| {
            it.loads(section.address)
                && it.loads(section.address.wrapping_add(section.size.max(1) - 1))
                && it.offset.wrapping_sub(it.address) == section.offset.wrapping_sub(section.address)
                && it.offset.wrapping_sub(it.address).is_multiple_of(it.alignment.max(HOST.page_bytes))
        };
        section.flags.contains(elf::SHF_ALLOC)
            && section.kind != elf::SHT_NOBITS
            && section.size > 0
            && self.segments.iter().any(maps)
    }

    /// Such as `.text+0x1a`.
    pub fn describe(&self, address: u64) -> String {
        let mut sections = self
            .elf
            .sections
            .iter()
            .filter(|it| self.elf.is_relocatable() || it.flags.contains(elf::SHF_ALLOC));
        match sections.find(|it| it.kind != elf::SHT_NOBITS && self.addresses(it).contains(&address)) {
            Some(section) => format!("{}+{:#x}", section.name, address - self.addresses(section).start),
            None => format!("{address:#x}"),
        }
    }
}

impl Segment {
    pub const BYTES: u64 = 56;

    fn parse(bytes: &[u8]) -> Self {
        let mut fields = Fields(bytes);
        Self {
            kind: ProgramType(fields.u32()),
            flags: fields.u32(),
            offset: fields.u64(),
            address: fields.u64(),
            physical_address: fields.u64(),
            file_size: fields.u64(),
            memory_size: fields.u64(),
            alignment: fields.u64(),
        }
    }

    pub fn to_bytes(self) -> Vec<u8> {
        let Self { kind, flags, offset, address, physical_address, file_size, memory_size, alignment } = self;
        let wide =
            [offset, address, physical_address, file_size, memory_size, alignment].map(u64::to_le_bytes);
        [[kind.0, flags].map(u32::to_le_bytes).as_flattened(), wide.as_flattened()].concat()
    }

    /// Whether this puts a byte of the file at `address`.
    pub fn loads(&self, address: u64) -> bool {
        self.kind == elf::PT_LOAD && address.wrapping_sub(self.address) < self.file_size
    }

    pub fn end(&self) -> u64 {
        self.address + self.memory_size
    }

    pub fn moved_to(self, address: u64, offset: u64) -> Self {
        let physical_address = self.physical_address.wrapping_add(address.wrapping_sub(self.address));
        Self { address, offset, physical_address, ..self }
    }

    /// The part that lies at `addresses`.
    pub fn part(self, addresses: Range<u64>) -> Self {
        let (skipped, memory_size) = (addresses.start - self.address, addresses.end - addresses.start);
        let file_size = self.file_size.saturating_sub(skipped).min(memory_size);
        Self { file_size, memory_size, ..self.moved_to(addresses.start, self.offset + skipped) }
    }
}
