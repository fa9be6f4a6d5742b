//! Lowers the host's managed variables that fatlink's header marks.

use super::module::RuntimeModule;
use super::{Lowered, patch, speculation};
use crate::abi::inventory::{Entry, Kind};
use crate::abi::names::INITIAL_SUFFIX;
use crate::image::{Binding, Listing, Symbol, SymbolKind};
use crate::llvm::{Ir, Value, demangle};
use crate::lower::managed::{add_pointer, remove};
use crate::lower::redirect::redirect;
use crate::scan::Row;
use crate::support::error::{Diagnostic, Result};
use foldhash::HashMap;
use inkwell::module::Linkage;
use std::collections::BTreeMap;

/// Device code does not tell a variable's own. This is what GPU allocations have.
const UNKNOWN_ALIGNMENT: u32 = 256;

pub(super) fn lower_marked<'c>(
    ir: &Ir<'c>,
    variables: &[Value<'c>],
    Lowered { mut rows, mut pointers }: Lowered<'c>,
    module: &RuntimeModule,
    catalogue: &[Listing],
) -> Result<Lowered<'c>> {
    patch::set_addresses_at_run_time(ir, variables, module)?;
    if module.runtime.initialisation.is_some() {
        speculation::undo(ir, variables);
    }
    // cudart takes initial values from the image, and the host's copy could be gigabytes.
    let keeps_copy = module.runtime.needs_initial_values();
    let pairs: Vec<_> = variables.iter().map(|&variable| (variable, add_pointer(ir, variable))).collect();
    let pointer_of: HashMap<_, _> = pairs.iter().copied().collect();
    for row in &mut rows {
        let Some(&pointer) = pointer_of.get(&row.key) else { continue };
        if keeps_copy {
            take_initial_value(ir, row.key, &row.entry.name, catalogue)?;
            row.initial = Some(row.key);
        }
        row.key = pointer;
    }
    redirect(ir, &pairs);
    for (variable, pointer) in pairs {
        pointers.push(pointer);
        if !keeps_copy || !variable.is_defined() {
            remove(variable, pointer);
        }
    }
    Ok(Lowered { rows, pointers })
}

/// HIP's kernels reach a managed variable through a pointer that only its registration sets, but clang
/// gives the host no static or inline variable that host code never names. Defines those that `is_named`
/// does not know, and returns their rows.
pub fn add_unnamed_managed<'c>(
    ir: &Ir<'c>,
    catalogue: &[Listing],
    is_named: impl Fn(&str) -> bool,
) -> Vec<Row<'c>> {
    let symbols = catalogue.iter().flat_map(|listing| &listing.symbols);
    let unnamed: BTreeMap<_, _> =
        symbols.filter(|(name, symbol)| symbol.kind == SymbolKind::Managed && !is_named(name)).collect();
    let define = |(name, symbol): (&String, &Symbol)| {
        let linkage = if symbol.binding == Binding::Weak { Linkage::WeakODR } else { Linkage::Internal };
        let variable = ir.define(name, ir.int_type(8).array(symbol.size as usize).zero(), linkage);
        variable.global().set_alignment(UNKNOWN_ALIGNMENT);
        let entry = Entry { data: UNKNOWN_ALIGNMENT, ..Entry::new(name.clone(), Kind::Managed, symbol.size) };
        Row::new(entry, variable)
    };
    unnamed.into_iter().map(define).collect()
}

/// In HIP, a unit that knows another's `x` to be managed has a weak reference to `x.managed`. The
/// device link takes `x` without it for a plain use.
pub(super) fn mark_declarations<'c>(ir: &Ir<'c>, pointers: &[Value<'c>]) {
    let declared = pointers.iter().filter(|pointer| !pointer.is_defined() && !pointer.is_unused());
    let mark = |pointer: &Value<'c>| {
        let name = pointer.name_with(INITIAL_SUFFIX);
        let mark = ir.variable(&name).unwrap_or_else(|| ir.add_variable(&name, ir.int_type(8), 0));
        mark.global().set_linkage(Linkage::ExternalWeak);
        mark
    };
    ir.keep(&declared.map(mark).collect::<Vec<_>>());
}

/// The host's copy of a device variable is `undef`, but HIP's runtime initialises the variable from it.
fn take_initial_value<'c>(ir: &Ir<'c>, variable: Value<'c>, name: &str, catalogue: &[Listing]) -> Result<()> {
    let Some(bytes) = catalogue.iter().find_map(|listing| listing.symbols.get(name)?.initial.as_ref()) else {
        let message = format!(
            "{}: the device code does not give the initial value of managed variable `{}`",
            ir.name,
            demangle(name)
        );
        return Err(Diagnostic::new(message)
            .help("give device code that fatlink can read, and assign any address at run time, or declare this variable with clang's own __attribute__((managed))")
            .into());
    };
    let ty = variable.value_type();
    variable.set_initializer(if bytes.is_empty() {
        ty.zero()
    } else {
        ir.constant_with_bytes(ty, &bytes.contents()?)
    });
    Ok(())
}
