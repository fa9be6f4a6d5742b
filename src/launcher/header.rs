//! Gives fatlink/managed.h, and the prelude of `fatlink nvcc`, to a compile without leaving a temporary path in
//! any output.
//!
//! clang reads the header under a fixed name that is mapped to the temporary copy, so diagnostics
//! and debug information are the same in every run. Dependency files must not list even that name.

use super::job::{Job, strip_prefix};
use crate::abi::MANAGED_HEADER;
use crate::support::cleanup::Scratch;
use crate::support::error::{Error, Result};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub const NAME: &str = "/.fatlink/managed.h";

/// HIP's device side has clang's own attribute. Without `used`, which means nothing on a declaration, it
/// would lack an inline or template variable that only host code names.
const FOR_HIP_DEVICE: &str = r#"#pragma clang system_header
#undef __managed__
#define __managed__ _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wignored-attributes\"") \
  __attribute__((managed, used)) _Pragma("clang diagnostic pop")
"#;

pub struct Header {
    path: PathBuf,
    /// Whether it also comes before clang's own wrapper.
    comes_first: bool,
}

/// Further text for the header.
pub struct Prelude {
    /// Includes clang's wrapper itself.
    pub around_wrapper: &'static str,
    pub after_wrapper: &'static str,
}

impl Header {
    /// The guard is needed only where clang optimises the host side before fatlink sees it.
    pub fn write(scratch: &Scratch, prelude: Option<Prelude>, with_guard: bool) -> Result<Self> {
        let path = scratch.path().join("managed.h");
        let header = if with_guard { MANAGED_HEADER.to_owned() } else { MANAGED_HEADER.replace(guard(), "") };
        // Under -nogpuinc the source defines the macro itself, and would be warned of redefining it.
        let mut text = format!(
            "#ifndef __managed__\n#elif defined(__HIP_DEVICE_COMPILE__)\n{FOR_HIP_DEVICE}#else\n{header}#endif\n"
        );
        if let Some(Prelude { around_wrapper, after_wrapper }) = prelude {
            text = format!(
                "#ifndef __CLANG_CUDA_RUNTIME_WRAPPER_H__\n{around_wrapper}#else\n{after_wrapper}{text}#endif\n"
            );
        }
        std::fs::write(&path, text).map_err(Error::io("write", path.display()))?;
        Ok(Self { path, comes_first: prelude.is_some() })
    }

    pub fn include_in(&self, job: &mut Job) {
        remap(job, NAME.as_ref(), &self.path);
        job.add(["-include", NAME]);
        if self.comes_first {
            job.arguments.splice(1..1, ["-include".into(), NAME.into()]);
        }
    }
}

/// The file that a job reads as the header.
pub fn copy_in(job: &Job) -> Option<&Path> {
    job.values("-remap-file").find_map(|pair| strip_prefix(strip_prefix(pair, NAME)?, ";")).map(Path::new)
}

/// Has a cc1 job read `copy` in the place of `name`.
pub fn remap(job: &mut Job, name: &Path, copy: &Path) {
    job.add(["-remap-file".into(), OsString::from_iter([name.as_os_str(), ";".as_ref(), copy.as_os_str()])]);
}

/// What the header makes of `__managed__`.
pub fn marks() -> &'static str {
    MANAGED_HEADER
        .lines()
        .find_map(|line| line.strip_prefix("#define __managed__ "))
        .expect("the header defines it")
}

/// The header's declarations that keep an object from linking unless it has been through fatlink.
pub fn guard() -> &'static str {
    let rest = &MANAGED_HEADER[MANAGED_HEADER.find("extern \"C\"").expect("the header has a guard")..];
    &rest[..rest.find("#endif").expect("the guard is conditional")]
}
