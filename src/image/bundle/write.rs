//! Writes an offload bundle. It is compressed as a whole.

use super::{
    ALIGNMENT, COMPRESSED_MAGIC, CompressedBundle, ENTRY_BYTES, HEADER_BYTES, MAGIC, Membership,
    VERSION_2_HEADER_BYTES, ZSTD_NUMBER, entry_image, expand, read_entries,
};
use crate::cpu::HOST;
use crate::image::compression::{Compressed, Compression};
use crate::image::compressor::{Compressor, Reach};
use crate::image::{Arch, Format, Image, Origin};
use crate::support::blob::{Blob, Pieces};
use crate::support::error::Result;
use crate::support::fields::Fields;
use md5::{Digest, Md5};
use std::sync::Arc;

pub fn write(images: &[Image], compressor: Option<&Compressor>) -> Result<Pieces> {
    if compressor.is_none()
        && let Some(pieces) = whole_compressed_bundle(images).and_then(write_compressed)
    {
        return Ok(pieces);
    }
    let mut entries = vec![(format!("host-{}-", HOST.triple), Blob::new("host entry", Vec::new()))];
    for image in images {
        entries.push((entry_id(image), image.contents()?));
    }
    compress(write_plain(entries, ALIGNMENT), compressor)
}

/// A stored bundle with only the images that `kept` marks. Its other entries and its alignment stay,
/// and one that was compressed is compressed again.
pub fn rewrite(stored: &Blob, kept: &[bool], compressor: &Compressor, recompress: bool) -> Result<Pieces> {
    let was_compressed = stored.head(4)? == COMPRESSED_MAGIC;
    let plain = if was_compressed { expand(stored)?.1 } else { stored.clone() };
    let compressor = (recompress || was_compressed).then_some(compressor);
    let (mut entries, mut kept, mut offsets) = (Vec::new(), kept.iter(), ALIGNMENT);
    for (id, payload) in read_entries(&plain)?.0 {
        offsets |= payload.offset() - plain.offset();
        if entry_image(&id, payload.clone())?.is_none() || kept.next() == Some(&true) {
            entries.push((id, payload));
        }
    }
    compress(write_plain(entries, 1 << offsets.trailing_zeros()), compressor)
}

fn write_plain(entries: Vec<(String, Blob)>, alignment: u64) -> Pieces {
    let mut header = [MAGIC, &(entries.len() as u64).to_le_bytes()].concat();
    let mut offset = HEADER_BYTES + entries.iter().map(|(id, _)| ENTRY_BYTES + id.len() as u64).sum::<u64>();
    for (id, payload) in &entries {
        offset = offset.next_multiple_of(alignment);
        header.extend([offset, payload.len(), id.len() as u64].into_iter().flat_map(u64::to_le_bytes));
        header.extend(id.bytes());
        offset += payload.len();
    }
    let mut bundle = Pieces::default();
    bundle.push_bytes(header);
    for (_, payload) in entries {
        bundle.pad_to(alignment);
        bundle.push(payload);
    }
    bundle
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

/// As clang's bundler does it. A bundle that is too large for ROCm's header stays plain.
fn compress(plain: Pieces, compressor: Option<&Compressor>) -> Result<Pieces> {
    let Some(compressor) = compressor.filter(|_| u32::try_from(plain.len()).is_ok()) else {
        return Ok(plain);
    };
    let mut hash = Md5::new();
    for chunk in plain.chunks() {
        hash.update(chunk?);
    }
    let stream = compressor.compress(&plain, Reach::Far)?;
    let bundle = CompressedBundle {
        data: Compressed { method: Compression::Zstd, stream, size: plain.len() },
        method_number: ZSTD_NUMBER,
        hash: Fields(&hash.finalize()).u64(),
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
