//! Reads the images of a file on all cores, and keeps only what the report needs of each.

use super::name::Names;
use super::report::{Image, Kind, Symbol};
use super::text::printable;
use crate::device;
use crate::image::profile::{self, Digest, Digests, Profile};
use crate::image::{self, Format, SymbolKind};
use crate::llvm::Ir;
use crate::support::blob::Blob;
use crate::support::console;
use crate::support::error::{Diagnostic, Result};
use crate::support::jobs::Jobs;
use indicatif::ProgressBar;
use inkwell::context::Context;
use std::ops::Range;

/// A smaller file is read before a progress bar could be seen.
const PROGRESS_FROM_BYTES: u64 = 16 << 20;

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
    names: &'a Names,
    digests: Digests,
    jobs: &'a Jobs,
    progress: ProgressBar,
    waiting: Vec<(image::Image, Handling)>,
    waiting_bytes: u64,
    images: Vec<Image>,
    unreadable: Vec<Diagnostic>,
}

impl<'a> Queue<'a> {
    pub fn new(file: &Blob, names: &'a Names, digests: Digests, jobs: &'a Jobs) -> Self {
        let (waiting, waiting_bytes, images, unreadable) = Default::default();
        Self {
            names,
            digests,
            jobs,
            progress: progress_bar(file),
            waiting,
            waiting_bytes,
            images,
            unreadable,
        }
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
    pub fn finish(mut self) -> Result<(Vec<Image>, Vec<Diagnostic>)> {
        self.read_waiting()?;
        let warning = self.unreadable.first().map(|first| {
            let images = super::text::count(self.unreadable.len(), "embedded image");
            let message =
                format!("{}: {images} could not be read, and counted as opaque", self.progress.message());
            Diagnostic::new(message).note(printable(&first.message))
        });
        Ok((self.images, warning.into_iter().collect()))
    }

    fn read_waiting(&mut self) -> Result<()> {
        self.waiting_bytes = 0;
        let waiting = std::mem::take(&mut self.waiting);
        let read = |(image, handling): (image::Image, Handling)| {
            self.progress.inc(image.storage().1);
            match self.read(&image, handling) {
                Err(error) if handling.is_guess => {
                    Ok((self.read(&image.as_opaque(), handling)?, error.diagnostics()))
                }
                outcome => Ok((outcome?, Vec::new())),
            }
        };
        for (image, faults) in self.jobs.map(waiting, read)? {
            self.images.push(image);
            self.unreadable.extend(faults);
        }
        Ok(())
    }

    fn read(&self, image: &image::Image, handling: Handling) -> Result<Image> {
        let Profile { mut listing, mut details, parts } = profile::read(image, self.digests)?;
        if image.format == Format::Ir {
            listing = device::list(image)?;
            details.unnamed_digest = (self.digests == Digests::All).then(|| ir_digest(image)).transpose()?;
        }
        // An initial value would keep the whole image in memory.
        listing.symbols.values_mut().for_each(|symbol| symbol.initial = None);
        let (compression, stored_size) = image.storage();
        let mut read = Image {
            listing: handling.keeps_listing.then(|| Box::new(listing.clone())),
            arch: listing.arch,
            format: listing.format,
            relocatable: listing.relocatable,
            compression: compression.map(|method| method.name().to_owned()),
            stored_size,
            size: image.size(),
            kernels: Vec::new(),
            variables: Vec::new(),
            functions: Vec::new(),
            undefined: listing.undefined,
            parts,
            unnamed_digest: details.unnamed_digest,
        };
        let mut symbols = Vec::from_iter(listing.symbols);
        symbols.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        for (name, symbol) in symbols {
            let (kind, list) = match symbol.kind {
                SymbolKind::Kernel => (Kind::Kernel, &mut read.kernels),
                SymbolKind::Function => (Kind::Function, &mut read.functions),
                SymbolKind::Managed => (Kind::Managed, &mut read.variables),
                SymbolKind::Variable if symbol.constant == Some(true) => {
                    (Kind::Constant, &mut read.variables)
                }
                SymbolKind::Variable => (Kind::Variable, &mut read.variables),
            };
            let details = details.of(&name);
            list.push(Symbol {
                name: self.names.get(name),
                kind,
                size: symbol.size,
                binding: symbol.binding,
                arguments: symbol.arguments,
                resources: details.resources,
                digest: details.digest,
                footprint: details.footprint,
                is_unregistered: false,
            });
        }
        Ok(read)
    }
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

fn progress_bar(file: &Blob) -> ProgressBar {
    if file.len() < PROGRESS_FROM_BYTES {
        return ProgressBar::hidden();
    }
    console::progress_bar(&format!("reading {}", printable(file.name())), file.len())
}
