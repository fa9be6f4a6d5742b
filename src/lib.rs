//! The link-time step for clang and flang GPU builds.

mod blob;
mod check;
mod cleanup;
pub mod cli;
mod console;
mod device;
mod driver;
mod emit;
mod error;
mod group;
mod image;
mod input;
mod inspect;
mod inventory;
mod launcher;
mod limits;
mod link;
mod llvm;
mod load;
mod offload_entry;
mod options;
mod output;
mod parallel;
mod process;
mod rdc;
mod rewrite;
mod runtime;
mod scan;
mod table;
mod words;

pub use error::{Diagnostic, Error, Result};
pub use input::Input;
pub use link::{Group, Link, Report};
pub use options::{
    Codegen, DEFAULT_PRIORITY, DebugCompression, Emit, MAX_PRIORITY, ManagedInit, Options, SplitDwarf,
};

/// The header that makes `__managed__` work; `fatlink --print-header` prints it.
pub const MANAGED_HEADER: &str = include_str!("../include/fatlink/managed.h");

/// The linker script for more than 2 GiB of images; `fatlink --print-linker-script` prints it.
pub const LINKER_SCRIPT: &str = include_str!("../cmake/fatlink-images.ld");
