//! What device IR needs before it is compiled.

use super::kernel_attributes;
use super::toolchain::Toolchain;
use crate::abi::names::{DEVICE_IS_ACTIVE, without_unit_id};
use crate::llvm::{Ir, Machine, Value, demangle};
use crate::lower::marks;
use crate::options::Codegen;
use crate::support::error::{Diagnostic, Error, Result};
use foldhash::HashSet;

pub const ANNOTATIONS: &str = "nvvm.annotations";
const GLOBAL_ADDRESS_SPACE: u32 = 1;

/// Returns whether anything changed.
pub fn apply(ir: &Ir<'_>, toolchain: &dyn Toolchain) -> Result<bool> {
    Ok(rejoin_statics(ir)
        | toolchain.fix_up(ir)
        | mark_managed(ir, toolchain)?
        | drop_device_queries(ir)?
        | kernel_attributes::add_to_ir(ir)?)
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

fn mark_managed(ir: &Ir<'_>, toolchain: &dyn Toolchain) -> Result<bool> {
    let variables = marks::marked(ir);
    if variables.is_empty() {
        return Ok(false);
    }
    if let Some(variable) =
        variables.iter().find(|variable| variable.ty().address_space() != GLOBAL_ADDRESS_SPACE)
    {
        return Err(not_in_global_memory(&ir.name, &variable.name()));
    }
    marks::remove(ir);
    toolchain.make_managed(ir, variables)?;
    Ok(true)
}

pub fn not_in_global_memory(file: &str, variable: &str) -> Error {
    Diagnostic::new(format!("{file}: managed variable `{}` is not in global memory", demangle(variable)))
        .help("a managed variable cannot be const, __constant__ or __shared__")
        .into()
}

/// flang guards host-only clean-up with this query, also in the device copy of a procedure.
fn drop_device_queries(ir: &Ir<'_>) -> Result<bool> {
    let Some(query) = ir.function(DEVICE_IS_ACTIVE) else { return Ok(false) };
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
