//! Changes host IR so that it registers itself.
//!
//! Each unit is rewritten by itself and ends up with a table. The constructors are added once the
//! units are linked, so that all of them share one registration loop.

mod access;
mod constructors;
pub mod device_link;
mod flang;
mod flang_runtime;
mod home;
pub mod managed;
pub mod patch;
pub mod redirect;
mod register_loop;
mod speculation;
pub mod stubs;
pub mod supersede;
mod table;
mod weak;

pub use home::{Home, Module};

use crate::error::{Diagnostic, Result};
use crate::image::Listing;
use crate::inventory::Kind;
use crate::llvm::Ir;
use crate::options::{ManagedInit, Options};
use crate::scan::Scan;
use foldhash::HashSet;

/// Rewrites one unit, and adds its table to `module`. `stateful` names the kernels that use the
/// unit's own device variables.
pub fn unit<'c>(
    ir: &Ir<'c>,
    mut scan: Scan<'c>,
    module: &mut Module,
    catalogue: &[Listing],
    stateful: &HashSet<String>,
    options: &Options,
) -> Result<()> {
    let wants_eager = match options.managed_init {
        ManagedInit::Auto => scan.is_eager,
        chosen => chosen == ManagedInit::Eager,
    };
    let keeps_flangs_init = options.managed_init != ManagedInit::Lazy;
    supersede::remove_earlier_registration(ir, &scan, module, keeps_flangs_init)?;
    let mut initialises_itself = false;
    if !scan.is_finished {
        if let Some(facts) = scan.flang.take() {
            initialises_itself = flang::rewrite(ir, &facts, &mut scan, module, options)?;
        }
        managed::lower_marked(ir, &mut scan, module, catalogue)?;
        scan.found = weak::bind(ir, module.runtime, scan.found, stateful);
        match &module.runtime.initialisation {
            Some(initialisation) => access::guard(ir, &scan.managed_pointers, module, initialisation),
            None => managed::mark_declarations(ir, &scan.managed_pointers),
        }
    }
    let is_eager = wants_eager
        && module.runtime.initialisation.is_some()
        && scan.found.iter().any(|found| found.entry.kind == Kind::Managed);
    module.needs_init_constructor |= is_eager && !initialises_itself;
    if !scan.found.is_empty() {
        table::add_for_unit(ir, scan.found, module, is_eager)?;
    }
    Ok(())
}

/// Completes the linked units. Returns warnings.
pub fn finish(ir: &mut Ir<'_>, modules: &[Module], options: &Options) -> Result<Vec<Diagnostic>> {
    stubs::share_bodies(ir);
    stubs::make_distinct(ir, modules);
    constructors::add(ir, modules);
    if options.builtin_cuf_runtime { flang_runtime::supply(ir) } else { Ok(Vec::new()) }
}
