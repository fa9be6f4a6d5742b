//! Repeats the link-time check on a file that fatlink has made, and marks the kernels that it does not register.

use super::gather::Unit;
use super::report::Module;
use crate::abi::inventory::Entry;
use crate::abi::table::Role;
use crate::check::{self, Findings};
use crate::device;
use crate::image::{Format, Listing};

/// `is_linked` says that the file is a program or a shared library.
pub fn check(units: &[Unit], modules: &mut [Module], is_linked: bool) -> Findings {
    let mut users = vec![Vec::new(); modules.len()];
    for unit in units.iter().filter(|unit| unit.registration.is_some()) {
        unit.module.iter().for_each(|&module| users[module].push(unit));
    }
    let used = modules.iter_mut().zip(users).filter(|(_, users)| !users.is_empty());
    used.map(|(module, users)| {
        // Until the host link, the tables of a device link's units are in other objects.
        if is_linked || !users.iter().any(|unit| unit.has_role(Role::DeviceLink)) {
            mark_unregistered(module, &users);
        }
        check_module(module, &users)
    })
    .collect()
}

fn mark_unregistered(module: &mut Module, users: &[&Unit]) {
    let entries = users.iter().flat_map(|unit| &unit.entries);
    let registered: foldhash::HashSet<_> = entries.map(|entry| entry.name.as_str()).collect();
    for kernel in module.images.iter_mut().flat_map(|image| &mut image.kernels) {
        kernel.is_unregistered = !registered.contains(kernel.name.symbol());
    }
}

fn check_module(module: &mut Module, users: &[&Unit]) -> Findings {
    let listings = module.images.iter_mut().filter_map(|image| Some(*image.listing.take()?));
    let is_carried = module.section.as_deref() == Some(crate::image::RECORD_SECTION);
    let catalogue: Vec<_> = if is_carried { device::merge_by_arch(listings) } else { listings.collect() };
    let units = users.iter().map(|unit| check::Unit {
        name: &unit.source,
        entries: expected(unit, &catalogue),
        plain_declarations: &[],
    });
    check::check(&units.collect::<Vec<_>>(), &catalogue)
}

/// A device link also has rows for the archive members that it left out, which register nothing.
fn expected<'a>(unit: &'a Unit, catalogue: &[Listing]) -> Vec<&'a Entry> {
    let is_device_link = unit.has_role(Role::DeviceLink);
    let is_linked = |entry: &Entry| catalogue.iter().any(|listing| listing.symbols.contains_key(&entry.name));
    unit.entries.iter().filter(|entry| !is_device_link || is_linked(entry)).collect()
}

/// The outcome in a sentence; `None` if fatlink has registered nothing.
pub fn verdict(units: &[Unit], modules: &[Module], findings: &Findings) -> Option<&'static str> {
    let is_readable =
        |module: usize| modules[module].images.iter().any(|image| image.format != Format::Opaque);
    let mut registering = units.iter().filter(|unit| unit.registration.is_some() && !unit.entries.is_empty());
    Some(if units.iter().all(|unit| unit.registration.is_none()) {
        return None;
    } else if !findings.errors.is_empty() {
        "The registrations do not match the device code."
    } else if !findings.is_checked {
        "The registrations were not checked: there is nothing here to compare."
    } else if !registering.all(|unit| unit.module.is_some_and(is_readable)) {
        "Some registrations were not checked: their device code is not here, or is opaque. The others match."
    } else if units.iter().flat_map(|unit| &unit.entries).any(|entry| entry.is_exempt) {
        "The registrations match the device code, apart from those that --allow-missing exempts."
    } else {
        "The registrations match the device code."
    })
}
