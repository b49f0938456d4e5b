/* The runtime: buffers, tasks and instructions on a whole chip, for any front end. Valid as C and as C++.
 *
 * Every argument is validated here, which is why numbers are signed and 64 bits wide. A failure persists: later calls
 * return it without acting and nw_runtime_close reports it, so a caller need not test each status. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "model/protocol/isa.h"

struct json_t;
struct nw_overrides;
struct run_options; /* testbench/session/run.h */
struct run_outcome;
struct session;

struct nw_runtime;
struct nw_task;
struct nw_task_queue; /* an MLU's in-order queue of tasks */
struct nw_core;       /* a program while it runs on one core */
struct nw_simt_kernel;

enum nw_status {
    NW_STATUS_OK,
    NW_STATUS_INVALID, /* bad input; nw_runtime_take_error has the message */
    NW_STATUS_ENDED,   /* a fatal finding, a limit, a signal or an output error has ended the run */
};

/* A source location, or 0. The sites of one file are consecutive by line. */
typedef uint32_t nw_site;

/* A byte of a buffer. Add byte offsets to it: it keeps its buffer's index, so leaving the buffer is out_of_bounds. */
typedef int64_t nw_address;

constexpr int64_t NW_MAX_BUFFER_BYTES = INT64_C(1) << 38;

/* An optional argument. When zeroed it takes its default. */
struct nw_option {
    int64_t value;
    bool is_set;
};

// clang-format off
#define NW_OPTION(value) {(value), true}
// clang-format on

/* The life of a run. */

/* Builds the chip of `options`, which must outlive the runtime. A failure shows in the status. */
struct nw_runtime *nw_runtime_open(const struct run_options *options);
/* Waits for the unfinished tasks, writes the outputs, and frees the runtime with all its handles. */
struct run_outcome nw_runtime_close(struct nw_runtime *runtime);

enum nw_status nw_runtime_get_status(const struct nw_runtime *runtime);
/* After NW_STATUS_INVALID, returns the message and clears the failure. The text lasts until the next call. */
const char *nw_runtime_take_error(struct nw_runtime *runtime);

nw_site nw_runtime_make_site(struct nw_runtime *runtime, const char *file, int line);
/* For a `line` of a library, which `user_line` led to: findings name both. It has the code address of `line`. */
nw_site nw_runtime_make_library_site(struct nw_runtime *runtime, nw_site line, nw_site user_line);
#define NW_SITE(runtime) nw_runtime_make_site(runtime, __FILE__, __LINE__)

/* For a front end whose programs choose the chip and declare settings: nw_runtime_open in two steps. */
struct nw_frontend {
    /* Optional. Called before simulated time first passes; false ends the run. */
    bool (*confirm_start)(void *context);
    void *context;
    bool is_dry_run;              /* time will not pass, so host accesses are only validated */
    bool is_field_overflow_error; /* each call is one instruction, so field_overflow is no mere warning */
};
struct nw_runtime *nw_runtime_create(const struct run_options *options, struct nw_frontend frontend);
/* The chip in the options overrides `default_chip`. Marks the `settings` that the netlist uses. */
enum nw_status nw_runtime_build_chip(struct nw_runtime *runtime, const char *default_chip,
                                     const struct nw_overrides *settings);
/* For recording the front end's input files and errors. */
struct session *nw_runtime_get_session(struct nw_runtime *runtime);
bool nw_runtime_is_dry_run(const struct nw_runtime *runtime);
/* Ends the run at once. */
void nw_runtime_stop(struct nw_runtime *runtime);
/* Serves signals and the timeout during long host work. */
enum nw_status nw_runtime_poll(struct nw_runtime *runtime);

/* The chip. */

enum nw_target { NW_TARGET_ASCEND, NW_TARGET_MLU, NW_TARGET_COUNT };

enum nw_target nw_runtime_get_target(const struct nw_runtime *runtime);
/* Fails, naming `feature` and any `alternative` to it, unless the chip is a `target`. */
enum nw_status nw_runtime_require_target(struct nw_runtime *runtime, enum nw_target target, const char *feature,
                                         const char *alternative);
/* The same for an operation, which the front end calls `name`. */
enum nw_status nw_runtime_require_operation(struct nw_runtime *runtime, enum opcode op, const char *name);
/* Fails if an element of `dtype` has no byte address. */
enum nw_status nw_runtime_require_byte_dtype(struct nw_runtime *runtime, enum dtype dtype);
/* Fails if a program is running. */
enum nw_status nw_runtime_require_host(struct nw_runtime *runtime, const char *call);

struct nw_property {
    const char *name; /* such as "blocks" or "ub_bytes" */
    uint64_t value;
    enum nw_target target; /* that has it */
};
/* Visits those of every target. Only the values of the chip's own are meaningful. */
void nw_runtime_list_properties(const struct nw_runtime *runtime,
                                void (*visit)(const struct nw_property *property, void *context), void *context);
/* The vendor's number for an Ascend's instruction set, 2201 or 3510; 0 on any other chip. */
uint32_t nw_runtime_get_architecture(const struct nw_runtime *runtime);
/* Of one core's on-chip memory; 0 if the chip has none. */
uint64_t nw_runtime_get_memory_bytes(const struct nw_runtime *runtime, enum space space);
/* The end of the last task that is done. */
double nw_runtime_get_time_ns(const struct nw_runtime *runtime);
/* 0 on a chip without cores. */
uint64_t nw_runtime_get_core_hz(const struct nw_runtime *runtime);
bool nw_runtime_can_multiply(const struct nw_runtime *runtime, enum dtype dtype);

/* Buffers. Each allocation returns 0 after a failure. */

struct nw_gm_buffer {
    const char *name;
    int64_t bytes;
    bool is_private;       /* Ascend: not shareable with the CPU's coherent cache */
    struct nw_option chip; /* MLU */
    bool is_constant;      /* MLU: only the host may write it */
    bool is_uninitialized; /* undefined until written; otherwise it holds zeros */
};
nw_address nw_allocate_gm(struct nw_runtime *runtime, nw_site site, const struct nw_gm_buffer *request);
/* Any later access to the buffer that starts at `address` is out_of_bounds. Its memory is not reused. */
enum nw_status nw_free_gm(struct nw_runtime *runtime, nw_site site, nw_address address);
/* MLU. */
nw_address nw_allocate_host_memory(struct nw_runtime *runtime, nw_site site, const char *name, int64_t bytes);
/* At the same offset in every core's memory `space`. */
nw_address nw_allocate_on_chip(struct nw_runtime *runtime, nw_site site, enum space space, const char *name,
                               int64_t bytes);
/* The start of a whole on-chip memory. */
nw_address nw_get_memory_base(enum space space);
bool nw_is_valid_address(const struct nw_runtime *runtime, nw_address address);
bool nw_is_gm_address(const struct nw_runtime *runtime, nw_address address);

/* Host accesses to GM, which take no simulated time. */

/* Validates a range without accessing it. */
enum nw_status nw_check_host_range(struct nw_runtime *runtime, nw_site site, nw_address address, int64_t bytes);
/* Writes DRAM, and leaves the range in no cache. */
enum nw_status nw_write_memory(struct nw_runtime *runtime, nw_site site, nw_address address, const void *data,
                               int64_t bytes);
/* Includes dirty lines of L2. */
enum nw_status nw_read_memory(struct nw_runtime *runtime, nw_site site, nw_address address, void *data, int64_t bytes);
/* Loads the range into L2, and its pages into the TLBs. */
enum nw_status nw_warm_memory(struct nw_runtime *runtime, nw_site site, nw_address address, int64_t bytes);

/* A file of raw elements, or a .npy, .npz or safetensors file. */
struct nw_tensor_file {
    const char *path;
    const char *name;       /* for findings */
    const char *tensor;     /* its name in an archive; may be null if there is only one */
    struct nw_option dtype; /* enum dtype: that of the elements in memory; by default, the file's */
    struct nw_option count; /* the elements that the file must have */
};
enum nw_status nw_load_tensor(struct nw_runtime *runtime, nw_site site, nw_address address, struct nw_tensor_file file);
/* An element differs if |actual - expected| > tolerance * (1 + |expected|). A difference is a `check` finding. Without
 * a `count`, a raw file must reach the end of the buffer. */
enum nw_status nw_compare_tensor(struct nw_runtime *runtime, nw_site site, nw_address address,
                                 struct nw_tensor_file file, double tolerance, bool *is_equal);

struct nw_saved_tensor {
    const char *name; /* in the output directory */
    int64_t bytes;
    /* Only if `name` ends with .npy. The default is one dimension of u8. */
    struct nw_option dtype;
    int64_t dimension_count;
    const int64_t *shape;
};
enum nw_status nw_save_tensor(struct nw_runtime *runtime, nw_site site, nw_address address,
                              const struct nw_saved_tensor *saved);

/* Results. */

/* `name` is "class.stat" or "path.stat". */
enum nw_status nw_get_statistic(struct nw_runtime *runtime, const char *name, uint64_t *total);
/* Adds to the summary's `results`, and takes the reference to the Jansson `value`. */
enum nw_status nw_report_result(struct nw_runtime *runtime, const char *name, struct json_t *value);
/* Adds a `check` finding. */
enum nw_status nw_report_failed_check(struct nw_runtime *runtime, nw_site site, const char *message);

/* Tasks. Each submission returns null after a failure. */

struct nw_program {
    /* Called whenever `core` has no instruction left. Issues one or more and returns true to be called again, or
     * returns false once it has issued its last. `context` is the task's. Null for a kind of core that runs nothing. */
    bool (*resume)(struct nw_core *core, void *context);
    const char *name;    /* programs of one name have one code address */
    uint64_t site_count; /* the size of its code, in call sites, which a launch preloads */
    uint32_t code_bytes; /* in place of that, for a program that calls nw_core_set_code_offset */
    /* Optional; without it the program is never a livelock. Called between calls of `resume`, it hashes all that
     * decides what the program does next, such as its stack. Unless `is_complete`, it may leave out what is slow to
     * hash. */
    uint64_t (*hash_state)(struct nw_core *core, void *context, bool is_complete);
};

struct nw_task_options {
    nw_site site;
    const char *name;             /* for the summary; may be null */
    struct nw_task *const *after; /* it starts when these are done */
    size_t after_count;
    struct nw_task_queue *queue; /* MLU: null for the chip's default queue */
    void *context;
    void (*on_done)(void *context); /* optional */
};

/* Ascend. A block is a cube core and `subs` vector cores. */
struct nw_block_task {
    struct nw_option blocks, subs;
    struct nw_program aic, aiv, cpu;
    bool is_single_core; /* each block is one vector core, which may be any that is free */
    bool skips_ffts;     /* FFTS_BASE_ADDR is left unset */
    bool skips_preload;  /* of its code into the I-caches */
};
struct nw_task *nw_submit_blocks(struct nw_runtime *runtime, const struct nw_block_task *request,
                                 const struct nw_task_options *options);

/* MLU. */
struct nw_grid_task {
    int64_t dim[3];
    int64_t union_clusters; /* of each job: 1, 2, 4, 8 or 16; 0 for a block task */
    struct nw_option chip;
    struct nw_program core, memory_core;
};
struct nw_task *nw_submit_grid(struct nw_runtime *runtime, const struct nw_grid_task *request,
                               const struct nw_task_options *options);

/* MLU: the host's OP_MEMCPY or OP_MEMCPY_ASYNC. `call` only names it; neither waits. */
struct nw_copy;
struct nw_task *nw_submit_copy(struct nw_runtime *runtime, enum opcode call, const struct nw_copy *copy,
                               const struct nw_task_options *options);

/* Simulates until `task` is done. `duration_ns`, which may be null, includes the launch. */
enum nw_status nw_wait_for_task(struct nw_runtime *runtime, struct nw_task *task, double *duration_ns);
/* Simulates until every task is done. Unlike waiting for each, this does not order later host accesses. */
enum nw_status nw_drain_tasks(struct nw_runtime *runtime);
/* Simulates until nothing can move, for chips whose modules make their own traffic. */
enum nw_status nw_wait_until_idle(struct nw_runtime *runtime, double *end_ns);
/* Of a task that is done. */
double nw_task_get_end_ns(const struct nw_task *task);
/* Whether a further task would exceed the limit on unfinished ones. */
bool nw_runtime_is_task_queue_full(const struct nw_runtime *runtime);
/* Optional: gives up a handle before the runtime closes. The task still runs. */
void nw_release_task(struct nw_task *task);

struct nw_task_queue *nw_create_queue(struct nw_runtime *runtime, struct nw_option chip);
/* Waits for the last task of `queue`, or with null of chip 0's default queue. `end_ns` is 0 if there is none. */
enum nw_status nw_wait_for_queue(struct nw_runtime *runtime, struct nw_task_queue *queue, double *end_ns);

/* A running program. */

struct nw_core_info {
    enum core_kind kind;
    uint64_t task_number;  /* from 1, in the order of submission */
    uint32_t index, count; /* among the task's cores of this kind */
    uint32_t block, block_count, sub;
    uint32_t physical_block, chip;
    /* MLU. A Memory Core has the coordinates of its cluster's first core. */
    uint32_t coordinates[3];
    uint32_t cores_per_block, blocks_per_job;
};
struct nw_core_info nw_core_get_info(const struct nw_core *core);
struct nw_runtime *nw_core_get_runtime(const struct nw_core *core);
/* A pointer for the program's own use, null at first. */
void **nw_core_get_state(struct nw_core *core);
/* The time of this call of `resume`. A loop that reads it is never a livelock. */
uint64_t nw_core_get_cycle(struct nw_core *core);
double nw_core_get_time_ns(struct nw_core *core);
/* False unless the last instruction before this call of `resume` was OP_LD or OP_ATOM. */
bool nw_core_get_loaded_value(const struct nw_core *core, union element *value, enum dtype *dtype);
/* Later instructions are fetched from this offset in the program's code, and not from their sites' own. */
void nw_core_set_code_offset(struct nw_core *core, uint32_t offset);
/* Whether later instructions are among those that the vendor's compiler orders on a vector core: S against V, MTE2 and
 * MTE3, and on the 910B V after V. Where their operands conflict, the runtime inserts a flag or a barrier. */
void nw_core_set_auto_sync(struct nw_core *core, bool is_enabled);
/* The CTRL register, as the instructions issued so far leave it. */
uint64_t nw_core_get_control(const struct nw_core *core);
/* False while this call of `resume` has issued nothing: some calls have no effect on some cores. */
bool nw_core_has_instructions(const struct nw_core *core);

/* Instructions. docs/scenarios.md gives the meaning of each operand, under the same name. */

/* OP_PREFETCH_STOP, OP_DCI, OP_DCI_NDDMA, OP_DCCI_SIMT, and the MLU's OP_SYNC to OP_SYNC_ALL_MPU. */
enum nw_status nw_issue_without_operands(struct nw_core *core, nw_site site, enum opcode op);
enum nw_status nw_issue_busy(struct nw_core *core, nw_site site, enum pipe_id pipe, int64_t cycles);
enum nw_status nw_issue_pipe_barrier(struct nw_core *core, nw_site site, enum pipe_id pipe);
enum nw_status nw_issue_set_spr(struct nw_core *core, nw_site site, enum spr spr, int64_t value);

struct nw_sync {
    enum opcode op;    /* OP_SET_FLAG to OP_GET_BUF, except the MLU's two */
    enum pipe_id pipe; /* the source of a pipe flag; otherwise the pipe that runs the instruction */
    enum pipe_id to;   /* of a pipe flag */
    int64_t id;
    int64_t mode; /* of OP_SET_CROSS_CORE */
};
enum nw_status nw_issue_sync(struct nw_core *core, nw_site site, const struct nw_sync *sync);
/* These decode the register operand of a cross-core set, and the immediate of a wait. */
enum nw_status nw_issue_cross_core_xt(struct nw_core *core, nw_site site, enum pipe_id pipe, uint64_t xt);
enum nw_status nw_issue_wait_immediate(struct nw_core *core, nw_site site, enum pipe_id pipe, int64_t immediate);

struct nw_copy {
    nw_address dst, src;
    int64_t bytes; /* of each burst */
    struct nw_option bursts, src_stride, dst_stride;
    struct nw_option dtype;  /* enum dtype */
    struct nw_option atomic; /* enum binary_op */
    bool is_poll;            /* see nw_access */
    /* Only OP_COPY. */
    struct nw_option hint; /* enum mem_hint */
    struct nw_option cast; /* enum dtype */
    struct nw_option sub;
    bool nz, transpose, relu;
    enum unit_flag_mode unit_flag;
    /* DataCopyPad from GM. The rest of a burst's last 32 B block is filled too. */
    bool is_compact;               /* bursts are packed in the destination, and only the last is padded */
    int64_t pad_before, pad_after; /* in elements */
    struct nw_option pad;          /* the bits of an element; by default, the burst's first element */
    /* Only the MLU's. */
    struct nw_option cluster;
};
/* OP_COPY, or the MLU's OP_MEMCPY or OP_MEMCPY_ASYNC. */
enum nw_status nw_issue_copy(struct nw_core *core, nw_site site, enum opcode op, const struct nw_copy *copy);
enum nw_status nw_issue_prefetch(struct nw_core *core, nw_site site, nw_address src, int64_t bytes,
                                 struct nw_option hint);

enum { NW_MAX_COPY_DIMENSIONS = 5 };

struct nw_nd_copy {
    nw_address dst, src;
    enum dtype dtype;
    int64_t dimension_count;
    struct nw_nd_dimension {
        int64_t size, pad_before, pad_after;
        struct nw_option src_stride, dst_stride;
    } dimensions[NW_MAX_COPY_DIMENSIONS]; /* outermost first */
    bool pads_with_nearest;
    union element pad;
    bool is_poll; /* see nw_access */
};
enum nw_status nw_issue_nd_copy(struct nw_core *core, nw_site site, const struct nw_nd_copy *copy);

struct nw_product {
    nw_address c, a, b;
    int64_t m, n, k;
    enum dtype dtype;
    struct nw_option c_stride, a_stride, b_stride;
    bool accumulate;
    /* Only OP_MMAD. */
    enum unit_flag_mode unit_flag;
    enum hf32_mode hf32;
    bool is_fractal;    /* the vendor's Mmad: operands are in the chip's fractal layouts, not row-major */
    bool has_scales;    /* MmadMx */
    bool disables_gemv; /* otherwise a fractal A of one row is a plain vector */
    bool aligns_k;      /* kDirectionAlign */
    struct nw_option b_dtype;
    nw_address bias; /* in BT, or 0 */
};
/* OP_MMAD, or the MLU's OP_MATMUL. */
enum nw_status nw_issue_product(struct nw_core *core, nw_site site, enum opcode op, const struct nw_product *product);

/* MLU. */
struct nw_convolution {
    nw_address dst, src, weights;
    int64_t height, width, in_channels, out_channels, kernel_height, kernel_width, stride_y, stride_x;
    enum dtype dtype;
    bool accumulate;
};
enum nw_status nw_issue_convolution(struct nw_core *core, nw_site site, const struct nw_convolution *convolution);

enum { NW_MAX_VECTOR_OPERANDS = 4 };

enum nw_mask_kind {
    NW_MASK_NONE,       /* the count form: `rows` rows of `elements` each */
    NW_MASK_CONTINUOUS, /* a row is a repeat of 256 B, of which the first `elements` take part */
    NW_MASK_BITS,       /* the same, with a bit of `mask` for each element */
    NW_MASK_STATE,      /* the same, with the mask and the mask mode of the core */
};

struct nw_vector {
    enum opcode op;
    nw_address operands[NW_MAX_VECTOR_OPERANDS]; /* those in memory: dst, a, b, c; or dst, dst2, a, b */
    int64_t elements;                            /* in each row */
    enum dtype dtype;
    enum dtype result_dtype; /* of OP_VCAST, or with `converts` */
    union element scalar;
    unsigned relation; /* of a comparison: the outcomes, such as IS_LESS | IS_EQUAL, that make it true */
    /* With a mask, `rows` is the repeat count. Strides are in bytes. */
    struct nw_option rows, row_strides[NW_MAX_VECTOR_OPERANDS], block_strides[NW_MAX_VECTOR_OPERANDS];
    enum nw_mask_kind mask_kind;
    uint64_t mask[2];             /* the low word first */
    enum rounding rounding;       /* of OP_VCAST and OP_VROUND; ROUND_NEAREST_AWAY also of OP_VSHRS */
    enum reduce_order order;      /* of an indexed reduction */
    int64_t offset;               /* of OP_VDEQUANT */
    struct nw_option table_bytes; /* of a gather or scatter; by default, the rest of the table's buffer */
    bool per_row;                 /* the last operand has one element for each row */
    bool converts;                /* the result has `result_dtype` */
    bool is_scalar_first;         /* value - a, or value / a */
    bool keeps_subnormals;
    bool resets_mask; /* it leaves the core's mask full and in normal mode */
    /* For a call that the vendor composes of several instructions: an operand's rows need not start at a block. */
    bool is_element_aligned[NW_MAX_VECTOR_OPERANDS];
};
/* An enum vector_role for each operand of `op`, from the result on. */
const char *nw_get_vector_signature(enum opcode op);
enum nw_status nw_issue_vector(struct nw_core *core, nw_site site, const struct nw_vector *vector);

enum { NW_MAX_MERGE_QUEUES = 4 };

/* Merges queues of 8 B records, each in descending order of score. */
struct nw_merge {
    nw_address dst, queues[NW_MAX_MERGE_QUEUES];
    int64_t queue_count, lengths[NW_MAX_MERGE_QUEUES]; /* the latter in records */
    enum dtype dtype;                                  /* of a score */
    struct nw_option repeats;
    bool stops_when_exhausted;
};
enum nw_status nw_issue_merge(struct nw_core *core, nw_site site, const struct nw_merge *merge);

enum { NW_LIST_BLOCKS = 16 };

/* OP_VTRANSPOSE_BLOCKS. Index 0 is the result, and 1 the source. */
struct nw_block_transpose {
    nw_address blocks[2][NW_LIST_BLOCKS];
    enum dtype dtype;
    struct nw_option repeats, strides[2]; /* the latter in bytes, from repeat to repeat; 0 by default */
    bool uses_high_halves[2];             /* of each block, for 8-bit elements */
};
enum nw_status nw_issue_block_transpose(struct nw_core *core, nw_site site, const struct nw_block_transpose *transpose);

bool nw_core_is_in_counter_mode(struct nw_core *core);
/* The mask and its mode are state of the core, and outlive the task. In counter mode, `low` is a number of elements. */
enum nw_status nw_issue_set_vector_mask(struct nw_core *core, nw_site site, uint64_t low, uint64_t high);
enum nw_status nw_issue_set_mask_mode(struct nw_core *core, nw_site site, bool counts_elements);

struct nw_vector_counts {
    int64_t selected;                    /* by the last OP_VGATHER_MASK or OP_VGATHER_PATTERN */
    int64_t merged[NW_MAX_MERGE_QUEUES]; /* records that the last OP_VMERGE took from each queue */
};
/* Illegal until those instructions have ended. */
enum nw_status nw_core_get_vector_counts(struct nw_core *core, nw_site site, struct nw_vector_counts *counts);

/* The instructions between a begin and its end are issued as one vector function. A nested one is inlined. */
enum nw_status nw_begin_vector_function(struct nw_core *core, nw_site site, bool unroll, int64_t instance);
enum nw_status nw_end_vector_function(struct nw_core *core, nw_site site);
/* In place of the end, after an error in the front end. */
void nw_cancel_vector_function(struct nw_core *core);
bool nw_is_in_vector_function(const struct nw_core *core);

struct nw_access {
    enum opcode op; /* OP_LD, OP_ST, OP_ATOM or OP_RED */
    nw_address address;
    enum dtype dtype;
    union element value;
    union element expected; /* of BITWISE_COMPARE_EXCHANGE */
    unsigned atomic;        /* enum binary_op; for OP_ATOM also BITWISE_EXCHANGE or BITWISE_COMPARE_EXCHANGE */
    bool is_uncached_store; /* an exchange that stands for one, so it needs no scalar atomics of the chip */
    /* It reads in a loop whose exit depends on the value, so it is ordered after the write that it sees. */
    bool is_poll;
    struct poll_loop poll_loop;
};
enum nw_status nw_issue_access(struct nw_core *core, nw_site site, const struct nw_access *access);
/* `address` is read only with PART_LINE. */
enum nw_status nw_issue_dcci(struct nw_core *core, nw_site site, enum cache_part part, nw_address address);
enum nw_status nw_issue_dc_preload(struct nw_core *core, nw_site site, nw_address address, int64_t lines);

/* Runs one block of threads. testbench/runtime/simt_builder.h makes the kernel. */
struct nw_fork {
    const struct nw_simt_kernel *kernel;
    int64_t threads[3];
    const union element *arguments; /* that of a pointer is an nw_address, in `integer` */
    size_t argument_count;
    struct nw_option registers, ub_sz, block, grid;
};
enum nw_status nw_issue_fork(struct nw_core *core, nw_site site, const struct nw_fork *request);

#ifdef __cplusplus
}
#endif

#include "testbench/runtime/cube.h"
#include "testbench/runtime/registers.h"
