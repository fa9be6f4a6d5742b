//! The cache's folder: one file for each entry, named by its key.
//!
//! An entry is put in place whole, and ends in a hash of its key and contents, so readers need no lock.
//! Using it sets its time of modification, by which the oldest go when the folder is full.

use super::{Digest, Kind, Reason, Statistics};
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::output;
use crate::support::text::parse_bytes;
use serde::{Deserialize, Serialize};
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};
use std::{env, thread};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

const DEFAULT_LIMIT: u64 = 5 << 30;
const DAMAGED: Reason = "the entry is damaged";
const READ_BYTES: usize = 128 << 10;
const STATISTICS: &str = "statistics";
/// What the smallest file takes on disk.
const BLOCK_BYTES: u64 = 4096;
/// A process that has been stopped may hold a lock for ever.
const STATISTICS_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub struct Cache {
    folder: PathBuf,
    limit: u64,
    is_usable: OnceLock<bool>,
    /// Whether to print each hit and miss, and the commands that are run for the cache.
    pub verbose: bool,
}

#[derive(Serialize, Deserialize)]
pub struct StoredFile {
    /// The hash of its contents.
    pub key: Digest,
    pub size: u64,
    /// Finds damage in a third of the time that the hash would take.
    checksum: u128,
}

impl Cache {
    /// Gives nothing if the user has no folder for caches.
    pub fn from_environment() -> Result<Option<Self>> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let limit = variable("FATLINK_CACHE_SIZE").map_or(Ok(DEFAULT_LIMIT), |text| {
            parse_bytes(&text.to_string_lossy()).map_err(|_| {
                let message = format!("FATLINK_CACHE_SIZE is `{}`, which is no size", text.display());
                Error::Usage(Diagnostic::new(message).help("write it as 500M or 20G"))
            })
        })?;
        let usual = || {
            let named = variable("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
            Some(named.or_else(|| Some(Path::new(&variable("HOME")?).join(".cache")))?.join("fatlink"))
        };
        let root =
            variable("FATLINK_CACHE_DIR").and_then(|path| std::path::absolute(path).ok()).or_else(usual);
        Ok(root.map(|root| Self::new(&root, limit)))
    }

    /// fatlink deletes files only in a folder of its own below `root`.
    fn new(root: &Path, limit: u64) -> Self {
        Self { folder: root.join("fatlink-entries"), limit, is_usable: OnceLock::new(), verbose: false }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Makes the folder on first use. Whoever else could write there could put code into the user's programs.
    pub fn is_usable(&self) -> bool {
        *self.is_usable.get_or_init(|| {
            let _ = DirBuilder::new().recursive(true).mode(0o700).create(&self.folder);
            let is_private =
                |it: fs::Metadata| it.uid() == rustix::process::geteuid().as_raw() && it.mode() & 0o077 == 0;
            fs::metadata(&self.folder).is_ok_and(is_private)
                && rustix::fs::access(&self.folder, rustix::fs::Access::WRITE_OK).is_ok()
        })
    }

    pub fn path(&self, key: &Digest) -> PathBuf {
        self.folder.join(key.to_string())
    }

    fn open(&self, key: &Digest) -> Option<File> {
        File::open(self.path(key)).ok().inspect(|file| drop(file.set_modified(SystemTime::now())))
    }

    fn write(&self, key: &Digest, bytes: Vec<u8>) {
        if bytes.len() as u64 <= self.limit && self.make_room(bytes.len() as u64) {
            let _ = output::write(&self.path(key), &Blob::new("cache entry", bytes).into());
        }
    }

    pub fn has(&self, key: &Digest) -> bool {
        self.open(key).is_some()
    }

    pub fn load<T: serde::de::DeserializeOwned>(&self, key: &Digest) -> Result<T, Reason> {
        let mut bytes = Vec::new();
        self.open(key).ok_or("it is not in the cache")?.read_to_end(&mut bytes).map_err(|_| DAMAGED)?;
        let whole = bytes
            .split_last_chunk()
            .filter(|(body, seal)| blake3::keyed_hash(key.as_bytes(), body) == **seal);
        whole.and_then(|(body, _)| postcard::from_bytes(body).ok()).ok_or(DAMAGED)
    }

    pub fn save(&self, key: &Digest, value: &impl Serialize) {
        if let Ok(mut bytes) = postcard::to_stdvec(value) {
            bytes.extend(blake3::keyed_hash(key.as_bytes(), &bytes).as_bytes());
            self.write(key, bytes);
        }
    }

    /// Keeps bytes as a file that a tool can read at [`Self::path`].
    pub fn save_file(&self, bytes: Vec<u8>) -> StoredFile {
        let file =
            StoredFile { key: blake3::hash(&bytes), size: bytes.len() as u64, checksum: xxh3_128(&bytes) };
        self.write(&file.key, bytes);
        file
    }

    pub fn is_whole(&self, file: &StoredFile) -> bool {
        let mut checksum = Xxh3Default::new();
        let is_read =
            |opened| io::copy(&mut BufReader::with_capacity(READ_BYTES, opened), &mut checksum).is_ok();
        self.open(&file.key).is_some_and(is_read) && checksum.digest128() == file.checksum
    }

    /// Changes a small entry in place, and gives what it held. What is kept there may steer only speed.
    pub fn update_note(&self, key: &Digest, change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        let has_room = self.path(key).exists() || self.make_room(0);
        has_room.then(|| update(&self.path(key), change).ok()).flatten().unwrap_or_default()
    }

    /// Waits until no other job holds this lock, for as long as `patience` lasts.
    pub fn lock(&self, key: &Digest, patience: Duration) -> Option<File> {
        self.make_room(0).then(|| open_locked(&self.path(key), patience).ok()).flatten()
    }

    pub fn count_hit(&self, kind: Kind, saved: Duration) {
        self.tell(kind, "reused");
        self.update_statistics(|statistics| statistics.count_hit(kind, saved));
    }

    pub fn count_miss(&self, kind: Kind, reason: &str) {
        self.tell(kind, &format!("not reused: {reason}"));
        self.update_statistics(|statistics| statistics.count_miss(kind, reason));
    }

    fn tell(&self, kind: Kind, outcome: &str) {
        if self.verbose {
            let _ = io::stderr().write_all(format!("fatlink: {} {outcome}\n", kind.name()).as_bytes());
        }
    }

    /// Work that was done only for the cache's sake.
    pub fn count_cost(&self, kind: Kind, cost: Duration) {
        self.update_statistics(|statistics| statistics.count_cost(kind, cost));
    }

    pub fn statistics(&self) -> Statistics {
        let text = fs::read(self.folder.join(STATISTICS)).unwrap_or_default();
        Statistics { bytes: self.size(), ..serde_json::from_slice(&text).unwrap_or_default() }
    }

    fn update_statistics(&self, change: impl FnOnce(&mut Statistics)) -> bool {
        let in_text = |text: &mut Vec<u8>| {
            let anew = |_| Statistics { bytes: self.size(), ..Statistics::default() };
            let mut statistics = serde_json::from_slice(text).unwrap_or_else(anew);
            change(&mut statistics);
            *text = serde_json::to_vec(&statistics).unwrap_or_default();
        };
        update(&self.folder.join(STATISTICS), in_text).is_ok()
    }

    /// Bytes are counted before they are written, so that a kill leaves the count too high, not too low.
    fn make_room(&self, bytes: u64) -> bool {
        let needed = on_disk(bytes);
        self.update_statistics(|statistics| {
            if statistics.bytes.saturating_add(needed) > self.limit {
                statistics.bytes = self.remove_oldest((self.limit / 10 * 9).saturating_sub(needed));
            }
            statistics.bytes += needed;
        })
    }

    /// Gives the size of what is left.
    fn remove_oldest(&self, allowed: u64) -> u64 {
        let mut entries = self.entries();
        entries.sort_by_key(|(_, metadata)| (metadata.mtime(), metadata.mtime_nsec()));
        let mut size: u64 = entries.iter().map(|(_, metadata)| on_disk(metadata.len())).sum();
        for (path, metadata) in entries {
            if size > allowed && fs::remove_file(path).is_ok() {
                size -= on_disk(metadata.len());
            }
        }
        size
    }

    fn entries(&self) -> Vec<(PathBuf, fs::Metadata)> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let entries = files.filter(|file| file.file_name() != STATISTICS);
        entries.filter_map(|file| Some((file.path(), file.metadata().ok()?))).collect()
    }

    fn size(&self) -> u64 {
        self.entries().iter().map(|(_, metadata)| on_disk(metadata.len())).sum()
    }

    pub fn clear(&self) -> Result<()> {
        for path in self.entries().into_iter().map(|(path, _)| path).chain([self.folder.join(STATISTICS)]) {
            match fs::remove_file(&path) {
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                    return Err(Error::io("remove", path.display())(cause));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn on_disk(bytes: u64) -> u64 {
    bytes.max(1).next_multiple_of(BLOCK_BYTES)
}

fn open_locked(path: &Path, patience: Duration) -> io::Result<File> {
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Err(fs::TryLockError::WouldBlock) if start.elapsed() < patience => {
                thread::sleep((start.elapsed() / 16).min(Duration::from_millis(20)));
            }
            locked => return Ok(locked.map(|()| file)?),
        }
    }
}

/// Gives the earlier contents.
fn update(path: &Path, change: impl FnOnce(&mut Vec<u8>)) -> io::Result<Vec<u8>> {
    let (mut file, mut before) = (open_locked(path, STATISTICS_PATIENCE)?, Vec::new());
    file.read_to_end(&mut before)?;
    let mut after = before.clone();
    change(&mut after);
    file.write_all_at(&after, 0)?;
    file.set_len(after.len() as u64)?;
    Ok(before)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::cleanup::Scratch;
    use std::os::unix::fs::PermissionsExt;

    fn cache(root: &Scratch, blocks: u64) -> Cache {
        let cache = Cache::new(root.path(), blocks * BLOCK_BYTES);
        assert!(cache.is_usable());
        cache
    }

    fn key(number: u8) -> Digest {
        blake3::hash(&[number])
    }

    #[test]
    fn any_changed_byte_and_another_keys_entry_are_damage() {
        let root = Scratch::new().unwrap();
        let cache = cache(&root, 10);
        cache.save(&key(0), &"text");
        assert_eq!(cache.load(&key(0)), Ok("text".to_owned()));
        let whole = fs::read(cache.path(&key(0))).unwrap();
        fs::write(cache.path(&key(1)), &whole).unwrap();
        assert!(cache.load::<String>(&key(1)).is_err());
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            for damaged in [&changed[..], &whole[..at]] {
                fs::write(cache.path(&key(0)), damaged).unwrap();
                assert_eq!(cache.load::<String>(&key(0)), Err("the entry is damaged"));
            }
        }
    }

    #[test]
    fn the_least_recently_used_go_first() {
        let root = Scratch::new().unwrap();
        let cache = cache(&root, 10);
        for number in 0..30 {
            cache.save(&key(number), &number);
            // File times are coarser than the clock.
            thread::sleep(Duration::from_millis(5));
            assert!(cache.has(&key(0)));
            assert!(cache.size() <= cache.limit);
        }
        assert!(cache.has(&key(29)) && cache.has(&key(25)) && !cache.has(&key(15)));
    }

    #[test]
    fn a_folder_that_others_can_enter_is_not_used() {
        let root = Scratch::new().unwrap();
        fs::set_permissions(cache(&root, 1).folder(), fs::Permissions::from_mode(0o770)).unwrap();
        assert!(!Cache::new(root.path(), 1).is_usable());
    }
}
