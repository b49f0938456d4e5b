/* Arrays in UB that are global variables, and the order in which a kernel allocates its arrays. */
#include <stdlib.h>

#include "testbench/frontends/ascendc/lowering/lowering.h"

/* qualifiers.c gives such a variable CUDA's attribute `shared`. */
constexpr unsigned SHARED_ADDRESS_SPACE = 3;

LLVMValueRef build_static_array(const struct lowering *lowering, LLVMValueRef location, enum space space,
                                uint64_t bytes)
{
    LLVMValueRef arguments[] = {location, make_i32(lowering, space), make_i32(lowering, bytes)};
    return build_call(lowering, "nw_asc_get_static_array", lowering->pointer_type, arguments, NW_LENGTH(arguments));
}

static bool refers_to(LLVMValueRef constant, LLVMValueRef variable)
{
    for (int i = LLVMIsAConstantExpr(constant) ? LLVMGetNumOperands(constant) : 0; i--;)
        if (refers_to(LLVMGetOperand(constant, (unsigned)i), variable))
            return true;
    return constant == variable;
}

/* Computes `constant` by instructions, with `pointer` in place of `variable`. */
static LLVMValueRef build_substitution(const struct lowering *lowering, LLVMValueRef constant, LLVMValueRef variable,
                                       LLVMValueRef pointer)
{
    if (!refers_to(constant, variable))
        return constant;
    if (constant == variable)
        return LLVMBuildAddrSpaceCast(lowering->builder, pointer, LLVMTypeOf(variable), "");
    unsigned count = (unsigned)LLVMGetNumOperands(constant);
    LLVMValueRef *operands = (LLVMValueRef *)nw_alloc(count, sizeof(LLVMValueRef));
    for (unsigned i = 0; i < count; i++)
        operands[i] = build_substitution(lowering, LLVMGetOperand(constant, i), variable, pointer);
    LLVMOpcode opcode = LLVMGetConstOpcode(constant);
    LLVMValueRef result = opcode == LLVMGetElementPtr
                              ? LLVMBuildGEP2(lowering->builder, LLVMGetGEPSourceElementType(constant), operands[0],
                                              operands + 1, count - 1, "")
                          : count == 1 ? LLVMBuildCast(lowering->builder, opcode, operands[0], LLVMTypeOf(constant), "")
                                       : LLVMBuildBinOp(lowering->builder, opcode, operands[0], operands[1], "");
    free((void *)operands);
    return result;
}

/* `*location` is made at the first use, and identifies the array. */
static void replace_variable(const struct lowering *lowering, LLVMValueRef function, LLVMValueRef variable,
                             LLVMValueRef *location)
{
    EACH_BLOCK (block, function) {
        EACH_INSTRUCTION (instruction, block) {
            for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(instruction); i++) {
                if (!refers_to(LLVMGetOperand(instruction, i), variable))
                    continue;
                *location = *location ? *location : make_location(lowering, instruction);
                LLVMPositionBuilderBefore(lowering->builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
                LLVMValueRef pointer =
                    LLVMIsDeclaration(variable)
                        ? build_call(lowering, "nw_asc_get_dynamic_array", lowering->pointer_type, nullptr, 0)
                        : build_static_array(lowering, *location, SPACE_UB,
                                             LLVMABISizeOfType(lowering->layout, LLVMGlobalGetValueType(variable)));
                LLVMSetOperand(instruction, i,
                               build_substitution(lowering, LLVMGetOperand(instruction, i), variable, pointer));
            }
        }
    }
}

static void collect_static_arrays(LLVMValueRef function, value_list *visited, value_list *calls)
{
    size_t count = visited->count;
    if (intern_value(visited, function) < count)
        return;
    EACH_BLOCK (block, function) {
        EACH_INSTRUCTION (call, block) {
            if (is_call_to(call, "nw_asc_get_static_array"))
                nw_push(calls, call);
            else if (LLVMIsACallInst(call) && LLVMIsAFunction(LLVMGetCalledValue(call)))
                collect_static_arrays(LLVMGetCalledValue(call), visited, calls);
        }
    }
}

/* The dynamic array follows all static ones, so the kernel allocates those first. */
static void allocate_static_arrays(const struct lowering *lowering, LLVMValueRef kernel)
{
    value_list visited = {}, calls = {};
    collect_static_arrays(kernel, &visited, &calls);
    LLVMPositionBuilderBefore(lowering->builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(kernel)));
    NW_EACH (call, &calls)
        build_static_array(lowering, LLVMGetOperand(*call, 0),
                           (enum space)LLVMConstIntGetZExtValue(LLVMGetOperand(*call, 1)),
                           LLVMConstIntGetZExtValue(LLVMGetOperand(*call, 2)));
    free((void *)calls.at);
    free((void *)visited.at);
}

void lower_global_ub_arrays(const struct lowering *lowering)
{
    for (LLVMValueRef variable = LLVMGetFirstGlobal(lowering->module); variable;
         variable = LLVMGetNextGlobal(variable)) {
        LLVMValueRef location = nullptr;
        if (LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) == SHARED_ADDRESS_SPACE)
            EACH_FUNCTION (function, lowering->module)
                replace_variable(lowering, function, variable, &location);
    }
    if (LLVMGetNamedFunction(lowering->module, "nw_asc_get_dynamic_array"))
        NW_EACH (kernel, &lowering->kernels)
            allocate_static_arrays(lowering, kernel->function);
}
