//! `--require-arch`: finds the kernels that a GPU could not run.
//!
//! A runtime loads one image of each module, the closest match, and looks for kernels only there.
//! So a kernel that another suitable image has can still be missing.

use super::file::{File, Module};
use super::text::{count, printable, target_name};
use crate::image::{self, Arch, Format, Listing, SymbolKind};
use crate::support::error::Diagnostic;
use std::collections::BTreeSet;

pub fn check(files: &[File], gpu: &Arch) -> Vec<Diagnostic> {
    if files.iter().all(|file| file.modules.is_empty()) {
        let names: Vec<_> = files.iter().map(|file| file.name.as_str()).collect();
        return vec![Diagnostic::new(format!("{}: no device code to run on {gpu}", names.join(", ")))];
    }
    let is_for_vendor = |module: &Module| {
        listings(module).filter_map(|image| image.arch.as_ref()).any(|arch| arch.vendor() == gpu.vendor())
    };
    let mut findings = Vec::new();
    for file in files {
        // A program for both vendors does not launch one's kernels on the other's GPU.
        let serves_vendor = file.modules.iter().any(is_for_vendor);
        let modules =
            file.modules.iter().enumerate().filter(|(_, module)| !serves_vendor || is_for_vendor(module));
        findings.extend(modules.filter_map(|(index, module)| check_module(file, index, module, gpu)));
    }
    findings
}

fn check_module(file: &File, index: usize, module: &Module, gpu: &Arch) -> Option<Diagnostic> {
    let best = listings(module).filter(|image| suits(image, gpu)).max_by_key(|image| preference(image));
    if best.is_some_and(|image| image.format == Format::Opaque) {
        return None;
    }
    // Relocatable code may come as several images for one target.
    let loaded = listings(module).filter(|image| Some(preference(image)) == best.map(preference));
    let available: foldhash::HashSet<_> = loaded.flat_map(kernels).collect();
    let missing = listings(module).flat_map(kernels).filter(|name| !available.contains(name));
    let missing: BTreeSet<_> = missing.map(|name| (file.demangled(name), name)).collect();
    let subject = match missing.len() {
        0 if best.is_none() && listings(module).any(|image| image.format == Format::Opaque) => {
            "the code".to_owned()
        }
        0 => return None,
        number => count(number, "kernel"),
    };
    let targets: BTreeSet<_> = listings(module).map(|image| (image.arch.as_ref(), image.format)).collect();
    let targets: Vec<_> = targets.into_iter().map(|(arch, format)| target_name(arch, format)).collect();
    let message = format!(
        "{}: {subject} of module {index} ({}) cannot run on {gpu}",
        module.source,
        targets.join(", ")
    );
    let finding = missing
        .into_iter()
        .fold(Diagnostic::new(message), |finding, (name, _)| finding.note(printable(name)));
    Some(finding.help(advice(module, best, gpu)))
}

fn listings(module: &Module) -> impl Iterator<Item = &Listing> {
    module.images.iter().map(|image| &image.listing)
}

fn kernels(listing: &Listing) -> impl Iterator<Item = &str> {
    listing
        .symbols
        .iter()
        .filter(|(_, symbol)| symbol.kind == SymbolKind::Kernel)
        .map(|(name, _)| name.as_str())
}

fn suits(image: &Listing, gpu: &Arch) -> bool {
    image::suits(image.format, image.arch.as_ref(), gpu)
}

fn preference(image: &Listing) -> impl Ord {
    image::preference(image.format, image.arch.as_ref())
}

fn advice(module: &Module, best: Option<&Listing>, gpu: &Arch) -> String {
    if let Some(image) = best {
        return format!(
            "{gpu} loads the {} image, which lacks them",
            target_name(image.arch.as_ref(), image.format)
        );
    }
    let near_miss = listings(module)
        .filter_map(|image| image.arch.as_ref())
        .find(|arch| arch.processor() == gpu.processor());
    match near_miss {
        Some(arch) => format!(
            "the {arch} image needs those settings; state them in --require-arch, or build without them"
        ),
        None => format!("build with --offload-arch={gpu}"),
    }
}
