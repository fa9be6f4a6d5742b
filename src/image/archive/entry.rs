//! The entries of one archive: its members, their long names, and the index of symbols.

use super::{MAGIC, is_thin};
use crate::image::check_count;
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Result};
use crate::support::fields::{tail, until_nul};
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub const HEADER_BYTES: u64 = 60;
/// Where a header states the size, in decimal.
pub const SIZE_FIELD: Range<usize> = 48..58;
const LONGEST_NAME: usize = 4096;

pub struct Entry {
    pub offset: u64,
    pub header: Header,
    name: PathBuf,
    /// BSD puts a long name before the contents.
    pub name_prefix: Blob,
    /// Named like `libx.a(a.o)`. Empty for a member of a thin archive.
    pub contents: Blob,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Member,
    LongNames,
    /// A big-endian count, then that many offsets of members, each of this many bytes.
    GnuIndex(usize),
    /// The size of what follows, then pairs of a name's offset and a member's, all little-endian.
    BsdIndex(usize),
}

/// `count` goes on from the archives that this one lies in.
pub fn read_entries(archive: &Blob, count: &mut u64) -> Result<Vec<Entry>> {
    let is_thin = is_thin(archive)?;
    let (mut entries, mut long_names, mut offset) = (Vec::new(), Vec::new(), MAGIC.len() as u64);
    while offset < archive.len() {
        *count += 1;
        check_count(archive, offset, *count, "archive members")?;
        let header = Header::read(archive, offset)?;
        let mut role = match &header.name[..] {
            b"/" => Role::GnuIndex(4),
            b"/SYM64/" => Role::GnuIndex(8),
            b"//" => Role::LongNames,
            _ => Role::Member,
        };
        let stored_len = if is_thin && role == Role::Member { 0 } else { header.size };
        let stored = archive.slice(offset + HEADER_BYTES, stored_len, "archive member")?;
        let (mut name, mut contents) = (PathBuf::new(), stored.clone());
        if role == Role::LongNames {
            long_names = stored.contents()?.into_owned();
        } else if role == Role::Member {
            let (bytes, rest) = header.resolve_name(&long_names, contents)?;
            if let Some(suffix) = bytes.strip_prefix(b"__.SYMDEF") {
                role = Role::BsdIndex(if suffix.starts_with(b"_64") { 8 } else { 4 });
            }
            name = OsStr::from_bytes(&bytes).into();
            contents = rest.renamed(&format!("{}({})", archive.name(), name.display()));
        }
        let name_prefix = stored.slice(0, stored_len - contents.len(), "member name")?;
        entries.push(Entry { offset, header, name, name_prefix, contents, role });
        offset = (offset + HEADER_BYTES + stored_len).next_multiple_of(2);
    }
    Ok(entries)
}

impl Entry {
    /// A thin archive's member, and its path if it is a file of its own.
    pub fn open_thin(&self, archive_path: Option<&Path>) -> Result<(Blob, Option<PathBuf>)> {
        let path = archive_path.and_then(Path::parent).unwrap_or(Path::new("")).join(&self.name);
        let file = Blob::open(&path).map_err(|error| {
            let archive = self.header.place.name();
            Diagnostic::new(format!("{archive}: a member of this thin archive is unreadable: {error}"))
        })?;
        // GNU ar refers to a member of an ordinary archive as `/name:offset`.
        let Some(offset) = self.header.name.split(|&byte| byte == b':').nth(1).and_then(decimal) else {
            return Ok((file.renamed(self.contents.name()), Some(path)));
        };
        let member =
            file.slice(offset + HEADER_BYTES, Header::read(&file, offset)?.size, "archive member")?;
        Ok((member.renamed(self.contents.name()), None))
    }
}

pub struct Header {
    pub place: Blob,
    name: Vec<u8>,
    size: u64,
}

impl Header {
    fn read(archive: &Blob, offset: u64) -> Result<Self> {
        let place = archive.slice(offset, HEADER_BYTES, "archive member header")?;
        let bytes = place.head(HEADER_BYTES)?;
        let size = decimal(&bytes[SIZE_FIELD]).filter(|_| bytes.ends_with(b"`\n"));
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
}

fn decimal(bytes: &[u8]) -> Option<u64> {
    str::from_utf8(bytes).ok()?.trim_end_matches([' ', '/']).parse().ok()
}
