//! Makes containers: of loose images, or of a part of a stored container.

use super::{Compressor, FileKind, Image, Vendor, bundle, fatbin, identify};
use crate::support::blob::{Blob, Pieces};
use crate::support::error::Result;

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
