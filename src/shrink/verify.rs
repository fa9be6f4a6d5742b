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
    let fault =
        find_fault(input, plan, output, jobs, progress).unwrap_or_else(|error| Some(error.to_string()));
    let Some(fault) = fault else { return Ok(()) };
    let message = format!("{name}: the result failed its check, so nothing was written");
    Err(Diagnostic::new(message).note(fault).help("if the input is sound, this is a bug in fatlink").into())
}

fn find_fault(
    input: &File,
    plan: &Plan<'_>,
    output: &Blob,
    jobs: &Jobs,
    progress: &ProgressBar,
) -> Result<Option<String>> {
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
    let differing = jobs.map(outcomes.into_iter().zip(modules).collect(), |(outcome, module)| {
        let is_same = has_kept_images(module, outcome, jobs)?;
        progress.inc(outcome.size);
        Ok((!is_same).then_some(outcome.module.stored.offset()))
    })?;
    Ok(differing
        .into_iter()
        .flatten()
        .next()
        .map(|offset| format!("the module from offset {offset:#x} differs")))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::{self, Vendor};
    use crate::shrink::keep::{Keep, Wish};
    use crate::shrink::plan::Choices;
    use crate::shrink::survey::Survey;

    #[test]
    fn a_changed_or_missing_image_fails() {
        let ptx = |target| {
            Blob::new("ptx", format!(".version 8.8\n.target {target}\n.entry step() {{ ret; }}").into())
        };
        let images = ["sm_80", "sm_90"].map(|target| image::read_images(&ptx(target)).unwrap().remove(0));
        let input = image::pack(Vendor::Nvidia, &images, None).unwrap().to_vec().unwrap();

        let (jobs, progress) = (&Jobs::new(None), &ProgressBar::hidden());
        let file = File::read(&Blob::new("input", input.clone())).unwrap();
        let survey = Survey::of("input", file.modules(), jobs).unwrap();
        let keep = Keep { wishes: vec![Wish::parse("sm_90").unwrap()], all_ptx: false };
        let plan = Plan::new(&survey, &Choices { keep, compression: None }, jobs, progress).unwrap();
        let passes =
            |bytes| verify("input", &file, &plan, &Blob::new("output", bytes), jobs, progress).is_ok();

        let output = file.assemble(&plan).unwrap().to_vec().unwrap();
        let mut changed = output.clone();
        changed[memchr::memmem::find(&output, b"step").unwrap()] = b'S';
        assert!(passes(output));
        assert!(!passes(changed));
        assert!(!passes(input));
        assert!(!passes(image::pack(Vendor::Nvidia, &[], None).unwrap().to_vec().unwrap()));
    }
}
