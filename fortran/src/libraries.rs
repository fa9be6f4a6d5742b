//! Supplies what device code calls, from `device/` and libdevice, and refuses the calls that neither has.

use crate::lowering::LibraryCall;
use crate::resources::{DEVICE_LIBRARY, find_libdevice};
use anyhow::{Context, Result, bail};
use fatlink::llvm::{Builder, Ir};
use std::collections::HashMap;
use std::path::Path;

/// The GPU's driver supplies these.
const SYSTEM_CALLS: [&str; 3] = ["malloc", "free", "vprintf"];

const LIBDEVICE_PREFIX: &str = "__nv_";

/// At least `sizeof(Line)` of `device/print.c`.
const LINE_SIZE: u64 = 640;

pub fn link(device: &mut Ir<'_>, calls: &[LibraryCall], cuda_path: Option<&Path>) -> Result<()> {
    supply_line_buffers(device);
    device.link_needed(device.parse_library("the device library", DEVICE_LIBRARY)?)?;

    let lacking: Vec<_> = calls.iter().filter(|call| is_lacking(device, &call.symbol)).collect();
    if lacking.is_empty() && !device.functions().any(|function| function.name_starts_with(LIBDEVICE_PREFIX)) {
        return Ok(());
    }
    let libdevice = find_libdevice(cuda_path);
    if let Some(path) = &libdevice {
        link_libdevice(device, path, &lacking)?;
    }
    if let Some(call) = lacking.iter().find(|call| is_lacking(device, &call.symbol)) {
        eprintln!("{}error: {}", call.place, why_refused(call, libdevice.is_some()));
        bail!("could not be compiled");
    }
    Ok(())
}

/// Gives each PRINT statement a buffer on the stack, in place of its file name. The device's heap is small.
fn supply_line_buffers(device: &Ir<'_>) {
    let Some(begin) = device.function("_FortranAioBeginExternalListOutput") else { return };
    let mut buffers = HashMap::new();
    for call in begin.calls() {
        let reserve = || Builder::reserve_stack(device, call.function(), device.int(64, LINE_SIZE));
        call.set_operand(1, *buffers.entry(call.function()).or_insert_with(reserve));
    }
}

fn is_lacking(device: &Ir<'_>, symbol: &str) -> bool {
    let is_built_in = symbol.starts_with("llvm.") || SYSTEM_CALLS.contains(&symbol);
    !is_built_in && device.function(symbol).is_some_and(|function| !function.is_defined())
}

fn link_libdevice(device: &mut Ir<'_>, path: &Path, lacking: &[&LibraryCall]) -> Result<()> {
    let bitcode = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let libdevice = device.parse_library(&path.to_string_lossy(), &bitcode)?;
    // flang calls some functions by libm's names.
    for function in lacking.iter().filter_map(|call| device.function(&call.symbol)) {
        let (name, ty) = (format!("{LIBDEVICE_PREFIX}{}", function.name()), function.value_type());
        if libdevice.function(&name).is_some_and(|own| own.value_type() == ty) {
            function.replace_uses_with(device.declare(&name, ty));
            function.erase();
        }
    }
    Ok(device.link_needed(libdevice)?)
}

fn why_refused(LibraryCall { symbol, source_name, .. }: &LibraryCall, has_libdevice: bool) -> String {
    if symbol.starts_with("_FortranAio") {
        "of input and output, device code supports only list-directed PRINT of intrinsic types".into()
    } else if symbol == "_FortranAInitialize" {
        "device code cannot give an array the default values of its type".into()
    } else if symbol.starts_with("_FortranA") {
        format!("this needs {symbol} of the Fortran runtime, which device code does not have")
    } else if symbol.starts_with(LIBDEVICE_PREFIX) && !has_libdevice {
        "this needs the CUDA toolkit's libdevice; name the toolkit with --cuda-path or CUDA_PATH".into()
    } else {
        format!("device code cannot call '{source_name}'")
    }
}
