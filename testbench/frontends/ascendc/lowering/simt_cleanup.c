/* Optimises the steps of a function: deletes dead ones, issues loads early, coalesces the copies of phis, and shortens
 * branches. */
#include <stdlib.h>
#include <string.h>

#include "testbench/frontends/ascendc/lowering/simt.h"

/* Assumed: the vendor's scheduler issues this many independent loads before the first of their uses. */
constexpr unsigned MAX_HOISTED_LOADS = 4;
/* A deleted step, until the list is compacted. */
constexpr enum simt_op DELETED = SIMT_END;

static bool is_pure(const struct simt_step *step)
{
    return step->op < SIMT_SHUFFLE && !(step->op == SIMT_INDEX && step->mode == INDEX_CYCLE);
}

static bool reads_value(const struct simt_step *step, struct simt_operand value)
{
    return is_same_operand(step->from[0], value) || is_same_operand(step->from[1], value) ||
           is_same_operand(step->from[2], value);
}

static bool reads_marked_value(const struct simt_step *step, const uint32_t *marks, uint32_t mark)
{
    for (size_t i = 0; i < NW_LENGTH(step->from); i++)
        if (step->from[i].file == FILE_THREAD && marks[step->from[i].number] == mark)
            return true;
    return false;
}

static bool defines_temporary(const struct translation *translation, const struct simt_step *step)
{
    return step->to.file == FILE_THREAD && !translation->values.at[step->to.number].is_variable;
}

/* Each use of a temporary follows its definition, so one backward pass finds all. */
static void delete_dead_steps(struct translation *translation)
{
    bool *is_used = nw_alloc(translation->values.count + 1, sizeof(*is_used));
    for (size_t index = translation->steps.count; index--;) {
        struct simt_step *step = &translation->steps.at[index];
        if (defines_temporary(translation, step) && !is_used[step->to.number] &&
            (is_pure(step) || (step->op == SIMT_LOAD && step->hint == SIMT_HINT_NONE)))
            *step = (struct simt_step){.op = DELETED};
        for (size_t i = 0; i < NW_LENGTH(step->from); i++)
            if (step->from[i].file == FILE_THREAD)
                is_used[step->from[i].number] = true;
    }
    free(is_used);
}

/* A warp issues in order, so arithmetic that would wait for a load moves behind the next few loads. */
static void hoist_loads(struct translation *translation)
{
    uint32_t *windows = nw_alloc(translation->values.count + 1, sizeof(*windows)); /* in which each value is pending */
    struct simt_step *deferred = nw_alloc(translation->steps.count + 1, sizeof(*deferred)),
                     *output = translation->steps.at;
    uint32_t window = 1, deferred_count = 0, load_count = 0;
    NW_EACH (next, &translation->steps) {
        struct simt_step step = *next;
        if (step.op == DELETED)
            continue;
        bool is_pending = reads_marked_value(&step, windows, window), is_load = step.op == SIMT_LOAD;
        if (is_load ? is_pending || load_count == MAX_HOISTED_LOADS
                    : !is_pure(&step) || !defines_temporary(translation, &step)) {
            output = mempcpy(output, deferred, deferred_count * sizeof(*deferred));
            deferred_count = load_count = is_pending = 0;
            window++;
        }
        load_count += is_load;
        if (is_pending || is_load)
            windows[step.to.number] = window;
        *(is_pending ? &deferred[deferred_count++] : output++) = step;
    }
    output = mempcpy(output, deferred, deferred_count * sizeof(*deferred));
    translation->steps.count = (size_t)(output - translation->steps.at);
    free(deferred);
    free(windows);
}

static bool is_opening(enum simt_op op)
{
    return op == SIMT_IF || op == SIMT_BLOCK || op == SIMT_LOOP;
}

static bool is_closing(enum simt_op op)
{
    return op == SIMT_END_IF || op == SIMT_REPEAT;
}

static bool is_unconditional_exit(const struct simt_step *step)
{
    return step->op == SIMT_EXIT && step->mode & SIMT_NEGATED &&
           is_same_operand(step->from[0], (struct simt_operand){});
}

/* One thread's control flow at a step. Indexes are from 1, so that 0 is none. */
struct step_node {
    bool follows_previous;
    uint32_t first_jump, next_jump; /* the list of the steps that jump to this one */
    uint32_t visit;                 /* the last search in which a value was live after it */
};

static void add_jump(struct step_node *nodes, size_t from, size_t to)
{
    nodes[from].next_jump = nodes[to].first_jump;
    nodes[to].first_jump = (uint32_t)from + 1;
}

static struct step_node *link_steps(const struct translation *translation)
{
    const struct simt_step *steps = translation->steps.at;
    size_t count = translation->steps.count, label_count = (size_t)translation->label_count + 1;
    struct step_node *nodes = nw_alloc(count + 1, sizeof(*nodes));
    size_t *starts = nw_alloc(3 * label_count, sizeof(*starts)), *ends = starts + label_count,
           *elses = ends + label_count;
    for (size_t i = 0; i < count; i++)
        if (is_opening(steps[i].op) || is_closing(steps[i].op) || steps[i].op == SIMT_ELSE)
            (is_opening(steps[i].op) ? starts : is_closing(steps[i].op) ? ends : elses)[steps[i].offset] = i;
    for (size_t i = 0; i < count; i++) {
        const struct simt_step *step = &steps[i];
        nodes[i + 1].follows_previous =
            step->op != SIMT_ELSE && step->op != SIMT_REPEAT && step->op != SIMT_RETURN && !is_unconditional_exit(step);
        if (step->op == SIMT_IF && elses[step->offset])
            add_jump(nodes, i, elses[step->offset] + 1);
        else if (step->op == SIMT_REPEAT || (step->op == SIMT_EXIT && step->mode & SIMT_CONTINUES))
            add_jump(nodes, i, starts[step->offset] + 1);
        else if (step->op == SIMT_IF || step->op == SIMT_ELSE || step->op == SIMT_EXIT)
            add_jump(nodes, i, ends[step->offset] + 1);
    }
    free(starts);
    return nodes;
}

struct liveness_search {
    const struct translation *translation;
    struct step_node *nodes;
    uint32_t visit;
    NW_VEC(size_t) pending; /* steps after which the value is live */
};

static void push_predecessors(struct liveness_search *search, size_t index)
{
    if (search->nodes[index].follows_previous)
        nw_push(&search->pending, index - 1);
    for (uint32_t jump = search->nodes[index].first_jump; jump; jump = search->nodes[jump - 1].next_jump)
        nw_push(&search->pending, jump - 1);
}

/* Whether `other` is written while `value` is live, except with a copy of it. */
static bool is_overwritten_by(struct liveness_search *search, struct simt_operand value, struct simt_operand other)
{
    const struct simt_step *steps = search->translation->steps.at;
    search->visit++;
    search->pending.count = 0;
    for (size_t index = 0; index < search->translation->steps.count; index++)
        if (reads_value(&steps[index], value))
            push_predecessors(search, index);
    while (search->pending.count) {
        size_t index = search->pending.at[--search->pending.count];
        const struct simt_step *step = &steps[index];
        if (search->nodes[index].visit == search->visit || is_same_operand(step->to, value))
            continue;
        search->nodes[index].visit = search->visit;
        if (is_same_operand(step->to, other) && !(step->op == SIMT_MOVE && is_same_operand(step->from[0], value)))
            return true;
        push_predecessors(search, index);
    }
    return false;
}

static void rename_value(struct translation *translation, struct simt_operand from, struct simt_operand to)
{
    NW_EACH (step, &translation->steps) {
        struct simt_operand *operands[] = {&step->to, &step->from[0], &step->from[1], &step->from[2]};
        for (size_t i = 0; i < NW_LENGTH(operands); i++)
            *operands[i] = is_same_operand(*operands[i], from) ? to : *operands[i];
        if (step->op == SIMT_MOVE && is_same_operand(step->to, step->from[0]))
            *step = (struct simt_step){.op = DELETED};
    }
}

/* Backwards, so that the copies of a loop's back edge come before those of its entry. */
static void coalesce_copies(struct translation *translation)
{
    struct liveness_search search = {translation, .nodes = link_steps(translation)};
    for (size_t index = translation->steps.count; index--;) {
        const struct simt_step *step = &translation->steps.at[index];
        struct simt_operand to = step->to, from = step->from[0];
        if (step->op == SIMT_MOVE && to.file == FILE_THREAD && from.file == FILE_THREAD &&
            translation->values.at[to.number].dtype == translation->values.at[from.number].dtype &&
            !is_overwritten_by(&search, to, from) && !is_overwritten_by(&search, from, to))
            rename_value(translation, from, to);
    }
    free(search.pending.at);
    free(search.nodes);
}

/* Appends `step` to the first `count` of `steps`, and returns their new count. */
static size_t append_simplified(struct simt_step *steps, size_t count, struct simt_step step)
{
    if (step.op == SIMT_END_IF && steps[count - 1].op == SIMT_ELSE)
        count--;
    if (step.op == SIMT_ELSE && steps[count - 1].op == SIMT_IF) {
        steps[count - 1].mode ^= SIMT_NEGATED;
        return count;
    }
    if (step.op == SIMT_END_IF && steps[count - 1].op == SIMT_IF)
        return count - 1;
    if (step.op == SIMT_END_IF && is_unconditional_exit(&steps[count - 1]) && steps[count - 2].op == SIMT_IF &&
        steps[count - 1].offset != step.offset) {
        steps[count - 2].op = SIMT_EXIT;
        steps[count - 2].mode |= steps[count - 1].mode & SIMT_CONTINUES;
        steps[count - 2].offset = steps[count - 1].offset;
        return count - 1;
    }
    steps[count] = step;
    return count + 1;
}

static void simplify_branches(struct translation *translation)
{
    bool *is_needed = nw_alloc((size_t)translation->label_count + 1, sizeof(*is_needed));
    size_t count = 0;
    NW_EACH (step, &translation->steps)
        if (step->op == SIMT_EXIT || step->op == SIMT_IF)
            is_needed[step->offset] = true;
    NW_EACH (step, &translation->steps)
        if (step->op != DELETED && ((step->op != SIMT_BLOCK && step->op != SIMT_END_IF) || is_needed[step->offset]))
            count = append_simplified(translation->steps.at, count, *step);
    translation->steps.count = count;
    free(is_needed);
}

/* An exit's label becomes the number of constructs that it leaves. */
static void resolve_labels(struct translation *translation)
{
    int32_t *depths = nw_alloc((size_t)translation->label_count + 1, sizeof(*depths)), depth = 0;
    NW_EACH (step, &translation->steps) {
        if (is_opening(step->op))
            depths[step->offset] = depth++;
        depth -= is_closing(step->op);
        if (step->op == SIMT_EXIT)
            step->offset = depth - depths[step->offset];
    }
    free(depths);
}

void simplify_steps(struct translation *translation)
{
    if (!translation->steps.count)
        return;
    delete_dead_steps(translation);
    hoist_loads(translation);
    coalesce_copies(translation);
    simplify_branches(translation);
    resolve_labels(translation);
}
