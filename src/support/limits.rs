//! Limits on input, each well above what real builds bring. docs/errors.md lists them.

/// Input from a pipe has to be held in memory.
pub const STREAM_BYTES: u64 = 2 << 30;

/// Response files that name response files.
pub const RESPONSE_FILE_DEPTH: usize = 32;

/// Words in all response files of one command.
pub const ARGUMENTS: usize = 500_000;

/// Images in one file or section of device code, and members of one archive.
pub const CONTAINER_ENTRIES: u64 = 1 << 20;

/// One compressed image or bundle, once decompressed.
pub const DECOMPRESSED_BYTES: u64 = 16 << 30;

/// Archives within archives, and zip files within zip files.
pub const ARCHIVE_DEPTH: usize = 8;

/// A zip file and those within it may expand to this many times its size, or to `ZIP_BYTES` if that is more.
pub const ZIP_RATIO: u64 = 100;
pub const ZIP_BYTES: u64 = 1 << 30;

/// How far the names in an ELF string table may add up to more than four times its size.
pub const SHARED_NAME_BYTES: u64 = 256 << 20;

/// LLVM counts the elements of a constant array in 32 bits. Objects have no such limit.
pub const IMAGE_IN_IR_BYTES: u64 = (2 << 30) - 1;
