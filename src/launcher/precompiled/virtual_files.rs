//! The source of a precompiled header. It must seem to lie among the user's files, and to be the same file
//! in every compile, so it exists only in an overlay.

use super::prefix::Prefix;
use crate::launcher::job::Job;
use crate::launcher::overlay::{self, First};
use crate::launcher::{header, messages};
use crate::support::cleanup::Scratch;
use crate::support::error::{Error, Result};
use bstr::ByteSlice;
use std::fs;
use std::path::{Path, PathBuf};

const FOLDER: &str = "/.fatlink";
const PREFIX: &str = ".fatlink-prefix";
const TRIAL: &str = ".fatlink-trial";
const LINES_PER_ITEM: usize = 3;

/// From a precompiled header, clang emits `extern "C"` functions in the order of their names, unless something
/// has loaded them before. HIP's wrapper begins with these two. The variable is the host's, so it is not emitted.
const HIP_ORDER: &str = "#if defined __HIP_DEVICE_COMPILE__ && defined __CLANG_HIP_RUNTIME_WRAPPER_H__
#pragma clang diagnostic push
#pragma clang diagnostic ignored \"-Weverything\"
void (*__fatlink_order)(__typeof__(__cxa_pure_virtual) *, __typeof__(__cxa_deleted_virtual) *);
#pragma clang diagnostic pop
#endif
";

pub struct VirtualFiles {
    pub folder: Scratch,
    pub overlay: PathBuf,
    /// Of the prefix. A question before each item leaves a mark in the dependency file.
    pub text: Vec<u8>,
    pub prefix_name: PathBuf,
    /// A further source beside it, and the real file behind that name.
    pub trial_name: PathBuf,
    pub trial: PathBuf,
}

impl VirtualFiles {
    pub fn text_of(prefix: &Prefix) -> Vec<u8> {
        let lines = prefix.items.iter().enumerate().map(|(number, item)| {
            let (opening, closing) = if item.include.is_quoted { ('"', '"') } else { ('<', '>') };
            format!(
                "#if __has_include(\"{FOLDER}/{number}\")\n#endif\n#include {opening}{}{closing}\n",
                item.include.name
            )
        });
        lines.chain([HIP_ORDER.to_owned()]).collect::<String>().into_bytes()
    }

    pub fn write(prefix: &Prefix, job: &Job) -> Result<Self> {
        let (folder, text) = (Scratch::new()?, Self::text_of(prefix));
        let [overlay, source, trial] = ["overlay", "prefix", "trial"].map(|name| folder.path().join(name));
        let [prefix_name, trial_name] =
            [PREFIX, TRIAL].map(|name| prefix.folder().unwrap_or(FOLDER.as_ref()).join(name));
        fs::write(&source, &text).map_err(Error::io("write", source.display()))?;

        let marks: Vec<_> =
            (0..prefix.items.len()).map(|number| Path::new(FOLDER).join(number.to_string())).collect();
        let mut files = vec![(prefix_name.as_path(), source.as_path()), (&trial_name, &trial)];
        files.extend(marks.iter().map(|mark| (mark.as_path(), source.as_path())));
        files.extend(header::copy_in(job).map(|copy| (Path::new(header::NAME), copy)));
        overlay::write(&overlay, First::Disk, &files)?;
        Ok(Self { folder, overlay, text, prefix_name, trial_name, trial })
    }

    /// clang cannot precompile a file that is remapped, so fatlink's header comes through the overlay too.
    pub fn give_to(&self, job: &Job) -> Job {
        let mut job = job.clone();
        job.take("-remap-file");
        job.add(["-ivfsoverlay".as_ref(), self.overlay.as_path()]);
        job
    }

    pub fn entered_headers(&self) -> PathBuf {
        self.folder.path().join("entered")
    }

    pub fn has(path: &Path) -> bool {
        path.starts_with(FOLDER) || path.ends_with(PREFIX) || Self::is_trial(path)
    }

    pub fn is_trial(path: &Path) -> bool {
        path.ends_with(TRIAL)
    }

    pub fn is_named_in(text: &[u8]) -> bool {
        text.contains_str(PREFIX)
    }

    /// The item that a line of an include stack points to.
    pub fn item_at(line: &[u8]) -> Option<usize> {
        let (_, number) = messages::place(line).filter(|(file, _)| file.ends_with(PREFIX.as_bytes()))?;
        (number / LINES_PER_ITEM).checked_sub(1)
    }
}
