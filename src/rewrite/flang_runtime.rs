//! `--builtin-cuf-runtime`: links in what the module uses of `cuf-runtime/`.

use crate::llvm::Ir;
use crate::scan::flang::{ENTRY_PREFIX, unknown_signature};
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Result};
use inkwell::module::Linkage;

const BITCODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/cuf-runtime.bc"));

/// Warns of the entries of flang's runtime that the module still lacks.
pub fn supply(ir: &mut Ir<'_>) -> Result<Vec<Diagnostic>> {
    let runtime = ir.parse_beside(&Blob::new("the built-in runtime", BITCODE.to_vec()))?;
    let mut lacking = Vec::new();
    for entry in ir
        .functions()
        .filter(|entry| entry.name().starts_with(ENTRY_PREFIX) && !entry.is_defined() && !entry.is_unused())
    {
        match runtime.function(entry.name_bytes()) {
            Some(builtin) if builtin.value_type() == entry.value_type() => {}
            Some(builtin) => return Err(unknown_signature(ir, entry, &builtin.value_type().text()).into()),
            None => lacking.push(entry.name()),
        }
    }
    let warning = Diagnostic::new(format!(
        "{}: these entries are not built in, and need flang's own CUDA runtime",
        ir.name
    ));
    make_mergeable(&runtime);
    ir.llvm_link(vec![runtime])?;
    lacking.sort();
    Ok(if lacking.is_empty() {
        Vec::new()
    } else {
        vec![lacking.into_iter().fold(warning, Diagnostic::note)]
    })
}

/// An object then gets only what it uses, and a program one copy of that. The variables stay visible, so
/// that a shared library has the program's default streams.
fn make_mergeable(runtime: &Ir<'_>) {
    for global in runtime.globals().filter(|global| global.is_defined() && !global.is_local()) {
        if global.is_function() {
            global.hide(Linkage::LinkOnceODR);
        } else {
            global.global().set_linkage(Linkage::LinkOnceODR);
        }
        runtime.give_own_comdat(global);
    }
}
