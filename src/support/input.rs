//! One input of a link.

use crate::support::blob::Blob;
use crate::support::error::Result;
use std::path::{Path, PathBuf};

/// A file, bytes in memory or an LLVM module. Its kind is recognised by content.
#[derive(Clone, Debug)]
pub struct Input {
    source: Source,
    pub(crate) arch: Option<String>,
}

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

    /// Names the architecture of device IR, such as `sm_90`. IR without functions records none.
    pub fn for_arch(self, arch: &str) -> Self {
        Self { arch: Some(arch.to_owned()), ..self }
    }

    pub(crate) fn blob(blob: Blob) -> Self {
        Self { source: Source::Opened(blob), arch: None }
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        match &self.source {
            Source::Path(path) => Some(path),
            Source::Opened(_) => None,
        }
    }

    pub(crate) fn open(&self) -> Result<Blob> {
        match &self.source {
            Source::Path(path) => Blob::open(path),
            Source::Opened(blob) => Ok(blob.clone()),
        }
    }
}

/// A file, which is opened only if the link needs it.
impl<P: AsRef<Path>> From<P> for Input {
    fn from(path: P) -> Self {
        Self { source: Source::Path(path.as_ref().to_owned()), arch: None }
    }
}
