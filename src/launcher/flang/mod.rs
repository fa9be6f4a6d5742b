//! `fatlink cc flang`: CUDA Fortran, which flang's driver cannot compile by itself.
//!
//! `command` sorts the arguments. `compile` takes each CUDA Fortran source through cuf-to-ir and fatlink,
//! with the options that flang's driver would give its front end, and `back_end` tells when flang has to
//! finish it. `libraries` adds cudart to a link.

mod back_end;
mod command;
mod compile;
mod libraries;
mod modules;

use super::exit_code;
use super::job::Job;
use super::link_line::LinkLine;
use crate::device::Tools;
use crate::options::Options;
use crate::support::cleanup::Scratch;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::jobs::Jobs;
use crate::support::process;
use command::{Argument, FlangCommand, Goal};
use compile::Compiler;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

/// Gives nothing for a command of another compiler, or one that names no file.
pub fn run(command: &[OsString], options: &Options) -> Result<Option<ExitCode>> {
    let Some(command) = FlangCommand::read(command)? else { return Ok(None) };
    let cuda_path = options.cuda_path.clone().or(command.cuda_path.clone());
    let options = Options { cuda_path, ..options.clone() };
    let (jobs, scratch) = (Jobs::new(options.jobs), Scratch::new()?);
    let compiler = Compiler { command: &command, options: &options, jobs: &jobs, scratch: &scratch };
    match command.goal {
        Goal::Link => compile_and_link(&compiler),
        _ => compile_each(&compiler),
    }
    .map(Some)
}

/// In the order given, as a source may use the modules of those before it.
fn compile_each(compiler: &Compiler<'_>) -> Result<ExitCode> {
    let command = compiler.command;
    if command.output.is_some() && command.sources().count() > 1 {
        return Err(Error::Usage(Diagnostic::new("-o names one file, and there are several sources")));
    }
    for source in command.sources() {
        let code = compiler.compile(source, command.output.as_deref())?;
        if code != ExitCode::SUCCESS {
            return Ok(code);
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn compile_and_link(compiler: &Compiler<'_>) -> Result<ExitCode> {
    let Compiler { command, options, jobs, scratch } = *compiler;
    let mut link = Job { program: command.program.clone(), arguments: Vec::new() };
    for (index, argument) in command.arguments.iter().enumerate() {
        let source = match argument {
            Argument::Option(words) | Argument::ForLinker(words) => {
                link.arguments.extend_from_slice(words);
                continue;
            }
            Argument::Source(source) => source,
        };
        let mut name = OsString::from(format!("{index}-"));
        name.push(Path::new(source.path.file_name().unwrap_or_default()).with_extension("o"));
        let object = scratch.path().join(name);
        let code = compiler.compile(source, Some(&object))?;
        if code != ExitCode::SUCCESS {
            return Ok(code);
        }
        link.arguments.push(object.into());
    }
    if let Some(output) = &command.output {
        link.arguments.extend(["-o".into(), output.into()]);
    }
    let mut line = LinkLine::read(&link, jobs)?;
    libraries::add(&mut line, &Tools::new(options, 0, jobs));
    let complete = line.complete(&link, options, jobs, scratch)?;
    process::run_attached(&mut complete.command(scratch)?, options.verbose).map(exit_code)
}
