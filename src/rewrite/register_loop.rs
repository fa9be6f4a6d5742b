//! The loop that registers a table's rows.

use crate::abi::inventory::Kind;
use crate::abi::runtime::{Argument, Runtime};
use crate::abi::table::layout::{self, Field, HEADER_BYTES, HeaderField, RowField};
use crate::llvm::{Builder, Ir, Value};
use crate::scan::Row;
use std::collections::BTreeSet;

/// What the tables hold. The loop handles no more, so it names no runtime function in vain.
#[derive(Default)]
pub struct Needs {
    kinds: BTreeSet<Kind>,
    once: bool,
    conditions: bool,
    /// Either all rows of an output are indirect, or none.
    indirect: bool,
}

impl Needs {
    pub fn include(&mut self, row: &Row<'_>) {
        self.kinds.insert(row.entry.kind);
        self.once |= row.once.is_some();
        self.conditions |= row.condition.is_some();
        self.indirect |= row.indirect.is_some();
    }

    pub fn and(mut self, other: &Self) -> Self {
        self.kinds.extend(&other.kinds);
        self.once |= other.once;
        self.conditions |= other.conditions;
        self.indirect |= other.indirect;
        self
    }
}

/// ```c
/// static void __cuda_register_globals(void **handle, const Table *table) {
///   for (const Row *row = table->rows; row < table->rows + table->count; row++) {
///     if (row->once) { if (*row->once) continue; *row->once = 1; }
///     if (row->flags & IF_DIFFERENT && row->key == row->operand) continue;
///     if (row->flags & IF_OWNED && *(void **)row->operand != row->once) continue;
///     const char *name = (const char *)table + row->name;
///     if (row->kind == KERNEL) __cudaRegisterFunction(handle, row->key, name, name, -1, 0, 0, 0, 0, 0);
///     if (row->kind == VARIABLE) ...
///   }
/// }
/// ```
pub fn add<'c>(ir: &Ir<'c>, runtime: &Runtime, needs: &Needs) -> Value<'c> {
    let builder = Builder::new_function(
        ir,
        &runtime.symbol("register_globals"),
        ir.void().function(&[ir.ptr(), ir.ptr()]),
    );
    let [handle, table] = builder.function().parameters()[..] else { unreachable!("it has two parameters") };
    handle.set_name("handle");
    table.set_name("table");
    let (byte, row_type) = (ir.int_type(8), RowField::struct_type(ir));
    let count = builder.load_field(HeaderField::struct_type(ir), table, HeaderField::Count.index(), "count");
    let rows = builder.index(byte, table, ir.int(64, HEADER_BYTES));

    builder.repeat(builder.resize(count, 64), |index| {
        let row = builder.index(row_type, rows, index);
        let field = |field: RowField, name: &str| builder.load_field(row_type, row, field.index(), name);
        let key = field(RowField::Key, "key");
        let address = |direct: &dyn Fn() -> Value<'c>, offset: RowField| {
            if needs.indirect {
                builder.load_pointer(builder.index(byte, key, field(offset, "at")))
            } else {
                direct()
            }
        };
        let has = |mask| builder.is_set(builder.and(field(RowField::Flags, "flags"), ir.int(8, mask)));
        let flag = |mask| builder.resize(has(mask), 32);
        let register = || {
            let name = builder.index(byte, table, field(RowField::Name, "name"));
            let argument = |argument: &Argument| match *argument {
                Argument::Handle => handle,
                Argument::Key => address(&|| key, RowField::KeyAt),
                Argument::Initial => address(&|| field(RowField::Operand, "initial"), RowField::InitialAt),
                Argument::Name => name,
                Argument::Size => field(RowField::Size, "size"),
                Argument::Data => field(RowField::Data, "data"),
                Argument::Constant => flag(layout::CONSTANT),
                Argument::Normalised => flag(layout::NORMALISED),
                Argument::Int(value) => ir.int(32, u64::from(value.cast_unsigned())),
                Argument::Null => ir.null(),
            };
            for call in runtime.calls.iter().filter(|call| needs.kinds.contains(&call.kind)) {
                let is_this_kind = builder.equals(field(RowField::Kind, "kind"), ir.int(8, call.kind as u64));
                builder.when(is_this_kind, &call.kind.noun().replace(' ', "."), || {
                    builder.call_named(
                        ir.void(),
                        call.function,
                        &call.arguments.iter().map(argument).collect::<Vec<_>>(),
                    );
                });
            }
        };
        let register_if_due = || {
            if !needs.conditions {
                return register();
            }
            let operand = field(RowField::Operand, "operand");
            let is_due = builder.value_when(has(layout::IF_DIFFERENT), "twin", ir.int(1, 1), || {
                builder.differs(key, operand)
            });
            let is_due = builder.value_when(has(layout::IF_OWNED), "public", is_due, || {
                builder.equals(builder.load_pointer(operand), field(RowField::Once, "once"))
            });
            builder.when(is_due, "due", register);
        };
        let register_once = || {
            if !needs.once {
                return register();
            }
            let once = field(RowField::Once, "once");
            let is_done = builder.value_when(builder.is_set(once), "shared", ir.int(8, 0), || {
                let is_done = builder.load(byte, once);
                builder.store(ir.int(8, 1), once);
                is_done
            });
            builder.when(builder.is_zero(is_done), "first", register_if_due);
        };
        if needs.indirect {
            builder.when(builder.is_set(key), "linked", register_once)
        } else {
            register_once()
        }
    });
    builder.finish()
}
