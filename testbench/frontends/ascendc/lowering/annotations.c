/* The qualifiers of Ascend C, which npuwave/prelude.h turns into annotations. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/frontends/ascendc/lowering/lowering.h"

static const char *get_annotation_text(LLVMValueRef pointer)
{
    return LLVMGetAsString(LLVMGetInitializer(find_base_object(pointer)), &(size_t){});
}

/* "nw_cores CUBES VECTORS" */
static void apply_core_counts(struct lowering *lowering, LLVMValueRef function, const char *text)
{
    static constexpr char PREFIX[] = "nw_cores ";
    NW_EACH (kernel, &lowering->kernels) {
        if (kernel->function == function && !strncmp(text, PREFIX, strlen(PREFIX))) {
            char *rest;
            kernel->cube_count = (unsigned)strtoul(text + strlen(PREFIX), &rest, 10);
            kernel->vector_count = (unsigned)strtoul(rest, nullptr, 10);
        }
    }
}

static void build_function_boundary(const struct lowering *lowering, LLVMValueRef before, const char *name)
{
    LLVMPositionBuilderBefore(lowering->builder, before);
    build_enter_call(lowering, make_location(lowering, LLVMGetBasicBlockParent(LLVMGetInstructionParent(before))),
                     NW_ASC_VECTOR);
    build_call(lowering, name, lowering->void_type, nullptr, 0);
}

static void wrap_vector_function(const struct lowering *lowering, LLVMValueRef function)
{
    if (LLVMIsDeclaration(function))
        return;
    LLVMValueRef first = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function));
    while (LLVMIsAAllocaInst(first))
        first = LLVMGetNextInstruction(first);
    build_function_boundary(lowering, first, "nw_asc_begin_vector_function");
    EACH_BLOCK (block, function)
        if (LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(block)))
            build_function_boundary(lowering, LLVMGetBasicBlockTerminator(block), "nw_asc_end_vector_function");
}

/* 0 if there is none. */
static int64_t get_annotation_argument(LLVMValueRef arguments)
{
    arguments = find_base_object(arguments);
    LLVMValueRef first =
        LLVMIsAGlobalVariable(arguments) ? LLVMGetAggregateElement(LLVMGetInitializer(arguments), 0) : nullptr;
    return first && LLVMIsAConstantInt(first) ? LLVMConstIntGetSExtValue(first) : 0;
}

static void mark_simt_file(const struct lowering *lowering)
{
    EACH_FUNCTION (function, lowering->module) {
        if (LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv) {
            set_role(function, SIMT_KERNEL, 0);
        } else if (!LLVMIsDeclaration(function) && LLVMGetLinkage(function) == LLVMExternalLinkage) {
            set_role(function, SIMT_CALLEE, 0);
            set_role(function, SIMT_EXPORT, 0);
        }
    }
    NW_EACH (kernel, &lowering->kernels)
        kernel->vector_count = 1;
}

static void lower_function_annotations(struct lowering *lowering)
{
    LLVMValueRef list = LLVMGetNamedGlobal(lowering->module, "llvm.global.annotations");
    if (!list)
        return;
    for (unsigned i = 0; i < LLVMGetArrayLength2(LLVMGlobalGetValueType(list)); i++) {
        LLVMValueRef entry = LLVMGetAggregateElement(LLVMGetInitializer(list), i);
        LLVMValueRef function = find_base_object(LLVMGetOperand(entry, 0));
        const char *text = get_annotation_text(LLVMGetOperand(entry, 1));
        if (LLVMIsAFunction(function) && !strcmp(text, "nw_simd_vf"))
            wrap_vector_function(lowering, function);
        if (LLVMIsAFunction(function) && !strncmp(text, "nw_simt_", strlen("nw_simt_")))
            set_role(function, text, get_annotation_argument(LLVMGetOperand(entry, 4)));
        if (!strcmp(text, "nw_simt_file"))
            mark_simt_file(lowering);
        apply_core_counts(lowering, function, text);
    }
    LLVMDeleteGlobal(list);
}

/* "nw_space NAME" puts a variable in that memory, unless the variable is a pointer to it. */
static void lower_static_array(const struct lowering *lowering, LLVMValueRef variable, const char *text,
                               LLVMValueRef annotation)
{
    static constexpr char PREFIX[] = "nw_space ";
    LLVMTypeRef type = LLVMGetAllocatedType(variable), element_type = type;
    while (LLVMGetTypeKind(element_type) == LLVMArrayTypeKind)
        element_type = LLVMGetElementType(element_type);
    if (strncmp(text, PREFIX, strlen(PREFIX)) != 0 || LLVMGetTypeKind(element_type) == LLVMPointerTypeKind)
        return;
    enum space space = SPACE_UB;
    while (space_names[space] && strcmp(space_names[space], text + strlen(PREFIX)) != 0)
        space++;
    for (LLVMUseRef use = LLVMGetFirstUse(variable), next; use; use = next) {
        next = LLVMGetNextUse(use);
        if (is_call_to(LLVMGetUser(use), "llvm.lifetime."))
            LLVMSetOperand(LLVMGetUser(use), 0, LLVMGetPoison(lowering->pointer_type));
    }
    LLVMPositionBuilderBefore(lowering->builder, variable);
    LLVMReplaceAllUsesWith(variable, build_static_array(lowering, make_location(lowering, annotation), space,
                                                        LLVMABISizeOfType(lowering->layout, type)));
}

static void lower_local_annotation(struct lowering *lowering, LLVMValueRef function, LLVMValueRef call)
{
    LLVMValueRef subject = LLVMGetOperand(call, 0);
    const char *text = get_annotation_text(LLVMGetOperand(call, 1));
    if (is_call_to(call, "llvm.ptr.annotation"))
        LLVMReplaceAllUsesWith(call, subject);
    else if (LLVMIsAAllocaInst(find_base_object(subject)))
        lower_static_array(lowering, find_base_object(subject), text, call);
    apply_core_counts(lowering, function, text);
    LLVMInstructionEraseFromParent(call);
}

void lower_annotations(struct lowering *lowering)
{
    EACH_FUNCTION (function, lowering->module)
        if (LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv && !LLVMIsDeclaration(function))
            nw_push(&lowering->kernels, (struct kernel){.function = function});
    lower_function_annotations(lowering);
    EACH_FUNCTION (function, lowering->module)
        EACH_BLOCK (block, function)
            EACH_INSTRUCTION (instruction, block)
                if (is_call_to(instruction, "llvm.var.annotation") || is_call_to(instruction, "llvm.ptr.annotation"))
                    lower_local_annotation(lowering, function, instruction);
}
