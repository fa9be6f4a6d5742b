//! Foresees the failure of CMake's own device link, which does not run through fatlink and cannot say what to do.
//!
//! Before 4.5, or with clang 19, CMake serves `CUDA_SEPARABLE_COMPILATION` with nvlink and fatbinary. They find no
//! device code in clang's objects or fatlink's, so a build works only if its host link runs through fatlink.

use super::job::Job;
use crate::support::error::{Diagnostic, Result};
use crate::support::{console, process};
use bstr::ByteSlice;
use std::fs;
use std::path::Path;
use std::process::Command;

/// Only CMake writes these side by side. `fatlink_enable` passes the option elsewhere.
const SEPARABLE: [&str; 4] = ["-x", "cuda", "-fgpu-rdc", "-c"];

pub fn check(compile: &Job) -> Result<()> {
    if !compile.arguments.windows(SEPARABLE.len()).any(|words| words == SEPARABLE) || !plans_device_link() {
        return Ok(());
    }
    let explain = |consequence: &str| {
        Diagnostic::new(format!("for CUDA_SEPARABLE_COMPILATION this CMake runs its own device link, {consequence}"))
            .note("`fatlink_enable(TARGET...)`, from `find_package(fatlink)`, replaces that step")
            .help("to call it for all targets, configure with -DCMAKE_PROJECT_INCLUDE=PREFIX/lib/cmake/fatlink/fatlink-config.cmake")
    };
    if compile.joined("--cuda-path=").is_some_and(|toolkit| refuses_cmake(toolkit.as_ref())) {
        return Err(explain("which fails with CUDA 13").into());
    }
    console::warnings(&[explain("which is of no use; the host link has to run through fatlink")]);
    Ok(())
}

/// Ninja works in the build's top folder, and make in or below it.
fn plans_device_link() -> bool {
    let folder = std::env::current_dir().unwrap_or_default();
    let list = |folder: &Path| fs::read_to_string(folder.join("CMakeFiles/TargetDirectories.txt")).ok();
    let targets = folder.ancestors().find_map(list).unwrap_or_default();
    let makefiles = targets.lines().map(|target| Path::new(target).join("build.make"));
    let mut files = ["CMakeFiles/rules.ninja".into()].into_iter().chain(makefiles);
    files.any(|file| fs::read(file).is_ok_and(|rules| rules.contains_str("-DREGISTERLINKBINARYFILE=")))
}

/// CUDA 13 has dropped the option by which CMake names an image.
fn refuses_cmake(toolkit: &Path) -> bool {
    let answer = process::run(Command::new(toolkit.join("bin/fatbinary")).arg("-im=profile=sm_80"), false);
    answer.is_ok_and(|it| [it.stdout, it.stderr].concat().contains_str("Unknown option"))
}
