//! What clang would do, from `clang -###`, and how those jobs feed each other.

use super::codegen;
use super::job::Job;
use super::request::{Request, is_gpu_language};
use crate::support::cleanup::Scratch;
use crate::support::error::Result;
use crate::support::{process, words};
use memchr::memmem;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub struct JobList {
    /// In clang's order, in which a file is written before it is read.
    pub jobs: Vec<JobNode>,
    /// What the driver itself has to say.
    pub messages: Vec<u8>,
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
    /// The processor that the first job on this side compiles for.
    pub architecture: String,
    /// Whether another cc1 job carries on from this one.
    pub is_continued: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Host,
    Device,
}

impl JobNode {
    /// Whether this job ends the compile for one side.
    pub fn finishes(&self, side: Side) -> bool {
        self.side == Some(side) && !self.is_continued
    }
}

impl JobList {
    /// Gives nothing if the compiler objects; running it then says why.
    pub fn ask(request: &Request, scratch: &Scratch) -> Result<Option<Self>> {
        let mut question = request.job.clone();
        question.arguments.insert(question.wrapped_programs(), "-###".into());
        let answer = process::run(&mut question.command(scratch)?, false)?;
        let Some((mut jobs, mut messages)) = parse(&answer.stderr).filter(|_| answer.status.success()) else {
            return Ok(None);
        };
        if !request.job.has("-v") {
            messages.retain(|line| {
                [&b"warning: "[..], b"note: ", b"remark: "]
                    .iter()
                    .any(|kind| memmem::find(line, kind).is_some())
            });
        }
        skip_amd_assembler(&mut jobs);
        number_temporary_files(&mut jobs, scratch.path());
        Ok(Some(Self { jobs: connect(jobs), messages: messages.concat() }))
    }
}

/// The jobs, and all other lines.
fn parse(mut text: &[u8]) -> Option<(Vec<Job>, Vec<&[u8]>)> {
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

/// Under `-save-temps` clang goes through AMDGPU assembly, where fatlink generates the object at once.
fn skip_amd_assembler(jobs: &mut Vec<Job>) {
    let is_amd = |triple: &OsStr| triple.as_bytes().starts_with(b"amdgcn");
    let assemblers = jobs.extract_if(.., |job| job.has("-cc1as") && job.value("-triple").is_some_and(is_amd));
    let objects: HashMap<_, _> =
        assemblers.filter_map(|mut job| Some((job.arguments.pop()?, job.take("-o")?))).collect();
    jobs.iter_mut().for_each(|job| job.rename_files(|file| objects.get(file)));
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
        let previous = if job.is_cc1() { writers.get(&last_word) } else { inputs.first() }.copied();
        let source = previous.map_or(last_word, |previous| node[previous].source.clone());
        let (mut side, mut architecture) = (None, codegen::architecture(&job));
        if job.is_cc1() {
            let own_side = if job.has("-fcuda-is-device") { Side::Device } else { Side::Host };
            side = job.value("-x").map(OsStr::as_bytes).is_some_and(is_gpu_language).then_some(own_side);
            if let Some(previous) = previous {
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
        assert_eq!(jobs.iter().position(|job| job.finishes(Side::Device)), Some(0));
        assert_eq!(jobs.iter().position(|job| job.finishes(Side::Host)), Some(4));
    }
}
