//! `--builtin-cuf-runtime`: the entries of flang's CUDA runtime that only forward to cudart.

use crate::llvm::Ir;
use crate::scan::flang::{ENTRY_PREFIX, unknown_signature};
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Result};

/// Links in the entries that the module uses, and lists those that it still lacks.
pub fn supply(ir: &mut Ir<'_>) -> Result<Vec<Diagnostic>> {
    let runtime =
        ir.parse_beside(&Blob::new("the built-in runtime", include_bytes!("flang_runtime.ll").to_vec()))?;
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
    ir.llvm_link(vec![runtime])?;
    lacking.sort();
    Ok(if lacking.is_empty() {
        Vec::new()
    } else {
        vec![lacking.into_iter().fold(warning, Diagnostic::note)]
    })
}
