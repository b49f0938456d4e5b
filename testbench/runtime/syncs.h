/* What other instructions need of synchronisation. */
#pragma once

#include "testbench/runtime/core.h"

/* The part of an MLU's `call` in which the scalar pipe waits for `pipe`, or with PIPE_S for every pipe. */
static inline struct instr make_drain(enum opcode call, nw_site site, enum pipe_id pipe)
{
    return (struct instr){
        .op = OP_PIPE_BARRIER, .pipe = PIPE_ALL, .site = site, .call = (uint8_t)call, .sync.flag.from = pipe};
}

/* For a library's messages: a cross-core set from the cube core to the vector core `sub` alone, or from that to it. */
enum nw_status issue_pair_flag(struct nw_core *core, nw_site site, enum pipe_id pipe, uint32_t sub, int32_t id);
/* Whether a wait for the core's cross-core counter `id` would now pass. */
bool is_cross_core_flag_set(const struct nw_core *core, int32_t id);

/* OP_SYNC to OP_SYNC_ALL_MPU. */
enum nw_status issue_mlu_sync(struct nw_core *core, enum opcode call);
