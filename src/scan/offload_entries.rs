//! The offload entries of a unit compiled with `-fgpu-rdc`.

use super::{Earlier, Row, Rows, stubs};
use crate::abi::inventory::Kind;
use crate::abi::offload_entry::{self, Field, Layout};
use crate::abi::runtime::Runtime;
use crate::llvm::{Ir, Value};
use crate::lower::globals::c_string;
use crate::lower::managed;
use crate::support::error::Result;

/// The offload entry that a variable is, with the layout that it has.
pub fn decode<'c>(variable: Value<'c>) -> Option<(&'static Runtime, &'static Layout, Row<'c>)> {
    let value = variable.initializer()?;
    let field = |field: Field| value.element(field.index);
    let name = |layout: &Layout| String::from_utf8(c_string(field(layout.name)?)?.to_vec()).ok();
    let (runtime, layout, mut entry) =
        offload_entry::decode(variable.section(), name, |number| field(number)?.as_int())?;
    let address = field(layout.address)?.without_casts();
    // An entry tells a kernel only by its size of 0, which a variable can have too.
    if entry.kind == Kind::Kernel
        && address.is_variable()
        && !address.value_type().is_pointer()
        && stubs::function_of(address).is_none()
    {
        entry.kind = Kind::Variable;
    }
    let row = match layout.aux.and_then(field) {
        Some(pointer) if entry.kind == Kind::Managed => {
            Row { initial: Some(address), ..Row::new(entry, pointer.without_casts()) }
        }
        _ => Row::new(entry, address),
    };
    Some((runtime, layout, row))
}

pub(super) fn scan<'c>(ir: &Ir<'c>, rows: &mut Rows<'c>) -> Result<Earlier<'c>> {
    let mut globals = Vec::new();
    for variable in ir.variables() {
        let Some((runtime, _, mut row)) = decode(variable) else { continue };
        if row.entry.kind == Kind::Managed && row.initial.is_none() {
            // LLVM 19 lists only the initial value.
            row.initial = Some(row.key);
            row.key = managed::pointer_beside(ir, row.key).unwrap_or(row.key);
        }
        rows.use_runtime(ir, runtime)?;
        rows.add(row);
        globals.push(variable);
    }
    Ok(Earlier { is_relocatable: !globals.is_empty(), globals, ..Earlier::default() })
}
