//! AMDGPU code objects, version 3 and later, as LLVM's "User Guide for AMDGPU Backend" describes them.

use super::elf::{self, Elf, Place};
use super::{Arch, Binding, INDIRECT_CALL, Listing, Symbol, SymbolKind};
use crate::support::blob::Blob;
use crate::support::error::Result;
use crate::support::fields::Fields;
use object::elf::{SHT_NOBITS, SHT_NOTE, STT_FUNC, STT_OBJECT, STT_SECTION};
use rmpv::ValueRef;
use rmpv::decode::read_value_ref_with_max_depth;
use std::collections::hash_map::Entry;

/// The processors by `EF_AMDGPU_MACH`, from `FIRST_PROCESSOR` on. LLVM 22 has retired 940 and 941.
#[rustfmt::skip]
const PROCESSORS: [&str; 68] = [
    "600", "601", "700", "701", "702", "703", "704", "",
    "801", "802", "803", "810", "900", "902", "904", "906",
    "908", "909", "90c", "1010", "1011", "1012", "1030", "1031",
    "1032", "1033", "602", "705", "805", "1035", "1034", "90a",
    "940", "1100", "1013", "1150", "1103", "1036", "1101", "1102",
    "1200", "1250", "1151", "941", "942", "", "1201", "950",
    "1310", "9-generic", "10-1-generic", "10-3-generic", "11-generic", "1152", "", "1154",
    "1153", "12-generic", "1251", "12-5-generic", "1172", "1170", "1171", "9-4-generic",
    "", "", "11-7-generic", "13-generic",
];
const FIRST_PROCESSOR: u32 = 0x20;
/// `ELFABIVERSION_AMDGPU_HSA_V4`, from which each feature has two bits: unsupported, any, off, on.
const ABI_VERSION_4: u8 = 2;

/// An address is added to the program counter of an earlier instruction, and the addend makes up for that.
const LARGEST_PC_BIAS: u64 = 16;

const NT_AMDGPU_METADATA: u32 = 32;
const METADATA_DEPTH: usize = 32;

pub fn arch(elf: &Elf) -> Result<Arch> {
    let machine = elf.flags & 0xff;
    let processor = PROCESSORS.get(machine.wrapping_sub(FIRST_PROCESSOR) as usize).unwrap_or(&"");
    let mut features = Vec::new();
    for (feature, bits, version_3_bit) in [("xnack", 8, 8), ("sramecc", 10, 9)] {
        match (elf.abi_version >= ABI_VERSION_4, elf.flags >> bits & 3, elf.flags >> version_3_bit & 1) {
            (true, 2, _) => features.push(format!("-{feature}")),
            (true, 3, _) | (false, _, 1) => features.push(format!("+{feature}")),
            _ => {}
        }
    }
    Arch::from_llvm(&format!("gfx{processor}"), features.iter().map(String::as_str))
        .ok_or_else(|| elf.damaged(elf::FLAGS_OFFSET, format!("unknown AMDGPU processor {machine:#x}")))
}

pub fn list(elf: &Elf, listing: &mut Listing) -> Result<()> {
    listing.relocatable = elf.is_relocatable();
    let mut companions = Vec::new();
    for symbol in elf.symbols()? {
        let kind = if symbol.kind == STT_FUNC { SymbolKind::Function } else { SymbolKind::Variable };
        match symbol.place {
            Place::Undefined if symbol.binding == Binding::Global => {
                listing.undefined.push(symbol.name.to_string())
            }
            Place::Section(section) if symbol.name.ends_with(".kd") || symbol.name.ends_with(".managed") => {
                companions.push((symbol, section));
            }
            Place::Section(_) | Place::Common if matches!(symbol.kind, STT_FUNC | STT_OBJECT) => {
                listing
                    .symbols
                    .insert(symbol.name.to_string(), Symbol::new(kind, symbol.size, symbol.binding));
            }
            _ => {}
        }
    }
    // A kernel is a function with a descriptor; a managed variable is a pointer with an object.
    let mut relocated = RelocatedOffsets::default();
    for (companion, section) in companions {
        let Some((name, suffix)) = companion.name.rsplit_once('.') else { continue };
        let Some(symbol) = listing.symbols.get_mut(name) else { continue };
        if suffix == "kd" {
            symbol.kind = SymbolKind::Kernel;
        } else {
            (symbol.kind, symbol.size) = (SymbolKind::Managed, companion.size);
            symbol.initial = initial_value(elf, &companion, section, &mut relocated)?;
        }
    }
    for_each_kernel(elf, |name, kernel| {
        if let Some(symbol) = listing.symbols.get_mut(name) {
            symbol.arguments = Some(argument_sizes(kernel)?);
        }
        Some(())
    })
}

/// Pairs of a definition and a name that it may use, from the relocations of an object that is not linked yet.
pub fn uses(elf: &Elf) -> Result<Vec<(String, String)>> {
    let symbols = elf.symbols()?;
    let mut sections: foldhash::HashMap<usize, Vec<&elf::Symbol>> = Default::default();
    for symbol in symbols.iter().filter(|symbol| matches!(symbol.kind, STT_FUNC | STT_OBJECT)) {
        if let Place::Section(index) = symbol.place {
            sections.entry(index).or_default().push(symbol);
        }
    }
    sections.values_mut().for_each(|defined| defined.sort_by_key(|symbol| symbol.value));
    let between = |section: usize, first: u64, last: u64| {
        let defined = sections.get(&section).map_or(&[][..], Vec::as_slice);
        let before = &defined[..defined.partition_point(|symbol| symbol.value <= last)];
        before.iter().rev().take_while(move |symbol| symbol.value.saturating_add(symbol.size) > first)
    };

    let mut uses = Vec::new();
    for &section in sections.keys() {
        for relocation in elf.relocations(section)? {
            let Some(target) = symbols.get(relocation.symbol) else { continue };
            let used: Vec<&elf::Symbol> = match target.place {
                Place::Section(index) if target.kind == STT_SECTION => {
                    let offset = relocation.addend as u64;
                    // Functions are entered at their start, so their neighbours need not count.
                    let is_code = elf.sections[index].name.starts_with(".text");
                    let first = offset.saturating_sub(if is_code { 0 } else { LARGEST_PC_BIAS });
                    between(index, first, offset).copied().collect()
                }
                _ => vec![target],
            };
            for user in between(section, relocation.offset, relocation.offset) {
                uses.extend(used.iter().map(|used| (user.name.to_string(), used.name.to_string())));
            }
        }
    }
    for_each_kernel(elf, |name, kernel| {
        if has_dynamic_stack(kernel) {
            uses.push((name.to_owned(), INDIRECT_CALL.to_owned()));
        }
        Some(())
    })?;
    Ok(uses)
}

/// `visit` gets each kernel's name and metadata, and gives `None` if that is invalid.
pub fn for_each_kernel(elf: &Elf, mut visit: impl FnMut(&str, &ValueRef) -> Option<()>) -> Result<()> {
    for section in elf.sections.iter().filter(|section| section.kind == SHT_NOTE) {
        for note in metadata_notes(&elf.data(section)?)? {
            visit_kernels(&note.contents()?, &mut visit)
                .ok_or_else(|| note.damaged(0, "invalid kernel metadata"))?;
        }
    }
    Ok(())
}

/// For each section asked about, the sorted offsets that relocations write to.
type RelocatedOffsets = foldhash::HashMap<usize, Vec<u64>>;

fn initial_value(
    elf: &Elf,
    object: &elf::Symbol,
    index: usize,
    relocated: &mut RelocatedOffsets,
) -> Result<Option<Blob>> {
    let section = &elf.sections[index];
    if section.kind == SHT_NOBITS {
        return elf.data(section).map(Some);
    }
    let offsets = match relocated.entry(index) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => {
            let offsets =
                entry.insert(elf.relocations(index)?.iter().map(|relocation| relocation.offset).collect());
            offsets.sort_unstable();
            offsets
        }
    };
    let next = offsets.get(offsets.partition_point(|&offset| offset < object.value));
    if next.is_some_and(|offset| offset - object.value < object.size) {
        return Ok(None);
    }
    elf.symbol_data(section, object).map(Some)
}

fn metadata_notes(section: &Blob) -> Result<Vec<Blob>> {
    let mut notes = Vec::new();
    let mut offset = 0;
    while offset < section.len() {
        let header = section.read(offset, 12, "note header")?;
        let mut fields = Fields(&header);
        let (name_len, len, kind) = (u64::from(fields.u32()), u64::from(fields.u32()), fields.u32());
        let start = offset + 12 + name_len.next_multiple_of(4);
        if kind == NT_AMDGPU_METADATA {
            notes.push(section.slice(start, len, "metadata note")?);
        }
        offset = start + len.next_multiple_of(4);
    }
    Ok(notes)
}

/// Decodes the MessagePack a kernel at a time; as one tree it would take many times its size.
fn visit_kernels(mut metadata: &[u8], mut visit: impl FnMut(&str, &ValueRef) -> Option<()>) -> Option<()> {
    let input = &mut metadata;
    for _ in 0..rmp::decode::read_map_len(input).ok()? {
        if text(&next_value(input)?)? != "amdhsa.kernels" {
            next_value(input)?;
            continue;
        }
        for _ in 0..rmp::decode::read_array_len(input).ok()? {
            let kernel = next_value(input)?;
            if let Some(name) = text(field(&kernel, ".symbol")?)?.strip_suffix(".kd") {
                visit(name, &kernel)?;
            }
        }
    }
    Some(())
}

pub fn has_dynamic_stack(kernel: &ValueRef) -> bool {
    matches!(field(kernel, ".uses_dynamic_stack"), Some(ValueRef::Boolean(true)))
}

fn argument_sizes(kernel: &ValueRef) -> Option<Vec<u64>> {
    let Some(arguments) = field(kernel, ".args") else { return Some(Vec::new()) };
    let is_hidden = |argument| {
        field(argument, ".value_kind").and_then(text).is_some_and(|kind| kind.starts_with("hidden_"))
    };
    let explicit = arguments.as_array()?.iter().filter(|argument| !is_hidden(argument));
    explicit.map(|argument| field(argument, ".size")?.as_u64()).collect()
}

fn next_value<'a>(input: &mut &'a [u8]) -> Option<ValueRef<'a>> {
    read_value_ref_with_max_depth(input, METADATA_DEPTH).ok()
}

pub fn field<'a, 'b>(map: &'a ValueRef<'b>, name: &str) -> Option<&'a ValueRef<'b>> {
    let ValueRef::Map(pairs) = map else { return None };
    pairs.iter().find(|(key, _)| text(key) == Some(name)).map(|(_, value)| value)
}

fn text<'a>(value: &'a ValueRef) -> Option<&'a str> {
    let ValueRef::String(text) = value else { return None };
    text.as_str()
}
