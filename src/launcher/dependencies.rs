//! Dependency files. cc1 writes a draft in the simplest form; fatlink edits its list, and lays the real
//! file out as clang does.

use super::job::Job;
use super::{cc1, header};
use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::output;
use bstr::ByteSlice;
use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

const DRAFT_TARGET: &str = "draft";
const COLUMNS: usize = 75;

/// A dependency file that the user has asked for.
pub struct Dependencies {
    pub draft: PathBuf,
    /// Those of the device side, if its own headers are to be listed too.
    pub device_drafts: Vec<PathBuf>,
    pub output: PathBuf,
    /// Where the headers lie that `-MMD` leaves out.
    unlisted: Vec<PathBuf>,
    layout: Layout,
}

#[derive(Default)]
struct Layout {
    targets: Vec<OsString>,
    /// With `-MP`, every file but this source is a target too.
    phony_but: Option<PathBuf>,
    is_for_nmake: bool,
}

impl Dependencies {
    /// Has the job write to `draft` what it would have written to the user's file.
    pub fn take_over(job: &mut Job, draft: PathBuf, device_drafts: Vec<PathBuf>) -> Option<Self> {
        let output = job.value("-dependency-file")?.into();
        let layout = Layout {
            targets: job.values("-MT").map(Into::into).collect(),
            phony_but: job.has("-MP").then(|| as_listed(job.input()).to_owned()),
            is_for_nmake: job.has("-MV"),
        };
        let unlisted =
            cc1::system_folders(job).filter(|_| !job.has("-sys-header-deps")).map(Into::into).collect();
        ask_for_draft(job, &draft);
        Some(Self { draft, device_drafts, output, unlisted, layout })
    }

    pub fn publish(&self) -> Result<()> {
        let mut files = read_draft(&self.draft)?;
        let mut seen: HashSet<_> = files.iter().cloned().collect();
        for draft in &self.device_drafts {
            let is_listed = |file: &PathBuf| !self.unlisted.iter().any(|folder| file.starts_with(folder));
            files.extend(
                read_draft(draft)?.into_iter().filter(|file| is_listed(file) && seen.insert(file.clone())),
            );
        }
        files.retain(|file| file != Path::new(header::NAME));
        self.layout.write(&self.output, &files)
    }
}

pub fn remove_options(job: &mut Job) {
    job.take("-dependency-file");
    job.take("-MT");
    job.arguments.retain(|word| word != "-MP" && word != "-MV");
}

pub fn ask_for_draft(job: &mut Job, draft: &Path) {
    remove_options(job);
    job.add(["-MT".as_ref(), DRAFT_TARGET.as_ref(), "-dependency-file".as_ref(), draft]);
}

/// A file's name as clang lists it.
pub fn as_listed(path: &Path) -> &Path {
    let mut name = path.as_os_str().as_bytes();
    while let Some(rest) = name.strip_prefix(b"./") {
        name = rest.trim_start_with(|character| character == '/');
    }
    Path::new(std::ffi::OsStr::from_bytes(name))
}

/// The files in the order in which clang first met them.
pub fn read_draft(draft: &Path) -> Result<Vec<PathBuf>> {
    Ok(files_in(&Blob::open(draft)?.contents()?))
}

/// The file of `-header-include-file`, which grows by a line whenever clang enters a header.
pub fn read_entered(list: &Path) -> Option<Vec<PathBuf>> {
    let name = |line: &[u8]| OsString::from_vec(line.replace("\\\"", "\"").replace("\\\\", "\\")).into();
    Some(std::fs::read(list).ok()?.lines().map(name).collect())
}

pub fn write_draft(draft: &Path, files: &[PathBuf]) -> Result<()> {
    Layout { targets: vec![DRAFT_TARGET.into()], ..Layout::default() }.write(draft, files)
}

/// clang turns every backslash of a name into a slash, so those that are left are escapes.
fn files_in(draft: &[u8]) -> Vec<PathBuf> {
    let (mut files, mut name) = (Vec::new(), Vec::new());
    let mut bytes = draft.iter().copied().skip(DRAFT_TARGET.len() + 1);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' | b'$' => name.extend(bytes.next().filter(|&escaped| escaped != b'\n')),
            b' ' | b'\n' if name.is_empty() => {}
            b' ' | b'\n' => files.push(OsString::from_vec(std::mem::take(&mut name)).into()),
            _ => name.push(byte),
        }
    }
    files
}

impl Layout {
    fn write(&self, path: &Path, files: &[PathBuf]) -> Result<()> {
        output::write(path, &Blob::new("dependencies", self.text(files)).into())
    }

    fn text(&self, files: &[PathBuf]) -> Vec<u8> {
        let (mut text, mut column) = (Vec::new(), 0);
        for target in &self.targets {
            let gap = match column {
                0 => "",
                _ if column + target.len() + 2 > COLUMNS => " \\\n  ",
                _ => " ",
            };
            column = if gap.len() > 1 { 2 } else { column + gap.len() } + target.len();
            text.extend([gap.as_bytes(), target.as_bytes()].concat());
        }
        text.push(b':');
        column += 1;
        for file in files {
            let width = 1 + file.as_os_str().len();
            if column + width + 2 > COLUMNS {
                text.extend(b" \\\n ");
                column = 2;
            }
            text.extend([&b" "[..], &self.escaped(file)].concat());
            column += width;
        }
        text.push(b'\n');
        for file in files.iter().filter(|&file| self.phony_but.as_ref().is_some_and(|source| source != file))
        {
            text.extend([&self.escaped(file), &b":\n"[..]].concat());
        }
        text
    }

    fn escaped(&self, file: &Path) -> Vec<u8> {
        let name = file.as_os_str().as_bytes();
        match self.is_for_nmake {
            true if name.find_byteset(" #${}^!").is_some() => [b"\"", name, b"\""].concat(),
            true => name.to_vec(),
            false => name.replace("#", "\\#").replace(" ", "\\ ").replace("$", "$$"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_draft_gives_its_names_back(names in prop::collection::vec("[a-c #$:/é]{1,40}", 0..12)) {
            let files: Vec<_> = names.into_iter().map(OsString::from).collect();
            let layout = Layout { targets: vec![DRAFT_TARGET.into()], ..Layout::default() };
            let text = layout.text(&files.iter().map(PathBuf::from).collect::<Vec<_>>());
            prop_assert_eq!(files_in(&text).into_iter().map(OsString::from).collect::<Vec<_>>(), files);
        }
    }
}
