//! `fatlink cc ccache clang++`, and the same with sccache: the compiler cache goes first, and calls fatlink back
//! to preprocess and, on a miss, to compile.
//!
//! Its key has to cover both fatlink and clang, and fatlink's options. ccache knows clang and gets the rest as a
//! namespace. sccache has no prefix command, so it takes fatlink for the compiler, and is told of the rest.

use super::job::strip_prefix;
use crate::options::{DEFAULT_PRIORITY, Options};
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::{process, words};
use clap::ValueEnum;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

/// The name by which fatlink will be called back, then the arguments that belong before the cache's.
const CALL_BACK: &str = "FATLINK_CALL_BACK";
/// An argument for sccache to hash, which goes no further.
const KEY: &str = "--fatlink-key=";

#[derive(Clone, Copy, PartialEq)]
pub enum CompilerCache {
    Ccache,
    Sccache,
}

impl CompilerCache {
    pub fn named(program: impl AsRef<Path>) -> Option<Self> {
        match program.as_ref().file_name()?.as_bytes() {
            b"ccache" => Some(Self::Ccache),
            b"sccache" => Some(Self::Sccache),
            _ => None,
        }
    }

    /// The one that has started this process, as a call back or as in `sccache fatlink-clang++`.
    pub fn parent() -> Option<Self> {
        Self::named(std::fs::read_link(format!("/proc/{}/exe", std::os::unix::process::parent_id())).ok()?)
    }

    /// `command` begins with the cache and the compiler.
    pub fn run(self, command: &[OsString], options: &Options) -> Result<ExitStatus> {
        let mut cache = match self {
            Self::Ccache => ccache(command, options)?,
            Self::Sccache => sccache(command, options)?,
        };
        process::run_attached(&mut cache, options.verbose)
    }
}

fn ccache(command: &[OsString], options: &Options) -> Result<Command> {
    // ccache splits its prefix at spaces and takes each word for a program. So it gets a name for
    // fatlink that has no spaces, and the other words go round it.
    let itself = format!("/proc/{}/exe", std::process::id());
    // As ccache itself tells one compiler from another.
    let own = std::fs::metadata(&itself).map_err(Error::io("examine", "fatlink's own file"))?;
    let mut namespace = env::var_os("CCACHE_NAMESPACE").unwrap_or_default();
    namespace.push(format!("fatlink-{}-{}.{}{}", own.size(), own.mtime(), own.mtime_nsec(), key(options)));

    let mut ccache = Command::new(&command[0]);
    ccache.args(&command[1..]).env("CCACHE_NAMESPACE", namespace);
    ccache.env("CCACHE_PREFIX", &itself).env("CCACHE_PREFIX_CPP", &itself);
    ccache.env(CALL_BACK, call_back(itself.as_ref(), options, None));
    Ok(ccache)
}

fn sccache(command: &[OsString], options: &Options) -> Result<Command> {
    const FILES: &str = "SCCACHE_EXTRAFILES";
    // The server remembers a compiler by its path, and hashes its contents, which other machines can share.
    let itself = env::current_exe().map_err(Error::io("find", "fatlink's own file"))?;
    let name = command.get(1).map(OsString::as_os_str).unwrap_or_default();
    let refuse = |cause: String| Diagnostic::new(format!("sccache's compiler {}: {cause}", name.display()));
    let compiler = which::which(name).map_err(|error| refuse(error.to_string()))?;
    let users_files = env::var_os(FILES).filter(|files| !files.is_empty());
    let files = env::join_paths(users_files.iter().flat_map(env::split_paths).chain([compiler.clone()]));

    let mut sccache = Command::new(&command[0]);
    sccache.arg(&itself).arg(format!("{KEY}{}", key(options))).args(&command[2..]);
    sccache.env(FILES, files.map_err(|error| refuse(error.to_string()))?);
    sccache.env(CALL_BACK, call_back(&itself, options, Some(&compiler)));
    Ok(sccache)
}

/// The options that change an object.
fn settings(options: &Options) -> Vec<String> {
    let mut settings = Vec::new();
    settings
        .extend(options.priority.filter(|&it| it != DEFAULT_PRIORITY).map(|it| format!("--priority={it}")));
    settings.extend(
        options.managed_init.to_possible_value().map(|it| format!("--managed-init={}", it.get_name())),
    );
    settings.extend(options.allow_missing.iter().map(|pattern| format!("--allow-missing={pattern}")));
    settings.extend(options.no_check.then(|| "--no-check".to_owned()));
    settings.extend(options.compression.map(|level| format!("--compress={level}")));
    settings
}

fn key(options: &Options) -> String {
    settings(options).concat()
}

fn call_back(itself: &Path, options: &Options, compiler: Option<&Path>) -> OsString {
    let mut line = vec![OsString::from(itself), "cc".into()];
    line.extend(settings(options).into_iter().map(OsString::from));
    line.extend(options.jobs.map(|jobs| format!("--jobs={jobs}").into()));
    line.extend(options.cache.is_none().then(|| "--no-cache".into()));
    line.extend(options.verbose.then(|| "--verbose".into()));
    line.extend(options.cuda_path.iter().flat_map(|path| ["--cuda-path".into(), path.into()]));
    line.extend(compiler.map(OsString::from));
    OsString::from_vec(words::join(line.iter().map(OsString::as_os_str)))
}

/// The whole command line, if `given` is that of a call back. Other programs inherit the variable too.
pub fn called_back(given: &[OsString]) -> Option<Vec<OsString>> {
    let (mut line, _) = words::split_line(env::var_os(CALL_BACK)?.as_bytes()).ok()?;
    let (program, arguments) = given.split_first()?;
    let is_meant = line.first() == Some(program) && arguments.first().is_none_or(|word| word != "cc");
    line.extend(arguments.iter().filter(|word| strip_prefix(word, KEY).is_none()).cloned());
    is_meant.then_some(line)
}

/// sccache asks nvcc for a dry run, runs those of its lines that it recognises, and takes none for success. It runs
/// a line with these last words as it is, and the shell ignores them. So `fatlink nvcc` works there, though uncached.
pub fn dry_run_for_sccache() -> Vec<u8> {
    let itself: Vec<_> = env::args_os().filter(|word| word != "--dryrun").collect();
    let line = words::join(itself.iter().map(OsString::as_os_str));
    let shell = [&b"/bin/sh"[..], b"-c", line.trim_ascii_end(), b"-D__NVCC__", b"-E"];
    // It crashes without this first line.
    let path = env::var_os("PATH").unwrap_or_default();
    [b"#$ PATH=", path.as_bytes(), b"\n#$ ", &words::join(shell.map(OsStr::from_bytes))].concat()
}
