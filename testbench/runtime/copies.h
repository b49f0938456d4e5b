/* What a program's copies share with the host's. */
#pragma once

#include "testbench/runtime/operands.h"
#include "testbench/runtime/operation_rules.h"

/* Fills in the operands of `instr`, and the options that shape or convert them. */
[[nodiscard]] bool resolve_copy(struct nw_runtime *runtime, const struct nw_copy *copy, struct buffer_address dst,
                                struct buffer_address src, struct instr *instr);
/* Fails on an option that only OP_COPY takes. */
bool check_no_ascend_options(struct nw_runtime *runtime, const struct nw_copy *copy);

/* Each sets one option of `instr`, whose types are known. */
[[nodiscard]] bool resolve_hint(struct nw_runtime *runtime, struct nw_option hint, bool is_store, struct instr *instr);
[[nodiscard]] bool resolve_atomic(struct nw_runtime *runtime, struct nw_option operation, struct instr *instr);
[[nodiscard]] bool resolve_unit_flag(struct nw_runtime *runtime, enum unit_flag_mode mode, struct instr *instr);

/* Returns 64 bits of copies of the element `bits`. */
static inline uint64_t repeat_element(enum dtype dtype, uint64_t bits)
{
    uint64_t mask = UINT64_MAX >> (64 - dtype_get_bits(dtype));
    return (bits & mask) * (UINT64_MAX / mask);
}
