//! Generates a large module's code on several cores.
//!
//! An LLVM context serves one thread. So the module is written as bitcode, and each part reads from
//! it only its own functions. Local symbols are hidden globals meanwhile, so that parts can refer to
//! one another's, and become local again in the merged object.

use super::elf::Object;
use super::merge::merge;
use super::partition::Plan;
use crate::error::Result;
use crate::llvm::{Generated, Ir, Machine, bitcode_of};
use crate::options::Options;
use crate::parallel;
use foldhash::HashMap;
use inkwell::context::Context;
use inkwell::module::Linkage;
use object::elf;

/// Linkers drop symbols that start with this.
const PRIVATE_PREFIX: &[u8] = b".L";

pub fn generate(ir: &Ir<'_>, plan: &Plan, options: &Options) -> Result<Generated> {
    let locals = expose_locals(ir);
    let (bitcode, name) = (bitcode_of(ir.inkwell()), &ir.name);
    let parts = parallel::map(options.job_count(), (0..plan.parts).collect(), |part| {
        let context = Context::create();
        let ir = Ir::parse_lazily(&context, &bitcode, name);
        keep_part(&ir, plan, part);
        Machine::for_host(&ir, &options.codegen)?.generate(&ir, false)
    })?;
    drop(bitcode);

    let mut object = merge(parts.iter().map(|part| Object::read(&part.code)));
    for symbol in object.symbols.iter_mut().filter(|symbol| !symbol.is_local()) {
        let Some(&linkage) = locals.get(&*symbol.name) else { continue };
        (symbol.info, symbol.other) = (elf::STB_LOCAL | symbol.info.st_type(), elf::SymbolOther(0));
        if linkage == Linkage::Private {
            symbol.name = [PRIVATE_PREFIX, &symbol.name].concat().into();
        }
    }
    let code = object.write();
    Ok(Generated {
        code,
        split_dwarf: None,
        warnings: parts.into_iter().flat_map(|part| part.warnings).collect(),
    })
}

/// Returns their symbols, with the linkage that they had.
fn expose_locals(ir: &Ir<'_>) -> HashMap<Vec<u8>, Linkage> {
    let mut locals = HashMap::default();
    for global in ir.globals().filter(|global| global.is_local()) {
        // The assembler keeps a symbol with the private prefix to itself.
        if global.symbol().is_empty() || global.symbol().starts_with(PRIVATE_PREFIX) {
            global.set_name([b"__unnamed", global.symbol()].concat());
        }
        locals.insert(global.symbol().to_vec(), global.linkage());
        global.hide(Linkage::External);
    }
    locals
}

/// Leaves only references to what other parts define.
fn keep_part(ir: &Ir<'_>, plan: &Plan, part: usize) {
    let globals: Vec<_> = ir.globals().collect();
    assert_eq!(globals.len(), plan.owners.len());
    let mut declarations = Vec::new();
    for (global, _) in globals.into_iter().zip(&plan.owners).filter(|&(_, &owner)| owner != part) {
        if !global.is_defined() || global.section() == b"llvm.metadata" {
            continue;
        } else if global.linkage() == Linkage::Appending {
            global.erase();
        } else {
            declarations.push(ir.leave_to_another_object(global));
        }
    }
    ir.finish_parsing();
    // Each hidden declaration would get a symbol. The first part's call graph profile needs them all.
    if part != 0 {
        declarations
            .into_iter()
            .filter(|global| global.is_function() && global.is_unused())
            .for_each(|global| global.erase());
    }
}
