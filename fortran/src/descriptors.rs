//! flang puts each temporary descriptor of device data in managed memory, in case a kernel gets it, and never
//! frees it. Here kernels get copies of descriptors, so the stack will do.

use fatlink::llvm::{Builder, Ir};

pub fn keep_on_stack(ir: &Ir<'_>) {
    let Some(allocator) = ir.function("_FortranACUFAllocDescriptor") else { return };
    for call in allocator.calls() {
        let size = call.arguments()[0];
        call.replace_uses_with(Builder::reserve_stack(ir, call.function(), size));
        call.erase();
    }
    allocator.erase();
}
