//! A code object's resources, which its metadata note states, and its digests.

use super::elf_digest::{Digester, section_of, span};
use super::parts::footprint;
use super::{Depth, Digest, Profile, Resources};
use crate::image::Listing;
use crate::image::code_object::{field, for_each_kernel, has_dynamic_stack, list};
use crate::image::elf::{Elf, Symbol};
use crate::support::error::Result;
use object::elf::{SHT_DYNSYM, STT_FUNC};
use rmpv::ValueRef;
use std::ops::Range;

/// `s_nop 0` and `s_code_end`, which pad code.
const FILLERS: [u32; 2] = [0xbf80_0000, 0xbf9f_0000];

/// The distance to the code, in a kernel descriptor.
const DESCRIPTOR_ENTRY_OFFSET: Range<usize> = 16..24;

/// `s_getpc_b64` without its destination: on gfx8 and gfx9; on gfx6, gfx7 and gfx10; from gfx11 on.
const GET_PC: [u32; 3] = [0xbe80_1c00, 0xbe80_1f00, 0xbe80_4700];
const DESTINATION_SHIFT: u32 = 16;
const REGISTER_MASK: u32 = 0x7f;
/// How many words later its additions come at most.
const ADDITION_DISTANCE: usize = 10;
/// The operands that stand for a literal of 32 bits and of 64 bits.
const LITERAL: u32 = 0xff;
const WIDE_LITERAL: u32 = 0xfe;

pub fn read(elf: &Elf, mut listing: Listing, depth: Depth) -> Result<Profile> {
    list(elf, &mut listing)?;
    listing.resolve();
    let mut profile = Profile::of_listing(listing);
    for_each_kernel(elf, |name, kernel| {
        if let Some(definition) = profile.definitions.get_mut(name) {
            definition.resources = resources(kernel);
        }
        Some(())
    })?;
    let (symbols, takes_digests) = (elf.symbols()?, depth >= Depth::MachineCodeDigests);
    let dynamic = elf.sections.iter().position(|section| section.kind == SHT_DYNSYM);
    let dynamic = dynamic.filter(|_| takes_digests).map(|index| elf.symbols_in(index)).transpose()?;
    let targets = dynamic.as_ref().unwrap_or(&symbols);
    let digester = takes_digests.then(|| Digester::new(elf, &symbols, targets)).transpose()?;
    for symbol in &symbols {
        // A descriptor is part of its kernel, and an initial value of its managed variable.
        let owner = [".kd", ".managed"].iter().find_map(|suffix| symbol.name.strip_suffix(suffix));
        let definition = profile.definitions.get_mut(owner.unwrap_or(&symbol.name));
        let Some((definition, section)) = definition.zip(section_of(symbol)) else { continue };
        let digest = digester.as_ref().map(|digester| digest(digester, elf, section, symbol)).transpose()?;
        definition.add_part(if is_descriptor(symbol) { 0 } else { footprint(elf, section, symbol) }, digest);
    }
    if let Some(digester) = digester {
        profile.unnamed_digest = digester.unnamed(|_| false, &FILLERS)?;
    }
    Ok(profile)
}

fn is_descriptor(symbol: &Symbol) -> bool {
    symbol.name.ends_with(".kd")
}

fn resources(kernel: &ValueRef) -> Resources {
    let number = |name| u32::try_from(field(kernel, name)?.as_u64()?).ok();
    Resources {
        registers: number(".vgpr_count"),
        scalar_registers: number(".sgpr_count"),
        accumulation_registers: number(".agpr_count"),
        spills: number(".vgpr_spill_count"),
        scalar_spills: number(".sgpr_spill_count"),
        stack_size: number(".private_segment_fixed_size"),
        shared_size: number(".group_segment_fixed_size"),
        constant_size: number(".kernarg_segment_size"),
        max_threads: number(".max_flat_workgroup_size"),
        dynamic_stack: has_dynamic_stack(kernel),
        ..Resources::default()
    }
}

fn digest(digester: &Digester, elf: &Elf, section: usize, symbol: &Symbol) -> Result<Digest> {
    let bytes = || digester.bytes(section, span(symbol))?.contents().map(|bytes| bytes.into_owned());
    if is_descriptor(symbol) {
        let mut descriptor = bytes()?;
        descriptor.get_mut(DESCRIPTOR_ENTRY_OFFSET).unwrap_or_default().fill(0);
        return Ok(Digest::of(&descriptor));
    }
    if symbol.kind != STT_FUNC || elf.is_relocatable() {
        return digester.symbol(section, symbol);
    }
    let mut code = bytes()?;
    let targets = take_relative_addresses(code.as_chunks_mut().0, symbol.value);
    let outside = targets.into_iter().map(|address| match address.checked_sub(symbol.value) {
        Some(offset) if offset < symbol.size => Digest::default().then_number(offset),
        _ => digester.address_or_slot(address),
    });
    Ok(outside.fold(Digest::of(&code), Digest::then_digest))
}

/// The linker has left no relocations for the distances to functions and variables, and they change
/// whenever anything between grows. This clears them, and returns the addresses that they led to.
///
/// ```text
/// s_getpc_b64 s[4:5]
/// s_add_u32   s4, s4, LOW          ; or s_add_nc_u64 s[4:5], s[4:5], BOTH
/// s_addc_u32  s5, s5, HIGH
/// ```
fn take_relative_addresses(code: &mut [[u8; 4]], start: u64) -> Vec<u64> {
    let mut addresses = Vec::new();
    for index in 0..code.len() {
        let word = u32::from_le_bytes(code[index]);
        if !GET_PC.contains(&(word & !(REGISTER_MASK << DESTINATION_SHIFT))) {
            continue;
        }
        let register = word >> DESTINATION_SHIFT & REGISTER_MASK;
        let end = code.len().min(index + 1 + ADDITION_DISTANCE);
        let following = &mut code[index + 1..end];
        let Some(low) = take_addend(following, register) else { continue };
        take_addend(following, register + 1);
        addresses.push(start.wrapping_add(4 * (index as u64 + 1)).wrapping_add_signed(low.into()));
    }
    addresses
}

/// Clears the literal of the first scalar instruction that combines one with `register`, and returns its low half.
fn take_addend(code: &mut [[u8; 4]], register: u32) -> Option<i32> {
    let literal_words = |word: u32| {
        let is_on_register = word >> 30 == 0b10 && word >> DESTINATION_SHIFT & REGISTER_MASK == register;
        match (word >> 8 & 0xff, is_on_register && word & 0xff == register) {
            (LITERAL, true) => Some(1),
            (WIDE_LITERAL, true) => Some(2),
            _ => None,
        }
    };
    let mut words = code.iter().map(|&word| u32::from_le_bytes(word)).enumerate();
    let (index, len) = words.find_map(|(index, word)| Some((index, literal_words(word)?)))?;
    let literal = code.get_mut(index + 1..index + 1 + len)?;
    let low = i32::from_le_bytes(literal[0]);
    literal.fill([0; 4]);
    Some(low)
}
