/* The interface through which a testbench submits tasks to a chip. */
#pragma once

#include "model/core/scalar/scalar.h"
#include "model/engine/sim.h"

struct launcher;

/* The caller must keep a task alive until launcher_pop_done_task returns it. */
struct task {
    uint32_t block_count;
    uint32_t gang_size; /* blocks that start together, on an aligned range of adjacent blocks; a power of two */
    uint32_t chip;
    bool is_single_core;                   /* each block is one core, which may be any of its kind */
    uint32_t core_counts[CORE_KIND_COUNT]; /* per block; the CPU's program runs once, with block 0 */
    struct {
        struct task **at;
        size_t count;
    } dependencies; /* submitted earlier; it starts when they are done */
    nw_site site;
    /* Creates the program of one core. `location` is relative to the task. */
    struct program *(*start)(struct task *task, struct core_location location);
    /* Optional. Releases a program that has ended. */
    void (*end)(struct task *task, struct program *program);

    /* Private to the launcher. */
    struct task *next, *children[2]; /* list link; heap links */
    struct task *dependents;         /* a heap of the tasks that depend on this one */
    struct task *core_waiters;       /* a heap of the tasks that wait for the same cores */
    size_t done_dependency_count;    /* the prefix of `dependencies` that is known to be done */
    uint64_t number;
    uint32_t dispatched_blocks, running_cores;
    enum { TASK_WAITING, TASK_STARTED, TASK_ENDING, TASK_DONE } state;
    nw_cycle ready_cycle;
    nw_time start_time, end_time;
};

/* The simulation's launcher, or null. */
struct launcher *launcher_find_instance(const struct nw_sim *sim);

/* The number of blocks of chip 0 that have a core of one kind, and the maximum number of such cores per block. */
struct core_counts {
    uint32_t block_count, cores_per_block;
    const struct nw_clock *clock;
};
struct core_counts launcher_count_cores(const struct launcher *launcher, enum core_kind kind);

/* The address ranges of an MLU's buffers: from FIRST_BUFFER, each chip's GDRAM, which begins with its constants,
 * and then host memory. */
struct memory_layout {
    uint32_t chip_count;
    uint64_t gdram_bytes, constant_bytes, ldram_bytes, host_bytes;
};
struct memory_layout launcher_get_memory_layout(const struct launcher *launcher);

/* The scalar pipe of core `index`, or null if `index` is out of range. */
struct nw_module *launcher_get_core(const struct launcher *launcher, size_t index);
uint32_t launcher_get_site_bytes(const struct launcher *launcher);
uint32_t launcher_get_livelock_repeats(const struct launcher *launcher);

/* False if no block has the cores that the task needs. The simulation pauses when a task is done. */
[[nodiscard]] bool launcher_submit_task(struct launcher *launcher, struct task *task);
/* Returns each completed task once, oldest first; null if there is none. */
struct task *launcher_pop_done_task(struct launcher *launcher);

/* The host's untimed access to GM, through a core. */
void launcher_access_memory(const struct launcher *launcher, struct mem_access *access);

/* Sets `mean`, in picoseconds, over the cores of `kind` that have run. False if none of them has `pipe`. */
[[nodiscard]] bool launcher_compute_mean_busy_time(const struct launcher *launcher, enum core_kind kind,
                                                   enum pipe_id pipe, double *mean);
