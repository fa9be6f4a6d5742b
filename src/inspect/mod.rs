//! `fatlink inspect`: shows the device code in any file, and checks that it suits a GPU.
//!
//! `gather` finds the images and host units, `file` reads them, and the other modules each
//! present or judge the result.

mod file;
mod gather;
mod json;
mod recheck;
mod require;
mod selection;
mod summary;
mod symbols;
pub mod text;

use crate::abi::exemptions::Exemptions;
use crate::image::Arch;
use crate::support::console;
use crate::support::error::{Error, Result};
use crate::support::jobs::Jobs;
use file::File;
use selection::Selection;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Executables, libraries, objects, archives, bitcode or device code; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// Print everything as JSON
    #[arg(long)]
    json: bool,

    /// Fail if a kernel cannot run on this GPU, such as sm_90 or gfx90a:xnack-
    #[arg(long, value_name = "ARCH", value_parser = parse_arch)]
    require_arch: Vec<Arch>,

    /// Leave matching kernels and variables out of the check of the registrations
    #[arg(long, value_name = "PATTERN")]
    allow_missing: Vec<String>,

    #[command(flatten)]
    selection: Selection,
}

pub fn parse_arch(text: &str) -> Result<Arch, &'static str> {
    Arch::parse(text).ok_or("expected an architecture such as sm_90 or gfx90a:xnack-")
}

pub fn run(args: &Args) -> Result<()> {
    let jobs = Jobs::new(None);
    let exemptions = Exemptions::new(&args.allow_missing);
    let files =
        args.files.iter().map(|path| File::read(path, &exemptions, &jobs)).collect::<Result<Vec<_>>>()?;
    match print(&files, args) {
        // A pager or `head` has seen enough; the verdict still counts.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => {}
        outcome => outcome.map_err(Error::io("write", "standard output"))?,
    }
    files.iter().for_each(|file| console::warnings(&file.findings.warnings));
    let mut findings: Vec<_> = files.iter().flat_map(|file| file.findings.errors.clone()).collect();
    for gpu in &args.require_arch {
        findings.extend(require::check(&files, gpu));
    }
    Error::mismatches(findings)
}

fn print(files: &[File], args: &Args) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    if args.json {
        json::write(&mut output, files, &args.selection)?;
        return output.flush();
    }
    for (index, file) in files.iter().enumerate() {
        if index > 0 {
            writeln!(output)?;
        }
        if args.selection.asks_for_symbols() {
            symbols::write(&mut output, file, &args.selection)?;
        } else {
            summary::write(&mut output, file, &args.selection)?;
        }
    }
    output.flush()
}
