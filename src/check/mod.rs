//! Compares what the host registers with what the device code has, and reports every mismatch.

mod closest;
pub mod device_link;
mod plain_uses;
mod report;

use crate::abi::names::without_unit_id;

use crate::abi::inventory::Entry;
use crate::image::{Format, Listing, SymbolKind, Vendor};
use crate::llvm::demangle;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::words;
use closest::Closest;
use report::{SHIFTED_LAMBDA, Subject};
use std::cell::OnceCell;

const GUARDED: &str = "the program must not use it on those GPUs";
const SOME_ARCHITECTURES: &str =
    "is it defined or instantiated only for some architectures, or is one device file out of date?";

/// The host side of a translation unit.
pub struct Unit<'a> {
    pub name: &'a str,
    pub entries: Vec<&'a Entry>,
    /// Other units' variables that it uses as ordinary globals.
    pub plain_declarations: &'a [String],
}

#[derive(Default)]
pub struct Findings {
    /// False if there was nothing to compare, or no device code whose symbols can be read.
    pub is_checked: bool,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

impl FromIterator<Self> for Findings {
    fn from_iter<I: IntoIterator<Item = Self>>(each: I) -> Self {
        let mut all = Self::default();
        for findings in each {
            all.is_checked |= findings.is_checked;
            all.errors.extend(findings.errors);
            all.warnings.extend(findings.warnings);
        }
        all
    }
}

impl Findings {
    /// The warnings, unless there are errors.
    pub fn into_result(self) -> Result<Vec<Diagnostic>> {
        Error::mismatches(self.errors).map(|()| self.warnings)
    }
}

/// Checks units that share their device code.
pub fn check(units: &[Unit<'_>], catalogue: &[Listing]) -> Findings {
    // With two images for one architecture, everything would seem to be missing from one of them.
    let mut findings = Findings { errors: duplicate_images(catalogue), ..Findings::default() };
    let catalogue: Vec<_> = catalogue.iter().filter(|listing| listing.format != Format::Opaque).collect();
    if !findings.errors.is_empty() || catalogue.is_empty() {
        return findings;
    }
    let entries = || units.iter().flat_map(|unit| unit.entries.iter().map(|&entry| (unit.name, entry)));
    let closest = OnceCell::new();
    let closest = || closest.get_or_init(|| Closest::new(entries().map(|(_, entry)| entry), &catalogue));
    let mut reported = foldhash::HashSet::default();
    for (unit, entry) in entries().filter(|(_, entry)| !entry.is_exempt) {
        findings.is_checked = true;
        let subject = Subject { unit, entry };
        let (having, lacking): (Vec<&Listing>, Vec<_>) =
            catalogue.iter().partition(|listing| listing.symbols.contains_key(&entry.name));
        let difference =
            having.iter().find_map(|listing| subject.difference(listing, &listing.symbols[&entry.name]));
        let (list, finding) = match difference {
            Some(difference) => (&mut findings.errors, difference),
            None if lacking.is_empty() => continue,
            None if having.is_empty() => (&mut findings.errors, subject.missing(&lacking, closest())),
            None if closest().is_shifted_lambda(entry, &lacking) => {
                (&mut findings.errors, subject.missing_from_some(&lacking, SHIFTED_LAMBDA))
            }
            None if are_older(&lacking, &having) => {
                (&mut findings.warnings, subject.missing_from_some(&lacking, GUARDED))
            }
            None => (&mut findings.errors, subject.missing_from_some(&lacking, SOME_ARCHITECTURES)),
        };
        if reported.insert(&entry.name) {
            list.push(with_way_out(in_terms_of(&catalogue, finding), entry));
        }
    }
    for unit in units {
        let is_managed = |name: &&String| {
            let mut symbols = catalogue.iter().filter_map(|listing| listing.symbols.get(*name));
            symbols.any(|symbol| symbol.kind == SymbolKind::Managed)
        };
        findings
            .errors
            .extend(unit.plain_declarations.iter().filter(is_managed).map(|name| plain_use(unit.name, name)));
    }
    findings
}

/// Sources leave kernels out for the GPUs that lack a feature, and choose at run time.
fn are_older(lacking: &[&Listing], having: &[&Listing]) -> bool {
    lacking.iter().all(|old| old.arch.is_some() && having.iter().all(|new| old.arch < new.arch))
}

fn with_way_out(mut finding: Diagnostic, entry: &Entry) -> Diagnostic {
    let symbol = words::join([without_unit_id(&entry.name).as_ref()]);
    let way_out =
        format!("--allow-missing {} exempts it from this check", String::from_utf8_lossy(&symbol).trim_end());
    finding.help = finding.help.map(|help| format!("{help}\n        {way_out}"));
    finding
}

/// A managed variable's symbol is its pointer, so a unit that takes it for the variable reads garbage.
fn plain_use(unit: &str, name: &str) -> Diagnostic {
    Diagnostic::new(format!("managed variable `{}` is used as a plain variable", demangle(name)))
        .note(format!("in {unit}"))
        .help("declare it __managed__ there too, and compile that unit with fatlink's header")
}

/// The help texts speak of CUDA's macro; HIP has its own.
fn in_terms_of(catalogue: &[&Listing], mut mismatch: Diagnostic) -> Diagnostic {
    if catalogue.iter().any(|listing| listing.arch.as_ref().is_some_and(|arch| arch.vendor() == Vendor::Amd))
    {
        mismatch.help = mismatch.help.map(|help| help.replace("__CUDA_ARCH__", "__HIP_DEVICE_COMPILE__"));
    }
    mismatch
}

/// The runtime loads one cubin or code object for a GPU, so what a second one holds is lost.
fn duplicate_images(catalogue: &[Listing]) -> Vec<Diagnostic> {
    let mut first = foldhash::HashMap::default();
    let linked = catalogue.iter().filter(|listing| {
        matches!(listing.format, Format::Cubin | Format::CodeObject) && !listing.relocatable
    });
    let duplicate = |listing: &'_ Listing| {
        let arch = listing.arch.clone()?;
        let earlier = first.insert(arch.clone(), listing.file.clone())?;
        Some(
            Diagnostic::new(format!("there are two linked images for {arch}"))
                .note(format!("in {earlier}"))
                .note(format!("and in {}", listing.file))
                .help("the runtime loads only one; put each unit's --device options right after its host file, or compile with -fgpu-rdc"),
        )
    };
    linked.filter_map(duplicate).collect()
}
