//! nvcc's options in a command for clang, where projects put them whatever the compiler is.
//!
//! Only what clang would reject or misread is translated, and none of nvcc's defaults apply.

use super::host::HostCompiler;
use super::invocation::{Found, Invocation};
use super::table::{Phase, Setting, To};
use super::targets::Targets;
use super::toolkit::Toolkit;
use super::{link, set_threads};
use crate::launcher::job::{Job, strip_prefix};
use crate::launcher::request;
use crate::options::Options;
use crate::support::error::Result;
use crate::support::{console, words};
use bstr::ByteSlice;
use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// clang has an option of each of these names, or one that takes the rest of the word for its value.
const CLANGS_OWN: &str = "--compile --debug --define-macro --help --include-path --optimize --preprocess --profile \
    --save-temps --shared --std --undefine-macro --verbose --version -c -e -g -h -include -isystem -m -m64 -pg -r \
    -save-temps -shared -std -time -v -w -E -V -Xlinker";
const CLANGS_PREFIXES: &[&str] =
    &["-b", "-d", "-ftemplate", "-frandom", "-l", "-o", "-u", "-D", "-I", "-L", "-M", "-O", "-U", "-W"];
/// clang would take these for a library, a symbol or its own `-d`, which nobody means by them.
const MISREAD: &str = "-dc -dlto -lineinfo -use_fast_math";
/// clang accepts these names, but then takes nvcc's value for an input file, or for one option.
const VALUE_DECIDES: &str =
    "-default-stream -diag-error -diag-suppress -diag-warn -dopt -t -Werror -Xcompiler";

/// The same command without nvcc's options, and the options for it; nothing if it has none.
pub fn translate(command: &[OsString], options: &Options) -> Result<Option<(Vec<OsString>, Options)>> {
    let mut job = Job { program: command[0].clone(), arguments: command[1..].to_vec() };
    if !command[..=job.wrapped_programs()].iter().any(is_clang) {
        return Ok(None);
    }
    // The compiler reports a faulty response file in its own words.
    let Ok(given) = words::expand_response_files(std::mem::take(&mut job.arguments)) else { return Ok(None) };
    let mut invocation = Invocation::default();
    sort(&given, 0, &mut invocation, &mut job.arguments)?;
    if job.arguments == given {
        return Ok(None);
    }
    let mut options = options.clone();
    set_threads(&invocation, &mut options)?;
    add_translations(&invocation, &mut job, &options)?;
    Ok(Some(([job.program].into_iter().chain(job.arguments).collect(), options)))
}

/// Not clang's other tools, of which clang-nvlink-wrapper has options of nvcc's names.
fn is_clang(program: &OsString) -> bool {
    let name = program.as_bytes().trim_end_with(|character| "+-.0123456789".contains(character));
    name.ends_with(b"clang")
}

/// Gives each word to nvcc or to clang.
fn sort(given: &[OsString], depth: usize, nvcc: &mut Invocation, clang: &mut Vec<OsString>) -> Result<()> {
    let mut given = given.iter().map(OsString::as_os_str).peekable();
    while let Some(word) = given.next() {
        let next = given.peek().copied();
        if word == "-x" && next.is_some_and(|language| language == "cu") {
            given.next();
            clang.extend(["-x", "cuda"].map(OsString::from));
        } else if let Some(found) = Found::in_word(word).filter(|found| clang_rejects(found, next)) {
            nvcc.take(&found, if found.needs_next_word() { given.next() } else { None })?;
            for words in nvcc.take_options_files(depth)? {
                sort(&words, depth + 1, nvcc, clang)?;
            }
        } else {
            clang.push(word.to_owned());
            // The next word is then a tool's option, or a name.
            let takes_next = ["-mllvm", "-o", "-D", "-MF", "-MT", "-MQ"].iter().any(|it| word == *it)
                || strip_prefix(word, "-X").is_some() && word != "-Xcompiler";
            clang.extend(given.next_if(|_| takes_next).map(OsString::from));
        }
    }
    Ok(())
}

fn clang_rejects(found: &Found<'_>, next: Option<&OsStr>) -> bool {
    let is_among = |names: &str| names.split(' ').any(|name| name == found.name);
    let value = found.joined.or(next).unwrap_or_default().as_bytes();
    match found.name {
        // For other targets these are clang's: `-arch arm64` and `-G 8`.
        "-arch" => found.joined.is_some() || !value.starts_with(b"arm") && !value.starts_with(b"x86"),
        "-G" => {
            !value.first().is_some_and(u8::is_ascii_digit) || Path::new(OsStr::from_bytes(value)).exists()
        }
        "-x" => false,
        _ if is_among(MISREAD) => true,
        "-Xcompiler" | "-Xlinker" | "-t" if found.joined.is_some() => true,
        _ if is_among(VALUE_DECIDES) && found.joined.is_none() => match value {
            [b'-', b'D' | b'I' | b'W', ..] => false,
            [b'-', ..] => found.name == "-Xcompiler" && value.find_byteset(", ").is_some(),
            [b'@', ..] | [] => false,
            // Even a source that is missing has a dot in its name.
            _ => !value.contains(&b'.') && !Path::new(OsStr::from_bytes(value)).exists(),
        },
        name => !is_among(CLANGS_OWN) && !CLANGS_PREFIXES.iter().any(|prefix| name.starts_with(prefix)),
    }
}

fn add_translations(invocation: &Invocation, job: &mut Job, options: &Options) -> Result<()> {
    let named = job.joined("--cuda-path=").map(Into::into);
    let (options, found) =
        (Options { cuda_path: named.or(options.cuda_path.clone()), ..options.clone() }, OnceCell::new());
    let toolkit = || match found.get() {
        Some(toolkit) => Ok(toolkit),
        None => Toolkit::find(&options).map(|toolkit| found.get_or_init(|| toolkit)),
    };
    let targets = Targets::named(invocation, toolkit)?;
    let links = !["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"].iter().any(|it| job.has_own(it))
        && invocation.phase() != Phase::Compile;
    if !links {
        targets.refuse_for_compile()?;
    }
    let mut added = [targets.words(), invocation.cuda_words()].concat();
    if !request::has_gpu_source(job) {
        // With -fopenmp, clang would take these for the GPUs of OpenMP.
        added.retain(|word| strip_prefix(word, "--offload-arch=").is_none());
    }
    match invocation.phase() {
        Phase::Link => {}
        Phase::Compile => added.push("-c".into()),
        _ => return Err(super::only_as_nvcc(invocation.phase_option())),
    }
    if let Some(ccbin) = invocation.value(Setting::HostCompiler) {
        added.extend(HostCompiler::find(Some(ccbin), &job.program)?.words_for_clang()?);
    }
    for (setting, option) in
        [(Setting::Output, "-o"), (Setting::DependencyFile, "-MF"), (Setting::DependencyTarget, "-MT")]
    {
        added.extend(invocation.value(setting).into_iter().flat_map(|value| [option.into(), value.into()]));
    }
    added.extend(invocation.has(Setting::Keep).then(|| "-save-temps".into()));
    if let Some(option) = invocation.option_that_sets(ONLY_AS_NVCC) {
        return Err(super::only_as_nvcc(option));
    }
    if links {
        added.extend(invocation.words_for(&[To::Link]));
        if invocation.has(Setting::Cudart) {
            added.extend(link::runtime_words(invocation, toolkit()?));
        }
    }
    console::warnings(&invocation.warnings);
    console::warnings(&targets.warnings);
    // Builds give the same flags to a link, and to C++ sources.
    job.arguments.push("--start-no-unused-arguments".into());
    job.arguments.extend(added);
    job.arguments.push("--end-no-unused-arguments".into());
    Ok(())
}

const ONLY_AS_NVCC: &[Setting] = &[
    Setting::DryRun,
    Setting::KeepFolder,
    Setting::Language,
    Setting::ListArchs,
    Setting::ListCodes,
    Setting::NoDeviceLink,
    Setting::OutputFolder,
];
