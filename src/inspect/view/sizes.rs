//! The tables of where the bytes go, and of waste.

use super::Extent;
use crate::inspect::breakdown::{self, By, Row};
use crate::inspect::report::{File, Role};
use crate::inspect::shorten::{ShortNames, shortened};
use crate::inspect::waste::{self, Waste};
use crate::support::table::Column::{Left, Right};
use crate::support::table::table;
use crate::support::text::{bytes, percentage};
use std::io::{self, Write};

const LISTED_MODULES: usize = 4;

pub fn write_breakdown(output: &mut impl Write, file: &File, by: By, extent: Extent) -> io::Result<()> {
    let mut rows = breakdown::rows(file, by);
    let total = sum("total".to_owned(), &rows);
    let named = rows.iter().filter(|row| row.role.is_some()).count();
    if named > extent.rows {
        let more = sum(format!("{} more", named - extent.rows), &rows[extent.rows..named]);
        rows.splice(extent.rows..named, [more]);
    }
    rows.push(total);
    let titles = match by {
        By::Arch => ["images", "target"],
        By::Module => ["images", "module"],
        By::Section => ["images", "contents"],
        By::Family => ["symbols", "family"],
        By::Symbol => ["symbols", "symbol"],
    };
    write_rows(output, file, &rows, titles, extent)
}

fn sum(name: String, rows: &[Row]) -> Row {
    let mut sum = Row { name, ..Row::default() };
    rows.iter().for_each(|row| sum.add(row.size, row.stored_size));
    sum
}

/// `titles` are those of the count and of the name.
pub fn write_rows(
    output: &mut impl Write,
    file: &File,
    rows: &[Row],
    titles: [&'static str; 2],
    extent: Extent,
) -> io::Result<()> {
    let names: Vec<_> = rows.iter().map(|row| row.name.as_str()).collect();
    let short = (!extent.has_full_names).then(|| shortened(&names));
    let line = |(index, row): (usize, &Row)| {
        let name = short.as_ref().map_or(&row.name, |short| &short[index]).clone();
        [
            bytes(row.stored_size),
            percentage(row.stored_size, file.size),
            bytes(row.size),
            row.role.map_or(String::new(), |_| row.count.to_string()),
            name + row.role.map_or("", Role::suffix),
        ]
    };
    let columns = [Right("stored"), Right("share"), Right("size"), Right(titles[0]), Left(titles[1])];
    table(output, columns, rows.iter().enumerate().map(line))
}

pub fn write_waste(output: &mut impl Write, file: &File, extent: Extent) -> io::Result<()> {
    let mut found = waste::find(file);
    if found.is_empty() {
        return writeln!(output, "\nNo machine code is repeated, or known to be unregistered.");
    }
    write_rows(output, file, &waste::totals(&found), ["symbols", "waste"], extent)?;
    found.truncate(extent.rows);
    let names = ShortNames::new(found.iter().map(|waste| &*waste.name), extent.has_full_names);
    let line = |waste: &Waste| {
        let mut modules: Vec<_> = waste.modules.iter().take(LISTED_MODULES).map(usize::to_string).collect();
        modules.extend((waste.modules.len() > modules.len()).then(|| format!("… ({})", waste.modules.len())));
        let (reason, kind) = (waste.reason.description().to_owned(), waste.kind.name().to_owned());
        let name = names.get(&waste.name).to_owned();
        [bytes(waste.stored_size), bytes(waste.size), reason, modules.join(","), kind, name]
    };
    let columns =
        [Right("stored"), Right("size"), Left("waste"), Left("modules"), Left("kind"), Left("name")];
    table(output, columns, found.iter().map(line))
}
