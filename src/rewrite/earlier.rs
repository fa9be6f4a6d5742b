//! Removes an earlier registration, and the scaffolding of fatlink's header.
//!
//! Nothing in IR says which globals a compiler has generated for its registration. The scan knows the
//! roots: constructors, offload entries and tables. What they lead to is erased if it has a generated
//! name and nothing else uses it, so a wrong guess can leave dead code behind, but never removes live code.

use super::module::{ImageSource, RuntimeModule};
use super::{flang, patch};
use crate::abi::runtime::Runtime;
use crate::abi::{record, table};
use crate::image::OFFLOAD_SECTION;
use crate::llvm::{Builder, Ir, Value};
use crate::lower::globals::{c_string, erase_unused, is_named};
use crate::lower::marks;
use crate::options::ManagedInit;
use crate::scan::{Row, Scan};
use crate::support::error::{Diagnostic, Error, Result};
use foldhash::HashSet;
use inkwell::module::Linkage;

/// What the header's constructor calls.
const HEADER_GUARD: &str = "__fatlink_run_this_unit_through_fatlink";

pub(super) fn remove<'c>(
    ir: &Ir<'c>,
    scan: &Scan<'c>,
    rows: &[Row<'c>],
    module: &RuntimeModule,
    mode: ManagedInit,
) -> Result<()> {
    if scan.is_finished() {
        redirect_finished_code(ir, module, mode)?;
    }
    let mut roots = scan.earlier.globals.clone();
    // flang's own constructor stays, and lets go of its image later.
    if scan.flang.is_none() {
        roots.extend(scan.earlier.images.iter().filter(|image| image.is_global()));
    }
    roots.extend(ir.globals().filter(|&global| is_stale_copy(global, scan.earlier.is_relocatable)));
    for call in ir.function(HEADER_GUARD).map_or_else(Vec::new, Value::calls) {
        roots.extend([call.function(), call.callee().expect("it is a call")]);
        call.erase();
    }
    marks::remove(ir);
    ir.remove_constructors(&roots.iter().copied().filter(|root| root.is_function()).collect::<Vec<_>>());
    let root_set: HashSet<_> = roots.iter().copied().collect();
    ir.stop_keeping(|global| root_set.contains(&global));
    // A table refers to itself.
    table::all_in_ir(ir).into_iter().for_each(Value::remove_definition);

    let needed: HashSet<_> =
        rows.iter().flat_map(|row| [Some(row.key), row.initial, row.once]).flatten().collect();
    let still_used =
        erase_unused(&roots, |global| !needed.contains(&global) && is_generated(global, module.runtime));
    still_used.iter().for_each(|&global| tombstone(ir, global, module.runtime));
    erase_unused(&still_used, |_| false);
    Ok(())
}

/// Whether a global holds the unregistered unit, or device code that is now taken care of.
fn is_stale_copy(global: Value<'_>, is_relocatable: bool) -> bool {
    let from_embed_bitcode = is_named(global, "llvm.embedded.module") || is_named(global, "llvm.cmdline");
    // clang's old CUDA driver exports its wrapper under this name, for nvlink.
    let is_wrapper_alias = global.name_starts_with("__fatbinwrap");
    // Without -fgpu-rdc, what is in this section is OpenMP's.
    let is_relocatable_code = is_relocatable && global.section() == OFFLOAD_SECTION.as_bytes();
    from_embed_bitcode || is_wrapper_alias || is_relocatable_code || is_named(global, record::SYMBOL)
}

/// Compilers name a registration's functions and variables after the runtime, as `__cuda_module_dtor`.
/// Beyond those it has only the names of its entries, and the declaration of `atexit`.
fn is_generated(global: Value<'_>, runtime: &Runtime) -> bool {
    let is_text = global.is_local() && c_string(global).is_some();
    is_text || global.name_starts_with(runtime.prefix) || global.name_bytes() == b"atexit"
}

/// Sanitizers and profilers keep parts of a registration alive. Those must no longer use symbols that
/// nothing defines, nor pass for an image.
fn tombstone<'c>(ir: &Ir<'c>, global: Value<'c>, runtime: &Runtime) {
    if global.is_function() && global.is_local() {
        global.clear_body();
        Builder::body_of(ir, global).unreachable();
    } else if global.is_variable()
        && [runtime.wrapper_section, runtime.image_section]
            .iter()
            .any(|name| name.as_bytes() == global.section())
    {
        global.set_section("");
        global.global().set_constant(false);
        global.set_initializer(global.value_type().zero());
        global.hide(Linkage::Internal);
    }
}

/// Points code that fatlink generated earlier at the new module, and moves it to the new priority.
fn redirect_finished_code(ir: &Ir<'_>, module: &RuntimeModule, mode: ManagedInit) -> Result<()> {
    let handle = module.runtime.symbol("gpubin_handle");
    let is_shared = |variable: Value<'_>| variable.name().starts_with(record::MODULE_SYMBOL_PREFIX);
    let handles: Vec<_> =
        ir.variables().filter(|&variable| is_named(variable, &handle) || is_shared(variable)).collect();
    let [old] = handles[..] else {
        let message = format!("{}: fatlink has already registered several modules in this file", ir.name);
        return Err(Diagnostic::new(message)
            .help("give it without --device, or start from the units that it was made of")
            .into());
    };
    if is_shared(old) != matches!(module.image_source, ImageSource::DeviceLink(_)) {
        return Err(registered_otherwise(ir, is_shared(old)));
    }
    let new = module.handle_symbol(ir);
    if new != old {
        ir.stop_keeping(|global| global == old);
        old.replace_uses_with(new);
        old.erase();
    }
    for (name, stage) in [
        (flang::CONSTRUCTOR, 0),
        (flang::ALLOCATOR_CONSTRUCTOR, 0),
        (flang::INIT_CONSTRUCTOR, 1),
        (patch::CONSTRUCTOR, 2),
    ] {
        for function in ir.constructors().into_iter().filter(|&function| is_named(function, name)) {
            ir.remove_constructors(&[function]);
            if mode != ManagedInit::Lazy || name != flang::INIT_CONSTRUCTOR {
                ir.add_constructor(module.priority + stage, function);
            }
        }
    }
    Ok(())
}

pub fn registered_otherwise(ir: &Ir<'_>, with_rdc: bool) -> Error {
    let way = if with_rdc { "with" } else { "without" };
    let message = format!("{}: fatlink has already registered this unit {way} --rdc", ir.name);
    Diagnostic::new(message).help("start from the compiler's bitcode").into()
}
