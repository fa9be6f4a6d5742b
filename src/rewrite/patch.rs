//! Globals whose initialiser holds the address of a managed variable, which is known only at run time.
//!
//! ```c
//! int *const third = &slots[2];  // becomes
//! int *third;
//! static void __fatlink_patch_ctor(void) { third = &slots[2]; }
//! ```

use crate::error::{Diagnostic, Result};
use crate::llvm::{Code, Ir, Value, demangle};
use foldhash::HashSet;

pub const CONSTRUCTOR: &str = "__fatlink_patch_ctor";

/// Whether a global lists others only so that they are not removed.
pub fn only_keeps_alive(global: Value<'_>) -> bool {
    global.is_global()
        && [&b"llvm."[..], b"__clang_gpu_used_external"]
            .iter()
            .any(|name| global.name_bytes().starts_with(name))
}

/// The globals that hold one of these addresses, and the constants through which they do.
pub fn holders<'c>(ir: &Ir<'c>, variables: &[Value<'c>]) -> (Vec<Value<'c>>, HashSet<Value<'c>>) {
    let (mut pending, mut tainted) = (variables.to_vec(), variables.iter().copied().collect::<HashSet<_>>());
    let mut holders = HashSet::default();
    while let Some(value) = pending.pop() {
        for user in value.users().into_iter().filter(|user| user.is_constant()) {
            if user.is_global() {
                holders.insert(user);
            } else if tainted.insert(user) {
                pending.push(user);
            }
        }
    }
    (ir.globals().filter(|&global| holders.contains(&global) && !only_keeps_alive(global)).collect(), tainted)
}

pub fn move_addresses_to_startup<'c>(ir: &Ir<'c>, variables: &[Value<'c>], priority: u16) -> Result<()> {
    if variables.is_empty() {
        return Ok(());
    }
    let (holders, tainted) = holders(ir, variables);
    let mut stores = Vec::new();
    for holder in holders {
        let refuse = |what: &str, help: &str| {
            Err(Diagnostic::new(format!("{}: `{}` {what}", ir.name, demangle(&holder.name())))
                .help(help)
                .into())
        };
        let Some(value) = holder.initializer() else {
            return refuse(
                "is an alias of a managed variable, which has no fixed address",
                "use a reference or a pointer",
            );
        };
        if holder.global().is_thread_local() {
            return refuse(
                "is thread_local, and its initialiser holds the address of a managed variable",
                "assign the address at run time",
            );
        }
        holder.global().set_constant(false);
        if !holder.is_defined() {
            holder.remove_definition();
            continue;
        }
        if holder.is_local() {
            holder.set_comdat(None);
        }
        holder.set_initializer(without_addresses(ir, value, 0, &tainted, &mut |offset, value| {
            stores.push((holder, offset, value))
        }));
    }
    if !stores.is_empty() {
        let code = Code::new_function(ir, CONSTRUCTOR, ir.void().function(&[]));
        stores
            .into_iter()
            .for_each(|(holder, offset, value)| code.store_unaligned(value, ir.address(holder, offset)));
        ir.add_constructor(priority, code.finish());
    }
    Ok(())
}

/// Zeroes the parts of a constant that depend on an address, and hands each to `removed`.
fn without_addresses<'c>(
    ir: &Ir<'c>,
    value: Value<'c>,
    offset: u64,
    tainted: &HashSet<Value<'c>>,
    removed: &mut dyn FnMut(u64, Value<'c>),
) -> Value<'c> {
    if !tainted.contains(&value) {
        return value;
    }
    if !value.is_aggregate() {
        removed(offset, value);
        return value.ty().zero();
    }
    let elements = value.operands().enumerate().map(|(index, element)| {
        without_addresses(ir, element, offset + ir.offset_of(value.ty(), index), tainted, removed)
    });
    value.with_elements(&elements.collect::<Vec<_>>())
}
