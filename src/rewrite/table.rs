//! Gives a unit, or a device link, its registration table.

use super::module::{ImageSource, RuntimeModule};
use crate::abi::inventory::Kind;
use crate::abi::table::{self, Header, Role, Table};
use crate::llvm::{Ir, Value};
use crate::scan::Row;
use crate::support::error::Result;

pub fn add_for_unit<'c>(
    ir: &Ir<'c>,
    mut rows: Vec<Row<'c>>,
    module: &mut RuntimeModule,
    is_eager: bool,
) -> Result<()> {
    for row in &mut rows {
        row.initial = row.initial.filter(|_| module.runtime.needs_initial_values());
        for global in [Some(row.key), row.initial].into_iter().flatten() {
            keep_address_distinct(ir, global, row.entry.kind);
        }
    }
    let role = match module.image_source {
        ImageSource::Embedded => Role::Unit,
        ImageSource::DeviceLink(_) => Role::RdcUnit,
    };
    add(ir, rows, module, role, is_eager)
}

/// The runtime knows an entry by its address, so no one may merge or discard it.
fn keep_address_distinct<'c>(ir: &Ir<'c>, global: Value<'c>, kind: Kind) {
    global.global().set_unnamed_addr(false);
    // clang leaves internal shadows in their comdats, of which the linker keeps only one.
    if global.is_local() && !global.is_alias() {
        global.set_comdat(None);
    }
    if kind == Kind::Variable && global.is_variable() {
        global.global().set_constant(false);
        // Or it would have the address of the next one.
        if ir.size_of(global.value_type()) == 0 {
            global.set_initializer(ir.int(8, 0));
        }
    }
}

pub fn add<'c>(
    ir: &Ir<'c>,
    rows: Vec<Row<'c>>,
    module: &mut RuntimeModule,
    role: Role,
    is_eager: bool,
) -> Result<()> {
    rows.iter().for_each(|row| module.needs.include(row));
    let header = Header { runtime: module.runtime, priority: module.priority.into(), role, is_eager };
    let image = (role != Role::RdcUnit).then(|| module.image(ir));
    let name = module.temporary_name(&format!("table.{}", module.tables.len()));
    table::define(ir, &name, &Table { header, image, rows })?;
    module.tables.push(name);
    Ok(())
}
