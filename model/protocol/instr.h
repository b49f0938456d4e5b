/* Instructions, as they pass from a scalar pipe to the other pipes of its core. */
#pragma once

#include "model/protocol/copy_layout.h"
#include "model/protocol/mem.h"

constexpr int FLAGGED_PIPE_COUNT = PIPE_IO;
constexpr int PIPE_COUNT = PIPE_ALL;

enum flag_kind {
    FLAG_PIPE,        /* one bit, from a pipe to another of the same core */
    FLAG_CROSS_CORE,  /* a counter that FFTS adds to */
    FLAG_INTRA_BLOCK, /* a counter that a partner in the block adds to */
    FLAG_BUFFER,      /* a mutex among the pipes of a core */
    FLAG_DRAIN,       /* a full barrier: each pipe, or only `from`, sets it, and the scalar pipe waits for them all */
    FLAG_CLUSTER,     /* a barrier among the cores of a cluster */
    FLAG_JOB,         /* the same for a job; its id is an enum barrier_members */
};
extern const char *const flag_kind_names[];

enum barrier_members { ALL_CORES, ONLY_MLU_CORES, ONLY_MEMORY_CORES, BARRIER_ID_COUNT };

constexpr int PIPE_FLAG_IDS = 8;
constexpr int CROSS_CORE_IDS = 16;
constexpr int IDS_PER_PARTNER = 16;
constexpr int BUFFER_IDS = 32;
constexpr int MAX_FLAG_COUNTER = 15;

/* Identifies the flag of a set or a wait. Only a pipe flag has both `from` and `to`; other kinds have the
 * pipe of the instruction in each. */
struct flag_name {
    enum flag_kind kind;
    enum pipe_id from, to;
    unsigned id;
};

static inline bool flag_is_barrier(struct flag_name flag)
{
    return flag.kind >= FLAG_CLUSTER;
}

constexpr int MAX_FFTS_MODE = 3;

/* A program's position in its task, by which FFTS groups sets. */
struct sync_participant {
    uint64_t task;
    uint32_t blocks, block;
    uint32_t vector_cores; /* launched in each block */
    uint32_t clusters;     /* of an MLU's Union job, which is then its `block`; otherwise 0 */
};

/* The memory that an instruction reads or writes: `bursts` of `bytes` each. With no bursts, nothing. */
struct operand {
    uint64_t address, bytes;
    uint64_t stride; /* from the start of a burst to that of the next */
    uint32_t bursts;
    enum space space;
    uint8_t sub; /* of a memory that a block has several of, which; of SRAM, its cluster XOR the core's */
};

/* Of a vector operand, in bytes from start to start: between its rows, and between the 32 B blocks of a row. */
struct strides {
    uint32_t row, block;
};

/* The kinds of bank conflict in a scratchpad. */
enum conflict { CONFLICT_READ_READ, CONFLICT_WRITE_WRITE, CONFLICT_READ_WRITE, CONFLICT_DMA, CONFLICT_KIND_COUNT };

/* A vector function's instructions, in the order of their execution. Each is pooled, and so is its `instr`. */
struct function_step {
    struct instr *instr;
    struct function_step *next;
};

constexpr int MAX_SUB = 7;
constexpr int MAX_CLUSTERS = 16;

static inline uint64_t operand_get_end(const struct operand *operand)
{
    return operand->address + (operand->bursts - 1) * operand->stride + operand->bytes;
}

/* The stalls of a block of threads; valid once it has ended. */
struct thread_costs {
    nw_cycle conflict_cycles, memory_cycles; /* lost in the banks of shared memory; waiting for GM */
    uint64_t lines, extra_lines;             /* of its loads and stores in GM; those that scattering added */
    nw_site conflict_site, scatter_site;     /* the kernel's lines with the most of either */
};

/* The sequence position of an mmad or a copy with `unit_flag`. Each of the two kinds counts tickets from 1. */
struct unit_flag_sequence {
    uint32_t ticket, predecessor_ticket; /* its own, or 0 while it is blocked; the other kind's, or 0 */
    uint16_t slot;                       /* index of the mmad's vector clock */
    enum unit_flag_mode mode;
    bool supersedes_previous : 1; /* this mmad overwrites the previous one, so no copy follows that one */
    bool follows_whole : 1;       /* its predecessor measures progress differently, so must complete first */
};

/* How a convolution finds the rows of A in its input. Each is `rows` runs of elements, a row of the input apart. */
struct conv_window {
    uint32_t rows;               /* 0 for a plain product */
    uint32_t positions_per_row;  /* window positions in a row of the input */
    uint32_t stride_x, stride_y; /* in bytes, between window positions */
};

/* The types and modes that decide the values of a vector operation. */
struct vector_arithmetic {
    uint8_t dtype, result_dtype; /* enum dtype */
    uint8_t relation;            /* of a comparison: the outcomes that make it true */
    uint8_t rounding;            /* enum rounding, of a conversion */
    float scale;                 /* of OP_VDEQUANT */
    int16_t offset;              /* of OP_VDEQUANT */
    bool saturates_f16 : 1;      /* in arithmetic, infinity becomes the largest finite value and NaN becomes 0 */
    bool saturates_bf16 : 1;     /* the same */
    bool saturates_integers : 1; /* otherwise arithmetic wraps */
    bool saturates_conversion : 1, keeps_nan : 1; /* as in struct conversion */
    bool flushes_subnormals : 1;                  /* in sources and results */
    bool rounds_shift : 1;                        /* a right shift adds the last bit that it shifts out */
};

/* What a core's gathers and merges report to its program. */
struct vector_status {
    struct nw_sim *sim;
    uint32_t pending_count;  /* instructions that are yet to write a count */
    uint32_t selected_count; /* by the last OP_VGATHER_MASK or OP_VGATHER_PATTERN */
    uint16_t merged_counts[4];
};

struct instr {
    enum opcode op;
    enum pipe_id pipe;
    nw_site site;
    uint32_t pc;                /* of its call site in GM, or 0 if it needs no fetch */
    uint32_t number;            /* its pipe counts them from 1 as it starts them */
    bool atomic;                /* it combines its data with `to` at the home agent */
    bool unit_flag;             /* an mmad and a copy of its result keep their order block by block */
    bool shareable : 1;         /* of its GM buffer */
    bool is_poll : 1;           /* it reads in a loop whose exit depends on the value */
    uint8_t call;               /* the opcode that names the call which it is part of, if that is not `op` */
    nw_time issued;             /* it left the scalar pipe */
    nw_time started, ended;     /* on its own pipe; a wait lasts as long as it blocks */
    struct vector_clock *clock; /* the scalar pipe's vector clock at issue, if it is new to this pipe */

    /* The only description of an instruction's memory that tracing and checking use. */
    struct operand to, from[3];

    union {
        nw_cycle cycles; /* OP_BUSY */
        struct {         /* OP_FORK, whose accesses have a probe of their own; OP_DCCI_SIMT */
            struct simt_fork *fork;
            struct thread_costs costs;
        };
        struct {
            enum spr name;
            uint8_t combine, dtype; /* of SPR_DMA_ATOMIC, whose `value` is 1 or 0 */
            uint64_t value;
        } spr;
        struct { /* sets and waits */
            struct flag_name flag;
            unsigned mode;      /* of FFTS */
            bool is_double_set; /* a set_flag that its program issues before the wait for the last one */
            uint64_t ticket;    /* of a get_buf: how many were issued for that buffer before it */
            struct sync_participant participant;
        } sync;
        struct { /* OP_COPY; OP_PREFETCH has no `to` */
            enum mem_hint hint;
            bool has_hint;                 /* otherwise the hint is the core's default */
            uint8_t combine, atomic_dtype; /* if atomic: enum binary_op and enum dtype */
            uint8_t dtype, source_dtype;   /* enum dtype: as written, and as read */
            enum copy_form form;
            int8_t rate_shift;            /* its rate is the route's times this power of two */
            uint8_t extra_fractal_cycles; /* for each 512 B */
            bool nz : 1, transpose : 1;   /* select the rate; with COPY_BURSTS, the latter also transposes */
            bool relu : 1, quantizes : 1, rounds_hybrid : 1;
            bool shifts_integers : 1;          /* its chip obeys QUANTIZATION_SHIFTS_BIT */
            bool saturates : 1, keeps_nan : 1; /* of a Fixpipe, as in struct conversion */
            uint32_t extra_commands;           /* once it has started, those that misalignment adds */
            struct unit_flag_sequence unit;
            struct copy_layout layout; /* unless it is COPY_BURSTS */
        } copy;
        struct {                    /* OP_ND_COPY, whose operands have only its starts and totals; OP_DCI_NDDMA */
            struct nd_shape *shape; /* pooled; it lasts until the copy is complete */
            uint64_t task;
            enum mem_hint hint;
        } nd;
        struct { /* OP_MMAD: `to` is C, and `from` A, B and any bias. If row-major, each has a burst for each row. */
            uint32_t m, n, k;
            enum dtype dtype, b_dtype;
            enum burst_order a_order;
            enum hf32_mode hf32;
            uint8_t hf32_fraction_bits;
            bool accumulate, is_fractal, has_scales, saturates;
            bool needs_barrier; /* it accumulates into a tile so small that the previous mmad may still write it */
            struct unit_flag_sequence unit;
            uint32_t stall_cycles;     /* once it has ended, those in which its unit flag stopped it */
            struct conv_window window; /* with one, A has a burst for each row of the input */
        } mmad;
        struct {                    /* OP_LD to OP_RED */
            union element value;    /* once a load or atom has ended, what it read */
            union element expected; /* of a compare and exchange */
            enum dtype dtype;
            unsigned combine; /* enum binary_op or bitwise_op */
            struct poll_loop poll_loop;
        } access;
        struct { /* OP_DC_PRELOAD to OP_DCI */
            uint64_t address;
            uint16_t lines;
            enum cache_part part;
        } cache_maintenance;
        struct { /* OP_REGISTER_CODE */
            struct register_program *program;
            uint32_t conflict_cycles, fetch_cycles; /* once it has ended */
        } registers;
        struct {                   /* OP_REGISTER_LOAD; OP_REGISTER_STORE */
            bool is_moved;         /* no arithmetic uses its bytes, so they may be undefined */
            int32_t source_offset; /* of a moved store: from its address to that of the load that filled its register */
        } register_load;
        struct { /* OP_VF */
            struct function_step *first;
            uint32_t entry, bytes; /* of its code */
        } function;
        struct {                       /* the opcodes of opcode_is_vector */
            uint32_t rows, elements;   /* the latter in each row */
            struct strides strides[4]; /* of `to`, then of `from` */
            union {
                uint8_t scalar[8];            /* an element, as it would lie in memory */
                struct vector_status *status; /* of an operation of UNIT_PERMUTE */
            };
            union {
                uint64_t mask[2]; /* with `has_mask`, a bit for each element of a row */
                struct {
                    uint16_t lengths[4];
                    uint32_t last_address; /* of the fourth queue; `from` has the others */
                    bool stops_when_exhausted;
                } merge;
                struct { /* with ROLE_SECOND_RESULT, the call is an instruction for each result */
                    uint32_t first_address;
                    bool is_second;
                } pair;
                const struct block_lists *block_lists; /* of ROLE_BLOCK_LIST; `to` and `from` are their bounds */
            };
            uint32_t first_index; /* that OP_VIOTA adds to its first element */
            union {
                struct vector_arithmetic arithmetic;
                struct { /* the first members of `arithmetic` */
                    uint8_t dtype, result_dtype, relation;
                };
            };
            const struct operation_form *form; /* its types' row in the table of operations, with its rate */
            uint16_t index_stride;             /* what OP_VIOTA adds from row to row */
            uint8_t order, pattern;            /* an enum reduce_order; of OP_VGATHER_PATTERN */
            bool per_row : 1;                  /* the last of `from` has one element for each row */
            bool has_mask : 1;
            bool fills_empty_groups : 1; /* a block or pair with no active element has a result too */
            bool is_scalar_first : 1;
            /* Once it has ended, the time that it lost to the banks, and waiting for its code. */
            uint32_t conflict_cycles[CONFLICT_KIND_COUNT], fetch_cycles;
        } vector;
    };
};

NW_PROTOCOL(instr, struct instr);

/* Each finished struct instr, from the pipe that ran it. A pipe finishes them in order, but several may be
 * in flight at once. Those still in flight at the end of the run have `ended` NW_NEVER. */
extern const struct nw_topic instr_topic;

/* Returns the opcode of the call in the program's source. */
static inline enum opcode instr_get_call_opcode(const struct instr *instr)
{
    return instr->call ? instr->call : instr->op;
}

/* Whether it is a set that other cores consume. */
static inline bool instr_is_cross_core_set(const struct instr *instr)
{
    return instr->op >= OP_SET_CROSS_CORE && instr->op <= OP_ARRIVE;
}

static inline bool instr_is_set(const struct instr *instr)
{
    return instr->op >= OP_SET_FLAG && instr->op <= OP_RLS_BUF;
}

static inline bool instr_is_wait(const struct instr *instr)
{
    return instr->op >= OP_WAIT_FLAG && instr->op <= OP_GET_BUF;
}

static inline bool instr_is_barrier(const struct instr *instr)
{
    return instr->op == OP_PIPE_BARRIER || instr->op == OP_END;
}

static inline bool instr_is_vector(const struct instr *instr)
{
    return opcode_is_vector(instr->op);
}

static inline bool instr_needs_simt(const struct instr *instr)
{
    return instr->op == OP_FORK || instr->op == OP_DCCI_SIMT;
}

static inline bool instr_needs_nddma(const struct instr *instr)
{
    return instr->op == OP_ND_COPY || instr->op == OP_DCI_NDDMA;
}

/* M keeps its own order only at these instructions. A flag between two small accumulations does not order them. */
static inline bool instr_keeps_matrix_order(const struct instr *instr)
{
    return instr->op == OP_MMAD ? !instr->mmad.needs_barrier : !instr_is_set(instr) && !instr_is_wait(instr);
}

/* The MX scales of the operand `index`, 0 for A or 1 for B, of an mmad that has them: 32 B for 16 rows and 64 of k. */
static inline struct operand instr_get_scale_operand(const struct instr *mmad, unsigned index)
{
    uint64_t bytes = nw_round_up(index ? mmad->mmad.n : mmad->mmad.m, FRACTAL_ROWS) * mmad->mmad.k / MX_GROUP_ELEMENTS;
    return (struct operand){
        mmad->from[index].address / MX_ADDRESS_DIVISOR, bytes, bytes, 1, index ? SPACE_L0B_MX : SPACE_L0A_MX, 0};
}

/* Whether it may depend on more than its operands, or be a signal to another core. */
static inline bool instr_is_opaque(const struct instr *instr)
{
    if (instr_is_set(instr) || instr_is_wait(instr) || instr_is_barrier(instr) || instr->op == OP_VF ||
        instr->op == OP_REGISTER_CODE)
        return false;
    if (instr->atomic || instr->op == OP_VMERGE || instr->unit_flag || instr_needs_nddma(instr) ||
        !(instr->to.bursts || instr->from[0].bursts))
        return true;
    if (instr->op == OP_MMAD)
        return instr->mmad.needs_barrier || instr->mmad.has_scales;
    return instr->op == OP_ST && instr->to.space == SPACE_GM;
}

/* The cycles that it lost to bank conflicts, once it has ended. */
static inline nw_cycle instr_count_conflict_cycles(const struct instr *instr)
{
    if (instr->op == OP_REGISTER_CODE)
        return instr->registers.conflict_cycles;
    nw_cycle cycles = instr->op == OP_FORK ? instr->costs.conflict_cycles : 0;
    for (enum conflict kind = 0; instr_is_vector(instr) && kind < CONFLICT_KIND_COUNT; kind++)
        cycles += instr->vector.conflict_cycles[kind];
    return cycles;
}

/* The bytes that an instruction writes, or else those that it reads. Padding does not count. */
static inline uint64_t instr_count_bytes(const struct instr *instr)
{
    const struct operand *operand =
        instr->to.bursts && !(instr->op == OP_COPY && instr->copy.form == COPY_PADDED) ? &instr->to : &instr->from[0];
    return operand->bytes * operand->bursts;
}
