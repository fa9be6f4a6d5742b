//! The constructors and the destructor, one set for each runtime in the output.
//!
//! The runtime fills only the pointers of managed variables that were registered before the module
//! was initialised. With relocatable device code all units register on one module, in link order, so
//! no unit can know that it is the last. Initialising at the next priority comes after all of them.

use super::module::{ImageSource, RuntimeModule};
use super::register_loop::{self, Needs};
use crate::abi::runtime::{self, Runtime};
use crate::abi::table;
use crate::llvm::{Builder, Ir, Value};
use inkwell::module::Linkage;

pub fn add(ir: &Ir<'_>, modules: &[RuntimeModule]) {
    for runtime in runtime::ALL {
        let registered: Vec<_> =
            modules.iter().filter(|module| module.runtime == runtime && module.is_registered()).collect();
        if let Some(first) = registered.first() {
            add_initialisation(ir, runtime, &registered, first.priority + 1);
            ir.add_constructor(first.priority, registration(ir, runtime, &registered));
        }
    }
    ir.keep(&modules.iter().filter_map(|module| module.define_handle(ir)).collect::<Vec<_>>());
}

pub fn start<'m, 'c>(ir: &'m Ir<'c>, runtime: &Runtime, name: &str) -> Builder<'m, 'c> {
    Builder::new_function(ir, &runtime.symbol(name), ir.void().function(&[]))
}

/// ```c
/// static void __cuda_module_ctor(void) {
///   handle = __cudaRegisterFatBinary(&wrapper);  // In an --rdc unit: device_link.open()
///   __cuda_register_globals(handle, &table);
///   __cudaRegisterFatBinaryEnd(handle);          // There, the device link does these two.
///   atexit(__cuda_module_dtor);
/// }
/// ```
fn registration<'c>(ir: &Ir<'c>, runtime: &Runtime, modules: &[&RuntimeModule]) -> Value<'c> {
    let builder = start(ir, runtime, "module_ctor");
    let needs = modules.iter().fold(Needs::default(), |needs, module| needs.and(&module.needs));
    let register = register_loop::add(ir, runtime, &needs);
    let own: Vec<_> = modules
        .iter()
        .copied()
        .filter(|module| matches!(module.image_source, ImageSource::Embedded))
        .collect();
    for module in modules {
        let is_own = matches!(module.image_source, ImageSource::Embedded);
        let handle = if is_own { module.register_image(&builder) } else { module.handle(&builder) };
        register_tables(&builder, module, register, handle);
        if is_own {
            module.end_registration(&builder, handle);
        }
    }
    if !own.is_empty() {
        unregister_at_exit(&builder, runtime, &own);
    }
    ir.keep(&table::all_in_ir(ir));
    builder.finish()
}

pub fn register_tables<'c>(
    builder: &Builder<'_, 'c>,
    module: &RuntimeModule,
    register: Value<'c>,
    handle: Value<'c>,
) {
    for name in &module.tables {
        let table = builder.ir.variable(name).expect("linking keeps external symbols");
        table.hide(Linkage::Internal).set_name(module.runtime.symbol("table"));
        builder.call(register, &[handle, table]);
    }
}

/// ```c
/// static void __cuda_module_dtor(void) { if (handle) { __cudaUnregisterFatBinary(handle); handle = 0; } }
/// ```
/// As a global destructor it would run after cudart has shut itself down, so it goes to `atexit`.
pub fn unregister_at_exit(builder: &Builder<'_, '_>, runtime: &Runtime, modules: &[&RuntimeModule]) {
    let ir = builder.ir;
    let destructor = start(ir, runtime, "module_dtor");
    for module in modules.iter().rev() {
        let handle = module.handle(&destructor);
        destructor.when(destructor.is_set(handle), "registered", || {
            destructor.call_named(ir.void(), runtime.unregister_image, &[handle]);
            destructor.store(ir.null(), module.handle_symbol(ir));
        });
    }
    builder.call_named(ir.int_type(32), "atexit", &[destructor.finish()]);
}

/// ```c
/// static void __cuda_module_init_ctor(void) { __cudaInitModule(handle); }
/// ```
/// A failure is not reported here: a program that never touches the variable runs without a GPU.
fn add_initialisation(ir: &Ir<'_>, runtime: &Runtime, modules: &[&RuntimeModule], priority: u16) {
    if modules.iter().any(|module| module.needs_init_constructor) {
        let builder = start(ir, runtime, "module_init_ctor");
        for module in modules.iter().filter(|module| module.needs_init_constructor) {
            module.initialise(&builder);
        }
        ir.add_constructor(priority, builder.finish());
    }
}
