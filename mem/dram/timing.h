/* The earliest cycle at which the timing rules allow each DRAM command. */
#pragma once

#include "model/protocol/dram.h"

constexpr int DRAM_MAX_BANKS = 64;
constexpr int DRAM_MAX_SIDS = 4;
constexpr int DRAM_ACTS_PER_WINDOW = 4;

/* From the high bits down, a bank index consists of the SID, the group, and the index within the group. */
struct dram_geometry {
    uint32_t sids, groups, banks, rows; /* each is a count per unit of the preceding field */
    uint32_t page_size, burst_size;
};

static inline unsigned dram_get_bank_count(const struct dram_geometry *geometry)
{
    return geometry->sids * geometry->groups * geometry->banks;
}

/* In cycles. */
struct dram_datasheet {
    uint32_t tBL, CL, CWL;
    uint32_t tRCDRD, tRCDWR, tRP, tRAS, tRC, tRTP, tWR;
    uint32_t tCCD_S, tCCD_L, tCCD_R, tWTR_S, tWTR_L, tRTW;
    uint32_t tRRD_S, tRRD_L, tFAW, tPPD, tACT;
    uint32_t tREFI, tRFCab, tRFCpb, tRREFD, tXP, tCKE;
};

/* The class of commands that a rule delays. A refresh uses GATE_ACT. */
enum dram_gate { GATE_ACT, GATE_PRE, GATE_RD, GATE_WR, GATE_COUNT };

/* For each gate, the earliest cycle allowed in the channel, in each SID, in each group and in each bank. */
struct dram_timing {
    nw_cycle channel[GATE_COUNT], window_ends[DRAM_ACTS_PER_WINDOW];
    unsigned oldest_act, sids;
    uint8_t sid_shift, group_shift;
    uint8_t sid_of[DRAM_MAX_BANKS], group_of[DRAM_MAX_BANKS];
    nw_cycle sid[GATE_COUNT][DRAM_MAX_SIDS];
    alignas(NW_CACHE_LINE) nw_cycle group[GATE_COUNT][DRAM_MAX_BANKS], bank[GATE_COUNT][DRAM_MAX_BANKS];
};

/* `timing` starts zeroed. */
void dram_timing_init(struct dram_timing *timing, const struct dram_geometry *geometry);

/* Returns the maximum delay that any command other than a refresh imposes on a later command. */
nw_cycle dram_compute_max_delay(const struct dram_datasheet *datasheet);

/* Returns a lower bound of dram_get_ready_cycle over all banks. */
static inline nw_cycle dram_get_channel_ready_cycle(const struct dram_timing *timing, enum dram_gate gate)
{
    return timing->channel[gate];
}

static inline nw_cycle dram_get_ready_cycle(const struct dram_timing *timing, enum dram_gate gate, unsigned bank)
{
    nw_cycle sid = gate >= GATE_RD ? timing->sid[gate][timing->sid_of[bank]] : 0; /* no ACT or PRE rule has SID scope */
    return nw_max(nw_max(timing->channel[gate], sid),
                  nw_max(timing->group[gate][timing->group_of[bank]], timing->bank[gate][bank]));
}
