//! Compiles the C++ forwarding file against the LLVM that llvm-sys found.

use std::process::{Command, exit};

const INSTALL_LLVM: &str = "fatlink needs LLVM 22 with its development files, and found none. On Debian: \
    apt install llvm-22-dev libpolly-22-dev libzstd-dev zlib1g-dev libxml2-dev g++. \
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

    // Relocating LLVM's tables would take a third of a small unit's time.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    println!("cargo::rerun-if-changed=src/llvm/forward.cpp");
    println!("cargo::rustc-env=FATLINK_LLVM_BINDIR={}", ask("--bindir"));
}
