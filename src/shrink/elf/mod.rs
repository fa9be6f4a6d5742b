//! Makes the device code of an object, executable or shared library take less of the file.
//!
//! Containers lie end to end in a section, and the runtime gets the address of each from a *wrapper*.
//! So they can close ranks, if each wrapper follows. Everything else keeps its address, which leaves
//! a hole in memory, and only in the file is the hole cut out:
//!
//! ```text
//! before        | .rodata | .nv_fatbin A     B     C   | .eh_frame |   one segment
//! after, memory | .rodata | A B C |                    | .eh_frame |   two segments
//! after, file   | .rodata | A B C | .eh_frame |
//! ```
//!
//! `pointers` finds the references that can follow a container, and `strangers` and `search` any others,
//! which hold it in place. `pack` lays out a section, `follow` updates pointers and symbols, and `cut` the
//! headers. A new segment needs a program header, for which `room` makes room.
//!
//! An object has no addresses, so its file offsets stand in for them throughout.

mod cut;
mod follow;
mod functions;
mod headers;
mod pack;
mod pointers;
mod room;
mod search;
mod strangers;

use super::module::{Form, Module};
use super::plan::Plan;
use crate::abi::record;
use crate::image::{self, CONTAINER_SECTIONS, Section};
use crate::support::blob::{Blob, Pieces};
use crate::support::error::Result;
use crate::support::jobs::Jobs;
use follow::Follow;
use headers::Headers;
use pack::Packed;
use pointers::Pointers;
use search::Search;
use std::ops::Range;

pub struct HostElf {
    headers: Headers,
    /// In the order of their addresses.
    sections: Vec<DeviceSection>,
    pointers: Pointers,
    /// The tables after the program headers that could make way for more of them.
    movable: Vec<usize>,
}

struct DeviceSection {
    index: usize,
    addresses: Range<u64>,
    /// Each with its address.
    modules: Vec<(u64, Module)>,
}

impl HostElf {
    pub fn read(blob: &Blob) -> Result<Self> {
        let headers = Headers::read(blob)?;
        let mut found = Vec::new();
        for (index, section) in headers.elf.sections.iter().enumerate() {
            let modules = modules_in(section, &headers)?;
            if !modules.is_empty() {
                found.push((index, modules));
            }
        }
        if found.is_empty() {
            let (sections, pointers, movable) = Default::default();
            return Ok(Self { headers, sections, pointers, movable });
        }
        headers.check()?;
        let mut sections: Vec<_> =
            found.into_iter().map(|(index, modules)| DeviceSection::new(&headers, index, modules)).collect();
        sections.sort_by_key(|section| section.addresses.start);
        let movable = room::movable_sections(&headers);
        let pointers = Pointers::find(&headers, &sections, &movable)?;
        Ok(Self { headers, sections, pointers, movable })
    }

    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        self.sections.iter().flat_map(|section| &section.modules).map(|(_, module)| module)
    }

    /// The size of the device code in ordinary data, which the program loads by itself.
    pub fn embedded_bytes(&self) -> Result<u64> {
        let mut total = 0;
        for section in self.headers.elf.sections.iter().filter(|section| image::may_embed_code(section)) {
            image::visit_embedded(&self.headers.elf.data(section)?, |len, _| {
                total += len;
                Ok(())
            })?;
        }
        Ok(total)
    }

    pub fn hold_modules(&mut self, jobs: &Jobs) -> Result<()> {
        if self.sections.is_empty() {
            return Ok(());
        }
        let tables: Vec<_> =
            self.movable.iter().map(|&it| self.headers.addresses(&self.headers.elf.sections[it])).collect();
        // The end of a section counts, for `strangers::hold`.
        let mut wanted: Vec<_> =
            self.sections.iter().map(|it| it.addresses.start..it.addresses.end + 1).collect();
        wanted.extend(tables.first().zip(tables.last()).map(|(first, last)| first.start..last.end));

        let mut strangers = strangers::in_relocations(&self.headers, &self.pointers);
        if !self.headers.elf.is_relocatable() {
            let search = Search { headers: &self.headers, sections: &self.sections, wanted: &wanted };
            strangers.extend(search.run(jobs)?);
        }
        strangers.retain(|stranger| !self.pointers.fields.contains_key(&stranger.site));
        for section in &mut self.sections {
            strangers::hold(section, &self.headers, &strangers, &self.pointers);
        }
        let is_free =
            |table: &&Range<u64>| !strangers.iter().any(|stranger| table.contains(&stranger.target));
        self.movable.truncate(tables.iter().take_while(is_free).count());
        Ok(())
    }

    pub fn assemble(&self, plan: &Plan<'_>) -> Result<Pieces> {
        if self.modules().all(|module| plan.contents(module).len() == module.stored.len()) {
            return Ok(self.headers.blob.clone().into());
        }
        let Self { headers, pointers, .. } = self;
        let packed: Vec<_> =
            self.sections.iter().map(|section| Packed::new(section, headers, plan)).collect();
        let layout = cut::Layout::new(headers, &packed, self.movable.len())?;
        let edits = Follow { headers, pointers, packed: &packed, layout: &layout }.edits()?;
        layout.write(&edits.apply(&headers.blob.clone().into(), &headers.blob)?, &packed)
    }

    /// What is wrong with this as a shrunk form of `before`, apart from the contents of its modules.
    pub fn fault_since(&self, before: &Self) -> Option<String> {
        if self.pointers.destinations(&self.sections) != before.pointers.destinations(&before.sections) {
            return Some("a wrapper does not lead to its device code".to_owned());
        }
        let mut pairs = self.headers.elf.sections.iter().zip(&before.headers.elf.sections);
        let (lost, _) =
            pairs.find(|(new, old)| before.headers.is_mapped(old) && !self.headers.is_mapped(new))?;
        Some(format!("the section `{}` would not be loaded at its address", lost.name))
    }
}

fn modules_in(section: &Section, headers: &Headers) -> Result<Vec<Module>> {
    let name = section.name.as_str();
    let data = || headers.elf.data(section);
    let (parts, form) = if CONTAINER_SECTIONS.contains(&name) {
        (image::split_containers(&data()?)?, Form::Container)
    } else if !headers.elf.is_relocatable() {
        // Whatever is left of relocatable code in a program belongs to another runtime, or to none.
        return Ok(Vec::new());
    } else if name == image::RECORD_SECTION {
        (record::read(&data()?)?.into_iter().map(|record| record.stored).collect(), Form::Record)
    } else if name == image::OFFLOAD_SECTION {
        (image::split_containers(&data()?)?, Form::OffloadBinary)
    } else if let Some(id) = image::bundle_entry_id(name) {
        (Vec::from_iter(Some(data()?).filter(|data| !data.is_empty())), Form::BundleEntry(id.to_owned()))
    } else {
        return Ok(Vec::new());
    };
    Ok(parts.into_iter().map(|stored| Module::new(stored, form.clone())).collect())
}

impl DeviceSection {
    fn new(headers: &Headers, index: usize, modules: Vec<Module>) -> Self {
        let section = &headers.elf.sections[index];
        let (addresses, offset) = (headers.addresses(section), headers.blob.offset() + section.offset);
        let modules =
            modules.into_iter().map(|module| (addresses.start + (module.stored.offset() - offset), module));
        Self { index, modules: modules.collect(), addresses }
    }

    /// The number of the module that holds `address`, or whose padding does.
    fn module_at(&self, address: u64) -> Option<usize> {
        let number = self.modules.partition_point(|&(start, _)| start <= address).saturating_sub(1);
        self.addresses.contains(&address).then_some(number)
    }

    fn starts_module(&self, address: u64) -> bool {
        self.module_at(address).is_some_and(|number| self.modules[number].0 == address)
    }
}
