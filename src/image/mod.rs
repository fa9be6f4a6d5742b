//! Device code and the files that hold it. Nothing here knows of LLVM.
//!
//! [`identify`] tells what a file is, [`read_images`] takes a container apart, [`list`] reads one
//! image's symbols, and [`pack`] builds the container that a runtime loads. The readers fetch only
//! headers and tables; code stays on disk.

mod arch;
mod archive;
mod bundle;
mod choice;
mod code_object;
mod compression;
mod compressor;
mod container;
mod cubin;
mod elf;
mod embedded;
mod fatbin;
mod host;
mod identify;
mod listing;
mod offload_binary;
pub mod profile;
mod ptx;
mod repack;
#[cfg(test)]
mod tests;
pub mod unit_id;
pub mod zip;

pub use arch::{Arch, Vendor};
pub use archive::{ArchiveEditor, archive_members, stored_archive_members};
pub use bundle::entry_image as bundle_entry_image;
pub use choice::{preference, suits};
pub use compression::Compression;
pub use compressor::Compressor;
pub use container::{read_images, split_containers, visit_containers};
pub use cubin::mark_managed as mark_managed_in_cubin;
pub use elf::{Elf, Place, SYMBOL_BYTES, Section, is_readable as is_readable_elf};
pub use embedded::{may_embed_code, visit_embedded};
pub use host::{
    CONTAINER_SECTIONS, ENTRY_PREFIX, OFFLOAD_SECTION, OFFLOAD_SYMBOL, PRE_LINK_SECTION, RECORD_SECTION,
    TABLE_SECTION, bundle_entry_id, has_relocatable_sections, read_host_object, read_offload_section,
    relocatable_code,
};
pub use identify::{FileKind, identify};
pub use listing::{Binding, INDIRECT_CALL, Listing, Symbol, SymbolKind, is_supplied_by_driver, list, uses};
pub use ptx::{DEBUG_OPTIONS as PTX_DEBUG_OPTIONS, Declaration as PtxDeclaration, PtxEditor};
pub use repack::{pack, repack};

use crate::support::blob::Blob;
use crate::support::error::Result;
use aho_corasick::packed::{self, Searcher};
use compression::Compressed;
use container::{Container, check_count};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Format {
    Cubin,
    Ptx,
    CodeObject,
    /// LLVM bitcode or textual IR.
    Ir,
    /// Code whose symbols cannot be read, such as NVIDIA's LTO-IR or SPIR-V.
    Opaque,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cubin => "cubin",
            Self::Ptx => "ptx",
            Self::CodeObject => "code-object",
            Self::Ir => "llvm-ir",
            Self::Opaque => "opaque",
        }
    }
}

/// PTX goes by nvcc's name for it, which tells it from the cubin.
pub fn target_name(arch: Option<&Arch>, format: Format) -> String {
    match arch {
        Some(arch) if format == Format::Ptx => arch.to_string().replace("sm_", "compute_"),
        Some(arch) => arch.to_string(),
        None => "any".to_owned(),
    }
}

/// Device code in one format for one architecture.
#[derive(Clone, Debug)]
pub struct Image {
    pub format: Format,
    /// `None` for IR, or an entry of a bundle, that came without one.
    pub arch: Option<Arch>,
    file: Arc<str>,
    payload: Payload,
    origin: Origin,
}

#[derive(Clone, Debug)]
enum Payload {
    Plain(Blob),
    Compressed(Compressed),
}

/// What `pack` needs to pass an image on as it came.
#[derive(Clone, Debug)]
enum Origin {
    Loose,
    /// The whole entry, with its header.
    Fatbin(Blob),
    Bundle(bundle::Membership),
}

impl Image {
    pub fn ir(blob: Blob, arch: Option<Arch>) -> Self {
        Self::loose(Format::Ir, arch, blob)
    }

    pub fn spirv(blob: Blob) -> Self {
        Self::loose(Format::Opaque, Some(Arch::spirv()), blob)
    }

    fn loose(format: Format, arch: Option<Arch>, blob: Blob) -> Self {
        Self { format, arch, file: blob.name().into(), payload: Payload::Plain(blob), origin: Origin::Loose }
    }

    /// An entry of a container that states the architecture but not the format.
    fn by_content(blob: Blob, arch: Option<Arch>) -> Result<Self> {
        let format = match identify(&blob)? {
            FileKind::Bitcode | FileKind::Text => Format::Ir,
            FileKind::Ptx => Format::Ptx,
            FileKind::Cubin => Format::Cubin,
            FileKind::CodeObject => Format::CodeObject,
            _ => Format::Opaque,
        };
        let arch = match (arch, format) {
            (None, Format::Ptx) => Some(ptx::Header::read(&blob)?.arch),
            (None, Format::Cubin) => Some(cubin::arch(&Elf::parse(&blob)?)?),
            (None, Format::CodeObject) => Some(code_object::arch(&Elf::parse(&blob)?)?),
            (arch, _) => arch,
        };
        Ok(Self::loose(format, arch, blob))
    }

    pub fn with_arch(self, arch: Arch) -> Self {
        if self.arch.as_ref() == Some(&arch) {
            return self;
        }
        Self { arch: Some(arch), origin: Origin::Loose, ..self }
    }

    /// The bytes as they are stored, for an image that cannot be decompressed or read.
    pub fn as_opaque(&self) -> Self {
        let stored = match &self.payload {
            Payload::Plain(blob) => blob,
            Payload::Compressed(compressed) => &compressed.stream,
        };
        Self { format: Format::Opaque, payload: Payload::Plain(stored.clone()), ..self.clone() }
    }

    /// For those who will ask for the contents more than once.
    pub fn decompressed(&self) -> Result<Self> {
        Ok(Self { payload: Payload::Plain(self.payload()?), ..self.clone() })
    }

    /// The input that this image came from.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The code itself: decompressed, and PTX without a byte-order mark and trailing NULs.
    pub fn contents(&self) -> Result<Blob> {
        let blob = self.payload()?;
        if self.format == Format::Ptx { ptx::trim(&blob) } else { Ok(blob) }
    }

    /// All that the container holds for this image, decompressed.
    pub fn payload(&self) -> Result<Blob> {
        match &self.payload {
            Payload::Plain(blob) => Ok(blob.clone()),
            Payload::Compressed(compressed) => Ok(compressed.expand()?.contents),
        }
    }

    /// The whole entry, with its header, if this came from a fatbin.
    pub fn fatbin_entry(&self) -> Option<&Blob> {
        if let Origin::Fatbin(entry) = &self.origin { Some(entry) } else { None }
    }

    /// The size after decompression.
    pub fn size(&self) -> u64 {
        match &self.payload {
            Payload::Plain(blob) => blob.len(),
            Payload::Compressed(compressed) => compressed.size,
        }
    }

    /// Whether the image keeps a decompressed bundle alive.
    pub fn is_expanded(&self) -> bool {
        matches!(self.payload, Payload::Plain(_)) && self.storage().0.is_some()
    }

    /// How the image is compressed and how many bytes of its file it takes. The images of a
    /// compressed bundle share the bundle's bytes in proportion to their sizes.
    pub fn storage(&self) -> (Option<Compression>, u64) {
        match (&self.payload, &self.origin) {
            (Payload::Compressed(compressed), _) => (Some(compressed.method), compressed.stream.len()),
            (Payload::Plain(blob), Origin::Bundle(membership)) => membership.storage(blob.len()),
            (Payload::Plain(blob), _) => (None, blob.len()),
        }
    }
}

/// Finds any of a few fixed texts in one pass, with vector instructions where the processor has them.
fn searcher(texts: &[impl AsRef<[u8]>]) -> Searcher {
    let build = |is_scalar| packed::Config::new().only_rabin_karp(is_scalar).builder().extend(texts).build();
    build(false).or_else(|| build(true)).expect("the texts are few and not empty")
}
