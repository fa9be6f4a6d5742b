//! The options that narrow what is shown. They never change a verdict.

use super::file::{File, ImageSummary, Module};
use super::gather::Unit;
use crate::abi::inventory::{Entry, Kind};
use crate::image::{Arch, Symbol, SymbolKind};

#[derive(Debug, clap::Args)]
pub struct Selection {
    /// List every kernel and variable
    #[arg(long, short)]
    list: bool,

    /// List the kernels
    #[arg(long)]
    kernels: bool,

    /// List the variables
    #[arg(long)]
    variables: bool,

    /// List only names that contain this text, mangled or demangled
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,

    /// Show only the images for this architecture
    #[arg(long, value_name = "ARCH", value_parser = super::parse_arch)]
    arch: Vec<Arch>,
}

impl Selection {
    pub fn asks_for_symbols(&self) -> bool {
        self.list || self.kernels || self.variables || !self.filter.is_empty()
    }

    pub fn images<'a>(&self, module: &'a Module) -> impl Iterator<Item = &'a ImageSummary> {
        let is_selected =
            |arch: &Arch| self.arch.iter().any(|wanted| wanted == arch || is_processor_of(wanted, arch));
        module
            .images
            .iter()
            .filter(move |image| self.arch.is_empty() || image.listing.arch.as_ref().is_some_and(is_selected))
    }

    /// An image's kernels and variables, by name.
    pub fn symbols<'a>(&self, file: &File, image: &'a ImageSummary) -> Vec<(&'a str, &'a Symbol)> {
        let symbols = image.listing.symbols.iter().map(|(name, symbol)| (name.as_str(), symbol));
        let mut symbols: Vec<_> = symbols
            .filter(|(_, symbol)| symbol.kind != SymbolKind::Function)
            .filter(|(name, symbol)| self.includes(file, name, symbol.kind == SymbolKind::Kernel))
            .collect();
        symbols.sort_unstable_by_key(|&(name, _)| name);
        symbols
    }

    /// A host unit's kernels and variables, in the order of registration.
    pub fn entries<'a>(&self, file: &File, unit: &'a Unit) -> impl Iterator<Item = &'a Entry> {
        unit.entries.iter().filter(|entry| self.includes(file, &entry.name, entry.kind == Kind::Kernel))
    }

    fn includes(&self, file: &File, name: &str, is_kernel: bool) -> bool {
        let matches = |text: &String| name.contains(text) || file.demangled(name).contains(text);
        (self.kernels == self.variables || self.kernels == is_kernel)
            && (self.filter.is_empty() || self.filter.iter().any(matches))
    }
}

/// `gfx90a` selects `gfx90a:xnack+` too.
fn is_processor_of(wanted: &Arch, arch: &Arch) -> bool {
    wanted.features().is_empty() && wanted.processor() == arch.processor()
}
