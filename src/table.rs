//! The registration table: one for each unit, in a section of its own. docs/formats.md describes it.
//!
//! ```c
//! struct Header { char magic[4]; u16 version; u8 runtime, flags; u32 priority, count; u64 size; i64 image; };
//! struct Row { void *key, *initial; u8 *once; u64 size; u32 name, data; u8 kind, flags, key_at, initial_at; };
//! struct Table { Header header; Row rows[count]; char names[]; };
//! ```

use crate::blob::Blob;
use crate::error::Result;
use crate::inventory::{Entry, Kind};
use crate::runtime::Runtime;
use std::ffi::CStr;

pub const SECTION: &str = crate::image::TABLE_SECTION;
pub const MAGIC: u32 = u32::from_le_bytes(*b"FLTB");
pub const VERSION: u64 = 1;
pub const ALIGNMENT: u64 = 8;
pub const HEADER_BYTES: u64 = 32;
pub const ROW_BYTES: u64 = 48;

/// A struct of the format: each field's width in bits, with 0 for a pointer.
pub trait Field: Copy {
    const BITS: &'static [u32];
    fn index(self) -> usize;

    fn offset(self) -> usize {
        Self::BITS[..self.index()].iter().map(|&bits| if bits == 0 { 8 } else { bits as usize / 8 }).sum()
    }

    fn read(self, bytes: &[u8]) -> u64 {
        little_endian(&bytes[self.offset()..][..Self::BITS[self.index()] as usize / 8])
    }
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

#[derive(Clone, Copy)]
pub enum Header {
    Magic,
    Version,
    Runtime,
    Flags,
    Priority,
    Count,
    /// Of the whole table.
    Size,
    /// From the start of the table to its image; 0 in an `--rdc` unit, whose image comes later.
    Image,
}

impl Field for Header {
    const BITS: &'static [u32] = &[32, 16, 8, 8, 32, 32, 64, 64];
    fn index(self) -> usize {
        self as usize
    }
}

impl Header {
    /// The unit registers on the module that a device link supplies.
    pub const RDC_UNIT: u64 = 1;
    /// The table belongs to a device link, and so points to the image of such units.
    pub const DEVICE_LINK: u64 = 2;
    /// The unit initialises the module at the next priority.
    pub const EAGER: u64 = 4;
}

#[derive(Clone, Copy)]
pub enum Row {
    Key,
    Initial,
    /// A flag that all units with this entry share, so that only the first registers it; or null.
    Once,
    Size,
    /// From the start of the table.
    Name,
    Data,
    Kind,
    Flags,
    KeyAt,
    InitialAt,
}

impl Field for Row {
    const BITS: &'static [u32] = &[0, 0, 0, 64, 32, 32, 8, 8, 8, 8];
    fn index(self) -> usize {
        self as usize
    }
}

impl Row {
    pub const CONSTANT: u64 = 1;
    pub const NORMALISED: u64 = 2;
    /// `Key` points to one of clang's offload entries, which holds the real key at `KeyAt` and the
    /// initial value's address at `InitialAt`. It is null if the linker left that unit out.
    pub const INDIRECT: u64 = 4;
    /// `--allow-missing` has exempted it from the check.
    pub const EXEMPT: u64 = 8;
    /// A kernel that is registered only if `Key` differs from `Initial`.
    pub const IF_DIFFERENT: u64 = 16;
    /// A kernel that is registered only if `Initial` points to a pointer that equals `Once`.
    pub const IF_OWNED: u64 = 32;

    /// The entry that a row's numbers describe.
    pub fn entry(name: &[u8], field: impl Fn(Self) -> u64) -> Option<Entry> {
        let name = CStr::from_bytes_until_nul(name).ok()?.to_str().ok()?.to_owned();
        let flags = field(Self::Flags);
        Some(Entry {
            // A clear flag says nothing: clang places some `const __device__` variables in constant memory.
            constant: (flags & Self::CONSTANT != 0).then_some(true),
            normalised: flags & Self::NORMALISED != 0,
            is_exempt: flags & Self::EXEMPT != 0,
            data: field(Self::Data) as u32,
            ..Entry::new(name, Kind::from_number(field(Self::Kind))?, field(Self::Size))
        })
    }
}

/// A table as read from an object, executable or shared library.
#[derive(Debug)]
pub struct Table {
    /// Where the table starts in its section.
    pub offset: u64,
    pub runtime: &'static Runtime,
    pub priority: u32,
    pub flags: u64,
    /// [`Header::Image`]. In an object that is a relocation, at `offset + Header::Image.offset()`.
    pub image: i64,
    pub entries: Vec<Entry>,
}

/// Reads all tables of a section.
pub fn read(section: &Blob) -> Result<Vec<Table>> {
    let (mut tables, mut offset) = (Vec::new(), 0);
    while offset < section.len() {
        // A linker may pad between input sections.
        if section.read(offset, 1, "table")?[0] == 0 {
            offset += 1;
            continue;
        }
        let header = section.read(offset, HEADER_BYTES, "registration table")?;
        let damaged = |cause: &str| section.damaged(offset, format!("registration table: {cause}"));
        if Header::Magic.read(&header) != u64::from(MAGIC) {
            return Err(damaged("wrong magic number"));
        }
        if Header::Version.read(&header) != VERSION {
            return Err(damaged("made by a newer fatlink; install that version"));
        }
        let bytes = section.read(offset, Header::Size.read(&header), "registration table")?;
        let rows_end = HEADER_BYTES + Header::Count.read(&header) * ROW_BYTES;
        let rows =
            bytes.get(HEADER_BYTES as usize..rows_end as usize).ok_or_else(|| damaged("too many rows"))?;
        // At most two rows share a name, which bounds the work on a damaged table.
        let mut name_bytes_left = 2 * bytes.len();
        let entry = |row: &[u8]| {
            let entry = Row::entry(bytes.get(Row::Name.read(row) as usize..)?, |field| field.read(row))?;
            name_bytes_left = name_bytes_left.checked_sub(entry.name.len())?;
            Some(entry)
        };
        tables.push(Table {
            offset,
            runtime: Runtime::with_id(Header::Runtime.read(&header))
                .ok_or_else(|| damaged("unknown runtime"))?,
            priority: Header::Priority.read(&header) as u32,
            flags: Header::Flags.read(&header),
            image: Header::Image.read(&header) as i64,
            entries: rows
                .chunks(ROW_BYTES as usize)
                .map(entry)
                .collect::<Option<_>>()
                .ok_or_else(|| damaged("bad row"))?,
        });
        offset += bytes.len() as u64;
    }
    Ok(tables)
}
