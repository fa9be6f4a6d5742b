//! Keeps `__managed__` in text that has been preprocessed, where it has become an attribute that no header can
//! reach, and that clang ignores in CUDA.

use super::compiler_cache::CompilerCache;
use super::job::Job;
use super::job_list::{JobList, JobNode, Side};
use super::{Handled, exit_code, header};
use crate::support::blob::Blob;
use crate::support::cleanup::Scratch;
use crate::support::error::{Error, Result};
use crate::support::{output, process};
use memchr::memmem;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

const ATTRIBUTE: &str = "__attribute__((managed))";
/// As in fatlink's header, whose pragmas against a warning preprocessed text cannot hold.
const FOR_HIP_DEVICE: &str = "__attribute__((managed, used))";

/// Has a cc1 job read `copy`, with the header's marks, if its source needs that.
pub fn mark_input(job: &mut Job, copy: &Path) -> Result<()> {
    let source = job.input().to_owned();
    // Under -save-temps it does not exist yet, and will be made with the header.
    if source.is_file()
        && let Some(text) = with_marks(&Blob::open(&source)?.contents()?, header::marks())
    {
        std::fs::write(copy, text).map_err(Error::io("write", copy.display()))?;
        header::remap(job, &source, copy);
    }
    Ok(())
}

/// The same for the job that splits HIP's text, as sccache sends it to another machine. The host's side is last.
pub fn mark_bundle(job: &mut Job, copy: &Path) -> Result<()> {
    let Some(source) = job.bundle_to_split().map(OsString::from) else { return Ok(()) };
    let bundle = Blob::open(source.as_ref())?;
    let text = bundle.contents()?;
    let (devices, host) =
        text.split_at(memmem::find(&text, b"// __CLANG_OFFLOAD_BUNDLE____START__ host-").unwrap_or(0));
    let sides = [(devices, FOR_HIP_DEVICE), (host, header::marks())];
    let marked = sides.map(|(side, marks)| with_marks(side, marks).unwrap_or_else(|| side.to_vec()));
    std::fs::write(copy, marked.concat()).map_err(Error::io("write", copy.display()))?;
    let copy = copy.into();
    job.rename_files(|file| (file == source).then_some(&copy));
    Ok(())
}

/// For a cc1 job that compiles one side of that text.
pub fn complete_side(job: &mut Job, bundle: &Path) -> Result<()> {
    // clang gives such a unit no id, so under -fgpu-rdc no two of them would link.
    if job.joined("-cuid=").is_none() {
        job.add([format!("-cuid={}", &blake3::hash(&Blob::open(bundle)?.contents()?).to_hex()[..16])]);
    }
    // Of `used` on a declaration. The host side reports the user's own.
    job.add(job.has("-fcuda-is-device").then_some("-Wno-ignored-attributes"));
    Ok(())
}

/// Runs a command with `-E`, and gives its output the marks.
pub fn run(command: &Job, list: &JobList, scratch: &Scratch, verbose: bool) -> Result<Handled> {
    let (job, device) = match &list.jobs[..] {
        [devices @ .., host] if is_one_source(devices, host) && CompilerCache::parent().is_some() => {
            (&host.job, device_text(devices, scratch, verbose)?)
        }
        jobs if jobs.iter().any(|node| node.job.language() == "cuda") => (command, Vec::new()),
        _ => return Ok(Err("it makes no code")),
    };
    let ran = process::run_for_output(&mut job.command(scratch)?, verbose)?;
    let succeeded = ran.status.success();
    let complete = |text: &[u8]| match with_marks(text, header::marks()) {
        Some(marked) => [&marked, header::guard().as_bytes(), &device].concat(),
        None => [text, &device].concat(),
    };
    let printed = match command.value("-o").map(Path::new).filter(|file| succeeded && file.is_file()) {
        Some(file) => {
            let text = complete(&Blob::open(file)?.contents()?);
            output::write(file, &Blob::new("preprocessed text", text).into())?;
            ran.stdout
        }
        None => complete(&ran.stdout),
    };
    io::stdout().write_all(&printed).map_err(Error::io("write", "standard output"))?;
    Ok(Ok(exit_code(ran.status)))
}

fn is_one_source(devices: &[JobNode], host: &JobNode) -> bool {
    host.side == Some(Side::Host) && devices.iter().all(|node| node.side == Some(Side::Device))
}

/// clang throws this text away, except where HIP bundles it. A compiler cache that hashes only the host's serves an
/// old object after an edit under `#ifdef __CUDA_ARCH__`. Errors count as text, and the compile reports them.
fn device_text(devices: &[JobNode], scratch: &Scratch, verbose: bool) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    for node in devices {
        let mut job = node.job.clone();
        job.take("-o");
        let ran = process::run(&mut job.command(scratch)?, verbose)?;
        text.extend([ran.stdout, ran.stderr].concat());
    }
    Ok(text)
}

/// Gives nothing if the text has no such attribute.
fn with_marks(text: &[u8], marks: &str) -> Option<Vec<u8>> {
    let (mut marked, mut copied) = (Vec::new(), 0);
    for at in memmem::find_iter(text, ATTRIBUTE) {
        let line_start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1);
        if !ends_in_literal(&text[line_start..at]) {
            marked.extend([&text[copied..at], marks.as_bytes()].concat());
            copied = at + ATTRIBUTE.len();
        }
    }
    (copied > 0).then(|| [&marked, &text[copied..]].concat())
}

fn ends_in_literal(line: &[u8]) -> bool {
    let (mut is_open, mut bytes) = (false, line.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => is_open = !is_open,
            _ => {}
        }
    }
    is_open
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_declarations_but_not_strings() {
        let line = r#"auto s = "\"@"; @ int x;"#;
        let expected = line.replacen('@', ATTRIBUTE, 1).replace('@', header::marks());
        assert_eq!(
            with_marks(line.replace('@', ATTRIBUTE).as_bytes(), header::marks()),
            Some(expected.into_bytes())
        );
        assert_eq!(with_marks(b"int x;", header::marks()), None);
    }
}
