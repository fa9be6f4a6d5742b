//! The table of resources: a line for each kernel in each image of machine code.

use super::Extent;
use crate::inspect::figure::Figure;
use crate::inspect::report::{File, Placed, Symbol};
use crate::support::table::Column::{Left, Right};
use crate::support::table::table;
use std::cmp::Reverse;
use std::io::{self, Write};

pub fn write(
    output: &mut impl Write,
    file: &File,
    order: Figure,
    has_functions: bool,
    extent: Extent,
) -> io::Result<()> {
    let mut rows: Vec<(Placed, &Symbol)> = Vec::new();
    for placed in file.images().filter(|placed| placed.target.is_machine_code()) {
        let functions = placed.image.functions.iter().filter(|_| has_functions);
        rows.extend(placed.image.kernels.iter().chain(functions).map(|symbol| (placed, symbol)));
    }
    if rows.is_empty() {
        return writeln!(
            output,
            "\nThere are no such kernels in machine code. PTX and IR get their resources when they are compiled."
        );
    }
    rows.sort_by_cached_key(|(_, symbol)| Reverse(order.rank(symbol)));
    let hidden = rows.len().saturating_sub(extent.rows);
    rows.truncate(extent.rows);

    let is_stated = |figure: &Figure| rows.iter().any(|(_, symbol)| figure.rank(symbol).is_some());
    let figures: Vec<_> = Figure::all().filter(is_stated).collect();
    let names = extent.names(rows.iter().map(|(_, symbol)| symbol.name.readable()));
    let line = |(&(placed, symbol), name): (&(Placed, &Symbol), String)| {
        let cells = figures.iter().map(|&figure| figure.text(symbol));
        let place = [placed.index.to_string(), placed.target.to_string()];
        place.into_iter().chain(cells).chain([name]).collect::<Vec<_>>()
    };
    let titles = figures.iter().map(|figure| Right(figure.title()));
    let columns: Vec<_> =
        [Right("module"), Left("target")].into_iter().chain(titles).chain([Left("name")]).collect();
    table(output, columns, &rows.iter().zip(names).map(line).collect::<Vec<_>>())?;
    if hidden > 0 { writeln!(output, "  and {hidden} more") } else { Ok(()) }
}
