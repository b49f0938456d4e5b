/* A vector core's SIMT mode. The vector pipe sends it a fork, and stalls until every thread of that block has
 * ended. Instruction fetch is not modelled. It allocates no memory until its first fork. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/core/classes.h"
#include "model/core/simt/scoreboard.h"

constexpr uint32_t REGISTER_BYTES = 4;
constexpr uint32_t MAX_THREADS = 1 << 15;

static bool check_thread_limits(struct simt *unit, uint64_t thread_count)
{
    const struct simt_fork *fork = unit->fork;
    uint32_t required_registers = fork->kernel->register_count,
             available_registers = unit->register_file / REGISTER_BYTES;
    nw_site site = unit->instr->site, kernel = fork->kernel->site;
    if (thread_count > unit->max_threads)
        REPORT_FAULT(unit, NW_ILLEGAL, site, 0,
                     "fork requests %" PRIu64 " threads (%u x %u x %u), but the maximum per block is %u", thread_count,
                     fork->dim[0], fork->dim[1], fork->dim[2], unit->max_threads);
    else if (fork->register_count < required_registers)
        REPORT_FAULT(unit, NW_ILLEGAL, site, kernel,
                     "fork gives each of its %" PRIu64 " threads %u registers, but the kernel needs %u", thread_count,
                     fork->register_count, required_registers);
    else if (fork->register_count > unit->max_registers)
        REPORT_FAULT(unit, NW_ILLEGAL, site, kernel,
                     "each of the %" PRIu64 " threads needs %u registers, but the maximum per thread is %u",
                     thread_count, fork->register_count, unit->max_registers);
    else if (thread_count * fork->register_count > available_registers)
        REPORT_FAULT(unit, NW_ILLEGAL, site, kernel,
                     "%" PRIu64 " threads of %u registers need %" PRIu64
                     " registers, but the core has %u. Fork at most %u threads, or reduce the number of live values",
                     thread_count, fork->register_count, thread_count * fork->register_count, available_registers,
                     available_registers / fork->register_count);
    return !unit->has_faulted;
}

/* The DCache is the part of UB that is neither the program's nor reserved. */
static bool configure_dcache(struct simt *unit)
{
    uint64_t ub_bytes = nw_get_param(nw_receiver(&unit->shared.req), "size");
    uint64_t usable_bytes = ub_bytes - nw_min(ub_bytes, unit->reserved_bytes),
             remaining_bytes = usable_bytes - nw_min(usable_bytes, unit->fork->ub_bytes);
    unit->cache_bytes = (uint32_t)nw_min(remaining_bytes, unit->most_cache);
    unit->writes_through = nw_get_param(nw_receiver(&unit->global.req), "write_policy");
    if (remaining_bytes < unit->least_cache)
        REPORT_FAULT(unit, NW_ILLEGAL, unit->instr->site, 0,
                     "ub_sz is %u bytes, which leaves the %u threads a DCache of %" PRIu64
                     " bytes, but the minimum is %s. Use at most %s of UB",
                     unit->fork->ub_bytes, unit->thread_count, remaining_bytes,
                     nw_value_format(unit->least_cache, NW_BYTES).text,
                     nw_value_format(usable_bytes - nw_min(usable_bytes, unit->least_cache), NW_BYTES).text);
    return !unit->has_faulted;
}

static void *resize_and_clear(void *block, size_t count, size_t size)
{
    return memset(nw_resize(block, count + 1, size), 0, count * size);
}

static void set_scalars(const struct simt_fork *fork, struct simt_register *scalars)
{
    const uint32_t shape[SCALAR_FIRST_ARGUMENT] = {0,           fork->block, fork->grid, fork->dim[0], fork->dim[1],
                                                   fork->dim[2]};
    for (size_t i = 0; i < NW_LENGTH(shape); i++)
        simt_broadcast_value(scalars[i].lanes, (union element){shape[i]});
    for (size_t i = 0; i < fork->kernel->argument_count; i++) {
        union element value;
        if (simt_is_compiled(fork->kernel)) {
            struct simt_scalar_source source = fork->kernel->scalar_sources[i];
            dtype_load(source.dtype, get_fork_parameters(fork) + source.offset, &value, 1);
        } else {
            value = fork->arguments[i].value;
        }
        simt_broadcast_value(scalars[SCALAR_FIRST_ARGUMENT + i].lanes, value);
    }
}

/* One warp starts per cycle. */
static void start_warps(struct simt *unit, nw_cycle start_cycle)
{
    const struct simt_kernel *kernel = unit->kernel = unit->fork->kernel;
    uint32_t count = unit->warp_count = (uint32_t)nw_div_ceil(unit->thread_count, WARP_LANES);
    size_t scalar_count = SCALAR_FIRST_ARGUMENT + kernel->argument_count,
           warp_register_count = kernel->slot_count + kernel->transfer_count,
           max_depth = kernel->has_calls ? unit->stack_entries + 1 : kernel->max_nesting_depth;
    unit->ended_warps = 0;
    unit->spin.lanes = 0;
    unit->warps = resize_and_clear(unit->warps, count, sizeof(*unit->warps));
    unit->frames = resize_and_clear(unit->frames, count * max_depth, sizeof(*unit->frames));
    unit->registers =
        resize_and_clear(unit->registers, scalar_count + count * warp_register_count, sizeof(*unit->registers));
    unit->step_stalls = resize_and_clear(unit->step_stalls, kernel->step_count, sizeof(*unit->step_stalls));
    set_scalars(unit->fork, unit->registers);
    find_step_buffers(unit);
    report_fork_start(unit);
    for (uint32_t index = 0; index < MAX_SCHEDULERS; index++)
        unit->schedulers[index] = (struct scheduler){.wake_at = NW_NEVER, .next_warp = index};
    for (uint32_t number = 0; number < count; number++) {
        lane_mask thread_mask = (lane_mask)(nw_bit(nw_min(unit->thread_count - number * WARP_LANES, WARP_LANES)) - 1);
        struct simt_register *registers = unit->registers + scalar_count + number * warp_register_count;
        unit->warps[number] = (struct warp){
            .free_at = start_cycle + number,
            .number = number,
            .mask = thread_mask,
            .thread_mask = thread_mask,
            .files = {unit->registers, kernel->constants, registers, registers + kernel->slot_count},
            .scheduler = &unit->schedulers[number % unit->scheduler_count],
            .frames = unit->frames + number * max_depth,
            .stack_top = kernel->frame_bytes,
            .running_since = start_cycle + number,
            .running_site = kernel->steps->site,
        };
        warp_update_readiness(unit, &unit->warps[number]);
        set_warp_signals(unit, &unit->warps[number], unit->warps[number].free_at);
    }
}

static void begin_instruction(struct simt *unit, struct instr *instr, nw_cycle now)
{
    unit->instr = instr;
    costs_begin_instruction(unit, now);
    if (instr->op == OP_DCCI_SIMT) {
        unit->is_flushing = true;
        report_dcache_flush(unit);
        flush_dcache(unit, nullptr, false, instr->site, now);
        return;
    }
    unit->fork = instr->fork;
    uint64_t thread_count = (uint64_t)unit->fork->dim[0] * unit->fork->dim[1] * unit->fork->dim[2];
    unit->thread_count = (uint32_t)thread_count;
    unit->forks++;
    if (check_thread_limits(unit, thread_count) && configure_dcache(unit))
        start_warps(unit, now + unit->fork_cycles);
}

static void end_instruction(struct simt *unit, nw_cycle now)
{
    costs_end_instruction(unit, now);
    if (unit->fork) {
        report_fork_end(unit);
        nw_delete(&unit->base, unit->fork);
    }
    nw_send(&unit->done, unit->instr, now + (unit->fork ? unit->end_cycles : 0));
    unit->instr = nullptr;
    unit->fork = nullptr;
    unit->kernel = nullptr;
}

static nw_cycle simt_step(struct nw_module *module, nw_cycle now)
{
    struct simt *unit = NW_SELF(module, struct simt);
    service_port(unit, &unit->shared, now);
    service_port(unit, &unit->global, now);
    if (!unit->instr && nw_ready(&unit->start, now))
        begin_instruction(unit, nw_take(&unit->start, now), now);
    nw_cycle wake_at = unit->kernel ? run_schedulers(unit, now) : NW_NEVER;
    bool is_complete = unit->kernel ? unit->ended_warps == unit->warp_count : !unit->is_flushing;
    if (unit->instr && is_complete && !unit->has_faulted && nw_can_send(&unit->done, now))
        end_instruction(unit, now);
    return wake_at;
}

static bool simt_setup(struct nw_module *module, struct nw_error *error)
{
    struct simt *unit = NW_SELF(module, struct simt);
    return (nw_has_param(nw_receiver(&unit->shared.req), "space") &&
            nw_has_param(nw_receiver(&unit->global.req), "write_policy")) ||
           nw_fail(error, "shared_req must connect to a scratchpad, and global_req to a simt_cache");
}

static void simt_abandon(struct nw_module *module)
{
    struct simt *unit = NW_SELF(module, struct simt);
    if (unit->instr)
        costs_end_instruction(unit, nw_next_cycle(module));
    if (unit->kernel)
        abandon_schedulers(unit, nw_next_cycle(module));
}

static void simt_release(struct nw_module *module)
{
    struct simt *unit = NW_SELF(module, struct simt);
    free(unit->warps);
    free(unit->registers);
    free(unit->frames);
    free(unit->step_stalls);
    free(unit->step_buffers);
    free(unit->access_bitmaps);
    races_free_state(unit);
}

#define STALL_STAT(name, state, text) NW_STAT_AS(name, struct simt, stall_cycles[state], NW_CYCLES, text)

const struct nw_class simt_class = {
    .name = "simt",
    .help = "A vector core's SIMT mode, which runs a block of threads as warps.",
    .size = sizeof(struct simt),
    .setup = simt_setup,
    .step = simt_step,
    .get_pipeline_length = nw_get_zero_pipeline_length,
    .abandon = simt_abandon,
    .stuck = report_spin_loop,
    .release = simt_release,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct simt, start, instr, "Forks and cache control, from the vector pipe."),
        NW_PORT(struct simt, done, instr, "The same, once ended."),
        NW_PORT_AS("shared_req", struct simt, shared.req, lanes, 0, "Accesses to shared memory, which is a scratchpad."),
        NW_PORT_AS("shared_rsp", struct simt, shared.rsp, lanes, 0, "Their responses."),
        NW_PORT_AS("global_req", struct simt, global.req, lanes, 0, "Accesses to GM, through its DCache."),
        NW_PORT_AS("global_rsp", struct simt, global.rsp, lanes, 0, "Their responses.")),
    .params = NW_PARAMS(
        NW_PARAM_AS("schedulers", struct simt, scheduler_count, NW_COUNT, "4", 1, MAX_SCHEDULERS, "Each issues for its own share of the warps."),
        NW_PARAM_AS("threads", struct simt, max_threads, NW_COUNT, "2048", 1, MAX_THREADS, "The maximum per block."),
        NW_PARAM(struct simt, register_file, NW_BYTES, "128KiB", 128, 1 << 24, "Registers of 4 B, which the threads divide."),
        NW_PARAM_AS("thread_registers", struct simt, max_registers, NW_COUNT, "127", 1, 4096, "The maximum per thread."),
        NW_PARAM(struct simt, stack_entries, NW_COUNT, "126", 1, 4096, "Of each warp's divergence stack."),
        NW_PARAM(struct simt, reserved_bytes, NW_BYTES, "8KiB", 0, 1 << 30, "The part of UB that is neither the program's nor the DCache."),
        NW_PARAM(struct simt, least_cache, NW_BYTES, "32KiB", 2048, 1 << 30, "A fork that leaves a smaller DCache is illegal."),
        NW_PARAM(struct simt, most_cache, NW_BYTES, "128KiB", 2048, 1 << 30, "The largest DCache."),
        NW_PARAM(struct simt, fork_cycles, NW_CYCLES, "23", 0, NW_LONGEST_LATENCY, "From a fork to its first warp."),
        NW_PARAM(struct simt, end_cycles, NW_CYCLES, "12", 0, NW_LONGEST_LATENCY, "From its last warp until the vector pipe continues."),
        NW_PARAM(struct simt, latency, NW_CYCLES, "6", 1, NW_LONGEST_LATENCY, "Of plain arithmetic."),
        NW_PARAM(struct simt, special_latency, NW_CYCLES, "16", 1, NW_LONGEST_LATENCY, "Of division, functions such as exp, and shuffles."),
        NW_PARAM(struct simt, barrier_latency, NW_CYCLES, "30", 1, NW_LONGEST_LATENCY, "From the last warp's arrival until all continue."),
        NW_PARAM(struct simt, width, NW_BYTES_PER_CYCLE, "256", 1, 4096, "Of floating arithmetic, over all schedulers."),
        NW_PARAM(struct simt, integer_width, NW_BYTES_PER_CYCLE, "256", 1, 4096, "The same for integers, which take at least 4 B."),
        NW_PARAM(struct simt, special_rate, NW_COUNT, "16", 1, 4096, "Threads a cycle of division and functions such as exp.")),
    .stats = NW_STATS(
        NW_STAT(struct simt, forks, NW_COUNT, "Blocks of threads."),
        NW_STAT(struct simt, warp_instructions, NW_COUNT, "Instructions issued."),
        NW_STAT(struct simt, thread_instructions, NW_COUNT, "Their active lanes."),
        NW_STAT(struct simt, arithmetic, NW_COUNT, "Those of them that were neither branches, barriers nor accesses."),
        NW_STAT(struct simt, flops, NW_COUNT, "Floating operations; an FMA is two."),
        NW_STAT(struct simt, divergent_branches, NW_COUNT, "Branches and loop tests at which a warp's lanes diverged."),
        NW_STAT(struct simt, barriers, NW_COUNT, "Barriers that a whole block passed."),
        NW_STAT(struct simt, shared_accesses, NW_COUNT, "Accesses of whole warps to shared memory."),
        NW_STAT(struct simt, conflict_passes, NW_COUNT, "The passes through the banks that those took beyond their first."),
        NW_STAT(struct simt, stack_accesses, NW_COUNT, "Accesses of whole warps to their threads' stacks."),
        NW_STAT(struct simt, spill_accesses, NW_COUNT, "Those of them that saved or restored a register."),
        STALL_STAT("scheduler_stalls", WARP_RUNNING, "Time that warps were ready while their scheduler was busy."),
        STALL_STAT("dependency_stalls", WARP_DEPENDENCY, "Time that warps waited for their own arithmetic."),
        STALL_STAT("shared_stalls", WARP_SHARED, "The same for shared memory."),
        STALL_STAT("global_stalls", WARP_GLOBAL, "The same for the DCache and GM."),
        STALL_STAT("barrier_stalls", WARP_BARRIER, "The same for the other warps."),
        STALL_STAT("fence_stalls", WARP_FENCE, "The same for a write-back of the DCache.")),
    .signals = NW_SIGNALS(
        [SIGNAL_ACTIVE_MASK] = NW_SIGNAL("warp{N}_active_mask", BITS, "The lanes that execute.", .width = WARP_LANES),
        [SIGNAL_STACK_DEPTH] = NW_SIGNAL("warp{N}_stack_depth", COUNT, "The entries on its divergence stack.")),
    .probes = NW_PROBES(NW_PROBE(struct simt, warp_changed, warp), NW_PROBE(struct simt, touched, touch),
                        NW_PROBE(struct simt, accessed, warp_access), NW_PROBE(struct simt, spun, spin)),
    // clang-format on
};
