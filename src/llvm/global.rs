//! Functions, variables and aliases as symbols.

use super::{Ir, Type, Value, bytes, c_string, call, ffi};
use inkwell::GlobalVisibility;
use inkwell::module::Linkage;
use inkwell::values::GlobalValue;
use llvm_sys::comdat::*;
use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMDIGlobalVariableExpressionGetVariable;
use llvm_sys::prelude::LLVMComdatRef;
use llvm_sys::target::LLVMPreferredAlignmentOfGlobal;
use std::ffi::CStr;

const DEBUG_METADATA_KIND: u32 = 0;
const DW_OP_DEREF: u64 = 6;

/// Identifies a comdat within its module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Comdat(LLVMComdatRef);

impl Comdat {
    /// Whether this is the usual kind, of which the linker keeps one, under the name of `global`.
    pub fn is_named_after(self, global: Value<'_>) -> bool {
        let mut len = 0;
        // SAFETY: LLVM returns the text with its length, and the module keeps it.
        call!(LLVMGetComdatSelectionKind(self.0)) == LLVMComdatSelectionKind::LLVMAnyComdatSelectionKind
            && unsafe { bytes(ffi::fatlink_comdat_name(self.0, &mut len), len) } == global.symbol()
    }
}

impl<'c> Value<'c> {
    /// inkwell's view of a global, for its plain properties.
    pub fn global(self) -> GlobalValue<'c> {
        call!(GlobalValue::new(self.raw_global()))
    }

    pub fn linkage(self) -> Linkage {
        self.global().get_linkage()
    }

    /// Whether this module's object will hold the symbol.
    pub fn is_defined(self) -> bool {
        self.is_global() && !self.global().is_declaration() && self.linkage() != Linkage::AvailableExternally
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::Internal | Linkage::Private)
    }

    /// Whether other units may define the symbol too.
    pub fn is_weak(self) -> bool {
        use Linkage::*;
        matches!(self.linkage(), LinkOnceAny | LinkOnceODR | WeakAny | WeakODR | Common)
    }

    /// Sets the linkage and keeps the symbol within its executable or shared library.
    pub fn hide(self, linkage: Linkage) -> Self {
        self.global().set_linkage(linkage);
        if !self.is_local() {
            self.global().set_visibility(GlobalVisibility::Hidden);
        }
        self
    }

    /// Gives this symbol the linkage and reach of another.
    pub fn copy_binding_from(self, other: Self) {
        self.global().set_linkage(other.linkage());
        self.global().set_visibility(other.global().get_visibility());
        call!(ffi::fatlink_set_dso_local(self.0, ffi::fatlink_is_dso_local(other.0)));
    }

    pub fn value_type(self) -> Type<'c> {
        Type::new(call!(LLVMGlobalGetValueType(self.raw_global())))
    }

    pub fn initializer(self) -> Option<Self> {
        self.is_variable().then(|| Self::maybe(call!(LLVMGetInitializer(self.0))))?
    }

    /// The variable takes the type of the value.
    pub fn set_initializer(self, value: Self) {
        assert!(self.is_variable() && value.is_constant());
        call!(ffi::fatlink_replace_initializer(self.0, value.0));
    }

    /// Turns a function or variable into an external declaration.
    pub fn remove_definition(self) {
        self.set_comdat(None);
        if self.is_function() {
            call!(ffi::fatlink_delete_body(self.0));
        } else {
            call!(LLVMSetInitializer(self.0, std::ptr::null_mut()));
            call!(ffi::fatlink_set_dso_local(self.0, false));
            self.global().set_linkage(Linkage::External);
        }
    }

    pub fn section(self) -> &'c [u8] {
        let name = call!(LLVMGetSection(self.raw_global()));
        // SAFETY: LLVM's string ends in a NUL, and the context keeps it.
        if name.is_null() { b"" } else { unsafe { CStr::from_ptr(name) }.to_bytes() }
    }

    pub fn set_section(self, name: &str) {
        assert!(self.is_variable() || self.is_function());
        call!(LLVMSetSection(self.0, c_string(name).as_ptr()));
    }

    pub fn comdat(self) -> Option<Comdat> {
        let comdat = (self.is_variable() || self.is_function()).then(|| call!(LLVMGetComdat(self.0)))?;
        (!comdat.is_null()).then_some(Comdat(comdat))
    }

    pub fn set_comdat(self, comdat: Option<Comdat>) {
        assert!(self.is_variable() || self.is_function());
        call!(LLVMSetComdat(self.0, comdat.map_or(std::ptr::null_mut(), |comdat| comdat.0)));
    }

    /// Aliases stay, as they cannot lead to a symbol that may be overridden.
    pub fn replace_uses_but_aliases_with(self, other: Self) {
        let mut aliases = self.users();
        aliases.retain(|user| user.is_alias());
        self.replace_uses_with(other);
        aliases.into_iter().for_each(|alias| call!(LLVMAliasSetAliasee(alias.0, self.0)));
    }

    /// Lets the linker place a variable far from the code.
    pub fn set_large(self) {
        call!(ffi::fatlink_set_large(self.raw_variable()));
    }

    pub fn exempt_from_sanitizers(self) {
        call!(ffi::fatlink_exempt_from_sanitizers(self.raw_variable()));
    }

    /// `file:line` of a function, variable or instruction with debug information.
    pub fn source_location(self) -> Option<String> {
        let mut len = 0;
        let has_location = self.is_function() || self.is_variable() || self.is_instruction();
        // SAFETY: LLVM returns the text with its length, and the module keeps it.
        let file = has_location
            .then(|| unsafe { bytes(LLVMGetDebugLocFilename(self.0, &mut len), len as usize) })?;
        (!file.is_empty())
            .then(|| format!("{}:{}", String::from_utf8_lossy(file), call!(LLVMGetDebugLocLine(self.0))))
    }

    /// Tells debuggers to find this variable behind `pointer`.
    pub fn move_debug_info_behind(self, pointer: Self) {
        assert!(self.is_variable() && pointer.is_variable());
        let mut count = 0;
        let entries = call!(LLVMGlobalCopyAllMetadata(self.0, &mut count));
        for index in 0..count as u32 {
            // SAFETY: the index is below the count.
            if unsafe { LLVMValueMetadataEntriesGetKind(entries, index) } == DEBUG_METADATA_KIND {
                // SAFETY: the index is below the count.
                let expression = unsafe { LLVMValueMetadataEntriesGetMetadata(entries, index) };
                // SAFETY: a variable's `!dbg` is such an expression in valid IR.
                let variable = unsafe { LLVMDIGlobalVariableExpressionGetVariable(expression) };
                // SAFETY: `pointer` is a variable, and there is one operation.
                unsafe { ffi::fatlink_add_debug_variable(pointer.0, variable, &DW_OP_DEREF, 1) };
            }
        }
        // SAFETY: the copy is ours, and is not used again.
        unsafe { LLVMDisposeValueMetadataEntries(entries) };
        call!(LLVMGlobalEraseMetadata(self.0, DEBUG_METADATA_KIND));
    }
}

impl<'c> Ir<'c> {
    pub fn variables(&self) -> impl Iterator<Item = Value<'c>> + use<'c> {
        Value::chain(call!(LLVMGetFirstGlobal(self.raw())), LLVMGetNextGlobal)
    }

    pub fn functions(&self) -> impl Iterator<Item = Value<'c>> + use<'c> {
        Value::chain(call!(LLVMGetFirstFunction(self.raw())), LLVMGetNextFunction)
    }

    pub fn globals(&self) -> impl Iterator<Item = Value<'c>> + use<'c> {
        let aliases = Value::chain(call!(LLVMGetFirstGlobalAlias(self.raw())), LLVMGetNextGlobalAlias);
        self.variables().chain(self.functions()).chain(aliases)
    }

    pub fn variable(&self, name: impl AsRef<[u8]>) -> Option<Value<'c>> {
        let name = name.as_ref();
        Value::maybe(call!(LLVMGetNamedGlobalWithLength(self.raw(), name.as_ptr().cast(), name.len())))
    }

    pub fn function(&self, name: impl AsRef<[u8]>) -> Option<Value<'c>> {
        let name = name.as_ref();
        Value::maybe(call!(LLVMGetNamedFunctionWithLength(self.raw(), name.as_ptr().cast(), name.len())))
    }

    pub fn alias(&self, name: impl AsRef<[u8]>) -> Option<Value<'c>> {
        let name = name.as_ref();
        Value::maybe(call!(LLVMGetNamedGlobalAlias(self.raw(), name.as_ptr().cast(), name.len())))
    }

    /// A new external declaration. As everywhere, LLVM numbers a name that is taken.
    pub fn add_variable(&self, name: impl AsRef<[u8]>, ty: Type<'c>, address_space: u32) -> Value<'c> {
        let variable =
            Value::new(call!(LLVMAddGlobalInAddressSpace(self.raw(), ty.0, c"".as_ptr(), address_space)));
        variable.set_name(name);
        variable
    }

    /// A new definition that stays within its executable or shared library.
    pub fn define(&self, name: impl AsRef<[u8]>, value: Value<'c>, linkage: Linkage) -> Value<'c> {
        let variable = self.add_variable(name, value.ty(), 0);
        variable.set_initializer(value);
        variable.hide(linkage)
    }

    pub fn define_constant(&self, name: &str, value: Value<'c>, linkage: Linkage) -> Value<'c> {
        let variable = self.define(name, value, linkage);
        variable.global().set_constant(true);
        variable
    }

    pub fn define_string(&self, text: &str) -> Value<'c> {
        let string = self.define_constant(
            ".str",
            self.byte_array(c_string(text).as_bytes_with_nul()),
            Linkage::Private,
        );
        string.global().set_unnamed_addr(true);
        string
    }

    /// The variable of this name, declared as hidden if the module has none.
    pub fn declare_hidden(&self, name: &str, ty: Type<'c>) -> Value<'c> {
        self.variable(name).unwrap_or_else(|| self.add_variable(name, ty, 0).hide(Linkage::External))
    }

    pub fn add_alias(&self, name: impl AsRef<[u8]>, target: Value<'c>) -> Value<'c> {
        assert!(target.is_constant() && target.ty() == self.ptr());
        let ty = if target.is_global() { target.value_type() } else { self.int_type(8) };
        let alias = Value::new(call!(LLVMAddAlias2(self.raw(), ty.0, 0, target.0, c"".as_ptr())));
        alias.set_name(name);
        alias
    }

    /// Puts a global in a comdat of its own name.
    pub fn give_own_comdat(&self, global: Value<'c>) {
        global.set_comdat(Some(Comdat(call!(LLVMGetOrInsertComdat(
            self.raw(),
            c_string(&global.name()).as_ptr()
        )))));
    }

    pub fn alignment_of(&self, variable: Value<'c>) -> u32 {
        assert!(variable.is_variable());
        match variable.global().get_alignment() {
            0 if self.size_of(variable.value_type()) > 0 => {
                call!(LLVMPreferredAlignmentOfGlobal(self.layout(), variable.0))
            }
            alignment => alignment.max(1),
        }
    }
}
