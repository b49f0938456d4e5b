/* Elements are visited one by one only if the bounds of a source have an undefined byte. */
#include "sync/checker/undefined_moves.h"

#include <stdlib.h>

#include "model/protocol/vector_moves.h"
#include "sync/checker/undefined_bytes.h"

struct move_search {
    struct use use;
    const struct instr *instr;
    uint32_t element_bytes;
    address_list undefined;
};

/* All operands of a vector instruction are in one memory. */
static struct operand make_range_operand(const struct instr *instr, uint64_t address, uint64_t bytes)
{
    return (struct operand){address, bytes, .bursts = 1, .space = instr->to.space, .sub = instr->to.sub};
}

static void inspect_move(void *context, uint64_t to, uint64_t from)
{
    struct move_search *search = context;
    struct operand source = make_range_operand(search->instr, from, search->element_bytes);
    if (find_undefined_bytes(&search->use, &source))
        nw_push(&search->undefined, to);
}

/* Reads `byte_count` bytes, at most 4, from the offsets or the bits that select the sources. */
static uint32_t read_selector(const struct move_search *search, uint32_t row, uint32_t byte, uint32_t byte_count)
{
    const struct checker_options *options = &search->use.state->checker->options;
    struct operand range =
        make_range_operand(search->instr, vector_compute_address(search->instr, 2, row, byte), byte_count);
    uint32_t value = 0;
    options->read_memory(options->context, search->use.thread->core->config.pipes[PIPE_S], &range, &value);
    return value;
}

static uint64_t read_table_offset(const struct move_search *search, uint32_t row, uint32_t index)
{
    uint32_t group_size = search->instr->op == OP_VGATHER_BLOCKS ? MEM_BEAT / search->element_bytes : 1;
    return read_selector(search, row, index / group_size * 4, 4) +
           (uint64_t)(index % group_size) * search->element_bytes;
}

/* The table's operand has been narrowed, and starts at the least offset. */
static void inspect_offset_moves(struct move_search *search)
{
    const struct instr *instr = search->instr;
    bool is_scatter = instr->op == OP_VSCATTER;
    uint64_t least_offset = UINT64_MAX, table_address = vector_get_operand(instr, !is_scatter)->address;
    for (uint32_t row = 0; row < instr->vector.rows; row++)
        for (uint32_t i = 0; i < instr->vector.elements; i++)
            if (vector_is_active(instr, i))
                least_offset = nw_min(least_offset, read_table_offset(search, row, i));
    for (uint32_t row = 0; row < instr->vector.rows; row++) {
        for (uint32_t i = 0; i < instr->vector.elements; i++) {
            if (!vector_is_active(instr, i))
                continue;
            uint64_t in_table = table_address + read_table_offset(search, row, i) - least_offset,
                     in_row = vector_compute_address(instr, is_scatter, row, i * search->element_bytes);
            inspect_move(search, is_scatter ? in_table : in_row, is_scatter ? in_row : in_table);
        }
    }
}

static void inspect_compaction(struct move_search *search)
{
    const struct instr *instr = search->instr;
    uint64_t address = instr->to.address;
    for (uint32_t row = 0; row < instr->vector.rows; row++) {
        for (uint32_t i = 0; i < instr->vector.elements; i++) {
            uint32_t bits =
                instr->op == OP_VGATHER_MASK ? read_selector(search, row, i / 8, 1) : vector_get_pattern_bits(instr);
            if (!(bits >> i % 8 & 1) || !vector_is_active(instr, i))
                continue;
            inspect_move(search, address, vector_compute_address(instr, 1, row, i * search->element_bytes));
            address += search->element_bytes;
        }
    }
}

static bool has_undefined_source(const struct use *use, const struct operand *source)
{
    return source->bursts && find_undefined_bytes(use, source);
}

static bool has_overwritten_selectors(const struct instr *instr)
{
    const struct operand *selectors = &instr->from[1];
    return selectors->bursts && selectors->address < operand_get_end(&instr->to) &&
           instr->to.address < operand_get_end(selectors);
}

/* A later instruction that has started may have changed the state of the operands. */
static bool is_last_access(const struct thread *thread, const struct instr *instr)
{
    return thread->last_access_epoch == thread->epoch - (thread->instr_number - instr->number);
}

address_list find_undefined_results(struct definedness *state, const struct thread *thread, const struct instr *instr)
{
    struct move_search search = {
        {state, .thread = thread}, instr, .element_bytes = dtype_get_bytes(instr->vector.dtype)};
    if (opcode_has_fixed_moves(instr->op)) {
        if (has_undefined_source(&search.use, &instr->from[0]) || has_undefined_source(&search.use, &instr->from[1]))
            vector_visit_moves(instr, inspect_move, &search);
    } else if (instr_has_data_dependent_operand(instr) && instr->to.bursts && is_last_access(thread, instr) &&
               !has_overwritten_selectors(instr) && has_undefined_source(&search.use, &instr->from[0])) {
        (instr->op == OP_VGATHER_MASK || instr->op == OP_VGATHER_PATTERN ? inspect_compaction
                                                                         : inspect_offset_moves)(&search);
    }
    return search.undefined;
}

void assign_undefined_results(struct definedness *state, const struct thread *thread, const struct instr *instr,
                              address_list addresses)
{
    NW_EACH (address, &addresses) {
        struct operand element = make_range_operand(instr, *address, dtype_get_bytes(instr->vector.dtype));
        assign_operand(&(struct use){state, .thread = thread}, &element, true);
    }
    free(addresses.at);
}
