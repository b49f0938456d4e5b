/* The runtime's state, and how a call records its failure. Internal functions return false once it is recorded. */
#pragma once

#include <inttypes.h>

#include "model/base/hash_table.h"
#include "model/core/launcher/launcher.h"
#include "testbench/runtime/auto_sync.h"
#include "testbench/runtime/runtime.h"
#include "testbench/session/session.h"

constexpr uint32_t MAX_CHIPS = 16;
constexpr uint32_t HOST_CHIP = MAX_CHIPS; /* the `chip` of a buffer in the host's memory */

/* A named range of one memory. */
struct buffer {
    const char *name;
    enum space space;
    uint64_t base, bytes;
    bool is_shareable, is_constant, is_freed;
    uint8_t chip;
};

struct nw_task_queue {
    uint32_t chip;
    struct nw_task *last; /* holds a reference */
};

struct nw_runtime {
    /* What each instruction reads comes first. */
    enum nw_status status;
    nw_site site; /* of the current call */
    const struct target *target;
    enum instruction_set instruction_set;
    struct nw_core *running_core; /* whose `resume` is being called */
    NW_VEC(struct buffer) buffers;

    struct session session;
    struct nw_frontend frontend;
    struct launcher *launcher; /* null on a chip with no cores */
    struct nw_arena arena;
    struct auto_sync_pool auto_sync_pool;
    bool has_started;

    uint64_t allocated_bytes[SPACE_COUNT];
    uint64_t layout_used_bytes[MAX_CHIPS + 1][2]; /* MLU: by chip, and by whether the buffer is a cached constant */

    uint64_t task_count, unfinished_count;
    struct nw_task *tasks; /* a list of those that have a reference */
    struct nw_task_queue default_queues[MAX_CHIPS];

    json_t *program_slots;                  /* by program name */
    struct nw_hash_table *function_entries; /* of vector functions, by the hash of their code */
    uint64_t function_bytes;
    struct vector_modes **vector_modes;          /* by the id of a scalar pipe; each is null until it is used */
    struct register_builders *register_builders; /* null until a function uses registers */
    struct nw_hash_table *block_lists;           /* each distinct struct block_lists, by its hash */

    struct nw_error error; /* with NW_STATUS_INVALID */
};

/* Starts an API call. False if an earlier failure persists. */
static inline bool begin_call(struct nw_runtime *runtime, nw_site site)
{
    if (runtime->status)
        return false;
    runtime->site = site;
    return true;
}

/* The same for a call that a program may not make. */
bool begin_host_call(struct nw_runtime *runtime, nw_site site, const char *call);

/* Each returns false. */
bool end_run(struct nw_runtime *runtime);
[[gnu::cold]] bool fail_invalid(struct nw_runtime *runtime, const char *format, ...) NW_PRINTF(2);
/* Reports a fatal finding at the current site. */
[[gnu::cold]] bool fail_with_finding(struct nw_runtime *runtime, enum nw_finding_kind kind, const char *format, ...)
    NW_PRINTF(3);
#define fail_illegal(runtime, ...) fail_with_finding(runtime, NW_ILLEGAL, __VA_ARGS__)

/* The kind with which to report an operand that its hardware field cannot hold. */
static inline enum nw_finding_kind get_field_overflow_kind(const struct nw_runtime *runtime)
{
    return runtime->frontend.is_field_overflow_error ? NW_FIELD_OVERFLOW : NW_FIELD_OVERFLOW_WARNING;
}

/* Makes a persisting NW_STATUS_INVALID the run's error, and ends the run. */
void escalate_invalid_status(struct nw_runtime *runtime);

/* Simulated time is about to pass. */
bool start_simulation(struct nw_runtime *runtime);

static inline bool check_range(struct nw_runtime *runtime, const char *name, int64_t value, int64_t min, int64_t max)
{
    return (value >= min && value <= max) ||
           fail_invalid(runtime, "%s must be an integer from %" PRId64 " to %" PRId64 ", but got %" PRId64, name, min,
                        max, value);
}

static inline bool check_option(struct nw_runtime *runtime, const char *name, struct nw_option option, int64_t min,
                                int64_t max)
{
    return !option.is_set || check_range(runtime, name, option.value, min, max);
}

static inline uint64_t get_option(struct nw_option option, uint64_t default_value)
{
    return option.is_set ? (uint64_t)option.value : default_value;
}

static inline bool check_dtype(struct nw_runtime *runtime, int64_t dtype)
{
    return check_range(runtime, "dtype", dtype, 0, DTYPE_COUNT - 1);
}

/* The same for a type that must be byte-addressable. */
bool check_byte_dtype(struct nw_runtime *runtime, int64_t dtype);

static inline bool check_atomic_operation(struct nw_runtime *runtime, int64_t operation)
{
    return operation == BINARY_ADD || operation == BINARY_MAX || operation == BINARY_MIN ||
           fail_invalid(runtime, "an atomic operation must be add, max or min, but got code %" PRId64, operation);
}
