//! Runs a cc1 job that reads a GPU source, with what the cache can give it.

use super::job::Job;
use super::precompiled::{Chooser, Doubt, Precompiled};
use super::reuse::{self, DeviceCompile};
use super::{cc1, messages};
use crate::cache::{Cache, Kind, Reason};
use crate::support::blob::Blob;
use crate::support::cleanup::Scratch;
use crate::support::error::Result;
use crate::support::process;
use std::process::Output;

const FAILED: Reason = "the compile has failed with them";

pub struct FrontEnd<'a> {
    /// A whole device job, or a host job up to the optimiser.
    pub job: &'a Job,
    /// Whether the unit's output holds this side's IR.
    pub keeps_ir: bool,
    pub cache: &'a Cache,
    pub scratch: &'a Scratch,
}

impl FrontEnd<'_> {
    pub fn run(&self) -> Result<Output> {
        let Self { job, cache, scratch, .. } = *self;
        let headers = match (Chooser { job, cache, scratch }).choose() {
            Ok(headers) => headers,
            Err(reason) => {
                cache.count_miss(Kind::Headers, &reason);
                return self.without_headers();
            }
        };
        let doubt = match self.with_headers(&headers) {
            Ok(ran) => {
                cache.count_hit(Kind::Headers, headers.time_saved());
                return Ok(ran);
            }
            Err(doubt) => doubt,
        };
        cache.count_miss(Kind::Headers, doubt.reason);
        let ran = self.without_headers()?;
        if ran.status.success() {
            headers.settle(&doubt);
        }
        Ok(ran)
    }

    fn is_for_device(&self) -> bool {
        self.job.has("-fcuda-is-device")
    }

    fn device_compile(&self) -> DeviceCompile<'_> {
        DeviceCompile { job: self.job, cache: self.cache, scratch: self.scratch }
    }

    fn without_headers(&self) -> Result<Output> {
        if self.is_for_device() {
            match reuse::without_names(self.job).and_then(|_| self.device_compile().run(self.job, None)) {
                Ok((ran, _)) if ran.status.success() => return Ok(ran),
                Ok((ran, None)) if ran.status.code() == Some(1) => return Ok(ran),
                // A failure after the front end may be one to write the IR.
                Ok(_) => {}
                Err(reason) => self.cache.count_miss(Kind::DeviceCode, reason),
            }
        }
        process::run(&mut self.job.command(self.scratch)?, self.cache.verbose)
    }

    fn with_headers(&self, headers: &Precompiled<'_>) -> Result<Output, Doubt> {
        let (job, files) = headers.apply(self.job).map_err(|_| FAILED)?;
        let (ran, ir) = self.compile(&job, headers)?;
        let ir = ir.filter(|_| ran.status.success()).ok_or(FAILED)?;
        headers.check_way(self.job, &files)?;
        headers.examine(&ir, self.is_for_device(), self.keeps_ir)?;
        if let Some(draft) = self.job.value("-dependency-file") {
            headers.complete_dependencies(draft.as_ref()).map_err(|_| FAILED)?;
        }
        Ok(ran)
    }

    /// Also gives the front end's IR.
    fn compile(&self, job: &Job, headers: &Precompiled<'_>) -> Result<(Output, Option<Blob>), Reason> {
        if self.is_for_device() {
            let (ran, ir) = self.device_compile().run(job, Some(headers))?;
            return Ok((ran, ir.map(|text| Blob::new("device IR", text))));
        }
        let ran =
            job.command(self.scratch).and_then(|mut command| process::run(&mut command, self.cache.verbose));
        let ran = ran.map_err(|_| FAILED)?;
        let stderr = messages::with_count(headers.complete_messages(&ran.stderr)?, cc1::target_name(job));
        Ok((Output { stderr, ..ran }, Blob::open(&job.output()).ok()))
    }
}
