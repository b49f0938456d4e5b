#include "model/core/unit_marks.h"

#include <string.h>

constexpr uint64_t MARK_BYTES = 32;
constexpr uint64_t WORD_MARKS = 64;
constexpr uint64_t BLOCK_MARKS = FRACTAL_BYTES / MARK_BYTES;

/* Visits the marks of an operand, a word at a time. */
struct mark_iterator {
    struct operand remaining; /* the bursts after the current one */
    uint64_t next, end;       /* marks of the current burst */
    size_t index;             /* of the current word */
    uint64_t mask;
};

static struct mark_iterator begin_marks(const struct operand *operand)
{
    struct mark_iterator iterator = {.remaining = *operand};
    if (operand->stride <= operand->bytes) {
        iterator.remaining.bytes = operand_get_end(operand) - operand->address;
        iterator.remaining.bursts = 1;
    }
    return iterator;
}

static inline bool advance_marks(struct mark_iterator *iterator)
{
    struct operand *remaining = &iterator->remaining;
    if (iterator->next == iterator->end) {
        if (!remaining->bursts--)
            return false;
        iterator->next = remaining->address / MARK_BYTES;
        iterator->end = nw_div_ceil(remaining->address + remaining->bytes, MARK_BYTES);
        remaining->address += remaining->stride;
    }
    uint64_t first = iterator->next % WORD_MARKS, count = nw_min(WORD_MARKS - first, iterator->end - iterator->next);
    iterator->index = iterator->next / WORD_MARKS;
    iterator->mask = UINT64_MAX >> (WORD_MARKS - count) % WORD_MARKS << first;
    iterator->next += count;
    return true;
}

static uint64_t get_word(const struct unit_marks *marks, size_t index)
{
    return index < marks->word_count ? marks->words[index] : 0;
}

void unit_marks_set(struct unit_marks *marks, struct nw_arena *arena, const struct operand *operand)
{
    size_t word_count = nw_div_ceil(operand_get_end(operand), MARK_BYTES * WORD_MARKS);
    if (marks->word_count < word_count) {
        struct unit_marks grown = {nw_arena_alloc(arena, 2 * word_count, sizeof(uint64_t)), 2 * word_count};
        if (marks->words)
            memcpy(grown.words, marks->words, marks->word_count * sizeof(uint64_t));
        *marks = grown;
    }
    for (struct mark_iterator iterator = begin_marks(operand); advance_marks(&iterator);)
        marks->words[iterator.index] |= iterator.mask;
}

void unit_marks_clear(struct unit_marks *marks, const struct operand *operand)
{
    for (struct mark_iterator iterator = begin_marks(operand); advance_marks(&iterator);)
        if (iterator.index < marks->word_count)
            marks->words[iterator.index] &= ~iterator.mask;
}

bool unit_marks_has_any(const struct unit_marks *marks, const struct operand *operand)
{
    for (struct mark_iterator iterator = begin_marks(operand); advance_marks(&iterator);)
        if (get_word(marks, iterator.index) & iterator.mask)
            return true;
    return false;
}

bool unit_marks_has_all_blocks(const struct unit_marks *marks, const struct operand *operand)
{
    for (struct mark_iterator iterator = begin_marks(operand); advance_marks(&iterator);)
        for (uint64_t block = nw_bit(BLOCK_MARKS) - 1; block; block <<= BLOCK_MARKS)
            if (iterator.mask & block && !(get_word(marks, iterator.index) & block))
                return false;
    return true;
}
