//! The scan phase: what each group's units define, and so which device code the group needs.

use super::Group;
use super::load::Hosts;
use crate::abi::runtime::Runtime;
use crate::abi::table::Role;
use crate::device;
use crate::image::Vendor;
use crate::llvm::Ir;
use crate::options::{ManagedInit, Options};
use crate::rewrite::registered_otherwise;
use crate::scan::{self, Scan};
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Result};
use crate::support::input::Input;
use std::path::Path;

#[derive(Default)]
pub struct Scanned<'c> {
    pub units: Vec<(Ir<'c>, Scan<'c>)>,
    /// Units that fatlink has registered before, and that pass through as they are.
    pub finished: Vec<Ir<'c>>,
}

/// The device code that a group needs. It holds nothing of LLVM's, so any thread can read it.
pub enum Needed<'g> {
    Nothing,
    Image { inputs: Vec<Input>, sources: &'g [Input], is_relocatable: bool },
    DeviceLink { objects: Vec<(Blob, Option<&'g Path>)>, extra: &'g [Input] },
}

pub fn all<'c, 'g>(
    loaded: Vec<Hosts<'c, 'g>>,
    groups: &'g [Group],
    options: &Options,
) -> Result<Vec<(Scanned<'c>, Needed<'g>)>> {
    let scan_group = |(hosts, group): (_, &'g Group)| match hosts {
        Hosts::Objects(objects) => {
            Ok((Scanned::default(), Needed::DeviceLink { objects, extra: &group.devices }))
        }
        Hosts::Units(irs) => {
            let scanned = Scanned::of(irs, group, options)?;
            let needed = scanned.needed(group, options)?;
            Ok((scanned, needed))
        }
    };
    loaded.into_iter().zip(groups).map(scan_group).collect()
}

impl<'c> Scanned<'c> {
    fn of(irs: Vec<Ir<'c>>, group: &Group, options: &Options) -> Result<Self> {
        let asks_nothing_new = group.devices.is_empty()
            && options.priority.is_none()
            && options.managed_init == ManagedInit::Auto
            && options.allow_missing.is_empty();
        let mut scanned = Self::default();
        for ir in irs {
            let scan = scan::scan(&ir)?;
            if let Some(runtime) = scan.runtime {
                scan.rows.iter().try_for_each(|row| runtime.refuse_unregistrable(&ir.name, &row.entry))?;
            }
            if options.rdc && scan.earlier.header.is_some_and(|header| header.role != Role::RdcUnit) {
                return Err(registered_otherwise(&ir, false));
            }
            if scan.is_finished() && asks_nothing_new {
                scanned.finished.push(ir)
            } else {
                scanned.units.push((ir, scan))
            }
        }
        scanned.runtime(None)?;
        Ok(scanned)
    }

    pub fn is_relocatable(&self) -> bool {
        self.units.iter().any(|(_, scan)| scan.earlier.is_relocatable)
    }

    fn needed<'g>(&self, group: &'g Group, options: &Options) -> Result<Needed<'g>> {
        let is_relocatable = self.is_relocatable();
        let inputs =
            if group.devices.is_empty() { self.embedded_images(options)? } else { group.devices.clone() };
        // Other units may call a relocatable unit's device functions, which its host side does not show.
        let is_needed =
            is_relocatable || options.rdc || self.units.iter().any(|(_, scan)| scan.needs_device_code());
        if inputs.is_empty() || !is_needed {
            return Ok(Needed::Nothing);
        }
        Ok(Needed::Image { inputs, sources: &group.device_sources, is_relocatable })
    }

    /// Without `--device`: the images that the compiler has embedded.
    fn embedded_images(&self, options: &Options) -> Result<Vec<Input>> {
        let each: Vec<_> = self.units.iter().map(|(ir, scan)| scan.embedded_images(ir)).collect();
        let images = each.concat();
        if images.len() > 1 && !options.rdc && !self.is_relocatable() {
            let diagnostic = Diagnostic::new("one group holds several modules that are already registered");
            let diagnostic = images.iter().map(Blob::name).fold(diagnostic, Diagnostic::note);
            return Err(diagnostic.help("run fatlink on each unit by itself").into());
        }
        for ((ir, scan), _) in self.units.iter().zip(&each).filter(|(_, images)| images.is_empty()) {
            if let Some(what) = scan.first_definition() {
                let message = format!("{}: defines {what}, but has no device code", ir.name);
                return Err(Diagnostic::new(message).help("put `--device FILE` after it").into());
            }
        }
        Ok(images.into_iter().map(Input::blob).collect())
    }

    /// The runtime that the units show, or their device code, given as a file and its vendor.
    pub fn runtime(&self, device: Option<(&str, Vendor)>) -> Result<Option<&'static Runtime>> {
        let of_units =
            self.units.iter().filter_map(|(ir, scan)| Some((ir.name.as_str(), scan.runtime?.vendor)));
        let mut vendors = of_units.chain(device);
        let Some(first) = vendors.next() else { return Ok(None) };
        match vendors.find(|other| other.1 != first.1) {
            Some(other) => Err(device::mixed_runtimes(first, other)),
            None => Ok(Some(Runtime::of(first.1))),
        }
    }
}
