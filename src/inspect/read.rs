//! Reads files into a report.

use super::gather::{self, Gathered, gather};
use super::inputs::{Found, Input, Walk};
use super::name::Names;
use super::queue::Queue;
use super::recheck;
use super::report::{Entry, File, Kind, Module, Report, Role, Unit, VERSION};
use crate::abi::exemptions::Exemptions;
use crate::abi::inventory;
use crate::image::profile::{Depth, Digest};
use crate::support::error::{Diagnostic, Result};
use crate::support::jobs::Jobs;
use std::path::PathBuf;

pub struct Reader<'a> {
    pub depth: Depth,
    /// From the check of the registrations.
    pub exemptions: &'a Exemptions,
    pub jobs: &'a Jobs,
}

impl Reader<'_> {
    /// A file that cannot be read is among the report's errors, and does not stop the others.
    pub fn paths(&self, paths: &[PathBuf]) -> Report {
        let mut report = empty_report();
        Walk { visit: |found: Found| self.add(found, &mut report) }.paths(paths);
        report
    }

    pub fn only_file(&self, input: Input) -> Result<Report> {
        let mut report = empty_report();
        Walk { visit: |found: Found| self.add(found, &mut report) }.only_file(input)?;
        Ok(report)
    }

    fn add(&self, found: Found, report: &mut Report) {
        let file = match found {
            Found::File(input) => self.file(input, &mut report.warnings),
            Found::LeftOut(warning) => return report.warnings.push(warning),
            Found::Skipped(name) => return report.skipped.push(name),
            Found::Unreadable(error) => Err(error),
        };
        match file {
            Ok(file)
                if file.path.is_some() && file.all_modules().next().is_none() && file.units.is_empty() =>
            {
                report.skipped.push(file.name);
            }
            Ok(file) => report.files.push(file),
            Err(error) => report.errors.extend(error.diagnostics()),
        }
    }

    fn file(&self, input: Input, warnings: &mut Vec<Diagnostic>) -> Result<File> {
        let (names, size) = (Names::default(), input.blob.len());
        let mut queue = Queue::new(&input.blob, &names, self.depth, self.jobs);
        let Gathered { modules, embedded_modules, mut units, device_size, is_linked, warnings: unsearched } =
            gather(&input, &mut queue)?;
        let (images, unreadable) = queue.finish()?;
        let stored_size: u64 = images.iter().map(|image| image.stored_size).sum();
        let mut images: Vec<_> = images.into_iter().map(Some).collect();
        let mut module = |found: gather::Module| Module {
            source: found.source,
            role: Role::of(found.section.as_deref()),
            section: found.section,
            images: images[found.images].iter_mut().filter_map(Option::take).collect(),
        };
        let mut modules: Vec<_> = modules.into_iter().map(&mut module).collect();
        let embedded_modules = embedded_modules.into_iter().map(module).collect();

        units.iter_mut().flat_map(|unit| &mut unit.entries).for_each(|entry| self.exemptions.mark(entry));
        let findings = recheck::check(&units, &mut modules, is_linked);
        let verdict = recheck::verdict(&units, &modules, &findings);
        warnings.extend(unsearched.into_iter().chain(unreadable));
        Ok(File {
            name: input.blob.name().to_owned(),
            path: input.path,
            size,
            host_size: size.saturating_sub(device_size),
            container_size: device_size.saturating_sub(stored_size),
            modules,
            embedded_modules,
            units: units.into_iter().map(|unit| host_unit(unit, &names)).collect(),
            checked: findings.is_checked,
            mismatches: findings.errors,
            warnings: findings.warnings,
            verdict,
            ..File::default()
        })
    }
}

fn empty_report() -> Report {
    Report { version: VERSION, digest_version: Some(Digest::VERSION), ..Report::default() }
}

fn host_unit(unit: gather::Unit, names: &Names) -> Unit {
    let entry = |entry: inventory::Entry| {
        let kind = match entry.kind {
            inventory::Kind::Kernel => Kind::Kernel,
            inventory::Kind::Variable if entry.constant == Some(true) => Kind::Constant,
            inventory::Kind::Variable => Kind::Variable,
            inventory::Kind::Managed => Kind::Managed,
            inventory::Kind::Surface => Kind::Surface,
            inventory::Kind::Texture => Kind::Texture,
        };
        Entry { name: names.get(&entry.name), kind, size: entry.size }
    };
    let priority = unit.registration.map(|header| header.priority);
    let is_eager = unit.registration.is_some_and(|header| header.is_eager);
    Unit {
        source: unit.source,
        runtime: unit.runtime.name,
        module: unit.module,
        priority,
        initialisation_priority: priority.filter(|_| is_eager).map(|priority| priority.saturating_add(1)),
        entries: unit.entries.into_iter().map(entry).collect(),
    }
}
