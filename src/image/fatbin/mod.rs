//! NVIDIA's container: a header, then entries of one image each. docs/containers.md has the layout.

mod write;

pub use write::write;

use super::arch::{Scope, Sm};
use super::compression::{Compressed, Compression};
use super::{Container, Format, Image, Origin, Payload, check_count};
use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::fields::{Fields, tail};

pub const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
const VERSION: u16 = 1;
const HEADER_BYTES: u16 = 16;
const ALIGNMENT: u64 = 8;

const KIND_PTX: u16 = 1;
const KIND_CUBIN: u16 = 2;

const FLAG_64_BIT: u64 = 0x1;
const FLAG_DEBUG: u64 = 0x2;
const FLAG_LINUX: u64 = 0x10;
const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;
const FLAG_EXACT: u64 = 0x10_0000;
const FLAG_FAMILY: u64 = 0x20_0000;
/// The header holds a copy of the cubin's `.nv.compat`, which the driver selects by from sm_100 on.
const FLAG_COMPATIBILITY: u64 = 0x100_0000;
const FIRST_SM_WITH_COMPATIBILITY: u32 = 100;

#[derive(Default)]
struct EntryHeader {
    kind: u16,
    header_len: u32,
    padded_len: u64,
    compressed_len: u32,
    /// Of an offset and a length, which locate PTX's options or a cubin's `.nv.compat`.
    extra_offset: u32,
    minor_version: u16,
    major_version: u16,
    sm_number: u32,
    flags: u64,
    decompressed_len: u64,
}

impl EntryHeader {
    const BYTES: u32 = 64;
    const VERSION: u16 = 0x0101;
    const PADDED_LEN_AT: usize = 8;
    const COMPRESSED_LEN_AT: usize = 16;
    const FLAGS_AT: usize = 40;
    const DECOMPRESSED_LEN_AT: usize = 56;

    fn parse(bytes: &[u8]) -> Self {
        let mut fields = Fields(bytes);
        Self {
            kind: fields.u16(),
            header_len: fields.skip(2).u32(),
            padded_len: fields.u64(),
            compressed_len: fields.u32(),
            extra_offset: fields.u32(),
            minor_version: fields.u16(),
            major_version: fields.u16(),
            sm_number: fields.u32(),
            flags: fields.skip(8).u64(),
            decompressed_len: fields.skip(8).u64(),
        }
    }

    fn to_bytes(&self) -> Vec<u8> {
        [
            &self.kind.to_le_bytes()[..],
            &Self::VERSION.to_le_bytes(),
            &self.header_len.to_le_bytes(),
            &self.padded_len.to_le_bytes(),
            &self.compressed_len.to_le_bytes(),
            &self.extra_offset.to_le_bytes(),
            &self.minor_version.to_le_bytes(),
            &self.major_version.to_le_bytes(),
            &self.sm_number.to_le_bytes(),
            &[0; 8],
            &self.flags.to_le_bytes(),
            &[0; 8],
            &self.decompressed_len.to_le_bytes(),
        ]
        .concat()
    }

    fn has(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }
}

fn scope_flag(scope: Scope) -> u64 {
    match scope {
        Scope::Portable => 0,
        Scope::Family => FLAG_FAMILY,
        Scope::Exact => FLAG_EXACT,
    }
}

/// Reads the fatbin at the start of `blob`.
pub(super) fn read(blob: &Blob) -> Result<Container> {
    let header = blob.read(0, HEADER_BYTES.into(), "fatbin header")?;
    let mut fields = Fields(&header);
    if fields.bytes() != MAGIC {
        return Err(blob.damaged(0, "expected a fatbin or padding"));
    }
    let (version, header_len, len) = (fields.u16(), fields.u16(), fields.u64());
    if version != VERSION || header_len < HEADER_BYTES {
        return Err(
            blob.damaged(4, format!("unknown fatbin version {version} with a header of {header_len} bytes"))
        );
    }
    let mut rest = blob.slice(header_len.into(), len, "fatbin")?;
    let mut images = Vec::new();
    while !rest.is_empty() {
        check_count(&rest, 0, images.len() as u64 + 1, "images")?;
        let (image, entry_len) = read_entry(&rest)?;
        images.push(image);
        rest = tail(&rest, entry_len)?;
    }
    Ok(Container { images, len: u64::from(header_len) + len })
}

fn read_entry(blob: &Blob) -> Result<(Image, u64)> {
    let header = EntryHeader::parse(&blob.read(0, EntryHeader::BYTES.into(), "fatbin entry header")?);
    if header.header_len < EntryHeader::BYTES {
        return Err(blob.damaged(0, format!("a fatbin entry's header has only {} bytes", header.header_len)));
    }
    let stored = blob.slice(header.header_len.into(), header.padded_len, "fatbin entry")?;
    let len = u64::from(header.header_len) + header.padded_len;
    let scope = [Scope::Exact, Scope::Family].into_iter().find(|&scope| header.has(scope_flag(scope)));
    let sm = Sm::new(header.sm_number, scope.unwrap_or(Scope::Portable)).ok_or_else(|| {
        blob.damaged(0, format!("a fatbin entry is for the impossible sm_{}", header.sm_number))
    })?;
    let methods = [(FLAG_LZ4, Compression::Lz4), (FLAG_ZSTD, Compression::Zstd)];
    let payload = match methods.into_iter().find(|&(flag, _)| header.has(flag)) {
        Some((_, method)) => {
            let stream = stored.slice(0, header.compressed_len.into(), "compressed image")?;
            Payload::Compressed(Compressed { method, stream, size: header.decompressed_len })
        }
        None => Payload::Plain(stored),
    };
    let format = match header.kind {
        KIND_PTX => Format::Ptx,
        KIND_CUBIN => Format::Cubin,
        _ => Format::Opaque,
    };
    let origin = Origin::Fatbin(blob.slice(0, len, "fatbin entry")?);
    Ok((Image { format, arch: Some(sm.into()), file: blob.name().into(), payload, origin }, len))
}
