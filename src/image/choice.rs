//! Which of a module's images a runtime loads: of those that suit the GPU, the one that it prefers.

use super::{Arch, Format, Vendor};
use std::cmp::Reverse;

pub fn suits(format: Format, arch: Option<&Arch>, gpu: &Arch) -> bool {
    // IR is compiled to machine code for its own architecture before any GPU sees it.
    let format = if format == Format::Ir { Format::Cubin } else { format };
    match arch {
        Some(arch) => arch.runs_on(format, gpu),
        // SPIR-V, which only HIP loads.
        None => format == Format::Opaque && gpu.vendor() == Vendor::Amd,
    }
}

/// Machine code before code that the driver compiles; then the newest or most specific target.
pub fn preference(format: Format, arch: Option<&Arch>) -> impl Ord + Copy {
    (Reverse(format), arch)
}
