//! What the fuzz targets run. The readers are private to fatlink and need no LLVM, so their
//! sources are compiled in here.
#![allow(dead_code, unused_imports)]

#[path = "../../src/cpu/mod.rs"]
mod cpu;
#[path = "../../src/image/mod.rs"]
mod image;
#[path = "../../src/support"]
mod support {
    pub mod blob;
    pub mod cleanup;
    pub mod error;
    pub mod fields;
    pub mod jobs;
    pub mod limits;
}

use image::profile::{self, Depth};
use image::zip::{Allowance, Zip, is_zip};
use image::{Image, Vendor};
use support::blob::Blob;
use support::error::Result;

const NAME: &str = "fuzzed";

/// Reads, lists, profiles and packs a fatbin, bundle, offload binary, cubin, code object or PTX.
pub fn device_code(bytes: &[u8]) {
    run(bytes, |blob| use_images(&image::read_images(blob)?));
}

/// Reads an archive or a host object.
pub fn host_files(bytes: &[u8]) {
    // A thin archive would make the fuzzer open whatever paths it invents.
    if memchr::memmem::find(bytes, b"!<thin>\n").is_some() {
        return;
    }
    run(bytes, |blob| {
        let is_archive = image::identify(blob)? == image::FileKind::Archive;
        let objects = if is_archive { image::archive_members(blob, None)? } else { vec![blob.clone()] };
        objects.iter().try_for_each(|object| use_images(&image::read_host_object(object)?.relocatable_code))
    });
}

/// Unpacks a zip file, and searches its members or any other data for device code.
pub fn packages(bytes: &[u8]) {
    let search = |data: &Blob| image::visit_embedded(data, |_, images| use_images(&images)).map(drop);
    run(bytes, |blob| {
        if !is_zip(blob)? {
            return search(blob);
        }
        let (mut zip, members) = Zip::open(blob, 1, &mut Allowance::of(blob))?;
        members.iter().try_for_each(|member| zip.extract(member, |_| Ok(true))?.iter().try_for_each(search))
    });
}

fn run(bytes: &[u8], read: impl Fn(&Blob) -> Result<()>) {
    if let Err(error) = read(&Blob::new(NAME, bytes.to_vec())) {
        assert!(error.to_string().contains(NAME), "the error does not name the file: {error}");
    }
}

fn use_images(images: &[Image]) -> Result<()> {
    for image in images {
        image::list(image)?;
        let parts = profile::read(image, Depth::AllDigests)?.parts;
        assert_eq!(parts.0.values().sum::<u64>(), image.size());
    }
    let vendor =
        images.first().and_then(|image| image.arch.as_ref()).map_or(Vendor::Amd, |arch| arch.vendor());
    let packed = Blob::new(NAME, image::pack(vendor, images, None)?.to_vec()?);
    if vendor == Vendor::Nvidia {
        assert_eq!(image::read_images(&packed).expect("a packed fatbin is valid").len(), images.len());
    }
    Ok(())
}
