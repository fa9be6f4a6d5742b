//! What a successful run of a tool has made, and how it is made again from the cache.

use super::{Cache, Digest, Key, Kind, Reason};
use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::output;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Output};
use std::time::{Duration, Instant};

/// Stands for the temporary folder, which has another name in each run.
const TEMPORARY: &[u8] = b"\0temporary\0";

/// One piece of work that the cache may have seen.
pub struct Task<'a> {
    pub cache: &'a Cache,
    pub kind: Kind,
    /// The tool and its options.
    pub settings: Digest,
    pub input: Digest,
    /// Some may not get written.
    pub outputs: Vec<PathBuf>,
    pub temporary: &'a Path,
}

#[derive(Serialize, Deserialize)]
pub struct Product {
    time: Duration,
    stdout: ByteBuf,
    stderr: ByteBuf,
    files: Vec<Option<ByteBuf>>,
    /// What else must be the same, for a caller that can tell only from `stderr`.
    pub condition: Option<Digest>,
}

impl Product {
    pub fn stderr(&self) -> &[u8] {
        &self.stderr
    }
}

impl Task<'_> {
    fn key(&self) -> Digest {
        Key::new("product").add(self.settings.as_bytes()).add(self.input.as_bytes()).finish()
    }

    /// Reuses the product, or makes and keeps it. `run` also tells whether the keys still hold: a file that
    /// the command names, and that has changed, may be an output that nobody has declared.
    pub fn run(&self, run: impl FnOnce() -> Result<(Output, bool)>) -> Result<Output> {
        match self.find() {
            Ok(product) => return self.reuse(product),
            Err(reason) => self.cache.count_miss(self.kind, reason),
        }
        let start = Instant::now();
        let (ran, keys_hold) = run()?;
        if keys_hold {
            self.keep(&ran, start.elapsed(), None);
        }
        Ok(ran)
    }

    pub fn find(&self) -> Result<Product, Reason> {
        self.cache.load(&self.key()).map_err(|damage| {
            if self.cache.has(&self.key()) {
                damage
            } else if self.cache.has(&self.settings) {
                "the code is new"
            } else {
                "the tool or its options are new"
            }
        })
    }

    pub fn reuse(&self, product: Product) -> Result<Output> {
        for (path, bytes) in self.outputs.iter().zip(product.files) {
            if let Some(bytes) = bytes {
                output::write(path, &Blob::new("cache entry", bytes.into_vec()).into())?;
            }
        }
        self.cache.count_hit(self.kind, product.time);
        let restored = |text: &[u8]| text.replace(TEMPORARY, self.temporary.as_os_str().as_bytes());
        Ok(Output {
            status: ExitStatus::default(),
            stdout: restored(&product.stdout),
            stderr: restored(&product.stderr),
        })
    }

    pub fn keep(&self, ran: &Output, time: Duration, condition: Option<Digest>) {
        // An output that is a pipe or a device cannot be read back.
        let read = |path: &PathBuf| match path.try_exists() {
            Ok(false) => Some(None),
            _ => path.is_file().then(|| std::fs::read(path).ok().map(|bytes| Some(bytes.into())))?,
        };
        let Some(files) =
            self.outputs.iter().map(read).collect::<Option<_>>().filter(|_| ran.status.success())
        else {
            return;
        };
        let general = |text: &[u8]| without_temporary(text, self.temporary).into();
        let product =
            Product { time, stdout: general(&ran.stdout), stderr: general(&ran.stderr), files, condition };
        self.cache.save(&self.key(), &product);
        self.cache.update_note(&self.settings, |_| ());
    }
}

pub(super) fn without_temporary(text: &[u8], temporary: &Path) -> Vec<u8> {
    text.replace(temporary.as_os_str().as_bytes(), TEMPORARY)
}
