//! Compression with zstd. The bytes depend on the level alone, never on the number of cores.

use crate::support::blob::{Blob, Pieces};
use crate::support::error::{Error, Result};
use crate::support::jobs::Jobs;
use std::io::{self, Write};

/// zstd gives each of its threads about this much, so less is not worth sharing.
const BYTES_PER_THREAD: u64 = 32 << 20;

#[derive(Clone, Copy)]
pub struct Compressor<'a> {
    pub(super) jobs: &'a Jobs,
    level: i32,
    progress: &'a (dyn Fn(u64) + Sync),
}

/// How far back to look for repeated bytes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Near,
    /// Into the other images of a bundle, which are much alike.
    Far,
}

impl<'a> Compressor<'a> {
    pub fn new(level: i32, jobs: &'a Jobs) -> Self {
        Self { jobs, level, progress: &|_| {} }
    }

    /// `progress` is told of the bytes that go in.
    pub fn reporting_to(self, progress: &'a (dyn Fn(u64) + Sync)) -> Self {
        Self { progress, ..self }
    }

    /// One frame that states its size, as the runtimes expect.
    pub(super) fn compress(&self, contents: &Pieces, reach: Reach) -> Result<Blob> {
        let failed = || Error::io("compress", "the device code");
        let most_threads = (contents.len() / BYTES_PER_THREAD) as usize;
        let helpers = self.jobs.spare(most_threads.saturating_sub(1));
        let threads = if most_threads < 2 { 0 } else { 1 + helpers.len() as u32 };
        let mut encoder = self.encoder(contents.len(), reach, threads).map_err(failed())?;
        for chunk in contents.chunks() {
            let chunk = chunk?;
            encoder.write_all(&chunk).map_err(failed())?;
            (self.progress)(chunk.len() as u64);
        }
        let mut stream = encoder.finish().map_err(failed())?;
        stream.shrink_to_fit();
        Ok(Blob::new("compressed device code", stream))
    }

    /// Any number of threads gives the same bytes, but none gives others.
    fn encoder(&self, len: u64, reach: Reach, threads: u32) -> io::Result<zstd::Encoder<'static, Vec<u8>>> {
        let mut encoder = zstd::Encoder::new(Vec::new(), self.level)?;
        encoder.set_pledged_src_size(Some(len))?;
        encoder.multithread(threads)?;
        if reach == Reach::Far {
            encoder.long_distance_matching(true)?;
        }
        Ok(encoder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::num::NonZeroUsize;

    #[test]
    fn the_number_of_cores_does_not_change_the_bytes() {
        let block =
            Blob::new("block", (0..1_u32 << 18).flat_map(|number| (number / 3).to_le_bytes()).collect());
        let mut contents = Pieces::default();
        while contents.len() < 2 * BYTES_PER_THREAD {
            contents.push(block.clone());
        }
        let [one, four] = [1, 4].map(|cores| {
            let jobs = Jobs::new(NonZeroUsize::new(cores));
            Compressor::new(1, &jobs)
                .compress(&contents, Reach::Far)
                .unwrap()
                .contents()
                .unwrap()
                .into_owned()
        });
        assert!(one == four);
        assert!(zstd::decode_all(&one[..]).unwrap() == contents.to_vec().unwrap());
    }
}
