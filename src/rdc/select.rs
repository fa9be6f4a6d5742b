//! Chooses the architectures of a device link, and the archive members whose code is in it.
//!
//! The host link comes later, and may have inputs that the device link never sees. So every member
//! is taken that can be: only one that nothing here needs, and that would break the link, is left out.

use super::Unit;
use crate::device::{self, ListedImage, Tools, is_in_device_runtime};
use crate::image::{Arch, Binding, Vendor};
use crate::support::error::{Diagnostic, Error, Result};
use foldhash::{HashMap, HashSet};

pub struct Selection {
    pub vendor: Vendor,
    pub archs: Vec<Arch>,
    /// For each unit, whether its device code is linked.
    pub taken: Vec<bool>,
}

impl Unit {
    fn exports(&self) -> impl Iterator<Item = (&str, Binding)> {
        let symbols = self.images.iter().flat_map(|listed| &listed.listing.symbols);
        symbols
            .map(|(name, symbol)| (name.as_str(), symbol.binding))
            .filter(|&(_, binding)| binding != Binding::Local)
    }

    fn strong_exports(&self) -> impl Iterator<Item = &str> {
        self.exports().filter(|&(_, binding)| binding == Binding::Global).map(|(name, _)| name)
    }

    fn imports(&self) -> impl Iterator<Item = &str> {
        self.images.iter().flat_map(|listed| &listed.listing.undefined).map(String::as_str)
    }

    fn archs(&self) -> impl Iterator<Item = &Arch> {
        self.images.iter().filter_map(|listed| listed.image.arch.as_ref())
    }

    fn covers(&self, arch: &Arch) -> bool {
        self.images.is_empty() || self.images.iter().any(|listed| listed.suits(arch))
    }
}

fn marked<'a>(units: &'a [Unit], marks: &[bool]) -> Vec<&'a Unit> {
    units.iter().zip(marks).filter(|(_, is_marked)| **is_marked).map(|(unit, _)| unit).collect()
}

/// At least one unit has device code. `extra` has no host side.
pub fn select(
    units: &[Unit],
    is_needed: &[bool],
    extra: &[ListedImage],
    tools: &Tools<'_>,
) -> Result<Selection> {
    let needed = marked(units, is_needed);
    let deciding = deciding(units, &needed);
    let vendor =
        device::common_vendor(deciding.iter().chain(&needed).flat_map(|unit| &unit.images).chain(extra))?;
    let archs = device::archs_for(vendor, deciding.iter().flat_map(|unit| &unit.images), tools)?;

    // Where an archive alone has chosen the architectures, no member may fall short of them in silence.
    let must_cover = if deciding.len() > needed.len() { &deciding } else { &needed };
    Error::mismatches(must_cover.iter().filter_map(|unit| lacking_arch(unit, &archs, &deciding)).collect())?;
    let fits = |unit: &Unit| {
        unit.images.iter().all(|listed| listed.vendor == vendor) && archs.iter().all(|arch| unit.covers(arch))
    };
    let taken = linkable(units, is_needed, fits);
    Ok(Selection { vendor, archs, taken })
}

/// The units whose architectures the link is for. A library may well be built for more than the
/// program, so archives count only where no object names any, and needed members before the others.
fn deciding<'a>(units: &'a [Unit], needed: &[&'a Unit]) -> Vec<&'a Unit> {
    let names_an_arch = |units: &[&Unit]| units.iter().any(|unit| unit.archs().next().is_some());
    let objects: Vec<_> = needed.iter().copied().filter(|unit| !unit.member.is_in_archive).collect();
    if names_an_arch(&objects) {
        objects
    } else if names_an_arch(needed) {
        needed.to_vec()
    } else {
        units.iter().collect()
    }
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
        let repeats_a_definition = unit.strong_exports().any(|name| defined.contains(name));
        if fits(unit) && !repeats_a_definition {
            *is_taken = true;
            defined.extend(unit.strong_exports());
        }
    }
    // Leaving out one member may take away what another needs.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::Options;
    use crate::rdc::Member;
    use crate::support::input::Input;
    use crate::support::jobs::Jobs;

    /// `symbols` has `f` for a strong definition, `~f` for a weak one and `?f` for a use.
    fn unit(name: &str, archs: &[u32], symbols: &str) -> Unit {
        let declare = |symbol: &str| match symbol.split_at(1) {
            ("?", name) => format!(".extern .func {name}();"),
            ("~", name) => format!(".weak .func {name}() {{ ret; }}"),
            _ => format!(".visible .func {symbol}() {{ ret; }}"),
        };
        let body: String = symbols.split_whitespace().map(declare).collect();
        let ptx =
            archs.iter().map(|arch| Input::bytes(name, format!(".version 8.0\n.target sm_{arch}\n{body}")));
        let member = Member { name: name.to_owned(), is_in_archive: name.contains('('), ..Member::default() };
        Unit { member, images: device::read(&ptx.collect::<Vec<_>>(), &Jobs::new(None)).unwrap() }
    }

    /// The architectures, and the members that are taken.
    fn selected(units: &[Unit]) -> Result<String> {
        let (options, jobs) = (Options::default(), Jobs::new(None));
        let selection = select(units, &needed(units), &[], &Tools::new(&options, 0, &jobs))?;
        let names = marked(units, &selection.taken).into_iter().map(|unit| unit.member.name.clone());
        Ok(selection.archs.iter().map(Arch::to_string).chain(names).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn need_follows_device_and_host_symbols() {
        let mut units = [
            unit("a", &[80], "?f"),
            unit("(b)", &[80], "f"),
            unit("(c)", &[80], "g"),
            unit("(d)", &[80], "h"),
        ];
        units[1].member.undefined.push("on_host".into());
        units[3].member.defined.push("on_host".into());
        assert_eq!(needed(&units), [true, true, false, true]);
    }

    #[test]
    fn objects_choose_the_architectures() {
        let units = [unit("a", &[80], "?f"), unit("(b)", &[80, 90], "f"), unit("(c)", &[90], "g")];
        assert_eq!(selected(&units).unwrap(), "sm_80 a (b)");
        assert_eq!(
            selected(&[unit("a", &[], ""), unit("(b)", &[80, 90], "f")]).unwrap(),
            "sm_80 sm_90 a (b)"
        );
    }

    #[test]
    fn a_needed_member_must_have_every_architecture() {
        let error = selected(&[unit("a", &[80, 90], "?f"), unit("(b)", &[80], "f")]).unwrap_err();
        assert!(error.to_string().starts_with("(b): has no device code for sm_90"), "{error}");
    }

    #[test]
    fn only_members_that_would_break_the_link_are_left_out() {
        let units = [
            unit("a", &[80], "f ~w"),
            unit("(repeats)", &[80], "f"),
            unit("(weak)", &[80], "~w ~f"),
            unit("(follows)", &[80], "?g"),
            unit("(broken)", &[80], "g ?absent"),
            unit("(launches)", &[80], "?cudaLaunchDevice"),
        ];
        assert_eq!(selected(&units).unwrap(), "sm_80 a (weak) (launches)");
    }
}
