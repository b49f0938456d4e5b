#include "mem/home/directory.h"

#include "mem/in_flight.h"
#include "model/engine/sim.h"

struct entry {
    struct directory_set *set;
    uint32_t set_index;
    int way;
};

/* A snoop, with the entry to update when its response arrives. */
struct pending_snoop {
    struct snoop snoop;
    struct entry entry;
    enum snoop_kind kind;
    nw_cycle sent_at;
};

bool directory_setup(struct directory *directory, const struct nw_module *module, struct nw_error *error)
{
    if (!nw_receiver(&directory->snoop) != !nw_get_sender(&directory->snoop_rsp))
        return nw_fail(error, "snoop and snoop_rsp must be connected together");
    if (!tags_init_array(&directory->tags, "directory_entries", directory->entries, 1, error))
        return false;
    directory->sets = nw_module_alloc(module, directory->tags.sets.bucket_count, struct directory_set);
    directory->addresses = nw_module_reserve(module, directory->entries, uint64_t);
    return true;
}

static uint64_t *get_entry_address(const struct directory *directory, struct entry entry)
{
    return &directory->addresses[(size_t)entry.set_index * directory->tags.ways + (size_t)entry.way];
}

static bool send_snoop(struct directory *directory, const struct nw_module *module, struct entry entry,
                       enum snoop_kind kind, snoop_beats beats, nw_cycle now)
{
    if (!nw_can_send(&directory->snoop, now))
        return false;
    struct pending_snoop *pending = nw_new(module, struct pending_snoop);
    struct snoop request = {
        .address = *get_entry_address(directory, entry), .requested = beats, .invalidates = kind != SNOOP_CLEAN};
    *pending = (struct pending_snoop){request, entry, kind, now};
    entry.set->snooping |= (uint16_t)nw_bit(entry.way);
    directory->snoops++;
    nw_send(&directory->snoop, &pending->snoop, now);
    return true;
}

/* The cache's own fills and writes need no snoop. */
static void record_cache_access(struct directory *directory, const struct nw_module *module, struct entry entry,
                                struct mem_txn *txn)
{
    snoop_beats beats = snoop_compute_beats(txn->address, txn->bytes);
    if (txn->flags & MEM_WRITE_BACK) {
        entry.set->cached_beats[entry.way] &= (snoop_beats)~beats;
    } else if (txn->op == MEM_READ) {
        entry.set->cached_beats[entry.way] |= beats;
        directory->has_cached_lines = true;
        if (module->sim->loose_timing)
            module->sim->loose_timing->has_cached_lines = true;
        *get_entry_address(directory, entry) = txn->address - txn->address % MEM_LINE;
    }
}

enum directory_result directory_resolve_coherence(struct directory *directory, const struct nw_module *module,
                                                  struct mem_txn *txn, bool snooped, nw_cycle now)
{
    struct tag_key key = tags_compute_key(&directory->tags, txn->offset / MEM_LINE);
    struct directory_set *set = &directory->sets[key.set];
    int found = tags_find_way(&set->tags, key.tag);
    struct entry entry = {set, key.set, found != NO_WAY ? found : tags_find_lru_way(&set->tags, UINT16_MAX)};
    if (set->snooping >> entry.way & 1)
        return DIRECTORY_WAIT;

    snoop_beats cached_beats = set->cached_beats[entry.way];
    snoop_beats shared = found != NO_WAY ? cached_beats & snoop_compute_beats(txn->address, txn->bytes) : 0;
    bool from_cache = txn->flags & MEM_CACHING && nw_receiver(&directory->snoop);
    if (from_cache && txn->flags & MEM_WRITE_BACK && !shared) {
        txn->flags |= MEM_SUPERSEDED;
        return DIRECTORY_PASS;
    }
    if (found == NO_WAY && cached_beats) {
        directory->back_invalidations += send_snoop(directory, module, entry, SNOOP_BACK_INVALIDATE, cached_beats, now);
        return DIRECTORY_WAIT;
    }
    if (shared && !from_cache && !snooped) {
        enum snoop_kind kind = txn->op == MEM_READ ? SNOOP_CLEAN : SNOOP_INVALIDATE;
        return send_snoop(directory, module, entry, kind, shared, now) ? DIRECTORY_SNOOPED : DIRECTORY_WAIT;
    }
    directory_touch_entry(directory, module, set, entry.way, key.tag, now);
    if (from_cache)
        record_cache_access(directory, module, entry, txn);
    return DIRECTORY_PASS;
}

bool directory_may_need_snoop(const struct directory *directory, const struct mem_txn *txn)
{
    struct tag_key key = tags_compute_key(&directory->tags, txn->offset / MEM_LINE);
    const struct directory_set *set = &directory->sets[key.set];
    int way = tags_find_way(&set->tags, key.tag);
    return way != NO_WAY && set->cached_beats[way];
}

void directory_receive_snoop_responses(struct directory *directory, const struct nw_module *module,
                                       struct mem_req_out *to_l2, nw_cycle now)
{
    for (struct snoop *snoop; (snoop = nw_peek(&directory->snoop_rsp, now));) {
        struct pending_snoop *pending = (struct pending_snoop *)snoop;
        struct entry entry = pending->entry;
        uint64_t line =
            tags_compute_line(&directory->tags, (struct tag_key){entry.set_index, entry.set->tags.tags[entry.way]});
        while (snoop->dirty.first) {
            if (!nw_can_send(to_l2, now))
                return;
            struct mem_txn *write = mem_dequeue(&snoop->dirty);
            write->offset = line * MEM_LINE + write->address % MEM_LINE;
            mem_enter_stage(write, STAGE_HA, module, now);
            nw_send(to_l2, write, now);
        }
        entry.set->cached_beats[entry.way] &= (snoop_beats)~snoop->released;
        entry.set->snooping &= (uint16_t)~nw_bit(entry.way);
        nw_pulse_signal(module, HA_SIGNAL_SNOOP, pending->kind, pending->sent_at, now - pending->sent_at);
        nw_take(&directory->snoop_rsp, now);
        nw_delete(module, pending);
    }
}

void directory_access_untimed(struct directory *directory, const struct nw_module *module,
                              const struct mem_access *access)
{
    if (!nw_receiver(&directory->snoop))
        return;
    const struct snoop *snoop;
    for (unsigned i = 0; (snoop = nw_link_get_message(directory->snoop_rsp.in.link, i)); i++)
        in_flight_access_queue(module, access, &snoop->dirty);
    struct mem_access snoop_access = *access;
    snoop_access.is_snoop = true;
    mem_pass(nw_receiver(&directory->snoop), &snoop_access);
}
