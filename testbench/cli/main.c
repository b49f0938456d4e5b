#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/cli/cli.h"
#include "testbench/frontends/ascendc/driver.h"
#include "testbench/session/data_paths.h"

#define RUN_OPTIONS                                                                                                  \
    (OPTION_BIT(CHIP) | OPTION_BIT(SET) | OPTION_BIT(OUT) | OPTION_BIT(JSON) | OPTION_BIT(NO_TRACE) |                \
     OPTION_BIT(TRACE_DETAIL) | OPTION_BIT(VCD) | OPTION_BIT(MAX_TIME) | OPTION_BIT(TIMEOUT) | OPTION_BIT(SHUFFLE) | \
     OPTION_BIT(PLUGIN) | OPTION_BIT(SEED))
#define PROGRAM_OPTIONS                                                                                           \
    (OPTION_BIT(NO_CHECK) | OPTION_BIT(FAST) | OPTION_BIT(DEFINE) | OPTION_BIT(INCLUDE) | OPTION_BIT(AUTO_SYNC) | \
     OPTION_BIT(ENABLE_SIMT))

#define SINGLE_RUN_OPTIONS \
    (OPTION_BIT(DRAM_TRACE) | OPTION_BIT(TRACE_FROM) | OPTION_BIT(TRACE_TO) | OPTION_BIT(TRACE_ONLY))

static const struct command commands[] = {
    {"run", "SCENARIO", "Simulate a .lua or Ascend C file, or a shipped scenario.",
     RUN_OPTIONS | SINGLE_RUN_OPTIONS | PROGRAM_OPTIONS, 0, command_run},

    {"replay", "FILE", "Simulate a DRAMsim3 or Ramulator trace.", RUN_OPTIONS | SINGLE_RUN_OPTIONS, 0, command_replay},

    {"sweep", "SCENARIO", "Run each combination of values, in parallel, into results.csv.",
     RUN_OPTIONS | OPTION_BIT(VARY) | OPTION_BIT(POINTS) | OPTION_BIT(JOBS) | OPTION_BIT(RESTART) | OPTION_BIT(TRACE) |
         OPTION_BIT(SENSITIVITY) | OPTION_BIT(ONLY) | OPTION_BIT(SHARD) | OPTION_BIT(MERGE) | OPTION_BIT(SLURM) |
         OPTION_BIT(TASKS) | OPTION_BIT(SBATCH) | OPTION_BIT(SEEDS) | OPTION_BIT(MINIMIZE) | OPTION_BIT(MAXIMIZE) |
         OPTION_BIT(BASELINE) | OPTION_BIT(RERUN) | PROGRAM_OPTIONS,
     0, command_sweep},

    {"wave", "RUN", "Export a trace as .vcd[.gz], .fst, .json[.gz] (Perfetto) or .csv[.gz].",
     OPTION_BIT(OUTPUT) | OPTION_BIT(SAVE_FILE) | OPTION_BIT(FROM) | OPTION_BIT(TO) | OPTION_BIT(ONLY) |
         OPTION_BIT(SALVAGE) | OPTION_BIT(FOLLOW),
     OPTION_BIT(OUTPUT), command_wave},

    {"explain", "RUN [OTHER]", "Analyze a run's time and suggest changes, or compare two runs.", OPTION_BIT(JSON), 0,
     command_explain},

    {"report", "DIR", "Render a run or a sweep as one HTML page, by default DIR/report.html.", OPTION_BIT(OUTPUT), 0,
     command_report},

    {"netlist", "CHIP", "Check a netlist file, or a shipped chip by name.",
     OPTION_BIT(PLUGIN) | OPTION_BIT(SET) | OPTION_BIT(FLAT) | OPTION_BIT(DOT) | OPTION_BIT(UNFOLD) |
         OPTION_BIT(PARAMS),
     0, command_netlist},

    {"list", nullptr, "List the chips, scenarios and module classes.", OPTION_BIT(PLUGIN) | OPTION_BIT(REFERENCE), 0,
     command_list},

    {"describe", "NAME", "Show the parameters of a chip, scenario or module class.", OPTION_BIT(PLUGIN), 0,
     command_describe},

    {},
};

static enum exit_status execute_command(const struct command *command, int argc, char **argv)
{
    struct arguments arguments;
    struct nw_error error = {};
    enum exit_status status = EXIT_OK;
    if (!arguments_parse(&arguments, command, argc, argv, &error))
        status = print_error(EXIT_BAD_INPUT, "%s\nTry 'npuwave %s --help'.", error.text, command->name);
    else if (has_option(&arguments, OPTION_HELP))
        command_print_help(command, stdout);
    else
        status = command->execute(&arguments);
    arguments_release(&arguments);
    return status;
}

/* The options that the CMake package uses. argv[0] is the option. */
static enum exit_status serve_cmake(int argc, char **argv)
{
    struct nw_error error = {};
    if (!strcmp(argv[0], "--ascendc-directory")) {
        char *directory = data_get_path(ASCENDC_DIRECTORY);
        puts(directory);
        free(directory);
        return EXIT_OK;
    }
    auto run_command = !strcmp(argv[0], "--ascendc-link") ? run_link_command : run_compile_command;
    return run_command(argc - 1, argv + 1, &error) ? EXIT_OK : print_error(EXIT_BAD_INPUT, "%s", error.text);
}

/* argv[0] is the first argument. */
static enum exit_status dispatch_command(int argc, char **argv)
{
    if (argc < 1) {
        usage_print(commands, stderr);
        return EXIT_BAD_INPUT;
    }
    if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help")) {
        usage_print(commands, stdout);
        return EXIT_OK;
    }
    if (!strcmp(argv[0], "--version")) {
        puts("npuwave " NPUWAVE_VERSION);
        return EXIT_OK;
    }
    if (!strcmp(argv[0], "--man")) {
        man_page_print(commands);
        return EXIT_OK;
    }
    if (!strcmp(argv[0], "--complete")) {
        print_completions(commands, argc - 1, argv + 1);
        return EXIT_OK;
    }
    if (!strncmp(argv[0], "--ascendc-", strlen("--ascendc-")))
        return serve_cmake(argc, argv);
    struct nw_suggestion guess = {.input = argv[0]};
    NW_EACH_DECLARED (command, commands) {
        if (!strcmp(argv[0], command->name))
            return execute_command(command, argc, argv);
        nw_suggestion_add_candidate(&guess, command->name);
    }
    return print_error(EXIT_BAD_INPUT, "there is no command '%s'%s\nTry 'npuwave --help'.", argv[0], guess.hint);
}

int main(int argc, char **argv)
{
    /* A closed pipe or the file size limit then makes the write fail, which is reported. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    enum exit_status status = dispatch_command(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        status = print_error(EXIT_NOT_WRITTEN, "cannot write to standard output: %s", strerror(errno));
    return (int)status;
}
