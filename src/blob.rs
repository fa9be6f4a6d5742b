//! Byte ranges that stay on disk until someone needs them.
//!
//! Images can be gigabytes, of which the readers need a few tables. Ranges are read with `pread`
//! rather than mapped: mapped pages count as resident memory, and a file that shrinks while it is
//! mapped kills the process.

use crate::error::{Diagnostic, Error, Result};
use std::borrow::Cow;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;

/// Smaller files are read at once and closed, which keeps large links within the open-file limit.
const KEEP_OPEN_FROM: u64 = 1 << 20;

/// A named range of a file or of memory. Cloning and slicing copy no bytes.
#[derive(Clone, Debug)]
pub struct Blob {
    name: Arc<str>,
    storage: Arc<Storage>,
    start: u64,
    len: u64,
}

#[derive(Debug)]
enum Storage {
    Memory(Vec<u8>),
    File { file: File, stamp: Stamp },
}

#[derive(Debug, PartialEq)]
struct Stamp(u64, i64, i64);

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        Self(metadata.len(), metadata.mtime(), metadata.mtime_nsec())
    }
}

impl Blob {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        Self::from_file(&name, File::open(path).map_err(Error::io("open", &name))?)
    }

    /// The whole of a regular file, or all that a pipe delivers.
    pub fn from_file(name: &str, file: File) -> Result<Self> {
        let metadata = file.metadata().map_err(Error::io("read", name))?;
        if !metadata.is_file() {
            return Self::from_stream(name, file);
        }
        let storage = Arc::new(Storage::File { file, stamp: Stamp::of(&metadata) });
        let blob = Self { name: name.into(), storage, start: 0, len: metadata.len() };
        if blob.len >= KEEP_OPEN_FROM {
            return Ok(blob);
        }
        Ok(Self::new(name, blob.contents()?.into_owned()))
    }

    pub fn from_stream(name: &str, stream: impl Read) -> Result<Self> {
        let limit = crate::limits::STREAM_BYTES;
        let mut bytes = Vec::new();
        stream.take(limit + 1).read_to_end(&mut bytes).map_err(Error::io("read", name))?;
        if bytes.len() as u64 > limit {
            let message = format!("{name}: a pipe or device delivered more than the limit of {limit} bytes");
            return Err(Diagnostic::new(message).help("pass it as a regular file").into());
        }
        Ok(Self::new(name, bytes))
    }

    pub fn new(name: &str, bytes: Vec<u8>) -> Self {
        Self {
            name: name.into(),
            start: 0,
            len: bytes.len() as u64,
            storage: Arc::new(Storage::Memory(bytes)),
        }
    }

    /// How diagnostics refer to these bytes.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn renamed(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Where this range starts in the whole file.
    pub fn offset(&self) -> u64 {
        self.start
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// An error about the byte at `offset` of this range; it reports the offset in the whole file.
    pub fn damaged(&self, offset: u64, cause: impl Into<String>) -> Error {
        Error::Damaged {
            file: self.name.to_string(),
            offset: self.start.saturating_add(offset),
            cause: cause.into(),
        }
    }

    /// A part of this range. `what` names it in the error if it does not fit.
    pub fn slice(&self, offset: u64, len: u64, what: &str) -> Result<Self> {
        self.check_bounds(offset, len, what)?;
        Ok(Self { start: self.start + offset, len, ..self.clone() })
    }

    /// The bytes of a part of this range. `what` names it in the error if it does not fit.
    pub fn read(&self, offset: u64, len: u64, what: &str) -> Result<Cow<'_, [u8]>> {
        self.check_bounds(offset, len, what)?;
        let start = self.start + offset;
        match &*self.storage {
            Storage::Memory(bytes) => Ok(Cow::Borrowed(&bytes[start as usize..][..len as usize])),
            Storage::File { file, .. } => {
                let mut bytes = vec![0; len as usize];
                if let Err(cause) = file.read_exact_at(&mut bytes, start) {
                    self.check_unchanged()?;
                    return Err(Error::io("read", &self.name)(cause));
                }
                Ok(Cow::Owned(bytes))
            }
        }
    }

    /// The first `len` bytes, or all of them if there are fewer.
    pub fn head(&self, len: u64) -> Result<Cow<'_, [u8]>> {
        self.read(0, len.min(self.len), "start")
    }

    pub fn contents(&self) -> Result<Cow<'_, [u8]>> {
        let bytes = self.read(0, self.len, "contents")?;
        self.check_unchanged()?;
        Ok(bytes)
    }

    /// Appends the bytes to `output`; between two files the kernel does the copy.
    pub fn copy_to(&self, output: &mut File, output_name: &str) -> Result<()> {
        let copied = match &*self.storage {
            Storage::Memory(_) => output.write_all(&self.contents()?),
            Storage::File { file, .. } => {
                let mut file = file;
                file.seek(SeekFrom::Start(self.start))
                    .and_then(|_| io::copy(&mut file.take(self.len), output))
                    .map(drop)
            }
        };
        copied.map_err(Error::io("write", output_name))?;
        self.check_unchanged()
    }

    fn check_bounds(&self, offset: u64, len: u64, what: &str) -> Result<()> {
        if offset.checked_add(len).is_some_and(|end| end <= self.len) {
            return Ok(());
        }
        Err(self.damaged(offset, format!("{what} of {len} bytes runs past the end")))
    }

    fn check_unchanged(&self) -> Result<()> {
        let Storage::File { file, stamp } = &*self.storage else { return Ok(()) };
        if Stamp::of(&file.metadata().map_err(Error::io("read", &self.name))?) == *stamp {
            return Ok(());
        }
        Err(Diagnostic::new(format!("{}: the file changed while it was being read", self.name))
            .help("is another build step still writing it?")
            .into())
    }
}

/// A sequence of blobs that is written out as one.
#[derive(Clone, Debug, Default)]
pub struct Pieces {
    blobs: Vec<Blob>,
    len: u64,
}

impl Pieces {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn push(&mut self, blob: Blob) {
        self.len += blob.len();
        self.blobs.push(blob);
    }

    pub fn push_bytes(&mut self, bytes: Vec<u8>) {
        self.push(Blob::new("generated data", bytes));
    }

    pub fn append(&mut self, other: Self) {
        other.blobs.into_iter().for_each(|blob| self.push(blob));
    }

    pub fn pad_to(&mut self, alignment: u64) {
        self.push_bytes(vec![0; (self.len.next_multiple_of(alignment) - self.len) as usize]);
    }

    pub fn blobs(&self) -> &[Blob] {
        &self.blobs
    }

    pub fn to_vec(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.len as usize);
        for blob in &self.blobs {
            bytes.extend_from_slice(&blob.contents()?);
        }
        Ok(bytes)
    }

    pub fn copy_to(&self, output: &mut File, output_name: &str) -> Result<()> {
        self.blobs.iter().try_for_each(|blob| blob.copy_to(output, output_name))
    }
}

impl From<Blob> for Pieces {
    fn from(blob: Blob) -> Self {
        Self { len: blob.len(), blobs: vec![blob] }
    }
}
