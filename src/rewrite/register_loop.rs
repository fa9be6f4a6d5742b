//! The loop that registers a table's rows.

use super::table::struct_of;
use crate::inventory::Kind;
use crate::llvm::{Code, Ir, Value};
use crate::runtime::{Argument, Runtime};
use crate::table::{Field, HEADER_BYTES, Header, Row};
use std::collections::BTreeSet;

/// What the tables hold. The loop handles no more, so it names no runtime function in vain.
#[derive(Default)]
pub struct Needs {
    pub kinds: BTreeSet<Kind>,
    pub once: bool,
    pub conditions: bool,
    /// Either all rows of an output are indirect, or none.
    pub indirect: bool,
}

impl Needs {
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
///     if (row->flags & IF_DIFFERENT && row->key == row->initial) continue;
///     if (row->flags & IF_OWNED && *(void **)row->initial != row->once) continue;
///     const char *name = (const char *)table + row->name;
///     if (row->kind == KERNEL) __cudaRegisterFunction(handle, row->key, name, name, -1, 0, 0, 0, 0, 0);
///     if (row->kind == VARIABLE) ...
///   }
/// }
/// ```
pub fn add<'c>(ir: &Ir<'c>, runtime: &Runtime, needs: &Needs) -> Value<'c> {
    let code = Code::new_function(
        ir,
        &runtime.symbol("register_globals"),
        ir.void().function(&[ir.ptr(), ir.ptr()]),
    );
    let [handle, table] = code.function().parameters()[..] else { unreachable!("it has two parameters") };
    handle.set_name("handle");
    table.set_name("table");
    let (byte, row_type) = (ir.int_type(8), struct_of::<Row>(ir));
    let count = code.load_field(struct_of::<Header>(ir), table, Header::Count.index(), "count");
    let rows = code.index(byte, table, ir.int(64, HEADER_BYTES));

    code.repeat(code.resize(count, 64), |index| {
        let row = code.index(row_type, rows, index);
        let field = |field: Row, name: &str| code.load_field(row_type, row, field.index(), name);
        let key = field(Row::Key, "key");
        let address = |direct: &dyn Fn() -> Value<'c>, offset: Row| {
            if needs.indirect {
                code.load_pointer(code.index(byte, key, field(offset, "at")))
            } else {
                direct()
            }
        };
        let has = |mask| code.is_set(code.and(field(Row::Flags, "flags"), ir.int(8, mask)));
        let flag = |mask| code.resize(has(mask), 32);
        let register = || {
            let name = code.index(byte, table, field(Row::Name, "name"));
            let argument = |argument: &Argument| match *argument {
                Argument::Handle => handle,
                Argument::Key => address(&|| key, Row::KeyAt),
                Argument::Initial => address(&|| field(Row::Initial, "initial"), Row::InitialAt),
                Argument::Name => name,
                Argument::Size => field(Row::Size, "size"),
                Argument::Data => field(Row::Data, "data"),
                Argument::Constant => flag(Row::CONSTANT),
                Argument::Normalised => flag(Row::NORMALISED),
                Argument::Int(value) => ir.int(32, u64::from(value.cast_unsigned())),
                Argument::Null => ir.null(),
            };
            for call in runtime.calls.iter().filter(|call| needs.kinds.contains(&call.kind)) {
                let is_this_kind = code.equals(field(Row::Kind, "kind"), ir.int(8, call.kind as u64));
                code.when(is_this_kind, &call.kind.noun().replace(' ', "."), || {
                    code.call_named(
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
            let operand = field(Row::Initial, "operand");
            let is_due =
                code.value_when(has(Row::IF_DIFFERENT), "twin", ir.int(1, 1), || code.differs(key, operand));
            let is_due = code.value_when(has(Row::IF_OWNED), "public", is_due, || {
                code.equals(code.load_pointer(operand), field(Row::Once, "once"))
            });
            code.when(is_due, "due", register);
        };
        let register_once = || {
            if !needs.once {
                return register();
            }
            let once = field(Row::Once, "once");
            let is_done = code.value_when(code.is_set(once), "shared", ir.int(8, 0), || {
                let is_done = code.load(byte, once);
                code.store(ir.int(8, 1), once);
                is_done
            });
            code.when(code.is_zero(is_done), "first", register_if_due);
        };
        if needs.indirect { code.when(code.is_set(key), "linked", register_once) } else { register_once() }
    });
    code.finish()
}
