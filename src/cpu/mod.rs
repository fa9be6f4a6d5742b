//! What is particular to the host's processor. Nothing else names one.

mod x86_64;
mod x86_64_code;

use object::elf::{Machine, RelocationType, SectionType};
use std::ops::Range;

/// The processor that fatlink writes objects for.
pub static HOST: &Cpu = &x86_64::X86_64;

pub struct Cpu {
    /// As in triples and in the names of library folders.
    pub name: &'static str,
    /// For IR that names no target.
    pub triple: &'static str,
    /// Ends the triple of the processor's ABI with 32-bit pointers, which no GPU runtime has.
    pub short_pointer_suffix: &'static str,
    pub llvm_back_end: BackEnd,
    /// LLVM's name for the least model; each function's attributes may ask for more.
    pub llvm_baseline: &'static str,
    pub elf_machine: Machine,
    /// Fills the gaps in code.
    pub trap: u8,
    /// The target feature under which a function needs more than one instruction to return.
    pub hardened_return_feature: &'static str,
    pub thunk: ThunkCode,
    pub page_bytes: u64,
    /// Adds the address at which a file is loaded to its addend.
    pub relative_relocation: RelocationType,
    /// In code, this counts from the end of its instruction, which is one of these distances behind it.
    pub code_relocation: (RelocationType, &'static [i64]),
    /// Each place in linked code that may form one of the wanted addresses.
    pub find_addresses: fn(&LinkedCode<'_>) -> Vec<Operand>,
    /// Whether the code of a function shows that an offset lies in the middle of an instruction.
    pub is_within_instruction: fn(&[u8], usize) -> bool,
}

/// Machine code without relocations, and what to look for in it.
pub struct LinkedCode<'a> {
    pub bytes: &'a [u8],
    pub address: u64,
    /// The part of `bytes` to search. Around it are `MARGIN` more, or all that the section has.
    pub searched: Range<usize>,
    pub wanted: &'a [Range<u64>],
    /// Whether the file is always loaded at the same address, so that a constant can be an address.
    pub is_fixed: bool,
    pub global_offset_table: Option<u64>,
}

#[derive(Debug, PartialEq)]
pub struct Operand {
    /// The address of its instruction.
    pub site: u64,
    pub target: u64,
    /// Whether it may as well be a number.
    pub is_constant: bool,
}

impl LinkedCode<'_> {
    pub const MARGIN: usize = 96;
}

#[derive(Clone, Copy)]
pub enum BackEnd {
    X86,
}

/// The instructions of a stub that only jumps to a shared body, and its unwind information.
pub struct ThunkCode {
    /// Starts a function under `-fcf-protection`.
    pub branch_target: &'static [u8],
    pub read_mark: Instruction,
    /// Puts the kernel's key where a `nest` parameter is expected.
    pub load_near_key: Instruction,
    /// The same through the GOT, for a key that can be preempted.
    pub load_far_key: Instruction,
    pub jump: Instruction,
    pub ret: &'static [u8],
    pub frame_section_type: SectionType,
    /// The CIE of a function that never moves the stack pointer.
    pub common_frame: &'static [u8],
    /// Of an FDE's 32-bit distance to its function.
    pub frame_relocation: RelocationType,
}

/// Machine code that refers to one symbol.
pub struct Instruction {
    pub bytes: &'static [u8],
    /// The offset, type and addend of each relocation.
    pub relocations: &'static [(u64, RelocationType, i64)],
}

impl Cpu {
    pub fn is_target_of(&self, triple: &str) -> bool {
        triple.split('-').next() == Some(self.name)
            && triple.contains("linux")
            && !triple.ends_with(self.short_pointer_suffix)
    }

    /// Where CUDA toolkits and distributions keep libraries, from the folder above `bin`.
    pub fn library_folders(&self) -> [String; 4] {
        let name = self.name;
        ["lib64".into(), "lib".into(), format!("targets/{name}-linux/lib"), format!("lib/{name}-linux-gnu")]
    }
}
