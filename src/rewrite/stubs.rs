//! Makes stubs small, and distinct.
//!
//! Stubs with the same argument layout differ only in the key that they launch, so they share one
//! body. That difference is a reference of each stub to itself, which `--icf=all` does not count as
//! one: it folds the stubs, and every launch runs the first kernel. So each stub also reads a byte of
//! its own.
//!
//! ```c
//! static void __cuda_launch(int *p, void *key) { ...; cudaLaunchKernel(key, ...); }
//! void stub(int *p) { *(volatile char *)&__fatlink_marks[7]; __cuda_launch(p, stub); }
//! ```

use super::module::RuntimeModule;
use crate::abi::inventory::Kind;
use crate::abi::table;
use crate::llvm::{Builder, FunctionOrder, Ir, Value};
use crate::scan::stubs::{self, Stub};
use inkwell::module::Linkage;

const MARKS: &str = "__fatlink_marks";

/// lld and mold fold no section whose name is a C identifier, and gold none but `.text.*`.
const UNFOLDED_SECTION: &str = "fatlink_stubs";

/// A stub that does nothing but read its mark and, unless it is flang's, call a shared body.
pub struct Thunk<'c> {
    pub function: Value<'c>,
    /// The array, and the offset in it.
    pub mark: (Value<'c>, i64),
    pub jump: Option<Jump<'c>>,
}

#[derive(Clone, Copy)]
pub struct Jump<'c> {
    pub key: Value<'c>,
    pub body: Value<'c>,
}

impl<'c> Thunk<'c> {
    pub fn of(ir: &Ir<'c>, function: Value<'c>) -> Option<Self> {
        let mut instructions = function.instructions();
        let mark = ir.base_and_offset(instructions.next().filter(|load| load.is_load())?.operand(0)?);
        let mut end = instructions.next().filter(|_| mark.0.name_starts_with(MARKS))?;
        let mut jump = None;
        if let Some(body) = end.callee().filter(|body| body.is_moved_body_for(function)) {
            let mut arguments = end.arguments();
            let key = arguments.pop().filter(|key| key.is_defined() && arguments == function.parameters())?;
            (jump, end) = (Some(Jump { key, body }), instructions.next()?);
        }
        (end.is_return() && end.operand_count() == 0).then_some(Self { function, mark, jump })
    }
}

pub fn share_bodies(ir: &Ir<'_>) {
    let order = FunctionOrder::default();
    let mut classes: Vec<Vec<Stub<'_>>> = Vec::new();
    // Positions in `classes`, sorted by body. The order alone would take a pointer for an `i64`.
    let mut by_type: foldhash::HashMap<_, Vec<usize>> = Default::default();
    for stub in stubs::all(ir) {
        let parameters: Vec<_> = stub.function.parameters().iter().map(|parameter| parameter.ty()).collect();
        if stub.function.value_type() != ir.void().function(&parameters) {
            continue;
        }
        stub.launch.set_operand(0, ir.null());
        let sorted = by_type.entry(stub.function.value_type()).or_default();
        match sorted.binary_search_by(|&class| order.compare(classes[class][0].function, stub.function)) {
            Ok(position) => classes[sorted[position]].push(stub),
            Err(position) => {
                sorted.insert(position, classes.len());
                classes.push(vec![stub]);
            }
        }
    }
    for class in classes {
        let first = class[0];
        if class.len() == 1 {
            first.launch.set_operand(0, first.key);
            continue;
        }
        let body = ir.move_body(first.function, &first.runtime.symbol("launch"));
        first.launch.set_operand(0, *body.parameters().last().expect("the key is a parameter"));
        for stub in class {
            stub.function.clear_body();
            let builder = Builder::body_of(ir, stub.function);
            builder.tail_call(body, &[stub.function.parameters(), vec![stub.key]].concat());
            builder.finish();
        }
    }
}

/// The stubs that this link registers.
fn registered<'c>(ir: &Ir<'c>, modules: &[RuntimeModule]) -> Vec<Value<'c>> {
    let own_tables = modules
        .iter()
        .flat_map(|module| &module.tables)
        .filter_map(|name| table::from_variable(ir, ir.variable(name)?).ok());
    let kernels = own_tables.flat_map(|table| table.rows).filter(|row| row.entry.kind == Kind::Kernel);
    let mut seen = foldhash::HashSet::default();
    kernels
        .filter_map(|row| stubs::function_of(row.key))
        .filter(|&stub| stub.is_defined() && seen.insert(stub))
        .collect()
}

/// Keeps stubs distinct without a change to their code, which an optimiser would copy into callers.
pub fn set_apart(ir: &Ir<'_>, modules: &[RuntimeModule]) {
    for function in registered(ir, modules) {
        function.global().set_unnamed_addr(false);
        if function.section().is_empty() {
            function.set_section(UNFOLDED_SECTION);
        }
    }
}

pub fn make_distinct(ir: &Ir<'_>, modules: &[RuntimeModule]) {
    let functions = registered(ir, modules);
    if functions.is_empty() {
        return;
    }
    let marks = ir.define(MARKS, ir.int_type(8).array(functions.len()).zero(), Linkage::Internal);
    // Or an optimiser would make it constant, and a linker could fold it with another unit's.
    marks.global().set_externally_initialized(true);
    for (index, function) in functions.into_iter().enumerate() {
        function.remove_attribute("memory");
        function.global().set_unnamed_addr(false);
        Builder::before(ir, function.instructions().next().expect("it has a body"))
            .touch(ir.address(marks, index as u64));
    }
}
