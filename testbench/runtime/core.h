/* A task, and its program on one core: the queue of instructions between a front end and a scalar pipe. */
#pragma once

#include "model/base/queue.h"
#include "testbench/runtime/code.h"
#include "testbench/runtime/target.h"

struct nw_task {
    struct task base;
    struct nw_runtime *runtime;
    struct nw_task *next, **link; /* in the runtime's list; the pointer to this task there */
    uint32_t reference_count;
    uint64_t number;
    const char *name; /* may be null; valid only during its submission */
    void *context;
    void (*on_done)(void *context);
    bool skips_ffts, skips_preload;
    uint32_t dim[3];
    struct nw_program programs[CORE_KIND_COUNT];
    struct program_code code[CORE_KIND_COUNT];
    struct instr *copy; /* owned: the only instruction of a host copy */
    struct task *after[];
};

struct instruction_queue {
    NW_QUEUE_OF(struct function_step);
};

/* A function's steps when a nested one began, to which cancelling that one truncates them. */
struct function_checkpoint {
    struct function_checkpoint *outer;
    struct instruction_queue steps;
    uint32_t step_count;
};

/* A vector function while its instructions are collected. */
struct function_builder {
    struct instruction_queue steps;
    struct function_checkpoint *checkpoint; /* of the innermost nested function */
    uint32_t step_count;
    uint32_t depth; /* of nested functions; 0 outside any */
    bool is_unrolled;
    struct register_builder *registers; /* null unless its code is register-level */
    uint64_t instance;
};

struct nw_core {
    struct program base;
    struct nw_runtime *runtime;
    struct nw_task *task;
    void *state;
    struct instruction_queue pending;
    uint64_t resume_count, time_read_count;

    /* During `resume`. */
    const struct fetch_context *fetch;
    struct instr *free_slot; /* the scalar pipe's, until an instruction is issued into it */

    struct function_builder function;
    uint32_t explicit_pc;        /* 0 if each site has its own */
    struct auto_sync *auto_sync; /* null until it is first enabled */
    bool has_auto_sync;
    struct core_location logical, physical; /* within its task, and on the chip */
    uint64_t control;                       /* the CTRL register */
    struct vector_status vector_status;
    bool has_set_vector_modes;
    enum dtype loaded_dtype;
    bool has_started, has_ended, has_loaded_value;
};

/* A task's `start` and `end`. */
struct program *create_core(struct task *base, struct core_location logical);
void destroy_core(struct task *task, struct program *program);
/* For the checker. `program` is an nw_core. */
struct program_state get_program_state(void *program, bool is_complete);

static inline struct nw_module *get_scalar(const struct nw_core *core)
{
    return (struct nw_module *)core->fetch->scalar;
}

/* Starts the API call that issues `op`. */
static inline bool begin_instruction(struct nw_core *core, nw_site site, enum opcode op)
{
    struct nw_runtime *runtime = core->runtime;
    return begin_call(runtime, site) &&
           (runtime->running_core == core ||
            fail_invalid(runtime, "%s may be issued only from its core's resume function", opcode_names[op])) &&
           check_operation(runtime, op, opcode_names[op]);
}

/* The same where the caller supplies `op`, which `is_in_family` has tested. */
static inline bool begin_family_instruction(struct nw_core *core, nw_site site, enum opcode op, bool is_in_family)
{
    if (is_in_family)
        return begin_instruction(core, site, op);
    if (begin_call(core->runtime, site))
        fail_invalid(core->runtime, "opcode %d does not belong to this family of instructions", (int)op);
    return false;
}

/* Queues the first or only instruction of a call, which is fetched from its site's PC. Within a vector function, adds
 * it to that. */
enum nw_status issue_instruction(struct nw_core *core, struct instr *instr);
/* Queues a further instruction of the same call. */
enum nw_status append_instruction(struct nw_core *core, const struct instr *instr);
