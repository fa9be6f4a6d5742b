//! What clang would do, from `clang -###`, and how those jobs feed each other.

use super::cc1;
use super::job::Job;
use super::nvcc::retarget;
use super::request::{Request, is_gpu_language};
use crate::image::Arch;
use crate::support::cleanup::Scratch;
use crate::support::error::{Diagnostic, Result};
use crate::support::{process, words};
use memchr::memmem;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Output;

pub struct JobList {
    /// In clang's order, in which a file is written before it is read.
    pub jobs: Vec<JobNode>,
    /// What the driver itself has to say.
    pub messages: Vec<u8>,
    /// Major and minor, if this is clang.
    pub version: Option<(u32, u32)>,
}

/// A job and its place among the others.
pub struct JobNode {
    pub job: Job,
    /// The earlier jobs whose outputs it reads.
    pub inputs: Vec<usize>,
    /// The user's file that it works on.
    pub source: OsString,
    /// Set for cc1 on a GPU source. `-save-temps` splits one compile into several such jobs.
    pub side: Option<Side>,
    /// The GPU that the first job on this side compiles for.
    pub architecture: Option<Arch>,
    /// Whether another cc1 job carries on from this one.
    pub is_continued: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Host,
    Device,
}

impl JobNode {
    /// Whether this job turns source text into code.
    pub fn is_front_end(&self) -> bool {
        is_gpu_language(self.job.language().as_bytes()) && cc1::form(&self.job).is_some()
    }
}

impl JobList {
    /// Gives nothing if the compiler objects; running it then says why.
    pub fn ask(request: &Request, scratch: &Scratch) -> Result<Option<Self>> {
        let answer = answer_of(&request.job, scratch)?;
        let Some((mut jobs, mut messages)) = parse(&answer.stderr).filter(|_| answer.status.success()) else {
            return Ok(None);
        };
        let version = messages.iter().find_map(|line| version_in(&String::from_utf8_lossy(line)));
        if !request.job.has_own("-v") {
            messages.retain(|line| {
                [&b"warning: "[..], b"note: ", b"remark: "]
                    .iter()
                    .any(|kind| memmem::find(line, kind).is_some())
            });
        }
        number_temporary_files(&mut jobs, scratch.path());
        Ok(Some(Self { jobs: connect(retarget::apply(jobs)), messages: messages.concat(), version }))
    }
}

/// What the compiler itself says to `-###`. A wrapper before it, such as sccache, may not pass that on.
fn answer_of(command: &Job, scratch: &Scratch) -> Result<Output> {
    let mut question = command.clone();
    question.arguments.insert(question.wrapped_programs(), "-###".into());
    let answer = process::run(&mut question.command(scratch)?, false)?;
    let says = |text: &str| memmem::find(&answer.stderr, text.as_bytes()).is_some();
    if says("Target: ") {
        return Ok(answer);
    }
    if command.wrapped_programs() > 0 {
        let mut arguments = command.arguments.clone();
        return answer_of(&Job { program: arguments.remove(0), arguments }, scratch);
    }
    let message = format!("{} does not list its jobs for -### ({})", command.tool(), answer.status);
    let text = String::from_utf8_lossy(&answer.stderr);
    let diagnostic = text.lines().fold(Diagnostic::new(message), Diagnostic::note);
    Err(diagnostic.help("name clang itself after `fatlink cc`, or a script that passes -### on").into())
}

fn version_in(line: &str) -> Option<(u32, u32)> {
    let mut numbers = line.split_once("clang version ")?.1.split('.').map(|number| number.parse().ok());
    Some((numbers.next()??, numbers.next()??))
}

/// The jobs, and all other lines.
pub fn parse(mut text: &[u8]) -> Option<(Vec<Job>, Vec<&[u8]>)> {
    let (mut jobs, mut messages) = (Vec::new(), Vec::new());
    while let Some(line) = text.split_inclusive(|&byte| byte == b'\n').next() {
        if line.starts_with(b" \"") {
            let mut arguments;
            (arguments, text) = words::split_line(text).ok()?;
            jobs.push(Job { program: arguments.remove(0), arguments });
        } else {
            messages.push(line);
            text = &text[line.len()..];
        }
    }
    Some((jobs, messages))
}

/// clang names temporary files after the source, and fatbinary cannot take a comma in a name.
fn number_temporary_files(jobs: &mut [Job], scratch: &Path) {
    let temporary =
        jobs.iter().flat_map(Job::outputs).map(Path::new).filter(|file| file.starts_with(scratch));
    let numbered = temporary.enumerate().map(|(number, file)| {
        let name = scratch.join(number.to_string()).with_extension(file.extension().unwrap_or_default());
        (file.as_os_str().to_owned(), name.into_os_string())
    });
    let names: HashMap<OsString, OsString> = numbered.collect();
    jobs.iter_mut().for_each(|job| job.rename_files(|file| names.get(file)));
}

fn connect(jobs: Vec<Job>) -> Vec<JobNode> {
    let mut node: Vec<JobNode> = Vec::new();
    let mut writers: HashMap<OsString, usize> = HashMap::new();
    for job in jobs {
        let inputs: Vec<usize> = job.files().filter_map(|file| writers.get(file).copied()).collect();
        let last_word = job.arguments.last().cloned().unwrap_or_default();
        let own_source = job.bundle_to_split().map_or(last_word.clone(), Into::into);
        let previous = if job.is_cc1() { writers.get(&last_word) } else { inputs.first() }.copied();
        let source = previous.map_or(own_source, |previous| node[previous].source.clone());
        let (mut side, mut architecture) = (None, cc1::architecture(&job));
        if job.is_cc1() {
            let own_side = if job.has("-fcuda-is-device") { Side::Device } else { Side::Host };
            side = job.value("-x").map(OsStr::as_bytes).is_some_and(is_gpu_language).then_some(own_side);
            if let Some(previous) = previous.filter(|&it| node[it].job.bundle_to_split().is_none()) {
                node[previous].is_continued = true;
                side = side.or(node[previous].side);
                architecture = node[previous].architecture.clone();
            }
        }
        writers.extend(job.outputs().map(|file| (file.to_owned(), node.len())));
        node.push(JobNode { job, inputs, source, side, architecture, is_continued: false });
    }
    node
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_files_from_job_to_job() {
        let text = br#"clang version 22
 "clang" "-cc1" "-fcuda-is-device" "-o" "d.s" "-x" "cuda" "a \"b\".cu"
 "ptxas" "--output-file" "d.o" "d.s"
 "fatbinary" "--create" "f" "--image3=kind=elf,sm=80,file=d.o"
 "clang" "-cc1" "-fcuda-include-gpubinary" "f" "-o" "h.bc" "-x" "cuda" "a \"b\".cu"
 "clang" "-cc1" "-o" "h.o" "-x" "ir" "h.bc"
"#;
        let (jobs, messages) = parse(text).unwrap();
        assert_eq!(messages, [b"clang version 22\n"]);
        let jobs = connect(jobs);
        assert!(jobs.iter().all(|job| job.source == "a \"b\".cu"));
        assert_eq!(
            jobs.iter().map(|job| &job.inputs[..]).collect::<Vec<_>>(),
            [&[][..], &[0], &[1], &[2], &[3]]
        );
        let sides: Vec<_> = jobs.iter().map(|node| (node.side, node.is_continued)).collect();
        let (device, host) = (Some(Side::Device), Some(Side::Host));
        assert_eq!(sides, [(device, false), (None, false), (None, false), (host, true), (host, false)]);
    }
}
