/* One DRAM channel or pseudo-channel with its controller: bounded read and write queues, the latencies
 * around them, and every command timed by a table of rules. A response is sent when its data transfer ends.
 *
 * Data is copied when a request is accepted, so accesses take effect in arrival order regardless of
 * scheduling. Not modelled: forwarding from queued writes, self-refresh, ECC, and contention with the
 * other pseudo-channel for the command buses. Without `merges_writes`, an atomic is timed as a write. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "mem/classes.h"
#include "mem/dram/dram_flow.h"
#include "mem/dram/refresh.h"
#include "mem/dram/scheduler.h"
#include "model/engine/sim.h"
#include "model/protocol/load.h"

/* A full queue accepts requests again once 1 / REFILL_DIVISOR of it could have been served. */
constexpr int REFILL_DIVISOR = 8;

struct dram_stats {
    uint64_t reads, writes, read_bytes, write_bytes, read_cycles, merged_writes;
    uint64_t data_cycles, row_hits, activations, refreshes, power_downs, power_down_cycles, open_cycles;
};

/* A step that ran ahead of its cycle. */
struct run_ahead_step {
    nw_cycle cycle;
    struct dram_stats stats_before;
};

struct dram {
    struct nw_module base;
    struct mem_req_in req;
    struct mem_rsp_out rsp;
    nw_cycle next_step_at;
    uint32_t queued[2], depth[2];               /* reads, writes */
    uint32_t inbound_latency, outbound_latency; /* from `req` to the scheduler, and from the data pins to `rsp` */
    uint32_t controller_latency, way_latency;
    uint32_t blocked_queue_depth; /* the depth of the queue that the first request on `req` found full, or 0 */
    bool bank_hash, merges_writes;
    const char *mapping;
    uint64_t reads, writes, read_bytes, write_bytes, read_cycles, merged_writes;
    struct load_stall stall;
    nw_cycle stall_cycles[2]; /* as `depth` */
    struct nw_probe accepted;
    struct nw_store store;
    struct flow_memory *flow; /* null unless it serves loosely timed commands */
    NW_VEC(struct run_ahead_step) steps_ahead;
    struct dram_stats reported; /* without the steps of future cycles */
    struct dram_controller controller;
};

static struct dram_stats collect_stats(const struct dram *dram)
{
    const struct dram_controller *controller = &dram->controller;
    return (struct dram_stats){dram->reads,
                               dram->writes,
                               dram->read_bytes,
                               dram->write_bytes,
                               dram->read_cycles,
                               dram->merged_writes,
                               controller->data_cycles,
                               controller->row_hits,
                               controller->activations,
                               controller->refreshes,
                               controller->power_downs,
                               controller->power_down_cycles,
                               dram_count_open_cycles(controller, controller->now)};
}

/* Makes a message share the data bus with loosely timed commands. Returns the cycles that it waits for them. */
static nw_cycle queue_behind_flow(const struct dram *dram, const struct mem_txn *txn, nw_cycle now)
{
    nw_cycle free_at = nw_time_to_cycle(dram->base.clock, dram->flow->free_at);
    if (free_at <= now)
        return 0;
    uint64_t burst_count = nw_div_ceil(txn->bytes, dram->controller.geometry.burst_size);
    dram->flow->free_at += nw_time_of(&dram->base, burst_count * dram->controller.datasheet.tBL);
    return free_at - now;
}

static void send_response(struct dram *dram, const struct dram_row_request *request, nw_cycle now)
{
    nw_cycle departure = nw_max(now, request->finish_cycle + dram->outbound_latency);
    if (nw_unlikely(dram->flow))
        departure += queue_behind_flow(dram, request->txn, now);
    if (!request->is_write)
        dram->read_cycles += request->finish_cycle - request->arrival_cycle + dram->controller_latency;
    mem_answer(request->txn, &dram->base, departure);
    nw_send(&dram->rsp, request->txn, departure);
    dram->queued[request->is_write]--;
}

/* Returns false if `rsp` had no credit for some of the responses. */
static bool send_responses(struct dram *dram, nw_cycle cycle)
{
    struct dram_queue *finished = &dram->controller.finished;
    while (finished->first && nw_can_send(&dram->rsp, dram->base.clock->now)) {
        struct dram_row_request *request = nw_queue_pop(finished);
        if (nw_unlikely(dram->merges_writes) && !request->is_write && mem_has_request_data(request->txn->op))
            dram_add_transaction(&dram->controller, request->txn, true);
        else
            send_response(dram, request, cycle);
        nw_delete(&dram->base, request);
    }
    return !finished->first;
}

static bool needs_read_modify_write(const struct dram *dram, const struct mem_txn *write)
{
    return dram->merges_writes &&
           (write->op != MEM_WRITE || (write->offset | write->bytes) % dram->controller.geometry.burst_size);
}

static inline void accept_request(struct dram *dram, struct mem_txn *txn, nw_cycle cycle)
{
    bool is_write = mem_has_request_data(txn->op), is_merged = is_write && needs_read_modify_write(dram, txn);
    dram->queued[is_write]++;
    *(is_write ? &dram->writes : &dram->reads) += 1;
    *(is_write ? &dram->write_bytes : &dram->read_bytes) += txn->bytes;
    dram->merged_writes += is_merged;
    if (nw_unlikely(nw_has_listeners(&dram->accepted)))
        nw_fire_probe(&dram->base, &dram->accepted,
                      &(struct dram_request_event){txn, cycle, dram->controller.geometry.burst_size});
    mem_arrive(txn, &dram->base, cycle);
    mem_serve(&dram->base, &dram->store, txn);
    dram_add_transaction(&dram->controller, txn, is_write && !is_merged);
}

/* When running ahead, `last` is the request that must stay in the link; returns false on reaching it. */
static inline bool accept_requests(struct dram *dram, nw_cycle cycle, const struct mem_txn *last)
{
    struct mem_txn *txn;
    load_end_stall(&dram->stall, cycle);
    while ((txn = nw_peek(&dram->req, cycle)) &&
           dram->queued[mem_has_request_data(txn->op)] < dram->depth[mem_has_request_data(txn->op)]) {
        if (txn == last)
            return false;
        accept_request(dram, last ? nw_take_ahead(&dram->req, cycle) : nw_take(&dram->req, cycle), cycle);
    }
    dram->blocked_queue_depth = txn ? dram->depth[mem_has_request_data(txn->op)] : 0;
    if (txn)
        load_begin_stall(&dram->stall, &dram->stall_cycles[mem_has_request_data(txn->op)], cycle);
    return true;
}

/* Returns the latest cycle for the next step that delays neither a response nor a blocked request. */
static nw_cycle compute_next_step_cycle(const struct dram *dram, nw_cycle now)
{
    const struct dram_controller *controller = &dram->controller;
    if (dram_is_idle(controller))
        return NW_NEVER;
    const struct dram_datasheet *datasheet = &controller->datasheet;
    nw_cycle column_cycle = dram_get_next_column_cycle(controller);
    nw_cycle data_latency = controller->unfinished[true] ? nw_min(datasheet->CL, datasheet->CWL) : datasheet->CL;
    nw_cycle response_cycle = column_cycle + data_latency + datasheet->tBL + dram->outbound_latency;
    if (!dram->blocked_queue_depth)
        return response_cycle;
    nw_cycle refill_cycle = now + (nw_cycle)dram->blocked_queue_depth / REFILL_DIVISOR * datasheet->tBL;
    return nw_min(response_cycle, nw_max(refill_cycle, column_cycle + 1 - dram->inbound_latency));
}

static bool has_listeners(const struct dram *dram)
{
    return nw_has_listeners(&dram->accepted) || nw_has_listeners(&dram->controller.probe) ||
           nw_link_is_watched(dram->req.in.link) || nw_link_is_watched(dram->rsp.out.link);
}

/* While requests wait in the link, no later request can affect how they are served. So the module executes its
 * next steps now, while its state is in the host's cache. A step that cannot complete early resumes at its own cycle.
 * The last request must be a DMA read: its task cannot end, and the statistics be read, until simulated time catches
 * up. */
static void run_ahead(struct dram *dram)
{
    const struct mem_txn *last = nw_link_get_last_message(dram->req.in.link);
    if (last->op != MEM_READ || !(last->flags & MEM_DMA) || dram->controller.finished.first || has_listeners(dram))
        return;
    dram->steps_ahead.count = 0;
    while (dram->blocked_queue_depth && dram->req.in.head != last &&
           nw_time_of(&dram->base, dram->next_step_at) <= dram->base.sim->time_limit) {
        nw_cycle cycle = dram->next_step_at;
        nw_push(&dram->steps_ahead, (struct run_ahead_step){cycle, collect_stats(dram)});
        dram_advance(&dram->controller, cycle + dram->inbound_latency);
        if (!send_responses(dram, cycle) || !accept_requests(dram, cycle, last))
            return;
        dram->next_step_at = compute_next_step_cycle(dram, cycle);
        if (!dram->blocked_queue_depth) /* nw_take_ahead schedules no wake */
            nw_wake(&dram->base, nw_get_arrival(&dram->req));
    }
}

static nw_cycle dram_step(struct nw_module *module, nw_cycle now)
{
    struct dram *dram = NW_SELF(module, struct dram);
    if (now + dram->inbound_latency < dram->controller.now) /* it has run ahead */
        return dram->next_step_at;
    bool has_request = !dram->blocked_queue_depth && nw_ready(&dram->req, now);
    if (now < dram->next_step_at && !has_request && !(dram->controller.finished.first && nw_can_send(&dram->rsp, now)))
        return dram->next_step_at;

    dram_advance(&dram->controller, now + dram->inbound_latency);
    send_responses(dram, now);
    accept_requests(dram, now, nullptr);
    /* A wake cannot be cancelled, so a pending one that is early enough is kept. */
    dram->next_step_at =
        nw_min(now < dram->next_step_at ? dram->next_step_at : NW_NEVER, compute_next_step_cycle(dram, now));
    if (dram->blocked_queue_depth)
        run_ahead(dram);
    return dram->next_step_at;
}

/* Channels with the same parameters share the results of their probes. */
static struct flow_memory_times *get_flow_times(const struct dram *dram)
{
    NW_EACH (module, &dram->base.sim->modules)
        if ((*module)->class == &dram_class && NW_SELF(*module, struct dram)->flow &&
            nw_has_same_params(*module, &dram->base))
            return NW_SELF(*module, struct dram)->flow->times;
    const struct dram_controller *controller = &dram->controller;
    struct flow_memory_times *times =
        &dram_create_flow_times(controller, dram->depth, (nw_cycle)dram->inbound_latency + dram->outbound_latency)
             ->base;
    times->merge_size = dram->merges_writes ? controller->geometry.burst_size : 0;
    return times;
}

static void dram_plan_flow(struct nw_module *module, void *plan)
{
    struct dram *dram = NW_SELF(module, struct dram);
    if (!dram->flow)
        dram->flow = flow_create_memory(module, &dram->store, get_flow_times(dram));
    flow_add_memory(plan, dram->flow, dram->rsp.out.link);
}

static void add_flow_stats(const struct dram *dram, struct dram_stats *stats, nw_cycle now)
{
    const struct flow_memory *flow = dram->flow;
    struct dram_flow_counts counts = dram_count_flow_commands(flow);
    uint64_t reads = flow_count_memory_commands(flow, false) - flow->merged_writes;
    stats->reads += reads;
    stats->merged_writes += flow->merged_writes;
    stats->writes += flow_count_memory_commands(flow, true);
    stats->read_bytes += flow->bytes[false] - flow->merged_bytes;
    stats->write_bytes += flow->bytes[true];
    stats->read_cycles += (uint64_t)((nw_uint128)counts.read_cycles * reads / nw_max(reads + flow->merged_writes, 1)) +
                          reads * dram->controller_latency;
    stats->data_cycles += counts.bursts * dram->controller.datasheet.tBL;
    stats->row_hits += counts.bursts - counts.activations;
    stats->activations += counts.activations;
    /* The controller has been idle while the flow was active. */
    nw_cycle active_cycles = nw_min(nw_time_to_cycle(dram->base.clock, flow->active_time), now);
    stats->power_down_cycles -= (uint64_t)((nw_uint128)stats->power_down_cycles * active_cycles / (now + 1));
    stats->open_cycles = nw_min(stats->open_cycles + active_cycles, now);
}

static void dram_settle(struct nw_module *module, nw_cycle now)
{
    struct dram *dram = NW_SELF(module, struct dram);
    struct dram_controller *controller = &dram->controller;
    if (dram_is_idle(controller)) {
        dram_advance(controller, now);
        dram_count_power_down_cycles(controller, now);
    }
    dram->reported = collect_stats(dram);
    for (size_t i = dram->steps_ahead.count; i && dram->steps_ahead.at[i - 1].cycle >= nw_next_cycle(module); i--)
        dram->reported = dram->steps_ahead.at[i - 1].stats_before;
    if (dram->flow)
        add_flow_stats(dram, &dram->reported, now);
}

static void dram_release(struct nw_module *module)
{
    free(NW_SELF(module, struct dram)->steps_ahead.at);
}

static void dram_untimed(struct nw_module *module, void *access)
{
    mem_serve_untimed(&NW_SELF(module, struct dram)->store, access);
}

static bool validate_device(const struct dram_geometry *geometry, const struct dram_datasheet *datasheet,
                            struct nw_error *error)
{
    /* A product is a power of two only if each factor is. */
    uint64_t banks = dram_get_bank_count(geometry);
    if (!nw_is_power_of_two(banks * geometry->rows * geometry->page_size * geometry->burst_size))
        return nw_fail(error, "sids, groups, banks, rows, page_size and burst_size must each be a power of two");
    if (banks > DRAM_MAX_BANKS)
        return nw_fail(error, "sids x groups x banks is %" PRIu64 ", which exceeds the maximum of %d", banks,
                       DRAM_MAX_BANKS);
    if (datasheet->tRTW + datasheet->CWL < datasheet->CL + datasheet->tBL)
        return nw_fail(error,
                       "tRTW is %" PRIu32 " cycles, but must be at least CL + tBL - CWL = %" PRIu32
                       " cycles, or bursts would collide",
                       datasheet->tRTW, datasheet->CL + datasheet->tBL - datasheet->CWL);
    return true;
}

static bool dram_setup(struct nw_module *module, struct nw_error *error)
{
    struct dram *dram = NW_SELF(module, struct dram);
    struct dram_controller *controller = &dram->controller;
    const struct dram_geometry *geometry = &controller->geometry;
    if (!validate_device(geometry, &controller->datasheet, error))
        return false;
    dram->store =
        nw_make_store(module->arena, (uint64_t)dram_get_bank_count(geometry) * geometry->rows * geometry->page_size);
    dram->inbound_latency = dram->way_latency + dram->controller_latency / 2;
    dram->outbound_latency = 2 * dram->way_latency + dram->controller_latency - dram->inbound_latency;
    dram->next_step_at = NW_NEVER;
    controller->module = module;
    dram_init_scheduler(controller);
    return dram_init_decoder(&controller->decoder, geometry, dram->mapping, dram->bank_hash, error) &&
           dram_init_refresh(controller, error);
}

static const char *const page_policies[] = {"open", "closed", "adaptive", nullptr};
static const char *const refresh_modes[] = {"none", "all_bank", "per_bank", nullptr};

#define GEOMETRY(name, ...) NW_PARAM_AS(#name, struct dram, controller.geometry.name, __VA_ARGS__)
#define POLICY(name, ...) NW_PARAM_AS(#name, struct dram, controller.name, __VA_ARGS__)
#define COUNTER(name, ...) NW_STAT_AS(#name, struct dram, reported.name, __VA_ARGS__)
#define TIMING(name, default_value, text) \
    NW_PARAM_AS(#name, struct dram, controller.datasheet.name, NW_CYCLES, default_value, 1, NW_LONGEST_LATENCY, text)

/* Returns a lower bound of the duration of a bank's commands. */
static nw_cycle compute_bank_cycles(const struct dram_datasheet *datasheet, const struct dram_bank *bank)
{
    return nw_max(bank->activations * datasheet->tRC, bank->bursts * datasheet->tCCD_L);
}

static void dram_gauge(struct nw_module *module, void *sink)
{
    const struct dram *dram = NW_SELF(module, struct dram);
    load_report_buffer(sink, module, "read_queue", dram->stall_cycles[false]);
    load_report_buffer(sink, module, "write_queue", dram->stall_cycles[true]);

    const struct dram_controller *controller = &dram->controller;
    const struct dram_datasheet *datasheet = &controller->datasheet;
    nw_cycle data_cycles =
        controller->data_cycles + (dram->flow ? dram_count_flow_commands(dram->flow).bursts * datasheet->tBL : 0);
    uint64_t burst = controller->geometry.burst_size;
    load_tell(sink, module, (struct load){LOAD_DRAM, nullptr, data_cycles / datasheet->tBL * burst, data_cycles});

    const struct dram_bank *busiest = controller->banks;
    for (unsigned bank = 1; bank < dram_get_bank_count(&controller->geometry); bank++)
        if (compute_bank_cycles(datasheet, &controller->banks[bank]) > compute_bank_cycles(datasheet, busiest))
            busiest = &controller->banks[bank];
    char bank_name[32];
    snprintf(bank_name, sizeof(bank_name), "bank%td", busiest - controller->banks);
    load_tell(
        sink, module,
        (struct load){LOAD_DRAM_BANK, bank_name, busiest->bursts * burst, compute_bank_cycles(datasheet, busiest)});
}

static uint64_t dram_get_pipeline_length(const struct nw_module *module, const void *)
{
    const struct dram *dram = NW_SELF(module, struct dram);
    const struct dram_datasheet *datasheet = &dram->controller.datasheet;
    uint64_t latency = 2 * dram->way_latency + dram->controller_latency + nw_max(datasheet->CL, datasheet->CWL);
    return nw_div_ceil(latency, datasheet->tBL); /* a response needs at least one burst */
}

const struct nw_class dram_class = {
    .name = "dram",
    .help = "One DRAM channel or pseudo-channel and its controller, timed command by command.",
    .size = sizeof(struct dram),
    .setup = dram_setup,
    .step = dram_step,
    .plan_flow = dram_plan_flow,
    .get_pipeline_length = dram_get_pipeline_length,
    .gauge = dram_gauge,
    .untimed = dram_untimed,
    .settle = dram_settle,
    .release = dram_release,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct dram, req, mem_req, "Accesses to serve."),
        NW_PORT(struct dram, rsp, mem_rsp, "Their answers, in any order. The link holds all that are on their way back.")),
    .params = NW_PARAMS(
        GEOMETRY(sids, NW_COUNT, "2", 1, DRAM_MAX_SIDS, "Stack IDs: sets of dies that share the channel."),
        GEOMETRY(groups, NW_COUNT, "4", 1, DRAM_MAX_BANKS, "Bank groups in a SID."),
        GEOMETRY(banks, NW_COUNT, "4", 1, DRAM_MAX_BANKS, "Banks in a group."),
        GEOMETRY(rows, NW_COUNT, "65536", 1, 1 << 20, "Rows in a bank."),
        GEOMETRY(page_size, NW_BYTES, "1KiB", MEM_LINE, 16384, "Size of a row."),
        GEOMETRY(burst_size, NW_BYTES, "32", MEM_BEAT, MEM_LINE, "Data of one RD or WR."),
        NW_TEXT(struct dram, mapping, "group:1,column,group,bank,sid,row",
                "Address fields from the lowest bit up, each with its bits or else all that it has left."),
        NW_SWITCH(struct dram, bank_hash, "true", "Scramble the bank by the row, so that strides spread over banks."),

        TIMING(tBL, "2", "A burst's time on the data bus."),
        TIMING(CL, "12.5ns", "RD to its data."),
        TIMING(CWL, "6.25ns", "WR to its data."),
        TIMING(tRCDRD, "19.375ns", "ACT to RD."),
        TIMING(tRCDWR, "9.375ns", "ACT to WR."),
        TIMING(tRP, "16.25ns", "PRE to ACT or refresh."),
        TIMING(tRAS, "28.125ns", "ACT to PRE."),
        TIMING(tRC, "45ns", "ACT to ACT in one bank."),
        TIMING(tRTP, "5.625ns", "RD to PRE."),
        TIMING(tWR, "20.625ns", "End of write data to PRE."),
        TIMING(tCCD_S, "2", "RD to RD or WR to WR in one SID."),
        TIMING(tCCD_L, "4", "RD to RD or WR to WR in one group."),
        TIMING(tCCD_R, "3", "RD to RD in another SID."),
        TIMING(tWTR_S, "4.375ns", "End of write data to RD."),
        TIMING(tWTR_L, "6.25ns", "End of write data to RD in one group."),
        TIMING(tRTW, "12.5ns", "RD to WR."),
        TIMING(tRRD_S, "2.5ns", "ACT to ACT."),
        TIMING(tRRD_L, "3.125ns", "ACT to ACT in one group."),
        TIMING(tFAW, "15ns", "A window that holds at most four ACTs."),
        TIMING(tPPD, "2", "PRE to PRE."),
        TIMING(tACT, "2", "An ACT's time on the row command bus; other commands take one cycle."),
        TIMING(tREFI, "3.9us", "The period in which every bank is refreshed once."),
        TIMING(tRFCab, "350ns", "All-bank refresh to ACT."),
        TIMING(tRFCpb, "200ns", "Per-bank refresh to ACT in that bank."),
        TIMING(tRREFD, "8ns", "Per-bank refresh to ACT or refresh in another bank."),
        TIMING(tXP, "4ns", "End of power-down to any command."),
        TIMING(tCKE, "8ns", "The shortest power-down."),

        NW_CHOICE_AS("page_policy", struct dram, controller.page_policy, page_policies, "adaptive",
                     "What becomes of a row with no hit queued; adaptive keeps it while the bank's rows repeat."),
        NW_CHOICE_AS("refresh", struct dram, controller.refresh_mode, refresh_modes, "per_bank", "Kind of refresh."),
        POLICY(power_down_after, NW_CYCLES, "64ns", 0, NW_LONGEST_LATENCY, "Idle time before power-down; 0 for never."),
        NW_PARAM_AS("read_queue", struct dram, depth[false], NW_COUNT, "32", 1, 4096, "Reads that it holds."),
        NW_PARAM_AS("write_queue", struct dram, depth[true], NW_COUNT, "32", 1, 4096, "Writes that it holds."),
        POLICY(write_batch, NW_COUNT, "16", 1, 4096, "Waiting writes that start a drain while there are reads."),
        POLICY(write_patience, NW_CYCLES, "500ns", 0, NW_LONGEST_LATENCY, "The wait after which fewer writes drain."),
        POLICY(row_hit_limit, NW_COUNT, "16", 1, 1 << 20, "Row hits that may pass a bank's oldest request."),
        POLICY(overtake_limit, NW_COUNT, "256", 0, 1 << 20, "Bursts that may pass the oldest row hit."),
        NW_SWITCH(struct dram, merges_writes, "false", "An atomic, or a write of part of a burst, reads its bursts first."),
        NW_PARAM(struct dram, controller_latency, NW_CYCLES, "27ns", 0, NW_LONGEST_LATENCY,
                 "The controller's pipeline and the PHY, there and back."),
        NW_PARAM(struct dram, way_latency, NW_CYCLES, "90ns", 0, NW_LONGEST_LATENCY,
                 "From the ports to the controller, each way.")),
    .stats = NW_STATS(
        COUNTER(reads, NW_COUNT, "Read requests."),
        COUNTER(writes, NW_COUNT, "Write requests."),
        COUNTER(merged_writes, NW_COUNT, "Those of them that read first."),
        COUNTER(read_bytes, NW_BYTES, "Data read."),
        COUNTER(write_bytes, NW_BYTES, "Data written."),
        COUNTER(read_cycles, NW_CYCLES, "Latency at the controller, summed over reads."),
        COUNTER(data_cycles, NW_CYCLES, "Time for which the data bus was busy."),
        COUNTER(row_hits, NW_COUNT, "Bursts other than the first after an ACT."),
        COUNTER(activations, NW_COUNT, "ACT commands."),
        COUNTER(refreshes, NW_COUNT, "Refresh commands."),
        COUNTER(power_downs, NW_COUNT, "Entries into power-down."),
        COUNTER(power_down_cycles, NW_CYCLES, "Time spent powered down."),
        COUNTER(open_cycles, NW_CYCLES, "Time with a row open.")),
    .signals = dram_signals,
    .probes = NW_PROBES(
        NW_PROBE(struct dram, controller.probe, dram_command),
        NW_PROBE(struct dram, accepted, dram_request)),
    // clang-format on
};
