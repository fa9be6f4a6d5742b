//! cudart 12 and 13, as declared in the toolkit's `crt/host_runtime.h`. Neither exports the calls
//! for texture and surface references.

use super::{Call, Initialisation, KERNEL, Runtime, VARIABLE};
use crate::abi::inventory::Kind;
use crate::image::Vendor;

pub static CUDA: Runtime = Runtime {
    name: "CUDA",
    prefix: "__cuda",
    vendor: Vendor::Nvidia,
    id: 2,
    legacy_entry_section: "cuda_offloading_entries",
    launchers: &["cudaLaunchKernel", "cudaLaunchKernel_ptsz", "cudaLaunch"],
    wrapper_magic: 0x4662_43b1,
    wrapper_section: ".nvFatBinSegment",
    image_section: ".nv_fatbin",
    image_alignment: 8,
    register_image: "__cudaRegisterFatBinary",
    end_registration: Some("__cudaRegisterFatBinaryEnd"),
    unregister_image: "__cudaUnregisterFatBinary",
    calls: &[
        Call { kind: Kind::Kernel, function: "__cudaRegisterFunction", arguments: KERNEL },
        Call { kind: Kind::Variable, function: "__cudaRegisterVar", arguments: VARIABLE },
        // clang declares this one with HIP's six arguments, which is wrong.
        Call { kind: Kind::Managed, function: "__cudaRegisterManagedVar", arguments: VARIABLE },
    ],
    initialisation: Some(Initialisation {
        function: "__cudaInitModule",
        pointer_section: "__nv_managed_data__",
        last_error: "cudaGetLastError",
        error_text: "cudaGetErrorString",
    }),
};
