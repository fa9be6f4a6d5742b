//! The rewrite phase: each group's units register on its module, and all become one LLVM module.

use super::load;
use super::read::{Device, Read, Unit};
use crate::abi::record;
use crate::emit::Embedded;
use crate::image::{Format, Listing};
use crate::llvm::Ir;
use crate::options::{DEFAULT_PRIORITY, Options};
use crate::rewrite::{self, DeviceFacts, ImageSource, RuntimeModule};
use crate::support::blob::Pieces;
use crate::support::error::{Diagnostic, Error, Result};
use foldhash::HashSet;
use inkwell::context::Context;

pub struct Rewritten<'c> {
    pub ir: Ir<'c>,
    pub embedded: Vec<Embedded>,
    pub warnings: Vec<Diagnostic>,
}

struct RewrittenGroup<'c> {
    units: Vec<Ir<'c>>,
    module: RuntimeModule,
    /// Its image, or its `--rdc` record.
    contents: Option<Pieces>,
    warnings: Vec<Diagnostic>,
}

pub fn all<'c>(context: &'c Context, groups: Vec<Read<'c>>, options: &Options) -> Result<Rewritten<'c>> {
    let (mut units, mut modules, mut contents, mut warnings) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (number, read) in groups.into_iter().enumerate() {
        let group = group(context, read, number, options)?;
        units.extend(group.units);
        modules.push(group.module);
        contents.push(group.contents);
        warnings.extend(group.warnings);
    }
    let mut units = units.into_iter();
    let mut ir = units.next().ok_or_else(|| Error::Usage(Diagnostic::new("there is no input")))?;
    warnings.extend(ir.llvm_link(units.collect())?.into_iter().map(Diagnostic::new));
    warnings.extend(rewrite::finish(&mut ir, &modules, options)?);

    let embed = |(module, contents): (_, Option<_>)| Embedded::of(&ir, module, contents?);
    let embedded: Vec<_> = modules.iter().zip(contents).filter_map(embed).collect();
    Embedded::protect(&ir, &embedded);
    if cfg!(debug_assertions) {
        ir.verify()?;
    }
    Ok(Rewritten { ir, embedded, warnings })
}

/// `number` is the group's position.
fn group<'c>(
    context: &'c Context,
    read: Read<'c>,
    number: usize,
    options: &Options,
) -> Result<RewrittenGroup<'c>> {
    let (runtime, priority) = (read.runtime, options.priority.unwrap_or(DEFAULT_PRIORITY));
    let (image_source, contents, catalogue) = match read.device {
        Device::Link(mut link) => {
            let ir = load::empty_unit(context, "the device link", options)?;
            let mut module = RuntimeModule::new(link.runtime, ImageSource::Embedded, link.priority, number);
            let mut warnings = rewrite::device_link::build(&ir, &mut module, &link, options.managed_init)?;
            warnings.extend(lacking_ptx(&link.image.catalogue, options));
            return Ok(RewrittenGroup {
                units: vec![ir],
                module,
                contents: link.image.contents.pop(),
                warnings,
            });
        }
        Device::Image(image) if options.rdc => {
            // A device link for another priority is out of date too.
            let id = record::id_of(image.contents.iter().flat_map(Pieces::blobs))? ^ u64::from(priority);
            let record = record::write(runtime, priority, id, image.contents);
            (ImageSource::DeviceLink(record::module_symbol(id)), Some(record), image.catalogue)
        }
        Device::Image(mut image) => (ImageSource::Embedded, image.contents.pop(), image.catalogue),
        Device::None => (ImageSource::Embedded, None, Vec::new()),
    };
    let mut module = RuntimeModule::new(runtime, image_source, priority, number);
    let facts = DeviceFacts { catalogue: &catalogue, stateful: &read.stateful };
    let mut units = read.finished;
    let mut to_rewrite = read.units;
    if runtime.needs_initial_values() {
        add_unnamed_managed(&mut to_rewrite, &catalogue);
    }
    for Unit { ir, scan, identified } in to_rewrite {
        rewrite::unit(&ir, scan, identified, &facts, &mut module, options)?;
        units.push(ir);
    }
    Ok(RewrittenGroup { units, module, contents, warnings: Vec::new() })
}

/// They go to the group's first unit, as if its source had marked them.
fn add_unnamed_managed(units: &mut [Unit<'_>], catalogue: &[Listing]) {
    let Some(first) = units.iter().position(|unit| !unit.scan.is_finished()) else { return };
    let rows = units.iter().flat_map(|unit| &unit.identified.rows);
    let named: HashSet<_> = rows.map(|row| row.entry.name.as_str()).collect();
    let added = rewrite::add_unnamed_managed(&units[first].ir, catalogue, |name| named.contains(name));
    let unit = &mut units[first];
    unit.scan.managed.marked.extend(added.iter().map(|row| row.key));
    unit.identified.rows.extend(added);
}

fn lacking_ptx(catalogue: &[Listing], options: &Options) -> Option<Diagnostic> {
    let archs_of =
        |format| catalogue.iter().filter(move |it| it.format == format).filter_map(|it| it.arch.as_ref());
    let arch = archs_of(Format::Cubin).find(|&arch| {
        options.device_link.wants_ptx(&arch.to_string()) && !archs_of(Format::Ptx).any(|other| other == arch)
    })?;
    let warning = Diagnostic::new(format!("the device link gives no PTX for {arch}"));
    Some(
        warning.help("that needs -foffload-lto for all units, and no call of the CUDA runtime from a kernel"),
    )
}
