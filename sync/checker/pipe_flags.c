/* Detects a pipe flag that some timing would set again before its wait. The flags module sees only this run's timing.
 *
 * A wait that has been issued takes its flag as soon as all that takes time before it is complete. So the next set is
 * safe if it happens after all of that, even with no flag from the waiting pipe after the wait itself. */
#include <string.h>

#include "sync/checker/state.h"

struct flag_wait {
    uint64_t epochs[PIPE_COUNT]; /* of the wait, and of what it follows on the other pipes */
    uint64_t work_epoch;         /* of the last instruction before it on its own pipe that takes time */
    nw_site site;
};

struct flag_use {
    uint64_t run, set_count, wait_count;
    nw_site set_site;
    struct flag_wait waits[2]; /* the last two, since a wait may start before its set */
};

struct flag_uses {
    struct flag_use by_source[FLAGGED_PIPE_COUNT][PIPE_FLAG_IDS];
};

static struct flag_use *get_flag_use(struct checker *checker, struct thread *waiter, struct flag_name flag)
{
    if (!waiter->flag_uses)
        waiter->flag_uses = nw_arena_alloc(checker->clocks.arena, 1, sizeof(*waiter->flag_uses));
    struct flag_use *use = &waiter->flag_uses->by_source[flag.from][flag.id];
    if (use->run != waiter->core->run)
        *use = (struct flag_use){.run = waiter->core->run};
    return use;
}

void record_flag_wait(struct checker *checker, struct thread *thread, const struct instr *instr)
{
    struct flag_use *use = get_flag_use(checker, thread, instr->sync.flag);
    struct flag_wait *wait = &use->waits[++use->wait_count % 2];
    memcpy(wait->epochs, thread->clock->near, sizeof(wait->epochs));
    wait->epochs[thread->pipe] = thread->epoch;
    wait->work_epoch = thread->work_history_epoch;
    wait->site = instr->site;
}

/* Whether an instruction of `thread` after epoch `after`, up to `last`, takes time. Beyond its history, a sequence
 * counts as work if it is longer than a set for each flag id. */
static bool has_work_between(const struct thread *thread, uint64_t after, uint64_t last)
{
    if (after >= last)
        return false;
    uint64_t age = thread->work_history_epoch - nw_min(last, thread->work_history_epoch),
             end_age = thread->work_history_epoch - nw_min(after, thread->work_history_epoch);
    constexpr uint64_t HISTORY_BITS = 8 * sizeof(thread->work_history);
    if (end_age >= HISTORY_BITS)
        return last - after > PIPE_FLAG_IDS;
    return (thread->work_history % ((nw_uint128)1 << end_age)) >> age;
}

/* Returns a pipe whose work can delay `wait` until after the set with `clock`, or PIPE_ALL. */
static enum pipe_id find_lagging_pipe(const struct thread *scalar, const struct flag_wait *wait, enum pipe_id waiter,
                                      const struct vector_clock *clock)
{
    for (enum pipe_id pipe = 0; pipe < PIPE_COUNT; pipe++) {
        uint64_t last = pipe == waiter ? wait->work_epoch : wait->epochs[pipe];
        if ((pipe == waiter ? last > nw_max(clock->near[pipe], scalar[pipe].program_start_epoch)
                            : has_work_between(scalar + pipe,
                                               nw_max(clock->near[pipe], scalar[pipe].program_start_epoch), last)) &&
            !is_access_before(&(struct access){.thread = scalar[pipe].index, .run = scalar->core->run}, last, clock))
            return pipe;
    }
    return PIPE_ALL;
}

void check_flag_set(struct checker *checker, struct thread *thread, const struct instr *instr)
{
    struct flag_name flag = instr->sync.flag;
    struct thread *scalar = thread - thread->pipe;
    struct flag_use *use = get_flag_use(checker, scalar + flag.to, flag);
    const struct flag_wait *wait = &use->waits[use->set_count % 2];
    bool has_wait = use->wait_count >= use->set_count;
    nw_site previous_site = use->set_site == instr->site ? 0 : use->set_site;
    use->set_site = instr->site;
    if (!use->set_count++ || (has_wait && instr->clock->near[flag.to] >= wait->epochs[flag.to]))
        return;
    enum pipe_id lagging_pipe = has_wait ? find_lagging_pipe(scalar, wait, flag.to, instr->clock) : PIPE_ALL;
    if (instr->sync.is_double_set)
        nw_report(checker->sim, NW_FLAG_OVERFLOW, instr->site, previous_site,
                  "flag (%s, %s, %u) of %.*s is set again before %s has waited for it; it is one bit. Wait between "
                  "the two sets, or give the second an id of its own",
                  pipe_names[flag.from], pipe_names[flag.to], flag.id, NW_PARENT(thread->core->config.pipes[PIPE_S]),
                  pipe_names[flag.to]);
    else if (lagging_pipe != PIPE_ALL && use->wait_count <= use->set_count &&
             !has_possible_overflow(checker, instr->site))
        add_possible_overflow(
            checker, instr->site, wait->site,
            nw_format(
                "flag (%s, %s, %u) of %.*s is one bit, and if %s is slow it is set again before the wait at line %d "
                "has taken it. Give each buffer an id of its own, and a flag back from %s before its reuse",
                pipe_names[flag.from], pipe_names[flag.to], flag.id, NW_PARENT(thread->core->config.pipes[PIPE_S]),
                pipe_names[lagging_pipe], nw_site_get_location(checker->sim, wait->site).line, pipe_names[flag.to]));
}
