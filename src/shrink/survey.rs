//! The targets of each module, and which GPUs they serve.

use super::keep::{Target, Wish, listed};
use super::module::Module;
use crate::image::Image;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::jobs::Jobs;
use crate::support::text::count;
use std::collections::BTreeSet;

pub struct Survey<'a> {
    name: &'a str,
    pub modules: Vec<Surveyed<'a>>,
}

pub struct Surveyed<'a> {
    pub module: &'a Module,
    pub targets: Vec<Target>,
    /// Of its images once decompressed, which is the measure of progress.
    pub size: u64,
}

impl<'a> Survey<'a> {
    pub fn of(name: &'a str, modules: Vec<&'a Module>, jobs: &Jobs) -> Result<Self> {
        let modules = jobs.map(modules, |module| {
            let images = module.images()?;
            let size = images.iter().map(Image::size).fold(0, u64::saturating_add);
            Ok(Surveyed { module, targets: images.iter().map(Target::of).collect(), size })
        })?;
        let survey = Self { name, modules };
        if survey.targets().is_empty() {
            let help = "only sections such as .nv_fatbin and .hip_fatbin can shrink; code in ordinary data has to stay";
            return Err(Diagnostic::new(format!("{name}: no device code to shrink")).help(help).into());
        }
        Ok(survey)
    }

    pub fn targets(&self) -> BTreeSet<&Target> {
        self.modules.iter().flat_map(|it| &it.targets).collect()
    }

    /// Fails for a GPU on which nothing in the file runs.
    pub fn check_served(&self, wishes: &[Wish]) -> Result<()> {
        let targets = self.targets();
        let is_served = |wish: Wish| targets.iter().any(|target| wish.is_met_by(target));
        let unserved = wishes.iter().filter(|wish| !wish.variants().all(is_served)).map(|wish| {
            let help = if wish.variants().any(is_served) {
                "its code needs particular settings; state them in --keep-arch".to_owned()
            } else {
                format!("keep another architecture, or build with --offload-arch={}", wish.gpu)
            };
            Diagnostic::new(format!("{}: the device code cannot run on {wish}", self.name))
                .note(format!("it is for {}", listed(targets.iter().copied())))
                .help(help)
        });
        Error::mismatches(unserved.collect())
    }

    /// Libraries have modules for particular GPUs, so this is no error.
    pub fn partly_served(&self, wish: &Wish) -> Option<Diagnostic> {
        let is_for_vendor = |target: &Target| target.vendor() == Some(wish.gpu.vendor());
        let runs = |target: &Target| wish.variants().any(|variant| variant.is_met_by(target));
        let modules =
            self.modules.iter().filter(|it| it.module.is_whole() && it.targets.iter().any(is_for_vendor));
        let (served, unserved): (Vec<_>, Vec<_>) = modules.partition(|it| it.targets.iter().any(runs));
        if unserved.is_empty() {
            return None;
        }
        let (number, all) = (unserved.len(), count(served.len() + unserved.len(), "module"));
        let targets = listed(unserved.iter().flat_map(|it| &it.targets));
        let warning = Diagnostic::new(format!("{}: {number} of {all} never had code for {wish}", self.name));
        Some(
            warning
                .note(format!("only for {targets}"))
                .help("`fatlink inspect --require-arch` names the kernels"),
        )
    }
}
