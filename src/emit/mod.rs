//! Writes the finished IR in the form that was asked for.

mod embed;
mod parts;
mod stream;

pub use embed::{Embedded, fill};

use crate::abi::record::MODULE_SYMBOL_PREFIX;
use crate::llvm::{Ir, Machine, Value};
use crate::options::{Codegen, Emit};
use crate::support::blob::{Blob, Pieces};
use crate::support::error::{Diagnostic, Result};
use crate::support::jobs::Jobs;
use bstr::ByteSlice;

pub struct Output {
    pub contents: Pieces,
    pub split_dwarf: Option<Vec<u8>>,
    pub warnings: Vec<Diagnostic>,
}

/// Registered IR for another compiler, and the images that its output still lacks.
pub struct Draft {
    pub bitcode: Vec<u8>,
    /// The text of all its inline assembly.
    pub assembly: Vec<u8>,
    sections: Vec<stream::Section>,
    /// The true name of [`anonymous_module`].
    module_symbol: Option<String>,
}

impl Draft {
    /// Images stay outside the bitcode only if a plain object will be made of it.
    pub fn of(ir: &Ir<'_>, embedded: Vec<Embedded>, is_for_object: bool) -> Result<Self> {
        let sections = embed::place(ir, embedded, is_for_object)?;
        let module = ir.globals().find(|global| global.name_starts_with(MODULE_SYMBOL_PREFIX));
        let module = module.filter(|_| is_for_object);
        let module_symbol = module.map(Value::name);
        module.inspect(|module| module.set_name(anonymous_module()));
        let mut assembly = ir.module_assembly().to_vec();
        for instruction in ir.functions().flat_map(Value::instructions) {
            assembly.extend(instruction.inline_assembly().unwrap_or_default());
        }
        Ok(Self { bitcode: ir.to_exact_bitcode(), assembly, sections, module_symbol })
    }

    /// What the compiler has made of the bitcode, with the images.
    pub fn complete(self, mut compiled: Vec<u8>) -> Pieces {
        if let Some(name) = self.module_symbol {
            compiled = compiled.replace(anonymous_module(), name);
        }
        stream::into_object(compiled, self.sections)
    }
}

/// As long as a real module's symbol, but without the hash of the device code, so that the bitcode stays
/// the same after an edit of a kernel. No other name can share its end in a string table.
fn anonymous_module() -> String {
    format!("{MODULE_SYMBOL_PREFIX}{}", "?".repeat(16))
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
    let sections = embed::place(ir, embedded, form == Emit::Object)?;
    match form {
        Emit::Ir => serialised(ir.to_text()),
        Emit::Bitcode => serialised(ir.to_exact_bitcode()),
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
