//! Finds the device code and the host units in a file, and hands the images to a queue that reads them.

mod elf;
mod ir;

use super::inputs::Input;
use super::queue::{Handling, Queue};
use crate::abi::inventory::{Entry, Kind};
use crate::abi::record;
use crate::abi::runtime::Runtime;
use crate::abi::table::{Header, Role, Table};
use crate::image::{self, FileKind, Image};
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Result};
use std::ops::Range;

#[derive(Default)]
pub struct Gathered {
    pub modules: Vec<Module>,
    pub embedded_modules: Vec<Module>,
    pub units: Vec<Unit>,
    /// Of the containers and the images outside them.
    pub device_size: u64,
    /// Whether the file is a program or a shared library.
    pub is_linked: bool,
    pub warnings: Vec<Diagnostic>,
}

pub struct Module {
    pub source: String,
    pub section: Option<String>,
    /// Their places in the queue.
    pub images: Range<usize>,
}

impl Module {
    fn new(source: &Blob, section: Option<&str>, images: Range<usize>) -> Self {
        Self { source: source.name().to_owned(), section: section.map(str::to_owned), images }
    }
}

struct Gatherer<'a, 'q> {
    found: Gathered,
    queue: &'a mut Queue<'q>,
    /// Whether the current file or archive member may have registration tables.
    has_tables: bool,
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
}

pub fn gather(input: &Input, queue: &mut Queue) -> Result<Gathered> {
    let mut gatherer = Gatherer { found: Gathered::default(), queue, has_tables: false };
    match image::identify(&input.blob)? {
        FileKind::Archive => {
            for member in input.archive_members()? {
                // Archives also hold such things as a Rust library's metadata.
                let kind = image::identify(&member)?;
                if !matches!(kind, FileKind::Text | FileKind::Unknown) {
                    gatherer.add_file(&member, kind)?;
                }
            }
        }
        kind => gatherer.add_file(&input.blob, kind)?,
    }
    Ok(gatherer.found)
}

impl Gatherer<'_, '_> {
    fn add_file(&mut self, blob: &Blob, kind: FileKind) -> Result<()> {
        let (first_module, first_unit) = (self.found.modules.len(), self.found.units.len());
        self.has_tables = false;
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
        let units = &mut self.found.units[first_unit..];
        let links = units.iter().filter(|unit| unit.has_role(Role::DeviceLink));
        let links: foldhash::HashMap<_, _> =
            links.filter_map(|unit| Some((unit.runtime.id, unit.module?))).collect();
        let carried = (first_module..self.found.modules.len())
            .find(|&index| self.found.modules[index].section.as_deref() == Some(image::RECORD_SECTION));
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
        self.found.device_size += blob.len();
        let mut modules = Vec::new();
        image::visit_containers(blob, |offset, images| {
            modules.extend(self.add_module(blob, section, images)?.map(|module| (offset, module)));
            Ok(())
        })?;
        Ok(modules)
    }

    /// Searches a section that is not known to hold device code.
    fn add_embedded(&mut self, data: &Blob, section: &str) -> Result<()> {
        let is_complete = image::visit_embedded(data, |len, images| {
            self.found.device_size += len;
            let images = self.queue.push(images, Handling { keeps_listing: false, is_guess: true })?;
            self.found.embedded_modules.push(Module::new(data, Some(section), images));
            Ok(())
        })?;
        if !is_complete {
            let message =
                format!("{}: the search for device code in `{section}` has stopped early", data.name());
            self.found
                .warnings
                .push(Diagnostic::new(message).note("too much in it only starts like device code"));
        }
        Ok(())
    }

    /// The code that `fatlink --rdc` has put into `source`, as one module.
    fn add_records(&mut self, source: &Blob, sections: &[Blob]) -> Result<()> {
        let mut images = Vec::new();
        for section in sections {
            self.found.device_size += section.len();
            images.extend(record::read(section)?.into_iter().flat_map(|record| record.images));
        }
        self.add_module(source, Some(image::RECORD_SECTION), images).map(drop)
    }

    /// Images that are in no container of their own, as one module.
    fn add_loose(&mut self, source: &Blob, images: Vec<Image>) -> Result<()> {
        self.found.device_size += images.iter().map(|image| image.storage().1).sum::<u64>();
        self.add_module(source, None, images).map(drop)
    }

    fn add_module(
        &mut self,
        source: &Blob,
        section: Option<&str>,
        images: Vec<Image>,
    ) -> Result<Option<usize>> {
        if images.is_empty() {
            return Ok(None);
        }
        let images = self.queue.push(images, Handling { keeps_listing: self.has_tables, is_guess: false })?;
        self.found.modules.push(Module::new(source, section, images));
        Ok(Some(self.found.modules.len() - 1))
    }

    fn add_unit(&mut self, mut unit: Unit) {
        // A template's kernel is registered under two addresses.
        unit.entries.dedup_by(|one, other| one.kind == Kind::Kernel && one.name == other.name);
        self.found.units.push(unit);
    }
}
