#include "traces/explain/formatting.h"

#include <math.h>
#include <string.h>

#include "traces/explain/json_helpers.h"

static struct view_text format_quantity(double value, const char *const *prefixes, const char *unit)
{
    for (; fabs(value) >= 999.5 && prefixes[1]; prefixes++)
        value /= 1000;
    int decimals = fabs(value) < 9.995 ? 2 : fabs(value) < 99.95;
    struct view_text out;
    snprintf(out.text, sizeof(out.text), "%.*f %s%s", value == 0 ? 0 : decimals, value, *prefixes, unit);
    return out;
}

struct view_text format_duration(double ns)
{
    return format_quantity(ns, (const char *[]){"n", "u", "m", "", nullptr}, "s");
}

struct view_text format_rate(double per_ns, const char *unit)
{
    return format_quantity(1000 * per_ns, (const char *[]){"M", "G", "T", "P", nullptr}, unit);
}

struct view_text format_size(double bytes)
{
    return format_quantity(bytes, (const char *[]){"", "k", "M", "G", "T", nullptr}, "B");
}

struct view_text format_cause(const json_t *entry)
{
    static const char *const labels[][2] = {
        {"work", "work"},
        {"memory", "memory access"},
        {"bank_conflict", "bank conflicts"},
        {"flag", "flags"},
        {"barrier", "barriers"},
        {"issue", "fetch and issue"},
        {"launch", "launching"},
        {"backlog", "queueing behind earlier requests"},
        {"code_fetch", "waiting for code"},
        {"input", "waiting for the input"},
        {"unfinished", "time with no progress"},
    };
    const char *cause = get_string(entry, "cause"), *pipe = get_string(entry, "pipe");
    for (size_t i = 0; i < NW_LENGTH(labels); i++)
        cause = strcmp(get_string(entry, "cause"), labels[i][0]) ? cause : labels[i][1];
    struct view_text out;
    snprintf(out.text, sizeof(out.text), "%s%s%s", cause, *pipe ? " on " : "", pipe);
    return out;
}
