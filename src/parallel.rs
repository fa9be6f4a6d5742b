//! Runs independent pieces of work on several cores.

use crate::error::Result;
use std::sync::Mutex;
use std::{iter, panic, thread};

/// LLVM recurses deeply, and expects what a main thread has.
pub const STACK_BYTES: usize = 8 << 20;

/// Maps `items` on up to `jobs` threads. Results, and the error reported, follow the order of `items`.
pub fn map<T: Send, U: Send>(
    jobs: usize,
    items: Vec<T>,
    work: impl Fn(T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let threads = jobs.min(items.len());
    if threads <= 1 {
        return items.into_iter().map(work).collect();
    }
    let queue = Mutex::new(items.into_iter().enumerate());
    let next = || queue.lock().expect("taking an item cannot panic").next();
    let drain = || iter::from_fn(next).map(|(index, item)| (index, work(item))).collect::<Vec<_>>();
    // This thread works too, which saves a small link the wait for a pool, and covers for a thread
    // that cannot be started.
    let mut results = thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, drain).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let own = drain();
        let theirs = others
            .into_iter()
            .flat_map(|other| other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        theirs.chain(own).collect::<Vec<_>>()
    });
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
