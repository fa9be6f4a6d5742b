//! Compiles src/triple.cu with clang, and makes an object of the two sides with the fatlink crate.

use fatlink::{Group, Link, Options};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const SOURCE: &str = "src/triple.cu";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let toolkit = env::var("CUDA_PATH").unwrap_or("/usr/local/cuda".into());
    let header = out.join("managed.h");
    fs::write(&header, fatlink::MANAGED_HEADER)?;

    for side in ["host", "device"] {
        let mut clang = Command::new("clang++");
        clang.args([SOURCE, "-O2", "-fPIC", "-c", "-emit-llvm", "--offload-arch=sm_90"]);
        clang.args([format!("--offload-{side}-only"), format!("--cuda-path={toolkit}")]);
        if !clang.arg("-include").arg(&header).arg("-o").arg(out.join(side)).status()?.success() {
            return Err(format!("the {side} compile failed").into());
        }
    }

    let object = out.join("triple.o");
    let group = Group::new().host(out.join("host")).device(out.join("device"));
    let mut options = Options::default();
    options.cuda_path = Some(toolkit.clone().into());
    Link::new(options).group(group).write(&object)?;

    println!("cargo::rustc-link-arg={}", object.display());
    println!("cargo::rustc-link-arg=-lcudart");
    // These arguments come after rustc's own libraries, and the object needs libc's `atexit`.
    println!("cargo::rustc-link-arg=-lc");
    println!("cargo::rustc-link-search={toolkit}/lib64");
    println!("cargo::rerun-if-changed={SOURCE}");
    println!("cargo::rerun-if-env-changed=CUDA_PATH");
    Ok(())
}
