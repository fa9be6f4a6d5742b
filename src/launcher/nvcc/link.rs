//! What follows the compiles: the device link, an archive, or a program.

use super::Build;
use super::invocation::Invocation;
use super::table::{Setting, To};
use super::toolkit::Toolkit;
use crate::launcher::job::{Job, strip_prefix};
use crate::launcher::link_line::LinkLine;
use crate::launcher::link_options;
use crate::options::{DEFAULT_COMPRESSION_LEVEL, Options};
use crate::support::cleanup::Scratch;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::process;
use bstr::ByteSlice;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

/// These compress machine code, and not only PTX.
const COMPRESSING: [&str; 5] = [
    "-compress-all",
    "--compress-all",
    "--compress-mode=size",
    "--compress-mode=balance",
    "--compress-mode=speed",
];

impl Build<'_> {
    pub fn archive(&self, objects: &[PathBuf], output: &Path) -> Result<ExitCode> {
        let mut arguments = vec!["cr".into()];
        arguments.extend(self.invocation.words_for(&[To::Archiver]));
        arguments.push(output.into());
        arguments.extend(objects.iter().map(OsString::from));
        let program = self.invocation.value(Setting::ArchiverProgram).unwrap_or("ar".as_ref()).into();
        let job = Job { program, arguments };
        if !self.announce(&job) {
            return Ok(ExitCode::SUCCESS);
        }
        // Members of an earlier archive would stay.
        if output.is_file() && !objects.iter().any(|object| object == output) {
            std::fs::remove_file(output).map_err(Error::io("replace", output.display()))?;
        }
        self.start(&job)
    }

    pub fn device_link(&self, objects: &[PathBuf], output: &Path) -> Result<ExitCode> {
        if self.invocation.has(Setting::DryRun) {
            return Ok(ExitCode::SUCCESS);
        }
        let line = LinkLine::read(&self.link_command(objects, output)?, &self.jobs)?;
        if !line.needs_device_link {
            // Builds ask for this object whether or not any unit is relocatable.
            let mut arguments = ["-c", "-x", "c", "/dev/null", "-o"].map(OsString::from).to_vec();
            arguments.push(output.into());
            return self.run(&Job { program: self.clang.clone(), arguments });
        }
        let (command, options) = self.for_device_link();
        line.link_device_code(link_options::of(&command, &options), &self.jobs, output)?;
        Ok(ExitCode::SUCCESS)
    }

    pub fn link(&self, objects: &[PathBuf], output: &Path, scratch: &Scratch) -> Result<ExitCode> {
        let job = self.link_command(objects, output)?;
        if !self.announce(&job) {
            return Ok(ExitCode::SUCCESS);
        }
        let mut line = LinkLine::read(&job, &self.jobs)?;
        line.needs_device_link &= !self.invocation.has(Setting::NoDeviceLink);
        let (command, options) =
            if line.needs_device_link { self.for_device_link() } else { (job, self.options.clone()) };
        self.start(&line.complete(&command, &options, &self.jobs, scratch)?)
    }

    fn link_command(&self, objects: &[PathBuf], output: &Path) -> Result<Job> {
        let mut arguments = self.invocation.words_for(&[To::Host]);
        let own = self.invocation.words_for(&[To::Link]);
        // The order of archives does not matter to nvcc.
        let mut group: Vec<OsString> = objects.iter().map(OsString::from).collect();
        if arguments.iter().chain(&own).any(|word| word == "-fopenmp" || word == "-lgomp") {
            group.extend(self.openmp_runtime()?);
        }
        group.extend(own);
        group.extend(runtime_words(self.invocation, &self.toolkit));
        arguments
            .extend(["-Wl,--start-group".into()].into_iter().chain(group).chain(["-Wl,--end-group".into()]));
        arguments.extend(["-o".into(), output.into()]);
        Ok(Job { program: self.host.program.clone().into(), arguments })
    }

    /// clang's code calls LLVM's runtime, which serves GCC's code too. If it is not installed, no CUDA
    /// source can have included its header, and the linker names whatever is missing.
    fn openmp_runtime(&self) -> Result<Vec<OsString>> {
        let answer = process::run(Command::new(&self.clang).arg("-print-resource-dir"), false)?.stdout;
        let folder =
            answer.trim_ascii_end().to_path().ok().and_then(|resources| resources.ancestors().nth(2));
        let library = folder.map(|folder| folder.join("libomp.so")).filter(|library| library.exists());
        let words = library.zip(folder).map(|(library, folder)| {
            [library.into(), "-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), folder.into()]
        });
        Ok(words.into_iter().flatten().collect())
    }

    /// The options of the device link, as a link command of clang's would give them. Warns if PTX is lost.
    fn for_device_link(&self) -> (Job, Options) {
        let mut arguments = vec!["-O3".into()];
        for word in self.targets.words().into_iter().chain(self.invocation.cuda_words()) {
            match strip_prefix(&word, "-mllvm=") {
                Some(option) => arguments.extend(["-mllvm".into(), option.into()]),
                None => arguments.push(word),
            }
        }
        arguments.retain(|word| word != "-Xarch_device");
        if !self.targets.is_lto {
            // The warning below stands for the device link's own, which speaks of clang's options.
            arguments.retain(|word| strip_prefix(word, "--cuda-include-ptx=").is_none());
        }
        let command = Job { program: self.clang.clone(), arguments };
        let mut options = self.options.clone();
        if command.values("-Xcuda-fatbinary").any(|word| COMPRESSING.iter().any(|it| word == *it)) {
            options.compression.get_or_insert(DEFAULT_COMPRESSION_LEVEL);
        }
        let names_gpus = self.invocation.has(Setting::Arch) || self.invocation.has(Setting::Gencode);
        if names_gpus && self.targets.has_ptx() && !self.targets.is_lto {
            let gpus: Vec<_> = self.targets.cubins().map(ToString::to_string).collect();
            self.warn(&[Diagnostic::new("the device link keeps no PTX, so the program will not run on later generations of GPU")
                .note(format!("it is linked for {}", gpus.join(", ")))
                .help("add -dlto, which keeps PTX, or ask for machine code alone, as in -gencode arch=compute_80,code=sm_80")]);
        }
        (command, options)
    }
}

/// The toolkit's folders, and the runtime that `-cudart` asks for.
pub fn runtime_words(invocation: &Invocation, toolkit: &Toolkit) -> Vec<OsString> {
    let folders = toolkit.library_folders().into_iter();
    let mut words: Vec<_> = folders.map(|it| OsString::from_iter(["-L".as_ref(), it.as_os_str()])).collect();
    if invocation.has(Setting::Partial) {
        return words;
    }
    if invocation.value(Setting::Cudadevrt).is_none_or(|kind| kind != "none")
        && toolkit.has_library("libcudadevrt.a")
    {
        words.push("-lcudadevrt".into());
    }
    match invocation.value(Setting::Cudart).and_then(|kind| kind.to_str()) {
        Some("none") => {}
        Some("shared") if toolkit.has_library("libcudart.so") => words.push("-lcudart".into()),
        // A toolkit from PyPI has no name without a version.
        Some("shared") => words.push(format!("-l:libcudart.so.{}", toolkit.version[0]).into()),
        _ => words.extend(["-lcudart_static", "-lrt", "-lpthread", "-ldl"].map(OsString::from)),
    }
    words
}
