//! `fatlink cc ccache clang++`: ccache goes first, and calls fatlink on a miss.
//!
//! ccache leaves its prefix command out of the hash, so a namespace keeps fatlink's objects apart
//! from clang's own and from those made with other options.

use crate::error::Result;
use crate::options::{DEFAULT_PRIORITY, ManagedInit, Options};
use crate::process;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, ExitStatus};

pub fn is_program(program: &OsStr) -> bool {
    Path::new(program).file_name().is_some_and(|name| name == "ccache")
}

pub fn run(command: &[OsString], options: &Options) -> Result<ExitStatus> {
    let mut settings = Vec::new();
    settings
        .extend(options.priority.filter(|&it| it != DEFAULT_PRIORITY).map(|it| format!("--priority={it}")));
    settings.extend((options.managed_init == ManagedInit::Lazy).then(|| "--managed-init=lazy".to_owned()));
    settings.extend(options.no_check.then(|| "--no-check".to_owned()));

    let mut namespace = std::env::var_os("CCACHE_NAMESPACE").unwrap_or_default();
    namespace.push(format!("fatlink-{}{}", env!("CARGO_PKG_VERSION"), settings.concat()));
    // ccache splits the prefix at spaces, which this name for fatlink cannot have.
    let itself = format!("/proc/{}/exe", std::process::id());
    let prefix = format!("{itself} cc --jobs={} {}", options.job_count(), settings.join(" "));

    let mut ccache = Command::new(&command[0]);
    ccache.args(&command[1..]).env("CCACHE_PREFIX", prefix).env("CCACHE_NAMESPACE", namespace);
    process::run_attached(&mut ccache, options.verbose)
}
