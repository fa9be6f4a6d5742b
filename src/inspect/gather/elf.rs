//! Gathers from an object, executable or shared library.

use super::{CONTAINER_SECTIONS, Gathered, Registration, Unit};
use crate::blob::Blob;
use crate::error::Result;
use crate::image::{self, Elf, Place};
use crate::table::{self, Field, Header};
use foldhash::HashMap;

/// A place in an object is a section and an offset; in a linked file, an address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Location(Option<usize>, u64);

pub fn gather(blob: &Blob, gathered: &mut Gathered) -> Result<()> {
    let elf = Elf::parse(blob)?;
    let mut modules = HashMap::default();
    for (index, section) in elf.sections.iter().enumerate() {
        if CONTAINER_SECTIONS.contains(&section.name.as_str()) {
            let containers = gathered.add_containers(&elf.data(section)?, Some(&section.name))?;
            modules
                .extend(containers.into_iter().map(|(offset, module)| (locate(&elf, index, offset), module)));
        }
    }
    gathered.add_module(blob, None, image::relocatable_code(&elf)?);
    gathered.add_records(blob, &elf.sections_named(image::RECORD_SECTION)?)?;

    for (index, section) in
        elf.sections.iter().enumerate().filter(|(_, section)| section.name == table::SECTION)
    {
        let data = elf.data(section)?;
        let targets =
            if elf.is_relocatable() { relocation_targets(&elf, index)? } else { HashMap::default() };
        for table in table::read(&data)? {
            let registration = Registration { priority: table.priority, flags: table.flags };
            let image = match targets.get(&(table.offset + Header::Image.offset() as u64)) {
                Some(&target) => target,
                None => locate(&elf, index, table.offset.wrapping_add_signed(table.image)),
            };
            let module = modules.get(&image).copied();
            if module.is_none() && !registration.has(Header::RDC_UNIT) {
                return Err(data.damaged(table.offset, "a registration table does not lead to device code"));
            }
            let (source, runtime, entries) = (blob.name().to_owned(), table.runtime, table.entries);
            gathered.add_unit(Unit { source, runtime, registration: Some(registration), module, entries });
        }
    }
    Ok(())
}

fn locate(elf: &Elf, section: usize, offset: u64) -> Location {
    Location(elf.is_relocatable().then_some(section), elf.sections[section].address.wrapping_add(offset))
}

/// Where each relocation of a table section leads, if it is that of a header's image field.
fn relocation_targets(elf: &Elf, section: usize) -> Result<HashMap<u64, Location>> {
    let symbols = elf.symbols()?;
    let targets = elf.relocations(section)?.into_iter().filter_map(|relocation| {
        let symbol = symbols.get(relocation.symbol)?;
        let Place::Section(section) = symbol.place else { return None };
        // The distance is from the table's start, and the relocation's from the field.
        let offset =
            symbol.value.wrapping_add_signed(relocation.addend).wrapping_sub(Header::Image.offset() as u64);
        Some((relocation.offset, locate(elf, section, offset)))
    });
    Ok(targets.collect())
}
