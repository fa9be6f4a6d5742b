//! Gives fatlink/managed.h to a compile without leaving a temporary path in any output.
//!
//! clang reads the header under a fixed name that is mapped to the temporary copy, so diagnostics
//! and debug information are the same in every run. Dependency files must not list even that name.

use super::job::Job;
use crate::support::blob::Blob;
use crate::support::cleanup::Scratch;
use crate::support::error::{Error, Result};
use crate::support::output;
use memchr::memmem;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const NAME: &str = "/.fatlink/managed.h";

pub struct Header(PathBuf);

impl Header {
    pub fn write(scratch: &Scratch) -> Result<Self> {
        let path = scratch.path().join("managed.h");
        // Under -nogpuinc the source defines the macro itself, and would be warned of redefining it.
        let text = format!("#ifdef __managed__\n{}#endif\n", crate::abi::MANAGED_HEADER);
        std::fs::write(&path, text).map_err(Error::io("write", path.display()))?;
        Ok(Self(path))
    }

    pub fn include_in(&self, job: &mut Job) {
        let mapping = OsString::from_iter([NAME.as_ref(), ";".as_ref(), self.0.as_os_str()]);
        job.add(["-remap-file".into(), mapping, "-include".into(), NAME.into()]);
    }
}

/// Copies the dependency file that clang wrote to where the build expects it.
pub fn publish_dependencies(draft: &Path, destination: &Path) -> Result<()> {
    let text = without_header(Blob::open(draft)?.contents()?.into_owned());
    output::write(destination, &Blob::new("dependencies", text).into())
}

fn without_header(mut text: Vec<u8>) -> Vec<u8> {
    // The phony target of -MP; the prerequisite at the start of a line, then within one.
    for mention in [format!("\n{NAME}:"), format!(" \\\n  {NAME}"), format!(" {NAME}")] {
        if let Some(at) = memmem::find(&text, mention.as_bytes()) {
            text.drain(at..at + mention.len());
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependencies_lose_the_header_and_its_phony_target() {
        for text in ["a.o: a.cu @ b.h\n@:\nb.h:\n", "a.o: a.cu \\\n  @ b.h\nb.h:\n@:\n"] {
            assert_eq!(without_header(text.replace('@', NAME).into()), b"a.o: a.cu b.h\nb.h:\n");
        }
    }
}
