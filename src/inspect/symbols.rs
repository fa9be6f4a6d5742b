//! The list view: a line for each kernel and variable.

use super::catalogue::{File, Module};
use super::selection::Selection;
use super::text::Column::{Left, Right};
use super::text::{kind_name, table, target_name};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

pub fn write(output: &mut impl Write, file: &File, selection: &Selection) -> io::Result<()> {
    let rows: Vec<_> = file
        .modules
        .iter()
        .enumerate()
        .flat_map(|(index, module)| rows(file, index, module, selection))
        .collect();
    writeln!(output, "{}:{}", file.name, if rows.is_empty() { " nothing to list" } else { "" })?;
    table(output, [Right("module"), Left("kind"), Right("bytes"), Left("targets"), Left("name")], &rows)
}

fn rows(file: &File, index: usize, module: &Module, selection: &Selection) -> Vec<[String; 5]> {
    let mut symbols = BTreeMap::<_, (u64, BTreeSet<_>)>::new();
    let mut all_targets = BTreeSet::new();
    for code in selection.images(module) {
        let target = (code.listing.arch.as_ref(), code.listing.format);
        all_targets.insert(target);
        for (name, symbol) in selection.symbols(file, code) {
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
