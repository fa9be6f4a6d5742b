//! Globals whose initialiser holds the address of a managed variable, which is known only at run time.
//!
//! Taking that address starts the driver. So a global that only this unit's code can reach, such as
//! the compiler's copy of a local array's initialiser, is patched at its first use. The others are
//! patched by a constructor.

use super::module::RuntimeModule;
use crate::llvm::{Builder, Ir, Value, demangle};
use crate::lower::addresses::holders;
use crate::lower::redirect::forget_purity;
use crate::support::error::{Diagnostic, Result};
use foldhash::HashSet;
use inkwell::module::Linkage;

pub const CONSTRUCTOR: &str = "__fatlink_patch_ctor";

/// Added to an address, this gives one that no program can read.
const INVALID_OFFSET: u64 = 1 << 62;

/// An address, and the global and offset at which it belongs.
struct Patch<'c> {
    holder: Value<'c>,
    offset: u64,
    value: Value<'c>,
}

pub fn set_addresses_at_run_time<'c>(
    ir: &Ir<'c>,
    variables: &[Value<'c>],
    module: &RuntimeModule,
) -> Result<()> {
    if variables.is_empty() {
        return Ok(());
    }
    let (holders, tainted) = holders(ir, variables);
    // Where registration sets the pointers, nothing is gained by waiting.
    let may_wait = module.runtime.initialisation.is_some();
    let mut constructor = None;
    for holder in holders {
        refuse_unpatchable(ir, holder)?;
        holder.global().set_constant(false);
        if !holder.is_defined() {
            holder.remove_definition();
            continue;
        }
        if holder.is_local() {
            holder.set_comdat(None);
        }
        match entrances(holder).filter(|_| may_wait) {
            Some(entrances) => patch_at_first_use(ir, &entrances, holder, &tainted),
            None => {
                let builder = constructor
                    .get_or_insert_with(|| Builder::new_function(ir, CONSTRUCTOR, ir.void().function(&[])));
                patch_if_in_force(builder, holder, &tainted);
            }
        }
    }
    if let Some(builder) = constructor {
        ir.add_constructor(module.priority + 2, builder.finish());
    }
    Ok(())
}

fn refuse_unpatchable(ir: &Ir<'_>, holder: Value<'_>) -> Result<()> {
    let (what, help) = if !holder.is_variable() {
        ("is an alias of a managed variable, which has no fixed address", "use a reference or a pointer")
    } else if holder.global().is_thread_local() {
        (
            "is thread_local, and its initialiser holds the address of a managed variable",
            "assign the address at run time",
        )
    } else {
        return Ok(());
    };
    Err(Diagnostic::new(format!("{}: `{}` {what}", ir.name, demangle(&holder.name()))).help(help).into())
}

/// The holder and the globals that lead to it, if only this unit's instructions can reach them.
fn entrances(holder: Value<'_>) -> Option<Vec<Value<'_>>> {
    let (mut globals, mut seen, mut next) = (vec![holder], HashSet::from_iter([holder]), 0);
    while let Some(&global) = globals.get(next) {
        // A named section can be reached through its bounds, and a `used` global from assembly.
        if !global.is_variable() || !global.is_local() || !global.section().is_empty() {
            return None;
        }
        globals
            .extend(global.outer_users().into_iter().filter(|&user| user.is_global() && seen.insert(user)));
        next += 1;
    }
    Some(globals)
}

/// ```c
/// static void __fatlink_patch(void) {
///   if (compare_and_swap(&state, NEW, BUSY)) { third = &slots[2]; state = DONE; }
///   while (state != DONE) sched_yield();
/// }
/// if (state != DONE) __fatlink_patch();  // before each use
/// ```
fn patch_at_first_use<'c>(
    ir: &Ir<'c>,
    entrances: &[Value<'c>],
    holder: Value<'c>,
    tainted: &HashSet<Value<'c>>,
) {
    let [new, busy, done] = [0, 1, 2].map(|state| ir.int(8, state));
    let state = ir.define("__fatlink_patch_state", new, Linkage::Internal);
    let is_pending = |builder: &Builder<'_, 'c>| {
        let current = builder.load(new.ty(), state);
        current.set_acquire();
        builder.differs(current, done)
    };

    let builder = Builder::new_function(ir, "__fatlink_patch", ir.void().function(&[]));
    builder.when(builder.exchange_if(state, new, busy), "first", || {
        store_all(&builder, &take_addresses(ir, holder, tainted, None));
        builder.store_release(done, state);
    });
    builder.repeat_while(
        || is_pending(&builder),
        || _ = builder.call_named(ir.int_type(32), "sched_yield", &[]),
    );
    let patch = builder.finish().add_attributes(&["cold", "noinline"]);

    entrances.iter().for_each(|global| global.expand_constant_users());
    let mut places = first_uses(ir, entrances);
    places.retain(|place| place.function() != patch);
    for &place in &places {
        Builder::insert_if(ir, place, is_pending(&Builder::before(ir, place)), |builder| {
            builder.call(patch, &[])
        });
    }
    forget_purity(places.into_iter().map(Value::function));
}

/// In each block, the first instruction that needs one of these globals.
fn first_uses<'c>(ir: &Ir<'c>, globals: &[Value<'c>]) -> Vec<Value<'c>> {
    let mut places = HashSet::default();
    for &global in globals {
        for user in global.users().into_iter().filter(|user| user.is_instruction()) {
            let indices = (0..user.operand_count()).filter(|&index| user.operand(index) == Some(global));
            places.extend(indices.map(|index| user.place_of_operand(index)));
        }
    }
    let functions: HashSet<_> = places.iter().map(|place| place.function()).collect();
    let instructions =
        ir.functions().filter(|function| functions.contains(function)).flat_map(Value::instructions);
    let mut first: Vec<_> = instructions.filter(|instruction| places.contains(instruction)).collect();
    first.dedup_by_key(|place| place.block());
    first
}

/// The symbol may stand for another definition: a strong one, another unit's copy, or another
/// library's. Comparing addresses would not tell, as an executable may hold a copy of this one. So
/// until it is patched, this definition holds a value that no other has.
///
/// ```c
/// int *third = UNPATCHED;
/// static void __fatlink_patch_ctor(void) { if (third == UNPATCHED) third = &slots[2]; }
/// ```
fn patch_if_in_force<'c>(builder: &Builder<'_, 'c>, holder: Value<'c>, tainted: &HashSet<Value<'c>>) {
    let ir = builder.ir;
    let unpatched = (!holder.is_local()).then(|| {
        ir.address(ir.define("__fatlink_unpatched", ir.int(8, 0), Linkage::Internal), INVALID_OFFSET)
    });
    let patches = take_addresses(ir, holder, tainted, unpatched);
    match unpatched.zip(patches.iter().find(|patch| can_hold_address(ir, patch.value))) {
        Some((unpatched, patch)) => {
            let current = builder.load_unaligned(ir.ptr(), ir.address(holder, patch.offset));
            builder.when(builder.equals(current, unpatched), "in.force", || store_all(builder, &patches));
        }
        None => store_all(builder, &patches),
    }
}

fn can_hold_address<'c>(ir: &Ir<'c>, value: Value<'c>) -> bool {
    [ir.ptr(), ir.int_type(64)].contains(&value.ty())
}

fn store_all<'c>(builder: &Builder<'_, 'c>, patches: &[Patch<'c>]) {
    for patch in patches {
        builder.store_unaligned(patch.value, builder.ir.address(patch.holder, patch.offset));
    }
}

/// Takes the addresses out of an initialiser, and leaves `filler` or zero in their place.
fn take_addresses<'c>(
    ir: &Ir<'c>,
    holder: Value<'c>,
    tainted: &HashSet<Value<'c>>,
    filler: Option<Value<'c>>,
) -> Vec<Patch<'c>> {
    let mut patches = Vec::new();
    let initial = holder.initializer().expect("it is a definition");
    holder.set_initializer(replace_addresses(ir, initial, 0, tainted, &mut |offset, value| {
        patches.push(Patch { holder, offset, value });
        match filler {
            Some(filler) if can_hold_address(ir, value) => ir.pointer_as(filler, value.ty()),
            _ => value.ty().zero(),
        }
    }));
    patches
}

/// Replaces each part of a constant that depends on an address. `replace` gets its offset too.
fn replace_addresses<'c>(
    ir: &Ir<'c>,
    value: Value<'c>,
    offset: u64,
    tainted: &HashSet<Value<'c>>,
    replace: &mut dyn FnMut(u64, Value<'c>) -> Value<'c>,
) -> Value<'c> {
    if !tainted.contains(&value) {
        return value;
    }
    if !value.is_aggregate() {
        return replace(offset, value);
    }
    let elements = value.operands().enumerate().map(|(index, element)| {
        replace_addresses(ir, element, offset + ir.offset_of(value.ty(), index), tainted, replace)
    });
    value.with_elements(&elements.collect::<Vec<_>>())
}
