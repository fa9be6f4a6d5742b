//! Prints diagnostics and progress to standard error, in colour on a terminal.

use crate::support::error::{Diagnostic, Error};
use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::Write;

const BOLD: Style = Style::new().bold();

pub fn error(error: &Error) {
    error.diagnostics().iter().for_each(|diagnostic| print("error", AnsiColor::Red, diagnostic));
}

pub fn warnings(warnings: &[Diagnostic]) {
    warnings.iter().for_each(|diagnostic| print("warning", AnsiColor::Magenta, diagnostic));
}

/// Counts bytes. indicatif draws nothing unless standard error is a terminal.
pub fn progress_bar(activity: &str, bytes: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}");
    ProgressBar::new(bytes)
        .with_style(style.expect("the template is valid"))
        .with_message(activity.to_owned())
        .with_finish(ProgressFinish::AndClear)
}

fn print(severity: &str, colour: AnsiColor, diagnostic: &Diagnostic) {
    let accent = colour.on_default().bold();
    let text = diagnostic.to_string();
    let (message, details) = text.split_at(diagnostic.message.len());
    let text = format!("fatlink: {accent}{severity}:{accent:#} {BOLD}{message}{BOLD:#}{details}\n");
    // There is nowhere to report that standard error is closed.
    let _ = anstream::stderr().write_all(text.as_bytes());
}
