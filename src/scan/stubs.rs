//! clang's kernel stubs. A stub is a function that hands its own key to the launch call; its name
//! proves nothing, and an optimised caller holds a copy of that call with another function's key.

use super::{Row, Rows, arguments, entry_named_as, stub_name};
use crate::abi::inventory::Kind;
use crate::abi::runtime::{self, Runtime};
use crate::llvm::{Ir, Value};
use crate::lower::globals::without_red_zone;
use crate::support::error::Result;
use foldhash::HashMap;

#[derive(Clone, Copy)]
pub struct Stub<'c> {
    pub runtime: &'static Runtime,
    pub function: Value<'c>,
    /// The function itself, or a handle that points to it.
    pub key: Value<'c>,
    /// The call whose first argument is the key.
    pub launch: Value<'c>,
}

/// The function behind a kernel's key.
pub fn function_of(key: Value<'_>) -> Option<Value<'_>> {
    without_red_zone(key).or(Some(key)).filter(|function| function.is_function())
}

/// The stubs that the module defines, in its order.
pub fn all<'c>(ir: &Ir<'c>) -> Vec<Stub<'c>> {
    let mut stubs = HashMap::default();
    for runtime in runtime::ALL {
        for launch in runtime.launchers.iter().filter_map(|name| ir.function(name)).flat_map(Value::calls) {
            let function = launch.function();
            if let Some(key) = launch.operand(0).filter(|&key| function_of(key) == Some(function)) {
                stubs.insert(function, Stub { runtime, function, key, launch });
            }
        }
    }
    ir.functions()
        .filter_map(|function| stubs.remove(&function))
        .filter(|stub| stub.function.is_defined())
        .collect()
}

pub(super) fn scan<'c>(ir: &Ir<'c>, rows: &mut Rows<'c>) -> Result<()> {
    for stub in all(ir) {
        rows.use_runtime(ir, stub.runtime)?;
        if !rows.has(stub.key) {
            let mut entry = entry_named_as(ir, stub.key, Kind::Kernel, 0)?;
            if stub.key == stub.function {
                entry.name = stub_name::kernel_name(&entry.name);
            }
            rows.add(Row::new(entry, stub.key));
        }
        if let Some(entry) = rows.entry_mut(stub.key) {
            entry.arguments = arguments::sizes(ir, stub);
            entry.location = stub.function.source_location().or_else(|| launch_location(stub));
        }
    }
    Ok(())
}

/// HIP's stubs have no debug information, but the code that uses them does.
fn launch_location(stub: Stub<'_>) -> Option<String> {
    let uses =
        [stub.key, stub.function].into_iter().flat_map(Value::users).filter(|user| user.is_instruction());
    uses.filter_map(Value::source_location).min().map(|place| format!("{place}, where it is used"))
}
