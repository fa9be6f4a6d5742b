//! Refuses what `flang -x cuda` makes. The driver skips the CUDA passes, so kernels silently stay host
//! functions, and the device side is a copy of the host's with no entry.

use super::THREAD_INDEX;
use crate::abi::inventory::Kind;
use crate::abi::runtime::CUDA;
use crate::image::{Listing, OFFLOAD_SYMBOL, SymbolKind};
use crate::llvm::{Ir, Value};
use crate::scan::Row;
use crate::support::error::{Diagnostic, Result};

/// The CUDA passes leave this type description out of the device code.
const DIM3_DESCRIPTION: &str = "_QM__fortran_builtinsEXdtX__builtin_dim3";

pub fn refuse_host(ir: &Ir<'_>) -> Result<()> {
    if ir.variable(THREAD_INDEX).is_some_and(|variable| !variable.is_unused()) {
        return refuse(ir, "host code reads `threadIdx`");
    }
    if ir.variable(OFFLOAD_SYMBOL).is_some() {
        return refuse(ir, "it holds the image that flang's driver makes, which has no kernels");
    }
    Ok(())
}

pub fn refuse_device_code(ir: &Ir<'_>, catalogue: &[Listing]) -> Result<()> {
    let has_kernel =
        |listing: &Listing| listing.symbols.values().any(|symbol| symbol.kind == SymbolKind::Kernel);
    if catalogue.iter().any(|listing| listing.symbols.contains_key(DIM3_DESCRIPTION))
        && !catalogue.iter().any(has_kernel)
    {
        return refuse(ir, "the device code is a copy of the host code, without any kernel");
    }
    Ok(())
}

pub fn refuse_kernels(ir: &Ir<'_>, rows: &[Row<'_>]) -> Result<()> {
    let is_fortran_kernel = |row: &&Row<'_>| {
        row.entry.kind == Kind::Kernel && row.key.is_function() && row.entry.name == row.key.name()
    };
    match rows.iter().filter(is_fortran_kernel).find(|kernel| has_fortran_body(kernel.key)) {
        Some(kernel) => {
            refuse(ir, &format!("the kernel `{}` is an ordinary host function", kernel.entry.name))
        }
        None => Ok(()),
    }
}

/// An empty stub at most spills its arguments. One of clang's, with an `asm` label, has no Fortran in it.
fn has_fortran_body(function: Value<'_>) -> bool {
    let is_launch = |instruction: Value<'_>| {
        instruction.callee().is_some_and(|callee| CUDA.launchers.contains(&&*callee.name()))
    };
    let is_spill = |instruction: Value<'_>| {
        instruction.is_store() && instruction.operand(1).is_some_and(Value::is_alloca)
    };
    !function.instructions().any(is_launch)
        && !function
            .instructions()
            .all(|instruction| instruction.is_return() || instruction.is_alloca() || is_spill(instruction))
}

fn refuse(ir: &Ir<'_>, sign: &str) -> Result<()> {
    Err(Diagnostic::new(format!("{}: flang's CUDA passes have not run on this unit", ir.name))
        .note(sign)
        .help("`flang -x cuda` alone leaves kernels as host functions; compile with `fatlink cc flang` or cuf-to-ir")
        .into())
}
