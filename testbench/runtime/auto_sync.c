#include "testbench/runtime/auto_sync.h"

#include <string.h>

/* Beyond this, a pipe's oldest ranges are merged, which can only add synchronisation. */
constexpr size_t MAX_RANGES = 32;

struct accessed_range {
    uint64_t start, end;
    uint64_t sequence; /* of the last instruction that accessed it */
    bool is_write;
};

/* What a pipe has accessed in one memory. */
struct range_list {
    struct accessed_range at[MAX_RANGES];
    size_t count;
};

enum tracked_memory { TRACKED_GM, TRACKED_UB, TRACKED_COUNT };

struct auto_sync {
    struct auto_sync *next_free;
    bool orders_vector_pipe;
    uint64_t sequence; /* of the last instruction */
    /* [from][to]: `to` is ordered after the instructions of `from` up to this sequence. */
    uint64_t ordered[FLAGGED_PIPE_COUNT][FLAGGED_PIPE_COUNT];
    /* That of each flag's set, while its wait is to come; otherwise 0. */
    uint64_t pending_sets[FLAGGED_PIPE_COUNT][FLAGGED_PIPE_COUNT][PIPE_FLAG_IDS];
    struct range_list ranges[FLAGGED_PIPE_COUNT][TRACKED_COUNT];
};

struct auto_sync *auto_sync_create(struct auto_sync_pool *pool, bool orders_vector_pipe)
{
    struct auto_sync *state = pool->free_states ? pool->free_states : nw_arena_alloc(pool->arena, 1, sizeof(*state));
    pool->free_states = state->next_free;
    *state = (struct auto_sync){.orders_vector_pipe = orders_vector_pipe};
    return state;
}

void auto_sync_release(struct auto_sync_pool *pool, struct auto_sync *state)
{
    if (state) {
        state->next_free = pool->free_states;
        pool->free_states = state;
    }
}

static void record_sync(struct auto_sync *state, const struct instr *instr)
{
    struct flag_name flag = instr->sync.flag;
    if (instr->op == OP_SET_FLAG) {
        state->pending_sets[flag.from][flag.to][flag.id] = state->sequence;
    } else if (instr->op == OP_WAIT_FLAG) {
        uint64_t *set = &state->pending_sets[flag.from][flag.to][flag.id];
        state->ordered[flag.from][flag.to] = nw_max(state->ordered[flag.from][flag.to], *set);
        *set = 0;
    } else if (instr->op == OP_PIPE_BARRIER && instr->pipe == PIPE_ALL) {
        for (int from = 0; from < FLAGGED_PIPE_COUNT; from++)
            for (int to = 0; to < FLAGGED_PIPE_COUNT; to++)
                state->ordered[from][to] = state->sequence;
    } else if (instr->op == OP_PIPE_BARRIER) {
        state->ordered[instr->pipe][instr->pipe] = state->sequence;
    }
}

/* The scalar pipe has not yet chosen that of a copy. */
static enum pipe_id predict_pipe(const struct instr *instr)
{
    if (instr->op != OP_COPY && instr->op != OP_ND_COPY)
        return instr->pipe;
    return instr->from[0].space == SPACE_GM ? PIPE_MTE2 : instr->to.space == SPACE_UB ? PIPE_V : PIPE_MTE3;
}

/* Null for an absent operand, or one in a memory of the cube's. */
static struct range_list *get_ranges(struct auto_sync *state, enum pipe_id pipe, const struct operand *operand)
{
    bool is_tracked = operand->bursts && (operand->space == SPACE_GM || operand->space == SPACE_UB);
    return is_tracked ? &state->ranges[pipe][operand->space == SPACE_UB] : nullptr;
}

/* A call that is issued in parts is a vector function, whose steps have the operands. */
static bool has_conflict(struct auto_sync *state, enum pipe_id from, enum pipe_id to, const struct instr *instr)
{
    if (instr->op == OP_VF)
        for (const struct function_step *step = instr->function.first; step; step = step->next)
            if (has_conflict(state, from, to, step->instr))
                return true;
    for (size_t i = 0; i <= NW_LENGTH(instr->from); i++) {
        const struct operand *operand = i ? &instr->from[i - 1] : &instr->to;
        const struct range_list *ranges = get_ranges(state, from, operand);
        if (ranges)
            for (const struct accessed_range *range = ranges->at; range < ranges->at + ranges->count; range++)
                if (range->sequence > state->ordered[from][to] && (range->is_write || !i) &&
                    range->start < operand_get_end(operand) && operand->address < range->end)
                    return true;
    }
    return false;
}

/* A list is in the order of first access. A range that adjoins the last extends it, as a scalar loop's do. */
static void add_range(struct range_list *list, struct accessed_range range)
{
    for (struct accessed_range *known = list->at + list->count; known-- > list->at;) {
        bool is_same = known->start == range.start && known->end == range.end;
        if (known->is_write == range.is_write &&
            (is_same || (known->end == range.start && range.end - range.start <= sizeof(uint64_t)))) {
            known->end = range.end;
            known->sequence = range.sequence;
            return;
        }
    }
    if (list->count == MAX_RANGES) {
        struct accessed_range first = list->at[0], second = list->at[1];
        memmove(list->at, list->at + 1, --list->count * sizeof(range));
        list->at[0] =
            (struct accessed_range){nw_min(first.start, second.start), nw_max(first.end, second.end),
                                    nw_max(first.sequence, second.sequence), first.is_write || second.is_write};
    }
    list->at[list->count++] = range;
}

static void record_operands(struct auto_sync *state, enum pipe_id pipe, const struct instr *instr)
{
    if (instr->op == OP_VF)
        for (const struct function_step *step = instr->function.first; step; step = step->next)
            record_operands(state, pipe, step->instr);
    for (size_t i = 0; i <= NW_LENGTH(instr->from); i++) {
        const struct operand *operand = i ? &instr->from[i - 1] : &instr->to;
        struct range_list *ranges = get_ranges(state, pipe, operand);
        if (ranges)
            add_range(ranges, (struct accessed_range){operand->address, operand_get_end(operand), state->sequence, !i});
    }
}

/* The vendor's compiler keeps the highest ids for itself. */
static size_t insert_sync(struct auto_sync *state, enum pipe_id from, enum pipe_id to, struct instr *inserted)
{
    state->ordered[from][to] = state->sequence - 1;
    if (from == to) {
        inserted[0] = (struct instr){.op = OP_PIPE_BARRIER, .pipe = from};
        return 1;
    }
    unsigned id = PIPE_FLAG_IDS - 1;
    while (id && state->pending_sets[from][to][id])
        id--;
    inserted[0] = inserted[1] = (struct instr){.op = OP_SET_FLAG, .sync.flag = {FLAG_PIPE, from, to, id}};
    inserted[1].op = OP_WAIT_FLAG;
    return 2;
}

size_t auto_sync_add_instruction(struct auto_sync *state, const struct instr *instr, bool is_tracked,
                                 struct instr inserted[MAX_INSERTED_INSTRUCTIONS])
{
    static const enum pipe_id other_pipes[] = {PIPE_V, PIPE_MTE2, PIPE_MTE3};
    state->sequence++;
    record_sync(state, instr);
    enum pipe_id pipe = predict_pipe(instr);
    if (!is_tracked || pipe == PIPE_ALL)
        return 0;
    size_t count = 0;
    for (size_t i = 0; pipe == PIPE_S && i < NW_LENGTH(other_pipes); i++)
        if (has_conflict(state, other_pipes[i], PIPE_S, instr))
            count += insert_sync(state, other_pipes[i], PIPE_S, inserted + count);
    if (pipe != PIPE_S && has_conflict(state, PIPE_S, pipe, instr))
        count += insert_sync(state, PIPE_S, pipe, inserted + count);
    if (pipe == PIPE_V && state->orders_vector_pipe && has_conflict(state, PIPE_V, PIPE_V, instr))
        count += insert_sync(state, PIPE_V, PIPE_V, inserted + count);
    record_operands(state, pipe, instr);
    return count;
}
