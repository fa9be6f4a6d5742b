//! CUDA Fortran. In flang's host IR a kernel is an empty function and a device variable is a plain
//! global, each with the symbol that it has on the device, so the image has to name them.

mod unconverted;

use super::{Row, Rows, device_name, entry_named_as};
use crate::abi::inventory::{Entry, Kind};
use crate::abi::names::COMPANION_SUFFIX;
use crate::abi::runtime::CUDA;
use crate::image::{Listing, SymbolKind};
use crate::llvm::{Ir, Value};
use crate::lower::globals::c_string;
use crate::support::error::{Diagnostic, Result};

pub const ENTRY_PREFIX: &str = "_FortranACUF";

/// flang 22 spells the dots of a symbol this way.
const RENAMED_COMPANION_SUFFIX: &str = "XmanagedXptr";

/// Declared in each unit that has a device procedure.
const THREAD_INDEX: &str = "_QM__fortran_builtinsE__builtin_threadidx";

const LAUNCHERS: [&str; 3] = ["LaunchKernel", "LaunchClusterKernel", "LaunchCooperativeKernel"];

/// The entries whose calls fatlink reads or rewrites, with the parameters that it expects.
const KNOWN_PARAMETERS: &[(&str, &str)] = &[
    ("GetDeviceAddress", "(ptr, ptr, i32)"),
    ("RegisterAllocator", "()"),
    ("RegisterModule", "(ptr)"),
    ("RegisterFunction", "(ptr, ptr, ptr)"),
    ("RegisterVariable", "(ptr, ptr, ptr, i64)"),
    ("RegisterManagedVariable", "(ptr, ptr, ptr, i64)"),
    ("InitModule", "(ptr)"),
    ("DeviceIsActive", "()"),
];

#[derive(Default)]
pub struct Facts<'c> {
    /// The calls of `RegisterModule`, which mark flang's own constructors.
    pub module_calls: Vec<Value<'c>>,
    pub constructors: Vec<Value<'c>>,
    /// The calls that register kernels and variables there.
    pub register_calls: Vec<Value<'c>>,
    /// Each pointer to a managed variable, with that variable's symbol.
    pub companions: Vec<(Value<'c>, String)>,
    pub has_allocatables: bool,
    pub has_device_definitions: bool,
}

impl<'c> Facts<'c> {
    /// What flang's own constructors register.
    pub fn images(&self) -> impl Iterator<Item = Value<'c>> {
        self.module_calls.iter().filter_map(|call| call.operand(0))
    }
}

/// What the device code tells about a unit's variables.
#[derive(Default)]
pub struct Variables<'c> {
    /// Managed variables, defined or declared, that the host still reaches as plain globals.
    pub to_lower: Vec<Value<'c>>,
    /// Variables of other units that are on the device, and may or may not be managed.
    pub undecided: Vec<Value<'c>>,
}

/// The calls of an entry of flang's CUDA runtime.
pub fn calls<'c>(ir: &Ir<'c>, entry: &str) -> Vec<Value<'c>> {
    let Some(function) = ir.function(format!("{ENTRY_PREFIX}{entry}")) else { return Vec::new() };
    // In program order, which use lists do not keep.
    let callers: foldhash::HashSet<_> = function.calls().into_iter().map(Value::function).collect();
    let instructions = ir.functions().filter(|caller| callers.contains(caller)).flat_map(Value::instructions);
    instructions.filter(|instruction| instruction.callee() == Some(function)).collect()
}

pub fn unknown_signature(ir: &Ir<'_>, function: Value<'_>, expected: &str) -> Diagnostic {
    Diagnostic::new(format!("{}: {} has a type that fatlink does not know", ir.name, function.name()))
        .note(format!("declared as {}", function.value_type().text()))
        .note(format!("expected {expected}"))
        .help("flang's CUDA runtime has changed between versions; use flang 22")
}

pub fn is_from_flang(ir: &Ir<'_>) -> bool {
    let names_flang = |text: Value<'_>| String::from_utf8_lossy(text.metadata_text()).contains("flang");
    ir.source_file_name() == b"FIRModule"
        || ir.named_metadata("llvm.ident").into_iter().flatten().flatten().any(names_flang)
        || ir.globals().any(|global| global.name_starts_with("_QM") && global.is_defined())
        || calls_runtime(ir)
}

fn calls_runtime(ir: &Ir<'_>) -> bool {
    ir.functions().any(|function| function.name_starts_with(ENTRY_PREFIX))
}

pub(super) fn scan<'c>(ir: &Ir<'c>, rows: &mut Rows<'c>) -> Result<Option<Facts<'c>>> {
    if !is_from_flang(ir) {
        return Ok(None);
    }
    // A Fortran unit without any CUDA may be part of a HIP program.
    if calls_runtime(ir) || ir.variable(THREAD_INDEX).is_some() {
        rows.use_runtime(ir, &CUDA)?;
    }
    unconverted::refuse_host(ir)?;
    for (entry, parameters) in KNOWN_PARAMETERS {
        if let Some(function) = ir.function(format!("{ENTRY_PREFIX}{entry}"))
            && !function.value_type().text().ends_with(&format!(" {parameters}"))
        {
            return Err(unknown_signature(ir, function, &format!("the parameters {parameters}")).into());
        }
    }
    let mut facts = Facts {
        module_calls: calls(ir, "RegisterModule"),
        has_allocatables: has_allocatables(ir),
        ..Facts::default()
    };
    for (entry, kind) in [
        ("RegisterFunction", Kind::Kernel),
        ("RegisterVariable", Kind::Variable),
        ("RegisterManagedVariable", Kind::Managed),
    ] {
        for call in calls(ir, entry) {
            read_call(ir, call, kind, &mut facts, rows)?;
        }
    }
    for variable in ir.variables() {
        let name = variable.name();
        let target =
            [COMPANION_SUFFIX, RENAMED_COMPANION_SUFFIX].iter().find_map(|suffix| name.strip_suffix(suffix));
        if let Some(target) = target.filter(|_| facts.companions.iter().all(|&(known, _)| known != variable))
        {
            facts.companions.push((variable, target.to_owned()));
        }
    }
    let mut named =
        LAUNCHERS.into_iter().chain(["GetDeviceAddress"]).flat_map(|entry| first_arguments(ir, entry));
    facts.has_device_definitions =
        ir.variable(THREAD_INDEX).is_some() || !facts.module_calls.is_empty() || named.any(Value::is_defined);
    facts.constructors = facts.module_calls.iter().map(|call| call.function()).collect();
    Ok(Some(facts))
}

fn read_call<'c>(
    ir: &Ir<'c>,
    call: Value<'c>,
    kind: Kind,
    facts: &mut Facts<'c>,
    rows: &mut Rows<'c>,
) -> Result<()> {
    let unreadable = || {
        Diagnostic::new(format!(
            "{}: cannot read the arguments of a call that registers a {}",
            ir.name,
            kind.noun()
        ))
    };
    let arguments = call.arguments();
    let key = arguments
        .get(1)
        .map(|key| key.without_casts())
        .filter(|key| key.is_global())
        .ok_or_else(unreadable)?;
    let name = device_name(ir, arguments.get(2).and_then(|&name| c_string(name)).ok_or_else(unreadable)?)?;
    let size = arguments.get(3).map_or(Some(0), |size| size.as_int()).ok_or_else(unreadable)?;
    facts.register_calls.push(call);
    if kind == Kind::Managed {
        facts.companions.push((key, name.clone()));
        // Some versions give every unit that uses the variable a pointer of its own.
        let is_known = rows.as_slice().iter().any(|row| row.entry.name == name);
        if is_known || ir.variable(&name).is_some_and(|variable| !variable.is_defined()) {
            return Ok(());
        }
    }
    let constant = (key.ty().address_space() != 0).then_some(true);
    rows.add(Row::new(Entry { constant, ..Entry::new(name, kind, size) }, key));
    Ok(())
}

/// Whether the unit allocates through flang's CUDA allocators, or defines a descriptor that will.
fn has_allocatables(ir: &Ir<'_>) -> bool {
    // In a descriptor: base, element length, version, rank, type, attribute, and the allocator's index above bit 0.
    const VERSION: usize = 2;
    const EXTRA: usize = 6;
    const FIRST_CFI_VERSION: u64 = 20_180_515;
    let names_allocator = |descriptor: Value<'_>| {
        let number = |index| descriptor.element(index).and_then(Value::as_int).unwrap_or(0);
        descriptor.ty().is_struct() && number(VERSION) >= FIRST_CFI_VERSION && number(EXTRA) >> 1 != 0
    };
    let allocates = |function: Value<'_>| {
        let name = function.name();
        name.strip_prefix(ENTRY_PREFIX).is_some_and(|entry| {
            entry.starts_with("AllocatableAllocate") || entry.starts_with("PointerAllocate")
        })
    };
    ir.functions().any(allocates) || ir.variables().filter_map(Value::initializer).any(names_allocator)
}

/// The globals that an entry's calls take as their first argument.
fn first_arguments<'c>(ir: &Ir<'c>, entry: &str) -> foldhash::HashSet<Value<'c>> {
    calls(ir, entry).into_iter().filter_map(|call| Some(call.operand(0)?.without_casts())).collect()
}

pub(super) fn identify<'c>(ir: &Ir<'c>, catalogue: &[Listing], rows: &mut Rows<'c>) -> Result<Variables<'c>> {
    let mut variables = Variables::default();
    let launched: foldhash::HashSet<_> =
        LAUNCHERS.iter().flat_map(|entry| first_arguments(ir, entry)).collect();
    let addressed = first_arguments(ir, "GetDeviceAddress");
    let registered: foldhash::HashSet<_> = rows.as_slice().iter().map(|row| row.entry.name.clone()).collect();
    let symbol = |global: Value<'c>| catalogue.iter().find_map(|listing| listing.symbols.get(&global.name()));
    unconverted::refuse_device_code(ir, catalogue)?;

    for function in
        ir.functions().filter(|function| function.is_defined() && !registered.contains(&function.name()))
    {
        if launched.contains(&function)
            || symbol(function).is_some_and(|symbol| symbol.kind == SymbolKind::Kernel)
        {
            rows.add(Row::new(entry_named_as(ir, function, Kind::Kernel, 0)?, function));
        }
    }
    for variable in ir.variables() {
        // Both sides hold flang's strings and type descriptions; they are not the user's variables.
        let is_compilers = variable.global().is_constant() && (variable.is_weak() || variable.is_local());
        let symbol = symbol(variable).filter(|_| !is_compilers);
        let kind = match symbol.map(|symbol| symbol.kind) {
            Some(SymbolKind::Managed) => Kind::Managed,
            Some(SymbolKind::Variable) => Kind::Variable,
            _ if !addressed.contains(&variable) => continue,
            _ if variable.is_defined() => Kind::Variable,
            _ => {
                variables.undecided.push(variable);
                continue;
            }
        };
        if kind == Kind::Managed {
            variables.to_lower.push(variable);
        }
        if !registered.contains(&variable.name()) {
            rows.add(Row::new(
                entry_named_as(ir, variable, kind, ir.size_of(variable.value_type()))?,
                variable,
            ));
        }
        // cuf-to-ir's constant variables are plain ones on the host, and flang's have an address space.
        if let Some(entry) = rows.entry_mut(variable) {
            let is_constant = variable.ty().address_space() != 0;
            entry.constant = is_constant.then_some(true).or(symbol.and_then(|symbol| symbol.constant));
        }
    }
    unconverted::refuse_kernels(ir, rows.as_slice())?;
    Ok(variables)
}
