//! Reuses the host's code. The images are not part of the registered IR, so an edit of a kernel leaves it alone.

use super::{back_end_outputs, back_end_settings, refuse_included_files};
use crate::cache::{Key, Kind, Task};
use crate::emit::Draft;
use crate::launcher::job::Job;
use crate::options::Options;
use crate::support::cleanup::Scratch;
use crate::support::error::Result;
use crate::support::process;
use std::process::Output;

/// Runs `rest`, which is the job `whole` from its optimiser on, unless the cache has what it makes of `draft`.
pub fn host_compile(
    whole: &Job,
    rest: &Job,
    draft: &Draft,
    options: &Options,
    scratch: &Scratch,
) -> Result<Output> {
    let run = || process::run(&mut rest.command(scratch)?, options.verbose);
    let Some(cache) = options.cache() else { return run() };
    let settings = match refuse_included_files(&draft.assembly).and_then(|()| back_end_settings(whole)) {
        Ok(settings) => settings,
        Err(reason) => {
            cache.count_miss(Kind::HostCode, reason);
            return run();
        }
    };
    let input = Key::new("host IR").add(&draft.bitcode).finish();
    let outputs = back_end_outputs(rest);
    let task = Task { cache, kind: Kind::HostCode, settings, input, outputs, temporary: scratch.path() };
    task.run(|| Ok((run()?, back_end_settings(whole) == Ok(settings))))
}
