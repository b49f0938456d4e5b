/* Propagates vector clocks between pipes and between tasks. */
#include <stdlib.h>

#include "model/protocol/nd.h"
#include "model/protocol/sync.h"
#include "sync/checker/fixes.h"
#include "sync/checker/state.h"

/* At this length the order log is replayed, and its older half is dropped. */
constexpr size_t MAX_LOG_ENTRIES = 32768;

static void move_clock(struct checker *checker, struct vector_clock **into, struct vector_clock *source)
{
    if (into && !*into) {
        *into = source;
        return;
    }
    if (into)
        vector_clock_join(&checker->clocks, into, source);
    vector_clock_delete(&checker->clocks, source);
}

static bool is_load_or_store(const struct instr *instr)
{
    return instr->op == OP_LD || instr->op == OP_ST;
}

static void bound_memory(struct checker *checker)
{
    if (compactor_is_due(&checker->compactor, &checker->gm))
        compactor_merge_accesses(&checker->compactor, &checker->gm, &checker->clocks, checker->has_polls);
    if (checker->log.entries.count >= MAX_LOG_ENTRIES) {
        check_all_matchings(checker);
        order_log_drop_entries(checker, checker->log.entries.count - MAX_LOG_ENTRIES / 2);
    }
}

static bool is_gm_poll(const struct instr *instr)
{
    return instr->is_poll && (instr->from[0].bursts ? instr->from[0].space : instr->to.space) == SPACE_GM;
}

static void record_work(struct thread *thread)
{
    uint64_t distance = thread->epoch - thread->work_history_epoch;
    thread->work_history = (distance < 8 * sizeof(thread->work_history) ? thread->work_history << distance : 0) | 1;
    thread->work_history_epoch = thread->epoch;
}

static void start_instruction(struct checker *checker, struct thread *thread, const struct instr *instr)
{
    if ((thread->in_order && thread->pipe != PIPE_M) || instr_is_barrier(instr))
        thread->clock->near[thread->pipe] = thread->epoch + 1;
    else if (thread->in_order && instr_keeps_matrix_order(instr))
        thread->clock->near[thread->pipe] = thread->epoch;
    thread->epoch++;
    thread->op = (uint8_t)instr->op;
    thread->site = instr->site;
    thread->instr_number = instr->number;
    analyses_record_start(checker, thread, instr);
    thread->dequeued_count += instr->issued != thread->issued;
    thread->issued = instr->issued;
    if (instr->op == OP_WAIT_FLAG)
        record_flag_wait(checker, thread, instr);
    if (instr->op == OP_SET_FLAG || instr->op == OP_WAIT_FLAG)
        return;
    if (!instr_is_set(instr) && !instr_is_barrier(instr) && instr->op != OP_GET_BUF && instr->op != OP_SET_SPR)
        record_work(thread);
    bound_memory(checker);
    if (thread->core->stale_poll)
        resolve_stale_poll(checker, thread->core, instr);
    if (thread->core->has_polled_tile)
        track_polled_tile(checker, thread->core, instr);
    if (instr->atomic && instr->op == OP_COPY)
        record_atomic_copy(checker, thread, instr);
    thread->is_polling = is_gm_poll(instr);
    if (thread->is_polling) {
        thread->core->poll_site = instr->site;
        thread->core->poll_lacks_invalidation = instr->op == OP_LD && instr->access.poll_loop.lacks_invalidation;
        checker->has_polls = true;
    }
    thread->follows_pipe = thread->clock->near[thread->pipe] >= thread->last_access_epoch;
    if (instr->to.bursts || instr->from[0].bursts)
        thread->last_access_epoch = thread->epoch;
    if (instr->op == OP_ST)
        thread->core->unrecorded_store = instr;
    if (!is_load_or_store(instr))
        check_operands(checker, thread, instr);
}

static void release_thread_clock(struct checker *checker, struct thread *thread, const struct order_event *event)
{
    vector_clock_join(&checker->clocks, event->destination, thread->clock);
    struct vector_clock *clock = *event->destination;
    clock->near[thread->pipe] = thread->epoch;
    if (!event->instr || !instr_is_cross_core_set(event->instr))
        return;
    if (flag_is_counter(event->instr->sync.flag))
        order_log_release_clock(checker, clock, thread, thread->core->run, thread->epoch, event->instr);
    else
        vector_clock_widen(&checker->clocks, clock);
}

static void acquire_clock(struct checker *checker, struct thread *thread, struct vector_clock *source)
{
    if (source && (source->log_entry || (!source->program && source->far)))
        order_log_record_acquire(checker, thread, source);
    const struct epoch_trie *takes = thread->clock->takes;
    move_clock(checker, &thread->clock, source);
    if (thread->clock->takes != takes && thread->pipe != PIPE_S)
        record_known_takes(checker, thread);
    if (thread->pipe == PIPE_S && thread->core->polled_signals)
        acquire_polled_signals(checker, thread);
}

static void take_count(struct checker *checker, const struct counter_event *event)
{
    order_log_record_take(checker, event);
    order_log_join_clocks(checker, event->order.destination, event->order.source);
    vector_clock_delete(&checker->clocks, event->order.source);
}

static void handle_order_event(void *context, const struct nw_module *source, const void *payload)
{
    struct checker *checker = context;
    const struct order_event *event = payload;
    struct thread *thread = checker->thread_by_module[source->id];
    switch (event->kind) {
    case ORDER_START:
        if (event->source)
            move_clock(checker, &thread->clock, event->source);
        start_instruction(checker, thread, event->instr);
        break;
    case ORDER_RELEASE:
        release_thread_clock(checker, thread, event);
        break;
    case ORDER_ACQUIRE:
        acquire_clock(checker, thread, event->source);
        break;
    case ORDER_COPY:
        vector_clock_join(&checker->clocks, event->destination, event->source);
        if (event->source)
            (*event->destination)->log_entry = event->source->log_entry;
        break;
    case ORDER_MOVE:
        move_clock(checker, event->destination, event->source);
        break;
    case ORDER_ISSUE:
        record_issued_call(checker, thread->core, event->instr);
        if (event->destination)
            join_dequeued_takes(checker, thread, payload);
        break;
    case ORDER_ARRIVE:
        order_log_record_arrival(checker, payload);
        break;
    case ORDER_TAKE:
        take_count(checker, payload);
        break;
    }
}

static void record_store(struct checker *checker, struct thread *thread)
{
    if (thread->core->unrecorded_store)
        check_operands(checker, thread, thread->core->unrecorded_store);
    thread->core->unrecorded_store = nullptr;
}

struct polling_copy {
    struct checker *checker;
    struct thread *thread;
    uint64_t epoch;
};

static void record_polled_operand(void *context, const struct operand *operand)
{
    const struct polling_copy *copy = context;
    record_polling_copy(copy->checker, copy->thread, operand, copy->epoch);
}

static void end_polling_copy(struct checker *checker, struct thread *thread, const struct instr *instr)
{
    struct polling_copy copy = {checker, thread, thread->epoch - (thread->instr_number - instr->number)};
    record_polled_tile(checker, thread->core, instr);
    if (instr->op == OP_ND_COPY)
        nd_visit_operands(instr, false, record_polled_operand, &copy);
    else
        record_polled_operand(&copy, &instr->from[0]);
}

/* The mark of its task stands for the program's own epochs. */
static void end_program(struct checker *checker, const struct thread *scalar)
{
    uint64_t task = scalar->core->run >> RUN_BLOCK_BITS;
    vector_clock_join(&checker->clocks, &find_task(checker, task)->end_clock,
                      &(struct vector_clock){.far = scalar->clock->far, .marks = scalar->clock->marks});
    drop_signals(checker, &scalar->core->polled_signals);
    scalar->core->has_polled_tile = false;
    scalar->core->run = 0;
}

/* A scalar load or store is checked when it retires, after the cache has reported its line events. */
static void handle_retired_event(void *context, const struct nw_module *source, const void *event)
{
    struct checker *checker = context;
    const struct instr *instr = event;
    struct thread *thread = checker->thread_by_module[source->id];
    const struct operand *loaded = &instr->from[0];
    if (instr->op == OP_SET_FLAG) {
        check_flag_set(checker, thread, instr);
    } else if (instr->op == OP_LD) {
        acquire_signals(checker, thread, thread->observed_signals,
                        (struct byte_range){loaded->address, loaded->address + loaded->bytes}, nullptr);
        drop_signals(checker, &thread->observed_signals);
        record_poll_result(checker, thread->core, instr);
        check_operands(checker, thread, instr);
    } else if (instr->op == OP_ATOM) {
        record_poll_result(checker, thread->core, instr);
    } else if (instr->op == OP_ST) {
        record_store(checker, thread);
    } else if (thread->pipe != PIPE_S && is_gm_poll(instr) && instr->ended != NW_NEVER) {
        end_polling_copy(checker, thread, instr);
    }
    analyses_record_end(checker, thread, instr);
    if (instr->op == OP_END)
        end_program(checker, thread);
}

static void handle_served_event(void *context, const struct nw_module *, const void *event)
{
    struct checker *checker = context;
    const struct mem_txn *txn = event;
    struct thread *thread = find_requester(checker, txn->requester);
    if (!thread)
        return;
    analyses_record_served(checker, thread, txn);
    bool is_atomic = txn->op == MEM_ATOMIC || txn->op == MEM_REDUCE;
    if (is_atomic && txn->from_thread)
        record_served_fork_atomic(thread, txn);
    else if (is_atomic && !(txn->flags & MEM_DMA))
        record_served_atomic(checker, thread, txn);
    else if (is_atomic)
        record_served_dma_atomic(checker, thread, txn);
    if (thread->pipe != PIPE_S || txn->is_instruction_fetch)
        return;
    struct byte_range range = {txn->address, txn->address + txn->bytes};
    if (txn->op == MEM_WRITE) /* a poll can see it before it retires */
        record_store(checker, thread);
    else if (txn->op == MEM_READ && thread->cache)
        attach_line_signals(checker, thread, range);
    else if (txn->op == MEM_READ)
        sample_signals(checker, thread, footprint_make_range(range.start, range.end), thread->is_polling,
                       &thread->observed_signals);
}

/* Joins the clock of the completed task `number`. */
static void join_task(struct checker *checker, struct vector_clock **into, uint64_t number)
{
    const struct checked_task *task = find_task(checker, number);
    vector_clock_join(&checker->clocks, into, task->end_clock);
    vector_clock_add_mark(&checker->clocks, into, number);
}

void checker_submit_task(struct checker *checker)
{
    struct checked_task task = {};
    vector_clock_join(&checker->clocks, &task.start_clock, checker->host_clock);
    nw_push(&checker->tasks, task);
    checker->unawaited_count++;
}

void checker_add_dependency(struct checker *checker, uint64_t task, uint64_t earlier)
{
    if (find_task(checker, earlier))
        nw_push(&find_task(checker, task)->dependencies, earlier);
}

void checker_begin_program(struct checker *checker, const struct nw_module *scalar, struct sync_participant party)
{
    struct checked_task *task = find_task(checker, party.task);
    if (!task->has_begun)
        NW_EACH (earlier, &task->dependencies)
            join_task(checker, &task->start_clock, *earlier);
    task->has_begun = true;

    struct thread *scalar_thread = checker->thread_by_module[scalar->id];
    scalar_thread->core->run = party.task << RUN_BLOCK_BITS | party.block;
    scalar_thread->core->poll_site = 0;
    for (struct thread *thread = scalar_thread; thread < scalar_thread + PIPE_COUNT; thread++) {
        vector_clock_delete(&checker->clocks, thread->clock);
        thread->clock = vector_clock_new(&checker->clocks, make_program_key(thread->core->run, thread->index));
        vector_clock_delete(&checker->clocks, thread->add_clock);
        thread->add_clock = nullptr;
        thread->last_access_epoch = 0;
        thread->program_start_epoch = thread->epoch;
    }
    if (task->start_clock && task->start_clock->far)
        order_log_record_acquire(checker, scalar_thread, task->start_clock);
    vector_clock_join(&checker->clocks, &scalar_thread->clock, task->start_clock);
}

static void clear_tasks(struct checker *checker)
{
    NW_EACH (task, &checker->tasks) {
        vector_clock_delete(&checker->clocks, task->start_clock);
        vector_clock_delete(&checker->clocks, task->end_clock);
        free(task->dependencies.at);
    }
    checker->retired_task_count += checker->tasks.count;
    checker->tasks.count = checker->unawaited_count = 0;
    vector_clock_delete(&checker->clocks, checker->host_clock);
    checker->host_clock = nullptr;
    clear_host_accesses(checker);
}

static void clear_synchronisation(struct checker *checker)
{
    for (size_t core = 0; core < checker->options.core_count; core++) {
        for (int pipe = 0; pipe < PIPE_COUNT; pipe++) {
            struct thread *thread = &checker->threads[core * PIPE_COUNT + pipe];
            if (!checker->cores[core].config.pipes[pipe] || !thread->cache)
                continue;
            clear_lines(checker, thread);
            clear_shared_lines(checker, thread);
        }
    }
    clear_signals(checker);
    order_log_clear(checker);
}

/* Clears the history of GM except for lost stores, which a later task or the host may still try to read. */
static void retire_gm_accesses(struct checker *checker)
{
    struct history kept = {.is_global = true};
    access_list accesses = {};
    if (checker->has_lost_stores || checker->has_contested_writes)
        accesses = history_list_accesses(&checker->gm);
    NW_EACH (entry, &accesses) {
        struct access access = **entry;
        if (access.kind == ACCESS_CONTESTED)
            report_contested_write(
                checker, SPACE_GM,
                (struct byte_range){access.footprint.start, access.footprint.start + access.footprint.bytes}, &access);
        access.epoch = 0; /* every vector clock happens after epoch 0 */
        access.clock = nullptr;
        if (access.lost)
            history_insert_access(&kept, &checker->clocks, &access, nullptr);
    }
    free(accesses.at);
    history_clear(&checker->gm, &checker->clocks);
    history_clear(&checker->settled, &checker->clocks);
    checker->gm = kept;
    checker->has_lost_stores = kept.count;
    checker->has_polls = checker->has_atomic_signals = checker->has_drops = checker->has_contested_writes = false;
    checker->compactor.compacted_count = checker->gm.count;
    checker->compactor.regular_count = 0;
}

void checker_retire_tasks(struct checker *checker)
{
    check_all_matchings(checker);
    retire_gm_accesses(checker);
    flush_possible_overflows(checker, true);
    clear_synchronisation(checker);
    clear_tasks(checker);
}

void checker_await_task(struct checker *checker, uint64_t task)
{
    if (!find_task(checker, task))
        return;
    join_task(checker, &checker->host_clock, task);
    NW_VEC(uint64_t) worklist = {};
    nw_push(&worklist, task);
    while (worklist.count) {
        struct checked_task *next = find_task(checker, worklist.at[--worklist.count]);
        if (next->is_awaited)
            continue;
        next->is_awaited = true;
        checker->unawaited_count--;
        NW_EACH (earlier, &next->dependencies)
            nw_push(&worklist, *earlier);
    }
    free(worklist.at);
    /* A line that outlives its task needs the history, to tell whether it is stale. */
    if (!checker->unawaited_count && !checker->cached_line_count)
        checker_retire_tasks(checker);
}

struct checker *checker_new(struct nw_sim *sim, struct checker_options options)
{
    if (options.core_count >= MAX_THREADS / PIPE_COUNT)
        return nullptr;
    struct nw_arena *arena = &sim->arena;
    struct checker *checker = nw_arena_alloc(arena, 1, sizeof(*checker));
    *checker = (struct checker){
        .sim = sim,
        .options = options,
        .clocks.arena = arena,
        .gm.is_global = true,
        .cores = nw_arena_alloc(arena, options.core_count, sizeof(struct core)),
        .threads = nw_arena_alloc(arena, options.core_count * PIPE_COUNT, sizeof(struct thread)),
        .thread_by_module = nw_arena_alloc(arena, sim->modules.count, sizeof(struct thread *)),
    };
    size_t block_count = 0;
    for (size_t index = 0; index < options.core_count * PIPE_COUNT; index++) {
        struct core *core = &checker->cores[index / PIPE_COUNT];
        enum pipe_id pipe = index % PIPE_COUNT;
        core->config = options.cores[index / PIPE_COUNT];
        checker->threads[index] = (struct thread){
            .core = core, .index = (uint16_t)index, .pipe = pipe, .in_order = core->config.in_order[pipe]};
        if (core->config.pipes[pipe])
            checker->thread_by_module[core->config.pipes[pipe]->id] = &checker->threads[index];
        block_count = nw_max(block_count, core->config.block + 1);
    }
    checker->options.cores = nullptr;
    checker->on_chip = nw_arena_alloc(arena, block_count * SPACE_COUNT * MAX_SUBS, sizeof(struct history));
    analyses_create(checker);
    nw_add_listener(sim, &order_topic, handle_order_event, checker);
    nw_add_listener(sim, &instr_topic, handle_retired_event, checker);
    nw_add_listener(sim, &line_topic, handle_line_event, checker);
    nw_add_listener(sim, &touch_topic, handle_fork_event, checker);
    nw_add_listener(sim, &warp_access_topic, handle_fork_access_event, checker);
    nw_add_listener(sim, &drop_topic, handle_drop_event, checker);
    nw_add_listener(sim, &served_topic, handle_served_event, checker);
    return checker;
}

void checker_free(struct checker *checker)
{
    if (!checker)
        return;
    nw_remove_listeners(checker->sim, checker);
    analyses_free(checker);
    clear_synchronisation(checker);
    for (struct core *core = checker->cores; core < checker->cores + checker->options.core_count; core++) {
        clear_fork(core);
        free(core->stale_poll);
    }
    clear_simt_caches(checker);
    clear_tasks(checker);
    vector_clock_release_pool(&checker->clocks);
    flush_possible_overflows(checker, false);
    free(checker->possible_overflows.at);
    free(checker->tasks.at);
    free(checker->found.at);
    free(checker->found.nodes.at);
    free(checker->found.groups.at);
    free(checker->gm.pages);
    free(checker->conflicting_instructions.at);
}
