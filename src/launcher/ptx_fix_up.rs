//! Edits a device job's PTX in place, with what only IR can tell.

use super::job::Job;
use super::{cc1, dependencies};
use crate::device::{self, kernel_attributes};
use crate::llvm::Ir;
use crate::lower::marks;
use crate::support::blob::Blob;
use crate::support::cleanup::Scratch;
use crate::support::error::Result;
use crate::support::{output, process};
use inkwell::context::Context;
use std::path::PathBuf;
use std::process::Output;

pub struct PtxFixUp {
    pub ptx: PathBuf,
    /// The job that writes the PTX.
    pub compile: Job,
    /// The host's bitcode, which marks the managed variables.
    pub host: PathBuf,
}

impl PtxFixUp {
    /// Gives a run of clang that has failed.
    pub fn run(&self, source: &str, scratch: &Scratch, verbose: bool) -> Result<Option<Output>> {
        let host = Blob::open(&self.host)?;
        let (bitcode, context) = (host.contents()?, Context::create());
        let ir = Ir::parse_lazily(&context, &bitcode, source);
        let managed = marks::marked(&ir).into_iter().map(|variable| variable.name()).collect();
        let original = Blob::new(source, Blob::open(&self.ptx)?.contents()?.into_owned());
        let mut edited = device::fix_up_ptx(&original, &managed)?.map(|text| Blob::new(source, text));

        // The host's bitcode would not do, since the attributes often depend on `__CUDA_ARCH__`.
        if kernel_attributes::are_lost_in(&original)? {
            let folder = Scratch::new()?;
            let path = folder.path().join("device.bc");
            let mut front_end = cc1::up_to_optimiser(&self.compile, &path);
            dependencies::remove_options(&mut front_end);
            let ran = process::run(&mut front_end.command(scratch)?, verbose)?;
            if !ran.status.success() {
                return Ok(Some(ran));
            }
            let ir = Ir::parse_unverified(&context, &Blob::open(&path)?.renamed(source))?;
            let text = kernel_attributes::add_to_ptx(edited.as_ref().unwrap_or(&original), &ir)?;
            edited = text.map(|text| Blob::new(source, text)).or(edited);
        }
        if let Some(text) = edited {
            output::write(&self.ptx, &text.into())?;
        }
        Ok(None)
    }
}
