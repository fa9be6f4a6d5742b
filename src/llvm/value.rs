//! Any IR value, its operands and its users.

use super::{Block, Type, bytes, call, ffi};
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMValueRef;
use llvm_sys::{LLVMAtomicOrdering, LLVMOpcode, LLVMValueKind};
use std::marker::PhantomData;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value<'c>(pub(super) LLVMValueRef, PhantomData<&'c ()>);

macro_rules! predicates {
    ($($name:ident: $test:ident,)*) => {
        $(pub fn $name(self) -> bool { !call!($test(self.0)).is_null() })*
    };
}

/// LLVM casts a handle to the kind that it expects without looking.
macro_rules! checked_handles {
    ($($name:ident: $test:ident,)*) => {
        $(pub(super) fn $name(self) -> LLVMValueRef {
            assert!(self.$test());
            self.0
        })*
    };
}

impl<'c> Value<'c> {
    pub(super) fn new(raw: LLVMValueRef) -> Self {
        Self::maybe(raw).expect("LLVM returned a value")
    }

    pub(super) fn maybe(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw, PhantomData))
    }

    /// Walks one of LLVM's intrusive lists.
    pub(super) fn chain(
        first: LLVMValueRef,
        next: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef,
    ) -> impl Iterator<Item = Self> {
        std::iter::successors(Self::maybe(first), move |value| Self::maybe(call!(next(value.0))))
    }

    predicates! {
        is_function: LLVMIsAFunction,
        is_variable: LLVMIsAGlobalVariable,
        is_alias: LLVMIsAGlobalAlias,
        is_global: LLVMIsAGlobalValue,
        is_constant: LLVMIsAConstant,
        is_instruction: LLVMIsAInstruction,
        is_alloca: LLVMIsAAllocaInst,
        is_load: LLVMIsALoadInst,
        is_store: LLVMIsAStoreInst,
        is_bit_cast: LLVMIsABitCastInst,
        is_select: LLVMIsASelectInst,
        is_landing_pad: LLVMIsALandingPadInst,
        is_phi: LLVMIsAPHINode,
        is_element_pointer: LLVMIsAGetElementPtrInst,
        is_return: LLVMIsAReturnInst,
        is_undef: LLVMIsAUndefValue,
    }

    checked_handles! {
        raw_function: is_function,
        raw_variable: is_variable,
        raw_global: is_global,
        raw_instruction: is_instruction,
    }

    pub(super) fn kind(self) -> LLVMValueKind {
        call!(LLVMGetValueKind(self.0))
    }

    pub fn ty(self) -> Type<'c> {
        Type::new(call!(LLVMTypeOf(self.0)))
    }

    /// LLVM frees a name when its value is renamed or erased, so no reference to it leaves `look`.
    fn with_name<T>(self, look: impl FnOnce(&[u8]) -> T) -> T {
        let mut len = 0;
        // SAFETY: LLVM returns the name with its length, and the callers' closures change no IR.
        look(unsafe { bytes(LLVMGetValueName2(self.0, &mut len), len) })
    }

    /// The name as it is in IR.
    pub fn name_bytes(self) -> Vec<u8> {
        self.with_name(<[u8]>::to_vec)
    }

    pub fn name_starts_with(self, prefix: &str) -> bool {
        self.with_name(|name| name.starts_with(prefix.as_bytes()))
    }

    /// The symbol, without the `\01` that marks a literal name in IR.
    pub fn symbol(self) -> Vec<u8> {
        self.with_name(|name| name.strip_prefix(b"\x01").unwrap_or(name).to_vec())
    }

    /// The symbol as text.
    pub fn name(self) -> String {
        String::from_utf8_lossy(&self.symbol()).into_owned()
    }

    /// The name in IR with a suffix, byte for byte.
    pub fn name_with(self, suffix: &str) -> Vec<u8> {
        self.with_name(|name| [name, suffix.as_bytes()].concat())
    }

    pub fn set_name(self, name: impl AsRef<[u8]>) {
        let name = name.as_ref();
        call!(LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()));
    }

    pub fn operand_count(self) -> usize {
        call!(if LLVMIsAUser(self.0).is_null() { 0 } else { LLVMGetNumOperands(self.0) as usize })
    }

    pub fn operand(self, index: usize) -> Option<Self> {
        if index >= self.operand_count() {
            return None;
        }
        // SAFETY: the index is below the count.
        Self::maybe(unsafe { LLVMGetOperand(self.0, index as u32) })
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        (0..self.operand_count()).filter_map(move |index| self.operand(index))
    }

    /// Of an instruction.
    pub fn set_operand(self, index: usize, value: Self) {
        assert!(self.is_instruction() && index < self.operand_count());
        // SAFETY: the value is an instruction, and the index is below the count.
        unsafe { LLVMSetOperand(self.0, index as u32, value.0) };
    }

    /// One for each use, so a user may repeat.
    pub fn users(self) -> Vec<Self> {
        let mut users = Vec::new();
        let mut next = call!(LLVMGetFirstUse(self.0));
        while !next.is_null() {
            users.push(Self::new(call!(LLVMGetUser(next))));
            next = call!(LLVMGetNextUse(next));
        }
        users
    }

    /// The instructions and globals that use this value, directly or inside constants.
    pub fn outer_users(self) -> Vec<Self> {
        let (mut found, mut pending) = (Vec::new(), vec![self]);
        let mut seen = foldhash::HashSet::default();
        while let Some(value) = pending.pop() {
            for user in value.users().into_iter().filter(|&user| seen.insert(user)) {
                if user.is_constant() && !user.is_global() { pending.push(user) } else { found.push(user) }
            }
        }
        found
    }

    pub fn is_unused(self) -> bool {
        if self.is_global() {
            call!(ffi::fatlink_remove_dead_constant_users(self.0));
        }
        call!(LLVMGetFirstUse(self.0)).is_null()
    }

    pub fn replace_uses_with(self, other: Self) {
        assert_eq!(self.ty(), other.ty());
        call!(LLVMReplaceAllUsesWith(self.0, other.0));
    }

    /// Removes an unused instruction or global.
    pub fn erase(self) {
        assert!(self.is_unused(), "{} is still used", self.name());
        if self.is_global() {
            // SAFETY: nothing in the IR uses the global; callers drop their handles, as the module's doc demands.
            unsafe { ffi::fatlink_erase_global(self.0) };
        } else {
            // SAFETY: nothing in the IR uses the instruction; callers drop their handles likewise.
            unsafe { LLVMInstructionEraseFromParent(self.raw_instruction()) };
        }
    }

    pub fn without_casts(self) -> Self {
        Self::new(call!(ffi::fatlink_strip_pointer_casts(self.0)))
    }

    /// The block of an instruction.
    pub fn block(self) -> Block<'c> {
        Block::new(call!(LLVMGetInstructionParent(self.raw_instruction())))
    }

    /// The function of an instruction.
    pub fn function(self) -> Self {
        Self::new(call!(LLVMGetBasicBlockParent(self.block().0)))
    }

    pub fn next_instruction(self) -> Option<Self> {
        Self::maybe(call!(LLVMGetNextInstruction(self.raw_instruction())))
    }

    pub fn previous_instruction(self) -> Option<Self> {
        Self::maybe(call!(LLVMGetPreviousInstruction(self.raw_instruction())))
    }

    pub fn has_side_effects(self) -> bool {
        call!(ffi::fatlink_may_have_side_effects(self.raw_instruction()))
    }

    pub fn reads_memory(self) -> bool {
        call!(ffi::fatlink_may_read_memory(self.raw_instruction()))
    }

    pub fn is_float_product(self) -> bool {
        self.is_instruction() && call!(LLVMGetInstructionOpcode(self.0)) == LLVMOpcode::LLVMFMul
    }

    pub fn is_float_sum(self) -> bool {
        self.is_instruction()
            && matches!(call!(LLVMGetInstructionOpcode(self.0)), LLVMOpcode::LLVMFAdd | LLVMOpcode::LLVMFSub)
    }

    /// Whether this has the `contract` flag.
    pub fn allows_contraction(self) -> bool {
        self.is_instruction() && call!(ffi::fatlink_allows_contraction(self.0))
    }

    /// What a call or invoke calls.
    pub fn callee(self) -> Option<Self> {
        let is_call = call!(!LLVMIsACallInst(self.0).is_null() || !LLVMIsAInvokeInst(self.0).is_null());
        is_call.then(|| Self::new(call!(LLVMGetCalledValue(self.0))))
    }

    /// The arguments of a call or invoke.
    pub fn arguments(self) -> Vec<Self> {
        assert!(self.callee().is_some());
        self.operands().take(call!(LLVMGetNumArgOperands(self.0)) as usize).collect()
    }

    /// The calls and invokes of this function.
    pub fn calls(self) -> Vec<Self> {
        let mut calls = self.users();
        calls.retain(|user| user.callee() == Some(self));
        calls.dedup();
        calls
    }

    /// Where an operand has to be ready: at its user or, for a phi, at the end of the block it comes from.
    pub fn place_of_operand(self, index: usize) -> Self {
        if self.is_phi() { self.incoming_block(index).terminator().expect("the IR is valid") } else { self }
    }

    /// The block from which a phi's operand comes.
    fn incoming_block(self, index: usize) -> Block<'c> {
        assert!(self.is_phi() && index < self.operand_count());
        // SAFETY: the value is a phi, and the index is below the count.
        Block::new(unsafe { LLVMGetIncomingBlock(self.0, index as u32) })
    }

    pub fn add_incoming(self, value: Self, block: Block<'c>) {
        assert!(self.is_phi());
        call!(LLVMAddIncoming(self.0, &mut { value.0 }, &mut { block.0 }, 1));
    }

    /// The element type and count of an `alloca`.
    pub fn allocation(self) -> Option<(Type<'c>, u64)> {
        let count = self.is_alloca().then(|| self.operand(0)?.as_int())??;
        Some((Type::new(call!(LLVMGetAllocatedType(self.0))), count))
    }

    pub fn is_atomic_load(self) -> bool {
        self.is_load() && call!(LLVMGetOrdering(self.0)) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
    }

    /// Makes a load of an aligned pointer or byte see what the thread that stored it had written before.
    pub fn set_acquire(self) {
        assert!(self.is_load());
        call!(LLVMSetOrdering(self.0, LLVMAtomicOrdering::LLVMAtomicOrderingAcquire));
    }
}
