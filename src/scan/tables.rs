//! fatlink's own registration, in IR that it wrote earlier.

use super::calls::{is_named, reachable};
use super::{Condition, Found, Scan};
use crate::error::{Diagnostic, Result};
use crate::llvm::{Ir, Value};
use crate::runtime::Runtime;
use crate::table::{self, Field, HEADER_BYTES, Header, ROW_BYTES, Row};

pub fn all<'c>(ir: &Ir<'c>) -> Vec<Value<'c>> {
    ir.variables().filter(|variable| variable.section() == table::SECTION.as_bytes()).collect()
}

pub fn flags(table: Value<'_>) -> u64 {
    table
        .initializer()
        .and_then(|table| table.element(0)?.element(Header::Flags.index())?.as_int())
        .unwrap_or(0)
}

/// A table's runtime and rows.
pub fn read(table: Value<'_>) -> Option<(&'static Runtime, Vec<Found<'_>>)> {
    let value = table.initializer()?;
    let (header, rows, names) =
        (value.element(0)?, value.element(1)?, value.element(2)?.as_bytes().unwrap_or_default());
    let number = |field: Header| header.element(field.index())?.as_int();
    let count = number(Header::Count).filter(|_| number(Header::Version) == Some(table::VERSION))?;
    let row = |index| {
        let row = rows.element(index as usize)?;
        let number = |field: Row| row.element(field.index()).and_then(Value::as_int).unwrap_or(0);
        let pointer = |field: Row| {
            row.element(field.index()).map(Value::without_casts).filter(|value| value.is_global())
        };
        let name = names.get(number(Row::Name).checked_sub(HEADER_BYTES + count * ROW_BYTES)? as usize..)?;
        let (initial, condition) = match number(Row::Flags) {
            flags if flags & Row::IF_DIFFERENT != 0 => {
                (None, pointer(Row::Initial).map(Condition::DiffersFrom))
            }
            flags if flags & Row::IF_OWNED != 0 => (None, pointer(Row::Initial).map(Condition::Owned)),
            _ => (pointer(Row::Initial), None),
        };
        let (entry, key, once) = (Row::entry(name, number)?, pointer(Row::Key)?, pointer(Row::Once));
        Some(Found { entry, key, initial, once, condition })
    };
    Some((Runtime::with_id(number(Header::Runtime)?)?, (0..count).map(row).collect::<Option<_>>()?))
}

pub(super) fn scan<'c>(ir: &Ir<'c>, scan: &mut Scan<'c>) -> Result<()> {
    let tables = all(ir);
    for &table in &tables {
        let unreadable = || {
            Diagnostic::new(format!(
                "{}: its registration table is damaged, or from a newer fatlink",
                ir.name
            ))
        };
        let (runtime, rows) = read(table).ok_or_else(unreadable)?;
        scan.runtime = Some(runtime);
        scan.is_finished = true;
        scan.is_eager |= flags(table) & Header::EAGER != 0;
        scan.is_rdc_unit |= flags(table) & Header::RDC_UNIT != 0;
        rows.into_iter().for_each(|found| scan.add(found));
    }
    let Some(runtime) = scan.runtime else { return Ok(()) };
    let names = ["module_ctor", "module_init_ctor"].map(|name| runtime.symbol(name));
    scan.superseded = ir.constructors();
    scan.superseded.retain(|&function| names.iter().any(|name| is_named(function, name)));
    for &constructor in &scan.superseded {
        let globals = reachable(constructor, |_| false);
        scan.embedded.extend(globals.into_iter().filter_map(|global| super::wrapped_image(runtime, global)));
    }
    scan.superseded.extend(tables);
    Ok(())
}
