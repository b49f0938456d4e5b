/* A channel of fixed width, accounted for by arithmetic. Transfers need not fill whole cycles:
 * 512 B at 100 B/cy take 5.12. */
#pragma once

#include "model/engine/clock.h"

struct nw_meter {
    uint32_t width;      /* bytes a cycle */
    uint32_t used_bytes; /* in cycle `free_at` */
    nw_cycle free_at;    /* the first cycle with spare capacity */
};

/* Queues `bytes` behind what the channel already carries. Returns the cycle of the last byte. */
static inline nw_cycle nw_meter_carry(struct nw_meter *meter, nw_cycle now, uint32_t bytes)
{
    uint32_t total = bytes + (meter->free_at >= now ? meter->used_bytes : 0);
    meter->free_at = nw_max(meter->free_at, now) + total / meter->width;
    meter->used_bytes = total % meter->width;
    return meter->free_at - (total && !meter->used_bytes);
}
