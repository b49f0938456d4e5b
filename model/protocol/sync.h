/* Messages between pipes, the flags of their cores, and FFTS. */
#pragma once

#include "model/protocol/checker_events.h"

static inline bool flag_is_counter(struct flag_name flag)
{
    return flag.kind == FLAG_CROSS_CORE || flag.kind == FLAG_INTRA_BLOCK;
}

/* The instruction that sent a message: its pipe's module, and its number there. */
struct sync_origin {
    uint32_t module, number;
    nw_time sent;
};

/* Pooled. A set ends in a counter, until a wait takes it; a wait returns to its pipe once granted. */
struct sync_msg {
    bool is_wait;  /* or sets */
    bool leftover; /* it has outlived its task */
    struct flag_name flag;
    unsigned mode;
    nw_site site;
    struct sync_origin origin;
    uint64_t ticket;
    struct sync_participant party;
    struct vector_clock *clock;
    struct sync_msg *next; /* in a queue of the current owner */
};

NW_PROTOCOL(sync, struct sync_msg);

/* Each change of a flag or counter, from the flags of its core. */
struct flag_event {
    nw_time time;
    struct flag_name flag;
    unsigned value;
    nw_site site; /* of the set or wait that changed it */
};
extern const struct nw_topic flag_topic;

/* Each set as it is consumed: by a wait, or in an FFTS collection by the last set, which represents them all. */
struct handover_event {
    nw_time time;
    struct sync_origin set, consumer;
    bool collected;
};
extern const struct nw_topic handover_topic;
