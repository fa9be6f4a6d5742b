//! What it takes to generate a module's code in parts.

use super::{Block, Ir, Value, bytes, call, ffi};
use inkwell::GlobalVisibility;
use inkwell::context::Context;
use inkwell::module::{Linkage, Module};
use inkwell::targets::CodeModel;
use llvm_sys::core::*;
use std::ffi::CStr;
use std::ptr::null_mut;

const DEBUG_DECLARATIONS: &CStr = c"fatlink.debug_declarations";

impl<'c> Ir<'c> {
    /// Reads bitcode that this process or its compiler has just written, without the bodies of its functions.
    pub fn parse_lazily(context: &'c Context, bitcode: &'c [u8], name: &str) -> Self {
        let (start, mut module) = (bitcode.as_ptr().cast(), null_mut());
        // SAFETY: the bytes are borrowed for as long as the module that reads them lives.
        let buffer =
            unsafe { LLVMCreateMemoryBufferWithMemoryRange(start, bitcode.len(), c"fatlink".as_ptr(), 0) };
        // SAFETY: the module takes over the buffer, which is not used again.
        let failed = unsafe {
            llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2(context.raw(), buffer, &mut module)
        };
        assert_eq!(failed, 0, "LLVM reads its own bitcode");
        // SAFETY: LLVM has just made the module, and nothing else owns it.
        Self::wrap(unsafe { Module::new(module) }, name)
    }

    /// Reads the bodies of the functions that are still definitions.
    pub fn finish_parsing(&self) {
        assert!(!call!(ffi::fatlink_materialize(self.raw())), "LLVM reads its own bitcode");
    }

    /// Keeps a definition out of this module's object, and returns what stands for it. Code reaches
    /// it as before, and a variable keeps its value and its debug information.
    pub fn leave_to_another_object(&self, global: Value<'c>) -> Value<'c> {
        let is_near = global.is_dso_local();
        // Code may rely on the alignment that LLVM chooses for a definition, but not for a declaration.
        if global.is_variable() && !global.is_weak() {
            global.global().set_alignment(self.alignment_of(global));
        }
        let reference = if global.is_alias() { self.replace_with_declaration(global) } else { global };
        reference.set_comdat(None);
        if reference.initializer().is_some() && !call!(ffi::fatlink_is_interposable(reference.0)) {
            reference.global().set_linkage(Linkage::AvailableExternally);
        } else {
            reference.remove_definition();
        }
        call!(ffi::fatlink_set_dso_local(reference.0, is_near));
        reference
    }

    /// Lists a debug declaration for a function. A call gets a DWARF call-site entry only if its callee
    /// has debug information, and a definition's own is in its body, which other parts do not read.
    pub fn list_debug_declaration(&self, function: Value<'c>) {
        assert!(function.is_function());
        let mut pair = call!([LLVMValueAsMetadata(function.0), ffi::fatlink_debug_declaration(function.0)]);
        if !pair[1].is_null() {
            let node = call!(LLVMMetadataAsValue(
                self.context(),
                LLVMMDNodeInContext2(self.context(), pair.as_mut_ptr(), pair.len())
            ));
            call!(LLVMAddNamedMetadataOperand(self.raw(), DEBUG_DECLARATIONS.as_ptr(), node));
        }
    }

    /// Gives the listed functions that are no longer defined their debug declarations.
    pub fn attach_debug_declarations(&self) {
        for pair in self.named_metadata(&DEBUG_DECLARATIONS.to_string_lossy()) {
            if let [Some(function), Some(declaration)] = pair[..]
                && function.is_function()
                && function.global().is_declaration()
            {
                call!(llvm_sys::debuginfo::LLVMSetSubprogram(function.0, LLVMValueAsMetadata(declaration.0)));
            }
        }
    }

    fn replace_with_declaration(&self, alias: Value<'c>) -> Value<'c> {
        let (name, ty) = (alias.name_bytes(), alias.value_type());
        let declaration = match call!(LLVMGetTypeKind(ty.0)) {
            llvm_sys::LLVMTypeKind::LLVMFunctionTypeKind => self.add_function("", ty),
            _ => self.add_variable("", ty, alias.ty().address_space()),
        };
        // Under -fno-plt a function says this itself, and an alias by the module's flag.
        if declaration.is_function() && self.flag("RtLibUseGOT").is_some() {
            declaration.add_attributes(&["nonlazybind"]);
        }
        call!(ffi::fatlink_copy_symbol_attributes(declaration.0, alias.0));
        alias.replace_uses_with(declaration);
        alias.erase();
        declaration.set_name(name);
        declaration
    }

    /// The function or variable that a global is, or that its aliases lead to.
    pub fn object_behind(&self, mut global: Value<'c>) -> Option<Value<'c>> {
        while global.is_alias() {
            global = self.base_and_offset(global.operand(0)?).0;
        }
        global.is_global().then_some(global)
    }

    /// Under `-fno-semantic-interposition`, code refers to `name$local`, which only the definition's object has.
    pub fn is_reached_by_local_alias(&self, global: Value<'c>) -> bool {
        global.is_dso_local()
            && global.is_defined()
            && global.linkage() == Linkage::External
            && global.global().get_visibility() == GlobalVisibility::Default
            && self.flag("PIE Level").is_none()
            && self.is_position_independent()
    }

    /// Whether the module was compiled with `-fcf-protection=branch`.
    pub fn marks_branch_targets(&self) -> bool {
        self.flag("cf-protection-branch").is_some_and(|flag| flag != 0)
    }

    /// Whether every call is an indirect one.
    pub fn has_large_code_model(&self) -> bool {
        self.code_model() == CodeModel::Large
    }

    pub fn has_ifuncs(&self) -> bool {
        !call!(LLVMGetFirstGlobalIFunc(self.raw())).is_null()
    }

    pub fn module_assembly(&self) -> &[u8] {
        let mut len = 0;
        // SAFETY: LLVM returns the text with its length, and the module keeps it.
        unsafe { bytes(LLVMGetModuleInlineAsm(self.raw(), &mut len), len) }
    }
}

impl<'c> Value<'c> {
    pub fn is_dso_local(self) -> bool {
        call!(ffi::fatlink_is_dso_local(self.raw_global()))
    }

    /// Whether a function has no metadata, section, alignment or data before its code.
    pub fn is_plain_function(self) -> bool {
        assert!(self.is_function());
        !call!(
            ffi::fatlink_has_metadata(self.0)
                || LLVMHasPrefixData(self.0) != 0
                || LLVMHasPrologueData(self.0) != 0
        ) && self.section().is_empty()
            && self.global().get_alignment() == 0
    }

    /// Whether anything but a direct call uses a function.
    pub fn has_address_taken(self) -> bool {
        call!(ffi::fatlink_function_has_address_taken(self.raw_function()))
    }

    pub fn instruction_count(self) -> usize {
        call!(ffi::fatlink_instruction_count(self.raw_function())) as usize
    }

    /// The text of the inline assembly that an instruction calls.
    pub fn inline_assembly(self) -> Option<&'c [u8]> {
        let callee = self.operand(self.operand_count().checked_sub(1)?)?;
        let mut len = 0;
        // SAFETY: LLVM returns the text with its length, and the module keeps it.
        (callee.kind() == llvm_sys::LLVMValueKind::LLVMInlineAsmValueKind)
            .then(|| unsafe { bytes(LLVMGetInlineAsmAsmString(callee.0, &mut len), len) })
    }

    /// The target of a global's `!associated`.
    pub fn associated(self) -> Option<Self> {
        let node =
            (self.is_function() || self.is_variable()).then(|| call!(ffi::fatlink_associated(self.0)))?;
        *Self::maybe(node)?.metadata_operands().first()?
    }
}

impl Block<'_> {
    pub fn has_address_taken(self) -> bool {
        call!(ffi::fatlink_has_address_taken(self.0))
    }
}
