//! The `--json` view. docs/inspect.md describes it; a change other than a new field needs a new `VERSION`.

use super::file::{File, ImageSummary, Module};
use super::gather::Unit;
use super::selection::Selection;
use super::text::{entry_kind_name, format_name, kind_name};
use crate::check::Findings;
use crate::image::{Arch, Binding, Compression, SymbolKind};
use crate::support::error::Diagnostic;
use serde::Serialize;
use std::io::{self, Write};

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    files: Vec<FileRecord<'a>>,
}

#[derive(Serialize)]
struct FileRecord<'a> {
    name: &'a str,
    size: u64,
    modules: Vec<ModuleRecord<'a>>,
    units: Vec<UnitRecord<'a>>,
    checked: bool,
    mismatches: Vec<&'a str>,
    warnings: Vec<&'a str>,
}

#[derive(Serialize)]
struct UnitRecord<'a> {
    source: &'a str,
    runtime: &'static str,
    module: Option<usize>,
    priority: Option<u32>,
    initialisation_priority: Option<u32>,
    entries: Vec<EntryRecord<'a>>,
}

#[derive(Serialize)]
struct EntryRecord<'a> {
    name: &'a str,
    demangled: &'a str,
    kind: &'static str,
    size: u64,
}

#[derive(Serialize)]
struct ModuleRecord<'a> {
    source: &'a str,
    section: Option<&'a str>,
    images: Vec<ImageRecord<'a>>,
}

#[derive(Serialize)]
struct ImageRecord<'a> {
    arch: Option<String>,
    format: &'static str,
    relocatable: bool,
    compression: Option<&'static str>,
    stored_size: u64,
    size: u64,
    kernels: Vec<SymbolRecord<'a>>,
    variables: Vec<SymbolRecord<'a>>,
    undefined: &'a [String],
}

#[derive(Serialize)]
struct SymbolRecord<'a> {
    name: &'a str,
    demangled: &'a str,
    kind: &'static str,
    size: u64,
    binding: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<&'a [u64]>,
}

pub fn write(output: &mut impl Write, files: &[File], selection: &Selection) -> io::Result<()> {
    let files = files.iter().map(|file| Builder { file, selection }.file()).collect();
    serde_json::to_writer(&mut *output, &Document { version: VERSION, files })?;
    writeln!(output)
}

struct Builder<'a> {
    file: &'a File,
    selection: &'a Selection,
}

impl<'a> Builder<'a> {
    fn file(&self) -> FileRecord<'a> {
        let modules = self.file.modules.iter().map(|module| self.module(module)).collect();
        let units = self.file.units.iter().map(|unit| self.unit(unit)).collect();
        let Findings { is_checked, errors, warnings } = &self.file.findings;
        let messages = |list: &'a [Diagnostic]| list.iter().map(|finding| finding.message.as_str()).collect();
        FileRecord {
            name: &self.file.name,
            size: self.file.size,
            modules,
            units,
            checked: *is_checked,
            mismatches: messages(errors),
            warnings: messages(warnings),
        }
    }

    fn unit(&self, unit: &'a Unit) -> UnitRecord<'a> {
        let entries = self.selection.entries(self.file, unit).map(|entry| EntryRecord {
            name: &entry.name,
            demangled: self.file.demangled(&entry.name),
            kind: entry_kind_name(entry),
            size: entry.size,
        });
        UnitRecord {
            source: &unit.source,
            runtime: unit.runtime.name,
            module: unit.module,
            priority: unit.registration.map(|registration| registration.priority),
            initialisation_priority: unit.initialisation_priority(),
            entries: entries.collect(),
        }
    }

    fn module(&self, module: &'a Module) -> ModuleRecord<'a> {
        let images = self.selection.images(module).map(|image| self.image(image)).collect();
        ModuleRecord { source: &module.source, section: module.section.as_deref(), images }
    }

    fn image(&self, image: &'a ImageSummary) -> ImageRecord<'a> {
        let (mut kernels, mut variables) = (Vec::new(), Vec::new());
        for (name, symbol) in self.selection.symbols(self.file, image) {
            let list = if symbol.kind == SymbolKind::Kernel { &mut kernels } else { &mut variables };
            list.push(SymbolRecord {
                name,
                demangled: self.file.demangled(name),
                kind: kind_name(symbol),
                size: symbol.size,
                binding: binding_name(symbol.binding),
                arguments: symbol.arguments.as_deref(),
            });
        }
        ImageRecord {
            arch: image.listing.arch.as_ref().map(Arch::to_string),
            format: format_name(image.listing.format),
            relocatable: image.listing.relocatable,
            compression: image.compression.map(Compression::name),
            stored_size: image.stored_size,
            size: image.size,
            kernels,
            variables,
            undefined: &image.listing.undefined,
        }
    }
}

fn binding_name(binding: Binding) -> &'static str {
    match binding {
        Binding::Local => "local",
        Binding::Weak => "weak",
        Binding::Global => "global",
    }
}
