//! Replaces members of an archive. The rest of each header stays, and the index of symbols follows them.

use super::entry::{Entry, HEADER_BYTES, Role, SIZE_FIELD, read_entries};
use super::{MAGIC, is_thin};
use crate::support::blob::{Blob, Pieces};
use crate::support::error::{Diagnostic, Result};
use crate::support::fields::little_endian;
use foldhash::HashMap;

pub struct ArchiveEditor(Vec<Entry>);

impl ArchiveEditor {
    pub fn new(archive: &Blob) -> Result<Self> {
        if is_thin(archive)? {
            let message = format!("{}: a thin archive only names its members", archive.name());
            return Err(Diagnostic::new(message)
                .help("work on those files, then make the archive again")
                .into());
        }
        read_entries(archive, &mut 0).map(Self)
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
