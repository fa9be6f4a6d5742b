//! Writes the finished IR in the form that was asked for.

mod embed;
mod parts;
mod stream;

pub use embed::{Embedded, fill};

use crate::llvm::{Ir, Machine, bitcode_of};
use crate::options::{Codegen, Emit};
use crate::support::blob::{Blob, Pieces};
use crate::support::error::{Diagnostic, Result};
use crate::support::jobs::Jobs;

pub struct Output {
    pub contents: Pieces,
    pub split_dwarf: Option<Vec<u8>>,
    pub warnings: Vec<Diagnostic>,
}

pub fn emit(
    ir: &Ir<'_>,
    embedded: Vec<Embedded>,
    form: Emit,
    codegen: &Codegen,
    jobs: &Jobs,
) -> Result<Output> {
    let in_memory = |bytes| Pieces::from(Blob::new("the output", bytes));
    let serialised =
        |bytes| Ok(Output { contents: in_memory(bytes), split_dwarf: None, warnings: Vec::new() });
    let sections = if form == Emit::Object {
        embed::reserve(ir, embedded)?
    } else {
        fill(ir, embedded).map(|()| Vec::new())?
    };
    match form {
        Emit::Ir => serialised(ir.to_text()),
        Emit::Bitcode => serialised(bitcode_of(ir.inkwell())),
        Emit::ThinBitcode => serialised(ir.to_thin_bitcode()),
        Emit::Object | Emit::Assembly => {
            let generated = if form == Emit::Object {
                parts::generate_object(ir, codegen, jobs)?
            } else {
                Machine::for_host(ir, codegen)?.generate(ir, true)?
            };
            let warnings = generated.warnings.into_iter().map(Diagnostic::new).collect();
            Ok(Output {
                contents: stream::into_object(generated.code, sections),
                split_dwarf: generated.split_dwarf,
                warnings,
            })
        }
    }
}
