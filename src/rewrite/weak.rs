//! Kernels and variables that several units may define: templates, inline and weak ones.
//!
//! The runtime knows a kernel by a host address, and runs it from the module that registered that
//! address. The host linker keeps one definition of a symbol, and the dynamic linker may replace even
//! that by another library's. So a unit must neither register nor launch an address that has come to
//! mean someone else's kernel. It uses a *twin* of the stub, `NAME.own`, that others cannot replace:
//!
//! | Kernel | The twin | The public symbol |
//! |---|---|---|
//! | a template that uses none of the unit's device variables | hidden: one in each executable or library | an alias |
//! | a template that does | local: each unit launches its own | a copy |
//! | a weak one, which a strong one may override | local | an alias, which the unit's code uses too |
//!
//! The public symbol stays for users of `extern template`, and is registered where its address differs.

use crate::abi::inventory::Kind;
use crate::abi::runtime::Runtime;
use crate::abi::table::Condition;
use crate::llvm::{Ir, Value, demangle};
use crate::scan::Row;
use crate::scan::stubs::{self, Stub};
use foldhash::{HashMap, HashSet};
use inkwell::GlobalVisibility;
use inkwell::module::Linkage;
use std::cell::OnceCell;

const TWIN_SUFFIX: &str = ".own";

/// Returns the rows that register `found`. `stateful` names the kernels that use the unit's own variables.
pub fn bind<'c>(
    ir: &Ir<'c>,
    runtime: &Runtime,
    found: Vec<Row<'c>>,
    stateful: &HashSet<String>,
) -> Vec<Row<'c>> {
    let stubs: HashMap<_, _> = stubs::all(ir).into_iter().map(|stub| (stub.key, stub)).collect();
    release_counters(ir, stubs.values());
    let flags = Flags { ir, runtime, set: OnceCell::new() };
    let mut rows = Vec::new();
    for row in found {
        let key = row.key;
        match stubs.get(&key) {
            _ if key.is_local() => rows.push(row),
            Some(&stub) if key.linkage() == Linkage::WeakAny => rows.push(overridable(ir, stub, row)),
            Some(&stub) if key.is_weak() && stateful.contains(&row.entry.name) => {
                rows.extend(one_in_each_unit(ir, stub, row, &flags));
            }
            Some(&stub) if key.is_weak() && is_replaceable(key) => {
                rows.extend(one_in_each_library(ir, stub, row, &flags));
            }
            _ if key.is_weak() => {
                protect_variable(&row);
                rows.push(Row { once: Some(flags.once(&row.entry.name, "")), ..row });
            }
            stub => {
                override_weak_definitions(ir, stub.copied(), &row, &flags);
                rows.push(row);
            }
        }
    }
    rows
}

/// Whether the dynamic linker may bind the symbol to another library's definition.
fn is_replaceable(global: Value<'_>) -> bool {
    global.global().get_visibility() == GlobalVisibility::Default
}

/// Instrumentation puts a stub's private counters in its comdat. The twin needs them too, even where
/// the linker discards that comdat.
fn release_counters<'a, 'c: 'a>(ir: &Ir<'c>, stubs: impl Iterator<Item = &'a Stub<'c>>) {
    let comdats: HashSet<_> = stubs.filter_map(|stub| stub.function.comdat()).collect();
    for variable in ir.variables().filter(|variable| variable.is_local()) {
        if variable.comdat().is_some_and(|comdat| comdats.contains(&comdat)) {
            variable.set_comdat(None);
        }
    }
}

/// The byte that the units of an executable or library share for an address. It is set once the
/// address is registered, so only the first unit does that.
pub fn once_flag<'c>(ir: &Ir<'c>, runtime: &Runtime, name: &str) -> Value<'c> {
    let symbol = flag_symbol(runtime, name);
    ir.variable(&symbol).unwrap_or_else(|| ir.define(&symbol, ir.int(8, 0), Linkage::WeakAny))
}

fn flag_symbol(runtime: &Runtime, name: &str) -> String {
    runtime.symbol(&format!("registered.{name}"))
}

struct Flags<'a, 'c> {
    ir: &'a Ir<'c>,
    runtime: &'a Runtime,
    /// A byte that starts set.
    set: OnceCell<Value<'c>>,
}

impl<'c> Flags<'_, 'c> {
    fn once(&self, name: &str, suffix: &str) -> Value<'c> {
        once_flag(self.ir, self.runtime, &format!("{name}{suffix}"))
    }

    /// Keeps units with a weak definition from registering, by a flag that starts set and overrides theirs.
    fn claim(&self, name: &str, suffix: &str) {
        let ir = self.ir;
        let set = *self.set.get_or_init(|| ir.define("__fatlink_claimed", ir.int(8, 1), Linkage::Internal));
        ir.add_alias(flag_symbol(self.runtime, &format!("{name}{suffix}")), set).hide(Linkage::External);
    }

    /// The same, for a claim that several units may make.
    fn claim_jointly(&self, name: &str) {
        let ir = self.ir;
        ir.give_own_comdat(ir.define(flag_symbol(self.runtime, name), ir.int(8, 1), Linkage::External));
    }
}

/// The stub and, in HIP, its handle.
fn symbols_of(stub: Stub<'_>) -> Vec<Value<'_>> {
    let mut symbols = vec![stub.function, stub.key];
    symbols.dedup();
    symbols
}

/// Gives a definition the twin's name, so that its uses need no change, and `public` its old one.
fn hand_over_name<'c>(twin: Value<'c>, public: Value<'c>) {
    let name = twin.name_bytes();
    twin.set_name(twin.name_with(TWIN_SUFFIX));
    public.set_name(name);
    public.copy_binding_from(twin);
}

fn add_public_alias<'c>(ir: &Ir<'c>, twin: Value<'c>) -> Value<'c> {
    let public = ir.add_alias("", twin);
    hand_over_name(twin, public);
    // An optimiser would replace an ODR alias by its target.
    public.global().set_linkage(Linkage::WeakAny);
    public
}

/// The unit registers the address of its own definition, which is the public one unless that is overridden.
fn overridable<'c>(ir: &Ir<'c>, stub: Stub<'c>, row: Row<'c>) -> Row<'c> {
    let public = add_public_alias(ir, stub.key);
    stub.key.replace_uses_but_aliases_with(public);
    stub.launch.set_operand(0, stub.key);
    stub.key.hide(Linkage::Internal);
    row
}

fn one_in_each_library<'c>(ir: &Ir<'c>, stub: Stub<'c>, row: Row<'c>, flags: &Flags<'_, 'c>) -> [Row<'c>; 2] {
    let mut public = stub.key;
    for twin in symbols_of(stub) {
        public = add_public_alias(ir, twin);
        ir.give_own_comdat(twin.hide(twin.linkage()));
    }
    // The public address may be another library's twin, which is that library's to register. Or it may
    // be an executable's stand-in for this one, a PLT entry or a copy. The dynamic linker binds this
    // pointer to the same library as the public symbol, and so tells the two cases apart.
    let once = flags.once(&row.entry.name, "");
    let owner = ir.define_constant("", once, Linkage::WeakAny);
    owner.set_name(public.name_with(".owner"));
    owner.copy_binding_from(public);

    let twin_once = flags.once(&row.entry.name, TWIN_SUFFIX);
    [
        Row { key: public, once: Some(once), condition: Some(Condition::Owned(owner)), ..row.clone() },
        Row { once: Some(twin_once), condition: Some(Condition::DiffersFrom(public)), ..row },
    ]
}

fn one_in_each_unit<'c>(ir: &Ir<'c>, stub: Stub<'c>, row: Row<'c>, flags: &Flags<'_, 'c>) -> [Row<'c>; 2] {
    // Users of `extern template` mean the explicit instance's unit, wherever that is on the link line.
    let is_explicit = stub.key.linkage() == Linkage::WeakODR;
    if is_explicit {
        flags.claim_jointly(&row.entry.name);
    }
    let once = flags.once(&row.entry.name, if is_explicit { ".explicit" } else { "" });

    let function = stub.function.clone_function();
    let key = if stub.key == stub.function {
        function
    } else {
        ir.define_constant("", function, Linkage::External)
    };
    let mut pairs = stub.function.instructions().zip(function.instructions());
    let (_, launch) =
        pairs.find(|&(original, _)| original == stub.launch).expect("the copy has the same instructions");
    launch.set_operand(0, key);
    for (twin, public) in symbols_of(stub).into_iter().zip([function, key]) {
        hand_over_name(twin, public);
        public.set_comdat(twin.comdat());
        twin.hide(Linkage::Internal).set_comdat(None);
    }
    [Row { key, once: Some(once), ..row.clone() }, row]
}

/// Each library's kernels use its own copy of an inline or template variable, so its host code must.
/// A variable can have no twin, but it can be exported without being replaceable.
fn protect_variable(row: &Row<'_>) {
    for variable in
        [Some(row.key), row.initial].into_iter().flatten().filter(|_| row.entry.kind != Kind::Kernel)
    {
        if matches!(variable.linkage(), Linkage::LinkOnceODR | Linkage::LinkOnceAny)
            && is_replaceable(variable)
        {
            variable.global().set_visibility(GlobalVisibility::Protected);
        }
    }
}

/// A strong variable, or an explicit specialisation of a kernel, overrides other units' weak definitions.
/// A weak kernel that is no template needs no help with that.
fn override_weak_definitions<'c>(ir: &Ir<'c>, stub: Option<Stub<'c>>, row: &Row<'c>, flags: &Flags<'_, 'c>) {
    let name = &row.entry.name;
    if row.entry.kind != Kind::Kernel {
        flags.claim(name, "");
    } else if let Some(stub) = stub.filter(|_| is_template_instance(name)) {
        flags.claim(name, "");
        flags.claim(name, TWIN_SUFFIX);
        for symbol in symbols_of(stub) {
            ir.add_alias(symbol.name_with(TWIN_SUFFIX), symbol).hide(Linkage::External);
        }
    }
}

/// Only a template's symbol has the return type, right after its arguments.
fn is_template_instance(kernel: &str) -> bool {
    kernel.contains("Ev") && demangle(kernel).starts_with("void ")
}
