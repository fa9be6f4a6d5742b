//! Making and reading constants.

use super::{Ir, Type, Value, bytes, call, ffi};
use llvm_sys::LLVMValueKind::*;
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMValueRef;

fn raw(values: &[Value<'_>]) -> *mut LLVMValueRef {
    assert!(values.iter().all(|value| value.is_constant()));
    values.as_ptr().cast_mut().cast()
}

impl<'c> Type<'c> {
    pub fn zero(self) -> Value<'c> {
        Value::new(call!(LLVMConstNull(self.0)))
    }

    pub fn undefined(self) -> Value<'c> {
        Value::new(call!(LLVMGetUndef(self.0)))
    }

    /// An array of this type.
    pub fn array_of(self, elements: &[Value<'c>]) -> Value<'c> {
        Value::new(call!(LLVMConstArray2(self.0, raw(elements), elements.len() as u64)))
    }
}

impl<'c> Ir<'c> {
    pub fn int(&self, bits: u32, value: u64) -> Value<'c> {
        Value::new(call!(LLVMConstInt(self.int_type(bits).0, value, 0)))
    }

    pub fn null(&self) -> Value<'c> {
        self.ptr().zero()
    }

    pub fn byte_array(&self, bytes: &[u8]) -> Value<'c> {
        Value::new(call!(LLVMConstStringInContext2(self.context(), bytes.as_ptr().cast(), bytes.len(), 1)))
    }

    pub fn structure(&self, fields: &[Value<'c>]) -> Value<'c> {
        Value::new(call!(LLVMConstStructInContext(self.context(), raw(fields), fields.len() as u32, 0)))
    }

    /// The constant `(char *)base + offset`, in the generic address space.
    pub fn address(&self, base: Value<'c>, offset: u64) -> Value<'c> {
        let base = call!(LLVMConstPointerCast(*raw(&[base]), self.ptr().0));
        Value::new(call!(LLVMConstGEP2(self.int_type(8).0, base, raw(&[self.int(64, offset)]), 1)))
    }

    /// A constant pointer as a value of a pointer or integer type.
    pub fn pointer_as(&self, pointer: Value<'c>, ty: Type<'c>) -> Value<'c> {
        Value::new(call!(LLVMConstPointerCast(*raw(&[pointer]), ty.0)))
    }

    /// The 64-bit constant `to - from`.
    pub fn distance(&self, from: Value<'c>, to: Value<'c>) -> Value<'c> {
        let number = |pointer| call!(LLVMConstPtrToInt(*raw(&[pointer]), self.int_type(64).0));
        Value::new(call!(LLVMConstSub(number(to), number(from))))
    }

    /// Splits a pointer into what it is derived from and a constant offset.
    pub fn base_and_offset(&self, pointer: Value<'c>) -> (Value<'c>, i64) {
        let mut offset = 0;
        if !pointer.ty().is_pointer() {
            return (pointer, offset);
        }
        (Value::new(call!(ffi::fatlink_strip_constant_offsets(self.raw(), pointer.0, &mut offset))), offset)
    }

    /// A constant with these bytes: of type `ty` if that is a scalar or all are zero, else an array.
    pub fn constant_with_bytes(&self, ty: Type<'c>, bytes: &[u8]) -> Value<'c> {
        let array = self.byte_array(bytes);
        Value::maybe(call!(ffi::fatlink_load_from_constant(self.raw(), array.0, ty.0, 0))).unwrap_or(array)
    }

    /// The bytes that a constant has in memory, unless it holds addresses.
    pub fn memory_of(&self, constant: Value<'c>) -> Option<Vec<u8>> {
        let byte = |offset| {
            let loaded = call!(ffi::fatlink_load_from_constant(
                self.raw(),
                *raw(&[constant]),
                self.int_type(8).0,
                offset
            ));
            Value::maybe(loaded).and_then(|byte| if byte.is_undef() { Some(0) } else { byte.as_int() })
        };
        (0..self.size_of(constant.ty())).map(|offset| byte(offset).map(|byte| byte as u8)).collect()
    }
}

impl<'c> Value<'c> {
    /// An integer constant of up to 64 bits, zero-extended.
    pub fn as_int(self) -> Option<u64> {
        let is_integer = self.kind() == LLVMConstantIntValueKind
            && self.ty().kind() == llvm_sys::LLVMTypeKind::LLVMIntegerTypeKind
            && call!(LLVMGetIntTypeWidth(self.ty().0)) <= 64;
        is_integer.then(|| call!(LLVMConstIntGetZExtValue(self.0)))
    }

    pub fn is_zero(self) -> bool {
        call!(LLVMIsNull(self.0)) != 0
    }

    /// The contents of a constant array of bytes.
    pub fn as_bytes(self) -> Option<&'c [u8]> {
        let is_string =
            self.kind() == LLVMConstantDataArrayValueKind && call!(LLVMIsConstantString(self.0)) != 0;
        let mut len = 0;
        // SAFETY: LLVM returns the text with its length, and the module keeps it.
        is_string.then(|| unsafe { bytes(LLVMGetAsString(self.0, &mut len), len) })
    }

    /// Whether this is a struct, array or vector that is spelled out element by element.
    pub fn is_aggregate(self) -> bool {
        matches!(
            self.kind(),
            LLVMConstantStructValueKind | LLVMConstantArrayValueKind | LLVMConstantVectorValueKind
        )
    }

    /// An element of any constant struct or array.
    pub fn element(self, index: usize) -> Option<Self> {
        use llvm_sys::LLVMTypeKind::{LLVMArrayTypeKind, LLVMStructTypeKind};
        let has_elements =
            self.is_constant() && matches!(self.ty().kind(), LLVMStructTypeKind | LLVMArrayTypeKind);
        has_elements.then(|| Self::maybe(call!(LLVMGetAggregateElement(self.0, index as u32))))?
    }

    /// An aggregate of the same type with other elements.
    pub fn with_elements(self, elements: &[Self]) -> Self {
        assert!(self.is_aggregate() && elements.len() == self.operand_count());
        match self.kind() {
            LLVMConstantStructValueKind => {
                Self::new(call!(LLVMConstNamedStruct(self.ty().0, raw(elements), elements.len() as u32)))
            }
            LLVMConstantArrayValueKind => elements[0].ty().array_of(elements),
            _ => Self::new(call!(LLVMConstVector(raw(elements), elements.len() as u32))),
        }
    }

    /// Turns the constant expressions through which instructions use this global into instructions.
    pub fn expand_constant_users(self) {
        call!(ffi::fatlink_expand_constant_users(*raw(&[self])));
    }
}
