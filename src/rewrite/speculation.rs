//! Takes back the optimiser's speculation on managed variables.
//!
//! To the compiler a shadow is an ordinary global, which it may read where the program does not: it
//! turns `use_gpu ? limit : other` into two loads and a `select`. But an access starts the driver, and
//! stops a program that has no GPU. So such a `select` becomes a branch again.

use crate::llvm::{Builder, Ir, Value};
use foldhash::HashSet;

const CONDITION: usize = 0;
const IF_TRUE: usize = 1;
const IF_FALSE: usize = 2;

pub fn undo<'c>(ir: &Ir<'c>, variables: &[Value<'c>]) {
    variables.iter().for_each(|variable| variable.expand_constant_users());
    let (mut derived, mut pending) = (variables.iter().copied().collect::<HashSet<_>>(), variables.to_vec());
    while let Some(value) = pending.pop() {
        pending.extend(value.users().into_iter().filter(|&user| is_movable(user) && derived.insert(user)));
    }
    let is_suspect = |value: &Value<'c>| value.is_select() && derived.contains(value);
    let functions: HashSet<_> = derived.iter().copied().filter(is_suspect).map(Value::function).collect();
    let selects: Vec<_> = ir
        .functions()
        .filter(|function| functions.contains(function))
        .flat_map(Value::instructions)
        .filter(is_suspect)
        .collect();
    let variables: HashSet<_> = variables.iter().collect();
    let is_variable = |value: Value<'c>| variables.contains(&value);

    // Last first: an outer select takes the inner ones along into its branch.
    for select in selects.into_iter().rev() {
        let operands: Vec<_> = select.operands().collect();
        let slices = [IF_TRUE, IF_FALSE].map(|arm| (arm, only_for(select, arm)));
        for (arm, slice) in slices.into_iter().filter(|_| operands[CONDITION].ty() == ir.int_type(1)) {
            if is_variable(operands[arm])
                || slice.iter().flat_map(|instruction| instruction.operands()).any(is_variable)
            {
                let builder = Builder::before(ir, select);
                let is_chosen =
                    builder.equals(builder.freeze(operands[CONDITION]), ir.int(1, (arm == IF_TRUE).into()));
                // The select stays, so that the other arm can be treated alike.
                let value = Builder::insert_choice(ir, select, is_chosen, select.ty().zero(), |builder| {
                    slice.iter().rev().for_each(|&instruction| builder.take(instruction));
                    operands[arm]
                });
                select.set_operand(arm, value);
            }
        }
    }
}

/// What an optimiser may have run ahead of time: arithmetic, addresses and plain loads.
fn is_movable(value: Value<'_>) -> bool {
    let is_computation =
        value.is_instruction() && value.operand_count() > 0 && !value.is_phi() && !value.is_alloca();
    is_computation
        && !value.has_side_effects()
        && value.block().terminator() != Some(value)
        && !value.is_landing_pad()
}

/// The instructions that exist only to compute one arm, and that can wait until the select; last first.
fn only_for(select: Value<'_>, arm: usize) -> Vec<Value<'_>> {
    let value = select.operand(arm).expect("a select has two arms");
    if select.operands().filter(|&operand| operand == value).count() > 1 {
        return Vec::new();
    }
    let in_block = |value: &Value<'_>| value.is_instruction() && value.block() == select.block();
    let (mut slice, mut members) = (Vec::new(), HashSet::from_iter([select]));
    let mut wanted: HashSet<_> = [value].into_iter().filter(in_block).collect();
    let (mut current, mut memory_may_change) = (select, false);
    while let Some(instruction) = current.previous_instruction().filter(|_| !wanted.is_empty()) {
        let is_private = || {
            instruction
                .users()
                .iter()
                .all(|user| members.contains(user) && (*user != select || instruction == value))
        };
        if wanted.remove(&instruction)
            && is_movable(instruction)
            && !(memory_may_change && instruction.reads_memory())
            && is_private()
        {
            slice.push(instruction);
            members.insert(instruction);
            wanted.extend(instruction.operands().filter(in_block));
        }
        memory_may_change |= instruction.has_side_effects();
        current = instruction;
    }
    slice
}
