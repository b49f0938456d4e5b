#include "mem/dram/rules.h"

void dram_timing_init(struct dram_timing *timing, const struct dram_geometry *geometry)
{
    timing->sids = geometry->sids;
    timing->group_shift = (uint8_t)nw_find_lowest_bit(geometry->banks);
    timing->sid_shift = (uint8_t)(timing->group_shift + nw_find_lowest_bit(geometry->groups));
    for (unsigned bank = 0; bank < dram_get_bank_count(geometry); bank++) {
        timing->group_of[bank] = (uint8_t)(bank >> timing->group_shift);
        timing->sid_of[bank] = (uint8_t)(bank >> timing->sid_shift);
    }
}

nw_cycle dram_compute_max_delay(const struct dram_datasheet *datasheet)
{
    struct dram_timing timing = {.sids = 1};
    for (enum dram_command command = 0; command < DRAM_COMMAND_COUNT; command++)
        if (command != DRAM_REF_ALL && command != DRAM_REF_BANK)
            dram_timing_record(&timing, datasheet, command, 0, 0);
    nw_cycle max_delay = nw_max(datasheet->tFAW, datasheet->tCCD_R);
    for (enum dram_gate gate = 0; gate < GATE_COUNT; gate++)
        max_delay = nw_max(max_delay, dram_get_ready_cycle(&timing, gate, 0));
    return max_delay;
}
