#include "traces/explain/explain.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "testbench/cli/cli.h"
#include "testbench/output/output_directory.h"

/* Returns null if there is none. Only a committed trace has a summary: one next to a temporary trace file belongs to
 * an earlier run. */
static json_t *read_summary(const struct trace *trace, struct nw_error *error)
{
    const char *name = basename(trace->path);
    char *path = nw_format("%.*s" SUMMARY_NAME, (int)(name - trace->path), trace->path);
    json_t *summary = nullptr;
    if (!trace->truncated && !strcmp(name, TRACE_NAME) && access(path, F_OK) == 0) {
        json_error_t parse_error;
        summary = json_load_file(path, 0, &parse_error);
        json_t *time = json_object_get(summary, "time_ns");
        if (!summary)
            nw_fail_at(error, (struct nw_location){path, parse_error.line > 0 ? parse_error.line : 0}, "%s",
                       parse_error.text);
        else if (!json_is_number(time) || json_number_value(time) < 0 ||
                 json_number_value(time) > nw_ns(trace->end + 1))
            nw_fail(error, "%s does not match the trace in the same directory", path);
    }
    free(path);
    return summary;
}

/* Returns null on bad input. */
static json_t *load_explanation(const char *run, struct nw_error *error)
{
    char *path = find_trace(run, error);
    struct trace *trace = path ? trace_open(path, error) : nullptr;
    free(path);
    if (!trace)
        return nullptr;
    if (trace_is_limited(trace_get_limits(trace)))
        nw_fail(error, "%s records only part of its run; run again without --trace-from, --trace-to and --trace-only",
                trace->path);
    json_t *summary = read_summary(trace, error);
    json_t *explanation = nw_has_error(error) || trace->corrupt_bytes ? nullptr : explain_run(trace, summary);
    if (trace->corrupt_bytes) {
        nw_fail(error, "%s", trace->corruption.text);
        json_decref(explanation);
        explanation = nullptr;
    }
    json_decref(summary);
    trace_close(trace);
    return explanation;
}

enum exit_status command_explain(const struct arguments *arguments)
{
    struct nw_error error = {};
    json_t *run = load_explanation(arguments->operand, &error);
    json_t *other = run && arguments->second_operand ? load_explanation(arguments->second_operand, &error) : nullptr;
    json_t *result = other ? explain_changes(run, other) : json_incref(run);
    if (nw_has_error(&error))
        print_error(EXIT_BAD_INPUT, "%s", error.text);
    else if (has_option(arguments, OPTION_JSON))
        print_json(result);
    else
        (other ? explain_print_changes : explain_print_run)(result, stdout);
    json_decref(result);
    json_decref(other);
    json_decref(run);
    return nw_has_error(&error) ? EXIT_BAD_INPUT : EXIT_OK;
}
