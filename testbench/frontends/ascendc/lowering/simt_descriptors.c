/* Emits a translated function as a thread_code, and the native code that forks it. */
#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/frontends/ascendc/lowering/simt.h"

constexpr unsigned POINTER_COUNT = offsetof(struct thread_code, header) / sizeof(void *);

static LLVMValueRef make_bytes(const struct lowering *lowering, const void *bytes, size_t count)
{
    return LLVMConstStringInContext2(lowering->context, count ? bytes : "", count, true);
}

static LLVMValueRef make_struct(const struct lowering *lowering, LLVMValueRef *members, size_t count)
{
    return LLVMConstStructInContext(lowering->context, members, (unsigned)count, false);
}

static LLVMValueRef make_table(const struct lowering *lowering, LLVMValueRef contents)
{
    LLVMValueRef global = make_global(lowering, contents);
    LLVMSetAlignment(global, alignof(max_align_t));
    return global;
}

#define MAKE_BYTE_TABLE(lowering, vector) \
    make_table(lowering, make_bytes(lowering, (vector).at, (vector).count * sizeof(*(vector).at)))

/* Frees `members`. */
static LLVMValueRef make_member_table(const struct lowering *lowering, value_list *members)
{
    LLVMValueRef table = make_table(lowering, make_struct(lowering, members->at, members->count));
    free((void *)members->at);
    *members = (value_list){};
    return table;
}

LLVMValueRef get_descriptor(const struct lowering *lowering, LLVMValueRef function)
{
    char *name = nw_format("nw_threads.%s", get_name(function));
    LLVMValueRef descriptor = LLVMGetNamedGlobal(lowering->module, name);
    if (!descriptor) {
        LLVMTypeRef members[] = {LLVMArrayType2(lowering->pointer_type, POINTER_COUNT),
                                 LLVMArrayType2(lowering->i8_type, sizeof(struct thread_code_header))};
        descriptor = LLVMAddGlobal(
            lowering->module, LLVMStructTypeInContext(lowering->context, members, NW_LENGTH(members), false), name);
        LLVMSetLinkage(descriptor, LLVMExternalWeakLinkage);
        LLVMSetGlobalConstant(descriptor, true);
    }
    free(name);
    return descriptor;
}

void emit_descriptor(struct translation *translation, bool is_exported)
{
    const struct lowering *lowering = translation->lowering;
    value_list locations = {}, callees = {}, ranges = {};
    NW_EACH (line, &translation->lines)
        nw_push(&locations, make_location_value(lowering, *line));
    NW_EACH (callee, &translation->callees) {
        nw_push(&callees, get_descriptor(lowering, *callee));
        nw_push(&callees, make_string(lowering, get_name(*callee)));
    }
    NW_EACH (global, &translation->constant_globals) {
        nw_push(&ranges, LLVMConstPtrToInt(*global, lowering->i64_type));
        nw_push(&ranges, LLVMConstInt(lowering->i64_type,
                                      LLVMABISizeOfType(lowering->layout, LLVMGlobalGetValueType(*global)), false));
    }
    struct thread_code_header *header = &translation->header;
    header->step_count = (uint32_t)translation->steps.count;
    header->value_count = (uint32_t)translation->values.count;
    header->constant_count = (uint32_t)translation->constants.count;
    header->scalar_count = (uint32_t)translation->scalars.count;
    header->location_count = (uint32_t)translation->lines.count;
    header->callee_count = (uint32_t)translation->callees.count;
    header->range_count = (uint32_t)translation->constant_globals.count;
    LLVMValueRef pointers[POINTER_COUNT] = {MAKE_BYTE_TABLE(lowering, translation->steps),
                                            MAKE_BYTE_TABLE(lowering, translation->values),
                                            make_member_table(lowering, &translation->constants),
                                            MAKE_BYTE_TABLE(lowering, translation->scalars),
                                            make_member_table(lowering, &locations),
                                            make_member_table(lowering, &callees),
                                            make_member_table(lowering, &ranges),
                                            make_table(lowering, LLVMConstNull(lowering->pointer_type))};
    LLVMValueRef members[] = {LLVMConstArray2(lowering->pointer_type, pointers, POINTER_COUNT),
                              make_bytes(lowering, header, sizeof(*header))};
    LLVMValueRef descriptor = get_descriptor(lowering, translation->function);
    LLVMSetInitializer(descriptor, make_struct(lowering, members, NW_LENGTH(members)));
    LLVMSetLinkage(descriptor, is_exported ? LLVMExternalLinkage : LLVMInternalLinkage);
}

void clear_body(const struct lowering *lowering, LLVMValueRef function)
{
    EACH_BLOCK (block, function) {
        EACH_INSTRUCTION (instruction, block)
            replace_instruction(instruction,
                                LLVMGetFirstUse(instruction) ? LLVMGetPoison(LLVMTypeOf(instruction)) : nullptr);
    }
    while (LLVMGetFirstBasicBlock(function))
        LLVMDeleteBasicBlock(LLVMGetFirstBasicBlock(function));
    LLVMTypeRef type = LLVMGetReturnType(LLVMGlobalGetValueType(function));
    LLVMPositionBuilderAtEnd(lowering->builder, LLVMAppendBasicBlockInContext(lowering->context, function, ""));
    LLVMSetCurrentDebugLocation2(lowering->builder, nullptr);
    LLVMPositionBuilderBefore(
        lowering->builder,
        LLVMBuildRet(lowering->builder, type == lowering->void_type ? nullptr : LLVMConstNull(type)));
}

static void build_parameter(const struct translation *translation, const struct parameter *parameter,
                            LLVMValueRef block)
{
    const struct lowering *lowering = translation->lowering;
    LLVMValueRef value = parameter->source;
    LLVMValueRef target = LLVMBuildGEP2(lowering->builder, lowering->i8_type, block,
                                        &(LLVMValueRef){make_i32(lowering, parameter->offset)}, 1, "");
    for (unsigned i = 0; i < LLVMCountParams(translation->function); i++) {
        LLVMTypeRef type = get_by_value_type(translation->function, i);
        if (type && LLVMGetParam(translation->function, i) == value) {
            LLVMBuildMemCpy(lowering->builder, target, 1, value, 1,
                            make_i32(lowering, LLVMABISizeOfType(lowering->layout, type)));
            return;
        }
    }
    if (!LLVMIsAArgument(value))
        value = build_static_array(lowering, value, SPACE_UB, parameter->array_bytes);
    else if (LLVMTypeOf(value) == LLVMInt1TypeInContext(lowering->context))
        value = LLVMBuildZExt(lowering->builder, value, lowering->i8_type, "");
    LLVMSetAlignment(LLVMBuildStore(lowering->builder, value, target), 1);
}

void replace_body_with_fork(const struct translation *translation)
{
    const struct lowering *lowering = translation->lowering;
    clear_body(lowering, translation->function);
    LLVMValueRef block =
        LLVMBuildAlloca(lowering->builder, LLVMArrayType2(lowering->i8_type, translation->header.parameter_bytes), "");
    LLVMSetAlignment(block, PARAMETER_ALIGNMENT);
    NW_EACH (parameter, &translation->parameters)
        build_parameter(translation, parameter, block);
    build_enter_call(lowering, make_location(lowering, translation->function), NW_ASC_VECTOR);
    LLVMValueRef arguments[] = {get_descriptor(lowering, translation->function), block};
    build_call(lowering, "nw_asc_fork_threads", lowering->void_type, arguments, NW_LENGTH(arguments));
}
