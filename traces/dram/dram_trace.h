/* Streams the requests of a text trace, plain or gzipped. A line is DRAMsim3's "ADDRESS OPERATION CYCLE" or Ramulator
 * 1's "ADDRESS R|W", with the address in hexadecimal, or Ramulator 2's "LD|ST ADDRESS", with it in decimal or after 0x.
 */
#pragma once

#include <stdint.h>

#include "model/base/error.h"

struct dram_trace;

struct dram_trace_request {
    uint64_t address, cycle;
    bool is_write;
};

/* Exclusive upper bounds of a request's address and cycle. */
struct dram_trace_limits {
    uint64_t capacity, cycles;
};

/* `path` and `error` must outlive the trace. Every error, from this call or a later one, is stored in `error`. */
[[nodiscard]] struct dram_trace *dram_trace_open(const char *path, struct dram_trace_limits limits,
                                                 struct nw_error *error);
void dram_trace_close(struct dram_trace *trace);

/* Returns false at the end of the file or on an error. */
[[nodiscard]] bool dram_trace_read_request(struct dram_trace *trace, struct dram_trace_request *request);
