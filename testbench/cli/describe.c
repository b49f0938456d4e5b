/* npuwave describe: a module class, an operation, a chip or a scenario. */
#include <stdlib.h>
#include <string.h>

#include "testbench/cli/cli.h"
#include "testbench/frontends/lua/scenario.h"
#include "testbench/output/class_print.h"
#include "testbench/output/description.h"
#include "testbench/output/netlist_print.h"
#include "testbench/output/operation_print.h"
#include "testbench/session/chip.h"
#include "testbench/session/data_paths.h"
#include "testbench/session/warnings.h"

struct described_file {
    const char *name, *kind, *path;
};

static void print_file_description(const struct nw_sandbox *sandbox, void *context)
{
    const struct described_file *described_file = context;
    char *description = description_read(described_file->path);
    printf("%s, a %s\n%s%s", described_file->name, described_file->kind, *description ? "\n" : "", description);
    if (strcmp(described_file->name, described_file->path) != 0)
        printf("\nIts file is %s\n", described_file->path);
    script_params_print(sandbox, stdout);
    free(description);
}

static bool describe_chip(const char *name, const char *path, const struct plugins *plugins, struct nw_error *error)
{
    struct chip chip = {};
    bool loaded = chip_load(&chip, path, (struct nw_overrides){}, plugins, error);
    if (loaded) {
        print_file_description(chip.sandbox, &(struct described_file){name, "chip", path});
        warnings_emit(chip.sandbox, nullptr);
    }
    chip_free(&chip);
    return loaded;
}

static bool describe_scenario(const char *name, const char *path, const struct plugins *plugins, struct nw_error *error)
{
    return scenario_inspect(path, plugins, print_file_description, &(struct described_file){name, "scenario", path},
                            error);
}

/* Only executing a file reveals whether it is a chip or a scenario. */
static enum exit_status describe_file(const char *path, const struct plugins *plugins)
{
    struct nw_error chip_error = {}, scenario_error = {};
    if (describe_chip(path, path, plugins, &chip_error) || describe_scenario(path, path, plugins, &scenario_error))
        return EXIT_OK;
    if (!strcmp(chip_error.text, scenario_error.text))
        return print_error(EXIT_BAD_INPUT, "%s", chip_error.text);
    return print_error(EXIT_BAD_INPUT, "%s does not load\n  as a chip: %s\n  as a scenario: %s", path, chip_error.text,
                       scenario_error.text);
}

/* A class, a chip and a scenario may share a name; then each is described. */
struct search {
    struct nw_suggestion guess;
    const struct plugins *plugins;
    int match_count;
    struct nw_error error;
};

static bool match_candidate(struct search *search, const char *candidate)
{
    nw_suggestion_add_candidate(&search->guess, candidate);
    if (strcmp(candidate, search->guess.input) != 0)
        return false;
    fputs(search->match_count++ ? "\n" : "", stdout);
    return true;
}

static void search_builtin_files(struct search *search, enum data_kind kind)
{
    data_name_list names = data_list_names(kind);
    NW_EACH (name, &names) {
        char *path = match_candidate(search, *name) ? data_find_file(kind, *name, &search->error) : nullptr;
        if (path)
            (kind == DATA_CHIP ? describe_chip : describe_scenario)(*name, path, search->plugins, &search->error);
        free(path);
    }
    data_free_names(&names);
}

static void describe_operation(const struct operation *operation, struct search *search)
{
    static const char *const chip_names[] = {DEFAULT_CHIP, "ascend910b"};
    operation_print(operation, stdout);
    for (size_t i = 0; i < NW_LENGTH(chip_names) && operation_has_parameters(operation); i++) {
        struct chip chip = {};
        if (chip_load(&chip, chip_names[i], (struct nw_overrides){}, search->plugins, &search->error)) {
            printf("\nOn %s, which --set may change:\n", chip_names[i]);
            operation_print_parameters(operation, chip.netlist, stdout);
        }
        chip_free(&chip);
    }
}

enum exit_status command_describe(const struct arguments *arguments)
{
    const char *name = arguments->operand;
    if (data_is_file_path(name))
        return describe_file(name, &arguments->plugins);
    struct search search = {.guess.input = name, .plugins = &arguments->plugins};
    for (const struct nw_class *const *class = plugins_get_classes(search.plugins); *class; class++)
        if (match_candidate(&search, (*class)->name))
            class_print(*class, stdout);
    for (const struct operation *operation = operation_table; operation < operation_table + OPERATION_COUNT;
         operation++)
        if (operation_get_name(operation) && match_candidate(&search, operation_get_name(operation)))
            describe_operation(operation, &search);
    search_builtin_files(&search, DATA_CHIP);
    search_builtin_files(&search, DATA_SCENARIO);
    if (!search.match_count)
        nw_fail(&search.error, "no class, chip or scenario is named '%s'%s", name, search.guess.hint);
    return nw_has_error(&search.error) ? print_error(EXIT_BAD_INPUT, "%s", search.error.text) : EXIT_OK;
}
