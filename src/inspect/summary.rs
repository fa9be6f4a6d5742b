//! The default view: one screen for a file.

use super::file::{File, ImageSummary};
use super::gather::Unit;
use super::selection::Selection;
use super::text::Column::{Left, Right};
use super::text::{bytes, count, format_name, table, target_name};
use crate::abi::inventory::Kind;
use crate::image::{Format, Symbol, SymbolKind};
use foldhash::{HashMap, HashSet};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

const BAR_WIDTH: f64 = 20.0;
const LARGEST_KERNELS: usize = 8;
const NAME_WIDTH: usize = 74;

pub fn write(output: &mut impl Write, file: &File, selection: &Selection) -> io::Result<()> {
    device_code(output, file, selection)?;
    host_units(output, file)
}

fn device_code(output: &mut impl Write, file: &File, selection: &Selection) -> io::Result<()> {
    let images: Vec<_> = file.modules.iter().flat_map(|module| selection.images(module)).collect();
    if images.is_empty() {
        return writeln!(output, "{}: {}, no device code", file.name, bytes(file.size));
    }
    let stored: u64 = images.iter().map(|image| image.stored_size).sum();
    writeln!(output, "{}: {}, of which {} is device code", file.name, bytes(file.size), bytes(stored))?;
    let modules = file.modules.iter().filter(|module| selection.images(module).next().is_some()).count();
    writeln!(
        output,
        "{}, {}, {}, {}",
        count(modules, "module"),
        count(images.len(), "image"),
        count(distinct(&images, &[SymbolKind::Kernel]), "kernel"),
        count(distinct(&images, &[SymbolKind::Variable, SymbolKind::Managed]), "variable"),
    )?;
    architectures(output, &images, stored)?;
    largest_kernels(output, file, &images)
}

fn symbols<'a>(
    image: &'a ImageSummary,
    kinds: &[SymbolKind],
) -> impl Iterator<Item = (&'a String, &'a Symbol)> {
    image.listing.symbols.iter().filter(|(_, symbol)| kinds.contains(&symbol.kind))
}

fn distinct(images: &[&ImageSummary], kinds: &[SymbolKind]) -> usize {
    images.iter().flat_map(|image| symbols(image, kinds)).map(|(name, _)| name).collect::<HashSet<_>>().len()
}

fn architectures(output: &mut impl Write, images: &[&ImageSummary], total: u64) -> io::Result<()> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for &image in images {
        groups.entry((image.listing.arch.as_ref(), image.listing.format)).or_default().push(image);
    }
    let row = |((arch, format), images): (_, Vec<&ImageSummary>)| {
        let stored: u64 = images.iter().map(|image| image.stored_size).sum();
        let methods: BTreeSet<_> =
            images.iter().map(|image| image.compression.map_or("none", |method| method.name())).collect();
        let share = stored as f64 / total.max(1) as f64;
        [
            target_name(arch, format),
            format_name(format).to_owned(),
            images.len().to_string(),
            distinct(&images, &[SymbolKind::Kernel]).to_string(),
            bytes(images.iter().map(|image| image.size).fold(0, u64::saturating_add)),
            bytes(stored),
            Vec::from_iter(methods).join(","),
            format!("{:>3.0}% {}", share * 100.0, "█".repeat((share * BAR_WIDTH).ceil() as usize)),
        ]
    };
    let columns = [
        Left("target"),
        Left("format"),
        Right("images"),
        Right("kernels"),
        Right("size"),
        Right("stored"),
        Left("compression"),
        Left("share"),
    ];
    table(output, columns, &groups.into_iter().map(row).collect::<Vec<_>>())
}

/// Each kernel counts once, at its largest machine code; PTX text only where there is no other.
fn largest_kernels(output: &mut impl Write, file: &File, images: &[&ImageSummary]) -> io::Result<()> {
    let mut largest = HashMap::default();
    for image in images {
        let (format, arch) = (image.listing.format, image.listing.arch.as_ref());
        for (name, kernel) in symbols(image, &[SymbolKind::Kernel]).filter(|(_, kernel)| kernel.size > 0) {
            let candidate = (Reverse(format), kernel.size, arch);
            let best = largest.entry(name).or_insert(candidate);
            *best = candidate.max(*best);
        }
    }
    let mut kernels: Vec<_> = largest.into_iter().collect();
    kernels.sort_unstable_by_key(|&(name, (_, size, _))| (Reverse(size), name));
    let rows = kernels.into_iter().take(LARGEST_KERNELS).map(|(name, (Reverse(format), size, arch))| {
        [bytes(size), target_name(arch, format), shortened(file.demangled(name))]
    });
    table(output, [Right("size"), Left("target"), Left("largest kernels")], &rows.collect::<Vec<_>>())
}

/// One row for all units that register alike.
fn host_units(output: &mut impl Write, file: &File) -> io::Result<()> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for unit in &file.units {
        groups
            .entry((unit.registration.map(|registration| registration.priority), unit.runtime.name))
            .or_default()
            .push(unit);
    }
    let row = |((priority, runtime), units): ((Option<u32>, &str), Vec<&Unit>)| {
        let entries = |wanted: fn(Kind) -> bool| {
            units.iter().flat_map(|unit| &unit.entries).filter(|entry| wanted(entry.kind)).count().to_string()
        };
        let initialisation = units.iter().find_map(|unit| unit.initialisation_priority());
        [
            runtime.to_owned(),
            units.len().to_string(),
            entries(|kind| kind == Kind::Kernel),
            entries(|kind| !matches!(kind, Kind::Kernel | Kind::Managed)),
            entries(|kind| kind == Kind::Managed),
            match (priority, initialisation) {
                (None, _) => "not by fatlink".to_owned(),
                (Some(priority), None) => format!("at priority {priority}"),
                (Some(priority), Some(next)) => format!("at priority {priority}, initialised at {next}"),
            },
        ]
    };
    let columns = [
        Left("host"),
        Right("units"),
        Right("kernels"),
        Right("variables"),
        Right("managed"),
        Left("registered"),
    ];
    table(output, columns, &groups.into_iter().map(row).collect::<Vec<_>>())?;
    if file.units.iter().all(|unit| unit.registration.is_none()) {
        return Ok(());
    }
    writeln!(output, "\n{}", verdict(file))
}

fn verdict(file: &File) -> &'static str {
    let is_readable = |module: usize| {
        file.modules[module].images.iter().any(|image| image.listing.format != Format::Opaque)
    };
    let mut registering =
        file.units.iter().filter(|unit| unit.registration.is_some() && !unit.entries.is_empty());
    if !file.findings.errors.is_empty() {
        "The registrations do not match the device code."
    } else if !file.findings.is_checked {
        "The registrations were not checked: there is nothing here to compare."
    } else if !registering.all(|unit| unit.module.is_some_and(is_readable)) {
        "Some registrations were not checked: their device code is not here, or is opaque. The others match."
    } else if file.units.iter().flat_map(|unit| &unit.entries).any(|entry| entry.is_exempt) {
        "The registrations match the device code, apart from those that --allow-missing exempts."
    } else {
        "The registrations match the device code."
    }
}

fn shortened(name: &str) -> String {
    if name.chars().count() <= NAME_WIDTH {
        return name.to_owned();
    }
    name.chars().take(NAME_WIDTH - 1).chain(['…']).collect()
}
