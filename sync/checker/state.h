/* The checker's internal state and functions. */
#pragma once

#include "model/protocol/lanes.h"
#include "sync/checker/analyses.h"
#include "sync/checker/checker.h"
#include "sync/checker/compaction.h"
#include "sync/checker/order_log.h"

constexpr int MAX_SUBS = MAX_SUB + 1;

/* The on-chip destination of a core's last polling copy, until it is overwritten. See poll_results.c. */
struct polled_tile {
    struct operand tile;
    uint64_t source_address;
    struct counter_read read;
    bool is_compared; /* a load with a threshold has read it */
};

/* In `core`, `thread` and `checker`, the fields that every instruction needs come first, to share a host cache line. */
struct core {
    alignas(NW_CACHE_LINE) uint64_t run;  /* 0 while it has no program */
    const struct instr *unrecorded_store; /* the st in flight, until it is in the history */
    struct signal *polled_signals;        /* seen by polling copies for which the scalar pipe has yet to wait */
    struct call_log *calls;               /* its recent synchronisation, for suggested fixes */
    struct stale_poll *stale_poll;        /* see lines.c */
    struct counter_read counter_read;     /* of the scalar load or atomic in flight */
    nw_site poll_site;                    /* of the last poll of GM in this program, or 0 */
    bool has_cached_store;                /* the store in flight stays in its cache */
    bool poll_lacks_invalidation;
    bool has_polled_tile;
    bool is_fork_read_fresh; /* the reads that the fork is entering into the history poll, or bypass its cache */
    struct polled_tile polled_tile;
    struct checked_core config;
    struct cached_ranges *fork_reads, *fork_stores; /* what its SIMT cache may hold */
    struct fork_state *fork;                        /* the running one, or null */
    uint64_t last_fork_read_key;                    /* see join_new_signals */
    struct vector_clock *fork_write_clock; /* what the writes release that the fork is entering into the history */
};

/* One pipe of one core. */
struct thread {
    alignas(NW_CACHE_LINE) struct core *core;
    struct vector_clock *clock; /* what happens before its next instruction */
    uint64_t epoch;
    uint64_t last_access_epoch;  /* of its last instruction that accesses memory */
    struct flag_uses *flag_uses; /* the pipe flags whose destination it is */
    uint16_t index;
    bool in_order;
    enum pipe_id pipe;
    /* Of the last instruction that it started. */
    uint8_t op;
    bool is_polling;
    bool follows_pipe; /* it happens after every earlier access of this pipe */
    nw_site site;
    uint32_t instr_number;
    nw_time issued;
    uint64_t dequeued_count; /* a vector function counts as one */
    uint64_t program_start_epoch, work_history_epoch;
    nw_uint128 work_history; /* bit N: its instruction N epochs before that one takes time */

    struct vector_clock *snapshot;   /* an immutable copy of `clock`, possibly outdated */
    const struct nw_module *cache;   /* the cache that it reads through; null until its first use */
    struct signal *observed_signals; /* without a cache, the writes that its read observed at the home agent */
    struct cached_lines *lines;
    struct take_history *take_history;
    struct shared_cache_uses *shared_cache_uses;
    struct vector_clock *add_clock; /* at its program's last atomic copy that could add to a counter, or null */
    uint32_t add_instr_number;      /* of that copy */
};

struct checked_task {
    struct vector_clock *start_clock, *end_clock;
    NW_VEC(uint64_t) dependencies;
    bool has_begun, is_awaited;
};

struct possible_overflow {
    nw_site set_site, wait_site;
    char *message;
};

struct checker {
    struct thread **thread_by_module;
    struct analyses *analyses;
    struct vector_clock_pool clocks;
    struct history gm, *on_chip; /* by block, sub and space */
    struct access_search found;

    struct nw_sim *sim;
    struct checker_options options;
    struct core *cores;
    struct thread *threads;                    /* by index */
    uint64_t racing_instruction;               /* the last instruction that raced, as thread << EPOCH_BITS | epoch */
    NW_VEC(uint64_t) conflicting_instructions; /* those that it has raced with, ascending */
    struct nw_hash_table *signals;             /* a struct signalled_line by line number, or null */
    struct order_log log;
    uint64_t shared_use_count, counter_key_count;
    NW_VEC(struct possible_overflow) possible_overflows;
    bool has_lost_stores;
    bool has_polls, has_atomic_signals, has_drops, has_contested_writes; /* in GM, since tasks were last retired */

    NW_VEC(struct checked_task) tasks; /* submitted since all tasks were last retired */
    uint64_t retired_task_count, unawaited_count;
    struct vector_clock *host_clock;
    struct history host_history; /* fills and peeks concurrent with those tasks, except `last_host_access` */
    struct access last_host_access;
    struct history settled;   /* see searches.c */
    size_t cached_line_count; /* present in caches that are not coherent */
    struct compactor compactor;
};

/* Returns null for a retired task. */
static inline struct checked_task *find_task(struct checker *checker, uint64_t number)
{
    return number > checker->retired_task_count ? &checker->tasks.at[number - checker->retired_task_count - 1]
                                                : nullptr;
}

/* The thread that issued a command, or null if its program has ended. */
static inline struct thread *find_requester(const struct checker *checker, uint32_t requester)
{
    struct thread *thread = requester ? checker->thread_by_module[requester - 1] : nullptr;
    return thread && thread->core->run ? thread : nullptr;
}

static inline struct footprint get_operand_footprint(const struct operand *operand)
{
    return footprint_make_strided(operand->address, operand->bytes, operand->stride, operand->bursts);
}

/* The memory that an access addresses. */
struct memory {
    struct history *history;
    enum space space;
};

/* Whether the next instruction of `thread` happens after `epoch` of `other`, a thread of the same program. */
static inline bool is_thread_ordered_after(const struct thread *thread, const struct thread *other, uint64_t epoch)
{
    return is_access_before(&(struct access){.thread = other->index, .run = thread->core->run}, epoch, thread->clock);
}

/* An access by the current instruction of `thread`. */
static inline struct access make_access(const struct thread *thread, enum access_kind kind, struct footprint footprint,
                                        nw_site site)
{
    return (struct access){.footprint = footprint,
                           .epoch = thread->epoch,
                           .visible_epoch = thread->epoch,
                           .run = thread->core->run,
                           .site = site,
                           .thread = thread->index,
                           .kind = kind};
}

/* Returns an immutable copy of the clock of `thread`. The caller retains it in order to keep it. */
static inline struct vector_clock *get_thread_snapshot(struct checker *checker, struct thread *thread)
{
    if (!thread->snapshot ||
        __builtin_memcmp(thread->snapshot, thread->clock, offsetof(struct vector_clock, reference_count)) != 0) {
        vector_clock_delete(&checker->clocks, thread->snapshot);
        thread->snapshot = nullptr;
        vector_clock_join(&checker->clocks, &thread->snapshot, thread->clock);
    }
    return thread->snapshot;
}

/* Sets `checker->found` to the writes and atomics in GM that may overlap `footprint`. */
static inline void find_gm_writes(struct checker *checker, struct footprint footprint)
{
    checker->found.count = 0;
    history_find_overlapping(&checker->gm, CLASS_WRITES, &footprint, &checker->found);
    history_find_overlapping(&checker->gm, CLASS_ATOMICS, &footprint, &checker->found);
}

/* searches.c */

/* Appends to `checker->found` the reads or atomics in GM that may overlap `footprint`. It may omit them if all belong
 * to tasks that the task of `run` depends on. */
void find_concurrent_accesses(struct checker *checker, enum access_class class, const struct footprint *footprint,
                              uint64_t run);
/* Sets `checker->found` to the accesses in `history` that could conflict with `access`. Call it before `access` is
 * inserted. */
void find_conflicting_accesses(struct checker *checker, const struct history *history, const struct access *access);

/* conflicts.c */

/* Checks the operands of `instr` against the access history, and records them. */
void check_operands(struct checker *checker, struct thread *thread, const struct instr *instr);
void check_access(struct checker *checker, struct thread *thread, const struct instr *instr,
                  const struct operand *operand, enum access_kind kind);

/* host.c */

/* Checks a fill or peek against the tasks' accesses, and records it. */
void check_host_access(struct checker *checker, const struct mem_access *access, nw_site site);
/* Checks an access to GM against the fills and peeks that were made after its task was submitted. */
void check_against_host(struct checker *checker, const struct access *access);
void clear_host_accesses(struct checker *checker);

/* pipe_flags.c: call at the start of a wait_flag, and as a set_flag takes effect. */

void record_flag_wait(struct checker *checker, struct thread *thread, const struct instr *instr);
void check_flag_set(struct checker *checker, struct thread *thread, const struct instr *instr);

/* counter_bounds.c */

/* Call when a wait has added to the takes in the clock of `thread`. */
void record_known_takes(struct checker *checker, struct thread *thread);
void join_dequeued_takes(struct checker *checker, const struct thread *scalar, const struct issue_event *event);
void counter_bound_reset(struct checker *checker, struct counter_bound *bound, unsigned length);
void counter_bound_record_take(struct checker *checker, struct counter_bound *bound, const struct counter_event *event);
void counter_bound_check_arrival(struct checker *checker, struct counter_log *counter,
                                 const struct counter_event *event, nw_site set_site);

/* poll_results.c */

constexpr int64_t NO_THRESHOLD = INT64_MAX;

/* How far `value` exceeds the least that passes the comparison of `loop`; -1 if it is less; or NO_THRESHOLD. */
int64_t compute_poll_excess(struct poll_loop loop, enum dtype dtype, union element value);
void record_counted_poll(struct checker *checker, struct counted_poll poll);
/* Call at the end of a scalar load or atomic. */
void record_poll_result(struct checker *checker, struct core *core, const struct instr *load);
/* Call at the end of a polling `copy`, before its signals are sampled. */
void record_polled_tile(struct checker *checker, struct core *core, const struct instr *copy);
/* Call at the start of each instruction of a core with `has_polled_tile`. */
void track_polled_tile(struct checker *checker, struct core *core, const struct instr *instr);
/* What a counter gains from the element at `bytes` of the atomic `txn`; -1 if that is no add to a counter. */
int64_t get_counter_addend(const struct mem_txn *txn, const uint8_t *bytes);
/* Call at the start of an atomic copy, and when a home agent serves one of its commands. */
void record_atomic_copy(struct checker *checker, struct thread *thread, const struct instr *copy);
void record_served_dma_atomic(struct checker *checker, struct thread *thread, const struct mem_txn *txn);

/* Whether an atomic copy to `footprint` is small enough to count as a signal, whose addends the order log keeps. */
static inline bool is_counter_footprint(struct footprint footprint)
{
    return footprint.bursts == 1 && footprint.bytes <= MEM_LINE;
}

/* counted_polls.c */

/* Leaves each poll of a counter in the order log with only order that every timing gives it. */
void restrict_counted_polls(struct checker *checker);
/* Whether a poll that has been restricted still gives the order on which `entry` relies. */
bool is_ordered_by_threshold(const struct checker *checker, const struct log_entry *entry);

/* matchings.c */

/* Reports the reliances in the order log that some legal matching of sets to waits leaves unordered. */
void check_all_matchings(struct checker *checker);

/* A wait, a poll of a counter, or a set that FFTS collects, which another timing could match differently. */
struct ambiguity {
    nw_site site, competing_set_site; /* the second is 0 if a wait competes */
    bool is_wait, is_poll;
};

/* drops.c */

void handle_drop_event(void *context, const struct nw_module *l2, const void *payload);
/* Marks as lost the bytes of `write` that share an L2 line with an earlier, unordered `drop` load. */
void mark_droppable_write(struct checker *checker, const struct thread *thread, struct access write);

/* reports.c: `common` is the range that both accesses touch. */

void report_race(struct checker *checker, enum space space, struct byte_range common, const struct access *a,
                 const struct access *b);
/* Counts a race at the lines of an earlier one, and returns true; or else returns false. */
bool count_repeated_race(struct checker *checker, const struct access *a, const struct access *b);
void report_ambiguous_order(struct checker *checker, const struct reliance *reliance, struct ambiguity ambiguity);
void report_undecided_wait(struct checker *checker, nw_site wait_site, nw_site set_site);
/* A flag_overflow that only another timing has is reported when the tasks end, and only if they have no race: the
 * missing flag that lets a sender run ahead is usually that race's cause too. add_possible_overflow takes over
 * `message`. */
bool has_possible_overflow(const struct checker *checker, nw_site set_site);
void add_possible_overflow(struct checker *checker, nw_site set_site, nw_site wait_site, char *message);
void flush_possible_overflows(struct checker *checker, bool reports);
void report_undecided_count(struct checker *checker, nw_site site);
void report_counter_overflow(struct checker *checker, nw_site set_site, nw_site wait_site, bool is_certain);
void report_undecided_poll(struct checker *checker, const struct thread *thread, struct byte_range range);
void report_unordered_drop(struct checker *checker, struct byte_range common, const struct access *drop,
                           const struct access *read);
void report_host_race(struct checker *checker, struct byte_range common, const struct access *task_access,
                      const struct access *host_access);
void report_overlap(struct checker *checker, enum space space, struct byte_range common, const struct access *write);
void report_contested_write(struct checker *checker, enum space space, struct byte_range common,
                            const struct access *contested);
void report_unflushed_store(struct checker *checker, struct byte_range common, const struct access *store,
                            const struct access *read);
void report_host_read_of_lost_store(struct checker *checker, struct byte_range common, const struct access *store,
                                    nw_site site);
void report_stale_line(struct checker *checker, struct byte_range common, const struct access *write,
                       const struct access *read, const struct nw_module *cache);
void report_stale_fork(struct checker *checker, struct byte_range common, const struct access *write,
                       const struct access *read);
void report_stale_poll(struct checker *checker, struct byte_range common, const struct access *write,
                       const struct access *poll);
void report_false_sharing(struct checker *checker, struct byte_range common, const struct access *store,
                          const struct access *write);

/* lines.c */

void handle_line_event(void *context, const struct nw_module *cache, const void *payload);
/* Call when the home agent serves the fill of a line. */
void attach_line_signals(struct checker *checker, const struct thread *thread, struct byte_range read);
/* Call at the start of each instruction of a core that has a `stale_poll`. */
void resolve_stale_poll(struct checker *checker, struct core *core, const struct instr *instr);
void clear_lines(struct checker *checker, struct thread *thread);

/* shared_lines.c */

void handle_shared_line_event(struct checker *checker, struct thread *thread, const struct line_event *event);
void clear_shared_lines(struct checker *checker, struct thread *thread);

/* signals.c */

/* Call when a home agent serves a MEM_ATOMIC, which acquires and releases, or a MEM_REDUCE, which only releases. */
void record_served_atomic(struct checker *checker, struct thread *thread, const struct mem_txn *txn);
/* Joins `source` into the clock that the address of `txn` gives to its readers. */
void release_atomic(struct checker *checker, struct thread *thread, const struct vector_clock *source,
                    const struct mem_txn *txn);
/* One SIMT thread's read of GM. */
struct fork_read {
    struct byte_range range;
    bool is_poll;
    nw_site site;
    int64_t excess; /* see compute_poll_excess */
};
/* Returns the order that `read` by a fork on `pipe` gives, beyond `known` and the clock of `pipe`; or null. */
struct vector_clock *join_new_signals(struct checker *checker, struct thread *pipe, struct fork_read read,
                                      const struct vector_clock *known);
/* Call when a poll whose loop lacks an invalidation sees a write, before the clock of `thread` acquires that. */
void check_poll_invalidation(struct checker *checker, const struct thread *thread, struct byte_range range,
                             nw_site site, enum opcode op);
/* Adds to `list` the writes whose values `footprint` now holds. */
void sample_signals(struct checker *checker, const struct thread *reader, struct footprint footprint,
                    bool includes_plain_writes, struct signal **list);
/* Orders `thread` after the signals in `list` that its read of `range` sees. The clocks of plain writes are also
 * joined into `also_into`, if that is not null. */
void acquire_signals(struct checker *checker, struct thread *thread, const struct signal *list, struct byte_range range,
                     struct vector_clock **also_into);
/* Whether a signal in `list` overlaps `range`. */
bool has_overlapping_signal(const struct signal *list, struct byte_range range);
void join_atomic_signals(struct checker *checker, struct vector_clock **into, const struct signal *list);
/* Call at the end of a polling copy. What it saw orders the scalar pipe once that has waited for `epoch`. */
void record_polling_copy(struct checker *checker, struct thread *thread, const struct operand *source, uint64_t epoch);
void acquire_polled_signals(struct checker *checker, struct thread *scalar);
void drop_signals(struct checker *checker, struct signal **list);
void clear_signals(struct checker *checker);

/* forks.c */

void handle_fork_event(void *context, const struct nw_module *unit, const void *payload);
void handle_fork_access_event(void *context, const struct nw_module *unit, const void *payload);
/* As record_served_atomic, for an atomic of a SIMT thread. */
void record_served_fork_atomic(struct thread *pipe, const struct mem_txn *txn);
void clear_fork(struct core *core);

/* simt_cache.c */

/* Adds `operands` to `list`, with a copy of `clock`. */
void add_cached_ranges(struct checker *checker, struct cached_ranges **list, const struct operand *operands,
                       size_t count, const struct vector_clock *clock);
void move_cached_ranges(struct cached_ranges **destination, struct cached_ranges **source);
void clear_cached_ranges(struct checker *checker, struct cached_ranges **list);
/* Makes the stores of `thread` in `list` that happen before `clock` visible, at `epoch` or at their own if later. */
void publish_fork_stores(struct checker *checker, const struct thread *thread, const struct cached_ranges *list,
                         const struct vector_clock *clock, uint64_t epoch);
/* Whether the core's SIMT cache may hold a copy of `common` that predates `write`. */
bool can_fork_read_stale_data(const struct thread *thread, const struct access *write, struct byte_range common);
void clear_simt_caches(struct checker *checker);
