//! What compilers, the GPU runtimes and fatlink's own objects agree on.

pub mod exemptions;
pub mod inventory;
pub mod names;
pub mod offload_entry;
pub mod record;
pub mod runtime;
pub mod table;
