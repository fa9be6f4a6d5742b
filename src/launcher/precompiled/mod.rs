//! Precompiles the headers with which units begin, without a trace in the output.
//!
//! `prefix` lists what could be precompiled, `choose` picks one and `make` builds it. A compile with it
//! then has to be brought back to what clang would have given: this file mends its diagnostics and its
//! list of dependencies, and `doubts` finds the compiles that must be repeated without it.

mod choose;
mod doubts;
mod fit;
mod inputs;
mod lookups;
mod make;
mod opening;
mod outline;
mod prefix;
mod virtual_files;

pub use choose::Chooser;
pub use doubts::Doubt;

use super::job::Job;
use super::messages::{INCLUDED_FROM, Line};
use super::{cc1, dependencies, header, messages};
use crate::cache::{Cache, Digest, Reason, StoredFile};
use crate::support::error::{Error, Result};
use bstr::ByteSlice;
use inputs::Inputs;
use outline::Outline;
use prefix::{Item, Prefix};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use virtual_files::VirtualFiles;

const RENAMED: Reason = "clang has shown a header under its absolute path";

/// What the cache knows of a prefix. It holds for as long as its inputs are the same.
#[derive(Serialize, Deserialize)]
struct Record {
    inputs: Inputs,
    /// Or why the prefix cannot be precompiled.
    outcome: Result<Usable, String>,
}

#[derive(Serialize, Deserialize)]
struct Usable {
    file: StoredFile,
    /// What clang said about the headers, which it will not say again.
    messages: Vec<u8>,
    /// A dependency file's entries before the source.
    listed_first: Vec<PathBuf>,
    /// Those for the `-include` options, and then those for each item.
    listed: Vec<Vec<PathBuf>>,
    /// What a compile with the file lists in their place.
    loaded: Vec<PathBuf>,
    /// Those of them that clang knew by another name, since it makes every path absolute.
    renamed: Vec<PathBuf>,
    pragmas: Vec<Digest>,
    outline: Outline,
    time_saved: Duration,
}

/// A precompiled prefix that is right for one job.
pub struct Precompiled<'a> {
    cache: &'a Cache,
    prefix: Prefix,
    usable: Usable,
    is_in_colour: bool,
}

fn with_headers(job: &mut Job, file: &Path) {
    job.take("-include");
    job.take("-imacros");
    job.add(["-include-pch".as_ref(), file]);
}

impl Precompiled<'_> {
    /// The job with these headers, and the files that it needs for as long as it runs.
    pub fn apply(&self, job: &Job) -> Result<(Job, VirtualFiles)> {
        let files = VirtualFiles::write(&self.prefix, job)?;
        let mut job = files.give_to(job);
        with_headers(&mut job, &self.cache.path(&self.usable.file.key));
        job.add(["-header-include-file".as_ref(), files.entered_headers().as_path()]);
        for (number, (_, file)) in self.prefix.files.iter().enumerate() {
            if let Some(rest) = self.prefix.rest_of(file) {
                let copy = files.folder.path().join(format!("rest-{number}"));
                std::fs::write(&copy, rest).map_err(Error::io("write", copy.display()))?;
                header::remap(&mut job, &file.path, &copy);
            }
        }
        Ok((job, files))
    }

    pub fn time_saved(&self) -> Duration {
        self.usable.time_saved
    }

    pub fn back_end_pragmas(&self) -> impl Iterator<Item = Digest> {
        self.usable.pragmas.iter().copied()
    }

    /// Adds the headers' own diagnostics to those of a compile, and gives all their true include stacks.
    /// The result lacks the count of warnings.
    pub fn complete_messages(&self, text: &[u8]) -> Result<Vec<u8>, Reason> {
        let text = messages::without_count(text);
        if self.is_in_colour && messages::last_file(&text).is_some() {
            return Err("clang would not highlight the source in its diagnostics");
        }
        // The stack of `#pragma push_macro` is not precompiled.
        if text.contains_str("pop_macro") {
            return Err("a macro is pushed in the headers and popped after them");
        }
        let about_options = text.lines_with_terminator().take_while(|line| messages::place(line).is_none());
        let (about_options, rest) = text.split_at(about_options.map(<[u8]>::len).sum());
        let joined =
            messages::join(&self.with_true_stacks(&self.usable.messages), &self.with_true_stacks(rest));
        if self.is_shown_in(&joined) { Err(RENAMED) } else { Ok([about_options, &joined].concat()) }
    }

    /// clang has the precompiled text hang below the first line of the source.
    fn with_true_stacks(&self, text: &[u8]) -> Vec<u8> {
        let (mut mended, mut stack_start) = (Vec::new(), None);
        for line in text.lines_with_terminator() {
            let Some((colour, place)) =
                line.split_once_str(INCLUDED_FROM).filter(|_| Line::of(line) == Line::Include)
            else {
                stack_start = None;
                mended.extend(line);
                continue;
            };
            mended.extend(colour);
            let start = *stack_start.get_or_insert(mended.len());
            let item = VirtualFiles::item_at(line).and_then(|number| self.prefix.items.get(number));
            if item.is_some() || place.starts_with(b"<built-in>:") {
                mended.truncate(start);
            }
            mended.extend(item.map_or_else(|| line[colour.len()..].to_vec(), Item::stack));
        }
        mended
    }

    /// Compares the headers that clang has entered with those that fatlink has expected on the way.
    pub fn check_way(&self, job: &Job, files: &VirtualFiles) -> Result<(), Reason> {
        let entered =
            dependencies::read_entered(&files.entered_headers()).ok_or("clang has not listed its headers")?;
        let expected = self.prefix.files.iter().skip(1).map(|(_, file)| file.path.as_os_str());
        if !entered.iter().map(|file| file.as_os_str()).take(expected.len()).eq(expected) {
            return Err("clang has found another header than fatlink");
        }
        // Included once more, such a file would lack the includes that were blanked out.
        for (depth, (_, file)) in
            self.prefix.files.iter().enumerate().filter(|(_, (_, file))| file.guard.is_none())
        {
            let is_same = |other: &&PathBuf| other.file_name() == file.path.file_name();
            if entered.iter().filter(is_same).count() > usize::from(depth > 0) {
                return Err("a file without a guard leads to them, and is included again");
            }
        }
        let own = entered.iter().filter(|file| !cc1::is_system_header(job, file));
        fit::objection_to_definitions(job, &self.usable.outline, own.map(PathBuf::as_path))
            .map_or(Ok(()), Err)
    }

    /// Makes the draft of a compile with these headers into the one that clang would have written.
    pub fn complete_dependencies(&self, draft: &Path) -> Result<()> {
        let loaded: HashSet<_> = self.usable.loaded.iter().map(|file| file.as_os_str()).collect();
        let mut own = dependencies::read_draft(draft)?;
        own.retain(|file| !loaded.contains(file.as_os_str()));
        let mut all = self.usable.listed_first.clone();
        all.extend(own.first().cloned());
        for (part, files) in self.usable.listed.iter().enumerate() {
            let entered =
                self.prefix.files.iter().zip(&own).filter(|((items_before, _), _)| items_before + 1 == part);
            all.extend(entered.map(|(_, name)| name).chain(files).cloned());
        }
        let mut seen = HashSet::new();
        all.extend(own);
        all.retain(|file| seen.insert(file.as_os_str().to_owned()));
        dependencies::write_draft(draft, &all)
    }

    /// Whether text that clang has made shows a name that it would not have used by itself.
    fn is_shown_in(&self, text: &[u8]) -> bool {
        let has = |name: &PathBuf| text.contains_str(name.as_os_str().as_bytes());
        text.contains(&b'/') && (VirtualFiles::is_named_in(text) || self.usable.renamed.iter().any(has))
    }
}
