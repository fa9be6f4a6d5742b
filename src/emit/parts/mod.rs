//! Generates an object in parts: a large module's functions on several cores, and the stubs that are thunks.
//!
//! An LLVM context serves one thread. So the module is written as bitcode, and each part reads from
//! it only its own functions. Local symbols are hidden globals meanwhile, so that parts can refer to
//! one another's, and become local again in the merged object.

mod elf;
mod merge;
mod partition;
mod sections;
mod thunks;

use crate::llvm::{Generated, Ir, Machine, bitcode_of};
use crate::options::Codegen;
use crate::support::error::Result;
use crate::support::jobs::Jobs;
use elf::Object;
use foldhash::HashMap;
use inkwell::context::Context;
use inkwell::module::Linkage;
use merge::merge;
use object::elf::{STB_LOCAL, SymbolOther};
use partition::Plan;

/// Linkers drop symbols that start with this.
const PRIVATE_PREFIX: &[u8] = b".L";

pub fn generate_object(ir: &Ir<'_>, codegen: &Codegen, jobs: &Jobs) -> Result<Generated> {
    let whole = || Machine::for_host(ir, codegen)?.generate(ir, false);
    // These derive further symbols from a local one, which would stay exposed.
    if codegen.emulated_tls || ir.flag("kcfi").is_some() {
        return whole();
    }
    let thunks = thunks::find(ir, codegen);
    let mut locals = if thunks.is_empty() { HashMap::default() } else { expose_locals(ir) };
    let assembled = (!thunks.is_empty()).then(|| thunks::assemble(ir, &thunks, codegen));
    let mut parts = Vec::new();
    if let Some(plan) = partition::plan(ir, codegen) {
        locals.extend(expose_locals(ir));
        parts = generate_parts(ir, &plan, codegen, jobs)?;
    } else if assembled.is_none() {
        return whole();
    }
    let mut objects: Vec<_> = parts.iter().map(|part| Object::read(&part.code)).collect();
    if objects.is_empty() || !sections::can_join(ir, &objects) {
        parts = vec![whole()?];
        objects = vec![Object::read(&parts[0].code)];
    }

    let mut object = merge(objects.into_iter().chain(assembled));
    restore_locals(&mut object, &locals);
    let mut generated = Generated { code: object.write(), split_dwarf: None, warnings: Vec::new() };
    for part in parts {
        generated.split_dwarf = part.split_dwarf;
        generated.warnings.extend(part.warnings);
    }
    Ok(generated)
}

fn generate_parts(ir: &Ir<'_>, plan: &Plan, codegen: &Codegen, jobs: &Jobs) -> Result<Vec<Generated>> {
    ir.functions()
        .filter(|function| function.is_defined())
        .for_each(|function| ir.list_debug_declaration(function));
    let (bitcode, name) = (bitcode_of(ir.inkwell()), &ir.name);
    jobs.map((0..plan.parts).collect(), |part| {
        let context = Context::create();
        let ir = Ir::parse_lazily(&context, &bitcode, name);
        keep_part(&ir, plan, part);
        Machine::for_host(&ir, codegen)?.generate(&ir, false)
    })
}

/// Returns their symbols, with the linkage that they had.
fn expose_locals(ir: &Ir<'_>) -> HashMap<Vec<u8>, Linkage> {
    let spares_local_functions = ir.marks_branch_targets() && !ir.has_large_code_model();
    let mut locals = HashMap::default();
    for global in ir.globals().filter(|global| global.is_local()) {
        // The assembler keeps a symbol with the private prefix to itself.
        if global.symbol().is_empty() || global.symbol().starts_with(PRIVATE_PREFIX) {
            global.set_name([b"__unnamed", &global.symbol()[..]].concat());
        }
        // Under -fcf-protection, LLVM makes every function that is not local a target of indirect branches.
        if spares_local_functions && global.is_function() && !global.has_address_taken() {
            global.add_attributes(&["nocf_check"]);
        }
        locals.insert(global.symbol(), global.linkage());
        global.hide(Linkage::External);
    }
    locals
}

fn restore_locals(object: &mut Object<'_>, locals: &HashMap<Vec<u8>, Linkage>) {
    for symbol in object.symbols.iter_mut().filter(|symbol| !symbol.is_local()) {
        let Some(&linkage) = locals.get(&*symbol.name) else { continue };
        (symbol.info, symbol.other) = (STB_LOCAL | symbol.info.st_type(), SymbolOther(0));
        if linkage == Linkage::Private {
            symbol.name = [PRIVATE_PREFIX, &symbol.name].concat().into();
        }
    }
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
    ir.attach_debug_declarations();
    // Each hidden declaration would get a symbol. The first part's call graph profile needs them all.
    if part != 0 {
        declarations
            .into_iter()
            .filter(|global| global.is_function() && global.is_unused())
            .for_each(|global| global.erase());
    }
}
