/* A progress line on a terminal, with the completed count and the estimated remaining time. */
#pragma once

#include <stddef.h>
#include <time.h>

struct progress {
    bool enabled;
    const char *label;
    size_t total;
    time_t start_time;
};

struct progress progress_begin(bool enabled, const char *label, size_t total);
void progress_show(const struct progress *progress, size_t completed);
void progress_end(const struct progress *progress);
