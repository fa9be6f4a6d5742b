//! What happens to a section that several parts of a module have.
//!
//! Joining is right only for what a linker would join. A module that has any other section is
//! generated in one part.

use super::elf::{Object, Section};
use crate::llvm::Ir;
use foldhash::HashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Joining {
    /// Each part has its share.
    Concatenate,
    /// Each part has the same copy.
    KeepFirst,
    /// It is empty, and its flags ask for something if any part's do.
    UniteFlags,
}

/// A name here also stands for its variants, such as `.text.foo`.
const KNOWN: &[(Joining, &[&str])] = &[
    (Joining::Concatenate, &[".text", ".ltext", ".eh_frame", ".gcc_except_table", ".stack_sizes"]),
    (Joining::Concatenate, &[".data", ".rodata", ".bss", ".tdata", ".tbss", ".ldata", ".lrodata", ".lbss"]),
    (Joining::Concatenate, &[".init_array", ".fini_array", "__patchable_function_entries"]),
    (
        Joining::Concatenate,
        &[".debug_info", ".debug_abbrev", ".debug_str", ".debug_str_offsets", ".debug_addr"],
    ),
    (
        Joining::Concatenate,
        &[".debug_line", ".debug_line_str", ".debug_frame", ".debug_aranges", ".debug_names"],
    ),
    (Joining::Concatenate, &[".debug_loc", ".debug_loclists", ".debug_ranges", ".debug_rnglists"]),
    (Joining::KeepFirst, &[".comment", ".note.gnu.property", ".GCC.command.line"]),
    (Joining::KeepFirst, &[".deplibs", ".linker-options", ".llvm.call-graph-profile"]),
    // It is executable in a part that builds a trampoline on the stack.
    (Joining::UniteFlags, &[".note.GNU-stack"]),
];

impl Joining {
    pub fn of(name: &[u8]) -> Option<Self> {
        let is_variant = |known: &&str| {
            name.strip_prefix(known.as_bytes()).is_some_and(|rest| rest.is_empty() || rest[0] == b'.')
        };
        KNOWN.iter().find(|(_, names)| names.iter().any(is_variant)).map(|&(joining, _)| joining)
    }
}

/// Whether the merge knows every section of these parts of `ir`.
pub fn can_join(ir: &Ir<'_>, parts: &[Object<'_>]) -> bool {
    // All variables are in the first part, so their own sections need no joining.
    let of_variables: HashSet<_> = ir.variables().map(|variable| variable.section().to_vec()).collect();
    let is_known = |section: &Section<'_>| Joining::of(&section.name).is_some();
    let Some((first, others)) = parts.split_first() else { return true };
    first.sections.iter().all(|section| is_known(section) || of_variables.contains(&*section.name))
        && others.iter().flat_map(|part| &part.sections).all(is_known)
}
