#include "testbench/frontends/dispatch/dispatch.h"

#include "testbench/frontends/ascendc/program.h"
#include "testbench/frontends/lua/scenario.h"

struct run_outcome run_input(const struct run_options *options)
{
    const struct ascendc_options *ascendc = &options->ascendc;
    struct run_outcome outcome = {.exit_status = EXIT_BAD_INPUT};
    if (is_ascendc_input(options->input))
        return run_ascendc(options);
    if (!ascendc->include_directories.count && !ascendc->arguments.count && !ascendc->skips_auto_sync)
        return run_scenario(options);
    nw_fail(&outcome.error, "%s is a Lua scenario, so it takes no -I, --cce-auto-sync or arguments after --",
            options->input);
    return outcome;
}
