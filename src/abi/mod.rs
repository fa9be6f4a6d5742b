//! What compilers, the GPU runtimes and fatlink's own objects agree on.

pub mod exemptions;
pub mod inventory;
pub mod names;
pub mod offload_entry;
pub mod record;
pub mod runtime;
pub mod table;

/// The header that makes `__managed__` work; `fatlink --print-header` prints it.
pub const MANAGED_HEADER: &str = include_str!("../../include/fatlink/managed.h");

/// The linker script for more than 2 GiB of images; `fatlink --print-linker-script` prints it.
pub const LINKER_SCRIPT: &str = include_str!("../../cmake/fatlink-images.ld");
