//! Whether precompiled headers suit one source. They were compiled as if the files that lead to them had
//! not been begun.

use super::inputs::{self, Identity, Reading};
use super::opening::Guard;
use super::outline::Outline;
use super::prefix::Prefix;
use crate::cache::Reason;
use crate::launcher::job::Job;
use bstr::ByteSlice;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const WARN_OF_UNUSED_FIELDS: [&str; 5] =
    ["-Wall", "-Wmost", "-Wunused", "-Wunused-private-field", "-Werror=unused-private-field"];

pub struct Fit<'a> {
    job: &'a Job,
    begun: Vec<Identity>,
    pub guards: Vec<&'a str>,
}

impl<'a> Fit<'a> {
    pub fn new(job: &'a Job, prefix: &'a Prefix) -> Self {
        let files = || prefix.files.iter().map(|(_, file)| file);
        let begun = files().filter_map(|file| file.path.metadata().ok());
        let guards = files().filter_map(|file| match &file.guard {
            Some(Guard::Macro(name)) => Some(name.as_str()),
            _ => None,
        });
        Self { job, begun: begun.map(|it| inputs::identity(&it)).collect(), guards: guards.collect() }
    }

    pub fn objection(&self, headers: &[Reading]) -> Option<Reason> {
        let names_guard =
            |option: &OsStr| self.guards.iter().any(|guard| option.as_bytes().contains_str(guard));
        if headers.iter().any(|header| self.begun.contains(&header.identity)) {
            Some("the headers include a file that leads to them")
        } else if headers.iter().any(|header| header.names_guard) || self.job.values("-D").any(names_guard) {
            Some("the headers test the guard of a file that leads to them")
        } else {
            None
        }
    }
}

/// What speaks against headers with this outline in a unit that goes on with these files.
pub fn objection_to_definitions<'a>(
    job: &Job,
    outline: &Outline,
    mut files: impl Iterator<Item = &'a Path>,
) -> Option<Reason> {
    let warns =
        WARN_OF_UNUSED_FIELDS.iter().any(|option| job.has(option)) && !job.has("-Wno-unused-private-field");
    let completes = |file| std::fs::read(file).is_ok_and(|text| outline.may_be_completed_by(&text));
    (warns && files.any(completes)).then_some("the unit defines members of a class in the headers")
}
