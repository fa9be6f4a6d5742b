//! All that the file system has told a run of the preprocessor: the files that it read, and the places
//! where it would have found a header, had there been one.
//!
//! clang reports only the first. For the second, every name that it may have looked for is tried in every
//! folder that it may have looked in.

use super::lookups::Lookups;
use crate::cache::{Digest, Reason};
use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

#[derive(Serialize, Deserialize)]
pub struct Inputs {
    files: Vec<(PathBuf, Digest)>,
    /// A missing folder stands for all that could be in it.
    others: Vec<(PathBuf, Place)>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Place {
    Nothing,
    Folder,
    File,
}

/// A header as it is now.
#[derive(Clone, Copy)]
pub struct Reading {
    pub identity: Identity,
    digest: Digest,
    pub names_guard: bool,
}

/// What this process has seen. The jobs of the host and of each GPU ask about nearly the same paths.
#[derive(Default)]
struct Disk {
    files: HashMap<(OsString, String), Option<Reading>>,
    places: HashMap<OsString, Place>,
}

static DISK: LazyLock<Mutex<Disk>> = LazyLock::new(Mutex::default);

pub type Identity = (u64, u64);

pub fn identity(metadata: &Metadata) -> Identity {
    (metadata.dev(), metadata.ino())
}

fn changed_at(metadata: &Metadata) -> (i64, i64) {
    (metadata.ctime(), metadata.ctime_nsec())
}

impl Inputs {
    /// `start` is a file that was written just before the preprocessor began.
    pub fn record(
        read: &[PathBuf],
        texts: &[Vec<u8>],
        search_path: &[PathBuf],
        lookups: &Lookups,
        start: &Metadata,
    ) -> Result<Self, Reason> {
        const CHANGED: Reason = "a header has changed during the compile";
        let mut others = HashMap::default();
        let is_old = |metadata: &Metadata| changed_at(metadata) < changed_at(start);
        for path in candidates(read, search_path, lookups) {
            if path.ancestors().any(|folder| others.get(folder) == Some(&Place::Nothing)) {
                continue;
            }
            match fs::metadata(&path) {
                Ok(metadata) if metadata.is_dir() => others.insert(path, Place::Folder),
                Ok(metadata) if is_old(&metadata) => others.insert(path, Place::File),
                Ok(_) => return Err(CHANGED),
                Err(_) => {
                    let missing =
                        path.ancestors().take_while(|it| !it.as_os_str().is_empty() && !it.exists()).last();
                    others.insert(missing.unwrap_or(&path).to_owned(), Place::Nothing)
                }
            };
        }
        if !read.iter().all(|file| fs::metadata(file).is_ok_and(|metadata| is_old(&metadata))) {
            return Err(CHANGED);
        }
        for file in read {
            others.remove(file);
        }
        let files = read.iter().cloned().zip(texts.iter().map(|text| blake3::hash(text))).collect();
        Ok(Self { files, others: others.into_iter().collect() })
    }

    /// Reads every file again. Gives what they show, unless they have changed. `guards` are words to look for.
    pub fn confirm(&self, guards: &[&str]) -> Option<Vec<Reading>> {
        let mut disk = DISK.lock().unwrap_or_else(PoisonError::into_inner);
        let mut text = Vec::new();
        let mut readings = Vec::new();
        for (path, digest) in &self.files {
            let key = (path.as_os_str().to_owned(), guards.join(" "));
            let reading = *disk.files.entry(key).or_insert_with(|| Reading::of(path, guards, &mut text));
            readings.push(reading.filter(|reading| reading.digest == *digest)?);
        }
        let mut is_same = |(path, place): &(PathBuf, Place)| {
            *disk.places.entry(path.as_os_str().to_owned()).or_insert_with(|| Place::at(path)) == *place
        };
        self.others.iter().all(&mut is_same).then_some(readings)
    }
}

impl Place {
    fn at(path: &Path) -> Self {
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => Self::Folder,
            Ok(_) => Self::File,
            Err(_) => Self::Nothing,
        }
    }
}

impl Reading {
    fn of(path: &Path, guards: &[&str], text: &mut Vec<u8>) -> Option<Self> {
        let mut file = File::open(path).ok()?;
        text.clear();
        file.read_to_end(text).ok()?;
        let names_guard = guards.iter().any(|guard| text.contains_str(guard));
        Some(Self { identity: identity(&file.metadata().ok()?), digest: blake3::hash(text), names_guard })
    }
}

/// An include has led to a file that was read, so its name is the end of that file's path.
fn candidates(read: &[PathBuf], search_path: &[PathBuf], lookups: &Lookups) -> HashSet<PathBuf> {
    // `-include` looks in the working folder first.
    let folders: HashSet<&Path> =
        search_path.iter().chain(&lookups.folders).map(PathBuf::as_path).chain([Path::new(".")]).collect();
    let name_in = |file: &'_ PathBuf, folder: &Path| {
        let folder = crate::launcher::dependencies::as_listed(folder).as_os_str().as_bytes();
        let name = match folder {
            b"." | b"" => file.as_os_str().as_bytes(),
            _ => file
                .as_os_str()
                .as_bytes()
                .strip_prefix(folder.trim_end_with(|it| it == '/'))?
                .strip_prefix(b"/")?,
        };
        Some(PathBuf::from(OsStr::from_bytes(name)))
    };
    let found = read.iter().flat_map(|file| folders.iter().filter_map(|folder| name_in(file, folder)));
    let names: HashSet<_> = found.chain(lookups.asked.iter().cloned()).collect();
    let everywhere = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
    everywhere.chain(lookups.beside.iter().cloned()).collect()
}
