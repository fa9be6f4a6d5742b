//! Where a host file keeps device code, and what an object brings to the device link.

use super::container::read_each;
use super::elf::{Elf, Place};
use super::{Binding, Image, bundle, offload_binary};
use crate::cpu::HOST;
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Result};

/// Where nvcc keeps the input of a device link, also after that link.
pub const PRE_LINK_SECTION: &str = "__nv_relfatbin";
/// Sections in which each container is a module of its own.
pub const CONTAINER_SECTIONS: [&str; 3] = [".nv_fatbin", PRE_LINK_SECTION, ".hip_fatbin"];
/// Where `fatlink --rdc` keeps a unit's relocatable device code.
pub const RECORD_SECTION: &str = ".fatlink.rdc";
/// Where each unit's registration table is.
pub const TABLE_SECTION: &str = ".fatlink_table";
/// Where clang puts relocatable device code.
pub const OFFLOAD_SECTION: &str = ".llvm.offloading";
/// The global that holds that section in bitcode.
pub const OFFLOAD_SYMBOL: &str = "llvm.embedded.object";
/// An offload entry's symbol is this followed by the device name.
pub const ENTRY_PREFIX: &str = ".offloading.entry.";

#[derive(Debug, Default)]
pub struct HostObject {
    /// Global and weak definitions.
    pub defined: Vec<String>,
    /// Strong references.
    pub undefined: Vec<String>,
    pub weakly_undefined: Vec<String>,
    /// Each `TABLE_SECTION`.
    pub tables: Vec<Blob>,
    /// The CUDA and HIP code that `clang -fgpu-rdc` embeds.
    pub relocatable_code: Vec<Image>,
    /// Each `RECORD_SECTION`.
    pub records: Vec<Blob>,
    /// From `-fembed-bitcode`.
    pub embedded_bitcode: Option<Blob>,
    /// Each offload entry's symbol, section name and bytes.
    pub offload_entries: Vec<(String, String, Vec<u8>)>,
}

pub fn read_host_object(blob: &Blob) -> Result<HostObject> {
    let elf = Elf::parse(blob)?;
    if elf.machine != HOST.elf_machine {
        let message =
            format!("{}: not an {} object: its ELF machine is {}", blob.name(), HOST.name, elf.machine.0);
        return Err(Diagnostic::new(message).into());
    }
    if !elf.is_relocatable() {
        let message = format!("{}: not a relocatable object", blob.name());
        return Err(Diagnostic::new(message)
            .help("executables and shared libraries are linked already")
            .into());
    }
    let mut object = HostObject {
        relocatable_code: relocatable_code(&elf)?,
        records: elf.sections_named(RECORD_SECTION)?,
        tables: elf.sections_named(TABLE_SECTION)?,
        embedded_bitcode: elf.section(".llvmbc")?.filter(|bitcode| !bitcode.is_empty()),
        ..Default::default()
    };
    for symbol in elf.symbols()? {
        if let Place::Section(index) = symbol.place
            && symbol.name.starts_with(ENTRY_PREFIX)
        {
            let section = &elf.sections[index];
            let bytes = elf.symbol_data(section, &symbol)?.head(symbol.size)?.into_owned();
            object.offload_entries.push((symbol.name.to_string(), section.name.to_string(), bytes));
        }
        match (symbol.place, symbol.binding) {
            (_, Binding::Local) => {}
            (Place::Undefined, Binding::Weak) => object.weakly_undefined.push(symbol.name.to_string()),
            (Place::Undefined, Binding::Global) => object.undefined.push(symbol.name.to_string()),
            _ => object.defined.push(symbol.name.to_string()),
        }
    }
    Ok(object)
}

/// The CUDA and HIP code that `clang -fgpu-rdc` embeds, with its new driver and its old one.
pub fn relocatable_code(elf: &Elf) -> Result<Vec<Image>> {
    let mut images = Vec::new();
    for section in &elf.sections {
        if section.name == OFFLOAD_SECTION {
            images.extend(read_offload_section(&elf.data(section)?)?);
        } else if let Some(id) = bundle_entry_id(&section.name) {
            images.extend(bundle::entry_image(id, elf.data(section)?)?);
        }
    }
    Ok(images)
}

/// clang's old driver gives each entry of a bundle a section of its own. This is the id of one for CUDA or HIP.
pub fn bundle_entry_id(section: &str) -> Option<&str> {
    let (magic, id) = section.split_at_checked(bundle::MAGIC.len())?;
    (magic.as_bytes() == bundle::MAGIC && (id.starts_with("hip") || id.starts_with("cuda"))).then_some(id)
}

/// The CUDA and HIP images in the contents of `.llvm.offloading`.
pub fn read_offload_section(section: &Blob) -> Result<Vec<Image>> {
    read_each(section, offload_binary::read_cuda_and_hip)
}

/// Whether an object has a section in which fatlink or clang keep relocatable device code.
pub fn has_relocatable_sections(elf: &Elf) -> bool {
    let holds_code = |name: &str| {
        [RECORD_SECTION, OFFLOAD_SECTION].contains(&name) || name.as_bytes().starts_with(bundle::MAGIC)
    };
    elf.sections.iter().any(|section| holds_code(&section.name))
}
