//! LLVM's demangler, which knows every name that its clang makes.

use super::diagnostics::take_message;
use super::{c_string, call, ffi};

/// A symbol as the programmer wrote it; a name that is not mangled stays as it is.
pub fn demangle(name: &str) -> String {
    // The demangler also reads bare types: it would turn a variable `i` into `int`.
    let text = if name.starts_with("_Z") {
        call!(ffi::fatlink_demangle(name.as_ptr().cast(), name.len()))
    } else {
        std::ptr::null_mut()
    };
    // SAFETY: LLVM has allocated the message for its caller, and it is taken once.
    if text.is_null() { name.to_owned() } else { unsafe { take_message(text) } }
}

/// A mangled function's own identifier, without scope, tags and arguments.
pub fn function_base_name(name: &str) -> Option<String> {
    let text = call!(ffi::fatlink_function_base_name(c_string(name).as_ptr()));
    // SAFETY: LLVM has allocated the message for its caller, and it is taken once.
    (!text.is_null()).then(|| unsafe { take_message(text) })
}
