//! Assembles the stubs that only jump to a shared body.
//!
//! LLVM spends as long on such a function as on a real one, and a unit may have thousands. Their
//! machine code is always the same: it reads the stub's mark, loads its key and jumps. flang's stubs
//! return after the mark. A stub that needs anything more, such as debug information, is left to LLVM.

use super::elf::{Group, Object, Place, Relocation, Section, SectionKind, Symbol, UNDEFINED};
use super::partition::tied_to_data;
use crate::cpu::{HOST, Instruction};
use crate::llvm::{Ir, Value};
use crate::options::Codegen;
use crate::rewrite::stubs::{Jump, Thunk};
use inkwell::GlobalVisibility;
use object::elf;

const FRAME_BYTES: u32 = 24;

/// These ask the code generator for more code, or for another section.
const SPECIAL_ATTRIBUTES: [&str; 8] = [
    "patchable-function",
    "patchable-function-entry",
    "patchable-function-prefix",
    "function-instrument",
    "xray-instruction-threshold",
    "fentry-call",
    "instrument-function-entry-inlined",
    "implicit-section-name",
];

const TEXT: usize = 0;
const FRAMES: usize = 1;

pub fn find<'c>(ir: &Ir<'c>, codegen: &Codegen) -> Vec<Thunk<'c>> {
    if codegen.stack_size_section || ir.flag("Code Model").is_some() {
        return Vec::new();
    }
    let is_simple = |alias: &Value<'c>| {
        alias.operand(0).is_some_and(Value::is_function) && !ir.is_reached_by_local_alias(*alias)
    };
    let aliases = ir.globals().filter(|global| global.is_alias());
    let aliased = aliases.filter(|alias| !is_simple(alias)).filter_map(|alias| ir.object_behind(alias));
    let needed_in_module: foldhash::HashSet<_> = aliased.chain(tied_to_data(ir)).collect();
    let is_plain = |&Thunk { function, jump, .. }: &Thunk<'c>| {
        function.is_plain_function()
            && !needed_in_module.contains(&function)
            && function.comdat().is_none_or(|comdat| comdat.is_named_after(function))
            && SPECIAL_ATTRIBUTES.iter().all(|name| function.string_attribute(name).is_none())
            && !ir.is_reached_by_local_alias(function)
            && match jump {
                Some(Jump { key, .. }) => !ir.is_reached_by_local_alias(key),
                None => !function.has_special_return(),
            }
    };
    ir.functions().filter_map(|function| Thunk::of(ir, function)).filter(is_plain).collect()
}

/// Moves the thunks from the module to an object of their own. No symbol that they use may be local.
pub fn assemble<'c>(ir: &Ir<'c>, thunks: &[Thunk<'c>], codegen: &Codegen) -> Object<'static> {
    let mut object = Object::default();
    let text_symbol = add_section(&mut object, code_section(b".text".to_vec()));
    let frames = SectionKind { ty: HOST.thunk.frame_section_type, flags: elf::SHF_ALLOC, entry_size: 0 };
    add_section(&mut object, Section::new(b".eh_frame".to_vec(), frames, 8));
    object.sections[FRAMES].extend(HOST.thunk.common_frame);
    let marks_branches = ir.marks_branch_targets();

    let mut moved_out = Vec::new();
    for thunk in thunks {
        let function = thunk.function;
        let (section, section_symbol) = if codegen.function_sections || function.comdat().is_some() {
            (
                object.sections.len(),
                add_section(&mut object, code_section([b".text.", &function.symbol()[..]].concat())),
            )
        } else {
            (TEXT, text_symbol)
        };
        let code = machine_code(thunk, marks_branches, &mut object);
        let start = object.sections[section].append(&code);
        let moved = code.relocations.iter().map(|&old| Relocation { offset: start + old.offset, ..old });
        object.sections[section].relocations.extend(moved);
        describe_frame(&mut object.sections[FRAMES], section_symbol, start, code.size);

        if function.comdat().is_some() {
            let section = &mut object.sections[section];
            (section.group, section.kind.flags) =
                (Some(object.groups.len()), section.kind.flags | elf::SHF_GROUP);
            object.groups.push(Group { signature: object.symbols.len(), flags: elf::GRP_COMDAT });
        }
        let aliases = function.users().into_iter().filter(|user| user.is_alias());
        for global in [function].into_iter().chain(aliases) {
            object.symbols.push(Symbol { value: start, size: code.size, ..definition(global, section) });
            moved_out.push(global);
        }
    }
    // An alias goes before its function, as it cannot stand for a declaration.
    moved_out.into_iter().rev().for_each(|global| _ = ir.leave_to_another_object(global));
    object
}

fn machine_code<'c>(
    thunk: &Thunk<'c>,
    marks_branches: bool,
    object: &mut Object<'static>,
) -> Section<'static> {
    let mut code = code_section(Vec::new());
    if marks_branches {
        code.extend(HOST.thunk.branch_target);
    }
    let mut add = |instruction: &Instruction, (target, offset): (Value<'c>, i64)| {
        let (start, symbol) = (code.size, object.symbols.len());
        let relocation =
            |&(at, ty, addend)| Relocation { offset: start + at, ty, symbol, addend: offset + addend };
        code.relocations.extend(instruction.relocations.iter().map(relocation));
        code.extend(instruction.bytes);
        object.symbols.push(Symbol::new(&target.symbol(), elf::STB_GLOBAL | elf::STT_NOTYPE, UNDEFINED));
    };
    add(&HOST.thunk.read_mark, thunk.mark);
    match thunk.jump {
        Some(Jump { key, body }) => {
            add(
                if key.is_dso_local() { &HOST.thunk.load_near_key } else { &HOST.thunk.load_far_key },
                (key, 0),
            );
            add(&HOST.thunk.jump, (body, 0));
        }
        None => code.extend(HOST.thunk.ret),
    }
    code
}

/// Adds an FDE without instructions.
fn describe_frame(frames: &mut Section<'_>, symbol: usize, start: u64, size: u64) {
    let (offset, distance_to_common) = (frames.size + 8, frames.size as u32 + 4);
    frames.relocations.push(Relocation {
        offset,
        ty: HOST.thunk.frame_relocation,
        symbol,
        addend: start as i64,
    });
    frames.extend(
        [FRAME_BYTES - 4, distance_to_common, 0, size as u32, 0, 0].map(u32::to_le_bytes).as_flattened(),
    );
}

fn definition(function: Value<'_>, section: usize) -> Symbol<'static> {
    let binding = if function.is_weak() { elf::STB_WEAK } else { elf::STB_GLOBAL };
    let visibility = match function.global().get_visibility() {
        GlobalVisibility::Default => elf::STV_DEFAULT,
        GlobalVisibility::Hidden => elf::STV_HIDDEN,
        GlobalVisibility::Protected => elf::STV_PROTECTED,
    };
    let symbol = Symbol::new(&function.symbol(), binding | elf::STT_FUNC, Place::Section(section));
    Symbol { other: elf::SymbolOther(visibility.0), ..symbol }
}

fn code_section<'a>(name: Vec<u8>) -> Section<'a> {
    let flags = elf::SHF_ALLOC | elf::SHF_EXECINSTR;
    Section::new(name, SectionKind { ty: elf::SHT_PROGBITS, flags, entry_size: 0 }, 1)
}

/// Returns the section's symbol.
fn add_section<'a>(object: &mut Object<'a>, section: Section<'a>) -> usize {
    let place = Place::Section(object.sections.len());
    object.sections.push(section);
    object.symbols.push(Symbol::new(b"", elf::STB_LOCAL | elf::STT_SECTION, place));
    object.symbols.len() - 1
}
