//! Reads the output as if it were new, and compares it with what was meant to stay.

use super::file::File;
use super::keep::Target;
use super::module::Module;
use super::plan::{Outcome, Plan};
use crate::image::Image;
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Result};
use crate::support::jobs::Jobs;
use indicatif::ProgressBar;

pub fn verify(
    name: &str,
    input: &File,
    plan: &Plan<'_>,
    output: &Blob,
    jobs: &Jobs,
    progress: &ProgressBar,
) -> Result<()> {
    let compare = || -> Result<Option<String>> {
        let written = File::read(output)?;
        for pair in input.leaves().into_iter().zip(written.leaves()) {
            if let (File::Elf(before), File::Elf(after)) = pair
                && let Some(fault) = after.fault_since(before)
            {
                return Ok(Some(fault));
            }
        }
        let outcomes: Vec<_> = plan.outcomes.iter().filter(|outcome| outcome.len() > 0).collect();
        let modules = written.modules();
        if modules.len() != outcomes.len() {
            return Ok(Some(format!("it has {} modules, not {}", modules.len(), outcomes.len())));
        }
        let faults = jobs.map(outcomes.into_iter().zip(modules).collect(), |(outcome, module)| {
            progress.inc(outcome.module.stored.len());
            let offset = outcome.module.stored.offset();
            Ok((!has_kept_images(module, outcome, jobs)?)
                .then(|| format!("the module from offset {offset:#x} differs")))
        })?;
        Ok(faults.into_iter().flatten().next())
    };
    let Some(fault) = compare().unwrap_or_else(|error| Some(error.to_string())) else { return Ok(()) };
    let message = format!("{name}: the result failed its check, so nothing was written");
    Err(Diagnostic::new(message).note(fault).help("if the input is sound, this is a bug in fatlink").into())
}

fn has_kept_images(written: &Module, outcome: &Outcome<'_>, jobs: &Jobs) -> Result<bool> {
    if outcome.contents.is_none() {
        return are_equal(&outcome.module.stored, &written.stored);
    }
    let before = outcome.module.images()?.into_iter().zip(&outcome.kept);
    let before: Vec<_> = before.filter_map(|(image, is_kept)| is_kept.then_some(image)).collect();
    let after = written.images()?;
    if !before.iter().map(Target::of).eq(after.iter().map(Target::of)) {
        return Ok(false);
    }
    let verdicts =
        jobs.map(before.iter().zip(&after).collect(), |(before, after)| is_same_code(before, after))?;
    Ok(!verdicts.contains(&false))
}

fn is_same_code(before: &Image, after: &Image) -> Result<bool> {
    // What was only copied need not be decompressed.
    if let (Some(one), Some(other)) = (before.fatbin_entry(), after.fatbin_entry())
        && are_equal(one, other)?
    {
        return Ok(true);
    }
    are_equal(&before.payload()?, &after.payload()?)
}

fn are_equal(one: &Blob, other: &Blob) -> Result<bool> {
    if one.len() != other.len() {
        return Ok(false);
    }
    for (one, other) in one.chunks().zip(other.chunks()) {
        if one? != other? {
            return Ok(false);
        }
    }
    Ok(true)
}
