//! Errors and the diagnostics that they print as.

use std::{fmt, io};

/// The result of any fallible fatlink call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a link failed. No output has been written or changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("cannot {action} {file}: {cause}")]
    Io {
        /// What was tried, such as `read`.
        action: &'static str,
        /// The file's name.
        file: String,
        /// The system's error.
        cause: io::Error,
    },
    /// A file does not follow its own format.
    #[error("{file}: at offset {offset:#x}: {cause}")]
    Damaged {
        /// The file's name.
        file: String,
        /// Where in the file the fault is.
        offset: u64,
        /// What is wrong there.
        cause: String,
    },
    /// An input cannot be used as it is.
    #[error("{0}")]
    Input(Diagnostic),
    /// Host code and device code disagree; every mismatch is listed.
    #[error("{}", lines(.0))]
    Mismatch(Vec<Diagnostic>),
    /// LLVM or an external tool is missing or has failed.
    #[error("{}", lines(.0))]
    Tool(Vec<Diagnostic>),
    /// The options or the arrangement of inputs make no sense.
    #[error("{0}")]
    Usage(Diagnostic),
}

fn lines(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n")
}

impl Error {
    /// The error as one or more separate findings.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        match self {
            Self::Io { .. } | Self::Damaged { .. } => vec![Diagnostic::new(self.to_string())],
            Self::Input(diagnostic) | Self::Usage(diagnostic) => vec![diagnostic.clone()],
            Self::Mismatch(diagnostics) | Self::Tool(diagnostics) => diagnostics.clone(),
        }
    }

    /// Fails if there are any.
    pub(crate) fn mismatches(found: Vec<Diagnostic>) -> Result<()> {
        if found.is_empty() { Ok(()) } else { Err(Self::Mismatch(found)) }
    }

    /// For `map_err`: names the file and the action of a failed system call.
    pub(crate) fn io(action: &'static str, file: impl fmt::Display) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, file: file.to_string(), cause }
    }
}

/// One finding, in a linker's form: what is wrong, where, and what to do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// Where; each is printed behind `>>>`.
    pub notes: Vec<String>,
    /// The likely cause, or what to do.
    pub help: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), notes: Vec::new(), help: None }
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        for note in &self.notes {
            write!(f, "\n  >>> {note}")?;
        }
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Input(diagnostic)
    }
}
