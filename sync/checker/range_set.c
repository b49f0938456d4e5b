#include "sync/checker/range_set.h"

#include <string.h>

void range_set_assign(struct range_set *set, struct byte_range range, bool is_member)
{
    if (range_set_is_uniform(set, range, is_member))
        return;
    /* Ranges `first` to `end` overlap or touch `range`, and `pieces` replace them. */
    size_t first = range.start ? range_set_find_index(set, range.start - 1) : 0, end = first;
    while (end < set->count && set->at[end].start <= range.end)
        end++;
    struct byte_range hull = range, pieces[2];
    if (first < end)
        hull = (struct byte_range){nw_min(range.start, set->at[first].start), nw_max(range.end, set->at[end - 1].end)};
    size_t piece_count = 0, tail_count = set->count - end;
    if (is_member)
        pieces[piece_count++] = hull;
    if (!is_member && hull.start < range.start)
        pieces[piece_count++] = (struct byte_range){hull.start, range.start};
    if (!is_member && range.end < hull.end)
        pieces[piece_count++] = (struct byte_range){range.end, hull.end};
    if (first + piece_count > end)
        nw_push(set, range);
    memmove(&set->at[first + piece_count], &set->at[end], tail_count * sizeof(range));
    memcpy(&set->at[first], pieces, piece_count * sizeof(range));
    set->count = first + piece_count + tail_count;
}
