//! Opens a group's host files, and tells units to register from objects to device-link.

use super::Group;
use crate::cpu::HOST;
use crate::image::{self, FileKind};
use crate::llvm::{Ir, Machine};
use crate::options::Options;
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Error, Result};
use crate::{device, rdc};
use inkwell::context::Context;
use inkwell::targets::TargetTriple;
use std::path::Path;

pub enum Hosts<'c, 'g> {
    Units(Vec<Ir<'c>>),
    Objects(Vec<(Blob, Option<&'g Path>)>),
}

impl Hosts<'_, '_> {
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Units(units) => units.iter().map(|ir| ir.name.as_str()).collect(),
            Self::Objects(objects) => objects.iter().map(|(blob, _)| blob.name()).collect(),
        }
    }
}

pub fn all<'c, 'g>(
    context: &'c Context,
    groups: &'g [Group],
    options: &Options,
) -> Result<Vec<Hosts<'c, 'g>>> {
    groups.iter().map(|group| hosts(context, group, options)).collect()
}

/// Each unit is loaded by itself: linking first would rename statics and merge templates.
fn hosts<'c, 'g>(context: &'c Context, group: &'g Group, options: &Options) -> Result<Hosts<'c, 'g>> {
    if group.hosts.is_empty() {
        return Err(Error::Usage(Diagnostic::new("device code needs a host file")));
    }
    let wants_units = options.rdc || !group.devices.is_empty();
    let parse = if group.is_fresh { Ir::parse_unverified } else { Ir::parse };
    let (mut files, mut units, mut object) = (Vec::new(), Vec::new(), None);
    for input in &group.hosts {
        let blob = input.open()?;
        let ir = match image::identify(&blob)? {
            // After the first object, bitcode is an object for LTO.
            FileKind::Bitcode if object.is_some() && !wants_units => None,
            FileKind::Bitcode | FileKind::Text if !blob.is_empty() => {
                Some(unit(parse(context, &blob)?, options)?)
            }
            FileKind::HostElf if wants_units => embedded_bitcode(&blob)?
                .map(|bitcode| unit(parse(context, &bitcode)?, options))
                .transpose()?,
            FileKind::HostElf | FileKind::Archive => None,
            kind => {
                let found = if blob.is_empty() { "empty" } else { kind.description() };
                let diagnostic =
                    Diagnostic::new(format!("{}: not LLVM IR: the file is {found}", blob.name()));
                return Err(diagnostic.help("a host file comes from --offload-host-only -emit-llvm; device code goes after --device").into());
            }
        };
        match ir.filter(|ir| wants_units || !rdc::is_object(ir)) {
            Some(ir) => units.push(ir),
            None => object = object.or(Some(blob.name().to_owned())),
        }
        files.push((blob, input.path()));
    }
    match (object, units.first()) {
        (None, _) => Ok(Hosts::Units(units)),
        (Some(object), _) if options.rdc => {
            let diagnostic =
                Diagnostic::new(format!("{object}: --rdc takes host bitcode, not an object or archive"));
            Err(diagnostic.help("the last step, which takes objects, runs without --rdc").into())
        }
        (Some(object), Some(unit)) if wants_units => {
            let diagnostic = Diagnostic::new(format!(
                "{object}: an object or archive cannot be in one group with the unit {}",
                unit.name
            ));
            Err(diagnostic
                .help("make an object of each unit with --rdc, then give fatlink all the objects")
                .into())
        }
        (Some(_), _) => Ok(Hosts::Objects(files)),
    }
}

/// The unit in an object compiled with `-fembed-bitcode`, unless the object is for the device link.
fn embedded_bitcode(blob: &Blob) -> Result<Option<Blob>> {
    let object = image::read_host_object(blob)?;
    Ok(object.embedded_bitcode.filter(|bitcode| {
        !bitcode.is_empty() && object.records.is_empty() && object.relocatable_code.is_empty()
    }))
}

fn unit<'c>(ir: Ir<'c>, options: &Options) -> Result<Ir<'c>> {
    let triple = ir.triple();
    if device::is_device_ir(&ir) {
        let message = format!("{}: this is device IR, for {triple}, given as a host file", ir.name);
        return Err(Diagnostic::new(message)
            .help("put it after --device; the host side comes from --offload-host-only")
            .into());
    }
    if !triple.is_empty() && !HOST.is_target_of(&triple) {
        let message =
            format!("{}: the host is {triple}, and fatlink supports only {} Linux", ir.name, HOST.name);
        return Err(Diagnostic::new(message).into());
    }
    complete_target(&ir, options)?;
    Ok(ir)
}

/// A module for code that has no unit of its own.
pub fn empty_unit<'c>(context: &'c Context, name: &str, options: &Options) -> Result<Ir<'c>> {
    let ir = Ir::empty(context, name);
    complete_target(&ir, options)?;
    Ok(ir)
}

fn complete_target(ir: &Ir<'_>, options: &Options) -> Result<()> {
    // clang marks non-PIC code by leaving the flag out. Other producers leave it out because they
    // do not know, and position-independent code suits every link.
    let is_from_clang = ir.flag("wchar_size").is_some();
    if !is_from_clang && ir.flag("PIC Level").is_none() {
        ir.set_position_independent();
    }
    if ir.triple().is_empty() {
        ir.inkwell().set_triple(&TargetTriple::create(HOST.triple));
    }
    if ir.inkwell().get_data_layout().as_str().is_empty() {
        Machine::for_host(ir, &options.codegen)?.set_data_layout(ir);
    }
    Ok(())
}
