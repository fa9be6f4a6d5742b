//! Tells what was done, and what was not.

use super::file::File;
use super::keep::listed;
use super::plan::{Choices, Outcome, Plan};
use crate::image::{FileKind, Vendor};
use crate::support::error::Diagnostic;
use crate::support::text::{bytes, count, printable};
use std::collections::BTreeSet;

const MOST_NOTES: usize = 10;

pub fn summary(name: &str, before: u64, after: u64, plan: &Plan<'_>, choices: &Choices) -> String {
    let outcomes = || plan.outcomes.iter();
    let code_before = outcomes().map(|outcome| outcome.module.stored.len()).sum();
    let code = format!("{} to {}", bytes(code_before), bytes(outcomes().map(Outcome::len).sum()));
    let targets = |is_kept| listed(outcomes().flat_map(move |outcome| outcome.targets_where(is_kept)));
    let needs = if choices.compression.is_some() { needs(plan) } else { String::new() };

    let (name, saved) = (printable(name), saving(before, after));
    let mut text = format!("{name}: {} to {}, {saved} smaller\n", bytes(before), bytes(after));
    for (title, value) in
        [("device code", code), ("kept", targets(true)), ("dropped", targets(false)), ("needs", needs)]
    {
        if !value.is_empty() {
            text += &format!("  {title:<11}  {value}\n");
        }
    }
    text
}

pub fn saving(before: u64, after: u64) -> String {
    format!("{:.0}%", before.saturating_sub(after) as f64 * 100.0 / before as f64)
}

/// What can load the code that a plan compresses.
pub fn needs(plan: &Plan<'_>) -> String {
    let rewritten =
        plan.outcomes.iter().filter(|outcome| outcome.contents.is_some() && outcome.module.is_whole());
    let vendors: BTreeSet<_> =
        rewritten.flat_map(|it| it.targets_where(true)).filter_map(|it| it.vendor()).collect();
    let software = vendors.into_iter().map(|vendor| match vendor {
        Vendor::Nvidia => "an NVIDIA driver for CUDA 12.4 (550) or later",
        Vendor::Amd => "ROCm 6.3 or later",
    });
    software.collect::<Vec<_>>().join("; ")
}

/// What stays although the choices ask otherwise.
pub fn left_undone(name: &str, file: &File, plan: &Plan<'_>, choices: &Choices) -> Vec<Diagnostic> {
    let uncompressed = choices.compression.and_then(|_| left_uncompressed(name, plan));
    [left_modules(name, plan), left_bitcode(name, file), uncompressed].into_iter().flatten().collect()
}

fn left_modules(name: &str, plan: &Plan<'_>) -> Option<Diagnostic> {
    let note = |outcome: &Outcome<'_>| {
        let (stored, obstacle) = (&outcome.module.stored, outcome.obstacle?);
        let (size, offset) = (bytes(stored.len()), stored.offset());
        Some(format!("{size} at offset {offset:#x} of {}: {obstacle}", stored.name()))
    };
    let notes: Vec<_> = plan.outcomes.iter().filter_map(note).collect();
    let warning = with_notes(format!("{name}: left {} unchanged", count(notes.len(), "module")), &notes)?;
    Some(if notes.len() > 1 {
        warning.help("the space between such modules stays in the file too")
    } else {
        warning
    })
}

fn left_bitcode(name: &str, file: &File) -> Option<Diagnostic> {
    let note = |leaf: &File| match leaf {
        File::Other(blob, FileKind::Bitcode) => Some(blob.name().to_owned()),
        _ => None,
    };
    let notes: Vec<_> = file.leaves().into_iter().filter_map(note).collect();
    let members = count(notes.len(), "member");
    with_notes(
        format!("{name}: left {members} of LLVM bitcode unchanged, with any device code in it"),
        &notes,
    )
}

fn left_uncompressed(name: &str, plan: &Plan<'_>) -> Option<Diagnostic> {
    plan.outcomes.iter().find(|outcome| !outcome.module.is_whole() && outcome.kept.contains(&true))?;
    let message = format!("{name}: the code that `clang -fgpu-rdc` embeds has no compressed form");
    Some(Diagnostic::new(message).help("pass --compress to the device link, or shrink the linked file"))
}

/// `None` without any.
fn with_notes(message: String, notes: &[String]) -> Option<Diagnostic> {
    let shown = notes.iter().take(MOST_NOTES).map(|note| printable(note));
    let rest = (notes.len() > MOST_NOTES).then(|| format!("and {} more", notes.len() - MOST_NOTES));
    (!notes.is_empty()).then(|| shown.chain(rest).fold(Diagnostic::new(message), Diagnostic::note))
}
