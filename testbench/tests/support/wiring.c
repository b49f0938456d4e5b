#include "testbench/tests/support/wiring.h"

#include <stdlib.h>
#include <string.h>

static const struct nw_class *find_class(const char *name)
{
    for (const struct nw_class *const *class = builtin_classes; *class; class++)
        if (!strcmp((*class)->name, name))
            return *class;
    CU_ASSERT_STRING_EQUAL(name, driver_class.name);
    return &driver_class;
}

void add_instance(struct nw_netlist *netlist, const struct nw_clock_spec *clock, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = nw_vformat(format, args), *rest = text;
    va_end(args);
    const struct nw_class *class = find_class(strsep(&rest, " "));
    struct nw_instance *instance = nw_netlist_add_instance(netlist, NW_HERE, class, strsep(&rest, " "), clock);
    while (rest && *rest) {
        char *value = strsep(&rest, " ");
        const char *name = strsep(&value, "=");
        for (char *comma = value; comma && (comma = strchr(comma, ','));)
            *comma = ' ';
        nw_netlist_set_param(netlist, NW_HERE, instance, name, (struct nw_raw_value){.text = value});
    }
    free(text);
}

void connect_ports(struct nw_netlist *netlist, unsigned latency, unsigned depth, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = nw_vformat(format, args), *to = text;
    va_end(args);
    const char *from = strsep(&to, " ");
    nw_connect(netlist, from, to, latency, depth);
    free(text);
}

void expect_netlist_error(struct nw_netlist *netlist, const char *cause)
{
    nw_sim_free(nw_sim_new(netlist, 0));
    EXPECT_CONTAINS(netlist->error.text, cause);
    nw_netlist_free(netlist);
}

void expect_halt(struct nw_sim *sim, const char *cause)
{
    CU_ASSERT_EQUAL_FATAL(rig_run(sim), NW_HALTED);
    EXPECT_CONTAINS(sim->findings.at[0].message, cause);
    nw_sim_free(sim);
}

struct driver_command *send_command(struct nw_sim *sim, const char *driver, enum mem_op op, uint64_t address,
                                    uint32_t bytes)
{
    return driver_send_command(nw_sim_find(sim, driver), op, address, bytes, nullptr);
}
