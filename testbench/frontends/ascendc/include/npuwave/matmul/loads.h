// The copies that bring an operand of Matmul from GM to L1, and from there to L0A or L0B.
#pragma once

#include "npuwave/matmul/request.h"

NW_BEGIN_API
namespace nw::matmul
{

inline constexpr int64_t MAX_GM_STRIDE = UINT16_MAX; // in elements for ND, and in blocks of 32 B for NZ on the 910B

// The 910B takes an A of one row for a plain vector, so that is multiplied as two.
template <bool is_a> inline constexpr int32_t min_rows = is_a && !is_3510 ? 2 : 1;

// Part of A or B, in elements. Its rows are those of A, or the columns of B.
struct block {
    int32_t first_row, rows, first_k, depth;
};

// An NZ matrix in L1.
struct l1_matrix {
    nw_address address;
    int32_t pitch;              // the rows of each block
    int32_t first_row, first_k; // of the operand, at its origin
};

inline void issue_cube_copy(opcode op, const nw_matrix_copy &copy)
{
    issue(CUBE_CORE, nw_issue_matrix_copy, op, &copy);
}

inline void copy_bursts(nw_address dst, int64_t dst_stride, nw_address src, int64_t src_stride, int64_t bytes,
                        int32_t bursts, nw_option hint = {})
{
    int32_t step = is_3510 || src_stride - bytes <= MAX_GM_STRIDE * DATA_BLOCK_BYTES ? bursts : 1;
    for (int32_t first = 0; first < bursts; first += step) {
        nw_copy copy{.dst = dst + first * dst_stride,
                     .src = src + first * src_stride,
                     .bytes = bytes,
                     .bursts = make_option(step),
                     .src_stride = make_option(src_stride),
                     .dst_stride = make_option(dst_stride),
                     .hint = hint};
        issue(CUBE_CORE, nw_issue_copy, OP_COPY, &copy);
    }
}

inline void fill_l1(nw_address dst, int64_t bytes, int32_t bursts, int64_t stride, dtype type = DTYPE_U16,
                    uint64_t bits = 0)
{
    nw_constant_fill fill{dst, bytes, make_option(bursts), make_option(stride), type, bits};
    issue(CUBE_CORE, nw_issue_constant_fill, &fill);
}

// The K that the cube multiplies.
template <typename Type> constexpr int32_t pad_depth(int32_t depth)
{
    return has_scales<Type> ? round_up(depth, SCALE_PAIR_DEPTH) : depth;
}

template <typename Type> int32_t get_panel_pitch(block part, bool is_k_inner)
{
    return is_k_inner ? round_up(part.rows, FRACTAL_ROWS)
                      : round_up(pad_depth<Type>(part.depth), square_side<typename Type::T>);
}

template <typename Type, bool is_a, bool allows_long_rows>
void load_panel(l1_matrix panel, const operand_source &source, block part)
{
    using T = typename Type::T;
    constexpr int32_t width = fractal_width<T>;
    const matrix &from = source.values;
    int32_t rows = from.is_k_inner ? part.rows : part.depth, columns = from.is_k_inner ? part.depth : part.rows;
    int64_t row = from.is_k_inner ? part.first_row : part.first_k;
    int64_t column = from.is_k_inner ? part.first_k : part.first_row;
    int32_t blocks = divide_up(columns, width);
    int64_t block_bytes = panel.pitch * DATA_BLOCK_BYTES;
    // Zeros complete what the cube reads: the K of MX, the squares that the 910B transposes, and its second row of A.
    int32_t read_rows = from.is_k_inner              ? get_max(rows, min_rows<is_a>)
                        : !is_3510 && sizeof(T) == 1 ? panel.pitch
                                                     : pad_depth<Type>(rows);
    if (read_rows > rows)
        fill_l1(panel.address + rows * DATA_BLOCK_BYTES, (read_rows - rows) * DATA_BLOCK_BYTES, blocks, block_bytes);
    if (has_scales<Type> && from.is_k_inner && blocks * width < pad_depth<Type>(columns))
        fill_l1(panel.address + blocks * block_bytes, block_bytes, 1, 0);
    if constexpr (sizeof(T) > 1)
        if (!from.address)
            return fill_l1(panel.address, rows * DATA_BLOCK_BYTES, blocks, block_bytes, dtype_of<T>, source.constant);
    if constexpr (Type::format == CubeFormat::NZ) {
        int64_t stride = round_up(from.stride, FRACTAL_ROWS) * DATA_BLOCK_BYTES;
        copy_bursts(panel.address, block_bytes, from.address + column / width * stride + row * DATA_BLOCK_BYTES, stride,
                    rows * DATA_BLOCK_BYTES, blocks, get_hint(from.cache_mode));
    } else {
        int32_t step = allows_long_rows && from.stride > MAX_GM_STRIDE ? 1 : rows, first = 0;
        do
            issue_cube_copy(OP_ND_TO_NZ, {.dst = panel.address + first * DATA_BLOCK_BYTES,
                                          .src = from.address + get_bytes<T>((row + first) * from.stride + column),
                                          .rows = step,
                                          .columns = columns,
                                          .dtype = dtype_of<T>,
                                          .src_stride = make_option(get_bytes<T>(from.stride)),
                                          .dst_stride = make_option(block_bytes),
                                          .hint = get_hint(from.cache_mode)});
        while (allows_long_rows && (first += step) < rows);
    }
}

// In L1, each 16 rows have their pairs of scales for all of K together. A pair is moved as one element, and the strides
// of `from` count pairs.
template <typename Type> void load_scale_panel(l1_matrix panel, const matrix &from, block part)
{
    constexpr int64_t pair_bytes = 2;
    int64_t first_pair = part.first_k / SCALE_PAIR_DEPTH, pairs = divide_up(part.depth, SCALE_PAIR_DEPTH);
    int64_t band_bytes = panel.pitch * DATA_BLOCK_BYTES;
    if constexpr (Type::scaleFormat == CubeFormat::NZ) {
        int64_t stride = from.stride * DATA_BLOCK_BYTES;
        copy_bursts(panel.address, band_bytes,
                    from.address + part.first_row / FRACTAL_ROWS * stride + first_pair * DATA_BLOCK_BYTES, stride,
                    pairs * DATA_BLOCK_BYTES, divide_up(part.rows, FRACTAL_ROWS), get_hint(from.cache_mode));
    } else {
        int64_t first = from.is_k_inner ? int64_t(part.first_row) * from.stride + first_pair
                                        : first_pair * from.stride + part.first_row;
        issue_cube_copy(OP_ND_TO_NZ, {.dst = panel.address,
                                      .src = from.address + first * pair_bytes,
                                      .rows = pairs,
                                      .columns = part.rows,
                                      .dtype = DTYPE_F16,
                                      .src_stride = make_option(from.stride * pair_bytes),
                                      .dst_stride = make_option(band_bytes),
                                      .hint = get_hint(from.cache_mode),
                                      .transpose = from.is_k_inner});
    }
}

inline void load_scales(nw_address dst, l1_matrix panel, block part)
{
    int64_t band_bytes = panel.pitch * DATA_BLOCK_BYTES;
    issue_cube_copy(OP_LOAD_SCALES,
                    {.dst = dst,
                     .src = panel.address + (part.first_row - panel.first_row) / FRACTAL_ROWS * band_bytes +
                            (part.first_k - panel.first_k) / SCALE_PAIR_DEPTH * DATA_BLOCK_BYTES,
                     .rows = part.rows,
                     .columns = part.depth,
                     .dtype = DTYPE_E8M0,
                     .src_stride = make_option(band_bytes)});
}

// The 910B transposes elements of 8 and 4 bits in squares, a row of them at a time.
template <typename T, bool is_a> void load_squares(nw_address dst, nw_address src, int32_t pitch, block part)
{
    constexpr int32_t side = square_side<T>, fractals = side / FRACTAL_ROWS;
    int32_t squares = divide_up(part.rows, side), k_squares = divide_up(part.depth, side);
    int64_t fractal_stride = (is_a ? k_squares : 1) * FRACTAL_BYTES;
    for (int32_t index = 0; index < k_squares; index++) {
        nw_square_load load{.dst = dst + index * (is_a ? 1 : squares * fractals) * FRACTAL_BYTES,
                            .src = src + index * fractals * FRACTAL_BYTES,
                            .squares = squares,
                            .dtype = dtype_of<T>,
                            .src_stride = make_option(pitch * DATA_BLOCK_BYTES),
                            .dst_stride = make_option(fractals * fractal_stride),
                            .dst_fractal_stride = make_option(fractal_stride)};
        issue(CUBE_CORE, nw_issue_square_load, &load);
    }
}

// The M or N of an mmad whose operand has `rows`. A transposed NZ operand has whole squares.
template <typename T, bool is_a> int32_t pad_rows(int32_t rows, bool is_k_inner)
{
    if (square_side<T> > FRACTAL_ROWS && (is_3510 || !is_a) && !is_k_inner)
        rows = get_max(rows, round_up(rows, square_side<T>) - FRACTAL_ROWS + 1);
    return get_max(rows, min_rows<is_a>);
}

template <typename T, bool is_a> void load_l0(nw_address dst, l1_matrix from, block part, bool is_k_inner)
{
    constexpr int32_t width = fractal_width<T>;
    uint32_t row = part.first_row - from.first_row, k = part.first_k - from.first_k;
    nw_address src =
        from.address + int64_t((is_k_inner ? k : row) / width * from.pitch + (is_k_inner ? row : k)) * DATA_BLOCK_BYTES;
    int32_t rows = is_k_inner ? part.rows : part.depth, columns = is_k_inner ? part.depth : part.rows;
    if (is_3510 || (!is_a && is_k_inner)) {
        issue_cube_copy(OP_LOAD_2D, {.dst = dst,
                                     .src = src,
                                     .rows = is_k_inner ? rows : round_up(rows, square_side<T>),
                                     .columns = is_k_inner ? columns : round_up(columns, square_side<T>),
                                     .dtype = dtype_of<T>,
                                     .src_stride = make_option(from.pitch * DATA_BLOCK_BYTES),
                                     .transpose = !is_k_inner});
    } else if (sizeof(T) == 1 && !is_k_inner) {
        load_squares<T, is_a>(dst, src, from.pitch, part);
    } else {
        columns = round_up(columns, width);
        nw_window_load load{dst,
                            src,
                            dtype_of<T>,
                            1,
                            from.pitch,
                            columns,
                            1,
                            1,
                            1,
                            1,
                            1,
                            1,
                            .rows = rows,
                            .columns = columns,
                            .transpose = !is_k_inner};
        issue(CUBE_CORE, nw_issue_window_load, &load);
    }
}

} // namespace nw::matmul
NW_END_API
