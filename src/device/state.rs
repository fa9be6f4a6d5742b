//! Finds the kernels that use their unit's own device variables, however indirectly.
//!
//! Without relocatable device code each unit has its own copy of every variable. Two units' instances
//! of one kernel template can then stand for each other only if they use none.

use super::ir;
use crate::image::{self, Format, INDIRECT_CALL, Image, Listing, SymbolKind};
use crate::llvm::{Ir, Value};
use crate::support::error::Result;
use foldhash::{HashMap, HashSet};
use inkwell::context::Context;

/// What compilers and their libraries define, other than under a name that no program can have.
const COMPILERS_PREFIXES: [&str; 7] =
    ["$", "_ZT", "__hip_cuid_", "__cudart_", "__oclc_", "__ocml", "__unnamed_"];
const BUILT_IN_VARIABLES: [&str; 5] = ["threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize"];

/// `sources` is the IR, PTX and objects that the images were made from. Linked code does not show which kernel
/// uses what, so for an architecture without a source every kernel counts, if there is any variable.
pub fn stateful_kernels(catalogue: &[Listing], sources: &[Image]) -> Result<HashSet<String>> {
    let mut stateful = HashSet::default();
    let mut traced = vec![false; sources.len()];
    for listing in catalogue {
        let is_variable = |kind| matches!(kind, SymbolKind::Variable | SymbolKind::Managed);
        let variables =
            listing.symbols.iter().filter(|(name, symbol)| is_variable(symbol.kind) && is_programs(name));
        let variables: Vec<_> = variables.map(|(name, _)| name.as_str()).collect();
        if variables.is_empty() {
            continue;
        }
        let suits = |source: &Image| source.arch.is_none() || source.arch == listing.arch;
        let own: Vec<_> = (0..sources.len()).filter(|&index| suits(&sources[index])).collect();
        if own.is_empty() {
            stateful.extend(listing.symbols.keys().cloned());
        } else if !own.iter().all(|&index| traced[index]) {
            let mut uses = Vec::new();
            for index in own {
                uses.extend(uses_in(&sources[index])?);
                traced[index] = true;
            }
            stateful.extend(users_of(&variables, &uses));
        }
    }
    Ok(stateful)
}

fn is_programs(variable: &str) -> bool {
    // PTX spells a dot as `_$_`.
    let is_generated = !variable.starts_with("_Z") && (variable.contains('.') || variable.contains("_$_"));
    !is_generated
        && !BUILT_IN_VARIABLES.contains(&variable)
        && !COMPILERS_PREFIXES.iter().any(|prefix| variable.starts_with(prefix))
}

/// All that leads to these variables, or to a call whose target is not known.
fn users_of(variables: &[&str], uses: &[(String, String)]) -> Vec<String> {
    let mut users: HashMap<&str, Vec<&str>> = HashMap::default();
    for (user, used) in uses {
        users.entry(used).or_default().push(user);
    }
    // A back end may have split a variable into `name.0`, `name.1` and so on.
    let stems = variables.iter().filter_map(|name| name.split(['.', '$']).next());
    let mut pending: Vec<_> = stems.chain(variables.iter().copied()).chain([INDIRECT_CALL]).collect();
    let mut found = Vec::new();
    while let Some(used) = pending.pop() {
        for user in users.remove(used).unwrap_or_default() {
            found.push(user.to_owned());
            pending.push(user);
        }
    }
    found
}

/// Pairs of a definition and a symbol that it uses.
fn uses_in(source: &Image) -> Result<Vec<(String, String)>> {
    if source.format != Format::Ir {
        return image::uses(source);
    }
    let context = Context::create();
    let (ir, ..) = ir::load(&context, &source.contents()?.renamed(source.file()))?;
    Ok(uses_in_ir(&ir))
}

fn uses_in_ir(ir: &Ir<'_>) -> Vec<(String, String)> {
    let name = |value: Value<'_>| if value.is_global() { value } else { value.function() }.name();
    let mut uses = Vec::new();
    for global in ir.globals().filter(|global| !global.name_starts_with("llvm.")) {
        let users: HashSet<_> = global.outer_users().into_iter().map(name).collect();
        uses.extend(users.into_iter().map(|user| (user, name(global))));
    }
    for call in ir.functions().flat_map(Value::instructions) {
        if let Some(text) = call.inline_assembly() {
            let text = String::from_utf8_lossy(text);
            let words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
            uses.extend(
                words.filter(|word| ir.variable(word).is_some()).map(|word| (name(call), word.to_owned())),
            );
        } else if call.callee().is_some_and(|callee| !callee.without_casts().is_global()) {
            uses.push((name(call), INDIRECT_CALL.to_owned()));
        }
    }
    uses
}
