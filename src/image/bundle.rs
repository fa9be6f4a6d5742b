//! clang's offload bundle, HIP's container, plain or compressed as a whole. docs/containers.md has the layout.

use super::compression::{Compressed, Compression};
use super::{Arch, Container, Format, Image, Origin, check_count};
use crate::cpu::HOST;
use crate::support::blob::{Blob, Pieces};
use crate::support::error::{Error, Result};
use crate::support::fields::Fields;
use md5::{Digest, Md5};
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
    let header = blob.read(0, HEADER_BYTES, "bundle header")?;
    let count =
        header.strip_prefix(MAGIC).ok_or_else(|| blob.damaged(0, "expected an offload bundle or padding"))?;
    let count = Fields(count).u64();
    check_count(blob, MAGIC.len() as u64, count, "images")?;
    let mut images = Vec::new();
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
        if let Some(image) = entry_image(&id, payload)? {
            let origin = Origin::Bundle(Membership { id, index: images.len(), compressed: None });
            images.push(Image { origin, ..image });
        }
    }
    Ok(Container { images, len: end.max(position) })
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

fn read_compressed(blob: &Blob) -> Result<Container> {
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

    let mut images = read_plain(&expanded.contents)?.images;
    let bundle = Arc::new(CompressedBundle { data, method_number, hash, image_count: images.len() });
    for image in &mut images {
        image.file = blob.name().into();
        if let Origin::Bundle(membership) = &mut image.origin {
            membership.compressed = Some(bundle.clone());
        }
    }
    Ok(Container { images, len: header_len + expanded.stream_len })
}

pub fn write(images: &[Image]) -> Result<Pieces> {
    if let Some(pieces) = whole_compressed_bundle(images).and_then(write_compressed) {
        return Ok(pieces);
    }
    let mut entries = vec![(format!("host-{}-", HOST.triple), Blob::new("host entry", Vec::new()))];
    for image in images {
        entries.push((entry_id(image), image.contents()?));
    }
    let mut header = [MAGIC, &(entries.len() as u64).to_le_bytes()].concat();
    let mut offset = HEADER_BYTES + entries.iter().map(|(id, _)| ENTRY_BYTES + id.len() as u64).sum::<u64>();
    for (id, payload) in &entries {
        offset = offset.next_multiple_of(ALIGNMENT);
        header.extend([offset, payload.len(), id.len() as u64].into_iter().flat_map(u64::to_le_bytes));
        header.extend(id.bytes());
        offset += payload.len();
    }
    let mut bundle = Pieces::default();
    bundle.push_bytes(header);
    for (_, payload) in entries {
        bundle.pad_to(ALIGNMENT);
        bundle.push(payload);
    }
    Ok(bundle)
}

fn entry_id(image: &Image) -> String {
    if let Origin::Bundle(membership) = &image.origin {
        return membership.id.clone();
    }
    if image.format == Format::Opaque {
        return format!("hipv4-spirv64-amd-amdhsa--{}", Arch::spirv());
    }
    let kind = if image.format == Format::CodeObject { "hipv4" } else { "hip" };
    let target = image.arch.as_ref().map(|arch| format!("-{arch}")).unwrap_or_default();
    format!("{kind}-amdgcn-amd-amdhsa-{target}")
}

/// A plain bundle, compressed as clang's bundler does it. One too large for ROCm's header stays plain.
pub fn compress(plain: Pieces, level: i32) -> Result<Pieces> {
    let bytes = plain.to_vec()?;
    let stream = zstd::bulk::compress(&bytes, level).map_err(Error::io("compress", "the HIP bundle"))?;
    let method = Compression::Zstd;
    let bundle = CompressedBundle {
        data: Compressed { method, stream: Blob::new("the HIP bundle", stream), size: plain.len() },
        method_number: ZSTD_NUMBER,
        hash: Fields(&Md5::digest(&bytes)).u64(),
        image_count: 0,
    };
    Ok(write_compressed(&bundle).unwrap_or(plain))
}

/// The compressed bundle that holds these images and no others.
fn whole_compressed_bundle(images: &[Image]) -> Option<&CompressedBundle> {
    let mut members = Vec::new();
    for image in images {
        let Origin::Bundle(Membership { index, compressed: Some(bundle), .. }) = &image.origin else {
            return None;
        };
        members.push((*index, bundle));
    }
    members.sort_by_key(|&(index, _)| index);
    let &(_, first) = members.first()?;
    let is_whole = members.iter().map(|&(index, _)| index).eq(0..first.image_count);
    (is_whole && members.iter().all(|(_, bundle)| Arc::ptr_eq(bundle, first))).then_some(first)
}

/// Version 2, if the sizes fit it: ROCm 6.3 rejects the version 3 that clang writes.
fn write_compressed(bundle: &CompressedBundle) -> Option<Pieces> {
    let total = u32::try_from(VERSION_2_HEADER_BYTES + bundle.data.stream.len()).ok()?;
    let size = u32::try_from(bundle.data.size).ok()?;
    let header = [
        COMPRESSED_MAGIC,
        &2_u16.to_le_bytes(),
        &bundle.method_number.to_le_bytes(),
        &total.to_le_bytes(),
        &size.to_le_bytes(),
        &bundle.hash.to_le_bytes(),
    ];
    let mut pieces = Pieces::default();
    pieces.push_bytes(header.concat());
    pieces.push(bundle.data.stream.clone());
    Some(pieces)
}
