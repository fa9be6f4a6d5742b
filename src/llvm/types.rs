//! Types, and their sizes in a module's data layout.

use super::{Ir, call};
use llvm_sys::LLVMTypeKind;
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMTypeRef;
use llvm_sys::target::*;
use std::marker::PhantomData;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type<'c>(pub(super) LLVMTypeRef, PhantomData<&'c ()>);

impl<'c> Type<'c> {
    pub(super) fn new(raw: LLVMTypeRef) -> Self {
        Self(raw, PhantomData)
    }

    pub(super) fn kind(self) -> LLVMTypeKind {
        call!(LLVMGetTypeKind(self.0))
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == LLVMTypeKind::LLVMPointerTypeKind
    }

    /// Whether this is `float` or `double`.
    pub fn is_float(self) -> bool {
        matches!(self.kind(), LLVMTypeKind::LLVMFloatTypeKind | LLVMTypeKind::LLVMDoubleTypeKind)
    }

    pub fn is_struct(self) -> bool {
        self.kind() == LLVMTypeKind::LLVMStructTypeKind
    }

    pub fn array(self, len: usize) -> Self {
        Self::new(call!(LLVMArrayType2(self.0, len as u64)))
    }

    /// The type of a function that returns this type.
    pub fn function(self, parameters: &[Self]) -> Self {
        self.signature(parameters, false)
    }

    pub fn variadic_function(self, parameters: &[Self]) -> Self {
        self.signature(parameters, true)
    }

    fn signature(self, parameters: &[Self], variadic: bool) -> Self {
        let mut raw: Vec<_> = parameters.iter().map(|ty| ty.0).collect();
        Self::new(call!(LLVMFunctionType(self.0, raw.as_mut_ptr(), raw.len() as u32, variadic.into())))
    }

    /// Of a pointer type.
    pub fn address_space(self) -> u32 {
        assert!(self.is_pointer());
        call!(LLVMGetPointerAddressSpace(self.0))
    }

    /// As written in IR.
    pub fn text(self) -> String {
        // SAFETY: LLVM has allocated the message for its caller, and it is taken once.
        unsafe { super::diagnostics::take_message(LLVMPrintTypeToString(self.0)) }
    }
}

impl<'c> Ir<'c> {
    pub fn void(&self) -> Type<'c> {
        Type::new(call!(LLVMVoidTypeInContext(self.context())))
    }

    pub fn ptr(&self) -> Type<'c> {
        Type::new(call!(LLVMPointerTypeInContext(self.context(), 0)))
    }

    pub fn int_type(&self, bits: u32) -> Type<'c> {
        Type::new(call!(LLVMIntTypeInContext(self.context(), bits)))
    }

    pub fn struct_type(&self, fields: &[Type<'c>]) -> Type<'c> {
        let mut raw: Vec<_> = fields.iter().map(|ty| ty.0).collect();
        Type::new(call!(LLVMStructTypeInContext(self.context(), raw.as_mut_ptr(), raw.len() as u32, 0)))
    }

    /// `sizeof`; 0 for a type that has none.
    pub fn size_of(&self, ty: Type<'c>) -> u64 {
        call!(if LLVMTypeIsSized(ty.0) == 0 { 0 } else { LLVMABISizeOfType(self.layout(), ty.0) })
    }

    /// Where an element of a struct, array or vector starts.
    pub fn offset_of(&self, aggregate: Type<'c>, index: usize) -> u64 {
        if aggregate.is_struct() {
            return call!(LLVMOffsetOfElement(self.layout(), aggregate.0, index as u32));
        }
        self.size_of(Type::new(call!(LLVMGetElementType(aggregate.0)))) * index as u64
    }

    pub(super) fn layout(&self) -> LLVMTargetDataRef {
        call!(LLVMGetModuleDataLayout(self.raw()))
    }
}
