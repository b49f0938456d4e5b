#include "bus/page_walk.h"

enum stage { FIRST_STAGE, SECOND_STAGE };

constexpr int ADDRESS_BITS = 48;
constexpr int LEVEL_BITS = 9;
constexpr int MAX_LEVELS = 4;
/* Addresses that differ only above 256 GiB share descriptors. */
constexpr int MAPPED_BITS = 38;
/* A hypervisor maps blocks of 2 MiB, or whole pages if those are larger. */
constexpr int SECOND_STAGE_BITS = 21;
/* The first stage's level 0 lies below this address; with 4 KiB pages it fills that range. */
constexpr int SMALL_LEVELS_BASE = 1 << 29;
constexpr int SMALL_LEVEL_BYTES = 1 << 20;

static unsigned get_page_bits(const struct page_tables *tables, enum stage stage)
{
    return stage == FIRST_STAGE ? tables->page_bits : (unsigned)nw_max(tables->page_bits, SECOND_STAGE_BITS);
}

static uint64_t compute_descriptor_address(const struct page_tables *tables, enum stage stage, int level,
                                           uint64_t address)
{
    uint64_t table_index = stage * MAX_LEVELS + level;
    uint64_t index = address % nw_bit(MAPPED_BITS) >> (get_page_bits(tables, stage) + level * LEVEL_BITS);
    return (table_index ? SMALL_LEVELS_BASE + table_index * SMALL_LEVEL_BYTES : 0) + index * DESCRIPTOR_BYTES;
}

/* A walk starts one level below the lowest cached descriptor. */
static int find_start_level(struct page_tables *tables, enum stage stage, uint64_t address)
{
    int root_level = (int)nw_div_ceil(ADDRESS_BITS - get_page_bits(tables, stage), LEVEL_BITS) - 1, level = 0;
    while (level < root_level &&
           !tlb_lookup_key(&tables->cache, compute_descriptor_address(tables, stage, level + 1, address)))
        level++;
    return level;
}

/* The next address of the first stage, before second-stage translation. */
static uint64_t compute_intermediate_address(const struct page_tables *tables, const struct walk *walk)
{
    return walk->level < 0 ? walk->address
                           : compute_descriptor_address(tables, FIRST_STAGE, walk->level, walk->address);
}

static void enter_level(struct page_tables *tables, struct walk *walk, int level)
{
    walk->level = level;
    walk->nested_level =
        tables->stage2 ? find_start_level(tables, SECOND_STAGE, compute_intermediate_address(tables, walk)) : -1;
}

struct walk walk_begin(struct page_tables *tables, uint64_t address)
{
    struct walk walk = {.address = address};
    enter_level(tables, &walk, find_start_level(tables, FIRST_STAGE, address));
    return walk;
}

uint64_t walk_get_descriptor_address(const struct page_tables *tables, const struct walk *walk)
{
    uint64_t address = compute_intermediate_address(tables, walk);
    return walk->nested_level < 0 ? address
                                  : compute_descriptor_address(tables, SECOND_STAGE, walk->nested_level, address);
}

static int get_descriptor_level(const struct walk *walk)
{
    return walk->nested_level < 0 ? walk->level : walk->nested_level;
}

int walk_get_arm_level(const struct walk *walk)
{
    return MAX_LEVELS - 1 - get_descriptor_level(walk);
}

bool walk_advance(struct page_tables *tables, struct walk *walk)
{
    if (get_descriptor_level(walk) > 0)
        tlb_insert_key(&tables->cache, walk_get_descriptor_address(tables, walk));
    if (walk->nested_level < 0)
        enter_level(tables, walk, walk->level - 1);
    else
        walk->nested_level--;
    return walk->level >= 0 || walk->nested_level >= 0;
}
