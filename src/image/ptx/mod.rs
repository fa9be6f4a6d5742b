//! PTX text: its header and its declarations at module scope.

mod declarations;
mod edit;
mod lexer;

pub use declarations::{Definition, for_each_definition, integer, list, uses};
pub use edit::{Declaration, PtxEditor};
pub use lexer::{Lexer, compact};

use super::Arch;
use crate::support::blob::{BYTE_ORDER_MARK, Blob};
use crate::support::error::Result;
use crate::support::fields::{tail, without_trailing_zeros};

const CHUNK_BYTES: u64 = 4096;

/// What ptxas, or the driver in its place, needs for code with full debug information.
pub const DEBUG_OPTIONS: [&str; 3] = ["-g", "--dont-merge-basicblocks", "--return-at-end"];

/// The two directives that every module starts with.
pub struct Header {
    pub version: (u16, u16),
    pub arch: Arch,
    /// Whether it has full debug information, as from `nvcc -G`.
    pub is_debug: bool,
}

impl Header {
    pub fn read(blob: &Blob) -> Result<Self> {
        // `.version 8 .5 .target`, then the architecture among a few options.
        let tokens = first_tokens(blob, 10)?;
        let parse = || {
            let [_, major, minor, target, targets @ ..] = &tokens[..] else { return None };
            let version = (major.parse().ok()?, minor.strip_prefix('.')?.parse().ok()?);
            let arch =
                targets.iter().filter_map(|name| Arch::parse(name)).find(|arch| arch.sm().is_some())?;
            let is_debug = targets.windows(2).any(|pair| pair == [",", "debug"]);
            (target == ".target").then_some(Self { version, arch, is_debug })
        };
        parse().ok_or_else(|| blob.damaged(0, "PTX must start with a valid `.version` and `.target`"))
    }
}

pub fn is_ptx(blob: &Blob) -> Result<bool> {
    Ok(first_tokens(blob, 1)? == [".version"])
}

/// Reads no more of the text than it takes to pass the comments before these tokens.
fn first_tokens(blob: &Blob, count: usize) -> Result<Vec<String>> {
    let mut len = CHUNK_BYTES;
    loop {
        let head = blob.head(len)?;
        let mut lexer = Lexer::new(&head);
        let tokens =
            lexer.by_ref().take(count).map(|token| String::from_utf8_lossy(token).into_owned()).collect();
        // The last byte might be the first of a comment.
        if lexer.position + 1 < head.len() || len >= blob.len() {
            return Ok(tokens);
        }
        len *= 4;
    }
}

/// The text without a byte-order mark and trailing NULs.
pub fn trim(blob: &Blob) -> Result<Blob> {
    let mark = BYTE_ORDER_MARK.len() as u64;
    without_trailing_zeros(&tail(blob, if blob.head(mark)? == BYTE_ORDER_MARK { mark } else { 0 })?)
}
