//! What a link can be told.

use crate::cache::Cache;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The priority of the registration constructor when none is chosen.
pub const DEFAULT_PRIORITY: u16 = 200;

/// The highest priority that leaves room for the two later stages before ordinary constructors.
pub const MAX_PRIORITY: u16 = 65532;

/// The zstd level of `--compress` when none is chosen.
pub const DEFAULT_COMPRESSION_LEVEL: i32 = 10;

/// The form of the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Emit {
    /// An x86_64 ELF object.
    #[default]
    Object,
    /// x86_64 assembly.
    Assembly,
    /// LLVM bitcode.
    Bitcode,
    /// LLVM bitcode with a ThinLTO summary.
    ThinBitcode,
    /// Textual LLVM IR.
    Ir,
}

impl Emit {
    /// The form that a file's extension suggests; an object if it suggests none.
    pub fn for_path(path: &Path) -> Self {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("s") => Self::Assembly,
            Some("bc") => Self::Bitcode,
            Some("ll") => Self::Ir,
            _ => Self::Object,
        }
    }
}

/// When a CUDA module with managed variables is initialised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ManagedInit {
    /// As the input's own compiler would: lazily for variables that fatlink's header marks, and eagerly
    /// for Fortran and for IR that already holds managed pointers.
    #[default]
    Auto,
    /// Before `main`, at the priority after registration.
    Eager,
    /// At the first host access, so that the program can fork or choose its GPU before that.
    Lazy,
}

/// How debug sections are compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugCompression {
    /// With zlib.
    Zlib,
    /// With zstd.
    Zstd,
}

/// Where split DWARF goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SplitDwarf {
    /// The name that the object records.
    pub name: String,
    /// The file to write; with none, the split sections stay in the object.
    pub output: Option<PathBuf>,
}

/// Code generation settings that LLVM IR does not record.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Codegen {
    /// 0 to 3, as in `llc`.
    pub level: u8,
    /// Give each function its own section.
    pub function_sections: bool,
    /// Give each variable its own section.
    pub data_sections: bool,
    /// Name such sections after their symbols.
    pub unique_section_names: bool,
    /// Emit the table that `--icf=safe` needs. GNU as rejects it, so assembly never has one.
    pub address_significance: bool,
    /// Use emulated thread-local storage.
    pub emulated_tls: bool,
    /// Emit `.stack_sizes`.
    pub stack_size_section: bool,
    /// Whether device code may fuse any multiply and add, as under `-ffp-contract=fast`. With none,
    /// the flags of the IR's instructions decide.
    pub fuse_float_operations: Option<bool>,
    /// Compress debug sections.
    pub debug_compression: Option<DebugCompression>,
    /// Split DWARF off the object.
    pub split_dwarf: Option<SplitDwarf>,
}

impl Default for Codegen {
    fn default() -> Self {
        Self {
            level: 2,
            function_sections: false,
            data_sections: false,
            unique_section_names: true,
            address_significance: true,
            emulated_tls: false,
            stack_size_section: false,
            fuse_float_operations: None,
            debug_compression: None,
            split_dwarf: None,
        }
    }
}

/// The options of a [`Link`](crate::Link). The defaults are those of the command.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The form of the output; with none, it follows the output's extension.
    pub emit: Option<Emit>,
    /// Code generation settings.
    pub codegen: Codegen,
    /// A pass pipeline, as in `opt`, to run after registration.
    pub passes: Option<String>,
    /// The priority of registration. With none it is [`DEFAULT_PRIORITY`], or what the objects of a
    /// device link were made with.
    pub priority: Option<u16>,
    /// When managed variables are initialised.
    pub managed_init: ManagedInit,
    /// Make one unit of a larger program, to be device-linked later.
    pub rdc: bool,
    /// Leave the stubs' bodies as they are, for a compiler that optimises the output and inlines them.
    pub keep_stubs: bool,
    /// Skip the comparison with the device code, and accept opaque bytes as an image.
    pub no_check: bool,
    /// Patterns, with `*` and `?`, for the kernels and variables that the comparison leaves out.
    pub allow_missing: Vec<String>,
    /// Link in what the units use of fatlink's runtime for CUDA Fortran.
    pub builtin_cuf_runtime: bool,
    /// The CUDA toolkit; with none, `CUDA_PATH` and then `PATH` are searched.
    pub cuda_path: Option<PathBuf>,
    /// The architectures for device IR that names none, such as `sm_90` or `gfx90a`.
    pub default_archs: Vec<String>,
    /// Compress the device code with zstd at this level, 1 to 22.
    pub compression: Option<i32>,
    /// How many cores to use; with none, all.
    pub jobs: Option<NonZeroUsize>,
    /// Keep intermediate files in this folder.
    pub save_temps: Option<PathBuf>,
    /// Print each external command to standard error.
    pub verbose: bool,
    pub(crate) device_link: DeviceLinkOptions,
    /// Only the launcher has one.
    pub(crate) cache: Option<Arc<Cache>>,
}

impl Options {
    pub(crate) fn cache(&self) -> Option<&Cache> {
        self.cache.as_deref().filter(|cache| cache.is_usable())
    }
}

/// What a compiler's link command asks of the device link.
#[derive(Clone, Debug, Default)]
pub(crate) struct DeviceLinkOptions {
    /// Set if an archive or a partial link is to get one too: its inputs beside the command's own.
    pub forced_with: Option<Vec<PathBuf>>,
    /// For link-time optimisation.
    pub llvm: Vec<String>,
    pub ptxas: Vec<String>,
    /// Each with the triple that it is limited to, or an empty one.
    pub linker: Vec<(String, String)>,
    /// The architectures, or `all`, to add PTX for.
    pub ptx: Vec<String>,
    /// The zstd level of a HIP bundle.
    pub compression: Option<i32>,
}

impl DeviceLinkOptions {
    pub fn wants_ptx(&self, arch: &str) -> bool {
        self.ptx.iter().any(|wanted| wanted == "all" || wanted == arch)
    }

    pub fn has_tool_options(&self) -> bool {
        !self.llvm.is_empty() || !self.ptxas.is_empty() || !self.linker.is_empty()
    }
}
