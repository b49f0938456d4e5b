/* Prints explanations as text: the answer first, then the supporting data. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "traces/explain/explain.h"
#include "traces/explain/formatting.h"
#include "traces/explain/json_helpers.h"

constexpr int LINE_WIDTH = 100;
constexpr int MAX_ROWS = 8;
constexpr int MAX_ADVICE = 4;
constexpr int MAX_COMPONENTS = 3;
constexpr int LOCATIONS_PER_LINE = 4;

/* Rows, and components of a row, with a smaller share are not printed. */
constexpr double MIN_PRINTED_SHARE = 0.005;

/* Replaces control characters by spaces, so that user text cannot control the terminal. */
static char *format_sanitized(const char *format, va_list args)
{
    char *text = nw_vformat(format, args);
    for (char *c = text; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = ' ';
    return text;
}

NW_PRINTF(2) static void print_sanitized(FILE *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = format_sanitized(format, args);
    va_end(args);
    fputs(text, out);
    free(text);
}

/* Prints wrapped text, with `prefix` before the first line and as many spaces before the others. */
NW_PRINTF(3) static void print_paragraph(FILE *out, const char *prefix, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = format_sanitized(format, args), *tokenizer_state = nullptr;
    va_end(args);
    size_t indent = strlen(prefix), column = indent;
    fputs(prefix, out);
    for (const char *word = strtok_r(text, " ", &tokenizer_state); word;
         word = strtok_r(nullptr, " ", &tokenizer_state)) {
        if (column > indent && column + 1 + strlen(word) > LINE_WIDTH) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        }
        column += (size_t)fprintf(out, "%s%s", column > indent ? " " : "", word);
    }
    fputc('\n', out);
    free(text);
}

/* Iterates over the first `max_count` entries of `list`, declaring `index`. */
#define EACH_ROW(row, list, max_count) \
    for (size_t index = 0; index < (max_count) && (row = json_array_get(list, index)); index++)

static void print_advice(const json_t *advice, size_t number, double time_ns, FILE *out)
{
    char prefix[32];
    snprintf(prefix, sizeof(prefix), "  %zu. ", number);
    print_paragraph(out, prefix, "%s", get_string(advice, "finding"));
    const json_t *where, *locations = json_object_get(advice, "where");
    EACH_ROW (where, locations, SIZE_MAX) {
        fputs(!index ? "     At " : index % LOCATIONS_PER_LINE ? ", " : ",\n        ", out);
        print_sanitized(out, "%s", json_string_value(where));
    }
    if (json_array_size(locations))
        fputc('\n', out);
    print_paragraph(out, "     ", "%s", get_string(advice, "change"));
    print_paragraph(out, "     ", "Saves up to %s (%.0f%%) %s, leaving %s.",
                    format_duration(get_number(advice, "gain_ns")).text,
                    100 * compute_ratio(get_number(advice, "gain_ns"), time_ns), get_string(advice, "condition"),
                    format_duration(get_number(advice, "time_ns")).text);
}

static void print_advice_list(const char *title, const char *audience, const json_t *run, FILE *out)
{
    const json_t *advice;
    size_t count = 0;
    EACH_ROW (advice, json_object_get(run, "advice"), SIZE_MAX) {
        if (strcmp(get_string(advice, "audience"), audience) != 0 || count == MAX_ADVICE)
            continue;
        if (!count)
            fprintf(out, "\n%s\n", title);
        print_advice(advice, ++count, get_number(run, "time_ns"), out);
    }
}

static void print_all_advice(const json_t *run, FILE *out)
{
    print_advice_list("What to change in the kernel", "kernel", run, out);
    print_advice_list("What to change in the chip", "chip", run, out);
}

static const char *format_ending(const json_t *run)
{
    const char *status = get_string(run, "status");
    if (json_is_true(json_object_get(run, "cut_short")))
        return "was cut short after";
    if (!strcmp(status, "stuck"))
        return "hung after";
    return !strcmp(status, "limit") || !strcmp(status, "interrupted") ? "was stopped after" : "took";
}

static void print_limit(const char *prefix, const json_t *limit, FILE *out)
{
    if (json_is_object(limit))
        print_paragraph(out, "", "%s %s, at %.0f%% of peak (%s).", prefix, get_string(limit, "label"),
                        100 * get_number(limit, "share"), get_string(limit, "name"));
}

static void print_time_and_share(const json_t *row, FILE *out)
{
    fprintf(out, "  %9s %5.1f%%  ", format_duration(get_number(row, "ns")).text, 100 * get_number(row, "share"));
}

/* Prints the largest values of the object `times`, as shares of `total`. */
static void print_top_components(json_t *times, double total, FILE *out)
{
    json_t *components = json_array(), *value;
    const json_t *component;
    const char *name;
    json_object_foreach (times, name, value)
        json_array_append_new(components, json_pack("{s:s, s:O}", "name", name, "ns", value));
    sort_json_array(components, "ns");
    EACH_ROW (component, components, MAX_COMPONENTS)
        if (get_number(component, "ns") >= 10 * MIN_PRINTED_SHARE * total)
            print_sanitized(out, "%s%s %.0f%%", index ? ", " : "  ", get_string(component, "name"),
                            100 * compute_ratio(get_number(component, "ns"), total));
    json_decref(components);
}

static void print_remainder(double ns, double total, FILE *out)
{
    if (ns >= 0.0005)
        fprintf(out, "  %9s %5.1f%%  the rest\n", format_duration(ns).text, 100 * compute_ratio(ns, total));
}

static void print_line_name(const json_t *row, FILE *out)
{
    const char *where = get_string(row, "where"), *pipe = get_string(row, "pipe"),
               *instruction = get_string(row, "instruction");
    print_sanitized(out, "%s%s%s%s%s", where, *where ? "  " : "", *instruction ? instruction : "no instruction",
                    *pipe ? " on " : "", pipe);
}

static void print_path(const json_t *run, FILE *out)
{
    const json_t *path = json_object_get(run, "critical_path"), *row;
    double total = get_number(run, "time_ns"), remainder_ns = total;
    fputs("\nCritical path by cause\n", out);
    EACH_ROW (row, json_object_get(path, "by_cause"), SIZE_MAX) {
        if (get_number(row, "share") < MIN_PRINTED_SHARE)
            break;
        remainder_ns -= get_number(row, "ns");
        print_time_and_share(row, out);
        print_sanitized(out, "%s", format_cause(row).text);
        if (json_object_get(row, "stages_ns"))
            fputc(':', out);
        print_top_components(json_object_get(row, "stages_ns"), get_number(row, "ns"), out);
        fputc('\n', out);
    }
    print_remainder(remainder_ns, total, out);
    if (!json_array_size(json_object_get(run, "pipes")))
        return;

    fputs("\nCritical path by line\n", out);
    remainder_ns = total;
    EACH_ROW (row, json_object_get(path, "by_line"), MAX_ROWS) {
        if (get_number(row, "share") < MIN_PRINTED_SHARE)
            break;
        remainder_ns -= get_number(row, "ns");
        print_time_and_share(row, out);
        print_line_name(row, out);
        fputc('\n', out);
    }
    print_remainder(remainder_ns, total, out);
}

static void print_pipes(const json_t *pipes, FILE *out)
{
    const json_t *row, *wait;
    int kind_width = 4;
    EACH_ROW (row, pipes, SIZE_MAX)
        kind_width = (int)nw_max((size_t)kind_width, strlen(get_string(row, "core_kind")));
    if (json_array_size(pipes))
        fprintf(out, "\n%-*s %5s %7s %5s  %s\n", 14 + kind_width, "Pipes", "busy", "waiting", "idle", "waits most for");
    EACH_ROW (row, pipes, SIZE_MAX) {
        print_sanitized(out, "  %3.0f %-*s %-7s %4.0f%% %6.0f%% %4.0f%%", get_number(row, "cores"), kind_width,
                        get_string(row, "core_kind"), get_string(row, "pipe"), 100 * get_number(row, "busy"),
                        100 * get_number(row, "waiting"), 100 * get_number(row, "idle"));
        for (size_t i = 0; i < 2 && (wait = json_array_get(json_object_get(row, "waits"), i)); i++)
            if (get_number(wait, "share") >= MIN_PRINTED_SHARE)
                print_sanitized(out, "%s%s%s%s %.0f%%", i ? ", " : "  ", get_string(wait, "for"),
                                *get_string(wait, "where") ? " at " : "", get_string(wait, "where"),
                                100 * get_number(wait, "share"));
        fputc('\n', out);
    }
}

static void print_resources(const json_t *run, FILE *out)
{
    const json_t *row, *resources = json_object_get(run, "resources");
    if (json_array_size(resources))
        fprintf(out, "\nShare of peak over %s\n  %-26s %5s %7s\n", format_duration(get_number(run, "active_ns")).text,
                "", "mean", "hottest");
    EACH_ROW (row, resources, SIZE_MAX) {
        print_sanitized(out, "  %-26s %4.0f%% %6.0f%%  %s", get_string(row, "label"),
                        100 * get_number(row, "mean_share"), 100 * get_number(row, "share"), get_string(row, "name"));
        if (*get_string(row, "unit"))
            print_sanitized(out, ", %s of %s", format_rate(get_number(row, "giga_rate"), get_string(row, "unit")).text,
                            format_rate(get_number(row, "giga_peak"), get_string(row, "unit")).text);
        fputc('\n', out);
    }
}

static const char *const directions[] = {"read", "write"};

static void print_latency_stats(const char *name, const char *direction, const json_t *stats, FILE *out)
{
    if (!json_is_object(stats))
        return;
    print_sanitized(out, "  %-16s %-5s %9s", name, direction, format_size(get_number(stats, "bytes")).text);
    if (json_is_number(json_object_get(stats, "hit_rate")))
        fprintf(out, " %4.0f%%", 100 * get_number(stats, "hit_rate"));
    else
        fprintf(out, " %5s", "-");
    static const char *const keys[] = {"p50_ns", "p90_ns", "p99_ns", "max_ns"};
    for (size_t i = 0; i < NW_LENGTH(keys); i++)
        fprintf(out, " %9s", format_duration(get_number(stats, keys[i])).text);
    fputc('\n', out);
}

static void print_buffers_title(const json_t *buffers, FILE *out)
{
    if (json_array_size(buffers))
        fprintf(out, "\n%-24s %9s %5s %9s %9s %9s %9s\n", "Buffers and latency", "moved", "hits", "p50", "p90", "p99",
                "max");
}

static void print_slowest_txns(const json_t *rows, FILE *out)
{
    const json_t *row;
    if (json_array_size(rows))
        fputs("\nSlowest transactions, for wave --follow\n", out);
    EACH_ROW (row, rows, MAX_ROWS) {
        print_sanitized(out, "  %9s  %s  %s, %s in %s  %s", format_duration(get_number(row, "total_ns")).text,
                        get_string(row, "id"), get_string(row, "op"),
                        format_duration(get_number(row, "longest_stage_ns")).text, get_string(row, "longest_stage"),
                        get_string(row, "where"));
        fputc('\n', out);
    }
}

void explain_print_run(const json_t *run, FILE *out)
{
    const json_t *settings = json_object_get(run, "settings"), *row;
    const json_t *first = json_array_get(json_object_get(run, "advice"), 0);
    bool repeats = json_equal(json_object_get(first, "finding"), json_object_get(run, "answer"));
    print_paragraph(out, "", "%s on %s %s %s. %s", get_string(settings, "input"), get_string(settings, "chip"),
                    format_ending(run), format_duration(get_number(run, "time_ns")).text,
                    repeats ? "" : get_string(run, "answer"));
    if (json_object_get(run, "note"))
        print_paragraph(out, "", "%s", get_string(run, "note"));
    print_all_advice(run, out);
    if (repeats) {
        const json_t *roofline = json_object_get(run, "roofline");
        fputc('\n', out);
        if (*get_string(roofline, "verdict"))
            print_paragraph(out, "", "%s", get_string(roofline, "verdict"));
        print_limit("Busiest resource:", json_object_get(run, "limit"), out);
    }
    print_path(run, out);
    print_pipes(json_object_get(run, "pipes"), out);
    print_resources(run, out);
    print_buffers_title(json_object_get(run, "buffers"), out);
    EACH_ROW (row, json_object_get(run, "buffers"), MAX_ROWS)
        for (size_t i = 0; i < NW_LENGTH(directions); i++)
            print_latency_stats(get_string(row, "name"), directions[i], json_object_get(row, directions[i]), out);
    print_slowest_txns(json_object_get(run, "slowest_transactions"), out);
}

static void print_title(const char *title, bool *printed, FILE *out)
{
    if (!*printed)
        fprintf(out, "\n%s\n  %9s %9s %10s\n", title, "before", "after", "change");
    *printed = true;
}

static void print_time_changes(const char *title, const json_t *rows, double total, FILE *out)
{
    const json_t *row;
    bool printed = false;
    EACH_ROW (row, rows, MAX_ROWS) {
        double change = get_number(row, "change");
        if (fabs(change) <= MIN_PRINTED_SHARE * total)
            break;
        print_title(title, &printed, out);
        char signed_time[sizeof(struct view_text) + 1];
        snprintf(signed_time, sizeof(signed_time), "%s%s", change > 0 ? "+" : "", format_duration(change).text);
        fprintf(out, "  %9s %9s %10s  ", format_duration(get_number(row, "before")).text,
                format_duration(get_number(row, "after")).text, signed_time);
        if (json_object_get(row, "cause"))
            print_sanitized(out, "%s", format_cause(row).text);
        else
            print_line_name(row, out);
        fputc('\n', out);
    }
}

static void print_share_changes(const char *title, const json_t *rows, FILE *out)
{
    const json_t *row;
    bool printed = false;
    EACH_ROW (row, rows, MAX_ROWS) {
        if (fabs(get_number(row, "change")) < 4 * MIN_PRINTED_SHARE)
            break;
        print_title(title, &printed, out);
        print_sanitized(out, "  %8.0f%% %8.0f%% %+10.0f  %s%s%s%s", 100 * get_number(row, "before"),
                        100 * get_number(row, "after"), 100 * get_number(row, "change"), get_string(row, "label"),
                        get_string(row, "core_kind"), *get_string(row, "pipe") ? " " : "", get_string(row, "pipe"));
        fputc('\n', out);
    }
}

/* Returns a string that the caller frees. The plugins setting is an array. */
static char *format_setting(const json_t *row, const char *key)
{
    const json_t *value = json_object_get(row, key);
    if (json_is_array(value))
        return json_dumps(value, 0);
    return nw_format("%s", json_is_string(value) ? json_string_value(value) : "the default");
}

static void print_setting(const json_t *row, FILE *out)
{
    char *before = format_setting(row, "before"), *after = format_setting(row, "after");
    print_paragraph(out, "  ", "%s: %s -> %s", get_string(row, "name"), before, after);
    free(before);
    free(after);
}

void explain_print_changes(const json_t *changes, FILE *out)
{
    const json_t *before = json_object_get(changes, "before"), *after = json_object_get(changes, "after"), *row;
    print_paragraph(out, "", "%s", get_string(changes, "answer"));
    for (int second = 0; second < 2; second++)
        if (strcmp(format_ending(second ? after : before), "took") != 0 ||
            !strcmp(get_string(second ? after : before, "status"), "failed"))
            print_paragraph(out, "", "Beware: the %s run's status is %s.", second ? "second" : "first",
                            get_string(second ? after : before, "status"));
    EACH_ROW (row, json_object_get(changes, "settings"), SIZE_MAX)
        print_setting(row, out);
    EACH_ROW (row, json_object_get(changes, "advice_gone"), MAX_ADVICE)
        print_paragraph(out, "  Gone: ", "%s", get_string(row, "finding"));
    fputc('\n', out);
    print_limit("Busiest resource before:", json_object_get(before, "limit"), out);
    print_limit("Busiest resource after:", json_object_get(after, "limit"), out);

    double total = fabs(get_number(changes, "change_ns"));
    print_time_changes("Critical path by cause", json_object_get(changes, "by_cause"), total, out);
    print_time_changes("Critical path by line", json_object_get(changes, "by_line"), total, out);
    print_share_changes("Pipes busy", json_object_get(changes, "pipes"), out);
    print_share_changes("Share of peak, of the hottest", json_object_get(changes, "resources"), out);
    print_buffers_title(json_object_get(changes, "buffers"), out);
    EACH_ROW (row, json_object_get(changes, "buffers"), MAX_ROWS) {
        for (size_t i = 0; i < NW_LENGTH(directions); i++) {
            print_latency_stats(get_string(row, "name"), directions[i],
                                json_object_get(json_object_get(row, "before"), directions[i]), out);
            print_latency_stats("  after", directions[i], json_object_get(json_object_get(row, "after"), directions[i]),
                                out);
        }
    }
    print_all_advice(after, out);
}
