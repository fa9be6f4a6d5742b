//! Zip files, such as Python's wheels. Members are extracted one at a time, and only on request.

use super::check_count;
use crate::support::blob::{Blob, BlobReader};
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::limits;
use std::fmt::Display;
use std::io::{BufReader, Read};
use zip::ZipArchive;

/// The first member's header, or the end of an empty zip file.
const MAGICS: [&[u8]; 2] = [b"PK\x03\x04", b"PK\x05\x06"];
/// Enough to pass the licence at the top of a PTX file.
const HEAD_BYTES: u64 = 64 << 10;

pub fn is_zip(blob: &Blob) -> Result<bool> {
    Ok(MAGICS.contains(&&*blob.head(4)?))
}

/// What one zip file, with those within it, has used of the limits.
pub struct Allowance {
    limit: u64,
    bytes: u64,
    members: u64,
}

impl Allowance {
    pub fn of(outermost: &Blob) -> Self {
        let limit = limits::ZIP_BYTES.max(outermost.len().saturating_mul(limits::ZIP_RATIO));
        Self { limit, bytes: 0, members: 0 }
    }

    pub fn is_exceeded(&self) -> bool {
        self.bytes > self.limit || self.members > limits::CONTAINER_ENTRIES
    }
}

pub struct Zip {
    archive: ZipArchive<BufReader<BlobReader>>,
}

pub struct Member {
    /// Within the zip file.
    pub path: String,
    /// As in `a.whl(lib/a.so)`.
    pub name: String,
    index: usize,
}

impl Zip {
    /// Refuses a bomb by the sizes that it states. No member may be larger than it states.
    /// `depth` is 1 for the outermost.
    pub fn open(blob: &Blob, depth: usize, allowance: &mut Allowance) -> Result<(Self, Vec<Member>)> {
        let name = blob.name().to_owned();
        if depth > limits::ARCHIVE_DEPTH {
            return Err(invalid(
                &name,
                format!("zip files nest deeper than the limit of {}", limits::ARCHIVE_DEPTH),
            ));
        }
        let archive = ZipArchive::new(BufReader::new(blob.reader()));
        let archive = archive.map_err(|cause| invalid(&name, cause))?;
        let mut members = Vec::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index).map_err(|cause| invalid(&name, cause))?;
            allowance.bytes = allowance.bytes.saturating_add(entry.size());
            allowance.members += 1;
            if !entry.is_dir() {
                let path = entry.name().map_err(|cause| invalid(&name, cause))?.into_owned();
                members.push(Member { name: format!("{name}({path})"), path, index });
            }
        }
        check_count(blob, 0, allowance.members, "members")?;
        if allowance.is_exceeded() {
            let message = format!("{name}: the zip file expands past the limit of {} bytes", allowance.limit);
            return Err(Diagnostic::new(message)
                .help("if you trust it, unpack it and name the folder")
                .into());
        }
        Ok((Self { archive }, members))
    }

    /// Extracts a member into an unnamed file, if `is_wanted` says so of its first bytes.
    pub fn extract(
        &mut self,
        member: &Member,
        is_wanted: impl Fn(&Blob) -> Result<bool>,
    ) -> Result<Option<Blob>> {
        let name = &member.name;
        let entry = self.archive.by_index(member.index).map_err(|cause| invalid(name, cause))?;
        let size = entry.size();
        // One byte more shows a member that is too long, and lets the reader compare the checksum.
        let mut stream = entry.take(size.saturating_add(1));
        let mut head = Vec::new();
        stream.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(|cause| invalid(name, cause))?;
        let head = Blob::new(name, head);
        if !is_wanted(&head)? {
            return Ok(None);
        }
        let contents = Blob::decoded(name, head.reader().chain(stream), |cause| invalid(name, cause))?;
        if contents.len() != size {
            return Err(invalid(name, format!("it does not give the stated {size} bytes")));
        }
        Ok(Some(contents))
    }
}

fn invalid(name: &str, cause: impl Display) -> Error {
    Diagnostic::new(format!("{name}: cannot unzip: {cause}")).into()
}
