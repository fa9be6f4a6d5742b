//! x86_64. A thunk is:
//!
//! ```text
//! stub: endbr64                       # with -fcf-protection
//!       movb __fatlink_marks+7(%rip), %al
//!       leaq key(%rip), %r10          # or movq key@GOTPCREL(%rip), %r10
//!       jmp  __cuda_launch
//! ```

use super::{BackEnd, Cpu, Instruction, ThunkCode};
use object::elf;

pub static X86_64: Cpu = Cpu {
    name: "x86_64",
    triple: "x86_64-unknown-linux-gnu",
    short_pointer_suffix: "x32",
    llvm_back_end: BackEnd::X86,
    llvm_baseline: "x86-64",
    elf_machine: elf::EM_X86_64,
    trap: 0xcc,
    hardened_return_feature: "+harden-sls-ret",
    thunk: ThunkCode {
        branch_target: b"\xf3\x0f\x1e\xfa",
        read_mark: Instruction { bytes: b"\x8a\x05\0\0\0\0", relocations: &[(2, elf::R_X86_64_PC32, -4)] },
        load_near_key: Instruction {
            bytes: b"\x4c\x8d\x15\0\0\0\0",
            relocations: &[(3, elf::R_X86_64_PC32, -4)],
        },
        load_far_key: Instruction {
            bytes: b"\x4c\x8b\x15\0\0\0\0",
            relocations: &[(3, elf::R_X86_64_REX_GOTPCRELX, -4)],
        },
        jump: Instruction { bytes: b"\xe9\0\0\0\0", relocations: &[(1, elf::R_X86_64_PLT32, -4)] },
        ret: b"\xc3",
        frame_section_type: elf::SHT_X86_64_UNWIND,
        common_frame: b"\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\0\0",
        frame_relocation: elf::R_X86_64_PC32,
    },
    page_bytes: 4096,
    relative_relocation: elf::R_X86_64_RELATIVE,
    code_relocation: (elf::R_X86_64_PC32, &[4, 8]),
    find_addresses: super::x86_64_code::find_addresses,
    is_within_instruction: super::x86_64_code::is_within_instruction,
};
