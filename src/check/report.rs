//! Describes how one entry differs from the device code.

use super::closest::{Closest, Likeness};
use crate::abi::inventory::{Entry, Kind};
use crate::abi::names::readable;
use crate::image::{Format, Listing, Symbol, SymbolKind};
use crate::llvm::demangle;
use crate::support::error::Diagnostic;

pub const SHIFTED_LAMBDA: &str = "lambda numbering has shifted between the two compiles, so other launches may run the \
    wrong lambda; is a lambda visible to only one side, as under #ifndef __CUDA_ARCH__?";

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

/// An entry, and the unit that registers it.
pub struct Subject<'a> {
    pub unit: &'a str,
    pub entry: &'a Entry,
}

impl Subject<'_> {
    fn report(&self, what: &str) -> Diagnostic {
        let Entry { name, kind, location, .. } = self.entry;
        let demangled = demangle(name);
        let symbol = if demangled == *name { String::new() } else { format!(" ({name})") };
        let line = location.as_ref().map_or_else(String::new, |location| format!(" at {location}"));
        Diagnostic::new(format!("{} `{}` {what}", kind.noun(), readable(name)))
            .note(format!("defined in {}{line}{symbol}", self.unit))
    }

    pub fn missing_from_some(&self, lacking: &[&Listing], help: &str) -> Diagnostic {
        let archs: Vec<_> =
            lacking.iter().map(|listing| arch_of(listing).unwrap_or_else(|| listing.file.clone())).collect();
        self.report(&format!("is missing from the device code for {}", archs.join(", ")))
            .note(format!("not in {}", describe(lacking)))
            .help(help)
    }

    pub fn missing(&self, lacking: &[&Listing], closest: &Closest<'_>) -> Diagnostic {
        let mut place = format!("not in {}", describe(lacking));
        let near = closest.to(self.entry);
        if let Some((name, _)) = near {
            let text = readable(name);
            let is_same_text = text == readable(&self.entry.name);
            place += &format!(
                "; closest: `{text}`{}",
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
            _ if readable(&self.entry.name).contains('<') => {
                "is it instantiated only when __CUDA_ARCH__ is undefined?"
            }
            _ => "were host and device code compiled from the same source, with the same macros?",
        };
        self.report("is missing from the device code").note(place).help(help)
    }

    pub fn difference(&self, listing: &Listing, symbol: &Symbol) -> Option<Diagnostic> {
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
