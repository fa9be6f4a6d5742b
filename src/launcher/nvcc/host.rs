//! The host compiler. As under nvcc, it compiles C and C++ and links; clang takes only nvcc's own part.

use crate::launcher::job::strip_prefix;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::{process, words};
use bstr::ByteSlice;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

const NAMES: [&str; 3] = ["g++", "gcc", "clang++"];

pub struct HostCompiler {
    pub program: PathBuf,
    is_chosen: bool,
}

impl HostCompiler {
    /// `-ccbin` names a program or its folder. `clang` serves where there is no other compiler.
    pub fn find(ccbin: Option<&OsStr>, clang: &OsStr) -> Result<Self> {
        let variable = std::env::var_os("NVCC_CCBIN").filter(|name| !name.is_empty());
        let Some(named) = ccbin.or(variable.as_deref()).map(Path::new) else {
            return Ok(Self { program: which::which(NAMES[0]).unwrap_or(clang.into()), is_chosen: false });
        };
        let candidates =
            if named.is_dir() { NAMES.map(|name| named.join(name)).into() } else { vec![named.to_owned()] };
        let missing = || Diagnostic::new(format!("`-ccbin {}`: there is no such compiler", named.display()));
        let program = candidates
            .iter()
            .find_map(|it| which::which(it).ok())
            .ok_or_else(|| Error::Tool(vec![missing()]))?;
        Ok(Self { program, is_chosen: true })
    }

    /// The options with which clang sees the same headers: those of the compiler's C++ library, and those
    /// that a wrapper such as mpicxx adds.
    pub fn words_for_clang(&self) -> Result<Vec<OsString>> {
        let ask = |question: &str| process::run(Command::new(&self.program).args(question.split(' ')), false);
        let mut words = Vec::new();
        let libgcc = ask("-print-libgcc-file-name")?.stdout;
        let folder = libgcc.trim_ascii_end().to_path().ok().and_then(Path::parent);
        if let Some(folder) = folder.filter(|folder| folder.join("crtbegin.o").exists()) {
            words.push(OsString::from_iter(["--gcc-install-dir=".as_ref(), folder.as_os_str()]));
        }
        if self.is_chosen {
            let jobs = ask("-### -c -x c++ /dev/null")?.stderr;
            let job = jobs.lines().find(|line| line.starts_with(b" ") && line.contains_str("cc1"));
            let job = words::split_line(job.unwrap_or_default()).map(|(job, _)| job).unwrap_or_default();
            for pair in job.windows(2) {
                if pair[0] == "-I" || pair[0] == "-isystem" || pair[0] == "-D" {
                    words.extend_from_slice(pair);
                } else if strip_prefix(&pair[0], "-I").is_some() {
                    words.push(pair[0].clone());
                }
            }
        }
        Ok(words)
    }
}
