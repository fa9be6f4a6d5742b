//! `--keep-arch`: which of a module's images stay.

use crate::image::{self, Arch, Format, Image, Vendor, target_name};
use std::collections::BTreeSet;
use std::fmt;

/// What an image is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub arch: Option<Arch>,
    pub format: Format,
}

/// One `--keep-arch`.
#[derive(Clone, Debug, PartialEq)]
pub struct Wish {
    pub gpu: Arch,
    /// `compute_90` asks for the PTX that would run on sm_90.
    pub is_for_ptx: bool,
}

#[derive(Clone, Default)]
pub struct Keep {
    /// With none, everything stays.
    pub wishes: Vec<Wish>,
    pub all_ptx: bool,
}

impl Target {
    pub fn of(image: &Image) -> Self {
        Self { arch: image.arch.clone(), format: image.format }
    }

    pub fn vendor(&self) -> Option<Vendor> {
        self.arch.as_ref().map(Arch::vendor)
    }

    /// Whether a driver compiles this for whichever GPU it finds.
    pub fn is_portable(&self) -> bool {
        self.format == Format::Ptx || self.arch.as_ref().is_some_and(Arch::is_spirv)
    }

    /// NVIDIA's LTO-IR, which is there for a linker, and never stands in for other code nor other code for it.
    fn is_for_linker(&self) -> bool {
        self.format == Format::Opaque && self.vendor() == Some(Vendor::Nvidia)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = target_name(self.arch.as_ref(), self.format);
        f.pad(&if self.is_for_linker() { name.replace("sm_", "lto_") } else { name })
    }
}

/// In order, and each once.
pub fn listed<'a>(targets: impl Iterator<Item = &'a Target>) -> String {
    let targets: BTreeSet<_> = targets.collect();
    targets.into_iter().map(Target::to_string).collect::<Vec<_>>().join(", ")
}

impl Wish {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        Ok(Self { gpu: text.parse()?, is_for_ptx: text.starts_with("compute_") })
    }

    /// `gfx90a` may run with xnack on or off, and what either needs has to stay.
    pub fn variants(&self) -> impl Iterator<Item = Self> {
        self.gpu.variants().into_iter().map(|gpu| Self { gpu, is_for_ptx: self.is_for_ptx })
    }

    pub fn is_met_by(&self, target: &Target) -> bool {
        (!self.is_for_ptx || target.format == Format::Ptx)
            && image::suits(target.format, target.arch.as_ref(), &self.gpu)
    }
}

impl fmt::Display for Wish {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&target_name(Some(&self.gpu), if self.is_for_ptx { Format::Ptx } else { Format::Cubin }))
    }
}

impl Keep {
    /// Whether each of a module's images stays.
    pub fn choose(&self, targets: &[Target]) -> Vec<bool> {
        let mut kept: Vec<_> = targets.iter().map(|target| self.is_exempt(target)).collect();
        for wish in self.wishes.iter().flat_map(Wish::variants) {
            for for_linker in [false, true] {
                let rivals =
                    targets.iter().filter(|it| it.is_for_linker() == for_linker && wish.is_met_by(it));
                let best = rivals.max_by_key(|target| image::preference(target.format, target.arch.as_ref()));
                // Relocatable code may come as several images for one target.
                for (is_kept, target) in kept.iter_mut().zip(targets) {
                    *is_kept |= Some(target) == best;
                }
            }
        }
        kept
    }

    /// A program for both vendors does not launch one's kernels on the other's GPU.
    fn is_exempt(&self, target: &Target) -> bool {
        let is_concerned = self.wishes.iter().any(|wish| Some(wish.gpu.vendor()) == target.vendor());
        !is_concerned || self.all_ptx && target.is_portable()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(wishes: &str, names: &str) -> String {
        let target = |name: &str| {
            let formats = [("sm_", Format::Cubin), ("compute_", Format::Ptx), ("gfx", Format::CodeObject)];
            let format = formats.into_iter().find(|(prefix, _)| name.starts_with(prefix));
            Target {
                arch: Arch::parse(&name.replace("lto_", "sm_")),
                format: format.map_or(Format::Opaque, |it| it.1),
            }
        };
        let targets: Vec<_> = names.split(' ').map(target).collect();
        let keep =
            Keep { wishes: wishes.split(' ').map(|it| Wish::parse(it).unwrap()).collect(), all_ptx: false };
        let kept = targets.iter().zip(keep.choose(&targets)).filter(|&(_, is_kept)| is_kept);
        kept.map(|(target, _)| target.to_string()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn keeps_what_each_gpu_loads() {
        let all = "sm_80 sm_86 sm_90 sm_90a sm_100f compute_75 compute_90";
        assert_eq!(kept("sm_89", all), "sm_86");
        assert_eq!(kept("sm_90 sm_103", all), "sm_90a sm_100f");
        assert_eq!(kept("sm_87", all), "compute_75");
        assert_eq!(kept("sm_120", all), "compute_90");
        assert_eq!(kept("sm_80 compute_80", all), "sm_80 compute_75");
        assert_eq!(kept("sm_70", all), "");
    }

    #[test]
    fn keeps_code_for_a_linker_beside_machine_code() {
        assert_eq!(kept("sm_90", "sm_80 sm_90 lto_80 lto_90 lto_100"), "sm_90 lto_90");
    }

    #[test]
    fn keeps_each_setting_that_is_left_open() {
        let all = "gfx90a:xnack+ gfx90a:xnack- gfx942 amdgcnspirv";
        assert_eq!(kept("gfx90a", all), "gfx90a:xnack+ gfx90a:xnack-");
        assert_eq!(kept("gfx90a:xnack-", all), "gfx90a:xnack-");
        assert_eq!(kept("gfx1100", all), "amdgcnspirv");
        assert_eq!(kept("sm_90", all), all);
    }
}
