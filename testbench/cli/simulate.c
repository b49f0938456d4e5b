/* The commands that perform a single run. */
#include "testbench/cli/cli.h"
#include "testbench/frontends/dispatch/dispatch.h"
#include "testbench/output/summary.h"

static enum exit_status print_outcome(const struct arguments *arguments, struct run_outcome outcome)
{
    if (outcome.summary && has_option(arguments, OPTION_JSON))
        print_json(outcome.summary);
    else if (outcome.summary)
        summary_print(outcome.summary, stdout);
    json_decref(outcome.summary);
    return nw_has_error(&outcome.error) ? print_error(outcome.exit_status, "%s", outcome.error.text)
                                        : outcome.exit_status;
}

enum exit_status command_run(const struct arguments *arguments)
{
    struct run_outcome outcome = run_input(&arguments->run);
    if (outcome.exit_status == EXIT_OK &&
        is_idle_run(json_object_get(outcome.summary, "time_ns"), json_object_get(outcome.summary, "results")))
        print_error(EXIT_OK, "warning: %s " IDLE_RUN_WARNING, arguments->operand);
    return print_outcome(arguments, outcome);
}

enum exit_status command_replay(const struct arguments *arguments)
{
    return print_outcome(arguments, run_replay(&arguments->run));
}
