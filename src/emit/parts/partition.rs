//! Decides which part of a large module generates each global.
//!
//! The plan depends on the module alone, so the output is the same for any number of jobs. Parts are
//! runs of functions in the module's order, which keeps LLVM's layout. Data stays in the first part,
//! so that constructors and other tables that the linker strings together keep their order.

use crate::llvm::{Comdat, Ir, Value};
use crate::options::Codegen;
use foldhash::{HashMap, HashSet};

/// Costs are in instructions.
const FUNCTION_COST: usize = 20;
const VARIABLE_COST: usize = 1;

/// The least cost for each number of parts. Every part reads the module's globals and sets up a code
/// generator again. A power of two keeps all of 2, 4 or 8 cores busy to the end.
const PARTS_FROM: &[(usize, usize)] = &[(1_000, 2), (20_000, 4), (80_000, 8)];
/// Here every part also repeats the types and variables.
const PARTS_WITH_DEBUG_INFO_FROM: &[(usize, usize)] = &[(20_000, 2), (200_000, 4)];

pub struct Plan {
    pub parts: usize,
    /// For each of [`Ir::globals`].
    pub owners: Vec<usize>,
}

/// What must be generated in one part.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cluster<'c> {
    Comdat(Comdat),
    Single(Value<'c>),
}

/// `None` if the module is too small to split, or cannot be split safely.
pub fn plan(ir: &Ir<'_>, codegen: &Codegen) -> Option<Plan> {
    let costs: Vec<_> = ir.globals().map(|global| (global, cost(global))).collect();
    let total: usize = costs.iter().map(|(_, cost)| cost).sum();
    let steps =
        if ir.named_metadata("llvm.dbg.cu").is_empty() { PARTS_FROM } else { PARTS_WITH_DEBUG_INFO_FROM };
    let &(_, parts) = steps.iter().rfind(|&&(least, _)| total >= least).filter(|_| can_split(ir, codegen))?;

    let pinned: HashSet<_> = tied_to_data(ir).into_iter().map(|global| cluster(ir, global)).collect();
    let mut movable = HashMap::default();
    let mut order = Vec::new();
    for &(function, cost) in costs.iter().filter(|(global, _)| global.is_function() && global.is_defined()) {
        let cluster = cluster(ir, function);
        if !pinned.contains(&cluster) {
            *movable.entry(cluster).or_insert_with(|| {
                order.push(cluster);
                0
            }) += cost;
        }
    }
    let mut assigned = total - movable.values().sum::<usize>();
    let mut owners = HashMap::default();
    for cluster in order {
        owners.insert(cluster, (assigned + movable[&cluster] / 2) * parts / total);
        assigned += movable[&cluster];
    }
    let owner = |global| owners.get(&cluster(ir, global)).copied().unwrap_or(0);
    Some(Plan { parts, owners: ir.globals().map(owner).collect() })
}

fn cost(global: Value<'_>) -> usize {
    match global.is_defined() {
        true if global.is_function() => FUNCTION_COST + global.instruction_count(),
        true => VARIABLE_COST,
        false => 0,
    }
}

fn cluster<'c>(ir: &Ir<'c>, global: Value<'c>) -> Cluster<'c> {
    let object = ir.object_behind(global).unwrap_or(global);
    object.comdat().map_or(Cluster::Single(object), Cluster::Comdat)
}

/// LLVM leaves out a constructor whose key is defined elsewhere, and `!associated` needs its target's section.
pub fn tied_to_data<'c>(ir: &Ir<'c>) -> Vec<Value<'c>> {
    let entries = ["llvm.global_ctors", "llvm.global_dtors"].into_iter().flat_map(|list| ir.list(list));
    let keys = entries.filter_map(|entry| entry.element(2));
    let associated = ir.globals().filter_map(|global| Some([global, global.associated()?])).flatten();
    keys.chain(associated).map(Value::without_casts).filter(|value| value.is_global()).collect()
}

fn can_split(ir: &Ir<'_>, codegen: &Codegen) -> bool {
    // libstdc++'s <iostream> has such a line.
    let only_declares = |line: &str| line.strip_prefix(".globl ").is_some_and(|name| !name.contains(';'));
    codegen.split_dwarf.is_none()
        && codegen.debug_compression.is_none()
        && !ir.has_ifuncs()
        && String::from_utf8_lossy(ir.module_assembly()).lines().all(only_declares)
        && ir
            .globals()
            .all(|global| ir.object_behind(global).is_some() && !ir.is_reached_by_local_alias(global))
        && ir.functions().all(stands_alone)
}

/// Whether no other function can depend on a label, symbol or macro within this one.
fn stands_alone(function: Value<'_>) -> bool {
    let may_define = |text: &[u8]| text.iter().any(|byte| b".:=".contains(byte));
    !function.blocks().any(|block| block.has_address_taken())
        && !function.instructions().filter_map(Value::inline_assembly).any(may_define)
}
