//! All that is known of some files, as plain data. It is also the form of `--json`, which
//! docs/json.md describes: a change other than a new field needs a new `VERSION`.

use super::name::Name;
use super::spelling;
use crate::image::profile::{Digest, Parts, Resources};
use crate::image::{self, Arch, Binding, CONTAINER_SECTIONS, Format, PRE_LINK_SECTION, target_name};
use crate::support::error::Diagnostic;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::sync::Arc;

pub const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    /// `None` in JSON from before there were digests, resources and functions.
    pub digest_version: Option<u32>,
    /// Whether options have left some images or symbols out.
    #[serde(default)]
    pub narrowed: bool,
    pub files: Vec<File>,
    /// The files without device code.
    #[serde(default)]
    pub skipped: Vec<String>,
    /// One for each file that could not be read.
    #[serde(default, with = "spelling::messages")]
    pub errors: Vec<Diagnostic>,
    /// Of device code that is not damaged, and could not be read all the same.
    #[serde(default, with = "spelling::messages")]
    pub warnings: Vec<Diagnostic>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct File {
    pub name: String,
    /// Within the folder or zip file that it was found in.
    pub path: Option<String>,
    pub size: u64,
    /// What is neither an image nor a container's headers and padding.
    #[serde(default)]
    pub host_size: u64,
    /// The containers' headers and padding.
    #[serde(default)]
    pub container_size: u64,
    pub modules: Vec<Module>,
    /// Their numbers follow those of `modules`.
    #[serde(default)]
    pub embedded_modules: Vec<Module>,
    #[serde(skip_deserializing)]
    pub units: Vec<Unit>,
    /// These four come of comparing what fatlink has registered with the images.
    #[serde(skip_deserializing)]
    pub checked: bool,
    #[serde(skip_deserializing, with = "spelling::messages")]
    pub mismatches: Vec<Diagnostic>,
    #[serde(skip_deserializing, with = "spelling::messages")]
    pub warnings: Vec<Diagnostic>,
    #[serde(skip)]
    pub verdict: Option<&'static str>,
    /// These two are worked out only for JSON.
    #[serde(skip_deserializing)]
    pub breakdown: super::breakdown::Breakdowns,
    #[serde(skip_deserializing)]
    pub waste: Vec<super::waste::Waste>,
}

/// Images that are variants of the same code; a runtime loads one of them.
#[derive(Serialize, Deserialize)]
pub struct Module {
    /// The file or archive member.
    pub source: String,
    pub section: Option<String>,
    #[serde(default)]
    pub role: Role,
    pub images: Vec<Image>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    #[default]
    Main,
    PreLink,
    /// In a section that no runtime knows, for the program to load by hand.
    Embedded,
}

#[derive(Serialize, Deserialize)]
pub struct Image {
    pub arch: Option<Arch>,
    pub format: Format,
    pub relocatable: bool,
    pub compression: Option<String>,
    pub stored_size: u64,
    pub size: u64,
    pub kernels: Vec<Symbol>,
    pub variables: Vec<Symbol>,
    #[serde(default)]
    pub functions: Vec<Symbol>,
    pub undefined: Vec<String>,
    #[serde(default)]
    pub parts: Parts,
    pub unnamed_digest: Option<Digest>,
    /// Kept only for the check of the registrations.
    #[serde(skip)]
    pub listing: Option<Box<image::Listing>>,
}

#[derive(Serialize, Deserialize)]
pub struct Symbol {
    #[serde(flatten)]
    pub name: Arc<Name>,
    pub kind: Kind,
    pub size: u64,
    pub binding: Binding,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Vec<u64>>,
    #[serde(flatten)]
    pub resources: Resources,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    /// The bytes of its image that it takes.
    #[serde(skip)]
    pub footprint: u64,
    /// Whether this is a kernel that fatlink's tables for its module lack.
    #[serde(skip)]
    pub is_unregistered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Constant,
    Function,
    Kernel,
    Managed,
    Surface,
    Texture,
    Variable,
}

/// The host side of a translation unit, or of a device link.
#[derive(Serialize)]
pub struct Unit {
    pub source: String,
    pub runtime: &'static str,
    pub module: Option<usize>,
    pub priority: Option<u32>,
    pub initialisation_priority: Option<u32>,
    pub entries: Vec<Entry>,
}

#[derive(Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub name: Arc<Name>,
    pub kind: Kind,
    pub size: u64,
}

/// What sets the images of a module apart, and what the same images of all modules are added up by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target<'a> {
    pub role: Role,
    pub arch: Option<&'a Arch>,
    pub format: Format,
}

impl Target<'_> {
    pub fn is_machine_code(self) -> bool {
        matches!(self.format, Format::Cubin | Format::CodeObject)
    }

    /// Without the role. The format is named where it is not the one that the architecture suggests.
    pub fn name(self) -> String {
        let name = target_name(self.arch, self.format);
        match self.format {
            Format::Opaque if self.arch.is_some_and(Arch::is_spirv) => name,
            Format::Ir | Format::Opaque => format!("{name} {}", self.format.name()),
            _ => name,
        }
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name(), self.role.suffix())
    }
}

impl Role {
    pub fn of(section: Option<&str>) -> Self {
        match section {
            Some(PRE_LINK_SECTION) => Self::PreLink,
            Some(name) if !CONTAINER_SECTIONS.contains(&name) && name != image::RECORD_SECTION => {
                Self::Embedded
            }
            _ => Self::Main,
        }
    }

    /// Sets a row apart from those of the main code.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Main => "",
            Self::PreLink => " (pre-link)",
            Self::Embedded => " (embedded)",
        }
    }
}

impl Kind {
    pub const ALL: [Self; 7] = [
        Self::Constant,
        Self::Function,
        Self::Kernel,
        Self::Managed,
        Self::Surface,
        Self::Texture,
        Self::Variable,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Constant => "constant",
            Self::Function => "function",
            Self::Kernel => "kernel",
            Self::Managed => "managed",
            Self::Surface => "surface",
            Self::Texture => "texture",
            Self::Variable => "variable",
        }
    }
}

/// An image with its place in a file.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    /// The module's number.
    pub index: usize,
    pub module: &'a Module,
    pub target: Target<'a>,
    pub image: &'a Image,
}

impl File {
    pub fn all_modules(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter().chain(&self.embedded_modules)
    }

    pub fn images(&self) -> impl Iterator<Item = Placed<'_>> {
        self.all_modules().enumerate().flat_map(|(index, module)| {
            module.images.iter().map(move |image| Placed {
                index,
                module,
                target: Target { role: module.role, arch: image.arch.as_ref(), format: image.format },
                image,
            })
        })
    }
}

impl Report {
    pub fn modules_mut(&mut self) -> impl Iterator<Item = &mut Module> {
        self.files.iter_mut().flat_map(|file| file.modules.iter_mut().chain(&mut file.embedded_modules))
    }

    pub fn images_mut(&mut self) -> impl Iterator<Item = &mut Image> {
        self.modules_mut().flat_map(|module| &mut module.images)
    }

    pub fn has_device_code(&self) -> bool {
        self.files.iter().any(|file| file.images().next().is_some())
    }
}

impl Image {
    pub fn symbols(&self) -> impl Iterator<Item = &Symbol> {
        self.kernels.iter().chain(&self.functions).chain(&self.variables)
    }

    pub fn lists_mut(&mut self) -> [&mut Vec<Symbol>; 3] {
        [&mut self.kernels, &mut self.functions, &mut self.variables]
    }

    /// What `size` of its decompressed bytes take in the file, if all compress alike.
    pub fn stored_share(&self, size: u64) -> u64 {
        (u128::from(size.min(self.size)) * u128::from(self.stored_size) / u128::from(self.size.max(1))) as u64
    }
}
