/* LLVM's values and constants as operands of steps. */
#include <string.h>

#include "testbench/frontends/ascendc/lowering/simt.h"

constexpr size_t MAX_FIELDS = 1024;

void reject_instruction(const struct translation *translation, const char *feature)
{
    exit_with_source_error(translation->lowering, translation->instruction, "%s is not modelled in SIMT code", feature);
}

enum dtype get_integer_dtype(unsigned bits)
{
    return bits > 32 ? DTYPE_I64 : bits > 16 || bits == 1 ? DTYPE_I32 : bits > 8 ? DTYPE_I16 : DTYPE_I8;
}

static enum dtype get_scalar_dtype(const struct translation *translation, LLVMTypeRef type)
{
    switch (LLVMGetTypeKind(type)) {
    case LLVMHalfTypeKind:
        return DTYPE_F16;
    case LLVMBFloatTypeKind:
        return DTYPE_BF16;
    case LLVMFloatTypeKind:
        return DTYPE_F32;
    case LLVMPointerTypeKind:
        return DTYPE_I64;
    case LLVMIntegerTypeKind:
        if (LLVMGetIntTypeWidth(type) > 64)
            reject_instruction(translation, "an integer of more than 64 bits");
        return get_integer_dtype(LLVMGetIntTypeWidth(type));
    default:
        reject_instruction(translation, "double, which the hardware lacks,");
    }
}

/* 0 for a scalar. */
static unsigned count_members(LLVMTypeRef type)
{
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    return kind == LLVMStructTypeKind   ? LLVMCountStructElementTypes(type)
           : kind == LLVMArrayTypeKind  ? (unsigned)LLVMGetArrayLength2(type)
           : kind == LLVMVectorTypeKind ? LLVMGetVectorSize(type)
                                        : 0;
}

static void append_fields(const struct translation *translation, LLVMTypeRef type, uint64_t offset, field_list *fields)
{
    LLVMTargetDataRef layout = translation->lowering->layout;
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (fields->count > MAX_FIELDS)
        reject_instruction(translation, "a value of so many members");
    if (kind == LLVMStructTypeKind) {
        for (unsigned i = 0; i < count_members(type); i++)
            append_fields(translation, LLVMStructGetTypeAtIndex(type, i),
                          offset + 8 * LLVMOffsetOfElement(layout, type, i), fields);
    } else if (kind == LLVMArrayTypeKind || kind == LLVMVectorTypeKind) {
        LLVMTypeRef element = LLVMGetElementType(type);
        uint64_t stride =
            kind == LLVMArrayTypeKind ? 8 * LLVMABISizeOfType(layout, element) : LLVMSizeOfTypeInBits(layout, element);
        for (unsigned i = 0; i < count_members(type); i++)
            append_fields(translation, element, offset + i * stride, fields);
    } else if (kind != LLVMVoidTypeKind) {
        nw_push(fields, (struct field){.dtype = get_scalar_dtype(translation, type),
                                       .offset = (uint32_t)offset,
                                       .bits = (uint32_t)LLVMSizeOfTypeInBits(layout, type)});
    }
}

field_list list_fields(const struct translation *translation, LLVMTypeRef type)
{
    field_list fields = {};
    append_fields(translation, type, 0, &fields);
    return fields;
}

static struct simt_operand add_constant(struct translation *translation, LLVMValueRef bits)
{
    return LLVMIsNull(bits) ? (struct simt_operand){}
                            : (struct simt_operand){FILE_CONSTANT, intern_value(&translation->constants, bits)};
}

struct simt_operand make_constant(struct translation *translation, int64_t bits)
{
    return add_constant(translation, LLVMConstInt(translation->lowering->i64_type, (uint64_t)bits, false));
}

/* Lists the globals that can be reached from `constant`, which threads may then read. */
static void add_constant_globals(struct translation *translation, LLVMValueRef constant)
{
    if (LLVMIsAGlobalVariable(constant)) {
        size_t count = translation->constant_globals.count;
        if (!LLVMIsGlobalConstant(constant) || LLVMIsDeclaration(constant))
            exit_with_source_error(translation->lowering, translation->instruction,
                                   "the global variable %s is not modelled in SIMT code; make it const, or pass a "
                                   "pointer to GM",
                                   get_name(constant));
        if (intern_value(&translation->constant_globals, constant) < count)
            return;
    }
    for (int i = LLVMIsAFunction(constant) ? 0 : LLVMGetNumOperands(constant); i--;)
        add_constant_globals(translation, LLVMGetOperand(constant, (unsigned)i));
}

static struct simt_operand translate_scalar_constant(struct translation *translation, LLVMValueRef constant)
{
    if (LLVMIsUndef(constant) || LLVMIsNull(constant))
        return (struct simt_operand){};
    if (LLVMIsAConstantFP(constant))
        return make_constant(translation,
                             (union element){.real = LLVMConstRealGetDouble(constant, &(LLVMBool){})}.integer);
    if (LLVMIsAConstantInt(constant))
        return make_constant(translation,
                             LLVMGetIntTypeWidth(LLVMTypeOf(constant)) == 1 ? 1 : LLVMConstIntGetSExtValue(constant));
    add_constant_globals(translation, constant);
    LLVMTypeRef type = translation->lowering->i64_type;
    if (LLVMGetTypeKind(LLVMTypeOf(constant)) == LLVMPointerTypeKind)
        return add_constant(translation, LLVMConstPtrToInt(constant, type));
    if (LLVMTypeOf(constant) != type)
        reject_instruction(translation, "a part of the address of a constant");
    return add_constant(translation, constant);
}

static void translate_constant(struct translation *translation, LLVMValueRef constant, struct field **next_field)
{
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(constant));
    if (kind != LLVMStructTypeKind && kind != LLVMArrayTypeKind && kind != LLVMVectorTypeKind)
        (*next_field)++->operand = translate_scalar_constant(translation, constant);
    for (unsigned i = 0; i < count_members(LLVMTypeOf(constant)); i++)
        translate_constant(translation, LLVMGetAggregateElement(constant, i), next_field);
}

const field_list *find_fields(const struct translation *translation, LLVMValueRef value)
{
    return translation->fields ? nw_hash_find(translation->fields, (uintptr_t)value, nullptr, nullptr)->pointer
                               : nullptr;
}

void set_fields(struct translation *translation, LLVMValueRef value, field_list fields)
{
    field_list *copy = nw_alloc(1, sizeof(*copy));
    *copy = fields;
    translation->fields = nw_hash_reserve(translation->fields, 1);
    nw_hash_insert(translation->fields, (uintptr_t)value, nullptr, nullptr)->pointer = copy;
}

field_list get_fields(struct translation *translation, LLVMValueRef value)
{
    const field_list *known = find_fields(translation, value);
    if (known)
        return *known;
    field_list fields = list_fields(translation, LLVMTypeOf(value));
    if (LLVMIsAConstant(value) && fields.at)
        translate_constant(translation, value, &(struct field *){fields.at});
    else
        NW_EACH (field, &fields)
            field->operand = make_variable(translation, field->dtype);
    set_fields(translation, value, fields);
    return fields;
}

struct field get_field(struct translation *translation, LLVMValueRef value)
{
    field_list fields = get_fields(translation, value);
    if (fields.count != 1)
        reject_instruction(translation, "this operation on a vector");
    return *fields.at;
}

void set_operand(struct translation *translation, LLVMValueRef value, struct simt_operand operand)
{
    field_list fields = list_fields(translation, LLVMTypeOf(value));
    NW_EACH (field, &fields)
        field->operand = operand;
    set_fields(translation, value, fields);
}

struct simt_operand get_source(struct translation *translation, unsigned operand_index)
{
    return get_field(translation, LLVMGetOperand(translation->instruction, operand_index)).operand;
}

struct simt_operand make_scalar(struct translation *translation, struct simt_scalar_source source)
{
    uint32_t index = 0;
    while (index < translation->scalars.count && (translation->scalars.at[index].offset != source.offset ||
                                                  translation->scalars.at[index].dtype != source.dtype))
        index++;
    if (index == translation->scalars.count)
        nw_push(&translation->scalars, source);
    return (struct simt_operand){FILE_SCALAR, SCALAR_FIRST_ARGUMENT + index};
}

static struct simt_operand add_value(struct translation *translation, enum dtype dtype, bool is_variable)
{
    nw_push(&translation->values, (struct simt_value){dtype == DTYPE_I64 ? 2 : 1, is_variable, dtype});
    return (struct simt_operand){FILE_THREAD, (uint32_t)translation->values.count - 1};
}

struct simt_operand make_variable(struct translation *translation, enum dtype dtype)
{
    return add_value(translation, dtype, true);
}

static nw_site get_line_index(struct translation *translation)
{
    struct source_line line = find_source_line(translation->lowering, translation->instruction);
    for (size_t i = translation->lines.count; i--;)
        if (translation->lines.at[i].number == line.number && translation->lines.at[i].file == line.file)
            return (nw_site)i;
    nw_push(&translation->lines, line);
    return (nw_site)translation->lines.count - 1;
}

void emit_step(struct translation *translation, struct simt_step step)
{
    step.is_masked = true;
    step.site = get_line_index(translation);
    nw_push(&translation->steps, step);
}

struct simt_operand emit_value(struct translation *translation, struct simt_step step)
{
    step.to = add_value(translation, step.dtype, false);
    emit_step(translation, step);
    return step.to;
}

struct simt_operand emit_binary(struct translation *translation, enum simt_op op, enum dtype dtype,
                                struct simt_operand a, struct simt_operand b)
{
    return emit_value(translation, (struct simt_step){op, dtype, dtype, .from = {a, b}});
}

void emit_move(struct translation *translation, enum dtype dtype, struct simt_operand to, struct simt_operand from)
{
    emit_step(translation, (struct simt_step){SIMT_MOVE, dtype, dtype, .to = to, .from = {from}});
}

struct simt_operand emit_wrap(struct translation *translation, struct field field)
{
    unsigned padding_bits = dtype_get_bits(field.dtype) - field.bits;
    if (!padding_bits)
        return field.operand;
    if (field.bits == 1)
        return emit_binary(translation, SIMT_AND, field.dtype, field.operand, make_constant(translation, 1));
    struct simt_operand distance = make_constant(translation, padding_bits);
    return emit_binary(translation, SIMT_SHIFT_RIGHT, field.dtype,
                       emit_binary(translation, SIMT_SHIFT_LEFT, field.dtype, field.operand, distance), distance);
}

static struct field emit_extraction(struct translation *translation, struct field source, enum dtype dtype,
                                    uint32_t shift)
{
    if (shift || dtype != source.dtype)
        source.operand =
            emit_value(translation, (struct simt_step){SIMT_EXTRACT, dtype, source.dtype, .offset = (int32_t)shift,
                                                       .from = {source.operand}});
    source.dtype = dtype;
    return source;
}

struct simt_operand emit_repack(struct translation *translation, field_list sources, struct field result)
{
    enum dtype integer_dtype = get_integer_dtype(result.bits);
    struct field packed = {.dtype = integer_dtype};
    NW_EACH (source, &sources) {
        if (source->offset + source->bits <= result.offset || source->offset >= result.offset + result.bits)
            continue;
        if (source->offset > result.offset) {
            packed.operand =
                emit_value(translation, (struct simt_step){SIMT_INSERT, integer_dtype, source->dtype,
                                                           .offset = (int32_t)(source->offset - result.offset),
                                                           .from = {source->operand, packed.operand}});
            continue;
        }
        bool is_covering = source->offset + source->bits >= result.offset + result.bits;
        packed = emit_extraction(translation, *source, is_covering ? result.dtype : integer_dtype,
                                 result.offset - source->offset);
    }
    result.operand = emit_extraction(translation, packed, result.dtype, 0).operand;
    return emit_wrap(translation, result);
}
