//! Words, sizes and tables for people to read.

use crate::abi::inventory::{Entry, Kind};
use crate::image::{Arch, Format, Symbol, SymbolKind};
use std::io::{self, Write};

pub fn format_name(format: Format) -> &'static str {
    match format {
        Format::Cubin => "cubin",
        Format::Ptx => "ptx",
        Format::CodeObject => "code-object",
        Format::Ir => "llvm-ir",
        Format::Opaque => "opaque",
    }
}

pub fn kind_name(symbol: &Symbol) -> &'static str {
    match symbol.kind {
        SymbolKind::Kernel => "kernel",
        SymbolKind::Function => "function",
        SymbolKind::Managed => "managed",
        SymbolKind::Variable if symbol.constant == Some(true) => "constant",
        SymbolKind::Variable => "variable",
    }
}

pub fn entry_kind_name(entry: &Entry) -> &'static str {
    match entry.kind {
        Kind::Managed => "managed",
        Kind::Variable if entry.constant == Some(true) => "constant",
        kind => kind.noun(),
    }
}

/// A number that may be unknown.
pub fn optional(number: Option<impl ToString>) -> String {
    number.map_or("-".to_owned(), |number| number.to_string())
}

/// PTX goes by nvcc's name for it, which tells it from the cubin.
pub fn target_name(arch: Option<&Arch>, format: Format) -> String {
    match arch {
        Some(arch) if format == Format::Ptx => arch.to_string().replace("sm_", "compute_"),
        Some(arch) => arch.to_string(),
        None => "any".to_owned(),
    }
}

pub fn bytes(size: u64) -> String {
    let unit = [("GiB", 30), ("MiB", 20), ("KiB", 10)].into_iter().find(|(_, shift)| size >> shift > 0);
    unit.map_or(format!("{size} B"), |(unit, shift)| {
        format!("{:.1} {unit}", size as f64 / (1_u64 << shift) as f64)
    })
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A name from a file, made unable to send commands to a terminal.
pub fn printable(name: &str) -> String {
    name.replace(char::is_control, "\u{fffd}")
}

#[derive(Clone, Copy)]
pub enum Column {
    Left(&'static str),
    Right(&'static str),
}

/// Writes aligned columns under their titles, after an empty line; nothing if there are no rows.
pub fn table<const N: usize>(
    output: &mut impl Write,
    columns: [Column; N],
    rows: &[[String; N]],
) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let titles = columns.map(|(Column::Left(title) | Column::Right(title))| title.to_owned());
    let rows = || [&titles].into_iter().chain(rows);
    let widths: [usize; N] =
        std::array::from_fn(|index| rows().map(|row| row[index].chars().count()).fold(0, usize::max));
    writeln!(output)?;
    for row in rows() {
        let mut line = String::new();
        for (index, cell) in row.iter().enumerate() {
            let padding = " ".repeat(if index + 1 == N { 0 } else { widths[index] - cell.chars().count() });
            line.extend(match columns[index] {
                Column::Left(_) => ["  ", cell, &padding],
                Column::Right(_) => ["  ", &padding, cell],
            });
        }
        writeln!(output, "{}", printable(line.trim_end()))?;
    }
    Ok(())
}
