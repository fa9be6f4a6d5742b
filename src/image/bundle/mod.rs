//! clang's offload bundle, HIP's container, plain or compressed as a whole. docs/containers.md has the layout.

mod write;

pub use write::{rewrite, write};

use super::compression::{Compressed, Compression};
use super::{Arch, Container, Format, Image, Origin, check_count};
use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::fields::Fields;
use std::sync::Arc;

pub const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub const COMPRESSED_MAGIC: &[u8] = b"CCOB";
const HEADER_BYTES: u64 = 32;
const ENTRY_BYTES: u64 = 24;
const LONGEST_ID: u64 = 1024;
const ALIGNMENT: u64 = 4096;

/// Indexed by the method's number.
const METHODS: [Compression; 2] = [Compression::Zlib, Compression::Zstd];
const ZSTD_NUMBER: u16 = 1;
const VERSION_2_HEADER_BYTES: u64 = 24;

/// An image's place in the bundle that it was read from.
#[derive(Clone, Debug)]
pub struct Membership {
    id: String,
    index: usize,
    compressed: Option<Arc<CompressedBundle>>,
}

#[derive(Debug)]
struct CompressedBundle {
    data: Compressed,
    method_number: u16,
    hash: u64,
    image_count: usize,
}

impl Membership {
    pub fn storage(&self, size: u64) -> (Option<Compression>, u64) {
        let Some(CompressedBundle { data, .. }) = self.compressed.as_deref() else { return (None, size) };
        let share = u128::from(size) * u128::from(data.stream.len()) / u128::from(data.size);
        (Some(data.method), share as u64)
    }
}

/// Reads the bundle at the start of `blob`.
pub(super) fn read(blob: &Blob) -> Result<Container> {
    if blob.head(4)? == COMPRESSED_MAGIC { read_compressed(blob) } else { read_plain(blob) }
}

fn read_plain(blob: &Blob) -> Result<Container> {
    let (entries, len) = read_entries(blob)?;
    let mut images = Vec::new();
    for (id, payload) in entries {
        if let Some(image) = entry_image(&id, payload)? {
            let origin = Origin::Bundle(Membership { id, index: images.len(), compressed: None });
            images.push(Image { origin, ..image });
        }
    }
    Ok(Container { images, len })
}

/// The id and payload of each entry of a plain bundle, and the bytes that it takes.
fn read_entries(blob: &Blob) -> Result<(Vec<(String, Blob)>, u64)> {
    let header = blob.read(0, HEADER_BYTES, "bundle header")?;
    let count =
        header.strip_prefix(MAGIC).ok_or_else(|| blob.damaged(0, "expected an offload bundle or padding"))?;
    let count = Fields(count).u64();
    check_count(blob, MAGIC.len() as u64, count, "images")?;
    let mut entries = Vec::new();
    let (mut position, mut end, mut total) = (HEADER_BYTES, 0, 0);
    for _ in 0..count {
        let entry = blob.read(position, ENTRY_BYTES, "bundle entry")?;
        let mut fields = Fields(&entry);
        let (offset, len, id_len) = (fields.u64(), fields.u64(), fields.u64());
        let payload = blob.slice(offset, len, "bundled image")?;
        (end, total) = (end.max(offset + len), total + len);
        if total > end {
            return Err(blob.damaged(position, "the bundle's images overlap"));
        }
        if id_len > LONGEST_ID {
            return Err(blob.damaged(position, format!("a bundle entry has a name of {id_len} bytes")));
        }
        let id =
            String::from_utf8_lossy(&blob.read(position + ENTRY_BYTES, id_len, "entry name")?).into_owned();
        position += ENTRY_BYTES + id_len;
        entries.push((id, payload));
    }
    Ok((entries, end.max(position)))
}

/// The image of an entry with an id such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`, if it has one.
pub fn entry_image(id: &str, payload: Blob) -> Result<Option<Image>> {
    if id.starts_with("host-") || payload.is_empty() {
        return Ok(None);
    }
    // Old ids have a triple of three parts, and a generic processor has dashes of its own.
    let arch = id.match_indices('-').find_map(|(index, _)| Arch::parse(&id[index + 1..]));
    let image = Image::by_content(payload.clone(), arch)?;
    if image.arch.as_ref().is_some_and(|arch| !arch.is_spirv()) && image.format == Format::Opaque {
        return Err(
            payload.damaged(0, format!("the entry `{}` is neither a code object nor IR", id.escape_debug()))
        );
    }
    Ok(Some(image))
}

/// A compressed bundle, the plain one that it holds, and the bytes that it takes.
fn expand(blob: &Blob) -> Result<(CompressedBundle, Blob, u64)> {
    let header = blob.head(32)?;
    let mut fields = Fields(&header);
    let (version, method_number) = (fields.skip(COMPRESSED_MAGIC.len()).u16(), fields.u16());
    let (header_len, total, size) = match version {
        1 => (20, blob.len(), fields.u32().into()),
        2 => (VERSION_2_HEADER_BYTES, fields.u32().into(), fields.u32().into()),
        3 => (32, fields.u64(), fields.u64()),
        _ => return Err(blob.damaged(4, format!("unknown compressed bundle version {version}"))),
    };
    let hash = fields.u64();
    let method = METHODS.get(usize::from(method_number));
    let &method =
        method.ok_or_else(|| blob.damaged(6, format!("unknown compression method {method_number}")))?;
    let stream = blob.slice(header_len, total.saturating_sub(header_len), "compressed bundle")?;
    let mut data = Compressed { method, stream, size };
    let expanded = data.expand()?;
    data.stream = data.stream.slice(0, expanded.stream_len, "compressed bundle")?;
    let bundle = CompressedBundle { data, method_number, hash, image_count: 0 };
    Ok((bundle, expanded.contents, header_len + expanded.stream_len))
}

fn read_compressed(blob: &Blob) -> Result<Container> {
    let (bundle, plain, len) = expand(blob)?;
    let mut images = read_plain(&plain)?.images;
    let bundle = Arc::new(CompressedBundle { image_count: images.len(), ..bundle });
    for image in &mut images {
        image.file = blob.name().into();
        if let Origin::Bundle(membership) = &mut image.origin {
            membership.compressed = Some(bundle.clone());
        }
    }
    Ok(Container { images, len })
}
