//! Plumbing that knows nothing of GPUs or LLVM: bytes, errors, processes, jobs, text and output.

pub mod blob;
pub mod cleanup;
pub mod console;
pub mod edits;
pub mod error;
pub mod fields;
pub mod input;
pub mod jobs;
pub mod limits;
pub mod output;
pub mod process;
pub mod table;
pub mod text;
pub mod words;
