//! Little-endian records and the small steps that every reader takes.

use crate::support::blob::Blob;
use crate::support::error::Result;

/// How much is read at a time in search of the end of padding.
const PADDING_STEP: u64 = 4096;

/// Reads a record's fields in order. The caller has fetched the whole record with `Blob::read`,
/// which checks the bounds; a field past the end reads as zero.
pub struct Fields<'a>(pub &'a [u8]);

impl Fields<'_> {
    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let (field, rest) = self.0.split_first_chunk().unwrap_or((&[0; N], &[]));
        let field = *field;
        self.skip(self.0.len() - rest.len());
        field
    }

    pub fn skip(&mut self, len: usize) -> &mut Self {
        self.0 = self.0.get(len..).unwrap_or_default();
        self
    }

    pub fn u8(&mut self) -> u8 {
        u8::from_le_bytes(self.bytes())
    }

    pub fn u16(&mut self) -> u16 {
        u16::from_le_bytes(self.bytes())
    }

    pub fn u32(&mut self) -> u32 {
        u32::from_le_bytes(self.bytes())
    }

    pub fn u64(&mut self) -> u64 {
        u64::from_le_bytes(self.bytes())
    }
}

/// All of `blob` from `offset` on.
pub fn tail(blob: &Blob, offset: u64) -> Result<Blob> {
    blob.slice(offset, blob.len().saturating_sub(offset), "data")
}

/// `blob` without its leading zeros.
pub fn skip_padding(blob: &Blob) -> Result<Blob> {
    let mut rest = blob.clone();
    loop {
        let zeros = rest.head(PADDING_STEP)?.iter().take_while(|&&byte| byte == 0).count();
        if zeros == 0 {
            return Ok(rest);
        }
        rest = tail(&rest, zeros as u64)?;
    }
}

pub fn without_trailing_zeros(blob: &Blob) -> Result<Blob> {
    let mut rest = blob.clone();
    loop {
        let end = tail(&rest, rest.len().saturating_sub(PADDING_STEP))?;
        let zeros = end.head(PADDING_STEP)?.iter().rev().take_while(|&&byte| byte == 0).count() as u64;
        if zeros == 0 {
            return Ok(rest);
        }
        rest = rest.slice(0, rest.len() - zeros, "data")?;
    }
}

/// The bytes before the first NUL.
pub fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// `String::from_utf8_lossy`, which by itself checks valid text several times slower.
pub fn lossy_string(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into_owned(), str::to_owned)
}

/// A number of up to eight bytes.
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
