//! Finds what a host unit defines, without changing it.
//!
//! The sources, most exact first: fatlink's own table, offload entries, registration calls, stubs and
//! managed variables, and last the image, which alone tells clang's unmarked shadows and flang's
//! kernels from ordinary globals.

mod arguments;
pub mod calls;
pub mod entries;
pub mod flang;
pub mod managed;
mod shadows;
mod stub_name;
pub mod stubs;
pub mod tables;

use crate::blob::Blob;
use crate::error::{Diagnostic, Result};
use crate::image::Listing;
use crate::inventory::{Entry, Kind};
use crate::llvm::{Ir, Value};
use crate::runtime::{HIP, Runtime};
use foldhash::HashMap;

/// An entry together with its place in the host IR.
#[derive(Clone)]
pub struct Found<'c> {
    pub entry: Entry,
    /// The stub, kernel handle, shadow or managed pointer. A managed variable that still has to be
    /// lowered is its own key.
    pub key: Value<'c>,
    /// The host's copy of a lowered managed variable.
    pub initial: Option<Value<'c>>,
    /// A flag that all units with this key share, so that only the first registers it.
    pub once: Option<Value<'c>>,
    pub condition: Option<Condition<'c>>,
}

/// What else must hold at run time for a kernel's key to be registered.
#[derive(Clone, Copy)]
pub enum Condition<'c> {
    /// The key is not this address, which another row registers.
    DiffersFrom(Value<'c>),
    /// This variable points to the row's `once` flag, and not to another library's.
    Owned(Value<'c>),
}

impl<'c> Condition<'c> {
    pub fn operand(self) -> Value<'c> {
        let (Self::DiffersFrom(operand) | Self::Owned(operand)) = self;
        operand
    }
}

impl<'c> Found<'c> {
    pub fn new(entry: Entry, key: Value<'c>) -> Self {
        Self { entry, key, initial: None, once: None, condition: None }
    }
}

#[derive(Default)]
pub struct Scan<'c> {
    pub runtime: Option<&'static Runtime>,
    pub found: Vec<Found<'c>>,
    /// Where each key is in `found`.
    positions: HashMap<Value<'c>, usize>,
    /// Globals that may or may not stand for device variables.
    unidentified: Vec<shadows::Candidate<'c>>,
    /// Managed variables, defined or declared, that are still plain globals.
    pub to_lower: Vec<Value<'c>>,
    /// The pointers of lowered managed variables, defined or declared.
    pub managed_pointers: Vec<Value<'c>>,
    /// Other units' variables that this one uses as ordinary globals.
    pub plain_declarations: Vec<String>,
    /// The constructors, entries and tables of an earlier registration, which a new one replaces.
    pub superseded: Vec<Value<'c>>,
    /// The images that the earlier registration holds.
    pub embedded: Vec<Value<'c>>,
    /// Whether the earlier registration is fatlink's own.
    pub is_finished: bool,
    /// Whether that was made with `--rdc`.
    pub is_rdc_unit: bool,
    /// Whether the unit's own compiler, or the earlier registration, initialises managed variables before `main`.
    pub is_eager: bool,
    /// Whether the unit was compiled with `-fgpu-rdc`.
    pub is_relocatable: bool,
    pub flang: Option<flang::Facts<'c>>,
}

impl<'c> Scan<'c> {
    pub fn of(ir: &Ir<'c>) -> Result<Self> {
        let mut scan = Self::default();
        tables::scan(ir, &mut scan)?;
        if scan.is_finished {
            scan.refuse_newcomers(ir)?;
            return Ok(scan);
        }
        entries::scan(ir, &mut scan)?;
        calls::scan(ir, &mut scan)?;
        let is_listed = !scan.superseded.is_empty();
        if ir.variables().any(|variable| variable.name_bytes().starts_with(b"__hip_cuid_")) {
            scan.use_runtime(ir, &HIP)?;
        }
        stubs::scan(ir, &mut scan)?;
        flang::scan(ir, &mut scan)?;
        managed::scan(ir, &mut scan, is_listed)?;
        if !is_listed {
            scan.unidentified = shadows::candidates(ir, &scan);
        }
        let is_lowered = |found: &Found<'c>| found.entry.kind == Kind::Managed && found.initial.is_some();
        scan.is_eager = scan.flang.is_some() || scan.found.iter().any(is_lowered);
        Ok(scan)
    }

    pub fn refuse_unregistrable(&self, ir: &Ir<'c>) -> Result<()> {
        let Some(runtime) = self.runtime else { return Ok(()) };
        self.found.iter().try_for_each(|found| runtime.refuse_unregistrable(&ir.name, &found.entry))
    }

    /// clang registers every variable that it has instantiated, while the device side drops those
    /// that nothing uses.
    fn forget_dropped_variables(&mut self, catalogue: &[Listing]) {
        let prefix = self.runtime.map_or("", |runtime| runtime.prefix).as_bytes();
        let is_use = |user: &Value<'c>| match user.is_instruction() {
            true => !user.function().name_bytes().starts_with(prefix),
            false => {
                user.is_variable()
                    && !user.name_bytes().starts_with(b"llvm.")
                    && !self.superseded.contains(user)
            }
        };
        let is_dropped = |found: &Found<'c>| {
            found.entry.kind == Kind::Variable
                && found.key.is_local()
                && catalogue.iter().all(|listing| !listing.symbols.contains_key(&found.entry.name))
                && !found.key.outer_users().iter().any(is_use)
        };
        self.found.retain(|found| catalogue.is_empty() || !is_dropped(found));
        self.positions = self.found.iter().map(|found| found.key).zip(0..).collect();
    }

    /// `llvm-link` may have joined a finished unit with one that no one has registered.
    fn refuse_newcomers(&self, ir: &Ir<'c>) -> Result<()> {
        let stubs =
            stubs::all(ir).into_iter().map(|stub| stub.key).filter(|key| !self.positions.contains_key(key));
        let listed = ir.variables().filter_map(entries::decode).map(|(_, _, found)| found.key);
        let Some(newcomer) = stubs.chain(listed).chain(managed::marked(ir)).next() else { return Ok(()) };
        let diagnostic =
            Diagnostic::new(format!("{}: fatlink has registered only a part of this file", ir.name));
        let name = crate::llvm::demangle(&newcomer.name());
        Err(diagnostic
            .note(format!("`{name}` is not registered"))
            .help("give fatlink the units before llvm-link joins them")
            .into())
    }

    /// Whether the unit defines anything that belongs to device code, or may do so.
    pub fn needs_device_code(&self) -> bool {
        !self.found.is_empty() || !self.unidentified.is_empty() || self.flang.is_some()
    }

    /// Something that the unit certainly defines on the device, in words.
    pub fn first_definition(&self) -> Option<String> {
        let found = self.found.first().map(|found| (found.entry.kind, found.entry.name.clone()));
        let certain = || {
            self.unidentified
                .iter()
                .find(|candidate| candidate.is_evident())
                .map(|candidate| (Kind::Variable, candidate.variable.name().into_owned()))
        };
        let named = found
            .or_else(certain)
            .map(|(kind, name)| format!("{} `{}`", kind.noun(), crate::llvm::demangle(&name)));
        named.or_else(|| {
            self.flang
                .as_ref()?
                .has_device_definitions
                .then(|| "CUDA Fortran kernels or device variables".to_owned())
        })
    }

    /// Adds what only the device code can tell.
    pub fn identify(&mut self, ir: &Ir<'c>, catalogue: &[Listing]) -> Result<()> {
        self.forget_dropped_variables(catalogue);
        shadows::identify(ir, self, catalogue)?;
        flang::identify(ir, self, catalogue)
    }

    /// For an image that cannot be read: nothing may be left unregistered for that reason.
    pub fn refuse_unidentified(&self, ir: &Ir<'c>) -> Result<()> {
        let help = "give device code that fatlink can read, or compile the host side with -fgpu-rdc, which lists its variables";
        if self.flang.as_ref().is_some_and(|flang| flang.module_calls.is_empty()) {
            let message = format!(
                "{}: only the device code can tell a CUDA Fortran unit's kernels and variables",
                ir.name
            );
            return Err(Diagnostic::new(message).help("give device code that fatlink can read").into());
        }
        if self.unidentified.is_empty() {
            return Ok(());
        }
        let message =
            format!("{}: only the device code can tell whether these are device variables", ir.name);
        let names = self
            .unidentified
            .iter()
            .map(|candidate| format!("`{}`", crate::llvm::demangle(&candidate.variable.name())));
        Err(names.fold(Diagnostic::new(message), Diagnostic::note).help(help).into())
    }

    pub fn entries(&self) -> Vec<Entry> {
        self.found.iter().map(|found| found.entry.clone()).collect()
    }

    /// The image of the earlier registration, if the unit holds one.
    pub fn embedded_images(&self, ir: &Ir<'c>) -> Vec<Blob> {
        let bytes = self.embedded.iter().filter_map(|image| without_red_zone(*image)?.as_bytes());
        bytes.map(|bytes| Blob::new(&format!("the image in {}", ir.name), bytes.to_vec())).collect()
    }

    /// Records a definition. The first source to name a key is the most exact, so it stays.
    fn add(&mut self, mut found: Found<'c>) {
        if found.key.is_defined() && !self.positions.contains_key(&found.key) {
            found.entry.location = found.initial.unwrap_or(found.key).source_location();
            // clang places a `const __device__` variable in constant memory without saying so.
            if found.entry.kind == Kind::Variable
                && !self.is_finished
                && found.key.is_variable()
                && !found.key.global().is_constant()
            {
                found.entry.constant.get_or_insert(false);
            }
            self.positions.insert(found.key, self.found.len());
            self.found.push(found);
        }
    }

    fn found_mut(&mut self, key: Value<'c>) -> Option<&mut Found<'c>> {
        self.positions.get(&key).map(|&position| &mut self.found[position])
    }

    fn use_runtime(&mut self, ir: &Ir<'c>, runtime: &'static Runtime) -> Result<()> {
        match self.runtime.replace(runtime) {
            Some(other) if other != runtime => {
                let message =
                    format!("{}: one unit holds both {} and {} code", ir.name, other.name, runtime.name);
                Err(Diagnostic::new(message)
                    .help("give fatlink the units before llvm-link joins them")
                    .into())
            }
            _ => Ok(()),
        }
    }
}

/// An entry for a global whose symbol is the same on both sides.
fn entry_named_as(ir: &Ir<'_>, global: Value<'_>, kind: Kind, size: u64) -> Result<Entry> {
    let name = global.name_bytes();
    Ok(Entry::new(device_name(ir, name.strip_prefix(b"\x01").unwrap_or(name))?, kind, size))
}

fn device_name(ir: &Ir<'_>, name: &[u8]) -> Result<String> {
    String::from_utf8(name.to_vec()).map_err(|_| {
        Diagnostic::new(format!("{}: the device symbol `{}` is not UTF-8", ir.name, name.escape_ascii()))
            .into()
    })
}

/// The text of a variable that holds a C string.
pub fn c_string(variable: Value<'_>) -> Option<&[u8]> {
    let bytes = without_red_zone(variable.without_casts())?.as_bytes()?;
    Some(std::ffi::CStr::from_bytes_until_nul(bytes).ok()?.to_bytes())
}

/// The image that a runtime's wrapper points to.
fn wrapped_image<'c>(runtime: &Runtime, global: Value<'c>) -> Option<Value<'c>> {
    (global.section() == runtime.wrapper_section.as_bytes()).then(|| without_red_zone(global)?.element(2))?
}

/// A variable's initial value without the red zone that AddressSanitizer appends.
fn without_red_zone(variable: Value<'_>) -> Option<Value<'_>> {
    let value = variable.initializer()?;
    let is_padded = value.is_aggregate()
        && value.operand_count() == 2
        && variable.global().get_alignment() >= 32
        && value.operand(1).is_some_and(|zone| zone.is_zero() && zone.element(0).is_some());
    if is_padded { value.operand(0) } else { Some(value) }
}
