//! Compiles device IR with LLVM's back ends, and assembles PTX.

use super::{Code, Tools, archs_for, code_in, contraction, ir, link};
use crate::blob::Blob;
use crate::error::Result;
use crate::image::{Arch, Format, PTX_DEBUG_OPTIONS, Vendor};
use crate::llvm::Machine;
use crate::options::Options;
use crate::parallel;
use inkwell::context::Context;

/// What clang asks for when it finds no toolkit. It is too old for any GPU of today, and without it
/// LLVM takes the oldest version that the GPU allows.
const PLACEHOLDER_PTX_VERSION: &str = "+ptx42";

/// PTX, or a relocatable AMDGPU object.
pub fn to_machine_code(blob: &Blob, arch: &Arch, options: &Options) -> Result<Blob> {
    let context = Context::create();
    let (ir, vendor, _) = ir::load(&context, blob)?;
    let features = ir::target_of(&ir).map(|(_, features)| features).unwrap_or_default();
    let ptx_version = features
        .split(',')
        .filter(|feature| feature.starts_with("+ptx") && *feature != PLACEHOLDER_PTX_VERSION);
    let features: Vec<_> = ptx_version.map(str::to_owned).chain(arch.features()).collect();
    let mut codegen = options.codegen.clone();
    // HIP's default is to follow the instructions' flags.
    codegen
        .fuse_float_operations
        .get_or_insert_with(|| vendor == Vendor::Nvidia && contraction::is_module_wide(&ir));
    let machine = Machine::for_device(&ir, &arch.processor(), &features.join(","), &codegen)?;
    Ok(Blob::new(blob.name(), machine.generate(&ir, vendor == Vendor::Nvidia)?.code))
}

/// Makes IR loadable without device linking; the rest stays as it is.
pub fn finish(vendor: Vendor, codes: Vec<Code>, tools: &Tools<'_>) -> Result<Vec<Code>> {
    if codes.iter().all(|code| code.image.format != Format::Ir) {
        return Ok(codes);
    }
    let archs = archs_for(vendor, &codes, tools)?;
    let mut work = Vec::new();
    for code in codes {
        match code.image.format {
            Format::Ir => work
                .extend(archs.iter().filter(|arch| code.suits(arch)).map(|arch| (code.clone(), Some(arch)))),
            _ => work.push((code, None)),
        }
    }
    // PTX is for GPUs that are newer than all the cubins, and that of an `a` or `f` target runs on none.
    let kept_ptx = work.iter().filter_map(|&(_, arch)| arch).filter(|arch| arch.is_portable()).max();
    let compiled =
        parallel::map(tools.jobs, work.into_iter().enumerate().collect(), |(number, (code, arch))| {
            let Some(arch) = arch else { return Ok(vec![code]) };
            let machine_code = generate(&code, arch, tools)?;
            if vendor == Vendor::Amd {
                return Ok(vec![link::link_one(vendor, &[&machine_code], arch, number, tools)?]);
            }
            if !tools.has_toolkit() {
                return Ok(vec![machine_code]);
            }
            let cubin = assemble(&machine_code, arch, false, number, tools)?;
            Ok([cubin].into_iter().chain((Some(arch) == kept_ptx).then_some(machine_code)).collect())
        })?;
    Ok(compiled.into_iter().flatten().collect())
}

fn generate(code: &Code, arch: &Arch, tools: &Tools<'_>) -> Result<Code> {
    code_in(to_machine_code(&code.image.contents()?, arch, tools.options)?, code.image.file(), arch)
}

/// A relocatable cubin from IR or PTX; PTX if there is no toolkit.
pub fn relocatable(code: &Code, arch: &Arch, number: usize, tools: &Tools<'_>) -> Result<Code> {
    let ptx = if code.image.format == Format::Ir { generate(code, arch, tools)? } else { code.clone() };
    if tools.has_toolkit() { assemble(&ptx, arch, true, number, tools) } else { Ok(ptx) }
}

fn assemble(ptx: &Code, arch: &Arch, relocatable: bool, number: usize, tools: &Tools<'_>) -> Result<Code> {
    let (text, origin) = (ptx.image.contents()?, ptx.image.file());
    let (input, output) = (tools.file_name(number, arch, "ptx"), tools.file_name(number, arch, "cubin"));
    tools.write(&input, &text)?;
    let mut command = tools.cuda_command("ptxas", origin)?;
    command
        .args(["-m64", "-arch", &arch.to_string(), &input, "-o", &output])
        .args(relocatable.then_some("-c"));
    // As clang does: ptxas cannot optimise code with full debug information.
    if ptx.listing.is_debug {
        command.args(PTX_DEBUG_OPTIONS);
    } else {
        let has_lines = memchr::memmem::find(&text.contents()?, b"\t.loc\t").is_some();
        command
            .arg(if tools.options.codegen.level == 0 { "-O0" } else { "-O3" })
            .args(has_lines.then_some("-lineinfo"));
    }
    tools.run(command, &format!("{origin}: ptxas failed for {arch}"), &[(input, origin)])?;
    code_in(tools.read(&output)?, origin, arch)
}
