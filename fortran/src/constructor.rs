//! `--constructor`: registration as flang's own pass would write it.

use crate::lowering::Unit;
use anyhow::{Result, bail};
use fatlink::llvm::Builder;

/// ```c
/// static void __cudaFortranConstructor(void) {
///   _FortranACUFRegisterAllocator();
///   void *module = _FortranACUFRegisterModule(&cuda_device_mod_binary);
///   _FortranACUFRegisterFunction(module, kernel, "kernel"); ...
///   _FortranACUFRegisterVariable(module, &variable, "variable", sizeof variable); ...
/// }
/// ```
pub fn add(Unit { host, device, variables, .. }: &Unit) -> Result<()> {
    if let Some(managed) = variables.iter().find(|variable| variable.is_managed) {
        let symbol = &managed.symbol;
        bail!("flang's constructor cannot register the managed variable {symbol}; leave out --constructor");
    }
    let void = host.void();
    let builder = Builder::new_function(host, "__cudaFortranConstructor", void.function(&[]));
    builder.call_named(void, "_FortranACUFRegisterAllocator", &[]);
    let image = host.add_variable("cuda_device_mod_binary", host.int_type(8), 0);
    let module = builder.call_named(host.ptr(), "_FortranACUFRegisterModule", &[image]);
    for kernel in device.functions().filter(|function| function.is_defined() && function.is_gpu_kernel()) {
        let name = kernel.name();
        let stub = host.function(&name).expect("the host keeps the name of each kernel");
        builder.call_named(void, "_FortranACUFRegisterFunction", &[module, stub, host.define_string(&name)]);
    }
    for variable in variables.iter().filter(|variable| variable.is_registered) {
        let shadow = host.variable(&variable.symbol).expect("the host keeps each registered variable");
        let size = host.int(64, host.size_of(shadow.value_type()));
        let name = host.define_string(&variable.symbol);
        builder.call_named(void, "_FortranACUFRegisterVariable", &[module, shadow, name, size]);
    }
    host.add_constructor(0, builder.finish());
    Ok(())
}
