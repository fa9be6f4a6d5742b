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
const STANDARD_ON_THE_HOST: &[&str] =
    &["_ZNS", "_ZNKS", "_ZSt", "_Zd", "_Zn", "_ZT", "_ZN9__gnu_cxx", "__", "std"];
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
        // clang numbers these as it comes to mangle them, and it mangles only what it has loaded.
        if ir.globals().any(|global| global.name_starts_with("_Z") && global.name_bytes().contains_str("$_"))
        {
            return Err("clang may number unnamed types otherwise".into());
        }
        if keeps_ir && ir.functions().any(has_source_offsets) {
            return Err("the output would hold other source offsets".into());
        }
        // If the file has just been removed, everything may be in it.
        let file = LazyCell::new(|| std::fs::read(self.cache.path(&self.usable.file.key)).ok());
        let is_in_file = |word: &Vec<u8>| file.as_ref().is_none_or(|bytes| bytes.contains_str(word));
        let may_be_precompiled =
            |function| is_inline(function) && identifiers_of(function).iter().all(is_in_file);

        // clang registers some shadows only if it remembers a use on the host. It leaves them without a value.
        let is_forgotten = |variable| {
            let users = Value::initializer(variable)
                .filter(|value| value.is_undef())
                .map(|_| functions_using(variable));
            users.is_some_and(|users| !users.is_empty() && users.into_iter().all(may_be_precompiled))
        };
        if !is_device && ir.variables().any(is_forgotten) {
            return Err("only the headers use a device variable on the host".into());
        }

        // An inline `__host__ __device__` function may use what only the other side has, as long as it is not
        // emitted. clang holds the error back until then, and a precompiled header forgets it. So each such
        // function of the user's must have passed one compile without these headers.
        let proof = |global: Value<'_>| {
            Key::new("proven").add(self.usable.file.key.as_bytes()).add(global.name_bytes()).finish()
        };
        let is_suspect = |&function: &_| {
            !Value::global(function).is_declaration()
                && self.usable.outline.may_be_two_sided(&demangle(&function.name()))
                && !self.cache.has(&proof(function))
                && may_be_precompiled(function)
        };
        let mut symbols: Vec<_> = ir.functions().filter(is_suspect).map(proof).collect();
        // The libraries have too many. There, the same goes for each undefined symbol that such a function uses.
        for global in
            ir.globals().filter(|&it| it.global().is_declaration() && !is_on_this_side(it, is_device))
        {
            let key = proof(global);
            let users = if self.cache.has(&key) { continue } else { functions_using(global) };
            if !users.iter().copied().all(may_be_precompiled) {
                self.cache.update_note(&key, |_| ());
            } else if !users.is_empty() {
                symbols.push(key);
            }
        }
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
}

fn functions_using(global: Value<'_>) -> foldhash::HashSet<Value<'_>> {
    global.outer_users().into_iter().filter(|user| user.is_instruction()).map(Value::function).collect()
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
        global.is_function() && !global.name_starts_with("_Z") || starts_with(STANDARD_ON_THE_HOST)
    }
}

/// Whether clang gives the function, or calls of it, `!srcloc`.
fn has_source_offsets(function: Value<'_>) -> bool {
    ["dontcall-error", "dontcall-warn"].iter().any(|name| function.string_attribute(name).is_some())
        || function.instructions().any(|instruction| instruction.inline_assembly().is_some())
}
