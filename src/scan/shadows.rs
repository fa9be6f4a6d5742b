//! The host shadows of clang's `__device__` and `__constant__` variables.
//!
//! Without `-fgpu-rdc` a shadow is only a global that is `undef`. So is a file-scope `__shared__`
//! variable, and a host variable that is `loader_uninitialized`. The image tells them apart.

use super::{Row, Rows, Scan, entry_named_as};
use crate::abi::inventory::{Entry, Kind};
use crate::abi::names::INITIAL_SUFFIX;
use crate::image::{Binding, Listing, Symbol, SymbolKind};
use crate::llvm::{Ir, Value};
use crate::lower::globals::without_red_zone;
use crate::support::error::Result;

/// The runtime's functions that take a variable, and at which argument. They are matched as parts of
/// a name, so as to cover the templates that wrap them; the first match counts.
const SYMBOL_CALLS: &[(&str, usize)] = &[
    ("GraphAddMemcpyNodeToSymbol", 4),
    ("GraphAddMemcpyNodeFromSymbol", 5),
    ("GraphExecMemcpyNodeSetParamsToSymbol", 2),
    ("GraphExecMemcpyNodeSetParamsFromSymbol", 3),
    ("GraphMemcpyNodeSetParamsToSymbol", 1),
    ("GraphMemcpyNodeSetParamsFromSymbol", 2),
    ("MemcpyToSymbol", 0),
    ("MemcpyFromSymbol", 1),
    ("GetSymbol", 1),
];

pub struct Candidate<'c> {
    pub variable: Value<'c>,
    size: u64,
    /// Whether the program hands it to the runtime as a device variable.
    is_certain: bool,
}

impl Candidate<'_> {
    fn is_used(&self) -> bool {
        self.variable.outer_users().iter().any(|user| !user.name_starts_with("llvm."))
    }

    /// Whether it is a shadow as far as the host side alone can say. Host code cannot use a
    /// `__shared__` variable, and clang makes every shadow internal.
    pub fn is_evident(&self) -> bool {
        self.is_certain || self.variable.is_local() && !self.variable.global().is_constant() && self.is_used()
    }
}

pub fn candidates<'c>(ir: &Ir<'c>, rows: &Rows<'c>) -> Vec<Candidate<'c>> {
    let candidate = |variable: Value<'c>| {
        let value = without_red_zone(variable).filter(|value| value.is_undef() && variable.is_defined())?;
        let is_taken = rows.has(variable) || variable.name_bytes().ends_with(INITIAL_SUFFIX.as_bytes());
        let (size, is_certain) = (ir.size_of(value.ty()), reaches_symbol_call(variable));
        // A constant of an empty class, such as `thrust::device`, is `undef` too.
        let is_empty_constant = variable.global().is_constant() && value.ty().is_struct() && size <= 1;
        let is_possible =
            !is_empty_constant && !variable.global().is_thread_local() && !variable.name_bytes().is_empty();
        (!is_taken && (is_certain || is_possible)).then_some(Candidate { variable, size, is_certain })
    };
    ir.variables().filter_map(candidate).collect()
}

fn reaches_symbol_call(variable: Value<'_>) -> bool {
    variable.users().into_iter().any(|user| {
        let Some(name) = user.callee().map(Value::name) else { return false };
        let is_call_of =
            |call: &str| ["cuda", "hip"].iter().any(|runtime| name.contains(&format!("{runtime}{call}")));
        name.contains("Symbol")
            && SYMBOL_CALLS
                .iter()
                .find(|(call, _)| is_call_of(call))
                .is_some_and(|&(_, index)| user.operand(index) == Some(variable))
    })
}

/// clang registers every variable that it has instantiated, while the device side drops those that
/// nothing uses.
pub fn is_dropped<'c>(row: &Row<'c>, scan: &Scan<'c>, catalogue: &[Listing]) -> bool {
    let is_part_of_registration = |user: Value<'c>| {
        if user.is_instruction() {
            return scan.runtime.is_some_and(|runtime| user.function().name_starts_with(runtime.prefix));
        }
        !user.is_variable() || user.name_starts_with("llvm.") || scan.earlier.globals.contains(&user)
    };
    row.entry.kind == Kind::Variable
        && row.key.is_local()
        && !catalogue.is_empty()
        && catalogue.iter().all(|listing| !listing.symbols.contains_key(&row.entry.name))
        && row.key.outer_users().into_iter().all(is_part_of_registration)
}

pub fn identify<'c>(
    ir: &Ir<'c>,
    candidates: &[Candidate<'c>],
    catalogue: &[Listing],
    rows: &mut Rows<'c>,
) -> Result<()> {
    for candidate in candidates {
        let &Candidate { variable, size, is_certain } = candidate;
        let name = variable.name();
        // clang leaves a static that the host never names local to the device, and unregistered.
        let symbol = catalogue
            .iter()
            .filter_map(|listing| listing.symbols.get(&*name))
            .filter(|symbol| matches!(symbol.kind, SymbolKind::Variable | SymbolKind::Managed))
            .find(|symbol| symbol.binding != Binding::Local || candidate.is_used());
        if is_certain || symbol.is_some() {
            // clang places a `const __device__` variable in constant memory too, but keeps it local there.
            let is_only_const =
                |symbol: &&Symbol| variable.global().is_constant() && symbol.binding == Binding::Local;
            let constant = symbol.filter(|symbol| !is_only_const(symbol)).and_then(|symbol| symbol.constant);
            rows.add(Row::new(
                Entry { constant, ..entry_named_as(ir, variable, Kind::Variable, size)? },
                variable,
            ));
        }
    }
    Ok(())
}
