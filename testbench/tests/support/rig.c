#include "testbench/tests/support/rig.h"

#include <stdio.h>

#include "model/base/queue.h"

struct nw_sim *rig_build(struct nw_netlist *netlist)
{
    struct nw_sim *sim = nw_sim_new(netlist, 0);
    if (!sim)
        fprintf(stderr, "%s\n", netlist->error.text);
    nw_netlist_free(netlist);
    CU_ASSERT_PTR_NOT_NULL_FATAL(sim);
    return sim;
}

enum nw_stop rig_run(struct nw_sim *sim)
{
    return nw_sim_slice(sim, UINT64_MAX);
}

uint64_t rig_get_stat(struct nw_sim *sim, const char *name)
{
    struct nw_error error = {};
    uint64_t total;
    if (!nw_sim_stat(sim, name, &total, &error))
        CU_assertImplementation(CU_FALSE, __LINE__, error.text, __FILE__, "", CU_FALSE);
    return total;
}

struct driver {
    struct nw_module base;
    struct mem_req_out req;
    struct mem_rsp_in rsp;
    struct {
        NW_QUEUE_OF(struct driver_command);
    } unsent;
    uint64_t commands;
    struct nw_probe finished;
};

struct driver_command *driver_send_command(struct nw_module *driver, enum mem_op op, uint64_t address, uint32_t count,
                                           const void *bytes)
{
    struct driver *self = NW_SELF(driver, struct driver);
    struct driver_command *command = nw_module_alloc(driver, 1, struct driver_command);
    mem_begin(&command->txn, op, address, count, 0);
    command->txn.owner = command;
    command->txn.id = ++self->commands;
    if (bytes)
        memcpy(mem_allocate_bytes(driver, &command->txn), memcpy(command->bytes, bytes, count), count);
    nw_queue_push(&self->unsent, command);
    nw_wake(driver, nw_next_cycle(driver));
    return command;
}

bool driver_access_untimed(struct nw_module *driver, struct mem_access access)
{
    access.offset = access.address;
    mem_pass(nw_receiver(&NW_SELF(driver, struct driver)->req), &access);
    return access.served;
}

static nw_cycle driver_step(struct nw_module *module, nw_cycle now)
{
    struct driver *driver = NW_SELF(module, struct driver);
    while (nw_ready(&driver->rsp, now)) {
        struct mem_txn *txn = nw_take(&driver->rsp, now);
        struct driver_command *command = txn->owner;
        command->response_cycle = now;
        command->response_count++;
        if (mem_has_response_data(txn->op))
            memset(command->bytes, 0, sizeof(command->bytes));
        if (txn->data)
            memcpy(command->bytes, mem_get_bytes(txn), txn->bytes);
        mem_finish_txn(module, &driver->finished, txn, now);
    }

    struct driver_command *command = driver->unsent.first;
    if (!command)
        return NW_NEVER;
    if (now < command->min_send_cycle)
        return command->min_send_cycle;
    if (!nw_can_send(&driver->req, now))
        return NW_NEVER;
    command->send_cycle = now;
    mem_enter_stage(&command->txn, STAGE_ISSUE, module, now);
    nw_send(&driver->req, &command->txn, now);
    nw_queue_pop(&driver->unsent);
    return driver->unsent.first ? now + 1 : NW_NEVER;
}

const struct nw_class driver_class = {
    .name = "driver",
    .size = sizeof(struct driver),
    .step = driver_step,
    .ports = NW_PORTS(NW_PORT(struct driver, req, mem_req, "Commands."),
                      NW_PORT(struct driver, rsp, mem_rsp, "Their answers.")),
    .probes = NW_PROBES(NW_PROBE(struct driver, finished, txn)),
};
