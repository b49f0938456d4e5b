/* Assembles a kernel from a builder, like a compiler's back end. Arithmetic is not optimized. */
#include <stdlib.h>
#include <string.h>

#include "model/core/simt/live_ranges.h"

static bool is_variable(const struct simt_builder *builder, struct simt_operand operand)
{
    return is_thread_operand(operand) && builder->values.at[operand.number].is_variable;
}

/* Coalesces a result whose only use is an assignment with the assigned variable. */
static void merge_assignments(struct simt_builder *builder)
{
    struct live_range *ranges = compute_live_ranges(builder);
    size_t kept_count = 0;
    for (uint32_t index = 0; index < builder->steps.count; index++) {
        const struct simt_step *step = &builder->steps.at[index];
        struct simt_operand source = step->from[0];
        if (step->op == SIMT_MOVE && step->is_masked && is_thread_operand(source) &&
            ranges[source.number].first + 1 == index && ranges[source.number].last == index &&
            builder->steps.at[kept_count - 1].op != SIMT_COUNT) {
            builder->steps.at[kept_count - 1].to = step->to;
            builder->steps.at[kept_count - 1].is_masked = true;
        } else {
            builder->steps.at[kept_count++] = *step;
        }
    }
    builder->steps.count = kept_count;
    free(ranges);
}

static bool is_written_during(const struct simt_builder *builder, uint32_t variable, const struct live_range *range)
{
    for (uint32_t index = range->first + 1; index < range->last; index++)
        if (is_thread_operand(builder->steps.at[index].to) && builder->steps.at[index].to.number == variable)
            return true;
    return false;
}

/* Reading a variable copies it, which is needed only if it is assigned while the copy is live. */
static void propagate_copies(struct simt_builder *builder)
{
    struct live_range *ranges = compute_live_ranges(builder);
    struct simt_operand *originals = nw_alloc(builder->values.count + 1, sizeof(*originals));
    size_t kept_count = 0;
    NW_EACH (step, &builder->steps) {
        for (struct simt_operand *from = step->from; from < step->from + NW_LENGTH(step->from); from++)
            if (is_thread_operand(*from) && is_thread_operand(originals[from->number]))
                *from = originals[from->number];
        if (step->op == SIMT_MOVE && !step->is_masked && is_variable(builder, step->from[0]) &&
            !is_written_during(builder, step->from[0].number, &ranges[step->to.number]))
            originals[step->to.number] = step->from[0];
        else
            builder->steps.at[kept_count++] = *step;
    }
    builder->steps.count = kept_count;
    free(originals);
    free(ranges);
}

static void mark_selected_loads(struct simt_builder *builder)
{
    bool *has_other_use = nw_alloc(builder->values.count + 1, sizeof(*has_other_use));
    NW_EACH (step, &builder->steps)
        for (size_t i = 0; i < (step->op == SIMT_SELECT ? 1 : NW_LENGTH(step->from)); i++)
            if (is_thread_operand(step->from[i]))
                has_other_use[step->from[i].number] = true;
    NW_EACH (step, &builder->steps)
        step->is_selected = step->op == SIMT_LOAD && !has_other_use[step->to.number];
    free(has_other_use);
}

struct allocator {
    const struct simt_builder *builder;
    struct live_range *ranges;
    uint32_t *free_slots, free_count, live_register_count;
    struct simt_kernel *kernel;
};

static void allocate_slot(struct allocator *allocator, struct live_range *range)
{
    struct simt_kernel *kernel = allocator->kernel;
    range->slot = allocator->free_count ? allocator->free_slots[--allocator->free_count] : kernel->slot_count++;
    allocator->live_register_count += allocator->builder->values.at[range - allocator->ranges].register_count;
    kernel->register_count = (uint32_t)nw_max(kernel->register_count, allocator->live_register_count);
}

static void release_slot(struct allocator *allocator, const struct live_range *range)
{
    allocator->free_slots[allocator->free_count++] = range->slot;
    allocator->live_register_count -= allocator->builder->values.at[range - allocator->ranges].register_count;
}

static void allocate_registers(struct simt_builder *builder, struct simt_kernel *kernel)
{
    struct live_range *ranges = compute_live_ranges(builder),
                      **ranges_by_end = nw_alloc(builder->steps.count, sizeof(*ranges_by_end));
    struct allocator allocator = {builder, ranges, nw_alloc(builder->values.count + 1, sizeof(uint32_t)),
                                  .kernel = kernel};
    for (uint32_t index = 0; index < builder->steps.count; index++) {
        struct simt_step *step = &builder->steps.at[index];
        struct live_range *defined =
            is_thread_operand(step->to) && ranges[step->to.number].first == index ? &ranges[step->to.number] : nullptr;
        for (const struct live_range *range = ranges_by_end[index]; range; range = range->next_ending)
            release_slot(&allocator, range);
        if (defined && defined->last == index && step->op == SIMT_ATOMIC) {
            step->to = (struct simt_operand){}; /* the result is unused, so no data returns */
        } else if (defined && defined->last == index) {
            allocate_slot(&allocator, defined);
            release_slot(&allocator, defined);
        } else if (defined) {
            allocate_slot(&allocator, defined);
            defined->next_ending = ranges_by_end[defined->last];
            ranges_by_end[defined->last] = defined;
        }
        struct simt_operand *operands[] = {&step->to, &step->from[0], &step->from[1], &step->from[2]};
        for (size_t i = 0; i < NW_LENGTH(operands); i++)
            if (is_thread_operand(*operands[i]))
                operands[i]->number = ranges[operands[i]->number].slot;
    }
    free(allocator.free_slots);
    free(ranges_by_end);
    free(ranges);
}

static void link_calls(struct simt_builder *builder, struct simt_kernel *kernel)
{
    uint16_t *entries = nw_alloc(builder->steps.count, sizeof(*entries)), function_count = 0;
    NW_EACH (step, &builder->steps)
        if (step->op == SIMT_ENTER)
            entries[function_count++] = (uint16_t)(step - builder->steps.at);
    NW_EACH (step, &builder->steps) {
        if (step->op == SIMT_CALL)
            step->target = entries[step->offset];
        if (step->to.file == FILE_TRANSFER)
            kernel->transfer_count = (uint32_t)nw_max(kernel->transfer_count, step->to.number + 1U);
        if (step->from[0].file == FILE_TRANSFER)
            kernel->transfer_count = (uint32_t)nw_max(kernel->transfer_count, step->from[0].number + 1U);
    }
    kernel->has_calls = function_count > 0;
    free(entries);
}

static void *copy_to_arena(struct nw_arena *arena, const void *items, size_t count, size_t size)
{
    return count ? memcpy(nw_arena_alloc(arena, count, size), items, count * size) : nullptr;
}

struct simt_kernel simt_assemble_kernel(struct simt_builder *builder, struct nw_arena *arena)
{
    struct simt_kernel kernel = {.register_count = 1, .frame_bytes = builder->frame_bytes};
    bool is_recorded = !builder->register_limit; /* a compiler has done these itself */
    if (is_recorded) {
        merge_assignments(builder);
        propagate_copies(builder);
    }
    mark_selected_loads(builder);
    allocate_registers(builder, &kernel);
    kernel.max_nesting_depth = link_branches(builder);
    link_calls(builder, &kernel);
    if (is_recorded)
        simt_mark_polls(builder->steps.at, kernel.slot_count);
    NW_EACH (step, &builder->steps)
        step->bytes = (uint8_t)nw_max(dtype_get_bytes(step->dtype), dtype_get_bytes(step->source_dtype));

    kernel.step_count = (uint32_t)builder->steps.count;
    kernel.steps = copy_to_arena(arena, builder->steps.at, builder->steps.count, sizeof(*kernel.steps));
    kernel.pointers = copy_to_arena(arena, builder->pointers.at, builder->pointers.count, sizeof(*kernel.pointers));
    kernel.constants = nw_arena_alloc(arena, builder->constants.count + 1, sizeof(*kernel.constants));
    for (size_t i = 0; i < builder->constants.count; i++)
        simt_broadcast_value(kernel.constants[i].lanes, builder->constants.at[i]);
    return kernel;
}

void simt_free_builder(struct simt_builder *builder)
{
    free(builder->steps.at);
    free(builder->values.at);
    free(builder->constants.at);
    free(builder->pointers.at);
}
