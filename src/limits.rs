//! Limits on input, each well above what real builds bring. docs/errors.md lists them.

/// Input from a pipe has to be held in memory.
pub const STREAM_BYTES: u64 = 2 << 30;
