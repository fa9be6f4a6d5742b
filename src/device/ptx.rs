//! What clang's PTX needs before ptxas: mostly what `fixups` does for IR.

use super::fixups::not_in_global_memory;
use crate::abi::names::{USED_EXTERNAL, without_unit_id};
use crate::image::{PtxDeclaration, PtxEditor};
use crate::support::blob::Blob;
use crate::support::error::Result;
use foldhash::{HashMap, HashSet};

/// An abstract class's table of virtual functions names these, and no library defines them for a GPU.
const VIRTUAL_TRAPS: [&str; 2] = ["__cxa_pure_virtual", "__cxa_deleted_virtual"];

/// `managed` holds the host's names of the managed variables, as PTX shows no trace of the header's
/// marks. Gives nothing if the text is right as it is.
pub fn fix_up_ptx(ptx: &Blob, managed: &HashSet<String>) -> Result<Option<Vec<u8>>> {
    let text = ptx.contents()?;
    let mut editor = PtxEditor::new(&text);
    let declarations = editor.declarations();
    let (functions, variables): (Vec<_>, Vec<_>) =
        declarations.iter().partition(|declaration| declaration.space == ".func");

    let external = variables.iter().filter(|variable| variable.is_external);
    let external: HashMap<_, &PtxDeclaration> = external.map(|variable| (variable.name, *variable)).collect();
    for variable in &variables {
        let plain_name = without_unit_id(variable.name);
        if let Some(stale) = external.get(plain_name).filter(|_| !variable.is_external) {
            editor.replace(stale, variable);
        }
        if managed.contains(plain_name) {
            if variable.space != ".global" {
                return Err(not_in_global_memory(ptx.name(), variable.name));
            }
            editor.mark_managed(variable);
        }
    }
    if let Some(list) = variables.iter().find(|variable| variable.name == USED_EXTERNAL) {
        let kernels = functions.iter().filter(|function| list.refers_to(function.name));
        kernels.for_each(|kernel| editor.make_kernel(kernel));
    }
    for function in functions.iter().filter(|function| VIRTUAL_TRAPS.contains(&function.name)) {
        editor.define_as_trap(function);
    }
    Ok(editor.finish())
}
