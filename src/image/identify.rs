//! Tells a file's kind from its contents.

use super::{archive, bundle, elf, fatbin, offload_binary, ptx};
use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::fields::{Fields, until_nul};
use object::elf::{ELFMAG, EM_AMDGPU, EM_CUDA, Machine};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Bitcode,
    Ptx,
    /// Any other text, so possibly LLVM IR.
    Text,
    Fatbin,
    Cubin,
    Bundle,
    CodeObject,
    OffloadBinary,
    HostElf,
    Archive,
    Unknown,
}

impl FileKind {
    /// Completes "the file is ...".
    pub fn description(self) -> &'static str {
        match self {
            Self::Bitcode => "LLVM bitcode",
            Self::Ptx => "PTX",
            Self::Text => "text",
            Self::Fatbin => "a fatbin",
            Self::Cubin => "a cubin",
            Self::Bundle => "an offload bundle",
            Self::CodeObject => "an AMDGPU code object",
            Self::OffloadBinary => "an LLVM offload binary",
            Self::HostElf => "a host ELF file",
            Self::Archive => "an archive",
            Self::Unknown => "of no known format",
        }
    }
}

const MAGICS: [(&[u8], FileKind); 8] = [
    (b"BC\xc0\xde", FileKind::Bitcode),
    (b"\xde\xc0\x17\x0b", FileKind::Bitcode),
    (&fatbin::MAGIC, FileKind::Fatbin),
    (bundle::MAGIC, FileKind::Bundle),
    (bundle::COMPRESSED_MAGIC, FileKind::Bundle),
    (&offload_binary::MAGIC, FileKind::OffloadBinary),
    (archive::MAGIC, FileKind::Archive),
    (archive::THIN_MAGIC, FileKind::Archive),
];

pub fn identify(blob: &Blob) -> Result<FileKind> {
    let head = blob.head(512)?;
    if let Some(&(_, kind)) = MAGICS.iter().find(|(magic, _)| head.starts_with(magic)) {
        return Ok(kind);
    }
    if head.starts_with(&ELFMAG) {
        return Ok(match Machine(Fields(&head).skip(elf::MACHINE_OFFSET).u16()) {
            EM_CUDA => FileKind::Cubin,
            EM_AMDGPU => FileKind::CodeObject,
            _ => FileKind::HostElf,
        });
    }
    // PTX that was cut out of a container still has its NUL padding.
    let (text, padding) = head.split_at(until_nul(&head).len());
    let is_text = text.iter().all(|byte| byte.is_ascii_whitespace() || !byte.is_ascii_control());
    if text.is_empty() || !is_text || padding.iter().any(|&byte| byte != 0) {
        return Ok(FileKind::Unknown);
    }
    Ok(if ptx::is_ptx(blob)? { FileKind::Ptx } else { FileKind::Text })
}
