//! The functions of forward.cpp.

use llvm_sys::prelude::*;
use llvm_sys::target_machine::LLVMTargetMachineRef;
use std::ffi::{c_char, c_int, c_void};

#[repr(C)]
pub struct TargetOptions {
    pub function_sections: bool,
    pub data_sections: bool,
    pub unique_section_names: bool,
    pub address_significance: bool,
    pub emulated_tls: bool,
    pub stack_size_section: bool,
    pub dwarf_directory: bool,
    pub fuse_float_operations: bool,
    pub compress_debug_sections: c_int,
    pub split_dwarf_file: *const c_char,
}

unsafe extern "C" {
    pub fn fatlink_set_target_options(machine: LLVMTargetMachineRef, options: *const TargetOptions);
    pub fn fatlink_set_large_data_threshold(machine: LLVMTargetMachineRef, bytes: u64);
    pub fn fatlink_set_boolean_option(name: *const c_char, value: bool);
    pub fn fatlink_bitcode_producer(start: *const c_char, len: usize) -> *mut c_char;
    pub fn fatlink_generate_code(
        machine: LLVMTargetMachineRef,
        module: LLVMModuleRef,
        assembly: bool,
        code: *mut LLVMMemoryBufferRef,
        dwarf: *mut LLVMMemoryBufferRef,
    ) -> bool;
    pub fn fatlink_write_bitcode_with_summary(module: LLVMModuleRef) -> LLVMMemoryBufferRef;
    pub fn fatlink_count_modules(start: *const c_char, len: usize) -> usize;
    pub fn fatlink_parse_module(
        context: LLVMContextRef,
        start: *const c_char,
        len: usize,
        index: usize,
    ) -> LLVMModuleRef;
    pub fn fatlink_write_bitcode_with_use_lists(module: LLVMModuleRef) -> LLVMMemoryBufferRef;
    pub fn fatlink_set_position_independent(module: LLVMModuleRef);
    pub fn fatlink_linker_create(into: LLVMModuleRef) -> *mut c_void;
    pub fn fatlink_linker_dispose(linker: *mut c_void);
    pub fn fatlink_linker_add(linker: *mut c_void, module: LLVMModuleRef) -> bool;
    pub fn fatlink_delete_body(function: LLVMValueRef);
    pub fn fatlink_erase_global(global: LLVMValueRef);
    pub fn fatlink_erase_blocks(function: LLVMValueRef);
    pub fn fatlink_replace_initializer(variable: LLVMValueRef, value: LLVMValueRef);
    pub fn fatlink_allows_contraction(instruction: LLVMValueRef) -> bool;
    pub fn fatlink_strip_debug_info(function: LLVMValueRef);
    pub fn fatlink_copy_function_attributes(to: LLVMValueRef, from: LLVMValueRef);
    pub fn fatlink_copy_parameter_attributes(call: LLVMValueRef, from: LLVMValueRef);
    pub fn fatlink_set_only_reads_inaccessible_memory(function: LLVMValueRef);
    pub fn fatlink_clone_function(function: LLVMValueRef) -> LLVMValueRef;
    pub fn fatlink_numbering_create() -> *mut c_void;
    pub fn fatlink_numbering_dispose(numbers: *mut c_void);
    pub fn fatlink_compare_functions(numbers: *mut c_void, a: LLVMValueRef, b: LLVMValueRef) -> c_int;
    pub fn fatlink_insert_unlikely_block(condition: LLVMValueRef, before: LLVMValueRef) -> LLVMValueRef;
    pub fn fatlink_may_have_side_effects(instruction: LLVMValueRef) -> bool;
    pub fn fatlink_may_read_memory(instruction: LLVMValueRef) -> bool;
    pub fn fatlink_move_to_builder(builder: LLVMBuilderRef, instruction: LLVMValueRef);
    pub fn fatlink_expand_constant_users(constant: LLVMValueRef);
    pub fn fatlink_remove_dead_constant_users(constant: LLVMValueRef);
    pub fn fatlink_strip_constant_offsets(
        module: LLVMModuleRef,
        pointer: LLVMValueRef,
        offset: *mut i64,
    ) -> LLVMValueRef;
    pub fn fatlink_strip_pointer_casts(value: LLVMValueRef) -> LLVMValueRef;
    pub fn fatlink_load_from_constant(
        module: LLVMModuleRef,
        constant: LLVMValueRef,
        ty: LLVMTypeRef,
        offset: u64,
    ) -> LLVMValueRef;
    pub fn fatlink_is_dso_local(global: LLVMValueRef) -> bool;
    pub fn fatlink_set_dso_local(global: LLVMValueRef, local: bool);
    pub fn fatlink_set_large(variable: LLVMValueRef);
    pub fn fatlink_exempt_from_sanitizers(variable: LLVMValueRef);
    pub fn fatlink_add_debug_variable(
        global: LLVMValueRef,
        variable: LLVMMetadataRef,
        operations: *const u64,
        count: usize,
    );
    pub fn fatlink_materialize(module: LLVMModuleRef) -> bool;
    pub fn fatlink_is_interposable(global: LLVMValueRef) -> bool;
    pub fn fatlink_copy_symbol_attributes(to: LLVMValueRef, from: LLVMValueRef);
    pub fn fatlink_instruction_count(function: LLVMValueRef) -> u32;
    pub fn fatlink_has_address_taken(block: LLVMBasicBlockRef) -> bool;
    pub fn fatlink_function_has_address_taken(function: LLVMValueRef) -> bool;
    pub fn fatlink_has_metadata(global: LLVMValueRef) -> bool;
    pub fn fatlink_comdat_name(comdat: LLVMComdatRef, len: *mut usize) -> *const c_char;
    pub fn fatlink_associated(global: LLVMValueRef) -> LLVMValueRef;
    pub fn fatlink_debug_declaration(function: LLVMValueRef) -> LLVMMetadataRef;
    pub fn fatlink_demangle(name: *const c_char, len: usize) -> *mut c_char;
    pub fn fatlink_function_base_name(name: *const c_char) -> *mut c_char;
}
