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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::blob::Blob;
    use inkwell::context::Context;

    /// The part of each global, in a module of `count` empty functions and then `rest`.
    fn owners(count: usize, rest: &str) -> Option<HashMap<String, usize>> {
        let functions: String = (0..count).map(|n| format!("define void @f{n}() {{ ret void }}\n")).collect();
        let context = Context::create();
        let ir = Ir::parse(&context, &Blob::new("test.ll", (functions + rest).into_bytes())).unwrap();
        let plan = plan(&ir, &Codegen::default())?;
        Some(ir.globals().map(Value::name).zip(plan.owners).collect())
    }

    #[test]
    fn a_small_module_is_not_split() {
        assert!(owners(10, "").is_none());
    }

    #[test]
    fn parts_are_even_runs_of_functions() {
        let owners = owners(1000, "").unwrap();
        (0..1000).for_each(|n| assert_eq!(owners[&format!("f{n}")], n / 250));
    }

    #[test]
    fn an_alias_goes_with_its_function_and_data_stays_first() {
        let owners = owners(100, "@v = global ptr @f99\n@a = alias void (), ptr @f99").unwrap();
        assert_eq!([owners["f99"], owners["a"], owners["v"]], [1, 1, 0]);
    }

    #[test]
    fn a_function_stays_with_the_data_that_is_tied_to_it() {
        let tied = "@v = global i8 0, !associated !0\n!0 = !{ptr @f99}";
        assert_eq!(owners(100, tied).unwrap()["f99"], 0);
    }

    #[test]
    fn assembly_that_may_define_a_symbol_prevents_the_split() {
        assert!(owners(100, r#"module asm ".globl x""#).is_some());
        assert!(owners(100, r#"module asm "x: nop""#).is_none());
        assert!(owners(100, r#"define void @g() { call void asm "x: nop", ""() ret void }"#).is_none());
    }
}
