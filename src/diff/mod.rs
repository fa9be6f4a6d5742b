//! `fatlink diff`: tells how the device code of two builds differs, and guards against chosen changes.
//!
//! Each side becomes a report of `inspect`. `level` drops what only one side knows, `compare` finds the
//! changes, `gate` judges them, and `text` and `json` present them.

mod compare;
mod gate;
mod json;
mod level;
mod text;

use crate::abi::exemptions::Exemptions;
use crate::image::Arch;
use crate::image::profile::Depth;
use crate::inspect::read::Reader;
use crate::inspect::report::Report;
use crate::inspect::saved;
use crate::inspect::selection::keep_architectures;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::jobs::Jobs;
use crate::support::text::printable;
use crate::support::{console, output};
use gate::Gate;
use std::path::PathBuf;
use std::process::ExitCode;

const DIFFERENT: u8 = 1;
pub const TROUBLE: u8 = 2;

#[derive(Debug, clap::Args)]
#[command(after_help = "Exit status: 0 for the same device code, 1 for a difference, 2 for trouble.
With a gate, only what it forbids gives 1.")]
pub struct Args {
    /// Anything that `fatlink inspect` reads, or its saved --json; - is standard input
    old: PathBuf,
    /// The same, for the later build
    new: PathBuf,

    /// Compare only the images for this architecture
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    arch: Vec<Arch>,

    /// Do not shorten names
    #[arg(long)]
    full_names: bool,

    /// Print the differences as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    gate: Gate,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let [mut old, mut new] = read_sides(args)?;
    let names = [&args.old, &args.new].map(|path| printable(&path.display().to_string()));
    let mut caveats = level::level([&mut old, &mut new], &names, args.gate.needs_resources())?;
    if !old.has_device_code() && !new.has_device_code() {
        let scope = if args.arch.is_empty() { "" } else { " for those architectures" };
        let finding =
            Diagnostic::new(format!("neither {} nor {} has device code{scope}", names[0], names[1]));
        // A gate must not pass for want of anything to check.
        if args.gate.is_set() {
            return Err(finding.into());
        }
        caveats.push(finding);
    }

    let comparison = compare::compare(&old, &new);
    let violations = args.gate.violations(&comparison, args.full_names);
    console::print(|output| {
        if args.json {
            json::write(output, &comparison, &violations, &caveats)
        } else {
            text::write(output, &comparison, args.full_names)
        }
    })?;
    console::warnings(&caveats);
    let has_passed = if args.gate.is_set() { violations.is_empty() } else { comparison.is_empty() };
    console::error(&Error::Mismatch(violations));
    Ok(if has_passed { ExitCode::SUCCESS } else { DIFFERENT.into() })
}

fn read_sides(args: &Args) -> Result<[Report; 2]> {
    if output::is_standard_stream(&args.old) && output::is_standard_stream(&args.new) {
        return Err(Error::Usage(Diagnostic::new("only one side can be standard input")));
    }
    let (jobs, exemptions) = (Jobs::new(None), Exemptions::new(&[]));
    let reader = Reader { depth: Depth::AllDigests, exemptions: &exemptions, jobs: &jobs };
    let mut sides = [saved::read_or_load(&args.old, &reader)?, saved::read_or_load(&args.new, &reader)?];
    sides.iter_mut().for_each(|side| keep_architectures(side, &args.arch));
    Ok(sides)
}
