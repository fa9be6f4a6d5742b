//! What an `--rdc` object carries for the device link. docs/formats.md describes it.
//!
//! ```c
//! struct Record { char magic[4]; u16 version; u8 runtime, flags; u32 priority, files; u64 id; File file[files]; };
//! struct File { u64 size; char bytes[size]; /* padded to 8 */ };
//! ```

use crate::abi::runtime::Runtime;
use crate::image::{self, Image};
use crate::options::MAX_PRIORITY;
use crate::support::blob::{Blob, Pieces};
use crate::support::error::Result;
use crate::support::fields::Fields;
use xxhash_rust::xxh3::Xxh3;

pub const SYMBOL: &str = "__fatlink_rdc_record";
pub const ALIGNMENT: u64 = 8;

/// A unit needs this symbol, with its id appended, and the device link defines it. Since the id is
/// a hash of the device code, a device link that is out of date is a link error too.
pub const MODULE_SYMBOL_PREFIX: &str = "__fatlink_run_fatlink_on_the_objects_and_link_its_output.";

const MAGIC: [u8; 4] = *b"FLRC";
const VERSION: u16 = 1;
const HEADER_BYTES: u64 = 24;

/// In HIP, the unit has a reference to `x.managed` for each `x` that it knows to be managed.
const MARKS_DECLARATIONS: u8 = 1;

pub struct Record {
    pub priority: u16,
    pub id: u64,
    pub marks_declarations: bool,
    pub images: Vec<Image>,
    /// The whole record, and the files within it that hold the images.
    pub stored: Blob,
    pub files: Vec<Blob>,
}

impl Record {
    /// This record with other contents in each of its files. Its id stays, since the unit's code names it.
    pub fn with_files(&self, files: Vec<Pieces>) -> Result<Pieces> {
        Ok(join(self.stored.head(HEADER_BYTES)?.into_owned(), files))
    }
}

pub fn module_symbol(id: u64) -> String {
    format!("{MODULE_SYMBOL_PREFIX}{id:016x}")
}

pub fn id_of<'a>(blobs: impl IntoIterator<Item = &'a Blob>) -> Result<u64> {
    let mut hash = Xxh3::new();
    for chunk in blobs.into_iter().flat_map(Blob::chunks) {
        hash.update(&chunk?);
    }
    Ok(hash.digest())
}

pub fn write(runtime: &Runtime, priority: u16, id: u64, files: Vec<Pieces>) -> Pieces {
    let header = [
        &MAGIC[..],
        &VERSION.to_le_bytes(),
        &[runtime.id, MARKS_DECLARATIONS],
        &u32::from(priority).to_le_bytes(),
        &(files.len() as u32).to_le_bytes(),
        &id.to_le_bytes(),
    ];
    join(header.concat(), files)
}

fn join(header: Vec<u8>, files: Vec<Pieces>) -> Pieces {
    let mut record = Pieces::default();
    record.push_bytes(header);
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
        let mut fields = Fields(&header);
        if fields.bytes() != MAGIC {
            return Err(damaged("wrong magic number"));
        }
        if fields.u16() != VERSION {
            return Err(damaged("made by a newer fatlink; install that version"));
        }
        Runtime::with_id(fields.u8().into()).ok_or_else(|| damaged("unknown runtime"))?;
        let (flags, priority, count, id) = (fields.u8(), fields.u32(), fields.u32(), fields.u64());
        if priority > MAX_PRIORITY.into() {
            return Err(damaged("the priority is too high"));
        }
        let marks_declarations = flags & MARKS_DECLARATIONS != 0;
        let (mut images, mut files) = (Vec::new(), Vec::new());
        offset += HEADER_BYTES;
        for _ in 0..count {
            let size = Fields(&section.read(offset, 8, "file size")?).u64();
            let file = section.slice(offset + 8, size, "device code")?;
            images.extend(image::read_images(&file)?);
            files.push(file);
            offset = (offset + 8 + size).next_multiple_of(ALIGNMENT);
        }
        let stored = section.slice(start, offset.min(section.len()) - start, "--rdc record")?;
        records.push(Record { priority: priority as u16, id, marks_declarations, images, stored, files });
    }
    Ok(records)
}
