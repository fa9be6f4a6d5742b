//! The link-time step for clang and flang GPU builds.

mod blob;
mod error;
mod image;
mod inventory;
mod limits;
mod options;
mod parallel;

pub use error::{Diagnostic, Error, Result};
pub use options::{
    Codegen, DEFAULT_PRIORITY, DebugCompression, Emit, MAX_PRIORITY, ManagedInit, Options, SplitDwarf,
};
