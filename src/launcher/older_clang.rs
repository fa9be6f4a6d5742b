//! clang 19 to 21 cannot read this LLVM's bitcode, so fatlink generates their host code itself. This
//! takes over from a cc1 job what its code generator would have been told, and IR does not record.

use super::job::Job;
use crate::options::{Codegen, DebugCompression, SplitDwarf};
use crate::support::error::Diagnostic;

/// All other options with which these versions set up code generation for x86_64 ELF, or ask for its reports.
const NOT_HONOURED: &[&str] = &[
    "--crel",
    "-debugger-tuning=dbx",
    "-debugger-tuning=lldb",
    "-debugger-tuning=sce",
    "-enable-tlsdesc",
    "-exception-model",
    "-falign-loops=",
    "-fbasic-block-address-map",
    "-fbasic-block-sections=",
    "-fbinutils-version=",
    "-fcall-graph-section",
    "-femit-dwarf-unwind=",
    "-fexperimental-call-graph-section",
    "-ffat-lto-objects",
    "-fforce-dwarf-frame",
    "-fjmc",
    "-fms-hotpatch",
    "-fno-use-init-array",
    "-fno-xray-function-index",
    "-fno-zero-initialized-in-bss",
    "-fpartition-static-data-sections",
    "-fseparate-named-sections",
    "-fsplit-machine-functions",
    "-funified-lto",
    "-funique-basic-block-section-names",
    "-gstrict-dwarf",
    "-massembler-fatal-warnings",
    "-massembler-no-warn",
    "-mnoexecstack",
    "-mrelax-all",
    "-mrelax-relocations=no",
    "-msave-temp-labels",
    "-msse2avx",
    "-mthread-model",
    "-mtls-size=",
    "-opt-record-file",
    "-stack-usage-file",
];

pub fn settings(job: &Job) -> Codegen {
    let text = |prefix| job.joined(prefix).and_then(|value| value.to_str());
    Codegen {
        level: job.level().unwrap_or(0),
        function_sections: job.has("-ffunction-sections"),
        data_sections: job.has("-fdata-sections"),
        unique_section_names: !job.has("-fno-unique-section-names"),
        address_significance: job.has("-faddrsig"),
        emulated_tls: job.has("-femulated-tls"),
        stack_size_section: job.has("-fstack-size-section"),
        fuse_float_operations: Some(text("-ffp-contract=") == Some("fast")),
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

pub fn warnings(job: &Job) -> impl Iterator<Item = Diagnostic> {
    let given = NOT_HONOURED.iter().filter(|option| job.joined(option).is_some());
    given.map(|option| {
        let option = option.trim_end_matches('=');
        Diagnostic::new(format!("clang's {option} has no effect on the host code of a GPU unit"))
            .help(format!("compile with clang {}", crate::llvm::LLVM_MAJOR))
    })
}

pub fn llvm_options(job: &Job) -> Vec<String> {
    job.values("-mllvm").map(|option| option.to_string_lossy().into_owned()).collect()
}
