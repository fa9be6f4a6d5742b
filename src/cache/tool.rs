//! Runs ptxas, nvlink or lld through the cache. All that they read is on their command line, but for what
//! is listed here.

use super::product::without_temporary;
use super::{Cache, Digest, Key, Kind, Reason, Task};
use crate::support::error::Result;
use crate::support::process;
use bstr::ByteSlice;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// Options with which a tool searches for files, reads more options, or writes files under names of its own.
const UNKNOWN_EFFECTS: &[&str] = &[
    "@",
    "L",
    "library",
    "optf",
    "options-file",
    "keep",
    "save-temps",
    "time-trace",
    "lto-emit-llvm",
    "load",
];
/// The tools that clang-nvlink-wrapper runs.
const WRAPPED: [&str; 2] = ["bin/ptxas", "bin/nvlink"];

pub struct Tool<'a> {
    pub command: Command,
    pub kind: Kind,
    pub output: PathBuf,
    /// The folder of its inputs and its output.
    pub temporary: &'a Path,
}

impl Tool<'_> {
    pub fn run(mut self, cache: Option<&Cache>, verbose: bool) -> Result<Output> {
        let Some(cache) = cache else {
            return process::run(&mut self.command, verbose);
        };
        let (settings, input) = match self.keys() {
            Ok(keys) => keys,
            Err(reason) => {
                cache.count_miss(self.kind, reason);
                return process::run(&mut self.command, verbose);
            }
        };
        let outputs = vec![self.output.clone()];
        let task = Task { cache, kind: self.kind, settings, input, outputs, temporary: self.temporary };
        task.run(|| Ok((process::run(&mut self.command, verbose)?, self.keys() == Ok((settings, input)))))
    }

    /// Those of the settings and of the input.
    fn keys(&self) -> Result<(Digest, Digest), Reason> {
        let (mut settings, mut input) = (Key::new("tool"), Key::new("files"));
        settings.add_program(self.command.get_program())?;
        let folder = self.command.get_current_dir().unwrap_or(Path::new(""));
        let toolkit = self.command.get_args().find_map(|word| word.as_bytes().strip_prefix(b"--cuda-path="));
        if let Some(toolkit) = toolkit.map(OsStr::from_bytes) {
            for tool in WRAPPED {
                settings.add_program(Path::new(toolkit).join(tool).as_os_str())?;
            }
        }
        for word in self.command.get_args() {
            if has_unknown_effects(word.as_bytes()) {
                return Err("an option has effects that fatlink cannot follow");
            }
            let path = folder.join(word);
            if !path.starts_with(self.temporary) || !path.is_file() && path != self.output {
                settings.add_word(word);
                continue;
            }
            settings.add(without_temporary(word.as_bytes(), self.temporary));
            if path != self.output {
                let contents = std::fs::read(path).map_err(|_| "an input cannot be read")?;
                if toolkit.is_some() && contents.contains_str("Debug Info Version") {
                    return Err("ptxas records the times of sources that only the IR names");
                }
                for source in sources_in_ptx(&contents) {
                    input.add_stamp(&folder.join(source));
                }
                input.add(contents);
            }
        }
        Ok((settings.finish(), input.finish()))
    }
}

fn has_unknown_effects(word: &[u8]) -> bool {
    let name = word.trim_start_with(|character| character == '-');
    let is_library = word.starts_with(b"-l") && word != b"-lineinfo";
    let is_option = word.starts_with(b"-") || word.starts_with(b"@");
    is_library || is_option && UNKNOWN_EFFECTS.iter().any(|option| name.starts_with(option.as_bytes()))
}

/// ptxas records the size and the time of each source in `.file 1 "a.cu"`.
fn sources_in_ptx(text: &[u8]) -> impl Iterator<Item = PathBuf> {
    text.find_iter("\t.file\t").filter_map(|at| {
        let line = text[at..].lines().next()?;
        let quoted = &line[line.find_byte(b'"')? + 1..line.rfind_byte(b'"')?.max(line.find_byte(b'"')? + 1)];
        Some(OsStr::from_bytes(&unescaped(quoted)).into())
    })
}

/// LLVM writes a byte outside ASCII as three octal digits.
fn unescaped(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        let byte;
        (byte, text) = match text {
            [b'\\', high @ b'0'..=b'3', middle, low, rest @ ..] => {
                ((high & 7) << 6 | (middle & 7) << 3 | low & 7, rest)
            }
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
            [] => return bytes,
        };
        bytes.push(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_sources_of_ptx() {
        let text = b"ret;\n\t.file\t1 \"/a b/\\303\\251.cu\"\n\t.file\t2 \"q\\\".h\"\n\t.file\t\"\n";
        assert_eq!(sources_in_ptx(text).collect::<Vec<_>>(), ["/a b/é.cu", "q\".h", ""].map(PathBuf::from));
    }
}
