/* The options of all commands: their help texts and parsers. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "testbench/cli/cli.h"
#include "testbench/sweep/grid.h"

const struct option_spec options[OPTION_COUNT] = {
    [OPTION_VARY] = {"vary", "NAME=VALUES", "a,b,c, lo:hi:step or lo:hi:x2; repeatable, and the last changes fastest"},
    [OPTION_POINTS] = {"points", "FILE", "a CSV file with a row of names, then a row of values for each point"},
    [OPTION_SENSITIVITY] = {"sensitivity", nullptr,
                            "perturb each latency and depth separately, and rank them by effect"},
    [OPTION_SEEDS] = {"seeds", "N", "average each point over N seeds (default: 1, or 8 with --sensitivity)"},
    [OPTION_MINIMIZE] = {"minimize", "COLUMN", "an objective (default: time_ns); two or more give a Pareto front"},
    [OPTION_MAXIMIZE] = {"maximize", "COLUMN", "an objective for which more is better; repeatable too"},
    [OPTION_BASELINE] = {"baseline", "ROW",
                         "add each point's speedup over this row, given by name or by number from 1"},
    [OPTION_RERUN] = {"rerun", "N", "with --fast, run the N best points again in the detailed model"},
    [OPTION_JOBS] = {"jobs", "N", "points to run at once (default: one for each processor)", 'j'},
    [OPTION_RESTART] = {"restart", nullptr, "discard the points in the output directory instead of resuming"},
    [OPTION_SHARD] = {"shard", "I/N", "run only the Ith of N shards of the points, counting from 1"},
    [OPTION_MERGE] = {"merge", nullptr, "run nothing; make results.csv from the shards in the output directory"},
    [OPTION_SLURM] = {"slurm", nullptr, "run the points as a Slurm job array, wait, and merge"},
    [OPTION_TASKS] = {"tasks", "N", "the size of that array (default: 64); each task runs -j points at once"},
    [OPTION_SBATCH] = {"sbatch", "OPTION", "pass this to sbatch, such as --time=10; repeatable"},
    [OPTION_CHIP] = {"chip", "NAME_OR_FILE", "the netlist to simulate"},
    [OPTION_PLUGIN] = {"plugin", "FILE", "load a shared object with module classes of your own; repeatable"},
    [OPTION_SET] = {"set", "NAME=VALUE", "set a param(), a class.param or an instance.path.param; repeatable"},
    [OPTION_DEFINE] = {"define", "NAME=VALUE", "define a macro of an Ascend C file, as --set define.NAME does", 'D'},
    [OPTION_INCLUDE] = {"include", "DIR", "search this directory for an Ascend C file's headers; repeatable", 'I'},
    [OPTION_AUTO_SYNC] = {"cce-auto-sync", "MODE",
                          "on (the default) or off: insert the syncs that the vendor's compiler does"},
    [OPTION_ENABLE_SIMT] = {"enable-simt", nullptr, "compile an Ascend C file's kernels as SIMT code"},
    [OPTION_OUT] = {"out", "DIR", "the output directory (default: npuwave-out/ and the input's name)"},
    [OPTION_JSON] = {"json", nullptr, "print only JSON"},
    [OPTION_TRACE] = {"trace", nullptr, "give each point a directory with its trace and summary"},
    [OPTION_NO_TRACE] = {"no-trace", nullptr, "record no trace"},
    [OPTION_TRACE_DETAIL] = {"trace-detail", nullptr, "also record every hop, DRAM command and block's own signals"},
    [OPTION_VCD] = {"vcd", nullptr, "trace in detail, and write wave.vcd.gz and a GTKWave save file"},
    [OPTION_TRACE_FROM] = {"trace-from", "TIME", "record nothing before this simulated time, such as 3us"},
    [OPTION_TRACE_TO] = {"trace-to", "TIME", "record nothing after this time"},
    [OPTION_TRACE_ONLY] = {"trace-only", "GLOB", "record only the modules or scopes that match, such as block0"},
    [OPTION_NO_CHECK] = {"no-check", nullptr, "look for no races, stale reads, false sharing or livelock"},
    [OPTION_FAST] = {"fast", nullptr, "time copies to and from GM loosely: the same values, in a fraction of the time"},
    [OPTION_DRAM_TRACE] = {"dram-trace", "FILE", "write the DRAM requests in DRAMsim3's format"},
    [OPTION_MAX_TIME] = {"max-time", "TIME", "stop at this simulated time, such as 50us"},
    [OPTION_TIMEOUT] = {"timeout", "SECONDS", "stop a run after this much wall time"},
    [OPTION_SHUFFLE] = {"shuffle", "SEED", "step modules in another order; no result may change"},
    [OPTION_SEED] = {"seed", "N", "select the address hash and the DRAM refresh phase (default: 0)"},
    [OPTION_OUTPUT] = {"output", "FILE", "the file to write; its extension names the format", 'o'},
    [OPTION_SAVE_FILE] = {"save-file", "FILE", "with a waveform, also write this GTKWave save file"},
    [OPTION_FOLLOW] = {"follow", "SENDER#ID", "write a save file that shows this transaction's whole path"},
    [OPTION_FROM] = {"from", "TIME", "omit events before this time, such as 2us"},
    [OPTION_TO] = {"to", "TIME", "omit events after this time"},
    [OPTION_ONLY] = {"only", "GLOB", "keep the modules, or the perturbed parameters, that match, such as 'block0.*'"},
    [OPTION_SALVAGE] = {"salvage", nullptr, "export the intact blocks of a corrupt trace"},
    [OPTION_FLAT] = {"flat", nullptr, "print it expanded, as a file that loads back"},
    [OPTION_DOT] = {"dot", nullptr, "draw it for Graphviz, with repeated blocks folded"},
    [OPTION_UNFOLD] = {"unfold", nullptr, "with --dot, draw every instance and link"},
    [OPTION_PARAMS] = {"params", nullptr, "list every value with its source"},
    [OPTION_REFERENCE] = {"reference", nullptr, "print every module class in full, as Markdown"},
    [OPTION_HELP] = {"help", nullptr, "show this text", 'h'},
};

static const struct {
    uint64_t excluded, required;
} option_constraints[OPTION_COUNT] = {
    [OPTION_SENSITIVITY] = {.excluded = OPTION_BIT(VARY) | OPTION_BIT(POINTS) | OPTION_BIT(TRACE) |
                                        OPTION_BIT(TRACE_DETAIL) | OPTION_BIT(VCD) | OPTION_BIT(MINIMIZE) |
                                        OPTION_BIT(MAXIMIZE) | OPTION_BIT(BASELINE)},
    [OPTION_FAST] = {.excluded = OPTION_BIT(DRAM_TRACE) | OPTION_BIT(SHUFFLE)},
    [OPTION_RERUN] = {.excluded = OPTION_BIT(SENSITIVITY), .required = OPTION_BIT(FAST)},
    [OPTION_UNFOLD] = {.required = OPTION_BIT(DOT)},
    [OPTION_SHARD] = {.excluded = OPTION_BIT(MERGE) | OPTION_BIT(SLURM) | OPTION_BIT(RESTART) | OPTION_BIT(JSON)},
    [OPTION_MERGE] = {.excluded = OPTION_BIT(SLURM) | OPTION_BIT(RESTART)},
    [OPTION_TASKS] = {.required = OPTION_BIT(SLURM)},
    [OPTION_SBATCH] = {.required = OPTION_BIT(SLURM)},
    [OPTION_NO_TRACE] = {.excluded = OPTION_BIT(TRACE_FROM) | OPTION_BIT(TRACE_TO) | OPTION_BIT(TRACE_ONLY) |
                                     OPTION_BIT(TRACE) | OPTION_BIT(TRACE_DETAIL) | OPTION_BIT(VCD)},
};

/* getopt_long identifies an option by its letter, or else by a code above all letters. */
constexpr int FIRST_LONG_OPTION_CODE = 256;
constexpr int MAX_SEED_COUNT = 1000;
constexpr int MAX_FIRST_SEED = 60000; /* with MAX_SEED_COUNT, fits in nw_netlist.seed */
constexpr int MAX_JOBS = 512;
constexpr int MAX_SHARDS = 100000;

static int get_option_code(enum option_id id)
{
    return options[id].letter ? options[id].letter : FIRST_LONG_OPTION_CODE + (int)id;
}

/* Returns OPTION_COUNT for an unknown `code`. */
static enum option_id find_option(int code)
{
    enum option_id id = 0;
    while (id < OPTION_COUNT && get_option_code(id) != code)
        id++;
    return id;
}

static bool parse_number(const char *text, enum nw_unit unit, uint64_t min, uint64_t max, uint64_t *value,
                         struct nw_error *error)
{
    return nw_param_parse(&(struct nw_param){.unit = unit, .min = min, .max = max}, text, 0, value, error);
}

static bool parse_seconds(const char *text, double *seconds, struct nw_error *error)
{
    char *with_unit = nw_format("%s%s", text, nw_value_detect_unit(text) == NW_TIME ? "" : "s");
    nw_time time = 0;
    bool parsed = nw_value_parse(with_unit, NW_TIME, 0, &time, &(struct nw_error){}) && time;
    free(with_unit);
    *seconds = (double)time / NW_PS_PER_SECOND;
    return parsed || nw_fail(error, "'%s' is not a number of seconds above 0 and within 100 days", text);
}

static bool parse_setting(struct nw_arena *arena, const char *text, struct nw_overrides *list, struct nw_error *error)
{
    char *value = nw_arena_copy_string(arena, text), *name = strsep(&value, "=");
    if (!value || !*name)
        return nw_fail(error, "'%s' is not a name, '=' and a value", text);
    list->at[list->count++] = (struct nw_override){.name = name, .text = value};
    return true;
}

/* As in a compiler, NAME alone is 1. */
static bool parse_define(struct arguments *arguments, const char *text, struct nw_error *error)
{
    if (!*text || *text == '=')
        return nw_fail(error, "'%s' names no macro", text);
    char *setting = nw_format("define.%s%s", text, strchr(text, '=') ? "" : "=1");
    bool parsed = parse_setting(&arguments->arena, setting, &arguments->run.settings, error);
    free(setting);
    return parsed;
}

static bool parse_auto_sync(struct ascendc_options *ascendc, const char *text, struct nw_error *error)
{
    uint64_t choice = 0;
    bool parsed = nw_choice_parse(text, (const char *const[]){"on", "off", nullptr}, &choice, error);
    ascendc->skips_auto_sync = choice;
    return parsed;
}

static bool parse_shard(struct arguments *arguments, const char *text, struct nw_error *error)
{
    struct shard *shard = &arguments->shard;
    char *count = nw_arena_copy_string(&arguments->arena, text), *number = strsep(&count, "/");
    if (!count)
        return nw_fail(error, "'%s' is not I/N, such as 1/8", text);
    return parse_number(count, NW_COUNT, 1, MAX_SHARDS, &shard->count, error) &&
           parse_number(number, NW_COUNT, 1, shard->count, &shard->number, error);
}

static bool parse_option_value(struct arguments *arguments, enum option_id id, const char *text, struct nw_error *error)
{
    struct run_options *run = &arguments->run;
    switch (id) {
    case OPTION_PLUGIN:
        return plugins_load(&arguments->plugins, text, error);
    case OPTION_SET:
        return parse_setting(&arguments->arena, text, &run->settings, error);
    case OPTION_DEFINE:
        return parse_define(arguments, text, error);
    case OPTION_INCLUDE:
        nw_push(&run->ascendc.include_directories, text);
        return *text || nw_fail(error, "the value is empty");
    case OPTION_AUTO_SYNC:
        return parse_auto_sync(&run->ascendc, text, error);
    case OPTION_VARY:
        return parse_setting(&arguments->arena, text, &arguments->varied, error);
    case OPTION_JOBS:
        return parse_number(text, NW_COUNT, 1, MAX_JOBS, &arguments->job_count, error);
    case OPTION_TASKS:
        return parse_number(text, NW_COUNT, 1, MAX_SHARDS, &arguments->task_count, error);
    case OPTION_SEEDS:
        return parse_number(text, NW_COUNT, 1, MAX_SEED_COUNT, &arguments->seed_count, error);
    case OPTION_RERUN:
        return parse_number(text, NW_COUNT, 1, GRID_MAX_POINTS, &arguments->rerun_count, error);
    case OPTION_SEED:
        return parse_number(text, NW_COUNT, 0, MAX_FIRST_SEED, &run->seed, error);
    case OPTION_SHARD:
        return parse_shard(arguments, text, error);
    case OPTION_SBATCH: /* sbatch would treat a non-option as the script path */
        return (text[0] == '-' && text[strspn(text, "-")]) ||
               nw_fail(error, "'%s' is not an option, such as --time=10", text);
    case OPTION_MAX_TIME:
        return parse_number(text, NW_TIME, 1, NW_END_OF_TIME, &run->max_time, error);
    case OPTION_TIMEOUT:
        return parse_seconds(text, &run->timeout_s, error);
    case OPTION_SHUFFLE:
        return nw_value_parse(text, NW_COUNT, 0, &run->shuffle, error);
    case OPTION_TRACE_FROM:
        return nw_value_parse(text, NW_TIME, 0, &run->trace_limits.from, error);
    case OPTION_TRACE_TO:
        return parse_number(text, NW_TIME, 1, NW_END_OF_TIME, &run->trace_limits.to, error);
    case OPTION_FROM:
        return nw_value_parse(text, NW_TIME, 0, &arguments->from, error);
    case OPTION_TO:
        return nw_value_parse(text, NW_TIME, 0, &arguments->to, error);
    default:
        return *text || nw_fail(error, "the value is empty");
    }
}

static bool report_unknown_option(const struct command *command, const char *argument, struct nw_error *error)
{
    if (optopt)
        return nw_fail(error, "%s has no option -%c", command->name, optopt);
    struct nw_suggestion guess = {.input = argument};
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        char candidate[32];
        snprintf(candidate, sizeof(candidate), "--%s", options[id].name);
        if (command_accepts_option(command, id))
            nw_suggestion_add_candidate(&guess, candidate);
    }
    return nw_fail(error, "%s has no option %s%s", command->name, argument, guess.hint);
}

/* Handles the `code` that getopt_long returned for `argument`. */
static bool parse_option(struct arguments *arguments, const struct command *command, int code, const char *argument,
                         struct nw_error *error)
{
    bool malformed = code == ':' || code == '?';
    enum option_id id = find_option(malformed ? optopt : code);
    if (id == OPTION_COUNT)
        return report_unknown_option(command, argument, error);
    const char *name = options[id].name;
    if (!command_accepts_option(command, id))
        return nw_fail(error, "%s does not take --%s", command->name, name);
    if (malformed)
        return options[id].value ? nw_fail(error, "--%s needs %s", name, options[id].value)
                                 : nw_fail(error, "--%s takes no value", name);
    arguments->option_mask |= nw_bit(id);
    arguments->option_values[id] = optarg;
    char *normalized = nw_format("--%s%s%s", name, optarg ? "=" : "", optarg ? optarg : "");
    nw_push(&arguments->parsed_options,
            (struct parsed_option){id, nw_arena_copy_string(&arguments->arena, normalized), optarg});
    free(normalized);
    if (id == OPTION_ENABLE_SIMT)
        return parse_define(arguments, "NW_ASC_ENABLE_SIMT", error);
    struct nw_error cause = {};
    return !optarg || parse_option_value(arguments, id, optarg, &cause) || nw_fail(error, "--%s: %s", name, cause.text);
}

static bool parse_options(struct arguments *arguments, const struct command *command, int argc, char **argv,
                          struct nw_error *error)
{
    struct option long_options[OPTION_COUNT + 1] = {};
    char short_options[2 * OPTION_COUNT + 2] = ":", *end = short_options + 1;
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        long_options[id] =
            (struct option){options[id].name, options[id].value != nullptr, nullptr, get_option_code(id)};
        if (options[id].letter)
            end += sprintf(end, "%c%s", options[id].letter, options[id].value ? ":" : "");
    }
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, short_options, long_options, nullptr)) != -1;)
        if (!parse_option(arguments, command, code, argv[optind - 1], error))
            return false;
    return true;
}

static bool validate_arguments(const struct arguments *arguments, const struct command *command, char **operands,
                               struct nw_error *error)
{
    if (command->operand && !(operands[0] && *operands[0]))
        return nw_fail(error, "%s needs %.*s", command->name, (int)strcspn(command->operand, " "), command->operand);
    const char *extra = operands[(command->operand != nullptr) + (arguments->second_operand != nullptr) +
                                 arguments->run.ascendc.arguments.count];
    if (extra)
        return nw_fail(error, "%s got an unexpected argument: '%s'", command->name, extra);
    uint64_t missing = command->required_options & ~arguments->option_mask;
    if (missing)
        return nw_fail(error, "%s needs --%s %s", command->name, options[nw_find_lowest_bit(missing)].name,
                       options[nw_find_lowest_bit(missing)].value);
    NW_EACH (option, &arguments->parsed_options) {
        const char *name = options[option->id].name;
        uint64_t conflicting = option_constraints[option->id].excluded & arguments->option_mask;
        uint64_t missing_dependencies = option_constraints[option->id].required & ~arguments->option_mask;
        if (conflicting)
            return nw_fail(error, "--%s conflicts with --%s", name, options[nw_find_lowest_bit(conflicting)].name);
        if (missing_dependencies)
            return nw_fail(error, "--%s needs --%s", name, options[nw_find_lowest_bit(missing_dependencies)].name);
    }
    const struct trace_limits *limits = &arguments->run.trace_limits;
    if (limits->to && limits->to <= limits->from)
        return nw_fail(error, "--trace-to must be later than --trace-from");
    return arguments->from < arguments->to || nw_fail(error, "--to must be later than --from");
}

static const char *format_default_output_directory(struct nw_arena *arena, const char *input)
{
    static const char parent[] = "npuwave-out/";
    char *directory = nw_arena_alloc(arena, sizeof(parent) + strlen(input), 1), *name = stpcpy(directory, parent);
    stpcpy(name, basename(input));
    /* Strip the extension, and also the one before a ".gz"; leading dots are part of the name. */
    for (bool compressed = true; compressed;) {
        char *dot = strrchr(name + strspn(name, "."), '.');
        compressed = dot && !strcmp(dot, ".gz");
        if (dot)
            *dot = '\0';
    }
    return directory;
}

static void fill_run_options(struct arguments *arguments, const struct command *command)
{
    struct run_options *run = &arguments->run;
    run->input = arguments->operand;
    run->chip = arguments->option_values[OPTION_CHIP];
    run->plugins = &arguments->plugins;
    run->dram_trace = arguments->option_values[OPTION_DRAM_TRACE];
    run->output_directory = arguments->option_values[OPTION_OUT];
    if (!run->output_directory && run->input)
        run->output_directory = format_default_output_directory(&arguments->arena, run->input);
    run->show_progress = isatty(STDERR_FILENO);
    run->trace_limits.scope = arguments->option_values[OPTION_TRACE_ONLY];
    run->vcd = has_option(arguments, OPTION_VCD);
    run->ascendc.keeps_stdout = has_option(arguments, OPTION_JSON) || command_accepts_option(command, OPTION_VARY);
    run->fast = has_option(arguments, OPTION_FAST);
    run->unchecked = has_option(arguments, OPTION_NO_CHECK);
    bool traced = command_accepts_option(command, OPTION_TRACE) ? has_option(arguments, OPTION_TRACE)
                                                                : !has_option(arguments, OPTION_NO_TRACE);
    if (run->vcd || has_option(arguments, OPTION_TRACE_DETAIL))
        run->trace = TRACE_DETAIL;
    else
        run->trace = traced ? TRACE_ON : TRACE_OFF;
}

bool arguments_parse(struct arguments *arguments, const struct command *command, int argc, char **argv,
                     struct nw_error *error)
{
    *arguments = (struct arguments){.to = NW_NEVER};
    arguments->run.settings.at = nw_arena_alloc(&arguments->arena, (size_t)argc, sizeof(struct nw_override));
    arguments->varied.at = nw_arena_alloc(&arguments->arena, (size_t)argc, sizeof(struct nw_override));
    int separator = 0; /* getopt moves the operands, but what follows this stays last */
    while (separator < argc && strcmp(argv[separator], "--") != 0)
        separator++;
    if (!parse_options(arguments, command, argc, argv, error))
        return false;
    arguments->operand = argv[optind];
    for (int i = optind + 1; command_accepts_option(command, OPTION_DEFINE) && optind >= separator && i < argc; i++)
        nw_push(&arguments->run.ascendc.arguments, argv[i]);
    if (arguments->operand && command->operand && strchr(command->operand, '['))
        arguments->second_operand = argv[optind + 1];
    fill_run_options(arguments, command);
    return has_option(arguments, OPTION_HELP) || validate_arguments(arguments, command, argv + optind, error);
}

void arguments_release(struct arguments *arguments)
{
    plugins_release(&arguments->plugins);
    free(arguments->parsed_options.at);
    free((void *)arguments->run.ascendc.include_directories.at);
    free((void *)arguments->run.ascendc.arguments.at);
    nw_arena_release(&arguments->arena);
}
