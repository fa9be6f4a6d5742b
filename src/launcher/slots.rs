//! How many steps may run at once: one of right, and more as cores and make's jobserver allow.

use crate::cleanup::Guard;
use jobserver::{Client, FromEnvErrorKind};
use std::io;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

/// How often a waiting step looks for a token. A blocking read could not be called off when one of
/// fatlink's own steps ends first.
const POLL: Duration = Duration::from_millis(5);

pub struct Slots {
    limit: usize,
    jobserver: Option<Client>,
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

impl Slots {
    /// Call this before opening any pipe, which could take the number of one that make has closed.
    pub fn new(limit: usize) -> Self {
        #[allow(unsafe_code)]
        // SAFETY: fatlink has no pipe open yet, so descriptors that are pipes are make's.
        let found = unsafe { Client::from_env_ext(true) }.client;
        let (limit, jobserver) = match found.map_err(|error| error.kind()) {
            Ok(jobserver) => (limit, Some(jobserver)),
            Err(FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver) => (limit, None),
            // make is counting jobs, but has not let this recipe take part.
            Err(_) => (1, None),
        };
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
        let Some(jobserver) = &self.jobserver else { return true };
        let borrowed = Guard::new(|| Ok(((), jobserver.try_acquire()?.ok_or(io::ErrorKind::WouldBlock)?)));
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
