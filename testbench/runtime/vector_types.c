#include "testbench/runtime/vector_types.h"

#include <string.h>

#include "model/protocol/control_bits.h"

void apply_saturation_modes(const struct nw_core *core, struct vector_arithmetic *arithmetic)
{
    enum instruction_set set = core->runtime->instruction_set;
    enum dtype result = arithmetic->result_dtype;
    bool is_fp8 = result == DTYPE_FP8 || result == DTYPE_FP8_E5M2, is_950 = set == ISA_ASCEND950;
    if (set == ISA_MLU) {
        arithmetic->saturates_conversion = is_fp8 || !dtype_is_float(result);
        arithmetic->keeps_nan = is_fp8;
        return;
    }
    bool saturates = !(core->control >> CTRL_KEEPS_INFINITY & 1);
    arithmetic->saturates_f16 = saturates;
    arithmetic->saturates_bf16 = saturates && !is_950;
    arithmetic->saturates_integers = core->control >> CTRL_SATURATES_INTEGERS & 1;
    arithmetic->keeps_nan = is_fp8 && core->control >> CTRL_KEEPS_FP8_NAN & 1;
    arithmetic->saturates_conversion = dtype_is_float(result) ? saturates && result != DTYPE_F32
                                                              : !(is_950 && core->control >> CTRL_TRUNCATES_CASTS & 1);
}

static bool resolve_rounding(struct nw_runtime *runtime, const struct nw_vector *request, struct instr *instr)
{
    struct vector_arithmetic *arithmetic = &instr->vector.arithmetic;
    if (request->rounding == ROUND_NEAREST_EVEN)
        return true;
    if (!check_range(runtime, "rounding", request->rounding, 0, ROUND_COUNT - 1))
        return false;
    arithmetic->rounding = (uint8_t)request->rounding;
    arithmetic->rounds_shift =
        request->op == OP_VSHRS && request->rounding == ROUND_NEAREST_AWAY && runtime->instruction_set != ISA_ASCEND950;
    return arithmetic->rounds_shift || instr->vector.form->roundings >> request->rounding & 1 ||
           fail_illegal(runtime, "%s from %s to %s on %s has no rounding mode %s; see npuwave describe %s",
                        opcode_names[request->op], dtype_names[arithmetic->dtype],
                        dtype_names[arithmetic->result_dtype], runtime->session.chip_name,
                        rounding_names[request->rounding], opcode_names[request->op]);
}

static bool resolve_relation(struct nw_runtime *runtime, const struct nw_vector *request, struct instr *instr)
{
    /* On the 910B every comparison with a NaN is false, even "not equal". */
    unsigned ignored = runtime->instruction_set == ISA_ASCEND910B ? IS_UNORDERED : 0;
    instr->vector.arithmetic.relation = (uint8_t)(request->relation & ~ignored);
    return check_range(runtime, "relation", request->relation, 1, 2 * IS_UNORDERED - 1) &&
           (!instr->vector.form->only_equality || request->relation == IS_EQUAL ||
            fail_illegal(runtime, "%s on %s compares %s only for equality", opcode_names[request->op],
                         runtime->session.chip_name, dtype_names[request->dtype]));
}

/* Only the 950 takes a count above the width. All such counts have the same result. */
static bool resolve_shift_count(struct nw_runtime *runtime, const struct nw_vector *request, struct instr *instr)
{
    int64_t width = dtype_get_bits(request->dtype), count = request->scalar.integer;
    dtype_store(request->dtype, instr->vector.scalar, &(union element){.integer = count > width ? width + 1 : count},
                1);
    return check_range(runtime, "the shift count", count, 0,
                       runtime->instruction_set == ISA_ASCEND950 ? INT64_MAX : width);
}

static bool resolve_immediates(struct nw_runtime *runtime, const struct nw_vector *request, struct instr *instr)
{
    const char *signature = operation_get(request->op)->signature;
    if (opcode_dequantizes(request->op)) {
        instr->vector.arithmetic.scale = (float)request->scalar.real;
        instr->vector.arithmetic.offset = (int16_t)request->offset;
        return check_range(runtime, "offset", request->offset, -256, 255);
    }
    if (request->op == OP_VGATHER_PATTERN) {
        instr->vector.pattern = (uint8_t)request->scalar.integer;
        return check_range(runtime, "pattern", request->scalar.integer, 1, 7);
    }
    if (*signature == ROLE_INDEXED) {
        instr->vector.order = (uint8_t)request->order;
        return check_range(runtime, "order", request->order, 0, ORDER_ONLY_INDEX);
    }
    if (request->op == OP_VSHLS || request->op == OP_VSHRS)
        return resolve_shift_count(runtime, request, instr);
    if (strchr(signature, ROLE_SCALAR))
        dtype_store(request->dtype, instr->vector.scalar, &request->scalar, 1);
    return !strchr(signature, ROLE_RELATION) || resolve_relation(runtime, request, instr);
}

bool resolve_vector_types(const struct nw_core *core, const struct nw_vector *request, struct instr *instr)
{
    struct nw_runtime *runtime = core->runtime;
    enum opcode op = request->op;
    enum dtype dtype = request->dtype, result = op == OP_VCAST || request->converts ? request->result_dtype : dtype;
    if (!check_dtype(runtime, result) || !check_dtype(runtime, dtype))
        return false;
    instr->vector.form = require_form(runtime, op, nullptr, dtype, result);
    if (!instr->vector.form)
        return false;
    const struct operation_form *exact_form =
        request->keeps_subnormals ? operation_find_form(runtime->instruction_set, op, "keep_subnormals", dtype, result)
                                  : nullptr;
    if (exact_form)
        instr->vector.form = exact_form;
    if (request->is_scalar_first && op != OP_VSUBS && op != OP_VDIVS)
        return fail_invalid(runtime, "%s has no option 'scalar_first'", opcode_names[op]);
    if (request->is_scalar_first && runtime->instruction_set == ISA_ASCEND910B)
        return fail_illegal(runtime, "%s on %s takes its scalar only as the second operand", opcode_names[op],
                            runtime->session.chip_name);
    instr->vector.is_scalar_first = request->is_scalar_first;
    instr->vector.arithmetic = (struct vector_arithmetic){
        .dtype = (uint8_t)dtype,
        .result_dtype = (uint8_t)result,
        .flushes_subnormals = runtime->instruction_set == ISA_ASCEND950 && operation_get(op)->flushes_subnormals &&
                              !request->keeps_subnormals};
    apply_saturation_modes(core, &instr->vector.arithmetic);
    if (op == OP_VCAST && dtype == result && runtime->instruction_set != ISA_MLU) { /* as the vendor defines it */
        instr->op = OP_VROUND;
        instr->call = OP_VCAST;
    }
    return resolve_rounding(runtime, request, instr) && resolve_immediates(runtime, request, instr);
}
