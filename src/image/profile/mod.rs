//! What `inspect` knows of an image beyond its listing: the kernels' resources, what the bytes are
//! spent on, and digests that tell whether code has changed. Unlike a listing, this reads all the code.

mod code_object;
mod cubin;
mod digest;
mod elf_digest;
mod parts;
mod ptx;
mod ptx_digest;
mod resources;

pub use digest::Digest;
pub use parts::{Part, Parts};
pub use resources::{Resource, Resources};

use super::{Arch, Elf, Format, Image, Listing, Symbol, SymbolKind};
use crate::support::error::Result;
use arcstr::Substr;
use indexmap::IndexMap;

/// Up to this size, reading all of an ELF file is quicker than reading its many small tables.
const READ_AT_ONCE_BYTES: u64 = 1 << 20;

/// How much to find out. Each step includes those before it, and takes longer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// Only functions in machine code have them, so PTX, and a cubin's variables and arguments, are not read.
    Resources,
    Symbols,
    MachineCodeDigests,
    AllDigests,
}

#[derive(Debug, Default)]
pub struct Profile {
    pub arch: Option<Arch>,
    pub relocatable: bool,
    /// A listing's symbols, without the subroutines that ptxas puts within a kernel.
    pub definitions: IndexMap<Substr, Definition, foldhash::fast::RandomState>,
    pub undefined: Vec<String>,
    pub parts: Parts,
    /// Of the code and data that belong to no symbol, if there are any.
    pub unnamed_digest: Option<Digest>,
}

#[derive(Debug)]
pub struct Definition {
    pub symbol: Symbol,
    pub resources: Resources,
    pub digest: Option<Digest>,
    /// The bytes of the image that it takes: none for a variable that starts as zeros.
    pub footprint: u64,
}

impl Definition {
    fn new(symbol: Symbol) -> Self {
        // An initial value would keep the whole image in memory.
        let symbol = Symbol { initial: None, ..symbol };
        Self { symbol, resources: Resources::default(), digest: None, footprint: 0 }
    }

    /// After a device link, several units' statics may have one name. They count as one symbol.
    fn add_part(&mut self, footprint: u64, digest: Option<Digest>) {
        self.footprint = self.footprint.saturating_add(footprint);
        self.digest = Digest::join(self.digest, digest);
    }
}

impl Profile {
    /// With no more than the listing knows.
    pub fn of_listing(listing: Listing) -> Self {
        let mut symbols = Vec::from_iter(listing.symbols);
        symbols.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        Self {
            arch: listing.arch,
            relocatable: listing.relocatable,
            definitions: symbols
                .into_iter()
                .map(|(name, symbol)| (name.into(), Definition::new(symbol)))
                .collect(),
            undefined: listing.undefined,
            ..Self::default()
        }
    }
}

/// IR needs LLVM, so like opaque code it has no symbols here.
pub fn read(image: &Image, depth: Depth) -> Result<Profile> {
    let empty = || Profile::of_listing(Listing::empty(image));
    let (profile, part) = match image.format {
        Format::Cubin | Format::CodeObject => return read_elf(image, depth),
        Format::Ptx if depth == Depth::Resources => (empty(), Part::Ptx),
        Format::Ptx => (ptx::read(image, depth == Depth::AllDigests)?, Part::Ptx),
        Format::Ir => (empty(), Part::Ir),
        Format::Opaque => {
            // nvcc scrambles LTO-IR after it has compressed it.
            let digest =
                (depth == Depth::AllDigests).then(|| Digest::of_padded(&image.as_opaque().contents()?));
            (Profile { unnamed_digest: digest.transpose()?, ..empty() }, Part::Opaque)
        }
    };
    Ok(Profile { parts: Parts::whole(part, image.size()), ..profile })
}

fn read_elf(image: &Image, depth: Depth) -> Result<Profile> {
    let blob = image.contents()?;
    let elf = Elf::parse(&if blob.len() <= READ_AT_ONCE_BYTES { blob.in_memory()? } else { blob })?;
    let read = if image.format == Format::Cubin { cubin::read } else { code_object::read };
    let mut profile = read(&elf, Listing::empty(image), depth)?;
    let code = profile.definitions.values_mut().filter_map(|definition| {
        let part = match definition.symbol.kind {
            SymbolKind::Kernel => Part::KernelCode,
            SymbolKind::Function => Part::FunctionCode,
            SymbolKind::Variable | SymbolKind::Managed => return None,
        };
        definition.symbol.size = definition.footprint;
        Some((part, definition.footprint))
    });
    profile.parts = Parts::of_elf(&elf, image.size(), code);
    Ok(profile)
}
