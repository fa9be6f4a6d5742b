//! Collects what LLVM reports. Without a handler LLVM exits on an error; with one, its calls succeed
//! after an error. So every call that can report runs inside [`Messages::collect`].

use super::call;
use crate::support::error::Diagnostic;
use llvm_sys::LLVMDiagnosticSeverity::{LLVMDSError, LLVMDSWarning};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::ffi::{CStr, c_char, c_void};

#[derive(Default)]
pub struct Messages {
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

impl Messages {
    /// Runs `work`, then gives the context its own handler back.
    pub(super) fn collect<T>(context: LLVMContextRef, work: impl FnOnce() -> T) -> (T, Self) {
        struct Restore(LLVMContextRef, llvm_sys::LLVMDiagnosticHandler, *mut c_void);
        impl Drop for Restore {
            fn drop(&mut self) {
                // SAFETY: the handler's data outlives its time on the context.
                unsafe { LLVMContextSetDiagnosticHandler(self.0, self.1, self.2) };
            }
        }

        let mut messages = Self::default();
        let restore = call!(Restore(
            context,
            LLVMContextGetDiagnosticHandler(context),
            LLVMContextGetDiagnosticContext(context)
        ));
        // SAFETY: the handler's data outlives its time on the context.
        unsafe { LLVMContextSetDiagnosticHandler(context, Some(record), (&raw mut messages).cast()) };
        let result = work();
        drop(restore);
        (result, messages)
    }

    /// The errors as notes under `summary`.
    pub fn explain(self, summary: String) -> Diagnostic {
        self.errors.iter().flat_map(|error| error.lines()).fold(Diagnostic::new(summary), Diagnostic::note)
    }
}

extern "C" fn record(info: LLVMDiagnosticInfoRef, messages: *mut c_void) {
    // SAFETY: `collect` installed this pointer, and removes it before the messages move.
    let messages = unsafe { &mut *messages.cast::<Messages>() };
    let list = match call!(LLVMGetDiagInfoSeverity(info)) {
        LLVMDSError => &mut messages.errors,
        LLVMDSWarning => &mut messages.warnings,
        _ => return,
    };
    // SAFETY: LLVM has allocated the message for its caller, and it is taken once.
    list.push(unsafe { take_message(LLVMGetDiagInfoDescription(info)) });
}

/// # Safety
/// `message` is null, or text that LLVM has allocated for the caller.
pub(super) unsafe fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    // SAFETY: LLVM's string ends in a NUL, and the context keeps it.
    let text = unsafe { CStr::from_ptr(message) }.to_string_lossy().trim_end().to_owned();
    // SAFETY: the message is ours, and is not used again.
    unsafe { LLVMDisposeMessage(message) };
    text
}
