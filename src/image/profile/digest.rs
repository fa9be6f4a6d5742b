//! A hash that is the same for the same code. Users keep digests in baselines, so any change to what
//! goes into one needs a new `Digest::VERSION`.

use crate::image::unit_id::without_unit_ids;
use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::fields::without_trailing_zeros;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// What is held in memory of bytes that are on disk.
const CHUNK_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(u64);

impl Digest {
    pub const VERSION: u32 = 1;

    pub fn of(bytes: &[u8]) -> Self {
        Self::default().then(bytes)
    }

    /// Of a name, or of code with names in it.
    pub fn of_text(text: &[u8]) -> Self {
        Self::of(&without_unit_ids(text))
    }

    /// Without the zeros at the end, with which containers pad.
    pub(super) fn of_padded(blob: &Blob) -> Result<Self> {
        Self::default().then_blob(&without_trailing_zeros(blob)?)
    }

    pub fn then(self, bytes: &[u8]) -> Self {
        Self(xxh3_64_with_seed(bytes, self.0))
    }

    pub fn then_number(self, number: u64) -> Self {
        self.then(&number.to_le_bytes())
    }

    pub fn then_digest(self, other: Self) -> Self {
        self.then_number(other.0)
    }

    pub(super) fn then_blob(mut self, blob: &Blob) -> Result<Self> {
        for start in (0..blob.len()).step_by(CHUNK_BYTES as usize) {
            self = self.then(&blob.read(start, CHUNK_BYTES.min(blob.len() - start), "contents")?);
        }
        Ok(self)
    }

    /// Joins the digests of things whose order is only layout.
    pub fn join(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        one.into_iter().chain(other).reduce(|one, other| Self(one.0.wrapping_add(other.0)))
    }
}

/// As text, because many readers of JSON round numbers of 64 bits.
impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:016x}", self.0))
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        u64::from_str_radix(&String::deserialize(deserializer)?, 16).map(Self).map_err(de::Error::custom)
    }
}
