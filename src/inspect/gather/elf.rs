//! Gathers from an object, executable or shared library.

use super::{Gatherer, Unit};
use crate::abi::table::{self, Stored};
use crate::image::{self, CONTAINER_SECTIONS, Elf, Place};
use crate::support::blob::Blob;
use crate::support::error::Result;
use foldhash::HashMap;

/// A place in an object is a section and an offset; in a linked file, an address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Location(Option<usize>, u64);

pub fn gather(blob: &Blob, gatherer: &mut Gatherer) -> Result<()> {
    let elf = Elf::parse(blob)?;
    gatherer.has_tables = elf.sections.iter().any(|section| section.name == table::SECTION);
    gatherer.found.is_linked = !elf.is_relocatable();
    let mut modules = HashMap::default();
    for (index, section) in elf.sections.iter().enumerate() {
        if CONTAINER_SECTIONS.contains(&section.name.as_str()) {
            let containers = gatherer.add_containers(&elf.data(section)?, Some(&section.name))?;
            modules
                .extend(containers.into_iter().map(|(offset, module)| (locate(&elf, index, offset), module)));
        }
    }
    gatherer.add_loose(blob, image::relocatable_code(&elf)?)?;
    gatherer.add_records(blob, &elf.sections_named(image::RECORD_SECTION)?)?;
    for section in elf.sections.iter().filter(|section| image::may_embed_code(section)) {
        gatherer.add_embedded(&elf.data(section)?, &section.name)?;
    }

    for (index, section) in
        elf.sections.iter().enumerate().filter(|(_, section)| section.name == table::SECTION)
    {
        let data = elf.data(section)?;
        let targets =
            if elf.is_relocatable() { relocation_targets(&elf, index)? } else { HashMap::default() };
        for table in table::from_section(&data)? {
            let mut module = None;
            if let Some(Stored { table: start, offset, value }) = table.image {
                // The distance is from the table's start, and a relocation's from the field.
                let image = match targets.get(&(start + offset)) {
                    Some(&Location(section, target)) => Location(section, target.wrapping_sub(offset)),
                    None => locate(&elf, index, start.wrapping_add(value)),
                };
                let lost = || data.damaged(start, "a registration table does not lead to device code");
                module = Some(*modules.get(&image).ok_or_else(lost)?);
            }
            gatherer.add_unit(Unit::registered(blob, table, module));
        }
    }
    Ok(())
}

fn locate(elf: &Elf, section: usize, offset: u64) -> Location {
    Location(elf.is_relocatable().then_some(section), elf.sections[section].address.wrapping_add(offset))
}

/// Where each relocation of a table section leads.
fn relocation_targets(elf: &Elf, section: usize) -> Result<HashMap<u64, Location>> {
    let symbols = elf.symbols()?;
    let targets = elf.relocations(section)?.into_iter().filter_map(|relocation| {
        let symbol = symbols.get(relocation.symbol)?;
        let Place::Section(section) = symbol.place else { return None };
        let offset = symbol.value.wrapping_add_signed(relocation.addend);
        Some((relocation.offset, locate(elf, section, offset)))
    });
    Ok(targets.collect())
}
