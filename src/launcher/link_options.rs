//! What a compiler's link command asks of the device link.

use super::job::{Job, strip_prefix};
use super::nvcc::retarget;
use crate::options::{Codegen, DeviceLinkOptions, Options};
use std::ffi::OsStr;

const FOR_LINKER: &str = "-Xoffload-linker";
const WITH_PTX: &str = "--cuda-include-ptx=";
const WITHOUT_PTX: &str = "--no-cuda-include-ptx=";

/// What clang's bundler takes unless it is told a level.
const DEFAULT_COMPRESSION: i32 = 3;

pub fn of(command: &Job, options: &Options) -> Options {
    let text = |word: &OsStr| word.to_string_lossy().into_owned();
    let for_linker = command.arguments.windows(2).filter_map(|pair| {
        let triple = text(strip_prefix(&pair[0], FOR_LINKER)?);
        Some((triple.trim_start_matches('-').to_owned(), text(&pair[1])))
    });
    let partitions =
        lto_partitions(command).map(|count| ("amdgcn".into(), format!("--lto-partitions={}", text(count))));
    let compresses =
        command.own_words().filter(|&word| word == "--offload-compress" || word == "--no-offload-compress");
    let level = command.joined("--offload-compression-level=").and_then(|level| level.to_str()?.parse().ok());
    let device_link = DeviceLinkOptions {
        forced_with: options.device_link.forced_with.clone(),
        llvm: command.values("-mllvm").map(text).collect(),
        ptxas: command.values("-Xcuda-ptxas").filter(|word| !retarget::is_request(word)).map(text).collect(),
        ptx: architectures_with_ptx(command),
        linker: for_linker.chain(partitions).collect(),
        compression: (compresses.last() == Some("--offload-compress".as_ref()))
            .then(|| level.unwrap_or(DEFAULT_COMPRESSION)),
    };
    let defaults = Codegen::default();
    Options {
        cuda_path: options.cuda_path.clone().or_else(|| command.joined("--cuda-path=").map(Into::into)),
        codegen: Codegen { level: command.level().unwrap_or(defaults.level), ..defaults },
        device_link,
        rdc: false,
        ..options.clone()
    }
}

fn architectures_with_ptx(command: &Job) -> Vec<String> {
    let mut wanted = Vec::new();
    for word in command.own_words().filter_map(OsStr::to_str) {
        wanted.extend(word.strip_prefix(WITH_PTX).map(str::to_owned));
        if let Some(unwanted) = word.strip_prefix(WITHOUT_PTX) {
            wanted.retain(|arch| unwanted != "all" && arch != unwanted);
        }
    }
    wanted
}

/// The split decides which functions are compiled together. Only clang's old HIP driver splits by default.
fn lto_partitions(command: &Job) -> Option<&OsStr> {
    let has_any = |flags: [&str; 2]| flags.iter().any(|flag| command.has_own(flag));
    let is_old_driver =
        has_any(["--hip-link", "-fgpu-rdc"]) && !has_any(["--offload-link", "--offload-new-driver"]);
    command.joined("-flto-partitions=").or(is_old_driver.then_some("8".as_ref()))
}

/// Removes the options that only a device link takes, which the compiler would now warn of.
pub fn remove(command: &mut Job) {
    while let Some(at) = command.arguments.iter().position(|word| strip_prefix(word, FOR_LINKER).is_some()) {
        command.arguments.drain(at..command.arguments.len().min(at + 2));
    }
    command.take("-Xcuda-ptxas");
    if command.joined("-flto").is_none() {
        command.take("-mllvm");
    }
    let alone = [
        "--offload-compress",
        "--no-offload-compress",
        "-foffload-lto",
        "-flto-partitions=",
        WITH_PTX,
        WITHOUT_PTX,
    ];
    alone.iter().for_each(|option| command.remove_starting_with(option));
}
