//! The new layout of one section of device code.
//!
//! Modules keep their order, and none has grown. Each follows right after the one before, except that a held
//! one keeps its address, and those before the first held one move up to it.

use super::DeviceSection;
use super::headers::Headers;
use crate::shrink::plan::Plan;
use crate::support::blob::Pieces;
use std::ops::Range;

pub struct Packed<'a> {
    pub section: &'a DeviceSection,
    /// Within the section's old addresses.
    pub addresses: Range<u64>,
    /// Those of each module.
    pub modules: Vec<Range<u64>>,
    pub contents: Pieces,
}

impl<'a> Packed<'a> {
    pub fn new(section: &'a DeviceSection, headers: &Headers, plan: &Plan<'_>) -> Self {
        let old = &section.addresses;
        let alignment = headers.elf.sections[section.index].alignment.max(1);
        // Each keeps as much alignment as it had, counted from the start of the section.
        let alignment_at = |address: u64| 1 << ((address - old.start) | alignment).trailing_zeros();
        let round_up = |address: u64, to: u64| old.start + (address - old.start).next_multiple_of(to);
        let round_down = |address: u64, to: u64| address - (address - old.start) % to;

        let contents: Vec<_> = section.modules.iter().map(|(_, module)| plan.contents(module)).collect();
        let mut modules: Vec<Range<u64>> = Vec::new();
        for ((address, module), contents) in section.modules.iter().zip(&contents) {
            let after = modules.last().map_or(old.start, |last| last.end);
            let start =
                if module.hold.is_some() { *address } else { round_up(after, alignment_at(*address)) };
            modules.push(start..start + contents.len());
        }
        let first_held = section.modules.iter().position(|(_, module)| module.hold.is_some());
        for number in (0..first_held.unwrap_or(0)).rev() {
            let len = contents[number].len();
            let start = round_down(modules[number + 1].start - len, alignment_at(section.modules[number].0));
            modules[number] = start..start + len;
        }

        let start = round_down(modules[0].start, alignment);
        // A held module keeps its padding too, which a symbol may mark the end of.
        let ends_held = section.modules.last().is_some_and(|(_, module)| module.hold.is_some());
        let end = if ends_held { old.end } else { modules[modules.len() - 1].end };
        let mut whole = Pieces::default();
        for (addresses, contents) in modules.iter().zip(contents) {
            whole.push_zeros(addresses.start - start - whole.len());
            whole.append(contents);
        }
        whole.push_zeros(end - start - whole.len());
        Self { section, addresses: start..end, modules, contents: whole }
    }

    /// The new addresses of the module that started at `address`.
    pub fn module_from(&self, address: u64) -> Option<&Range<u64>> {
        let number = self.section.module_at(address).filter(|_| self.section.starts_module(address))?;
        Some(&self.modules[number])
    }

    /// The new address and size of a symbol in this section.
    pub fn symbol_from(&self, address: u64, size: u64) -> (u64, u64) {
        match (self.module_from(address), self.section.module_at(address)) {
            (Some(module), Some(number)) if self.section.modules[number].1.hold.is_none() => {
                (module.start, size.min(module.end - module.start))
            }
            _ => (address, size),
        }
    }

    /// What is now unused before the section and after it.
    pub fn freed(&self) -> [Range<u64>; 2] {
        [self.section.addresses.start..self.addresses.start, self.addresses.end..self.section.addresses.end]
    }
}
