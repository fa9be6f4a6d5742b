//! Finds the device code in a file, without reading the images themselves.

use crate::blob::Blob;
use crate::error::Result;
use crate::image::{self, Elf, FileKind, Image};
use std::path::Path;

/// Sections in which each container is a module of its own.
const CONTAINER_SECTIONS: [&str; 3] = [".nv_fatbin", "__nv_relfatbin", ".hip_fatbin"];

/// Images that are variants of the same code; a runtime loads one of them.
pub struct Found {
    /// The file or archive member.
    pub source: String,
    pub section: Option<String>,
    pub images: Vec<Image>,
}

pub fn gather(blob: &Blob, path: Option<&Path>) -> Result<Vec<Found>> {
    let mut gatherer = Gatherer::default();
    match image::identify(blob)? {
        FileKind::Archive => {
            for member in image::archive_members(blob, path)? {
                // Archives also hold such things as a Rust library's metadata.
                let kind = image::identify(&member)?;
                if !matches!(kind, FileKind::Text | FileKind::Unknown) {
                    gatherer.file(&member, kind)?;
                }
            }
        }
        kind => gatherer.file(blob, kind)?,
    }
    Ok(gatherer.found)
}

#[derive(Default)]
struct Gatherer {
    found: Vec<Found>,
}

impl Gatherer {
    fn file(&mut self, blob: &Blob, kind: FileKind) -> Result<()> {
        match kind {
            FileKind::HostElf => self.elf(blob),
            _ => self.containers(blob, None),
        }
    }

    fn elf(&mut self, blob: &Blob) -> Result<()> {
        let elf = Elf::parse(blob)?;
        for section in
            elf.sections.iter().filter(|section| CONTAINER_SECTIONS.contains(&section.name.as_str()))
        {
            self.containers(&elf.data(section)?, Some(&section.name))?;
        }
        self.add(blob, None, image::relocatable_code(&elf)?);
        Ok(())
    }

    fn containers(&mut self, blob: &Blob, section: Option<&str>) -> Result<()> {
        for images in image::read_containers(blob)? {
            self.add(blob, section, images);
        }
        Ok(())
    }

    fn add(&mut self, blob: &Blob, section: Option<&str>, images: Vec<Image>) {
        if !images.is_empty() {
            self.found.push(Found {
                source: blob.name().to_owned(),
                section: section.map(str::to_owned),
                images,
            });
        }
    }
}
