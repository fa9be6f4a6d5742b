//! How each vendor's device code is compiled and linked. The rest of `device/` treats both alike.

mod amd;
mod contraction;
mod nvidia;
pub mod spirv;

pub use nvidia::{find_cuda_library, is_in_device_runtime, major_cuda_archs};
pub use spirv::TRIPLE as SPIRV_TRIPLE;

use super::{ListedImage, Tools};
use crate::image::{Arch, Vendor};
use crate::llvm::LLVM_MAJOR;
use crate::llvm::{Ir, Value};
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Error, Result};
use foldhash::HashSet;
use std::process::Command;

pub trait Toolchain: Sync {
    fn vendor(&self) -> Vendor;

    /// How the triples of its IR start.
    fn triples(&self) -> &'static [&'static str];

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
    fn require_linker(&self, input: &str, tools: &Tools<'_>) -> Result<()>;

    /// The device linker for these inputs, with its options.
    fn linker(&self, inputs: &[&ListedImage], step: Step<'_>) -> Result<Command>;

    /// The bytes that the linker gets for one input. `managed` names the managed variables of all inputs.
    fn linker_input(&self, input: &ListedImage, managed: &HashSet<&str>) -> Result<Blob>;

    /// The linker tells its inputs by this extension.
    fn object_extension(&self) -> &'static str;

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
    ALL.into_iter().find(|toolchain| toolchain.triples().iter().any(|start| triple.starts_with(start)))
}

/// A tool that has to read this LLVM's bitcode, so the one that belongs to it comes first.
pub fn llvm_tool(name: &str, package: &str, input: &str) -> Result<Command> {
    let own = format!("{}/{name}", env!("FATLINK_LLVM_BINDIR"));
    let mut candidates = [own, format!("{name}-{LLVM_MAJOR}"), name.to_owned()].into_iter();
    let found = candidates.find_map(|name| std::path::absolute(which::which(name).ok()?).ok());
    let missing = Diagnostic::new(format!("{input}: this needs {name}, which is not in PATH"))
        .help(format!("install {package} {LLVM_MAJOR}"));
    found.map(Command::new).ok_or(Error::Tool(vec![missing]))
}

/// The user's `-Xoffload-linker` options for this toolchain.
fn users_linker_options<'a>(toolchain: &dyn Toolchain, step: Step<'a>) -> impl Iterator<Item = &'a String> {
    let vendor = toolchain.vendor();
    let applies = move |triple: &str| {
        triple.is_empty() || for_triple(&format!("{triple}-")).is_some_and(|named| named.vendor() == vendor)
    };
    let options = step.tools.options.device_link.linker.iter();
    options.filter(move |(triple, _)| applies(triple)).map(|(_, option)| option)
}
