/* If every source is uniform, as in memory that was never written, only one result is computed. */
#include "model/core/vector/vector_values.h"

#include <string.h>

#include "model/core/vector/vector_kernels.h"

/* Some rows of a chunk. */
struct row_range {
    const struct vector_chunk *chunk;
    struct nw_store *store;
    uint32_t first, count;
};

/* The elements of a source, packed. */
struct source_values {
    bool is_uniform; /* all are equal, and only the first is stored */
    size_t element_bytes;
    alignas(16) uint8_t bytes[VECTOR_KERNEL_BYTES];
};

/* Copies `stream` from or to `packed`. A write with a null `packed` writes zeros. */
static void transfer_stream(struct row_range range, const struct scratch_stream *stream, uint8_t *packed, bool is_write)
{
    bool is_dense = stream->strides.block == SCRATCH_BLOCK;
    uint32_t bytes = stream->bytes;
    if (is_dense && stream->strides.row == bytes) {
        bytes *= range.count;
        range.count = 1;
    }
    for (uint32_t row = range.first; row < range.first + range.count; row++) {
        for (uint32_t byte = 0, run_bytes; byte < bytes; byte += run_bytes) {
            run_bytes = is_dense ? bytes : (uint32_t)nw_min(SCRATCH_BLOCK, bytes - byte);
            if (is_write)
                nw_store_write(range.store, scratch_compute_address(stream, row, byte), packed, run_bytes);
            else
                nw_store_read(range.store, scratch_compute_address(stream, row, byte), packed, run_bytes);
            packed = packed ? packed + run_bytes : nullptr;
        }
    }
}

static bool is_unallocated(struct row_range range, const struct scratch_stream *stream)
{
    return nw_store_is_unallocated(range.store, stream->address,
                                   scratch_compute_extent(stream, range.first + range.count));
}

/* Gives each element its own copy of the unit, or its bit of the unit, that it shares with others. */
static void expand_units(struct row_range range, struct vector_operand operand, const uint8_t *units, uint8_t *elements)
{
    uint32_t length = range.chunk->elements, size = operand.unit_bytes;
    uint32_t group_size = operand.per_row ? length : 1U << operand.group_shift;
    for (uint32_t row = 0; row < range.count; row++) {
        for (uint32_t first = 0; first < length; first += group_size, units += size) {
            size_t count = nw_min(group_size, length - first);
            if (operand.role == ROLE_BITS)
                for (size_t i = 0; i < count; i++)
                    elements[i] = *units >> i & 1;
            else
                vector_broadcast(elements, units, size, count);
            elements += count * size;
        }
    }
}

static void load_source(struct row_range range, unsigned index, struct source_values *source)
{
    const struct scratch_stream *stream = &range.chunk->access.reads[index - 1];
    struct vector_operand operand = range.chunk->cursor.operands[index];
    size_t size = source->element_bytes = operand.unit_bytes;
    source->is_uniform = is_unallocated(range, stream);
    if (source->is_uniform) {
        memset(source->bytes, 0, sizeof(uint64_t));
    } else if (operand.role == ROLE_BITS || operand.role == ROLE_PER_BLOCK || operand.per_row) {
        uint8_t units[VECTOR_KERNEL_BYTES];
        transfer_stream(range, stream, units, false);
        expand_units(range, operand, units, source->bytes);
    } else {
        transfer_stream(range, stream, source->bytes, false);
    }
    if (!source->is_uniform && dtype_get_bits(operand.dtype) >= 8)
        source->is_uniform =
            !memcmp(source->bytes, source->bytes + size, ((size_t)range.count * range.chunk->elements - 1) * size);
}

/* Turns a byte for each element into a bit, in place. A masked-off element gives 0. */
static void pack_bits(struct row_range range, uint8_t *bytes)
{
    uint8_t *packed = bytes;
    for (uint32_t row = 0, length = range.chunk->elements; row < range.count; row++, bytes += length) {
        for (uint32_t first = 0; first < length; first += 8) {
            unsigned bits = 0;
            for (uint32_t i = first; i < nw_min(first + 8, length); i++)
                bits |= (unsigned)(bytes[i] && vector_is_active(range.chunk->cursor.instr, i)) << i % 8;
            *packed++ = (uint8_t)bits;
        }
    }
}

/* Leaves the units that are masked off as they are. */
static void store_results(struct row_range range, uint8_t *results)
{
    const struct vector_cursor *cursor = &range.chunk->cursor;
    const struct scratch_stream *stream = &range.chunk->access.write;
    if (!cursor->instr->vector.has_mask) {
        transfer_stream(range, stream, results, true);
        return;
    }
    uint32_t size = cursor->operands[0].unit_bytes;
    for (uint32_t row = range.first; row < range.first + range.count; row++)
        for (uint32_t byte = 0; byte < stream->bytes; byte += size, results += size)
            if (vector_is_unit_active(cursor->instr, cursor->operands[0], byte / size))
                nw_store_write(range.store, scratch_compute_address(stream, row, byte), results, size);
}

/* Returns the number of `sources`. */
static unsigned load_sources(struct row_range range, struct source_values sources[3])
{
    const struct instr *instr = range.chunk->cursor.instr;
    unsigned count = 0, operand_index = 1;
    for (const char *role = operation_get(instr->op)->signature + 1; *role; role++) {
        if (*role == ROLE_SCALAR) {
            sources[count].is_uniform = true;
            sources[count].element_bytes = dtype_get_bytes(instr->vector.dtype);
            memcpy(sources[count++].bytes, instr->vector.scalar, sizeof(instr->vector.scalar));
        } else if (*role != ROLE_RELATION) {
            load_source(range, operand_index++, &sources[count++]);
        }
    }
    return count;
}

static void map_rows(struct row_range range)
{
    const struct vector_cursor *cursor = &range.chunk->cursor;
    const struct instr *instr = cursor->instr;
    struct vector_operand result = cursor->operands[0];
    struct source_values sources[3];
    const void *inputs[3] = {};
    unsigned source_count = load_sources(range, sources);
    bool is_uniform = instr->op != OP_VIOTA && dtype_get_bits(result.dtype) >= 8;
    for (unsigned i = 0; i < source_count; i++)
        is_uniform &= sources[i].is_uniform;
    size_t count = (size_t)range.count * range.chunk->elements;
    for (unsigned i = 0; i < source_count; i++) {
        if (sources[i].is_uniform && !is_uniform)
            vector_broadcast(sources[i].bytes, sources[i].bytes, sources[i].element_bytes, count);
        inputs[i ^ instr->vector.is_scalar_first] = sources[i].bytes;
    }
    alignas(16) uint8_t results[VECTOR_KERNEL_BYTES];
    uint32_t first_index =
        instr->vector.first_index + cursor->element + (cursor->row + range.first) * instr->vector.index_stride;
    vector_compute(instr->op, &instr->vector.arithmetic, results, inputs, is_uniform ? 1 : count, first_index);
    if (is_uniform && !instr->vector.has_mask && !memcmp(results, &(uint64_t){0}, result.unit_bytes)) {
        transfer_stream(range, &range.chunk->access.write, nullptr, true);
        return;
    }
    if (is_uniform)
        vector_broadcast(results, results, result.unit_bytes, count);
    if (result.role == ROLE_BITS)
        pack_bits(range, results);
    store_results(range, results);
}

void vector_map_chunk(const struct vector_chunk *chunk, struct nw_store *store)
{
    uint32_t step = chunk->cursor.instr->op == OP_VIOTA ? 1 : chunk->access.rows;
    for (uint32_t row = 0; row < chunk->access.rows; row += step)
        map_rows((struct row_range){chunk, store, row, step});
}

static enum opcode get_combining_opcode(enum opcode op)
{
    if (op == OP_VREDUCE_MAX || op == OP_VREDUCE_ARGMAX || op == OP_VBLOCK_MAX)
        return OP_VMAX;
    return op == OP_VREDUCE_MIN || op == OP_VREDUCE_ARGMIN || op == OP_VBLOCK_MIN ? OP_VMIN : OP_VADD;
}

static void replace_inactive_elements(struct row_range range, uint8_t *values)
{
    const struct instr *instr = range.chunk->cursor.instr;
    size_t size = dtype_get_bytes(instr->vector.dtype), length = range.chunk->elements;
    uint8_t identity[sizeof(uint64_t)];
    vector_get_identity(get_combining_opcode(instr->op), instr->vector.dtype, identity);
    for (size_t i = 0; i < range.count * length; i++)
        if (!vector_is_active(instr, (uint32_t)(i % length)))
            memcpy(values + i * size, identity, size);
}

/* The reduction of a part of a row. */
struct partial_result {
    uint8_t value[sizeof(uint64_t)];
    uint32_t index;
};

/* Reduces the elements from `first` of the row `row` of the whole instruction, which may span many chunks. */
static struct partial_result reduce_elements(struct row_range range, uint32_t row, uint32_t first, uint32_t count)
{
    const struct vector_cursor *cursor = &range.chunk->cursor;
    const struct instr *instr = cursor->instr;
    struct vector_arithmetic arithmetic = instr->vector.arithmetic;
    alignas(16) uint8_t values[VECTOR_KERNEL_BYTES];
    struct partial_result halves[2] = {}, result = {};
    uint32_t size = dtype_get_bytes(arithmetic.dtype);
    bool is_split = count > VECTOR_KERNEL_BYTES / cursor->element_bytes;
    if (is_split) {
        uint32_t half = 1U << nw_find_highest_bit(count - 1);
        halves[0] = reduce_elements(range, row, first, half);
        halves[1] = reduce_elements(range, row, first + half, count - half);
        arithmetic.dtype = arithmetic.result_dtype;
        size = dtype_get_bytes(arithmetic.dtype);
        for (count = 0; count < 2; count++)
            memcpy(values + (size_t)count * size, halves[count].value, size);
    } else {
        struct scratch_stream stream = {(uint32_t)instr->from[0].address, count * size, 0, instr->vector.strides[1]};
        stream.address = scratch_compute_address(&stream, row, first * size);
        transfer_stream(range, &stream, values, false);
        if (instr->vector.has_mask)
            replace_inactive_elements(range, values);
    }
    enum opcode op = get_combining_opcode(instr->op);
    if (cursor->operands[0].role != ROLE_INDEXED) {
        vector_reduce(op, &arithmetic, result.value, values, count, count);
        return result;
    }
    uint32_t index = (uint32_t)vector_find_extremum(op, arithmetic.dtype, values, count);
    while (!vector_is_active(instr, index)) /* every active element equals the identity */
        index++;
    vector_reduce(op, &arithmetic, result.value, values + (size_t)index * size, 1, 1);
    result.index = is_split ? halves[index != 0].index : first + index;
    return result;
}

static void reduce_whole_rows(struct row_range range, uint8_t *results)
{
    const struct vector_cursor *cursor = &range.chunk->cursor;
    const struct instr *instr = cursor->instr;
    size_t size = dtype_get_bytes(instr->vector.result_dtype);
    enum reduce_order order = instr->vector.order;
    for (uint32_t row = 0; row < range.count; row++, results += cursor->operands[0].unit_bytes) {
        struct partial_result result = reduce_elements((struct row_range){range.chunk, range.store, 0, 1},
                                                       cursor->row + row, 0, instr->vector.elements);
        if (order != ORDER_ONLY_INDEX)
            memcpy(results + (order == ORDER_INDEX_VALUE ? size : 0), result.value, size);
        if (cursor->operands[0].role == ROLE_INDEXED)
            memcpy(results + (order == ORDER_VALUE_INDEX ? size : 0), &result.index,
                   order == ORDER_ONLY_INDEX ? sizeof(result.index) : size);
    }
}

static void reduce_groups(struct row_range range, uint8_t *results)
{
    const struct vector_chunk *chunk = range.chunk;
    const struct instr *instr = chunk->cursor.instr;
    alignas(16) uint8_t values[VECTOR_KERNEL_BYTES];
    transfer_stream(range, &chunk->access.reads[0], values, false);
    if (instr->vector.has_mask)
        replace_inactive_elements(range, values);
    for (size_t row = 0; row < range.count; row++)
        vector_reduce(get_combining_opcode(instr->op), &instr->vector.arithmetic,
                      results + row * chunk->access.write.bytes, values + row * chunk->access.reads[0].bytes,
                      chunk->elements, (size_t)1 << chunk->cursor.operands[0].group_shift);
}

void vector_reduce_chunk(const struct vector_chunk *chunk, struct nw_store *store)
{
    const struct instr *instr = chunk->cursor.instr;
    struct row_range range = {chunk, store, 0, chunk->access.rows};
    alignas(16) uint8_t results[VECTOR_KERNEL_BYTES];
    if (!chunk->access.write.bytes) /* a row that spans chunks is reduced with its last */
        return;
    if (!instr->vector.has_mask && !chunk->cursor.element && is_unallocated(range, &chunk->access.reads[0])) {
        transfer_stream(range, &chunk->access.write, nullptr, true);
        return;
    }
    (chunk->cursor.operands[0].per_row ? reduce_whole_rows : reduce_groups)(range, results);
    store_results(range, results);
}
