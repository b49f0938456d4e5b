/* A hash table with open addressing and linear probing, at most half full. Entries cannot be removed.
 * A table is one allocation: create or grow it with nw_hash_reserve, and release it with free. */
#pragma once

#include <assert.h>
#include <stddef.h>

#include "model/base/arith.h"

struct nw_hash_entry {
    uint64_t key;
    union { /* zero or null marks an unused entry */
        uint64_t value;
        const void *pointer;
    };
};

struct nw_hash_table {
    size_t count;
    size_t capacity; /* a power of two */
    struct nw_hash_entry entries[];
};

/* Distinguishes entries with equal keys, where a key is only a hash, such as that of a string. */
typedef bool nw_hash_match_fn(const struct nw_hash_entry *entry, const void *context);

/* Returns a table with the entries of `table`, which may be null, and capacity for `extra_count` insertions.
 * Like realloc, it may invalidate `table` and pointers to its entries. */
[[nodiscard, gnu::returns_nonnull]] struct nw_hash_table *nw_hash_reserve(struct nw_hash_table *table,
                                                                          size_t extra_count);

/* Moves the `count` used entries to the start of `entries`, in key order. The table then supports no lookup. */
void nw_hash_sort_entries(struct nw_hash_table *table);

/* Computes a key for `text`, with FNV-1a. */
uint64_t nw_hash_string(const char *text);
/* Continues `hash` over `count` bytes. */
uint64_t nw_hash_bytes(uint64_t hash, const void *bytes, size_t count);

/* Returns the entry with `key` that `is_match` accepts, or else the unused entry where it belongs.
 * `is_match` may be null if keys are unique. */
static inline struct nw_hash_entry *nw_hash_find(struct nw_hash_table *table, uint64_t key, nw_hash_match_fn *is_match,
                                                 const void *context)
{
    for (uint64_t index = nw_random(&(uint64_t){key});; index++) {
        struct nw_hash_entry *entry = &table->entries[index & (table->capacity - 1)];
        if (!entry->value || (entry->key == key && (!is_match || is_match(entry, context))))
            return entry;
    }
}

/* Like nw_hash_find, but claims an unused entry for `key`. The caller must have reserved capacity, and must give
 * the entry a non-zero value before the next call. */
static inline struct nw_hash_entry *nw_hash_insert(struct nw_hash_table *table, uint64_t key,
                                                   nw_hash_match_fn *is_match, const void *context)
{
    struct nw_hash_entry *entry = nw_hash_find(table, key, is_match, context);
    table->count += !entry->value;
    assert(2 * table->count <= table->capacity);
    entry->key = key;
    return entry;
}
