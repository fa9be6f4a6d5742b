//! A side of a comparison: a file or folder to read now, or what `--json` once printed of one.

use super::inputs;
use super::read::Reader;
use super::report::{Report, Role, VERSION};
use crate::image::{Arch, Format};
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::text::{printable, printable_diagnostics};
use encoding_rs::{Encoding, UTF_8};
use serde::Deserialize;
use std::borrow::Cow;
use std::path::Path;

/// Fails unless every file could be read, now or back then.
pub fn read_or_load(path: &Path, reader: &Reader) -> Result<Report> {
    let report = if path.is_dir() {
        reader.paths(&[path.to_owned()])
    } else {
        let input = inputs::open(path)?;
        let is_json = decode(&input.blob.head(4096)?).trim_start().starts_with('{');
        if is_json { load(&input.blob)? } else { reader.only_file(input)? }
    };
    if report.errors.is_empty() {
        Ok(report)
    } else {
        Err(Error::Mismatch(printable_diagnostics(&report.errors)))
    }
}

/// PowerShell saves a command's output as UTF-16, and editors add a byte-order mark.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    Encoding::decode(UTF_8, bytes).0
}

fn load(blob: &Blob) -> Result<Report> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let (name, bytes) = (blob.name(), blob.contents()?);
    let text = decode(&bytes);
    let invalid =
        |cause| Diagnostic::new(format!("{name}: not the output of `fatlink inspect --json`: {cause}"));
    let Versioned { version } = serde_json::from_str(&text).map_err(invalid)?;
    if version != VERSION {
        let message =
            format!("{name}: this JSON is of version {version}, and fatlink reads version {VERSION}");
        return Err(Diagnostic::new(message).help("use the fatlink that saved it, or save it again").into());
    }
    let mut report: Report = serde_json::from_str(&text).map_err(invalid)?;
    if let Some(first) = report.errors.first() {
        let message = format!("{name}: this JSON lacks the files that could not be read when it was saved");
        return Err(Diagnostic::new(message).note(printable(&first.message)).into());
    }
    if report.digest_version.is_none() {
        bring_up_to_date(&mut report);
    }
    Ok(report)
}

/// The first releases wrote no roles, and had no name for HIP's SPIR-V.
fn bring_up_to_date(report: &mut Report) {
    for module in report.modules_mut() {
        module.role = Role::of(module.section.as_deref());
    }
    for image in report.images_mut().filter(|image| image.format == Format::Opaque) {
        image.arch.get_or_insert_with(Arch::spirv);
    }
}
