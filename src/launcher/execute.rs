//! Runs a plan's steps side by side, each as soon as its inputs exist, and reports in plan order.

use super::device_code::DeviceFile;
use super::job::Job;
use super::link_line::LinkLine;
use super::plan::{Plan, Step, Work};
use super::transcript::Transcript;
use super::{exit_code, header};
use crate::api::Link;
use crate::driver::Group;
use crate::image::Arch;
use crate::support::blob::Blob;
use crate::support::cleanup::Scratch;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::input::Input;
use crate::support::jobs::Jobs;
use crate::support::{console, jobs, output, process};
use crate::{device, llvm};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::{ExitCode, ExitStatus, Output};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

enum Outcome {
    Done(Vec<Diagnostic>),
    Ran(Output),
    Failed(Error),
    Skipped,
}

impl Outcome {
    fn is_success(&self) -> bool {
        matches!(self, Self::Done(_)) || matches!(self, Self::Ran(output) if output.status.success())
    }
}

pub fn run(plan: &Plan, jobs: &Jobs, scratch: &Scratch) -> Result<ExitCode> {
    let _ = io::stderr().write_all(&plan.messages);
    console::warnings(&plan.warnings);
    llvm::set_llvm_options(&plan.llvm_options);

    let prerequisites = prerequisites(&plan.steps);
    let outcomes: Vec<OnceLock<Outcome>> = plan.steps.iter().map(|_| OnceLock::new()).collect();
    let first_failure = AtomicUsize::new(usize::MAX);
    let attempt = |index: usize| {
        if !prerequisites[index].iter().all(|&earlier| outcomes[earlier].wait().is_success()) {
            return Outcome::Skipped;
        }
        let _slot = jobs.acquire();
        // Steps before a failed one still run, so that the report does not depend on timing.
        if index > first_failure.load(Ordering::Relaxed) {
            return Outcome::Skipped;
        }
        // Other steps would wait for ever on one that panics.
        let outcome = catch_unwind(AssertUnwindSafe(|| perform(&plan.steps[index], plan, jobs, scratch)))
            .unwrap_or_else(|_| Err(Diagnostic::new("stopped by the internal error above").into()))
            .unwrap_or_else(Outcome::Failed);
        if !outcome.is_success() {
            first_failure.fetch_min(index, Ordering::Relaxed);
        }
        outcome
    };

    jobs.while_waiting(|| {
        thread::scope(|scope| {
            for (index, outcome) in outcomes.iter().enumerate() {
                let work = move || drop(outcome.set(attempt(index)));
                if let Err(cause) =
                    thread::Builder::new().stack_size(jobs::STACK_BYTES).spawn_scoped(scope, work)
                {
                    let _ = outcome.set(Outcome::Failed(Error::io("start", "a thread")(cause)));
                }
            }
            let mut transcript = Transcript::new(scratch.path());
            let mut reports = plan.steps.iter().zip(&outcomes);
            let failure = reports.find_map(|(step, outcome)| report(step, outcome.wait(), &mut transcript));
            Ok(failure.unwrap_or(ExitCode::SUCCESS))
        })
    })
}

/// For each step, the steps that must succeed before it.
fn prerequisites(steps: &[Step]) -> Vec<Vec<usize>> {
    let files: Vec<_> = steps.iter().map(|step| reads_and_writes(&step.work)).collect();
    let mut writers = HashMap::new();
    for (index, (_, writes)) in files.iter().enumerate() {
        for file in writes {
            writers.entry(*file).or_insert(index);
        }
    }
    let for_step = |(index, (reads, writes)): (usize, &(Vec<&OsStr>, Vec<&OsStr>))| {
        // The linker needs everything, and a tool such as objcopy changes a file in place.
        if writes.is_empty() {
            return (0..index).collect();
        }
        // Only an object can wait for a later step. To others, a later writer is a coincidence: /dev/null.
        let counts = |writer: &usize| *writer < index || matches!(steps[index].work, Work::Object { .. });
        reads.iter().filter_map(|file| writers.get(file).copied()).filter(counts).collect()
    };
    files.iter().enumerate().map(for_step).collect()
}

fn reads_and_writes(work: &Work) -> (Vec<&OsStr>, Vec<&OsStr>) {
    match work {
        Work::Run(job) => {
            let input_words = if job.is_cc1() { job.arguments.len() - 1 } else { 0 };
            let embedded = job.joined("-fembed-offload-object=");
            let reads = job.files().skip(input_words).chain(embedded).collect();
            (reads, job.outputs().chain(job.value("-dependency-file")).collect())
        }
        Work::Dependencies { draft: input, output } | Work::DeviceCode { bitcode: input, output, .. } => {
            (vec![input.as_ref()], vec![output.as_ref()])
        }
        Work::Object { bitcode, devices, output, .. } => {
            let devices = devices.iter().map(|device| device.path.as_ref());
            (devices.chain([bitcode.as_ref()]).collect(), vec![output.as_ref()])
        }
        Work::HostLink(_) => (Vec::new(), Vec::new()),
    }
}

fn perform(step: &Step, plan: &Plan, jobs: &Jobs, scratch: &Scratch) -> Result<Outcome> {
    let open = |path: &Path, name: &str| Ok::<_, Error>(Blob::open(path)?.renamed(name));
    let run = |job: &Job| process::run(&mut job.command(scratch)?, plan.options.verbose).map(Outcome::Ran);
    let device_name = |architecture: &str| format!("{} ({architecture})", step.source);
    match &step.work {
        Work::Run(job) => return run(job),
        Work::HostLink(job) => {
            return run(&LinkLine::read(job, jobs)?.complete(&plan.options, jobs, scratch)?);
        }
        Work::Dependencies { draft, output } => header::publish_dependencies(draft, output)?,
        Work::DeviceCode { bitcode, architecture, options, output } => {
            let ir = open(bitcode, &device_name(architecture))?;
            let unknown =
                || Diagnostic::new(format!("{}: fatlink does not know this GPU architecture", ir.name()));
            let architecture = Arch::parse(architecture).ok_or_else(unknown)?;
            output::write(output, &device::to_machine_code(&ir, &architecture, options)?.into())?;
        }
        Work::Object { bitcode, devices, sources, options, output } => {
            output::refuse_if_input(output, [Path::new(&step.source)].into_iter())?;
            let device = |DeviceFile { path, architecture }: &DeviceFile| {
                let input =
                    Input::blob(open(path, &device_name(architecture.as_deref().unwrap_or("device code")))?);
                Ok(architecture.iter().fold(input, |input, name| input.for_arch(name)))
            };
            let group = Group {
                hosts: vec![Input::blob(open(bitcode, &step.source)?)],
                devices: devices.iter().map(device).collect::<Result<_>>()?,
                device_sources: sources.iter().map(device).collect::<Result<_>>()?,
            };
            return Ok(Outcome::Done(
                Link::new(options.clone()).group(group).write_within(output, jobs)?.warnings,
            ));
        }
    }
    Ok(Outcome::Done(Vec::new()))
}

/// Prints what a step had to say, and gives the exit code if it failed.
fn report(step: &Step, outcome: &Outcome, transcript: &mut Transcript) -> Option<ExitCode> {
    match outcome {
        Outcome::Skipped => {}
        Outcome::Done(warnings) => console::warnings(warnings),
        Outcome::Failed(error) => {
            console::error(error);
            return Some(ExitCode::FAILURE);
        }
        Outcome::Ran(output) => {
            let _ = io::stdout().write_all(&output.stdout);
            let _ = io::stderr().write_all(&transcript.edit(&output.stderr, &step.source));
            if !output.status.success() {
                explain_failure(step, output.status);
                return Some(exit_code(output.status));
            }
        }
    }
    None
}

fn explain_failure(step: &Step, status: ExitStatus) {
    let (Work::Run(job) | Work::HostLink(job)) = &step.work else { return };
    if job.is_cc1() && status.code() == Some(1) {
        return;
    }
    let subject = if step.source.is_empty() { String::new() } else { format!(" on {}", step.source) };
    console::error(&Error::Tool(vec![Diagnostic::new(format!("{} failed{subject} ({status})", job.tool()))]));
}
