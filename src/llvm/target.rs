//! Passes and code generation.

use super::serialise::take_buffer;
use super::{Activity, Ir, Messages, Value, c_string, call, ffi};
use crate::cpu::{BackEnd, HOST};
use crate::options::{Codegen, DebugCompression};
use crate::support::error::{Diagnostic, Error, Result};
use inkwell::OptimizationLevel;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, InitializationConfig, RelocMode, Target, TargetMachine};
use inkwell::values::FunctionValue;
use std::ptr::null_mut;
use std::sync::{Mutex, Once, PoisonError};

/// Sets LLVM's own options, as `-mllvm` does, for the whole process.
pub fn set_llvm_options(options: &[String]) {
    let owned: Vec<_> =
        std::iter::once("fatlink").chain(options.iter().map(String::as_str)).map(c_string).collect();
    let arguments: Vec<_> = owned.iter().map(|argument| argument.as_ptr()).collect();
    // SAFETY: the array holds that many strings, which outlive the call.
    unsafe {
        llvm_sys::support::LLVMParseCommandLineOptions(
            arguments.len() as i32,
            arguments.as_ptr(),
            c"".as_ptr(),
        )
    };
}

impl Ir<'_> {
    pub(super) fn code_model(&self) -> CodeModel {
        match self.flag("Code Model") {
            Some(2) => CodeModel::Kernel,
            Some(3) => CodeModel::Medium,
            Some(4) => CodeModel::Large,
            _ => CodeModel::Default,
        }
    }
}

/// What code generation gives.
pub struct Generated {
    pub code: Vec<u8>,
    pub split_dwarf: Option<Vec<u8>>,
    pub warnings: Vec<String>,
}

/// A code generator for one target.
pub struct Machine {
    machine: TargetMachine,
    codegen: Codegen,
    is_host: bool,
}

impl Machine {
    /// For the host, with the relocation and code model that the module records. The CPU is in each
    /// function's attributes.
    pub fn for_host(ir: &Ir<'_>, codegen: &Codegen) -> Result<Self> {
        static INITIALISE: Once = Once::new();
        INITIALISE.call_once(|| match HOST.llvm_back_end {
            BackEnd::X86 => Target::initialize_x86(&InitializationConfig::default()),
        });
        let relocation = if ir.is_position_independent() { RelocMode::PIC } else { RelocMode::Static };
        let machine = Self::new(ir, HOST.llvm_baseline, "", relocation, ir.code_model(), codegen, true)?;
        if let Some(bytes) = ir.flag("Large Data Threshold") {
            call!(ffi::fatlink_set_large_data_threshold(machine.machine.as_mut_ptr(), bytes));
        }
        Ok(machine)
    }

    pub fn for_device(ir: &Ir<'_>, processor: &str, features: &str, codegen: &Codegen) -> Result<Self> {
        static INITIALISE: Once = Once::new();
        INITIALISE.call_once(|| {
            Target::initialize_nvptx(&InitializationConfig::default());
            Target::initialize_amd_gpu(&InitializationConfig::default());
        });
        let codegen = Codegen {
            level: codegen.level,
            fuse_float_operations: codegen.fuse_float_operations,
            ..Codegen::default()
        };
        // `-fcuda-short-ptr` shows only in the layout, and LLVM takes it from an option of the whole process.
        static POINTER_OPTION: Mutex<()> = Mutex::new(());
        let _held = POINTER_OPTION.lock().unwrap_or_else(PoisonError::into_inner);
        let has_short_pointers =
            ir.inkwell().get_data_layout().as_str().to_string_lossy().contains("-p3:32:");
        call!(ffi::fatlink_set_boolean_option(c"nvptx-short-ptr".as_ptr(), has_short_pointers));
        Self::new(ir, processor, features, RelocMode::PIC, CodeModel::Default, &codegen, false)
    }

    fn new(
        ir: &Ir<'_>,
        cpu: &str,
        features: &str,
        relocation: RelocMode,
        model: CodeModel,
        codegen: &Codegen,
        is_host: bool,
    ) -> Result<Self> {
        let level = match codegen.level {
            0 => OptimizationLevel::None,
            1 => OptimizationLevel::Less,
            2 => OptimizationLevel::Default,
            _ => OptimizationLevel::Aggressive,
        };
        let triple = ir.inkwell().get_triple();
        let machine = Target::from_triple(&triple)
            .ok()
            .and_then(|target| target.create_target_machine(&triple, cpu, features, level, relocation, model))
            .ok_or_else(|| {
                Diagnostic::new(format!("{}: LLVM cannot generate code for {}", ir.name, ir.triple()))
            })?;
        Ok(Self { machine, codegen: codegen.clone(), is_host })
    }

    pub fn set_data_layout(&self, ir: &Ir<'_>) {
        ir.inkwell().set_data_layout(&self.machine.get_target_data().get_data_layout());
    }

    /// Runs a pipeline in `opt`'s syntax, and returns LLVM's warnings.
    pub fn run_passes(&self, ir: &Ir<'_>, pipeline: &str) -> Result<Vec<String>> {
        let _activity = Activity::new(format!("run passes on {}", ir.name));
        let options = PassBuilderOptions::create();
        options.set_loop_vectorization(true);
        options.set_loop_slp_vectorization(true);
        let (result, messages) =
            Messages::collect(ir.context(), || ir.inkwell().run_passes(pipeline, &self.machine, options));
        result.map_err(|cause| {
            Error::Usage(Diagnostic::new(format!("--passes: {}", cause.to_string_lossy())))
        })?;
        finish(messages, || format!("{}: a pass failed", ir.name))
    }

    /// Runs one of fatlink's own pipelines on a function.
    pub fn simplify(&self, function: Value<'_>, pipeline: &str) {
        assert!(function.is_function());
        let function = call!(FunctionValue::new(function.0)).expect("it is a function");
        function
            .run_passes(pipeline, &self.machine, PassBuilderOptions::create())
            .expect("the pipeline is valid");
    }

    pub fn generate(&self, ir: &Ir<'_>, assembly: bool) -> Result<Generated> {
        let _activity = Activity::new(format!("generate code for {}", ir.name));
        // As llc does: an older LLVM's layout may lack what this one's back end asks of it.
        self.set_data_layout(ir);
        let codegen = &self.codegen;
        let split_dwarf_file = c_string(codegen.split_dwarf.as_ref().map_or("", |split| &split.name));
        let options = ffi::TargetOptions {
            function_sections: codegen.function_sections,
            data_sections: codegen.data_sections,
            unique_section_names: codegen.unique_section_names,
            address_significance: codegen.address_significance && !assembly,
            emulated_tls: codegen.emulated_tls,
            stack_size_section: codegen.stack_size_section,
            // ptxas does not know the form of `.file` that has a directory.
            dwarf_directory: self.is_host || !assembly,
            fuse_float_operations: !self.is_host && codegen.fuse_float_operations == Some(true),
            compress_debug_sections: match codegen.debug_compression {
                None => 0,
                Some(DebugCompression::Zlib) => 1,
                Some(DebugCompression::Zstd) => 2,
            },
            split_dwarf_file: split_dwarf_file.as_ptr(),
        };
        let machine = self.machine.as_mut_ptr();
        // SAFETY: the options and their string outlive the call, which copies them.
        unsafe { ffi::fatlink_set_target_options(machine, &options) };

        let (mut code, mut dwarf) = (null_mut(), null_mut());
        let splits = !assembly && codegen.split_dwarf.as_ref().is_some_and(|split| split.output.is_some());
        let dwarf_slot = if splits { &raw mut dwarf } else { null_mut() };
        let (failed, messages) = Messages::collect(ir.context(), || {
            // SAFETY: the machine and module are live, and the results go to the two locals.
            unsafe { ffi::fatlink_generate_code(machine, ir.raw(), assembly, &mut code, dwarf_slot) }
        });
        let summary = || format!("{}: code generation failed", ir.name);
        if failed {
            return Err(Error::Tool(vec![messages.explain(summary())]));
        }
        let (code, split_dwarf) = call!((take_buffer(code), splits.then(|| take_buffer(dwarf))));
        Ok(Generated { code, split_dwarf, warnings: finish(messages, summary)? })
    }
}

fn finish(messages: Messages, summary: impl FnOnce() -> String) -> Result<Vec<String>> {
    if messages.errors.is_empty() {
        Ok(messages.warnings)
    } else {
        Err(Error::Tool(vec![messages.explain(summary())]))
    }
}
