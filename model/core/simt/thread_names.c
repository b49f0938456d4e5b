/* Formats threads and blocks for the messages of findings. */
#include <stdio.h>
#include <string.h>

#include "model/core/simt/unit.h"

constexpr uint32_t MAX_LISTED_RANGES = 3;

static void NW_PRINTF(2) append_text(struct thread_description *description, const char *format, ...)
{
    size_t used = strlen(description->text);
    va_list args;
    va_start(args, format);
    vsnprintf(description->text + used, sizeof(description->text) - used, format, args);
    va_end(args);
}

struct thread_description format_thread(const struct simt *unit, uint32_t thread)
{
    const uint32_t *dim = unit->fork->dim;
    struct thread_description description = {""};
    if (dim[0] == unit->thread_count)
        append_text(&description, "%u", thread);
    else
        append_text(&description, "(%u, %u, %u)", thread % dim[0], thread / dim[0] % dim[1], thread / dim[0] / dim[1]);
    return description;
}

static bool has_thread(const lane_mask *masks, uint32_t warp_count, uint32_t thread)
{
    return thread / WARP_LANES < warp_count && masks[thread / WARP_LANES] >> thread % WARP_LANES & 1;
}

struct thread_description format_thread_set(const struct simt *unit, const lane_mask *masks, uint32_t first_warp,
                                            uint32_t warp_count)
{
    uint32_t remaining_count = 0, first_thread = first_warp * WARP_LANES;
    for (uint32_t i = 0; i < warp_count; i++)
        remaining_count += (uint32_t)__builtin_popcount(masks[i]);
    struct thread_description description = {""};
    append_text(&description, remaining_count == 1 ? "thread" : "threads");
    for (uint32_t range_count = 0, start = 0, end; remaining_count && range_count < MAX_LISTED_RANGES;
         range_count++, start = end) {
        while (!has_thread(masks, warp_count, start))
            start++;
        for (end = start; has_thread(masks, warp_count, end); end++)
            remaining_count--;
        append_text(&description, "%s %s",
                    !range_count      ? ""
                    : remaining_count ? ","
                                      : " and",
                    format_thread(unit, first_thread + start).text);
        if (end - start > 1)
            append_text(&description, " to %s", format_thread(unit, first_thread + end - 1).text);
    }
    if (remaining_count)
        append_text(&description, " and %u more", remaining_count);
    return description;
}

struct thread_description format_block(const struct simt *unit)
{
    struct thread_description description = {""};
    append_text(&description, "blockIdx.x %u on %.*s", unit->fork->block, NW_PARENT(&unit->base));
    return description;
}
