/* Forwards a copy of each command. A fabric overwrites a command's nodes and offset, so this lets a
 * cache that is reached over a fabric send its misses over the same fabric. */
#include "bus/classes.h"
#include "model/protocol/mem.h"

struct proxy {
    struct nw_module base;
    struct mem_req_in req_in;
    struct mem_req_out req;
    struct mem_rsp_in rsp_in;
    struct mem_rsp_out rsp;
};

static nw_cycle proxy_step(struct nw_module *module, nw_cycle now)
{
    struct proxy *proxy = NW_SELF(module, struct proxy);
    while (nw_ready(&proxy->req_in, now) && nw_can_send(&proxy->req, now)) {
        struct mem_txn *original = nw_take(&proxy->req_in, now), *copy = nw_new(module, struct mem_txn);
        *copy = *original;
        copy->owner = original;
        nw_send(&proxy->req, copy, now);
    }
    while (nw_ready(&proxy->rsp_in, now) && nw_can_send(&proxy->rsp, now)) {
        struct mem_txn *copy = nw_take(&proxy->rsp_in, now), *original = copy->owner;
        original->data = copy->data;
        nw_delete(module, copy);
        mem_answer(original, module, now);
        nw_send(&proxy->rsp, original, now);
    }
    return NW_NEVER;
}

static void proxy_untimed(struct nw_module *module, void *access)
{
    mem_pass(nw_receiver(&NW_SELF(module, struct proxy)->req), access);
}

/* Only instruction fetches and loads of constants pass a proxy, and they remain messages. */
static void proxy_plan_flow(struct nw_module *, void *)
{
}

const struct nw_class proxy_class = {
    .name = "proxy",
    .help = "Sends each command on as one of its own, so that it can cross a fabric a second time.",
    .size = sizeof(struct proxy),
    .step = proxy_step,
    .plan_flow = proxy_plan_flow,
    .untimed = proxy_untimed,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct proxy, req_in, mem_req, "Commands."),
        NW_PORT(struct proxy, req, mem_req, "Its copies of them."),
        NW_PORT(struct proxy, rsp_in, mem_rsp, "The responses to those."),
        NW_PORT(struct proxy, rsp, mem_rsp, "The commands, answered.")),
    // clang-format on
};
