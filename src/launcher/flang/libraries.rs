//! Adds to a link what its CUDA objects need and flang does not link: cudart, and C++'s library.

use crate::device::{self, Tools};
use crate::image::{Elf, FileKind, Place};
use crate::launcher::link_inputs::LinkInput;
use crate::launcher::link_line::LinkLine;
use std::ffi::OsString;

const CUDART_PREFIXES: &[&str] = &["cuda", "__cuda"];
const CXX_PREFIXES: &[&str] =
    &["_ZSt", "_ZNSt", "_ZNKSt", "_Zn", "_Zd", "_ZTV", "__gxx_", "__cxa_guard", "__cxa_throw"];

/// A toolkit from PyPI has no name without a version.
const SHARED_CUDART: &[&str] = &["libcudart.so", "libcudart.so.13", "libcudart.so.12"];
const STATIC_CUDART: &[&str] = &["libcudart_static.a"];

/// Without a toolkit, the linker names what is missing.
pub fn add(line: &mut LinkLine, tools: &Tools<'_>) {
    let LinkLine { job: link, files: inputs, needs_device_link } = line;
    let needed: Vec<_> = inputs.iter().flat_map(undefined_symbols).collect();
    let needs = |prefixes: &[&str]| needed.iter().any(|name| prefixes.iter().any(|it| name.starts_with(it)));
    let has_bitcode = inputs.iter().any(|input| input.kind == FileKind::Bitcode);
    if !needs(CUDART_PREFIXES) && !has_bitcode && !*needs_device_link {
        return;
    }

    let is_static = link.has("-static");
    let names_cudart = link.arguments.iter().any(|word| is_cudart(&word.to_string_lossy()));
    let names = if is_static { STATIC_CUDART } else { SHARED_CUDART };
    let mut additions: Vec<OsString> = Vec::new();
    if let Some(cudart) = device::find_cuda_library(names, tools) {
        let folder = cudart.parent().unwrap_or(&cudart).as_os_str();
        // For the toolkit's other libraries too, such as -lcublas.
        additions.extend(["-L".as_ref(), folder].map(OsString::from));
        if !is_static {
            additions.extend(
                ["-Xlinker".as_ref(), "-rpath".as_ref(), "-Xlinker".as_ref(), folder].map(OsString::from),
            );
        }
        additions.extend((!names_cudart).then(|| cudart.clone().into()));
    }
    additions.extend(needs(CXX_PREFIXES).then(|| "-lstdc++".into()));
    link.arguments.push("-Wl,--push-state,--as-needed".into());
    link.arguments.extend(additions);
    link.arguments.push("-Wl,--pop-state".into());
}

fn is_cudart(argument: &str) -> bool {
    let file = argument.rsplit(['/', ':']).next().unwrap_or_default();
    file.starts_with("-lcudart") || file.starts_with("libcudart")
}

fn undefined_symbols(input: &LinkInput) -> Vec<String> {
    let objects = input.objects().unwrap_or_default();
    let symbols = objects.iter().filter_map(|object| Elf::parse(object).ok()?.symbols().ok()).flatten();
    symbols
        .filter(|symbol| matches!(symbol.place, Place::Undefined))
        .map(|symbol| symbol.name.to_string())
        .collect()
}
