//! Finds the compiles in which precompiled headers may have made a difference.

use super::lookups::words;
use super::{Precompiled, RENAMED};
use crate::cache::{Digest, Key, Reason};
use crate::llvm::{Ir, Value, demangle};
use crate::support::blob::Blob;
use bstr::ByteSlice;
use inkwell::context::Context;
use inkwell::module::Linkage;
use std::cell::LazyCell;
use std::collections::BTreeSet;

/// What a program cannot declare for the wrong side. On the host that includes all C functions.
const STANDARD_ON_THE_HOST: &[&str] = &["_ZNS", "_ZNKS", "_ZSt", "_Zd", "_Zn", "_ZN9__gnu_cxx"];
const STANDARD_ON_THE_DEVICE: &[&str] =
    &["llvm.", "__nvvm_", "__ockl_", "__oclc_", "__ocml_", "__assertfail", "vprintf"];
const DEVICE_NAMES: &[&str] = &["malloc", "free", "threadIdx", "blockIdx", "blockDim", "gridDim"];
/// Intrinsics for what device code may not have: arrays of variable length, `va_arg` and `try`.
const HOST_INTRINSICS: &[&str] = &["llvm.stacksave", "llvm.va_start", "llvm.eh."];
const SHARED_ADDRESS_SPACE: u32 = 3;

/// The job has to run again, without the headers.
pub struct Doubt {
    pub reason: Reason,
    /// The symbols that are beyond doubt if it then succeeds.
    symbols: Vec<Digest>,
}

impl From<Reason> for Doubt {
    fn from(reason: Reason) -> Self {
        Self { reason, symbols: Vec::new() }
    }
}

impl Precompiled<'_> {
    /// `ir` is what the front end has made. `keeps_ir` says whether some of it ends up in the output.
    pub fn examine(&self, ir: &Blob, is_device: bool, keeps_ir: bool) -> Result<(), Doubt> {
        let context = Context::create();
        let ir = Ir::parse_unverified(&context, ir).map_err(|_| "fatlink cannot read clang's IR")?;
        let mut strings = ir.variables().filter_map(|variable| variable.initializer()?.as_bytes());
        if strings.any(|text| self.is_shown_in(text)) {
            return Err(RENAMED.into());
        }
        if keeps_ir && ir.functions().any(has_source_offsets) {
            return Err("the output would hold other source offsets".into());
        }
        let symbols = self.unproven_symbols(&ir, is_device);
        if symbols.is_empty() {
            Ok(())
        } else {
            Err(Doubt { reason: "an inline function may use the other side", symbols })
        }
    }

    pub fn settle(&self, doubt: &Doubt) {
        for symbol in &doubt.symbols {
            self.cache.update_note(symbol, |_| ());
        }
    }

    /// An inline `__host__ __device__` function may use what only the other side has, as long as it is not
    /// emitted. clang holds the error back until then, and a precompiled header forgets it. In the IR such a
    /// use is an undefined symbol, so each of those must have passed one compile without the headers.
    fn unproven_symbols(&self, ir: &Ir<'_>, is_device: bool) -> Vec<Digest> {
        let undefined = ir.globals().filter(|global| global.global().is_declaration());
        let keyed = undefined.filter(|&global| !is_on_this_side(global, is_device)).map(|global| {
            (Key::new("proven").add(self.usable.file.as_bytes()).add(global.name_bytes()).finish(), global)
        });
        // If the file has just been removed, everything may be in it.
        let file = LazyCell::new(|| std::fs::read(self.cache.path(&self.usable.file)).ok());
        let is_in_headers = |word: &[u8]| file.as_ref().is_none_or(|bytes| bytes.contains_str(word));
        let is_used_by_headers = |global: Value<'_>| {
            let users = global.outer_users().into_iter().filter(|user| user.is_instruction());
            let functions: foldhash::HashSet<_> = users.map(Value::function).collect();
            functions.into_iter().any(|function| {
                is_inline(function) && identifiers_of(function).iter().all(|word| is_in_headers(word))
            })
        };
        keyed
            .filter(|(key, global)| !self.cache.has(key) && is_used_by_headers(*global))
            .map(|(key, _)| key)
            .collect()
    }
}

fn is_inline(function: Value<'_>) -> bool {
    function.linkage() != Linkage::External && !function.is_gpu_kernel()
}

/// clang's file holds all of these if the headers define the function.
fn identifiers_of(function: Value<'_>) -> BTreeSet<Vec<u8>> {
    let name = demangle(&function.name());
    // The demangler has words and numbers of its own.
    let stems = words(name.as_bytes()).map(|(_, word)| word.trim_end_with(|it| it.is_ascii_digit()));
    let is_own = |word: &[u8]| {
        word.first().is_none_or(u8::is_ascii_digit)
            || [&b"lambda"[..], b"unnamed", b"anonymous"].contains(&word)
    };
    stems.filter(|word| !is_own(word)).map(<[u8]>::to_vec).collect()
}

fn is_on_this_side(global: Value<'_>, is_device: bool) -> bool {
    let starts_with = |starts: &[&str]| starts.iter().any(|start| global.name_starts_with(start));
    if is_device {
        starts_with(STANDARD_ON_THE_DEVICE) && !starts_with(HOST_INTRINSICS)
            || DEVICE_NAMES.contains(&global.name().as_str())
            || global.ty().address_space() == SHARED_ADDRESS_SPACE
    } else {
        !global.is_function() || !global.name_starts_with("_Z") || starts_with(STANDARD_ON_THE_HOST)
    }
}

/// Whether clang gives the function, or calls of it, `!srcloc`.
fn has_source_offsets(function: Value<'_>) -> bool {
    ["dontcall-error", "dontcall-warn"].iter().any(|name| function.string_attribute(name).is_some())
        || function.instructions().any(|instruction| instruction.inline_assembly().is_some())
}
