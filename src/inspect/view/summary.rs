//! The default view: one screen for a file.

use super::{Extent, sizes};
use crate::image::target_name;
use crate::inspect::breakdown::{self, By, Row};
use crate::inspect::report::{File, Image, Kind, Placed, Role, Symbol, Unit};
use crate::inspect::shorten::ShortNames;
use crate::inspect::waste;
use crate::support::table::Column::{Left, Right};
use crate::support::table::table;
use crate::support::text::{bytes, count, printable};
use foldhash::{HashMap, HashSet};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

/// Of the largest families, and of the largest functions.
pub const ROWS: usize = 4;

pub fn write(output: &mut impl Write, file: &File, extent: Extent) -> io::Result<()> {
    write_heading(output, file)?;
    if file.images().next().is_some() {
        write_counts(output, file)?;
        write_targets(output, file)?;
        write_families(output, file, extent)?;
        write_largest(output, file, extent)?;
        write_contents(output, file)?;
        write_waste(output, file)?;
    }
    write_host_units(output, file)
}

pub fn write_heading(output: &mut impl Write, file: &File) -> io::Result<()> {
    let (name, size) = (printable(&file.name), bytes(file.size));
    if file.images().next().is_none() {
        return writeln!(output, "{name}: {size}, no device code");
    }
    let stored: u64 = file.images().map(|placed| placed.image.stored_size).sum();
    writeln!(output, "{name}: {size}, of which {} is device code", bytes(stored))
}

fn write_counts(output: &mut impl Write, file: &File) -> io::Result<()> {
    let images: Vec<_> = file.images().map(|placed| placed.image).collect();
    let functions = distinct(&images, |image| &image.functions);
    let counts = [
        count(file.all_modules().filter(|module| !module.images.is_empty()).count(), "module"),
        count(images.len(), "image"),
        count(distinct(&images, |image| &image.kernels), "kernel"),
        count(distinct(&images, |image| &image.variables), "variable"),
    ];
    let functions = (functions > 0).then(|| count(functions, "device function"));
    writeln!(output, "{}", counts.into_iter().chain(functions).collect::<Vec<_>>().join(", "))
}

fn distinct(images: &[&Image], symbols: fn(&Image) -> &Vec<Symbol>) -> usize {
    // A file stores each name once.
    let names =
        images.iter().flat_map(|image| symbols(image)).map(|symbol| std::sync::Arc::as_ptr(&symbol.name));
    names.collect::<HashSet<_>>().len()
}

fn write_targets(output: &mut impl Write, file: &File) -> io::Result<()> {
    // Beside the main code, the code of other sections gets a row for each section.
    let has_main = file.images().any(|placed| placed.target.role == Role::Main);
    let (mut targets, mut sections) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for Placed { module, target, image, .. } in file.images() {
        match &module.section {
            Some(section) if has_main && module.role != Role::Main => {
                sections.entry((module.role, section)).or_default()
            }
            _ => targets.entry(target).or_default(),
        }
        .push(image);
    }
    let row = |name: String, images: Vec<&Image>| {
        let stored: u64 = images.iter().map(|image| image.stored_size).sum();
        let formats: BTreeSet<_> = images.iter().map(|image| image.format.name()).collect();
        let methods: BTreeSet<_> =
            images.iter().map(|image| image.compression.as_deref().unwrap_or("none")).collect();
        [
            name,
            Vec::from_iter(formats).join(","),
            images.len().to_string(),
            distinct(&images, |image| &image.kernels).to_string(),
            bytes(images.iter().map(|image| image.size).fold(0, u64::saturating_add)),
            bytes(stored),
            Vec::from_iter(methods).join(","),
            share(stored, file.size),
        ]
    };
    let targets = targets
        .into_iter()
        .map(|(it, images)| row(target_name(it.arch, it.format) + it.role.suffix(), images));
    let sections =
        sections.into_iter().map(|((role, name), images)| row(name.clone() + role.suffix(), images));
    let mut rows: Vec<_> = targets.chain(sections).collect();
    let rest: u64 = breakdown::beside_images(file).iter().map(|row| row.stored_size).sum();
    if rest > 0 {
        let row = ["the rest", "", "", "", "", &bytes(rest), "", &share(rest, file.size)];
        rows.push(row.map(str::to_owned));
    }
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
    table(output, columns, &rows)
}

/// A percentage with a bar.
fn share(part: u64, whole: u64) -> String {
    const BAR_WIDTH: f64 = 20.0;
    let share = (part as f64 / whole.max(1) as f64).min(1.0);
    format!("{:>3.0}% {}", share * 100.0, "█".repeat((share * BAR_WIDTH).ceil() as usize))
}

/// Pre-link code repeats the linked code, so it is among the largest things only where there is no other.
fn counts_role(file: &File) -> impl Fn(Role) -> bool {
    let is_linked = file.images().any(|placed| placed.target.role != Role::PreLink);
    move |role| !is_linked || role != Role::PreLink
}

fn largest_rows(file: &File, by: By) -> Vec<Row> {
    let counts = counts_role(file);
    breakdown::rows(file, by).into_iter().filter(|row| row.role.is_some_and(&counts)).collect()
}

fn write_families(output: &mut impl Write, file: &File, extent: Extent) -> io::Result<()> {
    let mut families = largest_rows(file, By::Family);
    // A short list would only repeat the largest functions.
    if families.len() <= ROWS && families.iter().all(|row| row.count == 1) {
        return Ok(());
    }
    families.truncate(extent.rows);
    sizes::write_rows(output, file, &families, ["symbols", "largest families"], extent)
}

/// Each counts once, at its largest machine code; PTX text only where there is no other.
fn write_largest(output: &mut impl Write, file: &File, extent: Extent) -> io::Result<()> {
    let (mut largest, counts) = (HashMap::default(), counts_role(file));
    for placed in file.images().filter(|placed| counts(placed.target.role)) {
        let (image, target) = (placed.image, placed.target);
        for symbol in image.kernels.iter().chain(&image.functions).filter(|symbol| symbol.size > 0) {
            let candidate = (Reverse(target.format), symbol.size, target);
            let (best, _) = largest.entry(symbol.name.identity()).or_insert((candidate, &symbol.name));
            *best = candidate.max(*best);
        }
    }
    let mut largest: Vec<_> =
        largest.into_values().map(|((_, size, target), name)| (size, target, name)).collect();
    largest.sort_unstable_by_key(|&(size, _, name)| (Reverse(size), name.symbol()));
    largest.truncate(extent.rows);
    let names = ShortNames::new(largest.iter().map(|&(_, _, name)| &**name), extent.has_full_names);
    let rows = largest
        .iter()
        .map(|(size, target, name)| [bytes(*size), target.to_string(), names.get(name).to_owned()]);
    let columns = [Right("size"), Left("target"), Left("largest kernels and functions")];
    table(output, columns, rows)
}

fn write_contents(output: &mut impl Write, file: &File) -> io::Result<()> {
    let largest = largest_rows(file, By::Section).into_iter().take(ROWS);
    let largest: Vec<_> = largest
        .map(|row| format!("{} {}{}", bytes(row.stored_size), row.name, row.role.map_or("", Role::suffix)))
        .collect();
    writeln!(output, "\n  contents: {}", largest.join("; "))
}

fn write_waste(output: &mut impl Write, file: &File) -> io::Result<()> {
    let totals = waste::totals(&waste::find(file));
    let totals: Vec<_> =
        totals.iter().map(|total| format!("{} {}", bytes(total.stored_size), total.name)).collect();
    if totals.is_empty() { Ok(()) } else { writeln!(output, "  waste: {}", totals.join("; ")) }
}

/// One row for all units that register alike.
fn write_host_units(output: &mut impl Write, file: &File) -> io::Result<()> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    file.units.iter().for_each(|unit| groups.entry((unit.priority, unit.runtime)).or_default().push(unit));
    let row = |((priority, runtime), units): ((Option<u32>, &str), Vec<&Unit>)| {
        let entries = |wanted: fn(Kind) -> bool| {
            units.iter().flat_map(|unit| &unit.entries).filter(|entry| wanted(entry.kind)).count().to_string()
        };
        let initialisation = units.iter().find_map(|unit| unit.initialisation_priority);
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
    table(output, columns, groups.into_iter().map(row).collect::<Vec<_>>())?;
    file.verdict.map_or(Ok(()), |verdict| writeln!(output, "\n{verdict}"))
}
