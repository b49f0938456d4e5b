/* The part of abi.h for the high-level API. A header describes a formula over a matrix in UB as an expression, and
 * npuwave issues the vector instructions that evaluate it. */
#pragma once

#include "testbench/frontends/ascendc/abi.h"

#ifdef __cplusplus
extern "C" {
#endif

struct nw_asc_expression;
struct nw_asc_node;

/* The set of indices on which a value depends. It is broadcast along the others. */
enum nw_asc_axes { NW_ASC_NO_AXES, NW_ASC_ROWS, NW_ASC_COLUMNS, NW_ASC_MATRIX };

/* The columns of a fractal. */
constexpr uint32_t NW_ASC_FRACTAL_COLUMNS = 16;

/* Elements in UB. */
struct nw_asc_view {
    uint32_t offset;
    enum dtype dtype;
    enum nw_asc_axes axes;
    /* A store of one value for each row fills a whole block if this is 32. */
    uint32_t row_bytes;
    /* 0 if columns are adjacent. Otherwise a matrix is in fractals, and this counts only for their first columns. */
    uint32_t column_bytes;
    bool is_bits; /* a bit for each element, as a comparison gives */
};

/* Follows nw_asc_enter_call. */
struct nw_asc_expression *nw_asc_begin_expression(uint32_t row_count, uint32_t column_count);
/* It takes the type of the operation that uses it. */
struct nw_asc_node *nw_asc_add_constant(struct nw_asc_expression *expression, double real, int64_t integer);
/* A matrix of `constant`. */
struct nw_asc_node *nw_asc_add_fill(struct nw_asc_node *constant, enum dtype dtype);
struct nw_asc_node *nw_asc_add_load(struct nw_asc_expression *expression, const struct nw_asc_view *view);
struct nw_asc_node *nw_asc_add_column_index(struct nw_asc_expression *expression, enum dtype dtype);
/* `op` is the form whose operands are all in memory; unused ones are null. `option` is the relation of OP_VCMP_BITS, or
 * the rounding of OP_VROUND. OP_VBROADCAST makes a matrix of `a`. */
struct nw_asc_node *nw_asc_add_operation(enum opcode op, struct nw_asc_node *a, struct nw_asc_node *b,
                                         struct nw_asc_node *c, uint32_t option);
/* Through other types, if the chip has no direct cast. A rounding mode that the cast lacks becomes its default. */
struct nw_asc_node *nw_asc_add_conversion(struct nw_asc_node *a, enum dtype dtype, enum rounding rounding);
/* `dtype` must be as wide as the type of `a`. */
struct nw_asc_node *nw_asc_add_reinterpretation(struct nw_asc_node *a, enum dtype dtype);
/* `op` is OP_VADD, OP_VMUL, OP_VMAX or OP_VMIN. All reductions and scans of an expression have the same `axis`. */
struct nw_asc_node *nw_asc_add_reduction(enum opcode op, struct nw_asc_node *a, enum nw_asc_axes axis);
/* The inclusive prefix sums. An expression may have one, if it has no reduction. */
struct nw_asc_node *nw_asc_add_scan(struct nw_asc_node *a, enum nw_asc_axes axis);
/* Converts `a` to the type of `view`. A store over a loaded matrix must follow every reduction but the last. */
void nw_asc_add_store(struct nw_asc_node *a, const struct nw_asc_view *view);
/* Issues the instructions and frees `expression`. If the temporary is too small, it uses nw_asc_get_free_ub. */
void nw_asc_evaluate_expression(struct nw_asc_expression *expression, uint32_t temporary_offset,
                                uint32_t temporary_bytes);

/* What TPipe has not allocated; without one, the part of UB that the vendor reserves. */
void nw_asc_get_free_ub(struct nw_asc_buffer *range);

#ifdef __cplusplus
}
#endif
