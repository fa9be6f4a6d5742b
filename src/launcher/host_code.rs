//! The step that registers a unit's host IR, and has its code generated.

use super::device_code::DeviceFile;
use super::job::Job;
use super::overlay::{self, First};
use super::{cc1, older_clang, reuse};
use crate::driver::{self, Group, Report};
use crate::emit::Draft;
use crate::options::{Emit, Options};
use crate::support::blob::{Blob, Pieces};
use crate::support::cleanup::Scratch;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::input::Input;
use crate::support::jobs::Jobs;
use crate::support::{output, process};
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// A head start costs a second registration, which a short run of ptxas would not repay.
const SHORT_ASSEMBLY: Duration = Duration::from_millis(100);

pub struct HostCode {
    /// The user's file.
    pub source: String,
    /// clang's job, of which an earlier step has run the first part.
    pub whole: Job,
    /// What that has written. Further temporary files are named after it.
    pub bitcode: PathBuf,
    /// What the second part writes.
    pub compiled: PathBuf,
    pub generator: Generator,
    pub devices: Vec<DeviceFile>,
    pub device_sources: Vec<DeviceFile>,
    /// What ptxas makes of those.
    pub cubins: Vec<PathBuf>,
    pub head_start: Mutex<Option<HeadStart>>,
}

/// clang's run on IR that was registered against the PTX.
pub struct HeadStart {
    bitcode: Vec<u8>,
    ran: Output,
}

/// Who generates the host's machine code.
#[derive(Clone, Copy, PartialEq)]
pub enum Generator {
    Clang,
    Fatlink,
}

pub struct Finished {
    pub warnings: Vec<Diagnostic>,
    /// The run of clang whose messages and status count. If it has failed, nothing is written.
    pub clang: Option<Output>,
}

impl HostCode {
    pub fn run(&self, options: &Options, jobs: &Jobs, scratch: &Scratch) -> Result<Finished> {
        let destination = self.whole.output();
        output::refuse_if_input(&destination, [Path::new(&self.source)].into_iter())?;
        let discarded = cc1::for_diagnostics(&self.whole, &self.temporary("discarded"));
        let explain = || process::run(&mut discarded.command(scratch)?, options.verbose);
        let (contents, finished) = match self.generator {
            Generator::Clang => self.through_clang(options, jobs, scratch, explain)?,
            Generator::Fatlink => self.through_fatlink(options, jobs, explain)?,
        };
        if finished.clang.as_ref().is_none_or(|clang| clang.status.success()) {
            output::write(&destination, &contents)?;
        }
        Ok(finished)
    }

    fn through_clang(
        &self,
        options: &Options,
        jobs: &Jobs,
        scratch: &Scratch,
        explain: impl Fn() -> Result<Output>,
    ) -> Result<(Pieces, Finished)> {
        let (draft, report) = self.draft(&self.devices, options, jobs)?;
        let head_start = self.head_start.lock().ok().and_then(|mut early| early.take());
        let mut ran = match head_start.filter(|early| early.bitcode == draft.bitcode) {
            Some(early) => early.ran,
            None => self.compile(&draft, options, scratch)?,
        };
        if !ran.stderr.is_empty() || cc1::writes_reports(&self.whole) {
            let explained = explain()?;
            if ran.status.success() || !explained.status.success() {
                ran = explained;
            }
        }
        let mut contents = Pieces::default();
        if ran.status.success() {
            contents = draft.complete(Blob::open(&self.compiled)?.contents()?.into_owned());
            let new_dwarf = self.temporary("dwo");
            if let Some(path) = self.whole.value("-split-dwarf-output").filter(|_| new_dwarf.exists()) {
                output::write(path.as_ref(), &Blob::open(&new_dwarf)?.into())?;
            }
        }
        Ok((contents, Finished { warnings: report.warnings, clang: Some(ran) }))
    }

    /// Generates the host's code on an idle core while ptxas runs. The PTX nearly always leads to the same
    /// IR as the cubins will; `run` compares the two, and meets again any error that is met here.
    pub fn start_early(&self, options: &Options, jobs: &Jobs, scratch: &Scratch) {
        let (start, is_assembled) = (Instant::now(), || self.cubins.iter().all(|cubin| cubin.exists()));
        jobs.while_waiting(|| {
            while !is_assembled() && start.elapsed() < SHORT_ASSEMBLY {
                std::thread::sleep(SHORT_ASSEMBLY / 20);
            }
        });
        if !is_assembled()
            && jobs.fit_the_machine()
            && let Ok((draft, _)) = self.draft(&self.device_sources, options, jobs)
            && let Ok(ran) = self.compile(&draft, options, scratch)
            && let Ok(mut head_start) = self.head_start.lock()
        {
            *head_start = Some(HeadStart { bitcode: draft.bitcode, ran });
        }
    }

    fn draft(&self, devices: &[DeviceFile], options: &Options, jobs: &Jobs) -> Result<(Draft, Report)> {
        let options = Options { keep_stubs: true, ..options.clone() };
        driver::draft(self.group(devices)?, &options, jobs, cc1::makes_plain_object(&self.whole))
    }

    fn compile(&self, draft: &Draft, options: &Options, scratch: &Scratch) -> Result<Output> {
        let mut rest = cc1::from_optimiser(&self.whole, &self.show_as_input(&draft.bitcode)?, &self.compiled);
        // An earlier object that stays must keep the file that belongs to it.
        if rest.take("-split-dwarf-output").is_some() {
            rest.add(["-split-dwarf-output".as_ref(), self.temporary("dwo").as_path()]);
        }
        reuse::host_compile(&self.whole, &rest, draft, options, scratch)
    }

    fn through_fatlink(
        &self,
        options: &Options,
        jobs: &Jobs,
        explain: impl Fn() -> Result<Output>,
    ) -> Result<(Pieces, Finished)> {
        let options = Options { codegen: older_clang::settings(&self.whole), ..options.clone() };
        let (form, mut contents) = (cc1::form(&self.whole).unwrap_or(Emit::Object), Pieces::default());
        let mut report = driver::write(&[self.group(&self.devices)?], &options, jobs, form, |written| {
            contents = written.clone();
            Ok(())
        })?;
        // Only clang can apply its options to the code generator's warnings and remarks.
        let is_explained = report.generator_warnings > 0 || self.whole.joined("-Rpass").is_some();
        report.warnings.truncate(report.warnings.len() - report.generator_warnings);
        Ok((contents, Finished { warnings: report.warnings, clang: is_explained.then(explain).transpose()? }))
    }

    fn group(&self, devices: &[DeviceFile]) -> Result<Group> {
        let open = |path: &Path, name: &str| Ok::<_, Error>(Input::blob(Blob::open(path)?.renamed(name)));
        let device = |DeviceFile { path, architecture }: &DeviceFile| {
            let input = open(path, &format!("{} (device code)", self.source))?;
            Ok(architecture.iter().fold(input, |input, arch| input.for_arch(&arch.to_string())))
        };
        Ok(Group {
            is_fresh: true,
            hosts: vec![open(&self.bitcode, &self.source)?],
            devices: devices.iter().map(device).collect::<Result<_>>()?,
            device_sources: self.device_sources.iter().map(device).collect::<Result<_>>()?,
        })
    }

    fn temporary(&self, extension: &str) -> PathBuf {
        self.bitcode.with_extension(extension)
    }

    /// Writes a file for `-ivfsoverlay`, with which clang reads this bitcode in the place of the job's input.
    fn show_as_input(&self, bitcode: &[u8]) -> Result<PathBuf> {
        let (registered, overlay) = (self.temporary("registered"), self.temporary("yaml"));
        let folder = self.whole.value("-working-directory").unwrap_or_default();
        std::fs::write(&registered, bitcode).map_err(Error::io("write", registered.display()))?;
        overlay::write(
            &overlay,
            First::Overlay,
            &[(&Path::new(folder).join(self.whole.input()), &registered)],
        )?;
        Ok(overlay)
    }
}
