/* Instruction selection for addresses and memory accesses. */
#include <stdlib.h>

#include "testbench/frontends/ascendc/lowering/simt.h"

/* Published: a thread accesses at most this much at once. */
constexpr uint32_t MAX_ACCESS_BYTES = 8;
/* A copy or fill of more accesses is a loop. */
constexpr uint64_t MAX_UNROLLED_ACCESSES = 8;

struct index_term {
    LLVMValueRef index;
    uint64_t scale;
};

/* What a getelementptr adds to its pointer. */
struct displacement {
    NW_VEC(struct index_term) terms;
    uint64_t offset;
};

static struct displacement get_displacement(const struct translation *translation, LLVMValueRef pointer)
{
    LLVMTargetDataRef layout = translation->lowering->layout;
    LLVMTypeRef type = LLVMGetGEPSourceElementType(pointer);
    struct displacement displacement = {};
    for (unsigned i = 1; i < (unsigned)LLVMGetNumOperands(pointer); i++) {
        LLVMValueRef index = LLVMGetOperand(pointer, i);
        if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
            unsigned member = (unsigned)LLVMConstIntGetZExtValue(index);
            displacement.offset += LLVMOffsetOfElement(layout, type, member);
            type = LLVMStructGetTypeAtIndex(type, member);
            continue;
        }
        type = i > 1 ? LLVMGetElementType(type) : type;
        uint64_t scale = LLVMABISizeOfType(layout, type);
        if (LLVMIsAConstantInt(index))
            displacement.offset += (uint64_t)LLVMConstIntGetSExtValue(index) * scale;
        else
            nw_push(&displacement.terms, (struct index_term){index, scale});
    }
    return displacement;
}

/* A register holds an integer of more than 1 bit already sign-extended. */
static LLVMValueRef strip_sign_extension(LLVMValueRef index)
{
    bool is_extension = LLVMIsASExtInst(index) || (LLVMIsAZExtInst(index) && LLVMGetNNeg(index));
    return is_extension && LLVMGetIntTypeWidth(LLVMTypeOf(LLVMGetOperand(index, 0))) > 1 ? LLVMGetOperand(index, 0)
                                                                                         : index;
}

void translate_element_pointer(struct translation *translation)
{
    struct displacement displacement = get_displacement(translation, translation->instruction);
    struct simt_operand address = get_source(translation, 0);
    NW_EACH (term, &displacement.terms)
        address = emit_value(
            translation, (struct simt_step){SIMT_FMA, DTYPE_I64, DTYPE_I64,
                                            .from = {get_field(translation, strip_sign_extension(term->index)).operand,
                                                     make_constant(translation, (int64_t)term->scale), address}});
    if (displacement.offset)
        address = emit_binary(translation, SIMT_ADD, DTYPE_I64, address,
                              make_constant(translation, (int64_t)displacement.offset));
    free(displacement.terms.at);
    set_operand(translation, translation->instruction, address);
}

/* Merges into `origin` the `pointer` of a step for each value from which `pointer` may derive. It starts as 0. */
static void find_origin(const struct translation *translation, LLVMValueRef pointer, value_list *visited,
                        uint32_t *origin)
{
    pointer = find_base_object(pointer);
    size_t count = visited->count;
    if (intern_value(visited, pointer) < count || LLVMIsNull(pointer) || LLVMIsUndef(pointer))
        return;
    if (LLVMIsAPHINode(pointer) || LLVMIsASelectInst(pointer)) {
        for (int i = LLVMIsASelectInst(pointer) != nullptr; i < LLVMGetNumOperands(pointer); i++)
            find_origin(translation, LLVMGetOperand(pointer, (unsigned)i), visited, origin);
        return;
    }
    const field_list *fields = find_fields(translation, pointer);
    struct simt_operand operand = fields ? fields->at->operand : (struct simt_operand){};
    uint32_t found = SIMT_ANY_POINTER;
    if (LLVMIsAAllocaInst(pointer) || LLVMIsAGlobalVariable(pointer) ||
        (LLVMIsAArgument(pointer) && operand.file == FILE_CONSTANT))
        found = SIMT_PRIVATE_POINTER;
    else if (operand.file == FILE_SCALAR && operand.number >= SCALAR_FIRST_ARGUMENT)
        found = operand.number;
    *origin = *origin && *origin != found ? SIMT_ANY_POINTER : found;
}

static void fold_index(struct translation *translation, struct index_term term, struct simt_step *step)
{
    if (LLVMIsAInstruction(term.index) && LLVMGetInstructionOpcode(term.index) == LLVMShl) {
        LLVMValueRef distance = LLVMGetOperand(term.index, 1);
        if (LLVMIsAConstantInt(distance) && LLVMConstIntGetZExtValue(distance) < 8)
            term = (struct index_term){LLVMGetOperand(term.index, 0), term.scale << LLVMConstIntGetZExtValue(distance)};
    }
    LLVMValueRef index = strip_sign_extension(term.index);
    step->is_unsigned =
        LLVMIsAZExtInst(index) && LLVMTypeOf(LLVMGetOperand(index, 0)) == translation->lowering->i32_type;
    step->from[0] = get_field(translation, step->is_unsigned ? LLVMGetOperand(index, 0) : index).operand;
    step->scale = (uint32_t)term.scale;
}

static bool is_small(uint64_t displacement)
{
    constexpr uint64_t LIMIT = 1 << 23;
    return displacement + LIMIT < 2 * LIMIT;
}

/* An access of `*pointer`, with its address. Leaves in `*pointer` the base that the step adds to. */
static struct simt_step make_access(struct translation *translation, enum simt_op op, LLVMValueRef *pointer,
                                    bool has_index)
{
    struct simt_step step = {.op = op};
    value_list visited = {};
    find_origin(translation, *pointer, &visited, &step.pointer);
    free((void *)visited.at);
    step.pointer = step.pointer ? step.pointer : SIMT_ANY_POINTER;
    for (bool can_fold = true; can_fold && LLVMIsAGetElementPtrInst(*pointer);) {
        struct displacement displacement = get_displacement(translation, *pointer);
        can_fold = displacement.terms.count <= (has_index && !step.scale) &&
                   is_small(displacement.offset + (uint64_t)step.offset) &&
                   (!displacement.terms.count || is_small(displacement.terms.at->scale));
        if (can_fold) {
            if (displacement.terms.count)
                fold_index(translation, *displacement.terms.at, &step);
            step.offset += (int32_t)displacement.offset;
            *pointer = LLVMGetOperand(*pointer, 0);
        }
        free(displacement.terms.at);
    }
    step.from[2] = get_field(translation, *pointer).operand;
    return step;
}

/* The accesses that cover a value of `type`. One that is exactly a member of `fields` has its dtype. */
static field_list split_access(const struct translation *translation, LLVMTypeRef type, field_list fields,
                               unsigned alignment)
{
    field_list words = {};
    uint32_t bytes = (uint32_t)LLVMStoreSizeOfType(translation->lowering->layout, type);
    uint32_t width = (uint32_t)nw_min(alignment ? alignment : bytes, MAX_ACCESS_BYTES);
    for (uint32_t offset = 0; offset < bytes; offset += width) {
        while (offset + width > bytes)
            width /= 2;
        struct field word = {.dtype = get_integer_dtype(8 * width), .offset = 8 * offset, .bits = 8 * width};
        NW_EACH (field, &fields)
            word.dtype = field->offset == word.offset && field->bits == word.bits ? field->dtype : word.dtype;
        nw_push(&words, word);
    }
    return words;
}

static struct simt_step make_word_access(struct simt_step step, struct field word)
{
    step.dtype = step.source_dtype = word.dtype;
    step.offset += (int32_t)word.offset / 8;
    return step;
}

static bool is_only_stored(LLVMValueRef value)
{
    EACH_USE(use, value)
    if (!LLVMIsAStoreInst(LLVMGetUser(use)))
        return false;
    return true;
}

/* A member of a struct that an entry takes by value is an S register. */
static bool load_parameters(struct translation *translation, LLVMValueRef base, const struct simt_step *step,
                            field_list fields)
{
    NW_EACH (parameter, &translation->parameters) {
        if (parameter->source != base || step->from[2].file != FILE_CONSTANT || step->scale)
            continue;
        NW_EACH (field, &fields) {
            uint32_t offset = parameter->offset + (uint32_t)step->offset + field->offset / 8;
            if (field->bits != dtype_get_bits(field->dtype) || step->offset < 0 ||
                offset + field->bits / 8 > translation->header.parameter_bytes)
                return false;
            field->operand = make_scalar(translation, (struct simt_scalar_source){offset, .dtype = field->dtype});
        }
        return true;
    }
    return false;
}

/* A plain load of an address that changes in its loop reads data, even if that ends the loop. */
static bool is_poll(const struct translation *translation, LLVMValueRef pointer, bool is_plain)
{
    return translation->loop != NO_BLOCK &&
           (!is_plain || !is_defined_in_loop(translation->graph, translation->loop, pointer)) &&
           is_polling_load(translation->instruction);
}

/* An atomic drops its line from the DCache too. */
static bool has_invalidation(const struct translation *translation)
{
    NW_EACH (block, &translation->graph->blocks)
        if (loop_contains(translation->graph, translation->loop, (int)(block - translation->graph->blocks.at)))
            EACH_INSTRUCTION (call, block->basic_block)
                if (is_intrinsic_call(call, "nw_simt_invalidate") || is_intrinsic_call(call, "nw_simt_atomic"))
                    return true;
    return false;
}

void translate_load(struct translation *translation, LLVMValueRef pointer, unsigned alignment,
                    enum simt_cache_hint hint)
{
    LLVMValueRef load = translation->instruction, base = pointer;
    field_list fields = list_fields(translation, LLVMTypeOf(load));
    struct simt_step step = make_access(translation, SIMT_LOAD, &base, true);
    if (fields.count == 1 && is_only_stored(load)) /* as a real, a NaN would lose its payload */
        fields.at->dtype = get_integer_dtype(fields.at->bits);
    if (!load_parameters(translation, base, &step, fields)) {
        step.hint = step.pointer == SIMT_PRIVATE_POINTER ? SIMT_HINT_NONE : hint;
        step.is_poll = step.pointer != SIMT_PRIVATE_POINTER && is_poll(translation, pointer, hint == SIMT_HINT_NONE);
        step.lacks_invalidation = step.is_poll && !has_invalidation(translation);
        field_list words = split_access(translation, LLVMTypeOf(load), fields, alignment);
        NW_EACH (word, &words)
            word->operand = emit_value(translation, make_word_access(step, *word));
        NW_EACH (field, &fields)
            field->operand = emit_repack(translation, words, *field);
        free(words.at);
    }
    set_fields(translation, load, fields);
}

void translate_store(struct translation *translation, LLVMValueRef pointer, LLVMValueRef value, unsigned alignment,
                     enum simt_cache_hint hint)
{
    field_list fields = get_fields(translation, value),
               words = split_access(translation, LLVMTypeOf(value), fields, alignment);
    struct simt_step step = make_access(translation, SIMT_STORE, &pointer, true);
    step.hint = step.pointer == SIMT_PRIVATE_POINTER ? SIMT_HINT_NONE : hint;
    NW_EACH (word, &words) {
        step.from[1] = emit_repack(translation, fields, *word);
        emit_step(translation, make_word_access(step, *word));
    }
    free(words.at);
}

/* The call's arguments are the address, the value and the expected value. */
void translate_atomic(struct translation *translation, uint8_t operation, enum dtype dtype)
{
    LLVMValueRef call = translation->instruction, pointer = LLVMGetOperand(call, 0);
    bool compares = operation == BITWISE_COMPARE_EXCHANGE;
    struct field value = get_field(translation, LLVMGetOperand(call, 1));
    struct simt_step step = make_access(translation, SIMT_ATOMIC, &pointer, !compares);
    step.dtype = value.dtype;
    step.source_dtype = dtype;
    step.mode = operation;
    step.is_poll = is_poll(translation, pointer, false);
    step.from[1] = value.operand;
    if (compares) {
        step.from[0] = step.from[2];
        step.scale = 1;
        step.from[2] = get_source(translation, 2);
    }
    set_operand(translation, call, emit_value(translation, step));
}

struct bulk_access {
    struct simt_step load, store; /* a fill has no load */
    enum dtype dtype;
    bool is_fill;
};

static void emit_bulk_loop(struct translation *translation, struct bulk_access bulk, struct field size)
{
    struct field position = {make_variable(translation, size.dtype), size.dtype, .bits = size.bits};
    struct simt_operand width = make_constant(translation, dtype_get_bytes(bulk.dtype)), index = position.operand;
    int32_t label = ++translation->label_count;
    emit_move(translation, size.dtype, position.operand, (struct simt_operand){});
    emit_step(translation, (struct simt_step){SIMT_LOOP, .offset = label});
    emit_step(translation, (struct simt_step){SIMT_EXIT, .offset = label,
                                              .from = {emit_comparison(translation, LLVMIntUGE, position, size)}});
    struct simt_operand next = emit_binary(translation, SIMT_ADD, size.dtype, position.operand, width);
    if (LLVMIsAMemMoveInst(translation->instruction)) {
        struct simt_operand is_backwards = emit_comparison(
            translation, LLVMIntUGT, get_field(translation, LLVMGetOperand(translation->instruction, 0)),
            get_field(translation, LLVMGetOperand(translation->instruction, 1)));
        struct simt_operand from_end = emit_binary(translation, SIMT_SUB, size.dtype, size.operand, next);
        index = emit_value(translation,
                           (struct simt_step){SIMT_SELECT, size.dtype, .from = {is_backwards, from_end, index}});
    }
    bulk.load.from[0] = bulk.store.from[0] = index;
    bulk.load.scale = bulk.store.scale = 1;
    if (!bulk.is_fill)
        bulk.store.from[1] = emit_value(translation, bulk.load);
    emit_step(translation, bulk.store);
    emit_move(translation, size.dtype, position.operand, next);
    emit_step(translation, (struct simt_step){SIMT_REPEAT, .offset = label});
}

static uint64_t get_argument_alignment(LLVMValueRef call, unsigned index)
{
    LLVMAttributeRef attribute = LLVMGetCallSiteEnumAttribute(call, index + 1, get_attribute_kind("align"));
    return attribute ? LLVMGetEnumAttributeValue(attribute) : 1;
}

/* A multiple of each power of two that is known to divide `size`. */
static uint64_t get_size_divisor(LLVMValueRef size)
{
    if (LLVMIsAConstantInt(size))
        return LLVMConstIntGetZExtValue(size);
    bool is_shift = LLVMIsAInstruction(size) && LLVMGetInstructionOpcode(size) == LLVMShl &&
                    LLVMIsAConstantInt(LLVMGetOperand(size, 1));
    return is_shift ? nw_bit(LLVMConstIntGetZExtValue(LLVMGetOperand(size, 1))) : 1;
}

void translate_bulk_access(struct translation *translation)
{
    LLVMValueRef call = translation->instruction, size = LLVMGetOperand(call, 2);
    struct bulk_access bulk = {.is_fill = LLVMIsAMemSetInst(call)};
    uint32_t width = (uint32_t)nw_bit(nw_find_lowest_bit(MAX_ACCESS_BYTES | get_size_divisor(size) |
                                                         get_argument_alignment(call, 0) |
                                                         (bulk.is_fill ? 0 : get_argument_alignment(call, 1))));
    struct field word = {.dtype = bulk.dtype = get_integer_dtype(8 * width)};
    bulk.store =
        make_word_access(make_access(translation, SIMT_STORE, &(LLVMValueRef){LLVMGetOperand(call, 0)}, false), word);
    if (!bulk.is_fill)
        bulk.load = make_word_access(
            make_access(translation, SIMT_LOAD, &(LLVMValueRef){LLVMGetOperand(call, 1)}, false), word);
    else if (!LLVMIsNull(LLVMGetOperand(call, 1)))
        bulk.store.from[1] =
            emit_binary(translation, SIMT_MUL, bulk.dtype,
                        emit_zero_extension(translation, get_field(translation, LLVMGetOperand(call, 1)), DTYPE_I32),
                        make_constant(translation, UINT64_MAX / UINT8_MAX));
    uint64_t count = LLVMIsAConstantInt(size) ? LLVMConstIntGetZExtValue(size) / width : UINT64_MAX;
    if (count > MAX_UNROLLED_ACCESSES) {
        emit_bulk_loop(translation, bulk, get_field(translation, size));
        return;
    }
    struct simt_operand words[MAX_UNROLLED_ACCESSES];
    for (uint64_t i = 0; i < count; i++, bulk.load.offset += (int32_t)width)
        words[i] = bulk.is_fill ? bulk.store.from[1] : emit_value(translation, bulk.load);
    for (uint64_t i = 0; i < count; i++, bulk.store.offset += (int32_t)width) {
        bulk.store.from[1] = words[i];
        emit_step(translation, bulk.store);
    }
}
