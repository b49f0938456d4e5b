#include "sync/checker/fork_ranges.h"

constexpr int ENTRY_SHIFT = 6;
constexpr int ELEMENTS_PER_ENTRY = 1 << ENTRY_SHIFT;

void element_set_add_keys(struct nw_hash_table **set, const uint64_t *keys, size_t count)
{
    struct nw_hash_entry *entry = nullptr;
    for (const uint64_t *key = keys; key < keys + count; key++) {
        uint64_t entry_key = *key & -(uint64_t)ELEMENTS_PER_ENTRY;
        if (!entry || entry->key != entry_key) {
            *set = nw_hash_reserve(*set, 1);
            entry = nw_hash_insert(*set, entry_key, nullptr, nullptr);
        }
        entry->value |= nw_bit(*key % ELEMENTS_PER_ENTRY);
    }
}

struct element_set_reader element_set_begin_reading(struct nw_hash_table *set)
{
    nw_hash_sort_entries(set);
    return (struct element_set_reader){.entry = set->entries, .end = set->entries + set->count};
}

/* Merges the last range into the previous operand, if it is that operand's next burst. */
static void merge_last_range(struct element_set_reader *reader)
{
    if (reader->ranges.count < 2)
        return;
    struct operand *range = &reader->ranges.at[reader->ranges.count - 1], *previous = range - 1;
    uint64_t distance = range->address - previous->address, stride = previous->bursts > 1 ? previous->stride : distance;
    if (range->bytes == previous->bytes && distance == previous->bursts * stride && previous->bursts < UINT32_MAX) {
        previous->stride = stride;
        previous->bursts++;
        reader->ranges.count--;
    }
}

static void add_entry_ranges(struct element_set_reader *reader, struct operand element)
{
    for (uint64_t remaining = reader->entry->value; remaining;) {
        unsigned first = nw_find_lowest_bit(remaining),
                 count = ~remaining ? nw_find_lowest_bit(~(remaining >> first)) : ELEMENTS_PER_ENTRY;
        struct operand range = element,
                       *last = reader->ranges.count ? &reader->ranges.at[reader->ranges.count - 1] : nullptr;
        range.address = (reader->entry->key % nw_bit(STEP_INDEX_SHIFT) + first) * element.bytes;
        range.bytes *= count;
        if (last && last->address + last->bytes == range.address) {
            last->bytes += range.bytes;
        } else {
            merge_last_range(reader);
            nw_push(&reader->ranges, range);
        }
        remaining = first + count < ELEMENTS_PER_ENTRY ? remaining & -nw_bit(first + count) : 0;
    }
}

void element_set_read_step(struct element_set_reader *reader, struct operand element)
{
    reader->ranges.count = 0;
    for (uint32_t step_index = element_set_get_next_step(reader);
         reader->entry < reader->end && element_set_get_next_step(reader) == step_index; reader->entry++)
        add_entry_ranges(reader, element);
    merge_last_range(reader);
}
