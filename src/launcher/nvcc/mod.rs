//! `fatlink nvcc`: builds with clang, through the launcher, from nvcc's command line.
//!
//! `invocation` reads the arguments through `table`, and `targets` works out the GPUs. Then `compile` takes
//! each source in turn, and `link` their objects. `for_clang` uses the same table for `fatlink cc clang++`.

mod answers;
mod compile;
pub mod for_clang;
mod host;
mod invocation;
mod link;
pub mod retarget;
mod table;
mod targets;
mod toolkit;

pub use compile::{is_translated, prelude_for};

use super::compiler_cache::{self, CompilerCache};
use super::exit_code;
use super::job::Job;
use crate::device;
use crate::options::Options;
use crate::support::blob::Blob;
use crate::support::cleanup::Scratch;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::jobs::Jobs;
use crate::support::{console, output, process, words};
use compile::Language;
use host::HostCompiler;
use invocation::{Invocation, usage};
use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};
use table::{Phase, Setting};
use targets::Targets;
use toolkit::Toolkit;

/// One command, and all that it builds with.
struct Build<'a> {
    invocation: &'a Invocation,
    targets: Targets,
    toolkit: Toolkit,
    clang: OsString,
    host: HostCompiler,
    options: Options,
    jobs: Jobs,
}

pub fn run(arguments: &[OsString], options: &Options) -> Result<ExitCode> {
    let arguments = [flags_in("NVCC_PREPEND_FLAGS")?, arguments.to_vec(), flags_in("NVCC_APPEND_FLAGS")?];
    let mut invocation = Invocation::read(&arguments.concat())?;
    if invocation.has(Setting::DryRun) && CompilerCache::parent() == Some(CompilerCache::Sccache) {
        io::stderr()
            .write_all(&compiler_cache::dry_run_for_sccache())
            .map_err(Error::io("answer", "sccache"))?;
        return Ok(ExitCode::SUCCESS);
    }
    invocation.apply(table::DEFAULTS, "", "".as_ref())?;
    let mut options = options.clone();
    set_threads(&invocation, &mut options)?;
    let jobs = Jobs::new(options.jobs);
    let print = |text: String| {
        output::write(Path::new("-"), &Blob::new("answer", text.into_bytes()).into())
            .map(|()| ExitCode::SUCCESS)
    };
    let toolkit = Toolkit::find(&options);
    if invocation.has(Setting::Help) {
        return print(answers::help(toolkit.ok().as_ref())?);
    }
    let toolkit = toolkit?;
    options.cuda_path = Some(toolkit.prefix.clone());
    if let Some(answer) = answers::to(&invocation, &toolkit)? {
        return print(answer);
    }
    let mut targets = Targets::of(&invocation, &toolkit)?;
    if invocation.phase().is_for_one_gpu() {
        targets.keep_one(&invocation)?;
    }
    let clang = device::llvm_tool("clang++", "clang", "fatlink nvcc")?.get_program().to_owned();
    let host = HostCompiler::find(invocation.value(Setting::HostCompiler), &clang)?;
    Build { invocation: &invocation, targets, toolkit, clang, host, options, jobs }.all()
}

fn flags_in(variable: &str) -> Result<Vec<OsString>> {
    let line = std::env::var_os(variable).unwrap_or_default();
    words::split_line(line.as_bytes())
        .map(|(words, _)| words)
        .map_err(|cause| usage(format!("{variable}: {cause}")))
}

fn set_threads(invocation: &Invocation, options: &mut Options) -> Result<()> {
    if let Some(count) = invocation.value(Setting::Threads) {
        let number = count.to_str().and_then(|count| count.parse().ok());
        let number = number
            .ok_or_else(|| usage(format!("`--threads {}`: the value must be a number", count.display())))?;
        options.jobs = options.jobs.or(NonZeroUsize::new(number));
    }
    Ok(())
}

fn only_as_nvcc(option: &str) -> Error {
    let diagnostic = Diagnostic::new(format!("nvcc's `{option}` has no equal in a command for clang"));
    Error::Usage(diagnostic.help("use `fatlink nvcc` in place of `fatlink cc clang++`"))
}

impl Build<'_> {
    fn all(&self) -> Result<ExitCode> {
        let (invocation, phase) = (self.invocation, self.invocation.phase());
        if self.is_verbose() {
            eprint!("{}", answers::settings(&self.toolkit, &self.targets));
        }
        self.warn(&invocation.warnings);
        self.warn(&self.targets.warnings);
        if let Some(program) = self.finished_program() {
            return self.run_program(program);
        }
        let inputs = self.inputs()?;
        let named = invocation.value(Setting::Output).map(PathBuf::from);
        let (extension, whole) = match phase {
            Phase::Dependencies | Phase::Preprocess => (None, "-"),
            Phase::Ptx => (Some("ptx"), ""),
            Phase::Cubin => (Some("cubin"), ""),
            Phase::Fatbin => (Some("fatbin"), ""),
            Phase::Compile => (Some("o"), ""),
            Phase::DeviceLink => (None, "a_dlink.o"),
            Phase::Library => (None, "a.a"),
            Phase::Link | Phase::Run => (None, "a.out"),
        };
        let combines = matches!(phase, Phase::DeviceLink | Phase::Library | Phase::Link | Phase::Run);
        let sources = inputs.iter().filter(|(_, language)| language.is_some()).count();
        if sources > 1 && !combines && (named.is_some() || invocation.has(Setting::DependencyFile)) {
            return Err(usage(format!(
                "with `{}`, one output cannot be named for several sources",
                invocation.phase_option()
            )));
        }
        let whole = named
            .clone()
            .unwrap_or_else(|| if combines { self.in_output_folder(whole) } else { whole.into() });
        output::refuse_if_input(&whole, inputs.iter().map(|&(path, _)| path))?;

        let (scratch, mut objects) = (Scratch::new()?, Vec::new());
        for (index, &(path, language)) in inputs.iter().enumerate() {
            let Some(language) = language else {
                objects.push(path.to_owned());
                continue;
            };
            let product =
                extension.filter(|_| named.is_none()).map_or(whole.clone(), |it| self.named_after(path, it));
            let output = if combines { temporary_object(path, index, &scratch)? } else { product.clone() };
            let code = self.compile(path, language, &output, &product)?;
            if code != ExitCode::SUCCESS {
                return Ok(code);
            }
            if combines {
                self.require(&output)?;
            }
            objects.push(output);
        }
        let code = match phase {
            Phase::DeviceLink => self.device_link(&objects, &whole)?,
            Phase::Library => self.archive(&objects, &whole)?,
            Phase::Link | Phase::Run => self.link(&objects, &whole, &scratch)?,
            _ => ExitCode::SUCCESS,
        };
        if phase == Phase::Run && code == ExitCode::SUCCESS { self.run_program(&whole) } else { Ok(code) }
    }

    /// Meson 1.0 starts its test program with `--run`, in quotes that nvcc leaves to a shell.
    fn finished_program(&self) -> Option<&Path> {
        let [input] = &self.invocation.inputs[..] else { return None };
        let name = input.as_os_str().as_bytes().strip_prefix(b"\"")?.strip_suffix(b"\"")?;
        (self.invocation.phase() == Phase::Run).then(|| Path::new(std::ffi::OsStr::from_bytes(name)))
    }

    fn inputs(&self) -> Result<Vec<(&Path, Option<Language>)>> {
        let mut inputs = Vec::new();
        for path in &self.invocation.inputs {
            let language = Language::of(path, self.invocation.value(Setting::Language))?;
            // Builds ask for the host compiler's version with `nvcc .c -Xcompiler --version`.
            if !matches!(language, Some(Language::Host(_))) {
                self.require(path)?;
            }
            inputs.push((path.as_path(), language));
        }
        let links = matches!(self.invocation.phase(), Phase::DeviceLink | Phase::Link);
        if inputs.is_empty() && (!links || self.invocation.words_for(&[table::To::Link]).is_empty()) {
            return Err(Error::Usage(
                Diagnostic::new("there are no input files").help("see `fatlink nvcc --help`"),
            ));
        }
        Ok(inputs)
    }

    fn require(&self, file: &Path) -> Result<()> {
        if !self.invocation.has(Setting::DryRun) {
            std::fs::metadata(file).map_err(Error::io("read", file.display()))?;
        }
        Ok(())
    }

    fn in_output_folder(&self, name: impl AsRef<Path>) -> PathBuf {
        Path::new(self.invocation.value(Setting::OutputFolder).unwrap_or_default()).join(name)
    }

    fn named_after(&self, source: &Path, extension: &str) -> PathBuf {
        self.in_output_folder(source.file_stem().unwrap_or_default()).with_added_extension(extension)
    }

    fn run_program(&self, program: &Path) -> Result<ExitCode> {
        let program = path::absolute(program).map_err(Error::io("find", program.display()))?;
        let arguments = self.invocation.values(Setting::RunArguments).map(Into::into).collect();
        let job = Job { program: program.into(), arguments };
        if !self.announce(&job) {
            return Ok(ExitCode::SUCCESS);
        }
        let own = std::env::var_os("LD_LIBRARY_PATH");
        let toolkits = self.toolkit.library_folders().into_iter().filter(|folder| !folder.ends_with("stubs"));
        let folders = std::env::join_paths(own.iter().flat_map(std::env::split_paths).chain(toolkits));
        let mut command = Command::new(&job.program);
        command.args(&job.arguments).envs(folders.map(|folders| ("LD_LIBRARY_PATH", folders)));
        process::run_attached(&mut command, false).map(exit_code)
    }

    fn is_verbose(&self) -> bool {
        self.options.verbose || self.invocation.has(Setting::Verbose) || self.invocation.has(Setting::DryRun)
    }

    fn warn(&self, warnings: &[Diagnostic]) {
        if !self.invocation.has(Setting::Quiet) {
            console::warnings(warnings);
        }
    }

    /// Shows a command as nvcc would. Returns whether it is to run.
    fn announce(&self, job: &Job) -> bool {
        if self.is_verbose() {
            let line = words::join([&job.program].into_iter().chain(&job.arguments).map(OsString::as_os_str));
            let _ = io::stderr().write_all(&[b"#$ ", line.as_slice()].concat());
        }
        !self.invocation.has(Setting::DryRun)
    }

    fn start(&self, job: &Job) -> Result<ExitCode> {
        let scratch = Scratch::new()?;
        process::run_attached(&mut job.command(&scratch)?, false).map(exit_code)
    }

    fn run(&self, job: &Job) -> Result<ExitCode> {
        if self.announce(job) { self.start(job) } else { Ok(ExitCode::SUCCESS) }
    }
}

/// It has the source's name, which diagnostics show and an archive keeps.
fn temporary_object(source: &Path, index: usize, scratch: &Scratch) -> Result<PathBuf> {
    let folder = scratch.path().join(index.to_string());
    std::fs::create_dir(&folder).map_err(Error::io("create", folder.display()))?;
    Ok(folder.join(source.file_stem().unwrap_or_default()).with_added_extension("o"))
}
