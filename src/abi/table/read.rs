//! Reads tables, from an ELF section or from IR.

use super::layout::{self, Field, HEADER_BYTES, HeaderField, ROW_BYTES, RowField};
use super::{Condition, Header, Indirect, Role, Row, SECTION, Table};
use crate::abi::inventory::{Entry, Kind};
use crate::abi::runtime::Runtime;
use crate::llvm::{Ir, Value};
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Result};
use crate::support::fields::little_endian;
use std::ffi::CStr;

/// A table in one of its two forms. `None` means that a field is not there, or is a null pointer.
trait Source {
    type Pointer: Copy;
    fn header(&self, field: HeaderField) -> Option<u64>;
    fn image(&self) -> Option<Self::Pointer>;
    fn number(&self, row: u64, field: RowField) -> Option<u64>;
    fn pointer(&self, row: u64, field: RowField) -> Option<Self::Pointer>;
    /// What follows `count` rows.
    fn names(&self, count: u64) -> Option<&[u8]>;
}

/// The error is the cause.
fn read<S: Source>(source: &S) -> Result<Table<S::Pointer>, &'static str> {
    let field = |field| source.header(field).ok_or("bad header");
    if field(HeaderField::Magic)? != layout::MAGIC {
        return Err("wrong magic number");
    }
    if field(HeaderField::Version)? != layout::VERSION {
        return Err("made by a newer fatlink; install that version");
    }
    let flags = field(HeaderField::Flags)?;
    let header = Header {
        runtime: Runtime::with_id(field(HeaderField::Runtime)?).ok_or("unknown runtime")?,
        priority: field(HeaderField::Priority)? as u32,
        role: match flags {
            _ if flags & layout::RDC_UNIT != 0 => Role::RdcUnit,
            _ if flags & layout::DEVICE_LINK != 0 => Role::DeviceLink,
            _ => Role::Unit,
        },
        is_eager: flags & layout::EAGER != 0,
    };
    let count = field(HeaderField::Count)?;
    let names = source.names(count).ok_or("too many rows")?;
    // At most two rows share a name, which bounds the work on a damaged table.
    let mut name_bytes_left = 2 * names.len();
    let mut rows = Vec::new();
    for index in 0..count {
        let row = read_row(source, index, names, HEADER_BYTES + count * ROW_BYTES).ok_or("bad row")?;
        name_bytes_left = name_bytes_left.checked_sub(row.entry.name.len()).ok_or("bad row")?;
        rows.push(row);
    }
    Ok(Table { header, image: source.image().filter(|_| header.role != Role::RdcUnit), rows })
}

fn read_row<S: Source>(source: &S, index: u64, names: &[u8], names_start: u64) -> Option<Row<S::Pointer>> {
    let number = |field| source.number(index, field);
    let name = names.get(number(RowField::Name)?.checked_sub(names_start)? as usize..)?;
    let name = CStr::from_bytes_until_nul(name).ok()?.to_str().ok()?.to_owned();
    let flags = number(RowField::Flags)?;
    let has = |flag| flags & flag != 0;
    let entry = Entry {
        // A clear flag says nothing: clang places some `const __device__` variables in constant memory.
        constant: has(layout::CONSTANT).then_some(true),
        normalised: has(layout::NORMALISED),
        is_exempt: has(layout::EXEMPT),
        data: number(RowField::Data)? as u32,
        ..Entry::new(name, Kind::from_number(number(RowField::Kind)?)?, number(RowField::Size)?)
    };

    let mut row = Row::new(entry, source.pointer(index, RowField::Key)?);
    row.once = source.pointer(index, RowField::Once);
    let operand = source.pointer(index, RowField::Operand);
    if has(layout::IF_DIFFERENT) {
        row.condition = operand.map(Condition::DiffersFrom);
    } else if has(layout::IF_OWNED) {
        row.condition = operand.map(Condition::Owned);
    } else {
        row.initial = operand;
    }
    if has(layout::INDIRECT) {
        let (key_at, initial_at) = (number(RowField::KeyAt)? as u8, number(RowField::InitialAt)? as u8);
        row.indirect = Some(Indirect { key_at, initial_at });
    }
    Some(row)
}

/// A pointer in an ELF section. In an object, only the relocation at that place tells where it leads.
#[derive(Clone, Copy)]
pub struct Stored {
    /// Where the table starts in the section, and where the pointer is in the table.
    pub table: u64,
    pub offset: u64,
    pub value: u64,
}

struct Bytes<'a> {
    bytes: &'a [u8],
    start: u64,
}

impl Bytes<'_> {
    fn stored(&self, base: u64, field: impl Field) -> Option<Stored> {
        let value = little_endian(self.bytes.get(base as usize..)?.get(field.bytes())?);
        Some(Stored { table: self.start, offset: base + field.bytes().start as u64, value })
    }
}

impl Source for Bytes<'_> {
    type Pointer = Stored;

    fn header(&self, field: HeaderField) -> Option<u64> {
        Some(self.stored(0, field)?.value)
    }

    fn image(&self) -> Option<Stored> {
        self.stored(0, HeaderField::Image)
    }

    fn number(&self, row: u64, field: RowField) -> Option<u64> {
        Some(self.pointer(row, field)?.value)
    }

    fn pointer(&self, row: u64, field: RowField) -> Option<Stored> {
        self.stored(HEADER_BYTES + row * ROW_BYTES, field)
    }

    fn names(&self, count: u64) -> Option<&[u8]> {
        self.bytes.get((HEADER_BYTES + count * ROW_BYTES) as usize..)
    }
}

/// Reads all tables of a section.
pub fn from_section(section: &Blob) -> Result<Vec<Table<Stored>>> {
    let contents = section.contents()?;
    let (mut tables, mut start) = (Vec::new(), 0);
    // A linker may pad between input sections.
    while let Some(padding) = contents[start..].iter().position(|&byte| byte != 0) {
        start += padding;
        let rest = Bytes { bytes: &contents[start..], start: start as u64 };
        let size = rest.header(HeaderField::Size).unwrap_or(0).max(HEADER_BYTES) as usize;
        let source = Bytes { bytes: &rest.bytes[..size.min(rest.bytes.len())], ..rest };
        let table = read(&source)
            .and_then(|table| if source.bytes.len() < size { Err("cut short") } else { Ok(table) });
        tables.push(
            table.map_err(|cause| section.damaged(start as u64, format!("registration table: {cause}")))?,
        );
        start += size;
    }
    Ok(tables)
}

/// The initialiser of a table's variable.
struct Constant<'c>(Value<'c>);

impl<'c> Source for Constant<'c> {
    type Pointer = Value<'c>;

    fn header(&self, field: HeaderField) -> Option<u64> {
        self.0.element(0)?.element(field.index())?.as_int()
    }

    /// The field is `sub (ptrtoint image), (ptrtoint table)`.
    fn image(&self) -> Option<Value<'c>> {
        self.0.element(0)?.element(HeaderField::Image.index())?.operand(0)?.operand(0)
    }

    fn number(&self, row: u64, field: RowField) -> Option<u64> {
        self.0.element(1)?.element(row as usize)?.element(field.index())?.as_int()
    }

    fn pointer(&self, row: u64, field: RowField) -> Option<Value<'c>> {
        let pointer = self.0.element(1)?.element(row as usize)?.element(field.index())?.without_casts();
        pointer.is_global().then_some(pointer)
    }

    fn names(&self, _: u64) -> Option<&[u8]> {
        Some(self.0.element(2)?.as_bytes().unwrap_or_default())
    }
}

/// The variables that are tables.
pub fn all_in_ir<'c>(ir: &Ir<'c>) -> Vec<Value<'c>> {
    ir.variables().filter(|variable| variable.section() == SECTION.as_bytes()).collect()
}

pub fn from_variable<'c>(ir: &Ir<'c>, variable: Value<'c>) -> Result<Table<Value<'c>>> {
    let table = variable.initializer().ok_or("no contents").and_then(|value| read(&Constant(value)));
    table.map_err(|cause| Diagnostic::new(format!("{}: registration table: {cause}", ir.name)).into())
}

pub fn from_ir<'c>(ir: &Ir<'c>) -> Result<Vec<Table<Value<'c>>>> {
    all_in_ir(ir).into_iter().map(|variable| from_variable(ir, variable)).collect()
}
