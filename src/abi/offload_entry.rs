//! clang's offload entries, which list what a unit with relocatable device code registers.
//!
//! ```c
//! struct Current { u64 zero; u16 version, runtime; u32 flags; void *address; char *name; u64 size, data; void *aux; };
//! struct Llvm19 { void *address; char *name; u64 size; u32 flags, data; };
//! ```

use crate::abi::inventory::{Entry, Kind};
use crate::abi::runtime::{self, Runtime};

const KIND_MASK: u64 = 7;
const CONSTANT: u64 = 16;
const NORMALISED: u64 = 32;

#[derive(Clone, Copy)]
pub struct Field {
    pub index: usize,
    pub offset: u8,
    pub bytes: u8,
}

const fn field(index: usize, offset: u8, bytes: u8) -> Field {
    Field { index, offset, bytes }
}

pub struct Layout {
    runtime: Option<Field>,
    flags: Field,
    size: Field,
    data: Field,
    pub name: Field,
    /// The key, except for a managed variable: then it is the initial value.
    pub address: Field,
    /// A managed variable's pointer.
    pub aux: Option<Field>,
}

static CURRENT: Layout = Layout {
    runtime: Some(field(2, 10, 2)),
    flags: field(3, 12, 4),
    address: field(4, 16, 8),
    name: field(5, 24, 8),
    size: field(6, 32, 8),
    data: field(7, 40, 8),
    aux: Some(field(8, 48, 8)),
};

static LLVM_19: Layout = Layout {
    runtime: None,
    address: field(0, 0, 8),
    name: field(1, 8, 8),
    size: field(2, 16, 8),
    flags: field(3, 24, 4),
    data: field(4, 28, 4),
    aux: None,
};

/// Decodes an entry in `section`, given a way to read its numbers. `None` if it is not CUDA's or HIP's.
pub fn decode(
    section: &[u8],
    name: impl FnOnce(&Layout) -> Option<String>,
    number: impl Fn(Field) -> Option<u64>,
) -> Option<(&'static Runtime, &'static Layout, Entry)> {
    let legacy = runtime::ALL.into_iter().find(|runtime| runtime.legacy_entry_section.as_bytes() == section);
    let layout = if section == b"llvm_offload_entries" { &CURRENT } else { legacy.map(|_| &LLVM_19)? };
    let runtime = legacy.or_else(|| Runtime::with_id(number(layout.runtime?)?))?;
    let (flags, size) = (number(layout.flags)?, number(layout.size)?);
    let kind = match flags & KIND_MASK {
        0 if size == 0 => Kind::Kernel,
        0 => Kind::Variable,
        1 => Kind::Managed,
        2 => Kind::Surface,
        3 => Kind::Texture,
        _ => return None,
    };
    let entry = Entry {
        constant: (flags & CONSTANT != 0).then_some(true),
        normalised: flags & NORMALISED != 0,
        data: number(layout.data)? as u32,
        ..Entry::new(name(layout)?, kind, size)
    };
    Some((runtime, layout, entry))
}
