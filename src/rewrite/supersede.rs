//! Removes an earlier registration, and the scaffolding of fatlink's header.

use super::home::{Home, Module};
use super::{flang, patch};
use crate::error::{Diagnostic, Error, Result};
use crate::llvm::{Code, Ir, Value};
use crate::rdc::record;
use crate::runtime::Runtime;
use crate::scan::calls::{is_named, reachable};
use crate::scan::{Scan, c_string, managed};
use foldhash::HashSet;
use inkwell::module::Linkage;

/// What the header's constructor calls.
const HEADER_GUARD: &str = "__fatlink_run_this_unit_through_fatlink";

/// Copies of the unregistered module, or of device code that is now taken care of.
const STALE_COPIES: [&str; 3] = ["llvm.embedded.module", "llvm.cmdline", record::SYMBOL];

pub(super) fn remove_earlier_registration<'c>(
    ir: &Ir<'c>,
    scan: &Scan<'c>,
    module: &Module,
    is_eager: bool,
) -> Result<()> {
    if scan.is_finished {
        redirect_finished_code(ir, module, is_eager)?;
    }
    let mut roots = scan.superseded.clone();
    roots.extend(scan.embedded.iter().filter(|image| image.is_global() && scan.flang.is_none()));
    roots.extend(ir.globals().filter(|&global| {
        STALE_COPIES.iter().any(|name| is_named(global, name))
            || global.name_bytes().starts_with(b"__fatbinwrap")
            || scan.is_relocatable && global.section() == crate::image::OFFLOAD_SECTION.as_bytes()
    }));
    for call in ir.function(HEADER_GUARD).map_or_else(Vec::new, Value::calls) {
        roots.extend([call.function(), call.callee().expect("it is a call")]);
        call.erase();
    }
    remove_marks(ir);
    ir.remove_constructors(&roots.iter().copied().filter(|root| root.is_function()).collect::<Vec<_>>());

    let root_set: HashSet<_> = roots.iter().copied().collect();
    ir.stop_keeping(|global| root_set.contains(&global));
    let live: HashSet<_> =
        scan.found.iter().flat_map(|found| [Some(found.key), found.initial, found.once]).flatten().collect();
    let is_generated = |global: Value<'c>| {
        let name = global.name_bytes();
        let is_text = global.is_local() && c_string(global).is_some();
        !live.contains(&global)
            && (is_text || name == b"atexit" || name.starts_with(module.runtime.prefix.as_bytes()))
    };
    let instrumented = erase_unused(&roots, is_generated);
    instrumented.iter().for_each(|&global| disarm(ir, global, module.runtime));
    erase_unused(&instrumented, |_| false);
    Ok(())
}

/// Sanitizers and profilers keep parts of a registration alive. Those must no longer use symbols that
/// nothing defines, nor pass for an image.
fn disarm<'c>(ir: &Ir<'c>, global: Value<'c>, runtime: &Runtime) {
    if global.is_function() && global.is_local() {
        global.clear_body();
        Code::body_of(ir, global).unreachable();
    } else if global.is_variable()
        && [runtime.wrapper_section, runtime.image_section]
            .iter()
            .any(|name| name.as_bytes() == global.section())
    {
        global.set_section("");
        global.global().set_constant(false);
        global.set_initializer(global.value_type().zero());
        global.hide(Linkage::Internal);
    }
}

/// Erases the roots and what only they use, as far as `may_erase` allows. Returns what is still used.
pub fn erase_unused<'c>(roots: &[Value<'c>], may_erase: impl Fn(Value<'c>) -> bool) -> Vec<Value<'c>> {
    let mut seen: HashSet<_> = HashSet::default();
    let mut globals: Vec<_> = roots.iter().copied().filter(|&root| seen.insert(root)).collect();
    for root in globals.clone() {
        globals.extend(
            reachable(root, &may_erase)
                .into_iter()
                .filter(|&global| may_erase(global) && seen.insert(global)),
        );
    }
    // A table refers to itself.
    for table in globals.iter().filter(|global| global.section() == crate::table::SECTION.as_bytes()) {
        table.remove_definition();
    }
    loop {
        let count = globals.len();
        globals.retain(|&global| {
            let is_unused = global.is_unused();
            if is_unused {
                global.erase();
            }
            !is_unused
        });
        if globals.len() == count {
            return globals;
        }
    }
}

/// Takes the header's section and annotation off the variables that it marks.
pub fn remove_marks(ir: &Ir<'_>) {
    const LIST: &str = "llvm.global.annotations";
    let is_mark =
        |annotation: Value<'_>| annotation.element(1).and_then(c_string) == Some(managed::MARK.as_bytes());
    let marks = ir.list(LIST).into_iter().filter(|&annotation| is_mark(annotation));
    let texts: Vec<_> = marks
        .flat_map(|mark| [1, 2].map(|index| mark.element(index)))
        .flatten()
        .map(Value::without_casts)
        .collect();
    ir.retain_in_list(LIST, |annotation| !is_mark(annotation));
    erase_unused(
        &texts.into_iter().filter(|text| text.is_variable() && text.is_local()).collect::<Vec<_>>(),
        |_| false,
    );
    managed::marked(ir).into_iter().for_each(|variable| variable.set_section(""));
}

/// Points code that fatlink generated earlier at the new module, and moves it to the new priority.
fn redirect_finished_code(ir: &Ir<'_>, module: &Module, is_eager: bool) -> Result<()> {
    let handle = module.runtime.symbol("gpubin_handle");
    let is_shared = |variable: Value<'_>| variable.name().starts_with(record::LINK_SYMBOL_PREFIX);
    let anchors: Vec<_> =
        ir.variables().filter(|&variable| is_named(variable, &handle) || is_shared(variable)).collect();
    let [old] = anchors[..] else {
        let message = format!("{}: fatlink has already registered several modules in this file", ir.name);
        return Err(Diagnostic::new(message)
            .help("give it without --device, or start from the units that it was made of")
            .into());
    };
    if is_shared(old) != matches!(module.home, Home::Shared(_)) {
        return Err(registered_otherwise(ir, is_shared(old)));
    }
    let new = module.anchor(ir);
    if new != old {
        ir.stop_keeping(|global| global == old);
        old.replace_uses_with(new);
        old.erase();
    }
    for (name, stage) in [
        (flang::CONSTRUCTOR, 0),
        (flang::ALLOCATOR_CONSTRUCTOR, 0),
        (flang::INIT_CONSTRUCTOR, 1),
        (patch::CONSTRUCTOR, 2),
    ] {
        for function in ir.constructors().into_iter().filter(|&function| is_named(function, name)) {
            ir.remove_constructors(&[function]);
            if is_eager || name != flang::INIT_CONSTRUCTOR {
                ir.add_constructor(module.priority + stage, function);
            }
        }
    }
    Ok(())
}

pub fn registered_otherwise(ir: &Ir<'_>, with_rdc: bool) -> Error {
    let way = if with_rdc { "with" } else { "without" };
    let message = format!("{}: fatlink has already registered this unit {way} --rdc", ir.name);
    Diagnostic::new(message).help("start from the compiler's bitcode").into()
}
