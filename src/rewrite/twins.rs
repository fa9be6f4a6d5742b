//! Sends a library's own launches of an implicitly instantiated kernel to its own kernel.
//!
//! Two shared libraries that instantiate one template export the same stub, and the dynamic linker
//! binds both to one of them: one library then launches the other's kernel. Hiding the stub would
//! break users of `extern template`, because the linker may keep this copy of it in place of the
//! explicit instance. So the unit's uses go to a hidden twin, the stub stays public, and both are
//! registered.

use crate::inventory::Kind;
use crate::llvm::{Ir, Value};
use crate::scan::Found;
use crate::scan::stubs::{self, Stub};
use foldhash::{HashMap, HashSet};
use inkwell::GlobalVisibility;
use inkwell::module::Linkage;

pub const SUFFIX: &str = ".own";

fn is_public_implicit(global: Value<'_>) -> bool {
    matches!(global.linkage(), Linkage::LinkOnceODR | Linkage::LinkOnceAny)
        && global.global().get_visibility() == GlobalVisibility::Default
}

/// Each library's kernels use its own copy of an inline or template variable, so its host code must.
/// A variable can have no twin, but it can be exported without being replaceable.
pub fn protect_variables(found: &[Found<'_>]) {
    let variables = found
        .iter()
        .filter(|found| found.entry.kind != Kind::Kernel)
        .flat_map(|found| [Some(found.key), found.initial]);
    for variable in variables.flatten().filter(|&variable| is_public_implicit(variable)) {
        variable.global().set_visibility(GlobalVisibility::Protected);
    }
}

pub fn add<'c>(ir: &Ir<'c>, found: &mut Vec<Found<'c>>) {
    let mut implicit = stubs::all(ir);
    implicit.retain(|stub| is_public_implicit(stub.key));
    if implicit.is_empty() {
        return;
    }
    // Instrumentation puts a stub's private counters in its comdat. The twin needs them too, even
    // where the linker discards that comdat.
    let comdats: HashSet<_> = implicit.iter().filter_map(|stub| stub.function.comdat()).collect();
    let in_comdat = |variable: &Value<'c>| {
        variable.is_local() && variable.comdat().is_some_and(|comdat| comdats.contains(&comdat))
    };
    ir.variables().filter(in_comdat).for_each(|variable| variable.set_comdat(None));

    let public_keys: HashMap<_, _> = implicit.into_iter().map(|stub| (stub.key, split(ir, stub))).collect();
    let with_public =
        |twin: Found<'c>| [public_keys.get(&twin.key).map(|&key| Found { key, ..twin.clone() }), Some(twin)];
    *found = std::mem::take(found).into_iter().flat_map(with_public).flatten().collect();
}

/// Turns the stub into the twin, so that its uses need no change. Returns the key of the public copy.
fn split<'c>(ir: &Ir<'c>, stub: Stub<'c>) -> Value<'c> {
    let take_over = |public: Value<'c>, twin: Value<'c>| {
        let name = twin.name_bytes().to_vec();
        twin.set_name(twin.name_with(SUFFIX));
        public.set_name(name);
        public.copy_binding_from(twin);
        public.set_comdat(twin.comdat());
        ir.give_own_comdat(twin.hide(twin.linkage()));
        public
    };
    let function = take_over(stub.function.clone_function(), stub.function);
    let key = if stub.key == stub.function {
        function
    } else {
        let handle = ir.define_constant("", function, Linkage::External);
        handle.global().set_alignment(8);
        take_over(handle, stub.key)
    };
    let mut pairs = stub.function.instructions().zip(function.instructions());
    let (_, launch) =
        pairs.find(|&(original, _)| original == stub.launch).expect("the copy has the same instructions");
    launch.set_operand(0, key);
    key
}
