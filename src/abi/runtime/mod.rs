//! Each GPU runtime's registration interface, as data. The same description reads a compiler's
//! registration calls and writes fatlink's.

mod cuda;
mod hip;

pub use cuda::CUDA;
pub use hip::HIP;

use crate::abi::inventory::{Entry, Kind};
use crate::image::Vendor;
use crate::support::error::{Diagnostic, Result};

pub static ALL: [&Runtime; 2] = [&CUDA, &HIP];

#[derive(Debug)]
pub struct Runtime {
    pub name: &'static str,
    /// Starts the names of generated symbols, as in clang.
    pub prefix: &'static str,
    pub vendor: Vendor,
    /// LLVM's offload kind. Tables and `--rdc` objects store it too.
    pub id: u8,
    /// Where LLVM 19 puts offload entries.
    pub legacy_entry_section: &'static str,
    /// What a stub calls; the first argument is the kernel's key.
    pub launchers: &'static [&'static str],
    pub wrapper_magic: u32,
    pub wrapper_section: &'static str,
    pub image_section: &'static str,
    pub image_alignment: u32,
    pub register_image: &'static str,
    pub end_registration: Option<&'static str>,
    pub unregister_image: &'static str,
    pub calls: &'static [Call],
    /// How the pointers of managed variables are filled, where registration does not fill them.
    pub initialisation: Option<Initialisation>,
}

#[derive(Debug)]
pub struct Initialisation {
    /// Takes the handle, and returns a `char` that is 0 on failure.
    pub function: &'static str,
    pub pointer_section: &'static str,
    pub last_error: &'static str,
    pub error_text: &'static str,
}

/// The function that registers one kind of entry.
#[derive(Debug)]
pub struct Call {
    pub kind: Kind,
    pub function: &'static str,
    pub arguments: &'static [Argument],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Handle,
    /// The host address by which the program names the entry.
    Key,
    /// The host's copy of a managed variable's initial value.
    Initial,
    Name,
    /// 64 bits. The numbers below have 32.
    Size,
    Data,
    Constant,
    Normalised,
    Int(i32),
    Null,
}

/// The arguments that both runtimes take for a kernel and for a variable.
const KERNEL: &[Argument] = {
    use Argument::*;
    &[Handle, Key, Name, Name, Int(-1), Null, Null, Null, Null, Null]
};
const VARIABLE: &[Argument] = {
    use Argument::*;
    &[Handle, Key, Name, Name, Int(0), Size, Constant, Int(0)]
};

impl Runtime {
    pub fn with_id(id: u64) -> Option<&'static Self> {
        ALL.into_iter().find(|runtime| u64::from(runtime.id) == id)
    }

    pub fn of(vendor: Vendor) -> &'static Self {
        ALL.into_iter().find(|runtime| runtime.vendor == vendor).expect("each vendor has a runtime")
    }

    /// `__cuda_module_ctor` for `module_ctor`.
    pub fn symbol(&self, name: &str) -> String {
        format!("{}_{name}", self.prefix)
    }

    pub fn call_for(&self, kind: Kind) -> Option<&'static Call> {
        self.calls.iter().find(|call| call.kind == kind)
    }

    pub fn refuse_unregistrable(&self, unit: &str, entry: &Entry) -> Result<()> {
        if self.call_for(entry.kind).is_some() {
            return Ok(());
        }
        let (noun, name) = (entry.kind.noun(), &entry.name);
        let message =
            format!("{unit}: the {} runtime cannot register the {noun} reference `{name}`", self.name);
        Err(Diagnostic::new(message).help(format!("use a {noun} object")).into())
    }

    /// Whether a managed variable takes its initial value from the host rather than from the image.
    pub fn needs_initial_values(&self) -> bool {
        self.call_for(Kind::Managed).is_some_and(|call| call.arguments.contains(&Argument::Initial))
    }
}

impl PartialEq for Runtime {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}
