/* A home agent's sparse directory: an entry for each line with a recent shareable access, with the beats
 * that the coherent cache may hold. That cache evicts clean lines silently, so it may hold fewer. */
#pragma once

#include "mem/tags.h"
#include "model/engine/signals.h"
#include "model/protocol/snoop.h"

/* The signals of a home agent, and their values. */
enum { HA_SIGNAL_DIRECTORY, HA_SIGNAL_SNOOP };
enum directory_lookup { LOOKUP_HIT, LOOKUP_MISS, LOOKUP_EVICT };
enum snoop_kind { SNOOP_CLEAN, SNOOP_INVALIDATE, SNOOP_BACK_INVALIDATE };

struct directory_set {
    alignas(NW_CACHE_LINE) struct tag_set tags;
    snoop_beats cached_beats[MAX_WAYS];
    uint16_t snooping; /* a way mask; an entry blocks all commands until its snoop response arrives */
};

struct directory {
    bool has_cached_lines; /* the coherent cache has filled a line at some time */
    struct tag_array tags;
    struct directory_set *sets;
    struct snoop_out snoop;
    struct snoop_in snoop_rsp;
    uint64_t hits, misses, evictions, snoops, back_invalidations;
    uint64_t *addresses; /* indexed by entry; valid if its `cached_beats` is not 0 */
    uint64_t entries;
    uint32_t lookup_cycles; /* for which the result of a lookup is shown */
};

enum directory_result {
    DIRECTORY_PASS,
    DIRECTORY_WAIT,    /* retry after a snoop response, or when the snoop link has a credit */
    DIRECTORY_SNOOPED, /* the same, and the command's own snoop has been sent */
};

[[nodiscard]] bool directory_setup(struct directory *directory, const struct nw_module *module, struct nw_error *error);

/* The slow path of directory_admit_command, for commands that may involve the cache. */
enum directory_result directory_resolve_coherence(struct directory *directory, const struct nw_module *module,
                                                  struct mem_txn *txn, bool snooped, nw_cycle now);

static inline void directory_touch_entry(struct directory *directory, const struct nw_module *module,
                                         struct directory_set *set, int way, uint32_t tag, nw_cycle now)
{
    uint32_t previous_tag = set->tags.tags[way];
    directory->hits += previous_tag == tag;
    directory->misses += previous_tag != tag;
    directory->evictions += previous_tag != tag && previous_tag;
    nw_pulse_signal(module, HA_SIGNAL_DIRECTORY,
                    previous_tag == tag ? LOOKUP_HIT
                    : previous_tag      ? LOOKUP_EVICT
                                        : LOOKUP_MISS,
                    now, directory->lookup_cycles);
    set->tags.tags[way] = tag;
    tags_touch_way(&directory->tags, &set->tags, way);
}

/* Decides whether a shareable command may proceed to L2. `snooped` is true if its own snoop has been sent. */
static inline enum directory_result directory_admit_command(struct directory *directory, const struct nw_module *module,
                                                            struct mem_txn *txn, bool snooped, nw_cycle now)
{
    struct tag_key key = tags_compute_key(&directory->tags, txn->offset / MEM_LINE);
    struct directory_set *set = &directory->sets[key.set];
    int way = tags_find_way(&set->tags, key.tag);
    if (way == NO_WAY)
        way = tags_find_lru_way(&set->tags, UINT16_MAX);
    if (nw_unlikely(set->cached_beats[way] || txn->flags & MEM_CACHING))
        return directory_resolve_coherence(directory, module, txn, snooped, now);
    directory_touch_entry(directory, module, set, way, key.tag, now);
    return DIRECTORY_PASS;
}

/* Whether the coherent cache may hold the line of `txn`. */
bool directory_may_need_snoop(const struct directory *directory, const struct mem_txn *txn);

/* Receives snoop responses, and sends their dirty data on `to_l2` while it has credits. */
void directory_receive_snoop_responses(struct directory *directory, const struct nw_module *module,
                                       struct mem_req_out *to_l2, nw_cycle now);

/* Applies a peek or fill to the dirty data in snoop responses, and then to the cache. */
void directory_access_untimed(struct directory *directory, const struct nw_module *module,
                              const struct mem_access *access);
