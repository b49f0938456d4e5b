/* The accesses to one memory that a later access could still conflict with. */
#pragma once

#include "model/base/hash_table.h"
#include "sync/checker/interval_tree.h"
#include "sync/checker/vector_clock.h"

enum access_kind : uint8_t {
    ACCESS_READS,
    ACCESS_LOADS, /* a scalar pipe's read */
    ACCESS_WRITES,
    ACCESS_STORES, /* a write that stays in a private cache until its `visible_epoch` */
    ACCESS_ATOMIC,
    ACCESS_CLOBBERS,  /* a write-back's bytes that its own core never stored */
    ACCESS_CONTESTED, /* two unordered writes from one DMA pipe: a race if anything reads them */
};

/* An access replaces only one of the same variant. */
enum access_variant : uint8_t {
    VARIANT_PLAIN,
    VARIANT_POLL,  /* a read of GM in a loop whose exit depends on it */
    VARIANT_DROP,  /* a read with the hint `drop` */
    VARIANT_DIRTY, /* a scalar store that no dcci has written back */
};

constexpr uint64_t NOT_YET_VISIBLE = UINT64_MAX;

struct access {
    struct interval node; /* its extent or, in a stride group, its columns */
    uint16_t thread;
    enum access_kind kind;
    enum access_variant variant;
    uint8_t op;
    bool displaced : 1;    /* by the same access of a later program on its core, which has no order with it */
    bool unit_flag : 1;    /* an mmad's write or a copy's read that the unit flag orders with the other */
    bool lost : 1;         /* a write whose line was, or could be, dropped while dirty */
    bool evicted : 1;      /* a dirty store that an eviction wrote back in this run */
    bool is_signal : 1;    /* an atomic whose readers take its `clock` from the history */
    bool follows_pipe : 1; /* it happens after every earlier access of its pipe */
    struct footprint footprint;

    uint64_t epoch;         /* of its thread */
    uint64_t visible_epoch; /* at which it reached memory */
    uint64_t run;           /* task << RUN_BLOCK_BITS | block */
    nw_time issued;
    nw_site site, related_site; /* the second: a contested write's earlier write, or what dropped a lost store */
    struct vector_clock *clock; /* at its start, for a poll that sees it, or null; the history holds a reference */
};

typedef NW_VEC(struct access *) access_list;

/* Accesses that never conflict with each other are indexed apart, so that a search skips them. */
enum access_class { CLASS_WRITES, CLASS_READS, CLASS_ATOMICS, CLASS_COUNT };

struct history {
    struct interval *extents[CLASS_COUNT];
    size_t count;
    /* GM, which is large and outlives programs, indexes small accesses by page and strided ones by column. */
    bool is_global;
    struct interval *stride_groups[CLASS_COUNT];
    struct byte_range paged_ranges[CLASS_COUNT];
    struct nw_hash_table *pages;
};

/* The result of a search, and its scratch space. */
struct access_search {
    struct access **at;
    size_t count, capacity;
    interval_list nodes, groups;
};

static inline bool is_read_only(enum access_kind kind)
{
    return kind <= ACCESS_LOADS;
}

static inline enum access_class access_get_class(const struct access *access)
{
    return is_read_only(access->kind) ? CLASS_READS : access->kind == ACCESS_ATOMIC ? CLASS_ATOMICS : CLASS_WRITES;
}

static inline bool is_effective_write(const struct access *write)
{
    return write->kind <= ACCESS_ATOMIC && !write->lost;
}

/* Whether `clock` has `epoch` of the thread of `access` by program order, pipe flags or task dependencies. */
static inline bool is_ordered_statically(const struct vector_clock *clock, const struct access *access, uint64_t epoch)
{
    if (clock && clock->program == make_program_key(access->run, access->thread))
        return clock->near[access->thread % PIPE_COUNT] >= epoch;
    return !epoch || (epoch != NOT_YET_VISIBLE && vector_clock_has_mark(clock, access->run >> RUN_BLOCK_BITS));
}

/* Whether `clock` happens after `epoch` of the thread of `access`. */
static inline bool is_access_before(const struct access *access, uint64_t epoch, const struct vector_clock *clock)
{
    return is_ordered_statically(clock, access, epoch) ||
           vector_clock_get_far_epoch(clock, make_program_key(access->run, access->thread),
                                      access->thread % PIPE_COUNT) >= epoch ||
           vector_clock_has_mark(clock, make_instruction_key(access->thread, epoch));
}

/* Appends to `found` the accesses of `class` that overlap `footprint`, and possibly some that only interleave. */
void history_find_overlapping(const struct history *history, enum access_class class, const struct footprint *footprint,
                              struct access_search *found);

/* Inserts a copy of `access`, replacing one with the same thread, kind, variant and footprint. In GM, one of another
 * program is kept as `displaced` unless it happens before `clock`, which may be null. */
void history_insert_access(struct history *history, struct vector_clock_pool *pool, const struct access *access,
                           const struct vector_clock *clock);
/* Inserts the part of `access` that is inside `other`, or outside it if `inside` is false. */
void history_insert_part(struct history *history, struct vector_clock_pool *pool, struct access access,
                         const struct footprint *other, bool inside);
/* Removes the bytes of `cut` from `access`, which is in `history`. The pointer `access` becomes invalid. */
void history_subtract_footprint(struct history *history, struct vector_clock_pool *pool, struct access *access,
                                const struct footprint *cut);
void history_remove_access(struct history *history, struct vector_clock_pool *pool, struct access *access);
/* Returns every access. The caller frees `at`. */
access_list history_list_accesses(const struct history *history);
void history_release_empty_pages(struct history *history);
void history_clear(struct history *history, struct vector_clock_pool *pool);
