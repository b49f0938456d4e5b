/* The loads from L1 that transpose squares of fractals, or expand the windows of a convolution. */
#include "testbench/runtime/fractal_copies.h"

static bool decode_load(struct nw_runtime *runtime, enum opcode op, const nw_address addresses[2], enum dtype dtype,
                        struct buffer_address *dst, struct buffer_address *src)
{
    return check_dtype(runtime, dtype) && decode_address(runtime, addresses[0], dst) &&
           decode_address_in(runtime, addresses[1], SPACE_L1, op, src) &&
           check_memory(runtime, op, "dst", *dst, 1U << SPACE_L0A | 1U << SPACE_L0B, "L0A or L0B");
}

/* Squares of fractals on one side of a load. */
struct squares {
    struct buffer_address address;
    int64_t stride, fractal_stride;
};

static struct copy_side get_fractal_of_each(struct squares squares, uint32_t fractal, uint32_t square_count)
{
    return (struct copy_side){
        offset_address(squares.address, fractal * squares.fractal_stride),
        make_bursts(square_count, FRACTAL_BYTES, square_count > 1 ? (uint64_t)squares.stride : 0)};
}

/* Writes one fractal of every square. It reads part of every source fractal and declares one, so the operands of all
 * the call's instructions together are exact. */
static bool issue_square_fractal(struct nw_core *core, enum dtype dtype, struct squares dst, struct squares src,
                                 uint32_t count, uint32_t fractal)
{
    struct instr instr = make_fractal_copy(OP_LOAD_TRANSPOSED, dtype);
    if (!resolve_sides(core->runtime, get_fractal_of_each(dst, fractal, count),
                       get_fractal_of_each(src, fractal, count), &instr))
        return false;
    uint32_t origin = (uint32_t)get_physical_address(src.address), width = get_fractal_width(dtype);
    uint32_t stride = (uint32_t)instr.from[0].stride, fractal_stride = (uint32_t)src.fractal_stride;
    uint8_t shift = (uint8_t)nw_find_highest_bit(width), side_shift = (uint8_t)nw_find_highest_bit(FRACTAL_ROWS);
    instr.copy.form = COPY_TILED;
    instr.copy.transpose = true;
    /* The squares' shares are stacked if a square's fractals lie side by side, and side by side otherwise. */
    if (width < FRACTAL_ROWS)
        instr.copy.layout = (struct copy_layout){count * width,
                                                 FRACTAL_ROWS,
                                                 BURST_COLUMN_BLOCK,
                                                 shift,
                                                 true,
                                                 .tiling = {origin + fractal * width * FRACTAL_ROW_BYTES,
                                                            FRACTAL_ROW_BYTES, stride, fractal_stride, shift, shift}};
    else
        instr.copy.layout = (struct copy_layout){width,
                                                 count * FRACTAL_ROWS,
                                                 BURST_ROW_BAND,
                                                 shift,
                                                 true,
                                                 .tiling = {origin + fractal * FRACTAL_BYTES / width, FRACTAL_ROW_BYTES,
                                                            fractal_stride, stride, side_shift, side_shift}};
    return !issue_instruction(core, &instr);
}

enum nw_status nw_issue_square_load(struct nw_core *core, nw_site site, const struct nw_square_load *load)
{
    struct nw_runtime *runtime = core->runtime;
    struct squares dst, src;
    if (!begin_instruction(core, site, OP_LOAD_TRANSPOSED) ||
        !decode_load(runtime, OP_LOAD_TRANSPOSED, (nw_address[]){load->dst, load->src}, load->dtype, &dst.address,
                     &src.address) ||
        !check_range(runtime, "squares", load->squares, 0, UINT16_MAX) ||
        !check_option(runtime, "src_stride", load->src_stride, -INT32_MAX, INT32_MAX) ||
        !check_option(runtime, "dst_stride", load->dst_stride, 0, INT32_MAX) ||
        !check_option(runtime, "src_fractal_stride", load->src_fractal_stride, 0, INT32_MAX) ||
        !check_option(runtime, "dst_fractal_stride", load->dst_fractal_stride, 0, INT32_MAX) ||
        !require_form(runtime, OP_LOAD_TRANSPOSED, dst.address.buffer->space == SPACE_L0A ? "to L0A" : "to L0B",
                      load->dtype, load->dtype) ||
        !check_field(runtime, OP_LOAD_TRANSPOSED, "squares", "squares", (uint64_t)load->squares))
        return runtime->status;
    uint32_t width = get_fractal_width(load->dtype);
    uint32_t fractal_count = width < FRACTAL_ROWS ? FRACTAL_ROWS / width : width / FRACTAL_ROWS;
    dst.stride = (int64_t)get_option(load->dst_stride, (uint64_t)fractal_count * FRACTAL_BYTES);
    src.stride = (int64_t)get_option(load->src_stride, (uint64_t)fractal_count * FRACTAL_BYTES);
    dst.fractal_stride = (int64_t)get_option(load->dst_fractal_stride, FRACTAL_BYTES);
    src.fractal_stride = (int64_t)get_option(load->src_fractal_stride, FRACTAL_BYTES);
    uint32_t step = src.stride < 0 ? 1 : (uint32_t)load->squares; /* an operand's stride cannot be negative */
    for (uint32_t first = 0; first < load->squares; first += step) {
        for (uint32_t fractal = 0; fractal < fractal_count; fractal++)
            if (!issue_square_fractal(core, load->dtype, dst, src, step, fractal))
                return runtime->status;
        dst.address.offset += dst.stride;
        src.address.offset += src.stride;
    }
    return runtime->status;
}

static bool check_window_ranges(struct nw_runtime *runtime, const struct nw_window_load *load)
{
    const struct {
        const char *name;
        int64_t value, max;
    } fields[] = {
        {"height", load->height, 32767},
        {"width", load->width, 32767},
        {"channels", load->channels, 65535},
        {"kernel_height", load->kernel_height, 511},
        {"kernel_width", load->kernel_width, 511},
        {"stride_y", load->stride_y, 63},
        {"stride_x", load->stride_x, 63},
        {"dilation_y", load->dilation_y, 255},
        {"dilation_x", load->dilation_x, 255},
        {"pad_left", load->pad_left, 255},
        {"pad_right", load->pad_right, 255},
        {"pad_top", load->pad_top, 255},
        {"pad_bottom", load->pad_bottom, 255},
        {"first_row", load->first_row, 32767},
        {"first_column", load->first_column, 65535},
        {"rows", load->rows, 65535},
        {"columns", load->columns, 65535},
    };
    for (size_t i = 0; i < NW_LENGTH(fields); i++)
        if (!check_range(runtime, fields[i].name, fields[i].value, 0, fields[i].max))
            return false;
    return check_option(runtime, "dst_stride", load->dst_stride, 0, INT32_MAX);
}

static int64_t count_positions(int64_t padded_size, int64_t kernel_size, int64_t dilation, int64_t stride)
{
    int64_t slack = padded_size - ((kernel_size - 1) * dilation + 1);
    return slack < 0 ? 0 : slack / (stride ? stride : 1) + 1;
}

/* Fills in all but the destination's order and the origin. */
static bool resolve_windows(struct nw_runtime *runtime, const struct nw_window_load *load, struct copy_layout *layout)
{
    int64_t output_height = count_positions(load->height + load->pad_top + load->pad_bottom, load->kernel_height,
                                            load->dilation_y, load->stride_y);
    int64_t output_width = count_positions(load->width + load->pad_left + load->pad_right, load->kernel_width,
                                           load->dilation_x, load->stride_x);
    int64_t rows = output_height * output_width, columns = load->kernel_height * load->kernel_width * load->channels;
    int64_t width = get_fractal_width(load->dtype), tail = load->channels % width;
    if (load->first_row >= rows || load->first_column >= columns)
        return fail_illegal(runtime, "load_3d starts outside its im2col matrix of %" PRId64 " by %" PRId64, rows,
                            columns);
    if (load->first_column % width)
        return fail_with_finding(runtime, NW_MISALIGNED, "first_column must be a multiple of %" PRId64, width);
    if (tail % 4 || tail & (tail - 1))
        return fail_illegal(
            runtime, "channels is %" PRId64 ", but its remainder by %" PRId64 " must be 0, or a power of two from 4",
            load->channels, width);
    layout->rows = (uint32_t)nw_min((uint64_t)load->rows, (uint64_t)(rows - load->first_row));
    layout->columns = (uint32_t)nw_min((uint64_t)load->columns, (uint64_t)(columns - load->first_column));
    layout->windows = (struct windows){0,
                                       (uint32_t)repeat_element(load->dtype, load->pad),
                                       (uint16_t)load->height,
                                       (uint16_t)load->width,
                                       (uint16_t)load->channels,
                                       (uint16_t)output_width,
                                       (uint16_t)load->kernel_height,
                                       (uint16_t)load->kernel_width,
                                       (uint16_t)load->first_row,
                                       (uint16_t)load->first_column,
                                       (uint8_t)load->stride_y,
                                       (uint8_t)load->stride_x,
                                       (uint8_t)load->dilation_y,
                                       (uint8_t)load->dilation_x,
                                       (uint8_t)load->pad_top,
                                       (uint8_t)load->pad_left};
    return true;
}

static uint64_t clamp_map_row(const struct windows *windows, uint64_t padded_row)
{
    return nw_min(nw_max(padded_row, windows->pad_top) - windows->pad_top, windows->height - 1U);
}

/* In each block of channels that is read: the pixels of a pointwise load, or else the rows that its windows span. */
static struct copy_side get_window_source(const struct copy_layout *layout, enum dtype dtype, struct buffer_address map)
{
    const struct windows *windows = &layout->windows;
    uint64_t width = get_fractal_width(dtype), taps = (uint64_t)windows->kernel_height * windows->kernel_width;
    uint64_t first = windows->first_row, end = first + layout->rows,
             pixels = (uint64_t)windows->height * windows->width;
    if (taps > 1 || windows->output_width != windows->width || windows->stride_x != 1 || windows->stride_y != 1 ||
        windows->pad_top || end > pixels) {
        uint64_t bottom = (end - 1) / windows->output_width * windows->stride_y +
                          (uint64_t)(windows->kernel_height - 1) * windows->dilation_y;
        first = clamp_map_row(windows, first / windows->output_width * windows->stride_y) * windows->width;
        end = (clamp_map_row(windows, bottom) + 1) * windows->width;
    }
    uint64_t block_bytes = pixels * FRACTAL_ROW_BYTES, first_block = windows->first_column / width / taps;
    uint64_t block_end = (windows->first_column + layout->columns - 1) / width / taps + 1;
    map.offset += (int64_t)(first_block * block_bytes);
    if (block_end * width > windows->channels) /* the last block has narrower pixels */
        return (struct copy_side){
            map, make_single_burst(dtype_compute_size(dtype, pixels * (windows->channels - first_block * width)))};
    return (struct copy_side){offset_address(map, (int64_t)(first * FRACTAL_ROW_BYTES)),
                              make_bursts(block_end - first_block, (end - first) * FRACTAL_ROW_BYTES, block_bytes)};
}

static struct operand get_window_destination(const struct nw_window_load *load, const struct copy_layout *layout)
{
    uint64_t rows = (uint64_t)(layout->transposes ? load->columns : load->rows);
    uint64_t columns = layout->transposes ? (uint64_t)load->rows : (uint64_t)load->columns;
    bool is_zz = layout->order == BURST_ROW_BAND;
    if (is_zz && layout->transposes)
        columns = nw_round_up(columns, FRACTAL_ROWS);
    uint64_t bands = nw_div_ceil(rows, FRACTAL_ROWS), blocks = nw_div_ceil(columns, get_fractal_width(load->dtype));
    uint64_t bytes = (is_zz ? blocks : bands) * FRACTAL_BYTES;
    return make_bursts(is_zz ? bands : blocks, bytes, get_option(load->dst_stride, bytes));
}

/* Published: a fractal takes 2 cycles at 256 B a cycle, times a stride of 2, 4 or 8, plus 1 for each row of the output
 * if it spans several, and at most 16. Other strides take 16. */
static uint8_t count_extra_window_cycles(const struct copy_layout *layout)
{
    constexpr uint64_t base_cycles = 2;
    constexpr uint64_t max_cycles = 16;
    uint64_t stride = nw_max(layout->windows.stride_x, 1);
    uint64_t output_rows = nw_div_ceil(nw_min(layout->rows, FRACTAL_ROWS), layout->windows.output_width);
    uint64_t cycles = stride & (stride - 1) ? max_cycles : base_cycles * stride + (output_rows > 1 ? output_rows : 0);
    return (uint8_t)(nw_min(cycles, max_cycles) - base_cycles);
}

enum nw_status nw_issue_window_load(struct nw_core *core, nw_site site, const struct nw_window_load *load)
{
    struct nw_runtime *runtime = core->runtime;
    struct buffer_address dst, src;
    struct instr instr = make_fractal_copy(OP_LOAD_3D, load->dtype);
    struct copy_layout *layout = &instr.copy.layout;
    if (!begin_instruction(core, site, OP_LOAD_3D) ||
        !decode_load(runtime, OP_LOAD_3D, (nw_address[]){load->dst, load->src}, load->dtype, &dst, &src) ||
        !check_window_ranges(runtime, load))
        return runtime->status;
    bool is_b = dst.buffer->space == SPACE_L0B;
    layout->transposes = is_b || load->transpose;
    layout->order = is_b ? BURST_COLUMN_BLOCK : get_a_order(runtime);
    layout->block_shift = (uint8_t)nw_find_highest_bit(get_fractal_width(load->dtype));
    if (!require_form(runtime, OP_LOAD_3D, layout->transposes ? "transposed" : nullptr, load->dtype, load->dtype) ||
        !(load->height && load->width && load->channels && load->kernel_height && load->kernel_width && load->rows &&
          load->columns) ||
        !resolve_windows(runtime, load, layout) ||
        !resolve_sides(runtime, (struct copy_side){dst, get_window_destination(load, layout)},
                       get_window_source(layout, load->dtype, src), &instr))
        return runtime->status;
    layout->windows.origin = (uint32_t)get_physical_address(src);
    instr.copy.form = COPY_WINDOWS;
    instr.copy.extra_fractal_cycles = count_extra_window_cycles(layout);
    return issue_instruction(core, &instr);
}
