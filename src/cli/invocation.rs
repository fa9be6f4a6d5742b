//! The arguments that come from outside the command line: from the program's name, and from the environment.

use super::arguments::LauncherArguments;
use crate::launcher::compiler_cache;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::words;
use clap::Args;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const OPTIONS: &str = "FATLINK_OPTIONS";

/// This process's arguments, as they would be written after the plain name `fatlink`.
pub fn arguments() -> Result<Vec<OsString>> {
    let given: Vec<_> = std::env::args_os().collect();
    if let Some(words) = compiler_cache::called_back(&given) {
        return Ok(words);
    }
    let mut given = given.into_iter().peekable();
    let program = given.next().unwrap_or_default();
    let mut words = vec![OsString::from("fatlink")];
    match name_in_link(&program) {
        Some(name) if name == "nvcc" => words.extend(before_nvccs_arguments()?),
        Some(name) => {
            require_in_path(name)?;
            words.push("cc".into());
            words.extend(launcher_options()?);
            words.extend(["--".into(), name.into()]);
        }
        None if given.peek().is_some_and(|word| word == "cc") => {
            words.extend(given.next());
            words.extend(launcher_options()?);
        }
        None if given.next_if(|word| word == "nvcc").is_some() => words.extend(before_nvccs_arguments()?),
        None => {}
    }
    words.extend(given);
    Ok(words)
}

fn before_nvccs_arguments() -> Result<Vec<OsString>> {
    Ok([vec!["nvcc".into()], launcher_options()?, vec!["--".into()]].concat())
}

/// The NAME of `fatlink-NAME`. A copy that someone keeps as `fatlink-0.2` or `fatlink-old` is no such link.
fn name_in_link(program: &OsStr) -> Option<&OsStr> {
    let file = Path::new(program).file_name()?;
    let name = OsStr::from_bytes(file.as_bytes().strip_prefix(b"fatlink-")?);
    let is_copy = || std::env::current_exe().is_ok_and(|own| own.file_name() == Some(file));
    (name == "nvcc" || !is_copy() || which::which(name).is_ok()).then_some(name)
}

fn require_in_path(name: &OsStr) -> Result<()> {
    which::which(name).map(drop).map_err(|_| {
        let name = name.display();
        let help = format!("under the name `fatlink-{name}`, this program is `fatlink cc {name}`");
        Diagnostic::new(format!("cannot find `{name}` in PATH")).help(help).into()
    })
}

/// They are checked by themselves, since a stray word among them would be taken for the compiler.
fn launcher_options() -> Result<Vec<OsString>> {
    let refuse = |cause: &str| {
        let help = "it takes the options that go between `fatlink cc` and the compiler";
        Error::Usage(Diagnostic::new(format!("{OPTIONS}: {cause}")).help(help))
    };
    let text = std::env::var_os(OPTIONS).unwrap_or_default();
    let (mut options, mut rest) = (Vec::new(), text.as_bytes());
    while !rest.is_empty() {
        let line;
        (line, rest) = words::split_line(rest).map_err(refuse)?;
        options.extend(line);
    }
    let parser =
        clap::Command::new(OPTIONS).no_binary_name(true).args_override_self(true).disable_help_flag(true);
    LauncherArguments::augment_args(parser).try_get_matches_from(&options).map_err(|error| {
        refuse(error.to_string().trim_start_matches("error: ").lines().next().unwrap_or_default())
    })?;
    Ok(options)
}
