//! Reads the images of a file on all cores, and keeps only what the report needs of each.

use super::name::Names;
use super::report::{Image, Kind, Symbol};
use crate::device;
use crate::image::profile::{self, Definition, Depth, Digest, Profile};
use crate::image::{self, Format, Listing, SymbolKind};
use crate::llvm::Ir;
use crate::support::blob::Blob;
use crate::support::console;
use crate::support::error::{Diagnostic, Result};
use crate::support::jobs::Jobs;
use crate::support::text::{count, printable};
use indicatif::ProgressBar;
use inkwell::context::Context;
use std::cmp::Reverse;
use std::ops::Range;

/// A compressed bundle is decompressed when it is found. This much of such bundles may wait to be read.
const WAITING_BYTES: u64 = 16 << 20;

/// How the images of a module are to be read.
#[derive(Clone, Copy)]
pub struct Handling {
    /// Whether fatlink's tables may have to be checked against them.
    pub keeps_listing: bool,
    /// They were found by searching other data, so one that cannot be read is no proof of damage.
    pub is_guess: bool,
}

pub struct Queue<'a> {
    file: &'a Blob,
    names: &'a Names,
    depth: Depth,
    jobs: &'a Jobs,
    progress: ProgressBar,
    waiting: Vec<(image::Image, Handling)>,
    waiting_bytes: u64,
    images: Vec<Image>,
    unreadable: Vec<Diagnostic>,
}

impl<'a> Queue<'a> {
    pub fn new(file: &'a Blob, names: &'a Names, depth: Depth, jobs: &'a Jobs) -> Self {
        let progress = console::progress_bar(&format!("reading {}", printable(file.name())), file.len());
        let (waiting, waiting_bytes, images, unreadable) = Default::default();
        Self { file, names, depth, jobs, progress, waiting, waiting_bytes, images, unreadable }
    }

    /// Returns their places among the results.
    pub fn push(&mut self, images: Vec<image::Image>, handling: Handling) -> Result<Range<usize>> {
        let first = self.images.len() + self.waiting.len();
        let places = first..first + images.len();
        self.waiting_bytes +=
            images.iter().filter(|image| image.is_expanded()).map(image::Image::size).sum::<u64>();
        self.waiting.extend(images.into_iter().map(|image| (image, handling)));
        if self.waiting_bytes > WAITING_BYTES {
            self.read_waiting()?;
        }
        Ok(places)
    }

    /// The images in the order in which they were pushed, and a warning if some are not what they seemed.
    pub fn finish(mut self) -> Result<(Vec<Image>, Option<Diagnostic>)> {
        self.read_waiting()?;
        let warning = self.unreadable.first().map(|first| {
            let images = count(self.unreadable.len(), "embedded image");
            let message = format!("{}: {images} could not be read, and counted as opaque", self.file.name());
            Diagnostic::new(message).note(&first.message)
        });
        Ok((self.images, warning))
    }

    fn read_waiting(&mut self) -> Result<()> {
        self.waiting_bytes = 0;
        let mut waiting: Vec<_> = std::mem::take(&mut self.waiting).into_iter().enumerate().collect();
        // The memory of the largest then serves all others, and no core is left alone with one at the end.
        waiting.sort_by_key(|(_, (image, _))| Reverse(image.size()));
        let read = |(place, (image, handling))| Ok((place, self.read_or_give_up(&image, handling)));
        let mut outcomes = self.jobs.map(waiting, read)?;
        outcomes.sort_unstable_by_key(|&(place, _)| place);
        for (_, outcome) in outcomes {
            let (image, faults) = outcome?;
            self.images.push(image);
            self.unreadable.extend(faults);
        }
        Ok(())
    }

    /// A guess that cannot be read counts as opaque, and comes with the reason.
    fn read_or_give_up(&self, image: &image::Image, handling: Handling) -> Result<(Image, Vec<Diagnostic>)> {
        self.progress.inc(image.storage().1);
        match self.read(image, handling) {
            Err(error) if handling.is_guess => {
                Ok((self.read(&image.as_opaque(), handling)?, error.diagnostics()))
            }
            outcome => Ok((outcome?, Vec::new())),
        }
    }

    fn read(&self, image: &image::Image, handling: Handling) -> Result<Image> {
        let (compression, stored_size) = image.storage();
        let is_read_twice = handling.keeps_listing && image.format != Format::Opaque;
        let image = &if is_read_twice { image.decompressed()? } else { image.clone() };
        let mut profile = profile::read(image, self.depth)?;
        if image.format == Format::Ir {
            let unnamed_digest = (self.depth == Depth::AllDigests).then(|| ir_digest(image)).transpose()?;
            profile =
                Profile { parts: profile.parts, unnamed_digest, ..Profile::of_listing(device::list(image)?) };
        }
        let (mut kernels, mut functions, mut variables) = (Vec::new(), Vec::new(), Vec::new());
        for (name, Definition { symbol, resources, digest, footprint }) in profile.definitions {
            let (kind, list) = match symbol.kind {
                SymbolKind::Kernel => (Kind::Kernel, &mut kernels),
                SymbolKind::Function => (Kind::Function, &mut functions),
                SymbolKind::Managed => (Kind::Managed, &mut variables),
                SymbolKind::Variable if symbol.constant == Some(true) => (Kind::Constant, &mut variables),
                SymbolKind::Variable => (Kind::Variable, &mut variables),
            };
            let name = self.names.get(&name);
            let image::Symbol { size, binding, arguments, .. } = symbol;
            list.push(Symbol {
                name,
                kind,
                size,
                binding,
                arguments,
                resources,
                digest,
                footprint,
                is_unregistered: false,
            });
        }
        [&mut kernels, &mut functions, &mut variables].into_iter().for_each(Vec::shrink_to_fit);
        Ok(Image {
            arch: profile.arch,
            format: image.format,
            relocatable: profile.relocatable,
            compression: compression.map(|method| method.name().to_owned()),
            stored_size,
            size: image.size(),
            kernels,
            variables,
            functions,
            undefined: profile.undefined,
            parts: profile.parts,
            unnamed_digest: profile.unnamed_digest,
            listing: handling.keeps_listing.then(|| listing(image)).transpose()?,
        })
    }
}

fn listing(image: &image::Image) -> Result<Box<Listing>> {
    let mut listing = device::list(image)?;
    // An initial value would keep the whole image in memory.
    listing.symbols.values_mut().for_each(|symbol| symbol.initial = None);
    Ok(Box::new(listing))
}

/// Of the whole module: its functions share numbered attributes and metadata.
fn ir_digest(image: &image::Image) -> Result<Digest> {
    let context = Context::create();
    let text = Ir::parse(&context, &image.contents()?)?.to_text();
    let names_the_source = |line: &[u8]| {
        line.starts_with(b"; ModuleID")
            || line.starts_with(b"source_filename")
            || line.starts_with(b"!") && memchr::memmem::find(line, b"!DIFile(").is_some()
    };
    let lines = text.split(|&byte| byte == b'\n').filter(|line| !names_the_source(line));
    Ok(lines.map(Digest::of_text).fold(Digest::default(), Digest::then_digest))
}
