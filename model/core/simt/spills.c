/* Spills values of a compiled kernel to its threads' stacks: those that exceed the register limit, and those that are
 * live across a call. Each definition is then followed by a store, and each use preceded by a load. */
#include <stdlib.h>

#include "model/core/simt/live_ranges.h"

constexpr double LOOP_WEIGHT = 8;
constexpr uint32_t REGISTER_BYTES = 4;

struct spill_state {
    double cost; /* its mentions, weighted by loop depth */
    bool is_spilled;
    int32_t offset; /* in its function's frame */
};

struct spill_slot {
    int32_t offset;
    uint32_t register_count, last_step;
};

/* One round. The temporaries that it adds need registers too, so there may be another. */
struct spiller {
    struct simt_builder *builder;
    size_t original_value_count; /* later values are temporaries */
    struct live_range *ranges;
    struct spill_state *states;
    NW_VEC(uint32_t) live_values;
    uint32_t live_register_count;
    NW_VEC(struct spill_slot) slots; /* of the current function */
    struct simt_step *entry;         /* of that; null in the kernel's own steps */
    bool has_spilled;
};

static void compute_spill_costs(struct spiller *spiller)
{
    double weight = 1;
    NW_EACH (step, &spiller->builder->steps) {
        weight *= step->op == SIMT_LOOP ? LOOP_WEIGHT : step->op == SIMT_REPEAT ? 1 / LOOP_WEIGHT : 1;
        const struct simt_operand operands[] = {step->to, step->from[0], step->from[1], step->from[2]};
        for (size_t i = 0; i < NW_LENGTH(operands); i++)
            if (is_thread_operand(operands[i]))
                spiller->states[operands[i].number].cost += weight;
    }
}

/* A frame grows by whole words, since local arrays and spills interleave their lanes differently. */
static int32_t allocate_spill_slot(struct spiller *spiller, uint32_t value)
{
    struct live_range range = spiller->ranges[value];
    uint32_t register_count = spiller->builder->values.at[value].register_count;
    NW_EACH (slot, &spiller->slots) {
        if (slot->register_count == register_count && slot->last_step <= range.first) {
            slot->last_step = range.last;
            return slot->offset;
        }
    }
    int32_t offset = spiller->entry ? spiller->entry->offset : (int32_t)spiller->builder->frame_bytes;
    if (spiller->entry)
        spiller->entry->offset += (int32_t)SIMT_STACK_WORD_BYTES;
    else
        spiller->builder->frame_bytes += SIMT_STACK_WORD_BYTES;
    nw_push(&spiller->slots, (struct spill_slot){offset, register_count, range.last});
    if (register_count == 1)
        nw_push(&spiller->slots, (struct spill_slot){offset + (int32_t)REGISTER_BYTES, 1, 0});
    return offset;
}

static void remove_live_value(struct spiller *spiller, uint32_t *entry)
{
    spiller->live_register_count -= spiller->builder->values.at[*entry].register_count;
    *entry = spiller->live_values.at[--spiller->live_values.count];
}

static void spill_live_value(struct spiller *spiller, uint32_t *entry)
{
    spiller->states[*entry].is_spilled = spiller->has_spilled = true;
    spiller->states[*entry].offset = allocate_spill_slot(spiller, *entry);
    remove_live_value(spiller, entry);
}

/* The live value that frees its registers for the most steps per access; null if all are temporaries. */
static uint32_t *select_victim(const struct spiller *spiller)
{
    uint32_t *victim = nullptr;
    double min_ratio = 0;
    NW_EACH (entry, &spiller->live_values) {
        struct live_range range = spiller->ranges[*entry];
        double ratio = spiller->states[*entry].cost / (range.last - range.first + 1) /
                       spiller->builder->values.at[*entry].register_count;
        if (*entry < spiller->original_value_count && (!victim || ratio < min_ratio)) {
            victim = entry;
            min_ratio = ratio;
        }
    }
    return victim;
}

static void select_spills(struct spiller *spiller)
{
    struct simt_builder *builder = spiller->builder;
    for (uint32_t index = 0; index < builder->steps.count; index++) {
        struct simt_step *step = &builder->steps.at[index];
        if (step->op == SIMT_ENTER) {
            spiller->entry = step;
            spiller->slots.count = 0;
        }
        for (size_t i = spiller->live_values.count; i--;) {
            if (spiller->ranges[spiller->live_values.at[i]].last <= index)
                remove_live_value(spiller, &spiller->live_values.at[i]);
            else if (step->op == SIMT_CALL)
                spill_live_value(spiller, &spiller->live_values.at[i]);
        }
        if (is_thread_operand(step->to) && spiller->ranges[step->to.number].first == index) {
            nw_push(&spiller->live_values, step->to.number);
            spiller->live_register_count += builder->values.at[step->to.number].register_count;
        }
        for (uint32_t *victim;
             spiller->live_register_count > builder->register_limit && (victim = select_victim(spiller));)
            spill_live_value(spiller, victim);
    }
}

/* If `operand` is spilled, replaces it with a new temporary, and gives the `op` that loads or stores that. */
static bool make_spill_access(struct spiller *spiller, enum simt_op op, struct simt_operand *operand, nw_site site,
                              struct simt_step *access)
{
    if (!is_thread_operand(*operand) || !spiller->states[operand->number].is_spilled)
        return false;
    struct simt_value value = spiller->builder->values.at[operand->number];
    *access = (struct simt_step){op,
                                 value.dtype,
                                 value.dtype,
                                 .is_masked = true,
                                 .pointer = SIMT_SPILL_POINTER,
                                 .offset = spiller->states[operand->number].offset,
                                 .site = site};
    operand->number = (uint32_t)spiller->builder->values.count;
    nw_push(&spiller->builder->values, value);
    *(op == SIMT_LOAD ? &access->to : &access->from[1]) = *operand;
    return true;
}

static void insert_spill_accesses(struct spiller *spiller)
{
    typeof(spiller->builder->steps) steps = {};
    NW_EACH (step, &spiller->builder->steps) {
        struct simt_step access;
        for (size_t i = 0; i < NW_LENGTH(step->from); i++)
            if (make_spill_access(spiller, SIMT_LOAD, &step->from[i], step->site, &access))
                nw_push(&steps, access);
        bool has_store = make_spill_access(spiller, SIMT_STORE, &step->to, step->site, &access);
        nw_push(&steps, *step);
        if (has_store)
            nw_push(&steps, access);
    }
    free(spiller->builder->steps.at);
    spiller->builder->steps = steps;
}

bool simt_spill_values(struct simt_builder *builder)
{
    size_t original_value_count = builder->values.count;
    for (bool has_spilled = true; has_spilled && builder->steps.count <= SIMT_MAX_STEPS;) {
        struct spiller spiller = {builder, original_value_count, compute_live_ranges(builder),
                                  .states = nw_alloc(builder->values.count + 1, sizeof(*spiller.states))};
        compute_spill_costs(&spiller);
        select_spills(&spiller);
        insert_spill_accesses(&spiller);
        has_spilled = spiller.has_spilled;
        free(spiller.slots.at);
        free(spiller.live_values.at);
        free(spiller.states);
        free(spiller.ranges);
    }
    return builder->steps.count <= SIMT_MAX_STEPS;
}
