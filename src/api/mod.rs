//! The crate's entry point.

use crate::driver::{self, Group, Report};
use crate::llvm::bitcode_of;
use crate::options::{Emit, Options};
use crate::support::error::Result;
use crate::support::input::Input;
use crate::support::jobs::Jobs;
use crate::support::output;
use inkwell::context::Context;
use inkwell::module::Module;
use std::path::Path;

/// One run of fatlink: groups in, one output out.
#[derive(Clone, Debug, Default)]
pub struct Link {
    groups: Vec<Group>,
    options: Options,
}

impl Link {
    /// A link without inputs.
    pub fn new(options: Options) -> Self {
        Self { groups: Vec::new(), options }
    }

    /// Adds a group.
    pub fn group(mut self, group: Group) -> Self {
        self.groups.push(group);
        self
    }

    /// Links into a file, or to standard output if the path is `-`. The file is replaced only once
    /// the new one is whole.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<Report> {
        self.write_within(path.as_ref(), &Jobs::new(self.options.jobs))
    }

    /// The same, for a caller that holds a slot of its own budget.
    pub(crate) fn write_within(&self, path: &Path, jobs: &Jobs) -> Result<Report> {
        let inputs = self.groups.iter().flat_map(|group| group.hosts.iter().chain(&group.devices));
        output::refuse_if_input(path, inputs.filter_map(Input::path))?;
        let form = self.options.emit.unwrap_or_else(|| Emit::for_path(path));
        driver::write(&self.groups, &self.options, jobs, form, |contents| output::write(path, contents))
    }

    /// Links into memory.
    pub fn to_bytes(&self) -> Result<(Vec<u8>, Report)> {
        let mut bytes = Vec::new();
        let (jobs, form) = (Jobs::new(self.options.jobs), self.options.emit.unwrap_or_default());
        let report = driver::write(&self.groups, &self.options, &jobs, form, |contents| {
            bytes = contents.to_vec()?;
            Ok(())
        })?;
        Ok((bytes, report))
    }

    /// Links into a new module that holds its images, for a compiler that generates code itself.
    ///
    /// ```
    /// use fatlink::{Group, Input, Link, Options};
    /// use inkwell::context::Context;
    /// # use inkwell::memory_buffer::MemoryBuffer;
    ///
    /// let context = Context::create();
    /// # let text = concat!(include_str!("../../docs/samples/host.ll"), "\0");
    /// # let host = context.create_module_from_ir(MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "a"))?;
    /// # let ptx = include_str!("../../docs/samples/device.ptx");
    /// let group = Group::new().host(Input::module(&host)).device(Input::bytes("a.ptx", ptx));
    /// let (linked, _report) = Link::new(Options::default()).group(group).to_module(&context)?;
    /// assert!(linked.get_function("__cuda_module_ctor").is_some());
    /// assert!(host.get_function("__cuda_module_ctor").is_none());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_module<'ctx>(&self, context: &'ctx Context) -> Result<(Module<'ctx>, Report)> {
        driver::to_module(&self.groups, &self.options, &Jobs::new(self.options.jobs), context)
    }
}

impl Input {
    /// A snapshot of an LLVM module, which itself stays unchanged.
    pub fn module(module: &Module<'_>) -> Self {
        Self::bytes(&module.get_name().to_string_lossy(), bitcode_of(module))
    }
}
