/* The state on which register-level instructions execute. */
#pragma once

#include <string.h>

#include "model/core/vector/register_program.h"
#include "model/protocol/scratch.h"

constexpr uint32_t REGISTER_WORDS = VECTOR_REGISTER_BYTES / sizeof(uint64_t);
constexpr uint8_t MASK_TRUE = 0xff;

union register_value {
    uint8_t bytes[VECTOR_REGISTER_BYTES];
    uint64_t words[REGISTER_WORDS];
};

/* The elements that a mask selects, for one element size. */
struct active_lanes {
    union register_value value; /* MASK_TRUE in every byte of an active element */
    uint16_t extent;            /* in bytes, to the end of the last active element */
    uint8_t element_bytes;      /* 0 if it is out of date */
    bool is_prefix;             /* every element within `extent` is active */
};

/* A load fills a whole register, even at the end of a tensor, so its bytes count as read only once they are used. */
struct deferred_load {
    struct register_instruction *instruction; /* null if all bytes have been recorded */
    int64_t address;
    uint64_t sequence, epoch;
    uint32_t bytes, used_bytes;
    uint32_t computed_bytes; /* the leading ones that are recorded as operands of arithmetic */
    uint32_t racing_offset;  /* of the first byte that an unordered store wrote */
    nw_site racing_site;     /* of that store */
};

struct vector_register {
    union register_value value; /* a mask has a byte for each bit, 0 or MASK_TRUE */
    struct active_lanes lanes;  /* of a mask */
    uint64_t load_sequence;     /* of the latest load on which the value depends */
    struct deferred_load load;
    int64_t held_address; /* of an unaligned register: where the bytes that it holds belong */
    uint32_t held_bytes;
    const struct register_instruction *last_store; /* that left them there */
};

/* Bytes that one instruction has read or written. Loads of an epoch see no store of that epoch. */
struct register_access {
    uint64_t epoch;
    uint32_t address, bytes;
    nw_site site;
    bool is_write;
    bool is_moved; /* as in OP_REGISTER_LOAD */
    int32_t source_offset;
};

enum hazard_kind { HAZARD_STORE_LOAD, HAZARD_LOAD_STORE, HAZARD_STORE_STORE, HAZARD_KIND_COUNT };

/* The latest accesses to one block that a barrier of some kind has yet to order. */
struct hazard {
    uint64_t sequence;
    uint32_t byte_mask, instruction_index;
};

struct register_file {
    struct nw_sim *sim;
    struct nw_store *store;
    struct register_program *program;
    struct active_lanes all_lanes;
    uint64_t sequence, epoch; /* the former counts instructions */
    uint64_t barrier_sequences[HAZARD_KIND_COUNT];
    struct hazard (*hazards)[HAZARD_KIND_COUNT]; /* by block */
    uint32_t ar_bytes, squeezed_bytes;
    uintptr_t instructions_address; /* of the program's array, when its last part ran */
};

/* One instruction while it executes. */
struct register_execution {
    struct register_file *file;
    struct register_instruction *instruction;
    struct register_operands operands;
    const union register_value *sources[3];
    const struct active_lanes *lanes; /* of its predicate */
    uint64_t load_sequence;           /* the maximum over its sources */
    union register_value results[2];
};

static inline struct vector_register *get_register(const struct register_file *file, uint16_t index)
{
    return &file->program->registers.at[index];
}

/* Copies one element. The constant sizes let the compiler inline each copy. */
static inline void copy_element(void *to, const void *from, size_t size)
{
    if (size == 4)
        memcpy(to, from, 4);
    else if (size == 2)
        memcpy(to, from, 2);
    else
        memcpy(to, from, size);
}

/* Copies `count` elements. The strides are in bytes. */
static inline void copy_elements(uint8_t *to, size_t to_stride, const uint8_t *from, size_t from_stride, size_t size,
                                 size_t count)
{
    for (size_t i = 0; i < count; i++)
        copy_element(to + i * to_stride, from + i * from_stride, size);
}

/* Returns element `index` of `value`, extended with zeros. */
static inline uint64_t get_unsigned_element(const union register_value *value, size_t size, size_t index)
{
    uint64_t element = 0;
    copy_element(&element, value->bytes + index * size, size);
    return element;
}

/* Sets each `repeat_count` bits of `mask` to every `stride`-th of `bits`. */
static inline void expand_mask_bits(union register_value *mask, const uint8_t *bits, size_t repeat_count, size_t stride)
{
    for (size_t i = 0; i < VECTOR_REGISTER_BYTES; i++) {
        size_t bit = i / repeat_count * stride;
        mask->bytes[i] = bits[bit / 8] >> bit % 8 & 1 ? MASK_TRUE : 0;
    }
}

/* register_values.c: sets `results` for an instruction of PORT_ARITHMETIC, before any predicate is applied. */
void register_compute_values(struct register_execution *execution);

/* register_memory.c */
void register_execute_load(struct register_execution *execution);
void register_execute_store(struct register_execution *execution);

/* register_accesses.c: bounds, races within the function, and the records for the checker. */

/* Reads `bytes` that are used at once. */
void register_read_bytes(struct register_execution *execution, int64_t address, void *data, uint32_t bytes);
/* Reads `bytes` that are distributed evenly over each result, and defers their checks. */
void register_read_deferred(struct register_execution *execution, int64_t address, uint8_t *data, uint32_t bytes);
/* Must be called when an instruction uses the first `extent` bytes of `source`. Those from `computed_start` on
 * must be defined; the others may be only moved or masked off. */
void register_use_loaded_bytes(struct register_file *file, struct vector_register *source, uint32_t computed_start,
                               uint32_t extent);
void register_write_bytes(struct register_execution *execution, int64_t address, const void *data, uint32_t bytes);
void register_pass_barrier(struct register_file *file, enum local_barrier kinds);
/* Sorts the program's records into an order for the checker, and merges those that touch. */
void register_merge_accesses(struct register_program *program);
