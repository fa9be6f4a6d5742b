//! Makes the device's half, which flang has compiled as if for the host, into IR for a GPU.

use crate::lowering::Variable;
use anyhow::Result;
use fatlink::Codegen;
use fatlink::llvm::{Builder, Ir, Machine};
use inkwell::attributes::AttributeLoc;
use inkwell::module::Linkage;
use inkwell::targets::TargetTriple;

const TRIPLE: &str = "nvptx64-nvidia-cuda";
const SHARED_ADDRESS_SPACE: u32 = 3;

/// The attributes that describe the host's processor.
const HOST_ATTRIBUTES: [&str; 3] = ["target-features", "tune-cpu", "frame-pointer"];

/// What is the same for every GPU.
pub fn prepare(device: &Ir<'_>, variables: &[Variable]) -> Result<()> {
    device.inkwell().set_triple(&TargetTriple::create(TRIPLE));
    Machine::for_device(device, "", "", &Codegen::default())?.set_data_layout(device);
    for variable in variables {
        move_to_address_space(device, variable);
    }
    expand_rounding_to_integer(device);
    Ok(())
}

fn move_to_address_space(device: &Ir<'_>, variable: &Variable) {
    let old = device.variable(&variable.symbol).expect("the passes list the module's own variables");
    let (ty, initializer, linkage) = (old.value_type(), old.initializer(), old.linkage());
    old.set_name("");
    let moved = device.add_variable(&variable.symbol, ty, variable.address_space);
    if variable.address_space == SHARED_ADDRESS_SPACE && (initializer.is_some() || old.is_local()) {
        moved.set_initializer(ty.undefined());
    } else if let Some(value) = initializer {
        moved.set_initializer(value);
    }
    // Each unit can have its own strings and tables, and then only those that it uses.
    let is_link_once = matches!(linkage, Linkage::LinkOnceAny | Linkage::LinkOnceODR);
    moved.global().set_linkage(if is_link_once { Linkage::Internal } else { linkage });
    moved.global().set_constant(old.global().is_constant());
    moved.global().set_alignment(old.global().get_alignment());
    moved.global().set_externally_initialized(variable.is_registered);
    if variable.is_managed {
        device.annotate("nvvm.annotations", moved, "managed");
    }
    old.replace_uses_with(device.pointer_as(moved, old.ty()));
    old.erase();
}

/// NINT is `llvm.lround.i32.f32` and the like, for which LLVM would call libm.
fn expand_rounding_to_integer(device: &Ir<'_>) {
    let mut intrinsics: Vec<_> = device.functions().collect();
    intrinsics.retain(|it| it.name_starts_with("llvm.lround.") || it.name_starts_with("llvm.llround."));
    for intrinsic in intrinsics {
        let round = format!("llvm.round.{}", intrinsic.name().rsplit('.').next().unwrap_or_default());
        for call in intrinsic.calls() {
            let (builder, real) = (Builder::before(device, call), call.arguments()[0]);
            call.replace_uses_with(
                builder.to_signed(builder.call_named(real.ty(), &round, &[real]), call.ty()),
            );
            call.erase();
        }
    }
}

pub fn optimise(device: &Ir<'_>, arch: &str) -> Result<()> {
    // Any callee may hold a barrier, which must not be duplicated into divergent branches.
    for function in device.functions().filter(|function| !function.name_starts_with("llvm.")) {
        function.add_attributes(&["convergent"]).set_comdat(None);
    }
    set_target(device, arch);
    Machine::for_device(device, arch, "", &Codegen::default())?.run_passes(device, "default<O2>")?;
    Ok(())
}

fn set_target(device: &Ir<'_>, arch: &str) {
    let context = device.inkwell().get_context();
    let mut attributes = vec![context.create_string_attribute("target-cpu", arch)];
    // LLVM takes the oldest PTX that the GPU allows, and before sm_90 that may lack automatic arrays.
    if arch.trim_start_matches("sm_").parse().is_ok_and(|number: u32| number < 90) {
        attributes.push(context.create_string_attribute("target-features", "+ptx78"));
    }
    for function in device.inkwell().get_functions().filter(|function| function.get_intrinsic_id() == 0) {
        for name in HOST_ATTRIBUTES {
            function.remove_string_attribute(AttributeLoc::Function, name);
        }
        for &attribute in &attributes {
            function.add_attribute(AttributeLoc::Function, attribute);
        }
    }
}
