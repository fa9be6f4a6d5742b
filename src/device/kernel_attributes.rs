//! Gives kernels the attributes that clang would drop: `__cluster_dims__` and `__maxnreg__`.
//!
//! The prelude of `fatlink nvcc` makes them annotations. Those leave no trace in PTX, so each also names an
//! empty function, which does. It tells that the IR is worth making.

use crate::abi::names::readable;
use crate::image::PtxEditor;
use crate::llvm::{Ir, Value};
use crate::lower::globals::c_string;
use crate::lower::marks::ANNOTATION_LIST;
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Error, Result};
use bstr::ByteSlice;
use indexmap::IndexSet;

const TRACE: &str = "__fatlink_kernel_attribute";

#[derive(PartialEq, Eq, Hash)]
enum Attribute {
    /// Without numbers, each launch gives the size.
    Cluster(Vec<u64>),
    MaxRegisters(u64),
}

impl Attribute {
    fn as_ptx(&self) -> String {
        match self {
            Self::Cluster(size) if size.is_empty() => ".explicitcluster\n".into(),
            Self::Cluster(size) => format!(".explicitcluster\n.reqnctapercluster {}\n", with_commas(size)),
            Self::MaxRegisters(count) => format!(".maxnreg {count}\n"),
        }
    }

    fn as_ir(&self) -> (&'static str, String) {
        match self {
            Self::Cluster(size) if size.is_empty() => ("nvvm.cluster_dim", "0,0,0".into()),
            Self::Cluster(size) => ("nvvm.cluster_dim", with_commas(size)),
            Self::MaxRegisters(count) => ("nvvm.maxnreg", count.to_string()),
        }
    }
}

fn with_commas(numbers: &[u64]) -> String {
    numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(",")
}

pub fn are_lost_in(ptx: &Blob) -> Result<bool> {
    Ok(ptx.contents()?.contains_str(TRACE))
}

/// `ir` is what the PTX was made from.
pub fn add_to_ptx(ptx: &Blob, ir: &Ir<'_>) -> Result<Option<Vec<u8>>> {
    let directives: Vec<_> = read(ir)?.iter().map(|(kernel, it)| (*kernel, it.as_ptx())).collect();
    let text = ptx.contents()?;
    let mut editor = PtxEditor::new(&text);
    for (kernel, directive) in &directives {
        editor.add_directive(&kernel.name(), directive).ok_or_else(|| unusable(ir, *kernel))?;
    }
    Ok(editor.finish())
}

/// Returns whether there are any.
pub fn add_to_ir(ir: &Ir<'_>) -> Result<bool> {
    let attributes = read(ir)?;
    for (kernel, attribute) in &attributes {
        let (name, value) = attribute.as_ir();
        kernel.set_string_attribute(name, &value);
    }
    Ok(!attributes.is_empty())
}

fn read<'c>(ir: &Ir<'c>) -> Result<IndexSet<(Value<'c>, Attribute)>> {
    let mut attributes = IndexSet::new();
    for annotation in ir.list(ANNOTATION_LIST) {
        let [Some(kernel), Some(name), Some(arguments)] = [0, 1, 4].map(|index| annotation.element(index))
        else {
            continue;
        };
        let Some(name) = c_string(name).and_then(|name| name.strip_prefix(b"fatlink.")) else { continue };
        if !kernel.is_defined() {
            continue;
        }
        // The first argument is the trace.
        let numbers = arguments.without_casts().initializer().filter(|_| kernel.is_gpu_kernel());
        let numbers: Option<Vec<_>> =
            numbers.and_then(|it| it.operands().skip(1).map(Value::as_int).collect());
        let attribute = match (name, numbers.as_deref()) {
            (b"cluster_dims", Some(size)) if size.len() <= 3 => Attribute::Cluster(size.to_vec()),
            (b"maxnreg", Some(&[count])) => Attribute::MaxRegisters(count),
            _ => return Err(unusable(ir, kernel)),
        };
        attributes.insert((kernel, attribute));
    }
    Ok(attributes)
}

fn unusable(ir: &Ir<'_>, kernel: Value<'_>) -> Error {
    Diagnostic::new(format!("{}: `{}` cannot have its attribute", ir.name, readable(&kernel.name())))
        .help("a kernel can have __cluster_dims__ with up to three integers, and __maxnreg__ with one")
        .into()
}
