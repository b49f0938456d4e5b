#include "mem/home/l2_lines.h"

static void clear_line(struct l2 *l2, const struct l2_location *location)
{
    struct l2_line *line = l2_get_line(location);
    if (line->has_data)
        nw_delete(&l2->base, l2_get_storage(l2, location)->data);
    if (line->has_unwritten)
        nw_delete(&l2->base, l2_get_storage(l2, location)->unwritten);
    *line = (struct l2_line){};
    location->set->last_victims &= (uint16_t)~nw_bit(location->way);
}

void l2_replace_line(struct l2 *l2, const struct l2_location *location)
{
    clear_line(l2, location);
    location->set->tags.tags[location->way] = location->key.tag;
}

void l2_invalidate_line(struct l2 *l2, const struct l2_location *location)
{
    clear_line(l2, location);
    l2->persistent_lines -= location->set->persistent >> location->way & 1;
    location->set->persistent &= (uint16_t)~nw_bit(location->way);
    tags_clear_way(&location->set->tags, location->way);
}

static uint8_t *allocate_line_bytes(struct l2 *l2, const struct l2_location *location)
{
    if (!l2_get_line(location)->has_data) {
        l2_get_line(location)->has_data = true;
        l2_get_storage(l2, location)->data = memset(nw_new(&l2->base, struct mem_data), 0, MEM_LINE);
    }
    return l2_get_line_bytes(l2, location);
}

static void write_line_bytes(struct l2 *l2, const struct l2_location *location, unsigned offset, const uint8_t *bytes,
                             unsigned count)
{
    if (bytes && (l2_get_line(location)->has_data || bytes[0] || memcmp(bytes, bytes + 1, count - 1) != 0))
        memcpy(allocate_line_bytes(l2, location) + offset, bytes, count);
    else if (l2_get_line(location)->has_data)
        memset(l2_get_line_bytes(l2, location) + offset, 0, count);
}

void l2_install_sectors(struct l2 *l2, const struct l2_location *location, unsigned sectors, const uint8_t *line)
{
    struct l2_line *state = l2_get_line(location);
    for (unsigned remaining = line || state->has_data ? sectors & ~state->valid : 0; remaining;
         remaining &= remaining - 1) {
        unsigned offset = nw_find_lowest_bit(remaining) * MEM_SECTOR;
        write_line_bytes(l2, location, offset, line ? line + offset : nullptr, MEM_SECTOR);
    }
    state->valid |= sectors;
}

void l2_copy_to_txn(struct l2 *l2, struct mem_txn *txn, unsigned sectors, const uint8_t *line)
{
    if (!txn->data) {
        txn->data = nw_new(&l2->base, struct mem_data);
        if (sectors != get_sector_mask(txn))
            memset(txn->data, 0, MEM_LINE);
    }
    for (; sectors; sectors &= sectors - 1) {
        unsigned offset = nw_find_lowest_bit(sectors) * MEM_SECTOR;
        memcpy(txn->data->bytes + offset, line + offset, MEM_SECTOR);
    }
}

void l2_copy_from_txn(struct l2 *l2, const struct l2_location *location, const struct mem_txn *txn)
{
    write_line_bytes(l2, location, txn->address % MEM_LINE, mem_get_bytes(txn), txn->bytes);
}

/* Tracks the written bytes, so that a drop reports only those as lost. */
static void mark_written_bytes(struct l2 *l2, const struct l2_location *location, const struct mem_txn *txn)
{
    struct l2_line *line = l2_get_line(location);
    struct l2_line_storage *storage = l2_get_storage(l2, location);
    if (!line->has_unwritten)
        storage->unwritten = memset(nw_new(&l2->base, struct byte_mask), 0, sizeof(struct byte_mask));
    line->has_unwritten = true;
    byte_mask_set_sectors(storage->unwritten, get_sector_mask(txn) & ~line->dirty);
    byte_mask_set_range(storage->unwritten, txn->address % MEM_LINE, txn->bytes, false);
}

void l2_apply_write(struct l2 *l2, const struct l2_location *location, struct mem_txn *txn)
{
    struct l2_line *line = l2_get_line(location);
    struct l2_line_storage *storage = l2_get_storage(l2, location);
    if (line->has_unwritten || get_partial_sector_mask(txn) & ~line->dirty)
        mark_written_bytes(l2, location, txn);
    if (txn->op == MEM_WRITE) {
        l2_copy_from_txn(l2, location, txn);
        mem_drop_data(&l2->base, txn);
    } else {
        mem_apply_atomic(&l2->base, txn, allocate_line_bytes(l2, location) + txn->address % MEM_LINE);
    }
    line->valid |= get_sector_mask(txn);
    line->dirty |= get_sector_mask(txn);
    storage->address = txn->address - txn->address % MEM_LINE;
    storage->site = txn->site;
}

/* Lower ranks are evicted first: by retention class, then lines that are not filling, then by age. */
static uint64_t compute_victim_rank(const struct l2 *l2, struct l2_set *group)
{
    unsigned evictable = tags_get_way_mask(&l2->tags) & ~group->persistent;
    uint64_t retention = !evictable ? 2 : !(evictable & ~group->last_victims);
    struct l2_location victim = {.set = group, .way = l2_select_victim(l2, group)};
    if (victim.way == NO_WAY)
        return retention << 62 | nw_bit(61);
    return retention << 62 | (group->tags.tags[victim.way] ? l2->last_uses[l2_get_line_index(l2, &victim)] : 0);
}

struct l2_location l2_search_way_groups(const struct l2 *l2, struct tag_key key)
{
    struct l2_set *first = &l2->sets[(size_t)key.set * l2->way_group_count], *victim_group = first;
    for (struct l2_set *group = first; group < first + l2->way_group_count; group++) {
        int way = tags_find_way(&group->tags, key.tag);
        if (way != NO_WAY)
            return (struct l2_location){group, key, way};
        if (compute_victim_rank(l2, group) < compute_victim_rank(l2, victim_group))
            victim_group = group;
    }
    return (struct l2_location){victim_group, key, NO_WAY};
}

void l2_apply_write_through(struct l2 *l2, const struct l2_location *location, const struct mem_txn *txn)
{
    struct l2_line *line = l2_get_line(location);
    unsigned full_sectors = get_sector_mask(txn) & ~get_partial_sector_mask(txn);
    l2_copy_from_txn(l2, location, txn);
    line->valid |= full_sectors;
    line->dirty &= ~full_sectors;
    l2_touch_line(l2, location);
}

void l2_promote_line(struct l2 *l2, const struct l2_location *location, const struct mem_txn *txn)
{
    uint16_t way = (uint16_t)nw_bit(location->way);
    if (txn->hint == HINT_LAST_VICTIM)
        location->set->last_victims |= way;
    if (txn->hint != HINT_PERSISTENT || location->set->persistent & way)
        return;
    location->set->persistent |= way;
    if (++l2->persistent_lines == l2->size / MEM_LINE / 2 + 1)
        nw_report(l2->base.sim, NW_PERSISTENT_OVERUSE, txn->site, 0,
                  "persistent lines occupy over half of %s and cannot be evicted; free them with the hint 'drop'",
                  l2->base.path);
}
