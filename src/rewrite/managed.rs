//! The one lowering of managed variables, for CUDA and HIP host code, Fortran, and AMDGPU device code.
//!
//! ```c
//! __managed__ int x = 1;  x++;    // becomes
//! int x.managed = 1, *x;  (*x)++; // and the runtime sets x
//! ```

use super::home::Module;
use super::{patch, redirect, speculation};
use crate::error::{Diagnostic, Result};
use crate::image::Listing;
use crate::llvm::{Ir, Value, demangle};
use crate::scan::Scan;
use crate::scan::managed::INITIAL_SUFFIX;
use foldhash::HashMap;
use inkwell::module::Linkage;

/// Lowers the host's variables that fatlink's header marks.
pub(super) fn lower_marked<'c>(
    ir: &Ir<'c>,
    scan: &mut Scan<'c>,
    module: &Module,
    catalogue: &[Listing],
) -> Result<()> {
    let variables = std::mem::take(&mut scan.to_lower);
    patch::set_addresses_at_run_time(ir, &variables, module)?;
    if module.runtime.initialisation.is_some() {
        speculation::undo(ir, &variables);
    }
    // cudart takes initial values from the image, and the host's copy could be gigabytes.
    let keeps_copy = module.runtime.needs_initial_values();
    let pairs: Vec<_> = variables.iter().map(|&variable| (variable, add_pointer(ir, variable))).collect();
    let pointers: HashMap<_, _> = pairs.iter().copied().collect();
    for found in &mut scan.found {
        let Some(&pointer) = pointers.get(&found.key) else { continue };
        if keeps_copy {
            take_initial_value(ir, found.key, &found.entry.name, catalogue)?;
            found.initial = Some(found.key);
        }
        found.key = pointer;
    }
    redirect::redirect(ir, &pairs);
    for (variable, pointer) in pairs {
        scan.managed_pointers.push(pointer);
        if !keeps_copy || !variable.is_defined() {
            remove(variable, pointer);
        }
    }
    Ok(())
}

/// In HIP, a unit that knows another's `x` to be managed has a weak reference to `x.managed`. The
/// device link takes `x` without it for a plain use.
pub(super) fn mark_declarations<'c>(ir: &Ir<'c>, pointers: &[Value<'c>]) {
    let declared = pointers.iter().filter(|pointer| !pointer.is_defined() && !pointer.is_unused());
    let mark = |pointer: &Value<'c>| {
        let name = pointer.name_with(INITIAL_SUFFIX);
        let mark = ir.variable(&name).unwrap_or_else(|| ir.add_variable(&name, ir.int_type(8), 0));
        mark.global().set_linkage(Linkage::ExternalWeak);
        mark
    };
    ir.keep(&declared.map(mark).collect::<Vec<_>>());
}

/// Renames `x` to `x.managed`, and adds the pointer `x`. A comdat keeps its name.
pub fn add_pointer<'c>(ir: &Ir<'c>, variable: Value<'c>) -> Value<'c> {
    let name = variable.name_bytes().to_vec();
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

/// The host's copy of a device variable is `undef`, but HIP's runtime initialises the variable from it.
fn take_initial_value<'c>(ir: &Ir<'c>, variable: Value<'c>, name: &str, catalogue: &[Listing]) -> Result<()> {
    let Some(bytes) = catalogue.iter().find_map(|listing| listing.symbols.get(name)?.initial.as_ref()) else {
        let message = format!(
            "{}: the device code does not give the initial value of managed variable `{}`",
            ir.name,
            demangle(name)
        );
        return Err(Diagnostic::new(message)
            .help("give device code that fatlink can read, and assign any address at run time, or declare this variable with clang's own __attribute__((managed))")
            .into());
    };
    let ty = variable.value_type();
    variable.set_initializer(if bytes.is_empty() {
        ty.zero()
    } else {
        ir.constant_with_bytes(ty, &bytes.contents()?)
    });
    Ok(())
}
