#include "model/core/dma/tiles.h"

#include <string.h>

#include "model/core/dma/quantize.h"
#include "model/protocol/copy_segments.h"

uint32_t tiles_get_local_address(const struct instr *copy, struct copy_region region)
{
    const struct copy_layout *layout = &copy->copy.layout;
    if (copy->copy.form == COPY_PADDED)
        return (uint32_t)copy->to.address + region.burst * layout->padding.stride + layout->padding.before +
               region.offset;
    struct element_run run = locate_run(layout, region.burst, region.offset * 8 / dtype_get_bits(copy->copy.dtype), 1);
    struct segment segment =
        locate_segment(copy, layout->transposes ? run.column : run.row, layout->transposes ? run.row : run.column,
                       dtype_get_bits(copy->copy.source_dtype));
    return (uint32_t)(segment.kind == SEGMENT_DATA ? segment.bit_address / 8 : copy->from[0].address);
}

/* `pattern` has `period` bytes, and `output` starts at its byte `phase`. */
static void repeat_pattern(uint8_t *output, size_t bytes, const void *pattern, size_t period, size_t phase)
{
    for (size_t i = 0; i < bytes; i++)
        output[i] = ((const uint8_t *)pattern)[(phase + i) % period];
}

static void read_segment(const struct instr *copy, struct segment segment, const struct nw_store *source,
                         uint8_t *output, size_t bytes)
{
    if (segment.kind == SEGMENT_DATA)
        nw_store_read(source, segment.bit_address / 8, output, bytes);
    else if (segment.kind == SEGMENT_PAD)
        repeat_pattern(output, bytes, &copy->copy.layout.windows.pad, sizeof(copy->copy.layout.windows.pad), 0);
    else
        memset(output, 0, bytes);
}

static void read_row(const struct instr *copy, struct element_run run, const struct nw_store *source, uint8_t *output)
{
    unsigned bits = dtype_get_bits(copy->copy.source_dtype);
    for (uint32_t done = 0; done < run.count;) {
        struct segment segment = locate_segment(copy, run.row, run.column + done, bits);
        uint32_t count = (uint32_t)nw_min(segment.count, run.count - done);
        count += bits == 4 && count % 2;
        read_segment(copy, segment, source, output + done * bits / 8, count * bits / 8);
        done += count;
    }
}

static void read_column(const struct instr *copy, struct element_run run, const struct nw_store *source,
                        uint8_t *output)
{
    unsigned bits = dtype_get_bits(copy->copy.source_dtype);
    for (uint32_t i = 0; i < run.count; i++) {
        struct segment segment = locate_segment(copy, run.column + i, run.row, bits);
        uint8_t pair;
        read_segment(copy, segment, source, bits == 4 ? &pair : output + i * bits / 8, (bits + 7) / 8);
        if (bits == 4) {
            unsigned nibble = pair >> segment.bit_address % 8 & 15;
            output[i / 2] = (uint8_t)(i % 2 ? output[i / 2] | nibble << 4 : nibble);
        }
    }
}

static bool is_result_zero(const struct instr *copy, const struct nw_store *source)
{
    const struct copy_layout *layout = &copy->copy.layout;
    uint64_t start = copy->from[0].address, end = operand_get_end(&copy->from[0]);
    if (copy->copy.form == COPY_WINDOWS)
        return !layout->windows.pad && nw_store_is_unallocated(source, start, end - start);
    /* Each instruction of a call declares only its share of the source. */
    unsigned bits = dtype_get_bits(copy->copy.source_dtype);
    start = layout->tiling.origin;
    end = tiling_compute_bit_address(&layout->tiling, layout->rows - 1, layout->columns - 1, bits) / 8 + 1;
    return nw_store_is_unallocated(source, start, end - start) && quantize_preserves_zeros(copy);
}

bool tiles_gather_region(const struct instr *copy, struct copy_region region, const struct nw_store *source,
                         uint8_t *output)
{
    const struct copy_layout *layout = &copy->copy.layout;
    if (copy->copy.form == COPY_CONSTANT) {
        if (layout->padding.value)
            repeat_pattern(output, (size_t)region.bursts * region.bytes, &layout->padding.value, sizeof(uint64_t), 0);
        return layout->padding.value;
    }
    if (is_result_zero(copy, source))
        return false;
    unsigned bits = dtype_get_bits(copy->copy.dtype);
    bool converts = copy_has_conversion(copy);
    uint32_t end = (region.offset + region.bytes) * 8 / bits, accumulators[MAX_QUANTIZED_ELEMENTS];
    for (uint32_t burst = region.burst; burst < region.burst + region.bursts; burst++) {
        for (uint32_t index = region.offset * 8 / bits; index < end;) {
            struct element_run run = locate_run(layout, burst, index, nw_min(end - index, MAX_QUANTIZED_ELEMENTS));
            (layout->transposes ? read_column : read_row)(copy, run, source, converts ? (void *)accumulators : output);
            if (converts)
                quantize_elements(copy, output, accumulators, run.count, layout->transposes ? run.row : run.column,
                                  !layout->transposes);
            output += run.count * bits / 8;
            index += run.count;
        }
    }
    return true;
}

/* Responses arrive in order, so the burst's first element is in place. */
static void pad_burst(const struct instr *copy, uint32_t burst, struct nw_store *destination)
{
    const struct padding *padding = &copy->copy.layout.padding;
    bool is_compact = copy->to.bursts < copy->from[0].bursts;
    if (is_compact && burst + 1 < copy->from[0].bursts)
        return;
    uint64_t start = copy->to.address + (uint64_t)burst * padding->stride, bytes = copy->from[0].bytes;
    uint64_t data_end = start + padding->before + bytes, end = (is_compact ? copy->to.address : start) + copy->to.bytes;
    uint64_t value = padding->value, period = nw_min(dtype_get_bytes(copy->copy.dtype), bytes);
    if (!padding->has_value)
        nw_store_read(destination, start + padding->before, &value, period);
    uint8_t pad[2 * MEM_BEAT];
    repeat_pattern(pad, padding->before, &value, period, 0);
    nw_store_write(destination, start, pad, padding->before);
    repeat_pattern(pad, end - data_end, &value, period, bytes);
    nw_store_write(destination, data_end, pad, end - data_end);
}

void tiles_scatter_region(const struct instr *copy, struct copy_region region, const uint8_t *input,
                          struct nw_store *destination)
{
    const struct copy_layout *layout = &copy->copy.layout;
    if (copy->copy.form == COPY_PADDED) {
        nw_store_write(destination, tiles_get_local_address(copy, region), input, region.bytes);
        if (region.offset + region.bytes == copy->from[0].bytes)
            pad_burst(copy, region.burst, destination);
        return;
    }
    if (!input && nw_store_is_unallocated(destination, copy->to.address, operand_get_end(&copy->to) - copy->to.address))
        return;
    size_t size = dtype_get_bytes(copy->copy.dtype), tail = -layout->columns & ((1U << layout->tiling.block_shift) - 1);
    for (uint32_t done = 0, total = region.bytes / size; done < total;) {
        uint32_t index = region.offset / size + done;
        uint32_t row = layout->transposes ? index : region.burst, column = layout->transposes ? region.burst : index;
        struct segment segment = locate_segment(copy, row, column, 8 * size);
        uint32_t count = layout->transposes ? 1 : (uint32_t)nw_min(segment.count, total - done);
        nw_store_write(destination, segment.bit_address / 8, input ? input + done * size : nullptr, count * size);
        if (column + count == layout->columns && tail)
            nw_store_write(destination, segment.bit_address / 8 + count * size, nullptr, tail * size);
        done += count;
    }
}
