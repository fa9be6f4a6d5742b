//! Walks containers. A linker joins them end to end in one section, and each is a module of its own to the runtime.

use super::{FileKind, Image, bundle, fatbin, identify, offload_binary};
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Result};
use crate::support::fields::{skip_padding, tail};
use crate::support::limits;

/// The images of one container, and the bytes that it takes.
pub(super) struct Container {
    pub images: Vec<Image>,
    pub len: u64,
}

/// Reads the container at the start of a blob.
type Reader = fn(&Blob) -> Result<Container>;

/// Every image in a file of device code.
pub fn read_images(blob: &Blob) -> Result<Vec<Image>> {
    let mut all = Vec::new();
    visit_containers(blob, |_, images| {
        all.extend(images);
        Ok(())
    })?;
    Ok(all)
}

/// Shows `visit` the offset and the images of one container at a time, since reading a compressed bundle
/// decompresses it.
pub fn visit_containers(blob: &Blob, mut visit: impl FnMut(u64, Vec<Image>) -> Result<()>) -> Result<()> {
    let read: Reader = match identify(blob)? {
        FileKind::Fatbin => fatbin::read,
        FileKind::Bundle => bundle::read,
        // Each architecture may have a binary of its own.
        FileKind::OffloadBinary => return visit(0, read_each(blob, offload_binary::read)?),
        FileKind::Bitcode | FileKind::Text | FileKind::Ptx | FileKind::Cubin | FileKind::CodeObject => {
            return visit(0, vec![Image::by_content(blob.clone(), None)?]);
        }
        kind @ (FileKind::HostElf | FileKind::Archive | FileKind::Unknown) => {
            let found = if blob.is_empty() { "empty" } else { kind.description() };
            return Err(Diagnostic::new(format!("{}: not device code: the file is {found}", blob.name()))
                .help("device code is a fatbin, cubin, PTX, HIP bundle, AMDGPU code object, bitcode or IR")
                .into());
        }
    };
    walk(blob, read, |offset, container| visit(offset, container.images))
}

/// The bytes of each container in a file or section. This keeps nothing decompressed.
pub fn split_containers(blob: &Blob) -> Result<Vec<Blob>> {
    let read_any = |rest: &Blob| match identify(rest)? {
        FileKind::Fatbin => fatbin::read(rest),
        FileKind::Bundle => bundle::read(rest),
        FileKind::OffloadBinary => offload_binary::read(rest),
        _ => Err(rest.damaged(0, "expected a fatbin, an offload bundle or padding")),
    };
    let (blob, mut containers) = (skip_padding(blob)?, Vec::new());
    walk(&blob, read_any, |offset, container| {
        containers.push(blob.slice(offset, container.len, "container")?);
        Ok(())
    })?;
    Ok(containers)
}

/// The images of all containers together.
pub(super) fn read_each(blob: &Blob, read: Reader) -> Result<Vec<Image>> {
    let mut images = Vec::new();
    walk(blob, read, |_, container| {
        images.extend(container.images);
        Ok(())
    })?;
    Ok(images)
}

fn walk(blob: &Blob, read: Reader, mut visit: impl FnMut(u64, Container) -> Result<()>) -> Result<()> {
    let (mut rest, mut count) = (blob.clone(), 0);
    while !rest.is_empty() {
        let container = read(&rest)?;
        let len = container.len;
        count += container.images.len().max(1) as u64;
        check_count(&rest, 0, count, "images")?;
        visit(blob.len() - rest.len(), container)?;
        rest = skip_padding(&tail(&rest, len)?)?;
    }
    Ok(())
}

pub(super) fn check_count(blob: &Blob, offset: u64, count: u64, what: &str) -> Result<()> {
    if count <= limits::CONTAINER_ENTRIES {
        return Ok(());
    }
    Err(blob.damaged(offset, format!("more {what} than the limit of {}", limits::CONTAINER_ENTRIES)))
}
