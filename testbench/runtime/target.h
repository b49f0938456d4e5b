/* What each family of chips supports. All that differs between the families is in these tables. */
#pragma once

#include "testbench/runtime/state.h"

struct operation_support {
    bool is_supported;
    const char *alternative; /* to an unsupported one; may be null */
};

struct target {
    enum nw_target id;
    uint32_t pipes, spaces; /* a bit for each enum pipe_id and enum space */
    enum pipe_id vector_pipe, matrix_pipe;
    enum space stack_space;     /* each core's own part of GM */
    bool has_stack_dma;         /* copies reach the stack too, and not only scalar accesses */
    uint32_t per_core_spaces;   /* a bit for each memory that a block has one of for each `sub` */
    uint32_t cluster_spaces;    /* the same for those that only a job of whole clusters has */
    uint32_t on_chip_alignment; /* of a DMA's on-chip address; 0 if it is that of GM */
    bool has_memory_layout;     /* the launcher divides GM among chips, constants and the host */
    enum core_kind kind;        /* a chip with a core of this kind is of this family */

    /* For messages. */
    const char *name, *gm_name, *host_range_name, *pipe_list, *space_list;

    struct operation_support operations[OP_COUNT];
};

/* The family of the chip that `launcher`, which may be null, drives. */
const struct target *find_target(const struct launcher *launcher);

/* Each fails, naming the family that has the feature. */
bool fail_unsupported_operation(struct nw_runtime *runtime, enum opcode op, const char *name);
bool fail_unsupported_pipe(struct nw_runtime *runtime, enum pipe_id pipe);
bool fail_unsupported_space(struct nw_runtime *runtime, enum space space);

static inline bool check_operation(struct nw_runtime *runtime, enum opcode op, const char *name)
{
    return runtime->target->operations[op].is_supported || fail_unsupported_operation(runtime, op, name);
}

static inline bool check_pipe(struct nw_runtime *runtime, enum pipe_id pipe)
{
    return ((unsigned)pipe < PIPE_ALL && runtime->target->pipes >> pipe & 1) || fail_unsupported_pipe(runtime, pipe);
}

static inline bool check_space(struct nw_runtime *runtime, enum space space)
{
    return runtime->target->spaces >> space & 1 || fail_unsupported_space(runtime, space);
}

static inline bool check_target(struct nw_runtime *runtime, enum nw_target target, const char *feature,
                                const char *alternative)
{
    return !nw_runtime_require_target(runtime, target, feature, alternative);
}

/* As the chip's programs know it. */
static inline const char *get_space_name(const struct nw_runtime *runtime, enum space space)
{
    return space == SPACE_GM ? runtime->target->gm_name : space_names[space];
}
