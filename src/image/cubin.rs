//! NVIDIA's ELF files. NVIDIA does not document them; this follows what ptxas 12 and 13 write.

use super::arch::{Scope, Sm};
use super::elf::{self, Elf, Place};
use super::{Arch, Binding, Listing, Symbol, SymbolKind};
use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::fields::Fields;
use object::elf::{STT_FUNC, STT_OBJECT, SymbolType};

/// The layout of `e_flags` before sm_100 and CUDA 13.
const OLD_OS_ABI: u8 = 0x33;
const OLD_FLAG_EXACT: u32 = 0x800;
const FLAG_EXACT: u32 = 0x8;

/// A variable of a relocatable cubin; linked ones use `STT_OBJECT`.
pub const STT_CUDA_OBJECT: SymbolType = SymbolType(13);
const STO_MANAGED: u8 = 0x04;
const STO_KERNEL: u8 = 0x10;
const STO_SPACE: u8 = 0xe0;
const STO_SPACE_SHARED: u8 = 0x40;

pub const COMPATIBILITY_SECTION: &str = ".nv.compat";
const COMPATIBILITY_EXACT: u8 = 0x09;

/// An attribute of this format is followed by as many bytes as its value says.
const FORMAT_SIZED: u8 = 4;
const INFO_PARAMETER: u8 = 0x17;
/// Replaces `INFO_PARAMETER` where a kernel's parameters pass 4 KiB.
const INFO_LARGE_PARAMETER: u8 = 0x45;

pub fn arch(elf: &Elf) -> Result<Arch> {
    let (number, exact_flag) = if elf.os_abi == OLD_OS_ABI {
        (elf.flags & 0xff, OLD_FLAG_EXACT)
    } else {
        (elf.flags >> 8 & 0xff, FLAG_EXACT)
    };
    let scope = if elf.flags & exact_flag != 0 || is_marked_exact(elf)? {
        Scope::Exact
    } else {
        recorded_target(elf)?.map_or(Scope::Portable, |sm| sm.scope)
    };
    let sm = Sm::new(number, scope)
        .ok_or_else(|| elf.damaged(elf::FLAGS_OFFSET, "the cubin names no architecture"))?;
    Ok(sm.into())
}

fn is_marked_exact(elf: &Elf) -> Result<bool> {
    let Some(section) = elf.section(COMPATIBILITY_SECTION)? else { return Ok(false) };
    let mut is_exact = false;
    for_each_attribute(&section, |id, mut value| is_exact |= id == COMPATIBILITY_EXACT && value.u8() == 1)?;
    Ok(is_exact)
}

/// The `-arch` in the note on the tool that made the cubin: the only trace of an `f` target.
fn recorded_target(elf: &Elf) -> Result<Option<Sm>> {
    let Some(note) = elf.section(".note.nv.tkinfo")? else { return Ok(None) };
    let note = note.contents()?;
    let note = String::from_utf8_lossy(&note);
    Ok(note.split_once("-arch sm_").and_then(|(_, rest)| Sm::parse(rest.split([' ', '\0']).next()?)))
}

/// Whether ptxas ran with `-g`. Line information alone does not describe the registers.
pub fn is_debug(elf: &Elf) -> bool {
    elf.sections.iter().any(|section| section.name == ".nv_debug_info_reg_sass")
}

pub fn is_kernel(symbol: &elf::Symbol) -> bool {
    symbol.kind == STT_FUNC && symbol.other & STO_KERNEL != 0
}

pub fn list(elf: &Elf, listing: &mut Listing) -> Result<()> {
    listing.relocatable = elf.is_relocatable();
    listing.is_debug = is_debug(elf);
    let symbols = elf.symbols()?;
    listing.undefined = references(&symbols).map(str::to_owned).collect();
    listing.symbols =
        symbols.iter().filter_map(|it| Some((it.name.to_string(), definition(elf, it)?))).collect();
    for section in &elf.sections {
        let symbol = section.name.strip_prefix(".nv.info.").and_then(|name| listing.symbols.get_mut(name));
        if let Some(kernel) = symbol.filter(|symbol| symbol.kind == SymbolKind::Kernel) {
            kernel.arguments = Some(argument_sizes(&elf.data(section)?)?);
        }
    }
    Ok(())
}

/// Whether this is a function, or a variable outside shared memory.
fn is_listed(symbol: &elf::Symbol) -> bool {
    matches!(symbol.kind, STT_FUNC | STT_OBJECT | STT_CUDA_OBJECT)
        && symbol.other & STO_SPACE != STO_SPACE_SHARED
}

/// The names of the strong references.
pub fn references(symbols: &[elf::Symbol]) -> impl Iterator<Item = &str> {
    let undefined = symbols.iter().filter(|symbol| symbol.place == Place::Undefined && is_listed(symbol));
    undefined.filter(|symbol| symbol.binding == Binding::Global).map(|symbol| symbol.name.as_str())
}

/// What a listing says of a symbol, apart from a kernel's arguments.
pub fn definition(elf: &Elf, symbol: &elf::Symbol) -> Option<Symbol> {
    let section = match symbol.place {
        Place::Section(index) if is_listed(symbol) => elf.sections[index].name.as_str(),
        Place::Common if is_listed(symbol) => ".nv.global",
        _ => return None,
    };
    // The other constant banks hold kernel parameters and the compiler's own tables.
    let (is_variable, is_constant) = (symbol.kind != STT_FUNC, section == ".nv.constant3");
    let kind = match is_variable {
        false if is_kernel(symbol) => SymbolKind::Kernel,
        false => SymbolKind::Function,
        true if !is_constant && !section.starts_with(".nv.global") => return None,
        true if symbol.other & STO_MANAGED != 0 => SymbolKind::Managed,
        true => SymbolKind::Variable,
    };
    let constant = is_variable.then_some(is_constant);
    Some(Symbol { constant, ..Symbol::new(kind, symbol.size, symbol.binding) })
}

/// A relocatable cubin in which these variables are managed. That bit is all that ptxas makes of the
/// attribute, and nvlink wants it on every declaration and weak definition.
pub fn mark_managed(cubin: &Blob, is_managed: impl Fn(&str) -> bool) -> Result<Blob> {
    let (elf, mut bytes) = (Elf::parse(cubin)?, cubin.contents()?.into_owned());
    // From sm_100 on there is a second table, for the code that the driver finishes.
    for index in (0..elf.sections.len()).filter(|&index| elf.sections[index].name.ends_with(".symtab")) {
        let start = elf.data(&elf.sections[index])?.offset() - cubin.offset();
        for (number, symbol) in elf.symbols_in(index)?.iter().enumerate() {
            if symbol.binding != Binding::Local && is_managed(&symbol.name) {
                bytes[start as usize + number * elf::SYMBOL_BYTES + elf::SYMBOL_OTHER_OFFSET] |= STO_MANAGED;
            }
        }
    }
    Ok(Blob::new(cubin.name(), bytes))
}

pub fn argument_sizes(info: &Blob) -> Result<Vec<u64>> {
    let mut arguments = Vec::new();
    for_each_attribute(info, |id, mut value| {
        let (ordinal, size_and_flags) = (value.skip(4).u16(), value.skip(2).u32());
        match id {
            INFO_PARAMETER => arguments.push((ordinal, size_and_flags >> 18)),
            INFO_LARGE_PARAMETER => arguments.push((ordinal, size_and_flags & 0xffff)),
            _ => {}
        }
    })?;
    arguments.sort_unstable();
    Ok(arguments.into_iter().map(|(_, size)| size.into()).collect())
}

/// Walks `.nv.info` or `.nv.compat`: records of u8 format, u8 id and u16 value.
pub fn for_each_attribute(section: &Blob, mut visit: impl FnMut(u8, Fields)) -> Result<()> {
    let bytes = section.contents()?;
    let mut rest = &bytes[..];
    while let Some((&[format, id, low, high], after)) = rest.split_first_chunk() {
        if format != FORMAT_SIZED {
            visit(id, Fields(&[low, high]));
            rest = after;
            continue;
        }
        let offset = (bytes.len() - rest.len()) as u64;
        let split = after.split_at_checked(u16::from_le_bytes([low, high]).into());
        let (value, after) =
            split.ok_or_else(|| section.damaged(offset, "an attribute runs past its section"))?;
        visit(id, Fields(value));
        rest = after;
    }
    Ok(())
}
