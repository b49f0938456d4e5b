#include "sync/checker/analyses.h"

#include "model/protocol/launch.h"
#include "model/protocol/vector_operands.h"
#include "sync/checker/definedness.h"
#include "sync/checker/float_sums.h"
#include "sync/checker/livelock.h"
#include "sync/checker/vector_overlap.h"

struct analyses {
    struct livelock *livelock;
    struct definedness *definedness;
    struct float_sums *float_sums;
};

static void handle_warp_access_event(void *context, const struct nw_module *, const void *payload)
{
    struct checker *checker = context;
    const struct warp_access_event *event = payload;
    if (event->is_selected)
        return;
    const struct thread *thread = checker->thread_by_module[event->access->requester - 1];
    definedness_check_warp_access(checker->analyses->definedness, thread, event);
    livelock_record_warp_access(checker->analyses->livelock, thread, event);
    if (event->access->op == MEM_ATOMIC || event->access->op == MEM_REDUCE)
        float_sums_check_warp_access(checker->analyses->float_sums, thread, event);
}

static void handle_spin_event(void *context, const struct nw_module *unit, const void *payload)
{
    struct checker *checker = context;
    const struct spin_event *event = payload;
    livelock_record_spin(checker->analyses->livelock, checker->thread_by_module[event->pipe->id], unit, event->hash);
}

static void handle_launch_event(void *context, const struct nw_module *, const void *)
{
    livelock_record_launch(((struct checker *)context)->analyses->livelock);
}

void analyses_create(struct checker *checker)
{
    checker->analyses = nw_arena_alloc(&checker->sim->arena, 1, sizeof(struct analyses));
    *checker->analyses = (struct analyses){livelock_new(checker), definedness_new(checker), float_sums_new(checker)};
    nw_add_listener(checker->sim, &warp_access_topic, handle_warp_access_event, checker);
    nw_add_listener(checker->sim, &spin_topic, handle_spin_event, checker);
    nw_add_listener(checker->sim, &launch_topic, handle_launch_event, checker);
}

void analyses_free(struct checker *checker)
{
    livelock_free(checker->analyses->livelock);
    definedness_free(checker->analyses->definedness);
    float_sums_free(checker->analyses->float_sums);
}

/* A copy with a unit flag starts before the mmad that writes its source. */
static bool starts_before_source(const struct instr *instr)
{
    return instr->unit_flag && instr->op == OP_COPY;
}

void analyses_record_start(struct checker *checker, struct thread *thread, const struct instr *instr)
{
    livelock_record_start(checker->analyses->livelock, thread, instr);
    if (!instr->to.bursts && !instr->from[0].bursts)
        return;
    if (instr_has_bounding_operands(instr))
        check_vector_accesses(checker, checker->analyses->definedness, thread, instr, false);
    else if (!starts_before_source(instr))
        definedness_check_instruction(checker->analyses->definedness, thread, instr);
    if (instr->atomic)
        float_sums_record_start(checker->analyses->float_sums, thread, instr);
    if (instr_is_vector(instr) && !instr_has_data_dependent_operand(instr))
        check_vector_overlap(checker, thread, instr);
}

void analyses_record_end(struct checker *checker, struct thread *thread, const struct instr *instr)
{
    if (starts_before_source(instr))
        definedness_check_instruction(checker->analyses->definedness, thread, instr);
    if (instr_has_data_dependent_operand(instr) && instr->ended != NW_NEVER) {
        check_vector_accesses(checker, checker->analyses->definedness, thread, instr, true);
        check_vector_overlap(checker, thread, instr);
    }
    livelock_record_end(checker->analyses->livelock, thread, instr);
}

void analyses_record_served(struct checker *checker, const struct thread *thread, const struct mem_txn *txn)
{
    if (txn->op == MEM_ATOMIC || txn->op == MEM_REDUCE)
        float_sums_check_command(checker->analyses->float_sums, thread, txn);
}

void checker_check_host_access(struct checker *checker, const struct mem_access *access, nw_site site)
{
    definedness_check_host_access(checker->analyses->definedness, access, site);
    check_host_access(checker, access, site);
}

void checker_attach_program(struct checker *checker, const struct nw_module *scalar, void *program)
{
    livelock_attach_program(checker->analyses->livelock, checker->thread_by_module[scalar->id], program);
}

void checker_add_undefined_range(struct checker *checker, uint64_t address, uint64_t bytes)
{
    definedness_add_undefined_gm(checker->analyses->definedness, (struct byte_range){address, address + bytes});
}

void checker_report_polls(const struct checker *checker)
{
    livelock_report_polls(checker->analyses->livelock);
}
