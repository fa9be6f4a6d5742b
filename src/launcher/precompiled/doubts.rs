//! Finds the compiles in which precompiled headers may have made a difference.

use super::inputs::Header;
use super::lookups::words;
use super::{Precompiled, RENAMED};
use crate::cache::{Digest, Key, Reason};
use crate::launcher::job::Job;
use crate::llvm::{Ir, Value, demangle};
use crate::support::blob::Blob;
use bstr::ByteSlice;
use inkwell::context::Context;
use inkwell::module::Linkage;
use std::collections::BTreeSet;

/// What a program cannot declare for the wrong side. On the host that includes all C functions.
const STANDARD_ON_THE_HOST: &[&str] = &["_ZNS", "_ZNKS", "_ZSt", "_Zd", "_Zn", "_ZN9__gnu_cxx"];
const STANDARD_ON_THE_DEVICE: &[&str] =
    &["llvm.", "__nvvm_", "__ockl_", "__oclc_", "__ocml_", "__assertfail", "vprintf"];
const DEVICE_NAMES: &[&str] = &["malloc", "free", "threadIdx", "blockIdx", "blockDim", "gridDim"];
/// Intrinsics for what device code may not have: arrays of variable length, `va_arg` and `try`.
const HOST_INTRINSICS: &[&str] = &["llvm.stacksave", "llvm.va_start", "llvm.eh."];
const SHARED_ADDRESS_SPACE: u32 = 3;

const WARN_OF_UNUSED_FIELDS: [&str; 5] =
    ["-Wall", "-Wmost", "-Wunused", "-Wunused-private-field", "-Werror=unused-private-field"];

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
        let is_used_by_headers = |global: Value<'_>| {
            let users = global.outer_users().into_iter().filter(|user| user.is_instruction());
            let functions: foldhash::HashSet<_> = users.map(Value::function).collect();
            functions.into_iter().any(|function| self.may_have_defined(function))
        };
        keyed
            .filter(|(key, global)| !self.cache.has(key) && is_used_by_headers(*global))
            .map(|(key, _)| key)
            .collect()
    }

    /// clang's file holds every identifier of the headers.
    fn may_have_defined(&self, function: Value<'_>) -> bool {
        let is_inline = function.linkage() != Linkage::External && !function.is_gpu_kernel();
        let name = demangle(&function.name());
        // The demangler numbers lambdas and unnamed types.
        let identifiers: BTreeSet<_> =
            words(name.as_bytes()).map(|(_, word)| word.trim_end_with(|it| it.is_ascii_digit())).collect();
        let is_generated = |word: &[u8]| {
            word.first().is_none_or(u8::is_ascii_digit)
                || [&b"lambda"[..], b"unnamed", b"anonymous"].contains(&word)
        };
        is_inline && identifiers.into_iter().all(|word| is_generated(word) || self.bytes.contains_str(word))
    }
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

/// clang warns of an unused private field in the unit that defines the members of its class, but not if the
/// class is precompiled.
pub fn check_private_fields(job: &Job, headers: &[Header]) -> Result<(), Reason> {
    if !WARN_OF_UNUSED_FIELDS.iter().any(|option| job.has(option)) || job.has("-Wno-unused-private-field") {
        return Ok(());
    }
    let source = std::fs::read(job.input()).unwrap_or_default();
    let is_declared = |class: &[u8]| {
        let heads = ["class ", "struct "].map(|keyword| [keyword.as_bytes(), class].concat());
        let declares = |text: &[u8], head: &Vec<u8>| {
            text.find_iter(head).any(|at| {
                words(&text[at + head.len() - class.len()..]).next().is_some_and(|(_, word)| word == class)
            })
        };
        headers.iter().any(|header| heads.iter().any(|head| declares(&header.text, head)))
    };
    if classes_with_members_in(&source).into_iter().any(is_declared) {
        Err("the source defines members of a class in the headers")
    } else {
        Ok(())
    }
}

/// Each `A` in `A::b(` on a line that is not indented, and in `A::A(` on any line.
fn classes_with_members_in(source: &[u8]) -> BTreeSet<&[u8]> {
    let mut classes = BTreeSet::new();
    for line in source.lines() {
        let Some((head, _)) = line.split_once_str("(") else { continue };
        let Some((scope, member)) = head.rsplit_once_str("::") else { continue };
        let class = words(scope).last().map_or(&[][..], |(_, word)| word);
        if member.trim_ascii() == class || !line[0].is_ascii_whitespace() {
            classes.insert(class);
        }
    }
    classes
}
