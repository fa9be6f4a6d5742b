//! The references that are not understood. Whoever holds one may know a container's size or read any of
//! its bytes, so that container stays as it is and where it is.
//!
//! In an object every reference has a relocation. In a linked file code has none, nor has the data of an
//! executable that is not position-independent, so those are searched.

use super::DeviceSection;
use super::functions::function_at;
use super::headers::Headers;
use super::pointers::Pointers;
use crate::cpu::{HOST, LinkedCode};
use crate::image::Section;
use crate::shrink::module::Form;
use crate::support::error::Result;
use crate::support::fields::Fields;
use crate::support::jobs::Jobs;
use object::elf;
use std::ops::Range;

/// How much of a section is searched at once.
const STEP_BYTES: u64 = 256 << 10;
const WORD_BYTES: u64 = 8;
/// One entry of a table of packed relocations marks this many words.
const WORDS_IN_BITMAP: u64 = 63;

pub struct Stranger {
    pub site: u64,
    pub target: u64,
}

/// Those that lead to a `wanted` address, and perhaps more.
pub fn find(
    headers: &Headers,
    pointers: &Pointers,
    wanted: &[Range<u64>],
    jobs: &Jobs,
) -> Result<Vec<Stranger>> {
    let mut found = in_relocations(headers, pointers);
    if !headers.elf.is_relocatable() {
        let search = Search { headers, wanted, global_offset_table: global_offset_table(headers) };
        let mut steps = Vec::new();
        for (_, section) in headers.loaded() {
            if matches!(section.kind, elf::SHT_RELR | elf::SHT_ANDROID_RELR) {
                found.extend(search.packed_relocations(section)?);
            } else if search.concerns(section) {
                steps.extend((0..section.size).step_by(STEP_BYTES as usize).map(|start| (section, start)));
            }
        }
        found.extend(jobs.map(steps, |(section, start)| search.step(section, start))?.into_iter().flatten());
    }
    found.retain(|stranger| !pointers.fields.contains_key(&stranger.site));
    Ok(found)
}

/// Gives each module that has to stay its reason.
pub fn hold(section: &mut DeviceSection, headers: &Headers, strangers: &[Stranger], pointers: &Pointers) {
    let Range { start, end } = section.addresses;
    let mut reasons = Vec::new();
    for &Stranger { site, target } in strangers.iter().filter(|it| section.addresses.contains(&it.target)) {
        reasons.push((target, format!("{} refers to it, and is no wrapper", headers.describe(site))));
    }
    // The end is mostly the start of another section. Together with the start, it is for a walk over all.
    let leads_to = |address| strangers.iter().find(|stranger| stranger.target == address);
    if let (Some(_), Some(stranger)) = (leads_to(start), leads_to(end)) {
        let reason = format!("{} refers to the end of its section", headers.describe(stranger.site));
        reasons.extend(section.modules.iter().map(|&(address, _)| (address, reason.clone())));
    }
    for (name, address) in &pointers.exported {
        reasons.push((*address, format!("other files can refer to it as `{name}`")));
    }
    for (index, address) in pointers.symbols.values().flatten().filter_map(|symbol| headers.locate(symbol)) {
        // Linkers put such symbols as `_end` at the end of whichever section is last.
        let is_marker = address == end && !headers.elf.is_relocatable();
        if index == section.index && address != start && !section.starts_module(address) && !is_marker {
            reasons.push((address.min(end - 1), "a symbol lies within it or marks its end".to_owned()));
        }
    }
    for (address, module) in &section.modules {
        if module.form == Form::Container && !pointers.registered.contains(address) {
            reasons.push((*address, "no wrapper leads to it, so its use is unknown".to_owned()));
        }
    }
    for (address, reason) in reasons {
        if let Some(number) = section.module_at(address) {
            section.modules[number].1.hold.get_or_insert(reason);
        }
    }
}

fn in_relocations(headers: &Headers, pointers: &Pointers) -> Vec<Stranger> {
    let (kind_in_code, distances) = HOST.code_relocation;
    let mut found = Vec::new();
    for relocation in &pointers.relocations {
        let (site, target) = (relocation.site, relocation.target());
        let mut targets = vec![target];
        if relocation.kind == kind_in_code {
            // In data it means the target itself, which the first of these is close enough to.
            targets = distances.iter().map(|&distance| target.wrapping_add_signed(distance)).collect();
        }
        if let Some((section, address)) = relocation.symbol {
            // What is counted from a symbol belongs to the symbol's section.
            let addresses = headers.addresses(&headers.elf.sections[section]);
            let last = addresses.end.saturating_sub(1).max(address);
            targets.iter_mut().for_each(|target| *target = (*target).clamp(address, last));
            // The symbol of a whole section is at its start, which no other needs to stay at.
            targets.extend((address != addresses.start).then_some(address));
        }
        found.extend(targets.into_iter().map(|target| Stranger { site, target }));
    }
    found
}

/// Code of the larger models counts addresses from there.
fn global_offset_table(headers: &Headers) -> Option<u64> {
    let named = |name| headers.loaded().find(|(_, section)| section.name == name);
    named(".got.plt").or_else(|| named(".got")).map(|(_, section)| section.address)
}

struct Search<'a> {
    headers: &'a Headers,
    wanted: &'a [Range<u64>],
    global_offset_table: Option<u64>,
}

impl Search<'_> {
    fn is_wanted(&self, address: u64) -> bool {
        self.wanted.iter().any(|range| range.contains(&address))
    }

    fn concerns(&self, section: &Section) -> bool {
        let is_data = section.kind == elf::SHT_PROGBITS && !super::is_container_section(&section.name);
        section.flags.contains(elf::SHF_EXECINSTR) || is_data && self.headers.is_fixed()
    }

    fn step(&self, section: &Section, start: u64) -> Result<Vec<Stranger>> {
        let (end, margin) = (section.size.min(start + STEP_BYTES), LinkedCode::MARGIN as u64);
        let first = start.saturating_sub(margin);
        let data = self.headers.elf.data(section)?;
        let bytes = data.read(first, section.size.min(end + margin) - first, "section")?;
        let (address, searched) = (section.address + first, (start - first) as usize..(end - first) as usize);
        let found = if section.flags.contains(elf::SHF_EXECINSTR) {
            let (wanted, is_fixed) = (self.wanted, self.headers.is_fixed());
            let global_offset_table = self.global_offset_table;
            let code = LinkedCode { bytes: &bytes, address, searched, wanted, is_fixed, global_offset_table };
            let mut found = (HOST.find_addresses)(&code);
            found.retain(|&(site, _)| !self.is_misread(section, site));
            found
        } else {
            // A packed struct has its pointers anywhere.
            let words = searched.filter_map(|at| {
                Some((address + at as u64, u64::from_le_bytes(*bytes[at..].first_chunk()?)))
            });
            words.filter(|&(_, word)| self.is_wanted(word)).collect()
        };
        Ok(found.into_iter().map(|(site, target)| Stranger { site, target }).collect())
    }

    /// In a hundred megabytes of code, a few such places only look like instructions.
    fn is_misread(&self, section: &Section, site: u64) -> bool {
        let verdict = || {
            let function = function_at(self.headers, site)?;
            let (data, start) =
                (self.headers.elf.data(section).ok()?, function.start.checked_sub(section.address)?);
            let len = function.end.min(site + LinkedCode::MARGIN as u64) - function.start;
            let code = data.read(start, len, "function").ok()?;
            Some((HOST.is_within_instruction)(&code, (site - function.start) as usize))
        };
        verdict() == Some(true)
    }

    /// An even entry is the address of a pointer. An odd one is a bitmap of the words that follow.
    fn packed_relocations(&self, section: &Section) -> Result<Vec<Stranger>> {
        let (mut found, mut next) = (Vec::new(), 0_u64);
        for &entry in self.headers.elf.data(section)?.contents()?.as_chunks().0 {
            let entry = u64::from_le_bytes(entry);
            let (start, bitmap, count) =
                if entry & 1 == 0 { (entry, 1, 1) } else { (next, entry >> 1, WORDS_IN_BITMAP) };
            next = start.wrapping_add(count * WORD_BYTES);
            let Some(offset) = self.headers.file_offset(start) else { continue };
            let len = u64::from(u64::BITS - bitmap.leading_zeros()) * WORD_BYTES;
            let words = self.headers.blob.read(offset, len, "relocated data")?;
            for (word, number) in words.chunks_exact(WORD_BYTES as usize).zip(0..) {
                let target = Fields(word).u64();
                if bitmap >> number & 1 == 1 && self.is_wanted(target) {
                    found.push(Stranger { site: start + number * WORD_BYTES, target });
                }
            }
        }
        Ok(found)
    }
}
