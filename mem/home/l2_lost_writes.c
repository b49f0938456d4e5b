#include "mem/home/l2_lost_writes.h"

#include <inttypes.h>

#include "model/engine/sim.h"
#include "model/protocol/checker_events.h"

struct lost_line {
    struct byte_mask bytes;
    nw_site write_site, drop_site; /* the most recent of each */
};

/* An upper bound of the capacity of DRAM, in lines. */
constexpr uint64_t MAX_LINES = (UINT64_C(1) << 44) / MEM_LINE;

struct nw_store l2_create_lost_write_store(struct nw_arena *arena)
{
    return nw_make_store(arena, MAX_LINES * sizeof(struct lost_line));
}

static uint64_t get_record_offset(uint64_t offset)
{
    return offset / MEM_LINE % MAX_LINES * sizeof(struct lost_line);
}

static struct lost_line read_record(const struct l2 *l2, uint64_t offset)
{
    struct lost_line lost;
    nw_store_read(&l2->lost_writes, get_record_offset(offset), &lost, sizeof(lost));
    return lost;
}

void l2_record_lost_writes(struct l2 *l2, const struct l2_location *location, const struct mem_txn *drop)
{
    const struct l2_line *line = l2_get_line(location);
    const struct l2_line_storage *storage = l2_get_storage(l2, location);
    uint64_t offset = l2_get_line_offset(l2, location);
    struct lost_line lost = {read_record(l2, offset).bytes, storage->site, drop->site};
    struct byte_mask dirty = {};
    byte_mask_set_sectors(&dirty, line->dirty);
    for (size_t i = 0; i < NW_LENGTH(dirty.words); i++)
        lost.bytes.words[i] |= dirty.words[i] & ~(line->has_unwritten ? storage->unwritten->words[i] : 0);
    nw_store_write(&l2->lost_writes, get_record_offset(offset), &lost, sizeof(lost));
    nw_fire_probe(&l2->base, &l2->dropped,
                  &(struct drop_event){drop->address - drop->address % MEM_LINE, lost.bytes.words, drop->site});
}

void l2_report_lost_writes(struct l2 *l2, struct l2_range range, nw_site read_site)
{
    struct lost_line lost = read_record(l2, range.offset);
    struct byte_mask read = {};
    byte_mask_set_range(&read, range.address % MEM_LINE, range.bytes, true);
    for (size_t i = 0; i < NW_LENGTH(read.words); i++) {
        uint64_t overlap = read.words[i] & lost.bytes.words[i];
        if (!overlap)
            continue;
        struct nw_location write_location = nw_site_get_location(l2->base.sim, lost.write_site);
        const struct nw_address_resolver *namer = &l2->base.sim->address_resolver;
        uint64_t address = range.address - range.address % MEM_LINE + i * 64 + nw_find_lowest_bit(overlap);
        const char *buffer = namer->resolve ? namer->resolve(namer->context, &address) : "memory";
        nw_report(l2->base.sim, NW_LOST_WRITE, lost.drop_site, read_site ? read_site : lost.write_site,
                  "%s byte %" PRIu64 " of %s after a load with the hint 'drop' discarded the store to it "
                  "(line %d); use 'clean' on data that is needed again",
                  read_site ? "a core reads" : "the host reads", address, buffer, write_location.line);
        return;
    }
}

void l2_clear_lost_writes(struct l2 *l2, struct l2_range range)
{
    struct lost_line lost = read_record(l2, range.offset);
    byte_mask_set_range(&lost.bytes, range.address % MEM_LINE, range.bytes, false);
    nw_store_write(&l2->lost_writes, get_record_offset(range.offset), &lost, sizeof(lost));
}

void l2_track_lost_bytes(struct l2 *l2, const struct mem_txn *txn)
{
    struct l2_range range = {txn->address, txn->offset, txn->bytes};
    if (txn->op == MEM_WRITE)
        l2_clear_lost_writes(l2, range);
    else if (txn->op != MEM_PREFETCH)
        l2_report_lost_writes(l2, range, txn->site);
}
