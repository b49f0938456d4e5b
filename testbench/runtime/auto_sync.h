/* The synchronisation that the vendor's compiler inserts on a vector core, between calls whose operands conflict: S
 * against V, MTE2 and MTE3 in both directions, and V after V where that pipe does not order itself. */
#pragma once

#include "model/protocol/instr.h"

struct auto_sync;

/* At most a set and a wait for each of three pipes. */
constexpr size_t MAX_INSERTED_INSTRUCTIONS = 6;

/* The states last as long as the arena. */
struct auto_sync_pool {
    struct nw_arena *arena;
    struct auto_sync *free_states;
};

struct auto_sync *auto_sync_create(struct auto_sync_pool *pool, bool orders_vector_pipe);
/* `state` may be null. */
void auto_sync_release(struct auto_sync_pool *pool, struct auto_sync *state);

/* Call it for each instruction in the order of issue. If `is_tracked`, it fills `inserted` with those that must
 * precede `instr`, and returns their number. */
size_t auto_sync_add_instruction(struct auto_sync *state, const struct instr *instr, bool is_tracked,
                                 struct instr inserted[MAX_INSERTED_INSTRUCTIONS]);
