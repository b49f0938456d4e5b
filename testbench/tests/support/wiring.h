/* Helpers for netlists in C whose instance and port names are formatted in loops. */
#pragma once

#include "testbench/tests/support/rig.h"

/* The formatted text is "class path name=value ...". Commas in a value are replaced by spaces. */
void add_instance(struct nw_netlist *netlist, const struct nw_clock_spec *clock, const char *format, ...) NW_PRINTF(3);
/* The formatted text is "from to". */
void connect_ports(struct nw_netlist *netlist, unsigned latency, unsigned depth, const char *format, ...) NW_PRINTF(4);

/* Asserts that elaboration fails with an error that contains `cause`. Frees `netlist`. */
void expect_netlist_error(struct nw_netlist *netlist, const char *cause);
/* Asserts that the run halts with a fatal finding that contains `cause`. Frees `sim`. */
void expect_halt(struct nw_sim *sim, const char *cause);

/* Queues a command with no data in the driver at path `driver`. */
struct driver_command *send_command(struct nw_sim *sim, const char *driver, enum mem_op op, uint64_t address,
                                    uint32_t bytes);

/* Returns the cycle, at 1 GHz, in which `command` entered `stage`. */
static inline nw_cycle get_stage_cycle(const struct driver_command *command, enum mem_stage stage)
{
    return command->txn.entered[stage] / 1000;
}
