//! Managed variables: those that fatlink's header marks, and pairs that a compiler has lowered.

use super::{Row, Rows, entry_named_as};
use crate::abi::inventory::{Entry, Kind};
use crate::llvm::{Ir, Value};
use crate::lower::globals::without_red_zone;
use crate::lower::managed::{is_pointer, pointer_beside};
use crate::lower::marks;
use crate::support::error::Result;

#[derive(Default)]
pub struct Variables<'c> {
    /// Those, defined or declared, that are still plain globals.
    pub marked: Vec<Value<'c>>,
    /// The pointers, defined or declared, of those that are lowered.
    pub pointers: Vec<Value<'c>>,
    /// Other units' variables that this one uses as ordinary globals, and that must not be managed.
    pub plain_declarations: Vec<String>,
}

/// `is_listed` says that the compiler has listed all that needs registering.
pub(super) fn scan<'c>(
    ir: &Ir<'c>,
    rows: &mut Rows<'c>,
    is_listed: bool,
    is_fortran: bool,
) -> Result<Variables<'c>> {
    let entry = |name: Value<'c>, variable: Value<'c>| -> Result<Entry> {
        let size = without_red_zone(variable).map_or(0, |value| ir.size_of(value.ty()));
        Ok(Entry { data: ir.alignment_of(variable), ..entry_named_as(ir, name, Kind::Managed, size)? })
    };

    let mut variables = Variables { marked: marks::marked(ir), ..Variables::default() };
    for &variable in &variables.marked {
        if let Some(listed) = rows.entry_mut(variable) {
            listed.kind = Kind::Managed;
            listed.data = ir.alignment_of(variable);
        } else if !is_listed {
            rows.add(Row::new(entry(variable, variable)?, variable));
        }
    }
    for variable in ir.variables() {
        if let Some(pointer) = pointer_beside(ir, variable) {
            variables.pointers.push(pointer);
            rows.add(Row { initial: Some(variable), ..Row::new(entry(pointer, variable)?, pointer) });
        } else if variable.is_defined() || marks::is_marked(variable) && !is_pointer(variable) {
            continue;
        } else if is_pointer(variable) {
            variables.pointers.push(variable);
        } else if !is_fortran && !variable.is_unused() {
            variables.plain_declarations.push(variable.name());
        }
    }
    Ok(variables)
}
