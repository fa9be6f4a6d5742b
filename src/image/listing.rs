//! What an image defines and needs, as plain data.

use super::{Arch, Elf, Format, Image, code_object, cubin, ptx};
use crate::support::blob::Blob;
use crate::support::error::Result;

#[derive(Clone, Debug)]
pub struct Listing {
    pub file: String,
    pub format: Format,
    pub arch: Option<Arch>,
    /// Whether this is an ELF object that still has to be device-linked.
    pub relocatable: bool,
    /// Whether this is a cubin or PTX with full debug information, as from `nvcc -G`.
    pub is_debug: bool,
    /// Set for IR that was compiled for link-time optimisation: the target features to generate it with.
    pub lto_features: Option<String>,
    /// The definitions, without `__shared__` variables.
    pub symbols: foldhash::HashMap<String, Symbol>,
    /// Strong references that another unit has to satisfy.
    pub undefined: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub kind: SymbolKind,
    /// In bytes. For code, that of the machine code or the PTX text.
    pub size: u64,
    /// Whether a variable is `__constant__`; AMDGPU code does not tell.
    pub constant: Option<bool>,
    pub binding: Binding,
    /// The size of each of a kernel's arguments.
    pub arguments: Option<Vec<u64>>,
    /// A HIP managed variable's initial value: empty if it is all zeros, `None` if it holds an address.
    pub initial: Option<Blob>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SymbolKind {
    Kernel,
    Function,
    Variable,
    Managed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Binding {
    Local,
    Weak,
    Global,
}

impl Symbol {
    pub fn new(kind: SymbolKind, size: u64, binding: Binding) -> Self {
        Self { kind, size, constant: None, binding, arguments: None, initial: None }
    }
}

impl Listing {
    /// A listing of `image` with nothing in it yet.
    pub fn empty(image: &Image) -> Self {
        Self {
            file: image.file().to_owned(),
            format: image.format,
            arch: image.arch.clone(),
            relocatable: false,
            is_debug: false,
            lto_features: None,
            symbols: Default::default(),
            undefined: Vec::new(),
        }
    }

    /// Drops the references that the image itself or the driver satisfies.
    pub(super) fn resolve(&mut self) {
        let is_nvidia = self.format != Format::CodeObject;
        let is_supplied =
            |name: &str| self.symbols.contains_key(name) || is_nvidia && is_supplied_by_driver(name);
        self.undefined.retain(|name| !is_supplied(name));
    }
}

/// Reads an image's symbols. IR needs LLVM, so it lists as empty here, like opaque code.
pub fn list(image: &Image) -> Result<Listing> {
    let mut listing = Listing::empty(image);
    match image.format {
        Format::Cubin => cubin::list(&Elf::parse(&image.contents()?)?, &mut listing)?,
        Format::Ptx => ptx::list(&image.contents()?, &mut listing)?,
        Format::CodeObject => code_object::list(&Elf::parse(&image.contents()?)?, &mut listing)?,
        Format::Ir | Format::Opaque => {}
    }
    listing.resolve();
    Ok(listing)
}

/// Stands for the unknown target of an indirect call, among the names that code uses.
pub const INDIRECT_CALL: &str = "(indirect call)";

/// Pairs of a definition and a name that it uses, in PTX or in a relocatable code object.
pub fn uses(image: &Image) -> Result<Vec<(String, String)>> {
    match image.format {
        Format::CodeObject => code_object::uses(&Elf::parse(&image.contents()?)?),
        _ => ptx::uses(&image.contents()?, &mut Listing::empty(image)),
    }
}

/// Whether NVIDIA's driver or device linker defines `name` for any image that refers to it.
pub fn is_supplied_by_driver(name: &str) -> bool {
    const NAMES: [&str; 6] = ["vprintf", "vfprintf", "malloc", "free", "__assertfail", "__profile"];
    const PREFIXES: [&str; 5] = [".nv.", "__UFT", "__UDT", "__cuda_syscall", "__nv_reservedSMEM"];
    // libcudadevrt's system calls, such as `cnpLaunchDevice`.
    let is_launch_call = name.strip_prefix("cnp").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    is_launch_call || NAMES.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
