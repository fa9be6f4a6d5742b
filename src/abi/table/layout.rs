//! The table's raw form, for its reader, its writer and the loop that walks it at run time.
//!
//! ```c
//! struct Header { char magic[4]; u16 version; u8 runtime, flags; u32 priority, count; u64 size; i64 image; };
//! struct Row { void *key, *operand; u8 *once; u64 size; u32 name, data; u8 kind, flags, key_at, initial_at; };
//! struct Table { Header header; Row rows[count]; char names[]; };
//! ```

use crate::llvm::{Ir, Type};

pub const MAGIC: u64 = u32::from_le_bytes(*b"FLTB") as u64;
pub const VERSION: u64 = 1;
pub const ALIGNMENT: u64 = 8;
pub const HEADER_BYTES: u64 = 32;
pub const ROW_BYTES: u64 = 48;

/// The width of a field that is a pointer.
const POINTER: u32 = 0;

/// The fields of one of these structs.
pub trait Field: Copy {
    /// Each field's width in bits.
    const BITS: &'static [u32];
    fn index(self) -> usize;

    fn bytes(self) -> std::ops::Range<usize> {
        let size = |&bits: &u32| if bits == POINTER { 8 } else { bits as usize / 8 };
        let start = Self::BITS[..self.index()].iter().map(size).sum();
        start..start + size(&Self::BITS[self.index()])
    }

    fn struct_type<'c>(ir: &Ir<'c>) -> Type<'c> {
        let types = Self::BITS.iter().map(|&bits| if bits == POINTER { ir.ptr() } else { ir.int_type(bits) });
        ir.struct_type(&types.collect::<Vec<_>>())
    }
}

#[derive(Clone, Copy)]
pub enum HeaderField {
    Magic,
    Version,
    Runtime,
    Flags,
    Priority,
    Count,
    /// Of the whole table.
    Size,
    /// From the start of the table to its image.
    Image,
}

impl Field for HeaderField {
    const BITS: &'static [u32] = &[32, 16, 8, 8, 32, 32, 64, 64];
    fn index(self) -> usize {
        self as usize
    }
}

pub const RDC_UNIT: u64 = 1;
pub const DEVICE_LINK: u64 = 2;
pub const EAGER: u64 = 4;

#[derive(Clone, Copy)]
pub enum RowField {
    Key,
    /// A managed variable's initial value, or what a kernel's condition looks at.
    Operand,
    Once,
    Size,
    /// From the start of the table.
    Name,
    Data,
    Kind,
    Flags,
    KeyAt,
    InitialAt,
}

impl Field for RowField {
    const BITS: &'static [u32] = &[POINTER, POINTER, POINTER, 64, 32, 32, 8, 8, 8, 8];
    fn index(self) -> usize {
        self as usize
    }
}

pub const CONSTANT: u64 = 1;
pub const NORMALISED: u64 = 2;
pub const INDIRECT: u64 = 4;
pub const EXEMPT: u64 = 8;
pub const IF_DIFFERENT: u64 = 16;
pub const IF_OWNED: u64 = 32;
