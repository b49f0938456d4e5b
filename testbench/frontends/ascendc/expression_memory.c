/* Evaluates an expression with memory-based instructions, in chunks whose intermediate values fit the temporary. */
#include "model/base/arith.h"
#include "model/protocol/operations.h"
#include "testbench/frontends/ascendc/expression.h"

constexpr uint32_t MIN_CHUNK_COLUMNS = 64;
/* The 910B reduces a repeat slowly but its blocks fast, so longer rows take two steps. */
constexpr uint32_t MAX_DIRECT_REDUCTION_COLUMNS = 128;
constexpr uint32_t MAX_FUNCTION_INSTRUCTIONS = 4096;

/* Slots of one size: a chunk each for inner nodes, or a line along the outer axis. */
struct slot_pool {
    uint32_t slot_count, scratch_slot, offset, slot_bytes;
    bool is_used[MAX_NODES + 1];
};

struct evaluation {
    struct nw_asc_expression *expression;
    struct device_core *device;
    struct slot_pool pools[2]; /* by is_inner_node */
    uint32_t slots[MAX_NODES];
    const struct nw_asc_view *views[MAX_NODES]; /* of a node that is in the program's own memory, and has no slot */
    uint32_t element_bytes;                     /* the widest in a slot */
    uint32_t chunk_rows, chunk_columns, instruction_count;
};

/* An operand. In a value of one axis, `row_bytes` is the stride of its elements. */
struct region {
    uint32_t offset, row_bytes;
};

static bool has_same_layout(const struct nw_asc_view *a, const struct nw_asc_view *b)
{
    return a->axes == b->axes && count_view_bytes(a, 8) == count_view_bytes(b, 8);
}

/* Whether `node` can write its result over `input`. */
static bool can_overwrite(const struct nw_asc_node *node, const struct nw_asc_node *input)
{
    return node->kind == NODE_OPERATION && input->last_user == node && has_same_layout(&node->view, &input->view);
}

/* Whether the instruction of `node` can write the destination of `store` before the loads that overlap it are done. */
static bool can_store_early(const struct nw_asc_node *node, const struct nw_asc_node *store)
{
    EACH_NODE (other, node->expression) {
        if (other->kind == NODE_REDUCTION && other > node && other < store)
            return false;
        if (other->kind == NODE_LOAD && other->last_user && other->last_user >= node && is_overlapping(other, store) &&
            !(can_overwrite(node, other) && other->view.offset == store->view.offset &&
              other->view.row_bytes == store->view.row_bytes))
            return false;
    }
    return true;
}

/* Computes the value of `store` in its destination; and if that holds no source, the values that lead to it too. */
static void assign_destination(struct evaluation *evaluation, const struct nw_asc_node *store)
{
    const struct nw_asc_node *node = store->inputs[0];
    const struct nw_asc_view *view = &store->view;
    bool holds_source = false;
    EACH_NODE (load, store->expression)
        holds_source |= load->kind == NODE_LOAD && is_overlapping(load, store);
    if (node->kind != NODE_OPERATION || evaluation->views[get_node_index(node)] || node->view.axes != view->axes ||
        is_strided_line(view) || !(is_inner_node(store) ? can_store_early(node, store) : !holds_source))
        return;
    while (node) {
        evaluation->views[get_node_index(node)] = &store->view;
        const struct nw_asc_node *previous = nullptr;
        EACH_INPUT (input, node)
            if (!holds_source && is_inner_node(node) && !previous && (*input)->kind == NODE_OPERATION &&
                can_overwrite(node, *input))
                previous = *input;
        node = previous;
    }
}

static uint32_t acquire_slot(struct slot_pool *pool)
{
    uint32_t slot = 0;
    while (pool->is_used[slot])
        slot++;
    pool->is_used[slot] = true;
    pool->slot_count = (uint32_t)nw_max(pool->slot_count, slot + 1);
    return slot;
}

static void release_inputs(struct evaluation *evaluation, const struct nw_asc_node *node, bool only_overwritable)
{
    EACH_INPUT (input, node) {
        size_t index = get_node_index(*input);
        bool is_inner = is_inner_node(*input);
        if ((*input)->last_user == node && (*input)->kind != NODE_CONSTANT && !evaluation->views[index] &&
            (is_inner || !(*input)->has_late_user) && only_overwritable == can_overwrite(node, *input))
            evaluation->pools[is_inner].is_used[evaluation->slots[index]] = false;
    }
}

/* The instruction that reduces each row of `node`'s input; OP_COUNT if the chip has none. */
static enum opcode find_row_reduction(const struct nw_asc_node *node)
{
    enum opcode op = node->op == OP_VADD ? OP_VREDUCE_SUM : node->op == OP_VMAX ? OP_VREDUCE_MAX : OP_VREDUCE_MIN;
    return node->kind == NODE_REDUCTION && node->op != OP_VMUL && node->view.axes == NW_ASC_ROWS &&
                   operation_find_form(node->expression->instruction_set, op, nullptr, node->view.dtype,
                                       node->view.dtype)
               ? op
               : OP_COUNT;
}

static bool reduces_blocks_first(const struct nw_asc_node *node)
{
    return node->expression->instruction_set == ISA_ASCEND910B && node->view.dtype == DTYPE_F32 &&
           node->expression->column_count > MAX_DIRECT_REDUCTION_COLUMNS;
}

static void assign_slots(struct evaluation *evaluation)
{
    bool needs_scratch[2] = {};
    EACH_NODE (node, evaluation->expression) {
        if (node->kind == NODE_LOAD || node->kind == NODE_STORE)
            evaluation->views[get_node_index(node)] = &node->view;
        if (node->kind == NODE_STORE)
            assign_destination(evaluation, node);
    }
    EACH_NODE (node, evaluation->expression) {
        if (!node->last_user || node->kind == NODE_CONSTANT)
            continue;
        release_inputs(evaluation, node, true);
        if (!evaluation->views[get_node_index(node)]) {
            evaluation->slots[get_node_index(node)] = acquire_slot(&evaluation->pools[is_inner_node(node)]);
            evaluation->element_bytes = (uint32_t)nw_max(evaluation->element_bytes, count_view_bytes(&node->view, 1));
        }
        release_inputs(evaluation, node, false);
        if (node->kind == NODE_REDUCTION || node->kind == NODE_SCAN) {
            needs_scratch[false] = true;
            needs_scratch[true] |= find_row_reduction(node) == OP_COUNT || reduces_blocks_first(node);
        }
    }
    for (size_t i = 0; i < NW_LENGTH(needs_scratch); i++)
        if (needs_scratch[i])
            evaluation->pools[i].scratch_slot = evaluation->pools[i].slot_count++;
}

static uint32_t round_to_blocks(uint64_t bytes)
{
    return (uint32_t)nw_div_ceil(bytes, MEM_BEAT) * MEM_BEAT;
}

/* Halves the chunk until the slots fit, and puts them at the end of `temporary`. */
static bool fit_chunk(struct evaluation *evaluation, struct nw_asc_buffer temporary)
{
    struct slot_pool *outer = &evaluation->pools[false], *inner = &evaluation->pools[true];
    uint32_t rows = evaluation->expression->row_count, columns = evaluation->expression->column_count;
    bool is_along_rows = evaluation->expression->inner_axis == NW_ASC_ROWS;
    EACH_NODE (node, evaluation->expression)
        if (node->view.axes == NW_ASC_MATRIX && node->view.column_bytes)
            columns = (uint32_t)nw_min(columns, NW_ASC_FRACTAL_COLUMNS);
    for (;;) {
        uint64_t inner_bytes = (uint64_t)rows * round_to_blocks((uint64_t)columns * evaluation->element_bytes);
        outer->slot_bytes = round_to_blocks((uint64_t)(is_along_rows ? columns : rows) * evaluation->element_bytes);
        uint64_t bytes = inner->slot_count * inner_bytes + (uint64_t)outer->slot_count * outer->slot_bytes;
        if (bytes <= temporary.bytes) {
            evaluation->chunk_rows = rows;
            evaluation->chunk_columns = columns;
            inner->slot_bytes = (uint32_t)inner_bytes;
            inner->offset = temporary.offset + temporary.bytes / MEM_BEAT * MEM_BEAT - (uint32_t)bytes;
            outer->offset = inner->offset + inner->slot_count * inner->slot_bytes;
            return true;
        }
        if (columns > MIN_CHUNK_COLUMNS && (rows == 1 || is_along_rows))
            columns = (uint32_t)nw_div_ceil(columns, 2ULL * MIN_CHUNK_COLUMNS) * MIN_CHUNK_COLUMNS;
        else if (rows > 1)
            rows = (rows + 1) / 2;
        else
            return false;
    }
}

static struct region get_slot_region(const struct evaluation *evaluation, const struct nw_asc_view *view, uint32_t slot)
{
    const struct slot_pool *pool = &evaluation->pools[!!(view->axes & evaluation->expression->inner_axis)];
    return (struct region){pool->offset + slot * pool->slot_bytes,
                           view->axes == NW_ASC_MATRIX
                               ? round_to_blocks(count_view_bytes(view, evaluation->chunk_columns))
                               : count_view_bytes(view, 1)};
}

static struct region get_scratch_region(const struct evaluation *evaluation, enum dtype dtype, bool is_inner)
{
    struct nw_asc_view view = {.dtype = dtype,
                               .axes = NW_ASC_MATRIX ^ (is_inner ? 0 : evaluation->expression->inner_axis)};
    return get_slot_region(evaluation, &view, evaluation->pools[is_inner].scratch_slot);
}

static struct region get_region(const struct evaluation *evaluation, const struct nw_asc_node *node,
                                const struct chunk *chunk)
{
    const struct nw_asc_view *view = evaluation->views[get_node_index(node)];
    if (!view)
        return get_slot_region(evaluation, &node->view, evaluation->slots[get_node_index(node)]);
    return (struct region){get_chunk_offset(view, chunk), view->axes != NW_ASC_COLUMNS ? view->row_bytes
                                                          : view->column_bytes         ? view->column_bytes
                                                                                       : count_view_bytes(view, 1)};
}

/* `regions` are the operands from the result on. On the 950 the instructions share a vector function. */
static void issue_rows(struct evaluation *evaluation, struct nw_vector request, uint32_t row_count, uint32_t count,
                       const struct region *regions, size_t region_count)
{
    struct device_core *device = evaluation->device;
    bool is_950 = evaluation->expression->instruction_set == ISA_ASCEND950;
    if (!row_count || !count)
        return;
    for (size_t i = 0; i < region_count; i++) {
        request.operands[i] = nw_get_memory_base(SPACE_UB) + regions[i].offset;
        request.row_strides[i] = (struct nw_option){regions[i].row_bytes, row_count > 1};
        request.is_element_aligned[i] = true;
    }
    request.rows = (struct nw_option)NW_OPTION(row_count);
    request.elements = count;
    request.resets_mask = !is_950;
    if (is_950 && !evaluation->instruction_count++)
        nw_begin_vector_function(device->core, device->site, false, 0);
    nw_issue_vector(device->core, device->site, &request);
    if (evaluation->instruction_count == MAX_FUNCTION_INSTRUCTIONS) {
        nw_end_vector_function(device->core, device->site);
        evaluation->instruction_count = 0;
    }
}

/* An operation over `extent`, whose operands have the type of `node`. */
#define ISSUE_STEP(evaluation, node, opcode, extent, ...)                                                       \
    issue_rows(evaluation, (struct nw_vector){.op = (opcode), .dtype = (node)->view.dtype}, (extent).row_count, \
               (extent).column_count, (const struct region[]){__VA_ARGS__},                                     \
               sizeof((const struct region[]){__VA_ARGS__}) / sizeof(struct region))

static void issue_operation(struct evaluation *evaluation, const struct nw_asc_node *node, const struct chunk *chunk)
{
    bool is_matrix = node->view.axes == NW_ASC_MATRIX;
    struct nw_vector request = {.op = node->op,
                                .dtype = node->op == OP_VCAST ? node->inputs[0]->view.dtype : node->view.dtype,
                                .result_dtype = node->view.dtype,
                                .relation = node->view.is_bits ? node->option : 0,
                                .rounding = node->view.is_bits ? ROUND_NEAREST_EVEN : node->option};
    uint32_t rows = is_matrix ? chunk->row_count : 1;
    uint32_t count = node->view.axes == NW_ASC_ROWS ? chunk->row_count : chunk->column_count;
    uint32_t adjacent_count = is_matrix ? count : 1; /* the elements in `row_bytes`, if the operand has no gaps */
    struct region regions[NW_MAX_VECTOR_OPERANDS] = {get_region(evaluation, node, chunk)};
    size_t region_count = 1;
    bool is_packed = regions[0].row_bytes == count_view_bytes(&node->view, adjacent_count);
    EACH_INPUT (input, node) {
        const struct nw_asc_view *view = &(*input)->view;
        if ((*input)->kind == NODE_CONSTANT) {
            request.scalar =
                node->op == OP_VIOTA ? get_column_index(chunk, request.dtype) : get_constant(*input, request.dtype);
            continue;
        }
        struct region region = get_region(evaluation, *input, chunk);
        is_packed &= view->axes == node->view.axes && region.row_bytes == count_view_bytes(view, adjacent_count);
        request.per_row = is_matrix && view->axes == NW_ASC_ROWS && node->op != OP_VBROADCAST;
        region.row_bytes = is_matrix && view->axes == NW_ASC_COLUMNS ? 0 : region.row_bytes;
        regions[region_count++] = region;
    }
    if (node->kind == NODE_STORE && node->view.axes == NW_ASC_ROWS && node->view.row_bytes == MEM_BEAT) {
        request.op = OP_VBROADCAST_BLOCKS;
        count *= MEM_BEAT / dtype_get_bytes(request.dtype);
    } else if (is_matrix ? is_packed && count % 8 == 0 : !is_packed) { /* one long row, or a row for each element */
        count *= rows;
        rows = is_matrix ? 1 : count;
        count /= rows;
    }
    issue_rows(evaluation, request, rows, count, regions, region_count);
}

/* `region`, from the index `start` of the inner axis on. */
static struct region skip_inner(const struct nw_asc_node *node, struct region region, uint32_t start)
{
    region.offset +=
        node->expression->inner_axis == NW_ASC_ROWS ? start * region.row_bytes : count_view_bytes(&node->view, start);
    return region;
}

static uint32_t get_inner_count(const struct nw_asc_node *node, const struct chunk *chunk)
{
    return node->expression->inner_axis == NW_ASC_ROWS ? chunk->row_count : chunk->column_count;
}

static struct chunk resize_inner(const struct nw_asc_node *node, struct chunk chunk, uint32_t count)
{
    *(node->expression->inner_axis == NW_ASC_ROWS ? &chunk.row_count : &chunk.column_count) = count;
    return chunk;
}

/* Combines the halves of `source` until one line is left, and copies that to `result`. */
static void issue_folds(struct evaluation *evaluation, const struct nw_asc_node *node, const struct chunk *chunk,
                        struct region result, struct region source)
{
    struct region scratch = get_scratch_region(evaluation, node->view.dtype, true);
    struct chunk line = resize_inner(node, *chunk, 1);
    for (uint32_t count = get_inner_count(node, chunk); count > 1; count -= count / 2) {
        struct chunk half = resize_inner(node, *chunk, count / 2);
        ISSUE_STEP(evaluation, node, node->op, half, scratch, source, skip_inner(node, source, count - count / 2));
        if (count % 2 && source.offset != scratch.offset)
            ISSUE_STEP(evaluation, node, OP_VCOPY, line, skip_inner(node, scratch, count / 2),
                       skip_inner(node, source, count / 2));
        source = scratch;
    }
    ISSUE_STEP(evaluation, node, OP_VCOPY, line, result, source);
}

static void issue_reduction(struct evaluation *evaluation, const struct nw_asc_node *node, const struct chunk *chunk)
{
    struct region total = get_region(evaluation, node, chunk), source = get_region(evaluation, node->inputs[0], chunk);
    struct region result = chunk->is_first ? total : get_scratch_region(evaluation, node->view.dtype, false);
    struct chunk extent = *chunk;
    enum opcode op = find_row_reduction(node);
    if (op == OP_COUNT) {
        issue_folds(evaluation, node, chunk, result, source);
    } else {
        if (reduces_blocks_first(node)) {
            struct region blocks = get_scratch_region(evaluation, DTYPE_F32, true);
            ISSUE_STEP(evaluation, node, OP_VBLOCK_SUM + (op - OP_VREDUCE_SUM), extent, blocks, source);
            extent.column_count = (uint32_t)nw_div_ceil(extent.column_count, MEM_BEAT / sizeof(float));
            source = blocks;
        }
        ISSUE_STEP(evaluation, node, op, extent, result, source);
    }
    struct chunk line = {.row_count = 1,
                         .column_count = node->view.axes == NW_ASC_ROWS ? chunk->row_count : chunk->column_count};
    if (!chunk->is_first)
        ISSUE_STEP(evaluation, node, node->op, line, total, total, result);
}

/* Each step adds the elements at twice the distance of the last. The outer scratch slot carries between chunks. */
static void issue_scan(struct evaluation *evaluation, const struct nw_asc_node *node, const struct chunk *chunk)
{
    struct region result = get_region(evaluation, node, chunk), source = get_region(evaluation, node->inputs[0], chunk);
    struct region scratch = get_scratch_region(evaluation, node->view.dtype, true);
    struct region carry = get_scratch_region(evaluation, node->view.dtype, false);
    uint32_t count = get_inner_count(node, chunk);
    for (uint32_t distance = 1; distance < count; distance *= 2) {
        struct region next = source.offset == scratch.offset ? result : scratch;
        struct chunk head = resize_inner(node, *chunk, distance), tail = resize_inner(node, *chunk, count - distance);
        ISSUE_STEP(evaluation, node, OP_VCOPY, head, next, source);
        ISSUE_STEP(evaluation, node, OP_VADD, tail, skip_inner(node, next, distance),
                   skip_inner(node, source, distance), source);
        source = next;
    }
    bool per_row = node->expression->inner_axis == NW_ASC_COLUMNS;
    if (!chunk->is_first)
        issue_rows(evaluation, (struct nw_vector){.op = OP_VADD, .dtype = node->view.dtype, .per_row = per_row},
                   chunk->row_count, chunk->column_count,
                   (struct region[]){result, source, {carry.offset, per_row ? carry.row_bytes : 0}}, 3);
    else if (source.offset != result.offset)
        ISSUE_STEP(evaluation, node, OP_VCOPY, *chunk, result, source);
    struct chunk line = resize_inner(node, *chunk, 1);
    if (!chunk->is_last)
        ISSUE_STEP(evaluation, node, OP_VCOPY, line, carry, skip_inner(node, result, count - 1));
}

static void issue_node(void *context, const struct nw_asc_node *node, const struct chunk *chunk)
{
    struct evaluation *evaluation = context;
    if (node->kind == NODE_REDUCTION)
        issue_reduction(evaluation, node, chunk);
    else if (node->kind == NODE_SCAN)
        issue_scan(evaluation, node, chunk);
    else if (node->kind == NODE_OPERATION ||
             (node->kind == NODE_STORE && evaluation->views[get_node_index(node->inputs[0])] != &node->view))
        issue_operation(evaluation, node, chunk);
}

bool evaluate_in_memory(struct nw_asc_expression *expression, struct nw_asc_buffer temporary)
{
    struct evaluation evaluation = {.expression = expression, .device = get_running_core()};
    assign_slots(&evaluation);
    if (!fit_chunk(&evaluation, temporary))
        return false;
    visit_nodes(expression, evaluation.chunk_rows, evaluation.chunk_columns, issue_node, &evaluation);
    if (evaluation.instruction_count)
        nw_end_vector_function(evaluation.device->core, evaluation.device->site);
    return true;
}
