//! Writes instructions, with C's control structures.

use super::{Ir, Type, Value, c_string, call, ffi};
use inkwell::module::Linkage;
use llvm_sys::LLVMIntPredicate::{LLVMIntEQ, LLVMIntNE, LLVMIntULT};
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;
use std::ffi::c_char;
use std::marker::PhantomData;

const UNNAMED: *const c_char = c"".as_ptr();

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block<'c>(pub(super) LLVMBasicBlockRef, PhantomData<&'c ()>);

impl<'c> Block<'c> {
    pub(super) fn new(raw: LLVMBasicBlockRef) -> Self {
        Self::maybe(raw).expect("LLVM returned a block")
    }

    pub(super) fn maybe(raw: LLVMBasicBlockRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw, PhantomData))
    }

    pub fn terminator(self) -> Option<Value<'c>> {
        Value::maybe(call!(LLVMGetBasicBlockTerminator(self.0)))
    }
}

pub struct Builder<'m, 'c> {
    pub ir: &'m Ir<'c>,
    inner: inkwell::builder::Builder<'c>,
}

impl<'m, 'c> Builder<'m, 'c> {
    fn new(ir: &'m Ir<'c>) -> Self {
        Self { ir, inner: ir.inkwell().get_context().create_builder() }
    }

    /// Starts a new internal function.
    pub fn new_function(ir: &'m Ir<'c>, name: &str, ty: Type<'c>) -> Self {
        let function = ir.add_function(name, ty).hide(Linkage::Internal).add_attributes(&["nounwind"]);
        ir.follow_module_defaults(function);
        Self::body_of(ir, function)
    }

    /// Starts the body of a function that has none. Its code is at the function's own source line.
    pub fn body_of(ir: &'m Ir<'c>, function: Value<'c>) -> Self {
        assert!(function.blocks().next().is_none());
        let builder = Self::new(ir);
        builder.enter(Block::new(call!(LLVMAppendBasicBlockInContext(ir.context(), function.0, UNNAMED))));
        let scope = call!(LLVMGetSubprogram(function.0));
        if !scope.is_null() {
            let line = call!(LLVMDISubprogramGetLine(scope));
            let location =
                call!(LLVMDIBuilderCreateDebugLocation(ir.context(), line, 0, scope, std::ptr::null_mut()));
            call!(LLVMSetCurrentDebugLocation2(builder.raw(), location));
        }
        builder
    }

    pub fn before(ir: &'m Ir<'c>, instruction: Value<'c>) -> Self {
        assert!(instruction.is_instruction());
        let builder = Self::new(ir);
        call!(LLVMPositionBuilderBefore(builder.raw(), instruction.0));
        builder
    }

    /// Bytes in a function's stack frame, aligned for pointers.
    pub fn reserve_stack(ir: &'m Ir<'c>, function: Value<'c>, size: Value<'c>) -> Value<'c> {
        let builder = Self::before(ir, function.instructions().next().expect("it has a body"));
        let bytes = call!(LLVMBuildArrayAlloca(builder.raw(), ir.int_type(8).0, size.0, UNNAMED));
        call!(LLVMSetAlignment(bytes, 8));
        Value::new(bytes)
    }

    /// Inserts `if (condition) body()` before an instruction, and lays `body` out as unlikely. Returns
    /// the value of `body`, and the block in which it ends.
    pub fn insert_if(
        ir: &'m Ir<'c>,
        instruction: Value<'c>,
        condition: Value<'c>,
        body: impl FnOnce(&Self) -> Value<'c>,
    ) -> (Value<'c>, Block<'c>) {
        assert!(!instruction.is_phi());
        let end = Value::new(call!(ffi::fatlink_insert_unlikely_block(condition.0, instruction.0)));
        let branch = Self::before(ir, end);
        (body(&branch), branch.block())
    }

    /// Inserts `condition ? body() : otherwise` in the same way.
    pub fn insert_choice(
        ir: &'m Ir<'c>,
        instruction: Value<'c>,
        condition: Value<'c>,
        otherwise: Value<'c>,
        body: impl FnOnce(&Self) -> Value<'c>,
    ) -> Value<'c> {
        let before = instruction.block();
        let (value, branch) = Self::insert_if(ir, instruction, condition, body);
        let result = Self::before(ir, instruction).phi(value.ty());
        result.add_incoming(otherwise, before);
        result.add_incoming(value, branch);
        result
    }

    fn raw(&self) -> LLVMBuilderRef {
        self.inner.as_mut_ptr()
    }

    pub fn block(&self) -> Block<'c> {
        Block::new(call!(LLVMGetInsertBlock(self.raw())))
    }

    pub fn function(&self) -> Value<'c> {
        Value::new(call!(LLVMGetBasicBlockParent(self.block().0)))
    }

    fn add_block(&self, name: &str) -> Block<'c> {
        Block::new(call!(LLVMAppendBasicBlockInContext(
            self.ir.context(),
            self.function().0,
            c_string(name).as_ptr()
        )))
    }

    /// Continues in `block`, which moves to the end so that the function reads in order.
    fn enter(&self, block: Block<'c>) {
        call!(LLVMMoveBasicBlockAfter(block.0, LLVMGetLastBasicBlock(LLVMGetBasicBlockParent(block.0))));
        call!(LLVMPositionBuilderAtEnd(self.raw(), block.0));
    }

    fn fall_through_to(&self, block: Block<'c>) {
        if self.block().terminator().is_none() {
            call!(LLVMBuildBr(self.raw(), block.0));
        }
    }

    /// `if (condition) { body }`
    pub fn when(&self, condition: Value<'c>, name: &str, body: impl FnOnce()) {
        let (then, done) = (self.add_block(name), self.add_block(&format!("{name}.end")));
        call!(LLVMBuildCondBr(self.raw(), condition.0, then.0, done.0));
        self.enter(then);
        body();
        self.fall_through_to(done);
        self.enter(done);
    }

    /// `while (condition()) { body() }`
    pub fn repeat_while(&self, condition: impl FnOnce() -> Value<'c>, body: impl FnOnce()) {
        let test = self.add_block("loop");
        self.fall_through_to(test);
        self.enter(test);
        self.when(condition(), "loop.body", || {
            body();
            self.fall_through_to(test);
        });
    }

    /// `for (uint64_t i = 0; i < count; i++) { body(i) }`
    pub fn repeat(&self, count: Value<'c>, body: impl FnOnce(Value<'c>)) {
        let (before, test) = (self.block(), self.add_block("loop"));
        self.fall_through_to(test);
        self.enter(test);
        let index = self.phi(self.ir.int_type(64));
        index.add_incoming(self.ir.int(64, 0), before);
        let more = Value::new(call!(LLVMBuildICmp(self.raw(), LLVMIntULT, index.0, count.0, UNNAMED)));
        self.when(more, "loop.body", || {
            body(index);
            let next = Value::new(call!(LLVMBuildAdd(self.raw(), index.0, self.ir.int(64, 1).0, UNNAMED)));
            index.add_incoming(next, self.block());
            self.fall_through_to(test);
        });
    }

    pub fn phi(&self, ty: Type<'c>) -> Value<'c> {
        Value::new(call!(LLVMBuildPhi(self.raw(), ty.0, UNNAMED)))
    }

    pub fn ret(&self, value: Option<Value<'c>>) {
        call!(value.map_or_else(|| LLVMBuildRetVoid(self.raw()), |value| LLVMBuildRet(self.raw(), value.0)));
    }

    /// Ends a `void` function, and returns that function.
    pub fn finish(self) -> Value<'c> {
        self.ret(None);
        self.function()
    }

    /// Moves an instruction here.
    pub fn take(&self, instruction: Value<'c>) {
        assert!(instruction.is_instruction());
        call!(ffi::fatlink_move_to_builder(self.raw(), instruction.0));
    }

    /// Adds a copy of an instruction.
    pub fn copy(&self, instruction: Value<'c>) -> Value<'c> {
        assert!(instruction.is_instruction());
        let copy = Value::new(call!(LLVMInstructionClone(instruction.0)));
        call!(LLVMInsertIntoBuilder(self.raw(), copy.0));
        copy
    }

    /// A value that is safe to branch on.
    pub fn freeze(&self, value: Value<'c>) -> Value<'c> {
        Value::new(call!(LLVMBuildFreeze(self.raw(), value.0, UNNAMED)))
    }

    pub fn unreachable(&self) {
        call!(LLVMBuildUnreachable(self.raw()));
    }

    pub fn call_typed(&self, ty: Type<'c>, callee: Value<'c>, arguments: &[Value<'c>]) -> Value<'c> {
        let (start, count) = (arguments.as_ptr().cast_mut().cast(), arguments.len() as u32);
        Value::new(call!(LLVMBuildCall2(self.raw(), ty.0, callee.0, start, count, UNNAMED)))
    }

    pub fn call(&self, function: Value<'c>, arguments: &[Value<'c>]) -> Value<'c> {
        self.call_typed(function.value_type(), function, arguments)
    }

    /// Calls an external function, whose parameters are the types of these arguments.
    pub fn call_named(&self, result: Type<'c>, name: &str, arguments: &[Value<'c>]) -> Value<'c> {
        let ty = result.function(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>());
        self.call_typed(ty, self.ir.declare(name, ty), arguments)
    }

    /// A tail call that passes each argument as the callee's attributes ask.
    pub fn tail_call(&self, function: Value<'c>, arguments: &[Value<'c>]) {
        assert!(function.is_function());
        let instruction = self.call(function, arguments);
        call!(ffi::fatlink_copy_parameter_attributes(instruction.0, function.0));
        call!(LLVMSetInstructionCallConv(instruction.0, LLVMGetFunctionCallConv(function.0)));
        call!(LLVMSetTailCall(instruction.0, 1));
    }

    pub fn load(&self, ty: Type<'c>, pointer: Value<'c>) -> Value<'c> {
        Value::new(call!(LLVMBuildLoad2(self.raw(), ty.0, pointer.0, UNNAMED)))
    }

    pub fn load_pointer(&self, pointer: Value<'c>) -> Value<'c> {
        self.load(self.ir.ptr(), pointer)
    }

    /// Reads a byte in a way that no optimiser removes.
    pub fn touch(&self, pointer: Value<'c>) {
        call!(LLVMSetVolatile(self.load(self.ir.int_type(8), pointer).0, 1));
    }

    pub fn store(&self, value: Value<'c>, pointer: Value<'c>) {
        call!(LLVMBuildStore(self.raw(), value.0, pointer.0));
    }

    pub fn store_release(&self, value: Value<'c>, pointer: Value<'c>) {
        call!(LLVMSetOrdering(
            LLVMBuildStore(self.raw(), value.0, pointer.0),
            llvm_sys::LLVMAtomicOrdering::LLVMAtomicOrderingRelease
        ));
    }

    /// Atomically replaces `expected` with `new`, and returns whether `expected` was there.
    pub fn exchange_if(&self, pointer: Value<'c>, expected: Value<'c>, new: Value<'c>) -> Value<'c> {
        let order = llvm_sys::LLVMAtomicOrdering::LLVMAtomicOrderingSequentiallyConsistent;
        let pair = call!(LLVMBuildAtomicCmpXchg(self.raw(), pointer.0, expected.0, new.0, order, order, 0));
        Value::new(call!(LLVMBuildExtractValue(self.raw(), pair, 1, UNNAMED)))
    }

    pub fn load_unaligned(&self, ty: Type<'c>, pointer: Value<'c>) -> Value<'c> {
        let value = self.load(ty, pointer);
        call!(LLVMSetAlignment(value.0, 1));
        value
    }

    pub fn store_unaligned(&self, value: Value<'c>, pointer: Value<'c>) {
        call!(LLVMSetAlignment(LLVMBuildStore(self.raw(), value.0, pointer.0), 1));
    }

    /// `&((ty *)base)[index]`, for an unsigned index.
    pub fn index(&self, ty: Type<'c>, base: Value<'c>, index: Value<'c>) -> Value<'c> {
        let mut index = self.resize(index, 64).0;
        Value::new(call!(LLVMBuildGEP2(self.raw(), ty.0, base.0, &mut index, 1, UNNAMED)))
    }

    /// Loads a field of the struct that `base` points to.
    pub fn load_field(&self, ty: Type<'c>, base: Value<'c>, field: usize, name: &str) -> Value<'c> {
        assert!(ty.is_struct());
        let pointer = Value::new(call!(LLVMBuildStructGEP2(self.raw(), ty.0, base.0, field as u32, UNNAMED)));
        let value = self.load(Type::new(call!(LLVMStructGetTypeAtIndex(ty.0, field as u32))), pointer);
        value.set_name(name);
        value
    }

    /// Zero-extends or truncates an integer.
    pub fn resize(&self, value: Value<'c>, bits: u32) -> Value<'c> {
        Value::new(call!(LLVMBuildIntCast2(self.raw(), value.0, self.ir.int_type(bits).0, 0, UNNAMED)))
    }

    /// A real number, rounded towards zero.
    pub fn to_signed(&self, value: Value<'c>, ty: Type<'c>) -> Value<'c> {
        Value::new(call!(LLVMBuildFPToSI(self.raw(), value.0, ty.0, UNNAMED)))
    }

    pub fn equals(&self, a: Value<'c>, b: Value<'c>) -> Value<'c> {
        Value::new(call!(LLVMBuildICmp(self.raw(), LLVMIntEQ, a.0, b.0, UNNAMED)))
    }

    pub fn differs(&self, a: Value<'c>, b: Value<'c>) -> Value<'c> {
        Value::new(call!(LLVMBuildICmp(self.raw(), LLVMIntNE, a.0, b.0, UNNAMED)))
    }

    pub fn is_zero(&self, value: Value<'c>) -> Value<'c> {
        self.equals(value, value.ty().zero())
    }

    pub fn is_set(&self, value: Value<'c>) -> Value<'c> {
        self.differs(value, value.ty().zero())
    }

    pub fn and(&self, a: Value<'c>, b: Value<'c>) -> Value<'c> {
        Value::new(call!(LLVMBuildAnd(self.raw(), a.0, b.0, UNNAMED)))
    }

    /// The value of `body` if `condition` holds, and otherwise `otherwise`.
    pub fn value_when(
        &self,
        condition: Value<'c>,
        name: &str,
        otherwise: Value<'c>,
        body: impl FnOnce() -> Value<'c>,
    ) -> Value<'c> {
        let (before, mut computed) = (self.block(), None);
        self.when(condition, name, || computed = Some((body(), self.block())));
        let (value, from) = computed.expect("the body has run");
        let result = self.phi(value.ty());
        result.add_incoming(otherwise, before);
        result.add_incoming(value, from);
        result
    }
}
