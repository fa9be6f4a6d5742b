//! The table of resources: a line for each kernel in each image of machine code.

use super::Extent;
use crate::inspect::figure::Figure;
use crate::inspect::report::File;
use crate::inspect::shorten::ShortNames;
use crate::support::table::Column::{Left, Right};
use crate::support::table::{Cell, table};
use std::cmp::Reverse;
use std::io::{self, Write};
use std::iter::once_with;

pub fn write(
    output: &mut impl Write,
    file: &File,
    order: Figure,
    has_functions: bool,
    extent: Extent,
) -> io::Result<()> {
    let images = file.images().filter(|placed| placed.target.is_machine_code());
    let images: Vec<_> =
        images.map(|placed| ([placed.index.to_string(), placed.target.to_string()], placed.image)).collect();
    let mut rows = Vec::new();
    for (place, image) in &images {
        let symbols = image.kernels.iter().chain(image.functions.iter().filter(|_| has_functions));
        rows.extend(symbols.map(|symbol| (place, symbol)));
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

    let mut unstated: Vec<_> = Figure::all().collect();
    for (_, symbol) in &rows {
        unstated.retain(|figure| figure.rank(symbol).is_none());
    }
    let figures: Vec<_> = Figure::all().filter(|figure| !unstated.contains(figure)).collect();
    let names = ShortNames::new(rows.iter().map(|(_, symbol)| &*symbol.name), extent.has_full_names);
    let lines = rows.iter().map(|&(place, symbol)| {
        let cells = figures.iter().map(|figure| figure.cell(symbol));
        place.iter().map(Cell::from).chain(cells).chain(once_with(|| names.get(&symbol.name).into()))
    });
    let titles = figures.iter().map(|figure| Right(figure.title()));
    let columns: Vec<_> =
        [Right("module"), Left("target")].into_iter().chain(titles).chain([Left("name")]).collect();
    table(output, columns, lines)?;
    if hidden > 0 { writeln!(output, "  and {hidden} more") } else { Ok(()) }
}
