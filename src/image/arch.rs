//! GPU architectures, and the vendors' rules for which code runs on which.

use super::Format;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Vendor {
    Nvidia,
    Amd,
}

/// An NVIDIA target such as `sm_90a`, or an AMD target id such as `gfx90a:xnack+`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch(Target);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Target {
    Nvidia(Sm),
    Amd(Gfx),
    /// SPIR-V that HIP's runtime compiles for whichever AMD GPU it finds.
    Spirv,
}

const SPIRV: &str = "amdgcnspirv";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Sm {
    pub number: u32,
    pub scope: Scope,
}

/// Which GPUs have the instructions that a target may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Scope {
    /// This one and all later ones.
    Portable,
    /// `f`: this one and the later ones of its family.
    Family,
    /// `a`: only this one.
    Exact,
}

/// Code with a feature left `None` runs with the feature on or off.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Gfx {
    /// The processor's digits read as hexadecimal, which orders `gfx90a` before `gfx1030`.
    number: u32,
    processor: String,
    sramecc: Option<bool>,
    xnack: Option<bool>,
}

/// NVIDIA promises no binary compatibility to or from its Tegra parts.
const TEGRA: [u32; 6] = [32, 53, 62, 72, 87, 101];

/// The processors that run each of AMD's generic targets.
const GENERIC_TARGETS: [(&str, &[u32]); 9] = [
    ("gfx9-generic", &[0x900, 0x902, 0x904, 0x906, 0x909, 0x90c]),
    ("gfx9-4-generic", &[0x942, 0x950]),
    ("gfx10-1-generic", &[0x1010, 0x1011, 0x1012, 0x1013]),
    ("gfx10-3-generic", &[0x1030, 0x1031, 0x1032, 0x1033, 0x1034, 0x1035, 0x1036]),
    ("gfx11-generic", &[0x1100, 0x1101, 0x1102, 0x1103, 0x1150, 0x1151, 0x1152, 0x1153, 0x1154]),
    ("gfx11-7-generic", &[0x1170, 0x1171, 0x1172]),
    ("gfx12-generic", &[0x1200, 0x1201]),
    ("gfx12-5-generic", &[0x1250, 0x1251]),
    ("gfx13-generic", &[0x1310]),
];

impl Arch {
    pub fn parse(text: &str) -> Option<Self> {
        match text.strip_prefix("sm_").or_else(|| text.strip_prefix("compute_")) {
            Some(rest) => Sm::parse(rest).map(Self::from),
            None if text == SPIRV => Some(Self(Target::Spirv)),
            None => Gfx::parse(text).map(|gfx| Self(Target::Amd(gfx))),
        }
    }

    /// From LLVM's names for a processor and its features, such as `gfx90a` and `+xnack`. Features that
    /// are no part of a target id are ignored, and the last setting of each counts.
    pub fn from_llvm<'a>(processor: &str, features: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let mut arch = Self::parse(processor)?;
        let Target::Amd(gfx) = &mut arch.0 else { return Some(arch) };
        for feature in features {
            match feature.split_at_checked(1) {
                Some((sign, "sramecc")) => gfx.sramecc = Some(sign == "+"),
                Some((sign, "xnack")) => gfx.xnack = Some(sign == "+"),
                _ => {}
            }
        }
        Some(arch)
    }

    pub fn vendor(&self) -> Vendor {
        match self.0 {
            Target::Nvidia(_) => Vendor::Nvidia,
            Target::Amd(_) | Target::Spirv => Vendor::Amd,
        }
    }

    /// LLVM's name for the processor.
    pub fn processor(&self) -> String {
        match &self.0 {
            Target::Nvidia(sm) => format!("sm_{}{}", sm.number, sm.scope.suffix()),
            Target::Amd(gfx) => gfx.processor.clone(),
            Target::Spirv => SPIRV.to_owned(),
        }
    }

    /// The target id's features as LLVM spells them, such as `+xnack`.
    pub fn features(&self) -> Vec<String> {
        self.settings().map(|(name, sign)| format!("{sign}{name}")).collect()
    }

    fn settings(&self) -> impl Iterator<Item = (&'static str, char)> {
        let (sramecc, xnack) = match &self.0 {
            Target::Nvidia(_) | Target::Spirv => (None, None),
            Target::Amd(gfx) => (gfx.sramecc, gfx.xnack),
        };
        [("sramecc", sramecc), ("xnack", xnack)]
            .into_iter()
            .filter_map(|(name, setting)| Some((name, if setting? { '+' } else { '-' })))
    }

    /// The first GPU that runs code for this target: `sm_90` for `sm_90a`.
    pub fn gpu(&self) -> Self {
        self.sm().map_or_else(|| self.clone(), |sm| Sm { scope: Scope::Portable, ..sm }.into())
    }

    /// The GPUs that this may stand for: one for each setting of the features that it leaves open.
    pub fn variants(&self) -> Vec<Self> {
        let Target::Amd(gfx) = &self.0 else { return vec![self.clone()] };
        let choices = |setting: Option<bool>| setting.map_or(vec![false, true], |is_on| vec![is_on]);
        let mut variants = Vec::new();
        for sramecc in choices(gfx.sramecc) {
            for xnack in choices(gfx.xnack) {
                variants.push(Self(Target::Amd(Gfx {
                    sramecc: Some(sramecc),
                    xnack: Some(xnack),
                    ..gfx.clone()
                })));
            }
        }
        variants
    }

    pub fn spirv() -> Self {
        Self(Target::Spirv)
    }

    pub fn is_spirv(&self) -> bool {
        self.0 == Target::Spirv
    }

    /// Whether PTX for this target runs on all later GPUs.
    pub fn is_portable(&self) -> bool {
        self.sm().is_some_and(|sm| sm.scope == Scope::Portable)
    }

    pub(super) fn sm(&self) -> Option<Sm> {
        match self.0 {
            Target::Nvidia(sm) => Some(sm),
            Target::Amd(_) | Target::Spirv => None,
        }
    }

    /// Whether the runtime can load code of this architecture and `format` on `gpu`. A feature that
    /// `gpu` leaves open may be on or off, so code that needs one setting does not count.
    pub fn runs_on(&self, format: Format, gpu: &Self) -> bool {
        match (&self.0, &gpu.0, format) {
            (Target::Nvidia(code), Target::Nvidia(gpu), Format::Cubin) => code.cubin_runs_on(gpu.number),
            (Target::Nvidia(code), Target::Nvidia(gpu), _) => code.ptx_runs_on(gpu.number),
            (Target::Amd(code), Target::Amd(gpu), _) => code.runs_on(gpu),
            (Target::Spirv, Target::Amd(_) | Target::Spirv, _) => true,
            _ => false,
        }
    }
}

impl FromStr for Arch {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text).ok_or("expected an architecture such as sm_90 or gfx90a:xnack-")
    }
}

impl From<Sm> for Arch {
    fn from(sm: Sm) -> Self {
        Self(Target::Nvidia(sm))
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let features: String = self.settings().map(|(name, sign)| format!(":{name}{sign}")).collect();
        f.pad(&(self.processor() + &features))
    }
}

impl Scope {
    fn suffix(self) -> &'static str {
        match self {
            Self::Portable => "",
            Self::Family => "f",
            Self::Exact => "a",
        }
    }
}

impl Sm {
    /// Reads what follows `sm_`.
    pub fn parse(text: &str) -> Option<Self> {
        let (digits, scope) = [Scope::Exact, Scope::Family, Scope::Portable]
            .into_iter()
            .find_map(|scope| Some((text.strip_suffix(scope.suffix())?, scope)))?;
        let number = digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
        Self::new(number, scope)
    }

    pub fn new(number: u32, scope: Scope) -> Option<Self> {
        (10..1000).contains(&number).then_some(Self { number, scope })
    }

    fn cubin_runs_on(self, gpu: u32) -> bool {
        let is_tegra = TEGRA.contains(&self.number) || TEGRA.contains(&gpu);
        if self.scope == Scope::Exact || is_tegra {
            return self.number == gpu;
        }
        self.number / 10 == gpu / 10 && self.number <= gpu
    }

    fn ptx_runs_on(self, gpu: u32) -> bool {
        if self.scope == Scope::Portable { self.number <= gpu } else { self.cubin_runs_on(gpu) }
    }
}

impl Gfx {
    fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split(':');
        let processor = parts.next()?;
        let name =
            processor.strip_prefix("gfx").filter(|name| name.starts_with(|c: char| c.is_ascii_digit()))?;
        let number = match name.strip_suffix("-generic") {
            Some(version) => {
                version.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-').then_some(0)?
            }
            None => u32::from_str_radix(name, 16).ok().filter(|number| format!("{number:03x}") == name)?,
        };
        let mut gfx = Self { number, processor: processor.to_owned(), sramecc: None, xnack: None };
        for feature in parts {
            let setting = match feature.strip_suffix(['+', '-'])? {
                "sramecc" => &mut gfx.sramecc,
                "xnack" => &mut gfx.xnack,
                _ => return None,
            };
            if setting.replace(feature.ends_with('+')).is_some() {
                return None;
            }
        }
        Some(gfx)
    }

    fn runs_on(&self, gpu: &Self) -> bool {
        let covers =
            |&(name, members): &(&str, &[u32])| name == self.processor && members.contains(&gpu.number);
        let suits = |code: Option<bool>, gpu| code.is_none() || code == gpu;
        (self.processor == gpu.processor || GENERIC_TARGETS.iter().any(covers))
            && suits(self.sramecc, gpu.sramecc)
            && suits(self.xnack, gpu.xnack)
    }
}
