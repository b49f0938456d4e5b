/* Rewrites of a SIMT function's IR that leave less for instruction selection. */
#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/frontends/ascendc/lowering/simt.h"

static void position_before(const struct lowering *lowering, LLVMValueRef instruction)
{
    LLVMPositionBuilderBefore(lowering->builder, instruction);
    LLVMSetCurrentDebugLocation2(lowering->builder, LLVMInstructionGetDebugLoc(instruction));
}

/* A function that compares its last argument with each function of `type`, and calls that with the others. */
static LLVMValueRef make_dispatcher(const struct lowering *lowering, LLVMTypeRef type)
{
    LLVMBuilderRef builder = lowering->builder;
    unsigned count = LLVMCountParamTypes(type);
    LLVMTypeRef *types = (LLVMTypeRef *)nw_alloc(count + 1, sizeof(LLVMTypeRef)), result_type = LLVMGetReturnType(type);
    LLVMValueRef *arguments = (LLVMValueRef *)nw_alloc(count + 1, sizeof(LLVMValueRef));
    LLVMGetParamTypes(type, types);
    types[count] = lowering->pointer_type;
    LLVMValueRef dispatcher =
        LLVMAddFunction(lowering->module, "nw_dispatch", LLVMFunctionType(result_type, types, count + 1, false));
    LLVMSetLinkage(dispatcher, LLVMInternalLinkage);
    LLVMGetParams(dispatcher, arguments);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(lowering->context, dispatcher, ""));
    LLVMSetCurrentDebugLocation2(builder, nullptr);
    EACH_FUNCTION (candidate, lowering->module) {
        if (LLVMGlobalGetValueType(candidate) != type || LLVMIsDeclaration(candidate) || !is_address_taken(candidate))
            continue;
        LLVMBasicBlockRef match = LLVMAppendBasicBlockInContext(lowering->context, dispatcher, ""),
                          rest = LLVMAppendBasicBlockInContext(lowering->context, dispatcher, "");
        LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntEQ, arguments[count], candidate, ""), match, rest);
        LLVMPositionBuilderAtEnd(builder, match);
        LLVMValueRef result = LLVMBuildCall2(builder, type, candidate, arguments, count, "");
        add_call_attribute(lowering, result, "noinline");
        LLVMBuildRet(builder, result_type == lowering->void_type ? nullptr : result);
        LLVMPositionBuilderAtEnd(builder, rest);
    }
    build_call(lowering, "nw_simt_trap", lowering->void_type,
               &(LLVMValueRef){make_string(lowering, "a call through an invalid function pointer")}, 1);
    LLVMBuildUnreachable(builder);
    free((void *)arguments);
    free((void *)types);
    return dispatcher;
}

void expand_indirect_calls(const struct lowering *lowering, LLVMValueRef function)
{
    EACH_BLOCK (block, function) {
        EACH_INSTRUCTION (call, block) {
            if (!LLVMIsACallInst(call) || LLVMIsAFunction(LLVMGetCalledValue(call)) ||
                LLVMIsAInlineAsm(LLVMGetCalledValue(call)))
                continue;
            LLVMValueRef dispatcher = make_dispatcher(lowering, LLVMGetCalledFunctionType(call));
            value_list operands = {}; /* the callee is the last */
            for (int i = 0; i < LLVMGetNumOperands(call); i++)
                nw_push(&operands, LLVMGetOperand(call, (unsigned)i));
            position_before(lowering, call);
            replace_instruction(call, LLVMBuildCall2(lowering->builder, LLVMGlobalGetValueType(dispatcher), dispatcher,
                                                     operands.at, (unsigned)operands.count, ""));
            free((void *)operands.at);
        }
    }
}

static bool is_only_read(LLVMValueRef pointer)
{
    EACH_USE(use, pointer)
    {
        LLVMValueRef user = LLVMGetUser(use);
        if (!LLVMIsALoadInst(user) && !(LLVMIsAMemCpyInst(user) && LLVMGetOperand(user, 0) != pointer) &&
            !(LLVMIsAGetElementPtrInst(user) && is_only_read(user)))
            return false;
    }
    return true;
}

/* A struct that is passed by value stays where the caller has it, unless the thread may change it. */
static void copy_written_arguments(const struct lowering *lowering, LLVMValueRef function)
{
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        LLVMValueRef argument = LLVMGetParam(function, i);
        LLVMTypeRef type = get_by_value_type(function, i);
        if (!type || is_only_read(argument))
            continue;
        unsigned alignment = (unsigned)LLVMGetEnumAttributeValue(get_parameter_attribute(function, i, "align"));
        position_before(lowering, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
        LLVMValueRef copy = LLVMBuildAlloca(lowering->builder, type, "");
        LLVMSetAlignment(copy, alignment);
        LLVMReplaceAllUsesWith(argument, copy);
        LLVMBuildMemCpy(lowering->builder, copy, alignment, argument, alignment,
                        make_i32(lowering, LLVMABISizeOfType(lowering->layout, type)));
    }
}

/* nw_simt_print takes the format, and the two members of each nw_asc_print_argument, so the list needs no memory. */
static void expand_print(const struct lowering *lowering, LLVMValueRef call)
{
    value_list arguments = {};
    position_before(lowering, call);
    nw_push(&arguments, LLVMGetOperand(call, 0));
    for (uint64_t i = 0; i < 2 * LLVMConstIntGetZExtValue(LLVMGetOperand(call, 2)); i++) {
        LLVMValueRef offset = make_i32(lowering, i / 2 * sizeof(struct nw_asc_print_argument) +
                                                     i % 2 * offsetof(struct nw_asc_print_argument, is_float));
        LLVMValueRef member =
            LLVMBuildGEP2(lowering->builder, lowering->i8_type, LLVMGetOperand(call, 1), &offset, 1, "");
        nw_push(&arguments,
                LLVMBuildLoad2(lowering->builder, i % 2 ? lowering->i8_type : lowering->i64_type, member, ""));
    }
    LLVMTypeRef type = LLVMFunctionType(lowering->void_type, nullptr, 0, true);
    replace_instruction(call, LLVMBuildCall2(lowering->builder, type, declare_function(lowering, "nw_simt_print", type),
                                             arguments.at, (unsigned)arguments.count, ""));
    free((void *)arguments.at);
}

/* In `while (!done) if (lock()) { ...; unlock(); done = true; }` the optimiser would move the critical section after
 * the loop, where a lane waits for those that wait for its lock. It does not thread jumps past a convergent call. */
static void protect_loops_with_atomics(const struct lowering *lowering, LLVMValueRef function)
{
    struct flow_graph graph = analyze_flow(function);
    NW_EACH (block, &graph.blocks) {
        EACH_INSTRUCTION (call, block->basic_block) {
            if (block->loop == NO_BLOCK || !is_intrinsic_call(call, "nw_simt_atomic") || !LLVMGetFirstUse(call))
                continue;
            position_before(lowering, LLVMGetBasicBlockTerminator(graph.blocks.at[block->loop].basic_block));
            LLVMValueRef marker = build_call(lowering, "nw_simt_reconverge", lowering->void_type, nullptr, 0);
            LLVMAddAttributeAtIndex(LLVMGetCalledValue(marker), LLVMAttributeFunctionIndex,
                                    LLVMCreateEnumAttribute(lowering->context, get_attribute_kind("convergent"), 0));
        }
    }
}

void prepare_function(const struct lowering *lowering, LLVMValueRef function)
{
    copy_written_arguments(lowering, function);
    protect_loops_with_atomics(lowering, function);
    EACH_BLOCK (block, function) {
        EACH_INSTRUCTION (call, block) {
            if (is_call_to(call, "nw_asc_print") && LLVMIsAConstantInt(LLVMGetOperand(call, 2))) {
                expand_print(lowering, call);
            } else if (is_call_to(call, "nw_simt_is_thread")) {
                replace_instruction(call, LLVMConstAllOnes(LLVMTypeOf(call)));
            } else if (is_call_to(call, "nw_asc_get_static_array") || is_call_to(call, "nw_asc_get_dynamic_array")) {
                add_call_attribute(lowering, call, "memory"); /* none */
                add_call_attribute(lowering, call, "nounwind");
                add_call_attribute(lowering, call, "willreturn");
            }
        }
    }
}

/* An intrinsic call while it is expanded. */
struct expansion {
    const struct lowering *lowering;
    LLVMBuilderRef builder;
    LLVMValueRef call, a, b;
    LLVMTypeRef type; /* of `a` */
    unsigned bits;
    const char *name; /* after "llvm." */
};

static bool is_intrinsic(const struct expansion *expansion, const char *prefix)
{
    return !strncmp(expansion->name, prefix, strlen(prefix));
}

static LLVMValueRef make_integer(const struct expansion *expansion, int64_t value)
{
    return LLVMConstInt(expansion->type, (uint64_t)value & UINT64_MAX >> (64 - expansion->bits), false);
}

static LLVMValueRef build_operation(const struct expansion *expansion, LLVMOpcode opcode, LLVMValueRef a,
                                    LLVMValueRef b)
{
    return LLVMBuildBinOp(expansion->builder, opcode, a, b, "");
}

static LLVMValueRef build_test(const struct expansion *expansion, LLVMIntPredicate predicate, LLVMValueRef a,
                               LLVMValueRef b)
{
    return LLVMBuildICmp(expansion->builder, predicate, a, b, "");
}

static LLVMValueRef build_is_negative(const struct expansion *expansion, LLVMValueRef value)
{
    return build_test(expansion, LLVMIntSLT, value, make_integer(expansion, 0));
}

/* Calls a function of 64 bits on `value`, zero-extended. */
static LLVMValueRef build_wide_call(const struct expansion *expansion, const char *name, LLVMValueRef value)
{
    LLVMTypeRef type = expansion->lowering->i64_type;
    return build_call(expansion->lowering, name, type,
                      &(LLVMValueRef){LLVMBuildZExtOrBitCast(expansion->builder, value, type, "")}, 1);
}

static LLVMValueRef build_narrowing(const struct expansion *expansion, LLVMValueRef value)
{
    return LLVMBuildTruncOrBitCast(expansion->builder, value, expansion->type, "");
}

/* Null unless the intrinsic counts or rearranges bits. */
static LLVMValueRef expand_bit_operation(const struct expansion *expansion)
{
    LLVMValueRef a = expansion->a, width = make_integer(expansion, expansion->bits);
    if (is_intrinsic(expansion, "ctlz."))
        return build_operation(expansion, LLVMSub, width,
                               build_narrowing(expansion, build_wide_call(expansion, "nw_simt_bit_width", a)));
    if (is_intrinsic(expansion, "cttz.")) {
        LLVMValueRef below =
            build_operation(expansion, LLVMAnd, build_operation(expansion, LLVMSub, a, make_integer(expansion, 1)),
                            LLVMBuildNot(expansion->builder, a, ""));
        return build_narrowing(expansion, build_wide_call(expansion, "nw_simt_bit_width", below));
    }
    if (is_intrinsic(expansion, "bitreverse."))
        return build_narrowing(
            expansion, build_operation(expansion, LLVMLShr, build_wide_call(expansion, "nw_simt_reverse_bits", a),
                                       LLVMConstInt(expansion->lowering->i64_type, 64 - expansion->bits, false)));
    if (is_intrinsic(expansion, "bswap.")) {
        LLVMValueRef result = make_integer(expansion, 0);
        for (unsigned shift = 0; shift < expansion->bits; shift += 8)
            result = build_operation(
                expansion, LLVMOr, build_operation(expansion, LLVMShl, result, make_integer(expansion, 8)),
                build_operation(expansion, LLVMAnd,
                                build_operation(expansion, LLVMLShr, a, make_integer(expansion, shift)),
                                make_integer(expansion, UINT8_MAX)));
        return result;
    }
    if (!is_intrinsic(expansion, "fsh"))
        return nullptr;
    /* A step that shifts by the whole width gives 0. */
    LLVMValueRef distance = build_operation(expansion, LLVMURem, LLVMGetOperand(expansion->call, 2), width);
    LLVMValueRef rest = build_operation(expansion, LLVMSub, width, distance);
    bool is_left = is_intrinsic(expansion, "fshl");
    return build_operation(expansion, LLVMOr, build_operation(expansion, LLVMShl, a, is_left ? distance : rest),
                           build_operation(expansion, LLVMLShr, expansion->b, is_left ? rest : distance));
}

static LLVMValueRef build_overflow_test(const struct expansion *expansion, LLVMOpcode opcode, bool is_signed,
                                        LLVMValueRef result)
{
    LLVMValueRef a = expansion->a, b = expansion->b;
    if (opcode == LLVMMul) { /* a step that divides by 0 does not trap */
        LLVMValueRef differs =
            build_test(expansion, LLVMIntNE, build_operation(expansion, is_signed ? LLVMSDiv : LLVMUDiv, result, a), b);
        LLVMValueRef overflows = build_operation(expansion, LLVMAnd, differs,
                                                 build_test(expansion, LLVMIntNE, a, make_integer(expansion, 0)));
        LLVMValueRef all = build_operation(expansion, LLVMAnd, build_operation(expansion, LLVMAnd, a, b), result);
        return is_signed ? build_operation(expansion, LLVMOr, overflows, build_is_negative(expansion, all)) : overflows;
    }
    if (!is_signed)
        return opcode == LLVMAdd ? build_test(expansion, LLVMIntULT, result, a)
                                 : build_test(expansion, LLVMIntULT, a, b);
    return build_operation(expansion, LLVMXor,
                           build_test(expansion, opcode == LLVMAdd ? LLVMIntSLT : LLVMIntSGT, result, a),
                           build_is_negative(expansion, b));
}

/* Null unless the intrinsic is like uadd.sat or smul.with.overflow. */
static LLVMValueRef expand_checked_operation(const struct expansion *expansion)
{
    const char *name = expansion->name + 1;
    LLVMOpcode opcode = !strncmp(name, "add.", 4)    ? LLVMAdd
                        : !strncmp(name, "sub.", 4)  ? LLVMSub
                        : !strncmp(name, "mul.w", 5) ? LLVMMul
                                                     : LLVMRet;
    if (opcode == LLVMRet)
        return nullptr;
    bool is_signed = is_intrinsic(expansion, "s");
    LLVMValueRef result = build_operation(expansion, opcode, expansion->a, expansion->b);
    LLVMValueRef overflows = build_overflow_test(expansion, opcode, is_signed, result);
    if (!strstr(name, ".sat.")) {
        LLVMValueRef pair =
            LLVMBuildInsertValue(expansion->builder, LLVMGetPoison(LLVMTypeOf(expansion->call)), result, 0, "");
        return LLVMBuildInsertValue(expansion->builder, pair, overflows, 1, "");
    }
    LLVMValueRef limit = make_integer(expansion, opcode == LLVMAdd ? -1 : 0);
    if (is_signed)
        limit =
            build_operation(expansion, LLVMXor,
                            build_operation(expansion, LLVMAShr, result, make_integer(expansion, expansion->bits - 1)),
                            make_integer(expansion, (int64_t)nw_bit(expansion->bits - 1)));
    return LLVMBuildSelect(expansion->builder, overflows, limit, result, "");
}

/* Null unless the intrinsic compares, and has no step at its width. */
static LLVMValueRef expand_comparison(const struct expansion *expansion)
{
    LLVMValueRef a = expansion->a, b = expansion->b;
    LLVMIntPredicate greater = is_intrinsic(expansion, "s") ? LLVMIntSGT : LLVMIntUGT;
    if (is_intrinsic(expansion, "scmp.") || is_intrinsic(expansion, "ucmp.")) {
        LLVMTypeRef type = LLVMTypeOf(expansion->call);
        return build_operation(expansion, LLVMSub,
                               LLVMBuildZExt(expansion->builder, build_test(expansion, greater, a, b), type, ""),
                               LLVMBuildZExt(expansion->builder, build_test(expansion, greater, b, a), type, ""));
    }
    if (expansion->bits == dtype_get_bits(get_integer_dtype(expansion->bits)))
        return nullptr;
    if (is_intrinsic(expansion, "ctpop."))
        return build_narrowing(expansion, build_wide_call(expansion, "nw_simt_ctpop", a));
    if (is_intrinsic(expansion, "abs."))
        return LLVMBuildSelect(expansion->builder, build_is_negative(expansion, a),
                               LLVMBuildNeg(expansion->builder, a, ""), a, "");
    bool is_max = !strncmp(expansion->name + 1, "max.", 4), is_min = !strncmp(expansion->name + 1, "min.", 4);
    return is_max || is_min ? LLVMBuildSelect(expansion->builder, build_test(expansion, greater, a, b), is_max ? a : b,
                                              is_max ? b : a, "")
                            : nullptr;
}

/* Bit i of the mask selects: signalling and quiet NaN; then infinity, normal, subnormal and zero, for negative reals,
 * and in reverse for positive ones. Each is a range of the real's bits. */
static LLVMValueRef expand_class_test(struct expansion *expansion)
{
    LLVMTypeKind kind = LLVMGetTypeKind(expansion->type);
    unsigned fraction_bits = kind == LLVMFloatTypeKind ? 23 : kind == LLVMHalfTypeKind ? 10 : 7;
    uint64_t mask = LLVMConstIntGetZExtValue(expansion->b), sign = nw_bit(expansion->bits - 1),
             min_normal = nw_bit(fraction_bits), infinity = sign - min_normal;
    const uint64_t bounds[] = {0, 1, min_normal, infinity, infinity + 1, infinity + min_normal / 2, sign};
    static const uint8_t classes[2][6] = {{6, 7, 8, 9, 0, 1}, {5, 4, 3, 2, 0, 1}};
    expansion->type = LLVMIntTypeInContext(expansion->lowering->context, expansion->bits);
    LLVMValueRef bits = LLVMBuildBitCast(expansion->builder, expansion->a, expansion->type, ""),
                 result = LLVMConstNull(LLVMTypeOf(expansion->call));
    for (size_t is_negative = 0; is_negative < 2; is_negative++) {
        for (size_t first = 0, end = 0; first < NW_LENGTH(classes[0]); first = ++end) {
            while (end < NW_LENGTH(classes[0]) && mask >> classes[is_negative][end] & 1)
                end++;
            if (end == first)
                continue;
            LLVMValueRef offset = build_operation(
                expansion, LLVMSub, bits, make_integer(expansion, (int64_t)(bounds[first] + is_negative * sign)));
            result = build_operation(expansion, LLVMOr, result,
                                     build_test(expansion, LLVMIntULT, offset,
                                                make_integer(expansion, (int64_t)(bounds[end] - bounds[first]))));
        }
    }
    return result;
}

static LLVMValueRef expand_intrinsic(struct expansion *expansion)
{
    if (is_intrinsic(expansion, "is.fpclass.") && expansion->bits <= 32)
        return expand_class_test(expansion);
    if (is_intrinsic(expansion, "expect."))
        return expansion->a;
    if (LLVMGetTypeKind(expansion->type) != LLVMIntegerTypeKind || expansion->bits > 64)
        return nullptr;
    LLVMValueRef result = expand_bit_operation(expansion);
    result = result ? result : expand_checked_operation(expansion);
    return result ? result : expand_comparison(expansion);
}

void expand_intrinsics(const struct lowering *lowering, LLVMValueRef function)
{
    EACH_BLOCK (block, function) {
        EACH_INSTRUCTION (call, block) {
            if (!is_call_to(call, "llvm.") || !LLVMGetNumArgOperands(call) || LLVMTypeOf(call) == lowering->void_type)
                continue;
            LLVMValueRef a = LLVMGetOperand(call, 0);
            struct expansion expansion = {lowering,
                                          lowering->builder,
                                          call,
                                          a,
                                          LLVMGetOperand(call, 1),
                                          LLVMTypeOf(a),
                                          (unsigned)LLVMSizeOfTypeInBits(lowering->layout, LLVMTypeOf(a)),
                                          get_name(LLVMGetCalledValue(call)) + strlen("llvm.")};
            position_before(lowering, call);
            LLVMValueRef result = expand_intrinsic(&expansion);
            if (result)
                replace_instruction(call, result);
        }
    }
}
