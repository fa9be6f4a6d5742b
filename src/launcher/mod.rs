//! `fatlink cc`: runs a compiler command with its GPU units going through fatlink.
//!
//! `request` glances at the arguments, so that other commands cost nothing. For the rest, `job` asks
//! clang what it would run, `plan` puts fatlink's steps among those jobs, and `execute` runs them
//! side by side. `link_line` adds the device link to a link command.

pub mod ccache;
mod codegen;
mod device_code;
mod execute;
mod header;
mod job;
mod job_list;
mod link_inputs;
mod link_line;
mod plan;
mod request;
mod transcript;

use crate::options::Options;
use crate::support::cleanup::{self, Scratch};
use crate::support::error::{Error, Result};
use crate::support::jobs::Jobs;
use crate::support::process;
use job::Job;
use job_list::JobList;
use link_line::LinkLine;
use plan::Plan;
use request::Request;
use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};

pub fn run(command: &[OsString], options: &Options) -> Result<ExitCode> {
    if let Some(request) = Request::read(command) {
        let jobs = &Jobs::new(options.jobs);
        if request.has_gpu_source && ccache::is_program(&command[0]) && !request.links {
            return ccache::run(command, options).map(exit_code);
        }
        if request.has_gpu_source
            && let Some(code) = compile(&request, options, jobs)?
        {
            return Ok(code);
        }
        if request.links
            && let Some(code) = host_link(&request.job, options, jobs)?
        {
            return Ok(code);
        }
    }
    cleanup::yield_to_signal();
    Err(Error::io("run", command[0].display())(Command::new(&command[0]).args(&command[1..]).exec()))
}

/// Gives nothing if clang would not make a host object with device code in it.
fn compile(request: &Request, options: &Options, jobs: &Jobs) -> Result<Option<ExitCode>> {
    let scratch = Scratch::new()?;
    let Some(job_list) = JobList::ask(request, &scratch)? else { return Ok(None) };
    let Some(plan) = Plan::new(job_list, request, options, &scratch)? else { return Ok(None) };
    execute::run(&plan, jobs, &scratch).map(Some)
}

/// Gives nothing if the command is complete as it is.
fn host_link(job: &Job, options: &Options, jobs: &Jobs) -> Result<Option<ExitCode>> {
    let line = LinkLine::read(job, jobs)?;
    if line.is_complete() {
        return Ok(None);
    }
    let scratch = Scratch::new()?;
    let job = line.complete(options, jobs, &scratch)?;
    Ok(Some(exit_code(process::run_attached(&mut job.command(&scratch)?, options.verbose)?)))
}

/// A tool's status as a shell reports it.
fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
