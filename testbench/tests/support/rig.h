/* A small system for one test, with memory masters that the test controls directly. */
#pragma once

#include "model/engine/sim.h"
#include "model/protocol/mem.h"
#include "testbench/session/class_registry.h"
#include "testbench/tests/support/test.h"

/* Builds the netlist and frees it. An error is printed, and aborts the test case. */
struct nw_sim *rig_build(struct nw_netlist *netlist);
/* Runs until the simulation is idle or a fatal finding halts it. */
enum nw_stop rig_run(struct nw_sim *sim);
uint64_t rig_get_stat(struct nw_sim *sim, const char *name);

/* Has the ports `req` and `rsp`. Sends its queued commands in order, one per cycle, and records the responses. */
extern const struct nw_class driver_class;

struct driver_command {
    struct mem_txn txn; /* the test may change it until the next run */
    nw_cycle min_send_cycle;
    nw_cycle send_cycle, response_cycle;
    unsigned response_count;
    uint8_t bytes[MEM_LINE]; /* the data to write or the data read, from index 0 */
    struct driver_command *next;
};

/* Queues a command. A write or atomic sends `bytes`; null means zeros. */
struct driver_command *driver_send_command(struct nw_module *driver, enum mem_op op, uint64_t address, uint32_t count,
                                           const void *bytes);

/* Passes an untimed access along the driver's request link. Returns whether it was served. */
bool driver_access_untimed(struct nw_module *driver, struct mem_access access);

static inline nw_cycle driver_get_latency(const struct driver_command *command)
{
    return command->response_cycle - command->send_cycle;
}
