//! `fatlink nvcc`. Every word after it is nvcc's, so `invocation` puts FATLINK_OPTIONS and `--` before them.

use super::arguments::LauncherArguments;
use crate::launcher;
use crate::support::error::Result;
use std::ffi::OsString;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    launcher: LauncherArguments,
    /// nvcc's usual arguments
    #[arg(last = true, value_name = "ARG")]
    arguments: Vec<OsString>,
}

pub fn run(arguments: Args) -> Result<ExitCode> {
    launcher::nvcc::run(&arguments.arguments, &arguments.launcher.options()?)
}
