/* A SIMT function as npuwave-lower emits it, and as threads.c loads it. */
#pragma once

#include "model/core/simt/kernel.h"
#include "testbench/frontends/ascendc/abi.h"

/* The start of each parameter block, which nw_asc_fork_threads fills in. */
struct thread_launch_parameters {
    uint32_t block_index[3], grid[3];
    uint64_t dynamic_ub;
    uint8_t saturates[2]; /* by CTRL: whether a narrowing of reals does, without and with the suffix _sat */
};

struct thread_callee {
    const struct thread_code *code; /* null if no file defines it */
    const char *name;
};

struct constant_range {
    const void *start;
    uint64_t bytes;
};

struct thread_code_header {
    uint32_t step_count, value_count, constant_count, scalar_count, location_count, callee_count, range_count;
    uint32_t frame_bytes, frame_alignment;
    uint32_t max_threads, register_limit, parameter_bytes; /* of an entry */
    bool is_kernel;                                        /* it is __global__, and not __simt_vf__ */
};

/* Each step's operands index these arrays, its `site` indexes `locations`, and a call's `offset` indexes `callees`. */
struct thread_code {
    const struct simt_step *steps;
    const struct simt_value *values;
    const union element *constants;
    const struct simt_scalar_source *scalars;
    const struct nw_asc_location *locations; /* the first is the function's own */
    const struct thread_callee *callees;
    const struct constant_range *ranges;  /* the constant data that it may read */
    const struct nw_simt_kernel **kernel; /* null until it is first forked */
    struct thread_code_header header;
};

/* The native body of an entry calls this, with a block of `parameter_bytes`. */
void nw_asc_fork_threads(const struct thread_code *code, void *parameters);
