//! Writes the finished module in the form that was asked for.

mod elf;
mod embed;
mod entries;
mod merge;
mod partition;
mod sections;
mod split;
mod stream;

pub use embed::{Embedded, fill};

use crate::blob::{Blob, Pieces};
use crate::error::{Diagnostic, Result};
use crate::llvm::{Ir, Machine, bitcode_of};
use crate::options::{Emit, Options};

pub struct Output {
    pub contents: Pieces,
    pub split_dwarf: Option<Vec<u8>>,
    pub warnings: Vec<Diagnostic>,
}

pub fn emit(ir: &Ir<'_>, embedded: Vec<Embedded>, form: Emit, options: &Options) -> Result<Output> {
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
                split::generate_object(ir, options)?
            } else {
                Machine::for_host(ir, &options.codegen)?.generate(ir, true)?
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
