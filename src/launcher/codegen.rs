//! Takes over from a cc1 job what its back end would have been told, and IR does not record.

use super::job::Job;
use crate::image::Arch;
use crate::options::{Codegen, DebugCompression, Emit, SplitDwarf};
use crate::support::error::Diagnostic;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// cc1's options for the kinds of code that it can write.
const ACTIONS: [(&str, Emit); 4] = [
    ("-emit-obj", Emit::Object),
    ("-S", Emit::Assembly),
    ("-emit-llvm-bc", Emit::Bitcode),
    ("-emit-llvm", Emit::Ir),
];

/// Back-end options that fatlink's code generator does not have. The code is right without them.
const IGNORED: &[&str] = &[
    "-enable-tlsdesc",
    "-falign-loops=",
    "-fbasic-block-address-map",
    "-fbasic-block-sections=",
    "-ffat-lto-objects",
    "-fno-use-init-array",
    "-fseparate-named-sections",
    "-fsplit-machine-functions",
    "-mrelax-relocations=no",
    "-stack-usage-file",
];

/// What the job writes, if that is code.
pub fn form(job: &Job) -> Option<Emit> {
    let (_, form) = ACTIONS.into_iter().find(|(action, _)| job.has(action))?;
    Some(if form == Emit::Bitcode && job.has("-flto=thin") { Emit::ThinBitcode } else { form })
}

/// Makes the job stop before its back end, and write bitcode to `path`.
pub fn stop_at_bitcode(job: &mut Job, path: &Path) {
    if job.has("-ffat-lto-objects") {
        // The bitcode inside such an object would not have been through fatlink.
        job.remove_starting_with("-ffat-lto-objects");
        job.remove_starting_with("-flto");
    }
    job.arguments.retain(|argument| ACTIONS.iter().all(|(action, _)| argument != action));
    job.take("-split-dwarf-output");
    job.take("-o");
    // The order of uses steers the back end.
    job.add(["-emit-llvm-bc".as_ref(), "-emit-llvm-uselists".as_ref(), "-o".as_ref(), path]);
}

pub fn settings(job: &Job) -> Codegen {
    let text = |prefix| job.joined(prefix).and_then(|value| value.to_str());
    Codegen {
        level: match text("-O") {
            None | Some("0") => 0,
            Some("" | "1" | "g") => 1,
            Some("2" | "s" | "z") => 2,
            Some(_) => 3,
        },
        function_sections: job.has("-ffunction-sections"),
        data_sections: job.has("-fdata-sections"),
        unique_section_names: !job.has("-fno-unique-section-names"),
        address_significance: job.has("-faddrsig"),
        emulated_tls: job.has("-femulated-tls"),
        stack_size_section: job.has("-fstack-size-section"),
        // That is the default for CUDA, but not for HIP.
        fuse_float_operations: Some(
            text("-ffp-contract=").map_or(targets_nvidia(job), |mode| mode == "fast"),
        ),
        debug_compression: match text("--compress-debug-sections=") {
            Some("zlib") => Some(DebugCompression::Zlib),
            Some("zstd") => Some(DebugCompression::Zstd),
            _ => None,
        },
        split_dwarf: job.value("-split-dwarf-file").map(|name| SplitDwarf {
            name: name.to_string_lossy().into_owned(),
            output: job.value("-split-dwarf-output").map(Into::into),
        }),
    }
}

pub fn targets_nvidia(job: &Job) -> bool {
    job.value("-triple").is_some_and(|triple| triple.as_bytes().starts_with(b"nvptx"))
}

pub fn warnings(job: &Job) -> impl Iterator<Item = Diagnostic> {
    let given = IGNORED.iter().filter(|option| job.joined(option).is_some());
    given.map(|option| {
        Diagnostic::new(format!("clang's {} has no effect on a GPU unit", option.trim_end_matches('=')))
    })
}

/// The processor with, for AMD, the features that are part of a target id: `gfx90a:xnack+`.
pub fn architecture(job: &Job) -> String {
    let processor = job.value("-target-cpu").unwrap_or_default().to_string_lossy();
    let features = job.values("-target-feature").filter_map(OsStr::to_str);
    Arch::from_llvm(&processor, features).map_or_else(|| processor.to_string(), |arch| arch.to_string())
}
