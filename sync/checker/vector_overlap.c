/* The hardware reads the sources of a repeat and then writes its results, while later repeats are already under way. */
#include "sync/checker/vector_overlap.h"

#include "model/protocol/vector_operands.h"
#include "sync/checker/undefined_moves.h"

/* The vendor lets these accumulate across repeats, through their second source. */
static bool can_accumulate(const struct instr *instr, size_t source)
{
    enum opcode op = instr->op;
    enum dtype dtype = instr->vector.dtype;
    return source == 1 && (dtype == DTYPE_F16 || dtype == DTYPE_I32 || dtype == DTYPE_F32) &&
           (op == OP_VADD || op == OP_VSUB || op == OP_VMUL || op == OP_VMAX || op == OP_VMIN || op == OP_VADD_RELU ||
            op == OP_VSUB_RELU);
}

static bool is_legal_overlap(const struct instr *instr, size_t source)
{
    const struct operand *to = &instr->to, *from = &instr->from[source];
    struct strides to_strides = instr->vector.strides[0], from_strides = instr->vector.strides[1 + source];
    bool has_rows = instr->vector.rows > 1;
    if (to->address != from->address)
        return false;
    struct vector_operand operands[4] = {};
    vector_describe_operands(instr, operands);
    if (operands[1 + source].role == ROLE_ACCUMULATOR)
        return true;
    if (has_rows && (!to_strides.row || !from_strides.row))
        return can_accumulate(instr, source) && to_strides.block == from_strides.block;
    if (to->bytes == from->bytes && to->bursts == from->bursts && to_strides.block == from_strides.block)
        return !has_rows || (to_strides.row == from_strides.row && (to->bursts == 1 || to->stride >= to->bytes));
    /* A narrower result, as of a cast or a reduction, overwrites only what has been read. */
    return to->bytes * to->bursts < from->bytes * from->bursts && to_strides.block <= from_strides.block &&
           (!has_rows || to_strides.row <= from_strides.row);
}

struct overlap_search {
    const struct instr *instr;
    unsigned source_index;
    struct footprint written;
    struct byte_range common;
    bool is_found;
};

static void compare_read_range(void *context, const struct operand *range)
{
    struct overlap_search *search = context;
    struct footprint read = get_operand_footprint(range);
    search->is_found = search->is_found || footprint_find_overlap(&search->written, &read, &search->common);
}

static void compare_written_range(void *context, const struct operand *range)
{
    struct overlap_search *search = context;
    search->written = get_operand_footprint(range);
    vector_visit_ranges(search->instr, search->source_index, compare_read_range, search);
}

void check_vector_overlap(struct checker *checker, const struct thread *thread, const struct instr *instr)
{
    for (unsigned i = 0; i < NW_LENGTH(instr->from) && instr->to.bursts; i++) {
        const struct operand *from = &instr->from[i];
        if (!from->bursts || from->address >= operand_get_end(&instr->to) ||
            instr->to.address >= operand_get_end(from) || is_legal_overlap(instr, i))
            continue;
        struct overlap_search search = {.instr = instr, .source_index = instr->op == OP_VMERGE ? 1 : 1 + i};
        vector_visit_ranges(instr, 0, compare_written_range, &search);
        if (search.is_found) {
            struct access write = make_access(thread, ACCESS_WRITES, get_operand_footprint(&instr->to), instr->site);
            write.op = (uint8_t)instr_get_call_opcode(instr);
            report_overlap(checker, from->space, search.common, &write);
            return;
        }
    }
}

struct access_context {
    struct checker *checker;
    struct definedness *definedness;
    struct thread *thread;
    const struct instr *instr;
    bool is_write, affects_definedness;
};

static void check_range(void *opaque, const struct operand *range)
{
    const struct access_context *context = opaque;
    const struct instr *instr = context->instr;
    check_access(context->checker, context->thread, instr, range, context->is_write ? ACCESS_WRITES : ACCESS_READS);
    if (!context->affects_definedness)
        return;
    /* To that analysis, each range is the only operand of an arithmetic instruction. */
    struct instr part = {.op = OP_VADD, .call = (uint8_t)instr_get_call_opcode(instr), .site = instr->site};
    *(context->is_write ? &part.to : &part.from[0]) = *range;
    definedness_check_instruction(context->definedness, context->thread, &part);
}

/* Whether the instruction only moves or discards the values of a source, so that they may be undefined. */
static bool is_moved(enum opcode op, enum vector_role role)
{
    enum vector_unit unit = operation_get(op)->unit;
    return (unit == UNIT_MOVE || unit == UNIT_PERMUTE) && op != OP_VSORT && op != OP_VMULL &&
           (role == ROLE_VECTOR || role == ROLE_BLOCK_LIST || role == ROLE_TABLE || role == ROLE_PER_BLOCK ||
            role == ROLE_PER_ROW);
}

void check_vector_accesses(struct checker *checker, struct definedness *definedness, struct thread *thread,
                           const struct instr *instr, bool has_ended)
{
    struct vector_operand operands[4];
    address_list undefined = {};
    if (instr_has_data_dependent_operand(instr) == has_ended)
        undefined = find_undefined_results(definedness, thread, instr);
    for (unsigned i = vector_describe_operands(instr, operands); i--;) { /* the result last */
        struct access_context context = {checker, definedness, thread,
                                         instr,   !i,          !i || !is_moved(instr->op, operands[i].role)};
        if (vector_role_is_data_dependent(operands[i].role) == has_ended)
            vector_visit_ranges(instr, i, check_range, &context);
    }
    assign_undefined_results(definedness, thread, instr, undefined);
}
