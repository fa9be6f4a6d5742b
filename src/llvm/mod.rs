//! The one module that holds raw LLVM handles, and the `unsafe` code that uses them.
//!
//! inkwell owns contexts and modules. It cannot walk or rewrite arbitrary IR, though: it classifies
//! users by type and panics on what it does not expect. [`Value`] is an untyped handle for that.
//! As with inkwell's own handles, one must not be used after its value is erased or its module is
//! linked into another.

#![allow(unsafe_code)]

mod builder;
mod constant;
mod crash;
mod demangle;
mod diagnostics;
mod ffi;
mod function;
mod global;
mod ir;
mod part;
mod serialise;
mod target;
mod types;
mod value;

pub use builder::{Block, Builder};
pub use crash::{Activity, report_crashes};
pub use demangle::{demangle, function_base_name};
use diagnostics::Messages;
pub use function::FunctionOrder;
pub use global::Comdat;
pub use ir::Ir;
pub use serialise::{LLVM_MAJOR, bitcode_of, refuse_newer_bitcode};
pub use target::{Generated, Machine, set_llvm_options};
pub use types::Type;
pub use value::Value;

use std::ffi::{CString, c_char};

/// LLVM's names cannot hold a NUL, so text ends at the first one.
fn c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).expect("the NULs are gone")
}

/// # Safety
/// `start` is null, or points to `len` bytes that live for `'a`.
unsafe fn bytes<'a>(start: *const c_char, len: usize) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), len) } }
}

/// Calls a function of LLVM that keeps none of its arguments, frees nothing and takes no index. Calls
/// that do have an `unsafe` block of their own.
macro_rules! call {
    ($($call:tt)*) => {{
        // SAFETY: the wrappers' lifetimes keep the handles alive. Where LLVM expects one kind of value,
        // the caller has tested for it, or passes a checked handle such as `raw_function`.
        unsafe { $($call)* }
    }};
}
use call;
