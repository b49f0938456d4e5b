/* Attributes a fork's time to computation, bank conflicts and GM, for the trace. Warps overlap all three, so
 * a stall counts only up to the schedulers' idle time. */
#include "model/core/simt/unit.h"

/* A warp that is only misaligned, or has a stride of two elements, shares its lines with adjacent warps. */
constexpr uint32_t MAX_COALESCED_LINE_RATIO = 2;

void costs_begin_instruction(struct simt *unit, nw_cycle now)
{
    unit->instr->costs = (struct thread_costs){};
    unit->start_cycle = now;
    unit->passes = unit->global.busy_cycles = 0;
}

void costs_record_access(struct simt *unit, const struct lane_access *access)
{
    struct stall_counters *stalls = &unit->step_stalls[access->step_index];
    unit->passes += access->passes;
    stalls->passes += access->passes - (access->passes > 0);
    if (access->op != MEM_READ && access->op != MEM_WRITE)
        return;
    uint64_t min_lines = nw_div_ceil((uint64_t)__builtin_popcount(access->lanes) * access->bytes, MEM_SECTOR);
    unit->instr->costs.lines += access->lines;
    stalls->lines += access->lines > MAX_COALESCED_LINE_RATIO * min_lines ? access->lines - min_lines : 0;
}

static struct stall_counters sum_stall_counters(const struct simt *unit, struct thread_costs *costs)
{
    struct stall_counters total = {}, max = {};
    for (size_t i = 0; i < unit->kernel->step_count; i++) {
        struct stall_counters stalls = unit->step_stalls[i];
        costs->conflict_site = stalls.passes > max.passes ? unit->kernel->steps[i].site : costs->conflict_site;
        costs->scatter_site = stalls.lines > max.lines ? unit->kernel->steps[i].site : costs->scatter_site;
        max = (struct stall_counters){nw_max(max.passes, stalls.passes), nw_max(max.lines, stalls.lines)};
        total = (struct stall_counters){total.passes + stalls.passes, total.lines + stalls.lines};
    }
    return total;
}

void costs_end_instruction(struct simt *unit, nw_cycle now)
{
    struct thread_costs *costs = &unit->instr->costs;
    nw_cycle busy_cycles = 0, duration = now - unit->start_cycle;
    if (unit->kernel) {
        for (uint32_t index = 0; index < unit->scheduler_count; index++)
            busy_cycles = nw_max(busy_cycles, unit->schedulers[index].busy_ticks / TICKS_PER_CYCLE);
        struct stall_counters stalls = sum_stall_counters(unit, costs);
        costs->extra_lines = stalls.lines;
        busy_cycles = nw_min(nw_max(busy_cycles, unit->passes - stalls.passes), duration);
        costs->conflict_cycles = nw_min(stalls.passes, duration - busy_cycles);
    }
    nw_cycle global_busy_cycles =
        unit->global.busy_cycles + (unit->global.outstanding_count ? now - unit->global.busy_since : 0);
    costs->memory_cycles = nw_min(global_busy_cycles, duration - busy_cycles - costs->conflict_cycles);
}
