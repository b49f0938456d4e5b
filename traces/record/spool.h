/* Passes batches of records from the simulation to a thread that filters, compresses and writes them. The
 * number of batches is fixed, so the simulation blocks if the thread falls behind. */
#pragma once

#include "model/base/output_file.h"
#include "model/engine/loop.h"
#include "traces/format/block.h"

/* Written as a block of names, then one block for each record kind that has rows. */
struct batch {
    NW_VEC(uint8_t) names;
    uint32_t name_count;
    uint32_t counts[TRACE_RECORD_KINDS];
    uint64_t *rows[TRACE_RECORD_KINDS]; /* each has capacity TRACE_MAX_RECORDS */
};

void batch_add_name(struct batch *batch, enum trace_table table, const char *text, uint64_t value);

struct spool;

/* Writes the temporary file of `output`. A failed write halts `sim` from `loop`. Returns null on an error. */
[[nodiscard]] struct spool *spool_open(const struct nw_output *output, struct nw_sim *sim, struct nw_loop *loop,
                                       const struct trace_limits *limits, struct nw_error *error);
/* Submits the previous batch, and returns an empty one. */
struct batch *spool_acquire_batch(struct spool *spool);
/* Submits the last batch, writes the end block and frees `spool`. */
[[nodiscard]] bool spool_close(struct spool *spool, nw_time end, struct nw_error *error);
