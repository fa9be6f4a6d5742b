//! Device linking, with nvlink or lld.

use super::toolchain::{Step, Toolchain, spirv};
use super::{ListedImage, Tools};
use crate::cache::Kind;
use crate::image::{Arch, Binding, Format, SymbolKind, Vendor};
use crate::llvm::demangle;
use crate::support::error::{Diagnostic, Error, Result};
use foldhash::HashSet;

/// More inputs than this are named as a count.
const NAMED_INPUTS: usize = 3;

/// Links once for each architecture.
pub fn link(
    toolchain: &dyn Toolchain,
    images: &[ListedImage],
    archs: &[Arch],
    tools: &Tools<'_>,
) -> Result<Vec<ListedImage>> {
    refuse_opaque(images)?;
    let mut work = Vec::new();
    for arch in archs {
        work.extend(inputs_for(arch, images)?.into_iter().map(|input| (arch, input)));
    }
    if let Some((_, first)) = work.first() {
        // A missing linker is reported before the time is spent on its inputs.
        toolchain.require_linker(first.image.file(), tools)?;
    }
    let assembled = tools.jobs.map(work.iter().enumerate().collect(), |(number, &(arch, input))| {
        if input.is_source() {
            toolchain.make_relocatable(input, Step { arch, number, tools })
        } else {
            Ok(None)
        }
    })?;
    let linked = tools.jobs.map(archs.iter().collect(), |arch| {
        let inputs = work.iter().zip(&assembled).filter(|((own, _), _)| *own == arch);
        let inputs: Vec<_> =
            inputs.map(|((_, input), assembled)| assembled.as_ref().unwrap_or(input)).collect();
        let step = Step { arch, number: work.len(), tools };
        let mut linked = vec![link_one(toolchain, &inputs, step)?];
        // Linked PTX exists only where link-time optimisation sees the whole program.
        let is_all_ir = inputs.iter().all(|input| input.listing.lto_features.is_some());
        if is_all_ir
            && arch.vendor() == Vendor::Nvidia
            && tools.options.device_link.wants_ptx(&arch.to_string())
        {
            let ptx =
                link_with(toolchain, &inputs, &["--lto-emit-asm"], Step { number: step.number + 1, ..step })?;
            linked.extend(ptx.listing.undefined.is_empty().then_some(ptx));
        }
        Ok(linked)
    })?;
    Ok(linked.concat())
}

/// Opaque code is harmless only beside a readable form of itself.
fn refuse_opaque(images: &[ListedImage]) -> Result<()> {
    let readable = images.iter().filter(|listed| listed.image.format != Format::Opaque);
    let readable: HashSet<_> = readable.map(|listed| listed.image.file()).collect();
    let Some(file) = images.iter().map(|listed| listed.image.file()).find(|file| !readable.contains(file))
    else {
        return Ok(());
    };
    Err(Diagnostic::new(format!(
        "{file}: its device code is of a kind that fatlink cannot link, such as LTO-IR"
    ))
    .into())
}

/// The code that is for this architecture or for none, with each unit once.
fn inputs_for<'a>(arch: &Arch, images: &'a [ListedImage]) -> Result<Vec<&'a ListedImage>> {
    let suitable = images.iter().filter(|listed| listed.image.format != Format::Opaque && listed.suits(arch));
    let cubins = suitable.clone().filter(|listed| listed.image.format == Format::Cubin);
    let has_cubin: HashSet<_> = cubins.map(|listed| listed.image.file()).collect();
    let (mut inputs, mut portable) = (Vec::new(), HashSet::default());
    for listed in suitable {
        // A fatbin may hold one unit both as a cubin and as PTX.
        let is_spare = listed.image.format == Format::Ptx && has_cubin.contains(listed.image.file());
        // A unit without functions gives the same IR for every architecture.
        let is_repeat = listed.image.arch.is_none()
            && !portable.insert(listed.image.contents()?.contents()?.into_owned());
        if !is_spare && !is_repeat {
            inputs.push(listed);
        }
    }
    Ok(inputs)
}

pub fn link_one(toolchain: &dyn Toolchain, inputs: &[&ListedImage], step: Step<'_>) -> Result<ListedImage> {
    link_with(toolchain, inputs, &[], step)
}

fn link_with(
    toolchain: &dyn Toolchain,
    inputs: &[&ListedImage],
    options: &[&str],
    step: Step<'_>,
) -> Result<ListedImage> {
    let Step { arch, tools, .. } = step;
    let origin = match inputs {
        [first, ..] if inputs.len() > NAMED_INPUTS => {
            format!("the device link of {} and {} more", first.image.file(), inputs.len() - 1)
        }
        _ => inputs.iter().map(|input| input.image.file()).collect::<Vec<_>>().join(" + "),
    };
    if arch.is_spirv() {
        return spirv::link(inputs, &origin, step);
    }
    let symbols = inputs.iter().flat_map(|input| &input.listing.symbols);
    let managed =
        symbols.filter(|(_, symbol)| symbol.kind == SymbolKind::Managed && symbol.binding != Binding::Local);
    let managed = managed.map(|(name, _)| name.as_str()).collect();
    let mut files = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        let name = step.file_name(&format!("{index}.{}", toolchain.object_extension()));
        tools.write(&name, &toolchain.linker_input(input, &managed)?)?;
        files.push((name, input.image.file()));
    }
    let (unresolved, output) = (unresolved(inputs), step.file_name("linked"));
    let mut command = toolchain.linker(inputs, step)?;
    command.args(options).args(files.iter().map(|(name, _)| name)).args(["-o", &output]);
    command.args(toolchain.libraries(&unresolved.iter().map(|&(name, _)| name).collect::<Vec<_>>(), step)?);
    tools
        .run(command, Kind::DeviceLink, &format!("the device link for {arch} failed"), &files)
        .map_err(|error| explain(error, &unresolved, arch))?;
    let linked = ListedImage::from_output(tools.read(&output)?, &origin, arch)?;
    refuse_lost_kernels(inputs, &linked, arch)?;
    Ok(linked)
}

/// Neither linker drops a kernel, so one that is gone means that the linker did not get its input whole.
fn refuse_lost_kernels(inputs: &[&ListedImage], linked: &ListedImage, arch: &Arch) -> Result<()> {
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

/// The symbols that no input defines, each with an input that uses it.
fn unresolved<'a>(inputs: &[&'a ListedImage]) -> Vec<(&'a str, &'a str)> {
    let symbols = inputs.iter().flat_map(|listed| &listed.listing.symbols);
    let defined: HashSet<_> =
        symbols.filter(|(_, symbol)| symbol.binding != Binding::Local).map(|(name, _)| name).collect();
    let uses = inputs
        .iter()
        .flat_map(|listed| listed.listing.undefined.iter().map(|name| (name, listed.image.file())));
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
