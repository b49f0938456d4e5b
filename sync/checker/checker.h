/* The checker of races, stale reads, false sharing and livelock. It listens to probes, and changes no timing.
 * Happens-before order derives only from flags, barriers, tasks and atomics, so a race is reported even if
 * the simulated timing hides it. */
#pragma once

#include "model/engine/sim.h"
#include "model/protocol/checker_events.h"

struct checker;

struct checked_core {
    uint32_t block;
    enum { CHECKED_CUBE, CHECKED_VECTOR, CHECKED_CPU, CHECKED_MLU, CHECKED_COPIER } kind;
    const struct nw_module *pipes[PIPE_COUNT]; /* null for a pipe that the core does not have; PIPE_S is required */
    bool in_order[PIPE_COUNT];
};

struct named_buffer {
    const char *name;
    uint64_t base;
};

struct program_state {
    uint64_t hash;
    uint64_t resume_count; /* grows whenever the program runs */
};

struct checker_options {
    const struct checked_core *cores;
    size_t core_count;
    uint64_t livelock_repeats;
    /* Returns the buffer that contains `address`. */
    struct named_buffer (*find_buffer)(void *context, enum space space, uint64_t address);
    void *context;
    /* Reads the first burst of `range`, which lies within a line if it is in GM. False if `scalar` cannot load it. */
    bool (*read_memory)(void *context, const struct nw_module *scalar, const struct operand *range, void *bytes);
    /* Unless `is_complete`, the hash may leave out a part of the state. */
    struct program_state (*get_program_state)(void *program, bool is_complete);
};

/* Returns null if the chip has too many cores. Free the checker before `sim`. */
struct checker *checker_new(struct nw_sim *sim, struct checker_options options);
void checker_free(struct checker *checker);

/* Tasks are numbered from 1 in submission order. A task happens after those that the host has awaited before
 * its submission, and after each dependency that is added before it begins. */
void checker_submit_task(struct checker *checker);
void checker_add_dependency(struct checker *checker, uint64_t task, uint64_t earlier);
void checker_await_task(struct checker *checker, uint64_t task);

/* Call before a program's first instruction. */
void checker_begin_program(struct checker *checker, const struct nw_module *scalar, struct sync_participant party);
/* Call next, with the argument for `get_program_state`. */
void checker_attach_program(struct checker *checker, const struct nw_module *scalar, void *program);
/* Call if a limit has stopped the run. */
void checker_report_polls(const struct checker *checker);

/* For a buffer in GM that is undefined until it is written. */
void checker_add_undefined_range(struct checker *checker, uint64_t address, uint64_t bytes);

/* Call before the host peeks at or fills a range. */
void checker_check_host_access(struct checker *checker, const struct mem_access *access, nw_site site);

/* Call when every task has completed, and memory is visible to the host. */
void checker_retire_tasks(struct checker *checker);
