//! Runs ptxas, nvlink and lld.
//!
//! They run in a folder of their own, on files with plain, numbered names. So no path of the user's
//! meets their option parsers, or ends up in the command line that NVIDIA's tools record in a cubin.

use crate::cache::{Kind, Tool};
use crate::image::Arch;
use crate::llvm::demangle;
use crate::options::Options;
use crate::support::blob::Blob;
use crate::support::cleanup::Scratch;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::jobs::Jobs;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

/// The tools, and the working folder, of one group.
pub struct Tools<'a> {
    pub options: &'a Options,
    pub jobs: &'a Jobs,
    group: usize,
    scratch: Mutex<Option<Scratch>>,
}

impl<'a> Tools<'a> {
    pub fn new(options: &'a Options, group: usize, jobs: &'a Jobs) -> Self {
        Self { options, jobs, group, scratch: Mutex::default() }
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

    /// Runs a tool in the working folder, where it writes the file after `-o`. `files` says which input each
    /// file there stands for.
    pub fn run(
        &self,
        mut command: Command,
        kind: Kind,
        failure: &str,
        files: &[(String, &str)],
    ) -> Result<()> {
        let temporary = &self.folder()?;
        let output =
            temporary.join(command.get_args().skip_while(|&word| word != "-o").nth(1).unwrap_or_default());
        let tool = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
        command.current_dir(temporary);
        let output =
            Tool { command, kind, output, temporary }.run(self.options.cache(), self.options.verbose)?;
        let text = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        let lines = text
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| translate(line.trim_start_matches(">>> "), files));
        if output.status.success() {
            // Options such as ptxas's -v are given for what they print.
            if self.options.device_link.has_tool_options() {
                eprint!("{}", lines.map(|line| line + "\n").collect::<String>());
            }
            return Ok(());
        }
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
