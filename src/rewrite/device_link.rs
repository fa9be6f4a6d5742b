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
use super::home::{Module, Operation};
use super::table::{self, NewRow};
use super::{register_loop, weak};
use crate::error::Result;
use crate::image::ENTRY_PREFIX;
use crate::inventory::Entry;
use crate::llvm::{Code, Ir, Value};
use crate::scan::Found;
use crate::table::Header;
use inkwell::module::Linkage;
use std::collections::BTreeSet;

/// An entry in one of clang's own objects.
#[derive(Clone)]
pub struct StockEntry {
    pub entry: Entry,
    pub key_at: u8,
    pub initial_at: u8,
}

/// What the units expect of the device link.
#[derive(Default)]
pub struct Expected {
    pub link_symbols: BTreeSet<String>,
    pub entries: Vec<StockEntry>,
    /// HIP units of clang's old driver have their own constructor, which uses these.
    pub image_symbols: BTreeSet<String>,
    pub handle_symbols: BTreeSet<String>,
    /// Whether the module is to be initialised before `main`, whatever its units do.
    pub is_eager: bool,
}

pub fn build(ir: &Ir<'_>, module: &mut Module, expected: &Expected) -> Result<()> {
    // The references are weak because the linker may leave an archive member out. Unlike the bounds
    // of the entries' section, they also keep the entries under --gc-sections.
    let rows = expected.entries.iter().map(|StockEntry { entry, key_at, initial_at }| {
        let key = ir
            .declare_hidden(&format!("{ENTRY_PREFIX}{}", entry.name), ir.int_type(8))
            .hide(Linkage::ExternalWeak);
        let once = Some(weak::once_flag(ir, module.runtime, &entry.name));
        NewRow {
            found: Found { once, ..Found::new(entry.clone(), key) },
            indirect: Some((*key_at, *initial_at)),
        }
    });
    let flags = Header::DEVICE_LINK | if expected.is_eager { Header::EAGER } else { 0 };
    table::add(ir, &rows.collect::<Vec<_>>(), module, flags)?;

    let [open, end, initialise] = operations(ir, module);
    let shared = ir.define_constant(
        &module.runtime.symbol("device_link"),
        ir.ptr().array_of(&[open, end, initialise]),
        Linkage::Internal,
    );
    // An alias needs a definition; the real bytes replace this one.
    module.image(ir).set_initializer(ir.int(8, 0));
    let aliases = [
        (&expected.link_symbols, shared),
        (&expected.image_symbols, module.image(ir)),
        (&expected.handle_symbols, module.anchor(ir)),
    ];
    for (symbols, target) in aliases {
        for symbol in symbols {
            ir.add_alias(symbol, target).hide(Linkage::WeakAny);
        }
    }

    let code = start(ir, module.runtime, "module_ctor");
    register_tables(
        &code,
        module,
        register_loop::add(ir, module.runtime, &module.needs),
        code.call(open, &[]),
    );
    ir.add_constructor(module.priority, code.finish());
    if expected.is_eager {
        let code = start(ir, module.runtime, "module_init_ctor");
        code.call(initialise, &[]);
        ir.add_constructor(module.priority + 1, code.finish());
    } else if module.runtime.end_registration.is_some() {
        ir.add_constructor(module.priority + 1, end);
    }
    ir.keep(&crate::scan::tables::all(ir));
    module.define_handle(ir);
    // Nothing is left for the constructors of ordinary modules to do.
    module.tables.clear();
    Ok(())
}

fn operations<'c>(ir: &Ir<'c>, module: &Module) -> [Value<'c>; 3] {
    let runtime = module.runtime;
    let begin = |operation: Operation, name| {
        Code::new_function(ir, &runtime.symbol(name), operation.function_type(ir))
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
