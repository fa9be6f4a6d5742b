//! How each vendor's device code is compiled and linked. The rest of `device/` treats both alike.

mod amd;
mod contraction;
mod nvidia;

pub use nvidia::is_in_device_runtime;

use super::{ListedImage, Tools};
use crate::image::{Arch, Vendor};
use crate::llvm::{Ir, Value};
use crate::support::error::Result;
use std::process::Command;

pub trait Toolchain: Sync {
    fn vendor(&self) -> Vendor;

    /// The first part of the IR's triple.
    fn llvm_arch(&self) -> &'static str;

    /// Whether its images tell `__constant__` variables from others.
    fn marks_constants(&self) -> bool;

    /// Whether its container can hold IR.
    fn packs_ir(&self) -> bool;

    /// The architectures for IR that names none, if the user names none either.
    fn default_archs(&self, tools: &Tools<'_>) -> Result<Vec<Arch>>;

    /// Corrects what clang gets wrong for this vendor alone. Returns whether anything changed.
    fn fix_up(&self, ir: &Ir<'_>) -> bool;

    fn make_managed<'c>(&self, ir: &Ir<'c>, variables: Vec<Value<'c>>) -> Result<()>;

    /// `features` are those that the IR's functions name.
    fn back_end(&self, ir: &Ir<'_>, features: &str, arch: &Arch) -> BackEnd;

    /// Turns the back end's output into what a runtime can load. `keeps_portable` asks for code that
    /// runs on later GPUs too, where there is such a thing.
    fn make_loadable(
        &self,
        generated: ListedImage,
        keeps_portable: bool,
        step: Step<'_>,
    ) -> Result<Vec<ListedImage>>;

    /// What the device linker takes in place of this IR or PTX, if it does not take that itself.
    fn make_relocatable(&self, source: &ListedImage, step: Step<'_>) -> Result<Option<ListedImage>>;

    /// Fails, naming `input`, unless the device linker is installed.
    fn linker(&self, input: &str, tools: &Tools<'_>) -> Result<Command>;

    /// The linker tells its inputs by this extension.
    fn object_extension(&self) -> &'static str;

    fn linker_options(&self, inputs: &[&ListedImage], step: Step<'_>) -> Vec<String>;

    /// The files, in the working folder, that may define the symbols that no input does.
    fn libraries(&self, unresolved: &[&str], step: Step<'_>) -> Result<Vec<String>>;
}

/// One piece of work for one architecture.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub arch: &'a Arch,
    /// Keeps its files apart from those of other steps for the same architecture.
    pub number: usize,
    pub tools: &'a Tools<'a>,
}

impl Step<'_> {
    pub fn file_name(self, extension: &str) -> String {
        self.tools.file_name(self.number, self.arch, extension)
    }
}

/// How LLVM is to generate code.
pub struct BackEnd {
    pub features: Vec<String>,
    pub writes_assembly: bool,
    /// Whether it may fuse any multiply and add, unless the user has said.
    pub fuses_all: bool,
}

const ALL: [&dyn Toolchain; 2] = [&nvidia::Nvidia, &amd::Amd];

pub fn of(vendor: Vendor) -> &'static dyn Toolchain {
    ALL.into_iter().find(|toolchain| toolchain.vendor() == vendor).expect("each vendor has a toolchain")
}

pub fn for_triple(triple: &str) -> Option<&'static dyn Toolchain> {
    ALL.into_iter().find(|toolchain| triple.split('-').next() == Some(toolchain.llvm_arch()))
}
