//! `ar` archives: GNU, thin and BSD.

mod edit;
mod entry;

pub use edit::ArchiveEditor;

use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::limits;
use entry::{Role, read_entries};
use std::path::Path;

pub const MAGIC: &[u8] = b"!<arch>\n";
pub const THIN_MAGIC: &[u8] = b"!<thin>\n";

/// The members of an archive and of the archives within it, each named like `libx.a(a.o)`.
/// `path` is where the archive lies, which a thin archive's members are relative to.
pub fn archive_members(blob: &Blob, path: Option<&Path>) -> Result<Vec<Blob>> {
    let mut walk = Walk::default();
    walk.archive(blob, path, 1)?;
    Ok(walk.members)
}

/// The same for an archive from elsewhere, which may not lead to the files of this machine.
pub fn stored_archive_members(blob: &Blob) -> Result<Vec<Blob>> {
    let mut walk = Walk { refuses_thin: true, ..Walk::default() };
    walk.archive(blob, None, 1)?;
    Ok(walk.members)
}

#[derive(Default)]
struct Walk {
    refuses_thin: bool,
    members: Vec<Blob>,
    /// Counts nested archives too, which may be empty.
    visited: u64,
}

impl Walk {
    fn archive(&mut self, blob: &Blob, path: Option<&Path>, depth: usize) -> Result<()> {
        if depth > limits::ARCHIVE_DEPTH {
            return Err(
                blob.damaged(0, format!("archives nest deeper than the limit of {}", limits::ARCHIVE_DEPTH))
            );
        }
        let is_thin = is_thin(blob)?;
        if is_thin && self.refuses_thin {
            return Err(blob.damaged(0, "a thin archive cannot be read from within a zip file"));
        }
        for entry in read_entries(blob, &mut self.visited)?.into_iter().filter(|it| it.role == Role::Member) {
            let (member, member_path) = if is_thin { entry.open_thin(path)? } else { (entry.contents, None) };
            if [MAGIC, THIN_MAGIC].contains(&&*member.head(MAGIC.len() as u64)?) {
                self.archive(&member, member_path.as_deref(), depth + 1)?;
            } else {
                self.members.push(member);
            }
        }
        Ok(())
    }
}

fn is_thin(archive: &Blob) -> Result<bool> {
    Ok(archive.head(MAGIC.len() as u64)? == THIN_MAGIC)
}
