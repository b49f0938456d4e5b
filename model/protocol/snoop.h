/* Snoops, from a home agent to a coherent cache and back. One pooled object is the request and then the response. */
#pragma once

#include "model/protocol/mem.h"

/* A bit for each MEM_BEAT bytes of one MEM_LINE. */
typedef uint16_t snoop_beats;

struct snoop {
    uint64_t address; /* the first byte of the line */
    snoop_beats requested;
    bool invalidates; /* or the cache may keep a clean copy */

    snoop_beats released;   /* what the cache no longer holds */
    struct mem_queue dirty; /* MEM_SNOOPED writes */
};

NW_PROTOCOL(snoop, struct snoop);

static inline snoop_beats snoop_compute_beats(uint64_t address, uint32_t bytes)
{
    return (snoop_beats)mem_compute_unit_mask(address, bytes, MEM_BEAT);
}
