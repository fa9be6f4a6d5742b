//! AMD's HIP runtime. A kernel's key is its handle, a global that points to the stub.

use super::Argument::*;
use super::{Call, KERNEL, Runtime, VARIABLE};
use crate::abi::inventory::Kind;
use crate::image::Vendor;

pub static HIP: Runtime = Runtime {
    name: "HIP",
    prefix: "__hip",
    vendor: Vendor::Amd,
    id: 4,
    legacy_entry_section: "hip_offloading_entries",
    launchers: &["hipLaunchKernel", "hipLaunchKernel_spt", "hipLaunchByPtr"],
    wrapper_magic: 0x4849_5046,
    wrapper_section: ".hipFatBinSegment",
    image_section: ".hip_fatbin",
    image_alignment: 4096,
    register_image: "__hipRegisterFatBinary",
    end_registration: None,
    unregister_image: "__hipUnregisterFatBinary",
    calls: &[
        Call { kind: Kind::Kernel, function: "__hipRegisterFunction", arguments: KERNEL },
        Call { kind: Kind::Variable, function: "__hipRegisterVar", arguments: VARIABLE },
        Call {
            kind: Kind::Managed,
            function: "__hipRegisterManagedVar",
            arguments: &[Handle, Key, Initial, Name, Size, Data],
        },
        Call {
            kind: Kind::Surface,
            function: "__hipRegisterSurface",
            arguments: &[Handle, Key, Name, Name, Data, Int(0)],
        },
        Call {
            kind: Kind::Texture,
            function: "__hipRegisterTexture",
            arguments: &[Handle, Key, Name, Name, Data, Normalised, Int(0)],
        },
    ],
    initialisation: None,
};
