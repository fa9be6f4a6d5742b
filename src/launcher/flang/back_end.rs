//! Chooses who optimises a unit's host code and generates its object.
//!
//! fatlink does, as that saves starting flang again. If an option asks for something that fatlink's
//! pipeline lacks, flang gets the registered IR instead.

use crate::launcher::job::Job;
use crate::llvm::{Ir, bitcode_of};
use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::output;
use inkwell::context::Context;
use inkwell::module::Linkage;
use std::path::Path;

/// How the options of `flang -fc1` start that act after its front end, and that IR does not record.
const FLANGS_OWN: &[&str] = &[
    "-R",
    "-fdebug-pass-manager",
    "-fembed-offload-object=",
    "-fexperimental-loop-fusion",
    "-ffat-lto-objects",
    "-floop-interchange",
    "-flto",
    "-fno-unroll-loops",
    "-fpass-plugin=",
    "-fprofile-",
    "-ftime-report",
    "-funroll-loops",
    "-fveclib=",
    "-fverbose-asm",
    "-mlink-",
    "-mllvm",
    "-opt-record-",
    "-split-dwarf-",
];

/// fatlink's pipeline always has these, while flang's driver asks for them from `-O2`, unless told not to.
const VECTORISERS: [&str; 2] = ["-vectorize-loops", "-vectorize-slp"];

pub fn is_flangs(front_end: &Job) -> bool {
    let optimises = front_end.level().is_some_and(|level| level > 0);
    FLANGS_OWN.iter().any(|option| front_end.joined(option).is_some())
        || optimises && !VECTORISERS.iter().all(|option| front_end.has(option))
}

/// The job that compiles `bitcode` in place of the source.
pub fn flang_job(front_end: &Job, bitcode: &Path) -> Result<Job> {
    let context = Context::create();
    let ir = Ir::parse_unverified(&context, &Blob::open(bitcode)?)?;
    move_constructors_to_init_array(&ir);
    output::write(bitcode, &Blob::new(&ir.name, bitcode_of(ir.inkwell())).into())?;
    let mut job = front_end.clone();
    job.take("-x");
    job.arguments.extend(["-x".into(), "ir".into(), bitcode.into()]);
    Ok(job)
}

/// flang would list them in `.ctors`, and with lld or mold none would run.
fn move_constructors_to_init_array(ir: &Ir<'_>) {
    const LIST: &str = "llvm.global_ctors";
    let mut slots = Vec::new();
    for entry in ir.list(LIST) {
        let priority = entry.element(0).and_then(|priority| priority.as_int());
        let (Some(priority), Some(function)) = (priority, entry.element(1)) else { continue };
        let slot = ir.define("fatlink.constructor", function, Linkage::Private);
        slot.set_section(&format!(".init_array.{priority}"));
        slots.push(slot);
    }
    ir.set_list(LIST, &[]);
    ir.keep(&slots);
}
