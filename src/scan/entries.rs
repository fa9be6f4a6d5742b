//! The offload entries of a unit compiled with `-fgpu-rdc`.

use super::{Found, Scan, managed, stubs};
use crate::error::Result;
use crate::inventory::Kind;
use crate::llvm::{Ir, Value};
use crate::offload_entry::{self, Field, Layout};
use crate::runtime::Runtime;

/// The entry that a variable is, with the layout that it has.
pub fn decode<'c>(variable: Value<'c>) -> Option<(&'static Runtime, &'static Layout, Found<'c>)> {
    let value = variable.initializer()?;
    let field = |field: Field| value.element(field.index);
    let name = |layout: &Layout| String::from_utf8(super::c_string(field(layout.name)?)?.to_vec()).ok();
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
    let found = match layout.aux.and_then(field) {
        Some(pointer) if entry.kind == Kind::Managed => {
            Found { initial: Some(address), ..Found::new(entry, pointer.without_casts()) }
        }
        _ => Found::new(entry, address),
    };
    Some((runtime, layout, found))
}

pub(super) fn scan<'c>(ir: &Ir<'c>, scan: &mut Scan<'c>) -> Result<()> {
    for variable in ir.variables() {
        let Some((runtime, _, mut found)) = decode(variable) else { continue };
        if found.entry.kind == Kind::Managed && found.initial.is_none() {
            // LLVM 19 lists only the initial value.
            found.initial = Some(found.key);
            found.key = managed::pointer_beside(ir, found.key).unwrap_or(found.key);
        }
        scan.use_runtime(ir, runtime)?;
        scan.is_relocatable = true;
        scan.superseded.push(variable);
        scan.add(found);
    }
    Ok(())
}
