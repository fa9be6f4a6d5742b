//! LLVM's offload binary (`llvm/Object/OffloadBinary.h`): one image and a few named strings.

use super::{Arch, Container, FileKind, Image, fatbin, identify};
use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::fields::{Fields, tail, until_nul};

pub const MAGIC: [u8; 4] = [0x10, 0xff, 0x10, 0xad];
const VERSION: u32 = 1;
const HEADER_BYTES: u64 = 32;
const ENTRY_BYTES: u64 = 40;
const STRING_ENTRY_BYTES: u64 = 16;
const LONGEST_STRING: u64 = 256;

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
    let (version, len, entry_offset) = (fields.u32(), fields.u64(), fields.u64());
    if version != VERSION {
        return Err(blob.damaged(4, format!("unknown offload binary version {version}")));
    }
    let binary = blob.slice(0, len, "offload binary")?;
    let entry = binary.read(entry_offset, ENTRY_BYTES, "offload entry")?;
    let mut fields = Fields(&entry);
    let (image_kind, language) = (fields.u16(), fields.u16());
    if !is_wanted(language) {
        return Ok(Container { images: Vec::new(), len });
    }
    let (strings_offset, string_count) = (fields.skip(4).u64(), fields.u64());
    let strings =
        binary.read(strings_offset, string_count.saturating_mul(STRING_ENTRY_BYTES), "string table")?;
    let payload = binary.slice(fields.u64(), fields.u64(), "offloaded image")?;
    let images = match identify(&payload)? {
        FileKind::Fatbin => fatbin::read(&payload)?.images,
        FileKind::Unknown if image_kind < IMAGE_SPIRV => {
            return Err(payload.damaged(0, "the offloaded image is not of the format that its entry states"));
        }
        _ => vec![Image::by_content(payload, arch(&binary, &strings)?)?],
    };
    Ok(Container { images, len })
}

fn arch(binary: &Blob, strings: &[u8]) -> Result<Option<Arch>> {
    let string = |offset| -> Result<String> {
        Ok(String::from_utf8_lossy(until_nul(&tail(binary, offset)?.head(LONGEST_STRING)?)).into_owned())
    };
    for pair in strings.chunks_exact(STRING_ENTRY_BYTES as usize) {
        let mut offsets = Fields(pair);
        if string(offsets.u64())? == "arch" {
            return Ok(Arch::parse(&string(offsets.u64())?));
        }
    }
    Ok(None)
}
