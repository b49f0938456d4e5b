#include "testbench/output/summary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/output/columns.h"
#include "testbench/output/unvalidated.h"

static double get_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static const char *const time_units[] = {"ns", "us", "ms", "s", nullptr};
static const char *const energy_units[] = {"nJ", "uJ", "mJ", "J", nullptr};

static void print_sanitized(const char *text, FILE *stream)
{
    char *copy = nw_format("%s", text);
    fputs(blank_control_characters(copy), stream);
    free(copy);
}

static void print_json_string(const json_t *string, FILE *stream)
{
    print_sanitized(json_string_value(string), stream);
}

static void print_scaled_value(double value, const char *const *units, FILE *stream)
{
    for (; value >= 1000 && units[1]; units++)
        value /= 1000;
    fprintf(stream, "%.4g %s", value, *units);
}

static void print_traffic(const char *label, const char *const *classes, const json_t *summary, FILE *stream)
{
    static const char *const sizes[] = {"B", "kB", "MB", "GB", "TB", nullptr}, *const rates[] = {"GB/s", "TB/s",
                                                                                                 nullptr};
    static const char *const directions[][2] = {{"read", "read"}, {"write", "written"}};
    const json_t *stats = json_object_get(summary, "stats");
    for (size_t i = 0; i < NW_LENGTH(directions); i++) {
        double bytes = 0, ns = get_number(summary, "time_ns");
        for (const char *const *class = classes; *class; class++) {
            char name[64];
            snprintf(name, sizeof(name), "%s.%s_bytes", *class, directions[i][0]);
            bytes += get_number(stats, name);
        }
        if (bytes == 0 || ns == 0)
            continue;
        fprintf(stream, "  %-14s", label);
        print_scaled_value(bytes, sizes, stream);
        fprintf(stream, " %s at ", directions[i][1]);
        print_scaled_value(bytes / ns, rates, stream);
        fputc('\n', stream);
        label = "";
    }
}

/* A read of a sector that is already being fetched adds no DRAM traffic, so it counts as a hit. */
static void print_hit_rate(const json_t *stats, FILE *stream)
{
    double hits = get_number(stats, "l2.read_hits"), sectors = hits + get_number(stats, "l2.read_misses");
    double merged = get_number(stats, "l2.merged_misses");
    if (sectors == 0)
        return;
    fprintf(stream, "  %-14s%.1f%% of %.0f sectors read", "L2 hit rate", 100 * (hits + merged) / sectors, sectors);
    if (merged >= sectors / 1000)
        fprintf(stream, "; %.1f%% waited for another read's fetch", 100 * merged / sectors);
    fputc('\n', stream);
}

static void print_energy(const json_t *summary, FILE *stream)
{
    const json_t *energy = json_object_get(summary, "energy_j");
    double joules = get_number(energy, "total"), ns = get_number(summary, "time_ns");
    if (joules == 0 || ns == 0)
        return;
    fprintf(stream, "  %-14s", "energy");
    print_scaled_value(joules * 1e9, energy_units, stream);
    fprintf(stream, " at %.4g W; %.1f%% in DRAM\n", joules * 1e9 / ns, 100 * get_number(energy, "dram") / joules);
}

/* Otherwise the time and energy of the simulated part would read as those of the workload. */
static void print_extrapolation(const json_t *summary, FILE *stream)
{
    const json_t *results = json_object_get(summary, "results");
    double ns = get_number(results, "extrapolated_time_ns"), joules = get_number(results, "extrapolated_energy_j");
    if (ns <= get_number(summary, "time_ns"))
        return;
    fprintf(stream, "  %-14s", "extrapolated");
    print_scaled_value(ns, time_units, stream);
    if (joules > 0) {
        fputs(" and ", stream);
        print_scaled_value(joules * 1e9, energy_units, stream);
    }
    fputs(" for the whole workload; the lines above cover the simulated part\n", stream);
}

static void print_pipes(const json_t *summary, FILE *stream)
{
    const char *kind, *pipe;
    json_t *pipes, *utilization;
    json_object_foreach (json_object_get(summary, "pipes"), kind, pipes) {
        fprintf(stream, "  %s pipes busy", kind);
        json_object_foreach (pipes, pipe, utilization)
            fprintf(stream, "  %s %.1f%%", pipe, 100 * json_real_value(utilization));
        fputc('\n', stream);
    }
}

static void print_unvalidated(const json_t *summary, FILE *stream)
{
    json_t *phrases = unvalidated_collect(summary), *phrase;
    size_t index;
    json_array_foreach (phrases, index, phrase)
        fprintf(stream, "%s%s", index ? ", " : "  unvalidated   ", json_string_value(phrase));
    if (json_array_size(phrases))
        fputs(" (no published timing; see docs/accuracy.md)\n", stream);
    json_decref(phrases);
}

static void print_simt(const json_t *stats, FILE *stream)
{
    static const char *const stalls[] = {"global", "shared", "barrier", "fence", "dependency", "scheduler"};
    double issued = get_number(stats, "simt.warp_instructions"), global = get_number(stats, "simt_cache.accesses");
    double shared = get_number(stats, "simt.shared_accesses"), hits = get_number(stats, "simt_cache.hits");
    double loads = hits + get_number(stats, "simt_cache.misses"), cycles[NW_LENGTH(stalls)], total_cycles = issued;
    if (issued == 0)
        return;
    fprintf(stream, "\nSIMT\n  %-14s%.1f of 32, in %.0f warp instructions\n", "active lanes",
            get_number(stats, "simt.thread_instructions") / issued, issued);
    if (global > 0)
        fprintf(stream, "  %-14s%.2f lines an access; %.1f%% of loads hit the DCache\n", "global memory",
                get_number(stats, "simt_cache.requests") / global, loads > 0 ? 100 * hits / loads : 0);
    if (shared > 0)
        fprintf(stream, "  %-14s%.2f passes an access; %.0f for bank conflicts\n", "shared memory",
                1 + get_number(stats, "simt.conflict_passes") / shared, get_number(stats, "simt.conflict_passes"));
    if (get_number(stats, "simt.stack_accesses") > 0)
        fprintf(stream, "  %-14s%.0f of the global accesses; %.0f for spilled registers\n", "stack",
                get_number(stats, "simt.stack_accesses"), get_number(stats, "simt.spill_accesses"));
    for (size_t i = 0; i < NW_LENGTH(stalls); i++) {
        char name[64];
        snprintf(name, sizeof(name), "simt.%s_stalls", stalls[i]);
        total_cycles += cycles[i] = get_number(stats, name);
    }
    fprintf(stream, "  %-12s", "warps stall");
    for (size_t i = 0; i < NW_LENGTH(stalls); i++)
        if (cycles[i] > 0)
            fprintf(stream, "  %s %.1f%%", stalls[i], 100 * cycles[i] / total_cycles);
    fputc('\n', stream);
}

static void print_library_calls(const json_t *task, FILE *stream)
{
    const json_t *names = json_object_get(task, "library_calls");
    for (size_t index = 0; index < json_array_size(names); index++)
        fprintf(stream, "%s%s", index ? ", " : "  Timed with npuwave's instruction sequences, not the vendor's: ",
                json_string_value(json_array_get(names, index)));
    fputs(json_array_size(names) ? "\n" : "", stream);
}

/* A Lua task is named after its line, and gets no table. */
static void print_tasks(const json_t *summary, FILE *stream)
{
    constexpr size_t MAX_PRINTED_TASKS = 12;
    const json_t *tasks = json_object_get(summary, "tasks");
    for (size_t index = 0; index < json_array_size(tasks); index++) {
        json_t *task = json_array_get(tasks, index), *value;
        const char *name = json_string_value(json_object_get(task, "name")), *key;
        if (strchr(name, ':'))
            continue;
        if (index >= MAX_PRINTED_TASKS) {
            fprintf(stream, "\nsummary.json has %zu more tasks\n", json_array_size(tasks) - index);
            return;
        }
        fprintf(stream, "\nOp Name: %s   Block Num: %.0f   Task Duration(us): %.3f\n", name,
                get_number(task, "block_count"), get_number(task, "duration_ns") / 1000);
        for (const char *const *prefix = (const char *const[]){"aic_", "aiv_", nullptr}; *prefix; prefix++) {
            for (int row = 0; row < 2; row++) {
                int printed = 0;
                json_object_foreach (task, key, value) {
                    int length = (int)(strlen(key) - strlen("_ns"));
                    if (strncmp(key, *prefix, strlen(*prefix)) == 0)
                        printed += row ? fprintf(stream, "  %*.3f", length + (int)strlen("(us)"),
                                                 json_real_value(value) / 1000)
                                       : fprintf(stream, "  %.*s(us)", length, key);
                }
                fputs(printed ? "\n" : "", stream);
            }
        }
        print_library_calls(task, stream);
    }
}

static void print_stages(const json_t *summary, FILE *stream)
{
    constexpr int BAR_WIDTH = 40;
    json_t *stages = json_object_get(summary, "read_stages_ns"), *ns;
    double total = get_number(stages, "total");
    const char *stage;
    if (total == 0)
        return;
    fputs("\nA DMA read's mean time by stage\n", stream);
    json_object_foreach (stages, stage, ns) {
        int length = ns == json_object_get(stages, "total") ? 0 : (int)(BAR_WIDTH * json_real_value(ns) / total + 0.5);
        fprintf(stream, "  %-10s%9.1f ns%s%.*s\n", stage, json_real_value(ns), length ? "  " : "", length,
                "########################################");
    }
}

static void print_results(const json_t *summary, FILE *stream)
{
    json_t *results = json_object_get(summary, "results"), *value;
    const char *name;
    if (json_object_size(results))
        fputs("\nResults\n", stream);
    json_object_foreach (results, name, value) {
        fputs("  ", stream);
        print_sanitized(name, stream);
        fputs(" = ", stream);
        json_dumpf(value, stream, JSON_ENCODE_ANY | JSON_REAL_PRECISION(7));
        fputc('\n', stream);
    }
}

static void print_findings(const json_t *summary, FILE *stream)
{
    json_t *finding, *location;
    size_t i, j;
    json_array_foreach (json_object_get(summary, "findings"), i, finding) {
        fprintf(stream, "\n%s: %s: ", json_string_value(json_object_get(finding, "severity")),
                json_string_value(json_object_get(finding, "kind")));
        print_json_string(json_object_get(finding, "message"), stream);
        if (get_number(finding, "count") > 1)
            fprintf(stream, " (%.0f times)", get_number(finding, "count"));
        json_array_foreach (json_object_get(finding, "where"), j, location) {
            fputs("\n  at ", stream);
            print_json_string(location, stream);
        }
        fputc('\n', stream);
    }
}

void summary_print(const json_t *summary, FILE *stream)
{
    const json_t *settings = json_object_get(summary, "settings"), *stats = json_object_get(summary, "stats");
    print_json_string(json_object_get(settings, "input"), stream);
    fputs(" on ", stream);
    print_json_string(json_object_get(settings, "chip"), stream);
    fprintf(stream, ": %s\n  %-14s", json_string_value(json_object_get(summary, "status")), "time");
    print_scaled_value(get_number(summary, "time_ns"), time_units, stream);
    fprintf(stream, " (%.2f s on the host)\n  %-14s%.0f\n", get_number(json_object_get(summary, "host"), "wall_s"),
            "transactions", get_number(summary, "transactions"));
    print_traffic("DMA", (const char *const[]){"mte", "nddma", nullptr}, summary, stream);
    print_traffic("DRAM", (const char *const[]){"dram", nullptr}, summary, stream);
    print_hit_rate(stats, stream);
    print_energy(summary, stream);
    print_extrapolation(summary, stream);
    print_pipes(summary, stream);
    print_unvalidated(summary, stream);
    print_simt(stats, stream);
    print_stages(summary, stream);
    print_tasks(summary, stream);
    print_results(summary, stream);
    print_findings(summary, stream);
}

bool summary_write(const json_t *summary, const struct nw_output *output, struct nw_error *error)
{
    return json_dump_file(summary, output->temporary_path, JSON_INDENT(2) | JSON_REAL_PRECISION(15)) == 0 ||
           nw_fail(error, "cannot write %s: %s", output->path, strerror(errno));
}
