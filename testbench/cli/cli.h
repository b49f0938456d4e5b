/* The command line: commands, options and parsed arguments. */
#pragma once

#include "testbench/session/plugins.h"
#include "testbench/session/run.h"
#include "testbench/sweep/shard.h"

/* In the order in which --help lists them. */
enum option_id {
    OPTION_VARY,
    OPTION_POINTS,
    OPTION_SENSITIVITY,
    OPTION_SEEDS,
    OPTION_MINIMIZE,
    OPTION_MAXIMIZE,
    OPTION_BASELINE,
    OPTION_RERUN,
    OPTION_JOBS,
    OPTION_RESTART,
    OPTION_SHARD,
    OPTION_MERGE,
    OPTION_SLURM,
    OPTION_TASKS,
    OPTION_SBATCH,
    OPTION_CHIP,
    OPTION_PLUGIN,
    OPTION_SET,
    OPTION_DEFINE,
    OPTION_INCLUDE,
    OPTION_AUTO_SYNC,
    OPTION_ENABLE_SIMT,
    OPTION_OUT,
    OPTION_JSON,
    OPTION_TRACE,
    OPTION_NO_TRACE,
    OPTION_TRACE_DETAIL,
    OPTION_VCD,
    OPTION_TRACE_FROM,
    OPTION_TRACE_TO,
    OPTION_TRACE_ONLY,
    OPTION_NO_CHECK,
    OPTION_FAST,
    OPTION_DRAM_TRACE,
    OPTION_MAX_TIME,
    OPTION_TIMEOUT,
    OPTION_SHUFFLE,
    OPTION_SEED,
    OPTION_OUTPUT,
    OPTION_SAVE_FILE,
    OPTION_FOLLOW,
    OPTION_FROM,
    OPTION_TO,
    OPTION_ONLY,
    OPTION_SALVAGE,
    OPTION_FLAT,
    OPTION_DOT,
    OPTION_UNFOLD,
    OPTION_PARAMS,
    OPTION_REFERENCE,
    OPTION_HELP,
    OPTION_COUNT
};

struct option_spec {
    const char *name;
    const char *value; /* the placeholder in the help; null for a flag */
    const char *help;
    char letter;
};

extern const struct option_spec options[OPTION_COUNT];

#define OPTION_BIT(option) (UINT64_C(1) << OPTION_##option)

struct parsed_option {
    enum option_id id;
    const char *argument, *value; /* `argument` is normalized to "--name=value"; `value` may be null */
};

struct arguments {
    const char *operand, *second_operand;
    uint64_t option_mask;                    /* OPTION_BIT() of each option that was given */
    const char *option_values[OPTION_COUNT]; /* the last value of each option, or null */
    struct run_options run;                  /* also holds --chip and --set for commands that do not simulate */
    struct plugins plugins;
    struct nw_overrides varied;
    uint64_t job_count, task_count, seed_count, rerun_count; /* 0 if not given */
    struct shard shard;
    NW_VEC(struct parsed_option) parsed_options;
    nw_time from, to;
    struct nw_arena arena;
};

static inline bool has_option(const struct arguments *arguments, enum option_id option)
{
    return arguments->option_mask >> option & 1;
}

struct command {
    const char *name;
    const char *operand; /* the operand's placeholder, then an optional second one in brackets; null for none */
    const char *help;
    uint64_t accepted_options, required_options; /* OPTION_BIT() masks */
    enum exit_status (*execute)(const struct arguments *arguments);
};

static inline bool command_accepts_option(const struct command *command, enum option_id id)
{
    return (command->accepted_options | OPTION_BIT(HELP)) >> id & 1;
}

/* argv[0] is the command's name. Release `arguments` even on failure. */
[[nodiscard]] bool arguments_parse(struct arguments *arguments, const struct command *command, int argc, char **argv,
                                   struct nw_error *error);
void arguments_release(struct arguments *arguments);
void command_print_help(const struct command *command, FILE *stream);

/* `commands` ends with a zeroed entry. */
void usage_print(const struct command *commands, FILE *stream);
void man_page_print(const struct command *commands);
void print_completions(const struct command *commands, int count, char **words);

/* Prints "npuwave: MESSAGE" on standard error, and returns `status`. */
enum exit_status print_error(enum exit_status status, const char *format, ...) NW_PRINTF(2);
#define IDLE_RUN_WARNING "launched no task and reported no result"
void print_json(const json_t *value);
/* The trace path of `run`, an output directory or a trace file; null if there is none. The caller frees it. */
char *find_trace(const char *run, struct nw_error *error);

/* Commands print to stdout unchecked: main checks it once, at the end. */
enum exit_status command_describe(const struct arguments *arguments);
enum exit_status command_explain(const struct arguments *arguments);
enum exit_status command_list(const struct arguments *arguments);
enum exit_status command_netlist(const struct arguments *arguments);
enum exit_status command_replay(const struct arguments *arguments);
enum exit_status command_report(const struct arguments *arguments);
enum exit_status command_run(const struct arguments *arguments);
enum exit_status command_sweep(const struct arguments *arguments);
enum exit_status command_wave(const struct arguments *arguments);
