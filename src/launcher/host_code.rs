//! The step that registers a unit's host IR, and has its code generated.

use super::device_code::DeviceFile;
use super::job::Job;
use super::overlay::{self, First};
use super::{cc1, older_clang, reuse};
use crate::driver::{self, Group};
use crate::options::{Emit, Options};
use crate::support::blob::{Blob, Pieces};
use crate::support::cleanup::Scratch;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::input::Input;
use crate::support::jobs::Jobs;
use crate::support::{output, process};
use std::path::{Path, PathBuf};
use std::process::Output;

pub struct HostCode {
    /// The user's file.
    pub source: String,
    /// clang's job, of which an earlier step has run the first part.
    pub whole: Job,
    /// What that has written. Further temporary files are named after it.
    pub bitcode: PathBuf,
    pub generator: Generator,
    pub devices: Vec<DeviceFile>,
    pub device_sources: Vec<DeviceFile>,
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
        let run = |job: &Job| process::run(&mut job.command(scratch)?, options.verbose);
        let explain = || run(&cc1::for_diagnostics(&self.whole, &self.temporary("discarded")));
        let (contents, finished) = match self.generator {
            Generator::Clang => self.through_clang(options, jobs, scratch, run, explain)?,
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
        run: impl Fn(&Job) -> Result<Output>,
        explain: impl Fn() -> Result<Output>,
    ) -> Result<(Pieces, Finished)> {
        let options = Options { keep_stubs: true, ..options.clone() };
        let (draft, report) =
            driver::draft(self.group()?, &options, jobs, cc1::makes_plain_object(&self.whole))?;
        let (overlay, compiled) = (self.show_as_input(&draft.bitcode)?, self.temporary("compiled"));
        let mut rest = cc1::from_optimiser(&self.whole, &overlay, &compiled);
        // An earlier object that stays must keep the file that belongs to it.
        let (split_dwarf, new_dwarf) = (rest.take("-split-dwarf-output"), self.temporary("dwo"));
        if split_dwarf.is_some() {
            rest.add(["-split-dwarf-output".as_ref(), new_dwarf.as_path()]);
        }
        let mut ran = reuse::host_compile(&self.whole, &rest, &draft, options.cache(), scratch, run)?;
        if !ran.stderr.is_empty() || cc1::writes_reports(&self.whole) {
            let explained = explain()?;
            if ran.status.success() || !explained.status.success() {
                ran = explained;
            }
        }
        let mut contents = Pieces::default();
        if ran.status.success() {
            contents = draft.complete(Blob::open(&compiled)?.contents()?.into_owned());
            if let Some(path) = split_dwarf.filter(|_| new_dwarf.exists()) {
                output::write(path.as_ref(), &Blob::open(&new_dwarf)?.into())?;
            }
        }
        Ok((contents, Finished { warnings: report.warnings, clang: Some(ran) }))
    }

    fn through_fatlink(
        &self,
        options: &Options,
        jobs: &Jobs,
        explain: impl Fn() -> Result<Output>,
    ) -> Result<(Pieces, Finished)> {
        let options = Options { codegen: older_clang::settings(&self.whole), ..options.clone() };
        let (form, mut contents) = (cc1::form(&self.whole).unwrap_or(Emit::Object), Pieces::default());
        let mut report = driver::write(&[self.group()?], &options, jobs, form, |written| {
            contents = written.clone();
            Ok(())
        })?;
        // Only clang can apply its options to the code generator's warnings and remarks.
        let is_explained = report.generator_warnings > 0 || self.whole.joined("-Rpass").is_some();
        report.warnings.truncate(report.warnings.len() - report.generator_warnings);
        Ok((contents, Finished { warnings: report.warnings, clang: is_explained.then(explain).transpose()? }))
    }

    fn group(&self) -> Result<Group> {
        let open = |path: &Path, name: &str| Ok::<_, Error>(Input::blob(Blob::open(path)?.renamed(name)));
        let device = |DeviceFile { path, architecture }: &DeviceFile| {
            let input = open(path, &format!("{} (device code)", self.source))?;
            Ok(architecture.iter().fold(input, |input, arch| input.for_arch(&arch.to_string())))
        };
        Ok(Group {
            is_fresh: true,
            hosts: vec![open(&self.bitcode, &self.source)?],
            devices: self.devices.iter().map(device).collect::<Result<_>>()?,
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
