//! Compiles one Fortran source.

use super::command::{FlangCommand, Goal, Source};
use super::{back_end, modules};
use crate::api::Link;
use crate::device::{self, Tools};
use crate::driver::Group;
use crate::launcher::job::Job;
use crate::launcher::{cc1, exit_code, job_list};
use crate::options::{Codegen, Emit, Options};
use crate::support::blob::Blob;
use crate::support::cleanup::Scratch;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::input::Input;
use crate::support::jobs::Jobs;
use crate::support::{console, output, process};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

const LOWERING: &str = "cuf-to-ir";

/// flang's driver accepts these, and tells its front end nothing of them.
const ONE_SIDE: [&str; 2] = ["--offload-host-only", "--offload-device-only"];

pub struct Compiler<'a> {
    pub command: &'a FlangCommand,
    pub options: &'a Options,
    pub jobs: &'a Jobs,
    pub scratch: &'a Scratch,
}

impl Compiler<'_> {
    /// Without an `output`, flang names it.
    pub fn compile(&self, source: &Source, output: Option<&Path>) -> Result<ExitCode> {
        let mut job = self.command.compile_job();
        if source.is_cuda {
            // With `-x cuda` the driver would plan a device compile of its own.
            job.arguments.extend(["-x", "f95"].map(OsString::from));
        } else if let Some(language) = &source.language {
            job.arguments.extend(["-x".into(), language.clone()]);
        }
        job.arguments.push(source.path.clone().into());
        job.arguments.extend(output.iter().flat_map(|path| ["-o".into(), path.into()]));
        if !source.is_cuda && !self.uses_cuda_modules(&job, source)? {
            return self.run(&job);
        }
        if let Some(option) = ONE_SIDE.iter().find(|option| job.has(option)) {
            let refusal = Diagnostic::new(format!("{option} is not supported for CUDA Fortran"));
            return Err(Error::Usage(refusal.help("cuf-to-ir writes the IR of each side")));
        }
        let Some(mut front_end) = self.ask_driver(&job)? else { return Ok(ExitCode::FAILURE) };
        if source.is_cuda {
            front_end.take("-x");
        }
        let path = front_end.arguments.pop();
        if self.command.goal != Goal::Preprocess {
            return self.compile_cuda(&front_end, source);
        }
        front_end.arguments.extend(["-x".into(), "cuda".into()].into_iter().chain(path));
        self.run(&front_end)
    }

    fn run(&self, job: &Job) -> Result<ExitCode> {
        process::run_attached(&mut job.command(self.scratch)?, self.options.verbose).map(exit_code)
    }

    /// If the source cannot be read, flang will say so.
    fn uses_cuda_modules(&self, job: &Job, source: &Source) -> Result<bool> {
        if self.command.goal == Goal::Preprocess || source.path == Path::new("-") {
            return Ok(false);
        }
        let mut prescan = job.clone();
        prescan.take("-o");
        prescan.arguments.extend(
            ["-E", "-Xflang", "-fno-reformat", "-Xflang", "-fpreprocess-include-lines"].map(OsString::from),
        );
        let text = process::run(&mut prescan.command(self.scratch)?, false)?.stdout;
        Ok(modules::uses_cuda(&String::from_utf8_lossy(&text), job))
    }

    /// `front_end` has the options for flang's front end, without the source.
    fn compile_cuda(&self, front_end: &Job, source: &Source) -> Result<ExitCode> {
        // A plain source has no device code, and must not add architectures to the device link.
        let archs = if source.is_cuda { self.archs()? } else { Vec::new() };
        let stem = self.scratch.path().join("unit");
        let code = process::run_attached(
            &mut self.lowering(front_end, source, &stem, &archs)?,
            self.options.verbose,
        )?;
        if !code.success() || self.command.goal == Goal::CheckSyntax {
            return Ok(exit_code(code));
        }

        // Errors name the user's file.
        let open = |ending: &str, name: String| -> Result<Input> {
            let path = OsString::from_iter([stem.as_os_str(), ending.as_ref()]);
            Ok(Input::blob(Blob::open(Path::new(&path))?.renamed(&name)))
        };
        let name = source.path.display();
        let mut group = Group::new().host(open(".bc", name.to_string())?);
        for arch in &archs {
            let ending = if archs.len() == 1 { ".dev.bc".to_owned() } else { format!(".{arch}.dev.bc") };
            group = group.device(open(&ending, format!("{name} ({arch})"))?.for_arch(arch));
        }
        output::refuse_if_input(&front_end.output(), [source.path.as_path()].into_iter())?;
        self.finish(front_end, group)
    }

    /// Registers a unit's device code, and writes the output.
    fn finish(&self, front_end: &Job, unit: Group) -> Result<ExitCode> {
        let write = |options: Options, path: &Path| {
            let report = Link::new(options).group(unit).write_within(path, self.jobs);
            report.map(|report| console::warnings(&report.warnings))
        };
        let options = self.link_options(front_end);
        if !back_end::is_flangs(front_end) {
            return write(options, &front_end.output()).map(|()| ExitCode::SUCCESS);
        }
        let registered = self.scratch.path().join("registered.bc");
        write(Options { emit: Some(Emit::Bitcode), passes: None, ..options }, &registered)?;
        self.run(&back_end::flang_job(front_end, &registered)?)
    }

    /// The command that flang's driver would give its front end, or nothing once it has said why not.
    fn ask_driver(&self, job: &Job) -> Result<Option<Job>> {
        let mut question = job.clone();
        question.arguments.insert(0, "-###".into());
        let answer = process::run(&mut question.command(self.scratch)?, false)?;
        let (jobs, messages) = job_list::parse(&answer.stderr).unwrap_or_default();
        for line in messages.into_iter().filter(|line| self.is_worth_showing(&String::from_utf8_lossy(line)))
        {
            std::io::stderr().write_all(line).map_err(Error::io("write", "standard error"))?;
        }
        if jobs.len() > 1 {
            let message = "-save-temps and -fno-integrated-as are not supported for CUDA Fortran";
            return Err(Error::Usage(
                Diagnostic::new(message).help("cuf-to-ir writes the IR, and -S the assembly"),
            ));
        }
        Ok(jobs.into_iter().next().filter(|_| answer.status.success()))
    }

    /// What one source does not use, the link may.
    fn is_worth_showing(&self, message: &str) -> bool {
        let is_for_link = self.command.goal == Goal::Link && message.contains("unused");
        message.contains("error: ") || message.contains("warning: ") && !is_for_link
    }

    /// As nvfortran does by default: for this machine's GPUs, or without any for all.
    fn archs(&self) -> Result<Vec<String>> {
        let all = || device::major_cuda_archs(&Tools::new(self.options, 0, self.jobs));
        let mut archs = Vec::new();
        for name in &self.command.archs {
            match name.as_str() {
                "all" => archs.extend(all()?),
                "native" => archs.extend(native_archs().ok_or_else(|| {
                    Diagnostic::new("this machine has no NVIDIA GPU to compile for")
                        .help("name one with --offload-arch")
                })?),
                _ => archs.push(name.clone()),
            }
        }
        if archs.is_empty() {
            archs = native_archs().map_or_else(all, Ok)?;
        }
        archs.sort();
        archs.dedup();
        Ok(archs)
    }

    fn lowering(&self, front_end: &Job, source: &Source, stem: &Path, archs: &[String]) -> Result<Command> {
        let missing = Diagnostic::new(format!("{}: this needs {LOWERING}", source.path.display()))
            .help("install it beside fatlink or in PATH: cargo install --path fortran");
        let mut command = Command::new(find_lowering().ok_or(Error::Tool(vec![missing]))?);
        command.env("TMPDIR", self.scratch.path()).arg(&source.path).args(["--bitcode", "-o"]).arg(stem);
        command.args(archs.iter().flat_map(|arch| ["--arch", arch]));
        command.args(self.command.is_managed.then_some("-gpu=managed"));
        command
            .args(self.options.cuda_path.iter().flat_map(|path| [OsStr::new("--cuda-path"), path.as_ref()]));

        let mut options = front_end.clone();
        // cuf-to-ir chooses itself where the front end stops.
        cc1::remove_action_and_output(&mut options);
        options.arguments.retain(|word| word != "-fc1" && word != "-fsyntax-only");
        // cuf-to-ir's own default is -O2.
        command.arg("-O0").args(options.arguments);
        Ok(command)
    }

    fn link_options(&self, front_end: &Job) -> Options {
        let level = front_end.level().unwrap_or(0);
        let is_debug = front_end.joined("-debug-info-kind=").is_some();
        Options {
            emit: cc1::form(front_end).or(Some(Emit::Object)),
            codegen: Codegen {
                // The level is ptxas's too, and only a debug build should have slow kernels.
                level: if is_debug { level } else { level.max(1) },
                address_significance: false,
                ..Codegen::default()
            },
            passes: (level > 0).then(|| format!("default<O{level}>")),
            rdc: self.command.is_relocatable,
            builtin_cuf_runtime: true,
            ..self.options.clone()
        }
    }
}

/// Beside this command, or in `PATH`.
fn find_lowering() -> Option<PathBuf> {
    let beside = std::env::current_exe().ok().map(|own| own.with_file_name(LOWERING));
    beside.filter(|path| path.is_file()).or_else(|| which::which(LOWERING).ok())
}

fn native_archs() -> Option<Vec<String>> {
    let mut query = Command::new(which::which("nvidia-smi").ok()?);
    let answer =
        process::run(query.args(["--query-gpu=compute_cap", "--format=csv,noheader"]), false).ok()?;
    let versions = String::from_utf8_lossy(&answer.stdout);
    let archs: Vec<_> =
        versions.split_whitespace().map(|version| format!("sm_{}", version.replace('.', ""))).collect();
    (answer.status.success() && !archs.is_empty()).then_some(archs)
}
