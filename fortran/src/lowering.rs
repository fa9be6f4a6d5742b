//! The one call into the C++ passes.

#![allow(unsafe_code)]

use crate::arguments::Compilation;
use crate::resources::{DEVICE_LIBRARY, FLANG_MODULES};
use anyhow::{Result, ensure};
use std::ffi::{CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The user's options come later, and so win.
const DEFAULT_OPTIONS: [&str; 7] = ["-x", "cuda", "-O2", "-mrelocation-model", "pic", "-pic-level", "2"];

/// `Job` of `passes/Job.h`.
#[repr(C)]
struct Job {
    flang_arguments: *const *const c_char,
    archs: *const *const c_char,
    flang_modules: *const c_char,
    own_modules: *const c_char,
    libdevice: *const c_char,
    device_library: *const u8,
    device_library_size: usize,
    bitcode: bool,
    managed: bool,
    constructor: bool,
    outputs: *mut c_void,
    add_output: unsafe extern "C" fn(*mut c_void, *const u8, usize),
}

unsafe extern "C" {
    fn cuf_to_ir_run(job: &mut Job) -> bool;
}

unsafe extern "C" fn add_output(outputs: *mut c_void, start: *const u8, size: usize) {
    // SAFETY: the passes hand back the job's `outputs`, and a buffer of that size which lives for this call.
    unsafe { (*outputs.cast::<Vec<Vec<u8>>>()).push(std::slice::from_raw_parts(start, size).to_vec()) }
}

fn c_string(word: impl AsRef<OsStr>) -> CString {
    CString::new(word.as_ref().as_bytes()).expect("arguments and paths hold no NUL")
}

fn null_terminated(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect()
}

/// Gives the host's IR, then that for each architecture. Diagnostics go to standard error.
pub fn lower(compilation: &Compilation, modules: &Path, libdevice: Option<&Path>) -> Result<Vec<Vec<u8>>> {
    let mut arguments = DEFAULT_OPTIONS.map(c_string).to_vec();
    arguments.extend(compilation.flang_options.iter().map(c_string));
    arguments.extend([
        c_string("-I"),
        c_string(modules),
        c_string("-emit-llvm"),
        c_string(&compilation.source),
    ]);
    let archs: Vec<_> = compilation.archs.iter().map(c_string).collect();
    let (flang_modules, own_modules) = (c_string(FLANG_MODULES), c_string(modules));
    let libdevice = c_string(libdevice.unwrap_or(Path::new("")));

    let (argument_list, arch_list) = (null_terminated(&arguments), null_terminated(&archs));
    let mut outputs = Vec::new();
    let mut job = Job {
        flang_arguments: argument_list.as_ptr(),
        archs: arch_list.as_ptr(),
        flang_modules: flang_modules.as_ptr(),
        own_modules: own_modules.as_ptr(),
        libdevice: libdevice.as_ptr(),
        device_library: DEVICE_LIBRARY.as_ptr(),
        device_library_size: DEVICE_LIBRARY.len(),
        bitcode: compilation.bitcode,
        managed: compilation.managed,
        constructor: compilation.constructor,
        outputs: (&raw mut outputs).cast(),
        add_output,
    };
    // SAFETY: all that the job points to outlives the call.
    ensure!(unsafe { cuf_to_ir_run(&mut job) }, "could not be compiled");
    Ok(outputs)
}
