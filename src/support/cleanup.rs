//! What must not outlive the process: child processes, temporary files and borrowed job slots.
//!
//! Each is a value whose destructor undoes it. A signal runs no destructors, so the values live in
//! one list, which the command's signal thread empties. The crate itself installs no handlers.

use crate::support::error::{Error, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGXFSZ};
use signal_hook::iterator::Signals;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::{fs, io, thread};

type Resources = BTreeMap<u64, Box<dyn Send>>;

static RESOURCES: Mutex<Resources> = Mutex::new(BTreeMap::new());
static SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The crash handler raises this once it has printed its message.
const CRASHED: i32 = SIGUSR1;
static FAILURE_STATUS: AtomicU8 = AtomicU8::new(1);

/// For a command whose status 1 does not mean an error.
pub fn set_failure_status(status: u8) {
    FAILURE_STATUS.store(status, Ordering::Relaxed);
}

/// What an error or a crash ends the process with.
pub fn failure_status() -> u8 {
    FAILURE_STATUS.load(Ordering::Relaxed)
}

fn resources() -> MutexGuard<'static, Resources> {
    RESOURCES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Drops its resource when it is dropped itself, or when a signal ends the process.
pub struct Guard(u64);

impl Guard {
    /// `create` returns a value for the caller and the resource to guard. No signal is acted on
    /// between the resource coming to be and its being known.
    pub fn new<T, R: Send + 'static>(create: impl FnOnce() -> io::Result<(T, R)>) -> io::Result<(T, Self)> {
        let mut resources = resources();
        let (value, resource) = create()?;
        let key = resources.last_key_value().map_or(0, |(last, _)| last + 1);
        resources.insert(key, Box::new(resource));
        Ok((value, Self(key)))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        yield_to_signal();
        resources().remove(&self.0);
    }
}

/// A temporary folder.
pub struct Scratch {
    path: PathBuf,
    _guard: Guard,
}

struct Folder(PathBuf);

impl Drop for Folder {
    fn drop(&mut self) {
        // After a signal, other threads may still be adding files.
        (0..10).find_map(|_| fs::remove_dir_all(&self.0).ok());
    }
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let (path, _guard) = Guard::new(|| {
            let path = tempfile::Builder::new().prefix("fatlink-").tempdir()?.keep();
            Ok((path.clone(), Folder(path)))
        })
        .map_err(Error::io("create a temporary folder in", std::env::temp_dir().display()))?;
        Ok(Self { path, _guard })
    }

    /// An absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Never returns once a signal has arrived, so that the signal decides how the process ends and
/// the failures that it causes go unreported.
pub fn yield_to_signal() {
    while SIGNALLED.load(Ordering::SeqCst) {
        thread::park();
    }
}

/// For the command only: from now on, a terminating signal first releases every guarded resource.
pub fn handle_signals() -> Result<()> {
    let install = || {
        // With any handler, passing the file size limit is an ordinary write error.
        signal_hook::flag::register(SIGXFSZ, Arc::<AtomicBool>::default())?;
        let ignored = ignored_signals();
        let mut fatal = vec![SIGINT, SIGTERM, SIGHUP, SIGQUIT];
        fatal.retain(|signal| ignored & (1 << (signal - 1)) == 0);
        fatal.push(CRASHED);
        let mut signals = Signals::new(&fatal)?;
        for signal in fatal {
            signal_hook::flag::register(signal, Arc::clone(&SIGNALLED))?;
        }
        thread::Builder::new().spawn(move || signals.forever().next().map(die))
    };
    install().map(drop).map_err(Error::io("install", "signal handlers"))
}

/// The mask of signals that the parent has turned off, as `nohup` does.
fn ignored_signals() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0)
}

fn die(signal: i32) {
    // The lock is never released, so nothing new can be started. Newest first: a tool goes before
    // the folder that it writes to.
    let mut resources = resources();
    while resources.pop_last().is_some() {}
    if signal != CRASHED {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    signal_hook::low_level::exit(failure_status().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scratch_goes_with_its_contents_and_leaves_others() {
        let (first, second) = (Scratch::new().unwrap(), Scratch::new().unwrap());
        let path = first.path().to_owned();
        fs::write(path.join("file"), "x").unwrap();
        drop(first);
        assert!(!path.exists());
        assert!(second.path().is_dir());
    }
}
