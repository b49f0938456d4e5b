/* The state of a core's flags. flags.c updates it, and flags_report.c reports findings about it. */
#pragma once

#include "model/engine/sim.h"
#include "sync/sets.h"

constexpr int MAX_PARTNERS = 8;

struct counter {
    struct set_queue pending;
    uint64_t set_count, wait_count; /* `wait_count` counts granted waits only */
    nw_site set_site, wait_site;    /* of the last set and the last granted wait */
    enum pipe_id last_wait_pipe;
    uint64_t last_wait_task;
};

struct counters {
    struct counter drain, pipe[FLAGGED_PIPE_COUNT][FLAGGED_PIPE_COUNT][PIPE_FLAG_IDS], cross_core[CROSS_CORE_IDS];
    struct counter intra_block[MAX_PARTNERS * IDS_PER_PARTNER], buffer[BUFFER_IDS];
    struct counter cluster, job[BARRIER_ID_COUNT];
};

struct waiter {
    struct sync_msg *wait;            /* or null */
    const struct counter *blocked_on; /* the wait cannot be granted until this counter changes */
};

struct flags {
    struct nw_module base;
    struct sync_ins in, partner_in;
    struct sync_outs out, partner_out;
    struct sync_in ffts_in, barrier_in;
    struct sync_out ffts_out, barrier_out;
    struct waiter *waiters; /* by port */
    struct counters *counters;
    uint32_t buffers;
    uint64_t sets, waits;
    uint64_t outstanding_count; /* pending sets and held buffers */
    struct nw_probe changed, handed_over, ordered;
};

static inline struct counter *flags_get_counter(const struct flags *flags, struct flag_name flag)
{
    switch (flag.kind) {
    case FLAG_PIPE:
        return &flags->counters->pipe[flag.from][flag.to][flag.id];
    case FLAG_CROSS_CORE:
        return &flags->counters->cross_core[flag.id];
    case FLAG_INTRA_BLOCK:
        return &flags->counters->intra_block[flag.id];
    case FLAG_BUFFER:
        return &flags->counters->buffer[flag.id];
    case FLAG_CLUSTER:
        return &flags->counters->cluster;
    case FLAG_JOB:
        return &flags->counters->job[flag.id];
    case FLAG_DRAIN:
        break;
    }
    return &flags->counters->drain;
}

/* A buffer is held from a granted get_buf until its rls_buf. */
static inline bool is_buffer_held(const struct counter *buffer)
{
    return buffer->wait_count > buffer->set_count;
}

/* Each reports a finding and returns false if the message is invalid. */
[[nodiscard]] bool flags_validate_message(const struct flags *flags, const struct sync_msg *message);
[[nodiscard]] bool flags_validate_set(const struct flags *flags, const struct sync_msg *set);

void flags_report_deadlock(struct nw_module *module);
void flags_report_leftovers(struct nw_module *module, uint64_t task);
