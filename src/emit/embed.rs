//! The globals that stand for images until the output is written.

use super::stream::Section;
use crate::abi::record;
use crate::image::RECORD_SECTION;
use crate::llvm::{Ir, Value};
use crate::rewrite::{ImageSource, RuntimeModule};
use crate::support::blob::Pieces;
use crate::support::error::{Diagnostic, Result};
use crate::support::limits;
use inkwell::module::Linkage;

/// Bytes that go into a section of the output.
pub struct Embedded {
    symbol: Vec<u8>,
    pub section: &'static str,
    alignment: u64,
    pub contents: Pieces,
}

impl Embedded {
    /// Defines a module's record, or its image if any code refers to that.
    pub fn of(ir: &Ir<'_>, module: &RuntimeModule, contents: Pieces) -> Option<Self> {
        let runtime = module.runtime;
        let (variable, section, alignment) = match module.image_source {
            ImageSource::Embedded => {
                let image = ir.variable(module.image_symbol())?;
                image.set_name(runtime.symbol("fatbin"));
                // Images can push code and data more than 2 GiB apart, unless the linker keeps them outside.
                image.set_large();
                (image, runtime.image_section, runtime.image_alignment.into())
            }
            ImageSource::DeviceLink(_) => {
                let record = ir.add_variable(record::SYMBOL, ir.int_type(8), 0);
                ir.exclude_from_link(record);
                (record, RECORD_SECTION, record::ALIGNMENT)
            }
        };
        variable.set_initializer(ir.byte_array(&[1]));
        variable.hide(Linkage::Private).global().set_constant(true);
        variable.set_section(section);
        variable.global().set_alignment(alignment as u32);
        variable.exempt_from_sanitizers();
        Some(Self { symbol: variable.name_bytes(), section, alignment, contents })
    }

    /// Keeps passes from removing or merging the globals, which are alike until they are filled.
    pub fn protect(ir: &Ir<'_>, embedded: &[Self]) {
        ir.keep(&embedded.iter().filter_map(|embedded| ir.variable(&embedded.symbol)).collect::<Vec<_>>());
    }

    fn variable<'c>(&self, ir: &Ir<'c>) -> Result<Value<'c>> {
        let lost = || {
            Diagnostic::new(format!("{}: a pass has removed or renamed the device image", ir.name))
                .help("leave it out of --passes")
        };
        Ok(ir.variable(&self.symbol).ok_or_else(lost)?)
    }
}

/// Returns the sections that are streamed into the output, which only an object allows.
pub fn place(ir: &Ir<'_>, embedded: Vec<Embedded>, is_for_object: bool) -> Result<Vec<Section>> {
    if is_for_object { reserve(ir, embedded) } else { fill(ir, embedded).map(|()| Vec::new()) }
}

/// Puts the bytes into the IR.
pub fn fill(ir: &Ir<'_>, embedded: Vec<Embedded>) -> Result<()> {
    for embedded in embedded {
        let (size, limit) = (embedded.contents.len(), limits::IMAGE_IN_IR_BYTES);
        if size > limit {
            let message = format!(
                "{}: an image of {size} bytes is above the limit of {limit} for IR and assembly",
                ir.name
            );
            return Err(Diagnostic::new(message).help("emit an object").into());
        }
        embedded.variable(ir)?.set_initializer(ir.byte_array(&embedded.contents.to_vec()?));
    }
    Ok(())
}

/// Leaves one byte in each section, and makes every reference an offset from it.
fn reserve(ir: &Ir<'_>, embedded: Vec<Embedded>) -> Result<Vec<Section>> {
    let mut sections: Vec<(Value<'_>, Section)> = Vec::new();
    let mut followers = Vec::new();
    for embedded in embedded {
        let variable = embedded.variable(ir)?;
        if let Some((first, section)) =
            sections.iter_mut().find(|(_, section)| section.name == embedded.section)
        {
            section.contents.pad_to(embedded.alignment);
            followers.push((variable, ir.address(*first, section.contents.len())));
            section.contents.append(embedded.contents);
        } else {
            let section = Section { name: embedded.section, contents: embedded.contents };
            variable.set_section(&section.placeholder_name());
            sections.push((variable, section));
        }
    }
    let replaced: foldhash::HashSet<_> = followers.iter().map(|&(variable, _)| variable).collect();
    ir.stop_keeping(|global| replaced.contains(&global));
    for (variable, address) in followers {
        variable.replace_uses_with(address);
        variable.erase();
    }
    Ok(sections.into_iter().map(|(_, section)| section).collect())
}
