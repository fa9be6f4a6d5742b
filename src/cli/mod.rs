//! The `fatlink` command: one user of the crate.

mod arguments;
mod cache;
mod groups;
mod invocation;
mod nvcc;

use crate::api::Link;
use crate::options::Emit;
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::{cleanup, console, output, words};
use crate::{diff, inspect, launcher, shrink};
use arguments::{Arguments, Command, LinkArguments, Print};
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

const WRONG_USAGE: u8 = 2;

/// Runs the command on this process's arguments. It installs signal handlers.
pub fn main() -> ExitCode {
    let outcome = invocation::arguments().and_then(run);
    cleanup::yield_to_signal();
    outcome.unwrap_or_else(|error| {
        console::error(&error);
        if matches!(error, Error::Usage(_)) { WRONG_USAGE.into() } else { cleanup::failure_status().into() }
    })
}

fn run(mut words: Vec<OsString>) -> Result<ExitCode> {
    if words.get(1).is_some_and(|word| word == "diff") {
        cleanup::set_failure_status(diff::TROUBLE);
    }
    // The response files of a compiler command are the compiler's.
    if words.get(1).is_none_or(|word| word != "cc" && word != "nvcc") {
        words = words::expand_response_files(words)?;
    }
    let matches = Arguments::command().get_matches_from(words);
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    prepare_process()?;
    match (arguments.command, &arguments.link.output) {
        (Some(Command::Cc { launcher, command }), _) => return launcher::run(&command, &launcher.options()?),
        (Some(Command::Nvcc(arguments)), _) => return nvcc::run(arguments),
        (Some(Command::Cache(arguments)), _) => cache::run(&arguments)?,
        (Some(Command::Inspect(arguments)), _) => inspect::run(&arguments)?,
        (Some(Command::Diff(arguments)), _) => return diff::run(&arguments),
        (Some(Command::Shrink(arguments)), _) => shrink::run(&arguments)?,
        (None, Some(output)) => link(&arguments.link, &matches, output)?,
        (None, None) => print(&arguments.print)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn prepare_process() -> Result<()> {
    // Large inputs stay open until they are copied. Where the limit cannot be raised, opening one
    // too many says so.
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    cleanup::handle_signals()?;
    crate::llvm::report_crashes();
    Ok(())
}

fn link(arguments: &LinkArguments, matches: &ArgMatches, output: &Path) -> Result<()> {
    let is_text = matches!(arguments.form(output), Emit::Assembly | Emit::Ir);
    if !is_text && output::is_standard_stream(output) && io::stdout().is_terminal() {
        let refusal = Diagnostic::new("refusing to write binary output to a terminal");
        return Err(Error::Usage(refusal.help("redirect it, or ask for text with -S or --emit asm")));
    }
    let groups = groups::from_command_line(arguments, matches)?;
    let report = groups.into_iter().fold(Link::new(arguments.options(output)), Link::group).write(output)?;
    console::warnings(&report.warnings);
    if arguments.time {
        print_timings(&report.timings);
    }
    Ok(())
}

fn print_timings(timings: &[(&str, Duration)]) {
    let total = ("total", timings.iter().map(|(_, time)| time).sum());
    for (phase, time) in timings.iter().chain([&total]) {
        let _ = writeln!(io::stderr(), "{:>10.1} ms  {phase}", time.as_secs_f64() * 1e3);
    }
}

fn print(what: &Print) -> Result<()> {
    let mut text = Vec::new();
    if what.header {
        text.extend(crate::abi::MANAGED_HEADER.bytes());
    } else if what.linker_script {
        text.extend(crate::abi::LINKER_SCRIPT.bytes());
    } else if what.cmake_config {
        text.extend(include_bytes!("../../cmake/fatlink-config.cmake"));
    } else if let Some(shell) = what.completions {
        clap_complete::generate(shell, &mut Arguments::command(), "fatlink", &mut text);
    } else if what.man_page {
        let page = clap_mangen::Man::new(Arguments::command());
        page.render(&mut text).map_err(Error::io("write", "the manual page"))?;
    }
    output::write(Path::new("-"), &Blob::new("text", text).into())
}
