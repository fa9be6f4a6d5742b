//! Runs a plan's steps side by side, each as soon as its inputs exist, and reports in plan order.

use super::exit_code;
use super::front_end::FrontEnd;
use super::host_code::Finished;
use super::job::Job;
use super::link_line::LinkLine;
use super::plan::{Plan, Step, Work};
use super::transcript::Transcript;
use crate::cache::{Kind, Tool};
use crate::llvm;
use crate::support::cleanup::Scratch;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::jobs::Jobs;
use crate::support::{console, jobs, process};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{ExitCode, ExitStatus, Output};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

enum Outcome {
    /// fatlink's warnings, and the run of a tool.
    Done(Vec<Diagnostic>, Option<Output>),
    Failed(Error),
    Skipped,
}

impl Outcome {
    fn is_success(&self) -> bool {
        matches!(self, Self::Done(_, ran) if ran.as_ref().is_none_or(|ran| ran.status.success()))
    }
}

/// `command` is the user's own.
pub fn run(plan: &Plan, command: &Job, jobs: &Jobs, scratch: &Scratch) -> Result<ExitCode> {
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
        let outcome =
            catch_unwind(AssertUnwindSafe(|| perform(&plan.steps[index], plan, command, jobs, scratch)))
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
    let mut writers: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, (_, writes)) in files.iter().enumerate() {
        writes.iter().for_each(|file| writers.entry(*file).or_default().push(index));
    }
    let for_step = |(index, (reads, writes)): (usize, &(Vec<&OsStr>, Vec<&OsStr>))| {
        // The linker needs everything, and a tool such as objcopy changes a file in place.
        if writes.is_empty() {
            return (0..index).collect();
        }
        // To clang's own jobs a later writer is a coincidence: /dev/null.
        let is_clangs = matches!(steps[index].work, Work::Run(_) | Work::FrontEnd { .. } | Work::Assemble(_));
        let counts = |&writer: &usize| writer < index || writer > index && !is_clangs;
        reads.iter().filter_map(|file| writers.get(file)).flatten().copied().filter(counts).collect()
    };
    files.iter().enumerate().map(for_step).collect()
}

fn reads_and_writes(work: &Work) -> (Vec<&OsStr>, Vec<&OsStr>) {
    match work {
        Work::Run(job) | Work::FrontEnd { job, .. } | Work::Assemble(job) => {
            let input_words = if job.is_cc1() && job.has("-x") { job.arguments.len() - 1 } else { 0 };
            let embedded = job.joined("-fembed-offload-object=");
            let reads = job.files().skip(input_words).chain(embedded).collect();
            (reads, job.outputs().chain(job.value("-dependency-file")).collect())
        }
        Work::Dependencies(file) => {
            let drafts = file.device_drafts.iter().chain([&file.draft]);
            (drafts.map(AsRef::as_ref).collect(), vec![file.output.as_ref()])
        }
        Work::Ptx(step) => (vec![step.ptx.as_ref(), step.host.as_ref()], vec![step.ptx.as_ref()]),
        Work::HeadStart(code) => {
            let ptx = code.device_sources.iter().map(|source| source.path.as_ref());
            (ptx.chain([code.bitcode.as_ref()]).collect(), vec![code.compiled.as_ref()])
        }
        Work::HostCode(code) => {
            // No object is written before ptxas has passed even PTX that is embedded alone.
            let devices =
                code.devices.iter().map(|device| &device.path).chain(&code.cubins).map(AsRef::as_ref);
            (
                devices.chain([code.bitcode.as_ref(), code.compiled.as_ref()]).collect(),
                code.whole.outputs().collect(),
            )
        }
        Work::HostLink(_) => (Vec::new(), Vec::new()),
    }
}

fn perform(step: &Step, plan: &Plan, command: &Job, jobs: &Jobs, scratch: &Scratch) -> Result<Outcome> {
    let verbose = plan.options.verbose;
    let run = |job: &Job| process::run(&mut job.command(scratch)?, verbose).map(Some);
    let ran = match &step.work {
        Work::Run(job) => run(job)?,
        &Work::FrontEnd { ref job, keeps_ir } => match plan.options.cache() {
            Some(cache) => Some(FrontEnd { job, keeps_ir, cache, scratch }.run()?),
            None => run(job)?,
        },
        Work::Assemble(job) => {
            let (command, output) = (job.command(scratch)?, job.output());
            let tool = Tool { command, kind: Kind::DeviceAssembly, output, temporary: scratch.path() };
            Some(tool.run(plan.options.cache(), verbose)?)
        }
        Work::HostLink(job) => {
            run(&LinkLine::read(job, jobs)?.complete(command, &plan.options, jobs, scratch)?)?
        }
        Work::Dependencies(file) => file.publish().map(|()| None)?,
        Work::Ptx(fix_up) => fix_up.run(&step.source, scratch, verbose)?,
        Work::HeadStart(code) => {
            code.start_early(&plan.options, jobs, scratch);
            None
        }
        Work::HostCode(code) => {
            let Finished { warnings, clang } = code.run(&plan.options, jobs, scratch)?;
            return Ok(Outcome::Done(warnings, clang));
        }
    };
    Ok(Outcome::Done(Vec::new(), ran))
}

/// Prints what a step had to say, and gives the exit code if it failed.
fn report(step: &Step, outcome: &Outcome, transcript: &mut Transcript) -> Option<ExitCode> {
    match outcome {
        Outcome::Skipped => {}
        Outcome::Done(warnings, None) => console::warnings(warnings),
        Outcome::Failed(error) => {
            console::error(error);
            return Some(ExitCode::FAILURE);
        }
        Outcome::Done(warnings, Some(output)) => {
            console::warnings(warnings);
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
    let job = match &step.work {
        Work::Run(job) | Work::FrontEnd { job, .. } | Work::Assemble(job) | Work::HostLink(job) => job,
        Work::HostCode(code) => &code.whole,
        Work::Dependencies(_) | Work::Ptx(_) | Work::HeadStart(_) => return,
    };
    if job.is_cc1() && status.code() == Some(1) {
        return;
    }
    let subject = if step.source.is_empty() { String::new() } else { format!(" on {}", step.source) };
    console::error(&Error::Tool(vec![Diagnostic::new(format!("{} failed{subject} ({status})", job.tool()))]));
}
