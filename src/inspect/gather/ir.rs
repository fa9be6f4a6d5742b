//! Gathers from bitcode or textual IR, of either side.

use super::{CONTAINER_SECTIONS, Gathered, Unit};
use crate::abi::table;
use crate::device;
use crate::image::{self, Image};
use crate::llvm::{Ir, Value};
use crate::rdc;
use crate::scan;
use crate::support::blob::Blob;
use crate::support::error::Result;
use foldhash::HashMap;
use inkwell::context::Context;

pub fn gather(blob: &Blob, gathered: &mut Gathered) -> Result<()> {
    let context = Context::create();
    let ir = Ir::parse(&context, blob)?;
    if device::is_device_ir(&ir) {
        gathered.add_module(blob, None, vec![Image::ir(blob.clone(), None)]);
        return Ok(());
    }
    let modules = gather_images(blob, &ir, gathered)?;
    let scan = scan::scan(&ir)?;
    if let Some(runtime) = scan.runtime.filter(|_| !scan.is_finished()) {
        let module = scan.earlier.images.first().and_then(|image| modules.get(image)).copied();
        let entries = scan.rows.into_iter().map(|row| row.entry).collect();
        gathered.add_unit(Unit {
            source: blob.name().to_owned(),
            runtime,
            registration: None,
            module,
            entries,
        });
    }
    for table in table::from_ir(&ir)? {
        let module = table.image.and_then(|image| modules.get(&image)).copied();
        gathered.add_unit(Unit::registered(blob, table, module));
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
