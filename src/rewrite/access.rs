//! Makes each access to a CUDA managed variable safe when its pointer is still null.
//!
//! ```c
//! int *p = atomic_load(&x);
//! if (!p) p = x.init(&x, "x");
//! ```
//!
//! The unit that defines `x` also defines `x.init`. So a unit that only uses the variable needs to
//! know nothing of its module, which may even be in another shared library.

use super::module::RuntimeModule;
use crate::abi::names::{COMPANION_SUFFIX, INIT_SUFFIX};
use crate::abi::runtime::Initialisation;
use crate::llvm::{Builder, Ir, Type, Value, demangle};
use crate::lower::addresses::only_keeps_alive;
use crate::lower::redirect::forget_purity;
use inkwell::module::Linkage;
use std::cell::LazyCell;

pub fn guard<'c>(
    ir: &Ir<'c>,
    pointers: &[Value<'c>],
    module: &RuntimeModule,
    initialisation: &Initialisation,
) {
    let own_init = LazyCell::new(|| add_init_function(ir, module, initialisation));
    let mut accesses = foldhash::HashMap::default();
    for &pointer in pointers {
        let init_name = pointer.name_with(INIT_SUFFIX);
        if pointer.is_defined() {
            pointer.set_section(initialisation.pointer_section);
            if !pointer.is_local() {
                let alias = ir.add_alias(&init_name, *own_init);
                alias.copy_binding_from(pointer);
                // Nothing in this unit uses the alias, and a linkonce one would be dropped.
                alias.global().set_linkage(if pointer.is_weak() {
                    Linkage::WeakAny
                } else {
                    Linkage::External
                });
            }
        }
        let mut loads = pointer.users();
        loads.retain(|user| user.is_load() && user.ty() == ir.ptr() && !user.is_atomic_load());
        let is_only_listed = || {
            !pointer.is_defined()
                && !pointer.is_unused()
                && pointer.outer_users().into_iter().all(only_keeps_alive)
        };
        if loads.is_empty() && !is_only_listed() {
            continue;
        }
        let init = if pointer.is_defined() { *own_init } else { ir.add_function(&init_name, init_type(ir)) };
        if !pointer.is_defined() {
            init.copy_binding_from(pointer);
        }
        if loads.is_empty() {
            // The device link takes `x` without `x.init` for a plain use.
            pointer.replace_uses_with(init);
            continue;
        }
        let symbol = pointer.name();
        let name = ir.define_string(&demangle(symbol.strip_suffix(COMPANION_SUFFIX).unwrap_or(&symbol)));
        accesses.extend(loads.into_iter().map(|load| (load, (pointer, init, name))));
    }
    let functions: foldhash::HashSet<_> = accesses.keys().map(|load| load.function()).collect();
    let instructions =
        ir.functions().filter(|function| functions.contains(function)).flat_map(Value::instructions);
    let loads: Vec<_> = instructions.filter_map(|load| accesses.remove_entry(&load)).collect();
    // A check moves the rest of its block, so going backwards keeps this linear.
    for (load, (pointer, init, name)) in loads.into_iter().rev() {
        let next = load.next_instruction().expect("a load is no terminator");
        let builder = Builder::before(ir, next);
        let current = builder.load_pointer(pointer);
        current.set_acquire();
        load.replace_uses_with(Builder::insert_choice(
            ir,
            next,
            builder.is_zero(current),
            current,
            |builder| builder.call(init, &[pointer, name]),
        ));
        load.erase();
    }
    forget_purity(functions);
}

fn init_type<'c>(ir: &Ir<'c>) -> Type<'c> {
    ir.ptr().function(&[ir.ptr(), ir.ptr()])
}

/// ```c
/// static void *__cuda_managed_init(void **pointer, const char *name) {
///   char done = handle && __cudaInitModule(handle);
///   if (*pointer) return *pointer;
///   int error = done ? 0 : cudaGetLastError();
///   dprintf(2, "...", name, error ? cudaGetErrorString(error) : "it is not registered ...");
///   fflush(0);
///   _Exit(1);  // exit would run destructors that may touch the variable again.
/// }
/// ```
fn add_init_function<'c>(ir: &Ir<'c>, module: &RuntimeModule, initialisation: &Initialisation) -> Value<'c> {
    let builder = Builder::new_function(ir, &module.runtime.symbol("managed_init"), init_type(ir));
    let function = builder.function().add_attributes(&["cold", "noinline"]);
    let [pointer, name] = function.parameters()[..] else { unreachable!("it has two parameters") };
    let is_done = module.initialise(&builder);
    let address = builder.load_pointer(pointer);
    address.set_acquire();
    builder.when(builder.is_set(address), "filled", || builder.ret(Some(address)));

    let int = ir.int_type(32);
    let error = builder.value_when(builder.is_zero(is_done), "failed", int.zero(), || {
        builder.call_named(int, initialisation.last_error, &[])
    });
    let too_early = ir.define_string(
        "its module is not registered; is it used by a constructor that runs before fatlink's --priority?",
    );
    let cause = builder.value_when(builder.is_set(error), "explained", too_early, || {
        builder.call_named(ir.ptr(), initialisation.error_text, &[error])
    });
    let print = int.variadic_function(&[int, ir.ptr()]);
    let format = ir.define_string("fatlink: cannot use managed variable `%s`: %s\n");
    builder.call_typed(print, ir.declare("dprintf", print), &[ir.int(32, 2), format, name, cause]);
    builder.call_named(int, "fflush", &[ir.null()]);
    builder.call_named(ir.void(), "_Exit", &[ir.int(32, 1)]);
    builder.unreachable();
    function
}
