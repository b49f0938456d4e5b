#include "model/protocol/instr.h"

const struct nw_protocol instr_protocol = {"instr", nullptr};
const struct nw_topic instr_topic = {"instr"};

const char *const core_kind_names[] = {"aic", "aiv", "cpu", "core", "memcore", "copier", nullptr};
const char *const pipe_names[] = {"S",   "V",  "M",    "MTE1",    "MTE2", "MTE3",
                                  "FIX", "IO", "MOVE", "COMPUTE", "ALL",  nullptr};
const char *const space_names[] = {"GM",   "UB",   "L1",    "L0A", "L0B", "L0C",    "STACK",  "NRAM",
                                   "WRAM", "SRAM", "LDRAM", "BT",  "FB",  "L0A_MX", "L0B_MX", nullptr};
const char *const flag_kind_names[] = {"pipe",  "cross_core",      "intra_block", "buffer",
                                       "drain", "cluster_barrier", "job_barrier", nullptr};

#define OPCODE_NAME(constant, name) #name,
const char *const opcode_names[OP_COUNT + 1] = {EACH_OPCODE(OPCODE_NAME)};
