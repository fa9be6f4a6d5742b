//! The one budget of jobs, on which every thread and every tool draws.
//!
//! A thread works, or waits for a tool, only while it holds a slot. One slot is the process's by right.
//! Each further one needs a core within `--jobs` and, under a jobserver, one of its tokens.

use super::cleanup::Guard;
use super::error::Result;
use jobserver::{Client, FromEnvErrorKind};
use std::num::NonZeroUsize;
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Scope};
use std::time::Duration;
use std::{io, vec};

/// LLVM recurses deeply, and expects what a main thread has.
pub const STACK_BYTES: usize = 8 << 20;

/// How often a waiting thread looks for a token. A blocking read could not be called off when one of
/// fatlink's own slots is freed first.
const POLL: Duration = Duration::from_millis(5);

enum Jobserver {
    None,
    Open(Client),
    /// make is counting jobs, but has not let this recipe take part.
    Closed,
}

static JOBSERVER: LazyLock<Jobserver> = LazyLock::new(|| {
    #[allow(unsafe_code)]
    // SAFETY: the environment names descriptors that the parent has left open for this. They are used
    // only if they are pipes, and through duplicates.
    let found = unsafe { Client::from_env_ext(true) }.client;
    match found.map_err(|error| error.kind()) {
        Ok(client) => Jobserver::Open(client),
        Err(FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver) => Jobserver::None,
        Err(_) => Jobserver::Closed,
    }
});

pub struct Jobs {
    limit: usize,
    /// Whether nobody has said how many cores are this process's.
    is_guess: bool,
    jobserver: Option<&'static Client>,
    state: Mutex<State>,
    freed: Condvar,
}

struct State {
    held: usize,
    /// One for each held slot but the first.
    tokens: Vec<Guard>,
}

pub struct Slot<'a>(&'a Jobs);

impl Jobs {
    /// The calling thread holds the first slot. Call this before opening any pipe, which could take
    /// the number of one that make has closed.
    pub fn new(limit: Option<NonZeroUsize>) -> Self {
        let is_guess = limit.is_none();
        let limit = limit.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        match &*JOBSERVER {
            Jobserver::None => Self { is_guess, ..Self::with(limit, None) },
            Jobserver::Open(client) => Self::with(limit, Some(client)),
            Jobserver::Closed => Self::with(1, None),
        }
    }

    fn with(limit: usize, jobserver: Option<&'static Client>) -> Self {
        Self {
            limit,
            is_guess: false,
            jobserver,
            state: Mutex::new(State { held: 1, tokens: Vec::new() }),
            freed: Condvar::new(),
        }
    }

    /// Whether each slot that is held has a core. A build without a jobserver may be using them all.
    pub fn fit_the_machine(&self) -> bool {
        let running =
            || std::fs::read_to_string("/proc/loadavg").ok()?.split([' ', '/']).nth(3)?.parse().ok();
        !self.is_guess || running().is_some_and(|threads: usize| threads <= self.limit)
    }

    /// Waits for a slot.
    pub fn acquire(&self) -> Slot<'_> {
        let mut state = lock(&self.state);
        while !self.take(&mut state) {
            state = self.freed.wait_timeout(state, POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
        Slot(self)
    }

    fn try_acquire(&self) -> Option<Slot<'_>> {
        self.take(&mut lock(&self.state)).then(|| Slot(self))
    }

    /// Up to `most` of the slots that are free now, for threads that a library starts.
    pub fn spare(&self, most: usize) -> Vec<Slot<'_>> {
        std::iter::from_fn(|| self.try_acquire()).take(most).collect()
    }

    fn take(&self, state: &mut State) -> bool {
        let is_free = state.held == 0 || state.held < self.limit && self.borrow_token(state);
        state.held += usize::from(is_free);
        is_free
    }

    fn borrow_token(&self, state: &mut State) -> bool {
        let Some(jobserver) = self.jobserver else { return true };
        let borrowed = Guard::new(|| Ok(((), jobserver.try_acquire()?.ok_or(io::ErrorKind::WouldBlock)?)));
        borrowed.map(|((), token)| state.tokens.push(token)).is_ok()
    }

    /// Frees the calling thread's slot while it only waits for other threads.
    pub fn while_waiting<T>(&self, wait: impl FnOnce() -> T) -> T {
        drop(Slot(self));
        let result = wait();
        std::mem::forget(self.acquire());
        result
    }

    /// Maps `items` on the calling thread, and on as many more as there are free slots. Results, and
    /// the error reported, follow the order of `items`.
    pub fn map<T: Send, U: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> Result<U> + Sync,
    ) -> Result<Vec<U>> {
        if self.limit == 1 || items.len() <= 1 {
            return items.into_iter().map(work).collect();
        }
        let queue = Queue {
            jobs: self,
            items: Mutex::new(items.into_iter().enumerate()),
            results: Mutex::default(),
            work,
        };
        thread::scope(|scope| {
            queue.drain(scope);
            // The end of the scope only waits for the other threads.
            drop(Slot(self));
        });
        std::mem::forget(self.acquire());
        let mut results = queue.results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_unstable_by_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.held -= 1;
        state.tokens.pop();
        self.0.freed.notify_one();
    }
}

struct Queue<'a, T, U, Work> {
    jobs: &'a Jobs,
    items: Mutex<std::iter::Enumerate<vec::IntoIter<T>>>,
    results: Mutex<Vec<(usize, Result<U>)>>,
    work: Work,
}

impl<T: Send, U: Send, Work: Fn(T) -> Result<U> + Sync> Queue<'_, T, U, Work> {
    /// Before each item, starts one more thread if there is work and a slot for it.
    fn drain<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        while let Some((index, item, is_last)) = self.next() {
            if !is_last && let Some(slot) = self.jobs.try_acquire() {
                let help = move || {
                    self.drain(scope);
                    drop(slot);
                };
                // This thread covers for one that cannot be started.
                let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, help);
            }
            let result = (self.work)(item);
            lock(&self.results).push((index, result));
        }
    }

    fn next(&self) -> Option<(usize, T, bool)> {
        let mut items = lock(&self.items);
        items.next().map(|(index, item)| (index, item, items.len() == 0))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::error::Diagnostic;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    /// The most items that were at work at once, in maps within a map.
    fn most_at_once(jobs: &Jobs) -> usize {
        let (running, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = |()| {
            most.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
            thread::sleep(Duration::from_millis(10));
            Ok(running.fetch_sub(1, SeqCst))
        };
        jobs.map(vec![(); 4], |()| jobs.map(vec![(); 6], work)).unwrap();
        most.into_inner()
    }

    #[test]
    fn nested_maps_share_the_limit() {
        assert_eq!(most_at_once(&Jobs::with(3, None)), 3);
    }

    #[test]
    fn results_and_the_error_follow_the_items() {
        let jobs = Jobs::with(4, None);
        assert_eq!(jobs.map((0..100).collect(), Ok).unwrap(), Vec::from_iter(0..100));
        let fail_from_7 = |n: i32| if n < 7 { Ok(()) } else { Err(Diagnostic::new(n.to_string()).into()) };
        assert_eq!(jobs.map((0..100).collect(), fail_from_7).unwrap_err().to_string(), "7");
    }
}
