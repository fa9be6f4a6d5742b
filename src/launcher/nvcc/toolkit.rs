//! The CUDA toolkit that a command builds with.

use crate::cpu::HOST;
use crate::image::Arch;
use crate::options::Options;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::process;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;

/// Where NVIDIA's installer and Debian put it.
const USUAL_PLACES: [&str; 2] = ["/usr/local/cuda", "/usr/lib/cuda"];
/// clang takes no folder for a toolkit that lacks one of these.
const PARTS: [&str; 3] = ["bin", "include/cuda.h", "nvvm/libdevice"];

pub struct Toolkit {
    pub root: PathBuf,
    /// The folder whose `bin` holds ptxas. Under conda and on Debian it lies above the root.
    pub prefix: PathBuf,
    /// The lines in which its tools give their version.
    pub banner: Vec<String>,
    /// Major, minor and build.
    pub version: [u32; 3],
}

impl Toolkit {
    pub fn find(options: &Options) -> Result<Self> {
        let root = root(options)?;
        let prefix =
            root.ancestors().take(4).find(|it| it.join("bin/ptxas").exists()).unwrap_or(&root).to_owned();
        let answer = ask(&prefix, "ptxas", "--version")?;
        let numbers = answer.split_once(", V").and_then(|(_, rest)| rest.lines().next()).unwrap_or_default();
        let numbers: Vec<_> = numbers.split('.').filter_map(|number| number.parse().ok()).collect();
        let unknown =
            |_| Diagnostic::new(format!("the ptxas of {} does not give its version", root.display()));
        let version = numbers.try_into().map_err(unknown)?;
        Ok(Self { banner: answer.lines().skip(2).map(str::to_owned).collect(), version, root, prefix })
    }

    /// The GPUs that it knows, in ascending order.
    pub fn gpus(&self) -> Result<Vec<Arch>> {
        let help = ask(&self.prefix, "ptxas", "--help")?;
        let mut gpus: Vec<_> = help.split('\'').filter_map(Arch::parse).filter(Arch::is_portable).collect();
        gpus.sort();
        gpus.dedup();
        Ok(gpus)
    }

    /// The GPUs of this machine.
    pub fn installed_gpus(&self) -> Vec<Arch> {
        let answer = ask(&self.prefix, "__nvcc_device_query", "").unwrap_or_default();
        answer.split(',').filter_map(|number| Arch::parse(&format!("sm_{}", number.trim()))).collect()
    }

    pub fn default_arch(&self) -> &'static str {
        if self.version[0] >= 13 { "sm_75" } else { "sm_52" }
    }

    /// Since CUDA 13, Thrust, CUB and libcu++ have a folder of their own.
    pub fn include_folders(&self) -> Vec<PathBuf> {
        ["include", "include/cccl"].iter().map(|name| self.root.join(name)).filter(|it| it.is_dir()).collect()
    }

    /// `stubs` stands in for the driver's libraries.
    pub fn library_folders(&self) -> Vec<PathBuf> {
        let folders = HOST.library_folders().map(|name| self.root.join(name));
        folders.into_iter().flat_map(|it| [it.join("stubs"), it]).filter(|it| it.is_dir()).collect()
    }

    pub fn has_library(&self, file: &str) -> bool {
        self.library_folders().iter().any(|folder| folder.join(file).exists())
    }

    pub fn version_macros(&self) -> Vec<OsString> {
        let [major, minor, build] = self.version;
        let macros = [
            format!("-D__CUDACC_VER_MAJOR__={major}"),
            format!("-D__CUDACC_VER_MINOR__={minor}"),
            format!("-D__CUDACC_VER_BUILD__={build}"),
            format!("-D__CUDA_API_VER_MAJOR__={major}"),
            format!("-D__CUDA_API_VER_MINOR__={minor}"),
        ];
        macros.map(OsString::from).into()
    }
}

fn ask(prefix: &Path, tool: &str, question: &str) -> Result<String> {
    let answer =
        process::run(Command::new(prefix.join("bin").join(tool)).args(question.split_whitespace()), false)?;
    Ok(String::from_utf8_lossy(&answer.stdout).into_owned())
}

/// A toolkit that the user has named is never passed over.
fn root(options: &Options) -> Result<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    let named = options.cuda_path.clone().or_else(|| variable("CUDA_PATH")).or_else(|| variable("CUDA_HOME"));
    let candidates = named.map_or_else(usual_roots, |root| vec![root]);
    // conda keeps the headers one level further down.
    let below = format!("targets/{}-linux", HOST.name);
    let mut roots = candidates.iter().flat_map(|root| [root.clone(), root.join(&below)]);
    let found = roots.find(|root| missing_part(root).is_none()).and_then(|root| path::absolute(root).ok());
    found.ok_or_else(|| {
        let notes =
            candidates.iter().filter_map(|it| Some(format!("{} has no {}", it.display(), missing_part(it)?)));
        let diagnostic = notes.fold(Diagnostic::new("cannot find a CUDA toolkit"), Diagnostic::note);
        Error::Tool(vec![diagnostic.help("put its bin folder in PATH, or name the toolkit with CUDA_PATH")])
    })
}

fn usual_roots() -> Vec<PathBuf> {
    let ptxas = which::which("ptxas").ok().and_then(|path| path.canonicalize().ok());
    let in_path = ptxas.and_then(|ptxas| Some(ptxas.ancestors().nth(2)?.to_owned()));
    in_path.into_iter().chain(USUAL_PLACES.map(PathBuf::from)).collect()
}

fn missing_part(root: &Path) -> Option<&'static str> {
    PARTS.into_iter().find(|part| !root.join(part).exists())
}
