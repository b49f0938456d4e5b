/* A single-ported memory: one access at a time, with responses in order. It has no banks and no rows,
 * so it suits small systems and can model an ideal memory. */
#include "mem/classes.h"
#include "model/engine/meter.h"
#include "model/protocol/flow_memory.h"
#include "model/protocol/load.h"
#include "model/protocol/mem.h"

struct sram {
    struct nw_module base;
    struct mem_req_in req;
    struct mem_rsp_out rsp;
    struct nw_meter port;
    uint32_t latency;
    struct nw_store store;
    uint64_t accesses, bytes;
    struct flow_memory *flow; /* null unless it serves loosely timed commands */
};

static bool sram_setup(struct nw_module *module, struct nw_error *)
{
    NW_SELF(module, struct sram)->store.arena = module->arena;
    return true;
}

static nw_cycle sram_step(struct nw_module *module, nw_cycle now)
{
    struct sram *sram = NW_SELF(module, struct sram);
    if (!nw_ready(&sram->req, now))
        return NW_NEVER;
    if (now < sram->port.free_at)
        return sram->port.free_at;
    if (!nw_can_send(&sram->rsp, now))
        return NW_NEVER;

    struct mem_txn *txn = nw_take(&sram->req, now);
    nw_cycle departure = nw_meter_carry(&sram->port, now, txn->bytes) + sram->latency;
    sram->accesses++;
    sram->bytes += txn->bytes;
    mem_serve(module, &sram->store, txn);
    mem_arrive(txn, module, now);
    mem_answer(txn, module, departure);
    nw_send(&sram->rsp, txn, departure);
    return nw_busy_until(&sram->req, sram->port.free_at);
}

static void sram_untimed(struct nw_module *module, void *access)
{
    mem_serve_untimed(&NW_SELF(module, struct sram)->store, access);
}

static void sram_gauge(struct nw_module *module, void *sink)
{
    const struct sram *sram = NW_SELF(module, struct sram);
    load_tell(sink, module, (struct load){LOAD_PORT, nullptr, sram->bytes, sram->bytes / sram->port.width});
}

static void sram_plan_flow(struct nw_module *module, void *plan)
{
    struct sram *sram = NW_SELF(module, struct sram);
    if (!sram->flow) {
        struct flow_memory_times *times = nw_module_alloc(module, 1, struct flow_memory_times);
        times->latency[false] = times->latency[true] = nw_time_of(module, sram->latency);
        for (size_t i = 0; i < FLOW_SIZE_COUNT; i++)
            times->service[false][i] = times->service[true][i] =
                nw_time_of(module, (i + 1) * MEM_SECTOR) / sram->port.width;
        sram->flow = flow_create_memory(module, &sram->store, times);
    }
    flow_add_counter(plan, &sram->accesses, 0);
    flow_add_counter(plan, &sram->bytes, 1);
    flow_add_memory(plan, sram->flow, sram->rsp.out.link);
}

const struct nw_class sram_class = {
    .name = "sram",
    .help = "A single-ported memory with a fixed latency.",
    .size = sizeof(struct sram),
    .setup = sram_setup,
    .step = sram_step,
    .plan_flow = sram_plan_flow,
    .gauge = sram_gauge,
    .untimed = sram_untimed,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct sram, req, mem_req, "Accesses to serve."),
        NW_PORT(struct sram, rsp, mem_rsp, "Their answers, in order.")),
    .params = NW_PARAMS(
        NW_PARAM_AS("size", struct sram, store.size, NW_BYTES, "4GiB", MEM_LINE, UINT64_C(1) << 40, "Capacity."),
        NW_PARAM_AS("width", struct sram, port.width, NW_BYTES_PER_CYCLE, "128", 1, 4096, "Data rate of the port."),
        NW_PARAM(struct sram, latency, NW_CYCLES, "4", 0, NW_LONGEST_LATENCY, "From the last beat to the answer.")),
    .stats = NW_STATS(
        NW_STAT(struct sram, accesses, NW_COUNT, "Commands served."),
        NW_STAT(struct sram, bytes, NW_BYTES, "Data moved.")),
    // clang-format on
};
