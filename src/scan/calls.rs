//! The registration that clang has already emitted. Only its own constructor is followed: a program
//! may call the same runtime functions for modules that it loads itself.

use super::{Earlier, Row, Rows, device_name, wrapped_image};
use crate::abi::inventory::{Entry, Kind};
use crate::abi::runtime::{self, Argument, Runtime};
use crate::llvm::{Ir, Value};
use crate::lower::globals::{c_string, is_named, reachable};
use crate::support::error::{Diagnostic, Result};

pub(super) fn scan<'c>(ir: &Ir<'c>, rows: &mut Rows<'c>) -> Result<Earlier<'c>> {
    let mut earlier = Earlier::default();
    for runtime in runtime::ALL {
        let name = runtime.symbol("module_ctor");
        for constructor in ir.constructors().into_iter().filter(|&function| is_named(function, &name)) {
            rows.use_runtime(ir, runtime)?;
            earlier.globals.push(constructor);
            for global in reachable(constructor, |global| global.name_starts_with(runtime.prefix)) {
                if global.is_function() && global.name_starts_with(runtime.prefix) {
                    earlier.is_relocatable |= global.name_starts_with("__cudaRegisterLinkedBinary");
                    global
                        .instructions()
                        .try_for_each(|instruction| read_call(ir, runtime, instruction, rows))?;
                } else if global.name_starts_with(&runtime.symbol("gpubin_handle")) {
                    earlier.is_relocatable |= !global.is_local();
                }
                earlier.images.extend(wrapped_image(runtime, global));
            }
        }
    }
    Ok(earlier)
}

fn read_call<'c>(
    ir: &Ir<'c>,
    runtime: &'static Runtime,
    instruction: Value<'c>,
    rows: &mut Rows<'c>,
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

    let name = value(Argument::Name).and_then(c_string).ok_or_else(unreadable)?;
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
    rows.add(Row { initial, ..Row::new(entry, key) });
    Ok(())
}
