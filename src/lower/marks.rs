//! The marks that fatlink's header puts on managed variables.

use super::globals::{c_string, erase_unused};
use crate::abi::names::MANAGED_MARK;
use crate::llvm::{Ir, Value};

pub const ANNOTATION_LIST: &str = "llvm.global.annotations";

/// Definitions and declarations.
pub fn marked<'c>(ir: &Ir<'c>) -> Vec<Value<'c>> {
    ir.variables().filter(|&variable| is_marked(variable)).collect()
}

pub fn is_marked(variable: Value<'_>) -> bool {
    variable.section() == MANAGED_MARK.as_bytes()
}

/// Takes the header's section and annotation off the variables that it marks.
pub fn remove(ir: &Ir<'_>) {
    let is_mark =
        |annotation: Value<'_>| annotation.element(1).and_then(c_string) == Some(MANAGED_MARK.as_bytes());
    let marks = ir.list(ANNOTATION_LIST).into_iter().filter(|&annotation| is_mark(annotation));
    let texts: Vec<_> = marks
        .flat_map(|mark| [1, 2].map(|index| mark.element(index)))
        .flatten()
        .map(Value::without_casts)
        .collect();
    ir.retain_in_list(ANNOTATION_LIST, |annotation| !is_mark(annotation));
    erase_unused(
        &texts.into_iter().filter(|text| text.is_variable() && text.is_local()).collect::<Vec<_>>(),
        |_| false,
    );
    marked(ir).into_iter().for_each(|variable| variable.set_section(""));
}
