//! Device linking, with nvlink or lld.

use super::{Code, Tools, code_in, compile};
use crate::error::{Diagnostic, Error, Result};
use crate::image::{Arch, Binding, Format, SymbolKind, Vendor};
use crate::llvm::demangle;
use crate::parallel;
use foldhash::HashSet;

/// More inputs than this are named as a count.
const NAMED_INPUTS: usize = 3;

/// Links once for each architecture, taking the code that is for it or for none.
pub fn link(vendor: Vendor, codes: &[Code], archs: &[Arch], tools: &Tools<'_>) -> Result<Vec<Code>> {
    let is_opaque = |code: &Code| code.image.format == Format::Opaque;
    let readable: HashSet<_> =
        codes.iter().filter(|code| !is_opaque(code)).map(|code| code.image.file()).collect();
    if let Some(code) = codes.iter().find(|code| !readable.contains(code.image.file())) {
        let message = format!(
            "{}: its device code is of a kind that fatlink cannot link, such as LTO-IR",
            code.image.file()
        );
        return Err(Diagnostic::new(message).into());
    }
    let mut work = Vec::new();
    for arch in archs {
        let suits = |code: &&Code| !is_opaque(code) && code.suits(arch);
        // A fatbin may hold one unit both as a cubin and as PTX.
        let has_cubin: HashSet<_> = codes
            .iter()
            .filter(suits)
            .filter(|code| code.image.format == Format::Cubin)
            .map(|code| code.image.file())
            .collect();
        let mut portable = HashSet::default();
        for code in codes.iter().filter(suits) {
            let is_spare = code.image.format == Format::Ptx && has_cubin.contains(code.image.file());
            // A unit without functions gives the same IR for every architecture.
            let is_repeat = code.image.arch.is_none()
                && !portable.insert(code.image.contents()?.contents()?.into_owned());
            work.extend((!is_spare && !is_repeat).then_some((arch, code)));
        }
    }
    if let (Vendor::Nvidia, Some((_, code))) = (vendor, work.first()) {
        tools.cuda_command("nvlink", code.image.file())?;
    }
    let assembled =
        parallel::map(tools.jobs, work.iter().enumerate().collect(), |(number, (arch, code))| {
            (vendor == Vendor::Nvidia && code.is_source())
                .then(|| compile::relocatable(code, arch, number, tools))
                .transpose()
        })?;
    parallel::map(tools.jobs, archs.iter().collect(), |arch| {
        let inputs = work.iter().zip(&assembled).filter(|((own, _), _)| *own == arch);
        let inputs: Vec<_> =
            inputs.map(|((_, code), assembled)| assembled.as_ref().unwrap_or(code)).collect();
        link_one(vendor, &inputs, arch, work.len(), tools)
    })
}

/// `number` keeps this link's files apart from those of others for the same architecture.
pub fn link_one(
    vendor: Vendor,
    inputs: &[&Code],
    arch: &Arch,
    number: usize,
    tools: &Tools<'_>,
) -> Result<Code> {
    let origin = match inputs {
        [first, ..] if inputs.len() > NAMED_INPUTS => {
            format!("the device link of {} and {} more", first.image.file(), inputs.len() - 1)
        }
        _ => inputs.iter().map(|code| code.image.file()).collect::<Vec<_>>().join(" + "),
    };
    let mut files = Vec::new();
    for (index, code) in inputs.iter().enumerate() {
        let extension = if vendor == Vendor::Nvidia { "cubin" } else { "o" };
        let name = tools.file_name(number, arch, &format!("{index}.{extension}"));
        tools.write(&name, &code.image.contents()?)?;
        files.push((name, code.image.file()));
    }
    let unresolved = unresolved(inputs);
    let output = tools.file_name(number, arch, "linked");
    let mut command = match vendor {
        Vendor::Nvidia => {
            let mut command = tools.cuda_command("nvlink", &origin)?;
            command.args(["-m64", "-arch", &arch.to_string()]);
            command.args(inputs.iter().any(|code| code.listing.is_debug).then_some("-g"));
            command
        }
        Vendor::Amd => {
            let mut command = tools.lld_command(&origin)?;
            let level = tools.options.codegen.level;
            command.args([
                "-m",
                "elf64_amdgpu",
                "--no-undefined",
                "-shared",
                "-plugin-opt=-amdgpu-internalize-symbols",
            ]);
            command.args([
                format!("-plugin-opt=mcpu={}", arch.processor()),
                format!("--lto-O{level}"),
                format!("--lto-CGO{level}"),
            ]);
            command.args(arch.features().iter().map(|feature| format!("-plugin-opt=-mattr={feature}")));
            command
        }
    };
    command.args(files.iter().map(|(name, _)| name)).args(["-o", &output]);
    if vendor == Vendor::Nvidia && unresolved.iter().any(|(name, _)| is_in_device_runtime(name)) {
        command.arg(tools.device_runtime(number, arch)?);
    }
    tools
        .run(command, &format!("the device link for {arch} failed"), &files)
        .map_err(|error| explain(error, &unresolved, arch))?;
    let linked = code_in(tools.read(&output)?, &origin, arch)?;
    refuse_lost_kernels(inputs, &linked, arch)?;
    Ok(linked)
}

/// Neither linker drops a kernel, so one that is gone means that the linker did not get its input whole.
fn refuse_lost_kernels(inputs: &[&Code], linked: &Code, arch: &Arch) -> Result<()> {
    let mut losses = Vec::new();
    for input in inputs {
        let symbols = input.listing.symbols.iter();
        let kernels = symbols
            .filter(|(_, symbol)| symbol.kind == SymbolKind::Kernel && symbol.binding != Binding::Local);
        let lost = kernels.map(|(name, _)| name).filter(|name| !linked.listing.symbols.contains_key(*name));
        losses.extend(lost.min().map(|name| lost_in_link(arch, input.image.file(), "kernel", name)));
    }
    if losses.is_empty() { Ok(()) } else { Err(Error::Tool(losses)) }
}

pub fn lost_in_link(arch: &Arch, file: &str, noun: &str, name: &str) -> Diagnostic {
    Diagnostic::new(format!("the device link for {arch} has lost {noun} `{}`", demangle(name)))
        .note(format!("defined in {file}"))
        .help("this is a fault in the device linker or in fatlink; --save-temps keeps the linker's files")
}

/// Whether libcudadevrt, which dynamic parallelism needs, is where to look for a symbol.
pub fn is_in_device_runtime(name: &str) -> bool {
    name.starts_with("cuda") || name.starts_with("__cuda")
}

/// The symbols that no input defines, each with an input that uses it.
fn unresolved<'a>(inputs: &[&'a Code]) -> Vec<(&'a str, &'a str)> {
    let symbols = inputs.iter().flat_map(|code| &code.listing.symbols);
    let defined: HashSet<_> =
        symbols.filter(|(_, symbol)| symbol.binding != Binding::Local).map(|(name, _)| name).collect();
    let uses =
        inputs.iter().flat_map(|code| code.listing.undefined.iter().map(|name| (name, code.image.file())));
    uses.filter(|(name, _)| !defined.contains(name)).map(|(name, file)| (name.as_str(), file)).collect()
}

/// The linkers drop dead code first, so only they know which references count. After link-time
/// optimisation, though, lld no longer knows whose they are.
fn explain(error: Error, unresolved: &[(&str, &str)], arch: &Arch) -> Error {
    let text = error.to_string();
    let is_named =
        |name: &str| text.contains(&format!("to '{name}'")) || text.contains(&format!("symbol: {name}\n"));
    let mut diagnostics: Vec<(String, Diagnostic)> = Vec::new();
    for (name, file) in
        unresolved.iter().map(|(name, file)| (demangle(name), file)).filter(|(name, _)| is_named(name))
    {
        let position = diagnostics.iter().position(|(known, _)| *known == name).unwrap_or_else(|| {
            let diagnostic = Diagnostic::new(format!("undefined device symbol `{name}` for {arch}"));
            diagnostics.push((name, diagnostic.help("give the device link the unit that defines it, compiled with -fgpu-rdc for this architecture")));
            diagnostics.len() - 1
        });
        diagnostics[position].1.notes.push(format!("referenced by {file}"));
    }
    if diagnostics.is_empty() {
        error
    } else {
        Error::Tool(diagnostics.into_iter().map(|(_, diagnostic)| diagnostic).collect())
    }
}
