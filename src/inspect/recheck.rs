//! Repeats the link-time check on a file that fatlink has made.

use super::catalogue::Module;
use super::gather::Unit;
use crate::error::Diagnostic;
use crate::image::Listing;
use crate::inventory::Entry;
use crate::table::Header;
use crate::{check, device};

pub fn check(units: &[Unit], modules: &[Module]) -> Vec<Diagnostic> {
    let mut users = vec![Vec::new(); modules.len()];
    for unit in units {
        if let Some((module, registration)) = unit.module.zip(unit.registration) {
            users[module].push((unit, registration.has(Header::DEVICE_LINK)));
        }
    }
    let used = modules.iter().zip(users).filter(|(_, users)| !users.is_empty());
    used.flat_map(|(module, users)| check_module(module, &users)).collect()
}

/// Each user comes with whether it is a device link.
fn check_module(module: &Module, users: &[(&Unit, bool)]) -> Vec<Diagnostic> {
    let listings = module.images.iter().map(|code| code.listing.clone());
    let is_carried = module.section.as_deref() == Some(crate::image::RECORD_SECTION);
    let catalogue: Vec<_> = if is_carried { device::merge_by_arch(listings) } else { listings.collect() };
    let duplicates = check::duplicate_images(&catalogue);
    if !duplicates.is_empty() {
        return duplicates;
    }
    let entries: Vec<_> =
        users.iter().map(|&(unit, is_device_link)| expected(unit, is_device_link, &catalogue)).collect();
    let units: Vec<_> =
        users.iter().zip(&entries).map(|((unit, _), entries)| (unit.source.as_str(), &entries[..])).collect();
    check::check(&units, &catalogue)
}

/// A device link also has rows for the archive members that it left out, which register nothing.
fn expected(unit: &Unit, is_device_link: bool, catalogue: &[Listing]) -> Vec<Entry> {
    let is_linked = |entry: &Entry| catalogue.iter().any(|listing| listing.symbols.contains_key(&entry.name));
    unit.entries.iter().filter(|entry| !is_device_link || is_linked(entry)).cloned().collect()
}
