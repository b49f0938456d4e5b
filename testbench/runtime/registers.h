/* The register-level instructions of a vector function, on the 950. runtime.h includes this file. Valid as C and as
 * C++.
 *
 * Issue them in execution order between nw_begin_vector_function and nw_end_vector_function; a site that repeats is a
 * loop. Values are computed later, when the vector pipe runs the function. Post-update addressing, address registers
 * and the decrement of UpdateMask are the caller's arithmetic. Cancelling a nested function does not withdraw its
 * register-level instructions. */
#pragma once

#include "testbench/runtime/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "model/protocol/register_isa.h"

/* Valid until it is released or its function ends. 0 is no register. */
typedef uint32_t nw_register;

/* `kind` is REGISTER_VECTOR, REGISTER_MASK or REGISTER_UNALIGNED. Returns 0 after a failure. */
nw_register nw_acquire_register(struct nw_core *core, nw_site site, enum register_role kind);
/* Call it when the variable leaves its scope: a function holds at most 65,535 registers at once, and only a loop that
 * reuses its handles is stored as a loop. Does nothing if `handle` is not valid. */
void nw_release_register(struct nw_core *core, nw_register handle);

/* Zero every field that the operation does not use. */
struct nw_register_instruction {
    enum register_op op;
    enum dtype dtype;        /* of the first source or the memory; otherwise of the result. Any, if it has no effect. */
    enum dtype result_dtype; /* of REG_CAST; every other operation implies it */
    nw_register results[2], sources[3]; /* in the order of the signature */
    nw_register predicate;              /* 0 makes every element active */
    uint32_t mode;                      /* see EACH_REGISTER_OP */
    uint8_t rounding;                   /* enum rounding, of REG_CAST and REG_TRUNCATE */
    bool saturates;                     /* REG_CAST */
    bool is_paired;                     /* it is one of two that compute on 64-bit elements in a pair of registers */
    bool merges;                        /* inactive elements keep their value, instead of becoming 0 */

    /* Only these may change between the iterations of a loop at no cost in memory. */
    nw_address address;
    union element scalar;
    int64_t count;
};

/* Returns null if `op` is not defined. */
const char *nw_get_register_signature(enum register_op op);
enum nw_status nw_issue_register_instruction(struct nw_core *core, nw_site site,
                                             const struct nw_register_instruction *instruction);

/* What nw_issue_set_vector_mask last set, for REG_MOVE_MASK. The low word is first. */
void nw_core_get_vector_mask(struct nw_core *core, nw_site site, uint64_t mask[2]);
/* The value of AR now, so first wait for the vector pipe. */
uint32_t nw_core_get_ar_bytes(const struct nw_core *core);

#ifdef __cplusplus
}
#endif
