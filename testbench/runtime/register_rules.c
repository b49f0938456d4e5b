#include "testbench/runtime/register_rules.h"

#include <string.h>

#include "testbench/runtime/vector_types.h"

const char *nw_get_register_signature(enum register_op op)
{
    return (unsigned)op < REGISTER_OP_COUNT ? register_op_signatures[op] : nullptr;
}

/* Returns null if the operation does not take `dtype`. Only a cast chooses the type of its result. */
static const struct operation_form *find_form(const struct nw_register_instruction *request, enum dtype dtype)
{
    const struct operation *operation = operation_get_register(request->op);
    dtype_set results = request->op == REG_CAST ? 1U << request->result_dtype : ~0U;
    const struct operation_form *form = nullptr;
    if (operation->modes)
        form = operation_match_form(ISA_ASCEND950, operation, operation->modes[request->mode], dtype, results);
    if (!form && !request->is_paired)
        form = operation_match_form(ISA_ASCEND950, operation, "unpaired", dtype, results);
    return form ? form : operation_match_form(ISA_ASCEND950, operation, nullptr, dtype, results);
}

static bool fail_unsupported_dtype(struct nw_runtime *runtime, const struct nw_register_instruction *request)
{
    char supported[256] = "";
    FILE *stream = fmemopen(supported, sizeof(supported), "w");
    dtype_set types = 0;
    for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        types |= (dtype_set)(find_form(request, dtype) != nullptr) << dtype;
    if (stream) {
        operation_print_dtypes(types, stream);
        fclose(stream);
    }
    bool is_cast = request->op == REG_CAST, has_distribution = request->op == REG_LOAD || request->op == REG_STORE;
    return fail_illegal(
        runtime, "the register-level %s%s%s%s does not take %s; it takes %s", register_op_names[request->op],
        is_cast ? " to " : "", is_cast ? dtype_names[request->result_dtype] : "",
        has_distribution ? " with this distribution" : "", dtype_names[request->dtype], types ? supported : "no type");
}

static bool resolve_conversion(struct nw_runtime *runtime, const struct nw_register_instruction *request,
                               const struct operation_form *form, struct vector_arithmetic *arithmetic)
{
    unsigned from_bits = dtype_get_bits(arithmetic->dtype), to_bits = dtype_get_bits(arithmetic->result_dtype);
    uint64_t ratio = nw_max(from_bits, to_bits) / nw_min(from_bits, to_bits);
    arithmetic->rounding = request->op == REG_MULS_CAST ? ROUND_NEAREST_AWAY : request->rounding;
    if (arithmetic->result_dtype == DTYPE_E8M0) /* the vendor extracts the exponent */
        arithmetic->rounding = ROUND_TRUNCATE;
    if (request->op == REG_CAST)
        arithmetic->saturates_conversion = request->saturates && arithmetic->result_dtype != DTYPE_F32;
    if (!check_range(runtime, "rounding", request->rounding, 0, ROUND_COUNT - 1) ||
        !check_range(runtime, "the layout", request->mode, 0, ratio > 1 ? (int64_t)ratio - 1 : 3))
        return false;
    /* A conversion that is exact ignores the rounding. */
    return !form->roundings || !request->rounding || form->roundings >> request->rounding & 1 ||
           fail_illegal(runtime, "the register-level %s from %s to %s has no rounding %s",
                        register_op_names[request->op], dtype_names[arithmetic->dtype],
                        dtype_names[arithmetic->result_dtype], rounding_names[request->rounding]);
}

static void resolve_timing(const struct operation_form *form, struct register_instruction *instruction)
{
    const struct operation *operation = operation_get_register(instruction->op);
    unsigned wider_bytes =
        (unsigned)nw_max(instruction->element_bytes, dtype_get_bytes(instruction->arithmetic.result_dtype));
    instruction->port = operation->port;
    instruction->unit = operation_get_unit(operation, form);
    instruction->latency = operation_get_latency(operation);
    instruction->issues_alone = operation->issues_alone || form->issues_alone;
    instruction->rate = form->rate;
    instruction->wider_bytes = (uint8_t)wider_bytes;
    instruction->element_count =
        (uint16_t)(VECTOR_REGISTER_BYTES /
                   (instruction->unit == UNIT_REDUCE ? instruction->element_bytes : wider_bytes));
}

bool resolve_register_operation(const struct nw_core *core, const struct nw_register_instruction *request,
                                bool is_on_masks, struct register_instruction *instruction,
                                struct operand_limits *limits)
{
    struct nw_runtime *runtime = core->runtime;
    enum register_op op = request->op;
    const struct operation *operation = operation_get_register(op);
    bool needs_mode = op == REG_BARRIER || op == REG_COMPARE || op == REG_COMPARES;
    if (!check_dtype(runtime, request->dtype) || (op == REG_CAST && !check_dtype(runtime, request->result_dtype)) ||
        !check_range(runtime, "mode", request->mode, needs_mode, operation->max_mode))
        return false;
    /* A mask is stored as a byte for each bit. */
    bool is_bitwise = is_on_masks && op != REG_INTERLEAVE && op != REG_DEINTERLEAVE;
    enum dtype dtype = !is_bitwise ? request->dtype : op == REG_PACK ? DTYPE_U16 : DTYPE_U8;
    const struct operation_form *form = find_form(request, dtype);
    if (!form)
        return fail_unsupported_dtype(runtime, request);
    bool is_conversion = op == REG_CAST || op == REG_TRUNCATE || op == REG_MULS_CAST || op == REG_EXP_SUB;

    instruction->op = op;
    instruction->mode = (uint8_t)request->mode;
    instruction->element_bytes = (uint8_t)dtype_get_bytes(dtype);
    instruction->merges = request->predicate && (request->merges || (op == REG_MOVE && !is_on_masks));
    instruction->reads_result = operation->reads_result || instruction->merges;
    instruction->has_scalar =
        strchr(register_op_signatures[op], REGISTER_SCALAR) || op == REG_SHIFT_LEFTS || op == REG_SHIFT_RIGHTS;
    instruction->arithmetic = (struct vector_arithmetic){
        .dtype = (uint8_t)dtype,
        .result_dtype = (uint8_t)(op == REG_CAST  ? request->result_dtype
                                  : form->results ? nw_find_lowest_bit(form->results)
                                                  : dtype),
        .relation = (uint8_t)request->mode,
        .flushes_subnormals = operation->kernel && operation_get(operation->kernel)->flushes_subnormals &&
                              (op == REG_EXP_SUB || !request->mode),
    };
    apply_saturation_modes(core, &instruction->arithmetic);
    resolve_timing(form, instruction);
    *limits = (struct operand_limits){form->alignment * (form->aligns_elements ? instruction->element_bytes : 1U),
                                      form->max_count};
    if (request->merges && (operation->port != PORT_ARITHMETIC || op >= REG_SQUEEZE))
        return fail_invalid(runtime, "the register-level %s cannot merge", register_op_names[op]);
    return !is_conversion || resolve_conversion(runtime, request, form, &instruction->arithmetic);
}
