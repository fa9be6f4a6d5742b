//! A cubin's resources and digests. The figures are those that `cuobjdump -res-usage` and `-elf` print.

use super::elf_digest::{Digester, section_of};
use super::parts::footprint;
use super::{Definition, Depth, Digest, Profile, Resources};
use crate::image::Listing;
use crate::image::cubin::{argument_sizes, definition, for_each_attribute, is_kernel, references};
use crate::image::elf::{Elf, Section, Symbol};
use crate::support::error::Result;
use crate::support::fields::Fields;
use foldhash::HashMap;
use object::elf::STT_FUNC;

const INFO_MAX_THREADS: u8 = 0x05;
const INFO_REQUIRED_THREADS: u8 = 0x10;
const INFO_STACK_SIZE: u8 = 0x12;
const INFO_MAX_REGISTERS: u8 = 0x1b;
const INFO_REGISTERS: u8 = 0x2f;
const INFO_ANNOTATIONS: u8 = 0x55;

const UNKNOWN_STACK: u32 = u32::MAX;
const NO_REGISTER_LIMIT: u16 = 255;
/// Marks an instruction that spills a register or loads it again.
const ANNOTATION_SPILL: u32 = 1;
/// Before `INFO_REGISTERS`, the count was the top byte of the code section's `sh_info`.
const OLD_REGISTERS_SHIFT: u32 = 24;

/// What belongs to the function in one code section.
#[derive(Default)]
struct Function {
    resources: Resources,
    /// The section of its attributes.
    info: Option<usize>,
    /// The sections of its constant banks, apart from the parameters'.
    literals: Vec<usize>,
}

/// Whether this function is a copy within another, whose size includes it.
fn is_subroutine(symbol: &Symbol) -> bool {
    symbol.value != 0 && !is_kernel(symbol)
}

/// `listing` is empty. Filling it would copy and hash names that are a good part of the file.
pub fn read(elf: &Elf, mut listing: Listing, depth: Depth) -> Result<Profile> {
    let symbols = elf.symbols()?;
    listing.undefined = references(&symbols).map(str::to_owned).collect();
    listing.resolve();
    let mut profile = Profile { relocatable: elf.is_relocatable(), ..Profile::of_listing(listing) };
    let is_wanted = |symbol: &&Symbol| {
        if symbol.kind == STT_FUNC { !is_subroutine(symbol) } else { depth > Depth::Resources }
    };
    profile.definitions.reserve(symbols.iter().filter(is_wanted).filter_map(section_of).count());
    let (functions, no_function) = (read_functions(elf, &symbols)?, Function::default());
    let digester =
        (depth >= Depth::MachineCodeDigests).then(|| Digester::new(elf, &symbols, &symbols)).transpose()?;
    for symbol in symbols.iter().filter(is_wanted) {
        let Some(listed) = definition(elf, symbol) else { continue };
        let definition =
            profile.definitions.entry(symbol.name.clone()).or_insert(Definition::new(listed.clone()));
        // Of symbols with one name, a listing has the last.
        definition.symbol = listed;
        let Some(section) = section_of(symbol) else { continue };
        let function = functions.get(&section).unwrap_or(&no_function);
        if symbol.kind == STT_FUNC {
            let resources = with_defaults(function.resources, symbol, &elf.sections[section]);
            definition.resources = definition.resources.max(resources);
        }
        if let Some(info) = function.info.filter(|_| is_kernel(symbol) && depth > Depth::Resources) {
            definition.symbol.arguments = Some(argument_sizes(&elf.data(&elf.sections[info])?)?);
        }
        let digest = digester.as_ref().map(|digester| {
            let add_bank =
                |digest: Digest, &bank| digester.section(bank).map(|bank| digest.then_digest(bank));
            function.literals.iter().try_fold(digester.symbol(section, symbol)?, add_bank)
        });
        definition.add_part(footprint(elf, section, symbol), digest.transpose()?);
    }
    if let Some(digester) = digester {
        profile.unnamed_digest = digester.unnamed(|index| is_own_bank(&elf.sections[index]), &[])?;
    }
    Ok(profile)
}

/// A cubin leaves out the figures that are zero. Most make sense only for a kernel.
fn with_defaults(found: Resources, symbol: &Symbol, code: &Section) -> Resources {
    let spills = found.spills.or(Some(0));
    if !is_kernel(symbol) {
        return Resources { spills, ..Resources::default() };
    }
    Resources {
        registers: found.registers.or(Some(code.info >> OLD_REGISTERS_SHIFT)),
        spills,
        stack_size: found.stack_size.or((!found.dynamic_stack).then_some(0)),
        shared_size: found.shared_size.or(Some(0)),
        constant_size: found.constant_size.or(Some(0)),
        ..found
    }
}

/// A function's own sections name its code section in `sh_info`.
fn is_own_bank(section: &Section) -> bool {
    section.info != 0 && section.name.starts_with(".nv.constant")
}

/// By the index of the code section.
fn read_functions(elf: &Elf, symbols: &[Symbol]) -> Result<HashMap<usize, Function>> {
    let code = symbols.iter().filter(|symbol| symbol.kind == STT_FUNC).filter_map(section_of);
    let mut functions: HashMap<_, _> = code.map(|section| (section, Function::default())).collect();
    for (index, section) in elf.sections.iter().enumerate() {
        if section.name == ".nv.info" {
            for_each_attribute(&elf.data(section)?, |id, mut value| {
                let symbol = symbols.get(value.u32() as usize).filter(|symbol| is_kernel(symbol));
                if let Some(function) = symbol.and_then(section_of).and_then(|code| functions.get_mut(&code))
                {
                    read_common_attribute(id, value.u32(), &mut function.resources);
                }
            })?;
        }
        let Some(function) = functions.get_mut(&(section.info as usize)) else { continue };
        let (resources, size) = (&mut function.resources, u32::try_from(section.size).unwrap_or(u32::MAX));
        if section.name.starts_with(".nv.info.") {
            function.info = Some(index);
            for_each_attribute(&elf.data(section)?, |id, value| read_own_attribute(id, value, resources))?;
        } else if section.name.starts_with(".nv.shared.") {
            resources.shared_size = Some(size);
        } else if is_own_bank(section) {
            resources.constant_size = Some(size.saturating_add(resources.constant_size.unwrap_or(0)));
            function.literals.extend((!section.name.starts_with(".nv.constant0.")).then_some(index));
        }
    }
    Ok(functions)
}

fn read_common_attribute(id: u8, value: u32, resources: &mut Resources) {
    match id {
        INFO_REGISTERS => resources.registers = Some(value),
        INFO_STACK_SIZE if value == UNKNOWN_STACK => resources.dynamic_stack = true,
        INFO_STACK_SIZE => resources.stack_size = Some(value),
        _ => {}
    }
}

fn read_own_attribute(id: u8, mut value: Fields, resources: &mut Resources) {
    match id {
        INFO_MAX_THREADS | INFO_REQUIRED_THREADS => {
            resources.max_threads = Some(value.u32().saturating_mul(value.u32()).saturating_mul(value.u32()));
        }
        INFO_MAX_REGISTERS => {
            resources.max_registers =
                Some(value.u16()).filter(|&limit| limit < NO_REGISTER_LIMIT).map(u32::from);
        }
        INFO_ANNOTATIONS => {
            // Pairs of a kind and an instruction's offset.
            let spills =
                value.0.chunks_exact(8).filter(|pair| Fields(pair).u32() == ANNOTATION_SPILL).count();
            resources.spills = Some(resources.spills.unwrap_or(0).saturating_add(spills as u32));
        }
        _ => {}
    }
}
