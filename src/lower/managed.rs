//! The one lowering of managed variables, for CUDA and HIP host code, Fortran, and AMDGPU device code.
//!
//! ```c
//! __managed__ int x = 1;  x++;    // becomes
//! int x.managed = 1, *x;  (*x)++; // and the runtime sets x
//! ```

use super::globals::without_red_zone;
use crate::abi::names::INITIAL_SUFFIX;
use crate::llvm::{Ir, Value};

/// Whether this looks like the pointer of a lowered variable.
pub fn is_pointer(variable: Value<'_>) -> bool {
    let ty = without_red_zone(variable).map_or(variable.value_type(), Value::ty);
    variable.global().is_externally_initialized() && ty.is_pointer()
}

/// `x`, given `x.managed`.
pub fn pointer_beside<'c>(ir: &Ir<'c>, initial: Value<'c>) -> Option<Value<'c>> {
    ir.variable(initial.name_bytes().strip_suffix(INITIAL_SUFFIX.as_bytes())?)
        .filter(|&pointer| is_pointer(pointer))
}

/// Renames `x` to `x.managed`, and adds the pointer `x`. A comdat keeps its name.
pub fn add_pointer<'c>(ir: &Ir<'c>, variable: Value<'c>) -> Value<'c> {
    let name = variable.name_bytes();
    variable.set_name(variable.name_with(INITIAL_SUFFIX));
    let pointer = ir.add_variable(name, variable.ty(), variable.ty().address_space());
    bind_like(pointer, variable);
    if variable.is_defined() {
        variable.move_debug_info_behind(pointer);
    }
    pointer
}

/// Defines the pointer if this unit defines the variable, and otherwise declares it.
pub fn bind_like<'c>(pointer: Value<'c>, variable: Value<'c>) {
    pointer.global().set_externally_initialized(true);
    pointer.global().set_alignment(8);
    pointer.copy_binding_from(variable);
    if variable.is_defined() {
        pointer.set_initializer(pointer.value_type().zero());
    } else if !pointer.global().is_declaration() || !variable.global().is_declaration() {
        pointer.remove_definition();
    }
}

/// Removes a variable whose uses are redirected. Lists that kept it alive keep its pointer.
pub fn remove<'c>(variable: Value<'c>, pointer: Value<'c>) {
    variable.replace_uses_with(pointer);
    variable.erase();
}
