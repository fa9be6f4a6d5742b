//! The crate's entry point.

use crate::error::{Diagnostic, Result};
use crate::input::Input;
use crate::options::{Emit, Options};
use crate::{driver, output};
use inkwell::context::Context;
use inkwell::module::Module;
use std::path::Path;
use std::time::Duration;

/// Host units and their device code. Each group becomes one module of the GPU runtime.
///
/// A group of objects and archives with relocatable device code is the device link, the last step
/// of a build that uses [`Options::rdc`].
#[derive(Clone, Debug, Default)]
pub struct Group {
    pub(crate) hosts: Vec<Input>,
    pub(crate) devices: Vec<Input>,
    /// The IR that finished images were made from, which tells more about their kernels.
    pub(crate) device_sources: Vec<Input>,
}

impl Group {
    /// An empty group.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds host bitcode or IR, or an object or archive with relocatable device code.
    pub fn host(mut self, input: impl Into<Input>) -> Self {
        self.hosts.push(input.into());
        self
    }

    /// Adds a fatbin, cubin, PTX, HIP bundle, AMDGPU code object, or device bitcode or IR.
    pub fn device(mut self, input: impl Into<Input>) -> Self {
        self.devices.push(input.into());
        self
    }
}

/// One run of fatlink: groups in, one output out.
#[derive(Clone, Debug, Default)]
pub struct Link {
    groups: Vec<Group>,
    options: Options,
}

/// What a successful link has to say.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Findings that did not stop the link.
    pub warnings: Vec<Diagnostic>,
    /// The time that each phase took, in order.
    pub timings: Vec<(&'static str, Duration)>,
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
        let path = path.as_ref();
        let inputs = self.groups.iter().flat_map(|group| group.hosts.iter().chain(&group.devices));
        output::refuse_if_input(path, inputs.filter_map(Input::path))?;
        let form = self.options.emit.unwrap_or_else(|| Emit::for_path(path));
        driver::write(&self.groups, &self.options, form, |contents| output::write(path, contents))
    }

    /// Links into memory.
    pub fn to_bytes(&self) -> Result<(Vec<u8>, Report)> {
        let mut bytes = Vec::new();
        let report =
            driver::write(&self.groups, &self.options, self.options.emit.unwrap_or_default(), |contents| {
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
    /// # let text = concat!(include_str!("../docs/samples/host.ll"), "\0");
    /// # let host = context.create_module_from_ir(MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "a"))?;
    /// # let ptx = include_str!("../docs/samples/device.ptx");
    /// let group = Group::new().host(Input::module(&host)).device(Input::bytes("a.ptx", ptx));
    /// let (linked, _report) = Link::new(Options::default()).group(group).to_module(&context)?;
    /// assert!(linked.get_function("__cuda_module_ctor").is_some());
    /// assert!(host.get_function("__cuda_module_ctor").is_none());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_module<'ctx>(&self, context: &'ctx Context) -> Result<(Module<'ctx>, Report)> {
        driver::to_module(&self.groups, &self.options, context)
    }
}
