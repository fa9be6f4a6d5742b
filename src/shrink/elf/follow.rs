//! Makes pointers, relocations, symbols and the dynamic section follow what has moved.

use super::cut::Layout;
use super::headers::Headers;
use super::pack::Packed;
use super::pointers::Pointers;
use super::room::TABLE_TAGS;
use crate::support::edits::Edits;
use crate::support::error::Result;
use crate::support::fields::Fields;
use foldhash::HashMap;
use object::elf::{self, DynamicTag};

const SYMBOL_BYTES: u64 = 24;
/// The size follows it.
const SYMBOL_VALUE_AT: u64 = 8;
const ADDEND_AT: u64 = 16;
const DYNAMIC_ENTRY_BYTES: usize = 16;

/// None of the edits changes a length.
pub fn edits(
    headers: &Headers,
    pointers: &Pointers,
    packed: &[Packed<'_>],
    layout: &Layout<'_>,
) -> Result<Edits> {
    let mut edits = Edits::default();
    let module_from = |address| packed.iter().find_map(|section| section.module_from(address));
    let shift = |address| module_from(address).map_or(0, |module| module.start.wrapping_sub(address));

    for field in pointers.fields.values() {
        if field.base.wrapping_add(field.value) == field.target && !headers.elf.is_relocatable() {
            edits.overwrite(field.offset, &field.value.wrapping_add(shift(field.target)).to_le_bytes());
        }
    }

    // How far each symbol that relocations use has moved, by the index of its table and its own.
    let mut symbol_shifts = HashMap::default();
    for (&table, symbols) in &pointers.symbols {
        for (symbol, number) in symbols.iter().zip(0..) {
            let Some((index, old)) = headers.locate(symbol) else { continue };
            let section = &headers.elf.sections[index];
            let section_shift = layout.addresses[index].start.wrapping_sub(headers.addresses(section).start);
            let (new, size) = match packed.iter().find(|packed| packed.section.index == index) {
                Some(packed) if symbol.kind != elf::STT_SECTION => packed.symbol_from(old, symbol.size),
                _ => (old.wrapping_add(section_shift), symbol.size),
            };
            // In an object, the value counts from the start of the section.
            let base_shift = if headers.elf.is_relocatable() { section_shift } else { 0 };
            let value = symbol.value.wrapping_add(new.wrapping_sub(old)).wrapping_sub(base_shift);
            if (value, size) != (symbol.value, symbol.size) {
                let offset = headers.elf.sections[table].offset + number * SYMBOL_BYTES + SYMBOL_VALUE_AT;
                edits.overwrite(offset, [value, size].map(u64::to_le_bytes).as_flattened());
            }
            if new != old {
                symbol_shifts.insert((table, number as usize), new.wrapping_sub(old));
            }
        }
    }

    for relocation in &pointers.relocations {
        // Any target but a field's is held in place.
        let target_shift = pointers.fields.get(&relocation.site).map_or(0, |field| shift(field.target));
        let change =
            target_shift.wrapping_sub(symbol_shifts.get(&relocation.symbol_id).copied().unwrap_or(0));
        if change != 0 {
            edits.overwrite(
                relocation.offset + ADDEND_AT,
                &relocation.addend.wrapping_add_unsigned(change).to_le_bytes(),
            );
        }
    }

    for section in headers.elf.sections.iter().filter(|section| section.kind == elf::SHT_DYNAMIC) {
        let data = headers.elf.data(section)?;
        let contents = data.contents()?;
        for (entry, offset) in
            contents.chunks_exact(DYNAMIC_ENTRY_BYTES).zip((section.offset..).step_by(DYNAMIC_ENTRY_BYTES))
        {
            let mut fields = Fields(entry);
            let (tag, address) = (DynamicTag(fields.u64() as i64), fields.u64());
            if TABLE_TAGS.iter().any(|&(_, it)| it == tag) {
                edits.overwrite(offset + 8, &layout.table_address(address).to_le_bytes());
            }
        }
    }
    Ok(edits)
}
