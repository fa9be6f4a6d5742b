//! The list view: a line for each kernel and variable.

use crate::image::target_name;
use crate::inspect::report::{Entry, File, Kind, Module, Unit};
use crate::support::table::Column::{Left, Right};
use crate::support::table::table;
use crate::support::text::{optional, printable};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

/// `largest` asks for only that many symbols of the device, by size.
pub fn write(
    output: &mut impl Write,
    file: &File,
    has_functions: bool,
    largest: Option<usize>,
) -> io::Result<()> {
    let modules = file.all_modules().enumerate();
    let mut rows: Vec<_> = modules.flat_map(|(index, module)| rows(index, module, has_functions)).collect();
    if let Some(count) = largest {
        rows.sort_by_key(|&(size, _)| Reverse(size));
        rows.truncate(count);
    }
    let rows: Vec<_> = rows.into_iter().map(|(_, row)| row).collect();
    let entries: Vec<_> = file.units.iter().flat_map(entry_rows).collect();
    let remark = if rows.is_empty() && entries.is_empty() { " nothing to list" } else { "" };
    writeln!(output, "{}:{remark}", printable(&file.name))?;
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

fn entry_rows(unit: &Unit) -> Vec<[String; 5]> {
    let row = |entry: &Entry| {
        [
            optional(unit.module),
            entry.kind.name().to_owned(),
            optional((entry.kind != Kind::Kernel).then_some(entry.size)),
            optional(unit.priority),
            entry.name.demangled().to_owned(),
        ]
    };
    unit.entries.iter().map(row).collect()
}

fn rows(index: usize, module: &Module, has_functions: bool) -> Vec<(u64, [String; 5])> {
    let mut symbols = BTreeMap::<_, (u64, BTreeSet<_>)>::new();
    let mut all_targets = BTreeSet::new();
    for image in &module.images {
        let target = (image.arch.as_ref(), image.format);
        all_targets.insert(target);
        for symbol in image.symbols().filter(|symbol| has_functions || symbol.kind != Kind::Function) {
            let key = (symbol.kind.name(), symbol.name.demangled(), symbol.name.symbol());
            let (size, targets) = symbols.entry(key).or_default();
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
        let targets = targets + module.role.suffix();
        (size, [index.to_string(), kind.to_owned(), size.to_string(), targets, name.to_owned()])
    };
    symbols.into_iter().map(row).collect()
}
