//! Finds and runs ptxas, nvlink and lld.
//!
//! They run in a folder of their own, on files with plain, numbered names. So no path of the user's
//! meets their option parsers, or ends up in the command line that NVIDIA's tools record in a cubin.

use crate::blob::Blob;
use crate::cleanup::Scratch;
use crate::error::{Diagnostic, Error, Result};
use crate::image::Arch;
use crate::llvm::demangle;
use crate::options::Options;
use crate::process;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

/// A cubin runs on the later GPUs of its generation, so these cover all that CUDA 13 supports.
const MAJOR_ARCHS: [&str; 6] = ["sm_75", "sm_80", "sm_90", "sm_100", "sm_110", "sm_120"];

/// Where toolkits keep libraries, from the folder above `bin`.
const LIBRARY_FOLDERS: [&str; 4] = ["lib64", "lib", "targets/x86_64-linux/lib", "lib/x86_64-linux-gnu"];

/// The tools, and the working folder, of one group.
pub struct Tools<'a> {
    pub options: &'a Options,
    pub jobs: usize,
    group: usize,
    scratch: Mutex<Option<Scratch>>,
}

impl<'a> Tools<'a> {
    pub fn new(options: &'a Options, group: usize, jobs: usize) -> Self {
        Self { options, jobs, group, scratch: Mutex::default() }
    }

    fn toolkit(&self) -> Option<PathBuf> {
        self.options
            .cuda_path
            .clone()
            .or_else(|| std::env::var_os("CUDA_PATH").filter(|path| !path.is_empty()).map(PathBuf::from))
    }

    fn find_cuda_tool(&self, name: &str) -> Option<PathBuf> {
        let path = self
            .toolkit()
            .map_or_else(|| which::which(name).ok(), |toolkit| Some(toolkit.join("bin").join(name)));
        std::path::absolute(path.filter(|path| path.is_file())?).ok()
    }

    /// A toolkit that the user has named counts even if it is broken: that is an error, not PTX alone.
    pub fn has_toolkit(&self) -> bool {
        self.toolkit().is_some() || self.find_cuda_tool("ptxas").is_some()
    }

    /// `input` is what the tool is needed for.
    pub fn cuda_command(&self, name: &str, input: &str) -> Result<Command> {
        self.find_cuda_tool(name).map(Command::new).ok_or_else(|| {
            let place = self
                .toolkit()
                .map_or_else(|| "PATH".to_owned(), |toolkit| toolkit.join("bin").display().to_string());
            let diagnostic = Diagnostic::new(format!("{input}: this needs {name}, which is not in {place}"));
            Error::Tool(vec![
                diagnostic
                    .help("install the CUDA toolkit, and name its folder with --cuda-path or CUDA_PATH"),
            ])
        })
    }

    /// lld has to read this LLVM's bitcode, so the one that belongs to it comes first.
    pub fn lld_command(&self, input: &str) -> Result<Command> {
        let candidates = [concat!(env!("FATLINK_LLVM_BINDIR"), "/ld.lld"), "ld.lld-22", "ld.lld"];
        let found =
            candidates.into_iter().find_map(|name| std::path::absolute(which::which(name).ok()?).ok());
        let missing = Diagnostic::new(format!("{input}: this needs ld.lld, which is not in PATH"))
            .help("install lld 22");
        found.map(Command::new).ok_or(Error::Tool(vec![missing]))
    }

    /// For IR that names no architecture: every generation that the toolkit knows, or the oldest PTX.
    pub fn major_archs(&self) -> Result<Vec<Arch>> {
        let mut names = MAJOR_ARCHS.to_vec();
        if self.has_toolkit() {
            let help =
                process::run(self.cuda_command("ptxas", "device IR")?.arg("--help"), self.options.verbose)?
                    .stdout;
            names.retain(|name| String::from_utf8_lossy(&help).contains(&format!("'{name}'")));
        } else {
            names.truncate(1);
        }
        Ok(names.into_iter().filter_map(Arch::parse).collect())
    }

    /// Copies libcudadevrt.a into the working folder, and returns its name there.
    pub fn device_runtime(&self, number: usize, arch: &Arch) -> Result<String> {
        let nvlink = PathBuf::from(self.cuda_command("nvlink", "dynamic parallelism")?.get_program());
        let tools = [fs::canonicalize(&nvlink).unwrap_or_default(), nvlink];
        let roots = tools.iter().filter_map(|tool| tool.ancestors().nth(2));
        let mut candidates =
            roots.flat_map(|root| LIBRARY_FOLDERS.map(|folder| root.join(folder).join("libcudadevrt.a")));
        let missing =
            Diagnostic::new("the device code calls the CUDA runtime, and the toolkit has no libcudadevrt.a");
        let library = candidates.find(|path| path.is_file()).ok_or(Error::Tool(vec![missing]))?;
        let name = self.file_name(number, arch, "cudadevrt.a");
        self.write(&name, &Blob::open(&library)?)?;
        Ok(name)
    }

    pub fn file_name(&self, number: usize, arch: &Arch, extension: &str) -> String {
        format!("{}.{number}.{}.{extension}", self.group, arch.to_string().replace(':', "_"))
    }

    fn folder(&self) -> Result<PathBuf> {
        if let Some(folder) = &self.options.save_temps {
            fs::create_dir_all(folder).map_err(Error::io("create", folder.display()))?;
            return Ok(folder.clone());
        }
        let mut scratch = self.scratch.lock().expect("no thread panics with the lock");
        if scratch.is_none() {
            *scratch = Some(Scratch::new()?);
        }
        Ok(scratch.as_ref().map(|scratch| scratch.path().to_owned()).expect("it was just made"))
    }

    pub fn write(&self, name: &str, contents: &Blob) -> Result<()> {
        let path = self.folder()?.join(name);
        let mut file = File::create(&path).map_err(Error::io("create", path.display()))?;
        contents.copy_to(&mut file, &path.display().to_string())
    }

    pub fn read(&self, name: &str) -> Result<Blob> {
        Blob::open(&self.folder()?.join(name))
    }

    /// Runs a tool in the working folder. `files` says which input each file there stands for.
    pub fn run(&self, mut command: Command, failure: &str, files: &[(String, &str)]) -> Result<()> {
        let output = process::run(command.current_dir(self.folder()?), self.options.verbose)?;
        if output.status.success() {
            return Ok(());
        }
        let text = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        let tool = Path::new(command.get_program()).file_name().unwrap_or_default().display();
        let lines = text
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| translate(line.trim_start_matches(">>> "), files));
        let diagnostic = lines.fold(Diagnostic::new(failure), Diagnostic::note);
        let inputs: Vec<_> = files.iter().map(|&(_, input)| input).collect();
        Err(Error::Tool(vec![diagnostic.note(format!(
            "{tool} ended with {} on {}",
            output.status,
            inputs.join(", ")
        ))]))
    }
}

/// A line of a tool's output with the user's file names and demangled symbols.
fn translate(line: &str, files: &[(String, &str)]) -> String {
    let is_separator = |character: char| character.is_whitespace() || "',:()".contains(character);
    let word = |piece: &str| {
        let word = piece.trim_end_matches(is_separator);
        let text = files
            .iter()
            .find(|(name, _)| name == word)
            .map_or_else(|| demangle(word), |(_, input)| (*input).to_owned());
        text + &piece[word.len()..]
    };
    line.split_inclusive(is_separator).map(word).collect()
}
