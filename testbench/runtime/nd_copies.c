/* The instruction of the N-dimensional DMA. */
#include "model/protocol/nd.h"
#include "testbench/runtime/operands.h"

constexpr int64_t MAX_DIMENSION_SIZE = 1 << 24;

static_assert((size_t)NW_MAX_COPY_DIMENSIONS == (size_t)ND_MAX_DIMENSIONS);

static bool check_dimension(struct nw_runtime *runtime, const struct nw_nd_dimension *dimension)
{
    return check_range(runtime, "sizes", dimension->size, 1, MAX_DIMENSION_SIZE) &&
           check_range(runtime, "pad_before", dimension->pad_before, 0, MAX_DIMENSION_SIZE) &&
           check_range(runtime, "pad_after", dimension->pad_after, 0, MAX_DIMENSION_SIZE) &&
           check_option(runtime, "src_strides", dimension->src_stride, 0, NW_MAX_BUFFER_BYTES) &&
           check_option(runtime, "dst_strides", dimension->dst_stride, 0, NW_MAX_BUFFER_BYTES);
}

/* Of one side of a copy: the bytes that it transfers, and the range that they span. */
struct side_size {
    uint64_t bytes, extent;
};

static bool resolve_shape(struct nw_runtime *runtime, const struct nw_nd_copy *copy, struct nd_shape *shape,
                          struct side_size *src, struct side_size *dst)
{
    assert(copy->dimension_count > 0 && copy->dimension_count <= NW_MAX_COPY_DIMENSIONS);
    *shape = (struct nd_shape){.count = (uint32_t)copy->dimension_count,
                               .element_bytes = dtype_get_bytes(copy->dtype),
                               .pads_with_nearest = copy->pads_with_nearest};
    if (!copy->pads_with_nearest)
        dtype_store(copy->dtype, shape->padding, &copy->pad, 1);
    *src = *dst = (struct side_size){shape->element_bytes, shape->element_bytes};
    for (uint32_t i = 0; i < shape->count; i++) {
        const struct nw_nd_dimension *given = &copy->dimensions[shape->count - 1 - i];
        struct nd_dimension *dimension = &shape->dimensions[i];
        if (!check_dimension(runtime, given))
            return false;
        *dimension =
            (struct nd_dimension){(uint32_t)given->size, (uint32_t)given->pad_before, (uint32_t)given->pad_after,
                                  get_option(given->src_stride, src->bytes), get_option(given->dst_stride, dst->bytes)};
        src->bytes *= dimension->size;
        dst->bytes *= nd_get_padded_size(dimension);
        src->extent += nw_min((dimension->size - 1) * dimension->src_stride, NW_MAX_BUFFER_BYTES);
        dst->extent += nw_min((nd_get_padded_size(dimension) - 1) * dimension->dst_stride, NW_MAX_BUFFER_BYTES);
        if (dst->bytes > UINT32_MAX)
            return fail_illegal(runtime, "nd_copy would write over 4 GiB");
    }
    return dst->extent >= dst->bytes ||
           fail_illegal(
               runtime,
               "the dst_strides of nd_copy make its elements overlap; they are in bytes, and count the padding");
}

enum nw_status nw_issue_nd_copy(struct nw_core *core, nw_site site, const struct nw_nd_copy *copy)
{
    struct nw_runtime *runtime = core->runtime;
    struct instr instr = {.op = OP_ND_COPY, .is_poll = copy->is_poll};
    struct buffer_address dst, src;
    struct side_size src_size, dst_size;
    struct nd_shape shape;
    if (!begin_instruction(core, site, OP_ND_COPY) ||
        !decode_address_in(runtime, copy->dst, SPACE_UB, OP_ND_COPY, &dst) ||
        !decode_address_in(runtime, copy->src, SPACE_GM, OP_ND_COPY, &src) || !check_byte_dtype(runtime, copy->dtype) ||
        !check_range(runtime, "the number of sizes", copy->dimension_count, 1, NW_MAX_COPY_DIMENSIONS) ||
        !resolve_shape(runtime, copy, &shape, &src_size, &dst_size) ||
        !resolve_operand(runtime, dst, make_single_burst(dst_size.extent), MEM_BEAT, &instr.to) ||
        !resolve_operand(runtime, src, make_single_burst(src_size.extent), 1, &instr.from[0]))
        return runtime->status;
    instr.to.bytes = dst_size.bytes;
    instr.from[0].bytes = src_size.bytes;
    instr.shareable = src.buffer->is_shareable;
    instr.nd.shape = nw_new(get_scalar(core), struct nd_shape);
    *instr.nd.shape = shape;
    return issue_instruction(core, &instr);
}
