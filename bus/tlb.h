/* A set-associative cache of translation keys. Each set is ordered from most to least recently used. */
#pragma once

#include <string.h>

#include "model/engine/module.h"

struct tlb {
    uint64_t *tags; /* key + 1, or 0 where empty */
    uint32_t set_mask, way_count;
};

/* `set_count` must be a power of two. */
static inline struct tlb tlb_create(const struct nw_module *module, uint32_t set_count, uint32_t way_count)
{
    return (struct tlb){nw_module_alloc(module, (size_t)set_count * way_count, uint64_t), set_count - 1, way_count};
}

static inline uint64_t *tlb_get_set(const struct tlb *tlb, uint64_t key)
{
    return tlb->tags + (key & tlb->set_mask) * tlb->way_count;
}

static inline void tlb_promote_key(uint64_t *set, uint32_t way, uint64_t key)
{
    memmove(set + 1, set, way * sizeof(*set));
    set[0] = key + 1;
}

static inline bool tlb_lookup_key(struct tlb *tlb, uint64_t key)
{
    uint64_t *set = tlb_get_set(tlb, key);
    for (uint32_t way = 0; way < tlb->way_count; way++) {
        if (set[way] == key + 1) {
            if (way)
                tlb_promote_key(set, way, key);
            return true;
        }
    }
    return false;
}

static inline void tlb_insert_key(struct tlb *tlb, uint64_t key)
{
    if (tlb->way_count && !tlb_lookup_key(tlb, key))
        tlb_promote_key(tlb_get_set(tlb, key), tlb->way_count - 1, key);
}
