//! Finds, among clang's jobs, the device code that goes into each source's object.
//!
//! Ordinarily that is the finished image. Under `-fgpu-rdc` it is the cubins or the IR, and the jobs
//! that would have packaged or linked them are left out.

use super::cc1;
use super::job_list::{JobNode, Side};
use crate::image::Arch;
use crate::options::Emit;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub struct DeviceFile {
    pub path: PathBuf,
    /// Set for IR, which does not always name its architecture.
    pub architecture: Option<Arch>,
}

#[derive(Default)]
pub struct DeviceCode {
    pub by_source: HashMap<OsString, Vec<DeviceFile>>,
    /// What each source's image is made from, which tells more about its kernels.
    pub sources: HashMap<OsString, Vec<DeviceFile>>,
    /// The jobs that are left out.
    pub packaging: HashSet<usize>,
    /// Each host file that such a job would have packaged, and the output that it now is itself.
    pub final_names: HashMap<OsString, OsString>,
}

impl DeviceCode {
    pub fn find(jobs: &[JobNode], rdc: bool) -> Self {
        let mut code = Self::default();
        // With -S or -emit-llvm, clang runs no ptxas, and embeds a fatbin without machine code.
        let is_cuda = jobs.iter().any(|node| cc1::targets_nvidia(&node.job));
        let is_for_lto = |node: &JobNode| node.side == Some(Side::Device) && node.job.has("-flto-unit");
        if is_cuda && !jobs.iter().any(|node| node.job.is_ptxas() || is_for_lto(node)) {
            return code;
        }
        for (index, node) in jobs.iter().enumerate() {
            if !rdc && node.side == Some(Side::Device) && node.is_front_end() && node.architecture.is_some() {
                let file = DeviceFile { path: node.job.output(), architecture: node.architecture.clone() };
                code.sources.entry(node.source.clone()).or_default().push(file);
            }
            if !rdc && let Some(image) = node.job.value("-fcuda-include-gpubinary") {
                code.add(node, image.into(), None);
            } else if rdc && code.is_packaging(node, jobs) {
                code.packaging.insert(index);
                code.add_inputs(node, jobs);
            }
        }
        code
    }

    fn is_packaging(&self, node: &JobNode, jobs: &[JobNode]) -> bool {
        let is_device_code = |&input: &usize| {
            self.packaging.contains(&input)
                || jobs[input].side == Some(Side::Device)
                || jobs[input].job.is_ptxas()
        };
        // HIP's assembler job names the bundle only inside its source.
        let embeds_bundle = node.job.files().any(|file| Path::new(file).extension() == Some("mcin".as_ref()));
        node.side.is_none()
            && !node.job.is_ptxas()
            && (embeds_bundle || node.inputs.iter().any(is_device_code))
    }

    fn add_inputs(&mut self, packager: &JobNode, jobs: &[JobNode]) {
        for &index in &packager.inputs {
            let (input, path) = (&jobs[index], jobs[index].job.output());
            match (input.side, cc1::form(&input.job)) {
                _ if self.packaging.contains(&index) => {}
                _ if input.job.is_ptxas() => self.add(input, path, None),
                // PTX, which ptxas has made a cubin of.
                (Some(Side::Device), Some(Emit::Assembly)) => {}
                (Some(Side::Device), _) => self.add(input, path, input.architecture.clone()),
                _ => drop(self.final_names.insert(path.into(), packager.job.output().into())),
            }
        }
    }

    fn add(&mut self, node: &JobNode, path: PathBuf, architecture: Option<Arch>) {
        self.by_source.entry(node.source.clone()).or_default().push(DeviceFile { path, architecture });
    }
}
