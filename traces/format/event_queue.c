#include "traces/format/event_queue.h"

#include <stdlib.h>

constexpr int DIGIT_BITS = 11;
constexpr int DIGITS = 1 << DIGIT_BITS;

/* A radix sort over only the digits in which the times differ. */
void event_list_sort(event_list *list)
{
    nw_time earliest = NW_NEVER, latest = 0;
    NW_EACH (event, list) {
        earliest = nw_min(earliest, event->time);
        latest = nw_max(latest, event->time);
    }
    if (earliest >= latest)
        return;
    struct timed_event *scratch = nw_resize(nullptr, list->capacity, sizeof(*scratch));
    for (unsigned shift = 0; shift < 64 && (latest - earliest) >> shift; shift += DIGIT_BITS) {
        size_t offsets[DIGITS + 1] = {};
        NW_EACH (event, list)
            offsets[((event->time - earliest) >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            offsets[digit] += offsets[digit - 1];
        NW_EACH (event, list)
            scratch[offsets[((event->time - earliest) >> shift) % DIGITS]++] = *event;
        struct timed_event *sorted = scratch;
        scratch = list->at;
        list->at = sorted;
    }
    free(scratch);
}
