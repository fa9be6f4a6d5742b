//! What device IR needs before it is compiled.

use crate::check::without_unit_id;
use crate::error::{Diagnostic, Result};
use crate::image::Vendor;
use crate::llvm::{Ir, Machine, Value, demangle};
use crate::options::Codegen;
use crate::rewrite::{managed, patch, redirect, supersede};
use crate::scan;
use foldhash::HashSet;

const ANNOTATIONS: &str = "nvvm.annotations";
const GLOBAL_ADDRESS_SPACE: u32 = 1;

/// Returns whether anything changed.
pub fn mend(ir: &Ir<'_>, vendor: Vendor) -> Result<bool> {
    Ok(rejoin_statics(ir)
        | declare_kernels(ir, vendor)
        | mark_managed(ir, vendor)?
        | drop_device_queries(ir)?)
}

/// The globals that `!nvvm.annotations` gives this key.
pub fn annotated<'c>(ir: &Ir<'c>, key: &str) -> HashSet<Value<'c>> {
    let has_key = |node: &Vec<Option<Value<'c>>>| {
        node.iter().skip(1).flatten().any(|operand| operand.metadata_text() == key.as_bytes())
    };
    ir.named_metadata(ANNOTATIONS).into_iter().filter(has_key).filter_map(|node| *node.first()?).collect()
}

/// clang 22 adds the unit's id to a static that host code names, but kernels that it emitted before
/// then still use a declaration under the old name.
fn rejoin_statics(ir: &Ir<'_>) -> bool {
    let is_stale = |stale: &Value<'_>, definition: Value<'_>| {
        !stale.is_defined() && stale.ty().address_space() == definition.ty().address_space()
    };
    let mut is_changed = false;
    for definition in ir.variables().filter(|variable| variable.is_defined()).collect::<Vec<_>>() {
        if let Some(stale) =
            ir.variable(without_unit_id(&definition.name())).filter(|stale| is_stale(stale, definition))
        {
            stale.replace_uses_with(definition);
            stale.erase();
            is_changed = true;
        }
    }
    is_changed
}

/// clang lists other units' kernels that host code launches, but declares them as device functions,
/// which nvlink refuses.
fn declare_kernels(ir: &Ir<'_>, vendor: Vendor) -> bool {
    let mut declared = ir.list(patch::USED_EXTERNAL);
    declared.retain(|global| vendor == Vendor::Nvidia && global.is_function() && !global.is_gpu_kernel());
    declared.iter().for_each(|function| function.make_ptx_kernel());
    !declared.is_empty()
}

fn mark_managed(ir: &Ir<'_>, vendor: Vendor) -> Result<bool> {
    let mut variables = scan::managed::marked(ir);
    if variables.is_empty() {
        return Ok(false);
    }
    if let Some(variable) =
        variables.iter().find(|variable| variable.ty().address_space() != GLOBAL_ADDRESS_SPACE)
    {
        let message =
            format!("{}: managed variable `{}` is not in global memory", ir.name, demangle(&variable.name()));
        return Err(Diagnostic::new(message)
            .help("a managed variable cannot be const, __constant__ or __shared__")
            .into());
    }
    supersede::remove_marks(ir);
    match vendor {
        // nvlink wants declarations marked too.
        Vendor::Nvidia => {
            variables.into_iter().for_each(|variable| ir.annotate(ANNOTATIONS, variable, "managed"))
        }
        Vendor::Amd => {
            // The host never names one that clang has left local, so no one would set its pointer.
            variables.retain(|variable| !variable.is_local());
            lower(ir, &variables)?;
        }
    }
    Ok(true)
}

fn lower<'c>(ir: &Ir<'c>, variables: &[Value<'c>]) -> Result<()> {
    drop_promoted_constants(ir, variables);
    if let Some(holder) = patch::holders(ir, variables).0.first() {
        let message = format!(
            "{}: the initialiser of `{}` holds the address of a managed variable",
            ir.name,
            demangle(&holder.name())
        );
        return Err(Diagnostic::new(message)
            .help("HIP sets that address only at run time; assign it in a kernel")
            .into());
    }
    let mut halves = Vec::new();
    let pairs: Vec<_> =
        variables.iter().map(|&variable| (variable, managed::add_pointer(ir, variable))).collect();
    redirect::redirect(ir, &pairs);
    for (variable, pointer) in pairs {
        if variable.is_defined() {
            halves.extend([variable, pointer]);
        } else {
            managed::remove(variable, pointer);
        }
    }
    ir.keep(&halves);
    Ok(())
}

/// clang copies the host's `const` globals to the device in case a kernel reads them. Those that hold
/// one of these addresses cannot work there, which matters only if one does.
fn drop_promoted_constants<'c>(ir: &Ir<'c>, variables: &[Value<'c>]) {
    let (mut constants, mut held) = (Vec::new(), variables.to_vec());
    while !held.is_empty() {
        held = patch::holders(ir, &held).0;
        held.retain(|holder| {
            holder.is_variable() && holder.global().is_constant() && !constants.contains(holder)
        });
        constants.extend(&held);
    }
    ir.stop_keeping(|global| constants.contains(&global));
    supersede::erase_unused(&constants, |_| false);
}

/// flang guards host-only clean-up with this query, also in the device copy of a procedure.
fn drop_device_queries(ir: &Ir<'_>) -> Result<bool> {
    let Some(query) = ir.function(scan::flang::DEVICE_IS_ACTIVE) else { return Ok(false) };
    for call in query.calls() {
        if !call.is_unused() {
            call.replace_uses_with(call.ty().zero());
        }
        call.erase();
    }
    let pipeline = "function(sroa,sccp,simplifycfg,adce),globaldce,strip-dead-prototypes";
    Machine::for_device(ir, "", "", &Codegen::default())?.run_passes(ir, pipeline)?;
    Ok(true)
}
