//! Managed variables: those that fatlink's header marks, and pairs that a compiler has lowered.

use super::{Found, Scan, entry_named_as, without_red_zone};
use crate::error::Result;
use crate::inventory::{Entry, Kind};
use crate::llvm::{Ir, Value};

/// The section and annotation of include/fatlink/managed.h.
pub const MARK: &str = "fatlink_managed";

/// `x.managed` holds the initial value of the variable that `x` points to.
pub const INITIAL_SUFFIX: &str = ".managed";

/// In CUDA, a unit calls `x.init` when it finds the pointer `x` null.
pub const INIT_SUFFIX: &str = ".init";

pub fn marked<'c>(ir: &Ir<'c>) -> Vec<Value<'c>> {
    ir.variables().filter(|variable| variable.section() == MARK.as_bytes()).collect()
}

fn is_pointer(variable: Value<'_>) -> bool {
    let ty = without_red_zone(variable).map_or(variable.value_type(), Value::ty);
    variable.global().is_externally_initialized() && ty.is_pointer()
}

/// `x`, given `x.managed`.
pub fn pointer_beside<'c>(ir: &Ir<'c>, initial: Value<'c>) -> Option<Value<'c>> {
    ir.variable(initial.name_bytes().strip_suffix(INITIAL_SUFFIX.as_bytes())?)
        .filter(|&pointer| is_pointer(pointer))
}

/// `is_listed` says that the compiler has listed all that needs registering.
pub(super) fn scan<'c>(ir: &Ir<'c>, scan: &mut Scan<'c>, is_listed: bool) -> Result<()> {
    let entry = |name: Value<'c>, variable: Value<'c>| -> Result<Entry> {
        let size = without_red_zone(variable).map_or(0, |value| ir.size_of(value.ty()));
        Ok(Entry { data: ir.alignment_of(variable), ..entry_named_as(ir, name, Kind::Managed, size)? })
    };

    for variable in marked(ir) {
        scan.to_lower.push(variable);
        if let Some(found) = scan.found_mut(variable) {
            found.entry.kind = Kind::Managed;
            found.entry.data = ir.alignment_of(variable);
        } else if !is_listed {
            scan.add(Found::new(entry(variable, variable)?, variable));
        }
    }
    for variable in ir.variables() {
        if let Some(pointer) = pointer_beside(ir, variable) {
            scan.managed_pointers.push(pointer);
            scan.add(Found { initial: Some(variable), ..Found::new(entry(pointer, variable)?, pointer) });
        } else if !variable.is_defined() && is_pointer(variable) {
            scan.managed_pointers.push(variable);
        } else if !variable.is_defined()
            && scan.flang.is_none()
            && variable.section() != MARK.as_bytes()
            && !variable.is_unused()
        {
            scan.plain_declarations.push(variable.name().into_owned());
        }
    }
    Ok(())
}
