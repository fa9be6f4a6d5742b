//! `--require-arch`: finds the kernels that a GPU could not run.
//!
//! A runtime loads one image of each module, the closest match, and looks for kernels only there.
//! So a kernel that another suitable image has can still be missing.

use super::name::Name;
use super::report::{File, Image, Module, Report, Role};
use crate::abi::exemptions::Exemptions;
use crate::image::{self, Arch, Format, target_name};
use crate::support::error::Diagnostic;
use crate::support::text::{count, printable};
use foldhash::HashSet;
use std::collections::BTreeSet;

/// What a GPU cannot run of one module.
struct Gap<'a> {
    index: usize,
    module: &'a Module,
    /// The image that the runtime loads.
    loaded: Option<&'a Image>,
    /// Empty if the module is opaque.
    kernels: Vec<&'a Name>,
}

/// What could not run in `baseline` either is not held against `report`.
pub fn check(
    report: &Report,
    gpu: &Arch,
    exemptions: &Exemptions,
    baseline: Option<&Report>,
) -> Vec<Diagnostic> {
    if !report.has_device_code() {
        let names: Vec<_> = report.files.iter().map(|file| file.name.as_str()).collect();
        let files = if names.is_empty() { count(report.skipped.len(), "file") } else { names.join(", ") };
        return vec![Diagnostic::new(format!("{files}: no device code to run on {gpu}"))];
    }
    let known: Vec<_> = baseline.iter().flat_map(|baseline| gaps(baseline, gpu)).collect();
    let known_kernels: HashSet<_> =
        known.iter().flat_map(|gap| &gap.kernels).map(|name| name.identity()).collect();
    let known_opaque: HashSet<_> =
        known.iter().filter(|gap| gap.kernels.is_empty()).map(Gap::targets).collect();
    let mut findings = Vec::new();
    for mut gap in gaps(report, gpu) {
        let is_new = if gap.kernels.is_empty() {
            !known_opaque.contains(&gap.targets())
        } else {
            gap.kernels
                .retain(|name| !known_kernels.contains(&name.identity()) && !name.is_exempt(exemptions));
            !gap.kernels.is_empty()
        };
        findings.extend(is_new.then(|| gap.finding(gpu)));
    }
    findings
}

fn gaps<'a>(report: &'a Report, gpu: &'a Arch) -> impl Iterator<Item = Gap<'a>> {
    let modules = report.files.iter().flat_map(|file| modules_for(file, gpu));
    modules.filter_map(|(index, module)| Gap::of(index, module, gpu))
}

/// A program for both vendors does not launch one's kernels on the other's GPU, and a library picks
/// among its embedded modules by itself. So these count only in a file that has nothing else.
fn modules_for<'a>(file: &'a File, gpu: &Arch) -> Vec<(usize, &'a Module)> {
    let is_for_vendor = |module: &Module| architectures(module).any(|arch| arch.vendor() == gpu.vendor());
    let rank = |module: &Module| (is_for_vendor(module), module.role != Role::Embedded);
    let best = file.all_modules().map(rank).max();
    file.all_modules().enumerate().filter(|(_, module)| Some(rank(module)) == best).collect()
}

fn architectures(module: &Module) -> impl Iterator<Item = &Arch> {
    module.images.iter().filter_map(|image| image.arch.as_ref())
}

impl<'a> Gap<'a> {
    fn of(index: usize, module: &'a Module, gpu: &Arch) -> Option<Self> {
        let images = || module.images.iter();
        let loaded = images().filter(|image| suits(image, gpu)).max_by_key(|image| preference(image));
        if loaded.is_some_and(|image| image.format == Format::Opaque) {
            return None;
        }
        // Relocatable code may come as several images for one target.
        let alike = images().filter(|image| Some(preference(image)) == loaded.map(preference));
        let mut seen: HashSet<_> =
            alike.flat_map(|image| &image.kernels).map(|kernel| kernel.name.symbol()).collect();
        let all = images().flat_map(|image| &image.kernels).map(|kernel| &*kernel.name);
        let kernels: Vec<_> = all.filter(|name| seen.insert(name.symbol())).collect();
        let is_opaque = loaded.is_none() && images().any(|image| image.format == Format::Opaque);
        (is_opaque || !kernels.is_empty()).then_some(Self { index, module, loaded, kernels })
    }

    fn targets(&self) -> String {
        let targets: BTreeSet<_> =
            self.module.images.iter().map(|image| (image.arch.as_ref(), image.format)).collect();
        targets.into_iter().map(|(arch, format)| target_name(arch, format)).collect::<Vec<_>>().join(", ")
    }

    fn finding(&self, gpu: &Arch) -> Diagnostic {
        let subject =
            if self.kernels.is_empty() { "the code".to_owned() } else { count(self.kernels.len(), "kernel") };
        let (source, index) = (&self.module.source, self.index);
        let message =
            format!("{source}: {subject} of module {index} ({}) cannot run on {gpu}", self.targets());
        let mut names: Vec<_> = self.kernels.iter().map(|name| printable(name.demangled())).collect();
        names.sort_unstable();
        names.into_iter().fold(Diagnostic::new(message), Diagnostic::note).help(self.advice(gpu))
    }

    fn advice(&self, gpu: &Arch) -> String {
        if let Some(image) = self.loaded {
            let target = target_name(image.arch.as_ref(), image.format);
            return format!("{gpu} loads the {target} image, which lacks them");
        }
        match architectures(self.module).find(|arch| arch.processor() == gpu.processor()) {
            Some(arch) => format!(
                "the {arch} image needs those settings; state them in --require-arch, or build without them"
            ),
            None => {
                format!("build with --offload-arch={gpu}, or accept this with --allow-missing or --baseline")
            }
        }
    }
}

fn suits(image: &Image, gpu: &Arch) -> bool {
    image::suits(image.format, image.arch.as_ref(), gpu)
}

fn preference(image: &Image) -> impl Ord {
    image::preference(image.format, image.arch.as_ref())
}
