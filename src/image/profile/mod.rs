//! What `inspect` knows of an image beyond its listing: the kernels' resources, what the bytes are
//! spent on, and digests that tell whether code has changed. Unlike a listing, this reads all the code.

mod code_object;
mod cubin;
mod digest;
mod elf_digest;
mod parts;
mod ptx;
mod resources;

pub use digest::Digest;
pub use parts::{Part, Parts};
pub use resources::{Resource, Resources};

use super::{Elf, Format, Image, Listing, SymbolKind};
use crate::support::error::Result;

/// Which digests to take. They are much of the work, and PTX's are the slowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Digests {
    None,
    MachineCode,
    All,
}

#[derive(Debug)]
pub struct Profile {
    /// Without the subroutines that ptxas puts within a kernel.
    pub listing: Listing,
    pub details: Details,
    pub parts: Parts,
}

#[derive(Debug, Default)]
pub struct Details {
    symbols: foldhash::HashMap<String, SymbolDetails>,
    /// Of the code and data that belong to no symbol, if there are any.
    pub unnamed_digest: Option<Digest>,
}

/// After a device link, several units' statics may have one name. They count as one symbol.
#[derive(Clone, Copy, Debug, Default)]
pub struct SymbolDetails {
    pub resources: Resources,
    pub digest: Option<Digest>,
    /// The bytes of the image that it takes: none for a variable that starts as zeros.
    pub footprint: u64,
}

impl Details {
    pub fn of(&self, name: &str) -> SymbolDetails {
        self.symbols.get(name).copied().unwrap_or_default()
    }

    fn add(&mut self, name: &str, new: SymbolDetails) {
        let merge = |old: &mut SymbolDetails| {
            old.resources = old.resources.max(new.resources);
            old.digest = Digest::join(old.digest, new.digest);
            old.footprint = old.footprint.saturating_add(new.footprint);
        };
        self.symbols.entry(name.to_owned()).and_modify(merge).or_insert(new);
    }
}

/// IR needs LLVM, so like opaque code it has no symbols here.
pub fn read(image: &Image, digests: Digests) -> Result<Profile> {
    let (mut listing, mut details) = (Listing::empty(image), Details::default());
    let whole = |part| Parts::whole(part, image.size());
    let parts = match image.format {
        Format::Cubin | Format::CodeObject => return read_elf(image, digests >= Digests::MachineCode),
        Format::Ptx => {
            details = ptx::read(&image.contents()?, &mut listing, digests == Digests::All)?;
            whole(Part::Ptx)
        }
        Format::Ir => whole(Part::Ir),
        Format::Opaque => {
            if digests == Digests::All {
                details.unnamed_digest = Some(Digest::of_padded(&image.contents()?)?);
            }
            whole(Part::Opaque)
        }
    };
    listing.resolve();
    Ok(Profile { listing, details, parts })
}

fn read_elf(image: &Image, takes_digests: bool) -> Result<Profile> {
    let elf = Elf::parse(&image.contents()?)?;
    let mut symbols = elf.symbols()?;
    let details = if image.format == Format::Cubin {
        let details = cubin::read(&elf, &symbols, takes_digests)?;
        symbols.retain(|symbol| !cubin::is_subroutine(symbol));
        details
    } else {
        code_object::read(&elf, &symbols, takes_digests)?
    };
    let mut listing = Listing::empty(image);
    listing.add_elf(&elf, symbols)?;
    listing.resolve();
    let code = listing.symbols.iter_mut().filter_map(|(name, symbol)| {
        let part = match symbol.kind {
            SymbolKind::Kernel => Part::Kernels,
            SymbolKind::Function => Part::Functions,
            SymbolKind::Variable | SymbolKind::Managed => return None,
        };
        symbol.size = details.of(name).footprint;
        Some((part, symbol.size))
    });
    let parts = Parts::of_elf(&elf, image.size(), code);
    Ok(Profile { listing, details, parts })
}
