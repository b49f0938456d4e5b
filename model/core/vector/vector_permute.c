#include "model/core/vector/vector_permute.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/engine/sim.h"
#include "model/protocol/vector_moves.h"

/* A result that is yet to be written. All sources are read first, so the result may overlap them. */
struct pending_write {
    uint32_t address;
    uint8_t bytes[RECORD_BYTES];
};

struct permutation {
    struct instr *instr;
    struct nw_store *store;
    uint32_t size; /* of what each write holds */
    NW_VEC(struct pending_write) writes;
};

static void move_element(void *context, uint64_t to, uint64_t from)
{
    struct permutation *permutation = context;
    struct pending_write write = {.address = (uint32_t)to};
    nw_store_read(permutation->store, from, write.bytes, permutation->size);
    nw_push(&permutation->writes, write);
}

static void narrow_operand(struct operand *operand, uint64_t first, uint64_t end)
{
    operand->address += first < end ? first : 0;
    operand->bytes = first < end ? end - first : 0;
    operand->bursts = first < end;
}

static bool check_offset(const struct instr *instr, uint32_t index, uint64_t offset, uint32_t bytes, uint64_t limit)
{
    struct nw_sim *sim = instr->vector.status->sim;
    if (offset % bytes)
        nw_report(sim, NW_MISALIGNED, instr->site, 0, "offset %u of %s is %" PRIu64 ", which is not a multiple of %u",
                  index, opcode_names[instr->op], offset, bytes);
    else if (offset + bytes > limit)
        nw_report(sim, NW_OUT_OF_BOUNDS, instr->site, 0,
                  "offset %u of %s is %" PRIu64 ", but the table has %" PRIu64 " bytes", index, opcode_names[instr->op],
                  offset, limit);
    return offset % bytes == 0 && offset + bytes <= limit;
}

static void move_by_offsets(struct permutation *permutation)
{
    struct instr *instr = permutation->instr;
    bool is_scatter = instr->op == OP_VSCATTER;
    struct operand *table = is_scatter ? &instr->to : &instr->from[0];
    uint32_t size = permutation->size, group_size = instr->op == OP_VGATHER_BLOCKS ? MEM_BEAT / size : 1;
    uint64_t first = UINT64_MAX, end = 0;
    for (uint32_t row = 0; row < instr->vector.rows; row++) {
        for (uint32_t i = 0, offset; i < instr->vector.elements; i++) {
            if (!vector_is_active(instr, i))
                continue;
            nw_store_read(permutation->store, vector_compute_address(instr, 2, row, i / group_size * 4), &offset,
                          sizeof(offset));
            if (!check_offset(instr, (row * instr->vector.elements + i) / group_size, offset, group_size * size,
                              table->bytes))
                return;
            uint64_t byte = offset + i % group_size * size,
                     linear = vector_compute_address(instr, is_scatter, row, i * size);
            move_element(permutation, is_scatter ? table->address + byte : linear,
                         is_scatter ? linear : table->address + byte);
            first = nw_min(first, byte);
            end = nw_max(end, byte + size);
        }
    }
    narrow_operand(table, first, end);
}

static void compact_elements(struct permutation *permutation)
{
    struct instr *instr = permutation->instr;
    struct vector_status *status = instr->vector.status;
    uint32_t size = permutation->size, count = 0;
    uint8_t bits = vector_get_pattern_bits(instr);
    for (uint32_t row = 0; row < instr->vector.rows; row++) {
        for (uint32_t i = 0; i < instr->vector.elements; i++) {
            if (instr->op == OP_VGATHER_MASK && i % 8 == 0)
                nw_store_read(permutation->store, vector_compute_address(instr, 2, row, i / 8), &bits, 1);
            if (!(bits >> i % 8 & 1) || !vector_is_active(instr, i))
                continue;
            if ((uint64_t)(count + 1) * size > instr->to.bytes) {
                nw_report(status->sim, NW_OUT_OF_BOUNDS, instr->site, 0,
                          "%s selects more than the %u elements that its destination holds", opcode_names[instr->op],
                          count);
                return;
            }
            move_element(permutation, instr->to.address + (uint64_t)count++ * size,
                         vector_compute_address(instr, 1, row, i * size));
        }
    }
    narrow_operand(&instr->to, 0, (uint64_t)count * size);
    status->selected_count = count;
    status->pending_count--;
}

/* A NaN sorts before every number. */
static bool has_higher_score(enum dtype dtype, const uint8_t *record, const uint8_t *other)
{
    union element a, b;
    dtype_load(dtype, record, &a, 1);
    dtype_load(dtype, other, &b, 1);
    return a.real > b.real || (isnan(a.real) && !isnan(b.real));
}

/* An insertion sort, so equal scores keep their order. */
static void sort_records(struct permutation *permutation)
{
    const struct instr *instr = permutation->instr;
    uint32_t size = dtype_get_bytes(instr->vector.dtype);
    for (uint32_t row = 0; row < instr->vector.rows; row++) {
        for (uint32_t i = 0; i < instr->vector.elements; i++) {
            uint8_t record[RECORD_BYTES] = {};
            nw_store_read(permutation->store, vector_compute_address(instr, 1, row, i * size), record, size);
            nw_store_read(permutation->store, vector_compute_address(instr, 2, row, i * 4), record + 4, 4);
            nw_push(&permutation->writes,
                    (struct pending_write){.address = vector_compute_address(instr, 0, row, i * RECORD_BYTES)});
            struct pending_write *write = &permutation->writes.at[permutation->writes.count - 1];
            for (uint32_t j = i % SORT_RECORDS; j && has_higher_score(instr->vector.dtype, record, write[-1].bytes);
                 j--, write--)
                memcpy(write->bytes, write[-1].bytes, RECORD_BYTES);
            memcpy(write->bytes, record, RECORD_BYTES);
        }
    }
}

/* Of equal scores, that of the earlier queue is first. */
static void merge_queues(struct permutation *permutation, uint32_t row, uint16_t counts[4])
{
    const struct instr *instr = permutation->instr;
    const uint16_t *lengths = instr->vector.merge.lengths;
    uint64_t row_offset = (uint64_t)row * instr->vector.elements * RECORD_BYTES;
    memset(counts, 0, 4 * sizeof(*counts));
    for (uint64_t i = 0; i < instr->vector.elements; i++) {
        struct pending_write write = {.address = (uint32_t)(instr->to.address + row_offset + i * RECORD_BYTES)};
        int best = -1;
        for (int queue = 0; queue < 4; queue++) {
            uint8_t head[RECORD_BYTES];
            if (counts[queue] == lengths[queue])
                continue;
            uint64_t base = queue < 3 ? instr->from[queue].address : instr->vector.merge.last_address;
            nw_store_read(permutation->store, base + row_offset + (uint64_t)counts[queue] * RECORD_BYTES, head,
                          RECORD_BYTES);
            if (best < 0 || has_higher_score(instr->vector.dtype, head, write.bytes)) {
                best = queue;
                memcpy(write.bytes, head, RECORD_BYTES);
            }
        }
        nw_push(&permutation->writes, write);
        if (best < 0 || (++counts[best] == lengths[best] && instr->vector.merge.stops_when_exhausted))
            break;
    }
}

static void merge_records(struct permutation *permutation)
{
    struct instr *instr = permutation->instr;
    for (uint32_t row = 0; row < instr->vector.rows; row++)
        merge_queues(permutation, row, instr->vector.status->merged_counts);
    narrow_operand(&instr->to, 0, permutation->writes.count * RECORD_BYTES);
    instr->vector.status->pending_count--;
}

static void multiply_wide(struct permutation *permutation, const uint64_t results[2], uint64_t offset)
{
    const struct instr *instr = permutation->instr;
    uint32_t a, b;
    nw_store_read(permutation->store, instr->from[0].address + offset, &a, sizeof(a));
    nw_store_read(permutation->store, instr->from[1].address + offset, &b, sizeof(b));
    uint64_t product =
        instr->vector.dtype == DTYPE_I32 ? (uint64_t)((int64_t)(int32_t)a * (int32_t)b) : (uint64_t)a * b;
    for (unsigned half = 0; half < 2; half++) {
        struct pending_write write = {.address = (uint32_t)(results[half] + offset)};
        memcpy(write.bytes, &(uint32_t){(uint32_t)(product >> 32 * half)}, sizeof(uint32_t));
        nw_push(&permutation->writes, write);
    }
}

/* The call's second instruction writes both results, since the first result may replace a source. */
static void compute_product_halves(struct permutation *permutation)
{
    const struct instr *instr = permutation->instr;
    const uint64_t results[] = {instr->vector.pair.first_address, instr->to.address};
    for (uint64_t i = 0; instr->vector.pair.is_second && i < instr->vector.elements; i++)
        multiply_wide(permutation, results, i * permutation->size);
}

void vector_permute(struct instr *instr, struct nw_store *store)
{
    enum opcode op = instr->op;
    struct permutation permutation = {.instr = instr,
                                      .store = store,
                                      .size = op == OP_VSORT || op == OP_VMERGE ? RECORD_BYTES
                                                                                : dtype_get_bytes(instr->vector.dtype)};
    if (op == OP_VSORT)
        sort_records(&permutation);
    else if (op == OP_VMERGE)
        merge_records(&permutation);
    else if (op == OP_VMULL)
        compute_product_halves(&permutation);
    else if (opcode_has_fixed_moves(op))
        vector_visit_moves(instr, move_element, &permutation);
    else if (op == OP_VGATHER_MASK || op == OP_VGATHER_PATTERN)
        compact_elements(&permutation);
    else
        move_by_offsets(&permutation);
    NW_EACH (write, &permutation.writes)
        nw_store_write(store, write->address, write->bytes, permutation.size);
    free(permutation.writes.at);
}
