#include "bus/address_map.h"

#include <inttypes.h>

#include "model/base/text_table.h"
#include "model/engine/sim.h"

constexpr uint64_t ADDRESS_SPACE_BYTES = UINT64_C(1) << 48;

enum { BASE, SIZE, FIRST_HOME, HOMES, GRANULE, OFFSET, RUN, SPACING, COLUMN_COUNT };

static const struct nw_param columns[COLUMN_COUNT + 1] = {
    [BASE] = {.name = "base", .unit = NW_BYTES, .max = ADDRESS_SPACE_BYTES},
    [SIZE] = {.name = "size", .unit = NW_BYTES, .min = MEM_LINE, .max = ADDRESS_SPACE_BYTES},
    [FIRST_HOME] = {.name = "first_home", .max = MAX_FABRIC_NODES - 1},
    [HOMES] = {.name = "homes", .min = 1, .max = MAX_FABRIC_NODES},
    [GRANULE] = {.name = "granule", .unit = NW_BYTES, .min = MEM_LINE, .max = 1 << 30},
    [OFFSET] = {.name = "offset", .unit = NW_BYTES, .default_text = "0", .max = ADDRESS_SPACE_BYTES},
    [RUN] = {.name = "run", .unit = NW_BYTES, .default_text = "512", .min = MEM_LINE, .max = 1 << 30},
    [SPACING] = {.name = "spacing", .unit = NW_BYTES, .default_text = "512", .max = 1 << 30},
};

bool interleave_setup(struct interleave *interleave, uint64_t way_count, uint64_t granule, bool hashed,
                      struct nw_error *error)
{
    *interleave = (struct interleave){UINT64_MAX / way_count, (uint32_t)way_count,
                                      (uint8_t)nw_find_highest_bit(granule), hashed, 0};
    return nw_is_power_of_two(granule) || nw_fail(error, "granule must be a power of two, not %" PRIu64 " B", granule);
}

static bool is_overlapping(uint64_t a, uint64_t a_length, uint64_t b, uint64_t b_length)
{
    return a < b + b_length && b < a + a_length;
}

static uint64_t compute_end_offset(const struct window *window)
{
    uint64_t granule = nw_bit(window->homes.granule_bits);
    uint64_t bytes_per_home = nw_div_ceil(window->size, granule * window->homes.way_count) * granule;
    return window->first_offset + bytes_per_home + (bytes_per_home >> window->run_bits) * window->gap;
}

static bool add_window(struct address_map *map, const uint64_t *row, uint64_t seed, struct nw_error *error)
{
    struct window window = {.base = row[BASE], .size = row[SIZE], .first_home = (uint32_t)row[FIRST_HOME]};
    if ((window.base | window.size | row[OFFSET] | row[SPACING]) % MEM_LINE)
        return nw_fail(error, "the window at 0x%" PRIx64 ": base, size, offset and spacing must be multiples of %d B",
                       window.base, MEM_LINE);
    if (row[FIRST_HOME] + row[HOMES] > MAX_FABRIC_NODES)
        return nw_fail(error, "the window at 0x%" PRIx64 ": last home %" PRIu64 " exceeds the maximum of %d",
                       window.base, row[FIRST_HOME] + row[HOMES] - 1, MAX_FABRIC_NODES - 1);
    if (!interleave_setup(&window.homes, row[HOMES], row[GRANULE], true, error))
        return false;
    if (!nw_is_power_of_two(row[RUN]) || row[SPACING] < row[RUN])
        return nw_fail(error,
                       "the window at 0x%" PRIx64 ": run (%" PRIu64
                       " B) must be a power of two and at most spacing (%" PRIu64 " B)",
                       window.base, row[RUN], row[SPACING]);
    window.homes.seed = seed;
    window.first_offset = row[OFFSET];
    window.gap = row[SPACING] - row[RUN];
    window.run_bits = (uint8_t)nw_find_lowest_bit(row[RUN]);
    NW_EACH (earlier, map) {
        if (is_overlapping(window.base, window.size, earlier->base, earlier->size))
            return nw_fail(error, "the windows at 0x%" PRIx64 " and 0x%" PRIx64 " overlap", earlier->base, window.base);
        if (!row[OFFSET] &&
            is_overlapping(window.first_home, window.homes.way_count, earlier->first_home, earlier->homes.way_count))
            window.first_offset = nw_max(window.first_offset, compute_end_offset(earlier));
    }
    map->at[map->count++] = window;
    return true;
}

bool address_map_setup(struct address_map *map, const struct nw_module *module, struct nw_error *error)
{
    size_t max_row_count = text_table_count_max_rows(map->text);
    map->at = max_row_count == 1 ? &map->inline_window : nw_module_alloc(module, max_row_count, struct window);
    uint64_t row[COLUMN_COUNT];
    for (const char *text = map->text; map->count < max_row_count && text_table_read_row(&text, columns, row, error);)
        if (!add_window(map, row, module->sim->seed, error))
            return false;
    return !nw_has_error(error) && (map->count || nw_fail(error, "the address map has no window"));
}

void address_map_report_unmapped(const struct nw_module *module, const struct mem_txn *txn)
{
    nw_report(module->sim, NW_OUT_OF_BOUNDS, txn->site, 0, "address 0x%" PRIx64 " is in no window of %s", txn->address,
              module->path);
}

void address_map_forward_access(const struct address_map *map, struct nw_module *receiver, struct mem_access *access)
{
    struct decoded_address decoded;
    if (!address_map_decode(map, access->address, &decoded))
        return;
    access->target = (uint16_t)decoded.way;
    access->offset = decoded.offset;
    mem_pass(receiver, access);
}
