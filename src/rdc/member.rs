//! One object of a device link, made by fatlink or by clang, as ELF or as bitcode for LTO.

use crate::abi::inventory::{Entry, Kind};
use crate::abi::offload_entry::{self, Field, Layout};
use crate::abi::record::{self, Record};
use crate::abi::table::{self, Indirect, Role, Table};
use crate::image::{self, Elf, FileKind, Image, OFFLOAD_SECTION};
use crate::llvm::{Ir, Value};
use crate::scan;
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Result};
use crate::support::fields::little_endian;
use inkwell::context::Context;
use inkwell::module::Linkage;

#[derive(Default)]
pub struct Member {
    pub name: String,
    /// Whether the host linker takes it only if something needs it.
    pub is_in_archive: bool,
    pub defined: Vec<String>,
    pub undefined: Vec<String>,
    pub weakly_undefined: Vec<String>,
    /// Whether its references tell HIP's managed variables from plain ones.
    pub marks_declarations: bool,
    /// What its own tables register.
    pub registered: Vec<Entry>,
    /// Whether one of these initialises the module before `main`.
    pub is_eager: bool,
    /// The ids of its device code, each of which has a module symbol.
    pub ids: Vec<u64>,
    pub priorities: Vec<u16>,
    pub images: Vec<Image>,
    /// What one of clang's own objects registers.
    pub offload_entries: Vec<(Entry, Indirect)>,
    /// Whether its device code is in the linked image.
    pub is_linked: bool,
}

/// Whether bitcode carries relocatable device code in this global.
pub fn is_carrier(ir: &Ir<'_>, variable: Value<'_>) -> bool {
    // What flang's driver puts in clang's section is not device code.
    variable.section() == image::RECORD_SECTION.as_bytes()
        || variable.section() == OFFLOAD_SECTION.as_bytes() && !scan::flang::is_from_flang(ir)
}

/// Whether bitcode is an object for the device link, rather than a unit to register.
pub fn is_object(ir: &Ir<'_>) -> bool {
    ir.variables().any(|variable| is_carrier(ir, variable))
}

/// A quick test that reads neither symbols nor IR. Bitcode has its symbols' names as plain text.
pub fn may_carry_device_code(blob: &Blob) -> bool {
    let names_carrier = |bytes: &[u8]| {
        [image::OFFLOAD_SYMBOL, record::SYMBOL]
            .iter()
            .any(|name| memchr::memmem::find(bytes, name.as_bytes()).is_some())
    };
    match image::identify(blob) {
        Ok(FileKind::HostElf) => Elf::parse(blob).is_ok_and(|elf| image::has_relocatable_sections(&elf)),
        Ok(FileKind::Bitcode) => blob.contents().is_ok_and(|bytes| names_carrier(&bytes)),
        _ => false,
    }
}

impl Member {
    /// `None` for an archive's member that is of no use here, such as text or an object for another CPU.
    pub fn read(blob: &Blob, is_in_archive: bool) -> Result<Option<Self>> {
        match Self::parse(blob, is_in_archive) {
            Err(_) if is_in_archive && !may_carry_device_code(blob) => Ok(None),
            member => member.map(Some),
        }
    }

    fn parse(blob: &Blob, is_in_archive: bool) -> Result<Self> {
        let mut member = Self { name: blob.name().to_owned(), is_in_archive, ..Self::default() };
        match image::identify(blob)? {
            FileKind::HostElf => member.read_elf(blob)?,
            FileKind::Bitcode | FileKind::Text => member.read_ir(&Ir::parse(&Context::create(), blob)?)?,
            kind => {
                return Err(Diagnostic::new(format!(
                    "{}: not an object: the file is {}",
                    blob.name(),
                    kind.description()
                ))
                .into());
            }
        }
        Ok(member)
    }

    fn read_elf(&mut self, blob: &Blob) -> Result<()> {
        let object = image::read_host_object(blob)?;
        (self.defined, self.undefined) = (object.defined, object.undefined);
        self.weakly_undefined = object.weakly_undefined;
        for section in &object.tables {
            self.add_tables(table::from_section(section)?);
        }
        self.add_stock_code(object.relocatable_code)?;
        for section in &object.records {
            self.add_records(record::read(section)?);
        }
        for (symbol, section, bytes) in &object.offload_entries {
            let name = |_: &Layout| symbol.strip_prefix(image::ENTRY_PREFIX).map(str::to_owned);
            let number = |field: Field| {
                bytes.get(field.offset.into()..(field.offset + field.bytes).into()).map(little_endian)
            };
            if let Some((_, layout, entry)) = offload_entry::decode(section.as_bytes(), name, number) {
                self.add_offload_entry(layout, entry)?;
            }
        }
        Ok(())
    }

    fn read_ir(&mut self, ir: &Ir<'_>) -> Result<()> {
        for global in
            ir.globals().filter(|global| !global.is_local() && (global.is_defined() || !global.is_unused()))
        {
            let list = match global.linkage() {
                _ if global.is_defined() => &mut self.defined,
                Linkage::ExternalWeak => &mut self.weakly_undefined,
                _ => &mut self.undefined,
            };
            list.push(global.name());
        }
        self.add_tables(table::from_ir(ir)?);
        for carrier in ir.variables().filter(|&variable| is_carrier(ir, variable)) {
            let bytes = Blob::new(
                &self.name,
                carrier.initializer().and_then(Value::as_bytes).unwrap_or_default().to_vec(),
            );
            if carrier.section() == OFFLOAD_SECTION.as_bytes() {
                self.add_stock_code(image::read_offload_section(&bytes)?)?;
            } else {
                self.add_records(record::read(&bytes)?);
            }
        }
        ir.variables()
            .filter_map(scan::offload_entries::decode)
            .try_for_each(|(_, layout, row)| self.add_offload_entry(layout, row.entry))
    }

    fn add_tables<Pointer>(&mut self, tables: Vec<Table<Pointer>>) {
        for table in tables.into_iter().filter(|table| table.header.role == Role::RdcUnit) {
            self.is_eager |= table.header.is_eager;
            self.registered.extend(table.rows.into_iter().map(|row| row.entry));
        }
    }

    fn add_stock_code(&mut self, images: Vec<Image>) -> Result<()> {
        if !images.is_empty() {
            self.ids.push(record::id_of(&images.iter().map(Image::contents).collect::<Result<Vec<_>>>()?)?);
            self.images.extend(images);
        }
        Ok(())
    }

    fn add_records(&mut self, records: Vec<Record>) {
        for record in records {
            self.marks_declarations |= record.marks_declarations;
            self.ids.push(record.id);
            self.priorities.push(record.priority);
            self.images.extend(record.images);
        }
    }

    fn add_offload_entry(&mut self, layout: &Layout, entry: Entry) -> Result<()> {
        let address = layout.address.offset;
        let key_at = match (entry.kind, layout.aux) {
            (Kind::Managed, Some(pointer)) => pointer.offset,
            (Kind::Managed, None) => {
                let message = format!(
                    "{}: clang 19's offload entry does not locate managed variable `{}`",
                    self.name, entry.name
                );
                return Err(Diagnostic::new(message).help("compile this unit through fatlink").into());
            }
            _ => address,
        };
        self.offload_entries.push((entry, Indirect { key_at, initial_at: address }));
        Ok(())
    }
}
