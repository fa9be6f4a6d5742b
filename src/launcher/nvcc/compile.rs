//! Compiles one source, as far as the phase asks.

use super::table::{Phase, Setting, To};
use super::targets::{number, virtual_name};
use super::{Build, invocation::usage};
use crate::launcher::header::Prelude;
use crate::launcher::job::Job;
use crate::launcher::job_list::{JobList, JobNode, Side};
use crate::launcher::plan::{Plan, Work};
use crate::launcher::request::Request;
use crate::launcher::{cc1, execute};
use crate::support::blob::Blob;
use crate::support::cleanup::Scratch;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::output;
use bstr::ByteSlice;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const AROUND_WRAPPER: &str = concat!(include_str!("builtins.h"), include_str!("shield.h"));
const PRELUDE: &str = concat!(include_str!("prelude.h"), include_str!("atomics.h"));
/// Marks the commands that get it.
const OWN_MACRO: &str = "-D__FATLINK_NVCC__";

/// clang's complaints about the command, which the user has not written, and about loops that it has not
/// unrolled, of which nvcc says nothing.
const QUIET: &str = "-Qunused-arguments -Wno-unknown-cuda-version -Wno-unknown-warning-option \
    -Wno-ignored-optimization-argument -Wno-pass-failed";
/// Errors to clang, where nvcc and GCC at most warn.
const LENIENT: &str = "-Wno-error=c++11-narrowing -Wno-error=register -Wno-error=reserved-user-defined-literal \
    -Wno-error=missing-template-arg-list-after-template-kw -Wno-vla-cxx-extension -Wno-cuda-compat";
/// nvcc draws no conclusions from a cast between pointers, a missing `return`, or an argument without a value, such
/// as that of the other lanes in a shuffle. clang would remove loads, branches and whole kernels.
const TOLERANT: &str =
    "-Xarch_device -fno-strict-aliasing -fno-strict-return -Xclang=-no-enable-noundef-analysis";
/// nvcc unrolls longer loops than clang does, and kernels count on that to keep small arrays in registers.
const UNROLLING: &str = "-Xarch_device -mllvm=-unroll-threshold=1000";

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Cuda,
    Ptx,
    /// With its name for `-x`.
    Host(&'static str),
}

impl Language {
    /// Nothing for an input of the linker. `chosen` is the value of `-x`.
    pub fn of(path: &Path, chosen: Option<&OsStr>) -> Result<Option<Self>> {
        // Unlike `extension`, this reads the name `.c`.
        let own = path.as_os_str().as_bytes().rsplit_once_str(".").unwrap_or_default().1;
        let is_library = path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so."));
        if is_library || matches!(own, b"o" | b"obj" | b"a" | b"lib" | b"so") {
            return Ok(None);
        }
        Ok(Some(match chosen.map_or(own, OsStr::as_bytes) {
            b"cu" => Self::Cuda,
            b"ptx" => Self::Ptx,
            b"c" => Self::Host("c"),
            b"c++" | b"cc" | b"cpp" | b"cxx" => Self::Host("c++"),
            b"i" => Self::Host("cpp-output"),
            b"ii" => Self::Host("c++-cpp-output"),
            b"s" => Self::Host("assembler"),
            _ => {
                let diagnostic =
                    Diagnostic::new(format!("{}: cannot tell its language from its name", path.display()));
                return Err(Error::Usage(diagnostic.help("give the language with -x cu, -x c++ or -x c")));
            }
        }))
    }
}

/// Whether `fatlink nvcc` has written this command for clang.
pub fn is_translated(command: &Job) -> bool {
    command.has(OWN_MACRO)
}

pub fn prelude_for(command: &Job) -> Option<Prelude> {
    is_translated(command).then_some(Prelude { around_wrapper: AROUND_WRAPPER, after_wrapper: PRELUDE })
}

impl Build<'_> {
    /// `product` is what the user's rule makes, of which `output` may be a temporary part.
    pub fn compile(
        &self,
        source: &Path,
        language: Language,
        output: &Path,
        product: &Path,
    ) -> Result<ExitCode> {
        let phase = self.invocation.phase();
        let is_device_only = phase.makes_only_device_code();
        let scratch = Scratch::new()?;
        let (mut job, name) = match language {
            Language::Ptx if phase == Phase::Cubin => return self.run(&self.assembly(source, output)),
            Language::Ptx => {
                return Err(usage(format!("{}: PTX is taken only with -cubin", source.display())));
            }
            Language::Host(_) if is_device_only => {
                return Err(usage(format!(
                    "{}: it is no CUDA source, and has no device code",
                    source.display()
                )));
            }
            Language::Host(name) => (self.host_command(name), name),
            Language::Cuda => (self.cuda_command(source, product, &scratch)?, "cuda"),
        };
        job.arguments.extend(self.dependency_words(source, product));
        if phase != Phase::Dependencies {
            let object = if is_device_only { &scratch.path().join("unused.o") } else { output };
            let action = if phase == Phase::Preprocess { "-E" } else { "-c" };
            job.arguments.extend([action.into(), "-o".into(), object.into()]);
        }
        job.arguments.extend(["-x".into(), name.into(), source.into()]);
        if language != Language::Cuda || matches!(phase, Phase::Dependencies | Phase::Preprocess) {
            return self.run(&job);
        }
        self.launch(job, output, &scratch)
    }

    fn host_command(&self, language: &str) -> Job {
        let commands: &[To] = match language.starts_with("c++") {
            true => &[To::Compiles, To::Host, To::Cxx],
            false => &[To::Compiles, To::Host],
        };
        let list: Vec<_> = self.targets.virtual_archs().map(|arch| (number(arch) * 10).to_string()).collect();
        let mut arguments =
            vec!["-D__NVCC__".into(), format!("-D__CUDA_ARCH_LIST__={}", list.join(",")).into()];
        arguments.extend(self.common_words(self.invocation.words_for(commands)));
        Job { program: self.host.program.clone().into(), arguments }
    }

    fn cuda_command(&self, source: &Path, product: &Path, scratch: &Scratch) -> Result<Job> {
        self.targets.refuse_for_compile()?;
        let mut arguments =
            vec![OsString::from_iter(["--cuda-path=".as_ref(), self.toolkit.root.as_os_str()])];
        if self.toolkit.prefix != self.toolkit.root {
            arguments.extend(["-B".into(), self.toolkit.prefix.join("bin").into()]);
        }
        arguments.extend(
            [QUIET, LENIENT, TOLERANT, UNROLLING]
                .into_iter()
                .flat_map(str::split_whitespace)
                .map(OsString::from),
        );
        arguments.extend(self.host.words_for_clang()?);
        arguments.extend(self.targets.words());
        arguments.extend(self.common_words(self.invocation.cuda_words()));
        if self.invocation.has(Setting::FastMath) && self.toolkit.version >= [12, 9, 0] {
            arguments.push("-D__nv_tanhf=__nv_fast_tanhf".into());
        }
        let waits_for_link = self.targets.is_lto && self.invocation.phase() == Phase::Compile;
        if waits_for_link && arguments.iter().any(|word| word == "-Xcuda-ptxas") {
            let message =
                "with `-dlto`, options for ptxas such as `-maxrregcount` count only at the device link";
            self.warn(&[Diagnostic::new(message)]);
        }
        // clang would derive the unit's id from the name of a temporary object.
        let mut id = blake3::Hasher::new();
        for word in arguments.iter().map(OsString::as_os_str).chain([source.as_os_str(), product.as_os_str()])
        {
            id.update(word.as_bytes()).update(b"\0");
        }
        id.update(source.canonicalize().unwrap_or_default().as_os_str().as_bytes());
        arguments.push(format!("-cuid={}", &id.finalize().to_hex()[..16]).into());
        match self.invocation.phase() {
            // The prelude's temporary file must not become a prerequisite.
            Phase::Dependencies => arguments.extend(["--cuda-host-only", "-D__NVCC__"].map(OsString::from)),
            Phase::Preprocess => {
                let prelude = scratch.path().join("nvcc.h");
                std::fs::write(&prelude, PRELUDE).map_err(Error::io("write", prelude.display()))?;
                arguments.extend(["--cuda-device-only", OWN_MACRO, "-include"].map(OsString::from));
                arguments.push(prelude.into());
            }
            _ => arguments.push(OWN_MACRO.into()),
        }
        Ok(Job { program: self.clang.clone(), arguments })
    }

    /// The user's words, among those that nvcc gives to every compile.
    fn common_words(&self, own: Vec<OsString>) -> Vec<OsString> {
        let folders =
            self.toolkit.include_folders().into_iter().flat_map(|it| ["-isystem".into(), it.into()]);
        self.toolkit.version_macros().into_iter().chain(own).chain(folders).collect()
    }

    fn assembly(&self, ptx: &Path, cubin: &Path) -> Job {
        let options = Job { program: OsString::new(), arguments: self.invocation.cuda_words() };
        let mut arguments: Vec<OsString> = options.values("-Xcuda-ptxas").map(Into::into).collect();
        arguments.extend(self.targets.cubins().map(|gpu| format!("-arch={gpu}").into()));
        arguments.extend(self.targets.is_relocatable.then(|| "-c".into()));
        arguments.extend([ptx.into(), "-o".into(), cubin.into()]);
        Job { program: self.toolkit.prefix.join("bin/ptxas").into(), arguments }
    }

    fn dependency_words(&self, source: &Path, product: &Path) -> Vec<OsString> {
        let (target, file): (PathBuf, PathBuf) = if self.invocation.phase() == Phase::Dependencies {
            (self.named_after(source, "o"), product.into())
        } else if self.invocation.has(Setting::Dependencies) {
            (product.into(), product.with_extension("d"))
        } else {
            return Vec::new();
        };
        let file = self.invocation.value(Setting::DependencyFile).map_or(file.into(), OsString::from);
        match self.invocation.value(Setting::DependencyTarget) {
            Some(target) => vec!["-MT".into(), target.into(), "-MF".into(), file],
            None => vec!["-MQ".into(), target.into(), "-MF".into(), file],
        }
    }

    /// Runs a CUDA compile through the launcher. Device code that is an output is copied from among its
    /// temporary files: the host's front end must run even so, since it tells which variables are managed.
    fn launch(&self, job: Job, output: &Path, scratch: &Scratch) -> Result<ExitCode> {
        if !self.announce(&job) {
            return Ok(ExitCode::SUCCESS);
        }
        let request = Request { job, has_gpu_source: true, links: false };
        let Some(job_list) = JobList::ask(&request, scratch)? else { return self.start(&request.job) };
        let (source, phase) = (request.job.input(), self.invocation.phase());
        let files: Vec<_> = job_list.jobs.iter().filter_map(device_file).collect();
        let unusable =
            |reason| Diagnostic::new(format!("{}: cannot be built, since {reason}", source.display()));
        let mut plan = Plan::new(job_list, &request, &self.options, scratch)?.map_err(unusable)?;

        let mut copies = Vec::new();
        if phase.makes_only_device_code() {
            let wanted = files.iter().rfind(|file| file.phase == phase);
            let wanted = wanted.ok_or_else(|| unusable("its options leave no device code of that kind"))?;
            copies.push((&wanted.path, output.to_owned()));
            plan.steps.retain(|step| match step.work {
                Work::HeadStart(_) | Work::HostCode(_) => false,
                Work::Assemble(_) => phase != Phase::Ptx,
                Work::Run(_) => phase == Phase::Fatbin,
                _ => true,
            });
        }
        if self.invocation.has(Setting::Keep) {
            let folder = Path::new(self.invocation.value(Setting::KeepFolder).unwrap_or_default());
            let stem = folder.join(source.file_stem().unwrap_or_default());
            copies.extend(files.iter().map(|file| (&file.path, stem.with_added_extension(&file.extension))));
        }
        let code = execute::run(&plan, &request.job, &self.jobs, scratch)?;
        for (file, copy) in copies.iter().filter(|(file, _)| code == ExitCode::SUCCESS && file.exists()) {
            output::refuse_if_input(copy, [source].into_iter())?;
            output::write(copy, &Blob::open(file)?.into())?;
        }
        Ok(code)
    }
}

struct DeviceFile {
    /// The phase that ends with such a file.
    phase: Phase,
    path: PathBuf,
    /// For -keep.
    extension: String,
}

fn device_file(node: &JobNode) -> Option<DeviceFile> {
    let gpu = node.job.value("--gpu-name").map(OsStr::to_string_lossy);
    let (phase, extension) = if node.side == Some(Side::Device) && !cc1::keeps_ir(&node.job) {
        (Phase::Ptx, format!("{}.ptx", virtual_name(node.architecture.as_ref()?)))
    } else if let Some(gpu) = gpu.filter(|gpu| gpu.starts_with("sm_")) {
        (Phase::Cubin, format!("{gpu}.cubin"))
    } else {
        (node.job.has("--create").then_some(Phase::Fatbin)?, "fatbin".into())
    };
    Some(DeviceFile { phase, path: node.job.output(), extension })
}
