/* Instruction selection for calls: of the headers' intrinsics, of LLVM's, of the maths library, and of functions. */
#include <string.h>

#include "testbench/frontends/ascendc/lowering/simt.h"

constexpr int32_t NOP_CYCLES = 15; /* published */

/* Each is one step, whose sources are the arguments. npuwave/simt_intrinsics.h declares those of npuwave. */
static const struct {
    const char *name;
    struct simt_step step;
} single_steps[] = {
    {"lane", {SIMT_INDEX, .mode = INDEX_LANE}},
    {"cycle", {SIMT_INDEX, .mode = INDEX_CYCLE}},
    {"delay", {SIMT_DELAY, .offset = NOP_CYCLES}},
    {"barrier", {.op = SIMT_BARRIER}},
    {"fence_block", {SIMT_FENCE, .mode = SCOPE_BLOCK}},
    {"sync_warp", {SIMT_FENCE, .mode = SCOPE_BLOCK, .joins_lanes = true}},
    {"fence_device", {SIMT_FENCE, .mode = SCOPE_CORE}},
    {"invalidate", {SIMT_FENCE, .mode = SCOPE_CORE_AND_CACHE}},
    {"ballot", {.op = SIMT_BALLOT}},
    {"shuffle", {SIMT_SHUFFLE, .mode = SHUFFLE_FROM}},
    {"shuffle_up", {SIMT_SHUFFLE, .mode = SHUFFLE_UP}},
    {"shuffle_down", {SIMT_SHUFFLE, .mode = SHUFFLE_DOWN}},
    {"shuffle_xor", {SIMT_SHUFFLE, .mode = SHUFFLE_XOR}},
    {"reduce_add", {SIMT_REDUCE, .mode = SIMT_ADD}},
    {"reduce_max", {SIMT_REDUCE, .mode = SIMT_MAX}},
    {"reduce_min", {SIMT_REDUCE, .mode = SIMT_MIN}},
    {"reduce_unsigned_max", {SIMT_REDUCE, .mode = SIMT_MAX, .is_unsigned = true}},
    {"reduce_unsigned_min", {SIMT_REDUCE, .mode = SIMT_MIN, .is_unsigned = true}},
    {"trap", {.op = SIMT_TRAP}},
    {"fma", {.op = SIMT_FMA}},
    {"fmuladd", {.op = SIMT_FMA}},
    {"maximum", {.op = SIMT_MAX}},
    {"minimum", {.op = SIMT_MIN}},
    /* expand_intrinsics leaves these only at the width of a dtype. */
    {"smax", {.op = SIMT_MAX}},
    {"smin", {.op = SIMT_MIN}},
    {"umax", {SIMT_MAX, .is_unsigned = true}},
    {"umin", {SIMT_MIN, .is_unsigned = true}},
    {"abs", {.op = SIMT_ABS}},
    {"ctpop", {SIMT_POPCOUNT, .is_unsigned = true}},
    {"bit_width", {SIMT_BIT_WIDTH, .is_unsigned = true}},
    {"reverse_bits", {.op = SIMT_REVERSE_BITS}},
};

static const char *const ignored_calls[] = {"llvm.lifetime.",     "llvm.assume",      "llvm.experimental.noalias",
                                            "llvm.invariant.",    "llvm.prefetch",    "llvm.sideeffect",
                                            "nw_simt_reconverge", "nw_asc_enter_call"};

/* The callee's name, without a prefix, an overload's suffix or C++'s mangling. It is not null-terminated. */
struct short_name {
    const char *text;
    size_t length;
};

static bool is_named(struct short_name name, const char *text)
{
    return strlen(text) == name.length && !memcmp(name.text, text, name.length);
}

static uint32_t get_constant_argument(const struct translation *translation, unsigned index)
{
    LLVMValueRef argument = LLVMGetOperand(translation->instruction, index);
    if (!LLVMIsAConstantInt(argument))
        reject_instruction(translation, "a variable mode of this call");
    return (uint32_t)LLVMConstIntGetZExtValue(argument);
}

static void translate_single_step(struct translation *translation, struct simt_step step)
{
    LLVMValueRef call = translation->instruction;
    field_list result = list_fields(translation, LLVMTypeOf(call));
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        step.from[i] = get_source(translation, i);
    if (!result.count) {
        emit_step(translation, step);
        return;
    }
    step.dtype = step.source_dtype = result.at->dtype;
    set_operand(translation, call, emit_value(translation, step));
}

/* The arguments are the value, both dtypes, the rounding, and whether it saturates. A minifloat is passed as its bits.
 */
static struct simt_operand emit_rounded_conversion(struct translation *translation)
{
    struct field source = get_field(translation, LLVMGetOperand(translation->instruction, 0));
    enum dtype to = get_constant_argument(translation, 1), from = get_constant_argument(translation, 2);
    enum dtype result_dtype = list_fields(translation, LLVMTypeOf(translation->instruction)).at->dtype;
    struct simt_operand saturates = make_constant(translation, get_constant_argument(translation, 4));
    if (dtype_is_float(from) && dtype_is_float(to) && to != DTYPE_F32 && !dtype_is_minifloat(from) &&
        !(from == DTYPE_F16 && to == DTYPE_BF16)) {
        uint32_t offset = offsetof(struct thread_launch_parameters, saturates) + get_constant_argument(translation, 4);
        saturates = make_scalar(translation, (struct simt_scalar_source){offset, .dtype = DTYPE_U8});
    }
    if (dtype_is_minifloat(from))
        source = (struct field){
            emit_value(translation, (struct simt_step){SIMT_EXTRACT, from, source.dtype, .from = {source.operand}}),
            .dtype = from};
    struct simt_operand result =
        emit_value(translation, (struct simt_step){SIMT_CONVERT, dtype_is_minifloat(to) ? to : result_dtype,
                                                   source.dtype, (uint8_t)get_constant_argument(translation, 3),
                                                   .is_unsigned = dtype_is_unsigned(to) || dtype_is_unsigned(from),
                                                   .from = {source.operand, saturates}});
    return dtype_is_minifloat(to)
               ? emit_value(translation, (struct simt_step){SIMT_EXTRACT, result_dtype, to, .from = {result}})
               : result;
}

/* Moves `value` to the transfer registers from `*count` on. */
static void send_value(struct translation *translation, LLVMValueRef value, uint32_t *count)
{
    field_list fields = get_fields(translation, value);
    NW_EACH (field, &fields)
        emit_move(translation, field->dtype, (struct simt_operand){FILE_TRANSFER, (*count)++}, field->operand);
}

static void receive_value(struct translation *translation, LLVMValueRef value, uint32_t *count)
{
    field_list fields = list_fields(translation, LLVMTypeOf(value));
    NW_EACH (field, &fields)
        field->operand = emit_binary(translation, SIMT_MOVE, field->dtype,
                                     (struct simt_operand){FILE_TRANSFER, (*count)++}, (struct simt_operand){});
    set_fields(translation, value, fields);
}

/* Returns the number of transfer registers. */
static int32_t send_arguments(struct translation *translation)
{
    uint32_t count = 0;
    for (unsigned i = 0; i < LLVMGetNumArgOperands(translation->instruction); i++)
        send_value(translation, LLVMGetOperand(translation->instruction, i), &count);
    return (int32_t)count;
}

void emit_return_value(struct translation *translation, LLVMValueRef value)
{
    send_value(translation, value, &(uint32_t){});
}

static uint32_t add_parameter(struct translation *translation, struct parameter parameter, LLVMTypeRef type)
{
    uint64_t bytes = LLVMABISizeOfType(translation->lowering->layout, type);
    parameter.offset = (uint32_t)nw_round_up(translation->header.parameter_bytes, bytes > 8 ? PARAMETER_ALIGNMENT : 8);
    translation->header.parameter_bytes = parameter.offset + (uint32_t)bytes;
    nw_push(&translation->parameters, parameter);
    return parameter.offset;
}

void receive_arguments(struct translation *translation)
{
    uint32_t transfer_count = 0;
    translation->header.parameter_bytes = sizeof(struct thread_launch_parameters);
    for (unsigned i = 0; i < LLVMCountParams(translation->function); i++) {
        LLVMValueRef argument = LLVMGetParam(translation->function, i);
        LLVMTypeRef struct_type = get_by_value_type(translation->function, i);
        if (!translation->is_entry) {
            receive_value(translation, argument, &transfer_count);
        } else if (struct_type) {
            uint32_t offset = add_parameter(translation, (struct parameter){.source = argument}, struct_type);
            set_operand(translation, argument, make_constant(translation, (int64_t)(SIMT_PARAMETER_ADDRESS + offset)));
        } else if (LLVMGetFirstUse(argument)) {
            uint32_t offset = add_parameter(translation, (struct parameter){.source = argument}, LLVMTypeOf(argument));
            field_list fields = list_fields(translation, LLVMTypeOf(argument));
            NW_EACH (field, &fields)
                field->operand = make_scalar(
                    translation, (struct simt_scalar_source){offset + field->offset / 8,
                                                             .dtype = field->bits == 1 ? DTYPE_U8 : field->dtype});
            set_fields(translation, argument, fields);
        }
    }
}

/* The entry's native body allocates the array, and passes its address. */
static struct simt_operand get_static_array(struct translation *translation)
{
    struct parameter array = {LLVMGetOperand(translation->instruction, 0),
                              .array_bytes = get_constant_argument(translation, 2)};
    if (!translation->is_entry || get_constant_argument(translation, 1) != SPACE_UB)
        reject_instruction(translation, translation->is_entry ? "an array outside UB"
                                                              : "a __ubuf__ array in a function that is not inlined");
    NW_EACH (parameter, &translation->parameters)
        array.offset = parameter->source == array.source ? parameter->offset : array.offset;
    if (!array.offset)
        array.offset = add_parameter(translation, array, translation->lowering->pointer_type);
    return make_scalar(translation, (struct simt_scalar_source){array.offset, array.array_bytes, DTYPE_I64});
}

static struct simt_operand get_launch_dimension(struct translation *translation, size_t array_offset)
{
    uint32_t offset = (uint32_t)(array_offset + sizeof(uint32_t) * get_constant_argument(translation, 0));
    return make_scalar(translation, (struct simt_scalar_source){offset, .dtype = DTYPE_I32});
}

/* False if `name` is none of those that give a value without accessing memory. */
static bool translate_query(struct translation *translation, struct short_name name)
{
    struct simt_operand result;
    if (is_named(name, "thread_index"))
        result = emit_value(translation, (struct simt_step){SIMT_INDEX, DTYPE_I32,
                                                            .mode = (uint8_t)get_constant_argument(translation, 0)});
    else if (is_named(name, "block_dim"))
        result = (struct simt_operand){FILE_SCALAR, SCALAR_DIM_X + get_constant_argument(translation, 0)};
    else if (is_named(name, "block_index"))
        result = get_launch_dimension(translation, offsetof(struct thread_launch_parameters, block_index));
    else if (is_named(name, "grid_dim"))
        result = get_launch_dimension(translation, offsetof(struct thread_launch_parameters, grid));
    else if (is_named(name, "nw_asc_get_dynamic_array"))
        result =
            make_scalar(translation, (struct simt_scalar_source){offsetof(struct thread_launch_parameters, dynamic_ub),
                                                                 .dtype = DTYPE_I64});
    else if (is_named(name, "nw_asc_get_static_array"))
        result = get_static_array(translation);
    else if (is_named(name, "convert"))
        result = emit_rounded_conversion(translation);
    else
        return false;
    set_operand(translation, translation->instruction, result);
    return true;
}

static bool translate_intrinsic(struct translation *translation, struct short_name name)
{
    LLVMValueRef call = translation->instruction, pointer = LLVMGetOperand(call, 0);
    for (size_t i = 0; i < NW_LENGTH(single_steps); i++) {
        if (is_named(name, single_steps[i].name)) {
            translate_single_step(translation, single_steps[i].step);
            return true;
        }
    }
    if (is_named(name, "atomic"))
        translate_atomic(translation, (uint8_t)get_constant_argument(translation, 3),
                         get_constant_argument(translation, 4));
    else if (is_named(name, "load_bypassing"))
        translate_load(translation, pointer, 0, SIMT_HINT_BYPASS);
    else if (is_named(name, "store_bypassing"))
        translate_store(translation, pointer, LLVMGetOperand(call, 1), 0, SIMT_HINT_BYPASS);
    else if (is_named(name, "store_through"))
        translate_store(translation, pointer, LLVMGetOperand(call, 1), 0, SIMT_HINT_WRITE_THROUGH);
    else if (is_named(name, "print"))
        emit_step(translation, (struct simt_step){SIMT_PRINT, .offset = send_arguments(translation)});
    else if (is_named(name, "nw_asc_fail_assertion"))
        translate_single_step(translation, (struct simt_step){.op = SIMT_TRAP});
    else if (is_named(name, "powi"))
        translate_math(translation, "pow", strlen("pow"), 2);
    else
        return translate_query(translation, name) ||
               translate_math(translation, name.text, name.length, LLVMGetNumArgOperands(call));
    return true;
}

/* Empty for a function of the program's own. */
static struct short_name get_short_name(LLVMValueRef callee)
{
    const char *name = get_name(callee), *own_name = strstr(name, "nw_simt_");
    if (own_name || LLVMGetIntrinsicID(callee)) {
        name = own_name ? own_name + strlen("nw_simt_") : name + strlen("llvm.");
        return (struct short_name){name, strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789")};
    }
    size_t length = strlen(name);
    if (!strncmp(name, "nw_", strlen("nw_")) || !strncmp(name, "dtype_", strlen("dtype_")))
        return (struct short_name){name, length};
    length -= length && name[length - 1] == 'f' && simt_find_math_function(name, length - 1) >= 0;
    return (struct short_name){name, simt_find_math_function(name, length) >= 0 ? length : 0};
}

void translate_call(struct translation *translation)
{
    LLVMValueRef call = translation->instruction, callee = LLVMGetCalledValue(call);
    if (!LLVMIsAFunction(callee))
        reject_instruction(translation, "inline assembly");
    for (size_t i = 0; i < NW_LENGTH(ignored_calls); i++)
        if (is_call_to(call, ignored_calls[i]))
            return;
    struct short_name name = LLVMIsDeclaration(callee) ? get_short_name(callee) : (struct short_name){};
    if (LLVMIsAMemIntrinsic(call)) {
        translate_bulk_access(translation);
    } else if (!name.length) {
        send_arguments(translation);
        emit_step(translation,
                  (struct simt_step){SIMT_CALL, .offset = (int32_t)intern_value(&translation->callees, callee)});
        receive_value(translation, call, &(uint32_t){});
    } else if (!translate_intrinsic(translation, name)) {
        reject_instruction(translation, get_called_api_name(translation->lowering, call));
    }
}
