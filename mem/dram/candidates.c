#include "mem/dram/candidates.h"

void dram_update_candidates(struct dram_controller *controller, unsigned bank)
{
    struct dram_bank *state = &controller->banks[bank];
    bool is_refresh_due = controller->refresh_due_banks & nw_bit(bank), is_open = controller->open_banks & nw_bit(bank);
    dram_remove_candidate(&controller->columns, bank);
    dram_remove_candidate(&controller->precharges, bank);
    dram_remove_candidate(&controller->activates, bank);
    if (is_refresh_due) {
        controller->ranks[bank] = bank;
    } else if (state->hit) {
        dram_cache_next_request(controller, bank, *state->hit);
        dram_add_candidate(controller, &controller->columns, dram_get_column_gate(controller, bank), bank);
        return;
    } else if (state->queue.first) {
        dram_cache_next_request(controller, bank, state->queue.first);
        state->open_row = is_open ? state->open_row : state->queue.first->address.row;
    } else {
        return;
    }
    if (is_open)
        dram_add_candidate(controller, &controller->precharges, GATE_PRE, bank);
    else
        dram_add_candidate(controller, &controller->activates, GATE_ACT, bank);
}
