/* An Ascend C program while it runs: its host side, and a fiber for each core. */
#pragma once

#include <setjmp.h>

#include "model/base/alloc.h"
#include "testbench/frontends/ascendc/abi.h"
#include "testbench/frontends/ascendc/dump_abi.h"
#include "testbench/frontends/ascendc/fiber.h"
#include "testbench/frontends/ascendc/local_memory.h"
#include "testbench/session/run.h"

enum unit_kind { UNIT_KIND_VECTOR, UNIT_KIND_CUBE, UNIT_KIND_COUNT };

/* The arguments of a launch that SIMT code needs. Only a launch under --enable-simt has `grid` and `threads`. */
struct launch_shape {
    uint32_t grid[3], threads[3];
    uint64_t dynamic_ub_bytes;
};

/* A task's context. */
struct launch {
    const struct nw_asc_kernel *kernels[UNIT_KIND_COUNT];
    void *arguments; /* packed */
    struct launch_shape shape;
    bool is_vector_only;
};

/* One core's run of a kernel. They are reused, with their stacks. */
struct device_core {
    struct fiber fiber;
    struct nw_core *core;
    const struct launch *launch;
    const struct nw_asc_kernel *kernel;
    enum unit_kind kind;
    bool has_ended;

    /* Of the last nw_asc_enter_call. */
    nw_site site;
    uint32_t flags;

    /* Of the last asc_vf_call, until its SIMT function forks. */
    uint32_t threads[3];
    nw_site fork_site;

    uint32_t pending_cycles; /* of scalar work, not yet issued */
    uint32_t call_count;     /* since it was resumed */
    uint64_t compute_slices,
        compute_hash; /* since its last instruction: its suspensions, and its state at one of them */
    bool has_wild_pointer;
    uint64_t wild_pointer;
    struct poll_loop poll_threshold; /* of the next load or atomic; see nw_asc_set_poll_threshold */
    char *variables;                 /* its copy of the program's globals */
    struct local_memory memory;
    NW_VEC(struct nw_asc_dump) deferred_dumps; /* of the current vector function */
    struct device_core *next_free;
};

struct stream {
    struct nw_task *last_task;
    NW_VEC(struct nw_task *) awaited_tasks; /* which its next launch follows */
    struct graph *graph;                    /* null unless it is being captured */
    bool is_destroyed;
};

struct host_range {
    char *start;
    size_t bytes;
};

struct destructor {
    void (*destroy)(void *object);
    void *object;
};

struct kernel_stub {
    const void *stub;
    const char *name;
};

/* In `mask = UpdateMask(count)`, the instruction waits here until the assignment names its result, so that each
 * iteration of a loop uses the same registers. One is enough, because no other core runs within a vector function. */
struct deferred_instruction {
    struct nw_register_instruction instruction; /* none if it has no result */
    nw_site site;
};

struct ascendc_program {
    struct device_core *running_core;
    struct deferred_instruction deferred;
    struct nw_runtime *runtime;
    const struct run_options *options;
    struct nw_overrides chip_settings;
    bool has_chip;
    const char *acl_config_path; /* the argument of aclInit, or null */

    /* Its shared objects. */
    NW_VEC(struct host_range) images, variable_ranges;
    NW_VEC(const struct nw_asc_module *) modules;
    NW_VEC(struct kernel_stub) stubs;
    char *initial_variables;
    size_t variable_bytes;

    NW_VEC(struct device_core *) cores;
    struct device_core *free_cores;
    nw_address system_workspace;       /* 0 until the first launch */
    struct block_mailboxes *mailboxes; /* by physical block; null until the first message */

    nw_site host_site;          /* of the current acl call */
    const char *host_arguments; /* its source text */
    uint64_t allocation_count;
    int last_error;
    const char *last_error_message;
    struct stream default_stream;
    NW_VEC(struct stream *) streams;
    NW_VEC(struct graph *) graphs;

    /* A launch while it is set up. */
    nw_site launch_site;
    uint64_t launch_block_count;
    struct launch_shape launch_shape;
    struct stream *launch_stream;
    NW_VEC(uint8_t) launch_arguments;

    struct nw_arena arena;
    volatile bool is_simulating; /* the host waits for a task */
    sigjmp_buf exit_context;     /* leaves the program's host code */
    int exit_status, crash_signal;
    volatile int thread_crash_signal; /* of another thread of the program, or FOREIGN_CALL_SIGNAL */
    int process_id;
    NW_VEC(struct destructor) destructors;
    double last_tick_cpu_s;
};

/* acl's calls and signal handlers have no argument by which to find it. Null in any other thread. */
extern thread_local struct ascendc_program *current_program;

constexpr int FOREIGN_CALL_SIGNAL = -1;

/* Suspends a thread of the program for good, and has the main thread end the run at one of its ticks. */
[[noreturn]] void abandon_thread(int signal_number);
/* The current program. In any other thread, abandons that. */
struct ascendc_program *require_program(void);
/* Leaves the program's host code for good. */
[[noreturn]] void leave_program(struct ascendc_program *program);
/* Does so unless the runtime's status is NW_STATUS_OK. */
void check_host_status(struct ascendc_program *program);
/* Builds the chip on first use, as the program's modules choose the default. */
struct nw_runtime *require_runtime(struct ascendc_program *program);
/* Simulates until `task`, which may be null, is done. */
void wait_for_task(struct ascendc_program *program, struct nw_task *task);
void wait_for_stream(struct ascendc_program *program, const struct stream *stream);
