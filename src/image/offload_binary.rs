//! LLVM's offload binary (`llvm/Object/OffloadBinary.h`): entries of one image and a few named strings.
//! Version 1 has one entry, and version 2 any number.

use super::{Arch, Container, FileKind, Image, check_count, fatbin, identify};
use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::fields::{Fields, lossy_string, tail, until_nul};

pub const MAGIC: [u8; 4] = [0x10, 0xff, 0x10, 0xad];
const HEADER_BYTES: u64 = 32;
const ENTRY_BYTES: u64 = 40;
/// The offsets of a key and a value, and from version 2 on the value's length.
const VERSION_1_STRING_BYTES: u64 = 16;
const VERSION_2_STRING_BYTES: u64 = 24;
const LONGEST_STRING: u64 = 256;

/// An entry without an image.
const FLAG_METADATA: u32 = 1;

/// The kinds of image before this one are all readable.
const IMAGE_SPIRV: u16 = 6;

/// CUDA, HIP up to LLVM 20, and HIP since. OpenMP and SYCL have runtimes of their own.
const CUDA_AND_HIP: [u16; 3] = [2, 3, 4];

/// Reads the binary at the start of `blob`, whatever language it is for.
pub(super) fn read(blob: &Blob) -> Result<Container> {
    read_if(blob, |_| true)
}

pub(super) fn read_cuda_and_hip(blob: &Blob) -> Result<Container> {
    read_if(blob, |language| CUDA_AND_HIP.contains(&language))
}

fn read_if(blob: &Blob, is_wanted: fn(u16) -> bool) -> Result<Container> {
    let header = blob.read(0, HEADER_BYTES, "offload binary header")?;
    let mut fields = Fields(&header);
    if fields.bytes() != MAGIC {
        return Err(blob.damaged(0, "expected an offload binary or padding"));
    }
    let (version, len, entries_offset) = (fields.u32(), fields.u64(), fields.u64());
    let (count, string_bytes) = match version {
        1 => (1, VERSION_1_STRING_BYTES),
        2 => (fields.u64(), VERSION_2_STRING_BYTES),
        _ => return Err(blob.damaged(4, format!("unknown offload binary version {version}"))),
    };
    check_count(blob, 24, count, "images")?;
    let binary = Binary { blob: blob.slice(0, len, "offload binary")?, string_bytes };
    binary.blob.slice(0, HEADER_BYTES, "offload binary header")?;
    let entries = binary.blob.read(entries_offset, count * ENTRY_BYTES, "offload entry")?;
    let (mut images, mut total) = (Vec::new(), 0_u64);
    for entry in entries.chunks_exact(ENTRY_BYTES as usize).map(Entry::parse) {
        if !is_wanted(entry.language) || version > 1 && entry.flags & FLAG_METADATA != 0 {
            continue;
        }
        images.extend(binary.images(&entry)?);
        total += entry.image_len + entry.string_count * string_bytes;
        if total > len {
            return Err(blob.damaged(entries_offset, "the offload binary's entries overlap"));
        }
    }
    Ok(Container { images, len })
}

struct Entry {
    image_kind: u16,
    language: u16,
    flags: u32,
    strings_offset: u64,
    string_count: u64,
    image_offset: u64,
    image_len: u64,
}

impl Entry {
    fn parse(bytes: &[u8]) -> Self {
        let mut fields = Fields(bytes);
        Self {
            image_kind: fields.u16(),
            language: fields.u16(),
            flags: fields.u32(),
            strings_offset: fields.u64(),
            string_count: fields.u64(),
            image_offset: fields.u64(),
            image_len: fields.u64(),
        }
    }
}

struct Binary {
    blob: Blob,
    string_bytes: u64,
}

impl Binary {
    fn images(&self, entry: &Entry) -> Result<Vec<Image>> {
        let strings_len = entry.string_count.saturating_mul(self.string_bytes);
        let strings = self.blob.read(entry.strings_offset, strings_len, "string table")?;
        let payload = self.blob.slice(entry.image_offset, entry.image_len, "offloaded image")?;
        match identify(&payload)? {
            FileKind::Fatbin => Ok(fatbin::read(&payload)?.images),
            FileKind::Unknown if entry.image_kind < IMAGE_SPIRV => {
                Err(payload.damaged(0, "the offloaded image is not of the format that its entry states"))
            }
            _ => Ok(vec![Image::by_content(payload, self.arch(&strings)?)?]),
        }
    }

    fn arch(&self, strings: &[u8]) -> Result<Option<Arch>> {
        let string = |offset, len: u64| -> Result<String> {
            Ok(lossy_string(until_nul(&tail(&self.blob, offset)?.head(len.min(LONGEST_STRING))?)))
        };
        for record in strings.chunks_exact(self.string_bytes as usize) {
            let mut fields = Fields(record);
            let (key, value) = (fields.u64(), fields.u64());
            let value_len = if self.string_bytes == VERSION_2_STRING_BYTES { fields.u64() } else { u64::MAX };
            if string(key, u64::MAX)? == "arch" {
                return Ok(Arch::parse(&string(value, value_len)?));
            }
        }
        Ok(None)
    }
}
