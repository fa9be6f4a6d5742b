//! Aligned columns of text.

use super::text::printable;
use std::io::{self, Write};

/// With its title.
#[derive(Clone, Copy)]
pub enum Column {
    Left(&'static str),
    Right(&'static str),
}

/// Writes the rows under their titles, after an empty line; nothing if there are none. They are made
/// twice, to measure and to write them, so that a long table is never in memory.
pub fn table<Row: IntoIterator<Item: AsRef<str>>>(
    output: &mut impl Write,
    columns: impl AsRef<[Column]>,
    rows: impl IntoIterator<Item = Row> + Clone,
) -> io::Result<()> {
    if rows.clone().into_iter().next().is_none() {
        return Ok(());
    }
    let columns = columns.as_ref();
    let titles = columns.iter().map(|&(Column::Left(title) | Column::Right(title))| title);
    // The last column, which has the long names, needs no padding on its right.
    let padded = columns.len() - usize::from(matches!(columns.last(), Some(Column::Left(_))));
    let mut widths: Vec<_> = titles.clone().take(padded).map(width).collect();
    for row in rows.clone() {
        widths.iter_mut().zip(row).for_each(|(widest, cell)| *widest = width(cell.as_ref()).max(*widest));
    }
    let blanks = " ".repeat(widths.iter().copied().fold(0, usize::max));
    let layout = Layout { columns, widths, blanks };
    writeln!(output)?;
    layout.write(output, titles)?;
    rows.into_iter().try_for_each(|row| layout.write(output, row))
}

fn width(cell: &str) -> usize {
    if cell.is_ascii() { cell.len() } else { cell.chars().count() }
}

struct Layout<'a> {
    columns: &'a [Column],
    widths: Vec<usize>,
    /// As many as the widest column takes.
    blanks: String,
}

impl Layout<'_> {
    fn write(&self, output: &mut impl Write, row: impl IntoIterator<Item: AsRef<str>>) -> io::Result<()> {
        let mut line = String::with_capacity(256);
        for (index, cell) in row.into_iter().enumerate() {
            let cell = cell.as_ref();
            let padding = self.widths.get(index).map_or("", |widest| &self.blanks[..widest - width(cell)]);
            line.extend(match self.columns[index] {
                Column::Left(_) => ["  ", cell, padding],
                Column::Right(_) => ["  ", padding, cell],
            });
        }
        writeln!(output, "{}", printable(line.trim_end()))
    }
}
