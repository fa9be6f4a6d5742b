//! Puts fatlink's steps among clang's jobs.
//!
//! ```text
//! clang    device cc1 > ptxas or lld > fatbinary or bundler > host cc1 > object
//!
//! fatlink  device cc1 to IR > mark managed, generate code > ptxas or lld > fatbinary or bundler \
//!          host cc1 to IR -------------------------------------------------------------------- link > object
//! ```
//!
//! clang's tools run unchanged, so their options keep their effect. Under `-fgpu-rdc` its packaging
//! jobs are left out, and the link takes the cubins or the device IR.

use super::codegen;
use super::header::Header;
use super::job::Job;
use super::listing::{Listed, Listing, Side};
use super::request::Request;
use crate::cleanup::Scratch;
use crate::error::{Diagnostic, Result};
use crate::options::{Emit, Options};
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
    Dependencies { draft: PathBuf, output: PathBuf },
    DeviceCode { bitcode: PathBuf, architecture: String, options: Options, output: PathBuf },
    Object { bitcode: PathBuf, devices: Vec<DeviceFile>, options: Options, output: PathBuf },
    Link(Job),
}

pub struct DeviceFile {
    pub path: PathBuf,
    /// Set for IR, which does not always name its architecture.
    pub architecture: Option<String>,
}

/// What is known of one GPU source.
#[derive(Default)]
struct Unit {
    devices: Vec<DeviceFile>,
    /// Where a packaging job that is left out would have put the finished object.
    output: Option<PathBuf>,
}

impl Plan {
    /// Gives nothing unless the jobs make host code that holds device code.
    pub fn new(
        listing: Listing,
        request: &Request,
        options: &Options,
        scratch: &Scratch,
    ) -> Result<Option<Self>> {
        let mut jobs = listing.jobs;
        let linker = if request.links { jobs.pop().map(|last| last.job) } else { None };
        let Some(host) = jobs.iter().find(|listed| listed.finishes(Side::Host)) else { return Ok(None) };
        let mut options = options.clone();
        options.rdc = jobs.iter().any(|listed| listed.side.is_some() && listed.job.has("-fgpu-rdc"));
        options.verbose |= request.job.has("-v");
        options.cuda_path = options.cuda_path.or_else(|| toolkit(&jobs));
        let packaging = if options.rdc { packaging_jobs(&jobs) } else { HashSet::new() };
        let units = units(&jobs, &packaging);
        if codegen::form(&host.job).is_none() || host.source == "-" || !units.contains_key(&host.source) {
            return Ok(None);
        }
        if options.rdc && jobs.iter().any(|listed| listed.job.has("-fopenmp-is-target-device")) {
            let message =
                format!("{}: OpenMP offloading cannot be combined with -fgpu-rdc", host.source.display());
            return Err(Diagnostic::new(message)
                .help("move the target regions to a source of their own")
                .into());
        }

        let plan = Self {
            steps: Vec::new(),
            llvm_options: llvm_options(&jobs),
            messages: listing.messages,
            warnings: codegen::warnings(&host.job).collect(),
            options,
        };
        let linker = linker.map(|mut linker| {
            let gone: HashSet<_> = packaging.iter().flat_map(|&index| jobs[index].job.outputs()).collect();
            linker.arguments.retain(|argument| !gone.contains(argument.as_os_str()));
            Step { source: String::new(), work: Work::Link(linker) }
        });
        let mut planner =
            Planner { plan, units, scratch, header: Header::write(scratch)?, colour: request.wants_colour() };
        (0..jobs.len())
            .filter(|index| !packaging.contains(index))
            .for_each(|index| planner.add(&jobs, index));
        planner.plan.steps.extend(linker);
        Ok(Some(planner.plan))
    }
}

fn is_ptxas(job: &Job) -> bool {
    job.has("--gpu-name")
}

fn toolkit(jobs: &[Listed]) -> Option<PathBuf> {
    let ptxas = jobs.iter().find(|listed| is_ptxas(&listed.job))?;
    Some(Path::new(&ptxas.job.program).parent()?.parent()?.to_owned())
}

fn llvm_options(jobs: &[Listed]) -> Vec<String> {
    let mut seen = HashSet::new();
    let options =
        jobs.iter().filter(|listed| listed.side.is_some()).flat_map(|listed| listed.job.values("-mllvm"));
    options
        .filter(|option| seen.insert(*option))
        .map(|option| option.to_string_lossy().into_owned())
        .collect()
}

/// The jobs that wrap up or link relocatable device code.
fn packaging_jobs(jobs: &[Listed]) -> HashSet<usize> {
    let mut packaging = HashSet::new();
    for (index, listed) in jobs.iter().enumerate().filter(|(_, listed)| listed.side.is_none()) {
        let is_device_code = |input: &usize| packaging.contains(input) || is_device_compile(&jobs[*input]);
        // HIP's assembler job names the bundle only inside its source.
        let embeds_bundle =
            listed.job.files().any(|file| Path::new(file).extension().is_some_and(|it| it == "mcin"));
        if !is_ptxas(&listed.job) && listed.inputs.iter().any(is_device_code) || embeds_bundle {
            packaging.insert(index);
        }
    }
    packaging
}

fn is_device_compile(listed: &Listed) -> bool {
    listed.side == Some(Side::Device) || is_ptxas(&listed.job)
}

fn output_of(job: &Job) -> PathBuf {
    job.outputs().next().unwrap_or_default().into()
}

fn units(jobs: &[Listed], packaging: &HashSet<usize>) -> HashMap<OsString, Unit> {
    let mut units: HashMap<OsString, Unit> = HashMap::new();
    for (index, listed) in jobs.iter().enumerate() {
        if !packaging.contains(&index) {
            if let Some(image) = listed.job.value("-fcuda-include-gpubinary").filter(|_| packaging.is_empty())
            {
                let devices = vec![DeviceFile { path: image.into(), architecture: None }];
                units.insert(listed.source.clone(), Unit { devices, output: None });
            }
            continue;
        }
        for input in
            listed.inputs.iter().filter(|input| !packaging.contains(input)).map(|&input| &jobs[input])
        {
            let unit = units.entry(input.source.clone()).or_default();
            let path = output_of(&input.job);
            match (input.side, codegen::form(&input.job)) {
                // PTX, which ptxas has made a cubin of.
                (Some(Side::Device), Some(Emit::Assembly)) => {}
                (Some(Side::Device), _) => {
                    unit.devices.push(DeviceFile { path, architecture: Some(input.architecture.clone()) })
                }
                (None, _) if is_ptxas(&input.job) => {
                    unit.devices.push(DeviceFile { path, architecture: None })
                }
                _ => unit.output = Some(output_of(&listed.job)),
            }
        }
    }
    units
}

struct Planner<'a> {
    plan: Plan,
    units: HashMap<OsString, Unit>,
    scratch: &'a Scratch,
    header: Header,
    colour: bool,
}

impl Planner<'_> {
    fn add(&mut self, jobs: &[Listed], index: usize) {
        let listed = &jobs[index];
        let mut job = listed.job.clone();
        if job.is_cc1() && self.colour {
            job.add(["-fcolor-diagnostics"]);
        }
        let mut after = Vec::new();
        if let Some(side) = listed.side {
            let temporary = self.scratch.path().join(format!("{index}-ir"));
            after.extend(self.adapt_front_end(&mut job, side, &temporary));
            if !listed.is_continued {
                after.extend(self.replace_back_end(&mut job, side, listed, &temporary));
            }
        }
        let source = listed.source.to_string_lossy();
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
        listed: &Listed,
        temporary: &Path,
    ) -> Option<Work> {
        let (form, output, bitcode) = (codegen::form(job), output_of(job), temporary.with_extension("bc"));
        let options = Options { emit: form, codegen: codegen::settings(job), ..self.plan.options.clone() };
        if side == Side::Device && options.rdc && form != Some(Emit::Assembly) {
            return None;
        }
        codegen::stop_at_bitcode(job, &bitcode);
        if side == Side::Device {
            return Some(Work::DeviceCode {
                bitcode,
                architecture: listed.architecture.clone(),
                options,
                output,
            });
        }
        let unit = self.units.remove(&listed.source).unwrap_or_default();
        Some(Work::Object { bitcode, devices: unit.devices, options, output: unit.output.unwrap_or(output) })
    }
}
