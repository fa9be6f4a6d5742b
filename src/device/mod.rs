//! Turns a group's device inputs into one image, and lists what that holds.

mod compile;
mod contraction;
mod ir;
mod link;
mod mend;
mod state;
mod tools;

pub use compile::to_machine_code;
pub use ir::{list, vendor_of};
pub use link::{is_in_device_runtime, lost_in_link};
pub use state::stateful_kernels;
pub use tools::Tools;

use crate::blob::{Blob, Pieces};
use crate::error::{Diagnostic, Error, Result};
use crate::image::{self, Arch, Format, Image, Listing, Vendor};
use crate::input::Input;
use crate::parallel;

/// An image with its symbols.
#[derive(Clone)]
pub struct Code {
    pub image: Image,
    pub vendor: Vendor,
    pub listing: Listing,
}

impl Code {
    fn of(image: Image) -> Result<Self> {
        if image.format == Format::Ir {
            return ir::read(image);
        }
        // Only a bundle has entries without an architecture.
        let vendor = image.arch.as_ref().map_or(Vendor::Amd, Arch::vendor);
        Ok(Self { vendor, listing: image::list(&image)?, image })
    }

    fn is_linked(&self) -> bool {
        matches!(self.image.format, Format::Cubin | Format::CodeObject) && !self.listing.relocatable
    }

    fn is_source(&self) -> bool {
        matches!(self.image.format, Format::Ir | Format::Ptx)
    }

    /// Whether this is for `arch`, or for none in particular.
    pub fn suits(&self, arch: &Arch) -> bool {
        self.image.arch.as_ref().is_none_or(|own| own == arch)
    }
}

/// A group's device code, ready to embed.
#[derive(Default)]
pub struct Prepared {
    /// `None` for bytes that fatlink cannot read.
    pub vendor: Option<Vendor>,
    /// One image for the runtime; under `--rdc`, the files that the object carries.
    pub contents: Vec<Pieces>,
    pub catalogue: Vec<Listing>,
    /// The IR and PTX among the inputs.
    pub sources: Vec<Image>,
}

impl Prepared {
    /// Whether none of its symbols are known.
    pub fn is_opaque(&self) -> bool {
        self.catalogue.iter().all(|listing| listing.format == Format::Opaque)
    }
}

/// Reads every image of these files.
pub fn read(inputs: &[Input], jobs: usize) -> Result<Vec<Code>> {
    list_all(open(inputs)?, jobs)
}

/// Every image of these files, unread.
pub fn open(inputs: &[Input]) -> Result<Vec<Image>> {
    let mut images = Vec::new();
    for input in inputs {
        images.extend(images_in(&input.open()?, input.arch.as_deref())?);
    }
    Ok(images)
}

fn images_in(blob: &Blob, arch: Option<&str>) -> Result<Vec<Image>> {
    let arch = arch.map(parse_arch).transpose()?;
    let images = image::read_images(blob)?;
    if images.is_empty() {
        return Err(Diagnostic::new(format!("{}: the container holds no device code", blob.name())).into());
    }
    let with_arch = |image: Image| match &arch {
        Some(arch) if image.arch.is_none() => image.with_arch(arch.clone()),
        _ => image,
    };
    Ok(images.into_iter().map(with_arch).collect())
}

pub fn list_all(images: Vec<Image>, jobs: usize) -> Result<Vec<Code>> {
    parallel::map(jobs, images, Code::of)
}

/// `is_relocatable` says that the host side was compiled for device linking.
pub fn prepare(inputs: &[Input], is_relocatable: bool, tools: &Tools<'_>) -> Result<Prepared> {
    let codes = match inputs {
        [input] if tools.options.no_check && !tools.options.rdc => {
            let blob = input.open()?;
            match images_in(&blob, input.arch.as_deref()).and_then(|images| list_all(images, tools.jobs)) {
                Err(Error::Damaged { .. } | Error::Input(_)) if !ir::looks_like_ir(&blob)? => {
                    return Ok(Prepared { contents: vec![blob.into()], ..Prepared::default() });
                }
                codes => codes?,
            }
        }
        _ => read(inputs, tools.jobs)?,
    };
    let vendor = common_vendor(&codes)?;
    if tools.options.rdc {
        return carry(vendor, codes, tools);
    }
    let sources = codes.iter().filter(|code| code.is_source()).map(|code| code.image.clone()).collect();
    let links_sources = !codes.iter().any(Code::is_linked)
        && (is_relocatable || codes.iter().any(|code| code.listing.relocatable) || has_rival_sources(&codes));
    let (to_link, rest): (Vec<_>, Vec<_>) =
        codes.into_iter().partition(|code| code.listing.relocatable || links_sources && code.is_source());
    let mut finished = compile::finish(vendor, rest, tools)?;
    finished.extend(link::link(vendor, &to_link, &archs_for(vendor, &to_link, tools)?, tools)?);
    Ok(Prepared { sources, ..pack(vendor, finished)? })
}

/// Whether there are several IR or PTX inputs for one architecture.
fn has_rival_sources(codes: &[Code]) -> bool {
    let archs: Vec<_> =
        codes.iter().filter(|code| code.is_source()).map(|code| code.image.arch.as_ref()).collect();
    archs.len() > 1
        && (archs.contains(&None) || archs.iter().collect::<foldhash::HashSet<_>>().len() < archs.len())
}

/// Device-links these for `archs`.
pub fn link_into_image(
    vendor: Vendor,
    codes: &[Code],
    archs: &[Arch],
    tools: &Tools<'_>,
) -> Result<Prepared> {
    pack(vendor, link::link(vendor, codes, archs, tools)?)
}

fn pack(vendor: Vendor, codes: Vec<Code>) -> Result<Prepared> {
    let (images, catalogue): (Vec<_>, Vec<_>) =
        codes.into_iter().map(|code| (code.image, code.listing)).unzip();
    Ok(Prepared {
        vendor: Some(vendor),
        contents: vec![image::pack(vendor, &images)?],
        catalogue,
        sources: Vec::new(),
    })
}

/// What an `--rdc` object carries. NVIDIA code is assembled now, so that the last step only links.
fn carry(vendor: Vendor, codes: Vec<Code>, tools: &Tools<'_>) -> Result<Prepared> {
    if let Some(linked) = codes.iter().find(|code| code.is_linked()) {
        let message = format!(
            "{}: --rdc needs relocatable device code, and this is already linked",
            linked.image.file()
        );
        return Err(Diagnostic::new(message).help("compile the device side with -fgpu-rdc").into());
    }
    let is_nvidia_ir = |image: &Image| vendor == Vendor::Nvidia && image.format == Format::Ir;
    let codes = parallel::map(tools.jobs, codes.into_iter().enumerate().collect(), |(number, code)| {
        match &code.image.arch {
            Some(arch) if is_nvidia_ir(&code.image) => compile::relocatable(&code, arch, number, tools),
            _ => Ok(code),
        }
    })?;
    // A fatbin cannot hold IR, which is all that there is until the architecture is known.
    let (loose, packed): (Vec<_>, Vec<_>) =
        codes.iter().map(|code| code.image.clone()).partition(is_nvidia_ir);
    let mut contents = loose.iter().map(|image| Ok(image.contents()?.into())).collect::<Result<Vec<_>>>()?;
    if !packed.is_empty() {
        contents.push(image::pack(vendor, &packed)?);
    }
    Ok(Prepared {
        vendor: Some(vendor),
        contents,
        catalogue: merge_by_arch(codes.into_iter().map(|code| code.listing)),
        sources: Vec::new(),
    })
}

/// One listing for each architecture, as a device link would give.
pub fn merge_by_arch(listings: impl Iterator<Item = Listing>) -> Vec<Listing> {
    let (with_arch, without): (Vec<_>, Vec<_>) = listings.partition(|listing| listing.arch.is_some());
    let mut merged: Vec<Listing> = Vec::new();
    for listing in with_arch.into_iter().chain(without) {
        let mut is_placed = false;
        for other in merged.iter_mut().filter(|other| listing.arch.is_none() || other.arch == listing.arch) {
            other.symbols.extend(listing.symbols.clone());
            is_placed = true;
        }
        merged.extend((!is_placed).then_some(listing));
    }
    merged
}

pub fn common_vendor<'a>(codes: impl IntoIterator<Item = &'a Code>) -> Result<Vendor> {
    let mut codes = codes.into_iter();
    let first = codes.next().expect("a group that is read has device code");
    match codes.find(|code| code.vendor != first.vendor) {
        None => Ok(first.vendor),
        Some(other) => {
            Err(mixed_runtimes((first.image.file(), first.vendor), (other.image.file(), other.vendor)))
        }
    }
}

pub fn mixed_runtimes(one: (&str, Vendor), other: (&str, Vendor)) -> Error {
    let note =
        |(file, vendor): (&str, Vendor)| format!("{file} is {}", crate::runtime::Runtime::of(vendor).name);
    Diagnostic::new("one group mixes CUDA and HIP")
        .note(note(one))
        .note(note(other))
        .help("put each runtime's --device options right after its host files, and give each its own device link")
        .into()
}

/// The architectures that these name; if none does, the defaults.
pub fn archs_for<'a>(
    vendor: Vendor,
    codes: impl IntoIterator<Item = &'a Code>,
    tools: &Tools<'_>,
) -> Result<Vec<Arch>> {
    let codes: Vec<_> = codes.into_iter().collect();
    let mut archs: Vec<_> = codes.iter().filter_map(|code| code.image.arch.clone()).collect();
    if let (true, Some(code)) = (archs.is_empty(), codes.first()) {
        archs = tools.options.default_archs.iter().map(|arch| parse_arch(arch)).collect::<Result<_>>()?;
        archs.retain(|arch| arch.vendor() == vendor);
        if archs.is_empty() && vendor == Vendor::Nvidia {
            archs = tools.major_archs()?;
        }
        if archs.is_empty() {
            let message = format!("{}: the device IR names no architecture", code.image.file());
            return Err(Diagnostic::new(message).help("name one with --default-arch").into());
        }
    }
    archs.sort();
    archs.dedup();
    Ok(archs)
}

fn parse_arch(text: &str) -> Result<Arch> {
    Arch::parse(text).ok_or_else(|| {
        Error::Usage(Diagnostic::new(format!("`{text}` is not a GPU architecture, such as sm_90 or gfx90a")))
    })
}

/// The one image in a tool's output, under the name of what it was made from.
fn code_in(output: Blob, origin: &str, arch: &Arch) -> Result<Code> {
    Code::of(images_in(&output.renamed(origin), None)?.swap_remove(0).with_arch(arch.clone()))
}
