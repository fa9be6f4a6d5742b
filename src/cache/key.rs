//! Names an entry by a cryptographic hash of all that went into it.

use super::Reason;
use crate::support::process;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, PoisonError};

pub type Digest = blake3::Hash;

#[derive(Clone)]
pub struct Key(blake3::Hasher);

impl Key {
    /// Every key depends on fatlink's own file, so no entry is ever read by another version.
    pub fn new(purpose: &str) -> Self {
        static FATLINK: LazyLock<Key> = LazyLock::new(|| {
            Key(blake3::Hasher::new())
                .add_stamp("/proc/self/exe".as_ref())
                .add(env!("CARGO_PKG_VERSION"))
                .clone()
        });
        FATLINK.clone().add(purpose).clone()
    }

    pub fn add(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.update(&bytes.as_ref().len().to_le_bytes()).update(bytes.as_ref());
        self
    }

    /// Adds a word of a command line, and the contents of the file that it names after its last `=`.
    pub fn add_word(&mut self, word: &OsStr) -> &mut Self {
        self.add(word.as_bytes());
        let value = word.as_bytes().rsplit(|&byte| byte == b'=').next().unwrap_or_default();
        let file = [word, OsStr::from_bytes(value)].into_iter().map(Path::new).find(|path| path.is_file());
        self.add(file.and_then(|file| fs::read(file).ok()).unwrap_or_default())
    }

    /// Adds what the file system knows of a file. Unlike the time of modification, that of the last
    /// change cannot be set.
    pub fn add_stamp(&mut self, path: &Path) -> &mut Self {
        let stamp = fs::metadata(path)
            .map(|it| (it.ino(), it.size(), it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()));
        self.add(format!("{:?}", stamp.ok()))
    }

    /// Adds a program with its shared libraries. Reading them would take longer than a small compile.
    pub fn add_program(&mut self, program: &OsStr) -> Result<&mut Self, Reason> {
        static KNOWN: LazyLock<Mutex<HashMap<PathBuf, Option<Vec<PathBuf>>>>> = LazyLock::new(Mutex::default);
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let files = known.entry(program.into()).or_insert_with(|| files_of(program));
        for file in files.as_ref().ok_or("the tool is a script")? {
            self.add(file.as_os_str().as_bytes()).add_stamp(file);
        }
        Ok(self)
    }

    pub fn finish(&self) -> Digest {
        self.0.finalize()
    }
}

/// There is no telling what a script runs.
fn files_of(program: &OsStr) -> Option<Vec<PathBuf>> {
    let (program, mut magic) = (which::which(program).ok()?, [0; 4]);
    File::open(&program).and_then(|mut file| file.read_exact(&mut magic)).ok()?;
    if magic != object::elf::ELFMAG {
        return None;
    }
    // As ldd does. A static program prints its version instead.
    let listing =
        process::run(Command::new(&program).arg("--version").env("LD_TRACE_LOADED_OBJECTS", "1"), false);
    let library = |line: &[u8]| {
        let path = &line[line.iter().position(|&byte| byte == b'/')?..memchr::memmem::rfind(line, b" (0x")?];
        Some(PathBuf::from(OsStr::from_bytes(path)))
    };
    Some(listing.ok()?.stdout.split(|&byte| byte == b'\n').filter_map(library).chain([program]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::cleanup::Scratch;

    #[test]
    fn the_borders_between_parts_count() {
        assert_ne!(Key::new("").add("ab").add("c").finish(), Key::new("").add("a").add("bc").finish());
    }

    #[test]
    fn a_word_stands_for_the_file_that_it_names() {
        let folder = Scratch::new().unwrap();
        let file = folder.path().join("list");
        let word = format!("-fsome-list={}", file.display());
        let with = |contents| {
            fs::write(&file, contents).unwrap();
            Key::new("").add_word(word.as_ref()).finish()
        };
        assert_eq!(with("a"), with("a"));
        assert_ne!(with("a"), with("b"));
    }

    #[test]
    fn a_program_comes_with_its_libraries() {
        let files = files_of("sh".as_ref()).unwrap();
        assert!(files.iter().any(|file| file.ends_with("libc.so.6")), "{files:?}");
    }
}
