//! Makes containers: of loose images, or of a part of a stored container.

use super::{Compressor, FileKind, Image, Vendor, bundle, check_count, fatbin, identify, offload_binary};
use crate::support::blob::{Blob, Pieces};
use crate::support::error::Result;
use crate::support::fields::{skip_padding, tail};

/// The one container that `vendor`'s runtime loads: a fatbin or a bundle.
pub fn pack(vendor: Vendor, images: &[Image], compressor: Option<&Compressor>) -> Result<Pieces> {
    match vendor {
        Vendor::Nvidia => fatbin::write(images, compressor),
        Vendor::Amd => bundle::write(images, compressor),
    }
}

/// A stored fatbin or bundle with only the images that `kept` marks. Without `recompress`, only a bundle
/// that was compressed goes through the compressor.
pub fn repack(stored: &Blob, kept: &[bool], compressor: &Compressor, recompress: bool) -> Result<Pieces> {
    if identify(stored)? == FileKind::Bundle {
        return bundle::rewrite(stored, kept, compressor, recompress);
    }
    let images = fatbin::read(stored)?.images.into_iter().zip(kept);
    let images: Vec<_> = images.filter_map(|(image, is_kept)| is_kept.then_some(image)).collect();
    fatbin::write(&images, recompress.then_some(compressor))
}

/// The bytes of each container in a file or section. Unlike `read_containers`, this keeps nothing
/// decompressed.
pub fn split_containers(blob: &Blob) -> Result<Vec<Blob>> {
    let mut containers = Vec::new();
    let mut rest = skip_padding(blob)?;
    while !rest.is_empty() {
        check_count(&rest, 0, containers.len() as u64 + 1, "containers")?;
        let read = match identify(&rest)? {
            FileKind::Fatbin => fatbin::read,
            FileKind::Bundle => bundle::read,
            FileKind::OffloadBinary => offload_binary::read,
            _ => return Err(rest.damaged(0, "expected a fatbin, an offload bundle or padding")),
        };
        let len = read(&rest)?.len;
        containers.push(rest.slice(0, len, "container")?);
        rest = skip_padding(&tail(&rest, len)?)?;
    }
    Ok(containers)
}
