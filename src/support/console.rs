//! Prints results to standard output, and diagnostics and progress to standard error.

use crate::support::error::{Diagnostic, Error, Result};
use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;

const BOLD: Style = Style::new().bold();

/// Less work than this is done before a progress bar could be seen.
const PROGRESS_FROM_BYTES: u64 = 16 << 20;

/// Has `write` print to standard output.
pub fn print(write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<()> {
    // `Stdout` would search every byte for the end of a line.
    let outcome = io::stdout().as_fd().try_clone_to_owned().and_then(|descriptor| {
        let mut output = BufWriter::with_capacity(1 << 16, descriptor.into());
        write(&mut output).and_then(|()| output.flush())
    });
    match outcome {
        // A pager or `head` has seen enough; the verdict still counts.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.map_err(Error::io("write", "standard output")),
    }
}

pub fn error(error: &Error) {
    error.diagnostics().iter().for_each(|diagnostic| diagnose("error", AnsiColor::Red, diagnostic));
}

pub fn warnings(warnings: &[Diagnostic]) {
    warnings.iter().for_each(|diagnostic| diagnose("warning", AnsiColor::Magenta, diagnostic));
}

/// Counts bytes. indicatif draws nothing unless standard error is a terminal.
pub fn progress_bar(activity: &str, bytes: u64) -> ProgressBar {
    if bytes < PROGRESS_FROM_BYTES {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}");
    ProgressBar::new(bytes)
        .with_style(style.expect("the template is valid"))
        .with_message(activity.to_owned())
        .with_finish(ProgressFinish::AndClear)
}

fn diagnose(severity: &str, colour: AnsiColor, diagnostic: &Diagnostic) {
    let accent = colour.on_default().bold();
    let text = diagnostic.to_string();
    let (message, details) = text.split_at(diagnostic.message.len());
    let text = format!("fatlink: {accent}{severity}:{accent:#} {BOLD}{message}{BOLD:#}{details}\n");
    // There is nowhere to report that standard error is closed.
    let _ = anstream::stderr().write_all(text.as_bytes());
}
