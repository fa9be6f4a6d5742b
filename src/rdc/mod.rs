//! The last step of a build with relocatable device code: links the device code that objects and
//! archives carry, and works out what their host code expects of the module.

mod member;
pub mod record;
mod select;

pub use member::{is_carrier, is_object};

use crate::blob::Blob;
use crate::check;
use crate::device::{self, Code, Prepared, Tools};
use crate::error::{Diagnostic, Error, Result};
use crate::image::{self, FileKind};
use crate::input::Input;
use crate::inventory::Entry;
use crate::options::DEFAULT_PRIORITY;
use crate::parallel;
use crate::rewrite::device_link::Expected;
use crate::runtime::Runtime;
use crate::scan::flang::COMPANION_SUFFIX;
use crate::scan::managed::INIT_SUFFIX;
use foldhash::HashSet;
use member::Member;
use select::Selection;
use std::path::Path;

/// What nvcc's units, and those of clang's old driver, call to register.
const LINKED_BINARY_PREFIX: &str = "__cudaRegisterLinkedBinary";

/// libcudadevrt.a is such a unit, but fatlink gives it to nvlink by itself when it is needed.
const DEVICE_RUNTIME_MEMBER: &str = "cuda_device_runtime";

struct Unit {
    member: Member,
    codes: Vec<Code>,
}

pub struct Linked {
    pub runtime: &'static Runtime,
    pub priority: u16,
    pub image: Prepared,
    pub expected: Expected,
}

/// Whether these objects and archives hold relocatable device code that none of them has linked yet.
/// Most links have none, so that is found out first. A file that cannot even be looked into is the
/// host linker's to report.
pub fn needs_device_link(paths: &[&Path], jobs: usize) -> Result<bool> {
    let files = paths.iter().map(|&path| Ok((Blob::open(path)?, Some(path)))).collect::<Result<Vec<_>>>()?;
    let objects = files.iter().flat_map(|file| objects_in(file).unwrap_or_default()).collect();
    let carries = parallel::map(jobs, objects, |(blob, _)| Ok(member::may_carry_device_code(&blob)))?;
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
fn read_members(files: &[(Blob, Option<&Path>)], jobs: usize) -> Result<Vec<Member>> {
    let blobs = files.iter().map(objects_in).collect::<Result<Vec<_>>>()?.concat();
    let read = parallel::map(jobs, blobs, |(blob, is_in_archive)| Member::read(&blob, is_in_archive))?;
    let mut members: Vec<_> = read.into_iter().flatten().collect();
    let is_supplied = |name: &&String| {
        name.starts_with(record::LINK_SYMBOL_PREFIX) || name.starts_with(LINKED_BINARY_PREFIX)
    };
    let supplied: HashSet<_> =
        members.iter().flat_map(|member| &member.defined).filter(is_supplied).cloned().collect();
    for member in &mut members {
        member.undefined.retain(|name| !supplied.contains(name));
        if !member.ids.is_empty() && member.ids.iter().all(|&id| supplied.contains(&record::link_symbol(id)))
        {
            member.images.clear();
            member.priorities.clear();
        }
    }
    Ok(members)
}

/// `extra` is relocatable device code that has no host side.
pub fn link(files: &[(Blob, Option<&Path>)], extra: &[Input], tools: &Tools<'_>) -> Result<Linked> {
    let members = read_members(files, tools.jobs)?;
    refuse_foreign(&members)?;
    if !tools.options.no_check {
        refuse_plain_uses(&members)?;
    }
    if members.iter().all(|member| member.images.is_empty()) {
        let message = format!(
            "{}: neither LLVM IR nor an object with relocatable device code to link",
            files[0].0.name()
        );
        let help = "compile the host side with --offload-host-only -emit-llvm, or make objects with --rdc or -fgpu-rdc";
        return Err(Diagnostic::new(message).help(help).into());
    }
    let list = |mut member: Member| {
        Ok(Unit { codes: device::list_all(std::mem::take(&mut member.images), 1)?, member })
    };
    let units = parallel::map(tools.jobs, members, list)?;
    let mut codes = device::read(extra, tools.jobs)?;
    let Selection { vendor, archs, taken } = select::select(&units, &codes, tools)?;

    let (mut linked, mut expected, mut listed) = (Vec::new(), Expected::default(), HashSet::default());
    for (Unit { member, codes: own }, is_taken) in units.into_iter().zip(taken) {
        if own.first().is_none_or(|code| code.vendor != vendor) {
            continue;
        }
        // Also of a member that is left out: should the host link take it, its launches fail loudly.
        expected
            .entries
            .extend(member.entries.iter().filter(|stock| listed.insert(stock.entry.name.clone())).cloned());
        if is_taken {
            let needs =
                |prefix| member.undefined.iter().filter(move |name| name.starts_with(prefix)).cloned();
            expected.link_symbols.extend(member.ids.iter().map(|&id| record::link_symbol(id)));
            expected.image_symbols.extend(needs("__hip_fatbin"));
            expected.handle_symbols.extend(needs("__hip_gpubin_handle"));
            codes.extend(own);
            linked.push(member);
        } else if tools.options.verbose {
            eprintln!(
                "fatlink: leaving out {}, which nothing here needs and which cannot be linked with the rest",
                member.name
            );
        }
    }
    let priority = common_priority(&linked, tools.options.priority)?;
    let image = device::link_into_image(vendor, &codes, &archs, tools)?;
    if !tools.options.no_check {
        check_stock_entries(&linked, &image)?;
    }
    Ok(Linked { runtime: Runtime::of(vendor), priority, image, expected })
}

/// fatlink's own units were checked when they were made.
fn check_stock_entries(members: &[Member], image: &Prepared) -> Result<()> {
    let entries: Vec<Vec<Entry>> = members
        .iter()
        .map(|member| member.entries.iter().map(|stock| stock.entry.clone()).collect())
        .collect();
    let units: Vec<_> = members
        .iter()
        .zip(&entries)
        .map(|(member, entries)| (member.name.as_str(), entries.as_slice()))
        .collect();
    Error::mismatches(check::check(&units, &image.catalogue))
}

/// A unit that knows a variable to be managed needs its init function too.
fn refuse_plain_uses(members: &[Member]) -> Result<()> {
    let mut pointers: HashSet<_> = members
        .iter()
        .flat_map(|member| &member.defined)
        .filter_map(|name| name.strip_suffix(INIT_SUFFIX))
        .collect();
    pointers.retain(|name| !name.ends_with(COMPANION_SUFFIX));
    let mut mismatches = Vec::new();
    for member in members {
        let known: HashSet<_> =
            member.undefined.iter().filter_map(|name| name.strip_suffix(INIT_SUFFIX)).collect();
        let plain = member
            .undefined
            .iter()
            .filter(|name| pointers.contains(name.as_str()) && !known.contains(name.as_str()));
        mismatches.extend(plain.map(|name| check::plain_use(&member.name, name)));
    }
    Error::mismatches(mismatches)
}

fn refuse_foreign(members: &[Member]) -> Result<()> {
    let is_foreign =
        |name: &&String| name.starts_with(LINKED_BINARY_PREFIX) && !name.contains(DEVICE_RUNTIME_MEMBER);
    let foreign = members.iter().filter_map(|member| {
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
fn common_priority(members: &[Member], chosen: Option<u16>) -> Result<u16> {
    let of_members = members
        .iter()
        .flat_map(|member| member.priorities.iter().map(|&priority| (member.name.as_str(), priority)));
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
