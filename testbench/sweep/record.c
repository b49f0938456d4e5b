#include "testbench/sweep/record.h"
#include "testbench/frontends/dispatch/dispatch.h"

#include <signal.h>
#include <string.h>

static json_t *create_status_record(const char *status, const char *message)
{
    return json_pack("{s{ss so}}", "run", "status", status, "message", json_create_sanitized_string(message));
}

static json_t *create_timeout_record(void)
{
    return create_status_record("timeout", "the run exceeded --timeout");
}

json_t *record_create_interrupted(void)
{
    return create_status_record("interrupted", "");
}

json_t *record_create_missing(void)
{
    return create_status_record("missing", "no shard has completed this point");
}

json_t *record_create_crashed(const struct job_result *result)
{
    if (result->timed_out)
        return create_timeout_record();
    sigset_t stop_signals = nw_get_stop_signals();
    if (result->signal && sigismember(&stop_signals, result->signal))
        return record_create_interrupted();
    return result->signal ? create_status_record("killed", strsignal(result->signal))
                          : create_status_record("fault", "the worker exited without a report");
}

/* "file:line: kind: message", or null. */
static json_t *format_first_error(const json_t *summary)
{
    size_t index;
    json_t *finding;
    json_array_foreach (json_object_get(summary, "findings"), index, finding) {
        if (strcmp(json_string_value(json_object_get(finding, "severity")), "error") != 0)
            continue;
        const char *where = json_string_value(json_array_get(json_object_get(finding, "where"), 0));
        return json_sprintf("%s%s%s: %s", where ? where : "", where ? ": " : "",
                            json_string_value(json_object_get(finding, "kind")),
                            json_string_value(json_object_get(finding, "message")));
    }
    return nullptr;
}

/* A scenario that simulates only part of its work reports the cost of the whole, by which points must be compared. */
static void apply_extrapolation(json_t *record)
{
    const json_t *results = json_object_get(record, "results");
    json_t *time = json_object_get(results, "extrapolated_time_ns");
    json_t *energy = json_object_get(results, "extrapolated_energy_j");
    if (json_is_number(time))
        json_object_set(json_object_get(record, "run"), "time_ns", time);
    if (json_is_number(energy))
        json_object_set_new(record, "energy_j", json_pack("{sO}", "total", energy));
}

static json_t *create_summary_record(const json_t *summary)
{
    static const char *const groups[] = {"results", "stats", "read_stages_ns", "energy_j"};
    static const char *const run_keys[] = {"status", "time_ns", "transactions"};
    json_t *record = json_pack("{s{so*}}", "run", "message", format_first_error(summary));
    for (size_t i = 0; i < NW_LENGTH(run_keys); i++)
        json_object_set(json_object_get(record, "run"), run_keys[i], json_object_get(summary, run_keys[i]));
    for (size_t i = 0; i < NW_LENGTH(groups); i++)
        json_object_set(record, groups[i], json_object_get(summary, groups[i]));
    apply_extrapolation(record);
    return record;
}

json_t *record_simulate(const struct run_options *options)
{
    struct run_outcome outcome = run_input(options);
    json_t *record;
    if (outcome.exit_status == EXIT_BAD_INPUT || outcome.exit_status == EXIT_NOT_WRITTEN)
        record =
            create_status_record(outcome.exit_status == EXIT_BAD_INPUT ? "bad_input" : "fault", outcome.error.text);
    else if (outcome.exit_status == EXIT_INTERRUPTED)
        record = record_create_interrupted();
    else
        record = outcome.timed_out ? create_timeout_record() : create_summary_record(outcome.summary);
    json_decref(outcome.summary);
    return record;
}

const char *record_get_status(const json_t *record)
{
    return json_string_value(json_object_get(json_object_get(record, "run"), "status"));
}

bool record_is_final(const json_t *record)
{
    return record_get_exit_status(record) != EXIT_NOT_WRITTEN && strcmp(record_get_status(record), "timeout") != 0;
}

/* Never returns EXIT_BAD_INPUT, which guarantees that nothing was written. */
enum exit_status record_get_exit_status(const json_t *record)
{
    static const struct {
        const char *status;
        enum exit_status exit;
    } exit_statuses[] = {
        {"ok", EXIT_OK},       {"failed", EXIT_FAILED}, {"bad_input", EXIT_FAILED},
        {"stuck", EXIT_STUCK}, {"limit", EXIT_STUCK},   {"timeout", EXIT_STUCK},
    };
    for (size_t i = 0; i < NW_LENGTH(exit_statuses); i++)
        if (!strcmp(record_get_status(record), exit_statuses[i].status))
            return exit_statuses[i].exit;
    return EXIT_NOT_WRITTEN;
}
