/* Untimed peeks, fills and warms, which may occur in any cycle. From oldest to newest, a byte may be
 * in DRAM, in a write on the link to DRAM, in a line, or in a write that waits for that line's fill. */
#include "mem/home/l2_untimed.h"

#include "mem/home/l2_lines.h"
#include "mem/home/l2_lost_writes.h"
#include "mem/in_flight.h"

/* Applies `access` to DRAM and to the writes on the link to it. Returns whether it was served. */
static bool forward_to_dram(struct l2 *l2, struct mem_access access)
{
    struct l2_route route = l2_compute_route(l2, access.offset);
    access.offset = route.offset;
    mem_pass(nw_receiver(route.port), &access);
    if (access.served)
        in_flight_access_link(&l2->base, &access, route.port);
    return access.served;
}

/* Returns a peek of the whole line that contains `access`, into `line`. */
static struct mem_access make_line_peek(const struct mem_access *access, uint8_t *line)
{
    uint64_t line_offset = access->address % MEM_LINE;
    return (struct mem_access){.kind = ACCESS_PEEK,
                               .address = access->address - line_offset,
                               .offset = access->offset - line_offset,
                               .bytes = MEM_LINE,
                               .data = line};
}

static void clean_line(struct l2 *l2, const struct l2_location *location)
{
    struct l2_line *line = l2_get_line(location);
    uint8_t *bytes = l2_get_line_bytes(l2, location);
    for (; line->dirty; line->dirty &= line->dirty - 1) {
        unsigned line_offset = nw_find_lowest_bit(line->dirty) * MEM_SECTOR;
        forward_to_dram(l2, (struct mem_access){.kind = ACCESS_FILL,
                                                .address = l2_get_storage(l2, location)->address + line_offset,
                                                .offset = l2_get_line_offset(l2, location) + line_offset,
                                                .bytes = MEM_SECTOR,
                                                .data = bytes ? bytes + line_offset : nullptr});
    }
}

static bool serve_peek(struct l2 *l2, const struct l2_location *location, const struct mem_access *access)
{
    static const uint8_t zeros[MEM_LINE]; /* a peek only reads them */
    if (!forward_to_dram(l2, *access))
        return false;
    if (location->way == NO_WAY)
        return true;
    uint8_t *bytes = l2_get_line(location)->has_data ? l2_get_line_bytes(l2, location) : (uint8_t *)zeros;
    for (unsigned valid = l2_get_line(location)->valid; valid; valid &= valid - 1) {
        unsigned line_offset = nw_find_lowest_bit(valid) * MEM_SECTOR;
        in_flight_access_bytes(access, access->address - access->address % MEM_LINE + line_offset, bytes + line_offset,
                               MEM_SECTOR);
    }
    return true;
}

static bool serve_fill(struct l2 *l2, const struct l2_location *location, const struct mem_access *access)
{
    if (location->way == NO_WAY)
        return forward_to_dram(l2, *access);
    clean_line(l2, location);
    bool served = forward_to_dram(l2, *access);
    struct l2_line *line = l2_get_line(location);
    if (!line->pending) {
        l2_invalidate_line(l2, location);
        return served;
    }
    /* Commands wait for the line, and DRAM may already have responded with the old bytes. */
    uint8_t bytes[MEM_LINE];
    unsigned needed = line->valid | line->pending;
    line->valid = 0;
    l2_install_sectors(l2, location, needed, forward_to_dram(l2, make_line_peek(access, bytes)) ? bytes : nullptr);
    return served;
}

static bool serve_warm(struct l2 *l2, struct l2_location *location, const struct mem_access *access)
{
    uint8_t bytes[MEM_LINE];
    if (!forward_to_dram(l2, make_line_peek(access, bytes)))
        return false;
    if (location->way == NO_WAY) {
        location->way = l2_select_victim(l2, location->set);
        if (location->way == NO_WAY)
            return true;
        clean_line(l2, location);
        l2_replace_line(l2, location);
    }
    l2_touch_line(l2, location);
    l2_install_sectors(l2, location, mem_compute_unit_mask(access->address, (uint32_t)access->bytes, MEM_SECTOR),
                       bytes);
    return true;
}

void l2_untimed(struct nw_module *module, void *untimed)
{
    struct l2 *l2 = NW_SELF(module, struct l2);
    struct mem_access *access = untimed;
    struct l2_location location = l2_find_line(l2, access->offset);
    struct l2_range range = {access->address, access->offset, (uint32_t)access->bytes};
    if (access->kind == ACCESS_WARM) {
        access->served = serve_warm(l2, &location, access);
    } else if (access->kind == ACCESS_PEEK) {
        access->served = serve_peek(l2, &location, access);
        if (l2->lost_writes.tables)
            l2_report_lost_writes(l2, range, 0);
    } else if (access->kind == ACCESS_FILL) {
        access->served = serve_fill(l2, &location, access);
        if (l2->lost_writes.tables)
            l2_clear_lost_writes(l2, range);
    }
    in_flight_access_queue(module, access, &location.set->waiting);
}
