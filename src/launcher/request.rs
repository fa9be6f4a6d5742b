//! A glance at a compiler command. Asking clang takes 20 ms, which plain C++ should not pay.

use super::compiler_cache::CompilerCache;
use super::job::Job;
use crate::support::words;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// With one of these, a compiler makes no object.
const MAKES_NO_CODE: &[&str] = &["-M", "-MM", "-fsyntax-only", "-###", "--version", "--help"];
/// With one of these, it does not link.
const DOES_NOT_LINK: &[&str] = &["-E", "-c", "-S", "--compile", "--precompile"];
/// With one of these it makes an input for a later link, and links device code only on request.
const LINKS_IN_PART: &[&str] = &["-r", "--emit-static-lib"];
const ASKS_FOR_DEVICE_LINK: &[&str] = &["-fgpu-rdc", "-fcuda-rdc", "--offload-link", "--hip-link"];
/// nvcc registers its own code. The archivers come here when a build launches every link rule.
const OTHER_TOOLS: &[&str] = &["nvcc", "ar", "ranlib"];

const GPU_SUFFIXES: &[&str] = &[".cu", ".cui", ".hip", ".hipi"];
const GPU_LANGUAGES: &[&str] = &["cuda", "cuda-cpp-output", "hip", "hip-cpp-output"];

/// A command that may be fatlink's business.
pub struct Request {
    /// The command, with its response files read.
    pub job: Job,
    pub has_gpu_source: bool,
    pub links: bool,
}

impl Request {
    /// The error says why the command is none of fatlink's business.
    pub fn read(command: &[OsString], forces_device_link: bool) -> Result<Self, &'static str> {
        // The compiler reports a faulty response file in its own words.
        let arguments = words::expand_response_files(command[1..].iter().cloned())
            .map_err(|_| "a response file cannot be read")?;
        let job = Job { program: command[0].clone(), arguments };
        let has_any = |flags: &[&str]| flags.iter().any(|flag| job.has_own(flag));
        let is_cached = CompilerCache::named(&job.program).is_some();
        let compiler = job.arguments.first().filter(|_| is_cached).unwrap_or(&job.program);
        let tool = Path::new(compiler).file_name().unwrap_or_default().to_string_lossy();
        if has_any(MAKES_NO_CODE) {
            return Err("it makes no code");
        }
        if forces_device_link && job.is_archiver() {
            return Ok(Self { has_gpu_source: false, links: true, job });
        }
        if tool.split('-').any(|part| OTHER_TOOLS.contains(&part)) {
            return Err("its program is neither clang nor a linker");
        }
        let has_gpu_source = has_gpu_source(&job);
        let links = !has_any(DOES_NOT_LINK)
            && (!has_any(LINKS_IN_PART) || forces_device_link || has_any(ASKS_FOR_DEVICE_LINK));
        Ok(Self { has_gpu_source, links, job })
    }

    /// Whether clang would colour its diagnostics by itself, if fatlink did not capture them.
    pub fn wants_colour(&self) -> bool {
        let refusals = ["-fno-color-diagnostics", "-fno-diagnostics-color", "-fdiagnostics-color=never"];
        anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never
            && !refusals.iter().any(|flag| self.job.has(flag))
    }
}

pub fn has_gpu_source(job: &Job) -> bool {
    // hipcc takes any source for HIP.
    job.tool() == "hipcc"
        || job.arguments.iter().any(suggests_gpu_source)
        || job
            .values("-x")
            .chain(job.values("--language"))
            .any(|language| is_gpu_language(language.as_bytes()))
}

pub fn is_gpu_language(name: &[u8]) -> bool {
    GPU_LANGUAGES.iter().any(|language| name == language.as_bytes())
}

fn suggests_gpu_source(argument: &OsString) -> bool {
    let bytes = argument.as_bytes();
    let language = bytes.strip_prefix(b"-x").or(bytes.strip_prefix(b"--language="));
    let has_suffix = GPU_SUFFIXES.iter().any(|suffix| bytes.ends_with(suffix.as_bytes()));
    language.is_some_and(is_gpu_language)
        || bytes.starts_with(b"--config")
        || has_suffix && Path::new(argument).exists()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Option<(bool, bool)> {
        let command: Vec<_> = line.split(' ').map(OsString::from).collect();
        Request::read(&command, false).ok().map(|request| (request.has_gpu_source, request.links))
    }

    #[test]
    fn tells_commands_apart() {
        assert_eq!(read("clang++ -c a.cpp"), Some((false, false)));
        assert_eq!(read("clang++ -x hip -c a.cpp"), Some((true, false)));
        assert_eq!(read("clang++ -xcuda a.cpp"), Some((true, true)));
        assert_eq!(read("g++ a.cu.o -o a.hip"), Some((false, true)));
        assert_eq!(read("clang++ -M -x cuda a.cpp"), None);
        assert_eq!(read("clang++ -Xcuda-ptxas --version -Xcuda-ptxas -c -x cuda a.cpp"), Some((true, true)));
        assert_eq!(read("ld a.o -o cuda"), Some((false, true)));
        assert_eq!(read("clang++ -r a.o"), Some((false, false)));
        assert_eq!(read("clang++ -r --offload-link a.o"), Some((false, true)));
        assert_eq!(read("/opt/bin/nvcc -x cuda -c a.cpp"), None);
        assert_eq!(read("sccache nvcc -x cuda -c a.cpp"), None);
        assert_eq!(read("llvm-ar-22 qc lib.a a.o"), None);
    }
}
