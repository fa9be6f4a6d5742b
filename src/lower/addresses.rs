//! Finds the initialisers that hold a variable's address.

use crate::abi::names::USED_EXTERNAL;
use crate::llvm::{Ir, Value};
use foldhash::HashSet;

/// Whether a global lists others only so that they are not removed.
pub fn only_keeps_alive(global: Value<'_>) -> bool {
    global.is_global()
        && [b"llvm.", USED_EXTERNAL.as_bytes()].iter().any(|name| global.name_bytes().starts_with(name))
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
