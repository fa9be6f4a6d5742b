//! Keeps `__managed__` in CUDA text that has been preprocessed, where it has become an attribute that
//! clang ignores and no header can reach.

use super::exit_code;
use super::header;
use super::job::Job;
use crate::support::blob::Blob;
use crate::support::cleanup::Scratch;
use crate::support::error::{Error, Result};
use crate::support::{output, process};
use memchr::memmem;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

const ATTRIBUTE: &str = "__attribute__((managed))";

/// Has a cc1 job read `copy`, with the header's marks, if its source needs that.
pub fn mark_input(job: &mut Job, copy: &Path) -> Result<()> {
    let source = job.input().to_owned();
    // Under -save-temps it does not exist yet, and will be made with the header.
    if source.is_file()
        && let Some(text) = with_marks(&Blob::open(&source)?.contents()?)
    {
        std::fs::write(copy, text).map_err(Error::io("write", copy.display()))?;
        header::remap(job, &source, copy);
    }
    Ok(())
}

/// Runs a command with `-E`, and gives its output the marks.
pub fn run(command: &Job, scratch: &Scratch, verbose: bool) -> Result<ExitCode> {
    let ran = process::run_for_output(&mut command.command(scratch)?, verbose)?;
    let guarded = |text: &[u8]| with_marks(text).map(|text| [&text, header::guard().as_bytes()].concat());
    let printed = guarded(&ran.stdout).unwrap_or(ran.stdout);
    io::stdout().write_all(&printed).map_err(Error::io("write", "standard output"))?;
    let file = command.value("-o").map(Path::new).filter(|file| ran.status.success() && file.is_file());
    if let Some(file) = file
        && let Some(text) = guarded(&Blob::open(file)?.contents()?)
    {
        output::write(file, &Blob::new("preprocessed text", text).into())?;
    }
    Ok(exit_code(ran.status))
}

/// Gives nothing if the text has no such attribute.
fn with_marks(text: &[u8]) -> Option<Vec<u8>> {
    let (mut marked, mut copied) = (Vec::new(), 0);
    for at in memmem::find_iter(text, ATTRIBUTE) {
        let line_start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1);
        if !ends_in_literal(&text[line_start..at]) {
            marked.extend([&text[copied..at], header::marks().as_bytes()].concat());
            copied = at + ATTRIBUTE.len();
        }
    }
    (copied > 0).then(|| [&marked, &text[copied..]].concat())
}

fn ends_in_literal(line: &[u8]) -> bool {
    let (mut is_open, mut bytes) = (false, line.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => is_open = !is_open,
            _ => {}
        }
    }
    is_open
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_declarations_but_not_strings() {
        let line = r#"auto s = "\"@"; @ int x;"#;
        let expected = line.replacen('@', ATTRIBUTE, 1).replace('@', header::marks());
        assert_eq!(with_marks(line.replace('@', ATTRIBUTE).as_bytes()), Some(expected.into_bytes()));
        assert_eq!(with_marks(b"int x;"), None);
    }
}
