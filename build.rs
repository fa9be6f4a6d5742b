//! Compiles the C++ forwarding file and the CUDA Fortran runtime, with the LLVM that llvm-sys found.

use std::path::{Path, PathBuf};
use std::process::{Command, exit};

const INSTALL_LLVM: &str = "fatlink needs LLVM 22 with its development files and clang, and found none. On Debian: \
    apt install llvm-22-dev clang-22 libpolly-22-dev libzstd-dev zlib1g-dev libxml2-dev g++. \
    Elsewhere, set LLVM_SYS_221_PREFIX to the folder that holds bin/llvm-config.";

fn main() {
    let Some(llvm_config) = std::env::var_os("DEP_LLVM_22_CONFIG_PATH") else {
        println!("cargo::error={INSTALL_LLVM}");
        exit(0);
    };
    let ask = |option: &str| {
        let output = Command::new(&llvm_config).arg(option).output().expect(INSTALL_LLVM);
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    };

    let mut build = cc::Build::new();
    for flag in ask("--cxxflags").split_whitespace() {
        // As system headers, LLVM's own warnings stay out of ours.
        match flag.strip_prefix("-I") {
            Some(folder) => build.flag("-isystem").flag(folder),
            None => build.flag(flag),
        };
    }
    if ask("--assertion-mode") == "OFF" {
        build.define("NDEBUG", None);
    }
    build.cpp(true).debug(false).opt_level(2).file("src/llvm/forward.cpp").compile("fatlink_forward");

    compile_fortran_runtime(Path::new(&ask("--bindir")));

    // Relocating LLVM's tables would take a third of a small unit's time.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    println!("cargo::rerun-if-changed=src/llvm/forward.cpp");
    println!("cargo::rustc-env=FATLINK_LLVM_BINDIR={}", ask("--bindir"));
}

/// Into one file of bitcode, which `--builtin-cuf-runtime` links from.
fn compile_fortran_runtime(tools: &Path) {
    const FOLDER: &str = "cuf-runtime";
    let run = |command: &mut Command| assert!(command.status().expect(INSTALL_LLVM).success());
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets it"));
    let files = std::fs::read_dir(FOLDER).expect("it is part of the crate").flatten();
    let mut sources: Vec<_> = files.map(|file| PathBuf::from(file.file_name())).collect();
    sources.retain(|name| name.extension().is_some_and(|extension| extension == "c"));
    sources.sort();

    let mut link = Command::new(tools.join("llvm-link"));
    for source in sources {
        let bitcode = out.join(source.with_extension("bc"));
        run(Command::new(tools.join("clang"))
            .args(["-std=c23", "-D_GNU_SOURCE", "-Os", "-fPIC", "-fno-ident", "-fno-semantic-interposition"])
            .args(["-Wall", "-Wextra", "-Werror", "-Wno-gnu", "-emit-llvm", "-c", "-o"])
            .args([&bitcode, &Path::new(FOLDER).join(source)]));
        link.arg(bitcode);
    }
    run(link.arg("-o").arg(out.join("cuf-runtime.bc")));
    println!("cargo::rerun-if-changed={FOLDER}");
}
