//! `fatlink cc`: runs a compiler command with its GPU units going through fatlink.
//!
//! `request` glances at the arguments, so that other commands cost nothing. For the rest, `job_list` asks
//! clang what it would run, `plan` puts fatlink's steps among those jobs, and `execute` runs them
//! side by side. `link_line` adds the device link to a link command. `flang` takes flang's commands.

mod cc1;
mod cmake;
pub mod compiler_cache;
mod dependencies;
mod device_code;
mod execute;
mod flang;
mod front_end;
mod header;
mod host_code;
mod job;
mod job_list;
mod link_inputs;
mod link_line;
mod link_options;
mod messages;
pub mod nvcc;
mod older_clang;
mod overlay;
mod plan;
mod precompiled;
mod preprocessed;
mod ptx_fix_up;
mod request;
mod reuse;
mod transcript;

use crate::options::Options;
use crate::support::blob::Blob;
use crate::support::cleanup::{self, Scratch};
use crate::support::error::{Error, Result};
use crate::support::jobs::Jobs;
use crate::support::{output, process};
use compiler_cache::CompilerCache;
use job::Job;
use job_list::JobList;
use link_line::LinkLine;
use plan::Plan;
use request::Request;
use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

/// The exit code, or why the command needs nothing from fatlink.
type Handled = Result<ExitCode, &'static str>;

pub fn run(command: &[OsString], options: &Options) -> Result<ExitCode> {
    if let Some(code) = flang::run(command, options)? {
        return Ok(code);
    }
    let translated = nvcc::for_clang::translate(command, options)?;
    let (command, options) =
        translated.as_ref().map_or((command, options), |(words, options)| (words, options));
    let handled = match Request::read(command, options.device_link.forced_with.is_some()) {
        Ok(request) => handle(&request, command, options)?,
        Err(reason) => Err(reason),
    };
    let reason = match handled {
        Ok(code) => return Ok(code),
        Err(reason) => reason,
    };
    if options.verbose {
        eprintln!("fatlink: running the command as it is, since {reason}");
    }
    cleanup::yield_to_signal();
    Err(Error::io("run", command[0].display())(Command::new(&command[0]).args(&command[1..]).exec()))
}

fn handle(request: &Request, command: &[OsString], options: &Options) -> Result<Handled> {
    let jobs = &Jobs::new(options.jobs);
    let only_preprocesses = request.job.has_own("-E");
    let mut handled = Err("it compiles no CUDA or HIP source");
    if request.has_gpu_source {
        cmake::check(&request.job)?;
        if let Some(cache) =
            CompilerCache::named(&command[0]).filter(|_| !request.links && !only_preprocesses)
        {
            return cache.run(command, options).map(exit_code).map(Ok);
        }
        handled = compile(request, options, jobs)?;
    }
    if handled.is_err() && request.links {
        handled = host_link(&request.job, options, jobs)?;
    }
    Ok(handled)
}

fn compile(request: &Request, options: &Options, jobs: &Jobs) -> Result<Handled> {
    let scratch = Scratch::new()?;
    let Some(job_list) = JobList::ask(request, &scratch)? else {
        return Ok(Err("the compiler objects to it"));
    };
    let options = &Options { verbose: options.verbose || request.job.has_own("-v"), ..options.clone() };
    if request.job.has_own("-E") {
        return preprocessed::run(&request.job, &job_list, &scratch, options.verbose);
    }
    let plan = match Plan::new(job_list, request, options, &scratch)? {
        Ok(plan) => plan,
        Err(reason) => return Ok(Err(reason)),
    };
    write_database_entry(&request.job, &scratch)?;
    execute::run(&plan, &request.job, jobs, &scratch).map(Ok)
}

/// `-MJ` is the driver's work, which it skips when it only lists its jobs.
fn write_database_entry(command: &Job, scratch: &Scratch) -> Result<()> {
    const DRY_RUN: &str = "-fdriver-only";
    let joined = command.joined("-MJ").filter(|name| !name.is_empty());
    let Some(path) = command.value("-MJ").or(joined).map(Path::new) else { return Ok(()) };
    let mut dry_run = command.clone();
    dry_run.arguments.insert(command.wrapped_programs(), DRY_RUN.into());
    process::run(&mut dry_run.command(scratch)?, false)?;
    let text = std::fs::read_to_string(path).map_err(Error::io("read", path.display()))?;
    output::write(path, &Blob::new("-MJ", text.replace(&format!(", \"{DRY_RUN}\""), "").into_bytes()).into())
}

fn host_link(job: &Job, options: &Options, jobs: &Jobs) -> Result<Handled> {
    let line = LinkLine::read(job, jobs)?;
    if line.is_complete() {
        return Ok(Err("it links no device code that still needs a device link"));
    }
    let scratch = Scratch::new()?;
    let complete = line.complete(job, options, jobs, &scratch)?;
    Ok(Ok(exit_code(process::run_attached(&mut complete.command(&scratch)?, options.verbose)?)))
}

/// A tool's status as a shell reports it.
fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
