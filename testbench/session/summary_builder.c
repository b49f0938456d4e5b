#include "testbench/session/summary_builder.h"

#include <stdlib.h>
#include <string.h>

#include "model/base/host_clock.h"
#include "model/core/launcher/launcher.h"
#include "model/energy/energy.h"
#include "testbench/session/plugins.h"

json_t *summary_create_metadata(const struct run_options *options, const char *chip_name)
{
    json_t *set = json_object();
    NW_EACH (setting, &options->settings)
        json_object_set_new(set, setting->name, json_create_sanitized_string(setting->text));
    json_t *plugins = options->plugins && options->plugins->loaded.count ? json_array() : nullptr;
    if (plugins)
        NW_EACH (plugin, &options->plugins->loaded)
            json_array_append_new(plugins, json_create_sanitized_string(plugin->path));
    return json_pack("{s:s, s:{s:o, s:o, s:o, s:o*, s:o*, s:o*}}", "version", NPUWAVE_VERSION, "settings", "input",
                     json_create_sanitized_string(options->input), "chip", json_create_sanitized_string(chip_name),
                     "set", set, "plugins", plugins, "seed",
                     options->seed ? json_integer((json_int_t)options->seed) : nullptr, "fast",
                     options->fast ? json_true() : nullptr);
}

static const char *classify_outcome(const struct session *session, enum exit_status *exit)
{
    bool failed = false, stuck = false;
    NW_EACH (finding, &session->sim->findings) {
        failed |= nw_finding_get_severity(finding->kind) != NW_WARNING;
        stuck |= finding->kind == NW_DEADLOCK || finding->kind == NW_LIVELOCK;
    }
    if (session->stop == NW_INTERRUPTED)
        return *exit = EXIT_INTERRUPTED, "interrupted";
    if (session->stop == NW_TIME_LIMIT || session->stop == NW_TIMED_OUT)
        return *exit = EXIT_STUCK, "limit";
    if (stuck)
        return *exit = EXIT_STUCK, "stuck";
    return *exit = failed ? EXIT_FAILED : EXIT_OK, failed ? "failed" : "ok";
}

/* The lines of its calls, then the user's lines that led to those in a library. */
static json_t *collect_locations(const struct nw_sim *sim, const struct nw_finding *finding)
{
    struct nw_library_call first = nw_site_get_call(sim, finding->sites[0]),
                           second = nw_site_get_call(sim, finding->sites[1]);
    const nw_site sites[] = {first.line, second.line, first.user_line == second.line ? 0 : first.user_line,
                             second.user_line == first.line || second.user_line == first.user_line ? 0
                                                                                                   : second.user_line};
    json_t *locations = json_array();
    for (size_t i = 0; i < NW_LENGTH(sites); i++) {
        struct nw_location where = nw_site_get_location(sim, sites[i]);
        if (!where.file)
            continue;
        char *location = nw_format("%s:%d", where.file, where.line);
        json_array_append_new(locations, json_create_sanitized_string(location));
        free(location);
    }
    return locations;
}

static json_t *collect_findings(const struct nw_sim *sim)
{
    json_t *entries = json_array();
    NW_EACH (finding, &sim->findings) {
        json_t *locations = collect_locations(sim, finding);
        json_array_append_new(entries,
                              json_pack("{s:s, s:s, s:o, s:o, s:I}", "kind", nw_finding_get_name(finding->kind),
                                        "severity", nw_finding_get_severity(finding->kind) ? "error" : "warning",
                                        "where", locations, "message", json_create_sanitized_string(finding->message),
                                        "count", (json_int_t)finding->count));
    }
    return entries;
}

static json_t *collect_stats(struct nw_sim *sim, const struct plugins *plugins)
{
    json_t *totals = json_object();
    for (const struct nw_class *const *class = plugins_get_classes(plugins); *class; class++) {
        NW_VEC(struct nw_module *) instances = {};
        NW_EACH (module, &sim->modules)
            if ((*module)->class == *class)
                nw_push(&instances, *module);
        NW_EACH_DECLARED (stat, instances.count ? (*class)->stats : nullptr) {
            uint64_t total = 0;
            NW_EACH (module, &instances)
                total += nw_read_stat(*module, stat);
            char *name = nw_format("%s.%s", (*class)->name, stat->name);
            json_object_set_new(totals, name, json_integer((json_int_t)total));
            free(name);
        }
        free(instances.at);
    }
    return totals;
}

static json_t *compute_read_stage_means(const struct transaction_totals *totals)
{
    json_t *means = json_object();
    double reads = 1000.0 * (double)nw_max(totals->dma_reads, 1);
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        json_object_set_new(means, mem_stage_names[stage],
                            json_real((double)(totals->entered[stage + 1] - totals->entered[stage]) / reads));
    json_object_set_new(means, "total", json_real((double)(totals->entered[STAGE_COUNT] - totals->entered[0]) / reads));
    return means;
}

/* For each core kind, the busy fraction of each pipe, averaged over the cores that ran. */
static json_t *compute_pipe_utilization(const struct session *session)
{
    json_t *kinds = json_object();
    const struct launcher *launcher = launcher_find_instance(session->sim);
    for (enum core_kind kind = 0; launcher && session->end && kind < CORE_KIND_COUNT; kind++) {
        json_t *pipes = json_object();
        for (enum pipe_id pipe = 0; pipe < PIPE_ALL; pipe++) {
            double busy;
            if (launcher_compute_mean_busy_time(launcher, kind, pipe, &busy))
                json_object_set_new(pipes, pipe_names[pipe], json_real(busy / (double)session->end));
        }
        if (json_object_size(pipes))
            json_object_set(kinds, core_kind_names[kind], pipes);
        json_decref(pipes);
    }
    return kinds;
}

/* getrusage would include the peak from before exec, which is the parent's memory. */
static json_int_t read_peak_rss_bytes(void)
{
    static const char label[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return 0;
    json_int_t kibibytes = 0;
    for (char line[256]; !kibibytes && fgets(line, sizeof(line), status);)
        if (!strncmp(line, label, strlen(label)))
            kibibytes = strtoll(line + strlen(label), nullptr, 10);
    fclose(status);
    return kibibytes * 1024;
}

static json_t *collect_host_usage(const struct session *session)
{
    return json_pack("{s:f, s:f, s:I, s:I}", "wall_s",
                     nw_read_clock_seconds(CLOCK_MONOTONIC) - session->start_time.wall_s, "cpu_s",
                     nw_read_clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - session->start_time.cpu_s, "events",
                     (json_int_t)session->sim->event_count, "peak_rss_bytes", read_peak_rss_bytes());
}

json_t *summary_create(const struct session *session, enum exit_status *exit)
{
    json_t *summary = summary_create_metadata(session->options, session->chip_name);
    json_object_set_new(summary, "status", json_string(classify_outcome(session, exit)));
    json_object_set_new(summary, "time_ns", json_real(nw_ns(session->end)));
    json_object_set_new(summary, "transactions", json_integer((json_int_t)session->totals.transactions));
    json_object_set(summary, "results", session->results);
    json_object_set_new(summary, "findings", collect_findings(session->sim));
    json_object_set_new(summary, "tasks", task_profiles_to_json(session->tasks));
    json_object_set_new(summary, "pipes", compute_pipe_utilization(session));
    json_object_set_new(summary, "read_stages_ns", compute_read_stage_means(&session->totals));
    json_object_set_new(summary, "energy_j", energy_collect(session->sim, session->end));
    json_object_set_new(summary, "stats", collect_stats(session->sim, session->options->plugins));
    if (json_object_size(session->saved_sizes))
        json_object_set(summary, "saved", session->saved_sizes);
    json_object_set_new(summary, "host", collect_host_usage(session));
    return summary;
}
