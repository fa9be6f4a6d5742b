//! Modules from and to bitcode and text.

use super::diagnostics::take_message;
use super::{Activity, Ir, Messages, bytes, c_string, call, ffi};
use crate::support::blob::{BYTE_ORDER_MARK, Blob};
use crate::support::error::{Diagnostic, Result};
use inkwell::context::Context;
use inkwell::module::Module;
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMContextRef, LLVMMemoryBufferRef};

pub const LLVM_MAJOR: u32 = 22;

/// LLVM quotes the line at fault, which in a binary file can be megabytes.
const QUOTED_CHARACTERS: usize = 160;

/// # Safety
/// `buffer` is live, and nothing else owns it.
pub(super) unsafe fn take_buffer(buffer: LLVMMemoryBufferRef) -> Vec<u8> {
    // SAFETY: the buffer is live until it is disposed of below.
    let contents = unsafe { bytes(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)) }.to_vec();
    // SAFETY: the buffer is ours, and is not used again.
    unsafe { LLVMDisposeMemoryBuffer(buffer) };
    contents
}

pub fn bitcode_of(module: &Module<'_>) -> Vec<u8> {
    // SAFETY: LLVM has allocated the buffer for its caller, and it is taken once.
    unsafe { take_buffer(llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(module.as_mut_ptr())) }
}

impl<'c> Ir<'c> {
    /// Reads and verifies bitcode or textual IR.
    pub fn parse(context: &'c Context, input: &Blob) -> Result<Self> {
        let ir = Self::parse_in(context.raw(), input)?;
        ir.verify().map(|()| ir)
    }

    /// For what a compiler has just written. The verifier takes as long as the reader.
    pub fn parse_unverified(context: &'c Context, input: &Blob) -> Result<Self> {
        Self::parse_in(context.raw(), input)
    }

    /// Reads fatlink's own IR, which names no target, to be linked into this module.
    pub fn parse_beside(&self, input: &Blob) -> Result<Self> {
        Ok(self.give_own_target(Self::parse_in(self.context(), input)?))
    }

    /// The same for a large library's bitcode, of which only the functions that get linked are read.
    pub fn parse_library(&self, name: &str, bitcode: &[u8]) -> Result<Self> {
        let _activity = Activity::reading(name);
        let start = bitcode.as_ptr().cast();
        let buffer = call!(LLVMCreateMemoryBufferWithMemoryRangeCopy(start, bitcode.len(), c"".as_ptr()));
        let mut module = std::ptr::null_mut();
        let (failed, messages) = Messages::collect(self.context(), || {
            // SAFETY: the module takes over the buffer, which is not used again.
            unsafe {
                llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2(self.context(), buffer, &mut module)
            }
        });
        if failed != 0 {
            return Err(messages.explain(format!("{name}: not readable as LLVM bitcode")).into());
        }
        // SAFETY: LLVM has just made the module, and nothing else owns it.
        Ok(self.give_own_target(Self::wrap(unsafe { Module::new(module) }, name)))
    }

    fn give_own_target(&self, other: Self) -> Self {
        other.inkwell().set_triple(&self.inkwell().get_triple());
        other.inkwell().set_data_layout(&self.inkwell().get_data_layout());
        if self.is_position_independent() {
            other.set_position_independent();
        }
        other
    }

    fn parse_in(context: LLVMContextRef, input: &Blob) -> Result<Self> {
        let _activity = Activity::reading(input.name());
        let contents = input.contents()?;
        let contents = contents.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&contents);
        refuse_newer_bitcode(input.name(), contents)?;
        if let count @ 2.. = call!(ffi::fatlink_count_modules(contents.as_ptr().cast(), contents.len())) {
            return Self::parse_split(context, contents, count, input.name());
        }
        // The copy adds the NUL that the text parser needs. The buffer's name becomes the module's,
        // so it is not the path: the output is the same from any folder.
        let name = c_string("fatlink");
        let buffer = call!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
            contents.as_ptr().cast(),
            contents.len(),
            name.as_ptr()
        ));
        let (mut module, mut error) = (std::ptr::null_mut(), std::ptr::null_mut());
        let (failed, messages) = Messages::collect(context, || {
            call!(llvm_sys::ir_reader::LLVMParseIRInContext2(context, buffer, &mut module, &mut error))
        });
        // SAFETY: the buffer is ours, and is not used again.
        unsafe { LLVMDisposeMemoryBuffer(buffer) };
        if failed != 0 {
            // SAFETY: LLVM has allocated the message for its caller, and it is taken once.
            return Err(unreadable(input.name(), &unsafe { take_message(error) }).into());
        }
        // SAFETY: LLVM has just made the module, and nothing else owns it.
        let ir = Self::wrap(unsafe { Module::new(module) }, input.name());
        if !messages.errors.is_empty() {
            return Err(messages.explain(format!("{}: not readable as LLVM IR", input.name())).into());
        }
        Ok(ir)
    }

    /// For CFI and whole-program devirtualisation, ThinLTO splits a unit into two modules in one file.
    fn parse_split(context: LLVMContextRef, bitcode: &[u8], count: usize, name: &str) -> Result<Self> {
        let parse = |index| {
            let (module, messages) = Messages::collect(context, || {
                // SAFETY: the bitcode has `count` modules, and the index is below that.
                unsafe { ffi::fatlink_parse_module(context, bitcode.as_ptr().cast(), bitcode.len(), index) }
            });
            if module.is_null() {
                return Err(messages.explain(format!("{name}: not readable as LLVM IR")).into());
            }
            // SAFETY: LLVM has just made the module, and nothing else owns it.
            let ir = Self::wrap(unsafe { Module::new(module) }, name);
            ir.verify().map(|()| ir)
        };
        let mut whole = parse(0)?;
        whole.llvm_link((1..count).map(parse).collect::<Result<_>>()?)?;
        Ok(Self::wrap(whole.into_inkwell(), name))
    }

    pub fn to_text(&self) -> Vec<u8> {
        self.inkwell().print_to_string().to_bytes().to_vec()
    }

    /// With the order of each value's uses, which steers the optimiser and the code generator.
    pub fn to_exact_bitcode(&self) -> Vec<u8> {
        // SAFETY: LLVM has allocated the buffer for its caller, and it is taken once.
        unsafe { take_buffer(ffi::fatlink_write_bitcode_with_use_lists(self.raw())) }
    }

    pub fn to_thin_bitcode(&self) -> Vec<u8> {
        // SAFETY: LLVM has allocated the buffer for its caller, and it is taken once.
        unsafe { take_buffer(ffi::fatlink_write_bitcode_with_summary(self.raw())) }
    }
}

fn unreadable(file: &str, message: &str) -> Diagnostic {
    let printable =
        |line: &str| line.chars().take(QUOTED_CHARACTERS).filter(|c| !c.is_control()).collect::<String>();
    let mut lines = message.lines();
    let first = lines.next().unwrap_or_default();
    let (position, cause) =
        first.trim_start_matches("fatlink").split_once(" error: ").unwrap_or((":", first));
    let diagnostic =
        Diagnostic::new(format!("{file}{position} not readable as LLVM IR: {}", printable(cause)));
    lines.map(printable).fold(diagnostic, Diagnostic::note)
}

/// LLVM reads a later version's bitcode until it meets something new, and may misread what has changed.
pub fn refuse_newer_bitcode(file: &str, contents: &[u8]) -> Result<()> {
    // SAFETY: LLVM has allocated the message for its caller, and it is taken once.
    let producer =
        unsafe { take_message(ffi::fatlink_bitcode_producer(contents.as_ptr().cast(), contents.len())) };
    let major =
        producer.strip_prefix("LLVM").and_then(|version| version.split('.').next()?.parse::<u32>().ok());
    let Some(major) = major.filter(|&major| major > LLVM_MAJOR) else { return Ok(()) };
    let message =
        format!("{file}: this bitcode is from LLVM {major}, and fatlink reads up to LLVM {LLVM_MAJOR}");
    Err(Diagnostic::new(message)
        .help(format!("compile it with clang-{LLVM_MAJOR} or flang-{LLVM_MAJOR}"))
        .into())
}
