//! `fatlink inspect`: shows the device code in any file, and checks that it suits a GPU.
//!
//! `inputs` finds the files, `gather` their images and host units, and `queue` reads the images.
//! `read` makes a `report` of them, which the other modules each judge or add up, and `view` presents.

mod breakdown;
pub mod figure;
mod gather;
mod inputs;
pub mod name;
mod queue;
pub mod read;
mod recheck;
pub mod report;
mod require;
pub mod saved;
pub mod selection;
pub mod shorten;
mod spelling;
mod view;
mod waste;

use crate::abi::exemptions::Exemptions;
use crate::image::Arch;
use crate::image::profile::Depth;
use crate::support::console;
use crate::support::error::{Error, Result};
use crate::support::jobs::Jobs;
use crate::support::text::printable_diagnostics;
use read::Reader;
use selection::Selection;
use std::path::PathBuf;
use view::Views;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Executables, libraries, objects, archives, bitcode, device code, wheels or folders; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// Fail if a kernel cannot run on this GPU, such as sm_90 or gfx90a:xnack-
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    require_arch: Vec<Arch>,

    /// Leave matching kernels and variables out of --require-arch and the check of the registrations
    #[arg(long, value_name = "PATTERN")]
    allow_missing: Vec<String>,

    /// Accept the kernels that could not run in this earlier build, or in its saved --json, either
    #[arg(long, value_name = "FILE", requires = "require_arch")]
    baseline: Option<PathBuf>,

    #[command(flatten)]
    views: Views,

    #[command(flatten)]
    selection: Selection,
}

pub fn run(args: &Args) -> Result<()> {
    args.views.check_page(&args.selection, args.files.iter().chain(&args.baseline).map(PathBuf::as_path))?;
    let (jobs, exemptions) = (Jobs::new(None), Exemptions::new(&args.allow_missing));
    let reader = |depth| Reader { depth, exemptions: &exemptions, jobs: &jobs };
    let baseline =
        args.baseline.as_ref().map(|path| saved::read_or_load(path, &reader(Depth::Symbols))).transpose()?;
    let least_depth = if args.require_arch.is_empty() { Depth::Resources } else { Depth::Symbols };
    let mut report = reader(args.views.depth(&args.selection).max(least_depth)).paths(&args.files);
    if report.files.is_empty() && !report.errors.is_empty() {
        return Error::mismatches(printable_diagnostics(&report.errors));
    }

    let mismatches = report.files.iter().flat_map(|file| &file.mismatches);
    let mut findings = printable_diagnostics(report.errors.iter().chain(mismatches));
    for gpu in &args.require_arch {
        findings.extend(printable_diagnostics(&require::check(&report, gpu, &exemptions, baseline.as_ref())));
    }
    args.selection.narrow(&mut report);
    args.views.show(&mut report, &args.selection)?;
    let warnings = report.warnings.iter().chain(report.files.iter().flat_map(|file| &file.warnings));
    console::warnings(&printable_diagnostics(warnings));
    // Freeing a large report takes a fiftieth of the run, and the process is about to end.
    std::mem::forget(report);
    Error::mismatches(findings)
}
