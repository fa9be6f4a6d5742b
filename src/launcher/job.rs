//! One command line: a compiler command, or one of the jobs that clang makes of it.

use crate::support::cleanup::Scratch;
use crate::support::error::{Error, Result};
use crate::support::words;
use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::ops::Range;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Longer command lines go through a response file; Linux promises no more than twice this.
const DIRECT_BYTES: usize = 64 << 10;

/// The options whose next word is a file that the job writes.
const OUTPUT_OPTIONS: &[&str] = &["-o", "--output-file", "--create"];

#[derive(Clone, Debug)]
pub struct Job {
    pub program: OsString,
    pub arguments: Vec<OsString>,
}

impl Job {
    /// The program's name without its folder.
    pub fn tool(&self) -> Cow<'_, str> {
        Path::new(&self.program).file_name().unwrap_or_default().to_string_lossy()
    }

    pub fn is_cc1(&self) -> bool {
        self.arguments.first().is_some_and(|first| first == "-cc1")
    }

    pub fn is_archiver(&self) -> bool {
        self.tool().split('-').any(|part| part == "ar")
    }

    pub fn is_ptxas(&self) -> bool {
        self.has("--gpu-name")
    }

    /// The input of the job that takes preprocessed HIP apart.
    pub fn bundle_to_split(&self) -> Option<&OsStr> {
        self.joined("-input=").filter(|_| self.has("-unbundle") && self.has("-type=hipi"))
    }

    pub fn has(&self, flag: &str) -> bool {
        self.arguments.iter().any(|argument| argument == flag)
    }

    /// The words of a compiler command that are for the compiler itself, and not passed on to a tool.
    pub fn own_words(&self) -> impl Iterator<Item = &OsStr> {
        let mut words = self.arguments.iter().map(OsString::as_os_str);
        std::iter::from_fn(move || {
            let word = words.next()?;
            if word == "-mllvm" || word != "-X" && strip_prefix(word, "-X").is_some() {
                words.next();
            }
            Some(word)
        })
    }

    pub fn has_own(&self, flag: &str) -> bool {
        self.own_words().any(|word| word == flag)
    }

    /// The word after each `option`.
    pub fn values<'a>(&'a self, option: &str) -> impl Iterator<Item = &'a OsStr> {
        self.arguments.windows(2).filter(move |pair| pair[0] == option).map(|pair| pair[1].as_os_str())
    }

    pub fn value(&self, option: &str) -> Option<&OsStr> {
        self.values(option).last()
    }

    /// The rest of the last word that starts with `prefix`.
    pub fn joined(&self, prefix: &str) -> Option<&OsStr> {
        self.arguments.iter().rev().find_map(|argument| strip_prefix(argument, prefix))
    }

    /// The level of code generation that the last `-O` asks for.
    pub fn level(&self) -> Option<u8> {
        let level = self.own_words().filter_map(|word| strip_prefix(word, "-O")).last()?;
        Some(match level.as_bytes() {
            b"0" => 0,
            b"" | b"1" | b"g" => 1,
            b"2" | b"s" | b"z" => 2,
            _ => 3,
        })
    }

    /// Removes each `option` with the word after it, and returns the last such word.
    pub fn take(&mut self, option: &str) -> Option<OsString> {
        let mut value = None;
        while let Some(at) = self.arguments.windows(2).position(|pair| pair[0] == option) {
            value = self.arguments.drain(at..at + 2).next_back();
        }
        value
    }

    pub fn remove_starting_with(&mut self, prefix: &str) {
        self.arguments.retain(|argument| strip_prefix(argument, prefix).is_none());
    }

    /// Adds options to a cc1 job, after all others. Its last words are `-x LANGUAGE SOURCE`.
    pub fn add<Word: AsRef<OsStr>>(&mut self, options: impl IntoIterator<Item = Word>) {
        let at = self.arguments.len().saturating_sub(3);
        self.arguments.splice(at..at, options.into_iter().map(|word| word.as_ref().to_owned()));
    }

    /// Of a cc1 job.
    pub fn language(&self) -> &OsStr {
        self.value("-x").unwrap_or_default()
    }

    /// Of a cc1 job.
    pub fn input(&self) -> &Path {
        self.arguments.last().map_or(Path::new(""), Path::new)
    }

    /// The files that the job writes, as far as its options tell.
    pub fn outputs(&self) -> impl Iterator<Item = &OsStr> {
        let bundled = self.arguments.iter().filter_map(|argument| strip_prefix(argument, "-output="));
        OUTPUT_OPTIONS.iter().flat_map(|option| self.values(option)).chain(bundled)
    }

    /// The output of a job that has one.
    pub fn output(&self) -> PathBuf {
        self.outputs().next().unwrap_or_default().into()
    }

    /// Every word that may name a file.
    pub fn files(&self) -> impl Iterator<Item = &OsStr> {
        self.arguments.iter().map(|argument| OsStr::from_bytes(&argument.as_bytes()[file_in(argument)]))
    }

    pub fn rename_files<'a>(&mut self, new_name: impl Fn(&OsStr) -> Option<&'a OsString>) {
        for argument in &mut self.arguments {
            let range = file_in(argument);
            if let Some(name) = new_name(OsStr::from_bytes(&argument.as_bytes()[range.clone()])) {
                let bytes = argument.as_bytes();
                *argument = OsString::from_vec(
                    [&bytes[..range.start], name.as_bytes(), &bytes[range.end..]].concat(),
                );
            }
        }
    }

    /// The number of leading arguments that belong to the program, as in `ccache clang++`.
    pub fn wrapped_programs(&self) -> usize {
        let is_program = |word: &&OsString| strip_prefix(word, "-").is_none() && which::which(word).is_ok();
        self.arguments.iter().take(1).filter(is_program).count()
    }

    /// Whatever temporary files the command makes go into `scratch`.
    pub fn command(&self, scratch: &Scratch) -> Result<Command> {
        let mut command = Command::new(&self.program);
        command.env("TMPDIR", scratch.path());
        if self.arguments.iter().map(|argument| argument.len() + 1).sum::<usize>() <= DIRECT_BYTES {
            command.args(&self.arguments);
            return Ok(command);
        }
        let (programs, rest) = self.arguments.split_at(self.wrapped_programs());
        let write = || {
            let (mut file, path) = tempfile::NamedTempFile::new_in(scratch.path())?.keep()?;
            file.write_all(&words::join(rest.iter().map(OsString::as_os_str))).map(|()| path)
        };
        let path = write().map_err(Error::io("write a response file in", scratch.path().display()))?;
        command.args(programs).arg(OsString::from_iter(["@".as_ref(), path.as_os_str()]));
        Ok(command)
    }
}

pub fn strip_prefix<'a>(word: &'a OsStr, prefix: &str) -> Option<&'a OsStr> {
    word.as_bytes().strip_prefix(prefix.as_bytes()).map(OsStr::from_bytes)
}

/// The part of a word that may name a file.
fn file_in(word: &OsStr) -> Range<usize> {
    let bytes = word.as_bytes();
    let find = |text: &str| memchr::memmem::find(bytes, text.as_bytes());
    if let Some(at) = bytes.starts_with(b"--image").then(|| find("file=")).flatten() {
        // Skip clang 19's `profile=`.
        let start = find(",file=").map_or(at, |comma| comma + 1) + "file=".len();
        return start..find(",triple=").filter(|&end| end > start).unwrap_or(bytes.len());
    }
    let prefix = ["-input=", "-output="].into_iter().find(|prefix| bytes.starts_with(prefix.as_bytes()));
    prefix.map_or(0, str::len)..bytes.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renames_files_inside_options() {
        let line = "--image3=kind=elf,file=a,b --image=profile=sm_80,file=a,b --image=file=a,b,triple=t -input=a,b a,b -Da,b";
        let mut job =
            Job { program: "tool".into(), arguments: line.split(' ').map(OsString::from).collect() };
        let new = OsString::from("1");
        job.rename_files(|file| (file == "a,b").then_some(&new));
        let expected =
            "--image3=kind=elf,file=1 --image=profile=sm_80,file=1 --image=file=1,triple=t -input=1 1 -Da,b";
        assert_eq!(job.arguments.join(" ".as_ref()), expected);
    }
}
