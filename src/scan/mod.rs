//! Finds what a host unit defines, without changing it.
//!
//! [`scan`] reads the IR alone. Its sources are, most exact first: fatlink's own table, offload entries,
//! registration calls, stubs and managed variables. [`identify`] then adds what only the device code can
//! tell: which ordinary globals are clang's unmarked shadows, or flang's kernels and variables.

mod arguments;
mod calls;
pub mod flang;
mod managed;
pub mod offload_entries;
mod rows;
mod shadows;
mod stub_name;
pub mod stubs;
mod tables;

use crate::abi::inventory::{Entry, Kind};
use crate::abi::names::HIP_UNIT_ID_PREFIX;
use crate::abi::runtime::{HIP, Runtime};
use crate::abi::table::{self, Header};
use crate::image::Listing;
use crate::llvm::{Ir, Value, demangle};
use crate::lower::globals::without_red_zone;
use crate::support::blob::Blob;
use crate::support::error::{Diagnostic, Result};
use rows::Rows;

/// An entry together with its place in the host IR.
pub type Row<'c> = table::Row<Value<'c>>;

/// What a unit's IR shows by itself.
#[derive(Default)]
pub struct Scan<'c> {
    pub runtime: Option<&'static Runtime>,
    pub rows: Vec<Row<'c>>,
    pub earlier: Earlier<'c>,
    pub managed: managed::Variables<'c>,
    pub flang: Option<flang::Facts<'c>>,
    /// Globals that may or may not stand for device variables.
    candidates: Vec<shadows::Candidate<'c>>,
}

/// The registration that a unit comes with, and that a new one replaces.
#[derive(Default)]
pub struct Earlier<'c> {
    /// Its constructors, offload entries and tables.
    pub globals: Vec<Value<'c>>,
    pub images: Vec<Value<'c>>,
    /// Set if it is fatlink's own.
    pub header: Option<Header>,
    /// Whether it shows that the unit was compiled with `-fgpu-rdc`.
    pub is_relocatable: bool,
}

/// All that a unit registers.
pub struct Identified<'c> {
    pub rows: Vec<Row<'c>>,
    pub fortran: flang::Variables<'c>,
}

pub fn scan<'c>(ir: &Ir<'c>) -> Result<Scan<'c>> {
    if let Some(finished) = tables::scan(ir)? {
        return Ok(finished);
    }
    let mut rows = Rows::default();
    let (listed, called) = (offload_entries::scan(ir, &mut rows)?, calls::scan(ir, &mut rows)?);
    let mut earlier = Earlier {
        globals: [listed.globals, called.globals].concat(),
        images: called.images,
        header: None,
        is_relocatable: listed.is_relocatable || called.is_relocatable,
    };
    // A compiler that lists anything lists everything.
    let is_listed = !earlier.globals.is_empty();
    if ir.variables().any(|variable| variable.name_starts_with(HIP_UNIT_ID_PREFIX)) {
        rows.use_runtime(ir, &HIP)?;
    }
    stubs::scan(ir, &mut rows)?;
    let flang = flang::scan(ir, &mut rows)?;
    earlier.images.extend(flang.iter().flat_map(flang::Facts::images));
    let managed = managed::scan(ir, &mut rows, is_listed, flang.is_some())?;
    let candidates = if is_listed { Vec::new() } else { shadows::candidates(ir, &rows) };
    Ok(Scan { runtime: rows.runtime(), rows: rows.into_vec(), earlier, managed, flang, candidates })
}

pub fn identify<'c>(ir: &Ir<'c>, scan: &Scan<'c>, catalogue: &[Listing]) -> Result<Identified<'c>> {
    let mut rows =
        Rows::of(scan.rows.iter().filter(|row| !shadows::is_dropped(row, scan, catalogue)).cloned());
    shadows::identify(ir, &scan.candidates, catalogue, &mut rows)?;
    let fortran = scan.flang.as_ref().map(|_| flang::identify(ir, catalogue, &mut rows)).transpose()?;
    Ok(Identified { rows: rows.into_vec(), fortran: fortran.unwrap_or_default() })
}

/// For an image that cannot be read: nothing may be left unregistered for that reason.
pub fn identify_without_image<'c>(ir: &Ir<'c>, scan: &Scan<'c>) -> Result<Identified<'c>> {
    if scan.flang.as_ref().is_some_and(|flang| flang.module_calls.is_empty()) {
        let message =
            format!("{}: only the device code can tell a CUDA Fortran unit's kernels and variables", ir.name);
        return Err(Diagnostic::new(message).help("give device code that fatlink can read").into());
    }
    if !scan.candidates.is_empty() {
        let message =
            format!("{}: only the device code can tell whether these are device variables", ir.name);
        let names =
            scan.candidates.iter().map(|candidate| format!("`{}`", demangle(&candidate.variable.name())));
        let help = "give device code that fatlink can read, or compile the host side with -fgpu-rdc, which lists its variables";
        return Err(names.fold(Diagnostic::new(message), Diagnostic::note).help(help).into());
    }
    Ok(Identified { rows: scan.rows.clone(), fortran: flang::Variables::default() })
}

impl<'c> Scan<'c> {
    /// Whether fatlink has registered the unit before.
    pub fn is_finished(&self) -> bool {
        self.earlier.header.is_some()
    }

    /// Whether the unit's own compiler, or the earlier registration, initialises managed variables before `main`.
    pub fn is_eager(&self) -> bool {
        let is_lowered = |row: &Row<'c>| row.entry.kind == Kind::Managed && row.initial.is_some();
        match self.earlier.header {
            Some(header) => header.is_eager,
            None => self.flang.is_some() || self.rows.iter().any(is_lowered),
        }
    }

    /// Whether the unit defines anything that belongs to device code, or may do so.
    pub fn needs_device_code(&self) -> bool {
        !self.rows.is_empty() || !self.candidates.is_empty() || self.flang.is_some()
    }

    /// Something that the unit certainly defines on the device, in words.
    pub fn first_definition(&self) -> Option<String> {
        let describe = |kind: Kind, name: &str| Some(format!("{} `{}`", kind.noun(), demangle(name)));
        if let Some(Row { entry, .. }) = self.rows.first() {
            return describe(entry.kind, &entry.name);
        }
        if let Some(candidate) = self.candidates.iter().find(|candidate| candidate.is_evident()) {
            return describe(Kind::Variable, &candidate.variable.name());
        }
        self.flang
            .as_ref()?
            .has_device_definitions
            .then(|| "CUDA Fortran kernels or device variables".to_owned())
    }

    /// The images of the earlier registration.
    pub fn embedded_images(&self, ir: &Ir<'c>) -> Vec<Blob> {
        let bytes = self.earlier.images.iter().filter_map(|image| without_red_zone(*image)?.as_bytes());
        bytes.map(|bytes| Blob::new(&format!("the image in {}", ir.name), bytes.to_vec())).collect()
    }
}

/// An entry for a global whose symbol is the same on both sides.
fn entry_named_as(ir: &Ir<'_>, global: Value<'_>, kind: Kind, size: u64) -> Result<Entry> {
    Ok(Entry::new(device_name(ir, &global.symbol())?, kind, size))
}

fn device_name(ir: &Ir<'_>, name: &[u8]) -> Result<String> {
    String::from_utf8(name.to_vec()).map_err(|_| {
        Diagnostic::new(format!("{}: the device symbol `{}` is not UTF-8", ir.name, name.escape_ascii()))
            .into()
    })
}

/// The image that a runtime's wrapper points to.
fn wrapped_image<'c>(runtime: &Runtime, global: Value<'c>) -> Option<Value<'c>> {
    (global.section() == runtime.wrapper_section.as_bytes()).then(|| without_red_zone(global)?.element(2))?
}
