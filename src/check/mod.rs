//! Compares what the host registers with what the device code has, and reports every mismatch.

mod closest;

pub use closest::without_unit_id;

use crate::error::Diagnostic;
use crate::image::{Format, Listing, Symbol, SymbolKind, Vendor};
use crate::inventory::{Entry, Kind};
use crate::llvm::demangle;
use closest::{Closest, Likeness};
use std::cell::OnceCell;

/// Checks units that share their device code.
pub fn check(units: &[(&str, &[Entry])], catalogue: &[Listing]) -> Vec<Diagnostic> {
    let catalogue: Vec<_> = catalogue.iter().filter(|listing| listing.format != Format::Opaque).collect();
    let closest = OnceCell::new();
    let closest =
        || closest.get_or_init(|| Closest::new(units.iter().flat_map(|(_, entries)| *entries), &catalogue));
    let mut mismatches = Vec::new();
    let mut reported = foldhash::HashSet::default();
    for (unit, entry) in
        units.iter().flat_map(|(unit, entries)| entries.iter().map(move |entry| (*unit, entry)))
    {
        let subject = Subject { unit, entry };
        let symbols = catalogue.iter().map(|&listing| (listing, listing.symbols.get(&entry.name)));
        let lacking: Vec<_> =
            symbols.clone().filter(|(_, symbol)| symbol.is_none()).map(|(listing, _)| listing).collect();
        let mismatch = if lacking.is_empty() {
            symbols.into_iter().find_map(|(listing, symbol)| subject.difference(listing, symbol?))
        } else if lacking.len() < catalogue.len() {
            Some(subject.missing_from_some(&lacking))
        } else {
            Some(subject.missing(&lacking, closest()))
        };
        mismatches.extend(
            mismatch.filter(|_| reported.insert(&entry.name)).map(|found| in_terms_of(&catalogue, found)),
        );
    }
    mismatches
}

/// Those of a unit's plain declarations that the device code has as managed.
pub fn plain_uses(unit: &str, declarations: &[String], catalogue: &[Listing]) -> Vec<Diagnostic> {
    let is_managed = |name: &&String| {
        catalogue
            .iter()
            .filter_map(|listing| listing.symbols.get(*name))
            .any(|symbol| symbol.kind == SymbolKind::Managed)
    };
    declarations.iter().filter(is_managed).map(|name| plain_use(unit, name)).collect()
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
pub fn duplicate_images(catalogue: &[Listing]) -> Vec<Diagnostic> {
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

    fn missing_from_some(&self, lacking: &[&Listing]) -> Diagnostic {
        let archs: Vec<_> =
            lacking.iter().map(|listing| arch_of(listing).unwrap_or_else(|| listing.file.clone())).collect();
        self.report(&format!("is missing from the device code for {}", archs.join(", ")))
            .note(format!("not in {}", describe(lacking)))
            .help("is it defined or instantiated only for some architectures, or is one device file out of date?")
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
            Some(Likeness::OtherLambdaNumber) => {
                "lambda numbering has shifted between the two compiles, so other launches may run the wrong lambda; is a lambda visible to only one side, as under #ifndef __CUDA_ARCH__?"
            }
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
