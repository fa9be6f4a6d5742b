//! The runs of includes with which a unit begins, any of which could be precompiled.
//!
//! Units seldom share their first line. `a.cu` includes `a.h`, and that begins with `common.h`. So a prefix
//! may also lead into one of the user's headers, and go on with that header's own first includes.

use super::lookups;
use super::opening::{Guard, Include, Opening};
use crate::launcher::cc1;
use crate::launcher::job::Job;
use crate::launcher::messages::INCLUDED_FROM;
use bstr::ByteSlice;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const MOST_PREFIXES: usize = 64;
const THIN_BYTES: usize = 32 << 10;
const DEEPEST: usize = 5;

/// The source, or a header that a prefix leads into.
pub struct File {
    /// As clang spells it.
    pub path: PathBuf,
    pub text: Vec<u8>,
    pub guard: Option<Guard>,
    /// `In file included from` for each file on the way here.
    stack: Vec<u8>,
}

/// An include that is precompiled whole.
#[derive(Clone)]
pub struct Item {
    pub includer: Arc<File>,
    pub include: Include,
    /// Whether it lies beside its includer, where a quoted name is looked for first.
    is_beside: bool,
}

#[derive(Clone, Default)]
pub struct Prefix {
    pub items: Vec<Item>,
    /// The source and the headers that the prefix leads into, each with the number of items before it.
    pub files: Vec<(usize, Arc<File>)>,
}

impl File {
    /// As clang spells it.
    fn folder(&self) -> &Path {
        let name = self.path.as_os_str().as_bytes();
        Path::new(name.rfind_byte(b'/').map_or(OsStr::new("."), |end| OsStr::from_bytes(&name[..end.max(1)])))
    }
}

impl Item {
    /// What clang prints before a diagnostic in the included file.
    pub fn stack(&self) -> Vec<u8> {
        stack_of(&self.includer, &self.include)
    }
}

fn stack_of(includer: &File, include: &Include) -> Vec<u8> {
    let line = format!(":{}:\n", include.line);
    [&includer.stack, INCLUDED_FROM.as_bytes(), includer.path.as_os_str().as_bytes(), line.as_bytes()]
        .concat()
}

impl Prefix {
    /// Shortest first. The first has no items, and stands for the job's `-include` options alone.
    pub fn all(job: &Job) -> Vec<Self> {
        let mut search = Search { job, found: vec![Self::default()] };
        search.follow(job.input(), Self::default(), Vec::new());
        search.found
    }

    /// The folder in which a file must lie to find the same headers by the same names.
    pub fn folder(&self) -> Option<&Path> {
        self.items.iter().find(|item| item.is_beside).map(|item| item.includer.folder())
    }

    fn has_one_folder(&self) -> bool {
        self.folder().is_none_or(|folder| {
            self.items.iter().filter(|item| is_relative_in_quotes(&item.include)).all(|item| {
                match item.is_beside {
                    true => item.includer.folder().as_os_str() == folder.as_os_str(),
                    false => !folder.join(&item.include.name).is_file(),
                }
            })
        })
    }

    /// A file's text with blanks in place of the includes that are precompiled, so that all else keeps its
    /// place. A header without a guard is then read once, as it would have been.
    pub fn rest_of(&self, file: &Arc<File>) -> Option<Vec<u8>> {
        let mut own = self.items.iter().filter(|item| Arc::ptr_eq(&item.includer, file)).peekable();
        own.peek()?;
        let mut text = file.text.clone();
        own.for_each(|item| text[item.include.bytes.clone()].fill(b' '));
        Some(text)
    }
}

struct Search<'a> {
    job: &'a Job,
    found: Vec<Prefix>,
}

impl Search<'_> {
    /// Gives whether the prefixes that end within this file cover nearly all of it. They are then better than
    /// one that ends with the file, since they outlast its edits.
    fn follow(&mut self, path: &Path, mut prefix: Prefix, stack: Vec<u8>) -> bool {
        // `-remap-file` cannot name a file with a semicolon, and takes its time away.
        let is_ordinary = |text: &Vec<u8>| {
            !text.contains_str("__TIMESTAMP__") && !path.as_os_str().as_bytes().contains(&b';')
        };
        let Some(text) = path.is_file().then(|| fs::read(path).ok()).flatten().filter(is_ordinary) else {
            return false;
        };
        let Opening { guard, includes } = Opening::of(&text);
        let rest = includes.last().map(|last| &text[last.bytes.end..]);
        let is_thin = rest.is_some_and(|rest| rest.len() < THIN_BYTES && !lookups::has_include(rest));
        let file = Arc::new(File { path: path.to_owned(), text, guard, stack });
        prefix.files.push((prefix.items.len(), Arc::clone(&file)));
        for include in includes {
            let beside = is_relative_in_quotes(&include)
                .then(|| file.folder().join(&include.name))
                .filter(|it| it.is_file());
            let header = beside.clone().or_else(|| self.on_users_path(&include));
            let deeper = header.as_ref().filter(|_| prefix.files.len() < DEEPEST);
            let is_covered =
                deeper.is_some_and(|it| self.follow(it, prefix.clone(), stack_of(&file, &include)));
            prefix.items.push(Item { includer: Arc::clone(&file), include, is_beside: beside.is_some() });
            let would_be_renamed =
                header.is_some_and(|header| header.is_relative()) && cc1::records_file_names(self.job);
            if would_be_renamed || !prefix.has_one_folder() || self.found.len() >= MOST_PREFIXES {
                return false;
            }
            self.found.extend((!is_covered).then(|| prefix.clone()));
        }
        is_thin
    }

    /// What a system header includes is a system header too, so a prefix never leads into one.
    fn on_users_path(&self, include: &Include) -> Option<PathBuf> {
        let for_quotes = self.job.values("-iquote").filter(|_| include.is_quoted);
        let mut folders = for_quotes.chain(self.job.values("-I")).map(Path::new);
        let folder = folders.find(|folder| folder.join(&include.name).is_file())?;
        let real = folder.canonicalize().ok();
        let is_system = cc1::system_folders(self.job).any(|other| other.canonicalize().ok() == real);
        (!is_system).then(|| folder.join(&include.name))
    }
}

fn is_relative_in_quotes(include: &Include) -> bool {
    include.is_quoted && !include.name.starts_with('/')
}
