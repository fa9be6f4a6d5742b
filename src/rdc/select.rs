//! Chooses the architectures of a device link, and the archive members whose code is in it.
//!
//! The host link comes later, and may have inputs that the device link never sees. So every member
//! is taken that can be: only one that nothing here needs, and that would break the link, is left out.

use super::Unit;
use crate::device::{self, Code, Tools, is_in_device_runtime};
use crate::error::{Diagnostic, Error, Result};
use crate::image::{Arch, Binding, Vendor};
use foldhash::{HashMap, HashSet};

pub struct Selection {
    pub vendor: Vendor,
    pub archs: Vec<Arch>,
    /// For each unit, whether its device code is linked.
    pub taken: Vec<bool>,
}

impl Unit {
    fn exports(&self) -> impl Iterator<Item = (&str, Binding)> {
        let symbols = self.codes.iter().flat_map(|code| &code.listing.symbols);
        symbols
            .map(|(name, symbol)| (name.as_str(), symbol.binding))
            .filter(|&(_, binding)| binding != Binding::Local)
    }

    fn strong_exports(&self) -> impl Iterator<Item = &str> {
        self.exports().filter(|&(_, binding)| binding == Binding::Global).map(|(name, _)| name)
    }

    fn imports(&self) -> impl Iterator<Item = &str> {
        self.codes.iter().flat_map(|code| &code.listing.undefined).map(String::as_str)
    }

    fn archs(&self) -> impl Iterator<Item = &Arch> {
        self.codes.iter().filter_map(|code| code.image.arch.as_ref())
    }

    fn covers(&self, arch: &Arch) -> bool {
        self.codes.is_empty() || self.codes.iter().any(|code| code.suits(arch))
    }
}

fn marked<'a>(units: &'a [Unit], marks: &[bool]) -> Vec<&'a Unit> {
    units.iter().zip(marks).filter(|(_, is_marked)| **is_marked).map(|(unit, _)| unit).collect()
}

/// At least one unit has device code. `extra` has no host side.
pub fn select(units: &[Unit], is_needed: &[bool], extra: &[Code], tools: &Tools<'_>) -> Result<Selection> {
    let needed = marked(units, is_needed);
    // The program's own objects decide; a library may well be built for more architectures.
    let objects = needed.iter().copied().filter(|unit| !unit.member.is_in_archive).collect();
    let candidates: [Vec<_>; 3] = [objects, needed.clone(), units.iter().collect()];
    let deciding = candidates
        .into_iter()
        .find(|units| units.iter().any(|unit| unit.archs().next().is_some()))
        .unwrap_or_else(|| units.iter().collect());

    let vendor =
        device::common_vendor(deciding.iter().chain(&needed).flat_map(|unit| &unit.codes).chain(extra))?;
    let archs = device::archs_for(vendor, deciding.iter().flat_map(|unit| &unit.codes), tools)?;
    let must_cover = if deciding.len() > needed.len() { &deciding } else { &needed };
    Error::mismatches(must_cover.iter().filter_map(|unit| lacking_arch(unit, &archs, &deciding)).collect())?;
    let fits = |unit: &Unit| {
        unit.codes.iter().all(|code| code.vendor == vendor) && archs.iter().all(|arch| unit.covers(arch))
    };
    let taken = linkable(units, is_needed, fits);
    Ok(Selection { vendor, archs, taken })
}

fn lacking_arch(unit: &Unit, archs: &[Arch], deciding: &[&Unit]) -> Option<Diagnostic> {
    let arch = archs.iter().find(|arch| !unit.covers(arch))?;
    let other = deciding.iter().find(|other| other.archs().any(|own| own == arch))?;
    let diagnostic = Diagnostic::new(format!("{}: has no device code for {arch}", unit.member.name))
        .note(format!("it is built for {}", unit.archs().map(Arch::to_string).collect::<Vec<_>>().join(", ")))
        .note(format!("{} is built for {arch}", other.member.name));
    Some(diagnostic.help("compile all units of a device link for the same architectures"))
}

/// Which units are linked for certain: the objects, and what they need on the host or the device.
pub fn needed(units: &[Unit]) -> Vec<bool> {
    let mut needed: Vec<_> = units.iter().map(|unit| !unit.member.is_in_archive).collect();
    if !needed.contains(&false) {
        return needed;
    }
    let (mut host, mut device) = (HashMap::default(), HashMap::default());
    let mut objects_first: Vec<_> = units.iter().enumerate().collect();
    objects_first.sort_by_key(|(_, unit)| unit.member.is_in_archive);
    for (index, unit) in objects_first {
        unit.member.defined.iter().for_each(|name| _ = host.entry(name.as_str()).or_insert(index));
        unit.exports().for_each(|(name, _)| _ = device.entry(name).or_insert(index));
    }
    let mut pending: Vec<_> = (0..units.len()).filter(|&index| needed[index]).collect();
    while let Some(index) = pending.pop() {
        let on_host = units[index].member.undefined.iter().filter_map(|name| host.get(name.as_str()));
        for &provider in on_host.chain(units[index].imports().filter_map(|name| device.get(name))) {
            if !std::mem::replace(&mut needed[provider], true) {
                pending.push(provider);
            }
        }
    }
    needed
}

/// Adds to `needed` the members that fit, that repeat no definition, and that lack none.
fn linkable(units: &[Unit], needed: &[bool], fits: impl Fn(&Unit) -> bool) -> Vec<bool> {
    let mut taken = needed.to_vec();
    if !taken.contains(&false) {
        return taken;
    }
    let mut defined: HashSet<_> = marked(units, needed).into_iter().flat_map(Unit::strong_exports).collect();
    for (unit, is_taken) in units.iter().zip(&mut taken).filter(|(_, is_taken)| !**is_taken) {
        *is_taken = fits(unit) && !unit.strong_exports().any(|name| defined.contains(name));
        defined.extend(unit.strong_exports().filter(|_| *is_taken));
    }
    loop {
        let available: HashSet<_> =
            marked(units, &taken).into_iter().flat_map(Unit::exports).map(|(name, _)| name).collect();
        let is_broken =
            |unit: &Unit| unit.imports().any(|name| !available.contains(name) && !is_in_device_runtime(name));
        let broken: Vec<_> = (0..units.len())
            .filter(|&index| taken[index] && !needed[index] && is_broken(&units[index]))
            .collect();
        if broken.is_empty() {
            return taken;
        }
        broken.into_iter().for_each(|index| taken[index] = false);
    }
}
