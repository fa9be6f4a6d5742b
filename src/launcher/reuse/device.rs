//! Reuses a GPU's code without splitting its compile.
//!
//! From IR, cc1 fuses other multiplies and adds than from the source, so the job has to run in one
//! piece. It is told to write its IR out before the first pass. fatlink waits for that file, and ends
//! the job if the cache has its code.

use super::{back_end_outputs, back_end_pragmas, back_end_settings, refuse_included_files};
use crate::cache::{Cache, Digest, Key, Kind, Product, Reason, Task};
use crate::launcher::job::Job;
use crate::launcher::precompiled::Precompiled;
use crate::launcher::{cc1, dependencies, messages};
use crate::support::cleanup::Scratch;
use crate::support::error::{Error, Result};
use crate::support::process::Watched;
use bstr::ByteSlice;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Output;
use std::time::Instant;

pub struct DeviceCompile<'a> {
    /// As it would run without the cache.
    pub job: &'a Job,
    pub cache: &'a Cache,
    pub scratch: &'a Scratch,
}

/// Where the job has been told to write.
struct Files {
    folder: Scratch,
    headers: PathBuf,
}

impl DeviceCompile<'_> {
    /// Runs `variant`, which is the job with these `headers` if there are any. Gives its diagnostics as the
    /// job's own would be, and its IR unless the front end has failed.
    pub fn run(
        &self,
        variant: &Job,
        headers: Option<&Precompiled>,
    ) -> Result<(Output, Option<Vec<u8>>), Reason> {
        const TROUBLE: Reason = "the compile cannot be watched";
        let complete = |text: &[u8]| match headers {
            Some(headers) => headers.complete_messages(text),
            None => Ok(messages::without_count(text)),
        };
        let start = || {
            let (variant, files) = Files::for_job(variant)?;
            Result::<_>::Ok((
                Watched::start(&mut variant.command(self.scratch)?, files.folder.path(), self.cache.verbose)?,
                files,
            ))
        };
        let (running, files) = start().map_err(|_| TROUBLE)?;
        running.wait_for_file();
        let (start, so_far, ir) = (Instant::now(), complete(&running.stderr_so_far())?, files.ir());
        let (front_end, _) = messages::split_at_back_end(&so_far);
        let task =
            ir.as_ref().ok_or("the front end has failed").and_then(|ir| self.task(ir, &files, headers));

        let found =
            task.as_ref().map_err(|&reason| reason).and_then(|task| Ok((task, self.find(task, front_end)?)));
        match found {
            Ok((task, product)) => {
                drop(running);
                self.write_dependencies(&files).ok_or(TROUBLE)?;
                let ran = task.reuse(product).map_err(|_| TROUBLE)?;
                let stderr =
                    messages::with_count([front_end, &ran.stderr].concat(), cc1::target_name(self.job));
                return Ok((Output { stderr, ..ran }, ir));
            }
            Err(reason) => self.cache.count_miss(Kind::DeviceCode, reason),
        }
        let mut ran = running.finish().map_err(|_| TROUBLE)?;
        let text = complete(&ran.stderr)?;
        if let (Ok(task), (before, back_end)) = (task, messages::split_at_back_end(&text))
            && before == front_end
            && back_end_settings(self.job) == Ok(task.settings)
        {
            let kept = Output { stderr: back_end.to_vec(), ..ran.clone() };
            task.keep(&kept, start.elapsed(), self.condition(front_end, back_end));
        }
        if headers.is_some() {
            ran.stderr = messages::with_count(text, cc1::target_name(self.job));
        }
        Ok((ran, ir))
    }

    /// cc1 would have done so at its end.
    fn write_dependencies(&self, files: &Files) -> Option<()> {
        let Some(draft) = self.job.value("-dependency-file") else { return Some(()) };
        let entered = dependencies::read_entered(&files.headers)?;
        let read = [self.job.input()].into_iter().chain(entered.iter().map(PathBuf::as_path));
        let listed: Vec<_> = read.map(|file| dependencies::as_listed(file).to_owned()).collect();
        dependencies::write_draft(draft.as_ref(), &listed).ok()
    }

    fn task(&self, ir: &[u8], files: &Files, headers: Option<&Precompiled>) -> Result<Task<'_>, Reason> {
        refuse_included_files(ir)?;
        let mut input = Key::new("device IR");
        if cc1::keeps_ir(self.job) {
            input.add(ir);
        } else {
            input.add(cc1::without_source_offsets(ir));
        }
        let entered = dependencies::read_entered(&files.headers).ok_or("clang has not listed its headers")?;
        let sources: BTreeSet<_> = entered.iter().map(PathBuf::as_path).chain([self.job.input()]).collect();
        let own = sources.into_iter().filter_map(|file| back_end_pragmas(&fs::read(file).ok()?));
        let in_macros = self.job.values("-D").filter_map(|option| back_end_pragmas(option.as_bytes()));
        let pragmas = own.chain(in_macros).chain(headers.into_iter().flat_map(Precompiled::back_end_pragmas));
        for digest in pragmas.map(|digest| *digest.as_bytes()).collect::<BTreeSet<_>>() {
            input.add(digest);
        }
        Ok(Task {
            cache: self.cache,
            kind: Kind::DeviceCode,
            settings: back_end_settings(self.job)?,
            input: input.finish(),
            outputs: back_end_outputs(self.job),
            temporary: self.scratch.path(),
        })
    }

    fn find(&self, task: &Task<'_>, front_end: &[u8]) -> Result<Product, Reason> {
        let product = task.find()?;
        let is_same = product.condition == self.condition(front_end, product.stderr());
        if is_same { Ok(product) } else { Err("its diagnostics point to lines that have changed") }
    }

    /// What the text of a back end's diagnostics depends on: the lines that they show, and the header of
    /// the diagnostic before them.
    fn condition(&self, front_end: &[u8], back_end: &[u8]) -> Option<Digest> {
        let mut key = Key::new("lines");
        let header =
            messages::last_file(front_end).filter(|file| file != self.job.input().as_os_str().as_bytes());
        key.add(header.unwrap_or_default());
        for (file, number) in back_end.lines().filter_map(messages::place).collect::<BTreeSet<_>>() {
            let text = fs::read(OsStr::from_bytes(&file)).unwrap_or_default();
            key.add(text.lines().nth(number.saturating_sub(1)).unwrap_or_default());
        }
        (!back_end.is_empty()).then(|| key.finish())
    }
}

impl Files {
    fn for_job(job: &Job) -> Result<(Job, Self)> {
        let (mut job, folder) = (job.clone(), Scratch::new()?);
        // Below the folder that is watched, so that only the IR's file ends the wait.
        let others = folder.path().join("others");
        fs::create_dir(&others).map_err(Error::io("create", others.display()))?;
        let headers = job.take("-header-include-file").map_or(others.join("headers"), PathBuf::from);
        let dump = OsString::from_iter(["-ir-dump-directory=".as_ref(), folder.path().as_os_str()]);
        // The first pass may be one on a function, and the order of uses steers the passes.
        for option in ["-print-before-pass-number=1", "-print-module-scope", "-preserve-ll-uselistorder"] {
            job.add(["-mllvm", option]);
        }
        job.add(["-mllvm".into(), dump]);
        job.add(["-sys-header-deps".as_ref(), "-header-include-file".as_ref(), headers.as_path()]);
        Ok((job, Self { folder, headers }))
    }

    fn ir(&self) -> Option<Vec<u8>> {
        let mut paths = fs::read_dir(self.folder.path()).ok()?.flatten().map(|entry| entry.path());
        fs::read(paths.find(|path| path.is_file())?).ok()
    }
}
