//! AMD: LLVM writes a relocatable object, and lld links objects or IR into a code object.

use super::{BackEnd, Step, Toolchain};
use crate::device::{ListedImage, Tools, link};
use crate::image::{Arch, Vendor};
use crate::llvm::{Ir, Value, demangle};
use crate::lower::addresses::holders;
use crate::lower::globals::erase_unused;
use crate::lower::managed;
use crate::lower::redirect::redirect;
use crate::support::error::{Diagnostic, Error, Result};
use std::process::Command;

pub struct Amd;

impl Toolchain for Amd {
    fn vendor(&self) -> Vendor {
        Vendor::Amd
    }

    fn llvm_arch(&self) -> &'static str {
        "amdgcn"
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

    /// lld has to read this LLVM's bitcode, so the one that belongs to it comes first.
    fn linker(&self, input: &str, _: &Tools<'_>) -> Result<Command> {
        let candidates = [concat!(env!("FATLINK_LLVM_BINDIR"), "/ld.lld"), "ld.lld-22", "ld.lld"];
        let found =
            candidates.into_iter().find_map(|name| std::path::absolute(which::which(name).ok()?).ok());
        let missing = Diagnostic::new(format!("{input}: this needs ld.lld, which is not in PATH"))
            .help("install lld 22");
        found.map(Command::new).ok_or(Error::Tool(vec![missing]))
    }

    fn object_extension(&self) -> &'static str {
        "o"
    }

    fn linker_options(&self, _: &[&ListedImage], Step { arch, tools, .. }: Step<'_>) -> Vec<String> {
        let level = tools.options.codegen.level;
        // A tool has the one slot of the thread that waits for it.
        let fixed =
            "-m elf64_amdgpu --no-undefined -shared --threads=1 -plugin-opt=-amdgpu-internalize-symbols";
        let mut options: Vec<_> = fixed.split(' ').map(str::to_owned).collect();
        options.push(format!("-plugin-opt=mcpu={}", arch.processor()));
        options.extend([format!("--lto-O{level}"), format!("--lto-CGO{level}")]);
        options.extend(arch.features().iter().map(|feature| format!("-plugin-opt=-mattr={feature}")));
        options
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
