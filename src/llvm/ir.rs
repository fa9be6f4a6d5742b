//! A module, and the lists and metadata that belong to it as a whole.

use super::diagnostics::take_message;
use super::{Activity, Messages, Value, bytes, c_string, call, ffi};
use crate::support::error::{Diagnostic, Result};
use inkwell::context::Context;
use inkwell::module::{Linkage, Module};
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::prelude::*;

const CONSTRUCTORS: &str = "llvm.global_ctors";
const COMPILER_USED: &str = "llvm.compiler.used";

/// The verifier prints whole functions; the first lines say what is wrong.
const VERIFIER_LINES: usize = 4;

pub struct Ir<'c> {
    module: Module<'c>,
    /// The inputs that the module came from, for diagnostics.
    pub name: String,
}

impl<'c> Ir<'c> {
    pub fn empty(context: &'c Context, name: &str) -> Self {
        Self::wrap(context.create_module("fatlink"), name)
    }

    pub fn wrap(module: Module<'c>, name: &str) -> Self {
        Self { module, name: name.to_owned() }
    }

    pub fn inkwell(&self) -> &Module<'c> {
        &self.module
    }

    pub fn into_inkwell(self) -> Module<'c> {
        self.module
    }

    pub(super) fn raw(&self) -> LLVMModuleRef {
        self.module.as_mut_ptr()
    }

    pub(super) fn context(&self) -> LLVMContextRef {
        call!(LLVMGetModuleContext(self.raw()))
    }

    pub fn triple(&self) -> String {
        self.module.get_triple().as_str().to_string_lossy().into_owned()
    }

    pub fn source_file_name(&self) -> &[u8] {
        let mut len = 0;
        // SAFETY: LLVM returns the text with its length, and the module keeps it.
        unsafe { bytes(LLVMGetSourceFileName(self.raw(), &mut len), len) }
    }

    pub fn verify(&self) -> Result<()> {
        let mut text = std::ptr::null_mut();
        let broken =
            call!(LLVMVerifyModule(self.raw(), LLVMVerifierFailureAction::LLVMReturnStatusAction, &mut text));
        // SAFETY: LLVM has allocated the message for its caller, and it is taken once.
        let text = unsafe { take_message(text) };
        if broken == 0 {
            return Ok(());
        }
        let diagnostic = Diagnostic::new(format!("{}: the IR is not valid", self.name));
        Err(text.lines().take(VERIFIER_LINES).map(str::trim).fold(diagnostic, Diagnostic::note).into())
    }

    /// Links the others into this module, and returns LLVM's warnings.
    pub fn llvm_link(&mut self, others: Vec<Self>) -> Result<Vec<String>> {
        if others.is_empty() {
            return Ok(Vec::new());
        }
        // One linker for all: each new one would walk the whole destination again.
        let linker = call!(ffi::fatlink_linker_create(self.raw()));
        let mut warnings = Vec::new();
        let result = others.into_iter().try_for_each(|Self { module, name }| {
            let _activity = Activity::new(format!("link {name}"));
            let module = std::mem::ManuallyDrop::new(module);
            let (failed, mut messages) = Messages::collect(self.context(), || {
                // SAFETY: the linker takes over the module, which inkwell no longer drops.
                unsafe { ffi::fatlink_linker_add(linker, module.as_mut_ptr()) }
            });
            warnings.append(&mut messages.warnings);
            if failed {
                return Err(messages.explain(format!("{name}: cannot be linked with the units before it")));
            }
            self.name = format!("{}, {name}", self.name);
            Ok(())
        });
        // SAFETY: the linker is ours, and is not used again.
        unsafe { ffi::fatlink_linker_dispose(linker) };
        result?;
        Ok(warnings)
    }

    /// Links in what this module uses of a library, as its own internal definitions.
    pub fn link_needed(&mut self, library: Self) -> Result<()> {
        let mut offered = Vec::new();
        for global in
            library.globals().filter(|global| global.is_defined() && global.linkage() == Linkage::External)
        {
            if !self.global(global.name_bytes()).is_some_and(Value::is_defined) {
                offered.push(global.name_bytes());
            }
            // The linker takes these only on demand.
            global.global().set_linkage(Linkage::LinkOnceAny);
        }
        let name = self.name.clone();
        self.llvm_link(vec![library])?;
        self.name = name;
        for global in offered.iter().filter_map(|name| self.global(name)) {
            global.hide(Linkage::Internal);
        }
        Ok(())
    }

    fn global(&self, name: impl AsRef<[u8]>) -> Option<Value<'c>> {
        self.function(&name).or_else(|| self.variable(&name)).or_else(|| self.alias(&name))
    }

    /// The elements of an appending array, such as `llvm.used`.
    pub fn list(&self, name: &str) -> Vec<Value<'c>> {
        self.variable(name)
            .and_then(Value::initializer)
            .map_or_else(Vec::new, |list| list.operands().collect())
    }

    pub fn set_list(&self, name: &str, elements: &[Value<'c>]) {
        let old = self.variable(name);
        let address_space = old.map_or(0, |old| old.ty().address_space());
        if let Some(old) = old {
            old.replace_uses_with(old.ty().zero());
            old.erase();
        }
        let Some(first) = elements.first() else { return };
        let value = first.ty().array_of(elements);
        let list = self.add_variable(name, value.ty(), address_space);
        list.set_initializer(value);
        list.global().set_linkage(Linkage::Appending);
        if name != CONSTRUCTORS {
            list.set_section("llvm.metadata");
        }
    }

    pub fn retain_in_list(&self, name: &str, keep: impl Fn(Value<'c>) -> bool) {
        let mut elements = self.list(name);
        let count = elements.len();
        elements.retain(|&element| keep(element));
        if elements.len() < count {
            self.set_list(name, &elements);
        }
    }

    /// Keeps optimisers from removing or changing these globals.
    pub fn keep(&self, globals: &[Value<'c>]) {
        let mut list = self.list(COMPILER_USED);
        let mut present: foldhash::HashSet<_> = list.iter().map(|kept| kept.without_casts()).collect();
        list.extend(
            globals.iter().filter(|&&global| present.insert(global)).map(|&global| self.address(global, 0)),
        );
        self.set_list(COMPILER_USED, &list);
    }

    pub fn stop_keeping(&self, is_released: impl Fn(Value<'c>) -> bool) {
        for list in [COMPILER_USED, "llvm.used"] {
            self.retain_in_list(list, |kept| !is_released(kept.without_casts()));
        }
    }

    pub fn constructors(&self) -> Vec<Value<'c>> {
        self.list(CONSTRUCTORS)
            .into_iter()
            .filter_map(|entry| entry.element(1))
            .filter(|f| f.is_function())
            .collect()
    }

    /// Adds a constructor that runs before this module's others of its priority.
    pub fn add_constructor(&self, priority: u16, function: Value<'c>) {
        let mut list = self.list(CONSTRUCTORS);
        let fields = [self.int(32, priority.into()), function, self.null()];
        let like_the_others =
            list.iter().find(|entry| entry.is_aggregate()).map(|entry| entry.with_elements(&fields));
        list.insert(0, like_the_others.unwrap_or_else(|| self.structure(&fields)));
        self.set_list(CONSTRUCTORS, &list);
    }

    pub fn remove_constructors(&self, functions: &[Value<'c>]) {
        self.retain_in_list(CONSTRUCTORS, |entry| !entry.element(1).is_some_and(|f| functions.contains(&f)));
    }

    /// A numeric module flag.
    pub fn flag(&self, key: &str) -> Option<u64> {
        let flag = call!(LLVMGetModuleFlag(self.raw(), key.as_ptr().cast(), key.len()));
        let flag = (!flag.is_null()).then(|| call!(LLVMMetadataAsValue(self.context(), flag)))?;
        Value::new(flag).metadata_operands().first().copied()??.as_int()
    }

    pub fn is_position_independent(&self) -> bool {
        self.flag("PIC Level").is_some_and(|level| level > 0)
    }

    pub fn set_position_independent(&self) {
        call!(ffi::fatlink_set_position_independent(self.raw()));
    }

    /// The operands of each node of a named metadata list.
    pub fn named_metadata(&self, name: &str) -> Vec<Vec<Option<Value<'c>>>> {
        let name = c_string(name);
        let mut nodes = vec![
            std::ptr::null_mut();
            call!(LLVMGetNamedMetadataNumOperands(self.raw(), name.as_ptr())) as usize
        ];
        // SAFETY: the vector has room for every operand.
        unsafe { LLVMGetNamedMetadataOperands(self.raw(), name.as_ptr(), nodes.as_mut_ptr()) };
        nodes.into_iter().map(|node| Value::new(node).metadata_operands()).collect()
    }

    /// Adds `!{ptr @global, !"key", i32 1}` to a named metadata list.
    pub fn annotate(&self, list: &str, global: Value<'c>, key: &str) {
        let key = call!(LLVMMDStringInContext2(self.context(), key.as_ptr().cast(), key.len()));
        let mut operands =
            call!([LLVMValueAsMetadata(global.0), key, LLVMValueAsMetadata(self.int(32, 1).0)]);
        let node = call!(LLVMMDNodeInContext2(self.context(), operands.as_mut_ptr(), operands.len()));
        call!(LLVMAddNamedMetadataOperand(
            self.raw(),
            c_string(list).as_ptr(),
            LLVMMetadataAsValue(self.context(), node)
        ));
    }

    /// Has the linker leave a variable's section out of executables and shared libraries.
    pub fn exclude_from_link(&self, variable: Value<'c>) {
        assert!(variable.is_variable());
        let kind = self.module.get_context().get_kind_id("exclude");
        call!(LLVMGlobalSetMetadata(
            variable.0,
            kind,
            LLVMMDNodeInContext2(self.context(), std::ptr::null_mut(), 0)
        ));
    }
}

impl<'c> Value<'c> {
    /// The operands of a metadata node, or the value that metadata wraps.
    pub(super) fn metadata_operands(self) -> Vec<Option<Self>> {
        if call!(LLVMIsAMDNode(self.0)).is_null() {
            return Vec::new();
        }
        let mut operands = vec![std::ptr::null_mut(); call!(LLVMGetMDNodeNumOperands(self.0)) as usize];
        // SAFETY: the vector has room for every operand.
        unsafe { LLVMGetMDNodeOperands(self.0, operands.as_mut_ptr()) };
        operands.into_iter().map(Self::maybe).collect()
    }

    /// The text of a metadata string; empty for anything else.
    pub fn metadata_text(self) -> &'c [u8] {
        let mut len = 0;
        // SAFETY: LLVM returns the text with its length, and the module keeps it.
        unsafe { bytes(LLVMGetMDString(self.0, &mut len), len as usize) }
    }
}
