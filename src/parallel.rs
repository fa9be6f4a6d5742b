//! Runs independent pieces of work on several cores.

use crate::error::{Error, Result};
use rayon::prelude::*;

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
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    let pool = pool.map_err(|cause| Error::io("start", "a thread")(std::io::Error::other(cause)))?;
    let results: Vec<_> = pool.install(|| items.into_par_iter().with_max_len(1).map(&work).collect());
    results.into_iter().collect()
}
