/* How each instruction reads, defines or carries undefined bytes. */
#include "model/protocol/copy_segments.h"
#include "model/protocol/nd.h"
#include "sync/checker/undefined_bytes.h"

/* Gives all of `to` one state. Returns true if `from` is partly undefined: `state->found` is then left to assign. */
static bool copy_uniform_state(const struct use *use, const struct operand *to, const struct operand *from)
{
    const struct range_set *found = &use->state->found;
    bool is_all_undefined =
        find_undefined_bytes(use, from) && found->at[0].end - found->at[0].start == from->bytes * from->bursts;
    assign_operand(use, to, is_all_undefined);
    return found->count && !is_all_undefined;
}

/* Makes `offsets` in the packed bursts of `to` undefined. */
static void assign_undefined_offsets(const struct use *use, const struct operand *to, struct byte_range offsets)
{
    for (struct operand piece = *to; offsets.start < offsets.end; offsets.start += piece.bytes) {
        piece.address = get_byte_address(to, offsets.start);
        piece.bytes = nw_min(offsets.end - offsets.start, to->bytes - offsets.start % to->bytes);
        piece.bursts = 1;
        assign_operand(use, &piece, true);
    }
}

/* For a copy that keeps the order of the elements, though it may change their size. */
static void copy_state(const struct use *use, const struct operand *to, const struct operand *from)
{
    uint64_t from_bytes = from->bytes * from->bursts, to_bytes = to->bytes * to->bursts;
    if (!copy_uniform_state(use, to, from))
        return;
    NW_EACH (range, &use->state->found)
        assign_undefined_offsets(use, to,
                                 (struct byte_range){(uint64_t)((nw_uint128)range->start * to_bytes / from_bytes),
                                                     (uint64_t)((nw_uint128)range->end * to_bytes / from_bytes)});
}

/* Burst N of `to` is column N of `from`. */
static void copy_transposed_state(const struct use *use, const struct operand *to, const struct operand *from)
{
    uint64_t from_size = from->bytes / to->bursts, to_size = to->bytes / from->bursts;
    if (!copy_uniform_state(use, to, from) || !from_size)
        return;
    NW_EACH (range, &use->state->found) {
        for (uint64_t index = range->start / from_size; index * from_size < range->end; index++) {
            uint64_t offset = index % to->bursts * to->bytes + index / to->bursts * to_size;
            assign_undefined_offsets(use, to, (struct byte_range){offset, offset + to_size});
        }
    }
}

/* The padding is defined, unless it repeats an element of a source that is all undefined. */
static void copy_padded_state(const struct use *use, const struct instr *instr)
{
    const struct padding *padding = &instr->copy.layout.padding;
    struct operand data = instr->to;
    data.address += padding->before;
    data.bytes = instr->from[0].bytes;
    data.bursts = instr->from[0].bursts;
    data.stride = padding->stride;
    if (padding->has_value)
        assign_operand(use, &instr->to, false);
    if (copy_uniform_state(use, padding->has_value ? &data : &instr->to, &instr->from[0]))
        NW_EACH (range, &use->state->found)
            assign_undefined_offsets(use, &data, *range);
}

static struct operand get_segment_operand(const struct operand *memory, struct segment segment, uint64_t bits)
{
    return (struct operand){segment.bit_address / 8, nw_div_ceil(bits, 8), .bursts = 1, .space = memory->space,
                            .sub = memory->sub};
}

/* From rows in GM to fractals. `state->found` has the undefined bytes of the source. */
static void scatter_tiled_state(const struct use *use, const struct instr *instr)
{
    bool transposes = instr->copy.layout.transposes;
    uint64_t size = dtype_get_bytes(instr->copy.dtype), burst_elements = instr->from[0].bytes / size;
    NW_EACH (range, &use->state->found) {
        for (uint64_t element = range->start / size, end = nw_div_ceil(range->end, size); element < end;) {
            uint32_t burst = (uint32_t)(element / burst_elements), index = (uint32_t)(element % burst_elements);
            struct segment segment =
                locate_segment(instr, transposes ? index : burst, transposes ? burst : index, 8 * (unsigned)size);
            uint64_t count = transposes ? 1 : nw_min(nw_min(segment.count, end - element), burst_elements - index);
            struct operand part = get_segment_operand(&instr->to, segment, 8 * count * size);
            if (segment.kind == SEGMENT_DATA)
                assign_operand(use, &part, true);
            element += count;
        }
    }
}

/* From fractals or windows on chip, to the bursts of the destination. */
static void gather_tiled_state(const struct use *use, const struct instr *instr)
{
    const struct copy_layout *layout = &instr->copy.layout;
    unsigned bits = dtype_get_bits(instr->copy.dtype), source_bits = dtype_get_bits(instr->copy.source_dtype);
    uint32_t burst_elements = (uint32_t)(instr->to.bytes * 8 / bits);
    for (uint32_t burst = 0; burst < instr->to.bursts; burst++) {
        for (uint32_t index = 0, count; index < burst_elements; index += count) {
            struct element_run run = locate_run(layout, burst, index, burst_elements - index);
            struct segment segment = locate_segment(instr, layout->transposes ? run.column : run.row,
                                                    layout->transposes ? run.row : run.column, source_bits);
            count = layout->transposes ? 1 : (uint32_t)nw_min(segment.count, run.count);
            struct operand part = get_segment_operand(&instr->from[0], segment, (uint64_t)count * source_bits);
            if (segment.kind != SEGMENT_DATA || !find_undefined_bytes(use, &part))
                continue;
            uint64_t offset = burst * instr->to.bytes + (uint64_t)index * bits / 8;
            NW_EACH (range, &use->state->found)
                assign_undefined_offsets(use, &instr->to,
                                         (struct byte_range){offset + range->start * bits / source_bits,
                                                             offset + nw_div_ceil(range->end * bits, source_bits)});
        }
    }
}

static void apply_copy(const struct use *use, const struct instr *instr)
{
    check_operand(use, &instr->from[1]);
    if (!instr->from[0].bursts)
        assign_operand(use, &instr->to, false);
    else if (instr->copy.form == COPY_BURSTS)
        (instr->copy.transpose && instr->from[0].bursts > 1 ? copy_transposed_state : copy_state)(use, &instr->to,
                                                                                                  &instr->from[0]);
    else if (instr->copy.form == COPY_PADDED)
        copy_padded_state(use, instr);
    else if (copy_uniform_state(use, &instr->to, &instr->from[0]))
        (instr->from[0].space == SPACE_GM ? scatter_tiled_state : gather_tiled_state)(use, instr);
}

/* The operands of an OP_ND_COPY are visited in pieces. */
struct nd_visit {
    const struct use *use;
    bool has_undefined_bytes;
};

static void inspect_nd_source(void *context, const struct operand *operand)
{
    struct nd_visit *visit = context;
    visit->has_undefined_bytes |= find_undefined_bytes(visit->use, operand);
}

static void define_nd_destination(void *context, const struct operand *operand)
{
    const struct nd_visit *visit = context;
    assign_operand(visit->use, operand, false);
}

/* `to` and `from` are the first elements of a slice, which has the innermost `dimension_count` dimensions. */
static void copy_nd_slice_state(const struct use *use, const struct nd_shape *shape, uint32_t dimension_count,
                                struct operand to, struct operand from)
{
    if (!dimension_count) {
        to.bursts = from.bursts = 1;
        to.bytes = from.bytes = shape->element_bytes;
        if (find_undefined_bytes(use, &from))
            assign_operand(use, &to, true);
        return;
    }
    const struct nd_dimension *dimension = &shape->dimensions[dimension_count - 1];
    uint64_t start = from.address, first = dimension->padding_before, last = first + dimension->size - 1;
    for (uint64_t index = 0; index < nd_get_padded_size(dimension); index++, to.address += dimension->dst_stride) {
        uint64_t nearest = nw_min(nw_max(index, first), last);
        from.address = start + (nearest - first) * dimension->src_stride;
        if (index == nearest || shape->pads_with_nearest)
            copy_nd_slice_state(use, shape, dimension_count - 1, to, from);
    }
}

static void copy_nd_state(const struct use *use, const struct instr *instr)
{
    struct nd_visit visit = {.use = use};
    if (use->state->gm_pages)
        nd_visit_operands(instr, false, inspect_nd_source, &visit);
    nd_visit_operands(instr, true, define_nd_destination, &visit);
    if (visit.has_undefined_bytes)
        copy_nd_slice_state(use, instr->nd.shape, instr->nd.shape->count, instr->to, instr->from[0]);
}

/* Such an mmad ignores the rest of each, which may be undefined and is interleaved with its data. */
static bool has_partial_fractals(const struct instr *instr)
{
    return instr->op == OP_MMAD && instr->mmad.is_fractal &&
           ((instr->mmad.m | instr->mmad.n | instr->mmad.k) % FRACTAL_ROWS ||
            dtype_compute_size(instr->mmad.dtype, instr->mmad.k) % FRACTAL_ROW_BYTES);
}

/* Checks `row_count` rows of `row_bytes`, which lie in fractals whose rows have `line_bytes`. */
static void check_fractal_rows(const struct use *use, const struct operand *operand, enum burst_order order,
                               uint32_t row_count, uint64_t row_bytes, uint32_t line_bytes)
{
    if (!find_undefined_bytes(use, operand))
        return;
    uint32_t fractal_bytes = FRACTAL_ROWS * line_bytes;
    uint64_t band_stride = order == BURST_ROW_BAND ? operand->stride : fractal_bytes,
             block_stride = order == BURST_ROW_BAND ? fractal_bytes
                            : order == BURST_ROW    ? line_bytes
                                                    : operand->stride;
    for (uint32_t row = 0; row < row_count; row += FRACTAL_ROWS) {
        for (uint64_t offset = 0; offset < row_bytes; offset += line_bytes) {
            struct operand part = *operand;
            part.address += row / FRACTAL_ROWS * band_stride + offset / line_bytes * block_stride;
            part.bytes = nw_min(line_bytes, row_bytes - offset);
            part.stride = line_bytes;
            part.bursts = (uint32_t)nw_min(FRACTAL_ROWS, row_count - row);
            if (find_undefined_bytes(use, &part)) {
                report_undefined_read(use, &part);
                return;
            }
        }
    }
}

static void check_partial_fractals(const struct use *use, const struct instr *instr)
{
    uint32_t m = instr->mmad.m, n = instr->mmad.n, k = instr->mmad.k;
    struct operand bias = instr->from[2];
    bias.bytes = nw_min(bias.bytes, n * sizeof(uint32_t));
    check_fractal_rows(use, &instr->from[0], instr->mmad.a_order, m, dtype_compute_size(instr->mmad.dtype, k),
                       FRACTAL_ROW_BYTES);
    check_fractal_rows(use, &instr->from[1], BURST_COLUMN_BLOCK, n, dtype_compute_size(instr->mmad.b_dtype, k),
                       FRACTAL_ROW_BYTES);
    check_operand(use, &bias);
    if (instr->mmad.accumulate)
        check_fractal_rows(use, &instr->to, BURST_COLUMN_BLOCK, m, n * sizeof(uint32_t), ACCUMULATOR_ROW_BYTES);
    assign_operand(use, &instr->to, false);
}

void definedness_check_instruction(struct definedness *state, const struct thread *thread, const struct instr *instr)
{
    const struct use use = {state, thread, opcode_names[instr_get_call_opcode(instr)], instr->site};
    enum opcode op = instr->op;
    if (op == OP_ND_COPY) {
        copy_nd_state(&use, instr);
    } else if (op == OP_COPY && !instr->atomic) {
        apply_copy(&use, instr);
    } else if (op == OP_VCOPY || op == OP_VBROADCAST) {
        copy_state(&use, &instr->to, &instr->from[0]);
    } else if (op == OP_REGISTER_STORE && instr->register_load.is_moved) {
        struct operand source = instr->to;
        source.address += (uint64_t)instr->register_load.source_offset;
        copy_state(&use, &instr->to, &source);
    } else if (has_partial_fractals(instr)) {
        check_partial_fractals(&use, instr);
    } else if (op != OP_PREFETCH && !(op == OP_REGISTER_LOAD && instr->register_load.is_moved)) {
        for (size_t i = 0; i < (op == OP_VSEL ? 1 : NW_LENGTH(instr->from)); i++)
            check_operand(&use, &instr->from[i]);
        bool is_exchange = op == OP_ATOM && instr->access.combine == BITWISE_EXCHANGE; /* often just a store */
        if ((instr->atomic && !is_exchange) || (op == OP_MMAD && instr->mmad.accumulate))
            check_operand(&use, &instr->to);
        if (instr->to.bursts) /* even after a finding, so that one mistake gives one */
            assign_operand(&use, &instr->to, false);
    }
}

void definedness_check_warp_access(struct definedness *state, const struct thread *thread,
                                   const struct warp_access_event *event)
{
    const struct lane_access *access = event->access;
    if (event->space == SPACE_GM && !state->gm_pages)
        return;
    const struct use use = {state, thread, "a thread of a fork", access->site};
    for (uint64_t remaining = access->lanes; remaining;) {
        unsigned lane = nw_find_lowest_bit(remaining), count = lanes_count_contiguous(access, lane);
        struct operand operand = {.address = access->addresses[lane],
                                  .bytes = (uint64_t)count * access->bytes,
                                  .bursts = 1,
                                  .space = event->space,
                                  .sub = event->sub};
        if (access->op != MEM_WRITE && !(access->op == MEM_REDUCE && access->combine == BITWISE_EXCHANGE))
            check_operand(&use, &operand);
        if (access->op != MEM_READ)
            assign_operand(&use, &operand, false);
        remaining &= -nw_bit(lane + count);
    }
}

void definedness_check_host_access(struct definedness *state, const struct mem_access *access, nw_site site)
{
    const struct use use = {state, nullptr, "the host", site};
    const struct operand operand = {.address = access->address, .bytes = access->bytes, .bursts = 1, .space = SPACE_GM};
    if (access->kind == ACCESS_PEEK)
        check_operand(&use, &operand);
    else
        assign_operand(&use, &operand, false);
}
