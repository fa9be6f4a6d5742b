//! Limits on input, each well above what real builds bring. docs/errors.md lists them.

/// Input from a pipe has to be held in memory.
pub const STREAM_BYTES: u64 = 2 << 30;

/// Response files that name response files.
pub const RESPONSE_FILE_DEPTH: usize = 32;

/// Words in all response files of one command.
pub const ARGUMENTS: usize = 500_000;
