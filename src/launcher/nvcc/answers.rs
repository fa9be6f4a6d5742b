//! What builds ask nvcc about itself. They parse the answers, so these have nvcc's form.

use super::invocation::Invocation;
use super::table::{Setting, TABLE, Takes};
use super::targets::{Targets, virtual_name};
use super::toolkit::Toolkit;
use crate::support::error::Result;
use crate::support::words;
use std::ffi::OsString;
use std::fmt::Write;
use std::path::PathBuf;

/// Nothing unless the command is a question.
pub fn to(invocation: &Invocation, toolkit: &Toolkit) -> Result<Option<String>> {
    let (archs, codes) = (invocation.has(Setting::ListArchs), invocation.has(Setting::ListCodes));
    let mut text = String::new();
    if invocation.has(Setting::Version) {
        text.push_str("nvcc: NVIDIA (R) Cuda compiler driver\n");
        let _ = writeln!(
            text,
            "This is fatlink {}, which builds with clang in its place",
            env!("CARGO_PKG_VERSION")
        );
        toolkit.banner.iter().for_each(|line| _ = writeln!(text, "{line}"));
    } else if archs || codes {
        for gpu in toolkit.gpus()? {
            let _ = match (archs, codes) {
                (true, true) => writeln!(text, "arch={},code={gpu}", virtual_name(&gpu)),
                (true, false) => writeln!(text, "{}", virtual_name(&gpu)),
                _ => writeln!(text, "{gpu}"),
            };
        }
    }
    Ok(Some(text).filter(|text| !text.is_empty()))
}

pub fn help(toolkit: Option<&Toolkit>) -> Result<String> {
    let mut text = "Build with clang from nvcc's command line\n\nUsage: fatlink nvcc [OPTIONS] FILE...\n\n\
        The options mean what they do to nvcc. Those of `fatlink cc` go into FATLINK_OPTIONS.\n\n"
        .to_owned();
    for row in TABLE.iter().filter(|row| !row.is_refused()) {
        let value = if row.takes == Takes::Nothing { "" } else { " VALUE" };
        let _ = writeln!(text, "{}{value}", row.names.replace(' ', ", "));
    }
    if let Some(toolkit) = toolkit {
        let gpus: Vec<_> =
            toolkit.gpus()?.iter().map(|gpu| format!("'{}','{gpu}'", virtual_name(gpu))).collect();
        let _ = writeln!(text, "\nArchitectures: {}", gpus.join(","));
    }
    Ok(text)
}

/// The lines with which nvcc's `-v` begins. CMake finds the toolkit and the default GPU in them.
pub fn settings(toolkit: &Toolkit, targets: &Targets) -> String {
    // CMake tells the link command by these very words.
    let quoted = |option: &str, folders: Vec<PathBuf>| {
        let words: Vec<_> =
            folders.iter().map(|it| OsString::from_iter([option.as_ref(), it.as_os_str()])).collect();
        String::from_utf8_lossy(&words::join(words.iter().map(OsString::as_os_str))).trim_end().to_owned()
    };
    let archs: String =
        targets.virtual_archs().map(|arch| format!(" -arch {}", virtual_name(arch))).collect();
    let root = toolkit.root.display();
    let lines = [
        format!("TOP={root}"),
        format!("NVVMIR_LIBRARY_DIR={root}/nvvm/libdevice"),
        format!("PATH={root}/bin:{}", std::env::var_os("PATH").unwrap_or_default().display()),
        format!("INCLUDES={}", quoted("-I", toolkit.include_folders())),
        format!("LIBRARIES={}", quoted("-L", toolkit.library_folders())),
        format!("TARGETS={archs}"),
    ];
    lines.map(|line| format!("#$ {line}\n")).concat()
}
