/* Marks the reads of a kernel that poll: those that a loop repeats at one address, and whose value decides its exit. */
#include <stdlib.h>
#include <string.h>

#include "model/core/simt/kernel.h"

static bool has_dependent_source(const struct simt_step *step, const bool *is_dependent)
{
    for (size_t i = 0; i < NW_LENGTH(step->from); i++)
        if (step->from[i].file == FILE_THREAD && is_dependent[step->from[i].number])
            return true;
    return false;
}

/* Follows the result of step `source` once around the loop whose body is `first` to `last`. `inner_loop_end` is the
 * last step of the inner loops around `source`, or 0. `is_dependent` is by slot. */
static bool decides_loop_exit(const struct simt_step *steps, size_t source, size_t first, size_t last,
                              size_t inner_loop_end, bool *is_dependent)
{
    size_t controlled_end = 0;
    is_dependent[steps[source].to.number] = true;
    for (size_t index = source + 1; index != source; index = index == last ? first : index + 1) {
        const struct simt_step *step = &steps[index];
        if (index == first)
            controlled_end = inner_loop_end = 0;
        bool depends = index < controlled_end || has_dependent_source(step, is_dependent);
        if (step->op == SIMT_LOOP)
            inner_loop_end = nw_max(inner_loop_end, step->target);
        if (depends && step->op == SIMT_IF)
            controlled_end =
                nw_max(controlled_end, steps[step->target].op == SIMT_ELSE ? steps[step->target].target : step->target);
        if (depends &&
            (step->op == SIMT_RETURN || (index > inner_loop_end && (step->op == SIMT_WHILE || step->op == SIMT_BREAK))))
            return true;
        if (step->to.file == FILE_THREAD)
            is_dependent[step->to.number] = depends || (step->is_masked && is_dependent[step->to.number]);
    }
    return false;
}

static bool is_same_slot(struct simt_operand a, struct simt_operand b)
{
    return a.file == FILE_THREAD && b.file == FILE_THREAD && a.number == b.number;
}

/* Whether the step at `index` adds to the slot that it writes, directly or through the step before it. */
static bool is_increment(const struct simt_step *steps, size_t index)
{
    const struct simt_step *step = &steps[index], *sum = step->op == SIMT_MOVE ? step - 1 : step;
    return (sum->op == SIMT_ADD || sum->op == SIMT_SUB) && (sum == step || is_same_slot(sum->to, step->from[0])) &&
           (is_same_slot(sum->from[0], step->to) || is_same_slot(sum->from[1], step->to));
}

/* Whether the step at `index` assigns the result of step `source`, as in a walk along a list. */
static bool is_link(const struct simt_step *steps, size_t index, size_t source)
{
    for (size_t between = source + 1; between < index; between++)
        if (is_same_slot(steps[between].to, steps[source].to))
            return false;
    return index == source ||
           (index > source && steps[index].op == SIMT_MOVE && is_same_slot(steps[index].from[0], steps[source].to));
}

/* Marks the slots that advance in every iteration of the loop whose body is `first` to `last`. */
static void mark_induction_variables(const struct simt_step *steps, size_t source, size_t first, size_t last,
                                     bool *is_advancing)
{
    size_t depth = 0;
    for (size_t index = first; index < last; index++) {
        const struct simt_step *step = &steps[index];
        depth += step->op == SIMT_IF || step->op == SIMT_LOOP;
        depth -= step->op == SIMT_END_IF || step->op == SIMT_REPEAT;
        if (step->to.file == FILE_THREAD)
            is_advancing[step->to.number] =
                !depth && step->is_masked && (is_increment(steps, index) || is_link(steps, index, source));
    }
}

/* Whether step `source` has a new address in every iteration, so that the loop is a search through data. */
static bool is_scan(const struct simt_step *steps, size_t source, size_t first, size_t last, bool *is_advancing)
{
    mark_induction_variables(steps, source, first, last, is_advancing);
    for (size_t index = first; index < source; index++) {
        const struct simt_step *step = &steps[index];
        enum simt_op op = step->op;
        bool is_affine = op == SIMT_MOVE || op == SIMT_ADD || op == SIMT_SUB || op == SIMT_MUL || op == SIMT_FMA ||
                         op == SIMT_SHIFT_LEFT || op == SIMT_CAST;
        if (step->to.file == FILE_THREAD)
            is_advancing[step->to.number] =
                (op == SIMT_COUNT && index == first) || (is_affine && has_dependent_source(step, is_advancing));
    }
    return steps[source].from[0].file == FILE_THREAD && is_advancing[steps[source].from[0].number];
}

/* An atomic drops its line from the DCache too. */
static bool has_invalidation(const struct simt_step *steps, size_t first, size_t last)
{
    for (const struct simt_step *step = &steps[first]; step < &steps[last]; step++)
        if (step->op == SIMT_ATOMIC || (step->op == SIMT_FENCE && step->mode == SCOPE_CORE_AND_CACHE))
            return true;
    return false;
}

void simt_mark_polls(struct simt_step *steps, uint32_t slot_count)
{
    bool *slot_marks = nw_alloc(slot_count + 1, sizeof(*slot_marks));
    size_t *loops = nw_alloc(SIMT_MAX_STEPS, sizeof(*loops)), depth = 0;
    for (size_t index = 0; steps[index].op != SIMT_END; index++) {
        struct simt_step *step = &steps[index];
        if (step->op == SIMT_LOOP)
            loops[depth++] = index;
        depth -= depth && step->op == SIMT_REPEAT;
        if ((step->op != SIMT_LOAD && step->op != SIMT_ATOMIC) || step->to.file != FILE_THREAD)
            continue;
        for (size_t level = depth, inner_loop_end = 0; level-- && !step->is_poll;) {
            size_t first = loops[level] + 1, last = steps[loops[level]].target;
            memset(slot_marks, 0, slot_count);
            bool decides_exit = decides_loop_exit(steps, index, first, last, inner_loop_end, slot_marks);
            memset(slot_marks, 0, slot_count);
            step->is_poll = decides_exit && !is_scan(steps, index, first, last, slot_marks);
            step->lacks_invalidation = step->is_poll && !has_invalidation(steps, first, last);
            inner_loop_end = last;
        }
    }
    free(loops);
    free(slot_marks);
}
