//! Tells whether NVPTX IR was compiled with `-ffp-contract=fast`, CUDA's default.
//!
//! That is an option of the back end, which then fuses every multiply and add, also in libdevice. IR
//! does not record it. What shows is the `contract` flag on each of the user's own operations, but a
//! pragma sets that flag too, and libdevice's inlined operations never have it. So the option is
//! used only if the arithmetic without the flag is all libdevice's. Otherwise the flags alone decide,
//! which honours every pragma and at worst changes the last bit of a library function's result.

use crate::llvm::{Ir, Value};
use foldhash::HashSet;

pub fn is_module_wide(ir: &Ir<'_>) -> bool {
    let instructions = || ir.functions().flat_map(Value::instructions);
    // clang emits this intrinsic only under `contract(on)`.
    let has_contract_on = ir.functions().any(|function| function.name_starts_with("llvm.fmuladd."));
    if has_contract_on || !instructions().any(Value::allows_contraction) {
        return false;
    }
    let library_values = library_values(instructions());
    !instructions().any(|instruction| is_protected_product(instruction, &library_values))
}

/// What libdevice computes from its intrinsics and bit patterns, up to memory or a flagged operation.
fn library_values<'c>(instructions: impl Iterator<Item = Value<'c>>) -> HashSet<Value<'c>> {
    let mut pending: Vec<_> =
        instructions.filter(|&instruction| is_typical_of_library(instruction)).collect();
    let mut values: HashSet<_> = pending.iter().copied().collect();
    while let Some(value) = pending.pop() {
        for user in value.users() {
            if !user.is_load() && !user.allows_contraction() && values.insert(user) {
                pending.push(user);
            }
        }
    }
    values
}

fn is_typical_of_library(instruction: Value<'_>) -> bool {
    let is_intrinsic = |callee: Value<'_>| {
        let name = callee.name_bytes();
        name.starts_with(b"llvm.fma.")
            || name.starts_with(b"llvm.nvvm.") && !name.starts_with(b"llvm.nvvm.shfl")
    };
    instruction.ty().is_float()
        && !instruction.allows_contraction()
        && (instruction.is_bit_cast() || instruction.callee().is_some_and(is_intrinsic))
}

/// Whether this is a product that the user's code keeps from being fused.
fn is_protected_product<'c>(product: Value<'c>, library_values: &HashSet<Value<'c>>) -> bool {
    if !product.is_float_product() || is_parity_test(product) {
        return false;
    }
    let is_users = |operand: &Value<'c>| {
        !operand.is_constant() && !library_values.contains(operand) && !is_parity_test(*operand)
    };
    let mut sums = product.users();
    sums.retain(|user| user.is_float_sum());
    let adds_users_value = |sum: &Value<'c>| {
        !sum.allows_contraction() && sum.operands().any(|operand| operand != product && is_users(&operand))
    };
    if sums.iter().any(adds_users_value) {
        return true;
    }
    if product.allows_contraction() {
        return false;
    }
    // libdevice scales and squares its argument. It adds to a product only after more than that.
    let users_factors: HashSet<_> = product.operands().filter(is_users).collect();
    users_factors.len() == 2 || !sums.is_empty() && !library_values.contains(&product)
}

/// `pow` finds odd exponents with `y - trunc(y / 2) * 2`.
fn is_parity_test(product: Value<'_>) -> bool {
    let callee = product.operand(0).and_then(Value::callee);
    product.is_float_product()
        && callee.is_some_and(|callee| callee.name_starts_with("llvm.trunc."))
        && product.operand(1).is_some_and(Value::is_constant)
}
