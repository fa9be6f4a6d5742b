//! How many steps may run at once: one of right, and more as cores and make's jobserver allow.

use crate::cleanup::Guard;
use rustix::fs::{Mode, OFlags};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::FileTypeExt;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

/// How often a waiting step looks for a token. A blocking read could not be called off when one of
/// fatlink's own steps ends first.
const POLL: Duration = Duration::from_millis(5);

pub struct Slots {
    limit: usize,
    jobserver: Option<Arc<File>>,
    state: Mutex<State>,
    freed: Condvar,
}

#[derive(Default)]
struct State {
    running: usize,
    /// One for each running step but the first.
    tokens: Vec<Guard>,
}

pub struct Slot<'a>(&'a Slots);

/// A byte borrowed from the jobserver's pipe.
struct Token(Arc<File>, u8);

impl Slots {
    /// Call this before opening any pipe, which could take the number of one that make has closed.
    pub fn new(limit: usize) -> Self {
        let flags = ["CARGO_MAKEFLAGS", "MAKEFLAGS"].into_iter().find_map(std::env::var_os).unwrap_or_default();
        let pipe = jobserver_pipe(&flags.to_string_lossy());
        let jobserver = pipe.as_deref().and_then(open_pipe).map(Arc::new);
        // make is counting jobs, but has not let this recipe take part.
        let limit = if pipe.is_some() && jobserver.is_none() { 1 } else { limit };
        Self { limit, jobserver, state: Mutex::default(), freed: Condvar::new() }
    }

    pub fn acquire(&self) -> Slot<'_> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        while state.running > 0 && !(state.running < self.limit && self.borrow_token(&mut state)) {
            state = self.freed.wait_timeout(state, POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
        state.running += 1;
        Slot(self)
    }

    fn borrow_token(&self, state: &mut State) -> bool {
        let Some(pipe) = &self.jobserver else { return true };
        let mut byte = [0];
        let borrowed = Guard::new(|| (&**pipe).read_exact(&mut byte).map(|()| ((), Token(Arc::clone(pipe), byte[0]))));
        borrowed.map(|((), token)| state.tokens.push(token)).is_ok()
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.running -= 1;
        state.tokens.pop();
        self.0.freed.notify_one();
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        let _ = (&*self.0).write_all(&[self.1]);
    }
}

/// make 4.4 and Ninja name a FIFO; older makes pass the two ends of a pipe.
fn jobserver_pipe(flags: &str) -> Option<String> {
    let server = flags.rsplit(' ').find_map(|flag| flag.strip_prefix("--jobserver-auth="))?;
    let inherited = || Some(format!("/proc/self/fd/{}", server.split_once(',')?.0));
    server.strip_prefix("fifo:").map(str::to_owned).or_else(inherited)
}

/// Opened anew, the pipe can be non-blocking here without being so for make.
fn open_pipe(path: &str) -> Option<File> {
    fs::metadata(path).ok().filter(|metadata| metadata.file_type().is_fifo())?;
    rustix::fs::open(path, OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).ok().map(File::from)
}
