//! Completes a link command: with the device link, and with the linker script for huge images.

use super::job::{Job, strip_prefix};
use super::link_inputs::{self, LinkInput};
use super::link_options;
use crate::abi::runtime;
use crate::api::Link;
use crate::driver::Group;
use crate::image::Elf;
use crate::options::Options;
use crate::rdc;
use crate::support::blob::Blob;
use crate::support::cleanup::Scratch;
use crate::support::console;
use crate::support::error::{Error, Result};
use crate::support::jobs::Jobs;
use std::ffi::OsStr;
use std::path::Path;

/// Relocations reach 2 GiB. Images of half that leave the other half to code and data.
const HUGE_BYTES: u64 = 1 << 30;

/// With these, clang would link the device code a second time.
const DEVICE_LINK_FLAGS: &[&str] = &["-fgpu-rdc", "-fcuda-rdc", "--offload-link", "--offload-new-driver"];

const SCRIPT: &str = "fatlink-images.ld";

/// These linkers know no `INSERT` command.
const WITHOUT_SCRIPTS: &[&str] = &["gold", "mold"];

/// A link command and the files that it names.
pub struct LinkLine {
    pub job: Job,
    pub files: Vec<LinkInput>,
    pub needs_device_link: bool,
}

impl LinkLine {
    pub fn read(job: &Job, jobs: &Jobs) -> Result<Self> {
        let files = link_inputs::find(job);
        let paths: Vec<_> = files.iter().map(|file| file.path.as_path()).collect();
        let needs_device_link = rdc::needs_device_link(&paths, jobs)?;
        Ok(Self { job: job.clone(), files, needs_device_link })
    }

    pub fn is_complete(&self) -> bool {
        !self.needs_device_link && !self.needs_script()
    }

    fn needs_script(&self) -> bool {
        takes_script(&self.job) && has_huge_images(&self.files)
    }

    /// The command with what it lacks, which is made in `scratch`. `command` is the user's own.
    pub fn complete(
        mut self,
        command: &Job,
        options: &Options,
        jobs: &Jobs,
        scratch: &Scratch,
    ) -> Result<Job> {
        let mut additions = Vec::new();
        if self.needs_device_link {
            let object = scratch.path().join("device-link.o");
            self.link_device_code(link_options::of(command, options), jobs, &object)?;
            leave_device_code_alone(&mut self.job);
            self.files.extend(link_inputs::examine(object.clone()));
            additions.push(object.into());
        }
        if self.needs_script() {
            let script = scratch.path().join(SCRIPT);
            std::fs::write(&script, crate::abi::LINKER_SCRIPT)
                .map_err(Error::io("write", script.display()))?;
            additions.extend(["-T".into(), script.into()]);
        }
        // First, so that it comes before the libraries that it needs, and before any -x.
        // An archiver's first words are its operation and the archive.
        let at = if self.job.is_archiver() { self.job.arguments.len() } else { self.job.wrapped_programs() };
        self.job.arguments.splice(at..at, additions);
        Ok(self.job)
    }

    pub fn link_device_code(&self, options: Options, jobs: &Jobs, object: &Path) -> Result<()> {
        let further = options.device_link.forced_with.iter().flatten();
        let group = self.files.iter().map(|file| &file.path).chain(further).fold(Group::new(), Group::host);
        let link = Link::new(options).group(group);
        console::warnings(&link.write_within(object, jobs)?.warnings);
        Ok(())
    }
}

fn leave_device_code_alone(job: &mut Job) {
    // clang's linker wrapper takes its own options, then the linker, then the linker's.
    let linker = job
        .arguments
        .iter()
        .enumerate()
        .find_map(|(at, word)| Some((at, strip_prefix(word, "--linker-path=")?)));
    if let Some((at, linker)) = linker {
        *job = Job { program: linker.to_owned(), arguments: job.arguments[at + 1..].to_vec() };
        // These are the wrapper's too, although they come last.
        job.arguments
            .retain(|word| word != "--compress" && strip_prefix(word, "--compression-level=").is_none());
    } else if job.joined("-fopenmp").is_none() {
        job.arguments.retain(|argument| DEVICE_LINK_FLAGS.iter().all(|flag| argument != flag));
        link_options::remove(job);
    }
}

fn has_huge_images(files: &[LinkInput]) -> bool {
    let image_bytes = |object: Blob| {
        let sections = Elf::parse(&object).map(|elf| elf.sections).unwrap_or_default();
        let images =
            sections.iter().filter(|section| runtime::ALL.iter().any(|it| it.image_section == section.name));
        images.map(|section| section.size).sum::<u64>()
    };
    let objects = files.iter().flat_map(|file| file.objects().unwrap_or_default());
    files.iter().map(|file| file.size).sum::<u64>() >= HUGE_BYTES
        && objects.map(image_bytes).sum::<u64>() >= HUGE_BYTES
}

fn takes_script(job: &Job) -> bool {
    let named =
        ["--linker-path=", "--ld-path=", "-fuse-ld="].into_iter().find_map(|option| job.joined(option));
    let is_script = |word: &OsStr| word.to_string_lossy().ends_with(SCRIPT);
    let linker = named.unwrap_or(&job.program).to_string_lossy();
    let is_final = !job.has("-r") && !job.has("--emit-static-lib") && !job.is_archiver();
    is_final && !WITHOUT_SCRIPTS.iter().any(|name| linker.ends_with(name)) && !job.files().any(is_script)
}
