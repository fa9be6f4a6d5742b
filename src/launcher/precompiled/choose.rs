//! Picks the prefix for a job, and decides when to precompile one.
//!
//! Precompiling costs two runs of the front end, and each use saves most of one. So every job notes the
//! prefixes that it could have used, and one is made when those notes promise more.

use super::fit::{self, Fit};
use super::prefix::Prefix;
use super::{Precompiled, Record, VirtualFiles};
use crate::cache::{Cache, Digest, Key, Kind};
use crate::launcher::job::Job;
use crate::launcher::{cc1, reuse};
use crate::support::cleanup::Scratch;
use std::borrow::Cow;
use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};

/// The starts of options that watch the preprocessor, bring their own precompiled code, or warn again about
/// each class that a unit loads.
const NEEDS_THE_TEXT: &[&str] = &[
    "-Weverything",
    "-Wpadded",
    "-Wsystem-headers",
    "-fcoverage-mapping",
    "-fmodule",
    "-fopenmp-is-target-device",
    "-header-include-file",
    "-include-pch",
    "-ivfsoverlay",
    "-serialize-diagnostic-file",
];

/// How long a job waits for another that is precompiling the same headers.
const PATIENCE: Duration = Duration::from_secs(120);

/// A file of this size holds much more than clang's own headers, so a longer prefix adds less to it.
const LARGE_BYTES: u64 = 12 << 20;
/// How many other sources must have begun with a prefix.
const SHARERS: usize = 1;
/// A project's main prefix is most likely the first that is shared. Later ones may be those of a few odd units.
const SHARERS_OF_A_FURTHER_PREFIX: usize = 3;
const SHARERS_OF_THE_EMPTY_PREFIX: usize = 4;
const SHARERS_BEYOND_A_LARGE_FILE: usize = 8;
/// A note holds the ids of this many compiles.
const NOTED: usize = 16;
const ID_BYTES: usize = 8;

pub struct Chooser<'a> {
    pub job: &'a Job,
    pub cache: &'a Cache,
    pub scratch: &'a Scratch,
}

/// Why a job goes without.
type Refusal = Cow<'static, str>;

enum State<'a> {
    Unknown,
    /// Its inputs have changed.
    Stale,
    /// It cannot be precompiled.
    Refused(Refusal),
    /// It is precompiled, but not for this source.
    Unfit(Refusal),
    Ready(Box<Precompiled<'a>>),
}

struct Candidate {
    prefix: Prefix,
    key: Digest,
    /// The job's options. A note under this key says that some includes have been precompiled with them.
    settings: Digest,
}

impl Candidate {
    fn key_for(&self, purpose: &str) -> Digest {
        Key::new(purpose).add(self.key.as_bytes()).finish()
    }
}

impl<'a> Chooser<'a> {
    pub fn choose(&self) -> Result<Precompiled<'a>, Refusal> {
        let candidates = self.candidates()?;
        let mut best: Result<_, Refusal> = Err("few compiles have begun with these headers yet".into());
        // Longer than the best, and longest first.
        let mut longer = Vec::new();
        let (mut refusals, mut to_skip) = (0, 0);
        for candidate in candidates.iter().rev() {
            match self.state(candidate) {
                State::Ready(headers) => {
                    self.note(candidate);
                    best = Ok(*headers);
                    break;
                }
                // What spoils a prefix spoils all longer ones. Each failed attempt doubles the step back.
                State::Refused(reason) => {
                    (best, to_skip, refusals) = (Err(reason), (1 << refusals) - 1, refusals + 1);
                    longer.clear();
                }
                State::Unfit(reason) => best = Err(reason),
                _ if to_skip > 0 => to_skip -= 1,
                state => longer.push((candidate, matches!(state, State::Stale))),
            }
        }
        let has_large_file = best.as_ref().is_ok_and(|best| best.usable.file.size >= LARGE_BYTES);
        let paying: Vec<_> = longer
            .into_iter()
            .filter(|&(it, is_stale)| self.would_pay(it, is_stale, has_large_file))
            .collect();
        match paying.first().map(|(candidate, _)| self.make(candidate)) {
            Some(Ok(headers)) => Ok(headers),
            Some(Err(reason)) => best.or(Err(reason)),
            None => best,
        }
    }

    fn candidates(&self) -> Result<Vec<Candidate>, Refusal> {
        let job = self.job;
        if job.has("-H")
            || NEEDS_THE_TEXT.iter().any(|option| job.joined(option).is_some())
            || job.values("-remap-file").count() > 1
        {
            return Err("an option needs the headers' text".into());
        }
        if cc1::describes_declarations(job) {
            return Err("debug information would lack their declarations".into());
        }
        let (mut options, _) = reuse::without_names(job)?;
        options.take("-remap-file");
        let mut settings = reuse::key_of(&options, "precompiled headers")?;
        // clang completes relative names from this variable if it can.
        for folder in [std::env::current_dir().ok().map(Into::into), std::env::var_os("PWD")] {
            settings.add(folder.unwrap_or_default().as_bytes());
        }
        let candidate = |prefix: Prefix| {
            let folder = prefix.folder().map(|folder| folder.as_os_str().as_bytes()).unwrap_or_default();
            Candidate {
                key: settings.clone().add(folder).add(VirtualFiles::text_of(&prefix)).finish(),
                settings: settings.finish(),
                prefix,
            }
        };
        Ok(Prefix::all(job).into_iter().map(candidate).collect())
    }

    fn state(&self, candidate: &Candidate) -> State<'a> {
        let Ok(record) = self.cache.load::<Record>(&candidate.key) else { return State::Unknown };
        let fit = Fit::new(self.job, &candidate.prefix);
        let Some(headers) = record.inputs.confirm(&fit.guards) else { return State::Stale };
        let usable = match record.outcome {
            Ok(usable) => usable,
            Err(reason) => return State::Refused(reason.into()),
        };
        let to_source =
            || fit::objection_to_definitions(self.job, &usable.outline, [self.job.input()].into_iter());
        if let Some(reason) = fit.objection(&headers).or_else(to_source) {
            return State::Unfit(reason.into());
        }
        if !self.cache.is_whole(&usable.file) {
            return State::Unknown;
        }
        let (prefix, is_in_colour) = (candidate.prefix.clone(), self.job.has("-fcolor-diagnostics"));
        State::Ready(Box::new(Precompiled { cache: self.cache, prefix, usable, is_in_colour }))
    }

    fn id(&self) -> [u8; ID_BYTES] {
        *blake3::hash(self.job.input().as_os_str().as_bytes())
            .as_bytes()
            .first_chunk()
            .expect("a hash is longer")
    }

    /// Notes this compile, and gives the ids of the earlier ones.
    fn note(&self, candidate: &Candidate) -> Vec<[u8; ID_BYTES]> {
        let earlier = self.cache.update_note(&candidate.key_for("compiles"), |ids| {
            ids.splice(..0, self.id());
            ids.truncate(NOTED * ID_BYTES);
        });
        earlier.as_chunks().0.to_vec()
    }

    fn would_pay(&self, candidate: &Candidate, is_stale: bool, has_large_file: bool) -> bool {
        let earlier = self.note(candidate);
        let own = earlier.iter().filter(|&&id| id == self.id()).count();
        // Whoever compiles one source again and again gains too, unless it is the headers that they edit.
        let others: HashSet<_> = earlier.iter().filter(|&&id| id != self.id()).collect();
        let sharers = others.len() + if is_stale { 0 } else { own / 2 };
        sharers
            >= match (has_large_file, candidate.prefix.items.is_empty()) {
                (true, _) => SHARERS_BEYOND_A_LARGE_FILE,
                (false, true) => SHARERS_OF_THE_EMPTY_PREFIX,
                _ if !is_stale && self.cache.has(&candidate.settings) => SHARERS_OF_A_FURTHER_PREFIX,
                _ => SHARERS,
            }
    }

    fn make(&self, candidate: &Candidate) -> Result<Precompiled<'a>, Refusal> {
        let _lock = self
            .cache
            .lock(&candidate.key_for("lock"), PATIENCE)
            .ok_or("another job is still precompiling them")?;
        let mut state = self.state(candidate);
        if matches!(state, State::Unknown | State::Stale) {
            let start = Instant::now();
            let made =
                self.precompile(&candidate.prefix).map(|record| self.cache.save(&candidate.key, &record));
            self.cache.update_note(&candidate.key_for("compiles"), Vec::clear);
            self.cache.count_cost(Kind::Headers, start.elapsed());
            made?;
            state = self.state(candidate);
        }
        match state {
            State::Ready(headers) => {
                if !candidate.prefix.items.is_empty() {
                    self.cache.update_note(&candidate.settings, |_| ());
                }
                Ok(*headers)
            }
            State::Refused(reason) | State::Unfit(reason) => Err(reason),
            State::Unknown | State::Stale => Err("the cache cannot hold them".into()),
        }
    }
}
