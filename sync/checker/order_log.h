/* The recent synchronisation between programs, and the accesses whose order relies on it.
 *
 * While the run goes on, a wait takes the clock of the set that it consumed. If a counter has unordered senders or
 * waiters, another timing could match them differently, and the competing set may come long after the wait. So the log
 * is replayed afterwards, with only the order that every matching gives (matchings.c). */
#pragma once

#include "sync/checker/history.h"

struct checker;
struct thread;

/* Two conflicting accesses that only far epochs order. */
struct reliance {
    struct access earlier, later; /* without `clock` */
    uint64_t epoch;               /* of `earlier`, which must happen before `later` */
    struct byte_range common;
    enum space space;
};

/* Entries are numbered from 1, and refer to each other by number. */
struct log_entry {
    enum : uint8_t {
        ENTRY_RELEASE,  /* a set, a signal or a polled write exports the clock of `thread` */
        ENTRY_JOIN,     /* of both inputs */
        ENTRY_TAKE,     /* of a count from `counter`: by a wait of `thread`, or by a collection of FFTS */
        ENTRY_ACQUIRE,  /* `thread` joins the first input */
        ENTRY_RELIANCE, /* of an access by `thread` */
    } kind;
    bool is_chip_wide : 1; /* it comes from sets in mode 0 */
    bool is_counted : 1;   /* an acquire of atomics that the log has, which a poll's threshold may restrict */
    uint16_t atomic_bytes; /* of a release by an atomic: it updates the words that start in this many from `address` */
    nw_site site;
    union {
        uint32_t inputs[2];
        int64_t addend; /* with `atomic_bytes`; negative unless the atomic is an add that a counter may have */
    };
    struct thread *thread; /* or null */
    uint64_t run, epoch;
    uintptr_t sender;              /* the counts of one sender arrive in order */
    struct vector_clock *observed; /* in this run: the clock of `thread` or, for an acquire, that of its source */
    union {
        struct counter_log *counter;
        struct reliance *reliance; /* null once it is reported */
        uint64_t address;
    };
};

/* How far the sets of a counter can get ahead of its takes. See counter_bounds.c. */
struct counter_bound {
    uint64_t key; /* in `vector_clock.takes` */
    uint64_t take_count, take_counts[PIPE_COUNT];
    uint8_t peaks[256]; /* a ring, by take count: the greatest length that any timing gives the counter by then */
    uint8_t dropped_peak;
    bool has_several_senders;
};

/* The acquires of one read of GM that have `is_counted`. Zeros mean that it has none. */
struct counter_read {
    uint32_t first_entry, last_entry;
    uint32_t last_seen_entry; /* its value includes the adds up to this one */
};

/* A poll whose value is only compared with a threshold. See counted_polls.c. */
struct counted_poll {
    uint64_t address;
    struct counter_read read;
    nw_site site;
    int64_t excess;                  /* of its value over the least that passes; negative if it does not pass */
    uint64_t required_sum;           /* of the addends in the log */
    struct vector_clock *seen_clock; /* of the adds that it saw; null unless its order has been restricted */
};

/* One queue of sets, during one run of its core. */
struct counter_log {
    NW_VEC(uint32_t) arrivals;
    int64_t balance; /* the takes, less the arrivals, that the log no longer holds */
    uint64_t run;
    bool is_chip_wide;
    bool is_ambiguous; /* it has had two unordered senders or waiters */
    uintptr_t last_sender;
    struct vector_clock *last_clock;            /* of the last arrival */
    struct access last_wait, last_dropped_wait; /* `run` is 0 if there is none */
    uint32_t first_dropped_entry;
    size_t index; /* in `order_log.counters` */
    struct counter_bound bound;
};

struct order_log {
    NW_VEC(struct log_entry) entries;
    uint32_t dropped_count; /* of entries before those */
    uint32_t last_dropped_reliance;
    struct vector_clock *horizon; /* all that the dropped entries released */
    NW_VEC(struct counter_log *) counters;
    struct nw_hash_table *counter_by_queue;
    NW_VEC(struct counted_poll) counted_polls;
    bool has_sets, is_ambiguous;
};

static inline uint32_t order_log_get_last_number(const struct order_log *log)
{
    return log->dropped_count + (uint32_t)log->entries.count;
}

/* Returns null for an entry that has been dropped. */
static inline struct log_entry *order_log_find_entry(const struct order_log *log, uint32_t number)
{
    uint32_t index = number - log->dropped_count - 1;
    return index < log->entries.count ? &log->entries.at[index] : nullptr;
}

/* Widens `clock`, a copy of the clock of `thread` at `epoch` of `run`, for other programs. `set` may be null. */
void order_log_release_clock(struct checker *checker, struct vector_clock *clock, struct thread *thread, uint64_t run,
                             uint64_t epoch, const struct instr *set);
/* Records an add by a DMA to the words that start in `range`. It retains `clock`, the thread's at its start. */
void order_log_record_add(struct checker *checker, struct thread *thread, struct vector_clock *clock,
                          struct byte_range range, int64_t addend);
void order_log_join_clocks(struct checker *checker, struct vector_clock **into, const struct vector_clock *source);
/* Call before `thread` joins `source`, which comes from another program. */
void order_log_record_acquire(struct checker *checker, struct thread *thread, struct vector_clock *source);
void order_log_record_arrival(struct checker *checker, const struct counter_event *event);
void order_log_record_take(struct checker *checker, const struct counter_event *event);
void order_log_record_reliance(struct checker *checker, struct thread *thread, const struct reliance *reliance);
/* Drops the oldest `count` entries. The order that they gave then counts as certain. */
void order_log_drop_entries(struct checker *checker, size_t count);
void order_log_clear(struct checker *checker);
