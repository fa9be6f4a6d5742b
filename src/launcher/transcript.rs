//! Edits what the tools print: each diagnostic once, and no temporary file names.
//!
//! clang compiles a source once for the host and once for each GPU, and warns as often.

use super::messages::{Line, blocks};
use anstream::adapter::strip_bytes;
use memchr::memmem;
use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub struct Transcript<'a> {
    scratch: &'a Path,
    /// Each source with each diagnostic shown for it, without colour.
    shown: HashSet<(String, Vec<u8>)>,
}

impl<'a> Transcript<'a> {
    pub fn new(scratch: &'a Path) -> Self {
        Self { scratch, shown: HashSet::new() }
    }

    /// What to show of one tool's standard error.
    pub fn edit(&mut self, text: &[u8], source: &str) -> Vec<u8> {
        let mut edited = Vec::new();
        let mut new = HashSet::new();
        for (kind, block) in blocks(text) {
            let key = (source.to_owned(), headline_onwards(&block));
            let is_shown = match kind {
                Line::Headline => !self.shown.contains(&key),
                Line::Count => !new.is_empty(),
                _ => true,
            };
            if is_shown {
                edited.extend(block);
                new.extend((kind == Line::Headline).then_some(key));
            }
        }
        self.shown.extend(new);
        if source.is_empty() { edited } else { self.without_temporary_names(&edited, source) }
    }

    fn without_temporary_names(&self, mut text: &[u8], source: &str) -> Vec<u8> {
        let folder = self.scratch.as_os_str().as_bytes();
        let mut edited = Vec::new();
        while let Some(at) = memmem::find(text, folder) {
            edited.extend([&text[..at], b"<code generated from ", source.as_bytes(), b">"].concat());
            text = &text[at + folder.len()..];
            text = &text[text
                .iter()
                .take_while(|byte| byte.is_ascii_alphanumeric() || b"/.-".contains(byte))
                .count()..];
        }
        [&edited, text].concat()
    }
}

/// clang leaves out an include stack that it has just shown, so that is no part of a diagnostic's identity.
fn headline_onwards(block: &[u8]) -> Vec<u8> {
    let lines = block.split_inclusive(|&byte| byte == b'\n').filter(|line| Line::of(line) != Line::Include);
    lines.flat_map(|line| strip_bytes(line).into_vec()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const COMMON: &str =
        "In file included from a.cu:1:\nb.h:2:1: warning: unused\n    2 | error: x\nb.h:1:1: note: here\n";

    #[test]
    fn shows_only_what_is_new_for_a_source() {
        let mut transcript = Transcript::new(Path::new("/scratch"));
        let mut edit =
            |text: &str, source| String::from_utf8(transcript.edit(text.as_bytes(), source)).unwrap();
        let device = format!("{COMMON}1 warning generated when compiling for sm_80.\n");
        let only_host = "a.cu:3:1: warning: other\n2 warnings generated when compiling for host.\n";
        assert_eq!(edit(&device, "a.cu"), device);
        assert_eq!(edit(&device.replace("80", "90"), "a.cu"), "");
        assert_eq!(edit(&format!("{COMMON}{only_host}"), "a.cu"), only_host);
        assert_eq!(edit(&device, "b.cu"), device);
    }

    #[test]
    fn names_the_source_of_a_temporary_file() {
        let edited =
            Transcript::new(Path::new("/scratch")).edit(b"ptxas /scratch/0.s, line 3; fatal\n", "a.cu");
        assert_eq!(edited, b"ptxas <code generated from a.cu>, line 3; fatal\n");
    }
}
