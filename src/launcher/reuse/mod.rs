//! Reuses the code that cc1 has made of the same IR before.
//!
//! The front end always runs, and its IR is the key. So no edit, search path or macro has to be
//! followed, and the front end's diagnostics and dependency files are always fresh.

mod device;
mod host;
mod pragmas;

pub use device::DeviceCompile;
pub use host::host_compile;
pub use pragmas::back_end_pragmas;

use super::dependencies;
use super::job::{Job, strip_prefix};
use crate::cache::{Digest, Key, Reason};
use bstr::ByteSlice;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// The starts of options with which cc1 runs foreign code, reports on its own run, or words its
/// diagnostics in another way.
const NEEDS_A_REAL_RUN: &[&str] = &[
    "-add-plugin",
    "-ast-dump",
    "-fdebug-pass-manager",
    "-fdiagnostics-absolute-paths",
    "-fdiagnostics-format",
    "-fdump-",
    "-fno-caret-diagnostics",
    "-fno-diagnostics-show-option",
    "-fno-show-source-location",
    "-fpass-plugin=",
    "-ftime-report",
    "-ftime-trace",
    "-load",
    "-plugin",
    "-print-stats",
    "-save-temps",
    "-stats-file=",
    "-verify",
    "-working-directory",
];
/// The same among `-mllvm`'s, anywhere in the option.
const LLVM_REPORTS: &[&str] = &["debug-", "dot-", "dump", "print", "stats", "time-passes"];

/// Options whose word names an output, or is only recorded. The file is no input.
const NAMES: &[&str] = &[
    "-dumpdir",
    "-main-file-name",
    "-split-dwarf-file",
    "-split-dwarf-output",
    "-opt-record-file",
    "-stack-usage-file",
];
const JOINED_NAMES: &[&str] =
    &["-coverage-data-file=", "-coverage-notes-file=", "-fthin-link-bitcode=", "-object-file-name="];

/// Options that have had their whole effect on the IR.
const FRONT_END_OPTIONS: &[&str] = &[
    "-D",
    "-U",
    "-I",
    "-include",
    "-imacros",
    "-remap-file",
    "-header-include-file",
    "-serialize-diagnostic-file",
];

/// A cc1 job without its source and all that is named after it, and apart from it those names.
pub fn without_names(job: &Job) -> Result<(Job, Job), Reason> {
    let reports = |option: &OsStr| LLVM_REPORTS.iter().any(|part| option.as_bytes().contains_str(part));
    if job.has("-v")
        || NEEDS_A_REAL_RUN.iter().any(|option| job.joined(option).is_some())
        || job.values("-mllvm").any(reports)
    {
        return Err("an option asks for a real run of clang");
    }
    let (mut rest, mut names) = (job.clone(), Job { program: job.program.clone(), arguments: Vec::new() });
    dependencies::remove_options(&mut rest);
    rest.take("-o");
    rest.remove_starting_with("-cuid=");
    for option in NAMES {
        names.arguments.extend(rest.take(option).into_iter().flat_map(|name| [option.into(), name]));
    }
    let is_name = |word: &mut _| JOINED_NAMES.iter().any(|option| strip_prefix(word, option).is_some());
    names.arguments.extend(rest.arguments.extract_if(.., |word| is_name(word)));
    names.arguments.extend(rest.arguments.last_mut().map(std::mem::take));
    Ok((rest, names))
}

/// The key of clang, these options, and the files that they name.
pub fn key_of(job: &Job, purpose: &str) -> Result<Key, Reason> {
    let mut key = Key::new(purpose);
    key.add_program(&job.program)?;
    for word in &job.arguments {
        key.add_word(word);
    }
    Ok(key)
}

/// All but the IR that decides what a job's back end makes.
pub fn back_end_settings(job: &Job) -> Result<Digest, Reason> {
    let (mut rest, names) = without_names(job)?;
    FRONT_END_OPTIONS.iter().for_each(|option| drop(rest.take(option)));
    let mut key = key_of(&rest, "back end")?;
    for name in names.arguments {
        key.add(name.as_bytes());
    }
    Ok(key.finish())
}

/// The job's output, and the files that its back end may write beside it.
pub fn back_end_outputs(job: &Job) -> Vec<PathBuf> {
    let separate = ["-o", "-split-dwarf-output", "-opt-record-file", "-stack-usage-file"]
        .map(|option| job.value(option));
    let joined = ["-coverage-notes-file=", "-fthin-link-bitcode="].map(|option| job.joined(option));
    separate.into_iter().chain(joined).flatten().map(PathBuf::from).collect()
}

/// Why assembly in this text keeps its code out of the cache, if it does.
pub fn refuse_included_files(assembly: &[u8]) -> Result<(), Reason> {
    let includes = [".incbin", ".include ", ".include\t", ".include\\", ".INCBIN", ".INCLUDE"];
    if includes.iter().any(|directive| assembly.contains_str(directive)) {
        Err("inline assembly reads a file")
    } else {
        Ok(())
    }
}
