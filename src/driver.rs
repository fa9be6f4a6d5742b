//! Runs the phases of a link. docs/architecture.md maps them to files.

use crate::blob::{Blob, Pieces};
use crate::check::{Exemptions, Findings};
use crate::device::Tools;
use crate::emit::{self, Embedded};
use crate::error::{Diagnostic, Error, Result};
use crate::group::GroupState;
use crate::link::{Group, Report};
use crate::llvm::{Activity, Ir, Machine, bitcode_of};
use crate::load::{self, Hosts};
use crate::options::{Emit, MAX_PRIORITY, Options};
use crate::{output, parallel, rewrite};
use inkwell::context::Context;
use inkwell::module::Module;
use std::path::Path;
use std::time::Instant;

pub fn write(
    groups: &[Group],
    options: &Options,
    form: Emit,
    sink: impl FnOnce(&Pieces) -> Result<()>,
) -> Result<Report> {
    let (context, mut report) = (Context::create(), Report::default());
    let (ir, embedded) = build(&context, groups, options, &mut report)?;
    let output = report.time("emit", || emit::emit(&ir, embedded, form, options))?;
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

pub fn to_module<'c>(
    groups: &[Group],
    options: &Options,
    context: &'c Context,
) -> Result<(Module<'c>, Report)> {
    let mut report = Report::default();
    let (ir, embedded) = build(context, groups, options, &mut report)?;
    emit::fill(&ir, embedded)?;
    Ok((ir.into_inkwell(), report))
}

/// Everything up to one finished module, whose images are still outside it.
fn build<'c>(
    context: &'c Context,
    groups: &[Group],
    options: &Options,
    report: &mut Report,
) -> Result<(Ir<'c>, Vec<Embedded>)> {
    if options.priority.is_some_and(|priority| priority > MAX_PRIORITY) {
        return Err(Error::Usage(Diagnostic::new(format!("the priority can be at most {MAX_PRIORITY}"))));
    }
    let hosts = report.time("load", || load(context, groups, options))?;
    let names: Vec<_> = hosts.iter().flat_map(Hosts::names).collect();
    let _activity = Activity::new(format!("process {}", names.join(", ")));

    let mut states = report.time("scan", || scan(hosts, groups, options))?;
    report.time("read", || read(&mut states, options))?;
    if !options.no_check {
        let warnings = report.time("check", || check(&states))?;
        report.warnings.extend(warnings);
    }
    let (ir, embedded, warnings) = report.time("rewrite", || rewrite(context, states, options))?;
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

fn load<'c, 'g>(context: &'c Context, groups: &'g [Group], options: &Options) -> Result<Vec<Hosts<'c, 'g>>> {
    groups.iter().map(|group| load::hosts(context, group, options)).collect()
}

fn scan<'c, 'g>(
    hosts: Vec<Hosts<'c, 'g>>,
    groups: &'g [Group],
    options: &Options,
) -> Result<Vec<GroupState<'c, 'g>>> {
    hosts.into_iter().zip(groups).map(|(hosts, group)| GroupState::scan(hosts, group, options)).collect()
}

fn read(states: &mut [GroupState<'_, '_>], options: &Options) -> Result<()> {
    let jobs = options.job_count();
    let jobs_each = jobs.div_ceil(states.len().max(1));
    let requests = states.iter().map(GroupState::request).enumerate().collect();
    let devices = parallel::map(jobs, requests, |(number, request)| {
        request.fulfil(&Tools::new(options, number, jobs_each))
    })?;
    let exemptions = Exemptions::new(&options.allow_missing);
    states.iter_mut().zip(devices).try_for_each(|(state, device)| state.accept(device, &exemptions))
}

/// Returns warnings.
fn check(states: &[GroupState<'_, '_>]) -> Result<Vec<Diagnostic>> {
    let mut findings = Findings::default();
    states.iter().for_each(|state| findings.add(state.check()));
    findings.into_result()
}

/// Returns the linked units, what to embed in them, and warnings.
fn rewrite<'c>(
    context: &'c Context,
    states: Vec<GroupState<'c, '_>>,
    options: &Options,
) -> Result<(Ir<'c>, Vec<Embedded>, Vec<Diagnostic>)> {
    let (mut units, mut modules, mut contents) = (Vec::new(), Vec::new(), Vec::new());
    for (number, state) in states.into_iter().enumerate() {
        let (irs, module, bytes) = state.rewrite(context, number, options)?;
        units.extend(irs);
        modules.push(module);
        contents.push(bytes);
    }
    let mut units = units.into_iter();
    let mut ir = units.next().ok_or_else(|| Error::Usage(Diagnostic::new("there is no input")))?;
    let mut warnings: Vec<_> = ir.link(units.collect())?.into_iter().map(Diagnostic::new).collect();
    warnings.extend(rewrite::finish(&mut ir, &modules, options)?);

    let embed = |(module, contents): (_, Option<_>)| Embedded::of(&ir, module, contents?);
    let embedded: Vec<_> = modules.iter().zip(contents).filter_map(embed).collect();
    Embedded::protect(&ir, &embedded);
    if cfg!(debug_assertions) {
        ir.verify()?;
    }
    Ok((ir, embedded, warnings))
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
