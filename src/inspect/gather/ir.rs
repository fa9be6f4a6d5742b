//! Gathers from bitcode or textual IR, of either side.

use super::{Gatherer, Unit};
use crate::abi::table;
use crate::device;
use crate::image::{self, CONTAINER_SECTIONS, Image};
use crate::llvm::{Ir, Value};
use crate::rdc;
use crate::scan;
use crate::support::blob::Blob;
use crate::support::error::Result;
use foldhash::HashMap;
use inkwell::context::Context;

pub fn gather(blob: &Blob, gatherer: &mut Gatherer) -> Result<()> {
    let context = Context::create();
    let ir = Ir::parse(&context, blob)?;
    if device::is_device_ir(&ir) {
        return gatherer.add_loose(blob, vec![Image::ir(blob.clone(), None)]);
    }
    gatherer.has_tables = true;
    let modules = gather_images(blob, &ir, gatherer)?;
    let scan = scan::scan(&ir)?;
    if let Some(runtime) = scan.runtime.filter(|_| !scan.is_finished()) {
        let module = scan.earlier.images.first().and_then(|image| modules.get(image)).copied();
        let entries = scan.rows.into_iter().map(|row| row.entry).collect();
        gatherer.add_unit(Unit {
            source: blob.name().to_owned(),
            runtime,
            registration: None,
            module,
            entries,
        });
    }
    for table in table::from_ir(&ir)? {
        let module = table.image.and_then(|image| modules.get(&image)).copied();
        gatherer.add_unit(Unit::registered(blob, table, module));
    }
    Ok(())
}

/// Returns the module that each embedded image has become.
fn gather_images<'c>(blob: &Blob, ir: &Ir<'c>, gatherer: &mut Gatherer) -> Result<HashMap<Value<'c>, usize>> {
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
                let containers = gatherer.add_containers(&contents(), Some(section))?;
                modules.extend(containers.first().map(|&(_, module)| (variable, module)));
            }
            _ => {}
        }
    }
    gatherer.add_loose(blob, offloaded)?;
    gatherer.add_records(blob, &records)?;
    Ok(modules)
}
