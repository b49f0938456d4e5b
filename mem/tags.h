/* A set-associative tag array with exact LRU order. A cache embeds a tag_set in each of its own
 * sets, so that a set's state is adjacent to its tags. A zeroed tag_set is empty. */
#pragma once

#include <assert.h>
#include <string.h>

#include "model/base/arith.h"
#include "model/base/error.h"

/* Maps keys to any number of buckets. Each aligned group of `bucket_count` keys covers every bucket once,
 * rotated by a hash of the group, so that neither sequential nor strided keys concentrate in one bucket. */
struct interleave {
    uint64_t bucket_count, reciprocal;
    uint64_t rotation_range; /* `bucket_count`, or 0 to disable the hash */
};

/* The two fields identify the key. */
struct interleave_position {
    uint64_t bucket, group;
};

static inline struct interleave interleave_create(uint64_t bucket_count)
{
    return (struct interleave){bucket_count, UINT64_MAX / bucket_count, bucket_count};
}

static inline uint64_t interleave_compute_rotation(const struct interleave *interleave, uint64_t group)
{
    uint64_t hash = group * 0x9e3779b97f4a7c15;
    return nw_mul_high((hash ^ hash >> 32) * 0xbf58476d1ce4e5b9, interleave->rotation_range);
}

static inline struct interleave_position interleave_map_key(const struct interleave *interleave, uint64_t key)
{
    uint64_t group = nw_mul_high(key, interleave->reciprocal);
    group += key - group * interleave->bucket_count >= interleave->bucket_count; /* the estimate may be 1 too low */
    uint64_t bucket = key - group * interleave->bucket_count + interleave_compute_rotation(interleave, group);
    return (struct interleave_position){bucket - (bucket >= interleave->bucket_count ? interleave->bucket_count : 0),
                                        group};
}

static inline uint64_t interleave_recover_key(const struct interleave *interleave, struct interleave_position position)
{
    uint64_t rotation = interleave_compute_rotation(interleave, position.group);
    return position.group * interleave->bucket_count + position.bucket - rotation +
           (position.bucket < rotation ? interleave->bucket_count : 0);
}

constexpr int MAX_WAYS = 16;
constexpr int NO_WAY = -1;

struct tag_array {
    struct interleave sets;
    uint32_t ways;
};

struct tag_set {
    uint32_t tags[MAX_WAYS]; /* one host cache line; 0 is an empty way */
    uint64_t lru_order;      /* 4 bits per way, least recently used first, XOR INITIAL_LRU_ORDER */
};

constexpr uint64_t INITIAL_LRU_ORDER = 0xfedcba9876543210;

struct tag_key {
    uint32_t set, tag;
};

/* `size` is the capacity, in which a line counts as `line_size`. `array->ways` must be set. */
[[nodiscard]] static inline bool tags_init_array(struct tag_array *array, const char *size_name, uint64_t size,
                                                 uint64_t line_size, struct nw_error *error)
{
    uint64_t set_size = line_size * array->ways;
    if (size % set_size)
        return nw_fail(error, "%s is %llu, which is not a multiple of the size of a %u-way set, %llu", size_name,
                       (unsigned long long)size, array->ways, (unsigned long long)set_size);
    array->sets = interleave_create(size / set_size);
    return true;
}

/* Whether a 32-bit tag can identify `line`. */
static inline bool tags_can_address_line(const struct tag_array *array, uint64_t line)
{
    return line < array->sets.bucket_count * UINT32_MAX;
}

static inline struct tag_key tags_compute_key(const struct tag_array *array, uint64_t line)
{
    struct interleave_position position = interleave_map_key(&array->sets, line);
    return (struct tag_key){(uint32_t)position.bucket, (uint32_t)position.group + 1};
}

static inline uint64_t tags_compute_line(const struct tag_array *array, struct tag_key key)
{
    return interleave_recover_key(&array->sets, (struct interleave_position){key.set, key.tag - 1});
}

/* Returns the way, or NO_WAY. All ways are compared at once, because a branch on the way would be mispredicted. */
static inline int tags_find_way(const struct tag_set *set, uint32_t tag)
{
    typedef int32_t tag_vector [[gnu::vector_size(16)]];
    tag_vector found = {}, way_numbers = {1, 2, 3, 4};
#pragma GCC unroll 4
    for (int way = 0; way < MAX_WAYS; way += 4) {
        tag_vector tags;
        memcpy(&tags, &set->tags[way], sizeof(tags));
        found |= (tags == (int32_t)tag) & (way_numbers + way);
    }
    uint64_t halves[2];
    memcpy(halves, &found, sizeof(halves));
    uint64_t combined = halves[0] | halves[1];
    return (int)(uint32_t)(combined | combined >> 32) - 1;
}

/* Returns the mask of the bits of `order` that belong to ways older than `way`. */
static inline uint64_t tags_get_older_mask(uint64_t order, int way)
{
    constexpr uint64_t ones = UINT64_MAX / 15;
    uint64_t difference = order ^ ones * (unsigned)way;
    return nw_bit(nw_find_lowest_bit((difference - ones) & ~difference & ones * 8) - 3) - 1;
}

/* Makes `way` the most recently used. */
static inline void tags_touch_way(const struct tag_array *array, struct tag_set *set, int way)
{
    uint64_t order = set->lru_order ^ INITIAL_LRU_ORDER, older = tags_get_older_mask(order, way);
    assert(array->ways >= 1 && array->ways <= MAX_WAYS);
    unsigned newest_shift = 4 * (array->ways - 1);
    order = ((order & older) | (order >> 4 & ~older)) & (nw_bit(newest_shift) - 1);
    set->lru_order = (order | (uint64_t)way << newest_shift) ^ INITIAL_LRU_ORDER;
}

/* Invalidates `way`, and makes it the least recently used. */
static inline void tags_clear_way(struct tag_set *set, int way)
{
    uint64_t order = set->lru_order ^ INITIAL_LRU_ORDER, older = tags_get_older_mask(order, way);
    set->lru_order = ((order & ~older << 4) | (order & older) << 4 | (unsigned)way) ^ INITIAL_LRU_ORDER;
    set->tags[way] = 0;
}

static inline unsigned tags_get_way_mask(const struct tag_array *array)
{
    return (1U << array->ways) - 1;
}

/* Returns the least recently used way in the mask `ways`, or NO_WAY. Empty ways are older than all others. */
static inline int tags_find_lru_way(const struct tag_set *set, unsigned ways)
{
    if (!ways)
        return NO_WAY;
    uint64_t order = set->lru_order ^ INITIAL_LRU_ORDER;
    while (!(ways >> (order & 15) & 1))
        order >>= 4;
    return (int)(order & 15);
}
