//! Replaces members of an archive. The rest of each header stays, and the index of symbols follows them.

use super::{HEADER_BYTES, Header, MAGIC, THIN_MAGIC};
use crate::image::check_count;
use crate::support::blob::{Blob, Pieces};
use crate::support::error::{Diagnostic, Result};
use crate::support::fields::little_endian;
use foldhash::HashMap;
use std::ops::Range;

/// Where a header states the size, in decimal.
const SIZE_FIELD: Range<usize> = 48..58;

pub struct ArchiveEditor(Vec<Entry>);

struct Entry {
    offset: u64,
    header: Header,
    /// BSD puts a long name before the contents.
    name_prefix: Blob,
    contents: Blob,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Member,
    LongNames,
    /// A big-endian count, then that many offsets of members, each of this many bytes.
    GnuIndex(usize),
    /// The size of what follows, then pairs of a name's offset and a member's, all little-endian.
    BsdIndex(usize),
}

impl ArchiveEditor {
    pub fn new(archive: &Blob) -> Result<Self> {
        if archive.head(MAGIC.len() as u64)? == THIN_MAGIC {
            let message = format!("{}: a thin archive only names its members", archive.name());
            return Err(Diagnostic::new(message)
                .help("work on those files, then make the archive again")
                .into());
        }
        let (mut entries, mut long_names, mut offset) = (Vec::new(), Vec::new(), MAGIC.len() as u64);
        while offset < archive.len() {
            check_count(archive, offset, entries.len() as u64 + 1, "archive members")?;
            let header = Header::read(archive, offset)?;
            let stored = archive.slice(offset + HEADER_BYTES, header.size, "archive member")?;
            let (role, contents) = match &header.name[..] {
                b"/" => (Role::GnuIndex(4), stored.clone()),
                b"/SYM64/" => (Role::GnuIndex(8), stored.clone()),
                b"//" => {
                    long_names = stored.contents()?.into_owned();
                    (Role::LongNames, stored.clone())
                }
                _ => {
                    let (name, contents) = header.resolve_name(&long_names, stored.clone())?;
                    let role = match name.strip_prefix(b"__.SYMDEF") {
                        Some(suffix) => Role::BsdIndex(if suffix.starts_with(b"_64") { 8 } else { 4 }),
                        None => Role::Member,
                    };
                    (
                        role,
                        contents.renamed(&format!("{}({})", archive.name(), String::from_utf8_lossy(&name))),
                    )
                }
            };
            let name_prefix = stored.slice(0, stored.len() - contents.len(), "member name")?;
            entries.push(Entry { offset, header, name_prefix, contents, role });
            offset = (offset + HEADER_BYTES + stored.len()).next_multiple_of(2);
        }
        Ok(Self(entries))
    }

    pub fn members(&self) -> impl Iterator<Item = &Blob> {
        self.0.iter().filter(|entry| entry.role == Role::Member).map(|entry| &entry.contents)
    }

    /// The archive with these in place of its members. None may be longer than the one that it replaces.
    pub fn with_members(&self, members: Vec<Pieces>) -> Result<Pieces> {
        let mut members = members.into_iter();
        let (mut contents, mut moved, mut offset) = (Vec::new(), HashMap::default(), MAGIC.len() as u64);
        for entry in &self.0 {
            let new = if entry.role == Role::Member { members.next() } else { None };
            let new = new.unwrap_or_else(|| entry.contents.clone().into());
            moved.insert(entry.offset, offset);
            offset = (offset + HEADER_BYTES + entry.name_prefix.len() + new.len()).next_multiple_of(2);
            contents.push(new);
        }

        let mut archive = Pieces::default();
        archive.push_bytes(MAGIC.to_vec());
        for (entry, new) in self.0.iter().zip(contents) {
            let mut header = entry.header.place.contents()?.into_owned();
            header[SIZE_FIELD]
                .copy_from_slice(format!("{:<10}", entry.name_prefix.len() + new.len()).as_bytes());
            header.extend_from_slice(&entry.name_prefix.contents()?);
            archive.push_bytes(header);
            match entry.role {
                Role::Member | Role::LongNames => archive.append(new),
                Role::GnuIndex(width) => archive.push_bytes(gnu_index(&entry.contents, width, &moved)?),
                Role::BsdIndex(width) => archive.push_bytes(bsd_index(&entry.contents, width, &moved)?),
            }
            if !archive.len().is_multiple_of(2) {
                archive.push_bytes(vec![b'\n']);
            }
        }
        Ok(archive)
    }
}

fn gnu_index(index: &Blob, width: usize, moved: &HashMap<u64, u64>) -> Result<Vec<u8>> {
    let number = |bytes: &[u8]| bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte));
    let mut bytes = index.contents()?.into_owned();
    let mut words = bytes.chunks_exact_mut(width);
    let count = words.next().map_or(0, |word| number(word));
    for word in words.take(count as usize) {
        word.copy_from_slice(&follow(index, number(word), moved)?.to_be_bytes()[8 - width..]);
    }
    Ok(bytes)
}

fn bsd_index(index: &Blob, width: usize, moved: &HashMap<u64, u64>) -> Result<Vec<u8>> {
    let mut bytes = index.contents()?.into_owned();
    let mut words = bytes.chunks_exact_mut(width);
    let len = words.next().map_or(0, |word| little_endian(word));
    for word in words.take(len as usize / width).skip(1).step_by(2) {
        word.copy_from_slice(&follow(index, little_endian(word), moved)?.to_le_bytes()[..width]);
    }
    Ok(bytes)
}

fn follow(index: &Blob, offset: u64, moved: &HashMap<u64, u64>) -> Result<u64> {
    let lost = || index.damaged(0, "the archive's index refers to a member that does not exist");
    moved.get(&offset).copied().ok_or_else(lost)
}
