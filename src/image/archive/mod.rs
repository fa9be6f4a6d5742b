//! `ar` archives: GNU, thin and BSD.

mod edit;

pub use edit::ArchiveEditor;

use super::check_count;
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Result};
use crate::support::fields::{tail, until_nul};
use crate::support::limits;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub const MAGIC: &[u8] = b"!<arch>\n";
pub const THIN_MAGIC: &[u8] = b"!<thin>\n";
const HEADER_BYTES: u64 = 60;
const LONGEST_NAME: usize = 4096;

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
        let is_thin = blob.head(MAGIC.len() as u64)? == THIN_MAGIC;
        if is_thin && self.refuses_thin {
            return Err(blob.damaged(0, "a thin archive cannot be read from within a zip file"));
        }
        let mut long_names = Vec::new();
        let mut offset = MAGIC.len() as u64;
        while offset < blob.len() {
            self.visited += 1;
            check_count(blob, offset, self.visited, "archive members")?;
            let header = Header::read(blob, offset)?;
            let is_table = matches!(&header.name[..], b"/" | b"//" | b"/SYM64/");
            let stored_len = if is_thin && !is_table { 0 } else { header.size };
            let stored = blob.slice(offset + HEADER_BYTES, stored_len, "archive member")?;
            offset = (offset + HEADER_BYTES + stored_len).next_multiple_of(2);
            if header.name == b"//" {
                long_names = stored.contents()?.into_owned();
            }
            if is_table {
                continue;
            }
            let (name, stored) = header.resolve_name(&long_names, stored)?;
            if name.starts_with(b"__.SYMDEF") {
                continue;
            }
            let name = Path::new(OsStr::from_bytes(&name));
            let (member, member_path) = if is_thin { header.open_thin(name, path)? } else { (stored, None) };
            let member = member.renamed(&format!("{}({})", blob.name(), name.display()));
            if [MAGIC, THIN_MAGIC].contains(&&*member.head(MAGIC.len() as u64)?) {
                self.archive(&member, member_path.as_deref(), depth + 1)?;
            } else {
                self.members.push(member);
            }
        }
        Ok(())
    }
}

struct Header {
    /// For errors.
    place: Blob,
    name: Vec<u8>,
    size: u64,
}

impl Header {
    fn read(archive: &Blob, offset: u64) -> Result<Self> {
        let place = archive.slice(offset, HEADER_BYTES, "archive member header")?;
        let bytes = place.head(HEADER_BYTES)?;
        let size = decimal(&bytes[48..58]).filter(|_| bytes.ends_with(b"`\n"));
        let size = size.ok_or_else(|| place.damaged(0, "invalid archive member header"))?;
        let name = bytes[..16].trim_ascii_end().to_vec();
        Ok(Self { place, name, size })
    }

    /// The member's name, and its bytes without a name that BSD puts before them.
    fn resolve_name(&self, long_names: &[u8], stored: Blob) -> Result<(Vec<u8>, Blob)> {
        if let Some(len) = self.name.strip_prefix(b"#1/").and_then(decimal) {
            return Ok((until_nul(&stored.read(0, len, "member name")?).to_vec(), tail(&stored, len)?));
        }
        let name = match self.name.strip_prefix(b"/") {
            Some(reference) => {
                let offset = reference.split(|&byte| byte == b':').next().and_then(decimal);
                let rest = offset.and_then(|offset| long_names.get(offset as usize..));
                let name = rest.and_then(|rest| {
                    rest.get(..rest.iter().take(LONGEST_NAME).position(|&byte| byte == b'\n')?)
                });
                name.ok_or_else(|| {
                    self.place.damaged(0, "a member's name is not in the archive's name table")
                })?
            }
            None => &self.name,
        };
        Ok((name.strip_suffix(b"/").unwrap_or(name).to_vec(), stored))
    }

    fn open_thin(&self, name: &Path, archive_path: Option<&Path>) -> Result<(Blob, Option<PathBuf>)> {
        let path = archive_path.and_then(Path::parent).unwrap_or(Path::new("")).join(name);
        let file = Blob::open(&path).map_err(|error| {
            Diagnostic::new(format!(
                "{}: a member of this thin archive is unreadable: {error}",
                self.place.name()
            ))
        })?;
        // GNU ar refers to a member of an ordinary archive as `/name:offset`.
        let Some(offset) = self.name.split(|&byte| byte == b':').nth(1).and_then(decimal) else {
            return Ok((file, Some(path)));
        };
        let size = Self::read(&file, offset)?.size;
        Ok((file.slice(offset + HEADER_BYTES, size, "archive member")?, None))
    }
}

fn decimal(bytes: &[u8]) -> Option<u64> {
    str::from_utf8(bytes).ok()?.trim_end_matches([' ', '/']).parse().ok()
}
