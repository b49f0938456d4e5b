/* The instruction fetch of a vector pipe: the prefetcher, which looks ahead in the issue queue, the VF
 * I-cache, and the instruction buffer. With no cache, every fetch hits. */
#pragma once

#include "model/core/fetcher.h"

/* Functions have sequence numbers, which count from 1 in queue order. */
struct vector_code {
    struct fetcher fetcher;
    uint32_t prefetch_functions, buffer_instructions, refill_cycles;
    uint64_t fetch_cycles, buffered_count;

    uint64_t started_sequence;               /* of the last function that left the queue */
    uint64_t prefetch_sequence;              /* of the function that is being prefetched */
    uint64_t prefetch_address, prefetch_end; /* the remaining code of that function */
    uint32_t scanned_count;                  /* instructions in the queue that the prefetcher has passed */

    uint32_t pc, pc_end;           /* of the last instruction */
    uint32_t loop_start, loop_end; /* the range in the instruction buffer */
};

/* Must be called for each instruction that leaves the queue. */
void vector_code_record_dequeue(struct vector_code *code, const struct instr *instr);

/* Advances to the `bytes` of code at `pc`, in the running function. Returns the cost in cycles of the jump there. */
uint32_t vector_code_advance_pc(struct vector_code *code, uint32_t pc, uint32_t bytes);

/* Returns whether the code of `instr` is available. If not, the cache's response wakes the pipe. */
bool vector_code_fetch_instruction(struct nw_module *vector, struct vector_code *code, const struct instr *instr,
                                   nw_cycle now);

/* `is_running` is whether the last function that left the queue still needs code. */
void vector_code_prefetch_functions(struct nw_module *vector, struct vector_code *code, const struct instr_in *queue,
                                    bool is_running, nw_cycle now);
