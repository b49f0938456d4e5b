/* The vector calls whose operands are not rows: merges, calls with two results, and transposes of listed blocks. */
#include "testbench/runtime/vector_permutations.h"

#include <string.h>

#include "model/protocol/vector_operands.h"
#include "testbench/runtime/operands.h"
#include "testbench/runtime/operation_rules.h"
#include "testbench/runtime/vector_issue.h"

static bool resolve_range(struct nw_core *core, const struct instr *instr, nw_address address, struct operand shape,
                          uint64_t alignment, struct operand *operand)
{
    struct buffer_address decoded;
    return !shape.bytes || (decode_vector_operand(core, instr, address, &decoded) &&
                            resolve_operand(core->runtime, decoded, shape, alignment, operand));
}

static bool check_merge(struct nw_runtime *runtime, const struct nw_merge *merge)
{
    if (!check_range(runtime, "the number of queues", merge->queue_count, 2, NW_MAX_MERGE_QUEUES) ||
        !check_option(runtime, "repeats", merge->repeats, 0, UINT8_MAX))
        return false;
    bool can_repeat = merge->queue_count == NW_MAX_MERGE_QUEUES && !merge->stops_when_exhausted;
    for (int i = 0; i < merge->queue_count; i++) {
        if (!check_range(runtime, "a queue's length", merge->lengths[i], 0, UINT16_MAX) ||
            !check_field(runtime, OP_VMERGE, "length", "a queue's length", (uint64_t)merge->lengths[i]))
            return false;
        can_repeat &=
            merge->lengths[i] == merge->lengths[0] &&
            (uint64_t)merge->queues[i] - (uint64_t)merge->queues[0] == (uint64_t)i * merge->lengths[0] * RECORD_BYTES;
    }
    return can_repeat || get_option(merge->repeats, 1) <= 1 ||
           fail_illegal(runtime,
                        "vmerge repeats only with 4 adjacent queues of one length, and without stop_when_exhausted");
}

enum nw_status nw_issue_merge(struct nw_core *core, nw_site site, const struct nw_merge *merge)
{
    struct nw_runtime *runtime = core->runtime;
    struct instr instr = {};
    if (!begin_vector_instruction(core, site, &(struct nw_vector){.op = OP_VMERGE, .dtype = merge->dtype}, &instr) ||
        !check_merge(runtime, merge))
        return runtime->status;
    uint32_t rows = instr.vector.rows = (uint32_t)get_option(merge->repeats, 1);
    for (int i = 0; i < merge->queue_count; i++)
        instr.vector.elements += instr.vector.merge.lengths[i] = (uint16_t)merge->lengths[i];
    uint64_t row_bytes = (uint64_t)instr.vector.elements * RECORD_BYTES;
    if (!rows || !row_bytes ||
        !resolve_range(core, &instr, merge->dst, make_single_burst(rows * row_bytes), MEM_BEAT, &instr.to))
        return runtime->status;
    struct operand last = {};
    for (int i = 0; i < merge->queue_count; i++) {
        struct operand shape = {
            .bytes = (uint64_t)merge->lengths[i] * RECORD_BYTES, .stride = row_bytes, .bursts = rows};
        if (!resolve_range(core, &instr, merge->queues[i], shape, RECORD_BYTES, i < 3 ? &instr.from[i] : &last))
            return runtime->status;
    }
    instr.vector.merge.last_address = (uint32_t)last.address;
    instr.vector.merge.stops_when_exhausted = merge->stops_when_exhausted;
    instr.vector.strides[0] = (struct strides){(uint32_t)row_bytes, MEM_BEAT};
    return issue_with_status(core, &instr);
}

static bool has_overlap(const struct operand *a, const struct operand *b)
{
    return a->address < operand_get_end(b) && b->address < operand_get_end(a);
}

static bool check_result_pair(struct nw_runtime *runtime, const struct nw_vector *request)
{
    const char *name = opcode_names[request->op];
    bool has_layout = request->mask_kind || request->per_row || get_option(request->rows, 1) != 1;
    for (int i = 0; i < NW_MAX_VECTOR_OPERANDS; i++)
        has_layout |= request->row_strides[i].is_set || request->block_strides[i].is_set;
    return (!has_layout || fail_invalid(runtime, "%s takes a count, and no rows, strides or mask", name)) &&
           check_range(runtime, "the number of elements", request->elements, 1, UINT32_MAX) &&
           (request->op == OP_VMULL || request->elements % 2 == 0 ||
            fail_invalid(runtime, "%s needs an even number of elements, but got %" PRId64, name, request->elements));
}

enum nw_status issue_result_pair(struct nw_core *core, nw_site site, const struct nw_vector *request,
                                 struct instr *instr)
{
    struct nw_runtime *runtime = core->runtime;
    struct operand results[2];
    if (!check_result_pair(runtime, request))
        return runtime->status;
    struct operand shape = make_single_burst((uint64_t)request->elements * dtype_get_bytes(request->dtype));
    for (int i = 0; i < NW_MAX_VECTOR_OPERANDS; i++) {
        if (!resolve_range(core, instr, request->operands[i], shape, MEM_BEAT,
                           i < 2 ? &results[i] : &instr->from[i - 2]))
            return runtime->status;
        instr->vector.strides[i] = (struct strides){(uint32_t)shape.bytes, MEM_BEAT};
    }
    bool overlaps = has_overlap(&results[0], &results[1]);
    for (int i = 0; i < 4 && request->op != OP_VMULL; i++)
        overlaps |= has_overlap(&results[i / 2], &instr->from[i % 2]);
    if (overlaps) {
        fail_illegal(runtime, "a result of %s overlaps the other result%s", opcode_names[request->op],
                     request->op == OP_VMULL ? "" : " or a source");
        return runtime->status;
    }
    instr->vector.rows = 1;
    instr->vector.elements = (uint32_t)request->elements;
    instr->vector.pair.first_address = (uint32_t)results[0].address;
    if (nw_begin_vector_function(core, site, false, 0))
        return runtime->status;
    for (int i = 0; i < 2 && !runtime->status; i++) {
        instr->to = results[i];
        instr->vector.pair.is_second = i;
        issue_instruction(core, instr);
    }
    if (!runtime->status)
        return nw_end_vector_function(core, site);
    nw_cancel_vector_function(core);
    return runtime->status;
}

static bool is_same_lists(const struct nw_hash_entry *entry, const void *lists)
{
    return !memcmp(entry->pointer, lists, sizeof(struct block_lists));
}

/* Returns a copy that lasts for the run. A loop repeats few lists, so equal ones share it. */
static const struct block_lists *intern_lists(struct nw_runtime *runtime, const struct block_lists *lists)
{
    runtime->block_lists = nw_hash_reserve(runtime->block_lists, 1);
    struct nw_hash_entry *entry =
        nw_hash_insert(runtime->block_lists, nw_hash_bytes(0, lists, sizeof(*lists)), is_same_lists, lists);
    if (!entry->pointer)
        entry->pointer = memcpy(nw_arena_alloc(&runtime->arena, 1, sizeof(*lists)), lists, sizeof(*lists));
    return entry->pointer;
}

/* Sets `addresses`, and the bounds of the operand `index`. */
static bool resolve_list(struct nw_core *core, const struct nw_block_transpose *transpose, unsigned index,
                         struct instr *instr, uint32_t addresses[LIST_BLOCKS])
{
    static_assert(NW_LIST_BLOCKS == LIST_BLOCKS);
    struct nw_runtime *runtime = core->runtime;
    const char *stride_name = index ? "a_stride" : "dst_stride";
    uint64_t stride = get_option(transpose->strides[index], 0), first = UINT64_MAX, end = 0;
    if (!check_stride(runtime, stride_name, transpose->strides[index], MEM_BEAT) ||
        !check_field(runtime, instr->op, "stride", stride_name, stride / MEM_BEAT))
        return false;
    struct operand shape = {.bytes = MEM_BEAT, .stride = stride, .bursts = stride ? instr->vector.rows : 1};
    struct operand *bounds = index ? &instr->from[0] : &instr->to;
    uint32_t half_offset = transpose->uses_high_halves[index] ? MEM_BEAT - vector_get_list_bytes(transpose->dtype) : 0;
    for (uint32_t i = 0; i < LIST_BLOCKS; i++) {
        if (!resolve_range(core, instr, transpose->blocks[index][i], shape, MEM_BEAT, bounds))
            return false;
        addresses[i] = (uint32_t)bounds->address + half_offset;
        first = nw_min(first, bounds->address);
        end = nw_max(end, operand_get_end(bounds));
    }
    bounds->address = first;
    bounds->bytes = bounds->stride = end - first;
    bounds->bursts = 1;
    instr->vector.strides[index] = (struct strides){(uint32_t)stride, MEM_BEAT};
    return true;
}

enum nw_status nw_issue_block_transpose(struct nw_core *core, nw_site site, const struct nw_block_transpose *transpose)
{
    struct nw_runtime *runtime = core->runtime;
    struct instr instr = {};
    struct block_lists lists;
    if (!begin_vector_instruction(core, site,
                                  &(struct nw_vector){.op = OP_VTRANSPOSE_BLOCKS, .dtype = transpose->dtype}, &instr) ||
        !check_option(runtime, "repeats", transpose->repeats, 0, UINT16_MAX) ||
        !check_field(runtime, instr.op, "repeats", "repeats", get_option(transpose->repeats, 1)))
        return runtime->status;
    instr.vector.rows = (uint32_t)get_option(transpose->repeats, 1);
    instr.vector.elements = LIST_BLOCKS * MEM_BEAT / dtype_get_bytes(transpose->dtype);
    if (!instr.vector.rows || !resolve_list(core, transpose, 0, &instr, lists.addresses[0]) ||
        !resolve_list(core, transpose, 1, &instr, lists.addresses[1]))
        return runtime->status;
    instr.vector.block_lists = intern_lists(runtime, &lists);
    return issue_instruction(core, &instr);
}
