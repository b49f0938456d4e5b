#include "model/base/hash_table.h"

#include <stdlib.h>
#include <string.h>

#include "model/base/alloc.h"

constexpr size_t MIN_CAPACITY = 64;
constexpr size_t GROWTH_FACTOR = 4;

static_assert(sizeof(const void *) == sizeof(uint64_t), "`value` must be zero exactly when `pointer` is null");

/* Keeps entries with equal keys distinct during a rehash. */
static bool reject_entry(const struct nw_hash_entry *, const void *)
{
    return false;
}

struct nw_hash_table *nw_hash_reserve(struct nw_hash_table *table, size_t extra_count)
{
    size_t required_capacity = 2 * ((table ? table->count : 0) + extra_count);
    if (table && required_capacity <= table->capacity)
        return table;
    size_t capacity = MIN_CAPACITY;
    while (capacity < required_capacity)
        capacity *= GROWTH_FACTOR;
    struct nw_hash_table *resized = nw_alloc(1, sizeof(*resized) + capacity * sizeof(struct nw_hash_entry));
    resized->capacity = capacity;
    for (size_t i = 0; table && i < table->capacity; i++)
        if (table->entries[i].value)
            *nw_hash_insert(resized, table->entries[i].key, reject_entry, nullptr) = table->entries[i];
    free(table);
    return resized;
}

static int compare_keys(const void *left, const void *right)
{
    const struct nw_hash_entry *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

void nw_hash_sort_entries(struct nw_hash_table *table)
{
    struct nw_hash_entry *end = table->entries;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].value)
            *end++ = table->entries[i];
    qsort(table->entries, table->count, sizeof(*end), compare_keys);
}

uint64_t nw_hash_string(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * 0x100000001b3;
    return hash;
}

uint64_t nw_hash_bytes(uint64_t hash, const void *bytes, size_t count)
{
    for (size_t offset = 0; offset < count; offset += sizeof(hash)) {
        uint64_t word = 0;
        if (count - offset >= sizeof(word))
            memcpy(&word, (const char *)bytes + offset, sizeof(word));
        else
            memcpy(&word, (const char *)bytes + offset, count - offset);
        hash = nw_random(&(uint64_t){hash ^ word});
    }
    return hash;
}
