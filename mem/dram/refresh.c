/* Refresh and power-down. A refresh is never postponed: once it is due, its banks accept no more
 * accesses. A channel that is powered down powers up in time for it. */
#include "mem/dram/refresh.h"

#include <inttypes.h>

#include "mem/dram/candidates.h"
#include "model/engine/sim.h"

static const struct dram_address whole_channel;

static nw_cycle get_refresh_duration(const struct dram_controller *controller)
{
    return controller->refresh_mode == REFRESH_PER_BANK ? controller->datasheet.tRFCpb : controller->datasheet.tRFCab;
}

/* Returns the power-down duration of an idle channel, with `span` cycles from its last activity to the next refresh. */
static nw_cycle compute_power_down_cycles(const struct dram_controller *controller, nw_cycle span)
{
    nw_cycle powered_cycles = (nw_cycle)controller->power_down_after + controller->datasheet.tXP;
    return controller->power_down_after && span >= powered_cycles + controller->datasheet.tCKE ? span - powered_cycles
                                                                                               : 0;
}

void dram_schedule_refresh_action(struct dram_controller *controller)
{
    struct dram_refresh_state *state = &controller->refresh_state;
    if (controller->refresh_due_banks)
        state->next_action_at = NW_NEVER;
    else if (state->is_powered_down)
        state->next_action_at = state->refresh_at - controller->datasheet.tXP;
    else if (dram_is_idle(controller) && state->refresh_at > state->idle_since &&
             compute_power_down_cycles(controller, state->refresh_at - state->idle_since))
        state->next_action_at = state->idle_since + controller->power_down_after;
    else
        state->next_action_at = state->refresh_at;
}

/* Power */

static void enter_power_down(struct dram_controller *controller)
{
    struct dram_refresh_state *state = &controller->refresh_state;
    dram_issue_command(controller, DRAM_POWER_DOWN, whole_channel, controller->now);
    controller->power_downs++;
    state->is_powered_down = true;
    state->power_down_counted_until = controller->now;
    state->min_power_up_at = controller->now + controller->datasheet.tCKE;
    dram_schedule_refresh_action(controller);
}

void dram_count_power_down_cycles(struct dram_controller *controller, nw_cycle until)
{
    struct dram_refresh_state *state = &controller->refresh_state;
    if (state->is_powered_down && until > state->power_down_counted_until) {
        controller->power_down_cycles += until - state->power_down_counted_until;
        state->power_down_counted_until = until;
    }
}

void dram_power_up(struct dram_controller *controller)
{
    struct dram_refresh_state *state = &controller->refresh_state;
    if (state->is_powered_down) {
        nw_cycle cycle = nw_max(controller->now, state->min_power_up_at);
        dram_issue_command(controller, DRAM_POWER_UP, whole_channel, cycle);
        dram_count_power_down_cycles(controller, cycle);
        state->is_powered_down = false;
        state->idle_since = cycle;
    }
    dram_schedule_refresh_action(controller);
}

/* Refresh */

/* In a channel that is idle, precharged and on schedule, all refresh intervals are identical. Adds those
 * that no longer affect timing at `until` to the statistics, and returns their count. */
static uint64_t skip_idle_intervals(struct dram_controller *controller, nw_cycle cycle, nw_cycle until)
{
    const struct dram_refresh_state *state = &controller->refresh_state;
    nw_cycle effect_cycles = get_refresh_duration(controller) + state->interval;
    if (!dram_is_idle(controller) || controller->open_banks || cycle < state->disturbed_at + state->settling_cycles ||
        until < cycle + effect_cycles || nw_has_listeners(&controller->probe))
        return 0;
    uint64_t count = (until - cycle - effect_cycles) / state->interval,
             power_down_cycles = compute_power_down_cycles(controller, state->interval);
    controller->refreshes += count;
    controller->power_downs += power_down_cycles ? count : 0;
    controller->power_down_cycles += power_down_cycles * count;
    return count;
}

static void schedule_next_refresh(struct dram_controller *controller, nw_cycle issue_cycle, nw_cycle until)
{
    struct dram_refresh_state *state = &controller->refresh_state;
    controller->refreshes++;
    if (issue_cycle != state->refresh_due)
        state->disturbed_at = nw_max(state->disturbed_at, issue_cycle);
    uint64_t skipped = skip_idle_intervals(controller, issue_cycle, until);
    state->idle_since = nw_max(state->idle_since, issue_cycle + skipped * state->interval);
    state->next_bank = (state->next_bank + skipped + 1) % dram_get_bank_count(&controller->geometry);
    state->refresh_due += (skipped + 1) * state->interval;
    nw_cycle min_round_start = state->next_round_at[state->next_bank >> controller->timing.sid_shift];
    state->refresh_at = nw_max(nw_max(state->refresh_due, min_round_start), controller->now);
    dram_schedule_refresh_action(controller);
}

static nw_cycle get_all_banks_ready_cycle(const struct dram_controller *controller, enum dram_gate gate)
{
    nw_cycle cycle = controller->now;
    for (unsigned bank = 0; bank < dram_get_bank_count(&controller->geometry); bank++)
        cycle = nw_max(cycle, dram_get_ready_cycle(&controller->timing, gate, bank));
    return cycle;
}

static void refresh_all_banks(struct dram_controller *controller, nw_cycle until)
{
    if (controller->open_banks) {
        nw_cycle cycle = get_all_banks_ready_cycle(controller, GATE_PRE);
        dram_issue_command(controller, DRAM_PRE_ALL, whole_channel, cycle);
        while (controller->open_banks)
            dram_close_row(controller, nw_find_lowest_bit(controller->open_banks), cycle);
    }
    nw_cycle cycle = get_all_banks_ready_cycle(controller, GATE_ACT);
    dram_issue_command(controller, DRAM_REF_ALL, whole_channel, cycle);
    schedule_next_refresh(controller, cycle, until);
}

void dram_refresh_bank(struct dram_controller *controller, unsigned bank, nw_cycle until)
{
    unsigned sid = bank >> controller->timing.sid_shift;
    dram_issue_command(controller, DRAM_REF_BANK, (struct dram_address){.bank = (uint8_t)bank}, controller->now);
    controller->refresh_due_banks = 0;
    if ((bank + 1) >> controller->timing.sid_shift != sid)
        controller->refresh_state.next_round_at[sid] = controller->now + controller->datasheet.tRFCpb;
    schedule_next_refresh(controller, controller->now, until);
}

void dram_run_refresh_action(struct dram_controller *controller, nw_cycle until)
{
    struct dram_refresh_state *state = &controller->refresh_state;
    if (state->is_powered_down) {
        dram_power_up(controller);
    } else if (controller->now < state->refresh_at) {
        enter_power_down(controller);
    } else if (controller->refresh_mode == REFRESH_ALL_BANK) {
        refresh_all_banks(controller, until);
    } else {
        /* The scheduler precharges the bank, and then issues the refresh instead of an ACT. */
        controller->refresh_due_banks = nw_bit(state->next_bank);
        dram_update_candidates(controller, state->next_bank);
        dram_schedule_refresh_action(controller);
    }
}

/* With a smaller tREFI, refreshes would fall behind schedule or leave no time for an access. */
static nw_cycle compute_min_tREFI(const struct dram_controller *controller)
{
    const struct dram_geometry *geometry = &controller->geometry;
    const struct dram_datasheet *datasheet = &controller->datasheet;
    nw_cycle banks = dram_get_bank_count(geometry), min_tREFI = controller->refresh_state.settling_cycles;
    if (controller->refresh_mode == REFRESH_ALL_BANK)
        return min_tREFI;
    nw_cycle between_rounds = banks - banks / geometry->sids + 1;
    nw_cycle row_bus =
        (nw_cycle)datasheet->tRREFD + datasheet->tRRD_L + datasheet->tRRD_S + datasheet->tACT + datasheet->tFAW;
    return nw_max(min_tREFI, banks * nw_max(row_bus, nw_div_ceil(datasheet->tRFCpb, between_rounds)));
}

/* Seed 0 starts at the beginning of tREFI. All channels have the same phase, as they leave reset together. */
static void set_refresh_phase(struct dram_controller *controller, uint64_t seed)
{
    struct dram_refresh_state *state = &controller->refresh_state;
    if (!seed || controller->refresh_mode == REFRESH_NONE)
        return;
    state->refresh_at = state->refresh_due = 1 + nw_random_below(&seed, state->interval);
    if (controller->refresh_mode == REFRESH_PER_BANK)
        state->next_bank = (unsigned)nw_random_below(&seed, dram_get_bank_count(&controller->geometry));
}

bool dram_init_refresh(struct dram_controller *controller, struct nw_error *error)
{
    const struct dram_datasheet *datasheet = &controller->datasheet;
    struct dram_refresh_state *state = &controller->refresh_state;
    nw_cycle max_run_cycles = 2 * MEM_LINE / MEM_BEAT * nw_max(datasheet->tBL, datasheet->tCCD_S);
    state->settling_cycles =
        get_refresh_duration(controller) + max_run_cycles + 4 * dram_compute_max_delay(datasheet) + datasheet->CL;
    state->interval = datasheet->tREFI;
    if (controller->refresh_mode == REFRESH_PER_BANK)
        state->interval /= dram_get_bank_count(&controller->geometry);
    state->refresh_at = state->refresh_due = controller->refresh_mode == REFRESH_NONE ? NW_NEVER : state->interval;
    set_refresh_phase(controller, controller->module->sim->seed);
    dram_schedule_refresh_action(controller);
    if (controller->refresh_mode != REFRESH_NONE && datasheet->tREFI < compute_min_tREFI(controller))
        return nw_fail(error, "tREFI is %" PRIu32 " cycles, but the other timing parameters require at least %" PRIu64,
                       datasheet->tREFI, compute_min_tREFI(controller));
    return true;
}
