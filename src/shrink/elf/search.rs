//! Searches a linked file for the references that have no relocation of the ordinary kind: those in code,
//! packed relocations, and the data of an executable that is not position-independent.

use super::DeviceSection;
use super::functions::function_at;
use super::headers::Headers;
use super::strangers::Stranger;
use crate::cpu::{HOST, LinkedCode, Operand};
use crate::image::{CONTAINER_SECTIONS, Section};
use crate::support::error::Result;
use crate::support::fields::{Fields, until_nul};
use crate::support::jobs::Jobs;
use object::elf;
use std::ops::Range;

/// How much of a section is searched at once.
const STEP_BYTES: u64 = 256 << 10;
const WORD_BYTES: u64 = 8;
/// One entry of a table of packed relocations marks this many words.
const WORDS_IN_BITMAP: u64 = 63;
/// These point only to code and to type information.
const UNWIND_TABLES: [&str; 3] = [".eh_frame", ".eh_frame_hdr", ".gcc_except_table"];
/// So many letters before a word that is letters too show that it ends a string.
const LETTERS_OF_A_STRING: usize = 4;

pub struct Search<'a> {
    pub headers: &'a Headers,
    pub sections: &'a [DeviceSection],
    pub wanted: &'a [Range<u64>],
}

impl Search<'_> {
    pub fn run(&self, jobs: &Jobs) -> Result<Vec<Stranger>> {
        let (mut found, mut steps) = (Vec::new(), Vec::new());
        for (_, section) in self.headers.loaded() {
            if matches!(section.kind, elf::SHT_RELR | elf::SHT_ANDROID_RELR) {
                found.extend(self.in_packed_relocations(section)?);
            } else if is_code(section) || self.headers.is_fixed() && is_plain_data(section) {
                steps.extend((0..section.size).step_by(STEP_BYTES as usize).map(|start| (section, start)));
            }
        }
        found.extend(jobs.map(steps, |(section, start)| self.step(section, start))?.into_iter().flatten());
        Ok(found)
    }

    fn is_wanted(&self, address: u64) -> bool {
        self.wanted.iter().any(|range| range.contains(&address))
    }

    fn starts_module(&self, address: u64) -> bool {
        self.sections.iter().any(|section| section.starts_module(address))
    }

    fn step(&self, section: &Section, start: u64) -> Result<Vec<Stranger>> {
        let (end, margin) = (section.size.min(start + STEP_BYTES), LinkedCode::MARGIN as u64);
        let first = start.saturating_sub(margin);
        let data = self.headers.elf.data(section)?;
        let bytes = data.read(first, section.size.min(end + margin) - first, "section")?;
        let (address, searched) = (section.address + first, (start - first) as usize..(end - first) as usize);
        Ok(if is_code(section) {
            self.in_code(section, &bytes, address, searched)
        } else {
            self.in_data(&bytes, address, searched)
        })
    }

    fn in_code(
        &self,
        section: &Section,
        bytes: &[u8],
        address: u64,
        searched: Range<usize>,
    ) -> Vec<Stranger> {
        let named = |name| self.headers.loaded().find(|(_, section)| section.name == name);
        let global_offset_table =
            named(".got.plt").or_else(|| named(".got")).map(|(_, section)| section.address);
        let (wanted, is_fixed) = (self.wanted, self.headers.is_fixed());
        let found = (HOST.find_addresses)(&LinkedCode {
            bytes,
            address,
            searched,
            wanted,
            is_fixed,
            global_offset_table,
        });
        let is_real = |it: &Operand| {
            let is_number = it.is_constant && is_round(it.target) && !self.starts_module(it.target);
            !is_number && self.is_misread(section, it.site) != Some(true)
        };
        found
            .into_iter()
            .filter(is_real)
            .map(|Operand { site, target, .. }| Stranger { site, target })
            .collect()
    }

    /// In a hundred megabytes of code, a few places only look like instructions. `None` if nothing tells.
    fn is_misread(&self, section: &Section, site: u64) -> Option<bool> {
        let function = function_at(self.headers, site)?;
        let (data, start) =
            (self.headers.elf.data(section).ok()?, function.start.checked_sub(section.address)?);
        let len = function.end.min(site + LinkedCode::MARGIN as u64) - function.start;
        let code = data.read(start, len, "function").ok()?;
        Some((HOST.is_within_instruction)(&code, (site - function.start) as usize))
    }

    /// A number cannot be told from an address, so any word that could be a pointer counts as one.
    fn in_data(&self, bytes: &[u8], address: u64, searched: Range<usize>) -> Vec<Stranger> {
        let pointer_at = |at: usize| {
            let word = bytes[at..].first_chunk()?;
            let (site, target) = (address + at as u64, u64::from_le_bytes(*word));
            let could_be_one = || {
                // Only a packed struct has one at an odd place, where most words are halves of two others.
                let is_aligned = site.is_multiple_of(WORD_BYTES);
                self.starts_module(target)
                    || is_aligned && !is_round(target) && !ends_string(&bytes[..at], word)
            };
            (self.is_wanted(target) && could_be_one()).then_some(Stranger { site, target })
        };
        searched.filter_map(pointer_at).collect()
    }

    /// An even entry is the address of a pointer. An odd one is a bitmap of the words that follow.
    fn in_packed_relocations(&self, section: &Section) -> Result<Vec<Stranger>> {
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

fn is_code(section: &Section) -> bool {
    section.flags.contains(elf::SHF_EXECINSTR)
}

fn is_plain_data(section: &Section) -> bool {
    let name = section.name.as_str();
    section.kind == elf::SHT_PROGBITS
        && !is_code(section)
        && !CONTAINER_SECTIONS.contains(&name)
        && !UNWIND_TABLES.contains(&name)
}

/// Sizes and masks, such as 16 MiB and 0xffffff, of which most programs have some.
fn is_round(number: u64) -> bool {
    matches!(number as u16, 0 | u16::MAX)
}

/// Three letters and their padding read as an address of a few megabytes, which is where device code lies.
fn ends_string(before: &[u8], word: &[u8; 8]) -> bool {
    let is_text =
        |bytes: &[u8]| bytes.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    let letters = until_nul(word);
    let is_padded = word[letters.len()..].iter().all(|&byte| byte == 0);
    is_padded && is_text(letters) && before.last_chunk::<LETTERS_OF_A_STRING>().is_some_and(|it| is_text(it))
}
