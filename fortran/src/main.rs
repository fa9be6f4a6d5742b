//! `cuf-to-ir`: compiles one CUDA Fortran source to host and device LLVM IR, for fatlink.

mod arguments;
mod constructor;
mod descriptors;
mod device;
mod libraries;
mod lowering;
mod resources;

use anyhow::{Context, Result, ensure};
use arguments::{Compilation, Request};
use fatlink::llvm::{Ir, bitcode_of};
use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// This also replaces `malloc`, and so serves flang, MLIR and LLVM.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const WRONG_USAGE: u8 = 2;

fn main() -> ExitCode {
    let outcome = match Request::read(std::env::args_os().skip(1)) {
        Ok(Request::Print(text)) => std::io::stdout().write_all(text.as_bytes()).context("cannot print"),
        Ok(Request::Compile(compilation)) => {
            compile(&compilation).with_context(|| compilation.source.display().to_string())
        }
        Err(error) => {
            eprintln!("cuf-to-ir: error: {error}\n  help: see cuf-to-ir --help");
            return ExitCode::from(WRONG_USAGE);
        }
    };
    if let Err(error) = &outcome {
        eprintln!("cuf-to-ir: error: {error:#}");
    }
    ExitCode::from(u8::from(outcome.is_err()))
}

fn compile(compilation: &Compilation) -> Result<()> {
    std::fs::File::open(&compilation.source).context("cannot open it")?;
    for arch in &compilation.archs {
        ensure!(lowering::knows_gpu(arch), "LLVM cannot compile for {arch}");
    }
    let modules = tempfile::tempdir().context("cannot create a temporary folder")?;
    resources::write_modules(modules.path())?;
    let mut unit = lowering::lower(compilation, modules.path())?;

    descriptors::keep_on_stack(&unit.host);
    descriptors::keep_on_stack(&unit.device);
    device::prepare(&unit.device, &unit.variables)?;
    libraries::link(&mut unit.device, &unit.library_calls, compilation.cuda_path.as_deref())?;
    if compilation.constructor {
        constructor::add(&unit)?;
    }

    let mut contents = vec![serialise(&unit.host, compilation)];
    for (device, arch) in copies(unit.device, compilation.archs.len()).iter().zip(&compilation.archs) {
        device::optimise(device, arch)?;
        contents.push(serialise(device, compilation));
    }
    write_all(&compilation.outputs(), &contents)
}

fn copies(ir: Ir<'_>, count: usize) -> Vec<Ir<'_>> {
    let mut all: Vec<_> = (1..count).map(|_| Ir::wrap(ir.inkwell().clone(), &ir.name)).collect();
    all.push(ir);
    all
}

fn serialise(ir: &Ir<'_>, compilation: &Compilation) -> Vec<u8> {
    if compilation.bitcode { bitcode_of(ir.inkwell()) } else { ir.to_text() }
}

/// Replaces the files only once all the new ones are whole.
fn write_all(paths: &[PathBuf], contents: &[Vec<u8>]) -> Result<()> {
    let failure = |path: &Path| format!("cannot write {}", path.display());
    let stage = |path: &Path, bytes: &[u8]| {
        let folder = path.parent().unwrap_or(Path::new(""));
        let mut file =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        file.write_all(bytes).map(|()| file)
    };
    let mut staged = Vec::new();
    for (path, bytes) in paths.iter().zip(contents) {
        staged.push(stage(path, bytes).with_context(|| failure(path))?);
    }
    for (path, file) in paths.iter().zip(staged) {
        file.persist(path).with_context(|| failure(path))?;
    }
    Ok(())
}
