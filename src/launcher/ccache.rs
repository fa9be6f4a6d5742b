//! `fatlink cc ccache clang++`: ccache goes first, and calls fatlink on a miss.
//!
//! ccache leaves its prefix command out of the hash, so a namespace keeps fatlink's objects apart
//! from clang's own, and from those of another fatlink or other options.

use crate::options::{DEFAULT_PRIORITY, Options};
use crate::support::error::{Error, Result};
use crate::support::{process, words};
use clap::ValueEnum;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

const ARGUMENTS: &str = "FATLINK_ARGUMENTS_UNDER_CCACHE";

pub fn is_program(program: &OsStr) -> bool {
    Path::new(program).file_name().is_some_and(|name| name == "ccache")
}

pub fn run(command: &[OsString], options: &Options) -> Result<ExitStatus> {
    let mut settings = Vec::new();
    settings
        .extend(options.priority.filter(|&it| it != DEFAULT_PRIORITY).map(|it| format!("--priority={it}")));
    settings.extend(
        options.managed_init.to_possible_value().map(|it| format!("--managed-init={}", it.get_name())),
    );
    settings.extend(options.allow_missing.iter().map(|pattern| format!("--allow-missing={pattern}")));
    settings.extend(options.no_check.then(|| "--no-check".to_owned()));
    settings.extend(options.compression.map(|level| format!("--compress={level}")));

    // ccache splits its prefix at spaces and takes each word for a program. So it gets a name for
    // fatlink that has no spaces, and the other words go round it.
    let itself = format!("/proc/{}/exe", std::process::id());
    let mut namespace = std::env::var_os("CCACHE_NAMESPACE").unwrap_or_default();
    // As ccache itself tells one compiler from another.
    let own = std::fs::metadata(&itself).map_err(Error::io("examine", "fatlink's own file"))?;
    namespace.push(format!(
        "fatlink-{}-{}.{}{}",
        own.size(),
        own.mtime(),
        own.mtime_nsec(),
        settings.concat()
    ));
    // These do not change an object.
    let mut others = Vec::from_iter(options.jobs.map(|jobs| OsString::from(format!("--jobs={jobs}"))));
    others.extend(options.cache.is_none().then(|| "--no-cache".into()));
    others.extend(options.verbose.then(|| "--verbose".into()));
    others.extend(options.cuda_path.iter().flat_map(|path| ["--cuda-path".into(), path.into()]));
    let arguments = ["cc"].into_iter().chain(settings.iter().map(String::as_str)).map(OsStr::new);
    let arguments = OsString::from_vec(words::join(arguments.chain(others.iter().map(OsString::as_os_str))));

    let mut ccache = Command::new(&command[0]);
    ccache.args(&command[1..]).env("CCACHE_NAMESPACE", namespace);
    process::run_attached(ccache.env("CCACHE_PREFIX", itself).env(ARGUMENTS, arguments), options.verbose)
}

/// In a fatlink that ccache has called back, the arguments that belong before the compiler.
pub fn leading_arguments() -> Vec<OsString> {
    let line = std::env::var_os(ARGUMENTS).unwrap_or_default();
    words::split_line(line.as_bytes()).map(|(words, _)| words).unwrap_or_default()
}
