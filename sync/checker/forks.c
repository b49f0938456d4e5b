/* The order between the threads of a SIMT fork and all other pipes and cores. The unit checks the races within a block.
 *
 * A fork belongs to its core's vector pipe, and enters the history in batches, with an epoch for each step of each.
 * A phase is the time between two barriers. The pipe's clock has what all threads come after: the earlier phases, and
 * what any thread acquired in those. Within a phase, a thread that fences or acquires gets batches of its own, and
 * releases them as marks. A fork that does neither is one batch. */
#include <stdlib.h>

#include "sync/checker/fork_ranges.h"
#include "sync/checker/state.h"

constexpr size_t MAX_PENDING_ELEMENTS = 4096; /* for each thread */

struct fork_step {
    struct operand element;
    nw_site site;
    enum access_kind kind;
    bool is_poll, lacks_invalidation, bypasses_cache;
    bool has_completed_poll;
};

/* One SIMT thread, in the current phase. Its clocks are immutable, and may be null. */
struct fork_thread {
    key_list pending;              /* the elements that it has accessed since `acquired` last changed */
    struct vector_clock *acquired; /* from other cores, and through `fork_state.words` */
    struct vector_clock *batches;  /* the marks of its own */
    struct vector_clock *fenced;   /* both of those, at its last fence */
    struct vector_clock *released; /* all that it came after, at its last fence of core scope */
    struct cached_ranges *stores;  /* in its batches, and not written back by one of its own fences */
    bool follows_other_thread;
};

struct fork_state {
    struct checker *checker;
    struct thread *pipe;
    struct fork_start start;
    struct fork_step *steps;
    struct fork_thread *threads; /* null while all have the pipe's clock, unless the kernel has a fence of core scope */
    struct nw_hash_table *elements; /* accessed with the pipe's clock, and not yet in the history */
    struct nw_hash_table *words;    /* the `fenced` clock that this phase has released to each address */
    uint64_t *polled_addresses;     /* by thread: of its polling atomic in flight, or 0; null until there is one */
    uint64_t phase_epoch;
    struct vector_clock *start_clock;
    struct vector_clock *released; /* by the fences of earlier phases, or null */
};

/* Replaces the immutable `*clock` with its union with `source`. */
static void extend_clock(const struct fork_state *fork, struct vector_clock **clock, struct vector_clock *source)
{
    struct vector_clock_pool *pool = &fork->checker->clocks;
    if (!source || *clock == source)
        return;
    struct vector_clock *previous = *clock;
    *clock = previous ? nullptr : vector_clock_retain(source);
    if (previous) {
        vector_clock_join(pool, clock, previous);
        vector_clock_join(pool, clock, source);
        vector_clock_delete(pool, previous);
    }
}

static void add_current_epoch(const struct fork_state *fork, struct vector_clock **clock)
{
    struct vector_clock *mark = nullptr;
    vector_clock_add_mark(&fork->checker->clocks, &mark, make_instruction_key(fork->pipe->index, fork->pipe->epoch));
    extend_clock(fork, clock, mark);
    vector_clock_delete(&fork->checker->clocks, mark);
}

static struct vector_clock *get_released_clock(const struct fork_state *fork, const struct fork_thread *thread)
{
    return thread && thread->released ? thread->released : fork->released;
}

static void check_step(struct fork_state *fork, const struct fork_step *step, const struct element_set_reader *reader,
                       struct cached_ranges **stores)
{
    struct thread *pipe = fork->pipe;
    struct instr instr = *fork->start.instr;
    instr.site = step->site;
    instr.is_poll = step->is_poll && step->element.space == SPACE_GM;
    pipe->core->is_fork_read_fresh = step->is_poll || step->bypasses_cache;
    pipe->clock->near[pipe->pipe] = ++pipe->epoch;
    NW_EACH (range, &reader->ranges)
        check_access(fork->checker, pipe, &instr, range, step->kind);
    if (step->kind == ACCESS_STORES)
        add_cached_ranges(fork->checker, stores, reader->ranges.at, reader->ranges.count, nullptr);
    if (step->kind == ACCESS_READS && step->element.space == SPACE_GM && !step->bypasses_cache &&
        (!step->is_poll || step->lacks_invalidation))
        add_cached_ranges(fork->checker, &pipe->core->fork_reads, reader->ranges.at, reader->ranges.count, pipe->clock);
}

/* Enters `*elements` into the history, and empties it. `owner` is null for a batch of several threads. */
static void check_batch(struct fork_state *fork, struct nw_hash_table **elements, const struct vector_clock *acquired,
                        struct fork_thread *owner)
{
    if (!*elements)
        return;
    struct thread *pipe = fork->pipe;
    struct vector_clock *pipe_clock = pipe->clock, *released = get_released_clock(fork, owner);
    pipe->clock = nullptr;
    vector_clock_join(&fork->checker->clocks, &pipe->clock, pipe_clock);
    vector_clock_join(&fork->checker->clocks, &pipe->clock, acquired);
    pipe->core->fork_write_clock = released ? released : fork->start_clock;
    struct element_set_reader reader = element_set_begin_reading(*elements);
    while (reader.entry < reader.end) {
        const struct fork_step *step = &fork->steps[element_set_get_next_step(&reader)];
        element_set_read_step(&reader, step->element);
        check_step(fork, step, &reader, owner ? &owner->stores : &pipe->core->fork_stores);
        if (owner)
            add_current_epoch(fork, &owner->batches);
    }
    vector_clock_delete(&fork->checker->clocks, pipe->clock);
    pipe->clock = pipe_clock;
    free(reader.ranges.at);
    free(*elements);
    *elements = nullptr;
}

static void move_pending_elements(struct fork_thread *thread, struct nw_hash_table **elements)
{
    if (thread->pending.count)
        element_set_add_keys(elements, thread->pending.at, thread->pending.count);
    thread->pending.count = 0;
}

static void check_own_batch(struct fork_state *fork, struct fork_thread *thread)
{
    struct nw_hash_table *elements = nullptr;
    move_pending_elements(thread, &elements);
    check_batch(fork, &elements, thread->acquired, thread);
}

static struct fork_thread *get_fork_thread(struct fork_state *fork, uint32_t index)
{
    if (!fork->threads)
        fork->threads = nw_alloc(fork->start.thread_count, sizeof(*fork->threads));
    return &fork->threads[index];
}

static void acquire_thread_clock(struct fork_state *fork, struct fork_thread *thread, struct vector_clock *clock)
{
    if (vector_clock_is_superset(thread->acquired, clock))
        return;
    check_own_batch(fork, thread);
    extend_clock(fork, &thread->acquired, clock);
}

static bool is_same_order(const struct vector_clock *a, const struct vector_clock *b)
{
    return a == b || (a && b && a->far == b->far && a->marks == b->marks);
}

/* Neighbouring threads that have acquired the same order share a batch. */
static void check_pending_batches(struct fork_state *fork)
{
    struct nw_hash_table *elements = nullptr;
    for (uint32_t index = 0; fork->threads && index < fork->start.thread_count; index++) {
        struct fork_thread *thread = &fork->threads[index];
        move_pending_elements(thread, thread->acquired ? &elements : &fork->elements);
        if (index + 1 == fork->start.thread_count || !is_same_order(thread->acquired, thread[1].acquired))
            check_batch(fork, &elements, thread->acquired, nullptr);
    }
    check_batch(fork, &fork->elements, nullptr, nullptr);
}

static void clear_threads(struct fork_state *fork)
{
    struct vector_clock_pool *pool = &fork->checker->clocks;
    for (uint32_t index = 0; fork->threads && index < fork->start.thread_count; index++) {
        struct fork_thread *thread = &fork->threads[index];
        vector_clock_delete(pool, thread->acquired);
        vector_clock_delete(pool, thread->batches);
        vector_clock_delete(pool, thread->fenced);
        vector_clock_delete(pool, thread->released);
        move_cached_ranges(&fork->pipe->core->fork_stores, &thread->stores);
        free(thread->pending.at);
    }
    for (size_t i = 0; fork->words && i < fork->words->capacity; i++)
        vector_clock_delete(pool, (struct vector_clock *)fork->words->entries[i].pointer);
    free(fork->threads);
    free(fork->words);
    fork->threads = nullptr;
    fork->words = nullptr;
}

static void begin_phase(struct fork_state *fork)
{
    fork->pipe->clock->near[fork->pipe->pipe] = fork->phase_epoch = ++fork->pipe->epoch;
}

static void end_phase(struct fork_state *fork)
{
    check_pending_batches(fork);
    for (uint32_t index = 0; fork->threads && index < fork->start.thread_count; index++) {
        if (fork->threads[index].acquired)
            vector_clock_join(&fork->checker->clocks, &fork->pipe->clock, fork->threads[index].acquired);
        extend_clock(fork, &fork->released, fork->threads[index].released);
    }
    clear_threads(fork);
    begin_phase(fork);
}

static void begin_fork(struct checker *checker, struct thread *pipe, struct fork_start start)
{
    struct fork_state *fork = pipe->core->fork = nw_alloc(1, sizeof(*fork));
    *fork = (struct fork_state){checker, pipe, start, nw_alloc(start.step_count, sizeof(*fork->steps)),
                                .start_clock = vector_clock_retain(get_thread_snapshot(checker, pipe))};
    pipe->follows_pipe = false;
    begin_phase(fork);
}

void clear_fork(struct core *core)
{
    struct fork_state *fork = core->fork;
    if (!fork)
        return;
    clear_threads(fork);
    vector_clock_delete(&fork->checker->clocks, fork->start_clock);
    vector_clock_delete(&fork->checker->clocks, fork->released);
    free(fork->elements);
    free(fork->polled_addresses);
    free(fork->steps);
    free(fork);
    core->fork = nullptr;
}

static void write_back_stores(struct fork_state *fork, struct fork_thread *thread)
{
    struct cached_ranges **earlier_stores = &fork->pipe->core->fork_stores;
    publish_fork_stores(fork->checker, fork->pipe, *earlier_stores, thread->released, fork->phase_epoch);
    clear_cached_ranges(fork->checker, earlier_stores);
    for (uint32_t index = 0; thread->follows_other_thread && index < fork->start.thread_count; index++)
        publish_fork_stores(fork->checker, fork->pipe, fork->threads[index].stores, thread->released,
                            fork->phase_epoch);
    publish_fork_stores(fork->checker, fork->pipe, thread->stores, thread->released, fork->phase_epoch);
    clear_cached_ranges(fork->checker, &thread->stores);
}

/* As a barrier does for a block, for the lanes of a cooperative group that have just passed `fence`. */
static void join_lanes(struct fork_state *fork, const struct fork_fence *fence)
{
    struct vector_clock *fenced = nullptr, *released = nullptr;
    EACH_LANE (lane, fence->lanes) {
        extend_clock(fork, &fenced, fork->threads[fence->first_thread + lane].fenced);
        extend_clock(fork, &released, fork->threads[fence->first_thread + lane].released);
    }
    EACH_LANE (lane, fence->lanes) {
        struct fork_thread *thread = &fork->threads[fence->first_thread + lane];
        acquire_thread_clock(fork, thread, fenced);
        extend_clock(fork, &thread->fenced, fenced);
        extend_clock(fork, &thread->released, released);
        thread->follows_other_thread |= fenced != nullptr;
    }
    vector_clock_delete(&fork->checker->clocks, fenced);
    vector_clock_delete(&fork->checker->clocks, released);
}

static void pass_fence(struct fork_state *fork, const struct fork_fence *fence)
{
    EACH_LANE (lane, fork->threads || fork->start.has_core_fence ? fence->lanes : 0) {
        struct fork_thread *thread = get_fork_thread(fork, fence->first_thread + lane);
        check_own_batch(fork, thread);
        extend_clock(fork, &thread->fenced, thread->acquired);
        extend_clock(fork, &thread->fenced, thread->batches);
        if (!fence->writes_back)
            continue;
        extend_clock(fork, &thread->released, get_thread_snapshot(fork->checker, fork->pipe));
        extend_clock(fork, &thread->released, thread->fenced);
        write_back_stores(fork, thread);
    }
    if (fence->joins_lanes && fork->threads)
        join_lanes(fork, fence);
    if (fence->invalidates)
        clear_cached_ranges(fork->checker, &fork->pipe->core->fork_reads);
}

/* A poll or an atomic comes after the fences that precede its block's writes to the same word. */
static void pass_order_within_block(struct fork_state *fork, struct fork_thread *thread, uint64_t word,
                                    const struct warp_access_event *event)
{
    if (fork->words && (event->is_poll || event->access->op == MEM_ATOMIC)) {
        const struct vector_clock *clock = nw_hash_find(fork->words, word, nullptr, nullptr)->pointer;
        thread->follows_other_thread |= clock != nullptr;
        acquire_thread_clock(fork, thread, (struct vector_clock *)clock);
    }
    if (thread->fenced && event->access->op != MEM_READ) {
        fork->words = nw_hash_reserve(fork->words, 1);
        struct nw_hash_entry *entry = nw_hash_insert(fork->words, word, nullptr, nullptr);
        struct vector_clock *clock = (struct vector_clock *)entry->pointer;
        extend_clock(fork, &clock, thread->fenced);
        entry->pointer = clock;
    }
}

static void record_thread_access(struct fork_state *fork, unsigned lane, const struct warp_access_event *event)
{
    const struct lane_access *access = event->access;
    struct fork_thread *thread = get_fork_thread(fork, access->first_thread + lane);
    uint64_t key = make_element_key(access, lane);
    bool is_after_fence = event->space == SPACE_GM && get_released_clock(fork, thread);
    bool is_atomic = access->op > MEM_WRITE;
    /* A write after a fence may be a signal, so a reader must find it in the history at once. A store by a whole warp
     * after another thread's fence is more likely data, and waits for its thread's next poll, fence or barrier. */
    bool is_signal =
        is_after_fence &&
        (is_atomic || (access->op == MEM_WRITE && (thread->released || access->lanes == (lane_mask)nw_bit(lane))));
    if (fork->words || thread->fenced)
        pass_order_within_block(fork, thread, access->addresses[lane] << 1 | (event->space != SPACE_GM), event);
    if (is_signal || (is_after_fence && event->is_poll))
        check_own_batch(fork, thread);
    if (event->is_poll && !is_atomic) /* it races with no other program's write, so needs no release */
        element_set_add_keys(&fork->elements, &key, 1);
    else
        nw_push(&thread->pending, key);
    if (is_signal || thread->pending.count >= MAX_PENDING_ELEMENTS)
        check_own_batch(fork, thread);
    if (is_signal && is_atomic) { /* its reader comes after the atomic itself too */
        extend_clock(fork, &thread->released, get_released_clock(fork, thread));
        add_current_epoch(fork, &thread->released);
    }
}

static struct fork_step describe_step(const struct fork_state *fork, const struct warp_access_event *event)
{
    const struct lane_access *access = event->access;
    bool stays_in_cache =
        event->space == SPACE_GM && !fork->start.writes_through && !access->writes_through && !access->bypasses_cache;
    return (struct fork_step){
        .element = {.bytes = access->bytes, .bursts = 1, .space = event->space, .sub = event->sub},
        .site = access->site,
        .kind = access->op == MEM_READ    ? ACCESS_READS
                : access->op != MEM_WRITE ? ACCESS_ATOMIC
                : stays_in_cache          ? ACCESS_STORES
                                          : ACCESS_WRITES,
        .is_poll = event->is_poll,
        .lacks_invalidation = event->lacks_invalidation && !access->bypasses_cache,
        .bypasses_cache = access->bypasses_cache};
}

/* Such an atomic acquires when its response arrives, as its threshold is known only then. */
static void record_polling_atomic(struct fork_state *fork, const struct lane_access *access)
{
    if (!fork->polled_addresses)
        fork->polled_addresses = nw_alloc(fork->start.thread_count, sizeof(*fork->polled_addresses));
    EACH_LANE (lane, access->lanes)
        fork->polled_addresses[access->first_thread + lane] = access->addresses[lane];
}

void handle_fork_access_event(void *context, const struct nw_module *, const void *payload)
{
    const struct warp_access_event *event = payload;
    const struct lane_access *access = event->access;
    struct fork_state *fork = ((struct checker *)context)->thread_by_module[access->requester - 1]->core->fork;
    struct fork_step *step = &fork->steps[access->step_index];
    bool has_changed_space = step->element.bursts && step->element.space != event->space; /* in compiled code */
    if (has_changed_space)
        check_pending_batches(fork);
    if (has_changed_space || !step->element.bursts)
        *step = describe_step(fork, event);
    if (event->is_poll && access->op == MEM_ATOMIC && event->space == SPACE_GM)
        record_polling_atomic(fork, access);
    if (fork->threads || fork->start.has_core_fence) {
        EACH_LANE (lane, access->lanes)
            record_thread_access(fork, lane, event);
        return;
    }
    uint64_t keys[WARP_LANES];
    size_t count = 0;
    EACH_LANE (lane, access->lanes)
        keys[count++] = make_element_key(access, lane);
    element_set_add_keys(&fork->elements, keys, count);
}

static const struct vector_clock *get_acquired_clock(const struct fork_state *fork, uint32_t index)
{
    return fork->threads ? fork->threads[index].acquired : nullptr;
}

/* Orders the thread `index` after the writes that its `read` sees. Returns whether any is new to it. */
static bool acquire_seen_writes(struct fork_state *fork, uint32_t index, struct fork_read read)
{
    struct vector_clock *clock = join_new_signals(fork->checker, fork->pipe, read, get_acquired_clock(fork, index));
    if (clock)
        acquire_thread_clock(fork, get_fork_thread(fork, index), clock);
    vector_clock_delete(&fork->checker->clocks, clock);
    return clock;
}

static void complete_poll(struct fork_state *fork, const struct fork_poll *poll)
{
    const struct lane_access *access = poll->access;
    struct fork_step *step = &fork->steps[access->step_index];
    if (step->element.space != SPACE_GM)
        return;
    fork->checker->has_polls = true;
    union element values[WARP_LANES];
    if (poll->loops)
        dtype_load(access->dtype, access->data, values, WARP_LANES);
    EACH_LANE (lane, access->lanes) {
        struct fork_read read = {{access->addresses[lane], access->addresses[lane] + access->bytes},
                                 true,
                                 step->site,
                                 poll->loops ? compute_poll_excess(poll->loops[lane], access->dtype, values[lane])
                                             : NO_THRESHOLD};
        if (access->op == MEM_ATOMIC && fork->polled_addresses)
            fork->polled_addresses[access->first_thread + lane] = 0;
        if (acquire_seen_writes(fork, access->first_thread + lane, read) && step->lacks_invalidation &&
            !step->has_completed_poll)
            check_poll_invalidation(fork->checker, fork->pipe, read.range, step->site, OP_FORK);
    }
    step->has_completed_poll = true;
}

void record_served_fork_atomic(struct thread *pipe, const struct mem_txn *txn)
{
    struct fork_state *fork = pipe->core->fork;
    if (!fork)
        return;
    if (txn->op == MEM_ATOMIC && !(fork->polled_addresses && fork->polled_addresses[txn->tag] == txn->address))
        acquire_seen_writes(fork, txn->tag,
                            (struct fork_read){{txn->address, txn->address + txn->bytes}, .excess = NO_THRESHOLD});
    const struct vector_clock *released = get_released_clock(fork, fork->threads ? &fork->threads[txn->tag] : nullptr);
    if (released)
        release_atomic(fork->checker, pipe, released, txn);
}

void handle_fork_event(void *context, const struct nw_module *, const void *payload)
{
    struct checker *checker = context;
    const struct fork_event *event = payload;
    struct thread *pipe = checker->thread_by_module[event->pipe->id];
    struct core *core = pipe->core;
    switch (event->kind) {
    case FORK_START:
        begin_fork(checker, pipe, event->start);
        break;
    case FORK_BARRIER:
        if (core->fork->threads)
            end_phase(core->fork);
        break;
    case FORK_FENCE:
        pass_fence(core->fork, &event->fence);
        break;
    case FORK_POLLED:
        complete_poll(core->fork, &event->poll);
        break;
    case FORK_END:
        end_phase(core->fork);
        clear_fork(core);
        break;
    case FORK_DCACHE_FLUSH:
        publish_fork_stores(checker, pipe, core->fork_stores, pipe->clock, pipe->epoch);
        clear_cached_ranges(checker, &core->fork_stores);
        clear_cached_ranges(checker, &core->fork_reads);
        break;
    }
}
