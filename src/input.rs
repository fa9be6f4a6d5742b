//! One input of a link.

use crate::blob::Blob;
use crate::error::Result;
use std::path::{Path, PathBuf};

/// A file, bytes in memory or an LLVM module. Its kind is recognised by content.
#[derive(Clone, Debug)]
pub struct Input(Source);

#[derive(Clone, Debug)]
enum Source {
    Path(PathBuf),
    Opened(Blob),
}

impl Input {
    /// Bytes in memory; `name` is what diagnostics call them.
    pub fn bytes(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self::blob(Blob::new(name, bytes.into()))
    }

    /// A snapshot of a module, which itself stays unchanged.
    pub fn module(module: &inkwell::module::Module<'_>) -> Self {
        Self::bytes(&module.get_name().to_string_lossy(), crate::llvm::bitcode_of(module))
    }

    pub(crate) fn blob(blob: Blob) -> Self {
        Self(Source::Opened(blob))
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        match &self.0 {
            Source::Path(path) => Some(path),
            Source::Opened(_) => None,
        }
    }

    pub(crate) fn open(&self) -> Result<Blob> {
        match &self.0 {
            Source::Path(path) => Blob::open(path),
            Source::Opened(blob) => Ok(blob.clone()),
        }
    }
}

/// A file, which is opened only if the link needs it.
impl<P: AsRef<Path>> From<P> for Input {
    fn from(path: P) -> Self {
        Self(Source::Path(path.as_ref().to_owned()))
    }
}
