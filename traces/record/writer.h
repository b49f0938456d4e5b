/* Records a simulation into a trace file, by listening to its probes. */
#pragma once

#include "model/base/output_file.h"
#include "model/engine/loop.h"
#include "traces/format/format.h"

struct trace_writer;

struct trace_options {
    bool detail;          /* adds every hop, DRAM command and signal */
    const char *metadata; /* JSON stored in the file: the version and settings */
    struct trace_limits limits;
};

/* Call before the first run. Returns null on an error. */
[[nodiscard]] struct trace_writer *trace_writer_open(struct nw_sim *sim, struct nw_loop *loop,
                                                     const struct nw_output *output,
                                                     const struct trace_options *options, struct nw_error *error);

/* Add the buffers of a space in address order, and before any access to them. */
void trace_writer_add_buffer(struct trace_writer *writer, struct trace_buffer buffer);

/* Completes the file, which covers the time up to `end`, and frees `writer`. Returns false if any write
 * failed; such a failure also halts the simulation when it happens. */
[[nodiscard]] bool trace_writer_close(struct trace_writer *writer, nw_time end, struct nw_error *error);
