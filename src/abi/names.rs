//! The symbols and sections by which one unit's code finds another's.

use crate::image::unit_id::CLANG_MARKERS;
use crate::llvm::demangle;

pub use crate::image::unit_id::HIP_UNIT_ID_PREFIX;

/// The section and annotation with which include/fatlink/managed.h marks a variable.
pub const MANAGED_MARK: &str = "fatlink_managed";

/// `x.managed` holds the initial value of the variable that `x` points to.
pub const INITIAL_SUFFIX: &str = ".managed";

/// In CUDA, a unit calls `x.init` when it finds the pointer `x` null.
pub const INIT_SUFFIX: &str = ".init";

/// In Fortran, `v.managed.ptr` points to the managed variable `v`.
pub const COMPANION_SUFFIX: &str = ".managed.ptr";

/// flang asks this before it frees device memory at the end of a scope.
pub const DEVICE_IS_ACTIVE: &str = "_FortranACUFDeviceIsActive";

/// clang's list of what the other side uses of other units.
pub const USED_EXTERNAL: &str = "__clang_gpu_used_external";

pub fn without_unit_id(name: &str) -> &str {
    let is_id = |id: &str| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'_');
    let mut splits = CLANG_MARKERS.iter().filter_map(|marker| name.rsplit_once(marker));
    splits.find(|(_, id)| is_id(id)).map_or(name, |(name, _)| name)
}

/// A symbol for people: demangled, without a unit id and without a kernel's `void`.
pub fn readable(name: &str) -> String {
    let text = demangle(without_unit_id(name));
    text.strip_prefix("void ").map_or(text.clone(), str::to_owned)
}
