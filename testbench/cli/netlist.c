/* npuwave netlist: validates a chip, and prints it in one format. */
#include "testbench/cli/cli.h"
#include "testbench/output/columns.h"
#include "testbench/output/netlist_print.h"
#include "testbench/session/chip.h"
#include "testbench/session/data_paths.h"
#include "testbench/session/warnings.h"

static void print_overview(const struct arguments *arguments, const struct nw_netlist *netlist)
{
    printf("%s is a valid netlist: %zu instances, %zu links.\n", arguments->operand, netlist->instances.count,
           netlist->wires.count);
    struct columns columns = {};
    NW_EACH (clock, &netlist->clocks)
        columns_add(&columns, (*clock)->name, nw_value_format((*clock)->frequency.value, NW_HERTZ).text);
    columns_print(&columns, "Clocks:", stdout);
    for (const struct nw_class *const *class = plugins_get_classes(&arguments->plugins); *class; class++) {
        size_t count = 0;
        NW_EACH (instance, &netlist->instances)
            count += (*instance)->class == *class;
        if (count)
            columns_add(&columns, (*class)->name, columns_format(&columns, "%zu", count), (*class)->help);
    }
    columns_print(&columns, "Instances:", stdout);
}

/* Unconnected ports and invalid combinations of values are detected only by elaboration. */
static bool check_elaboration(struct nw_netlist *netlist, struct nw_error *error)
{
    struct nw_sim *sim = nw_sim_new(netlist, 0);
    if (!sim)
        return nw_fail(error, "%s", netlist->error.text);
    nw_sim_free(sim);
    return true;
}

static void print_chip(const struct arguments *arguments, const struct chip *chip)
{
    if (has_option(arguments, OPTION_FLAT)) {
        netlist_print_flat(chip->netlist, stdout);
    } else if (has_option(arguments, OPTION_DOT)) {
        netlist_print_dot(chip->netlist, !has_option(arguments, OPTION_UNFOLD), stdout);
    } else if (has_option(arguments, OPTION_PARAMS)) {
        printf("The values of %s. A default is its class's; see 'npuwave describe CLASS'.\n", arguments->operand);
        script_params_print(chip->sandbox, stdout);
        netlist_print_values(chip->netlist, stdout);
    } else {
        print_overview(arguments, chip->netlist);
    }
}

enum exit_status command_netlist(const struct arguments *arguments)
{
    uint64_t formats = arguments->option_mask & (OPTION_BIT(FLAT) | OPTION_BIT(DOT) | OPTION_BIT(PARAMS));
    if (formats & (formats - 1))
        return print_error(EXIT_BAD_INPUT, "give only one of --flat, --dot and --params");
    struct chip chip = {};
    struct nw_error error = {};
    struct nw_overrides settings = arguments->run.settings;
    if (chip_load(&chip, arguments->operand, settings, &arguments->plugins, &error) &&
        chip_check_settings_used(&chip, nullptr, settings, &error) && check_elaboration(chip.netlist, &error))
        print_chip(arguments, &chip);
    warnings_emit(chip.sandbox, nullptr);
    chip_free(&chip);
    data_shorten_error_paths(&error);
    return nw_has_error(&error) ? print_error(EXIT_BAD_INPUT, "%s", error.text) : EXIT_OK;
}
