/* Requests from a DMA engine or a matrix pipe to the scratchpads on its route. */
#pragma once

#include "model/engine/findings.h"
#include "model/engine/link.h"
#include "model/engine/store.h"

/* `bursts` of `bytes` each in a scratchpad, `stride` apart. */
struct extent {
    uint32_t address, bytes, stride, bursts;
};

static inline uint64_t extent_get_end(struct extent extent)
{
    return extent.address + (uint64_t)(extent.bursts - 1) * extent.stride + extent.bytes;
}

static inline bool extent_is_unallocated(struct extent extent, const struct nw_store *store)
{
    return nw_store_is_unallocated(store, extent.address, extent_get_end(extent) - extent.address);
}

struct scratchpad_request {
    enum scratchpad_request_kind {
        SCRATCHPAD_READ,    /* through the DMA read port; it leaves with its first row */
        SCRATCHPAD_WRITE,   /* through the DMA write port; it leaves after its last */
        SCRATCHPAD_OPERAND, /* straight to the banks */
    } kind;
    struct extent extent;
    uint32_t cycles; /* of a write: the time over which its rows arrive */
    nw_site site;
    /* The scratchpad calls this when it takes the request, which serialises changes to its bytes.
     * It may retarget the request at the next scratchpad. */
    void (*transfer)(struct scratchpad_request *request, struct nw_store *store);
};

NW_PROTOCOL(piece, struct scratchpad_request);
