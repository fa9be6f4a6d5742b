//! All that is known of one file, as plain data.

use super::gather::{Gathered, Unit, UnreadModule, gather};
use super::recheck;
use crate::abi::exemptions::Exemptions;
use crate::check::Findings;
use crate::device;
use crate::image::{Compression, Image, Listing};
use crate::support::error::Result;
use crate::support::jobs::Jobs;
use crate::support::{console, input, output};
use foldhash::{HashMap, HashSet};
use indicatif::ProgressBar;
use std::path::Path;

/// Less code than this is read before a progress bar could be seen.
const PROGRESS_FROM_BYTES: u64 = 64 << 20;

pub struct File {
    pub name: String,
    pub size: u64,
    pub modules: Vec<Module>,
    pub units: Vec<Unit>,
    /// Of comparing what fatlink has registered with the images.
    pub findings: Findings,
    /// Each name is demangled once, however many architectures have it.
    demangled: HashMap<String, String>,
}

/// Images that are variants of the same code; a runtime loads one of them.
pub struct Module {
    /// The file or archive member.
    pub source: String,
    pub section: Option<String>,
    pub images: Vec<ImageSummary>,
}

pub struct ImageSummary {
    pub listing: Listing,
    pub compression: Option<Compression>,
    pub stored_size: u64,
    pub size: u64,
}

impl File {
    pub fn read(path: &Path, exemptions: &Exemptions, jobs: &Jobs) -> Result<Self> {
        let blob = input::open_file_or_standard_input(path)?;
        let path = Some(path).filter(|path| !output::is_standard_stream(path));
        let Gathered { modules, mut units } = gather(&blob, path)?;
        units.iter_mut().flat_map(|unit| &mut unit.entries).for_each(|entry| exemptions.mark(entry));
        let modules = read_modules(blob.name(), modules, jobs)?;
        let findings = recheck::check(&units, &modules);
        let listings = modules.iter().flat_map(|module| &module.images).map(|image| &image.listing);
        let entries = units.iter().flat_map(|unit| &unit.entries).map(|entry| &entry.name);
        let names: HashSet<_> = listings.flat_map(|listing| listing.symbols.keys()).chain(entries).collect();
        let demangled = names.into_iter().map(|name| (name.clone(), crate::llvm::demangle(name))).collect();
        Ok(Self { name: blob.name().to_owned(), size: blob.len(), modules, units, findings, demangled })
    }

    pub fn demangled<'a>(&'a self, name: &'a str) -> &'a str {
        self.demangled.get(name).map_or(name, String::as_str)
    }
}

fn read_modules(name: &str, found: Vec<UnreadModule>, jobs: &Jobs) -> Result<Vec<Module>> {
    let images: Vec<_> = found.iter().flat_map(|found| &found.images).collect();
    let progress = progress_bar(name, images.iter().map(|image| image.size()).fold(0, u64::saturating_add));
    let read = |image: &Image| read_image(image).inspect(|image| progress.inc(image.size));
    let mut summaries = jobs.map(images, read)?.into_iter();
    let module = |UnreadModule { source, section, images }| Module {
        source,
        section,
        images: summaries.by_ref().take(Vec::len(&images)).collect(),
    };
    Ok(found.into_iter().map(module).collect())
}

fn read_image(image: &Image) -> Result<ImageSummary> {
    let (compression, stored_size) = image.storage();
    Ok(ImageSummary { listing: device::list(image)?, compression, stored_size, size: image.size() })
}

fn progress_bar(name: &str, bytes: u64) -> ProgressBar {
    if bytes < PROGRESS_FROM_BYTES {
        ProgressBar::hidden()
    } else {
        console::progress_bar(&format!("reading {name}"), bytes)
    }
}
