//! Function bodies, parameters and attributes.

use super::{Block, Ir, Type, Value, bytes, c_string, call, ffi};
use llvm_sys::core::*;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMCallConv};
use std::cmp::Ordering;
use std::ffi::c_void;

fn attribute_kind(name: &str) -> u32 {
    let kind = call!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()));
    assert!(kind != 0, "LLVM has no attribute {name}");
    kind
}

impl<'c> Value<'c> {
    pub fn parameters(self) -> Vec<Self> {
        let count = call!(LLVMCountParams(self.raw_function()));
        // SAFETY: the value is a function, and the index is below the count.
        (0..count).map(|index| Self::new(unsafe { LLVMGetParam(self.0, index) })).collect()
    }

    pub fn blocks(self) -> impl Iterator<Item = Block<'c>> {
        let first = Block::maybe(call!(LLVMGetFirstBasicBlock(self.raw_function())));
        std::iter::successors(first, |block| Block::maybe(call!(LLVMGetNextBasicBlock(block.0))))
    }

    pub fn instructions(self) -> impl Iterator<Item = Self> {
        self.blocks()
            .flat_map(|block| Self::chain(call!(LLVMGetFirstInstruction(block.0)), LLVMGetNextInstruction))
    }

    pub fn is_gpu_kernel(self) -> bool {
        let kernels = [
            LLVMCallConv::LLVMPTXKernelCallConv,
            LLVMCallConv::LLVMAMDGPUKERNELCallConv,
            LLVMCallConv::LLVMSPIRKERNELCallConv,
        ]
        .map(|convention| convention as u32);
        kernels.contains(&call!(LLVMGetFunctionCallConv(self.raw_function())))
    }

    pub fn make_ptx_kernel(self) {
        call!(LLVMSetFunctionCallConv(self.raw_function(), LLVMCallConv::LLVMPTXKernelCallConv as u32));
    }

    /// What a `byval` or `byref` parameter points to.
    pub fn pointee_of_parameter(self, index: usize) -> Option<Type<'c>> {
        ["byval", "byref"].into_iter().find_map(|name| {
            let attribute = call!(LLVMGetEnumAttributeAtIndex(
                self.raw_function(),
                index as u32 + 1,
                attribute_kind(name)
            ));
            (!attribute.is_null()).then(|| Type::new(call!(LLVMGetTypeAttributeValue(attribute))))
        })
    }

    pub fn string_attribute(self, name: &str) -> Option<String> {
        let (key, key_len) = (name.as_ptr().cast(), name.len() as u32);
        let attribute = call!(LLVMGetStringAttributeAtIndex(
            self.raw_function(),
            LLVMAttributeFunctionIndex,
            key,
            key_len
        ));
        let mut len = 0;
        // SAFETY: LLVM returns the text with its length, and the module keeps it.
        let text = (!attribute.is_null())
            .then(|| unsafe { bytes(LLVMGetStringAttributeValue(attribute, &mut len), len as usize) })?;
        Some(String::from_utf8_lossy(text).into_owned())
    }

    pub fn set_string_attribute(self, name: &str, value: &str) {
        let context = call!(LLVMGetValueContext(self.0));
        let [(key, key_len), (text, len)] = [name, value].map(|it| (it.as_ptr().cast(), it.len() as u32));
        let attribute = call!(LLVMCreateStringAttribute(context, key, key_len, text, len));
        call!(LLVMAddAttributeAtIndex(self.raw_function(), LLVMAttributeFunctionIndex, attribute));
    }

    pub fn add_attributes(self, names: &[&str]) -> Self {
        names.iter().for_each(|name| self.add_attribute(LLVMAttributeFunctionIndex, name, 0));
        self
    }

    pub fn remove_attribute(self, name: &str) {
        call!(LLVMRemoveEnumAttributeAtIndex(
            self.raw_function(),
            LLVMAttributeFunctionIndex,
            attribute_kind(name)
        ));
    }

    /// Removes an attribute that a call states of its callee.
    pub fn remove_call_attribute(self, name: &str) {
        assert!(self.callee().is_some());
        call!(LLVMRemoveCallSiteEnumAttribute(self.0, LLVMAttributeFunctionIndex, attribute_kind(name)));
    }

    fn add_attribute(self, index: u32, name: &str, value: u64) {
        let attribute =
            call!(LLVMCreateEnumAttribute(LLVMGetValueContext(self.0), attribute_kind(name), value));
        call!(LLVMAddAttributeAtIndex(self.raw_function(), index, attribute));
    }

    /// `memory(inaccessiblemem: read)`, whose encoding only LLVM knows.
    pub fn set_only_reads_inaccessible_memory(self) {
        call!(ffi::fatlink_set_only_reads_inaccessible_memory(self.raw_function()));
    }

    /// Whether this is still as [`Ir::move_body`] makes it, so that `caller` can jump to it.
    pub fn is_moved_body_for(self, caller: Self) -> bool {
        let convention = |function: Self| call!(LLVMGetFunctionCallConv(function.raw_function()));
        let key_index = call!(LLVMCountParams(caller.raw_function())) + 1;
        self.is_function()
            && self.is_local()
            && [self, caller].map(convention) == [LLVMCallConv::LLVMCCallConv as u32; 2]
            && !call!(LLVMGetEnumAttributeAtIndex(self.0, key_index, attribute_kind("nest"))).is_null()
    }

    /// Whether `ret` alone will not do.
    pub fn has_special_return(self) -> bool {
        let kind = attribute_kind("fn_ret_thunk_extern");
        !call!(LLVMGetEnumAttributeAtIndex(self.raw_function(), LLVMAttributeFunctionIndex, kind)).is_null()
            || self
                .string_attribute("target-features")
                .is_some_and(|features| features.contains(crate::cpu::HOST.hardened_return_feature))
    }

    pub fn clone_function(self) -> Self {
        Self::new(call!(ffi::fatlink_clone_function(self.raw_function())))
    }

    /// Removes the body, but keeps the symbol's properties and its debug information for a new one.
    pub fn clear_body(self) {
        call!(ffi::fatlink_erase_blocks(self.raw_function()));
    }
}

impl<'c> Ir<'c> {
    /// A new external declaration.
    pub fn add_function(&self, name: impl AsRef<[u8]>, ty: Type<'c>) -> Value<'c> {
        let function = Value::new(call!(LLVMAddFunction(self.raw(), c"".as_ptr(), ty.0)));
        function.set_name(name);
        function
    }

    /// The function of this name, declared if the module has none.
    pub fn declare(&self, name: &str, ty: Type<'c>) -> Value<'c> {
        self.function(name).or_else(|| self.alias(name)).unwrap_or_else(|| self.add_function(name, ty))
    }

    /// Gives a generated function the unwind tables that the module's own functions have.
    pub fn follow_module_defaults(&self, function: Value<'c>) {
        if let Some(kind @ 1..) = self.flag("uwtable") {
            function.add_attribute(LLVMAttributeFunctionIndex, "uwtable", kind);
        }
    }

    /// Moves the body of a `void` function, without its debug information, to a new internal function
    /// with one more parameter. That is a `nest` pointer, so that the others stay in their registers.
    pub fn move_body(&self, from: Value<'c>, name: &str) -> Value<'c> {
        let old = from.parameters();
        let types: Vec<_> = old.iter().map(|parameter| parameter.ty()).chain([self.ptr()]).collect();
        let to = Value::new(call!(LLVMAddFunction(
            self.raw(),
            c_string(name).as_ptr(),
            self.void().function(&types).0
        )));
        call!(ffi::fatlink_copy_function_attributes(to.0, from.0));
        to.add_attribute(types.len() as u32, "nest", 0);
        for block in from.blocks().collect::<Vec<_>>() {
            call!(LLVMRemoveBasicBlockFromParent(block.0));
            call!(LLVMAppendExistingBasicBlock(to.0, block.0));
        }
        old.into_iter().zip(to.parameters()).for_each(|(old, new)| old.replace_uses_with(new));
        call!(ffi::fatlink_strip_debug_info(to.0));
        to.hide(inkwell::module::Linkage::Internal)
    }
}

/// A total order in which functions are equal if either can stand for the other.
pub struct FunctionOrder(*mut c_void);

impl Default for FunctionOrder {
    fn default() -> Self {
        Self(call!(ffi::fatlink_numbering_create()))
    }
}

impl FunctionOrder {
    pub fn compare(&self, a: Value<'_>, b: Value<'_>) -> Ordering {
        assert!(a.is_defined() && b.is_defined());
        call!(ffi::fatlink_compare_functions(self.0, a.raw_function(), b.raw_function())).cmp(&0)
    }
}

impl Drop for FunctionOrder {
    fn drop(&mut self) {
        // SAFETY: the numbering is ours, and is not used again.
        unsafe { ffi::fatlink_numbering_dispose(self.0) };
    }
}
