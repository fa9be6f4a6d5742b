//! The last step of a build with relocatable device code: links the device code that objects and
//! archives carry, and works out what their host code expects of the module.

mod member;
mod plain_uses;
pub mod record;
mod select;

pub use member::{is_carrier, is_object};

use crate::blob::Blob;
use crate::check::{self, Exemptions};
use crate::device::{self, Code, Prepared, Tools};
use crate::error::{Diagnostic, Error, Result};
use crate::image::{self, FileKind, SymbolKind};
use crate::input::Input;
use crate::inventory::{Entry, Kind};
use crate::options::{DEFAULT_PRIORITY, ManagedInit};
use crate::parallel;
use crate::rewrite::device_link::{Expected, StockEntry};
use crate::runtime::Runtime;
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
    pub warnings: Vec<Diagnostic>,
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
    if !tools.options.no_check {
        Error::mismatches(plain_uses::find(&members))?;
    }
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
    let list = |mut member: Member| {
        let codes = device::list_all(std::mem::take(&mut member.images), 1)?;
        for StockEntry { entry, .. } in &mut member.entries {
            exemptions.mark(entry);
            // An offload entry tells a kernel only by its size of 0, which a variable can have too.
            let symbol = codes.iter().find_map(|code| code.listing.symbols.get(&entry.name));
            if entry.kind == Kind::Kernel
                && symbol.is_some_and(|it| it.kind == SymbolKind::Variable && it.size <= 1)
            {
                entry.kind = Kind::Variable;
            }
        }
        Ok(Unit { codes, member })
    };
    let units = parallel::map(tools.jobs, members, list)?;
    let needed = select::needed(&units);
    refuse_foreign(
        units.iter().zip(&needed).filter(|(_, is_needed)| **is_needed).map(|(unit, _)| &unit.member),
    )?;
    let mut codes = device::read(extra, tools.jobs)?;
    let Selection { vendor, archs, taken } = select::select(&units, &needed, &codes, tools)?;

    let (mut linked, mut expected, mut listed) = (Vec::new(), Expected::default(), HashSet::default());
    let mut code_ranges = Vec::new();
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
            let runtime = Runtime::of(vendor);
            member
                .entries
                .iter()
                .try_for_each(|stock| runtime.refuse_unregistrable(&member.name, &stock.entry))?;
            let range = codes.len()..codes.len() + own.len();
            codes.extend(own);
            code_ranges.push(range);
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
    let losses =
        linked.iter().zip(code_ranges).flat_map(|(member, range)| losses(member, &codes[range], &image));
    Error::mismatches(losses.collect())?;
    let mut warnings =
        if tools.options.no_check { Vec::new() } else { check_stock_entries(&linked, &image)? };

    let runtime = Runtime::of(vendor);
    let has_managed =
        linked.iter().flat_map(|member| &member.registered).any(|entry| entry.kind == Kind::Managed);
    let mode = tools.options.managed_init;
    expected.is_eager = mode == ManagedInit::Eager && has_managed && runtime.initialisation.is_some();
    if let Some(member) = linked.iter().find(|member| member.is_eager && mode == ManagedInit::Lazy) {
        let message = format!(
            "{}: initialises managed variables before `main`, despite --managed-init lazy",
            member.name
        );
        warnings.push(Diagnostic::new(message).help("give that option when the unit is made"));
    }
    Ok(Linked { runtime, priority, image, expected, warnings })
}

/// What a unit registers and has brought to the link, but the linked images lack.
fn losses(member: &Member, own: &[Code], image: &Prepared) -> Vec<Diagnostic> {
    let entries = member.registered.iter().chain(member.entries.iter().map(|stock| &stock.entry));
    let mut losses = Vec::new();
    for listing in &image.catalogue {
        let Some(arch) = &listing.arch else { continue };
        let is_lost = |entry: &&Entry| {
            !listing.symbols.contains_key(&entry.name)
                && own.iter().any(|code| code.suits(arch) && code.listing.symbols.contains_key(&entry.name))
        };
        let lost = entries.clone().find(is_lost);
        losses.extend(
            lost.map(|entry| device::lost_in_link(arch, &member.name, entry.kind.noun(), &entry.name)),
        );
    }
    losses
}

/// fatlink's own units were compared with their device code when they were made. Returns warnings.
fn check_stock_entries(members: &[Member], image: &Prepared) -> Result<Vec<Diagnostic>> {
    let units = members.iter().map(|member| check::Unit {
        name: &member.name,
        entries: member.entries.iter().map(|stock| &stock.entry).collect(),
        plain_declarations: &[],
    });
    check::check(&units.collect::<Vec<_>>(), &image.catalogue).into_result()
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
