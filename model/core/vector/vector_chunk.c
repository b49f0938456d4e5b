/* Splits an instruction into chunks. */
#include "model/core/vector/vector_chunk.h"

#include <string.h>

#include "model/core/vector/vector_kernels.h"
#include "model/core/vector/vector_permute.h"
#include "model/core/vector/vector_values.h"

static void compute_values(const struct vector_chunk *chunk, struct nw_store *store)
{
    const struct vector_cursor *cursor = &chunk->cursor;
    const struct instr *instr = cursor->instr;
    enum vector_unit unit = operation_get(instr->op)->unit;
    if (unit == UNIT_REDUCE)
        vector_reduce_chunk(chunk, store);
    else if (unit != UNIT_PERMUTE)
        vector_map_chunk(chunk, store);
    else if (cursor->row + chunk->rows == instr->vector.rows &&
             cursor->element + chunk->elements == instr->vector.elements)
        vector_permute((struct instr *)instr, store); /* all at once, so that it may work in place */
}

void vector_init_cursor(struct vector_cursor *cursor, const struct instr *instr, uint32_t repeat_bytes,
                        struct scratch_transfer *transfers)
{
    cursor->transfers = transfers;
    cursor->instr = instr;
    cursor->operand_count = vector_describe_operands(instr, cursor->operands);
    cursor->element_bytes =
        (unsigned)nw_max(dtype_get_bytes(instr->vector.dtype), dtype_get_bytes(instr->vector.result_dtype));
    cursor->lane_count = repeat_bytes / cursor->element_bytes;
    cursor->row = cursor->element = 0;
}

static struct scratch_stream get_operand_stream(const struct vector_chunk *chunk, unsigned index)
{
    const struct vector_cursor *cursor = &chunk->cursor;
    struct vector_operand operand = cursor->operands[index];
    if (vector_role_is_irregular(operand.role) || vector_is_load_shared(cursor->instr, index) ||
        (!operand.per_row && operand.unit_bytes > cursor->element_bytes << operand.group_shift))
        return (struct scratch_stream){}; /* the operation's rate includes its accesses */
    struct scratch_stream stream = {
        .address = (uint32_t)vector_get_operand(cursor->instr, index)->address,
        .bytes = (uint32_t)vector_count_bytes(operand, chunk->elements),
        .repeat_bytes = (uint32_t)vector_count_bytes(operand, cursor->lane_count),
        .strides = cursor->instr->vector.strides[index],
    };
    uint32_t byte = operand.per_row ? 0 : (cursor->element >> operand.group_shift) * operand.unit_bytes;
    stream.address = scratch_compute_address(&stream, cursor->row, byte);
    return stream;
}

static void advance_cursor(struct vector_cursor *cursor, struct vector_chunk *chunk, uint32_t max_elements)
{
    const struct instr *instr = cursor->instr;
    struct scratch_access *access = &chunk->access;
    uint32_t length = instr->vector.elements;
    chunk->cursor = *cursor;
    chunk->elements = (uint32_t)nw_min(max_elements, length - cursor->element);
    access->repeats = (chunk->elements + cursor->lane_count - 1) / cursor->lane_count;
    access->rows = length > max_elements ? 1
                                         : (uint32_t)nw_min(max_elements / (access->repeats * cursor->lane_count),
                                                            instr->vector.rows - cursor->row);
    chunk->rows = access->rows;
    access->site = instr->site;
    memset(access->conflict_cycles, 0, sizeof(access->conflict_cycles));
    access->write = get_operand_stream(chunk, 0);
    for (unsigned i = 0; i < NW_LENGTH(access->reads); i++)
        access->reads[i] = i + 1 < cursor->operand_count ? get_operand_stream(chunk, i + 1) : (struct scratch_stream){};

    cursor->element += chunk->elements;
    if (cursor->element == length) {
        cursor->element = 0;
        cursor->row += access->rows;
    } else if (cursor->operands[0].per_row) {
        access->write.bytes = 0; /* until the row's last chunk */
    }
}

/* Whether a repeat of `access` may read bytes that an earlier one writes. */
static bool has_dependent_repeats(const struct scratch_access *access)
{
    const struct scratch_stream *write = &access->write;
    uint32_t write_end = write->address + scratch_compute_extent(write, access->rows);
    for (const struct scratch_stream *read = access->reads; read < access->reads + NW_LENGTH(access->reads); read++) {
        if (read->address >= write_end || write->address >= read->address + scratch_compute_extent(read, access->rows))
            continue;
        bool is_in_place = read->address == write->address && read->bytes == write->bytes && write->strides.block &&
                           read->strides.block == write->strides.block &&
                           (access->rows == 1 || (read->strides.row == write->strides.row &&
                                                  write->strides.row >= scratch_compute_extent(write, 1)));
        if (!is_in_place)
            return true;
    }
    return false;
}

/* The values are those of one repeat after another, whatever the size of a chunk. */
static void compute_chunk(const struct scratch_access *access, struct nw_store *store)
{
    const struct vector_chunk *chunk = (const struct vector_chunk *)access;
    uint32_t repeat_count = access->rows * access->repeats;
    if (repeat_count == 1 || !has_dependent_repeats(access)) {
        compute_values(chunk, store);
        return;
    }
    struct vector_cursor cursor = chunk->cursor;
    for (struct vector_chunk repeat; repeat_count--;) {
        advance_cursor(&cursor, &repeat, cursor.lane_count);
        compute_values(&repeat, store);
    }
}

/* Adds the block at `address` to the last of the transfers, or to a new one. */
static void add_block(struct vector_chunk *chunk, uint32_t address, bool is_write)
{
    struct scratch_transfer *transfers = chunk->cursor.transfers;
    uint32_t count = chunk->access.transfer_count;
    if (!count || transfers[count - 1].block_count == SCRATCH_TRANSFER_BLOCKS) {
        if (count == MAX_CHUNK_TRANSFERS)
            return;
        transfers[count++] = (struct scratch_transfer){.is_write = is_write};
    }
    transfers[count - 1].blocks[transfers[count - 1].block_count++] = address / SCRATCH_BLOCK;
    chunk->access.transfer_count = count;
}

/* A transpose takes eight blocks at once, whichever rows they belong to. */
static void compute_packed_chunk(const struct scratch_access *access, struct nw_store *store)
{
    struct vector_chunk *chunk = (struct vector_chunk *)access;
    const struct instr *instr = chunk->cursor.instr;
    const struct scratch_stream *source = &access->reads[0];
    chunk->access.transfers = chunk->cursor.transfers;
    chunk->access.transfer_count = 0;
    for (uint32_t row = 0; row < chunk->rows; row++) {
        for (uint32_t byte = 0; byte < source->bytes; byte += SCRATCH_BLOCK)
            add_block(chunk, scratch_compute_address(source, row, byte), false);
        for (uint32_t i = 0; instr->op == OP_VTRANSPOSE_BLOCKS && i < 2 * LIST_BLOCKS; i++) {
            uint32_t index = i / LIST_BLOCKS, offset = (chunk->cursor.row + row) * instr->vector.strides[index].row;
            add_block(chunk, instr->vector.block_lists->addresses[index][i % LIST_BLOCKS] + offset, !index);
        }
    }
    compute_values(chunk, store);
}

bool vector_get_next_chunk(struct vector_cursor *cursor, struct vector_chunk *chunk)
{
    advance_cursor(cursor, chunk, VECTOR_KERNEL_BYTES / cursor->element_bytes);
    enum opcode op = cursor->instr->op;
    chunk->is_packed =
        op == OP_VTRANSPOSE_BLOCKS || (op == OP_VTRANSPOSE && cursor->instr->vector.elements < cursor->lane_count);
    chunk->access.compute = chunk->is_packed ? compute_packed_chunk : compute_chunk;
    if (chunk->is_packed)
        chunk->access.rows = 0;
    return cursor->row == cursor->instr->vector.rows;
}
