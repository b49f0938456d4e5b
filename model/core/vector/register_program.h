/* The register-level code of one call of a vector function, compressed: each distinct instruction is stored once, the
 * order of execution as loops over them, and addresses and immediates as arithmetic progressions. */
#pragma once

#include "model/protocol/instr.h"
#include "model/protocol/operations.h"

/* What may change between two executions of an instruction. */
struct register_operands {
    int64_t address;
    uint64_t immediate; /* a count, or a scalar as it would lie in memory */
};

struct operand_progression {
    struct register_operands first, step;
    uint32_t count, next; /* the latter is the index of the instruction's next progression */
};

struct register_instruction {
    enum register_op op;
    uint16_t results[2], sources[3], predicate; /* register indices; 0 for none */
    uint8_t mode;
    uint8_t element_bytes; /* of `arithmetic.dtype` */
    bool merges, reads_result;
    bool has_scalar; /* the immediate is the second source */
    struct vector_arithmetic arithmetic;
    nw_site site;
    uint32_t pc; /* relative to the function's entry */

    /* Its timing. */
    enum register_port port;
    enum vector_unit unit;
    struct operation_rate rate; /* 0 if it takes no port */
    uint16_t element_count;
    uint8_t wider_bytes, latency;
    uint8_t vector_result_count;
    bool issues_alone;
    uint32_t issue_cycles;
    uint8_t spilled_inputs, spilled_results; /* a bit for each of register_list_inputs, and of `results` */

    struct {
        const char *name;
        uint32_t start, end;
    } buffer; /* that a load or store must stay within */

    uint32_t progression;      /* the index of its first, or during execution of the current one */
    uint32_t last_progression; /* 1 + the index; 0 before the first */
    uint32_t progression_offset;
    size_t last_access; /* during execution, a hint: the index of its latest access record */
};

constexpr unsigned REGISTER_INPUT_COUNT = 5;

/* Sets `inputs` to the registers that `instruction` reads; 0 is none. */
static inline void register_list_inputs(const struct register_instruction *instruction,
                                        uint16_t inputs[REGISTER_INPUT_COUNT])
{
    for (size_t i = 0; i < NW_LENGTH(instruction->sources); i++)
        inputs[i] = instruction->sources[i];
    inputs[3] = instruction->predicate;
    inputs[4] = instruction->reads_result ? instruction->results[0] : 0;
}

/* `count` iterations of consecutive instructions. */
struct register_loop {
    uint32_t first, length, count;
};

typedef NW_VEC(uint64_t) cycle_list;

struct register_program {
    NW_VEC(struct register_instruction) instructions;
    NW_VEC(struct register_loop) loops;
    NW_VEC(struct operand_progression) progressions;
    uint32_t executed_count;
    uint32_t register_count; /* including the unused index 0 */
    bool is_unrolled, reports_races;
    /* A scalar load ends one part of a function. The next part keeps the program's instructions and registers. */
    bool is_suspended, is_resumed;
    enum space space; /* with `sub`, the memory that it accesses */
    uint8_t sub;

    /* Storage for its execution, which is kept when the pool reuses the program. */
    cycle_list slice_ends;
    NW_VEC(struct vector_register) registers;
    NW_VEC(struct register_access) accesses;
    NW_VEC(struct scratch_transfer) transfers;

    struct register_program_pool *pool;
    struct register_program *next_free;
};

constexpr int CACHED_SCHEDULE_COUNT = 64;

/* Owns programs, so that those in flight when a run stops are freed too. Initialise it with {}. */
struct register_program_pool {
    NW_VEC(struct register_program *) programs;
    struct register_program *first_free;
    struct cached_schedule {
        uint64_t key;
        cycle_list slice_ends;
    } schedules[CACHED_SCHEDULE_COUNT];
};

static inline uint64_t mix_hash(uint64_t hash, uint64_t value)
{
    return nw_random(&(uint64_t){hash ^ value});
}

/* Returns an empty program. */
struct register_program *register_program_acquire(struct register_program_pool *pool);
void register_program_release(struct register_program *program);
void register_program_free_pool(struct register_program_pool *pool);

/* Empties the order of execution of a suspended program that has run, for the next part of its function. */
void register_program_resume(struct register_program *program);

/* Appends one execution of instruction `index`. */
void register_program_append(struct register_program *program, uint32_t index, struct register_operands operands);

/* A position in the order of execution. */
struct register_cursor {
    uint32_t loop, iteration, offset;
    uint32_t executed_count;
};

static inline struct register_instruction *register_cursor_get_instruction(const struct register_program *program,
                                                                           const struct register_cursor *cursor)
{
    return &program->instructions.at[program->loops.at[cursor->loop].first + cursor->offset];
}

/* Returns the operands of the instruction at `cursor`, and moves past it. A program can be traversed once. */
struct register_operands register_cursor_advance(struct register_program *program, struct register_cursor *cursor);
