//! Has clang's PTX for one architecture assembled for other GPUs, or for none.
//!
//! clang has no option for that. So the request travels in the command as an option for ptxas, where it
//! survives ccache and is part of its key, and is taken out of the jobs that clang lists. If such a command
//! ever ran without fatlink, ptxas would refuse it.

use crate::image::Arch;
use crate::launcher::job::{Job, strip_prefix};
use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};

const MARK: &str = "--fatlink-assemble-";
const GPU: &str = "--gpu-name";
const OUTPUT: &str = "--output-file";

pub fn request(arch: &Arch, gpus: &BTreeSet<Arch>) -> [String; 2] {
    let gpus: Vec<_> = gpus.iter().map(Arch::to_string).collect();
    ["-Xcuda-ptxas".into(), format!("{MARK}{arch}={}", gpus.join(","))]
}

pub fn is_request(word: &OsStr) -> bool {
    strip_prefix(word, MARK).is_some()
}

/// For each cubin that clang would have made: its GPU, and the GPUs and files that take its place.
type Replaced = HashMap<OsString, (String, Vec<(String, OsString)>)>;

pub fn apply(jobs: Vec<Job>) -> Vec<Job> {
    let mut replaced = Replaced::new();
    let mut edited = Vec::new();
    for mut job in jobs {
        let arch = job.value(GPU).unwrap_or_default().to_string_lossy().into_owned();
        let gpus = job.joined(&format!("{MARK}{arch}=")).map(|gpus| gpus.to_string_lossy().into_owned());
        if job.is_ptxas() {
            job.remove_starting_with(MARK);
        }
        let Some(gpus) = gpus else {
            job.arguments = job.arguments.iter().flat_map(|word| images(word, &replaced)).collect();
            edited.push(job);
            continue;
        };
        let cubin = job.output();
        let file = |gpu: &str| (gpu.to_owned(), cubin.with_extension(format!("{gpu}.o")).into_os_string());
        let cubins: Vec<_> = gpus.split_terminator(',').map(file).collect();
        edited.extend(cubins.iter().map(|(gpu, file)| assembly(&job, gpu, file)));
        if cubins.is_empty() {
            // For a virtual architecture ptxas only checks the PTX, which would else fail on the GPU.
            edited.push(assembly(&job, &arch.replace("sm_", "compute_"), cubin.as_os_str()));
        }
        replaced.insert(cubin.into(), (arch, cubins));
    }
    edited
}

fn assembly(ptxas: &Job, gpu: &str, output: &OsStr) -> Job {
    let mut job = ptxas.clone();
    job.take(GPU);
    job.take(OUTPUT);
    job.arguments.extend([GPU.as_ref(), gpu.as_ref(), OUTPUT.as_ref(), output].map(OsString::from));
    job
}

/// What a word becomes. fatbinary has `kind=elf,sm=80,file=F`, and clang's packager `file=F,arch=sm_80`.
fn images(word: &OsStr, replaced: &Replaced) -> Vec<OsString> {
    let alone = Job { program: OsString::new(), arguments: vec![word.to_owned()] };
    let Some((arch, cubins)) = alone.files().find_map(|file| replaced.get(file)) else {
        return alone.arguments;
    };
    let image = |(gpu, file): &(String, OsString)| {
        let (mut image, mut text) = (alone.clone(), word.to_string_lossy().into_owned());
        for field in [",sm=", ",arch=sm_", "profile=sm_"] {
            let [old, new] = [arch, gpu].map(|name| format!("{field}{},", name.trim_start_matches("sm_")));
            text = text.replace(&old, &new);
        }
        image.arguments[0] = text.into();
        image.rename_files(|_| Some(file));
        image.arguments
    };
    cubins.iter().flat_map(image).collect()
}
