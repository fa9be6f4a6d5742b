//! Puts fatlink's steps among clang's jobs.
//!
//! ```text
//! clang    device cc1 > ptxas or lld > fatbinary or bundler > host cc1 > object
//!
//! fatlink  device cc1 to IR > mark managed, generate code > ptxas or lld > fatbinary or bundler \
//!          host cc1 to IR -------------------------------------------------------------------- link > object
//! ```
//!
//! clang's tools run unchanged, so their options keep their effect.

use super::codegen;
use super::device_code::{DeviceCode, DeviceFile};
use super::header::Header;
use super::job::Job;
use super::job_list::{JobList, JobNode, Side};
use super::request::Request;
use crate::options::{Emit, Options};
use crate::support::cleanup::Scratch;
use crate::support::error::{Diagnostic, Result};
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub struct Plan {
    /// In the order in which their messages are shown.
    pub steps: Vec<Step>,
    pub options: Options,
    /// The `-mllvm` options of all GPU compiles.
    pub llvm_options: Vec<String>,
    pub messages: Vec<u8>,
    pub warnings: Vec<Diagnostic>,
}

pub struct Step {
    /// The user's file that this step works on.
    pub source: String,
    pub work: Work,
}

pub enum Work {
    Run(Job),
    Dependencies {
        draft: PathBuf,
        output: PathBuf,
    },
    DeviceCode {
        bitcode: PathBuf,
        architecture: String,
        options: Options,
        output: PathBuf,
    },
    Object {
        bitcode: PathBuf,
        devices: Vec<DeviceFile>,
        sources: Vec<DeviceFile>,
        options: Options,
        output: PathBuf,
    },
    HostLink(Job),
}

impl Plan {
    /// Gives nothing unless the jobs make host code that holds device code.
    pub fn new(
        job_list: JobList,
        request: &Request,
        options: &Options,
        scratch: &Scratch,
    ) -> Result<Option<Self>> {
        let mut jobs = job_list.jobs;
        let linker = if request.links { jobs.pop().map(|last| last.job) } else { None };
        let Some(host) = jobs.iter().find(|node| node.finishes(Side::Host)) else { return Ok(None) };
        let mut options = options.clone();
        options.rdc = jobs.iter().any(|node| node.side.is_some() && node.job.has("-fgpu-rdc"));
        options.verbose |= request.job.has("-v");
        options.cuda_path = options.cuda_path.or_else(|| toolkit(&jobs));
        let DeviceCode { by_source: devices, packaging, final_names } = DeviceCode::find(&jobs, options.rdc);
        if codegen::form(&host.job).is_none() || host.source == "-" || !devices.contains_key(&host.source) {
            return Ok(None);
        }
        if options.rdc && jobs.iter().any(|node| node.job.has("-fopenmp-is-target-device")) {
            let message =
                format!("{}: OpenMP offloading cannot be combined with -fgpu-rdc", host.source.display());
            return Err(Diagnostic::new(message)
                .help("move the target regions to a source of their own")
                .into());
        }

        let plan = Self {
            steps: Vec::new(),
            llvm_options: llvm_options(&jobs),
            messages: job_list.messages,
            warnings: codegen::warnings(&host.job).collect(),
            options,
        };
        let linker = linker.map(|mut linker| {
            let gone: HashSet<_> = packaging.iter().flat_map(|&index| jobs[index].job.outputs()).collect();
            linker.arguments.retain(|argument| !gone.contains(argument.as_os_str()));
            Step { source: String::new(), work: Work::HostLink(linker) }
        });
        jobs.iter_mut().for_each(|node| node.job.rename_files(|file| final_names.get(file)));
        let mut planner = Planner {
            plan,
            devices,
            device_sources: HashMap::new(),
            scratch,
            header: Header::write(scratch)?,
            colour: request.wants_colour(),
        };
        (0..jobs.len())
            .filter(|index| !packaging.contains(index))
            .for_each(|index| planner.add(&jobs, index));
        planner.plan.steps.extend(linker);
        Ok(Some(planner.plan))
    }
}

fn toolkit(jobs: &[JobNode]) -> Option<PathBuf> {
    let ptxas = jobs.iter().find(|node| node.job.is_ptxas())?;
    Some(Path::new(&ptxas.job.program).parent()?.parent()?.to_owned())
}

fn llvm_options(jobs: &[JobNode]) -> Vec<String> {
    let mut seen = HashSet::new();
    let options = jobs.iter().filter(|node| node.side.is_some()).flat_map(|node| node.job.values("-mllvm"));
    options
        .filter(|option| seen.insert(*option))
        .map(|option| option.to_string_lossy().into_owned())
        .collect()
}

struct Planner<'a> {
    plan: Plan,
    devices: HashMap<OsString, Vec<DeviceFile>>,
    /// The IR that each source's device code is generated from.
    device_sources: HashMap<OsString, Vec<DeviceFile>>,
    scratch: &'a Scratch,
    header: Header,
    colour: bool,
}

impl Planner<'_> {
    fn add(&mut self, jobs: &[JobNode], index: usize) {
        let node = &jobs[index];
        let mut job = node.job.clone();
        if job.is_cc1() && self.colour {
            job.add(["-fcolor-diagnostics"]);
        }
        let mut after = Vec::new();
        if let Some(side) = node.side {
            let temporary = self.scratch.path().join(format!("{index}-ir"));
            after.extend(self.adapt_front_end(&mut job, side, &temporary));
            if !node.is_continued {
                after.extend(self.replace_back_end(&mut job, side, node, &temporary));
            }
        }
        let source = node.source.to_string_lossy();
        let work = [Work::Run(job)].into_iter().chain(after);
        self.plan.steps.extend(work.map(|work| Step { source: source.to_string(), work }));
    }

    fn adapt_front_end(&self, job: &mut Job, side: Side, temporary: &Path) -> Option<Work> {
        job.take("-fcuda-include-gpubinary");
        if self.plan.options.rdc {
            job.remove_starting_with("-fembed-offload-object=");
        }
        if job.value("-x").is_some_and(|language| language == "cuda" || language == "hip") {
            self.header.include_in(job);
        }
        let output = job.take("-dependency-file");
        if side == Side::Device {
            // clang has every compile write these, and keeps the last, which is the host's.
            job.take("-serialize-diagnostic-file");
            job.take("-header-include-file");
            return None;
        }
        let (output, draft) = (output?.into(), temporary.with_extension("d"));
        job.add(["-dependency-file".as_ref(), draft.as_path()]);
        Some(Work::Dependencies { draft, output })
    }

    fn replace_back_end(
        &mut self,
        job: &mut Job,
        side: Side,
        node: &JobNode,
        temporary: &Path,
    ) -> Option<Work> {
        let (form, output, bitcode) = (codegen::form(job), job.output(), temporary.with_extension("bc"));
        let options = Options { emit: form, codegen: codegen::settings(job), ..self.plan.options.clone() };
        if side == Side::Device && options.rdc && form != Some(Emit::Assembly) {
            return None;
        }
        codegen::stop_at_bitcode(job, &bitcode);
        if side == Side::Device {
            let file = DeviceFile { path: bitcode.clone(), architecture: Some(node.architecture.clone()) };
            self.device_sources.entry(node.source.clone()).or_default().push(file);
            return Some(Work::DeviceCode {
                bitcode,
                architecture: node.architecture.clone(),
                options,
                output,
            });
        }
        let devices = self.devices.remove(&node.source).unwrap_or_default();
        let sources = self.device_sources.remove(&node.source).unwrap_or_default();
        Some(Work::Object { bitcode, devices, sources, options, output })
    }
}
