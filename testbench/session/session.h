/* The life cycle of a run, independent of its driver: build the chip, simulate, write the outputs. */
#pragma once

#include "model/base/output_file.h"
#include "model/protocol/mem.h"
#include "sync/checker/checker.h"
#include "testbench/session/chip.h"
#include "testbench/session/run.h"
#include "testbench/session/task_profiles.h"
#include "traces/format/format.h"

/* Sums over the finished transactions. */
struct transaction_totals {
    uint64_t transactions, dma_reads;
    nw_time last_end;
    nw_uint128 entered[STAGE_COUNT + 1]; /* stage entry times of DMA reads; the last element sums their end times */
};

struct session {
    const struct run_options *options;
    const char *chip_name;
    struct chip chip;
    struct nw_loop *loop;
    struct nw_sim *sim;
    const struct nw_sandbox *script; /* the sandbox of a Lua driver; null for any other driver */
    struct checker *checker;         /* may be null */
    struct task_profiles *tasks;     /* the driver adds each task */
    json_t *results;
    struct transaction_totals totals;

    nw_time end;       /* end time of the last task, set by the driver. If 0, that of the last transaction. */
    enum nw_stop stop; /* NW_RUNNING until something ends the run early */
    enum exit_status error_status;
    struct nw_error error; /* if `error_status` is EXIT_OK, an error means bad input */

    struct {
        double date_s, wall_s, cpu_s;
    } start_time;
    struct event *progress_timer;
    bool recording;
    struct nw_output trace_file;
    struct trace_writer *trace;
    NW_VEC(struct trace_buffer) new_buffers; /* appended by the driver, so that the trace records their names */
    struct nw_output dram_file;
    struct dram_export *dram_export;
    NW_VEC(struct nw_output) extra_files; /* complete temporary files, committed together with the summary */
    json_t *saved_sizes,
        *previous_saved_sizes; /* sizes by name of the extra files of this run, and of the previous run */
};

/* Classifies session->error as an output error, and returns false. */
static inline bool session_set_output_error(struct session *session)
{
    session->error_status = EXIT_NOT_WRITTEN;
    return false;
}

/* Call session_end even if one of these two fails. */
bool session_begin(struct session *session, const struct run_options *options);
/* options->chip overrides `default_chip`. The caller then checks that every setting was used. */
bool session_build(struct session *session, const char *default_chip, struct nw_overrides settings);

/* Runs until the simulation pauses, is idle or ends. If it ends, session->stop holds the reason. */
enum nw_stop session_advance(struct session *session);

/* For an idle simulation with unfinished work: ends the run and reports deadlock findings. */
void session_report_deadlock(struct session *session);

/* Adds the files that `sandbox`, which may be null, has loaded to options->files_read, and emits its warnings. */
void session_record_files(const struct session *session, const struct nw_sandbox *sandbox);

/* After bad input, writes nothing. Otherwise drains in-flight transactions, then writes the outputs. */
struct run_outcome session_end(struct session *session);
