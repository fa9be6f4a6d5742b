//! Compiles device IR with LLVM's back ends.

use super::toolchain::{Step, Toolchain};
use super::{ListedImage, Tools, archs_for, ir, link};
use crate::image::{Arch, Format};
use crate::llvm::Machine;
use crate::options::Options;
use crate::support::blob::Blob;
use crate::support::error::Result;
use inkwell::context::Context;

/// PTX, or a relocatable AMDGPU object.
fn to_machine_code(blob: &Blob, arch: &Arch, options: &Options) -> Result<Blob> {
    let context = Context::create();
    let (ir, toolchain, _) = ir::load(&context, blob)?;
    let features = ir::target_of(&ir).map(|(_, features)| features).unwrap_or_default();
    let back_end = toolchain.back_end(&ir, &features, arch);
    let mut codegen = options.codegen.clone();
    codegen.fuse_float_operations.get_or_insert(back_end.fuses_all);
    let machine = Machine::for_device(&ir, &arch.processor(), &back_end.features.join(","), &codegen)?;
    Ok(Blob::new(blob.name(), machine.generate(&ir, back_end.writes_assembly)?.code))
}

pub fn generate(source: &ListedImage, step: Step<'_>) -> Result<ListedImage> {
    let output = to_machine_code(&source.image.contents()?, step.arch, step.tools.options)?;
    ListedImage::from_output(output, source.image.file(), step.arch)
}

/// Makes IR loadable without device linking; the rest stays as it is.
pub fn finish(
    toolchain: &dyn Toolchain,
    images: Vec<ListedImage>,
    tools: &Tools<'_>,
) -> Result<Vec<ListedImage>> {
    if images.iter().all(|listed| listed.image.format != Format::Ir) {
        return Ok(images);
    }
    let archs = archs_for(toolchain.vendor(), &images, tools)?;
    let mut work = Vec::new();
    for listed in images {
        if listed.image.format == Format::Ir {
            work.extend(
                archs.iter().filter(|arch| listed.suits(arch)).map(|arch| (listed.clone(), Some(arch))),
            );
        } else {
            work.push((listed, None));
        }
    }
    // PTX is for GPUs that are newer than all the cubins, and that of an `a` or `f` target runs on none.
    let newest_portable = work.iter().filter_map(|&(_, arch)| arch).filter(|arch| arch.is_portable()).max();
    let compiled = tools.jobs.map(work.into_iter().enumerate().collect(), |(number, (listed, arch))| {
        let Some(arch) = arch else { return Ok(vec![listed]) };
        let step = Step { arch, number, tools };
        if arch.is_spirv() {
            return Ok(vec![link::link_one(toolchain, &[&listed], step)?]);
        }
        toolchain.make_loadable(generate(&listed, step)?, Some(arch) == newest_portable, step)
    })?;
    Ok(compiled.into_iter().flatten().collect())
}
