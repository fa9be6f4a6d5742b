//! Byte ranges that stay on disk until someone needs them.
//!
//! Images can be gigabytes, of which the readers need a few tables. Ranges are read with `pread`
//! rather than mapped: mapped pages count as resident memory, and a file that shrinks while it is
//! mapped kills the process.

use crate::support::error::{Diagnostic, Error, Result};
use std::borrow::Cow;
use std::fs::{File, Metadata};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;

/// What some editors put before UTF-8 text.
pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Smaller files are read at once and closed, which keeps large links within the open-file limit.
const KEEP_OPEN_FROM: u64 = 1 << 20;

/// What one step of a plain copy holds in memory.
const COPY_BYTES: u64 = 256 << 10;

/// Smaller pieces are written together, which is cheaper than a system call for each.
const GATHER_BELOW: u64 = 16 << 10;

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
    /// `start` is the offset that the first byte has in diagnostics.
    Memory {
        bytes: Vec<u8>,
        start: u64,
    },
    File {
        file: File,
        stamp: Stamp,
    },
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

    /// A file that the user has named, or standard input for `-`.
    pub fn open_argument(path: &Path) -> Result<Self> {
        if path.as_os_str() == "-" {
            Self::from_stream("standard input", io::stdin())
        } else {
            Self::open(path)
        }
    }

    /// The whole of a regular file, or all that a pipe delivers.
    pub fn from_file(name: &str, file: File) -> Result<Self> {
        let metadata = file.metadata().map_err(Error::io("read", name))?;
        if !metadata.is_file() {
            return Self::from_stream(name, file);
        }
        let storage = Arc::new(Storage::File { file, stamp: Stamp::of(&metadata) });
        let blob = Self { name: name.into(), storage, start: 0, len: metadata.len() };
        if blob.len >= KEEP_OPEN_FROM { Ok(blob) } else { blob.in_memory() }
    }

    pub fn from_stream(name: &str, stream: impl Read) -> Result<Self> {
        let limit = crate::support::limits::STREAM_BYTES;
        let mut bytes = Vec::new();
        stream.take(limit + 1).read_to_end(&mut bytes).map_err(Error::io("read", name))?;
        if bytes.len() as u64 > limit {
            let message = format!("{name}: a pipe or device delivered more than the limit of {limit} bytes");
            return Err(Diagnostic::new(message).help("pass it as a regular file").into());
        }
        Ok(Self::new(name, bytes))
    }

    /// A copy in an unnamed file.
    pub fn in_temporary_file(name: &str, contents: &Pieces) -> Result<Self> {
        let description = format!("a temporary file for {name}");
        let mut file = tempfile::tempfile().map_err(Error::io("write", &description))?;
        contents.copy_to(&mut file, &description)?;
        Self::from_file(name, file)
    }

    /// All that a decoder gives, in an unnamed file. `invalid` makes the error if the decoder fails.
    pub fn decoded(name: &str, mut decoder: impl Read, invalid: impl Fn(io::Error) -> Error) -> Result<Self> {
        let cannot_write = || Error::io("write", format!("a temporary file for {name}"));
        let mut file = tempfile::tempfile().map_err(cannot_write())?;
        let mut buffer = vec![0; COPY_BYTES as usize];
        while let len @ 1.. = decoder.read(&mut buffer).map_err(&invalid)? {
            file.write_all(&buffer[..len]).map_err(cannot_write())?;
        }
        Self::from_file(name, file)
    }

    pub fn new(name: &str, bytes: Vec<u8>) -> Self {
        Self {
            name: name.into(),
            start: 0,
            len: bytes.len() as u64,
            storage: Arc::new(Storage::Memory { bytes, start: 0 }),
        }
    }

    /// The same range, read once for many small reads.
    pub fn in_memory(&self) -> Result<Self> {
        let Cow::Owned(bytes) = self.contents()? else { return Ok(self.clone()) };
        Ok(Self { storage: Arc::new(Storage::Memory { bytes, start: self.start }), ..self.clone() })
    }

    /// The memory that this is a range of, if no other blob uses it.
    pub fn into_buffer(self) -> Option<Vec<u8>> {
        let Storage::Memory { bytes, .. } = Arc::into_inner(self.storage)? else { return None };
        Some(bytes)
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
            Storage::Memory { bytes, start: first } => {
                Ok(Cow::Borrowed(&bytes[(start - first) as usize..][..len as usize]))
            }
            Storage::File { file, .. } => {
                let mut bytes = vec![0; len as usize];
                self.read_file(file, start, &mut bytes)?;
                Ok(Cow::Owned(bytes))
            }
        }
    }

    /// `contents`, for which `buffer` is used and grown if they are on disk.
    pub fn contents_with<'a>(&'a self, buffer: &'a mut Vec<u8>) -> Result<Cow<'a, [u8]>> {
        let Storage::File { file, .. } = &*self.storage else { return self.contents() };
        let len = self.len as usize;
        buffer.resize(len.max(buffer.len()), 0);
        self.read_file(file, self.start, &mut buffer[..len])?;
        self.check_unchanged()?;
        Ok(Cow::Borrowed(&buffer[..len]))
    }

    fn read_file(&self, file: &File, start: u64, bytes: &mut [u8]) -> Result<()> {
        file.read_exact_at(bytes, start).or_else(|cause| {
            self.check_unchanged()?;
            Err(Error::io("read", &self.name)(cause))
        })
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

    /// The bytes, a few at a time.
    pub fn chunks(&self) -> impl Iterator<Item = Result<Cow<'_, [u8]>>> {
        let read = |start| self.read(start, COPY_BYTES.min(self.len - start), "contents");
        (0..self.len).step_by(COPY_BYTES as usize).map(read)
    }

    /// For libraries that read a stream.
    pub fn reader(&self) -> BlobReader {
        BlobReader { blob: self.clone(), position: 0 }
    }

    /// Appends the bytes to `output`. Threads may copy from one file at once, so its position is not used.
    pub fn copy_to(&self, output: &mut File, output_name: &str) -> Result<()> {
        let mut copied = self.copy_in_kernel(output);
        while copied < self.len {
            let chunk = self.read(copied, COPY_BYTES.min(self.len - copied), "contents")?;
            output.write_all(&chunk).map_err(Error::io("write", output_name))?;
            copied += chunk.len() as u64;
        }
        self.check_unchanged()
    }

    /// Returns how many bytes the kernel has copied. It refuses pipes and other file systems; a real
    /// error is met again by the plain copy, which can tell reading from writing.
    fn copy_in_kernel(&self, output: &File) -> u64 {
        let Storage::File { file, .. } = &*self.storage else { return 0 };
        let (mut position, end) = (self.start, self.start + self.len);
        while position < end {
            let rest = (end - position) as usize;
            let Ok(1..) = rustix::fs::copy_file_range(file, Some(&mut position), output, None, rest) else {
                break;
            };
        }
        position - self.start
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

pub struct BlobReader {
    blob: Blob,
    position: u64,
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = self.position.min(self.blob.len);
        let len = (self.blob.len - start).min(buffer.len() as u64);
        buffer[..len as usize]
            .copy_from_slice(&self.blob.read(start, len, "data").map_err(io::Error::other)?);
        self.position += len;
        Ok(len as usize)
    }
}

impl Seek for BlobReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.blob.len.checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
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
        self.push_zeros(self.len.next_multiple_of(alignment) - self.len);
    }

    /// However many they are, they take little memory.
    pub fn push_zeros(&mut self, len: u64) {
        let zeros = Blob::new("padding", vec![0; len.min(COPY_BYTES) as usize]);
        for start in (0..len).step_by(COPY_BYTES as usize) {
            self.push(Blob { len: COPY_BYTES.min(len - start), ..zeros.clone() });
        }
    }

    /// The bytes, a few at a time.
    pub fn chunks(&self) -> impl Iterator<Item = Result<Cow<'_, [u8]>>> {
        self.blobs.iter().flat_map(Blob::chunks)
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
        let is_small = |blob: &Blob| blob.len() < GATHER_BELOW;
        for run in self.blobs.chunk_by(|one, other| is_small(one) && is_small(other)) {
            if let [blob] = run {
                blob.copy_to(output, output_name)?;
                continue;
            }
            let mut buffered = BufWriter::with_capacity(COPY_BYTES as usize, &mut *output);
            for blob in run {
                buffered.write_all(&blob.contents()?).map_err(Error::io("write", output_name))?;
            }
            buffered.flush().map_err(Error::io("write", output_name))?;
        }
        Ok(())
    }
}

impl From<Blob> for Pieces {
    fn from(blob: Blob) -> Self {
        Self { len: blob.len(), blobs: vec![blob] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::fd::OwnedFd;

    fn large_file() -> (File, Vec<u8>) {
        let bytes: Vec<u8> = (0..KEEP_OPEN_FROM as u32).flat_map(u32::to_le_bytes).collect();
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&bytes).unwrap();
        (file, bytes)
    }

    #[test]
    fn threads_copy_their_own_ranges_of_one_file() {
        const LEN: usize = 1000;
        let (file, bytes) = large_file();
        let blob = Blob::from_file("input", file).unwrap();
        let copy_from = |first: usize| {
            let mut output = tempfile::tempfile().unwrap();
            let starts = (first..bytes.len() - LEN).step_by(4 * LEN);
            for start in starts.clone() {
                blob.slice(start as u64, LEN as u64, "range")
                    .unwrap()
                    .copy_to(&mut output, "output")
                    .unwrap();
            }
            let expected: Vec<u8> = starts.flat_map(|start| &bytes[start..][..LEN]).copied().collect();
            assert!(Blob::from_file("output", output).unwrap().contents().unwrap() == expected);
        };
        std::thread::scope(|scope| {
            for thread in 0..4 {
                scope.spawn(move || copy_from(thread * LEN));
            }
        });
    }

    #[test]
    fn copies_into_a_pipe() {
        let (file, bytes) = large_file();
        let blob = Blob::from_file("input", file).unwrap();
        let (reader, writer) = std::io::pipe().unwrap();
        let copy = std::thread::spawn(move || blob.copy_to(&mut OwnedFd::from(writer).into(), "pipe"));
        assert!(Blob::from_stream("pipe", reader).unwrap().contents().unwrap() == bytes);
        copy.join().unwrap().unwrap();
    }

    #[test]
    fn a_short_copy_is_an_error() {
        let (file, _) = large_file();
        let blob = Blob::from_file("input", file.try_clone().unwrap()).unwrap();
        file.set_len(100).unwrap();
        let error = blob.copy_to(&mut tempfile::tempfile().unwrap(), "output").unwrap_err();
        assert!(error.to_string().starts_with("input: the file changed"), "{error}");
    }
}
