//! The references that are not understood. Whoever holds one may know a container's size or read any of
//! its bytes, so that container stays as it is and where it is.

use super::DeviceSection;
use super::headers::Headers;
use super::pointers::{Pointers, Symbol};
use crate::cpu::HOST;
use crate::shrink::module::Form;
use std::ops::Range;

pub struct Stranger {
    pub site: u64,
    pub target: u64,
}

/// Gives each module that has to stay its reason.
pub fn hold(section: &mut DeviceSection, headers: &Headers, strangers: &[Stranger], pointers: &Pointers) {
    let Range { start, end } = section.addresses;
    let mut reasons = Vec::new();
    for &Stranger { site, target } in strangers.iter().filter(|it| section.addresses.contains(&it.target)) {
        reasons.push((target, format!("{} refers to it, and is no wrapper", headers.describe(site))));
    }
    // The end is mostly the start of another section. Together with the start, it is for a walk over all.
    let leads_to = |address| strangers.iter().find(|stranger| stranger.target == address);
    if let (Some(_), Some(stranger)) = (leads_to(start), leads_to(end)) {
        let reason = format!("{} refers to the end of its section", headers.describe(stranger.site));
        reasons.extend(section.modules.iter().map(|&(address, _)| (address, reason.clone())));
    }
    for (name, address) in &pointers.exported {
        reasons.push((*address, format!("other files can refer to it as `{name}`")));
    }
    for &Symbol { address, size, .. } in pointers.symbols.values().filter(|it| it.section == section.index) {
        // Linkers put such symbols as `_end` at the end of whichever section is last.
        let is_marker = address == end && !headers.elf.is_relocatable();
        if address != start && !section.starts_module(address) && !is_marker {
            reasons.push((address.min(end - 1), "a symbol lies within it or marks its end".to_owned()));
        }
        let last = address.saturating_add(size.saturating_sub(1));
        if let (Some(first), Some(last)) = (section.module_at(address), section.module_at(last))
            && first < last
        {
            let reason = "one symbol covers it and its neighbour";
            reasons.extend(
                section.modules[first..=last].iter().map(|&(address, _)| (address, reason.to_owned())),
            );
        }
    }
    for (address, module) in &section.modules {
        if module.form == Form::Container && !pointers.registered.contains(address) {
            reasons.push((*address, "no wrapper leads to it, so its use is unknown".to_owned()));
        }
    }
    for (address, reason) in reasons {
        if let Some(number) = section.module_at(address) {
            section.modules[number].1.hold.get_or_insert(reason);
        }
    }
}

/// In an object, these are all.
pub fn in_relocations(headers: &Headers, pointers: &Pointers) -> Vec<Stranger> {
    let (kind_in_code, distances) = HOST.code_relocation;
    let mut found = Vec::new();
    for relocation in &pointers.relocations {
        let (site, target) = (relocation.site, relocation.target());
        let mut targets = vec![target];
        if relocation.kind == kind_in_code {
            // In data it means the target itself, which the first of these is close enough to.
            targets = distances.iter().map(|&distance| target.wrapping_add_signed(distance)).collect();
        }
        if let Some(Symbol { section, address, is_section, .. }) = relocation.symbol {
            // What is counted from a symbol belongs to the symbol's section.
            let addresses = headers.addresses(&headers.elf.sections[section]);
            let last = addresses.end.saturating_sub(1).max(address);
            targets.iter_mut().for_each(|target| *target = (*target).clamp(address, last));
            targets.extend((!is_section).then_some(address));
        }
        found.extend(targets.into_iter().map(|target| Stranger { site, target }));
    }
    found
}
