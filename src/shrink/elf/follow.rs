//! Makes pointers, symbols, relocations and the dynamic section follow what has moved.

use super::cut::Layout;
use super::headers::Headers;
use super::pack::Packed;
use super::pointers::{Pointers, Symbol};
use super::room::TABLE_TAGS;
use crate::support::edits::Edits;
use crate::support::error::Result;
use crate::support::fields::Fields;
use object::elf::{self, DynamicTag};

/// The size follows it.
const SYMBOL_VALUE_AT: u64 = 8;
const ADDEND_AT: u64 = 16;
const DYNAMIC_ENTRY_BYTES: usize = 16;
const DYNAMIC_VALUE_AT: u64 = 8;

/// A shift is a new address less the old one, and wraps around.
pub struct Follow<'a> {
    pub headers: &'a Headers,
    pub pointers: &'a Pointers,
    pub packed: &'a [Packed<'a>],
    pub layout: &'a Layout<'a>,
}

impl Follow<'_> {
    /// None of them changes a length.
    pub fn edits(&self) -> Result<Edits> {
        let mut edits = Edits::default();
        self.fields(&mut edits);
        self.symbols(&mut edits);
        self.relocations(&mut edits);
        self.dynamic_entries(&mut edits)?;
        Ok(edits)
    }

    fn module_shift(&self, address: u64) -> u64 {
        let module = self.packed.iter().find_map(|section| section.module_from(address));
        module.map_or(0, |module| module.start.wrapping_sub(address))
    }

    fn section_shift(&self, index: usize) -> u64 {
        let old = self.headers.addresses(&self.headers.elf.sections[index]);
        self.layout.addresses[index].start.wrapping_sub(old.start)
    }

    /// With its new size.
    fn symbol_shift(&self, symbol: &Symbol) -> (u64, u64) {
        match self.packed.iter().find(|packed| packed.section.index == symbol.section) {
            Some(packed) if !symbol.is_section => {
                let (address, size) = packed.symbol_from(symbol.address, symbol.size);
                (address.wrapping_sub(symbol.address), size)
            }
            _ => (self.section_shift(symbol.section), symbol.size),
        }
    }

    fn fields(&self, edits: &mut Edits) {
        for field in self.pointers.fields.values() {
            let holds_target = field.base.wrapping_add(field.value) == field.target;
            if holds_target && !self.headers.elf.is_relocatable() {
                edits.overwrite(
                    field.offset,
                    &field.value.wrapping_add(self.module_shift(field.target)).to_le_bytes(),
                );
            }
        }
    }

    fn symbols(&self, edits: &mut Edits) {
        for (&offset, symbol) in &self.pointers.symbols {
            let (shift, size) = self.symbol_shift(symbol);
            // In an object, the value counts from the start of the section.
            let base = if self.headers.elf.is_relocatable() {
                self.layout.addresses[symbol.section].start
            } else {
                0
            };
            let value = symbol.address.wrapping_add(shift).wrapping_sub(base);
            edits.overwrite(offset + SYMBOL_VALUE_AT, [value, size].map(u64::to_le_bytes).as_flattened());
        }
    }

    fn relocations(&self, edits: &mut Edits) {
        for relocation in &self.pointers.relocations {
            // Any target but a field's is held in place.
            let field = self.pointers.fields.get(&relocation.site);
            let target_shift = field.map_or(0, |field| self.module_shift(field.target));
            let symbol_shift = relocation.symbol.map_or(0, |symbol| self.symbol_shift(&symbol).0);
            let addend =
                relocation.addend.wrapping_add_unsigned(target_shift).wrapping_sub_unsigned(symbol_shift);
            edits.overwrite(relocation.offset + ADDEND_AT, &addend.to_le_bytes());
        }
    }

    fn dynamic_entries(&self, edits: &mut Edits) -> Result<()> {
        for section in self.headers.elf.sections.iter().filter(|section| section.kind == elf::SHT_DYNAMIC) {
            let data = self.headers.elf.data(section)?;
            let offsets = (section.offset..).step_by(DYNAMIC_ENTRY_BYTES);
            for (entry, offset) in data.contents()?.chunks_exact(DYNAMIC_ENTRY_BYTES).zip(offsets) {
                let mut fields = Fields(entry);
                let (tag, address) = (DynamicTag(fields.u64().cast_signed()), fields.u64());
                if let Some(address) =
                    self.layout.moved(address).filter(|_| TABLE_TAGS.iter().any(|it| it.1 == tag))
                {
                    edits.overwrite(offset + DYNAMIC_VALUE_AT, &address.to_le_bytes());
                }
            }
        }
        Ok(())
    }
}
