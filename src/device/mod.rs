//! Turns a group's device inputs into one image, and lists what that holds.

mod compile;
mod fixups;
mod ir;
pub mod kernel_attributes;
mod link;
mod ptx;
mod state;
mod toolchain;
mod tools;

pub use ir::{is_device_ir, list};
pub use link::lost_in_link;
pub use ptx::fix_up_ptx;
pub use state::stateful_kernels;
pub use toolchain::{find_cuda_library, is_in_device_runtime, llvm_tool, major_cuda_archs};
pub use tools::Tools;

use crate::image::{self, Arch, Compressor, Format, Image, Listing, Vendor};
use crate::support::blob::{Blob, Pieces};
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::input::Input;
use crate::support::jobs::Jobs;
use toolchain::{Step, Toolchain};

/// An image with its symbols.
#[derive(Clone)]
pub struct ListedImage {
    pub image: Image,
    pub vendor: Vendor,
    pub listing: Listing,
}

impl ListedImage {
    fn of(image: Image) -> Result<Self> {
        if image.format == Format::Ir {
            return ir::read(image);
        }
        // Only a bundle has entries without an architecture.
        let vendor = image.arch.as_ref().map_or(Vendor::Amd, Arch::vendor);
        Ok(Self { vendor, listing: image::list(&image)?, image })
    }

    /// The one image in a tool's output, under the name of what it was made from.
    fn from_output(output: Blob, origin: &str, arch: &Arch) -> Result<Self> {
        Self::of(images_in(&output.renamed(origin), None)?.swap_remove(0).with_arch(arch.clone()))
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
    /// Adds what the images were made from. It stands in for one whose own symbols cannot be read.
    pub fn add_sources(&mut self, sources: Vec<Image>) -> Result<()> {
        for listing in self.catalogue.iter_mut().filter(|listing| listing.format == Format::Opaque) {
            if let Some(source) = sources.iter().find(|source| source.arch == listing.arch) {
                *listing = list(source)?;
            }
        }
        self.sources.extend(sources);
        Ok(())
    }

    /// Whether none of its symbols are known.
    pub fn is_opaque(&self) -> bool {
        self.catalogue.iter().all(|listing| listing.format == Format::Opaque)
    }
}

/// Reads every image of these files.
pub fn read(inputs: &[Input], jobs: &Jobs) -> Result<Vec<ListedImage>> {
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

pub fn list_all(images: Vec<Image>, jobs: &Jobs) -> Result<Vec<ListedImage>> {
    jobs.map(images, ListedImage::of)
}

/// `is_relocatable` says that the host side was compiled for device linking.
pub fn prepare(inputs: &[Input], is_relocatable: bool, tools: &Tools<'_>) -> Result<Prepared> {
    let images = match inputs {
        [input] if tools.options.no_check && !tools.options.rdc => {
            let blob = input.open()?;
            let Some(images) = read_if_known(&blob, input.arch.as_deref(), tools.jobs)? else {
                if tools.options.compression.is_some() {
                    let message = format!("{}: cannot compress device code of no known format", blob.name());
                    return Err(Diagnostic::new(message).help("leave out --compress").into());
                }
                return Ok(Prepared { contents: vec![blob.into()], ..Prepared::default() });
            };
            images
        }
        _ => read(inputs, tools.jobs)?,
    };
    let vendor = common_vendor(&images)?;
    let toolchain = toolchain::of(vendor);
    if tools.options.rdc {
        return carry(toolchain, images, tools);
    }
    let sources =
        images.iter().filter(|listed| listed.is_source()).map(|listed| listed.image.clone()).collect();
    let links_sources = sources_need_linking(&images, is_relocatable);
    let (to_link, rest): (Vec<_>, Vec<_>) = images
        .into_iter()
        .partition(|listed| if listed.is_source() { links_sources } else { listed.listing.relocatable });
    let mut finished = compile::finish(toolchain, rest, tools)?;
    finished.extend(link::link(toolchain, &to_link, &archs_for(vendor, &to_link, tools)?, tools)?);
    Ok(Prepared { sources, ..pack(vendor, finished, tools.options.compression, tools.jobs)? })
}

/// Under `--no-check`, a file of no known format is embedded as it is. Faulty IR is still an error,
/// since no runtime could load it.
fn read_if_known(blob: &Blob, arch: Option<&str>, jobs: &Jobs) -> Result<Option<Vec<ListedImage>>> {
    match images_in(blob, arch).and_then(|images| list_all(images, jobs)) {
        Err(Error::Damaged { .. } | Error::Input(_)) if !ir::looks_like_ir(blob)? => Ok(None),
        images => images.map(Some),
    }
}

/// Whether the IR and PTX are units of one program, rather than each a whole program for its architecture.
fn sources_need_linking(images: &[ListedImage], host_is_relocatable: bool) -> bool {
    // Beside a linked image they can only be further variants of it.
    if images.iter().any(ListedImage::is_linked) {
        return false;
    }
    host_is_relocatable || images.iter().any(|listed| listed.listing.relocatable) || has_rival_sources(images)
}

/// Whether there are several IR or PTX inputs for one architecture.
fn has_rival_sources(images: &[ListedImage]) -> bool {
    let archs: Vec<_> =
        images.iter().filter(|listed| listed.is_source()).map(|listed| listed.image.arch.as_ref()).collect();
    archs.len() > 1
        && (archs.contains(&None) || archs.iter().collect::<foldhash::HashSet<_>>().len() < archs.len())
}

/// Device-links these for `archs`.
pub fn link_into_image(
    vendor: Vendor,
    images: &[ListedImage],
    archs: &[Arch],
    tools: &Tools<'_>,
) -> Result<Prepared> {
    // clang's --offload-compress concerns only bundles at this step.
    let for_clang = tools.options.device_link.compression.filter(|_| vendor == Vendor::Amd);
    let linked = link::link(toolchain::of(vendor), images, archs, tools)?;
    pack(vendor, linked, tools.options.compression.or(for_clang), tools.jobs)
}

fn pack(vendor: Vendor, images: Vec<ListedImage>, level: Option<i32>, jobs: &Jobs) -> Result<Prepared> {
    let compressor = level.map(|level| Compressor::new(level, jobs));
    let (images, catalogue): (Vec<_>, Vec<_>) =
        images.into_iter().map(|listed| (listed.image, listed.listing)).unzip();
    Ok(Prepared {
        vendor: Some(vendor),
        contents: vec![image::pack(vendor, &images, compressor.as_ref())?],
        catalogue,
        sources: Vec::new(),
    })
}

/// What an `--rdc` object carries. What can be assembled now is, so that the last step only links.
fn carry(toolchain: &dyn Toolchain, images: Vec<ListedImage>, tools: &Tools<'_>) -> Result<Prepared> {
    if let Some(linked) = images.iter().find(|listed| listed.is_linked()) {
        let message = format!(
            "{}: --rdc needs relocatable device code, and this is already linked",
            linked.image.file()
        );
        return Err(Diagnostic::new(message).help("compile the device side with -fgpu-rdc").into());
    }
    let vendor = toolchain.vendor();
    let images = tools.jobs.map(images.into_iter().enumerate().collect(), |(number, listed)| {
        let Some(arch) = listed.image.arch.as_ref().filter(|_| listed.image.format == Format::Ir) else {
            return Ok(listed);
        };
        Ok(toolchain.make_relocatable(&listed, Step { arch, number, tools })?.unwrap_or(listed))
    })?;
    // IR is all that there is until the architecture is known.
    let stays_loose = |image: &Image| image.format == Format::Ir && !toolchain.packs_ir();
    let (loose, packed): (Vec<_>, Vec<_>) =
        images.iter().map(|listed| listed.image.clone()).partition(stays_loose);
    let mut contents = loose.iter().map(|image| Ok(image.contents()?.into())).collect::<Result<Vec<_>>>()?;
    if !packed.is_empty() {
        let compressor = tools.options.compression.map(|level| Compressor::new(level, tools.jobs));
        contents.push(image::pack(vendor, &packed, compressor.as_ref())?);
    }
    Ok(Prepared {
        vendor: Some(vendor),
        contents,
        catalogue: merge_by_arch(images.into_iter().map(|listed| listed.listing)),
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

pub fn common_vendor<'a>(images: impl IntoIterator<Item = &'a ListedImage>) -> Result<Vendor> {
    let mut images = images.into_iter();
    let first = images.next().expect("a group that is read has device code");
    match images.find(|listed| listed.vendor != first.vendor) {
        None => Ok(first.vendor),
        Some(other) => {
            Err(mixed_runtimes((first.image.file(), first.vendor), (other.image.file(), other.vendor)))
        }
    }
}

pub fn mixed_runtimes(one: (&str, Vendor), other: (&str, Vendor)) -> Error {
    let note = |(file, vendor): (&str, Vendor)| {
        format!("{file} is {}", crate::abi::runtime::Runtime::of(vendor).name)
    };
    Diagnostic::new("one group mixes CUDA and HIP")
        .note(note(one))
        .note(note(other))
        .help("put each runtime's --device options right after its host files, and give each its own device link")
        .into()
}

/// The architectures that these name; if none does, the defaults.
pub fn archs_for<'a>(
    vendor: Vendor,
    images: impl IntoIterator<Item = &'a ListedImage>,
    tools: &Tools<'_>,
) -> Result<Vec<Arch>> {
    let images: Vec<_> = images.into_iter().collect();
    let mut archs: Vec<_> = images.iter().filter_map(|listed| listed.image.arch.clone()).collect();
    if let (true, Some(listed)) = (archs.is_empty(), images.first()) {
        archs = tools.options.default_archs.iter().map(|arch| parse_arch(arch)).collect::<Result<_>>()?;
        archs.retain(|arch| arch.vendor() == vendor);
        if archs.is_empty() {
            archs = toolchain::of(vendor).default_archs(tools)?;
        }
        if archs.is_empty() {
            let message = format!("{}: the device IR names no architecture", listed.image.file());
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
