//! The command line of `fatlink shrink`, and the `--compress` that links have too.

use super::keep::{Keep, Wish};
use crate::options::DEFAULT_COMPRESSION_LEVEL;
use clap::{ArgGroup, value_parser};
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[derive(Debug, clap::Args)]
#[command(group = ArgGroup::new("destination").required(true).multiple(true))]
#[command(group = ArgGroup::new("work").required(true).multiple(true).args(["keep_arch", "compress", "dry_run"]))]
pub struct Args {
    /// A shared library, executable, object, archive, fatbin or bundle; - is standard input
    pub(super) file: PathBuf,

    /// Keep only what this GPU would load, such as sm_90 or gfx90a; may be repeated
    #[arg(long, value_name = "ARCH", value_delimiter = ',', value_parser = Wish::parse)]
    keep_arch: Vec<Wish>,

    /// Also keep all PTX and SPIR-V, which drivers compile for other GPUs
    #[arg(long)]
    keep_ptx: bool,

    #[command(flatten)]
    pub(super) compress: Compress,

    /// The output; - is standard output
    #[arg(short, long, value_name = "OUT", group = "destination")]
    pub(super) output: Option<PathBuf>,

    /// Replace FILE, atomically
    #[arg(long, group = "destination", conflicts_with = "output")]
    in_place: bool,

    /// Write nothing, and show what each choice would save
    #[arg(long, group = "destination")]
    pub(super) dry_run: bool,

    /// How many cores to use [default: all]
    #[arg(short, long, value_name = "N")]
    pub(super) jobs: Option<NonZeroUsize>,
}

impl Args {
    pub(super) fn keep(&self) -> Keep {
        Keep { wishes: self.keep_arch.clone(), all_ptx: self.keep_ptx }
    }
}

#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Compress {
    /// Compress device code with zstd, at LEVEL 1 to 22; it then needs CUDA 12.4's driver or ROCm 6.3
    #[arg(long, value_name = "LEVEL", require_equals = true, value_parser = value_parser!(i32).range(1..=22))]
    compress: Option<Option<i32>>,
}

impl Compress {
    pub fn level(&self) -> Option<i32> {
        self.compress.map(|level| level.unwrap_or(DEFAULT_COMPRESSION_LEVEL))
    }
}
