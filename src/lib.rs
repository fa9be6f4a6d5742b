//! The link-time step for clang and flang GPU builds.
//!
//! fatlink finds the kernels and device variables in host LLVM IR, checks them against the device
//! code, adds the constructors that register them with the CUDA or HIP runtime, embeds the device
//! code, and writes an x86_64 object that any linker takes.
//!
//! A [`Group`] pairs host units with their device code. A [`Link`] holds groups and [`Options`], and
//! writes a file, bytes or an inkwell module.
//!
//! ```
//! use fatlink::{Group, Link, Options};
//!
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! # std::fs::write("a.ll", include_str!("../docs/samples/host.ll"))?;
//! # std::fs::write("a.ptx", include_str!("../docs/samples/device.ptx"))?;
//! let group = Group::new().host("a.ll").device("a.ptx");
//! let report = Link::new(Options::default()).group(group).write("a.o")?;
//! assert!(report.warnings.is_empty());
//! assert!(std::fs::read("a.o")?.starts_with(b"\x7fELF"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An [`Error`] tells the kind of failure, and holds every finding:
//!
//! ```
//! use fatlink::{Error, Group, Input, Link, Options};
//!
//! # let host = include_str!("../docs/samples/host.ll");
//! # let ptx = include_str!("../docs/samples/device.ptx");
//! let device = Input::bytes("a.ptx", ptx.replace("step", "stop"));
//! let group = Group::new().host(Input::bytes("a.ll", host)).device(device);
//! let Err(Error::Mismatch(findings)) = Link::new(Options::default()).group(group).to_bytes() else {
//!     panic!("the kernel was renamed on one side only");
//! };
//! assert_eq!(findings[0].message, "kernel `step` is missing from the device code");
//! ```

mod abi;
mod api;
mod cache;
mod check;
pub mod cli;
mod cpu;
mod device;
mod diff;
mod driver;
mod emit;
mod image;
mod inspect;
mod launcher;
// Only for cuf-to-ir, and no stable interface.
#[doc(hidden)]
pub mod llvm;
mod lower;
mod options;
mod rdc;
mod rewrite;
mod scan;
mod shrink;
mod support;

pub use abi::{LINKER_SCRIPT, MANAGED_HEADER};
pub use api::Link;
pub use driver::{Group, Report};
pub use options::{
    Codegen, DEFAULT_COMPRESSION_LEVEL, DEFAULT_PRIORITY, DebugCompression, Emit, MAX_PRIORITY, ManagedInit,
    Options, SplitDwarf,
};
pub use support::error::{Diagnostic, Error, Result};
pub use support::input::Input;
