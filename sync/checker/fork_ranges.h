/* The elements that the steps of a SIMT kernel have accessed, converted to a few strided ranges for each step. */
#pragma once

#include "model/base/alloc.h"
#include "model/base/hash_table.h"
#include "model/protocol/lanes.h"

constexpr int STEP_INDEX_SHIFT = 48;

static inline uint64_t make_element_key(const struct lane_access *access, unsigned lane)
{
    return (uint64_t)access->step_index << STEP_INDEX_SHIFT |
           access->addresses[lane] >> nw_find_lowest_bit(access->bytes);
}

/* A set of element keys is a hash table of bit masks, or null while it is empty. */
void element_set_add_keys(struct nw_hash_table **set, const uint64_t *keys, size_t count);

/* Iterates over a set, which supports no insertion afterwards. */
struct element_set_reader {
    const struct nw_hash_entry *entry, *end;
    NW_VEC(struct operand) ranges; /* the caller frees `at` */
};

struct element_set_reader element_set_begin_reading(struct nw_hash_table *set);

/* Requires `reader->entry < reader->end`. */
static inline uint32_t element_set_get_next_step(const struct element_set_reader *reader)
{
    return (uint32_t)(reader->entry->key >> STEP_INDEX_SHIFT);
}

/* Sets `reader->ranges` to those of the next step. `element` has the size and memory of one of its elements. */
void element_set_read_step(struct element_set_reader *reader, struct operand element);
