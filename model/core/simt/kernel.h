/* A SIMT kernel as warp instructions, and one fork of it. A testbench records the first and fills in the second. */
#pragma once

#include "model/protocol/lanes.h"

enum simt_op : uint8_t {
    /* Per lane. */
    SIMT_MOVE,
    SIMT_ADD,
    SIMT_SUB,
    SIMT_MUL,
    SIMT_FMA,
    SIMT_DIV,
    SIMT_FLOOR_DIV,
    SIMT_MOD,
    SIMT_REMAINDER, /* of SIMT_DIV, which truncates */
    SIMT_POW,
    SIMT_MAX,
    SIMT_MIN,
    SIMT_ABS,
    SIMT_FLOOR,
    SIMT_AND,
    SIMT_OR,
    SIMT_XOR,
    SIMT_SHIFT_LEFT,
    SIMT_SHIFT_RIGHT,
    SIMT_POPCOUNT,
    SIMT_BIT_WIDTH, /* the position of the highest set bit, plus 1 */
    SIMT_REVERSE_BITS,
    SIMT_EXP,
    SIMT_LOG,
    SIMT_SQRT,
    SIMT_RSQRT,
    SIMT_SIN,
    SIMT_COS,
    SIMT_TANH,
    SIMT_MATH, /* mode: from simt_find_math_function */
    SIMT_SELECT,
    SIMT_COMPARE, /* mode: the outcomes that make it true */
    SIMT_CAST,
    SIMT_CONVERT, /* mode: enum rounding; it saturates if its second source, which is uniform, is not 0 */
    SIMT_EXTRACT, /* reinterprets the source's bits from bit `offset` on */
    SIMT_INSERT,  /* the first source's bits at bit `offset`, above those of the second */
    SIMT_INDEX,   /* mode: enum simt_index */

    /* Across a warp's active lanes. */
    SIMT_SHUFFLE, /* of a value, by a lane, within a width; mode: enum simt_shuffle */
    SIMT_BALLOT,
    SIMT_REDUCE, /* mode: the enum simt_op that combines */

    /* Control flow, which changes the mask. Each IF or BLOCK ends with END_IF, and each LOOP with REPEAT. */
    SIMT_IF, /* mode: enum simt_branch_flags */
    SIMT_ELSE,
    SIMT_BLOCK,
    SIMT_END_IF,
    SIMT_LOOP,
    SIMT_WHILE,
    SIMT_COUNT,  /* computes a loop's index from its first, last and step; mode: whether an S register counts */
    SIMT_REPEAT, /* mode: whether it checks for a spin, in place of a WHILE */
    SIMT_BREAK,
    SIMT_CONTINUE,
    SIMT_EXIT,   /* lanes whose condition holds leave `offset` open constructs; mode: enum simt_branch_flags */
    SIMT_RETURN, /* from a function, or else from the kernel */
    SIMT_CALL,   /* of function number `offset` */
    SIMT_ENTER,  /* begins a function, whose stack frame has `offset` bytes, aligned to `scale`; never issued */
    SIMT_LEAVE,  /* ends it */
    SIMT_DELAY,  /* the warp issues nothing for `offset` cycles */

    /* Memory and synchronization. The operands of an access are an index, a value, and the expected value. */
    SIMT_LOAD,
    SIMT_STORE,
    SIMT_ATOMIC, /* mode: as a command's `combine` */
    SIMT_FENCE,  /* mode: enum simt_scope */
    SIMT_PRINT,  /* gives `offset` transfer registers to the environment */
    SIMT_TRAP,   /* a failed assertion, whose text is at the host address in its source */
    SIMT_BARRIER,
    SIMT_END,
};

enum simt_index { INDEX_X, INDEX_Y, INDEX_Z, INDEX_ID, INDEX_LANE, INDEX_WARP, INDEX_CYCLE, INDEX_FRAME_ADDRESS };
enum simt_branch_flags { SIMT_NEGATED = 1, SIMT_CONTINUES = 2 /* with the next iteration of the last construct */ };
enum simt_cache_hint : uint8_t { SIMT_HINT_NONE, SIMT_HINT_BYPASS, SIMT_HINT_WRITE_THROUGH };
enum simt_shuffle { SHUFFLE_FROM, SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_XOR };
enum simt_scope { SCOPE_THREAD, SCOPE_BLOCK, SCOPE_CORE, SCOPE_CORE_AND_CACHE };

/* S0 and S1 read zero. The shape and each argument occupy a register pair, up to the loop counters S60 to S63. */
constexpr int SIMT_MAX_ARGUMENTS = (60 - 6) / 2;
constexpr int SIMT_LOOP_COUNTERS = 4;
constexpr int SIMT_MAX_STEPS = 32768;

/* The values that are uniform over all threads of a fork. */
enum simt_scalar {
    SCALAR_ZERO,
    SCALAR_BLOCK,
    SCALAR_GRID,
    SCALAR_DIM_X,
    SCALAR_DIM_Y,
    SCALAR_DIM_Z,
    SCALAR_FIRST_ARGUMENT,
};

/* Transfer registers hold the arguments and results of calls. They are not allocated, and not counted. */
enum simt_register_file { FILE_SCALAR, FILE_CONSTANT, FILE_THREAD, FILE_TRANSFER, SIMT_FILE_COUNT };

/* A compiled kernel computes its addresses: an access is to from[2] + from[0] * scale + offset, where a compare and
 * swap has no first term. Its `pointer` is the S register from which the address derives, or one of these. */
enum : uint32_t {
    SIMT_ANY_POINTER = UINT32_MAX - 2,
    SIMT_PRIVATE_POINTER, /* to a thread's stack, or to constant data */
    SIMT_SPILL_POINTER,   /* `offset` is in the stack frame */
};

/* The addresses of a thread's stack and of a fork's parameter block. The environment defines all others. */
constexpr uint64_t SIMT_STACK_ADDRESS = UINT64_C(1) << 60;
constexpr uint64_t SIMT_PARAMETER_ADDRESS = UINT64_C(1) << 59;
constexpr uint32_t SIMT_STACK_WORD_BYTES = 8;

/* A pointer's `space`, besides GM and UB. A constant's `base` is an address of the host. */
enum { SIMT_SPACE_STACK = SPACE_COUNT, SIMT_SPACE_CONSTANT, SIMT_SPACE_UNKNOWN };

/* The zero value is S0, which also denotes an absent operand. */
struct simt_operand {
    uint32_t file : 2, number : 30;
};

struct simt_step {
    enum simt_op op;
    uint8_t dtype, source_dtype;
    uint8_t mode;
    bool is_masked;          /* it writes a variable, whose inactive lanes must keep their values */
    bool is_poll;            /* it reads in a loop whose exit depends on the value */
    bool lacks_invalidation; /* a poll whose loop never empties the DCache */
    bool is_selected;        /* a load that only selects use, as data, so its lanes may be masked off */
    bool is_unsigned; /* its integers are unsigned, though `dtype` keeps them sign-extended; of an access, its index */
    bool joins_lanes; /* a fence after which each active lane comes after what all of them did */
    enum simt_cache_hint hint;
    uint8_t bytes;   /* of its widest type */
    uint16_t target; /* the branch target when no lane is active; for REPEAT, the loop's first step */
    uint32_t
        pointer; /* of an access: an argument, or from SIMT_MAX_ARGUMENTS on, an index into the kernel's `pointers` */
    uint32_t scale;
    int32_t offset;
    struct simt_operand to, from[3];
    nw_site site;
};

/* The cycle in which a resource is ready, and the stall reason of a warp that needs it earlier. */
struct simt_dependency {
    nw_cycle ready_cycle;
    enum warp_state stall_reason;
};

struct simt_register {
    union element lanes[WARP_LANES];
    struct simt_dependency pending_write;
    uint32_t pending_access_count; /* the lanes of one load may reach several buffers */
};

/* An address, and the buffer that bounds its accesses. In a compiled kernel, `address` is its name for `base`. */
struct simt_pointer {
    const char *name;
    uint64_t address, base;
    uint64_t bytes : 48, space : 8, shareable : 1;
};

/* An S register of a compiled kernel. */
struct simt_scalar_source {
    uint32_t offset;      /* in the parameter block */
    uint32_t array_bytes; /* if it points to an array of known size */
    enum dtype dtype;
};

/* What a compiled kernel needs of its front end. */
struct simt_environment {
    /* Finds the buffer to which `address` points, or from which it has strayed. False if there is none. */
    bool (*find_buffer)(const void *context, uint64_t address, struct simt_pointer *buffer);
    void (*print)(const union element *values, uint32_t count);
    const void *context;
};

struct simt_kernel {
    struct simt_environment environment; /* zero unless it is compiled */
    const struct simt_scalar_source *scalar_sources;
    const struct simt_step *steps;
    struct simt_register *constants; /* never written */
    const struct simt_pointer *pointers;
    uint32_t step_count, argument_count;
    uint32_t register_count; /* 32-bit registers per thread */
    uint32_t slot_count;     /* the maximum number of live values */
    uint32_t transfer_count;
    uint32_t max_nesting_depth; /* of branches and loops */
    uint32_t frame_bytes;       /* of each thread's stack, without calls */
    bool has_calls;
    nw_site site;
};

/* Allocated from a pool, and freed when its threads have ended. */
struct simt_fork {
    const struct simt_kernel *kernel;
    uint32_t dim[3], block, grid;
    uint32_t register_count; /* per thread */
    uint32_t ub_bytes;       /* the part of UB that the program reserves */
    uint8_t sub;             /* which UB of its block */
    uint32_t stack_bytes, parameter_bytes;
    uint64_t stack_address;             /* in GM, of the stacks of all its threads */
    const uint8_t *external_parameters; /* null if they fit in `parameters` */
    union {
        union simt_argument {
            union element value;
            struct simt_pointer pointer;
        } arguments[SIMT_MAX_ARGUMENTS];
        uint8_t parameters[SIMT_MAX_ARGUMENTS * sizeof(union simt_argument)]; /* of a compiled kernel */
    };
};

static_assert(sizeof(struct simt_fork) <= NW_MAX_POOLED_BYTES && sizeof(struct lane_access) <= NW_MAX_POOLED_BYTES,
              "they are pooled");

/* A value of a builder. Only a variable is written more than once. */
struct simt_value {
    uint8_t register_count; /* 0 for a loop counter */
    bool is_variable;
    uint8_t dtype; /* in a compiled kernel */
};

/* A kernel while it is recorded: each operand in FILE_THREAD is an index into `values`. It starts as {}. */
struct simt_builder {
    NW_VEC(struct simt_step) steps;
    NW_VEC(struct simt_value) values;
    NW_VEC(union element) constants;
    NW_VEC(struct simt_pointer) pointers;
    /* A compiled kernel has a limit. Its functions follow its own steps, which end with SIMT_RETURN. */
    uint32_t register_limit, frame_bytes;
};

/* Eliminates redundant copies, links branches and allocates registers. The last step must be SIMT_END. */
struct simt_kernel simt_assemble_kernel(struct simt_builder *builder, struct nw_arena *arena);
/* Moves values to the stack until the rest fit in `register_limit`. False if the steps then exceed their limit. */
bool simt_spill_values(struct simt_builder *builder);
/* Sets `is_poll` in `steps`, which end with SIMT_END and use `slot_count` slots. */
void simt_mark_polls(struct simt_step *steps, uint32_t slot_count);
void simt_free_builder(struct simt_builder *builder);

/* The `mode` of SIMT_MATH for a function of the C library, such as "sin", or -1. */
int simt_find_math_function(const char *name, size_t length);
/* Whether `op` is defined for `dtype`. */
bool simt_supports_dtype(enum simt_op op, enum dtype dtype);
/* Rounds or wraps `values` as a register of `dtype` holds them. `count` is at most WARP_LANES. */
void simt_narrow_values(enum dtype dtype, union element *output, const union element *values, size_t count);

static inline bool simt_is_compiled(const struct simt_kernel *kernel)
{
    return kernel->environment.find_buffer != nullptr;
}

static inline bool simt_is_access(enum simt_op op)
{
    return op >= SIMT_LOAD && op <= SIMT_ATOMIC;
}

static inline void simt_broadcast_value(union element *lanes, union element value)
{
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        lanes[lane] = value;
}
