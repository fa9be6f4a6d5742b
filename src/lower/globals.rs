//! Looks through a compiler's generated globals, and erases them.

use crate::llvm::Value;
use foldhash::HashSet;

/// Whether a global has this name, apart from the number that linking adds.
pub fn is_named(global: Value<'_>, name: &str) -> bool {
    global.name_bytes().strip_prefix(name.as_bytes()).is_some_and(|rest| rest.is_empty() || rest[0] == b'.')
}

/// The local functions and variables that a global leads to, and the declarations that they use.
pub fn reachable<'c>(root: Value<'c>, follow: impl Fn(Value<'c>) -> bool) -> Vec<Value<'c>> {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    let mut seen = foldhash::HashSet::default();
    while let Some(value) = pending.pop() {
        if !value.is_constant() || value.operand_count() == 0 && !value.is_global() || !seen.insert(value) {
            continue;
        }
        if value.is_global() {
            found.push(value);
            if value != root && !follow(value) {
                continue;
            }
        }
        if value.is_function() {
            pending.extend(value.instructions().flat_map(Value::operands));
        } else {
            pending.extend(value.operands());
        }
    }
    found
}

/// The text of a variable that holds a C string.
pub fn c_string(variable: Value<'_>) -> Option<&[u8]> {
    let bytes = without_red_zone(variable.without_casts())?.as_bytes()?;
    Some(std::ffi::CStr::from_bytes_until_nul(bytes).ok()?.to_bytes())
}

/// A variable's initial value without the red zone that AddressSanitizer appends.
pub fn without_red_zone(variable: Value<'_>) -> Option<Value<'_>> {
    let value = variable.initializer()?;
    let is_padded = value.is_aggregate()
        && value.operand_count() == 2
        && variable.global().get_alignment() >= 32
        && value.operand(1).is_some_and(|zone| zone.is_zero() && zone.element(0).is_some());
    if is_padded { value.operand(0) } else { Some(value) }
}

/// Erases the roots and what only they use, as far as `may_erase` allows. Returns what is still used.
pub fn erase_unused<'c>(roots: &[Value<'c>], may_erase: impl Fn(Value<'c>) -> bool) -> Vec<Value<'c>> {
    let mut seen: HashSet<_> = HashSet::default();
    let mut globals: Vec<_> = roots.iter().copied().filter(|&root| seen.insert(root)).collect();
    for root in globals.clone() {
        globals.extend(
            reachable(root, &may_erase)
                .into_iter()
                .filter(|&global| may_erase(global) && seen.insert(global)),
        );
    }
    loop {
        let count = globals.len();
        globals.retain(|&global| {
            let is_unused = global.is_unused();
            if is_unused {
                global.erase();
            }
            !is_unused
        });
        if globals.len() == count {
            return globals;
        }
    }
}
