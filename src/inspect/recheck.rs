//! Repeats the link-time check on a file that fatlink has made.

use super::file::Module;
use super::gather::Unit;
use crate::abi::inventory::Entry;
use crate::abi::table::Role;
use crate::check::{self, Findings};
use crate::device;
use crate::image::Listing;

pub fn check(units: &[Unit], modules: &[Module]) -> Findings {
    let mut users = vec![Vec::new(); modules.len()];
    for unit in units.iter().filter(|unit| unit.registration.is_some()) {
        unit.module.iter().for_each(|&module| users[module].push(unit));
    }
    let used = modules.iter().zip(users).filter(|(_, users)| !users.is_empty());
    used.map(|(module, users)| check_module(module, &users)).collect()
}

fn check_module(module: &Module, users: &[&Unit]) -> Findings {
    let listings = module.images.iter().map(|image| image.listing.clone());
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
