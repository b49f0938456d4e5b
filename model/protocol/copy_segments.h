/* The address on chip of each element of a copy with the form COPY_TILED or COPY_WINDOWS. */
#pragma once

#include "model/protocol/instr.h"

/* Consecutive elements of one row. */
struct element_run {
    uint32_t row, column, count;
};

/* The run of the iterated operand that starts at element `index` of `burst`, and has at most `limit` elements. */
static inline struct element_run locate_run(const struct copy_layout *layout, uint32_t burst, uint32_t index,
                                            uint32_t limit)
{
    if (layout->order == BURST_ROW)
        return (struct element_run){burst, index, limit};
    uint32_t width = 1U << layout->block_shift, line = index >> layout->block_shift, position = index & (width - 1);
    uint32_t count = (uint32_t)nw_min(limit, width - position);
    if (layout->order == BURST_COLUMN_BLOCK)
        return (struct element_run){line, burst * width + position, count};
    return (struct element_run){burst * FRACTAL_ROWS + line % FRACTAL_ROWS, line / FRACTAL_ROWS * width + position,
                                count};
}

/* Elements of one row that are contiguous on chip. */
struct segment {
    enum { SEGMENT_DATA, SEGMENT_PAD, SEGMENT_ZEROS } kind;
    uint32_t count;
    uint64_t bit_address;
};

static inline struct segment locate_window_segment(const struct windows *windows, uint32_t row, uint32_t column,
                                                   unsigned bits)
{
    uint32_t position = row + windows->first_row, index = column + windows->first_column;
    uint32_t full_width = 8 * FRACTAL_ROW_BYTES / bits, taps = (uint32_t)windows->kernel_height * windows->kernel_width;
    uint32_t block = index / full_width / taps;
    index -= block * full_width * taps;
    uint32_t width = (uint32_t)nw_min(full_width, windows->channels - block * full_width); /* the last may be narrow */
    uint32_t tap = index / width, channel = index % width;
    uint32_t y = position / windows->output_width * windows->stride_y +
                 tap / windows->kernel_width * windows->dilation_y - windows->pad_top;
    uint32_t x = position % windows->output_width * windows->stride_x +
                 tap % windows->kernel_width * windows->dilation_x - windows->pad_left;
    if (y >= windows->height || x >= windows->width)
        return (struct segment){SEGMENT_PAD, width - channel, 0};
    uint64_t element =
        (uint64_t)block * windows->height * windows->width * full_width + ((uint64_t)y * windows->width + x) * width;
    return (struct segment){SEGMENT_DATA, width - channel, 8 * (uint64_t)windows->origin + (element + channel) * bits};
}

static inline struct segment locate_segment(const struct instr *copy, uint32_t row, uint32_t column, unsigned bits)
{
    const struct copy_layout *layout = &copy->copy.layout;
    if (row >= layout->rows || column >= layout->columns)
        return (struct segment){SEGMENT_ZEROS, UINT32_MAX, 0};
    uint32_t width = 1U << layout->tiling.block_shift % 32;
    struct segment segment = copy->copy.form == COPY_WINDOWS
                                 ? locate_window_segment(&layout->windows, row, column, bits)
                                 : (struct segment){SEGMENT_DATA, width - (column & (width - 1)),
                                                    tiling_compute_bit_address(&layout->tiling, row, column, bits)};
    segment.count = (uint32_t)nw_min(segment.count, layout->columns - column);
    return segment;
}
