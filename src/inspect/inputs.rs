//! Turns what the user names into files to read: folders are walked, and zip files opened.

use crate::image::zip::{Allowance, Zip, is_zip};
use crate::image::{self, FileKind};
use crate::llvm::refuse_newer_bitcode;
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::output;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

pub enum Found<'a> {
    File(Input<'a>),
    /// The name of a file that is of no kind that holds device code.
    Skipped(String),
    /// Why something that may hold device code is not read.
    LeftOut(Diagnostic),
    Unreadable(Error),
}

pub struct Input<'a> {
    pub blob: Blob,
    /// Where it lies, which a thin archive's members are relative to.
    on_disk: Option<&'a Path>,
    /// Within a folder or zip file.
    pub path: Option<String>,
}

impl<'a> Input<'a> {
    pub fn archive_members(&self) -> Result<Vec<Blob>> {
        match (self.on_disk, &self.path) {
            (None, Some(_)) => image::stored_archive_members(&self.blob),
            (on_disk, _) => image::archive_members(&self.blob, on_disk),
        }
    }

    /// Wheels bring libraries in bitcode for whichever LLVM their makers use, and that must not fail the rest.
    fn unless_newer_bitcode(self) -> Result<Found<'a>> {
        if self.path.is_some()
            && image::identify(&self.blob)? == FileKind::Bitcode
            && let Err(Error::Input(refusal)) = refuse_newer_bitcode(self.blob.name(), &self.blob.contents()?)
        {
            return Ok(Found::LeftOut(Diagnostic::new(format!("{}, so it is left out", refusal.message))));
        }
        Ok(Found::File(self))
    }
}

/// A file, or standard input for `-`.
pub fn open(path: &Path) -> Result<Input<'_>> {
    let on_disk = Some(path).filter(|path| !output::is_standard_stream(path));
    Ok(Input { blob: Blob::open_argument(path)?, on_disk, path: None })
}

/// Shows `visit` one file at a time, so that no more than one member of a zip file is unpacked.
pub struct Walk<Visit> {
    pub visit: Visit,
}

impl<Visit: FnMut(Found)> Walk<Visit> {
    pub fn paths(&mut self, paths: &[PathBuf]) {
        for path in paths {
            if path.is_dir() {
                self.folder(path);
                continue;
            }
            let read = if paths.len() == 1 { Self::only_file } else { Self::file };
            let outcome = open(path).and_then(|input| read(self, input));
            self.report(outcome);
        }
    }

    /// A file that is named alone is never skipped: if it is of the wrong kind, reading it says so.
    pub fn only_file(&mut self, input: Input) -> Result<()> {
        if is_zip(&input.blob)? {
            return self.file(input);
        }
        (self.visit)(Found::File(input));
        Ok(())
    }

    fn file(&mut self, input: Input) -> Result<()> {
        if is_zip(&input.blob)? {
            return self.zip(&input.blob, input.path.as_deref(), 1, &mut Allowance::of(&input.blob));
        }
        let is_wanted = may_hold_device_code(&input.blob)?;
        (self.visit)(if is_wanted {
            input.unless_newer_bitcode()?
        } else {
            Found::Skipped(input.blob.name().to_owned())
        });
        Ok(())
    }

    fn folder(&mut self, folder: &Path) {
        let mut entries = Vec::new();
        for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => entries.push(entry),
                Err(cause) => {
                    let name = cause.path().unwrap_or(folder).display().to_string();
                    let cause = cause.into_io_error().unwrap_or_else(|| io::Error::other("a loop of links"));
                    self.report(Err(Error::io("read", name)(cause)));
                }
            }
        }
        // `libx.so` leads to `libx.so.1`, which counts once and under its own name.
        entries.sort_by_key(walkdir::DirEntry::path_is_symlink);
        let mut seen = foldhash::HashSet::default();
        for path in entries.iter().map(walkdir::DirEntry::path) {
            match path.metadata().ok().filter(|metadata| metadata.is_file()) {
                Some(metadata) if !seen.insert((metadata.dev(), metadata.ino())) && path.is_symlink() => {}
                Some(_) => {
                    let within = path.strip_prefix(folder).unwrap_or(path).display().to_string();
                    let outcome =
                        open(path).and_then(|input| self.file(Input { path: Some(within), ..input }));
                    self.report(outcome);
                }
                None if path.is_dir() && is_within(path, folder) => {}
                None if path.is_dir() => {
                    let message =
                        format!("{}: this link leads to another folder, which is left out", path.display());
                    (self.visit)(Found::LeftOut(
                        Diagnostic::new(message).help("name it as an input of its own"),
                    ));
                }
                None => (self.visit)(Found::Skipped(path.display().to_string())),
            }
        }
    }

    /// `path` is the zip file's own, if it was found within something.
    fn zip(
        &mut self,
        blob: &Blob,
        path: Option<&str>,
        depth: usize,
        allowance: &mut Allowance,
    ) -> Result<()> {
        let (mut zip, members) = Zip::open(blob, depth, allowance)?;
        for member in members {
            // Whatever follows a zip file that has used up the allowance would be refused in turn.
            if allowance.is_exceeded() {
                break;
            }
            let path = path.map_or(member.path.clone(), |outer| format!("{outer}({})", member.path));
            let outcome = zip.extract(&member, |head| Ok(is_zip(head)? || may_hold_device_code(head)?));
            let outcome = outcome.and_then(|extracted| {
                let found = match extracted {
                    Some(blob) if is_zip(&blob)? => {
                        return self.zip(&blob, Some(&path), depth + 1, allowance);
                    }
                    Some(blob) => Input { blob, on_disk: None, path: Some(path) }.unless_newer_bitcode()?,
                    None => Found::Skipped(member.name),
                };
                (self.visit)(found);
                Ok(())
            });
            self.report(outcome);
        }
        Ok(())
    }

    fn report(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            (self.visit)(Found::Unreadable(error));
        }
    }
}

fn is_within(link: &Path, folder: &Path) -> bool {
    matches!((link.canonicalize(), folder.canonicalize()), (Ok(target), Ok(folder)) if target.starts_with(&folder))
}

/// The start of a file is enough to tell.
fn may_hold_device_code(blob: &Blob) -> Result<bool> {
    Ok(match image::identify(blob)? {
        FileKind::Unknown => false,
        FileKind::Text => starts_like_ir(&blob.head(4096)?),
        FileKind::HostElf => image::is_readable_elf(&blob.head(8)?),
        _ => true,
    })
}

/// Sources that only quote IR do not.
fn starts_like_ir(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_start);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with(';')).unwrap_or_default();
    ["source_filename", "target datalayout", "target triple"].iter().any(|start| first.starts_with(start))
}
