/* Maps an address to its home, and to its offset within that home. */
#pragma once

#include "model/protocol/mem.h"

constexpr int MAX_FABRIC_NODES = 4096;

/* Distributes granules over `way_count` ways, one row at a time. If `hashed`, each row starts at a
 * pseudo-random way, so that every stride loads the ways evenly. */
struct interleave {
    uint64_t reciprocal; /* of `way_count` */
    uint32_t way_count;
    uint8_t granule_bits;
    bool hashed;
    uint16_t seed; /* selects the hash; set it after interleave_setup */
};

struct decoded_address {
    uint64_t offset;
    uint32_t way;
};

[[nodiscard]] bool interleave_setup(struct interleave *interleave, uint64_t way_count, uint64_t granule, bool hashed,
                                    struct nw_error *error);

/* A bijection; the offsets within each way are dense. */
static inline struct decoded_address interleave_decode_offset(const struct interleave *interleave, uint64_t offset)
{
    uint64_t granule = offset >> interleave->granule_bits;
    uint64_t row = nw_mul_high(granule + 1, interleave->reciprocal);
    uint64_t seed = row | (uint64_t)interleave->seed << 48;
    uint64_t way = granule - row * interleave->way_count;
    if (interleave->hashed)
        way += nw_random_below(&seed, interleave->way_count);
    return (struct decoded_address){offset - ((granule - row) << interleave->granule_bits),
                                    (uint32_t)(way < interleave->way_count ? way : way - interleave->way_count)};
}

struct window {
    uint64_t base, size;
    uint64_t first_offset; /* within its homes; by default, the end of the earlier windows that share those homes */
    uint64_t gap;          /* unused bytes after each run */
    struct interleave homes;
    uint32_t first_home;
    uint8_t run_bits;
};

struct address_map {
    struct window *at;
    size_t count;
    struct window inline_window; /* the storage of `at` for a single window, so that it is prefetched with its module */
    const char *text;
};

#define ADDRESS_MAP_PARAM(type)                                                                                        \
    NW_TEXT_AS("windows", type, map.text, "0 128GiB 0 32 512B",                                                        \
               "The address map, as rows of 'base size first_home homes granule [offset [run spacing]]' separated by " \
               "';'. A home keeps its share from the offset on, in runs that start the spacing apart.")

[[nodiscard]] bool address_map_setup(struct address_map *map, const struct nw_module *module, struct nw_error *error);

/* Returns the index of the window that contains `address`, or `map->count`. */
static inline size_t address_map_find_window(const struct address_map *map, uint64_t address)
{
    size_t index = 0;
    while (index < map->count && address - map->at[index].base >= map->at[index].size)
        index++;
    return index;
}

/* `window` must contain `address`. */
static inline struct decoded_address window_decode_address(const struct window *window, uint64_t address)
{
    struct decoded_address decoded = interleave_decode_offset(&window->homes, address - window->base);
    decoded.offset += window->first_offset + (decoded.offset >> window->run_bits) * window->gap;
    decoded.way += window->first_home;
    return decoded;
}

/* Sets `decoded->way` to the home's node. Returns false if no window contains `address`. */
static inline bool address_map_decode(const struct address_map *map, uint64_t address, struct decoded_address *decoded)
{
    for (const struct window *window = map->at; window < map->at + map->count; window++) {
        if (address - window->base < window->size) {
            *decoded = window_decode_address(window, address);
            return true;
        }
    }
    return false;
}

/* Reports a command whose address is in no window, which ends the run. */
void address_map_report_unmapped(const struct nw_module *module, const struct mem_txn *txn);

/* Sets the target and offset of `access` and forwards it to `receiver`, unless its address is unmapped. */
void address_map_forward_access(const struct address_map *map, struct nw_module *receiver, struct mem_access *access);
