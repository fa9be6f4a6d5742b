//! What a link is given.

use crate::support::input::Input;

/// Host units and their device code. Each group becomes one module of the GPU runtime.
///
/// A group of objects and archives with relocatable device code is the device link, the last step
/// of a build that uses [`Options::rdc`](crate::Options::rdc).
#[derive(Clone, Debug, Default)]
pub struct Group {
    pub(crate) hosts: Vec<Input>,
    pub(crate) devices: Vec<Input>,
    /// The IR, PTX or objects that finished images were made from, which tells more about their kernels.
    pub(crate) device_sources: Vec<Input>,
    /// Whether the hosts come straight from a compiler that fatlink has run.
    pub(crate) is_fresh: bool,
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
