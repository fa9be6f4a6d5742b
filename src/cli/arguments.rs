//! The command line as clap sees it.

use crate::diff;
use crate::inspect;
use crate::options::{Codegen, Emit, MAX_PRIORITY, ManagedInit, Options};
use crate::shrink;
use crate::support::error::Result;
use crate::support::output;
use clap::builder::{PossibleValue, ValueHint};
use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum, value_parser};
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

const USAGE: &str = "fatlink [OPTIONS] (HOST... [--device FILE]...)... -o OUT
       fatlink inspect [OPTIONS] FILE...
       fatlink diff [OPTIONS] OLD NEW
       fatlink shrink [OPTIONS] FILE -o OUT
       fatlink cc [OPTIONS] COMPILER ARG...
       fatlink nvcc ARG...
       fatlink cache [--clear] [--json]";

const NOTES: &str = "A run of hosts and the run of --device options after it form one runtime module.
Files are recognised by content; - is standard input; @FILE reads arguments from a file.
Through a link named fatlink-NAME this is `fatlink cc NAME`; FATLINK_OPTIONS holds options for `cc`.
Exit status: 0 on success, 1 on an error, 2 on wrong usage.";

/// Checks, registers and embeds GPU device code: host LLVM IR in, an x86_64 object out
#[derive(Parser)]
#[command(name = "fatlink", version, override_usage = USAGE, after_help = NOTES)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, args_override_self = true)]
#[command(arg_required_else_help = true, disable_help_subcommand = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub link: LinkArguments,
    #[command(flatten)]
    pub print: Print,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show the GPU code in a file, and what it registers
    Inspect(inspect::Args),
    /// Compare the GPU code of two builds, or guard it against chosen changes
    Diff(diff::Args),
    /// Make a file smaller by dropping and compressing its GPU code
    Shrink(shrink::Args),
    /// Run a compiler command, with its CUDA and HIP units going through fatlink
    #[command(override_usage = "fatlink cc [OPTIONS] COMPILER ARG...")]
    Cc {
        #[command(flatten)]
        launcher: LauncherArguments,
        /// The compiler and its usual arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "COMPILER")]
        #[arg(value_hint = ValueHint::CommandWithArguments)]
        command: Vec<OsString>,
    },
    /// Build with clang from nvcc's command line
    #[command(override_usage = "fatlink nvcc ARG...")]
    Nvcc(super::nvcc::Args),
    /// Show what the cache of `fatlink cc` holds and has saved, or clear it
    Cache(super::cache::Args),
}

#[derive(Args)]
pub struct LinkArguments {
    /// Host bitcode or IR; for a device link, objects and archives
    #[arg(value_name = "HOST", required_unless_present = "Print")]
    pub hosts: Vec<PathBuf>,
    /// Device code: fatbin, cubin, PTX, HIP bundle, AMDGPU code object, bitcode or IR
    #[arg(long = "device", visible_alias = "fatbin", value_name = "FILE")]
    pub devices: Vec<PathBuf>,
    /// The output; - is standard output
    #[arg(short, long, value_name = "OUT", required_unless_present = "Print")]
    pub output: Option<PathBuf>,
    /// The form of the output [default: by its extension, else obj]
    #[arg(long, value_name = "FORM")]
    emit: Option<Emit>,
    /// Write textual IR, like --emit ll
    #[arg(short = 'S', conflicts_with = "emit")]
    textual: bool,
    /// The level of code generation, 0 to 3
    #[arg(short = 'O', default_value_t = Codegen::default().level, value_parser = value_parser!(u8).range(0..=3))]
    level: u8,
    /// Run a pass pipeline, as in opt, after registration
    #[arg(long, value_name = "PIPELINE")]
    passes: Option<String>,
    /// Give each function its own section
    #[arg(long)]
    function_sections: bool,
    /// Give each variable its own section
    #[arg(long)]
    data_sections: bool,
    /// Leave the stubs' bodies as they are, for a compiler that optimises the output
    #[arg(long)]
    keep_stubs: bool,
    /// Make one unit of a larger program, to be device-linked later
    #[arg(long)]
    rdc: bool,
    /// Link in what the units use of fatlink's runtime for CUDA Fortran
    #[arg(long)]
    builtin_cuf_runtime: bool,
    /// An architecture for device IR that names none, such as sm_90; may be repeated
    #[arg(long = "default-arch", value_name = "ARCH", value_delimiter = ',')]
    default_archs: Vec<String>,
    /// Keep intermediate files in DIR [default: OUT.temps]
    #[arg(long, value_name = "DIR", require_equals = true, value_hint = ValueHint::DirPath)]
    save_temps: Option<Option<PathBuf>>,
    /// Print the time that each phase took
    #[arg(long)]
    pub time: bool,
    #[command(flatten)]
    common: Common,
}

/// The options of `fatlink cc`, which FATLINK_OPTIONS may hold too.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct LauncherArguments {
    #[command(flatten)]
    common: Common,
    /// Also give the device link to `ar` and to a partial link; FILE is a further input of it
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true, action = ArgAction::Append)]
    device_link: Option<Vec<PathBuf>>,
    /// Neither read nor write the cache; FATLINK_NO_CACHE=1 does the same
    #[arg(long)]
    no_cache: bool,
}

/// The options that `fatlink cc` has too.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Common {
    /// Register at constructor priority N, and initialise at N+1 [default: 200]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(0..=i64::from(MAX_PRIORITY)))]
    priority: Option<u16>,
    /// When CUDA managed variables are initialised; auto is lazy for C++ and eager for Fortran
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    managed_init: ManagedInit,
    /// Skip the comparison with the device code, and accept opaque images
    #[arg(long)]
    no_check: bool,
    /// Leave matching kernels and variables out of that comparison; may be repeated
    #[arg(long, value_name = "PATTERN")]
    allow_missing: Vec<String>,
    #[command(flatten)]
    compress: shrink::Compress,
    /// The CUDA toolkit [default: $CUDA_PATH, else found on PATH]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    cuda_path: Option<PathBuf>,
    /// How many cores to use [default: all]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print each external command
    #[arg(short, long)]
    verbose: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Print a file and exit")]
pub struct Print {
    /// fatlink/managed.h, which makes __managed__ work
    #[arg(long = "print-header", exclusive = true)]
    pub header: bool,
    /// The linker script for more than 2 GiB of images
    #[arg(long = "print-linker-script", exclusive = true)]
    pub linker_script: bool,
    /// fatlink-config.cmake, for find_package(fatlink)
    #[arg(long = "print-cmake-config", exclusive = true)]
    pub cmake_config: bool,
    /// The manual page
    #[arg(long = "print-man-page", exclusive = true)]
    pub man_page: bool,
    /// Completions for a shell
    #[arg(long = "print-completions", value_name = "SHELL", exclusive = true)]
    pub completions: Option<clap_complete::Shell>,
}

impl LinkArguments {
    pub fn form(&self, output: &Path) -> Emit {
        self.emit.unwrap_or_else(|| if self.textual { Emit::Ir } else { Emit::for_path(output) })
    }

    pub fn options(&self, output: &Path) -> Options {
        let beside_output = || {
            let is_stream = output::is_standard_stream(output) || output.starts_with("/dev");
            if is_stream { Path::new("fatlink") } else { output }.with_added_extension("temps")
        };
        Options {
            emit: Some(self.form(output)),
            codegen: Codegen {
                level: self.level,
                function_sections: self.function_sections,
                data_sections: self.data_sections,
                ..Codegen::default()
            },
            passes: self.passes.clone(),
            keep_stubs: self.keep_stubs,
            rdc: self.rdc,
            builtin_cuf_runtime: self.builtin_cuf_runtime,
            default_archs: self.default_archs.clone(),
            save_temps: self.save_temps.clone().map(|folder| folder.unwrap_or_else(beside_output)),
            ..self.common.options()
        }
    }
}

impl LauncherArguments {
    pub fn options(self) -> Result<Options> {
        let mut options = self.common.options();
        options.device_link.forced_with = self.device_link;
        options.cache = super::cache::for_launcher(self.no_cache, options.verbose)?;
        Ok(options)
    }
}

impl Common {
    pub fn options(&self) -> Options {
        Options {
            priority: self.priority,
            managed_init: self.managed_init,
            no_check: self.no_check,
            allow_missing: self.allow_missing.clone(),
            cuda_path: self.cuda_path.clone(),
            compression: self.compress.level(),
            jobs: self.jobs,
            verbose: self.verbose,
            ..Options::default()
        }
    }
}

impl ValueEnum for Emit {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Object, Self::Assembly, Self::Bitcode, Self::ThinBitcode, Self::Ir]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(match self {
            Self::Object => "obj",
            Self::Assembly => "asm",
            Self::Bitcode => "bc",
            Self::ThinBitcode => "thin-bc",
            Self::Ir => "ll",
        }))
    }
}

impl ValueEnum for ManagedInit {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Auto, Self::Eager, Self::Lazy]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(match self {
            Self::Auto => "auto",
            Self::Eager => "eager",
            Self::Lazy => "lazy",
        }))
    }
}
