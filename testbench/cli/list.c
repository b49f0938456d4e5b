/* npuwave list: everything that can be named on the command line or in a netlist. */
#include <stdlib.h>
#include <string.h>

#include "testbench/cli/cli.h"
#include "testbench/output/class_print.h"
#include "testbench/output/columns.h"
#include "testbench/output/description.h"
#include "testbench/output/operation_print.h"
#include "testbench/session/data_paths.h"

static void list_builtin_files(enum data_kind kind, const char *title)
{
    struct columns columns = {};
    data_name_list names = data_list_names(kind);
    NW_EACH (name, &names) {
        char *path = data_find_file(kind, *name, &(struct nw_error){});
        char *description = path ? description_read(path) : nullptr, *rest = description;
        columns_add(&columns, *name, strsep(&rest, "\n"));
        free(description);
        free(path);
    }
    data_free_names(&names);
    columns_print(&columns, title, stdout);
}

enum exit_status command_list(const struct arguments *arguments)
{
    if (has_option(arguments, OPTION_REFERENCE)) {
        classes_print_reference(plugins_get_classes(&arguments->plugins), stdout);
        operations_print_reference(stdout);
        return EXIT_OK;
    }
    puts("'npuwave describe NAME' shows the details of each.");
    list_builtin_files(DATA_CHIP, "Chips, for --chip:");
    list_builtin_files(DATA_SCENARIO, "Scenarios, for run and sweep:");
    classes_print_list(plugins_get_classes(&arguments->plugins), stdout);
    return EXIT_OK;
}
