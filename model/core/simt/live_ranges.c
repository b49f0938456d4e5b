#include "model/core/simt/live_ranges.h"

#include <stdlib.h>

uint32_t link_branches(struct simt_builder *builder)
{
    uint16_t *open_branches = nw_alloc(builder->steps.count, sizeof(*open_branches));
    uint32_t depth = 0, max_depth = 0;
    NW_EACH (step, &builder->steps) {
        uint16_t index = (uint16_t)(step - builder->steps.at);
        if (step->op == SIMT_ELSE || step->op == SIMT_END_IF || step->op == SIMT_REPEAT || step->op == SIMT_LEAVE)
            builder->steps.at[open_branches[--depth]].target = index;
        if (step->op == SIMT_REPEAT)
            step->target = (uint16_t)(open_branches[depth] + 1);
        if (step->op == SIMT_IF || step->op == SIMT_ELSE || step->op == SIMT_BLOCK || step->op == SIMT_LOOP ||
            step->op == SIMT_ENTER)
            open_branches[depth++] = index;
        max_depth = (uint32_t)nw_max(max_depth, depth);
    }
    free(open_branches);
    return max_depth;
}

struct live_range *compute_live_ranges(struct simt_builder *builder)
{
    link_branches(builder);
    struct live_range *ranges = nw_alloc(builder->values.count + 1, sizeof(*ranges));
    uint32_t *open_loops = nw_alloc(builder->steps.count, sizeof(*open_loops)), depth = 0;
    for (size_t i = 0; i < builder->values.count; i++)
        ranges[i].first = NO_STEP;
    for (uint32_t index = 0; index < builder->steps.count; index++) {
        const struct simt_step *step = &builder->steps.at[index];
        const struct simt_operand operands[] = {step->to, step->from[0], step->from[1], step->from[2]};
        if (step->op == SIMT_LOOP)
            open_loops[depth++] = index;
        depth -= step->op == SIMT_REPEAT;
        for (size_t i = 0; i < NW_LENGTH(operands); i++) {
            if (!is_thread_operand(operands[i]))
                continue;
            struct live_range *range = &ranges[operands[i].number];
            range->first = (uint32_t)nw_min(range->first, index);
            uint32_t outer = 0;
            while (outer < depth && open_loops[outer] < range->first)
                outer++;
            range->last =
                (uint32_t)nw_max(range->last, outer < depth ? builder->steps.at[open_loops[outer]].target : index);
        }
    }
    free(open_loops);
    return ranges;
}
