//! The sizes of a kernel's arguments, read from its stub.
//!
//! The stub's own parameters do not show them: the C ABI splits small structs and drops empty ones.
//! The array that it hands to the launch call has one pointer for each argument.

use super::stubs::Stub;
use crate::llvm::{Ir, Value};
use std::collections::BTreeMap;

/// The array comes before the shared memory size and the stream.
const ARRAY_FROM_END: usize = 3;

/// `None` unless the array is filled in a way that is fully understood.
pub fn sizes<'c>(ir: &Ir<'c>, stub: Stub<'c>) -> Option<Vec<Option<u64>>> {
    let launch_arguments = stub.launch.arguments();
    let array = *launch_arguments.get(launch_arguments.len().checked_sub(ARRAY_FROM_END)?)?;
    array.allocation()?;

    let mut sizes = BTreeMap::new();
    let mut pointers = vec![array];
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users() {
            if user.is_element_pointer() {
                pointers.push(user);
            } else if user.is_store() && user.operand(1) == Some(pointer) {
                let ((base, offset), value) = (ir.base_and_offset(pointer), user.operand(0)?);
                if base != array || !value.ty().is_pointer() {
                    return None;
                }
                sizes.insert(offset, pointee_size(ir, stub.function, value));
            } else if user != stub.launch && !user.callee()?.name_starts_with("llvm.lifetime") {
                return None;
            }
        }
    }
    let is_dense = sizes.keys().zip(0..).all(|(&offset, index)| offset == index * 8);
    // Device compilers differ in whether an argument of no size counts.
    (is_dense && !sizes.values().any(|&size| size == Some(0))).then(|| sizes.into_values().collect())
}

fn pointee_size<'c>(ir: &Ir<'c>, function: Value<'c>, pointer: Value<'c>) -> Option<u64> {
    if let Some((ty, count)) = pointer.allocation() {
        return ir.size_of(ty).checked_mul(count);
    }
    let index = function.parameters().iter().position(|&parameter| parameter == pointer)?;
    function.pointee_of_parameter(index).map(|ty| ir.size_of(ty))
}
