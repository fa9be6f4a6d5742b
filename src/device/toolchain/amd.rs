//! AMD: LLVM writes a relocatable object, and lld links objects or IR into a code object.

use super::{BackEnd, Step, Toolchain, llvm_tool, users_linker_options};
use crate::device::{ListedImage, Tools, link};
use crate::image::{Arch, Vendor};
use crate::llvm::{Ir, Value, demangle};
use crate::lower::addresses::holders;
use crate::lower::globals::erase_unused;
use crate::lower::managed;
use crate::lower::redirect::redirect;
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Result};
use foldhash::HashSet;
use std::process::Command;

pub struct Amd;

impl Toolchain for Amd {
    fn vendor(&self) -> Vendor {
        Vendor::Amd
    }

    fn triples(&self) -> &'static [&'static str] {
        &["amdgcn-", super::SPIRV_TRIPLE]
    }

    fn marks_constants(&self) -> bool {
        false
    }

    fn packs_ir(&self) -> bool {
        true
    }

    /// No code object runs on more than one family.
    fn default_archs(&self, _: &Tools<'_>) -> Result<Vec<Arch>> {
        Ok(Vec::new())
    }

    fn fix_up(&self, _: &Ir<'_>) -> bool {
        false
    }

    fn make_managed<'c>(&self, ir: &Ir<'c>, mut variables: Vec<Value<'c>>) -> Result<()> {
        // The host never names one that clang has left local, so no one would set its pointer.
        variables.retain(|variable| !variable.is_local());
        lower(ir, &variables)
    }

    /// HIP's default is to fuse only what the instructions' flags allow.
    fn back_end(&self, _: &Ir<'_>, _: &str, arch: &Arch) -> BackEnd {
        BackEnd { features: arch.features(), writes_assembly: false, fuses_all: false }
    }

    fn make_loadable(&self, object: ListedImage, _: bool, step: Step<'_>) -> Result<Vec<ListedImage>> {
        Ok(vec![link::link_one(self, &[&object], step)?])
    }

    fn make_relocatable(&self, _: &ListedImage, _: Step<'_>) -> Result<Option<ListedImage>> {
        Ok(None)
    }

    fn require_linker(&self, input: &str, _: &Tools<'_>) -> Result<()> {
        llvm_tool("ld.lld", "lld", input).map(drop)
    }

    fn linker(&self, inputs: &[&ListedImage], step: Step<'_>) -> Result<Command> {
        let (arch, options) = (step.arch, step.tools.options);
        let mut lld = llvm_tool("ld.lld", "lld", inputs[0].image.file())?;
        // A tool has the one slot of the thread that waits for it.
        lld.args(["-m", "elf64_amdgpu", "--no-undefined", "-shared", "--threads=1"]);
        lld.args(["--lto-O", "--lto-CGO"].map(|option| format!("{option}{}", options.codegen.level)));
        let mut for_llvm =
            vec!["-amdgpu-internalize-symbols".to_owned(), format!("mcpu={}", arch.processor())];
        for_llvm.extend(arch.features().iter().map(|feature| format!("-mattr={feature}")));
        lld.args(
            for_llvm.iter().chain(&options.device_link.llvm).map(|option| format!("-plugin-opt={option}")),
        );
        lld.args(users_linker_options(self, step));
        Ok(lld)
    }

    fn linker_input(&self, input: &ListedImage, _: &HashSet<&str>) -> Result<Blob> {
        input.image.contents()
    }

    fn object_extension(&self) -> &'static str {
        "o"
    }

    fn libraries(&self, _: &[&str], _: Step<'_>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}

fn lower<'c>(ir: &Ir<'c>, variables: &[Value<'c>]) -> Result<()> {
    drop_promoted_constants(ir, variables);
    if let Some(holder) = holders(ir, variables).0.first() {
        let message = format!(
            "{}: the initialiser of `{}` holds the address of a managed variable",
            ir.name,
            demangle(&holder.name())
        );
        return Err(Diagnostic::new(message)
            .help("HIP sets that address only at run time; assign it in a kernel")
            .into());
    }
    let mut halves = Vec::new();
    let pairs: Vec<_> =
        variables.iter().map(|&variable| (variable, managed::add_pointer(ir, variable))).collect();
    redirect(ir, &pairs);
    for (variable, pointer) in pairs {
        if variable.is_defined() {
            halves.extend([variable, pointer]);
        } else {
            managed::remove(variable, pointer);
        }
    }
    ir.keep(&halves);
    Ok(())
}

/// clang copies the host's `const` globals to the device in case a kernel reads them. Those that hold
/// one of these addresses cannot work there, which matters only if one does.
fn drop_promoted_constants<'c>(ir: &Ir<'c>, variables: &[Value<'c>]) {
    let (mut constants, mut held) = (Vec::new(), variables.to_vec());
    while !held.is_empty() {
        held = holders(ir, &held).0;
        held.retain(|holder| {
            holder.is_variable() && holder.global().is_constant() && !constants.contains(holder)
        });
        constants.extend(&held);
    }
    ir.stop_keeping(|global| constants.contains(&global));
    erase_unused(&constants, |_| false);
}
