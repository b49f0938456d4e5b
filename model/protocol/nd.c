#include "model/protocol/nd.h"

#include <stdlib.h>

struct loop_level {
    uint64_t count, stride;
};

static int compare_strides(const void *first, const void *second)
{
    const struct loop_level *a = first, *b = second;
    return (a->stride > b->stride) - (a->stride < b->stride);
}

void nd_visit_operands(const struct instr *instr, bool is_write,
                       void (*visit)(void *context, const struct operand *operand), void *context)
{
    const struct nd_shape *shape = instr->nd.shape;
    struct loop_level levels[ND_MAX_DIMENSIONS];
    for (uint32_t i = 0; i < shape->count; i++) {
        const struct nd_dimension *current = &shape->dimensions[i];
        levels[i] = is_write ? (struct loop_level){nd_get_padded_size(current), current->dst_stride}
                             : (struct loop_level){current->size, current->src_stride};
    }
    /* The order of traversal does not matter, so a transposed tile needs as few operands as a plain one. */
    qsort(levels, shape->count, sizeof(*levels), compare_strides);

    struct operand operand = is_write ? instr->to : instr->from[0];
    operand.bytes = shape->element_bytes;
    size_t outer_count = 0;
    uint64_t operand_count = 1, start = operand.address;
    for (const struct loop_level *current = levels; current < levels + shape->count; current++) {
        if (operand.bursts == 1 && current->stride <= operand.bytes) {
            operand.bytes += (current->count - 1) * current->stride;
        } else if (operand.bursts == 1 || current->stride == operand.bursts * operand.stride) {
            operand.stride = operand.bursts == 1 ? current->stride : operand.stride;
            operand.bursts *= (uint32_t)current->count;
        } else {
            operand_count *= current->count;
            levels[outer_count++] = *current;
        }
    }
    for (uint64_t index = 0; index < operand_count; index++) {
        operand.address = start;
        for (uint64_t i = 0, rest = index; i < outer_count; rest /= levels[i++].count)
            operand.address += rest % levels[i].count * levels[i].stride;
        visit(context, &operand);
    }
}
