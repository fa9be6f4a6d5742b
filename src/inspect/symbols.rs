//! The list view: a line for each kernel and variable.

use super::file::{File, Module};
use super::gather::Unit;
use super::selection::Selection;
use super::text::Column::{Left, Right};
use super::text::{entry_kind_name, kind_name, optional, table, target_name};
use crate::abi::inventory::{Entry, Kind};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

pub fn write(output: &mut impl Write, file: &File, selection: &Selection) -> io::Result<()> {
    let rows: Vec<_> = file
        .modules
        .iter()
        .enumerate()
        .flat_map(|(index, module)| rows(file, index, module, selection))
        .collect();
    let entries: Vec<_> = file.units.iter().flat_map(|unit| entry_rows(file, unit, selection)).collect();
    writeln!(
        output,
        "{}:{}",
        file.name,
        if rows.is_empty() && entries.is_empty() { " nothing to list" } else { "" }
    )?;
    table(
        output,
        [Right("module"), Left("kind"), Right("bytes"), Left("targets"), Left("on the device")],
        &rows,
    )?;
    table(
        output,
        [Right("module"), Left("kind"), Right("bytes"), Right("priority"), Left("on the host")],
        &entries,
    )
}

fn entry_rows(file: &File, unit: &Unit, selection: &Selection) -> Vec<[String; 5]> {
    let row = |entry: &Entry| {
        [
            optional(unit.module),
            entry_kind_name(entry).to_owned(),
            optional((entry.kind != Kind::Kernel).then_some(entry.size)),
            optional(unit.registration.map(|registration| registration.priority)),
            file.demangled(&entry.name).to_owned(),
        ]
    };
    selection.entries(file, unit).map(row).collect()
}

fn rows(file: &File, index: usize, module: &Module, selection: &Selection) -> Vec<[String; 5]> {
    let mut symbols = BTreeMap::<_, (u64, BTreeSet<_>)>::new();
    let mut all_targets = BTreeSet::new();
    for image in selection.images(module) {
        let target = (image.listing.arch.as_ref(), image.listing.format);
        all_targets.insert(target);
        for (name, symbol) in selection.symbols(file, image) {
            let (size, targets) = symbols.entry((kind_name(symbol), file.demangled(name), name)).or_default();
            *size = symbol.size.max(*size);
            targets.insert(target);
        }
    }
    let row = |((kind, name, _), (size, targets)): ((&str, &str, _), (u64, BTreeSet<_>))| {
        let targets = if targets.len() > 3 && targets == all_targets {
            format!("all {}", targets.len())
        } else {
            targets.into_iter().map(|(arch, format)| target_name(arch, format)).collect::<Vec<_>>().join(",")
        };
        [index.to_string(), kind.to_owned(), size.to_string(), targets, name.to_owned()]
    };
    symbols.into_iter().map(row).collect()
}
