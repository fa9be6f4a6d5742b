//! The command line. What is not named here belongs to flang.

use anyhow::{Context, Result, bail, ensure};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

const DEFAULT_ARCH: &str = "sm_80";

const HELP: &str = "\
Compiles CUDA Fortran to host and device LLVM IR, for fatlink.

Usage: cuf-to-ir SOURCE [OPTION...]

  -o STEM              write STEM.ll and STEM.dev.ll (default: the source's stem)
  --arch sm_NN         the GPU (default: sm_80); with several, each gets STEM.sm_NN.dev.ll
  -g                   add debug information; device code gets only its lines
  --bitcode            write .bc files in place of .ll
  --cuda-path DIR      the CUDA toolkit, for libdevice (default: CUDA_PATH, then PATH)
  -gpu=managed         put allocatables in managed memory
  --constructor        include a registration constructor of flang's kind

Other options, such as -I, -D and -module-dir, go to `flang -fc1`.
";

pub enum Request {
    Print(&'static str),
    Compile(Compilation),
}

#[derive(Default)]
pub struct Compilation {
    pub source: PathBuf,
    stem: Option<OsString>,
    pub archs: Vec<String>,
    pub cuda_path: Option<PathBuf>,
    pub bitcode: bool,
    pub managed: bool,
    pub constructor: bool,
    pub flang_options: Vec<OsString>,
}

impl Request {
    pub fn read(mut words: impl Iterator<Item = OsString>) -> Result<Self> {
        let mut compilation = Compilation::default();
        let mut source = None;
        while let Some(word) = words.next() {
            let (name, joined) = split(&word);
            let mut value = || {
                let value = joined.map(OsStr::to_owned).or_else(|| words.next());
                value.with_context(|| format!("{} needs a value", word.display()))
            };
            match name {
                b"-h" | b"--help" => return Ok(Self::Print(HELP)),
                b"--version" => {
                    return Ok(Self::Print(concat!("cuf-to-ir ", env!("CARGO_PKG_VERSION"), "\n")));
                }
                b"-o" => compilation.stem = Some(value()?),
                b"--arch" => compilation.add_arch(&value()?.to_string_lossy())?,
                b"--cuda-path" => compilation.cuda_path = Some(value()?.into()),
                b"-g" => compilation.flang_options.push("-debug-info-kind=standalone".into()),
                b"--bitcode" => compilation.bitcode = true,
                b"--constructor" => compilation.constructor = true,
                b"-gpu" if joined.is_some_and(|mode| mode == "managed") => compilation.managed = true,
                _ if source.is_none() && !name.starts_with(b"-") => source = Some(word),
                _ => compilation.flang_options.push(word),
            }
        }
        let Some(source) = source else { bail!("no source file") };
        compilation.source = source.into();
        if compilation.archs.is_empty() {
            compilation.add_arch(DEFAULT_ARCH)?;
        }
        Ok(Self::Compile(compilation))
    }
}

/// `--name=value` as its two parts.
fn split(word: &OsStr) -> (&[u8], Option<&OsStr>) {
    let bytes = word.as_bytes();
    match bytes.iter().position(|&byte| byte == b'=') {
        Some(at) => (&bytes[..at], Some(OsStr::from_bytes(&bytes[at + 1..]))),
        None => (bytes, None),
    }
}

impl Compilation {
    fn add_arch(&mut self, name: &str) -> Result<()> {
        let number = name.strip_prefix("sm_").map(|rest| rest.trim_end_matches(['a', 'f']));
        let is_arch = number.is_some_and(|number| number.parse::<u32>().is_ok());
        ensure!(is_arch, "{name} is not an architecture such as sm_80");
        if self.archs.iter().all(|arch| arch != name) {
            self.archs.push(name.to_owned());
        }
        Ok(())
    }

    /// The host's file, then one for each architecture.
    pub fn outputs(&self) -> Vec<PathBuf> {
        let stem = self.stem.as_deref().or(self.source.file_stem()).unwrap_or_default();
        let extension = if self.bitcode { "bc" } else { "ll" };
        let path = |side: &str| OsString::from_iter([stem, side.as_ref(), extension.as_ref()]).into();
        let device =
            |arch| if self.archs.len() == 1 { path(".dev.") } else { path(&format!(".{arch}.dev.")) };
        [path(".")].into_iter().chain(self.archs.iter().map(device)).collect()
    }
}
