/* How the operands of a vector instruction lie in memory. */
#pragma once

#include "model/protocol/instr.h"
#include "model/protocol/operations.h"

constexpr uint32_t RECORD_BYTES = 8; /* a score, and in the last 4 bytes an index */
constexpr uint32_t SORT_RECORDS = 32;

constexpr uint32_t LIST_BLOCKS = 16;

/* The addresses of the first repeat: of the result, and of the source. For 8-bit elements, of half a block. */
struct block_lists {
    uint32_t addresses[2][LIST_BLOCKS];
};

/* An operand in memory. It has a unit of `unit_bytes` for each 2^`group_shift` elements, or for each row. */
struct vector_operand {
    enum dtype dtype;
    uint8_t role; /* enum vector_role */
    uint8_t unit_bytes, group_shift;
    bool per_row;
};

/* Describes `to` and then each of `from` in `operands`. Returns their count. */
unsigned vector_describe_operands(const struct instr *instr, struct vector_operand operands[4]);

static inline const struct operand *vector_get_operand(const struct instr *instr, unsigned index)
{
    return index ? &instr->from[index - 1] : &instr->to;
}

/* The bytes of a row of `elements`. */
static inline uint64_t vector_count_bytes(struct vector_operand operand, uint64_t elements)
{
    return operand.unit_bytes * (operand.per_row ? 1 : ((elements - 1) >> operand.group_shift) + 1);
}

/* Whether the values of other operands decide which bytes it has. They are known once the instruction has ended. */
static inline bool vector_role_is_data_dependent(enum vector_role role)
{
    return role == ROLE_TABLE || role == ROLE_COMPACTED;
}

static inline bool instr_has_data_dependent_operand(const struct instr *instr)
{
    return instr->op >= OP_VGATHER && instr->op <= OP_VGATHER_PATTERN;
}

/* Whether its bytes are not rows that advance with the instruction's elements. */
static inline bool vector_role_is_irregular(enum vector_role role)
{
    return vector_role_is_data_dependent(role) || role == ROLE_QUEUES || role == ROLE_TRANSPOSED ||
           role == ROLE_BLOCK_LIST;
}

static inline bool operation_has_second_result(const struct operation *operation)
{
    return operation->signature[1] == ROLE_SECOND_RESULT;
}

/* The two instructions of a call with two results share its loads, so each takes the time of only one source. */
static inline bool vector_is_load_shared(const struct instr *instr, unsigned index)
{
    return operation_has_second_result(operation_get(instr->op)) && index == 2U - instr->vector.pair.is_second;
}

/* The bytes that are accessed at each address of a block list. */
static inline uint32_t vector_get_list_bytes(enum dtype dtype)
{
    return dtype_get_bytes(dtype) == 1 ? MEM_BEAT / 2 : MEM_BEAT;
}

/* Whether the element `index` of a row takes part. */
static inline bool vector_is_active(const struct instr *instr, uint32_t index)
{
    return !instr->vector.has_mask || instr->vector.mask[index / 64] >> index % 64 & 1;
}

/* Whether the instruction accesses the unit `unit` of each row of `operand`. */
bool vector_is_unit_active(const struct instr *instr, struct vector_operand operand, uint32_t unit);

/* Whether `to` and `from` may only bound the bytes whose values it uses or writes. */
static inline bool instr_has_bounding_operands(const struct instr *instr)
{
    return instr_is_vector(instr) && (instr->vector.has_mask || instr->op >= OP_VSEL_BITS);
}

typedef void vector_range_visitor(void *context, const struct operand *range);

/* Visits ranges that cover exactly the bytes of the operand `index`, or the bounds of a data-dependent one. */
void vector_visit_ranges(const struct instr *instr, unsigned index, vector_range_visitor *visit, void *context);
