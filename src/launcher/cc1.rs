//! What a cc1 job does, and how to divide one between the front end and the rest.

use super::job::{Job, strip_prefix};
use crate::image::Arch;
use crate::options::Emit;
use bstr::ByteSlice;
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// cc1's options for the kinds of code that it can write.
const ACTIONS: [(&str, Emit); 4] = [
    ("-emit-obj", Emit::Object),
    ("-S", Emit::Assembly),
    ("-emit-llvm-bc", Emit::Bitcode),
    ("-emit-llvm", Emit::Ir),
];

/// Files that describe a whole compile, which neither half could write.
const REPORTS: &[&str] = &["-ftime-trace=", "-stats-file="];

const RECORD_FILE_NAMES: &[&str] = &[
    "-Rpass",
    "-coverage-",
    "-debug-info-kind=",
    "-fmacro-prefix-map=",
    "-fprofile-",
    "-fsanitize",
    "-fxray-",
    "-opt-record-file",
];

const SYSTEM_FOLDERS: &[&str] =
    &["-isystem", "-cxx-isystem", "-idirafter", "-internal-isystem", "-internal-externc-isystem"];

/// What the job writes, if that is code.
pub fn form(job: &Job) -> Option<Emit> {
    let (_, form) = ACTIONS.into_iter().find(|(action, _)| job.has(action))?;
    Some(if form == Emit::Bitcode && job.has("-flto=thin") { Emit::ThinBitcode } else { form })
}

/// Whether the job writes an object that holds no copy of its IR.
pub fn makes_plain_object(job: &Job) -> bool {
    form(job) == Some(Emit::Object) && !keeps_ir(job)
}

fn targets(job: &Job, start: &str) -> bool {
    job.value("-triple").is_some_and(|triple| triple.as_bytes().starts_with(start.as_bytes()))
}

pub fn targets_nvidia(job: &Job) -> bool {
    targets(job, "nvptx")
}

pub fn architecture(job: &Job) -> Option<Arch> {
    if targets(job, "spirv64-amd-") {
        return Some(Arch::spirv());
    }
    Arch::from_llvm(
        job.value("-target-cpu")?.to_str()?,
        job.values("-target-feature").filter_map(OsStr::to_str),
    )
}

/// What cc1 calls its side in diagnostics.
pub fn target_name(job: &Job) -> &str {
    let gpu = job.value("-target-cpu").and_then(OsStr::to_str).unwrap_or_default();
    if job.has("-fcuda-is-device") { gpu } else { "host" }
}

/// Whether the job's output holds IR.
pub fn keeps_ir(job: &Job) -> bool {
    !matches!(form(job), Some(Emit::Object | Emit::Assembly))
        || job.has("-ffat-lto-objects")
        || job.joined("-fembed-bitcode").is_some()
}

/// Whether the job's debug information holds more than lines: `using` declarations, or checksums of files.
pub fn describes_declarations(job: &Job) -> bool {
    let has_only_lines = |kind| strip_prefix(kind, "line-").is_some() && targets_nvidia(job);
    job.joined("-debug-info-kind=").is_some_and(|kind| !has_only_lines(kind))
}

/// Whether the job records the names of headers, or acts on them, other than as a program asks.
pub fn records_file_names(job: &Job) -> bool {
    RECORD_FILE_NAMES.iter().any(|option| job.joined(option).is_some())
}

pub fn system_folders(job: &Job) -> impl Iterator<Item = &Path> {
    SYSTEM_FOLDERS.iter().flat_map(|option| job.values(option)).map(Path::new)
}

/// Of a file's name as clang spells it.
pub fn is_system_header(job: &Job, file: &Path) -> bool {
    system_folders(job).any(|folder| file.starts_with(folder))
}

/// Textual IR without the numbers of `!srcloc`, which count the bytes of all that the front end has read.
pub fn without_source_offsets(ir: &[u8]) -> Vec<u8> {
    const USE: &str = "!srcloc ";
    let node = |text| ByteSlice::fields_with(text, |it| it.is_ascii_whitespace() || it == ',').next();
    let offsets: HashSet<_> = ir.find_iter(USE).filter_map(|at| node(&ir[at + USE.len()..])).collect();
    let is_offset =
        |line| <[u8]>::starts_with(line, b"!") && node(line).is_some_and(|node| offsets.contains(node));
    ir.lines_with_terminator().filter(|line| !is_offset(line)).collect::<Vec<_>>().concat()
}

pub fn writes_reports(job: &Job) -> bool {
    REPORTS.iter().any(|option| job.joined(option).is_some())
}

pub fn remove_action_and_output(job: &mut Job) {
    job.arguments.retain(|argument| ACTIONS.iter().all(|(action, _)| argument != action));
    job.take("-o");
}

/// The job up to its code generator, with bitcode going to `path`.
pub fn up_to_code_generator(job: &Job, path: &Path) -> Job {
    let mut job = job.clone();
    if job.has("-ffat-lto-objects") {
        // The bitcode inside such an object would not have been through fatlink.
        job.remove_starting_with("-ffat-lto-objects");
        job.remove_starting_with("-flto=");
    }
    remove_action_and_output(&mut job);
    job.take("-split-dwarf-output");
    // The order of uses steers the passes that follow.
    job.add(["-emit-llvm-bc".as_ref(), "-emit-llvm-uselists".as_ref(), "-o".as_ref(), path]);
    job
}

/// The job up to its optimiser, with bitcode going to `path`.
pub fn up_to_optimiser(job: &Job, path: &Path) -> Job {
    let mut job = up_to_code_generator(job, path);
    // These would split the bitcode, or write it for a linker.
    let for_the_rest = ["-flto=", "-fthin-link-bitcode=", "-fembed-bitcode"];
    for_the_rest.iter().chain(REPORTS).for_each(|option| job.remove_starting_with(option));
    job.take("-opt-record-file");
    job.add(["-disable-llvm-passes"]);
    job
}

/// The job from its optimiser on. `overlay` shows it the IR under the source's name, which sanitizers
/// and side files record.
pub fn from_optimiser(job: &Job, overlay: &Path, output: &Path) -> Job {
    let mut job = job.clone();
    job.add(dataflow_lists(&job));
    let done_with = ["-x", "-o", "-dependency-file", "-header-include-file", "-serialize-diagnostic-file"];
    for option in done_with.into_iter().chain(["-mlink-bitcode-file", "-mlink-builtin-bitcode"]) {
        job.take(option);
    }
    ["-fembed-offload-object="].iter().chain(REPORTS).for_each(|option| job.remove_starting_with(option));
    // Only the source's pragmas can tell whether a warning is an error; see `for_diagnostics`.
    keep_warnings_from_failing(&mut job);
    let input = job.arguments.pop();
    let added = ["-ivfsoverlay".as_ref(), overlay, "-o".as_ref(), output, "-x".as_ref(), "ir".as_ref()];
    job.arguments.extend(added.into_iter().map(OsString::from).chain(input));
    job
}

pub fn keep_warnings_from_failing(job: &mut Job) {
    job.arguments.retain(|argument| argument != "-Werror");
    for argument in &mut job.arguments {
        if let Some(group) = strip_prefix(argument, "-Werror=") {
            *argument = OsString::from_iter(["-W".as_ref(), group]);
        }
    }
}

/// DataFlowSanitizer's pass takes these lists from the language options, which clang does not read for IR.
fn dataflow_lists(job: &Job) -> Vec<OsString> {
    let is_on = job.joined("-fsanitize=").is_some_and(|names| names.to_string_lossy().contains("dataflow"));
    let list = |word| {
        strip_prefix(word, "-fsanitize-ignorelist=").or(strip_prefix(word, "-fsanitize-system-ignorelist="))
    };
    let lists = job.arguments.iter().filter(|_| is_on).map(OsString::as_os_str).filter_map(list);
    lists
        .flat_map(|path| ["-mllvm".into(), OsString::from_iter(["-dfsan-abilist=".as_ref(), path])])
        .collect()
}

/// The whole job, without the outputs that must match the real object. From IR, clang can neither
/// place a back end's diagnostic in the source nor apply pragmas to it.
pub fn for_diagnostics(job: &Job, output: &Path) -> Job {
    let mut job = job.clone();
    for option in ["-o", "-dependency-file", "-header-include-file", "-split-dwarf-output"] {
        job.take(option);
    }
    job.arguments.retain(|argument| argument != "-H");
    ["-coverage-notes-file=", "-fthin-link-bitcode="]
        .iter()
        .for_each(|option| job.remove_starting_with(option));
    job.add(["-o".as_ref(), output]);
    job
}
