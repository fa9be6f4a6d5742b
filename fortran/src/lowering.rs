//! The calls into the C++ passes, which take a source as far as LLVM IR.

#![allow(unsafe_code)]

use crate::arguments::Compilation;
use crate::resources::FLANG_MODULES;
use anyhow::{Result, bail};
use fatlink::llvm::Ir;
use inkwell::llvm_sys::prelude::LLVMModuleRef;
use inkwell::module::Module;
use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The user's options come later, and so win.
const DEFAULT_OPTIONS: [&str; 7] = ["-x", "cuda", "-O2", "-mrelocation-model", "pic", "-pic-level", "2"];

/// The two halves of a source, and what the IR does not say about the device's.
pub struct Unit {
    pub host: Ir<'static>,
    pub device: Ir<'static>,
    pub variables: Vec<Variable>,
    pub library_calls: Vec<LibraryCall>,
}

/// A global of the device code.
pub struct Variable {
    pub symbol: String,
    pub address_space: u32,
    /// Whether the host can reach it.
    pub is_registered: bool,
    pub is_managed: bool,
}

/// The first call of a function that no unit of the user's defines.
pub struct LibraryCall {
    pub symbol: String,
    pub source_name: String,
    /// `file:line:column: `
    pub place: String,
}

#[derive(Default)]
struct Output {
    modules: Option<[Module<'static>; 2]>,
    variables: Vec<Variable>,
    library_calls: Vec<LibraryCall>,
}

/// A string of the passes', which lives until their call to us returns.
#[repr(transparent)]
struct Text(*const c_char);

impl From<Text> for String {
    fn from(text: Text) -> Self {
        // SAFETY: only the passes make a `Text`, and from a C string.
        unsafe { CStr::from_ptr(text.0) }.to_string_lossy().into_owned()
    }
}

/// `Job` of `passes/Job.h`.
#[repr(C)]
struct Job {
    flang_arguments: *const *const c_char,
    flang_modules: *const c_char,
    own_modules: *const c_char,
    managed: bool,
    output: *mut Output,
    add_variable: extern "C" fn(&mut Output, Text, u32, bool, bool),
    add_library_call: extern "C" fn(&mut Output, Text, Text, Text),
    set_modules: unsafe extern "C" fn(&mut Output, LLVMModuleRef, LLVMModuleRef),
}

// To the passes, `Output` is only an address.
#[allow(improper_ctypes)]
unsafe extern "C" {
    fn cuf_to_ir_run(job: &Job) -> bool;
    fn cuf_to_ir_knows_gpu(arch: *const c_char) -> bool;
}

extern "C" fn add_variable(
    output: &mut Output,
    symbol: Text,
    address_space: u32,
    is_registered: bool,
    is_managed: bool,
) {
    output.variables.push(Variable { symbol: symbol.into(), address_space, is_registered, is_managed });
}

extern "C" fn add_library_call(output: &mut Output, symbol: Text, source_name: Text, place: Text) {
    let call = LibraryCall { symbol: symbol.into(), source_name: source_name.into(), place: place.into() };
    output.library_calls.push(call);
}

unsafe extern "C" fn set_modules(output: &mut Output, host: LLVMModuleRef, device: LLVMModuleRef) {
    // SAFETY: the passes give the modules up, and never free their context.
    output.modules = Some(unsafe { [Module::new(host), Module::new(device)] });
}

fn c_string(word: impl AsRef<OsStr>) -> CString {
    CString::new(word.as_ref().as_bytes()).expect("arguments and paths hold no NUL")
}

pub fn knows_gpu(arch: &str) -> bool {
    // SAFETY: the string outlives the call.
    unsafe { cuf_to_ir_knows_gpu(c_string(arch).as_ptr()) }
}

/// `modules` is the folder of cudafor and its relatives. Diagnostics go to standard error.
pub fn lower(compilation: &Compilation, modules: &Path) -> Result<Unit> {
    let mut arguments = DEFAULT_OPTIONS.map(c_string).to_vec();
    arguments.extend(compilation.flang_options.iter().map(c_string));
    arguments.extend([
        c_string("-I"),
        c_string(modules),
        c_string("-emit-llvm"),
        c_string(&compilation.source),
    ]);
    let pointers: Vec<_> = arguments.iter().map(|word| word.as_ptr()).chain([std::ptr::null()]).collect();
    let (flang_modules, own_modules) = (c_string(FLANG_MODULES), c_string(modules));

    let mut output = Output::default();
    let job = Job {
        flang_arguments: pointers.as_ptr(),
        flang_modules: flang_modules.as_ptr(),
        own_modules: own_modules.as_ptr(),
        managed: compilation.managed,
        output: &raw mut output,
        add_variable,
        add_library_call,
        set_modules,
    };
    // SAFETY: all that the job points to outlives the call.
    let is_done = unsafe { cuf_to_ir_run(&job) };
    let Some(modules) = output.modules.filter(|_| is_done) else { bail!("could not be compiled") };
    let [host, device] = modules.map(|module| Ir::wrap(module, &compilation.source.to_string_lossy()));
    Ok(Unit { host, device, variables: output.variables, library_calls: output.library_calls })
}
