//! The GPUs that `-arch`, `-code` and `-gencode` ask for.
//!
//! nvcc compiles a source once for each *virtual* architecture, such as `compute_80`. It may embed that
//! PTX, and assembles it for any number of GPUs. clang has one name for both; `retarget` makes up for that.

use super::invocation::{Invocation, usage};
use super::retarget;
use super::table::{Phase, Setting};
use super::toolkit::Toolkit;
use crate::image::{Arch, Format, Vendor};
use crate::support::error::{Diagnostic, Error, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

/// These need PTX 9.0, and clang 22 asks for no more than 8.8.
const NEED_PTX_90: [&str; 2] = ["sm_88", "sm_110"];

#[derive(Default)]
pub struct Targets {
    /// By virtual architecture.
    compiles: BTreeMap<Arch, Codes>,
    pub is_lto: bool,
    pub is_relocatable: bool,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Default)]
struct Codes {
    cubins: BTreeSet<Arch>,
    has_ptx: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Real,
    Virtual,
    Lto,
}

impl Targets {
    /// Only the GPUs that the options name. `toolkit` is needed for few of them.
    pub fn named<'a>(invocation: &Invocation, toolkit: impl Fn() -> Result<&'a Toolkit>) -> Result<Self> {
        let mut targets = Self { is_lto: invocation.has(Setting::Lto), ..Self::default() };
        let codes: Vec<_> =
            invocation.values(Setting::Code).flat_map(|it| items(&it.to_string_lossy())).collect();
        match invocation.value(Setting::Arch).map(|arch| arch.to_string_lossy()).as_deref() {
            Some(arch) if !codes.is_empty() => targets.add(arch, &codes)?,
            None if !codes.is_empty() => return Err(usage("`-code` needs `-arch`".into())),
            Some("native") => targets.add_native(toolkit()?)?,
            Some("all") => targets.add_all(&toolkit()?.gpus()?),
            Some("all-major") => targets.add_all(&majors(toolkit()?.gpus()?)),
            Some(arch) => targets.add_shorthand(arch)?,
            None => {}
        }
        for specification in invocation.values(Setting::Gencode) {
            targets.add_gencode(&specification.to_string_lossy())?;
        }
        targets.is_relocatable = targets.is_lto || invocation.has(Setting::Rdc);
        if targets.carries_cubins(invocation) {
            targets.assemble_lone_ptx(toolkit)?;
        }
        Ok(targets)
    }

    /// Those, or nvcc's default.
    pub fn of(invocation: &Invocation, toolkit: &Toolkit) -> Result<Self> {
        let mut targets = Self::named(invocation, || Ok(toolkit))?;
        if targets.compiles.is_empty() {
            targets.add_shorthand(toolkit.default_arch())?;
            // Whoever names no GPU counts on the PTX.
            if targets.carries_cubins(invocation) {
                targets.compiles.values_mut().for_each(|codes| codes.cubins.clear());
                targets.assemble_lone_ptx(|| Ok(toolkit))?;
            }
        }
        Ok(targets)
    }

    fn carries_cubins(&self, invocation: &Invocation) -> bool {
        self.is_relocatable && !self.is_lto && !invocation.phase().is_for_one_gpu()
    }

    fn add_shorthand(&mut self, name: &str) -> Result<()> {
        let (kind, arch) = parse(name)?;
        refuse_family(&arch)?;
        self.is_lto |= kind == Kind::Lto;
        let codes = self.compiles.entry(arch.clone()).or_default();
        codes.has_ptx |= kind != Kind::Lto;
        codes.cubins.extend((kind != Kind::Virtual).then(|| arch.clone()));
        // sm_90a also stands for compute_90, so that later GPUs have something to run.
        if kind != Kind::Lto {
            self.compiles.entry(arch.gpu()).or_default().has_ptx = true;
        }
        Ok(())
    }

    fn add_native(&mut self, toolkit: &Toolkit) -> Result<()> {
        let gpus = toolkit.installed_gpus();
        if gpus.is_empty() {
            let arch = toolkit.default_arch();
            self.warnings.push(Diagnostic::new(format!("`-arch=native` finds no GPU; building for {arch}")));
            return self.add_shorthand(arch);
        }
        self.add_cubins(&gpus);
        Ok(())
    }

    fn add_cubins(&mut self, gpus: &[Arch]) {
        gpus.iter()
            .for_each(|gpu| _ = self.compiles.entry(gpu.clone()).or_default().cubins.insert(gpu.clone()));
    }

    fn add_all(&mut self, gpus: &[Arch]) {
        self.add_cubins(gpus);
        if let Some(newest) = majors(gpus.to_vec()).pop() {
            self.compiles.entry(newest).or_default().has_ptx = true;
        }
    }

    fn add_gencode(&mut self, specification: &str) -> Result<()> {
        let (mut arch, mut codes) = (None, Vec::new());
        for item in items(specification) {
            match item.strip_prefix("arch=") {
                Some(name) => arch = Some(name.to_owned()),
                None => codes.push(item.strip_prefix("code=").unwrap_or(&item).to_owned()),
            }
        }
        match arch.filter(|_| !codes.is_empty()) {
            Some(arch) => self.add(&arch, &codes),
            None => Err(usage(format!(
                "`-gencode {specification}` must have the form arch=compute_80,code=sm_80"
            ))),
        }
    }

    fn add(&mut self, name: &str, codes: &[String]) -> Result<()> {
        let (Kind::Virtual, arch) = parse(name)? else {
            return Err(usage(format!(
                "`{name}` must be a virtual architecture, such as compute_80, where a code is given"
            )));
        };
        refuse_family(&arch)?;
        for code in codes {
            let (kind, gpu) = parse(code)?;
            let fits = if kind == Kind::Real { arch.runs_on(Format::Ptx, &gpu) } else { arch == gpu };
            if !fits {
                return Err(usage(format!("`{code}` cannot be made from `{name}`")));
            }
            self.is_lto |= kind == Kind::Lto;
            let codes = self.compiles.entry(arch.clone()).or_default();
            codes.has_ptx |= kind == Kind::Virtual;
            codes.cubins.extend((kind != Kind::Virtual).then_some(gpu));
        }
        Ok(())
    }

    /// The driver can link nvcc's PTX when the program starts, but fatlink's device link takes only machine
    /// code. So PTX for which no GPU is named is assembled now, for each generation that has no other code.
    fn assemble_lone_ptx<'a>(&mut self, toolkit: impl Fn() -> Result<&'a Toolkit>) -> Result<()> {
        let mut served: Vec<_> = self.compiles.values().flat_map(|codes| codes.cubins.clone()).collect();
        for (arch, codes) in self.compiles.iter_mut().rev().filter(|(_, codes)| codes.cubins.is_empty()) {
            let mut gpus = majors(toolkit()?.gpus()?);
            gpus.push(arch.clone());
            gpus.retain(|gpu| {
                arch.runs_on(Format::Ptx, gpu) && !served.iter().any(|it| it.gpu() == gpu.gpu())
            });
            served.extend(gpus.clone());
            *codes = Codes { cubins: gpus.into_iter().collect(), has_ptx: false };
        }
        // nvlink takes one cubin of a unit for each GPU.
        let mut taken = BTreeSet::new();
        self.compiles
            .values_mut()
            .rev()
            .for_each(|codes| codes.cubins.retain(|gpu| taken.insert(gpu.clone())));
        self.compiles.retain(|_, codes| !codes.cubins.is_empty());
        Ok(())
    }

    pub fn virtual_archs(&self) -> impl DoubleEndedIterator<Item = &Arch> {
        self.compiles.keys()
    }

    pub fn cubins(&self) -> impl Iterator<Item = &Arch> {
        self.compiles.values().flat_map(|codes| &codes.cubins)
    }

    pub fn has_ptx(&self) -> bool {
        self.compiles.values().any(|codes| codes.has_ptx)
    }

    /// For -ptx, -cubin and -E, which have one output. `-arch=sm_90a` then stands for nothing else.
    pub fn keep_one(&mut self, invocation: &Invocation) -> Result<()> {
        let last = self.compiles.pop_last();
        let is_one_gpu = |(arch, codes): &(Arch, Codes)| {
            self.compiles.iter().all(|(other, codes)| *other == arch.gpu() && codes.cubins.is_empty())
                && (invocation.phase() != Phase::Cubin || codes.cubins.len() == 1)
        };
        if !last.as_ref().is_some_and(is_one_gpu) {
            return Err(usage(format!(
                "`{}` needs exactly one GPU, as in -arch=sm_80",
                invocation.phase_option()
            )));
        }
        self.compiles = last.into_iter().collect();
        Ok(())
    }

    /// Under link-time optimisation a unit holds IR, which is for the one GPU that it was compiled for.
    pub fn refuse_for_compile(&self) -> Result<()> {
        let mut pairs =
            self.compiles.iter().flat_map(|(arch, codes)| codes.cubins.iter().map(move |gpu| (arch, gpu)));
        match pairs.find(|(arch, gpu)| self.is_lto && arch != gpu) {
            Some((arch, gpu)) => Err(Error::Usage(
                Diagnostic::new(format!("with `-dlto`, clang cannot make {gpu} from {}", virtual_name(arch)))
                    .help(format!("use -gencode arch={},code={gpu}", virtual_name(gpu))),
            )),
            None => Ok(()),
        }
    }

    /// clang's options.
    pub fn words(&self) -> Vec<OsString> {
        let mut words = Vec::new();
        for (arch, codes) in &self.compiles {
            words.push(format!("--offload-arch={arch}"));
            words.extend(codes.has_ptx.then(|| format!("--cuda-include-ptx={arch}")));
            if !self.is_lto && !codes.cubins.iter().eq([arch]) {
                words.extend(retarget::request(arch, &codes.cubins));
            }
            let mut own = Vec::new();
            if !arch.is_portable() {
                own.extend(
                    ["", "_FAMILY"].map(|it| format!("-D__CUDA_ARCH{it}_SPECIFIC__={}", number(arch) * 10)),
                );
            }
            own.extend(
                NEED_PTX_90.contains(&&*arch.gpu().to_string()).then(|| "--cuda-feature=+ptx90".into()),
            );
            words.extend(own.into_iter().flat_map(|word| [format!("-Xarch_{arch}"), word]));
        }
        if self.is_relocatable {
            words.extend(["-fgpu-rdc", "-D__CUDACC_RDC__"].map(String::from));
        }
        words.extend(self.is_lto.then(|| "-foffload-lto".into()));
        words.into_iter().map(OsString::from).collect()
    }
}

pub fn virtual_name(arch: &Arch) -> String {
    arch.to_string().replace("sm_", "compute_")
}

/// The 90 of `sm_90a`.
pub fn number(arch: &Arch) -> u32 {
    arch.gpu().to_string().trim_start_matches("sm_").parse().unwrap_or_default()
}

/// The first GPU of each generation.
fn majors(mut gpus: Vec<Arch>) -> Vec<Arch> {
    gpus.dedup_by_key(|gpu| number(gpu) / 10);
    gpus
}

/// A list may stand in brackets or quotes, of which a shell may have left any.
fn items(list: &str) -> Vec<String> {
    let plain = list.replace(['[', ']', '"', '\'', '\\', ' '], "");
    plain.split(',').filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

fn parse(name: &str) -> Result<(Kind, Arch)> {
    let kinds = [("sm_", Kind::Real), ("compute_", Kind::Virtual), ("lto_", Kind::Lto)];
    let parsed = kinds
        .into_iter()
        .find_map(|(prefix, kind)| Some((kind, Arch::parse(&format!("sm_{}", name.strip_prefix(prefix)?))?)));
    let parsed = parsed.filter(|(_, arch)| arch.vendor() == Vendor::Nvidia);
    parsed.ok_or_else(|| usage(format!("`{name}` is not a GPU architecture, such as sm_80 or compute_80")))
}

fn refuse_family(arch: &Arch) -> Result<()> {
    if !arch.to_string().ends_with('f') {
        return Ok(());
    }
    let plain = virtual_name(&arch.gpu());
    let diagnostic = Diagnostic::new(format!("nvcc's `{}` has no equal in clang", virtual_name(arch)));
    Err(Error::Usage(diagnostic.help(format!("use {plain}a for each GPU of the family, or {plain}"))))
}
