//! Whether precompiled headers suit one source. They were compiled as if the files that lead to them had
//! not been begun.

use super::inputs::{self, Identity};
use super::lookups::words;
use super::opening::Guard;
use super::prefix::Prefix;
use crate::cache::Reason;
use crate::launcher::job::Job;
use bstr::ByteSlice;
use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;

const WARN_OF_UNUSED_FIELDS: [&str; 5] =
    ["-Wall", "-Wmost", "-Wunused", "-Wunused-private-field", "-Werror=unused-private-field"];

pub struct Fit<'a> {
    job: &'a Job,
    begun: Vec<Identity>,
    guards: Vec<&'a str>,
    classes: BTreeSet<Vec<u8>>,
}

impl<'a> Fit<'a> {
    pub fn new(job: &'a Job, prefix: &'a Prefix) -> Self {
        let files = || prefix.files.iter().map(|(_, file)| file);
        let begun = files().filter_map(|file| file.path.metadata().ok());
        let guards = files().filter_map(|file| match &file.guard {
            Some(Guard::Macro(name)) => Some(name.as_str()),
            _ => None,
        });
        Self {
            job,
            begun: begun.map(|it| inputs::identity(&it)).collect(),
            guards: guards.collect(),
            classes: classes_at_risk(job),
        }
    }

    /// What speaks against one of the headers.
    pub fn objection(&self, identity: Identity, text: &[u8]) -> Option<Reason> {
        if self.begun.contains(&identity) {
            Some("the headers include a file that leads to them")
        } else if declares_class(text, &self.classes) {
            Some("the source defines members of a class in the headers")
        } else {
            self.objection_to(text)
        }
    }

    pub fn objection_to_options(&self) -> Option<Reason> {
        self.job.values("-D").find_map(|option| self.objection_to(option.as_bytes()))
    }

    fn objection_to(&self, text: &[u8]) -> Option<Reason> {
        let is_named = self.guards.iter().any(|guard| text.contains_str(guard));
        is_named.then_some("the headers test the guard of a file that leads to them")
    }
}

/// clang warns of an unused private field in the unit that defines the members of its class, but not if the
/// class is precompiled.
fn classes_at_risk(job: &Job) -> BTreeSet<Vec<u8>> {
    let warns =
        WARN_OF_UNUSED_FIELDS.iter().any(|option| job.has(option)) && !job.has("-Wno-unused-private-field");
    let source = warns.then(|| std::fs::read(job.input()).ok()).flatten().unwrap_or_default();
    classes_with_members_in(&source).into_iter().map(<[u8]>::to_vec).collect()
}

fn declares_class(text: &[u8], classes: &BTreeSet<Vec<u8>>) -> bool {
    let names_after = |keyword| text.find_iter(keyword).filter_map(move |at| words(&text[at..]).nth(1));
    !classes.is_empty()
        && ["class ", "struct "].into_iter().flat_map(names_after).any(|(_, name)| classes.contains(name))
}

/// Each `A` in `A::b(` on a line that is not indented, and in `A::A(` on any line.
fn classes_with_members_in(source: &[u8]) -> BTreeSet<&[u8]> {
    let mut classes = BTreeSet::new();
    for line in source.lines() {
        let Some((head, _)) = line.split_once_str("(") else { continue };
        let Some((scope, member)) = head.rsplit_once_str("::") else { continue };
        let class = words(scope).last().map_or(&[][..], |(_, word)| word);
        if member.trim_ascii() == class || !line[0].is_ascii_whitespace() {
            classes.insert(class);
        }
    }
    classes
}
