//! What a host unit expects of its device code, as plain data.

/// The numbers are stored in the registration table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Kernel = 0,
    Variable = 1,
    Managed = 2,
    Surface = 3,
    Texture = 4,
}

impl Kind {
    pub fn from_number(number: u64) -> Option<Self> {
        let all = [Self::Kernel, Self::Variable, Self::Managed, Self::Surface, Self::Texture];
        all.into_iter().find(|&kind| kind as u64 == number)
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Variable => "variable",
            Self::Managed => "managed variable",
            Self::Surface => "surface",
            Self::Texture => "texture",
        }
    }
}

/// One thing to register.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The symbol in the device code.
    pub name: String,
    pub kind: Kind,
    /// In bytes; 0 for a kernel.
    pub size: u64,
    /// Whether a variable is `__constant__`, where the host side tells.
    pub constant: Option<bool>,
    /// A managed variable's alignment, or a texture's or surface's type.
    pub data: u32,
    /// Whether a texture's coordinates are normalised.
    pub normalised: bool,
    /// The size of each of a kernel's arguments, as far as the host side shows them.
    pub arguments: Option<Vec<Option<u64>>>,
    /// `file:line`, where there is debug information.
    pub location: Option<String>,
    /// Whether `--allow-missing` has exempted it from the check.
    pub is_exempt: bool,
}

impl Entry {
    pub fn new(name: String, kind: Kind, size: u64) -> Self {
        Self {
            name,
            kind,
            size,
            constant: None,
            data: 0,
            normalised: false,
            arguments: None,
            location: None,
            is_exempt: false,
        }
    }
}
