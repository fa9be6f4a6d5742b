//! A file taken apart into modules and the rest, and put together again.

use super::elf::HostElf;
use super::module::{Form, Module};
use super::plan::Plan;
use crate::abi::runtime::Runtime;
use crate::image::{self, ArchiveEditor, FileKind, Vendor};
use crate::support::blob::{Blob, Pieces};
use crate::support::error::{Diagnostic, Result};
use crate::support::jobs::Jobs;
use crate::support::limits;

pub enum File {
    /// Fatbins or bundles end to end, and their alignment.
    Containers(Vec<Module>, u64),
    Elf(Box<HostElf>),
    Archive(ArchiveEditor, Vec<File>),
    /// A member of an archive that is copied as it is.
    Other(Blob, FileKind),
}

impl File {
    pub fn read(blob: &Blob) -> Result<Self> {
        let file = Self::read_member(blob, 0)?;
        let Self::Other(_, kind) = file else { return Ok(file) };
        let found = if blob.is_empty() { "empty" } else { kind.description() };
        let refusal = Diagnostic::new(format!("{}: cannot shrink this: the file is {found}", blob.name()));
        Err(refusal.help("give a shared library, executable, object, archive, fatbin or bundle").into())
    }

    fn read_member(blob: &Blob, depth: usize) -> Result<Self> {
        let containers = |vendor| {
            let modules =
                image::split_containers(blob)?.into_iter().map(|it| Module::new(it, Form::Container));
            Ok(Self::Containers(modules.collect(), Runtime::of(vendor).image_alignment.into()))
        };
        match image::identify(blob)? {
            FileKind::Fatbin => containers(Vendor::Nvidia),
            FileKind::Bundle => containers(Vendor::Amd),
            FileKind::HostElf => Ok(Self::Elf(Box::new(HostElf::read(blob)?))),
            FileKind::Archive if depth == limits::ARCHIVE_DEPTH => {
                Err(blob.damaged(0, format!("archives nest deeper than the limit of {depth}")))
            }
            FileKind::Archive => {
                let archive = ArchiveEditor::new(blob)?;
                let members = archive.members().map(|member| Self::read_member(member, depth + 1));
                let members = members.collect::<Result<_>>()?;
                Ok(Self::Archive(archive, members))
            }
            kind => Ok(Self::Other(blob.clone(), kind)),
        }
    }

    /// All that are not archives themselves.
    pub fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::Archive(_, members) => members.iter().flat_map(Self::leaves).collect(),
            leaf => vec![leaf],
        }
    }

    pub fn modules(&self) -> Vec<&Module> {
        match self {
            Self::Containers(modules, _) => modules.iter().collect(),
            Self::Elf(elf) => elf.modules().collect(),
            Self::Archive(_, members) => members.iter().flat_map(Self::modules).collect(),
            Self::Other(..) => Vec::new(),
        }
    }

    /// Finds the modules that have to stay as they are.
    pub fn hold_modules(&mut self, jobs: &Jobs) -> Result<()> {
        match self {
            Self::Elf(elf) => elf.hold_modules(jobs),
            Self::Archive(_, members) => members.iter_mut().try_for_each(|member| member.hold_modules(jobs)),
            Self::Containers(..) | Self::Other(..) => Ok(()),
        }
    }

    pub fn assemble(&self, plan: &Plan<'_>) -> Result<Pieces> {
        match self {
            Self::Containers(modules, alignment) => {
                let mut whole = Pieces::default();
                for module in modules {
                    let offset = module.stored.offset() - modules[0].stored.offset();
                    whole.pad_to(1 << (offset | alignment).trailing_zeros());
                    whole.append(plan.contents(module));
                }
                Ok(whole)
            }
            Self::Elf(elf) => elf.assemble(plan),
            Self::Archive(archive, members) => archive
                .with_members(members.iter().map(|member| member.assemble(plan)).collect::<Result<_>>()?),
            Self::Other(blob, _) => Ok(blob.clone().into()),
        }
    }
}
