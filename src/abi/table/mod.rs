//! The registration table: one for each unit, in a section of its own. docs/formats.md describes it.
//!
//! A table is generic over what stands for a pointer in it: a value in IR, or a place in an ELF section.

pub mod layout;
mod read;
mod write;

pub use read::{Stored, all_in_ir, from_ir, from_section, from_variable};
pub use write::define;

use super::inventory::Entry;
use super::runtime::Runtime;

pub const SECTION: &str = crate::image::TABLE_SECTION;

pub struct Table<Pointer> {
    pub header: Header,
    /// `None` in an `--rdc` unit, whose image comes later.
    pub image: Option<Pointer>,
    pub rows: Vec<Row<Pointer>>,
}

#[derive(Clone, Copy)]
pub struct Header {
    pub runtime: &'static Runtime,
    pub priority: u32,
    pub role: Role,
    /// Whether the module is initialised at the next priority.
    pub is_eager: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A unit that holds its own image.
    Unit,
    /// A unit that registers on the module of a device link.
    RdcUnit,
    /// That device link. Its rows are for clang's own objects.
    DeviceLink,
}

/// An entry together with its host addresses.
#[derive(Clone)]
pub struct Row<Pointer> {
    pub entry: Entry,
    /// The stub, kernel handle, shadow or managed pointer. A managed variable that still has to be
    /// lowered is its own key.
    pub key: Pointer,
    /// The host's copy of a lowered managed variable.
    pub initial: Option<Pointer>,
    /// A flag that all units with this key share, so that only the first registers it.
    pub once: Option<Pointer>,
    pub condition: Option<Condition<Pointer>>,
    /// Set if `key` points to one of clang's offload entries, or is null because the linker has left
    /// that unit out.
    pub indirect: Option<Indirect>,
}

/// What else must hold at run time for a kernel's key to be registered.
#[derive(Clone, Copy)]
pub enum Condition<Pointer> {
    /// The key is not this address, which another row registers.
    DiffersFrom(Pointer),
    /// This variable points to the row's `once` flag, and not to another library's.
    Owned(Pointer),
}

/// Where in an offload entry the real key and the initial value's address are.
#[derive(Clone, Copy)]
pub struct Indirect {
    pub key_at: u8,
    pub initial_at: u8,
}

impl<Pointer> Row<Pointer> {
    pub fn new(entry: Entry, key: Pointer) -> Self {
        Self { entry, key, initial: None, once: None, condition: None, indirect: None }
    }
}
