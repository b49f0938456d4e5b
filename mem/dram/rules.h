/* The timing rules of a DRAM channel. The table is inlined where `command` is a constant, so issuing
 * a command executes only the rules that apply to it. */
#pragma once

#include "mem/dram/timing.h"

#define DRAM_INLINE [[gnu::always_inline]] static inline

/* The banks that a rule delays, relative to the bank of the earlier command. */
enum dram_scope { SAME_BANK, SAME_GROUP, SAME_SID, OTHER_SIDS, ALL_BANKS };

struct dram_issued_command {
    struct dram_timing *timing;
    enum dram_command command;
    unsigned bank, group, sid;
    nw_cycle cycle;
};

DRAM_INLINE void dram_delay_until(nw_cycle *earliest, nw_cycle until)
{
    *earliest = nw_max(*earliest, until);
}

/* If `issued` is in the command set `earlier`, delays gate `later` by `distance` cycles within `scope`. */
DRAM_INLINE void dram_apply_rule(struct dram_issued_command issued, unsigned earlier, enum dram_gate later,
                                 enum dram_scope scope, nw_cycle distance)
{
    struct dram_timing *timing = issued.timing;
    nw_cycle until = issued.cycle + distance;
    assert(later >= GATE_RD || (scope != SAME_SID && scope != OTHER_SIDS));
    if (!(earlier >> issued.command & 1))
        return;
    if (scope == SAME_BANK)
        dram_delay_until(&timing->bank[later][issued.bank], until);
    else if (scope == SAME_GROUP)
        dram_delay_until(&timing->group[later][issued.group], until);
    else if (scope == SAME_SID)
        dram_delay_until(&timing->sid[later][issued.sid], until);
    else if (scope == ALL_BANKS)
        dram_delay_until(&timing->channel[later], until);
    else
        for (unsigned other = 1; other < timing->sids; other++)
            dram_delay_until(&timing->sid[later][issued.sid ^ other], until);
}

DRAM_INLINE void dram_timing_record(struct dram_timing *timing, const struct dram_datasheet *datasheet,
                                    enum dram_command command, unsigned bank, nw_cycle cycle)
{
    enum {
        ACT = 1 << DRAM_ACT,
        PRE = 1 << DRAM_PRE,
        PRE_ALL = 1 << DRAM_PRE_ALL,
        RDA = 1 << DRAM_RDA,
        WRA = 1 << DRAM_WRA,
        READS = 1 << DRAM_RD | RDA,
        WRITES = 1 << DRAM_WR | WRA,
        REF_ALL = 1 << DRAM_REF_ALL,
        REF_BANK = 1 << DRAM_REF_BANK,
        POWER_UP = 1 << DRAM_POWER_UP,
    };
    struct dram_issued_command issued = {timing, command, bank, timing->group_of[bank], timing->sid_of[bank], cycle};
    uint32_t write_data_end = datasheet->CWL + datasheet->tBL;
    // clang-format off
    /* Rows */
    dram_apply_rule(issued, ACT,           GATE_RD,  SAME_BANK,  datasheet->tRCDRD);
    dram_apply_rule(issued, ACT,           GATE_WR,  SAME_BANK,  datasheet->tRCDWR);
    dram_apply_rule(issued, ACT,           GATE_PRE, SAME_BANK,  datasheet->tRAS);
    dram_apply_rule(issued, ACT,           GATE_ACT, SAME_BANK,  datasheet->tRC);
    dram_apply_rule(issued, ACT,           GATE_ACT, SAME_GROUP, datasheet->tRRD_L);
    dram_apply_rule(issued, ACT,           GATE_ACT, ALL_BANKS,  datasheet->tRRD_S);
    dram_apply_rule(issued, READS,         GATE_PRE, SAME_BANK,  datasheet->tRTP);
    dram_apply_rule(issued, WRITES,        GATE_PRE, SAME_BANK,  write_data_end + datasheet->tWR);
    dram_apply_rule(issued, PRE,           GATE_ACT, SAME_BANK,  datasheet->tRP);
    dram_apply_rule(issued, PRE_ALL,       GATE_ACT, ALL_BANKS,  datasheet->tRP);
    dram_apply_rule(issued, PRE | PRE_ALL, GATE_PRE, ALL_BANKS,  datasheet->tPPD);
    /* An auto-precharge occurs at the earliest cycle at which a PRE would be legal. */
    dram_apply_rule(issued, ACT,           GATE_ACT, SAME_BANK,  datasheet->tRAS + datasheet->tRP);
    dram_apply_rule(issued, RDA,           GATE_ACT, SAME_BANK,  datasheet->tRTP + datasheet->tRP);
    dram_apply_rule(issued, WRA,           GATE_ACT, SAME_BANK,  write_data_end + datasheet->tWR + datasheet->tRP);
    /* Columns and the data bus. tBL also covers the column command bus. */
    dram_apply_rule(issued, READS,         GATE_RD,  SAME_GROUP, datasheet->tCCD_L);
    dram_apply_rule(issued, READS,         GATE_RD,  SAME_SID,   datasheet->tCCD_S);
    dram_apply_rule(issued, READS,         GATE_RD,  OTHER_SIDS, datasheet->tCCD_R);
    dram_apply_rule(issued, READS,         GATE_RD,  ALL_BANKS,  datasheet->tBL);
    dram_apply_rule(issued, READS,         GATE_WR,  ALL_BANKS,  datasheet->tRTW);
    dram_apply_rule(issued, WRITES,        GATE_WR,  SAME_GROUP, datasheet->tCCD_L);
    dram_apply_rule(issued, WRITES,        GATE_WR,  SAME_SID,   datasheet->tCCD_S);
    dram_apply_rule(issued, WRITES,        GATE_WR,  ALL_BANKS,  datasheet->tBL);
    dram_apply_rule(issued, WRITES,        GATE_RD,  SAME_GROUP, write_data_end + datasheet->tWTR_L);
    dram_apply_rule(issued, WRITES,        GATE_RD,  ALL_BANKS,  write_data_end + datasheet->tWTR_S);
    /* Refresh and power-down */
    dram_apply_rule(issued, REF_ALL,       GATE_ACT, ALL_BANKS,  datasheet->tRFCab);
    dram_apply_rule(issued, REF_BANK,      GATE_ACT, SAME_BANK,  datasheet->tRFCpb);
    dram_apply_rule(issued, REF_BANK,      GATE_ACT, ALL_BANKS,  datasheet->tRREFD);
    dram_apply_rule(issued, POWER_UP,      GATE_ACT, ALL_BANKS,  datasheet->tXP);
    dram_apply_rule(issued, POWER_UP,      GATE_PRE, ALL_BANKS,  datasheet->tXP);
    dram_apply_rule(issued, POWER_UP,      GATE_RD,  ALL_BANKS,  datasheet->tXP);
    dram_apply_rule(issued, POWER_UP,      GATE_WR,  ALL_BANKS,  datasheet->tXP);
    /* The row command bus */
    dram_apply_rule(issued, ACT,           GATE_ACT, ALL_BANKS,  datasheet->tACT);
    dram_apply_rule(issued, ACT,           GATE_PRE, ALL_BANKS,  datasheet->tACT);
    dram_apply_rule(issued, PRE,           GATE_ACT, ALL_BANKS,  1);
    dram_apply_rule(issued, REF_BANK,      GATE_PRE, ALL_BANKS,  1);
    // clang-format on
    if (command == DRAM_ACT) {
        timing->window_ends[timing->oldest_act] = cycle + datasheet->tFAW;
        timing->oldest_act = (timing->oldest_act + 1) % DRAM_ACTS_PER_WINDOW;
        dram_delay_until(&timing->channel[GATE_ACT], timing->window_ends[timing->oldest_act]);
    }
}
