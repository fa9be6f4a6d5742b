//! Prints diagnostics to standard error, in colour on a terminal.

use crate::support::error::{Diagnostic, Error};
use anstyle::{AnsiColor, Style};
use std::io::Write;

const BOLD: Style = Style::new().bold();

pub fn error(error: &Error) {
    error.diagnostics().iter().for_each(|diagnostic| print("error", AnsiColor::Red, diagnostic));
}

pub fn warnings(warnings: &[Diagnostic]) {
    warnings.iter().for_each(|diagnostic| print("warning", AnsiColor::Magenta, diagnostic));
}

fn print(severity: &str, colour: AnsiColor, diagnostic: &Diagnostic) {
    let accent = colour.on_default().bold();
    let text = diagnostic.to_string();
    let (message, details) = text.split_at(diagnostic.message.len());
    let text = format!("fatlink: {accent}{severity}:{accent:#} {BOLD}{message}{BOLD:#}{details}\n");
    // There is nowhere to report that standard error is closed.
    let _ = anstream::stderr().write_all(text.as_bytes());
}
