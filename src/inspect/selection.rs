//! The options that narrow what is shown. They never change a verdict.

use super::figure::Condition;
use super::name::Name;
use super::report::{Kind, Report, Symbol};
use crate::image::Arch;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "What to leave in")]
pub struct Selection {
    /// List the kernels
    #[arg(long)]
    kernels: bool,

    /// List the variables
    #[arg(long)]
    pub variables: bool,

    /// List the device functions
    #[arg(long)]
    pub functions: bool,

    /// List only names that contain this text, mangled or demangled
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,

    /// List only symbols of which this holds, such as 'registers>128' or 'spills>0'
    #[arg(long = "where", value_name = "CONDITION")]
    pub conditions: Vec<Condition>,

    /// Show only the images for this architecture
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    arch: Vec<Arch>,
}

impl Selection {
    pub fn asks_for_symbols(&self) -> bool {
        self.asks_for_kinds() || !self.filter.is_empty()
    }

    fn asks_for_kinds(&self) -> bool {
        self.kernels || self.variables || self.functions
    }

    pub fn narrow(&self, report: &mut Report) {
        keep_architectures(report, &self.arch);
        let narrows_symbols = self.asks_for_symbols() || !self.conditions.is_empty();
        report.narrowed = narrows_symbols || !self.arch.is_empty();
        if !narrows_symbols {
            return;
        }
        let is_selected = |symbol: &Symbol| {
            self.includes(&symbol.name, symbol.kind)
                && self.conditions.iter().all(|condition| condition.holds(symbol))
        };
        for image in report.images_mut() {
            for symbols in image.lists_mut() {
                symbols.retain(is_selected);
            }
        }
        for unit in report.files.iter_mut().flat_map(|file| &mut file.units) {
            unit.entries.retain(|entry| self.includes(&entry.name, entry.kind));
        }
    }

    fn includes(&self, name: &Name, kind: Kind) -> bool {
        let is_asked_for = match kind {
            Kind::Kernel => self.kernels,
            Kind::Function => self.functions,
            _ => self.variables,
        };
        (is_asked_for || !self.asks_for_kinds())
            && (self.filter.is_empty() || self.filter.iter().any(|text| name.contains(text)))
    }
}

/// Drops the images for other architectures, unless none is named. `gfx90a` selects `gfx90a:xnack+` too.
pub fn keep_architectures(report: &mut Report, wanted: &[Arch]) {
    let selects = |wanted: &Arch, arch: &Arch| {
        wanted == arch || wanted.features().is_empty() && wanted.processor() == arch.processor()
    };
    let is_selected = |arch: &Arch| wanted.iter().any(|wanted| selects(wanted, arch));
    for module in report.modules_mut() {
        module.images.retain(|image| wanted.is_empty() || image.arch.as_ref().is_some_and(is_selected));
    }
}
