//! The module that the units of a program with relocatable device code share.
//!
//! ```c
//! static void **open(void) { if (!handle) { handle = __cudaRegisterFatBinary(&wrapper); atexit(dtor); } return handle; }
//! static void end(void) { if (handle && !ended) { ended = 1; __cudaRegisterFatBinaryEnd(handle); } }
//! static char initialise(void) { if (!initialised) { end(); initialised = __cudaInitModule(handle); } return initialised; }
//! static void __cuda_module_ctor(void) { __cuda_register_globals(open(), &entries_of_clangs_objects); }
//! ```
//!
//! Constructors of one priority run in link order, so each of these works for whoever comes first.

use super::constructors::{register_tables, start, unregister_at_exit};
use super::module::{Operation, RuntimeModule};
use super::{register_loop, table, weak};
use crate::abi::inventory::Kind;
use crate::abi::table::{Role, Row, all_in_ir};
use crate::image::ENTRY_PREFIX;
use crate::llvm::{Builder, Ir, Value};
use crate::options::ManagedInit;
use crate::rdc::DeviceLink;
use crate::support::error::{Diagnostic, Result};
use inkwell::module::Linkage;
use std::collections::BTreeSet;

/// Returns warnings.
pub fn build(
    ir: &Ir<'_>,
    module: &mut RuntimeModule,
    link: &DeviceLink,
    mode: ManagedInit,
) -> Result<Vec<Diagnostic>> {
    let expected = &link.expected;
    let mut linked = link.members.iter().filter(|member| member.is_linked);
    let has_managed =
        linked.clone().flat_map(|member| &member.registered).any(|entry| entry.kind == Kind::Managed);
    let is_eager = mode == ManagedInit::Eager && has_managed && module.runtime.initialisation.is_some();

    // The references are weak because the linker may leave an archive member out. Unlike the bounds
    // of the entries' section, they also keep the entries under --gc-sections.
    let rows = expected.offload_entries.iter().map(|(entry, indirect)| {
        let key = ir
            .declare_hidden(&format!("{ENTRY_PREFIX}{}", entry.name), ir.int_type(8))
            .hide(Linkage::ExternalWeak);
        let once = Some(weak::once_flag(ir, module.runtime, &entry.name));
        Row { once, indirect: Some(*indirect), ..Row::new(entry.clone(), key) }
    });
    table::add(ir, rows.collect(), module, Role::DeviceLink, is_eager)?;

    let [open, end, initialise] = operations(ir, module);
    let shared = ir.define_constant(
        &module.runtime.symbol("device_link"),
        ir.ptr().array_of(&[open, end, initialise]),
        Linkage::Internal,
    );
    // An alias needs a definition; the real bytes replace this one.
    module.image(ir).set_initializer(ir.int(8, 0));
    let aliases = [
        (&expected.module_symbols, shared),
        (&expected.image_symbols, module.image(ir)),
        (&expected.handle_symbols, module.handle_symbol(ir)),
    ];
    for (symbols, target) in aliases {
        for symbol in symbols {
            ir.add_alias(symbol, target).hide(Linkage::WeakAny);
        }
    }

    forbid(ir, &expected.forbidden_symbols);

    let builder = start(ir, module.runtime, "module_ctor");
    register_tables(
        &builder,
        module,
        register_loop::add(ir, module.runtime, &module.needs),
        builder.call(open, &[]),
    );
    ir.add_constructor(module.priority, builder.finish());
    if is_eager {
        let builder = start(ir, module.runtime, "module_init_ctor");
        builder.call(initialise, &[]);
        ir.add_constructor(module.priority + 1, builder.finish());
    } else if module.runtime.end_registration.is_some() {
        ir.add_constructor(module.priority + 1, end);
    }
    ir.keep(&all_in_ir(ir));
    module.define_handle(ir);
    // Nothing is left for the constructors of ordinary modules to do.
    module.tables.clear();

    let Some(eager) = linked.find(|member| member.is_eager && mode == ManagedInit::Lazy) else {
        return Ok(Vec::new());
    };
    let message =
        format!("{}: initialises managed variables before `main`, despite --managed-init lazy", eager.name);
    Ok(vec![Diagnostic::new(message).help("give that option when the unit is made")])
}

/// Makes the host link fail if it takes a definition of one of these. An undefined symbol's address is
/// 0, and any other overflows the field. Linkers name the section in their error.
fn forbid(ir: &Ir<'_>, symbols: &BTreeSet<String>) {
    const SECTION: &str = ".fatlink_this_member_is_not_in_the_device_link";
    // Assemblers have no escapes in symbols, and compilers make no such names.
    let is_plain = |name: &&String| !name.contains(['"', '\\', '\n', '@']);
    let (mut text, mut references) = (String::new(), Vec::new());
    for name in symbols.iter().filter(is_plain) {
        let symbol = ir.declare_hidden(name, ir.int_type(8)).hide(Linkage::ExternalWeak);
        references.push(symbol);
        text += &format!(".pushsection {SECTION}, \"R\"\n.long \"{name}\" + {}\n.popsection\n", u32::MAX);
    }
    if !references.is_empty() {
        ir.inkwell().set_inline_assembly(&text);
        // This keeps the definitions under --gc-sections.
        let list =
            ir.define_constant("__fatlink_left_out", ir.ptr().array_of(&references), Linkage::Internal);
        ir.set_list("llvm.used", &[list]);
    }
}

fn operations<'c>(ir: &Ir<'c>, module: &RuntimeModule) -> [Value<'c>; 3] {
    let runtime = module.runtime;
    let begin = |operation: Operation, name| {
        Builder::new_function(ir, &runtime.symbol(name), operation.function_type(ir))
    };
    let (byte, flag) =
        (ir.int_type(8), |name| ir.define(runtime.symbol(name), ir.int(8, 0), Linkage::Internal));

    let open = begin(Operation::Open, "module_open");
    open.when(open.is_zero(module.handle(&open)), "first", || {
        module.register_image(&open);
        unregister_at_exit(&open, runtime, &[module]);
    });
    open.ret(Some(module.handle(&open)));

    let (end, ended) = (begin(Operation::End, "module_end"), flag("module_ended"));
    let handle = module.handle(&end);
    end.when(end.and(end.is_set(handle), end.is_zero(end.load(byte, ended))), "first", || {
        end.store(ir.int(8, 1), ended);
        module.end_registration(&end, handle);
    });
    let end = end.finish();

    // Threads may race here; the runtime's own call is safe for that, as nvcc's code relies on.
    let (initialise, initialised) =
        (begin(Operation::Initialise, "module_initialise"), flag("module_initialised"));
    let was_done = initialise.load(byte, initialised);
    was_done.set_acquire();
    let is_done = initialise.value_when(initialise.is_zero(was_done), "first", was_done, || {
        initialise.call(end, &[]);
        let is_done = module.initialise(&initialise);
        initialise.store_release(is_done, initialised);
        is_done
    });
    initialise.ret(Some(is_done));
    [open.function(), end, initialise.function()]
}
