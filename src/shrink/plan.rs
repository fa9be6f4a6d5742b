//! What becomes of each module.

use super::keep::{Keep, Target};
use super::module::Module;
use super::survey::{Survey, Surveyed};
use crate::image::Compressor;
use crate::options::DEFAULT_COMPRESSION_LEVEL;
use crate::support::blob::Pieces;
use crate::support::error::Result;
use crate::support::jobs::Jobs;
use foldhash::HashMap;
use indicatif::ProgressBar;
use std::sync::atomic::{AtomicU64, Ordering};

/// For a bundle that was compressed so well that a part of it takes more room at an ordinary level.
const THOROUGH_LEVEL: i32 = 19;

/// What the user asks for.
#[derive(Clone, Default)]
pub struct Choices {
    pub keep: Keep,
    pub compression: Option<i32>,
}

pub struct Outcome<'a> {
    pub module: &'a Module,
    pub targets: &'a [Target],
    pub size: u64,
    pub kept: Vec<bool>,
    /// Always shorter than before. `None` if the module stays as it is.
    pub contents: Option<Pieces>,
    /// Why something that was asked for is not done.
    pub obstacle: Option<&'a str>,
}

pub struct Plan<'a> {
    pub outcomes: Vec<Outcome<'a>>,
    /// By the offset at which the module was in the file.
    index: HashMap<u64, usize>,
}

impl<'a> Plan<'a> {
    pub fn new(
        survey: &'a Survey<'a>,
        choices: &Choices,
        jobs: &Jobs,
        progress: &ProgressBar,
    ) -> Result<Self> {
        let outcomes = jobs.map(survey.modules.iter().collect(), |surveyed| {
            // One module may be all of a library, so its compression counts as it goes.
            let done = AtomicU64::new(0);
            let advance = |bytes: u64| {
                progress
                    .inc(bytes.min(surveyed.size.saturating_sub(done.fetch_add(bytes, Ordering::Relaxed))))
            };
            let outcome =
                Outcome::of(surveyed, choices, |level| Compressor::new(level, jobs).reporting_to(&advance));
            advance(surveyed.size);
            outcome
        })?;
        let index = outcomes.iter().map(|outcome| outcome.module.stored.offset()).zip(0..).collect();
        Ok(Self { outcomes, index })
    }

    pub fn contents(&self, module: &Module) -> Pieces {
        let outcome = &self.outcomes[self.index[&module.stored.offset()]];
        outcome.contents.clone().unwrap_or_else(|| module.stored.clone().into())
    }
}

impl<'a> Outcome<'a> {
    fn of<'c>(
        surveyed: &'a Surveyed<'a>,
        choices: &Choices,
        compressor: impl Fn(i32) -> Compressor<'c>,
    ) -> Result<Self> {
        let &Surveyed { module, ref targets, size } = surveyed;
        let kept = module.choose(targets, &choices.keep);
        let unchanged =
            Self { module, kept: vec![true; kept.len()], targets, size, contents: None, obstacle: None };
        let (drops, recompress) = (kept.contains(&false), choices.compression.is_some());
        if kept.is_empty() || !drops && !recompress {
            return Ok(unchanged);
        }
        if let Some(hold) = &module.hold {
            return Ok(Self { obstacle: Some(hold), ..unchanged });
        }

        let rewrite = |level| module.rewrite(&kept, &compressor(level), recompress);
        let is_shorter = |contents: &Pieces| contents.len() < module.stored.len();
        let mut contents = rewrite(choices.compression.unwrap_or(DEFAULT_COMPRESSION_LEVEL))?;
        if drops && !is_shorter(&contents) {
            contents = rewrite(THOROUGH_LEVEL)?;
        }
        if is_shorter(&contents) {
            return Ok(Self { kept, contents: Some(contents), ..unchanged });
        }
        Ok(Self { obstacle: drops.then_some("it would be no smaller without the other images"), ..unchanged })
    }

    pub fn len(&self) -> u64 {
        self.contents.as_ref().map_or(self.module.stored.len(), Pieces::len)
    }

    pub fn targets_where(&self, is_kept: bool) -> impl Iterator<Item = &Target> {
        self.targets.iter().zip(&self.kept).filter(move |&(_, &it)| it == is_kept).map(|(target, _)| target)
    }
}
