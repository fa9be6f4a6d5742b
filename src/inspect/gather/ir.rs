//! Gathers from bitcode or textual IR, of either side.

use super::{CONTAINER_SECTIONS, Gathered, Registration, Unit};
use crate::blob::Blob;
use crate::device;
use crate::error::Result;
use crate::image::{self, Image};
use crate::llvm::{Ir, Value};
use crate::rdc;
use crate::scan::{self, Scan};
use crate::table::{Field, Header};
use foldhash::HashMap;
use inkwell::context::Context;

pub fn gather(blob: &Blob, gathered: &mut Gathered) -> Result<()> {
    let context = Context::create();
    let ir = Ir::parse(&context, blob)?;
    if device::vendor_of(&ir.triple()).is_some() {
        gathered.add_module(blob, None, vec![Image::ir(blob.clone(), None)]);
        return Ok(());
    }
    let modules = gather_images(blob, &ir, gathered)?;
    let scan = Scan::of(&ir)?;
    let source = || blob.name().to_owned();
    if let Some(runtime) = scan.runtime.filter(|_| !scan.is_finished) {
        let module = scan.embedded.first().and_then(|image| modules.get(image)).copied();
        gathered.add_unit(Unit {
            source: source(),
            runtime,
            registration: None,
            module,
            entries: scan.entries(),
        });
    }
    for table in scan::tables::all(&ir) {
        let Some((runtime, rows)) = scan::tables::read(table) else { continue };
        let field = |field: Header| table.initializer()?.element(0)?.element(field.index());
        let number = |name| field(name).and_then(Value::as_int).unwrap_or(0);
        let registration =
            Some(Registration { priority: number(Header::Priority) as u32, flags: number(Header::Flags) });
        // The field is `sub (ptrtoint image), (ptrtoint table)`.
        let module =
            field(Header::Image).and_then(|distance| modules.get(&distance.operand(0)?.operand(0)?)).copied();
        let entries = rows.into_iter().map(|row| row.entry).collect();
        gathered.add_unit(Unit { source: source(), runtime, registration, module, entries });
    }
    Ok(())
}

/// Returns the module that each embedded image has become.
fn gather_images<'c>(blob: &Blob, ir: &Ir<'c>, gathered: &mut Gathered) -> Result<HashMap<Value<'c>, usize>> {
    let (mut modules, mut records, mut offloaded) = (HashMap::default(), Vec::new(), Vec::new());
    for variable in ir.variables() {
        let Some(bytes) = variable.initializer().and_then(Value::as_bytes) else { continue };
        let contents = || Blob::new(blob.name(), bytes.to_vec());
        match &*String::from_utf8_lossy(variable.section()) {
            image::RECORD_SECTION => records.push(contents()),
            image::OFFLOAD_SECTION if rdc::is_carrier(ir, variable) => {
                offloaded.extend(image::read_offload_section(&contents())?);
            }
            section if CONTAINER_SECTIONS.contains(&section) => {
                let containers = gathered.add_containers(&contents(), Some(section))?;
                modules.extend(containers.first().map(|&(_, module)| (variable, module)));
            }
            _ => {}
        }
    }
    gathered.add_module(blob, None, offloaded);
    gathered.add_records(blob, &records)?;
    Ok(modules)
}
