//! The last step of a build with relocatable device code: links the device code that objects and
//! archives carry, and works out what their host code expects of the module.

mod member;
mod select;

pub use member::{Member, is_carrier, is_object};

use crate::abi::exemptions::Exemptions;
use crate::abi::inventory::{Entry, Kind};
use crate::abi::record;
use crate::abi::runtime::Runtime;
use crate::abi::table::Indirect;
use crate::device::{self, ListedImage, Prepared, Tools};
use crate::image::{self, FileKind, SymbolKind, Vendor};
use crate::options::DEFAULT_PRIORITY;
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Error, Result};
use crate::support::input::Input;
use crate::support::jobs::Jobs;
use foldhash::HashSet;
use select::Selection;
use std::collections::BTreeSet;
use std::path::Path;

/// What nvcc's units, and those of clang's old driver, call to register.
const LINKED_BINARY_PREFIX: &str = "__cudaRegisterLinkedBinary";

/// libcudadevrt.a is such a unit, but fatlink gives it to nvlink by itself when it is needed.
const DEVICE_RUNTIME_MEMBER: &str = "cuda_device_runtime";

struct Unit {
    member: Member,
    images: Vec<ListedImage>,
}

pub struct DeviceLink {
    pub runtime: &'static Runtime,
    pub priority: u16,
    pub image: Prepared,
    pub expected: Expected,
    /// All objects, also those without device code.
    pub members: Vec<Member>,
}

/// What the units expect of the device link.
#[derive(Default)]
pub struct Expected {
    pub module_symbols: BTreeSet<String>,
    pub offload_entries: Vec<(Entry, Indirect)>,
    /// HIP units of clang's old driver have their own constructor, which uses these.
    pub image_symbols: BTreeSet<String>,
    pub handle_symbols: BTreeSet<String>,
    /// The offload entries that only members which are left out have.
    pub forbidden_symbols: BTreeSet<String>,
}

/// Whether these objects and archives hold relocatable device code that none of them has linked yet.
/// Most links have none, so that is found out first. A file that cannot even be looked into is the
/// host linker's to report.
pub fn needs_device_link(paths: &[&Path], jobs: &Jobs) -> Result<bool> {
    let files = paths.iter().map(|&path| Ok((Blob::open(path)?, Some(path)))).collect::<Result<Vec<_>>>()?;
    let objects = files.iter().flat_map(|file| objects_in(file).unwrap_or_default()).collect();
    let carries = jobs.map(objects, |(blob, _)| Ok(member::may_carry_device_code(&blob)))?;
    Ok(carries.contains(&true) && read_members(&files, jobs)?.iter().any(|member| !member.images.is_empty()))
}

/// The file or its members, each with whether it is in an archive.
fn objects_in((blob, path): &(Blob, Option<&Path>)) -> Result<Vec<(Blob, bool)>> {
    Ok(match image::identify(blob)? {
        FileKind::Archive => {
            image::archive_members(blob, *path)?.into_iter().map(|member| (member, true)).collect()
        }
        _ => vec![(blob.clone(), false)],
    })
}

/// Reads all objects. Those that a device link among them already serves lose their device code.
fn read_members(files: &[(Blob, Option<&Path>)], jobs: &Jobs) -> Result<Vec<Member>> {
    let blobs = files.iter().map(objects_in).collect::<Result<Vec<_>>>()?.concat();
    let read = jobs.map(blobs, |(blob, is_in_archive)| Member::read(&blob, is_in_archive))?;
    let mut members: Vec<_> = read.into_iter().flatten().collect();
    let is_supplied = |name: &&String| {
        name.starts_with(record::MODULE_SYMBOL_PREFIX) || name.starts_with(LINKED_BINARY_PREFIX)
    };
    let supplied: HashSet<_> =
        members.iter().flat_map(|member| &member.defined).filter(is_supplied).cloned().collect();
    for member in &mut members {
        member.undefined.retain(|name| !supplied.contains(name));
        if !member.ids.is_empty()
            && member.ids.iter().all(|&id| supplied.contains(&record::module_symbol(id)))
        {
            member.images.clear();
            member.priorities.clear();
        }
    }
    Ok(members)
}

/// `extra` is relocatable device code that has no host side.
pub fn device_link(
    files: &[(Blob, Option<&Path>)],
    extra: &[Input],
    tools: &Tools<'_>,
) -> Result<DeviceLink> {
    let members = read_members(files, tools.jobs)?;
    if members.iter().all(|member| member.images.is_empty()) {
        refuse_foreign(members.iter())?;
        let message = format!(
            "{}: neither LLVM IR nor an object with relocatable device code to link",
            files[0].0.name()
        );
        let help = "compile the host side with --offload-host-only -emit-llvm, or make objects with --rdc or -fgpu-rdc";
        return Err(Diagnostic::new(message).help(help).into());
    }
    let exemptions = Exemptions::new(&tools.options.allow_missing);
    let mut units = tools.jobs.map(members, |member| Unit::read(member, &exemptions, tools.jobs))?;
    let needed = select::needed(&units);
    refuse_foreign(
        units.iter().zip(&needed).filter(|(_, is_needed)| **is_needed).map(|(unit, _)| &unit.member),
    )?;
    let mut images = device::read(extra, tools.jobs)?;
    let Selection { vendor, archs, taken } = select::select(&units, &needed, &images, tools)?;
    let runtime = Runtime::of(vendor);

    for (unit, is_taken) in units.iter_mut().zip(taken).filter(|(unit, _)| unit.is_for(vendor)) {
        let member = &mut unit.member;
        member.is_linked = is_taken;
        if is_taken {
            member
                .offload_entries
                .iter()
                .try_for_each(|(entry, _)| runtime.refuse_unregistrable(&member.name, entry))?;
            images.extend(unit.images.iter().cloned());
        } else if tools.options.verbose {
            eprintln!(
                "fatlink: leaving out {}, which nothing here needs and which cannot be linked with the rest",
                member.name
            );
        }
    }
    let linked = || units.iter().filter(|unit| unit.member.is_linked);
    let priority = common_priority(linked().map(|unit| &unit.member), tools.options.priority)?;
    let image = device::link_into_image(vendor, &images, &archs, tools)?;
    Error::mismatches(linked().flat_map(|unit| unit.losses(&image)).collect())?;
    let expected = Expected {
        forbidden_symbols: forbidden_symbols(&units),
        ..Expected::of(linked().map(|unit| &unit.member))
    };
    Ok(DeviceLink {
        runtime,
        priority,
        image,
        expected,
        members: units.into_iter().map(|unit| unit.member).collect(),
    })
}

impl Unit {
    fn read(mut member: Member, exemptions: &Exemptions, jobs: &Jobs) -> Result<Self> {
        let images = device::list_all(std::mem::take(&mut member.images), jobs)?;
        for (entry, _) in &mut member.offload_entries {
            exemptions.mark(entry);
            // An offload entry tells a kernel only by its size of 0, which a variable can have too.
            let symbol = images.iter().find_map(|listed| listed.listing.symbols.get(&entry.name));
            if entry.kind == Kind::Kernel
                && symbol.is_some_and(|it| it.kind == SymbolKind::Variable && it.size <= 1)
            {
                entry.kind = Kind::Variable;
            }
        }
        Ok(Self { member, images })
    }

    fn is_for(&self, vendor: Vendor) -> bool {
        self.images.first().is_some_and(|listed| listed.vendor == vendor)
    }

    /// What it registers and has brought to the link, but the linked images lack.
    fn losses(&self, image: &Prepared) -> Vec<Diagnostic> {
        let Member { name, registered, offload_entries, .. } = &self.member;
        let mut losses = Vec::new();
        for listing in &image.catalogue {
            let Some(arch) = &listing.arch else { continue };
            let is_lost = |entry: &&Entry| {
                !listing.symbols.contains_key(&entry.name)
                    && self
                        .images
                        .iter()
                        .any(|own| own.suits(arch) && own.listing.symbols.contains_key(&entry.name))
            };
            let lost = registered.iter().chain(offload_entries.iter().map(|(entry, _)| entry)).find(is_lost);
            losses.extend(lost.map(|entry| device::lost_in_link(arch, name, entry.kind.noun(), &entry.name)));
        }
        losses
    }
}

impl Expected {
    fn of<'a>(members: impl Iterator<Item = &'a Member>) -> Self {
        let (mut expected, mut seen) = (Self::default(), HashSet::default());
        for member in members {
            let new = member.offload_entries.iter().filter(|(entry, _)| seen.insert(&entry.name));
            expected.offload_entries.extend(new.cloned());
            let needs =
                |prefix| member.undefined.iter().filter(move |name| name.starts_with(prefix)).cloned();
            expected.module_symbols.extend(member.ids.iter().map(|&id| record::module_symbol(id)));
            expected.image_symbols.extend(needs("__hip_fatbin"));
            expected.handle_symbols.extend(needs("__hip_gpubin_handle"));
        }
        expected
    }
}

/// Other objects need a symbol from their device link, and so cannot be linked without it. Those that
/// have offload entries need nothing.
fn forbidden_symbols(units: &[Unit]) -> BTreeSet<String> {
    let (left_out, others): (Vec<_>, Vec<_>) =
        units.iter().partition(|unit| !unit.member.is_linked && !unit.images.is_empty());
    let names = |units: Vec<&Unit>| -> BTreeSet<_> {
        let entries = units.into_iter().flat_map(|unit| &unit.member.offload_entries);
        entries.map(|(entry, _)| format!("{}{}", image::ENTRY_PREFIX, entry.name)).collect()
    };
    &names(left_out) - &names(others)
}

fn refuse_foreign<'a>(members: impl Iterator<Item = &'a Member>) -> Result<()> {
    let is_foreign =
        |name: &&String| name.starts_with(LINKED_BINARY_PREFIX) && !name.contains(DEVICE_RUNTIME_MEMBER);
    let foreign = members.filter_map(|member| {
        Some(format!("{} calls {}", member.name, member.undefined.iter().find(is_foreign)?))
    });
    let diagnostic = foreign.fold(
        Diagnostic::new("relocatable device code from nvcc or clang's old driver cannot be device-linked"),
        Diagnostic::note,
    );
    if diagnostic.notes.is_empty() {
        return Ok(());
    }
    Err(diagnostic.help("compile these units with clang's default driver, or link them with `nvcc -dlink` and give its output too").into())
}

/// A unit with a higher priority would register after the module is initialised.
fn common_priority<'a>(members: impl Iterator<Item = &'a Member>, chosen: Option<u16>) -> Result<u16> {
    let of_members =
        members.flat_map(|member| member.priorities.iter().map(|&priority| (member.name.as_str(), priority)));
    let mut priorities = chosen.map(|priority| ("this command", priority)).into_iter().chain(of_members);
    let Some((first_name, first)) = priorities.next() else { return Ok(DEFAULT_PRIORITY) };
    match priorities.find(|&(_, priority)| priority != first) {
        None => Ok(first),
        Some((name, priority)) => {
            Err(Diagnostic::new("the units of one device link have different priorities")
                .note(format!("{first_name} has {first}"))
                .note(format!("{name} has {priority}"))
                .help("give all of them the same --priority")
                .into())
        }
    }
}
