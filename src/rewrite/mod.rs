//! Changes host IR so that it registers itself.
//!
//! Each unit is rewritten by itself and ends up with a table. The constructors are added once the
//! units are linked, so that all of them share one registration loop.

mod access;
mod constructors;
pub mod device_link;
mod earlier;
mod flang;
mod flang_runtime;
mod managed;
mod module;
mod patch;
mod register_loop;
mod speculation;
pub mod stubs;
mod table;
mod weak;

pub use earlier::registered_otherwise;
pub use module::{ImageSource, RuntimeModule};

pub use managed::add_unnamed_managed;

use crate::abi::inventory::Kind;
use crate::image::Listing;
use crate::llvm::{Ir, Value};
use crate::options::{ManagedInit, Options};
use crate::scan::{Identified, Row, Scan};
use crate::support::error::{Diagnostic, Result};
use foldhash::HashSet;

/// What the device code tells about a group's units.
pub struct DeviceFacts<'a> {
    pub catalogue: &'a [Listing],
    /// The kernels that use their unit's own variables.
    pub stateful: &'a HashSet<String>,
}

/// A unit's rows and the pointers of its managed variables, defined or declared, between two lowerings.
struct Lowered<'c> {
    rows: Vec<Row<'c>>,
    pointers: Vec<Value<'c>>,
}

/// Rewrites one unit, and adds its table to `module`.
pub fn unit<'c>(
    ir: &Ir<'c>,
    scan: Scan<'c>,
    identified: Identified<'c>,
    device: &DeviceFacts<'_>,
    module: &mut RuntimeModule,
    options: &Options,
) -> Result<()> {
    let wants_eager = match options.managed_init {
        ManagedInit::Auto => scan.is_eager(),
        chosen => chosen == ManagedInit::Eager,
    };
    earlier::remove(ir, &scan, &identified.rows, module, options.managed_init)?;
    let (mut rows, mut initialises_itself) = (identified.rows, false);
    if !scan.is_finished() {
        let mut lowered = Lowered { rows, pointers: scan.managed.pointers };
        if let Some(facts) = &scan.flang {
            initialises_itself = flang::rewrite_constructors(ir, facts, module, options);
            lowered = flang::lower_managed(ir, facts, &identified.fortran, lowered, module)?;
            flang::simplify_device_queries(ir, options)?;
        }
        let lowered = managed::lower_marked(ir, &scan.managed.marked, lowered, module, device.catalogue)?;
        rows = weak::bind(ir, module.runtime, lowered.rows, device.stateful);
        match &module.runtime.initialisation {
            Some(initialisation) => access::guard(ir, &lowered.pointers, module, initialisation),
            None => managed::mark_declarations(ir, &lowered.pointers),
        }
    }
    let has_managed = rows.iter().any(|row| row.entry.kind == Kind::Managed);
    let is_eager = wants_eager && has_managed && module.runtime.initialisation.is_some();
    module.needs_init_constructor |= is_eager && !initialises_itself;
    if !rows.is_empty() {
        table::add_for_unit(ir, rows, module, is_eager)?;
    }
    Ok(())
}

/// Completes the linked units. Returns warnings.
pub fn finish(ir: &mut Ir<'_>, modules: &[RuntimeModule], options: &Options) -> Result<Vec<Diagnostic>> {
    if options.keep_stubs {
        stubs::set_apart(ir, modules);
    } else {
        stubs::share_bodies(ir);
        stubs::make_distinct(ir, modules);
    }
    constructors::add(ir, modules);
    if options.builtin_cuf_runtime { flang_runtime::supply(ir) } else { Ok(Vec::new()) }
}
