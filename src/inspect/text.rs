//! Words, sizes and tables for people to read.

use crate::image::{Arch, Format};
use crate::support::error::{Diagnostic, Error, Result};
use std::io::{self, BufWriter, StdoutLock, Write};

pub fn format_name(format: Format) -> &'static str {
    match format {
        Format::Cubin => "cubin",
        Format::Ptx => "ptx",
        Format::CodeObject => "code-object",
        Format::Ir => "llvm-ir",
        Format::Opaque => "opaque",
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

/// With the powers of two that they stand for.
const UNITS: [(&str, u32); 3] = [("GiB", 30), ("MiB", 20), ("KiB", 10)];

pub fn bytes(size: u64) -> String {
    let unit = UNITS.into_iter().find(|(_, shift)| size >> shift > 0);
    unit.map_or(format!("{size} B"), |(unit, shift)| {
        format!("{:.1} {unit}", size as f64 / (1_u64 << shift) as f64)
    })
}

/// Reads such as `512`, `48K` and `1.5MiB`.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let is_unit = |name: &str| [name, &name[..1]].iter().any(|name| unit.eq_ignore_ascii_case(name));
    let shift = UNITS.into_iter().chain([("B", 0)]).find(|(name, _)| is_unit(name)).map(|(_, shift)| shift);
    match (number.trim().parse::<f64>(), shift.or(unit.is_empty().then_some(0))) {
        (Ok(number), Some(shift)) if number >= 0.0 => Ok((number * f64::from(1 << shift)) as u64),
        _ => Err(format!("`{}` is not a number such as 512, 48KiB or 1.5MiB", text.trim())),
    }
}

pub fn percentage(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// A percentage with a bar.
pub fn share(part: u64, whole: u64) -> String {
    const BAR_WIDTH: f64 = 20.0;
    let share = (part as f64 / whole.max(1) as f64).min(1.0);
    format!("{:>3.0}% {}", share * 100.0, "█".repeat((share * BAR_WIDTH).ceil() as usize))
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A name from a file, made unable to send commands to a terminal.
pub fn printable(name: &str) -> String {
    // 0xc2 leads the controls beyond ASCII. Without an early exit, the test takes many bytes at a time.
    let is_suspect =
        name.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == 0x7f) | (byte == 0xc2));
    if is_suspect { name.replace(char::is_control, "\u{fffd}") } else { name.to_owned() }
}

/// A note keeps its lines, since LLVM quotes the source in one.
pub fn printable_diagnostics<'a>(list: impl IntoIterator<Item = &'a Diagnostic>) -> Vec<Diagnostic> {
    let note = |note: &String| note.split('\n').map(printable).collect::<Vec<_>>().join("\n");
    let diagnostic = |Diagnostic { message, notes, help }: &Diagnostic| Diagnostic {
        message: printable(message),
        notes: notes.iter().map(note).collect(),
        help: help.as_deref().map(printable),
    };
    list.into_iter().map(diagnostic).collect()
}

pub type Output = BufWriter<StdoutLock<'static>>;

/// Has `write` print to standard output.
pub fn print(write: impl FnOnce(&mut Output) -> io::Result<()>) -> Result<()> {
    let mut output = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut output).and_then(|()| output.flush()) {
        // A pager or `head` has seen enough; the verdict still counts.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.map_err(Error::io("write", "standard output")),
    }
}

#[derive(Clone, Copy)]
pub enum Column {
    Left(&'static str),
    Right(&'static str),
}

/// Writes aligned columns under their titles, after an empty line; nothing if there are no rows.
pub fn table(
    output: &mut impl Write,
    columns: impl AsRef<[Column]>,
    rows: &[impl AsRef<[String]>],
) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let columns = columns.as_ref();
    let titles: Vec<_> =
        columns.iter().map(|&(Column::Left(title) | Column::Right(title))| title.to_owned()).collect();
    let rows = || [&titles[..]].into_iter().chain(rows.iter().map(AsRef::as_ref));
    let width = |cell: &str| if cell.is_ascii() { cell.len() } else { cell.chars().count() };
    let mut widths = vec![0; columns.len()];
    for row in rows() {
        widths.iter_mut().zip(row).for_each(|(widest, cell)| *widest = width(cell).max(*widest));
    }
    let blanks = " ".repeat(widths.iter().copied().fold(0, usize::max));
    writeln!(output)?;
    let mut line = String::new();
    for row in rows() {
        line.clear();
        for (index, cell) in row.iter().enumerate() {
            let padding = &blanks[..widths[index] - width(cell)];
            line.extend(match columns[index] {
                Column::Left(_) if index + 1 == columns.len() => ["  ", cell, ""],
                Column::Left(_) => ["  ", cell, padding],
                Column::Right(_) => ["  ", padding, cell],
            });
        }
        writeln!(output, "{}", printable(line.trim_end()))?;
    }
    Ok(())
}
