/* The order in which the chunks and nodes of an expression are evaluated. */
#include "model/base/arith.h"
#include "testbench/frontends/ascendc/expression.h"

struct traversal {
    struct nw_asc_expression *expression;
    uint32_t inner_count, inner_step;
    node_visitor *visit;
    void *context;
};

void find_node_users(struct nw_asc_expression *expression)
{
    for (struct nw_asc_node *node = expression->nodes + expression->node_count; node-- > expression->nodes;) {
        if (node->kind == NODE_STORE)
            node->last_user = node;
        if (node->last_user)
            EACH_INPUT (input, node) {
                (*input)->last_user = (*input)->last_user ? (*input)->last_user : node;
                (*input)->has_late_user |= is_inner_node(node) || node->kind == NODE_STORE;
            }
    }
}

static uint32_t get_view_end(const struct nw_asc_node *node)
{
    const struct nw_asc_expression *expression = node->expression;
    struct chunk last = {.first_row = expression->row_count - 1, .first_column = expression->column_count - 1};
    return get_chunk_offset(&node->view, &last) + count_view_bytes(&node->view, 1);
}

bool is_overlapping(const struct nw_asc_node *a, const struct nw_asc_node *b)
{
    return a->view.offset < get_view_end(b) && b->view.offset < get_view_end(a);
}

static bool is_evaluated(const struct nw_asc_node *node)
{
    return node->last_user && node->kind != NODE_CONSTANT;
}

/* One pass along the inner axis, for the reductions and inner stores among the nodes from `first` to before `end`. */
static void visit_pass(const struct traversal *traversal, size_t first, size_t end, struct chunk chunk)
{
    struct nw_asc_node *nodes = traversal->expression->nodes;
    bool is_in_pass[MAX_NODES] = {};
    for (size_t i = end; i--;) {
        is_in_pass[i] |= i >= first && nodes[i].last_user &&
                         (nodes[i].kind == NODE_REDUCTION || (nodes[i].kind == NODE_STORE && is_inner_node(&nodes[i])));
        if (is_in_pass[i])
            EACH_INPUT (input, &nodes[i])
                is_in_pass[get_node_index(*input)] |= is_inner_node(*input);
    }
    bool is_along_rows = traversal->expression->inner_axis == NW_ASC_ROWS;
    for (uint32_t start = 0; start < traversal->inner_count; start += traversal->inner_step) {
        uint32_t count = (uint32_t)nw_min(traversal->inner_step, traversal->inner_count - start);
        *(is_along_rows ? &chunk.first_row : &chunk.first_column) = start;
        *(is_along_rows ? &chunk.row_count : &chunk.column_count) = count;
        chunk.is_first = !start;
        chunk.is_last = start + count == traversal->inner_count;
        for (size_t i = 0; i < end; i++)
            if (is_in_pass[i])
                traversal->visit(traversal->context, &nodes[i], &chunk);
    }
}

/* Outer stores come last, since they may overwrite what an outer load reads. */
static void visit_outer_chunk(const struct traversal *traversal, const struct chunk *chunk)
{
    struct nw_asc_expression *expression = traversal->expression;
    bool has_passes = traversal->inner_step < traversal->inner_count;
    size_t pass_start = 0;
    EACH_NODE (node, expression) {
        if (!is_evaluated(node))
            continue;
        if (has_passes && node->kind == NODE_REDUCTION) {
            visit_pass(traversal, pass_start, get_node_index(node) + 1, *chunk);
            pass_start = get_node_index(node) + 1;
        } else if (is_inner_node(node) ? !has_passes : node->kind != NODE_STORE) {
            traversal->visit(traversal->context, node, chunk);
        }
    }
    if (has_passes)
        visit_pass(traversal, pass_start, expression->node_count, *chunk);
    EACH_NODE (node, expression)
        if (node->kind == NODE_STORE && !is_inner_node(node))
            traversal->visit(traversal->context, node, chunk);
}

void visit_nodes(struct nw_asc_expression *expression, uint32_t chunk_rows, uint32_t chunk_columns, node_visitor *visit,
                 void *context)
{
    bool is_along_rows = expression->inner_axis == NW_ASC_ROWS;
    struct traversal traversal = {expression, is_along_rows ? expression->row_count : expression->column_count,
                                  is_along_rows ? chunk_rows : chunk_columns, visit, context};
    uint32_t outer_count = is_along_rows ? expression->column_count : expression->row_count;
    uint32_t outer_step = is_along_rows ? chunk_columns : chunk_rows;
    for (uint32_t start = 0; start < outer_count && !nw_runtime_get_status(current_program->runtime);
         start += outer_step) {
        uint32_t count = (uint32_t)nw_min(outer_step, outer_count - start);
        visit_outer_chunk(&traversal, is_along_rows ? &(struct chunk){0, chunk_rows, start, count, true, true}
                                                    : &(struct chunk){start, count, 0, chunk_columns, true, true});
    }
}
