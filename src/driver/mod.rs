//! Runs the phases of a link. docs/architecture.md maps them to files.

mod group;
mod load;
mod read;
mod rewrite;
mod scan;

pub use group::Group;

use crate::check::Findings;
use crate::emit::{self, Draft, Embedded};
use crate::llvm::{Activity, Ir, Machine, bitcode_of};
use crate::options::{Emit, MAX_PRIORITY, Options};
use crate::support::blob::{Blob, Pieces};
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::jobs::Jobs;
use crate::support::output;
use inkwell::context::Context;
use inkwell::module::Module;
use std::path::Path;
use std::time::{Duration, Instant};

/// What a successful link has to say.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Findings that did not stop the link.
    pub warnings: Vec<Diagnostic>,
    /// The time that each phase took, in order.
    pub timings: Vec<(&'static str, Duration)>,
    /// How many of the last warnings are the code generator's.
    pub(crate) generator_warnings: usize,
}

pub fn write(
    groups: &[Group],
    options: &Options,
    jobs: &Jobs,
    form: Emit,
    sink: impl FnOnce(&Pieces) -> Result<()>,
) -> Result<Report> {
    let (context, mut report) = (Context::create(), Report::default());
    let (ir, embedded) = build(&context, groups, options, jobs, &mut report)?;
    let output = report.time("emit", || emit::emit(&ir, embedded, form, &options.codegen, jobs))?;
    report.generator_warnings = output.warnings.len();
    report.warnings.extend(output.warnings);
    report.time("write", || {
        let dwarf_path = options.codegen.split_dwarf.as_ref().and_then(|split| split.output.as_deref());
        if let (Some(path), Some(dwarf)) = (dwarf_path, output.split_dwarf) {
            output::write(path, &Blob::new("split DWARF", dwarf).into())?;
        }
        sink(&output.contents)
    })?;
    Ok(report)
}

/// Stops before code generation, which is another compiler's.
pub fn draft(group: Group, options: &Options, jobs: &Jobs, is_for_object: bool) -> Result<(Draft, Report)> {
    let (context, mut report) = (Context::create(), Report::default());
    let (ir, embedded) = build(&context, &[group], options, jobs, &mut report)?;
    Ok((Draft::of(&ir, embedded, is_for_object)?, report))
}

pub fn to_module<'c>(
    groups: &[Group],
    options: &Options,
    jobs: &Jobs,
    context: &'c Context,
) -> Result<(Module<'c>, Report)> {
    let mut report = Report::default();
    let (ir, embedded) = build(context, groups, options, jobs, &mut report)?;
    emit::fill(&ir, embedded)?;
    Ok((ir.into_inkwell(), report))
}

/// Everything up to one finished LLVM module, whose images are still outside it.
fn build<'c>(
    context: &'c Context,
    groups: &[Group],
    options: &Options,
    jobs: &Jobs,
    report: &mut Report,
) -> Result<(Ir<'c>, Vec<Embedded>)> {
    if options.priority.is_some_and(|priority| priority > MAX_PRIORITY) {
        return Err(Error::Usage(Diagnostic::new(format!("the priority can be at most {MAX_PRIORITY}"))));
    }
    let loaded = report.time("load", || load::all(context, groups, options))?;
    let names: Vec<_> = loaded.iter().flat_map(load::Hosts::names).collect();
    let _activity = Activity::new(format!("process {}", names.join(", ")));

    let scanned = report.time("scan", || scan::all(loaded, groups, options))?;
    let read = report.time("read", || read::all(scanned, options, jobs))?;
    if !options.no_check {
        let findings = report.time("check", || read.iter().map(read::Read::check).collect::<Findings>());
        report.warnings.extend(findings.into_result()?);
    }
    let rewrite::Rewritten { ir, embedded, warnings } =
        report.time("rewrite", || rewrite::all(context, read, options))?;
    report.warnings.extend(warnings);
    if let Some(pipeline) = &options.passes {
        let warnings =
            report.time("passes", || Machine::for_host(&ir, &options.codegen)?.run_passes(&ir, pipeline))?;
        report.warnings.extend(warnings.into_iter().map(Diagnostic::new));
    }
    if let Some(folder) = &options.save_temps {
        save(folder, &ir, &embedded)?;
    }
    Ok((ir, embedded))
}

fn save(folder: &Path, ir: &Ir<'_>, embedded: &[Embedded]) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(Error::io("create", folder.display()))?;
    output::write(&folder.join("host.bc"), &Blob::new("bitcode", bitcode_of(ir.inkwell())).into())?;
    for (number, embedded) in embedded.iter().enumerate() {
        output::write(&folder.join(format!("{number}{}", embedded.section)), &embedded.contents)?;
    }
    Ok(())
}

impl Report {
    fn time<T>(&mut self, phase: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.timings.push((phase, start.elapsed()));
        result
    }
}
