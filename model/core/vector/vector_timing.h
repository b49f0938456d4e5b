/* The rates of a vector pipe, and the resources of one with registers. */
#pragma once

#include "model/protocol/instr.h"
#include "model/protocol/operations.h"

constexpr uint32_t MAX_ISSUE_PORTS = 2;
constexpr uint32_t REGISTER_WRITE_PORTS = 2;
constexpr uint32_t MAX_REGISTER_WINDOW = 512;

struct vector_timing {
    /* Each replaces the rates of the table of operations, unless it is 0. */
    uint32_t width, integer_width, fma_width, cast_width, reduce_width, special_rate, divide_rate;
    uint32_t issue_ports, window;
};

/* The cycles for which `elements` occupy one `unit`. The wider type has `element_bytes`. */
uint32_t vector_compute_unit_cycles(const struct vector_timing *timing, enum vector_unit unit,
                                    struct operation_rate rate, enum dtype dtype, uint32_t elements,
                                    unsigned element_bytes);

/* Whether the unit is pipelined apart from its port, which is free again after one cycle. */
static inline bool vector_is_slow_unit(enum vector_unit unit)
{
    return unit == UNIT_SPECIAL || unit == UNIT_DIVIDE;
}

/* A memory-based instruction on a pipe with registers: loads, the operation and a store for each register. */
struct memory_loop {
    uint32_t load_count, issue_cycles, port_count;
    uint32_t latency; /* of one iteration */
};

struct memory_loop vector_describe_loop(const struct vector_timing *timing, const struct instr *instr,
                                        uint32_t lane_count, unsigned element_bytes);
/* The iterations are independent, so the schedule's steady state is the bound of its busiest resource. The banks add
 * the bound of the scratchpad's ports. */
uint32_t vector_compute_loop_cycles(const struct vector_timing *timing, const struct memory_loop *loop,
                                    uint32_t iterations);

constexpr uint32_t TRACKED_STORE_COUNT = 32;

/* The latest results of a function's memory-based instructions, for which a dependent one waits. */
struct pending_stores {
    struct pending_store {
        uint32_t start, end;
        nw_cycle done_at;
    } stores[TRACKED_STORE_COUNT];
    uint32_t count; /* in all; the array is a ring buffer */
};

void vector_add_pending_store(struct pending_stores *pending, const struct instr *instr, nw_cycle done_at);
/* Returns the first cycle from `now` on in which the sources of `instr` are in memory. */
nw_cycle vector_find_sources_ready(const struct pending_stores *pending, const struct instr *instr, nw_cycle now);
