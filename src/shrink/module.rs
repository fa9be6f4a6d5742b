//! One piece of device code that can be rewritten by itself.

use super::keep::{Keep, Target};
use crate::abi::record;
use crate::image::{self, Compressor, FileKind, Image};
use crate::support::blob::{Blob, Pieces};
use crate::support::error::Result;

pub struct Module {
    pub stored: Blob,
    pub form: Form,
    /// Why it has to stay as it is and where it is.
    pub hold: Option<String>,
}

#[derive(Clone, PartialEq)]
pub enum Form {
    /// A fatbin or a bundle.
    Container,
    /// What `fatlink --rdc` keeps of a unit.
    Record,
    /// What `clang -fgpu-rdc` embeds for one architecture. It stays or goes as a whole.
    OffloadBinary,
    /// The same from clang's old driver, with the entry's id.
    BundleEntry(String),
}

impl Module {
    pub fn new(stored: Blob, form: Form) -> Self {
        Self { stored, form, hold: None }
    }

    pub fn images(&self) -> Result<Vec<Image>> {
        match &self.form {
            Form::Container => image::read_images(&self.stored),
            Form::Record => {
                Ok(record::read(&self.stored)?.into_iter().flat_map(|record| record.images).collect())
            }
            Form::OffloadBinary => image::read_offload_section(&self.stored),
            Form::BundleEntry(id) => Ok(Vec::from_iter(image::bundle_entry_image(id, self.stored.clone())?)),
        }
    }

    /// Whether this holds all the variants of its code, and can be compressed.
    pub fn is_whole(&self) -> bool {
        matches!(self.form, Form::Container | Form::Record)
    }

    pub fn choose(&self, targets: &[Target], keep: &Keep) -> Vec<bool> {
        let kept = keep.choose(targets);
        if self.is_whole() { kept } else { vec![kept.contains(&true); kept.len()] }
    }

    /// With only the images that `kept` marks. `recompress` is as for `image::repack`.
    pub fn rewrite(&self, kept: &[bool], compressor: &Compressor, recompress: bool) -> Result<Pieces> {
        match self.form {
            Form::Container => image::repack(&self.stored, kept, compressor, recompress),
            Form::Record => self.rewrite_record(kept, compressor, recompress),
            _ if kept.contains(&false) => Ok(Pieces::default()),
            _ => Ok(self.stored.clone().into()),
        }
    }

    fn rewrite_record(&self, mut kept: &[bool], compressor: &Compressor, recompress: bool) -> Result<Pieces> {
        let record = record::read(&self.stored)?.swap_remove(0);
        let mut files = Vec::new();
        for file in &record.files {
            let own;
            (own, kept) = kept.split_at(image::read_images(file)?.len());
            files.push(match image::identify(file)? {
                FileKind::Fatbin | FileKind::Bundle => image::repack(file, own, compressor, recompress)?,
                _ => file.clone().into(),
            });
        }
        record.with_files(files)
    }
}
