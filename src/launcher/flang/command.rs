//! Sorts flang's arguments, and takes out those for the GPU, which flang's driver would refuse.

use crate::launcher::compiler_cache::CompilerCache;
use crate::launcher::job::{Job, strip_prefix};
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::words;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

const CUDA_SUFFIXES: &[&str] = &["cuf", "CUF"];
/// In either case.
const FORTRAN_SUFFIXES: &[&str] = &["f", "f77", "for", "fpp", "ftn", "f90", "f95", "f03", "f08", "f18"];

/// The options whose value may be the next word.
const TAKE_VALUE: &[&str] = &[
    "-B",
    "-D",
    "-I",
    "-J",
    "-MF",
    "-MQ",
    "-MT",
    "-U",
    "-Xflang",
    "--config",
    "--sysroot",
    "-fintrinsic-modules-path",
    "-isysroot",
    "-mllvm",
    "-mmlir",
    "-module-dir",
    "-module-suffix",
    "-resource-dir",
    "-target",
];
const LINKER_TAKE_VALUE: &[&str] = &["-L", "-T", "-Xlinker", "-e", "-l", "-rpath", "-u", "-z"];
const LINKER_PREFIXES: &[&str] = &["-L", "-l", "-Wl,", "-fuse-ld=", "-shared", "-static", "-rdynamic"];

/// With one of these, flang does not get as far as any source.
const ONLY_INFORMS: &[&str] = &["-###", "--version", "--help", "-fc1"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    Link,
    Compile,
    CheckSyntax,
    Preprocess,
}

pub struct Source {
    pub path: PathBuf,
    pub is_cuda: bool,
    /// The value of the `-x` before it.
    pub language: Option<OsString>,
}

pub enum Argument {
    /// With its value.
    Option(Vec<OsString>),
    ForLinker(Vec<OsString>),
    Source(Source),
}

pub struct FlangCommand {
    pub program: OsString,
    pub arguments: Vec<Argument>,
    pub goal: Goal,
    pub output: Option<PathBuf>,
    pub archs: Vec<String>,
    pub cuda_path: Option<PathBuf>,
    pub is_managed: bool,
    pub is_relocatable: bool,
    /// Whether every Fortran source is CUDA Fortran.
    is_cuda: bool,
}

impl FlangCommand {
    /// Gives nothing for a command of another compiler, or one that names no file.
    pub fn read(command: &[OsString]) -> Result<Option<Self>> {
        // ccache passes Fortran on without caching it.
        let command = if CompilerCache::named(&command[0]).is_some() { &command[1..] } else { command };
        let Some((program, arguments)) = command.split_first() else { return Ok(None) };
        let mut job = Job { program: program.clone(), arguments: Vec::new() };
        if !job.tool().split('-').any(|part| part == "flang") {
            return Ok(None);
        }
        job.arguments = words::expand_response_files(arguments.iter().cloned())?;
        if ONLY_INFORMS.iter().any(|flag| job.has(flag)) {
            return Ok(None);
        }
        let command = Self::sort(job)?;
        let names_file = |argument: &Argument| match argument {
            Argument::Source(_) => true,
            Argument::ForLinker(_) => command.goal == Goal::Link,
            Argument::Option(_) => false,
        };
        Ok(command.arguments.iter().any(names_file).then_some(command))
    }

    fn sort(job: Job) -> Result<Self> {
        let mut command = Self {
            program: job.program,
            arguments: Vec::new(),
            goal: Goal::Link,
            output: None,
            archs: Vec::new(),
            cuda_path: None,
            is_managed: false,
            is_relocatable: true,
            is_cuda: false,
        };
        let mut language = None;
        let mut words = job.arguments.into_iter();
        while let Some(word) = words.next() {
            let mut value_of = |option: &str| {
                let joined = strip_prefix(&word, option)?;
                if joined.is_empty() { words.next() } else { Some(joined.to_owned()) }
            };
            if command.take_gpu_option(&word)? {
                continue;
            } else if let Some(output) = value_of("-o") {
                command.output = Some(output.into());
            } else if let Some(name) = value_of("-x") {
                language = Some(name).filter(|name| name != "none");
            } else if word == "-" || strip_prefix(&word, "-").is_none() {
                command.add_file(word, language.clone());
            } else {
                command.add_option(word, &mut words);
            }
        }
        for argument in &mut command.arguments {
            if let Argument::Source(source) = argument {
                source.is_cuda |= command.is_cuda;
            }
        }
        Ok(command)
    }

    fn add_file(&mut self, path: OsString, language: Option<OsString>) {
        let suffix = Path::new(&path).extension().unwrap_or_default().to_string_lossy();
        let is_named_fortran = FORTRAN_SUFFIXES.contains(&&*suffix.to_lowercase());
        let is_cuda =
            CUDA_SUFFIXES.contains(&&*suffix) || language.as_ref().is_some_and(|name| name == "cuda");
        // Build systems put -x among the options of a link too.
        let is_binary = ["o", "a", "so"].contains(&&*suffix);
        self.arguments.push(if !is_binary && (is_cuda || is_named_fortran || language.is_some()) {
            Argument::Source(Source { path: path.into(), is_cuda, language })
        } else {
            Argument::ForLinker(vec![path])
        });
    }

    fn add_option(&mut self, option: OsString, rest: &mut impl Iterator<Item = OsString>) {
        let name = option.to_string_lossy();
        self.goal = self.goal.max(match &*name {
            "-c" | "-S" => Goal::Compile,
            "-fsyntax-only" => Goal::CheckSyntax,
            "-E" | "-M" | "-MM" => Goal::Preprocess,
            _ => Goal::Link,
        });
        let is_for_linker = LINKER_TAKE_VALUE.contains(&&*name)
            || LINKER_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        let takes_value = TAKE_VALUE.contains(&&*name) || LINKER_TAKE_VALUE.contains(&&*name);
        let words = [option].into_iter().chain(rest.take(takes_value.into())).collect();
        self.arguments.push(if is_for_linker { Argument::ForLinker(words) } else { Argument::Option(words) });
    }

    /// clang's spellings, and nvfortran's.
    fn take_gpu_option(&mut self, word: &OsStr) -> Result<bool> {
        if let Some(path) = strip_prefix(word, "--cuda-path=") {
            self.cuda_path = Some(path.into());
            return Ok(true);
        }
        let word = word.to_string_lossy();
        match word.split_once('=').unwrap_or((&word, "")) {
            ("--offload-arch" | "--cuda-gpu-arch", list) => {
                self.archs.extend(list.split(',').map(String::from))
            }
            ("-gpu", list) => list.split(',').try_for_each(|setting| self.set_gpu(setting))?,
            ("-cuda", "") | ("-cudalib", "nvtx") => self.is_cuda = true,
            ("-fgpu-rdc", "") => self.is_relocatable = true,
            ("-fno-gpu-rdc", "") => self.is_relocatable = false,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn set_gpu(&mut self, setting: &str) -> Result<()> {
        match (setting, setting.strip_prefix("cc")) {
            ("managed" | "mem:managed", _) => self.is_managed = true,
            ("rdc" | "nordc", _) => self.is_relocatable = setting == "rdc",
            (_, Some(name @ ("all" | "native"))) => self.archs.push(name.to_owned()),
            (_, Some(number)) => self.archs.push(format!("sm_{number}")),
            _ => {
                let unknown = Diagnostic::new(format!("-gpu={setting} is not supported"));
                return Err(Error::Usage(
                    unknown.help("-gpu takes ccNN, ccall, ccnative, managed, rdc and nordc"),
                ));
            }
        }
        Ok(())
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Source(source) => Some(source),
            _ => None,
        })
    }

    /// The options for compiling one source.
    pub fn compile_job(&self) -> Job {
        let mut arguments = Vec::new();
        for argument in &self.arguments {
            if let Argument::Option(words) = argument {
                arguments.extend_from_slice(words);
            }
        }
        arguments.extend((self.goal == Goal::Link).then(|| "-c".into()));
        Job { program: self.program.clone(), arguments }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Option<FlangCommand> {
        FlangCommand::read(&line.split(' ').map(OsString::from).collect::<Vec<_>>()).unwrap()
    }

    fn sources(line: &str) -> Vec<(String, bool)> {
        let describe = |source: &Source| (source.path.display().to_string(), source.is_cuda);
        read(line).unwrap().sources().map(describe).collect()
    }

    #[test]
    fn finds_cuda_sources() {
        assert_eq!(
            sources("flang -I x.f90 a.cuf b.F90 c.o"),
            [("a.cuf".into(), true), ("b.F90".into(), false)]
        );
        assert_eq!(sources("flang-22 a.f90 -cuda -o b.f90"), [("a.f90".into(), true)]);
        assert_eq!(sources("flang -xcuda a.f -x none b.f"), [("a.f".into(), true), ("b.f".into(), false)]);
    }

    #[test]
    fn leaves_other_commands_alone() {
        for line in ["clang++ a.cuf", "flang --version", "flang -v", "flang -### a.cuf", "ccache"] {
            assert!(read(line).is_none(), "{line}");
        }
    }
}
