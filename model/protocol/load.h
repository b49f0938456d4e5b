/* The utilisation of a chip's resources that have a peak rate. A class's `gauge` reports it after the run. */
#pragma once

#include "model/engine/module.h"

enum load_kind {
    LOAD_ARITHMETIC,  /* operations */
    LOAD_OUTSTANDING, /* a sender's limit on outstanding commands; `part` names the parameter, and `amount` is its value
                       */
    LOAD_PORT,        /* bytes, here and below, unless noted */
    LOAD_LINK,        /* no amount */
    LOAD_HOME,        /* commands */
    LOAD_L2,
    LOAD_DRAM,
    LOAD_DRAM_BANK, /* only a channel's busiest */
    LOAD_BUFFER,    /* a queue or buffer; `part` names the parameter, `amount` is its value, and `cycles` its stalls */
    LOAD_CREDITS,   /* a credit-limited link; `part` is its sender's port, and `amount` is its depth */
};
extern const char *const load_kind_names[];

struct load {
    enum load_kind kind;
    const char *part; /* of its module; may be null */
    uint64_t amount;
    nw_cycle cycles; /* that the amount takes at the peak */
};

/* The `sink` argument of `gauge`. */
struct load_sink {
    void (*report)(void *context, const struct nw_module *module, struct load load, nw_cycle queued_cycles);
    void *context;
};

/* `queued_cycles` is the total time that commands waited for the resource, which reveals a saturated phase. */
static inline void load_report_queued(void *sink, const struct nw_module *module, struct load load,
                                      nw_cycle queued_cycles)
{
    const struct load_sink *load_sink = sink;
    load_sink->report(load_sink->context, module, load, queued_cycles);
}

static inline void load_tell(void *sink, const struct nw_module *module, struct load load)
{
    load_report_queued(sink, module, load, 0);
}

/* Accumulates the cycles in which a module waits for one of its own buffers. */
struct load_stall {
    nw_cycle *total; /* of the buffer that is full; null if there is no stall */
    nw_cycle since;
};

static inline void load_begin_stall(struct load_stall *stall, nw_cycle *total, nw_cycle now)
{
    stall->total = total;
    stall->since = now;
}

/* Call this before each retry, such as first in each step. */
static inline void load_end_stall(struct load_stall *stall, nw_cycle now)
{
    if (nw_unlikely(stall->total)) {
        *stall->total += now - stall->since;
        stall->total = nullptr;
    }
}

/* Reports the buffer whose size is the parameter `name`, if it has caused a stall. */
static inline void load_report_buffer(void *sink, const struct nw_module *module, const char *name,
                                      nw_cycle stall_cycles)
{
    if (stall_cycles)
        load_tell(sink, module, (struct load){LOAD_BUFFER, name, nw_get_param(module, name), stall_cycles});
}
