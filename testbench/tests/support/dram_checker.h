/* Checks a DRAM channel from its command log alone. It shares no code or table with the model: each
 * command is checked against every earlier one, with the rules as the datasheet states them. */
#pragma once

#include "model/engine/sim.h"
#include "model/protocol/dram.h"

// clang-format off
#define DRAM_SPEC_FIELDS(X) \
    X(sids) X(groups) X(banks) X(burst_size) X(tBL) X(CL) X(CWL) X(tRCDRD) X(tRCDWR) X(tRP) X(tRAS) X(tRC) X(tRTP) \
    X(tWR) X(tCCD_S) X(tCCD_L) X(tCCD_R) X(tWTR_S) X(tWTR_L) X(tRTW) X(tRRD_S) X(tRRD_L) X(tFAW) X(tPPD) X(tACT) \
    X(tREFI) X(tRFCab) X(tRFCpb) X(tRREFD) X(tXP) X(tCKE)
#define DRAM_SPEC_DECLARE(name) uint64_t name;
// clang-format on

/* Times are in cycles. */
struct dram_spec {
    DRAM_SPEC_FIELDS(DRAM_SPEC_DECLARE)
};

struct dram_log {
    NW_VEC(struct dram_command_event) commands;
};

/* Records the commands of the simulation's one channel. The caller frees `commands.at`. */
void dram_log_attach_listener(struct dram_log *log, struct nw_sim *sim);
size_t dram_log_count_commands(const struct dram_log *log, enum dram_command command);

/* Sorts the log by cycle. Returns the name of the first violated rule, or "". */
const char *dram_log_find_violation(struct dram_log *log, const struct dram_spec *spec);
