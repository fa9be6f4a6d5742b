//! What a compilation needs beside its source: the modules, the device library and libdevice.

use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

macro_rules! built {
    ($name:literal) => {
        ($name, include_bytes!(concat!(env!("OUT_DIR"), "/", $name)))
    };
}

const MODULES: [(&str, &[u8]); 3] =
    [built!("__fatlink_device.mod"), built!("cudafor.mod"), built!("nvtx.mod")];

/// The bitcode of `device/`.
pub const DEVICE_LIBRARY: &[u8] = built!("device.bc").1;

/// Where flang keeps its own modules.
pub const FLANG_MODULES: &str = env!("FLANG_MODULES");

/// Below a toolkit's folder. The second is where Debian's package has it.
const LIBDEVICE: [&str; 2] =
    ["nvvm/libdevice/libdevice.10.bc", "lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc"];

pub fn write_modules(folder: &Path) -> Result<()> {
    for (name, contents) in MODULES {
        let path = folder.join(name);
        std::fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// Looks where fatlink looks for ptxas. Only a unit with device maths needs the result.
pub fn find_libdevice(cuda_path: Option<&Path>) -> Option<PathBuf> {
    let from_environment =
        || std::env::var_os("CUDA_PATH").filter(|path| !path.is_empty()).map(PathBuf::from);
    let from_path = || Some(which::which("ptxas").ok()?.canonicalize().ok()?.ancestors().nth(2)?.to_owned());
    let toolkit = cuda_path.map(Path::to_owned).or_else(from_environment).or_else(from_path)?;
    LIBDEVICE.iter().map(|file| toolkit.join(file)).find(|path| path.is_file())
}
