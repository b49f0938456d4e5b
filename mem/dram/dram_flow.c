#include "mem/dram/dram_flow.h"

#include <stdlib.h>

#include "mem/dram/refresh.h"
#include "mem/dram/scheduler.h"

/* A probe keeps the queues full of commands to random lines, and times those that complete after a warm-up. */
constexpr uint32_t WARM_UP_COMMANDS = 64;
constexpr uint32_t PROBE_COMMANDS = 384;
/* The probe of the turnaround has one write in this many commands, as an operation with two inputs does. */
constexpr uint32_t MIXED_WRITE_INTERVAL = 3;

struct probe_result {
    nw_time command_time;
    double command_activations;
};

static struct dram_controller *copy_idle_controller(const struct dram_controller *original)
{
    struct dram_controller *copy = aligned_alloc(alignof(struct dram_controller), sizeof(*copy));
    if (!copy)
        abort();
    *copy = (struct dram_controller){.module = original->module,
                                     .page_policy = original->page_policy,
                                     .refresh_mode = original->refresh_mode,
                                     .row_hit_limit = original->row_hit_limit,
                                     .overtake_limit = original->overtake_limit,
                                     .write_batch = original->write_batch,
                                     .write_patience = original->write_patience,
                                     .geometry = original->geometry,
                                     .datasheet = original->datasheet,
                                     .decoder = original->decoder};
    dram_init_scheduler(copy);
    struct nw_error error = {};
    (void)dram_init_refresh(copy, &error); /* it has accepted the original */
    return copy;
}

/* Every `write_interval`-th command is a write; none is if that is 0. */
static struct probe_result run_probe(const struct dram_flow_times *times, uint32_t bytes, uint32_t write_interval)
{
    struct dram_controller *controller = copy_idle_controller(times->controller);
    const struct dram_geometry *geometry = &controller->geometry;
    uint64_t line_count = (uint64_t)dram_get_bank_count(geometry) * geometry->rows * geometry->page_size / MEM_LINE;
    uint64_t random_state = 0, sent_count = 0, finished_count = 0, first_activations = 0;
    nw_cycle first_cycle = 0;
    /* With all-bank refresh, only whole periods give the right rate. */
    nw_cycle min_cycles = controller->refresh_mode == REFRESH_ALL_BANK ? 8 * (nw_cycle)controller->datasheet.tREFI : 0;
    struct mem_txn txn = {.bytes = (uint16_t)bytes};
    while (finished_count < WARM_UP_COMMANDS + PROBE_COMMANDS || controller->now < first_cycle + min_cycles) {
        for (bool is_write; is_write = write_interval && sent_count % write_interval == 0,
                            controller->unfinished[is_write] < times->queue_depths[is_write];
             sent_count++) {
            txn.offset = nw_random_below(&random_state, line_count) * MEM_LINE;
            dram_add_transaction(controller, &txn, is_write);
        }
        dram_advance(controller, nw_max(dram_get_next_column_cycle(controller), controller->now) +
                                     nw_div_ceil(bytes, geometry->burst_size) * controller->datasheet.tBL);
        while (controller->finished.first) {
            struct dram_row_request *request = nw_queue_pop(&controller->finished);
            nw_delete(controller->module, request);
            if (++finished_count == WARM_UP_COMMANDS) {
                first_cycle = controller->now;
                first_activations = controller->activations;
            }
        }
    }
    uint64_t count = finished_count - WARM_UP_COMMANDS;
    struct probe_result result = {nw_max(1, nw_time_of(controller->module, controller->now - first_cycle) / count),
                                  (double)(controller->activations - first_activations) / (double)count};
    free(controller);
    return result;
}

static nw_time measure_service(struct dram_flow_times *times, bool is_write, unsigned size_index)
{
    if (!times->base.service[is_write][size_index]) {
        struct probe_result result = run_probe(times, (size_index + 1) * MEM_SECTOR, is_write);
        times->base.service[is_write][size_index] = result.command_time;
        times->command_activations[is_write][size_index] = result.command_activations;
    }
    return times->base.service[is_write][size_index];
}

static void measure_times(struct flow_memory *memory, bool is_write, unsigned size_index)
{
    struct dram_flow_times *times = (struct dram_flow_times *)memory->times;
    measure_service(times, is_write, size_index);
    if (!is_write || times->base.turnaround)
        return;
    /* What a mixed stream loses, for each batch of writes that flow_reserve_memory would count in it. */
    nw_time round_time = MIXED_WRITE_INTERVAL * run_probe(times, MEM_LINE, MIXED_WRITE_INTERVAL).command_time;
    nw_time service = (MIXED_WRITE_INTERVAL - 1) * measure_service(times, false, FLOW_SIZE_COUNT - 1) +
                      measure_service(times, true, FLOW_SIZE_COUNT - 1);
    uint64_t batch_size =
        nw_min(times->base.write_batch,
               times->base.write_timeout / (service - measure_service(times, true, FLOW_SIZE_COUNT - 1)) + 1);
    times->base.turnaround = nw_max(round_time, service + 1) * batch_size - service * batch_size;
}

static void set_refresh_pauses(struct flow_memory_times *times, const struct dram_controller *controller)
{
    const struct dram_datasheet *datasheet = &controller->datasheet;
    if (controller->refresh_mode == REFRESH_NONE)
        return;
    bool is_per_bank = controller->refresh_mode == REFRESH_PER_BANK;
    nw_cycle pause_cycles = datasheet->tRP + (is_per_bank ? datasheet->tRFCpb : datasheet->tRFCab);
    /* A mapping with a bank bit below the column bits spreads a line over two banks, which pause in turn. */
    uint64_t period = datasheet->tREFI >> (is_per_bank && controller->decoder.non_column_bits);
    times->pause_span = nw_time_of(controller->module, period);
    times->pause_rate = UINT64_MAX / times->pause_span;
    times->pause_share = UINT64_MAX / period * nw_min(pause_cycles, period);
    times->pause_hash = is_per_bank ? 0x9e3779b97f4a7c15 : 0;
}

struct dram_flow_times *dram_create_flow_times(const struct dram_controller *controller, const uint32_t queue_depths[2],
                                               nw_cycle latency_cycles)
{
    const struct nw_module *module = controller->module;
    const struct dram_datasheet *datasheet = &controller->datasheet;
    struct dram_flow_times *times = nw_module_alloc(module, 1, struct dram_flow_times);
    *times = (struct dram_flow_times){
        .base = {.latency = {nw_time_of(module, latency_cycles + datasheet->tRCDRD + datasheet->CL),
                             nw_time_of(module, latency_cycles + datasheet->tRCDWR + datasheet->CWL)},
                 .idle_after = nw_time_of(module, nw_max(controller->power_down_after, datasheet->tRAS)),
                 .write_timeout = nw_time_of(module, controller->write_patience),
                 .write_batch = controller->write_batch,
                 .write_queue = queue_depths[true],
                 .measure = measure_times},
        .controller = controller,
        .queue_depths = {queue_depths[false], queue_depths[true]},
    };
    set_refresh_pauses(&times->base, controller);
    return times;
}

struct dram_flow_counts dram_count_flow_commands(const struct flow_memory *memory)
{
    const struct dram_flow_times *times = (const struct dram_flow_times *)memory->times;
    const struct dram_controller *controller = times->controller;
    double activations = 0;
    nw_time read_time = memory->read_wait;
    for (size_t size_index = 0; size_index < FLOW_SIZE_COUNT; size_index++) {
        for (size_t is_write = 0; is_write < 2; is_write++)
            activations +=
                (double)memory->command_counts[is_write][size_index] * times->command_activations[is_write][size_index];
        read_time += memory->command_counts[false][size_index] * times->base.service[false][size_index];
    }
    uint64_t bursts = nw_div_ceil(memory->bytes[false] + memory->bytes[true], controller->geometry.burst_size);
    nw_cycle access_cycles = (nw_cycle)controller->datasheet.tRCDRD + controller->datasheet.CL;
    return (struct dram_flow_counts){bursts, nw_min((uint64_t)activations, bursts),
                                     nw_time_to_cycle(memory->module->clock, read_time) +
                                         flow_count_memory_commands(memory, false) * access_cycles};
}
