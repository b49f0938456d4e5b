/* The sets of banks that wait for a column access, an ACT or a PRE. The scheduler and refresh both update them. */
#pragma once

#include "mem/dram/controller.h"

static inline enum dram_gate dram_get_column_gate(const struct dram_controller *controller, unsigned bank)
{
    return GATE_RD + (controller->write_banks >> bank & 1);
}

static inline void dram_add_candidate(struct dram_controller *controller, struct dram_candidates *candidates,
                                      enum dram_gate gate, unsigned bank)
{
    nw_cycle ready_cycle = nw_max(controller->now, dram_get_ready_cycle(&controller->timing, gate, bank));
    candidates->not_before = candidates->banks ? nw_min(candidates->not_before, ready_cycle) : ready_cycle;
    candidates->banks |= nw_bit(bank);
}

static inline void dram_remove_candidate(struct dram_candidates *candidates, unsigned bank)
{
    candidates->banks &= ~nw_bit(bank);
    candidates->not_before = candidates->banks ? candidates->not_before : NW_NEVER;
}

/* Copies the fields that arbitration reads from `request`, which `bank` serves next. */
static inline void dram_cache_next_request(struct dram_controller *controller, unsigned bank,
                                           const struct dram_row_request *request)
{
    controller->ranks[bank] = request->rank;
    controller->remaining_bursts[bank] = request->burst_count;
    controller->write_banks = (controller->write_banks & ~nw_bit(bank)) | (uint64_t)request->is_write << bank;
}

/* Moves `bank` to the candidate set of the command that it needs next, if any. */
void dram_update_candidates(struct dram_controller *controller, unsigned bank);

/* Marks `bank` as precharged at `cycle`. */
static inline void dram_close_row(struct dram_controller *controller, unsigned bank, nw_cycle cycle)
{
    if (controller->open_banks == nw_bit(bank)) {
        controller->open_cycles = dram_count_open_cycles(controller, cycle);
        controller->open_counted_until = nw_max(controller->open_counted_until, cycle);
    }
    controller->open_banks &= ~nw_bit(bank);
    controller->banks[bank].hit = nullptr;
    controller->refresh_state.disturbed_at = nw_max(controller->refresh_state.disturbed_at, cycle);
    dram_update_candidates(controller, bank);
}
