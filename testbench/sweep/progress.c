#include "testbench/sweep/progress.h"

#include <stdio.h>

struct progress progress_begin(bool enabled, const char *label, size_t total)
{
    struct progress progress = {enabled, label, total, time(nullptr)};
    progress_show(&progress, 0);
    return progress;
}

void progress_show(const struct progress *progress, size_t completed)
{
    if (!progress->enabled)
        return;
    long remaining_s =
        completed ? (time(nullptr) - progress->start_time) * (long)(progress->total - completed) / (long)completed : 0;
    if (completed)
        fprintf(stderr, "\r%zu of %zu %s, %ld:%02ld left\033[K", completed, progress->total, progress->label,
                remaining_s / 60, remaining_s % 60);
    else
        fprintf(stderr, "\r0 of %zu %s\033[K", progress->total, progress->label);
}

void progress_end(const struct progress *progress)
{
    if (progress->enabled)
        fputs("\r\033[K", stderr);
}
