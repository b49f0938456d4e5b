/* Instruction selection for arithmetic, conversions, and the members of aggregates. */
#include <string.h>

#include "testbench/frontends/ascendc/lowering/simt.h"

static const struct {
    enum simt_op op;
    bool is_unsigned;
} binary_operations[LLVMXor + 1] = {
    // clang-format off
    [LLVMAdd] = {SIMT_ADD},          [LLVMFAdd] = {SIMT_ADD},          [LLVMAnd] = {SIMT_AND},
    [LLVMSub] = {SIMT_SUB},          [LLVMFSub] = {SIMT_SUB},          [LLVMOr] = {SIMT_OR},
    [LLVMMul] = {SIMT_MUL},          [LLVMFMul] = {SIMT_MUL},          [LLVMXor] = {SIMT_XOR},
    [LLVMSDiv] = {SIMT_DIV},         [LLVMFDiv] = {SIMT_DIV},          [LLVMUDiv] = {SIMT_DIV, true},
    [LLVMSRem] = {SIMT_REMAINDER},   [LLVMURem] = {SIMT_REMAINDER, true},
    [LLVMShl] = {SIMT_SHIFT_LEFT},   [LLVMAShr] = {SIMT_SHIFT_RIGHT},  [LLVMLShr] = {SIMT_SHIFT_RIGHT, true},
    // clang-format on
};

static struct field get_operand_field(struct translation *translation, unsigned index)
{
    return get_field(translation, LLVMGetOperand(translation->instruction, index));
}

static struct field get_result_field(const struct translation *translation)
{
    return *list_fields(translation, LLVMTypeOf(translation->instruction)).at;
}

struct simt_operand emit_zero_extension(struct translation *translation, struct field field, enum dtype dtype)
{
    if (field.bits == 1 && dtype == field.dtype)
        return field.operand;
    return emit_binary(translation, SIMT_AND, dtype, field.operand,
                       make_constant(translation, (int64_t)(UINT64_MAX >> (64 - field.bits))));
}

/* The operand that a step reads as `field`, whose width need not be that of its dtype. */
static struct simt_operand emit_extension(struct translation *translation, struct field field, bool is_unsigned)
{
    if (field.bits == dtype_get_bits(field.dtype))
        return field.operand;
    if (is_unsigned)
        return emit_zero_extension(translation, field, field.dtype);
    return field.bits == 1 ? emit_binary(translation, SIMT_SUB, field.dtype, (struct simt_operand){}, field.operand)
                           : field.operand;
}

static struct simt_operand emit_binary_operation(struct translation *translation, LLVMOpcode opcode)
{
    enum simt_op op = binary_operations[opcode].op;
    bool is_unsigned = binary_operations[opcode].is_unsigned;
    struct field a = get_operand_field(translation, 0), b = get_operand_field(translation, 1);
    if (is_unsigned) {
        a.operand = emit_extension(translation, a, true);
        b.operand = emit_extension(translation, b, true);
    }
    a.operand = emit_value(translation, (struct simt_step){op, a.dtype, a.dtype, .is_unsigned = is_unsigned,
                                                           .from = {a.operand, b.operand}});
    return opcode >= LLVMAnd ? a.operand : emit_wrap(translation, a);
}

/* Sign extension preserves the unsigned order too. */
struct simt_operand emit_comparison(struct translation *translation, LLVMIntPredicate predicate, struct field a,
                                    struct field b)
{
    static const uint8_t outcomes[] = {IS_GREATER, IS_GREATER | IS_EQUAL, IS_LESS, IS_LESS | IS_EQUAL};
    uint8_t mode = predicate == LLVMIntEQ   ? IS_EQUAL
                   : predicate == LLVMIntNE ? IS_LESS | IS_GREATER
                                            : outcomes[(predicate - LLVMIntUGT) % NW_LENGTH(outcomes)];
    bool is_signed = predicate >= LLVMIntSGT;
    if (is_signed) {
        a.operand = emit_extension(translation, a, false);
        b.operand = emit_extension(translation, b, false);
    }
    return emit_value(translation, (struct simt_step){SIMT_COMPARE, DTYPE_I32, a.dtype, mode, .is_unsigned = !is_signed,
                                                      .from = {a.operand, b.operand}});
}

static struct simt_operand emit_real_comparison(struct translation *translation)
{
    LLVMRealPredicate predicate = LLVMGetFCmpPredicate(translation->instruction);
    struct field a = get_operand_field(translation, 0), b = get_operand_field(translation, 1);
    uint8_t mode = (predicate & LLVMRealOEQ ? IS_EQUAL : 0) | (predicate & LLVMRealOGT ? IS_GREATER : 0) |
                   (predicate & LLVMRealOLT ? IS_LESS : 0) | (predicate & LLVMRealUNO ? IS_UNORDERED : 0);
    return emit_value(translation,
                      (struct simt_step){SIMT_COMPARE, DTYPE_I32, a.dtype, mode, .from = {a.operand, b.operand}});
}

static struct simt_operand emit_conversion(struct translation *translation, LLVMOpcode opcode)
{
    struct field source = get_operand_field(translation, 0), result = get_result_field(translation);
    bool is_unsigned = opcode == LLVMFPToUI || opcode == LLVMUIToFP;
    struct simt_step step = {SIMT_CONVERT, result.dtype, source.dtype, .is_unsigned = is_unsigned};
    if (opcode == LLVMFPToUI || opcode == LLVMFPToSI) {
        step.mode = ROUND_TRUNCATE;
        step.from[1] = make_constant(translation, true);
    } else if (!is_unsigned && opcode != LLVMSIToFP) {
        step.op = SIMT_CAST;
    }
    step.from[0] = emit_extension(translation, source, is_unsigned);
    result.operand = emit_value(translation, step);
    return opcode == LLVMSExt ? result.operand : emit_wrap(translation, result);
}

static bool is_double(LLVMValueRef value)
{
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMDoubleTypeKind;
}

/* printf takes the bits of a double, which are those that a register has for any real. */
static bool is_printed_real(LLVMValueRef extension)
{
    if (!LLVMIsAFPExtInst(extension) || !is_double(extension))
        return false;
    EACH_USE(use, extension)
    if (!LLVMIsABitCastInst(LLVMGetUser(use)))
        return false;
    return true;
}

/* Also truncations, and casts of pointers. */
static void translate_bit_cast(struct translation *translation)
{
    LLVMValueRef instruction = translation->instruction, source = LLVMGetOperand(instruction, 0);
    field_list fields = list_fields(translation, LLVMTypeOf(instruction));
    if (is_printed_real(source)) {
        struct simt_operand real = get_field(translation, LLVMGetOperand(source, 0)).operand;
        fields.at->operand = emit_binary(translation, SIMT_MOVE, DTYPE_I64, real, (struct simt_operand){});
    } else {
        NW_EACH (field, &fields)
            field->operand = emit_repack(translation, get_fields(translation, source), *field);
    }
    set_fields(translation, instruction, fields);
}

static void translate_select(struct translation *translation)
{
    LLVMValueRef instruction = translation->instruction;
    field_list fields = list_fields(translation, LLVMTypeOf(instruction));
    for (size_t i = 0; i < fields.count; i++) {
        struct simt_step step = {SIMT_SELECT, fields.at[i].dtype, fields.at[i].dtype,
                                 .from = {get_source(translation, 0)}};
        for (unsigned side = 1; side <= 2; side++)
            step.from[side] = get_fields(translation, LLVMGetOperand(instruction, side)).at[i].operand;
        fields.at[i].operand = emit_value(translation, step);
    }
    set_fields(translation, instruction, fields);
}

/* The index of the first field of the member that an extraction or insertion names. */
static size_t find_member(const struct translation *translation)
{
    LLVMValueRef instruction = translation->instruction;
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
    if (LLVMGetTypeKind(type) == LLVMVectorTypeKind) {
        LLVMValueRef index = LLVMGetOperand(instruction, (unsigned)LLVMGetNumOperands(instruction) - 1);
        if (!LLVMIsAConstantInt(index))
            reject_instruction(translation, "a variable index into a vector");
        return LLVMConstIntGetZExtValue(index) % LLVMGetVectorSize(type);
    }
    size_t first = 0;
    for (unsigned level = 0; level < LLVMGetNumIndices(instruction); level++) {
        bool is_struct = LLVMGetTypeKind(type) == LLVMStructTypeKind;
        unsigned index = LLVMGetIndices(instruction)[level];
        for (unsigned i = 0; i < index; i++)
            first += list_fields(translation, is_struct ? LLVMStructGetTypeAtIndex(type, i) : LLVMGetElementType(type))
                         .count;
        type = is_struct ? LLVMStructGetTypeAtIndex(type, index) : LLVMGetElementType(type);
    }
    return first;
}

/* These only rename operands. */
static void translate_member_access(struct translation *translation, LLVMOpcode opcode)
{
    LLVMValueRef instruction = translation->instruction;
    bool is_insertion = opcode == LLVMInsertValue || opcode == LLVMInsertElement,
         is_shuffle = opcode == LLVMShuffleVector;
    field_list fields = list_fields(translation, LLVMTypeOf(instruction)), second = {};
    field_list whole = get_fields(translation, LLVMGetOperand(instruction, 0));
    if (is_insertion || is_shuffle)
        second = get_fields(translation, LLVMGetOperand(instruction, 1));
    size_t first = is_shuffle || opcode == LLVMFreeze ? 0 : find_member(translation);
    for (size_t i = 0; i < fields.count; i++) {
        size_t index = first + i; /* into `whole`, followed by `second` */
        if (is_shuffle)
            index = (size_t)LLVMGetMaskValue(instruction, (unsigned)i);
        else if (is_insertion)
            index = i - first < second.count ? whole.count + i - first : i;
        if (index < whole.count + second.count)
            fields.at[i].operand = (index < whole.count ? whole.at[index] : second.at[index - whole.count]).operand;
    }
    set_fields(translation, instruction, fields);
}

bool translate_math(struct translation *translation, const char *name, size_t length, unsigned operand_count)
{
    int function = simt_find_math_function(name, length);
    if (function < 0 || operand_count > 2)
        return false;
    enum dtype dtype = get_result_field(translation).dtype;
    struct simt_step step = {SIMT_MATH, dtype, dtype, .mode = (uint8_t)function};
    for (unsigned i = 0; i < operand_count; i++) {
        struct field source = get_operand_field(translation, i);
        step.from[i] = dtype_is_float(source.dtype)
                           ? source.operand
                           : emit_value(translation, (struct simt_step){SIMT_CAST, DTYPE_F32, source.dtype,
                                                                        .from = {source.operand}});
    }
    set_operand(translation, translation->instruction, emit_value(translation, step));
    return true;
}

void translate_arithmetic(struct translation *translation)
{
    LLVMValueRef instruction = translation->instruction;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    switch (opcode) {
    case LLVMFNeg:
        translate_math(translation, "negate", strlen("negate"), 1);
        return;
    case LLVMFRem:
        translate_math(translation, "fmod", strlen("fmod"), 2);
        return;
    case LLVMICmp:
        set_operand(translation, instruction,
                    emit_comparison(translation, LLVMGetICmpPredicate(instruction), get_operand_field(translation, 0),
                                    get_operand_field(translation, 1)));
        return;
    case LLVMFCmp:
        set_operand(translation, instruction, emit_real_comparison(translation));
        return;
    case LLVMZExt:
        set_operand(
            translation, instruction,
            emit_zero_extension(translation, get_operand_field(translation, 0), get_result_field(translation).dtype));
        return;
    case LLVMSExt ... LLVMFPExt:
        if (!is_printed_real(instruction))
            set_operand(translation, instruction, emit_conversion(translation, opcode));
        return;
    case LLVMTrunc:
    case LLVMPtrToInt ... LLVMBitCast:
    case LLVMAddrSpaceCast:
        translate_bit_cast(translation);
        return;
    case LLVMSelect:
        translate_select(translation);
        return;
    case LLVMExtractElement ... LLVMInsertValue:
    case LLVMFreeze:
        translate_member_access(translation, opcode);
        return;
    case LLVMFence ... LLVMAtomicRMW:
        reject_instruction(translation, "an atomic or fence of C++, in place of asc_atomic_* or asc_threadfence,");
    default:
        if (!LLVMIsABinaryOperator(instruction))
            reject_instruction(translation, "this construct");
        set_operand(translation, instruction, emit_binary_operation(translation, opcode));
    }
}
