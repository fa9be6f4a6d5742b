//! CUDA Fortran's part of rewriting a unit: flang's own constructor, and managed variables.

use super::home::Module;
use super::supersede::erase_unused;
use super::{managed, patch, redirect};
use crate::error::Result;
use crate::llvm::{Code, Ir, Machine, Value};
use crate::options::{ManagedInit, Options};
use crate::scan::Scan;
use crate::scan::flang::{COMPANION_SUFFIX, DEVICE_IS_ACTIVE, Facts, calls};
use foldhash::{HashMap, HashSet};
use inkwell::module::Linkage;

pub const CONSTRUCTOR: &str = "__cudaFortranConstructor";
pub const INIT_CONSTRUCTOR: &str = "__cudaFortranInitConstructor";
pub const ALLOCATOR_CONSTRUCTOR: &str = "__cudaFortranAllocatorConstructor";

/// Returns whether the unit has an init constructor of flang's kind.
pub fn rewrite<'c>(
    ir: &Ir<'c>,
    facts: &Facts<'c>,
    scan: &mut Scan<'c>,
    module: &mut Module,
    options: &Options,
) -> Result<bool> {
    take_over_constructors(ir, facts, module);
    let initialises_itself = move_initialisation(ir, facts, module, options.managed_init);
    register_allocators(ir, facts, module.priority, options.builtin_cuf_runtime);
    lower_managed(ir, facts, scan, module)?;
    simplify_device_queries(ir, options)?;
    Ok(initialises_itself)
}

fn erase_call<'c>(call: Value<'c>, result: Value<'c>) {
    if !call.is_unused() {
        call.replace_uses_with(result);
    }
    call.erase();
}

/// The table now registers what flang's constructor did; that keeps only the module's handle.
fn take_over_constructors<'c>(ir: &Ir<'c>, facts: &Facts<'c>, module: &mut Module) {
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
        erase_call(call, module.handle(&Code::before(ir, call)));
    }
    leftovers.retain(|value| value.is_global());
    erase_unused(&leftovers, |_| false);
}

/// ```c
/// static void __cudaFortranConstructor(void) { ...; __cudaFortranModuleHandle = handle; }
/// static void __cudaFortranInitConstructor(void) { _FortranACUFInitModule(__cudaFortranModuleHandle); }
/// ```
fn move_initialisation<'c>(ir: &Ir<'c>, facts: &Facts<'c>, module: &Module, mode: ManagedInit) -> bool {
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
            Code::before(ir, call).store(call.arguments()[0], handle);
            call.erase();
            let code = Code::new_function(ir, INIT_CONSTRUCTOR, ir.void().function(&[]));
            module.end(&code);
            code.call(callee, &[code.load_pointer(handle)]);
            ir.add_constructor(module.priority + 1, code.finish());
        } else {
            module.end(&Code::before(ir, call));
            ir.remove_constructors(&[function]);
            ir.add_constructor(module.priority + 1, function);
        }
    }
    !init_calls.is_empty()
}

fn register_allocators(ir: &Ir<'_>, facts: &Facts<'_>, priority: u16, has_builtin_runtime: bool) {
    let existing = calls(ir, "RegisterAllocator");
    if facts.has_allocatables && existing.is_empty() {
        let code = Code::new_function(ir, ALLOCATOR_CONSTRUCTOR, ir.void().function(&[]));
        code.call_named(ir.void(), "_FortranACUFRegisterAllocator", &[]);
        ir.add_constructor(priority, code.finish());
    } else if !facts.has_allocatables && has_builtin_runtime {
        // flang always calls it, and only the real runtime has it.
        existing.into_iter().filter(|call| call.is_unused()).for_each(Value::erase);
    }
}

/// Gives each managed variable one pointer, `v.managed.ptr`, in the unit that defines the variable.
fn lower_managed<'c>(ir: &Ir<'c>, facts: &Facts<'c>, scan: &mut Scan<'c>, module: &Module) -> Result<()> {
    let companion_of = |name: &str| {
        let name = format!("{name}{COMPANION_SUFFIX}");
        ir.variable(&name).unwrap_or_else(|| ir.add_variable(&name, ir.ptr(), 0))
    };
    let mut keys = HashMap::default();
    let mut pointers = Vec::new();
    for (old, name) in &facts.companions {
        let pointer = companion_of(name);
        match ir.variable(name) {
            Some(variable) => managed::bind_like(pointer, variable),
            None if pointer.is_defined() && !pointer.is_local() => {}
            None => managed::bind_like(pointer, *old),
        }
        if pointer.is_local() && ir.variable(name).is_none() {
            pointer.global().set_linkage(Linkage::WeakAny);
        }
        if *old != pointer {
            old.replace_uses_with(pointer);
        }
        keys.insert(*old, pointer);
        pointers.push(pointer);
    }
    erase_unused(
        &keys.iter().filter(|(old, new)| old != new).map(|(&old, _)| old).collect::<Vec<_>>(),
        |_| false,
    );

    let (known, undecided): (HashSet<_>, HashSet<_>) =
        (facts.to_lower.iter().collect(), facts.undecided.iter().collect());
    for call in calls(ir, "GetDeviceAddress") {
        let variable = call.arguments()[0];
        if known.contains(&variable) {
            erase_call(call, variable);
        } else if undecided.contains(&variable) {
            let pointer = companion_of(&variable.name());
            if !pointers.contains(&pointer) {
                pointer.global().set_externally_initialized(true);
                pointer.global().set_linkage(Linkage::ExternalWeak);
                pointers.push(pointer);
            }
            decide_at_run_time(ir, call, pointer);
        }
    }
    patch::set_addresses_at_run_time(ir, &facts.to_lower, module)?;
    let pairs: Vec<_> =
        facts.to_lower.iter().map(|&variable| (variable, companion_of(&variable.name()))).collect();
    pairs.iter().for_each(|&(variable, pointer)| managed::bind_like(pointer, variable));
    redirect::redirect(ir, &pairs);
    for (variable, pointer) in pairs {
        variable.move_debug_info_behind(pointer);
        keys.insert(variable, pointer);
        pointers.push(pointer);
    }

    for found in &mut scan.found {
        found.key = keys.get(&found.key).copied().unwrap_or(found.key);
    }
    let mut seen = HashSet::default();
    scan.managed_pointers.retain(|pointer| !keys.contains_key(pointer));
    scan.managed_pointers.extend(pointers.into_iter().filter(|&pointer| seen.insert(pointer)));
    Ok(())
}

/// Nothing in a unit tells whether another unit's variable is managed, but the link does:
///
/// ```c
/// extern void *v.managed.ptr __attribute__((weak));
/// address = &v.managed.ptr ? v.managed.ptr : _FortranACUFGetDeviceAddress(&v, ...);
/// ```
fn decide_at_run_time<'c>(ir: &Ir<'c>, call: Value<'c>, pointer: Value<'c>) {
    let (callee, arguments) = (call.callee().expect("it is a call"), call.arguments());
    let is_managed = Code::before(ir, call).is_set(pointer);
    let managed = Code::insert_choice(ir, call, is_managed, ir.null(), |code| code.load_pointer(pointer));
    let is_plain = Code::before(ir, call).is_zero(pointer);
    erase_call(call, Code::insert_choice(ir, call, is_plain, managed, |code| code.call(callee, &arguments)));
}

/// The query only reads the device context. Saying so lets an unused call go, and a guard with
/// nothing in it, while nothing moves across a call that may reset the device. `memory(none)` would
/// allow that, and on a definition these attributes would be untrue of what it calls.
fn simplify_device_queries(ir: &Ir<'_>, options: &Options) -> Result<()> {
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
