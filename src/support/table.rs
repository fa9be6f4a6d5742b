//! Aligned columns of text.

use super::text::printable;
use std::borrow::Cow;
use std::io::{self, Write};

/// With its title.
#[derive(Clone, Copy)]
pub enum Column {
    Left(&'static str),
    Right(&'static str),
}

/// A number is measured without being written, which counts in a table of half a million cells.
pub enum Cell<'a> {
    Text(Cow<'a, str>),
    Number(u64),
}

impl<'a, Text: Into<Cow<'a, str>>> From<Text> for Cell<'a> {
    fn from(text: Text) -> Self {
        Self::Text(text.into())
    }
}

impl Cell<'_> {
    fn width(&self) -> usize {
        match self {
            Self::Text(text) if text.is_ascii() => text.len(),
            Self::Text(text) => text.chars().count(),
            Self::Number(number) => number.checked_ilog10().unwrap_or(0) as usize + 1,
        }
    }
}

/// Writes the rows under their titles, after an empty line; nothing if there are none. They are made
/// twice, to measure and to write them, so that a long table is never in memory.
pub fn table<'a, Row: IntoIterator<Item: Into<Cell<'a>>>>(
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
    let mut widths: Vec<_> = titles.clone().take(padded).map(str::len).collect();
    for row in rows.clone() {
        widths.iter_mut().zip(row).for_each(|(widest, cell)| *widest = cell.into().width().max(*widest));
    }
    let (blanks, line) = (" ".repeat(widths.iter().copied().fold(0, usize::max)), String::new());
    let mut layout = Layout { columns, widths, blanks, line };
    writeln!(output)?;
    writeln!(output, "{}", layout.line(titles))?;
    rows.into_iter().try_for_each(|row| writeln!(output, "{}", layout.line(row)))
}

struct Layout<'a> {
    columns: &'a [Column],
    widths: Vec<usize>,
    /// As many as the widest column takes.
    blanks: String,
    line: String,
}

impl Layout<'_> {
    fn line<'a>(&mut self, row: impl IntoIterator<Item: Into<Cell<'a>>>) -> String {
        let mut digits = itoa::Buffer::new();
        self.line.clear();
        for (index, cell) in row.into_iter().map(Into::into).enumerate() {
            let padding = self.widths.get(index).map_or("", |widest| &self.blanks[..widest - cell.width()]);
            let text = match &cell {
                Cell::Text(text) => text,
                Cell::Number(number) => digits.format(*number),
            };
            self.line.extend(match self.columns[index] {
                Column::Left(_) => ["  ", text, padding],
                Column::Right(_) => ["  ", padding, text],
            });
        }
        printable(self.line.trim_end())
    }
}
