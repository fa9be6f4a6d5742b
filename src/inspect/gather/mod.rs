//! Finds the device code and the host units in a file, without reading the images themselves.

mod elf;
mod ir;

use crate::abi::inventory::{Entry, Kind};
use crate::abi::record;
use crate::abi::runtime::Runtime;
use crate::abi::table::{Header, Role, Table};
use crate::image::{self, FileKind, Image};
use crate::support::blob::Blob;
use crate::support::error::Result;
use std::path::Path;

/// Sections in which each container is a module of its own.
const CONTAINER_SECTIONS: [&str; 3] = [".nv_fatbin", "__nv_relfatbin", ".hip_fatbin"];

#[derive(Default)]
pub struct Gathered {
    pub modules: Vec<UnreadModule>,
    pub units: Vec<Unit>,
}

/// A module whose images are still to be read.
pub struct UnreadModule {
    pub source: String,
    pub section: Option<String>,
    pub images: Vec<Image>,
}

/// The host side of a translation unit, or of a device link.
pub struct Unit {
    /// The file or archive member.
    pub source: String,
    pub runtime: &'static Runtime,
    /// `None` for IR that has not been through fatlink.
    pub registration: Option<Header>,
    /// The index of the module that it registers on.
    pub module: Option<usize>,
    pub entries: Vec<Entry>,
}

impl Unit {
    fn registered<Pointer>(source: &Blob, table: Table<Pointer>, module: Option<usize>) -> Self {
        let entries = table.rows.into_iter().map(|row| row.entry).collect();
        let (source, runtime) = (source.name().to_owned(), table.header.runtime);
        Self { source, runtime, registration: Some(table.header), module, entries }
    }

    pub fn has_role(&self, role: Role) -> bool {
        self.registration.is_some_and(|header| header.role == role)
    }

    pub fn initialisation_priority(&self) -> Option<u32> {
        self.registration.filter(|header| header.is_eager).map(|header| header.priority.saturating_add(1))
    }
}

pub fn gather(blob: &Blob, path: Option<&Path>) -> Result<Gathered> {
    let mut gathered = Gathered::default();
    match image::identify(blob)? {
        FileKind::Archive => {
            for member in image::archive_members(blob, path)? {
                // Archives also hold such things as a Rust library's metadata.
                let kind = image::identify(&member)?;
                if !matches!(kind, FileKind::Text | FileKind::Unknown) {
                    gathered.add_file(&member, kind)?;
                }
            }
        }
        kind => gathered.add_file(blob, kind)?,
    }
    Ok(gathered)
}

impl Gathered {
    fn add_file(&mut self, blob: &Blob, kind: FileKind) -> Result<()> {
        let (first_module, first_unit) = (self.modules.len(), self.units.len());
        match kind {
            FileKind::HostElf => elf::gather(blob, self)?,
            FileKind::Bitcode | FileKind::Text => ir::gather(blob, self)?,
            _ => drop(self.add_containers(blob, None)?),
        }
        self.place_rdc_units(first_module, first_unit);
        Ok(())
    }

    /// An `--rdc` unit registers on the device link's module, and until then has the code it carries.
    fn place_rdc_units(&mut self, first_module: usize, first_unit: usize) {
        let units = &mut self.units[first_unit..];
        let links = units.iter().filter(|unit| unit.has_role(Role::DeviceLink));
        let links: foldhash::HashMap<_, _> =
            links.filter_map(|unit| Some((unit.runtime.id, unit.module?))).collect();
        let carried = (first_module..self.modules.len())
            .find(|&index| self.modules[index].section.as_deref() == Some(image::RECORD_SECTION));
        for unit in units.iter_mut().filter(|unit| unit.has_role(Role::RdcUnit)) {
            unit.module = links.get(&unit.runtime.id).copied().or(carried);
        }
    }

    /// Returns each container's offset in `blob`, and the index of its module.
    fn add_containers(&mut self, blob: &Blob, section: Option<&str>) -> Result<Vec<(u64, usize)>> {
        if let Some(section) = section {
            match image::identify(blob)? {
                // A file of debug information keeps the section, but not its contents.
                _ if blob.is_empty() => return Ok(Vec::new()),
                FileKind::Text | FileKind::Unknown | FileKind::HostElf | FileKind::Archive => {
                    return Err(
                        blob.damaged(0, format!("section `{section}` does not start with device code"))
                    );
                }
                _ => {}
            }
        }
        let containers = image::read_containers(blob)?.into_iter();
        Ok(containers
            .filter_map(|(offset, images)| Some((offset, self.add_module(blob, section, images)?)))
            .collect())
    }

    /// The code that `fatlink --rdc` has put into `source`, as one module.
    fn add_records(&mut self, source: &Blob, sections: &[Blob]) -> Result<()> {
        let mut images = Vec::new();
        for section in sections {
            images.extend(record::read(section)?.into_iter().flat_map(|record| record.images));
        }
        self.add_module(source, Some(image::RECORD_SECTION), images);
        Ok(())
    }

    fn add_module(&mut self, source: &Blob, section: Option<&str>, images: Vec<Image>) -> Option<usize> {
        if images.is_empty() {
            return None;
        }
        self.modules.push(UnreadModule {
            source: source.name().to_owned(),
            section: section.map(str::to_owned),
            images,
        });
        Some(self.modules.len() - 1)
    }

    fn add_unit(&mut self, mut unit: Unit) {
        // A template's kernel is registered under two addresses.
        unit.entries.dedup_by(|one, other| one.kind == Kind::Kernel && one.name == other.name);
        self.units.push(unit);
    }
}
