//! Decompression that trusts no stated size: memory grows only as data arrives.

use crate::support::blob::{Blob, BlobReader};
use crate::support::error::{Error, Result};
use crate::support::limits;
use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read, Seek};
use zstd::zstd_safe;

/// Larger contents go to an unnamed temporary file.
const IN_MEMORY_BYTES: u64 = 64 << 20;
const BUFFER_BYTES: usize = 128 << 10;
const LZ4_BEST_RATIO: u64 = 255;
const LZ4_LARGEST_BLOCK: u64 = i32::MAX as u64;
/// clang compresses with a window as large as the bundle, above zstd's default limit.
const ZSTD_WINDOW_LOG: u32 = 31;

thread_local! {
    /// The last LZ4 stream and its contents, whose memory serves the next: fresh memory has to be cleared first.
    static LAST_LZ4: Cell<(Vec<u8>, Option<Blob>)> = const { Cell::new((Vec::new(), None)) };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Compression {
    /// One raw block, without a frame.
    Lz4,
    Zlib,
    Zstd,
}

impl Compression {
    pub fn name(self) -> &'static str {
        match self {
            Self::Lz4 => "lz4",
            Self::Zlib => "zlib",
            Self::Zstd => "zstd",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Compressed {
    pub method: Compression,
    /// A zlib or zstd stream may be followed by other data.
    pub stream: Blob,
    /// The size that the container states for the contents.
    pub size: u64,
}

pub struct Expanded {
    pub contents: Blob,
    /// Where the stream ended.
    pub stream_len: u64,
}

impl Compressed {
    pub fn expand(&self) -> Result<Expanded> {
        if self.size > limits::DECOMPRESSED_BYTES {
            let (size, limit) = (self.size, limits::DECOMPRESSED_BYTES);
            let cause = format!("the decompressed size of {size} bytes is above the limit of {limit}");
            return Err(self.stream.damaged(0, cause));
        }
        let name = format!("{} (decompressed from {:#x})", self.stream.name(), self.stream.offset());
        let buffered = || BufReader::with_capacity(BUFFER_BYTES, self.stream.reader());
        let (contents, stream_len) = match self.method {
            Compression::Lz4 => (self.expand_lz4(&name)?, self.stream.len()),
            Compression::Zlib => {
                let mut input = buffered();
                (self.collect(&name, flate2::bufread::ZlibDecoder::new(&mut input))?, consumed(&mut input))
            }
            Compression::Zstd if self.size.max(self.stream.len()) <= IN_MEMORY_BYTES => {
                self.expand_zstd_at_once(&name)?
            }
            Compression::Zstd => {
                let mut input = buffered();
                let decoder = zstd_decoder(&mut input).map_err(|cause| self.invalid(cause))?;
                (self.collect(&name, decoder)?, consumed(&mut input))
            }
        };
        if contents.len() != self.size {
            return Err(self.wrong_size());
        }
        Ok(Expanded { contents, stream_len })
    }

    fn expand_lz4(&self, name: &str) -> Result<Blob> {
        if self.size / LZ4_BEST_RATIO > self.stream.len() || self.size > LZ4_LARGEST_BLOCK {
            return Err(self.wrong_size());
        }
        let ((mut stream, last), size) = (LAST_LZ4.take(), self.size as usize);
        let mut buffer = last.and_then(Blob::into_buffer).unwrap_or_default();
        if buffer.len() < size {
            buffer = Vec::new();
            buffer.try_reserve_exact(size).map_err(|_| self.wrong_size())?;
            buffer.resize(size, 0);
        }
        let len = lzzzz::lz4::decompress(&self.stream.contents_with(&mut stream)?, &mut buffer[..size]);
        // liblz4 names no cause.
        let len = len.map_err(|_| self.wrong_size())?;
        let contents = Blob::new(name, buffer).slice(0, len as u64, "contents")?;
        if self.size <= IN_MEMORY_BYTES {
            LAST_LZ4.set((stream, Some(contents.clone())));
        }
        Ok(contents)
    }

    /// Twice as fast as a stream, which copies everything through its window.
    fn expand_zstd_at_once(&self, name: &str) -> Result<(Blob, u64)> {
        let invalid = |code| self.invalid(zstd_safe::get_error_name(code));
        let stream = self.stream.contents()?;
        let len = zstd_safe::find_frame_compressed_size(&stream).map_err(invalid)?;
        let mut contents = Vec::with_capacity(self.size as usize);
        zstd_safe::decompress(&mut contents, &stream[..len]).map_err(invalid)?;
        Ok((Blob::new(name, contents), len as u64))
    }

    fn collect(&self, name: &str, decoder: impl Read) -> Result<Blob> {
        // One byte more than stated shows a stream that is too long.
        let mut decoder = decoder.take(self.size + 1);
        if self.size <= IN_MEMORY_BYTES {
            let mut contents = Vec::with_capacity(self.size as usize + 1);
            decoder.read_to_end(&mut contents).map_err(|cause| self.invalid(cause))?;
            return Ok(Blob::new(name, contents));
        }
        Blob::decoded(name, decoder, |cause| self.invalid(cause))
    }

    fn wrong_size(&self) -> Error {
        self.invalid(format!("it does not give the stated {} bytes", self.size))
    }

    fn invalid(&self, cause: impl std::fmt::Display) -> Error {
        self.stream.damaged(0, format!("cannot decompress the {} data: {cause}", self.method.name()))
    }
}

fn zstd_decoder(input: impl BufRead) -> io::Result<impl Read> {
    let mut decoder = zstd::Decoder::with_buffer(input)?.single_frame();
    decoder.window_log_max(ZSTD_WINDOW_LOG)?;
    Ok(decoder)
}

fn consumed(input: &mut BufReader<BlobReader>) -> u64 {
    input.stream_position().expect("a blob's reader knows its place")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand_lz4(text: &str, size: usize) -> Result<Blob> {
        let mut stream = Vec::new();
        lzzzz::lz4::compress_to_vec(text.as_bytes(), &mut stream, 1).unwrap();
        let compressed =
            Compressed { method: Compression::Lz4, stream: Blob::new("input", stream), size: size as u64 };
        Ok(compressed.expand()?.contents)
    }

    #[test]
    fn reused_memory_never_shows() {
        let texts = ["first ".repeat(90), "second ".repeat(50), "third ".repeat(20), "fourth ".repeat(99)];
        expand_lz4(&texts[0], texts[0].len()).unwrap();
        let held = texts.each_ref().map(|text| expand_lz4(text, text.len()).unwrap());
        for (text, blob) in texts.iter().zip(held) {
            assert_eq!(blob.contents().unwrap(), text.as_bytes());
        }
        for wrong in [texts[2].len() - 1, texts[2].len() + 1] {
            expand_lz4(&texts[0], texts[0].len()).unwrap();
            assert!(expand_lz4(&texts[2], wrong).unwrap_err().to_string().contains("the stated"));
        }
    }
}
