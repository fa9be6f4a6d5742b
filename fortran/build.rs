//! Compiles the passes, the device library and the Fortran modules with LLVM 22's own compilers.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::sync::Mutex;
use std::{env, fs, thread};

const INSTALL: &str = "cuf-to-ir needs flang 22 with its development files. On Debian: apt install flang-22 \
    clang-22 llvm-22-dev libflang-22-dev libmlir-22-dev libclang-22-dev. \
    Elsewhere, set LLVM_SYS_221_PREFIX to the folder that holds bin/llvm-config.";

/// One file of each package.
const NEEDED: &[&str] = &[
    "bin/clang++",
    "bin/flang",
    "include/flang/Lower/Bridge.h",
    "include/mlir/IR/Operation.h",
    "include/clang/Basic/Diagnostic.h",
];

const FLANG_LIBRARIES: &str = "flangFrontend flangPasses FortranLower FortranSemantics FortranEvaluate \
    FortranParser FortranDecimal FortranSupport FortranUtils FIRCodeGen FIRCodeGenDialect FIRTransforms \
    FIRBuilder FIRAnalysis FIRDialect FIRDialectSupport FIRSupport HLFIRDialect HLFIRTransforms CUFDialect \
    CUFAttrs MIFDialect FIROpenACCSupport FIROpenACCAnalysis FIROpenACCTransforms FIROpenMPSupport \
    FlangOpenMPTransforms";
const CLANG_LIBRARIES: &str = "clangBasic clangOptions";

/// Each comes after those that it uses.
const MODULES: &[&str] = &["__fatlink_device", "cudafor", "nvtx"];

fn main() {
    let Some(llvm) = find_llvm() else {
        println!("cargo::error={INSTALL}");
        exit(0);
    };
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    compile_modules(&llvm, &out);
    compile_device_library(&llvm, &out);
    link(&llvm, &out, compile_passes(&llvm, &out));
    println!("cargo::rustc-env=FLANG_MODULES={}", llvm.join("include/flang").display());
    println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
    for folder in ["passes", "device", "modules"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}

fn find_llvm() -> Option<PathBuf> {
    let prefix = env::var_os("LLVM_SYS_221_PREFIX").map(PathBuf::from).or_else(|| {
        let output = Command::new("llvm-config-22").arg("--prefix").output().ok()?;
        Some(String::from_utf8_lossy(&output.stdout).trim().into())
    })?;
    NEEDED.iter().all(|file| prefix.join(file).exists()).then_some(prefix)
}

fn run(command: &mut Command) {
    assert!(command.status().is_ok_and(|status| status.success()), "{command:?} failed");
}

fn files(folder: impl AsRef<Path>, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).expect("the folder exists").flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.sort();
    paths
}

fn compile_modules(llvm: &Path, out: &Path) {
    for name in MODULES {
        run(Command::new(llvm.join("bin/flang"))
            .args(["-fc1", "-fsyntax-only", "-x", "cuda", "-module-dir"])
            .arg(out)
            .arg(format!("modules/{name}.CUF")));
    }
}

fn compile_device_library(llvm: &Path, out: &Path) {
    let mut link = Command::new(llvm.join("bin/llvm-link"));
    for source in files("device", "c") {
        let bitcode = out.join(source.with_extension("bc").file_name().expect("it is a file"));
        run(Command::new(llvm.join("bin/clang"))
            .args(["--target=nvptx64-nvidia-cuda", "-march=sm_70", "-Xclang", "-target-feature"])
            .args(["-Xclang", "+ptx70", "-nogpulib", "-fconvergent-functions"])
            // Not freestanding, as LLVM then could not remove a call of malloc.
            .args(["-nostdlibinc", "-Wno-incompatible-library-redeclaration", "-isystem"])
            .arg(llvm.join("include"))
            .args(["-std=c23", "-O2", "-Wall", "-Wextra", "-Werror", "-emit-llvm", "-c", "-o"])
            .args([&bitcode, &source]));
        link.arg(bitcode);
    }
    run(link.arg("-o").arg(out.join("device.bc")));
}

fn is_stale(output: &Path, inputs: &[&PathBuf]) -> bool {
    let changed = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    inputs.iter().any(|input| changed(input) >= changed(output))
}

/// MLIR's headers take far longer to read than any pass, so they are precompiled.
fn compile_passes(llvm: &Path, out: &Path) -> Vec<PathBuf> {
    let compiler = || {
        let mut command = Command::new(llvm.join("bin/clang++"));
        command.arg(if env::var("OPT_LEVEL").is_ok_and(|level| level == "0") { "-O0" } else { "-O2" });
        command.args(["-std=c++17", "-fPIC", "-fno-exceptions", "-ffunction-sections"]);
        command.args(["-Wall", "-Werror", "-DNDEBUG", "-DFLANG_LITTLE_ENDIAN=1", "-isystem"]);
        command.arg(llvm.join("include"));
        command
    };
    let (libraries, precompiled) = (PathBuf::from("passes/Libraries.h"), out.join("Libraries.pch"));
    if is_stale(&precompiled, &[&libraries, &llvm.join("bin/clang++")]) {
        let options = ["-fpch-instantiate-templates", "-x", "c++-header", "-o"];
        run(compiler().args(options).args([&precompiled, &libraries]));
    }

    let (sources, headers) = (files("passes", "cpp"), files("passes", "h"));
    let object_of =
        |source: &PathBuf| out.join(source.with_extension("o").file_name().expect("it is a file"));
    let waiting = Mutex::new(sources.iter());
    let next = || waiting.lock().expect("no thread panics with the lock").next();
    let work = || {
        while let Some(source) = next() {
            let inputs: Vec<_> = headers.iter().chain([source, &precompiled]).collect();
            let object = object_of(source);
            if is_stale(&object, &inputs) {
                run(compiler()
                    .arg("-include-pch")
                    .arg(&precompiled)
                    .args(["-c", "-o"])
                    .args([&object, source]));
            }
        }
    };
    let jobs = env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok()).unwrap_or(1);
    thread::scope(|scope| (0..jobs).for_each(|_| drop(scope.spawn(work))));
    sources.iter().map(object_of).collect()
}

/// flang, MLIR and clang are linked statically, so that they use whichever LLVM fatlink links. Loading their
/// shared libraries would also take a third of the time that flang needs for a small unit.
fn link(llvm: &Path, out: &Path, mut inputs: Vec<PathBuf>) {
    let folder = llvm.join("lib");
    let named = [FLANG_LIBRARIES, CLANG_LIBRARIES].into_iter().flat_map(str::split_whitespace);
    inputs.extend(named.map(|name| folder.join(format!("lib{name}.a"))));
    let is_mlir =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"libMLIR"));
    inputs.extend(files(&folder, "a").into_iter().filter(is_mlir));

    // As a library, a linker script comes before LLVM on the link line, and can group archives that need each other.
    let quoted: Vec<_> = inputs.iter().map(|path| format!("\"{}\"", path.display())).collect();
    fs::write(out.join("libpasses.a"), format!("GROUP({})\n", quoted.join("\n")))
        .expect("the folder is ours");
    println!("cargo::rustc-link-search=native={}", out.display());
    println!("cargo::rustc-link-lib=static:-bundle=passes");
    println!("cargo::rustc-link-lib=quadmath");
    println!("cargo::rustc-link-arg-bins=-no-pie");
    println!("cargo::rustc-link-arg=-Wl,--strip-debug");
}
