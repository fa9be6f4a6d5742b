//! Writes a table into IR.

use super::layout::{self, Field, HEADER_BYTES, HeaderField, ROW_BYTES, RowField};
use super::{Condition, Header, Role, Row, SECTION, Table};
use crate::llvm::{Ir, Value};
use crate::support::error::{Diagnostic, Result};
use inkwell::module::Linkage;

/// Defines the variable `name`.
pub fn define<'c>(ir: &Ir<'c>, name: &str, table: &Table<Value<'c>>) -> Result<()> {
    let names_start = HEADER_BYTES + ROW_BYTES * table.rows.len() as u64;
    let (mut names, mut rows) = (Vec::new(), Vec::new());
    // A stub and its twin follow one another, and share a name.
    for namesakes in table.rows.chunk_by(|one, other| one.entry.name == other.entry.name) {
        let name_offset = names_start + names.len() as u64;
        names.extend(namesakes[0].entry.name.bytes().chain([0]));
        rows.extend(namesakes.iter().map(|row| row_constant(ir, row, name_offset)));
    }
    names.resize(names.len().next_multiple_of(layout::ALIGNMENT as usize), 0);
    let size = names_start + names.len() as u64;
    if u32::try_from(size).is_err() {
        let message =
            format!("{}: the names of its kernels and variables exceed the limit of 4 GiB", ir.name);
        return Err(Diagnostic::new(message).into());
    }

    let variable = ir.define_constant(name, ir.null(), Linkage::External);
    let Header { runtime, priority, role, is_eager } = table.header;
    let flags = sum_of([
        (role == Role::RdcUnit, layout::RDC_UNIT),
        (role == Role::DeviceLink, layout::DEVICE_LINK),
        (is_eager, layout::EAGER),
    ]);
    let header = ir.structure(&[
        integer(ir, HeaderField::Magic, layout::MAGIC),
        integer(ir, HeaderField::Version, layout::VERSION),
        integer(ir, HeaderField::Runtime, runtime.id.into()),
        integer(ir, HeaderField::Flags, flags),
        integer(ir, HeaderField::Priority, priority.into()),
        integer(ir, HeaderField::Count, rows.len() as u64),
        integer(ir, HeaderField::Size, size),
        table.image.map_or(integer(ir, HeaderField::Image, 0), |image| ir.distance(variable, image)),
    ]);
    variable.set_initializer(ir.structure(&[
        header,
        RowField::struct_type(ir).array_of(&rows),
        ir.byte_array(&names),
    ]));
    variable.set_section(SECTION);
    variable.global().set_alignment(layout::ALIGNMENT as u32);
    variable.exempt_from_sanitizers();
    Ok(())
}

fn row_constant<'c>(ir: &Ir<'c>, row: &Row<Value<'c>>, name_offset: u64) -> Value<'c> {
    let (operand, condition_flag) = match row.condition {
        Some(Condition::DiffersFrom(other)) => (Some(other), layout::IF_DIFFERENT),
        Some(Condition::Owned(owner)) => (Some(owner), layout::IF_OWNED),
        None => (row.initial, 0),
    };
    let entry = &row.entry;
    let flags = sum_of([
        (entry.constant == Some(true), layout::CONSTANT),
        (entry.normalised, layout::NORMALISED),
        (row.indirect.is_some(), layout::INDIRECT),
        (entry.is_exempt, layout::EXEMPT),
    ]);
    let pointer = |global: Option<Value<'c>>| global.map_or(ir.null(), |global| ir.address(global, 0));
    ir.structure(&[
        pointer(Some(row.key)),
        pointer(operand),
        pointer(row.once),
        integer(ir, RowField::Size, entry.size),
        integer(ir, RowField::Name, name_offset),
        integer(ir, RowField::Data, entry.data.into()),
        integer(ir, RowField::Kind, entry.kind as u64),
        integer(ir, RowField::Flags, flags | condition_flag),
        integer(ir, RowField::KeyAt, row.indirect.map_or(0, |indirect| indirect.key_at.into())),
        integer(ir, RowField::InitialAt, row.indirect.map_or(0, |indirect| indirect.initial_at.into())),
    ])
}

fn integer<'c, F: Field>(ir: &Ir<'c>, field: F, value: u64) -> Value<'c> {
    ir.int(F::BITS[field.index()], value)
}

fn sum_of<const N: usize>(flags: [(bool, u64); N]) -> u64 {
    flags.into_iter().filter(|&(is_set, _)| is_set).map(|(_, flag)| flag).sum()
}
