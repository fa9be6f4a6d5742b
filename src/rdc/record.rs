//! What an `--rdc` object carries for the device link. docs/formats.md describes it.
//!
//! ```c
//! struct Record { char magic[4]; u16 version; u8 runtime, flags; u32 priority, files; u64 id; File file[files]; };
//! struct File { u64 size; char bytes[size]; /* padded to 8 */ };
//! ```

use crate::blob::{Blob, Pieces};
use crate::error::Result;
use crate::image::{self, Image};
use crate::runtime::Runtime;
use crate::table::{Field, little_endian};
use xxhash_rust::xxh3::Xxh3;

pub const SYMBOL: &str = "__fatlink_rdc_record";
pub const ALIGNMENT: u64 = 8;

/// A unit needs this symbol, with its id appended, and the device link defines it. Since the id is
/// a hash of the device code, a device link that is out of date is a link error too.
pub const LINK_SYMBOL_PREFIX: &str = "__fatlink_run_fatlink_on_the_objects_and_link_its_output.";

const MAGIC: u32 = u32::from_le_bytes(*b"FLRC");
const VERSION: u64 = 1;
const HEADER_BYTES: u64 = 24;

/// In HIP, the unit has a reference to `x.managed` for each `x` that it knows to be managed.
const MARKS_DECLARATIONS: u64 = 1;

#[derive(Clone, Copy)]
enum Header {
    Magic,
    Version,
    Runtime,
    Flags,
    Priority,
    Files,
    Id,
}

impl Field for Header {
    const BITS: &'static [u32] = &[32, 16, 8, 8, 32, 32, 64];
    fn index(self) -> usize {
        self as usize
    }
}

pub struct Record {
    pub priority: u16,
    pub id: u64,
    pub marks_declarations: bool,
    pub images: Vec<Image>,
}

pub fn link_symbol(id: u64) -> String {
    format!("{LINK_SYMBOL_PREFIX}{id:016x}")
}

pub fn id_of<'a>(blobs: impl IntoIterator<Item = &'a Blob>) -> Result<u64> {
    const CHUNK_BYTES: u64 = 1 << 20;
    let mut hash = Xxh3::new();
    for blob in blobs {
        for start in (0..blob.len()).step_by(CHUNK_BYTES as usize) {
            hash.update(&blob.read(start, CHUNK_BYTES.min(blob.len() - start), "device code")?);
        }
    }
    Ok(hash.digest())
}

pub fn write(runtime: &Runtime, priority: u16, id: u64, files: Vec<Pieces>) -> Pieces {
    let numbers = [
        MAGIC.into(),
        VERSION,
        runtime.id.into(),
        MARKS_DECLARATIONS,
        priority.into(),
        files.len() as u64,
        id,
    ];
    let mut record = Pieces::default();
    record.push_bytes(
        Header::BITS
            .iter()
            .zip(numbers)
            .flat_map(|(&bits, number)| number.to_le_bytes().into_iter().take(bits as usize / 8))
            .collect(),
    );
    for file in files {
        record.push_bytes(file.len().to_le_bytes().to_vec());
        record.append(file);
        record.pad_to(ALIGNMENT);
    }
    record
}

/// Reads all records of a section; `ld -r` joins several.
pub fn read(section: &Blob) -> Result<Vec<Record>> {
    let (mut records, mut offset) = (Vec::new(), 0);
    while offset < section.len() {
        let header = section.read(offset, HEADER_BYTES, "--rdc record")?;
        let start = offset;
        let damaged = |cause: &str| section.damaged(start, format!("--rdc record: {cause}"));
        if Header::Magic.read(&header) != u64::from(MAGIC) {
            return Err(damaged("wrong magic number"));
        }
        if Header::Version.read(&header) != VERSION {
            return Err(damaged("made by a newer fatlink; install that version"));
        }
        Runtime::with_id(Header::Runtime.read(&header)).ok_or_else(|| damaged("unknown runtime"))?;
        let priority = u16::try_from(Header::Priority.read(&header))
            .ok()
            .filter(|&priority| priority <= crate::MAX_PRIORITY);
        let mut record = Record {
            priority: priority.ok_or_else(|| damaged("the priority is too high"))?,
            id: Header::Id.read(&header),
            marks_declarations: Header::Flags.read(&header) & MARKS_DECLARATIONS != 0,
            images: Vec::new(),
        };
        offset += HEADER_BYTES;
        for _ in 0..Header::Files.read(&header) {
            let size = little_endian(&section.read(offset, 8, "file size")?);
            record.images.extend(image::read_images(&section.slice(offset + 8, size, "device code")?)?);
            offset = (offset + 8 + size).next_multiple_of(ALIGNMENT);
        }
        records.push(record);
    }
    Ok(records)
}
