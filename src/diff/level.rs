//! Makes two reports comparable. Saved JSON may know less than this fatlink does, and what only one side
//! knows must not show as a change.

use crate::image::profile::Resources;
use crate::inspect::report::Report;
use crate::support::error::{Diagnostic, Result};
use crate::support::text::printable_diagnostics;

const SAVE_AGAIN: &str = "save it again with this fatlink's `inspect --json`";

/// Returns a warning for each thing that cannot be compared.
pub fn level(
    mut sides: [&mut Report; 2],
    names: &[String; 2],
    needs_resources: bool,
) -> Result<Vec<Diagnostic>> {
    let mut caveats = printable_diagnostics(sides.iter().flat_map(|side| &side.warnings));
    caveats.dedup();
    for (_, name) in sides.iter().zip(names).filter(|(side, _)| side.narrowed) {
        let message =
            format!("{name} was saved with options that leave some code out, which may show as a change");
        caveats.push(Diagnostic::new(message));
    }
    if let Some(early) = sides.iter().position(|side| side.digest_version.is_none()) {
        let lack = format!("{} is from a fatlink that recorded only kernels and variables", names[early]);
        if needs_resources {
            let message = format!("{lack}, so spills and registers cannot be checked");
            return Err(Diagnostic::new(message).help(SAVE_AGAIN).into());
        }
        let caveat = Diagnostic::new(lack)
            .note("compared: architectures, and the names, sizes and arguments of kernels and variables")
            .note("not compared: code, initial values, resources, device functions and embedded modules");
        caveats.push(caveat.help(SAVE_AGAIN));
        sides.iter_mut().for_each(|side| keep_only_listings(side));
    } else if sides[0].digest_version != sides[1].digest_version {
        let message = format!("{} and {} have digests of different versions", names[0], names[1]);
        caveats.push(Diagnostic::new(message).note("not compared: code and initial values").help(SAVE_AGAIN));
        sides.iter_mut().for_each(|side| drop_digests(side));
    }
    Ok(caveats)
}

fn keep_only_listings(report: &mut Report) {
    drop_digests(report);
    report.files.iter_mut().for_each(|file| file.embedded_modules.clear());
    for image in report.images_mut() {
        image.functions.clear();
        image.lists_mut().into_iter().flatten().for_each(|symbol| symbol.resources = Resources::default());
    }
}

fn drop_digests(report: &mut Report) {
    for image in report.images_mut() {
        image.unnamed_digest = None;
        image.lists_mut().into_iter().flatten().for_each(|symbol| symbol.digest = None);
    }
}
