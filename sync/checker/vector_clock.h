/* Vector clocks. A thread is one pipe of one core, and an epoch counts the instructions that it has started.
 * A clock holds the last epoch that happens before it for each pipe of each program. Programs share a core only
 * by scheduling, so order with one implies no order with any other.
 *
 * Most synchronisation is within a program, so those few (near) epochs are stored by value. The other (far) epochs
 * are in a shared, immutable trie: a pipe flag copies one pointer, and a join visits only the differences. */
#pragma once

#include "model/protocol/checker_events.h"

constexpr int EPOCH_BITS = 48;
constexpr int CORE_BITS = 12;
constexpr int RUN_BLOCK_BITS = 24;
constexpr int MAX_THREADS = PIPE_COUNT << CORE_BITS;

struct epoch_trie;

struct vector_clock {
    uint64_t near[PIPE_COUNT]; /* of `program` */
    uint64_t program;          /* see make_program_key(); 0 once it is widened */
    struct epoch_trie *far;    /* by program */
    struct epoch_trie *marks;  /* keys of whole tasks and of single instructions */
    struct epoch_trie *takes;  /* by counter: how many waits of each pipe; see counter_bounds.c */
    uint32_t reference_count;  /* a clock with several references is immutable */
    uint32_t log_entry;        /* the entry of the order log that produced it, or 0; a join does not copy it */
    struct vector_clock *previous, *next;
};

/* Owns every vector clock, so that compaction can list the epochs that are still distinguishable. */
struct vector_clock_pool {
    struct nw_arena *arena;
    struct vector_clock *first;
    uint64_t branch_count;
    uint32_t traversal_count;
};

/* `run` is task << RUN_BLOCK_BITS | block. */
static inline uint64_t make_program_key(uint64_t run, uint32_t thread)
{
    return run << CORE_BITS | thread / PIPE_COUNT;
}

/* The mark of one instruction, which does not imply its predecessors. The mark of a task is its number. */
static inline uint64_t make_instruction_key(uint32_t thread, uint64_t epoch)
{
    return (uint64_t)(thread + 1) << EPOCH_BITS | epoch;
}

struct vector_clock *vector_clock_new(struct vector_clock_pool *pool, uint64_t program);
/* Here and below, null is the empty clock. Deletes one reference. */
void vector_clock_delete(struct vector_clock_pool *pool, struct vector_clock *clock);
void vector_clock_release_pool(struct vector_clock_pool *pool);

static inline struct vector_clock *vector_clock_retain(struct vector_clock *clock)
{
    if (clock)
        clock->reference_count++;
    return clock;
}

void vector_clock_join(struct vector_clock_pool *pool, struct vector_clock **into, const struct vector_clock *source);
/* Keeps only what `other` has too. Neither may have near epochs. */
void vector_clock_intersect(struct vector_clock_pool *pool, struct vector_clock *clock,
                            const struct vector_clock *other);
/* Converts the near epochs to far epochs, so that all clocks that join this one share them. */
void vector_clock_widen(struct vector_clock_pool *pool, struct vector_clock *clock);
void vector_clock_add_mark(struct vector_clock_pool *pool, struct vector_clock **into, uint64_t key);

void vector_clock_add_takes(struct vector_clock_pool *pool, struct vector_clock *clock, uint64_t counter,
                            enum pipe_id pipe, uint64_t count);
uint64_t vector_clock_count_takes(const struct vector_clock *clock, uint64_t counter);

bool vector_clock_has_mark(const struct vector_clock *clock, uint64_t key);
uint64_t vector_clock_get_far_epoch(const struct vector_clock *clock, uint64_t program, enum pipe_id pipe);
/* Whether `clock` has all of `other`. Neither may have near epochs. */
bool vector_clock_is_superset(const struct vector_clock *clock, const struct vector_clock *other);

/* Appends the instruction key of every epoch that some clock holds, unsorted. No future clock can tell apart two
 * epochs of a program that have none of these between them. */
typedef NW_VEC(uint64_t) key_list;
void vector_clock_list_known_epochs(struct vector_clock_pool *pool, key_list *keys);
