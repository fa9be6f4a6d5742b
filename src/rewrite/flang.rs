//! CUDA Fortran's part of rewriting a unit: flang's own constructor, and managed variables.

use super::module::RuntimeModule;
use super::{Lowered, patch};
use crate::abi::names::{COMPANION_SUFFIX, DEVICE_IS_ACTIVE};
use crate::llvm::{Builder, Ir, Machine, Value};
use crate::lower::globals::erase_unused;
use crate::lower::managed::bind_like;
use crate::lower::redirect::redirect;
use crate::options::{ManagedInit, Options};
use crate::scan::flang::{Facts, Variables, calls};
use crate::support::error::Result;
use foldhash::{HashMap, HashSet};
use inkwell::module::Linkage;

pub const CONSTRUCTOR: &str = "__cudaFortranConstructor";
pub const INIT_CONSTRUCTOR: &str = "__cudaFortranInitConstructor";
pub const ALLOCATOR_CONSTRUCTOR: &str = "__cudaFortranAllocatorConstructor";

/// Returns whether the unit has an init constructor of flang's kind.
pub fn rewrite_constructors<'c>(
    ir: &Ir<'c>,
    facts: &Facts<'c>,
    module: &mut RuntimeModule,
    options: &Options,
) -> bool {
    take_over_constructors(ir, facts, module);
    let initialises_itself = move_initialisation(ir, facts, module, options.managed_init);
    register_allocators(ir, facts, module.priority);
    initialises_itself
}

fn erase_call<'c>(call: Value<'c>, result: Value<'c>) {
    if !call.is_unused() {
        call.replace_uses_with(result);
    }
    call.erase();
}

/// The table now registers what flang's constructor did; that keeps only the module's handle.
fn take_over_constructors<'c>(ir: &Ir<'c>, facts: &Facts<'c>, module: &mut RuntimeModule) {
    let mut leftovers = Vec::new();
    for &call in &facts.register_calls {
        leftovers.extend([call.operand(2).map(Value::without_casts), call.callee()].into_iter().flatten());
        erase_call(call, ir.null());
    }
    for &call in &facts.module_calls {
        module.is_wanted = true;
        ir.remove_constructors(&[call.function()]);
        ir.add_constructor(module.priority, call.function());
        leftovers.extend([call.operand(0), call.callee()].into_iter().flatten());
        erase_call(call, module.handle(&Builder::before(ir, call)));
    }
    leftovers.retain(|value| value.is_global());
    erase_unused(&leftovers, |_| false);
}

/// ```c
/// static void __cudaFortranConstructor(void) { ...; __cudaFortranModuleHandle = handle; }
/// static void __cudaFortranInitConstructor(void) { _FortranACUFInitModule(__cudaFortranModuleHandle); }
/// ```
fn move_initialisation<'c>(
    ir: &Ir<'c>,
    facts: &Facts<'c>,
    module: &RuntimeModule,
    mode: ManagedInit,
) -> bool {
    let constructors = ir.constructors();
    let mut init_calls = calls(ir, "InitModule");
    init_calls.retain(|call| constructors.contains(&call.function()) && call.is_unused());
    for &call in &init_calls {
        let (function, callee) = (call.function(), call.callee().expect("it is a call"));
        let is_early = facts.constructors.contains(&function);
        if mode == ManagedInit::Lazy {
            call.erase();
            if !is_early {
                ir.remove_constructors(&[function]);
                erase_unused(&[function], |_| false);
            }
        } else if is_early {
            let handle = ir.define("__cudaFortranModuleHandle", ir.null(), Linkage::Internal);
            Builder::before(ir, call).store(call.arguments()[0], handle);
            call.erase();
            let builder = Builder::new_function(ir, INIT_CONSTRUCTOR, ir.void().function(&[]));
            module.end(&builder);
            builder.call(callee, &[builder.load_pointer(handle)]);
            ir.add_constructor(module.priority + 1, builder.finish());
        } else {
            module.end(&Builder::before(ir, call));
            ir.remove_constructors(&[function]);
            ir.add_constructor(module.priority + 1, function);
        }
    }
    !init_calls.is_empty()
}

fn register_allocators(ir: &Ir<'_>, facts: &Facts<'_>, priority: u16) {
    if facts.has_allocatables && calls(ir, "RegisterAllocator").is_empty() {
        let builder = Builder::new_function(ir, ALLOCATOR_CONSTRUCTOR, ir.void().function(&[]));
        builder.call_named(ir.void(), "_FortranACUFRegisterAllocator", &[]);
        ir.add_constructor(priority, builder.finish());
    }
}

/// Gives each managed variable one pointer, `v.managed.ptr`, in the unit that defines the variable.
pub(super) fn lower_managed<'c>(
    ir: &Ir<'c>,
    facts: &Facts<'c>,
    variables: &Variables<'c>,
    Lowered { mut rows, mut pointers }: Lowered<'c>,
    module: &RuntimeModule,
) -> Result<Lowered<'c>> {
    let adopted: Vec<_> =
        facts.companions.iter().map(|(old, name)| (*old, adopt_companion(ir, *old, name))).collect();
    let replaced = adopted.iter().filter(|(old, new)| old != new).map(|&(old, _)| old);
    erase_unused(&replaced.collect::<Vec<_>>(), |_| false);

    let mut added: Vec<_> = adopted.iter().map(|&(_, pointer)| pointer).collect();
    let (managed, undecided): (HashSet<_>, HashSet<_>) =
        (variables.to_lower.iter().collect(), variables.undecided.iter().collect());
    for call in calls(ir, "GetDeviceAddress") {
        let variable = call.arguments()[0];
        if managed.contains(&variable) {
            erase_call(call, variable);
        } else if undecided.contains(&variable) {
            let pointer = companion(ir, &variable.name());
            if !added.contains(&pointer) {
                pointer.global().set_externally_initialized(true);
                pointer.global().set_linkage(Linkage::ExternalWeak);
                added.push(pointer);
            }
            decide_at_run_time(ir, call, pointer);
        }
    }

    patch::set_addresses_at_run_time(ir, &variables.to_lower, module)?;
    let lowered: Vec<_> =
        variables.to_lower.iter().map(|&variable| (variable, companion(ir, &variable.name()))).collect();
    for &(variable, pointer) in &lowered {
        bind_like(pointer, variable);
        variable.move_debug_info_behind(pointer);
        added.push(pointer);
    }
    redirect(ir, &lowered);

    let new_keys: HashMap<_, _> = adopted.into_iter().chain(lowered).collect();
    for row in &mut rows {
        row.key = new_keys.get(&row.key).copied().unwrap_or(row.key);
    }
    let mut seen = HashSet::default();
    pointers.retain(|pointer| !new_keys.contains_key(pointer));
    pointers.extend(added.into_iter().filter(|&pointer| seen.insert(pointer)));
    Ok(Lowered { rows, pointers })
}

/// The pointer to the variable of this name, declared if the unit has none.
fn companion<'c>(ir: &Ir<'c>, variable: &str) -> Value<'c> {
    let name = format!("{variable}{COMPANION_SUFFIX}");
    ir.variable(&name).unwrap_or_else(|| ir.add_variable(&name, ir.ptr(), 0))
}

/// Replaces a pointer that flang has made, whose name and linkage vary with its version. All units
/// must end up with the one pointer that the runtime sets.
fn adopt_companion<'c>(ir: &Ir<'c>, old: Value<'c>, name: &str) -> Value<'c> {
    let pointer = companion(ir, name);
    if let Some(variable) = ir.variable(name) {
        // The unit that defines the variable defines the pointer, and the others declare it.
        bind_like(pointer, variable);
    } else {
        // Only the pointer is left, and so it has to tell whose the variable is.
        let is_exported = pointer.is_defined() && !pointer.is_local();
        if !is_exported {
            bind_like(pointer, old);
        }
        // With a copy in each unit that cannot be told, so the linker picks one.
        if pointer.is_local() {
            pointer.global().set_linkage(Linkage::WeakAny);
        }
    }
    if old != pointer {
        old.replace_uses_with(pointer);
    }
    pointer
}

/// Nothing in a unit tells whether another unit's variable is managed, but the link does:
///
/// ```c
/// extern void *v.managed.ptr __attribute__((weak));
/// address = &v.managed.ptr ? v.managed.ptr : _FortranACUFGetDeviceAddress(&v, ...);
/// ```
fn decide_at_run_time<'c>(ir: &Ir<'c>, call: Value<'c>, pointer: Value<'c>) {
    let (callee, arguments) = (call.callee().expect("it is a call"), call.arguments());
    let is_managed = Builder::before(ir, call).is_set(pointer);
    let managed =
        Builder::insert_choice(ir, call, is_managed, ir.null(), |builder| builder.load_pointer(pointer));
    let is_plain = Builder::before(ir, call).is_zero(pointer);
    erase_call(
        call,
        Builder::insert_choice(ir, call, is_plain, managed, |builder| builder.call(callee, &arguments)),
    );
}

/// The query only reads the device context. Saying so lets an unused call go, and a guard with
/// nothing in it, while nothing moves across a call that may reset the device. `memory(none)` would
/// allow that, and on a definition these attributes would be untrue of what it calls.
pub fn simplify_device_queries(ir: &Ir<'_>, options: &Options) -> Result<()> {
    let Some(query) = ir.function(DEVICE_IS_ACTIVE).filter(|query| !query.is_defined()) else {
        return Ok(());
    };
    query.add_attributes(&["nounwind", "willreturn"]).set_only_reads_inaccessible_memory();
    let machine = Machine::for_host(ir, &options.codegen)?;
    let mut callers: Vec<_> = calls(ir, "DeviceIsActive").into_iter().map(Value::function).collect();
    callers.dedup();
    callers.into_iter().for_each(|caller| machine.simplify(caller, "simplifycfg,adce,simplifycfg"));
    Ok(())
}
