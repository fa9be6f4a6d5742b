//! Finds the objects and archives on a link line, whether a compiler's or the linker's own.

use super::job::{Job, strip_prefix};
use crate::cpu::HOST;
use crate::image::{self, Elf, FileKind};
use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::process;
use std::cell::LazyCell;
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The options whose next word is a file that is not linked in.
const NOT_INPUTS: &[&str] = &["-o", "-R", "--just-symbols"];

pub struct LinkInput {
    pub path: PathBuf,
    pub kind: FileKind,
    pub size: u64,
}

impl LinkInput {
    /// The file itself, or an archive's members.
    pub fn objects(&self) -> Result<Vec<Blob>> {
        let blob = Blob::open(&self.path)?;
        if self.kind == FileKind::Archive {
            image::archive_members(&blob, Some(&self.path))
        } else {
            Ok(vec![blob])
        }
    }
}

/// Files that are missing or unreadable are left for the linker to report.
pub fn find(job: &Job) -> Vec<LinkInput> {
    let words = linker_words(job);
    let mut folders: Vec<PathBuf> = values(&words, "-L").map(PathBuf::from).collect();
    folders.extend(std::env::var_os("LIBRARY_PATH").iter().flat_map(std::env::split_paths));
    // Asking takes a process, and only a library that is in none of those folders needs it.
    let default_folders = LazyCell::new(|| default_folders(job));
    let is_static_link = job.has("-static") || job.has("-static-pie");

    let (mut inputs, mut seen) = (Vec::new(), HashSet::new());
    let mut is_static = is_static_link;
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let option = word.to_str().unwrap_or_default();
        match option.trim_start_matches('-') {
            "Bstatic" => is_static = true,
            "Bdynamic" => is_static = is_static_link,
            _ if NOT_INPUTS.contains(&option) => drop(words.next()),
            _ => {
                let library = strip_prefix(word, "-l").and_then(|name| own_or_next(name, &mut words));
                let path = library.map_or(Some(word.into()), |name| {
                    find_library(name, &folders, is_static)
                        .or_else(|| find_library(name, &default_folders, is_static))
                });
                let is_new = |path: &PathBuf| path.is_file() && seen.insert(path.clone());
                inputs.extend(path.filter(is_new).and_then(examine));
            }
        }
    }
    inputs
}

/// The folders that the compiler adds to a link, and then those that are built into GNU ld.
fn default_folders(job: &Job) -> Vec<PathBuf> {
    let is_linker = job.is_archiver()
        || job.tool().split(['-', '.']).any(|part| matches!(part, "ld" | "mold" | "wrapper"));
    let mut folders = if is_linker { Vec::new() } else { compilers_folders(job).unwrap_or_default() };
    let root = Path::new(job.joined("--sysroot=").or(job.value("--sysroot")).unwrap_or("/".as_ref()));
    let multiarch = format!("lib/{}-linux-gnu", HOST.name);
    for folder in [multiarch.as_str(), "lib64", "lib"] {
        folders.extend(["usr/local", "", "usr"].map(|prefix| root.join(prefix).join(folder)));
    }
    folders
}

fn compilers_folders(job: &Job) -> Option<Vec<PathBuf>> {
    let choosing = ["--sysroot=", "--gcc-toolchain=", "--gcc-install-dir=", "--target=", "-B"];
    let options = job.own_words().filter(|word| {
        choosing.iter().any(|option| strip_prefix(word, option).is_some_and(|rest| !rest.is_empty()))
    });
    let compiler = job.arguments[..job.wrapped_programs()].first().unwrap_or(&job.program);
    let answer = process::run(Command::new(compiler).args(options).arg("-print-search-dirs"), false).ok()?;
    let list =
        answer.stdout.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(b"libraries: ="))?;
    Some(std::env::split_paths(OsStr::from_bytes(list)).collect())
}

/// The arguments, with those behind `-Wl,` and `-Xlinker` unwrapped.
fn linker_words(job: &Job) -> Vec<OsString> {
    let mut words = Vec::new();
    for argument in job.arguments.iter().filter(|argument| *argument != "-Xlinker") {
        let Some(list) = strip_prefix(argument, "-Wl,") else {
            words.push(argument.clone());
            continue;
        };
        let parts =
            list.as_bytes().split(|&byte| byte == b',').map(|part| OsStr::from_bytes(part).to_owned());
        words.extend(crate::support::words::expand_response_files(parts).unwrap_or_default());
    }
    words
}

fn values<'a>(words: &'a [OsString], option: &str) -> impl Iterator<Item = &'a OsStr> {
    let value = move |(at, word): (usize, &'a OsString)| {
        own_or_next(strip_prefix(word, option)?, &mut words[at + 1..].iter())
    };
    words.iter().enumerate().filter_map(value)
}

/// The value of `-lname` or `-l name`.
fn own_or_next<'a>(rest: &'a OsStr, words: &mut std::slice::Iter<'a, OsString>) -> Option<&'a OsStr> {
    if rest.is_empty() { words.next().map(OsString::as_os_str) } else { Some(rest) }
}

fn find_library(name: &OsStr, folders: &[PathBuf], is_static: bool) -> Option<PathBuf> {
    let with_suffix = |suffix: &str| OsString::from_iter(["lib".as_ref(), name, suffix.as_ref()]);
    let files = match strip_prefix(name, ":") {
        Some(file) => vec![file.to_owned()],
        None if is_static => vec![with_suffix(".a")],
        None => vec![with_suffix(".so"), with_suffix(".a")],
    };
    folders.iter().flat_map(|folder| files.iter().map(|file| folder.join(file))).find(|path| path.exists())
}

pub fn examine(path: PathBuf) -> Option<LinkInput> {
    let blob = Blob::open(&path).ok()?;
    let kind = image::identify(&blob).ok()?;
    let is_linked_in = match kind {
        FileKind::HostElf => Elf::parse(&blob).is_ok_and(|elf| elf.is_relocatable()),
        kind => matches!(kind, FileKind::Archive | FileKind::Bitcode),
    };
    is_linked_in.then(|| LinkInput { path, kind, size: blob.len() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::cleanup::Scratch;

    #[test]
    fn resolves_libraries_as_a_linker_does() {
        let folder = Scratch::new().unwrap();
        for name in ["libboth.a", "libone.a", "exact.a", "out.a"] {
            std::fs::write(folder.path().join(name), "!<arch>\n").unwrap();
        }
        std::fs::write(folder.path().join("libboth.so"), "INPUT(other.so)").unwrap();
        let found = |line: &str| {
            let word = |word: &str| word.replace('@', folder.path().to_str().unwrap()).into();
            let inputs = find(&Job { program: "cc".into(), arguments: line.split(' ').map(word).collect() });
            let describe = |input: &LinkInput| input.path.file_name().unwrap().to_owned();
            inputs.iter().map(describe).collect::<Vec<_>>()
        };
        assert_eq!(found("-lboth -l one -lnone -o @/out.a -L@"), ["libone.a"]);
        assert_eq!(found("-L @ -Wl,-Bstatic,-lboth"), ["libboth.a"]);
        assert_eq!(found("-Wl,-L,@ -l:exact.a -Xlinker @/out.a"), ["exact.a", "out.a"]);
    }
}
