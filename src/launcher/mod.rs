//! `fatlink cc`: runs a compiler command with its GPU units going through fatlink.

use crate::error::{Diagnostic, Error, Result};
use std::ffi::OsString;
use std::process::ExitCode;

pub fn run(_command: Vec<OsString>, _prepare_process: fn() -> Result<()>) -> Result<ExitCode> {
    Err(Error::Usage(Diagnostic::new("`fatlink cc` is not implemented yet")))
}
