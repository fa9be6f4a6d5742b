//! AMD's SPIR-V, which has no linker: the IR is linked, and clang translates it as it is.

use super::{Step, llvm_tool};
use crate::cache::Kind;
use crate::device::{ListedImage, ir};
use crate::image::{Image, Vendor};
use crate::llvm::bitcode_of;
use crate::support::blob::Blob;
use crate::support::error::Result;
use inkwell::context::Context;

pub const TRIPLE: &str = "spirv64-amd-amdhsa";

/// `origin` names the inputs, of which there is at least one.
pub fn link(inputs: &[&ListedImage], origin: &str, step: Step<'_>) -> Result<ListedImage> {
    let context = Context::create();
    let load = |input: &&ListedImage| Ok(ir::load(&context, &input.image.contents()?)?.0);
    let mut units = inputs.iter().map(load).collect::<Result<Vec<_>>>()?;
    let mut whole = units.remove(0);
    whole.llvm_link(units)?;
    let bitcode = Blob::new(origin, bitcode_of(whole.inkwell()));

    let (input, output) = (step.file_name("bc"), step.file_name("spv"));
    step.tools.write(&input, &bitcode)?;
    let mut clang = llvm_tool("clang", "clang", origin)?;
    clang.args(["-cc1", "-triple", TRIPLE, "-emit-obj", "-disable-llvm-optzns", &input, "-o", &output]);
    step.tools.run(
        clang,
        Kind::DeviceLink,
        &format!("{origin}: the translation to SPIR-V failed"),
        &[(input, origin)],
    )?;
    let image = Image::spirv(step.tools.read(&output)?.renamed(origin));
    Ok(ListedImage { image, vendor: Vendor::Amd, listing: ir::list(&Image::ir(bitcode, None))? })
}
