#include "mem/home/l2_commands.h"

#include "mem/home/l2_lines.h"
#include "model/protocol/dram.h"

static void init_internal_txn(struct l2 *l2, struct mem_txn *txn, enum mem_op op, uint64_t line, unsigned sectors,
                              nw_cycle now)
{
    unsigned first = nw_find_lowest_bit(sectors), count = nw_find_highest_bit(sectors) + 1 - first;
    mem_begin(txn, op, line + (uint64_t)first * MEM_SECTOR, count * MEM_SECTOR, nw_time_of(&l2->base, now));
    txn->owner = l2;
}

bool l2_write_back_line(struct l2 *l2, const struct l2_location *location, nw_cycle now)
{
    struct l2_line *line = l2_get_line(location);
    while (line->dirty) {
        unsigned run = l2_get_first_dirty_run(line);
        struct l2_route route =
            l2_compute_route(l2, l2_get_line_offset(l2, location) + (uint64_t)nw_find_lowest_bit(run) * MEM_SECTOR);
        if (l2_is_write_buffer_full(l2, now) || !nw_can_send(route.port, now))
            return false;
        struct mem_txn *txn = nw_new(&l2->base, struct mem_txn);
        init_internal_txn(l2, txn, MEM_WRITE, l2_get_storage(l2, location)->address, run, now);
        txn->id = ++l2->transactions;
        txn->flags = MEM_WRITE_BACK;
        txn->site = l2_get_storage(l2, location)->site;
        if (line->has_data)
            l2_copy_to_txn(l2, txn, run, l2_get_line_bytes(l2, location));
        line->dirty &= ~run;
        l2->outstanding_writes++;
        l2->write_back_bytes += txn->bytes;
        l2_reserve_bank(l2, location->key.set, count_sectors(run), now);
        l2_send_to_dram(l2, route, txn, now);
    }
    return true;
}

void l2_fetch_sectors(struct l2 *l2, const struct mem_txn *cause, unsigned sectors, struct mem_txn *reader,
                      nw_cycle now)
{
    struct l2_fetch *fetch = nw_new(&l2->base, struct l2_fetch);
    uint64_t line_offset = cause->address % MEM_LINE;
    init_internal_txn(l2, &fetch->txn, MEM_READ, cause->address - line_offset, sectors, now);
    fetch->txn.site = cause->site;
    fetch->txn.qos = cause->qos;
    fetch->reader = reader;
    fetch->sectors = sectors;
    nw_fire_probe(&l2->base, &l2->fetched, &(struct fetch_event){&fetch->txn, cause});
    l2_send_to_dram(l2, l2_compute_route(l2, cause->offset - line_offset + fetch->txn.address % MEM_LINE), &fetch->txn,
                    now);
}
