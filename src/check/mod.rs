//! Compares what the host registers with what the device code has, and reports every mismatch.

mod closest;
mod exemptions;

pub use closest::without_unit_id;
pub use exemptions::Exemptions;

use crate::error::{Diagnostic, Error, Result};
use crate::image::{Format, Listing, Symbol, SymbolKind, Vendor};
use crate::inventory::{Entry, Kind};
use crate::llvm::demangle;
use crate::words;
use closest::{Closest, Likeness};
use std::cell::OnceCell;

const SHIFTED_LAMBDA: &str = "lambda numbering has shifted between the two compiles, so other launches may run the \
    wrong lambda; is a lambda visible to only one side, as under #ifndef __CUDA_ARCH__?";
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

impl Findings {
    pub fn add(&mut self, other: Self) {
        self.is_checked |= other.is_checked;
        self.errors.extend(other.errors);
        self.warnings.extend(other.warnings);
    }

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
pub fn plain_use(unit: &str, name: &str) -> Diagnostic {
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

/// `a.fatbin (sm_80, sm_90), a.ptx (sm_90 PTX)`
fn describe(listings: &[&Listing]) -> String {
    let files = listings.chunk_by(|a, b| a.file == b.file).map(|listings| {
        let archs: Vec<_> = listings.iter().filter_map(|listing| arch_of(listing)).collect();
        if archs.is_empty() {
            listings[0].file.clone()
        } else {
            format!("{} ({})", listings[0].file, archs.join(", "))
        }
    });
    files.collect::<Vec<_>>().join(", ")
}

fn arch_of(listing: &Listing) -> Option<String> {
    listing
        .arch
        .as_ref()
        .map(|arch| if listing.format == Format::Ptx { format!("{arch} PTX") } else { arch.to_string() })
}

struct Subject<'a> {
    unit: &'a str,
    entry: &'a Entry,
}

impl Subject<'_> {
    fn report(&self, what: &str) -> Diagnostic {
        let Entry { name, kind, location, .. } = self.entry;
        let readable = demangle(name);
        let symbol = if readable == *name { String::new() } else { format!(" ({name})") };
        let line = location.as_ref().map_or_else(String::new, |location| format!(" at {location}"));
        Diagnostic::new(format!("{} `{}` {what}", kind.noun(), closest::readable(name)))
            .note(format!("defined in {}{line}{symbol}", self.unit))
    }

    fn missing_from_some(&self, lacking: &[&Listing], help: &str) -> Diagnostic {
        let archs: Vec<_> =
            lacking.iter().map(|listing| arch_of(listing).unwrap_or_else(|| listing.file.clone())).collect();
        self.report(&format!("is missing from the device code for {}", archs.join(", ")))
            .note(format!("not in {}", describe(lacking)))
            .help(help)
    }

    fn missing(&self, lacking: &[&Listing], closest: &Closest<'_>) -> Diagnostic {
        let mut place = format!("not in {}", describe(lacking));
        let near = closest.to(self.entry);
        if let Some((name, _)) = near {
            let readable = closest::readable(name);
            let is_same_text = readable == closest::readable(&self.entry.name);
            place += &format!(
                "; closest: `{readable}`{}",
                if is_same_text { format!(" ({name})") } else { String::new() }
            );
        }
        let help = match near.map(|(_, likeness)| likeness) {
            Some(Likeness::OtherUnitId) => {
                "the two compiles gave this static different unit ids; pass the same -cuid= (and -fgpu-rdc) to both"
            }
            Some(Likeness::OtherLambdaNumber) => SHIFTED_LAMBDA,
            Some(Likeness::OtherArchList) => {
                "Thrust and CUB name their namespace after all architectures of a compile; pass the same --offload-arch options to both sides"
            }
            _ if closest::readable(&self.entry.name).contains('<') => {
                "is it instantiated only when __CUDA_ARCH__ is undefined?"
            }
            _ => "were host and device code compiled from the same source, with the same macros?",
        };
        self.report("is missing from the device code").note(place).help(help)
    }

    fn difference(&self, listing: &Listing, symbol: &Symbol) -> Option<Diagnostic> {
        let entry = self.entry;
        let differs = |what: &str, host: String, device: String, help: &str| {
            let device = format!("{device} in {}", describe(&[listing]));
            Some(self.report(what).note(format!("{host} on the host, {device}")).help(help))
        };
        let same_source =
            "does its definition depend on __CUDA_ARCH__, or is one of the two files out of date?";
        let device_noun = match symbol.kind {
            SymbolKind::Kernel => "a kernel",
            SymbolKind::Function => "a device function",
            SymbolKind::Managed => "a managed variable",
            SymbolKind::Variable => variable_noun(symbol.constant),
        };
        let other_kind = |host: &str, help| {
            differs("is of another kind on the device", host.to_owned(), device_noun.to_owned(), help)
        };
        match (entry.kind, symbol.kind) {
            (Kind::Kernel, SymbolKind::Kernel) => {
                let (host, device) = (entry.arguments.as_ref()?, symbol.arguments.as_ref()?);
                if host.len() == device.len()
                    && host.iter().zip(device).all(|(host, device)| host.is_none_or(|host| host == *device))
                {
                    return None;
                }
                let device: Vec<_> = device.iter().copied().map(Some).collect();
                let help = "does an argument's type, or what a lambda captures, depend on __CUDA_ARCH__?";
                differs(
                    "takes other arguments on the device",
                    argument_list(host),
                    argument_list(&device),
                    help,
                )
            }
            (Kind::Variable, SymbolKind::Variable)
                if entry.constant.zip(symbol.constant).is_some_and(|(host, device)| host != device) =>
            {
                other_kind(variable_noun(entry.constant), same_source)
            }
            (Kind::Variable, SymbolKind::Variable) | (Kind::Managed, SymbolKind::Managed) => {
                // A device back end may give an empty object one byte.
                let is_same = entry.size.max(1) == symbol.size.max(1);
                (!is_same).then(|| {
                    differs(
                        "has another size on the device",
                        format!("{} bytes", entry.size),
                        format!("{} bytes", symbol.size),
                        same_source,
                    )
                })?
            }
            (Kind::Surface | Kind::Texture, SymbolKind::Variable) => None,
            (Kind::Managed, SymbolKind::Variable) => differs(
                "is not marked as managed in the device code",
                "a managed variable".to_owned(),
                device_noun.to_owned(),
                "clang cannot set that mark; compile the device side with -include fatlink/managed.h -emit-llvm, and give fatlink the bitcode",
            ),
            (Kind::Variable, SymbolKind::Managed) => {
                other_kind("a plain variable", "compile the host side with -include fatlink/managed.h too")
            }
            (kind, _) => other_kind(&format!("a {}", kind.noun()), same_source),
        }
    }
}

fn variable_noun(constant: Option<bool>) -> &'static str {
    if constant == Some(true) { "a __constant__ variable" } else { "a __device__ variable" }
}

/// `2 arguments (4, 8 bytes)`
fn argument_list(sizes: &[Option<u64>]) -> String {
    let texts: Vec<_> =
        sizes.iter().map(|size| size.map_or_else(|| "?".to_owned(), |size| size.to_string())).collect();
    match sizes.len() {
        0 => "no arguments".to_owned(),
        1 => format!("1 argument ({} bytes)", texts[0]),
        count => format!("{count} arguments ({} bytes)", texts.join(", ")),
    }
}
