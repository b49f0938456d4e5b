/* Refresh and power-down of a DRAM channel. */
#pragma once

#include "mem/dram/controller.h"

[[nodiscard]] bool dram_init_refresh(struct dram_controller *controller, struct nw_error *error);
/* Sets `refresh_state.next_action_at`. Call it when the controller becomes idle or busy. */
void dram_schedule_refresh_action(struct dram_controller *controller);
/* These act at `controller->now`. No request arrives before `until`. */
void dram_run_refresh_action(struct dram_controller *controller, nw_cycle until);
void dram_refresh_bank(struct dram_controller *controller, unsigned bank, nw_cycle until);
void dram_power_up(struct dram_controller *controller);
/* Adds the current power-down, up to `until`, to the statistics. */
void dram_count_power_down_cycles(struct dram_controller *controller, nw_cycle until);
