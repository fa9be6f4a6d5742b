//! The registration that clang has already emitted. Only its own constructor is followed: a program
//! may call the same runtime functions for modules that it loads itself.

use super::{Found, Scan, device_name};
use crate::error::{Diagnostic, Result};
use crate::inventory::{Entry, Kind};
use crate::llvm::{Ir, Value};
use crate::runtime::{self, Argument, Runtime};

/// Whether a global has this name, apart from the number that linking adds.
pub fn is_named(global: Value<'_>, name: &str) -> bool {
    global.name_bytes().strip_prefix(name.as_bytes()).is_some_and(|rest| rest.is_empty() || rest[0] == b'.')
}

/// The local functions and variables that a global leads to, and the declarations that they use.
pub fn reachable<'c>(root: Value<'c>, follow: impl Fn(Value<'c>) -> bool) -> Vec<Value<'c>> {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    let mut seen = foldhash::HashSet::default();
    while let Some(value) = pending.pop() {
        if !value.is_constant() || value.operand_count() == 0 && !value.is_global() || !seen.insert(value) {
            continue;
        }
        if value.is_global() {
            found.push(value);
            if value != root && !follow(value) {
                continue;
            }
        }
        if value.is_function() {
            pending.extend(value.instructions().flat_map(Value::operands));
        } else {
            pending.extend(value.operands());
        }
    }
    found
}

pub(super) fn scan<'c>(ir: &Ir<'c>, scan: &mut Scan<'c>) -> Result<()> {
    let constructors = ir.constructors();
    for runtime in runtime::ALL {
        let name = runtime.symbol("module_ctor");
        for &constructor in constructors.iter().filter(|&&function| is_named(function, &name)) {
            scan.use_runtime(ir, runtime)?;
            scan.superseded.push(constructor);
            for global in
                reachable(constructor, |global| global.name_bytes().starts_with(runtime.prefix.as_bytes()))
            {
                let name = global.name();
                if global.is_function() && name.starts_with(runtime.prefix) {
                    scan.is_relocatable |= name.starts_with("__cudaRegisterLinkedBinary");
                    global
                        .instructions()
                        .try_for_each(|instruction| read_call(ir, runtime, instruction, scan))?;
                } else if name.starts_with(&runtime.symbol("gpubin_handle")) {
                    scan.is_relocatable |= !global.is_local();
                }
                scan.embedded.extend(super::wrapped_image(runtime, global));
            }
        }
    }
    Ok(())
}

fn read_call<'c>(
    ir: &Ir<'c>,
    runtime: &'static Runtime,
    instruction: Value<'c>,
    scan: &mut Scan<'c>,
) -> Result<()> {
    let Some(callee) = instruction.callee() else { return Ok(()) };
    let Some(call) = runtime.calls.iter().find(|call| call.function.as_bytes() == callee.name_bytes()) else {
        return Ok(());
    };
    let values = instruction.arguments();
    let unreadable =
        || Diagnostic::new(format!("{}: cannot read the arguments of a call of {}", ir.name, call.function));
    // clang gives CUDA's call for managed variables HIP's arguments.
    let forms = [runtime].into_iter().chain(runtime::ALL).filter_map(|runtime| runtime.call_for(call.kind));
    let form =
        forms.map(|call| call.arguments).find(|form| form.len() == values.len()).ok_or_else(unreadable)?;
    let value = |wanted| {
        form.iter().position(|&argument| argument == wanted).map(|index| values[index].without_casts())
    };
    let number = |wanted| value(wanted).map_or(Ok(0), |value| value.as_int().ok_or_else(unreadable));

    let name = value(Argument::Name).and_then(super::c_string).ok_or_else(unreadable)?;
    let key = value(Argument::Key).filter(|key| key.is_global()).ok_or_else(unreadable)?;
    let size = match call.kind {
        Kind::Surface | Kind::Texture => ir.size_of(key.value_type()),
        _ => number(Argument::Size)?,
    };
    let entry = Entry {
        constant: (number(Argument::Constant)? != 0).then_some(true),
        normalised: number(Argument::Normalised)? != 0,
        data: number(Argument::Data)? as u32,
        ..Entry::new(device_name(ir, name)?, call.kind, size)
    };
    let initial = value(Argument::Initial).filter(|initial| initial.is_variable());
    scan.add(Found { initial, ..Found::new(entry, key) });
    Ok(())
}
