/* The instruction fetcher of a pipe. It buffers one line, and accesses the I-cache only when the PC leaves
 * that line. A hit takes no time and no event. With no I-cache, every fetch hits. */
#pragma once

#include "model/core/program.h"

struct fetcher {
    uint64_t line_address;         /* of the buffered line */
    uint32_t line_bytes, capacity; /* of the cache */
    bool must_invalidate, must_preload, has_pending_request;
    bool invalidates_at_start, preloads_at_start;
    uint64_t task_number; /* the task whose code is in the cache */

    struct mem_req_out req;
    struct mem_rsp_in rsp;
    uint64_t wait_cycles;
    nw_cycle request_cycle;
    struct mem_txn txn;
};

[[nodiscard]] bool fetcher_setup(struct fetcher *fetcher, struct nw_error *error);

/* Only the first program of a task on a core is kick-started; later blocks reuse the cached code. */
void fetcher_begin_program(struct fetcher *fetcher, const struct program *program);

/* Both return false while a request is pending; the cache's response wakes `scalar`. */
bool fetcher_is_ready(struct nw_module *scalar, struct fetcher *fetcher, const struct program *program, nw_cycle now);
bool fetcher_fetch_line(struct nw_module *scalar, struct fetcher *fetcher, const struct instr *instr, nw_cycle now);

/* For a vector pipe, which has its own prefetcher. The lookup sends no request; a preload requires
 * fetcher_is_ready. */
bool fetcher_look_up_line(struct fetcher *fetcher, const struct instr *instr);
struct mem_txn *fetcher_preload_lines(struct nw_module *scalar, struct fetcher *fetcher, uint64_t address,
                                      uint64_t line_count, nw_cycle now);
