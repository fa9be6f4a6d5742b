//! fatlink's own registration, in IR that it wrote earlier.

use super::{Earlier, Row, Rows, Scan, offload_entries, stubs, wrapped_image};
use crate::abi::table::{self, Header};
use crate::llvm::{Ir, demangle};
use crate::lower::globals::{is_named, reachable};
use crate::lower::marks;
use crate::support::error::{Diagnostic, Result};

/// `None` if the unit has no table.
pub(super) fn scan<'c>(ir: &Ir<'c>) -> Result<Option<Scan<'c>>> {
    let tables = table::from_ir(ir)?;
    let Some(last) = tables.last() else { return Ok(None) };
    let header = Header { is_eager: tables.iter().any(|table| table.header.is_eager), ..last.header };
    let mut seen = foldhash::HashSet::default();
    let mut rows: Vec<Row<'c>> = tables.into_iter().flat_map(|table| table.rows).collect();
    rows.retain(|row| row.key.is_defined() && seen.insert(row.key));
    rows.iter_mut().for_each(|row| row.entry.location = row.initial.unwrap_or(row.key).source_location());
    let rows = Rows::of(rows);
    refuse_newcomers(ir, &rows)?;

    let names = ["module_ctor", "module_init_ctor"].map(|name| header.runtime.symbol(name));
    let mut globals = ir.constructors();
    globals.retain(|&function| names.iter().any(|name| is_named(function, name)));
    let used = globals.iter().flat_map(|&constructor| reachable(constructor, |_| false));
    let images = used.filter_map(|global| wrapped_image(header.runtime, global)).collect();
    globals.extend(table::all_in_ir(ir));
    let earlier = Earlier { globals, images, header: Some(header), is_relocatable: false };
    Ok(Some(Scan { runtime: Some(header.runtime), rows: rows.into_vec(), earlier, ..Scan::default() }))
}

/// `llvm-link` may have joined a finished unit with one that no one has registered.
fn refuse_newcomers<'c>(ir: &Ir<'c>, rows: &Rows<'c>) -> Result<()> {
    let stubs = stubs::all(ir).into_iter().map(|stub| stub.key).filter(|&key| !rows.has(key));
    let listed = ir.variables().filter_map(offload_entries::decode).map(|(_, _, row)| row.key);
    let Some(newcomer) = stubs.chain(listed).chain(marks::marked(ir)).next() else { return Ok(()) };
    Err(Diagnostic::new(format!("{}: fatlink has registered only a part of this file", ir.name))
        .note(format!("`{}` is not registered", demangle(&newcomer.name())))
        .help("give fatlink the units before llvm-link joins them")
        .into())
}
