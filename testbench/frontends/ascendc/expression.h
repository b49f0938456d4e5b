/* An expression of the high-level API, and the order in which its nodes are evaluated.
 *
 * The matrix is divided into chunks. Its inner axis is the one that is reduced, or else that of the columns. An inner
 * node varies along that axis, and is recomputed in each pass over it; an outer node is computed once. */
#pragma once

#include "testbench/frontends/ascendc/device.h"
#include "testbench/frontends/ascendc/expression_abi.h"

enum { MAX_NODES = 448, MAX_NODE_INPUTS = 3 };

enum node_kind { NODE_CONSTANT, NODE_LOAD, NODE_STORE, NODE_OPERATION, NODE_REDUCTION, NODE_SCAN };

struct nw_asc_node {
    struct nw_asc_expression *expression;
    enum node_kind kind;
    enum opcode op;
    struct nw_asc_node *inputs[MAX_NODE_INPUTS]; /* a constant is the last, as the instruction's scalar */
    uint32_t option;
    double real;
    int64_t integer;
    struct nw_asc_view view;       /* the offset and strides are those of a load or store */
    struct nw_asc_node *last_user; /* a store is its own; null if no store needs the node */
    bool has_late_user;            /* an inner node, which each pass recomputes, or a store */
};

struct nw_asc_expression {
    uint32_t row_count, column_count, node_count;
    enum nw_asc_axes inner_axis;
    enum instruction_set instruction_set;
    struct nw_asc_node nodes[MAX_NODES]; /* each after its inputs */
};

struct chunk {
    uint32_t first_row, row_count, first_column, column_count;
    bool is_first, is_last; /* along the inner axis */
};

#define EACH_NODE(node, expression) \
    for (struct nw_asc_node *node = (expression)->nodes; node < (expression)->nodes + (expression)->node_count; node++)
#define EACH_INPUT(input, node) \
    for (struct nw_asc_node *const *input = (node)->inputs; input < (node)->inputs + MAX_NODE_INPUTS && *input; input++)

static inline size_t get_node_index(const struct nw_asc_node *node)
{
    return (size_t)(node - node->expression->nodes);
}

static inline bool is_inner_node(const struct nw_asc_node *node)
{
    return node->view.axes & node->expression->inner_axis;
}

static inline union element get_constant(const struct nw_asc_node *constant, enum dtype dtype)
{
    return dtype_is_float(dtype) ? (union element){.real = constant->real}
                                 : (union element){.integer = constant->integer};
}

static inline union element get_column_index(const struct chunk *chunk, enum dtype dtype)
{
    return get_constant(&(struct nw_asc_node){.real = chunk->first_column, .integer = chunk->first_column}, dtype);
}

/* The bytes of `count` adjacent elements. */
static inline uint32_t count_view_bytes(const struct nw_asc_view *view, uint32_t count)
{
    return (uint32_t)(((uint64_t)count * (view->is_bits ? 1 : dtype_get_bits(view->dtype)) + 7) / 8);
}

/* Whether `view` has one axis, along which its elements are not adjacent. */
static inline bool is_strided_line(const struct nw_asc_view *view)
{
    return view->axes == NW_ASC_ROWS ? view->row_bytes != dtype_get_bytes(view->dtype)
                                     : view->axes == NW_ASC_COLUMNS && view->column_bytes;
}

static inline uint32_t get_chunk_offset(const struct nw_asc_view *view, const struct chunk *chunk)
{
    uint32_t column_offset =
        view->column_bytes ? chunk->first_column * view->column_bytes : count_view_bytes(view, chunk->first_column);
    return view->offset + (view->axes & NW_ASC_ROWS ? chunk->first_row * view->row_bytes : 0) +
           (view->axes & NW_ASC_COLUMNS ? column_offset : 0);
}

typedef void node_visitor(void *context, const struct nw_asc_node *node, const struct chunk *chunk);

/* Sets each node's `last_user` and `has_late_user`. */
void find_node_users(struct nw_asc_expression *expression);
/* Whether the bounds of two loads or stores overlap. */
bool is_overlapping(const struct nw_asc_node *a, const struct nw_asc_node *b);
/* Visits every needed node but the constants, for each chunk of at most that size, in the order of evaluation. */
void visit_nodes(struct nw_asc_expression *expression, uint32_t chunk_rows, uint32_t chunk_columns, node_visitor *visit,
                 void *context);

/* With memory-based instructions. False if the smallest chunk does not fit `temporary`. */
bool evaluate_in_memory(struct nw_asc_expression *expression, struct nw_asc_buffer temporary);
/* As a register-level vector function. False if the chip or the expression does not suit one. */
bool evaluate_in_registers(struct nw_asc_expression *expression);
