// The work that a Matmul object gives a cube core, whether its own or through a message.
#pragma once

#include "npuwave/matmul/config.h"
#include "npuwave/sync.h"

NW_BEGIN_API
namespace nw::matmul
{

// A Matmul's template arguments.
template <typename InA, typename InB, typename InC, typename InBias, const auto &in_config, typename InCallbacks,
          policy_kind in_policy>
struct traits {
    using A = InA;
    using B = InB;
    using C = InC;
    using Bias = InBias;
    using Callbacks = InCallbacks;
    using Accumulator = typename AscendC::GetMmDstType<typename A::T>::Type;
    static constexpr MatmulApiStaticTiling tiling = make_static_tiling(in_config);
    static constexpr MatmulConfig config = tiling.cfg;
    static constexpr bool loads_steps = config.doMultiDataLoad || config.doSpecialMDL;
    static constexpr bool is_batched = A::layout != LayoutMode::NONE;
    // Both vector cores then ask for the same product, and each gets half of a result in UB.
    static constexpr bool is_paired = A::ibShare && B::ibShare;
    static constexpr policy_kind policy = in_policy;
    static constexpr bool may_quantize = is_3510 || !std::is_same_v<typename C::T, Accumulator>;

    static_assert(!config.intraBlockPartSum, "intraBlockPartSum is not supported on this chip");
    static_assert(!config.isCO1Shared, "isCO1Shared is not modelled");
};

inline constexpr int32_t MAX_L1_SLOTS = 60;

// One or two buffers, used in turn.
struct buffer_pair {
    int32_t offset, spacing; // the latter is 0 for a single buffer
};

// How an operand is buffered. A panel is what one copy brings to L1: one base block along M or N, by several along K.
struct operand_layout {
    int32_t base;                       // along M or N
    int32_t step;                       // the blocks along M or N that L1 should keep
    int32_t panel_blocks, scale_blocks; // along K
    int32_t slot_count, slot_bytes;     // of panels
    buffer_pair slots;                  // the even slots, and the odd
    buffer_pair scales;                 // in L1
    int32_t l0_spacing;
};

struct buffer_layout {
    operand_layout a, b;
    int32_t base_depth;
    buffer_pair bias, quantization; // in L1; the offset is negative if there is no room
    int32_t bias_table_spacing, accumulator_spacing;
    uint32_t identifier; // of this layout, among those of the core
};

struct matrix {
    nw_address address;
    int32_t stride; // the elements of a row, or in NZ the rows of a block
    bool is_k_inner;
    AscendC::CacheMode cache_mode = AscendC::CacheMode::CACHE_MODE_NORMAL;
};

struct operand_source {
    matrix values, scales;
    uint64_t constant; // the bits of every element, if there is no address
};

// The offset of a matrix in a batch.
struct batch_stride {
    int32_t repeat_count; // consecutive products that use one matrix
    int32_t period;       // in matrices
    int64_t bytes, period_bytes;

    int64_t get_offset(int32_t product) const
    {
        uint32_t index = uint32_t(product) / uint32_t(repeat_count);
        return index / uint32_t(period) * period_bytes + index % uint32_t(period) * bytes;
    }
};

struct batch_shape {
    int32_t product_count;
    batch_stride a, b, c, bias;
};

// A tile of C, in base blocks. `k` moves only with isPartialOutput.
struct cursor {
    int32_t m, n, k;
    int32_t group_start; // of the stepN columns, or the stepM rows, that are being traversed
};

struct request {
    buffer_layout layout;
    operand_source a, b;
    nw_address bias, quantization_table;
    nw_option quantization;
    nw_address c;
    space c_memory;
    int32_t c_stride; // as in `matrix`; 0 if the tiles are written one after another
    AscendC::CacheMode c_cache_mode;
    nw_address accumulator; // the program's own, or 0
    int32_t m, n, k;
    int32_t m_blocks, n_blocks, k_blocks;
    uint32_t generation; // the contents of L1 from another are stale
    cursor tile;
    bool is_table_in_l1, is_n_first, computes, accumulates, stores, runs_to_end;
    uint8_t atomic, sub;
    hf32_mode hf32;
    int32_t reply_period; // in tiles; 0 for no reply
    uint64_t user_info, user_data;
    batch_shape batch;
};

template <typename Traits> bool advance(const request &work, cursor &tile)
{
    if (Traits::config.isPartialOutput && ++tile.k < work.k_blocks)
        return true;
    tile.k = 0;
    int32_t outer = work.is_n_first ? tile.n : tile.m, inner = (work.is_n_first ? tile.m : tile.n) + 1;
    int32_t inner_count = work.is_n_first ? work.m_blocks : work.n_blocks;
    int32_t group_end =
        get_min(tile.group_start + (work.is_n_first ? work.layout.a.step : work.layout.b.step), inner_count);
    if (inner == group_end) {
        if (++outer == (work.is_n_first ? work.n_blocks : work.m_blocks)) {
            outer = 0;
            tile.group_start = group_end;
        }
        inner = tile.group_start;
    }
    tile.m = work.is_n_first ? inner : outer;
    tile.n = work.is_n_first ? outer : inner;
    return inner < inner_count;
}

template <typename Traits> int32_t count_tiles(const request &work)
{
    return work.m_blocks * work.n_blocks * (Traits::config.isPartialOutput ? work.k_blocks : 1);
}

template <typename Traits> bool is_skipped(cursor tile)
{
    return Traits::policy == policy_kind::UPPER_TRIANGLE
               ? tile.m > tile.n
               : Traits::policy == policy_kind::LOWER_TRIANGLE && tile.m < tile.n;
}

// Rows and columns of C, in elements.
struct region {
    int32_t first_row, first_column, rows, columns;
};

inline region get_region(const request &work, cursor tile)
{
    int32_t row = tile.m * work.layout.a.base, column = tile.n * work.layout.b.base;
    return {row, column, get_min(work.layout.a.base, work.m - row), get_min(work.layout.b.base, work.n - column)};
}

// The bytes of a region of C in its destination.
struct extent {
    int64_t offset, stride, burst_bytes;
    int32_t bursts;
};

// With a `stride` of 0, the region is packed.
template <typename Traits> extent get_extent(region part, int32_t stride)
{
    constexpr int64_t size = sizeof(typename Traits::C::T);
    constexpr CubeFormat format = Traits::C::format;
    if (!stride)
        part.first_row = part.first_column = 0;
    if constexpr (format == CubeFormat::NZ) {
        constexpr int32_t width =
            size == 1 || Traits::config.isEnableChannelSplit ? DATA_BLOCK_BYTES / size : FRACTAL_ROWS;
        int64_t rows = round_up(stride ? stride : part.rows, FRACTAL_ROWS);
        return {(part.first_column / width * rows + part.first_row) * width * size, rows * width * size,
                part.rows * width * size, divide_up(part.columns, width)};
    } else if constexpr (format == CubeFormat::COLUMN_MAJOR) {
        int64_t rows = stride ? stride : part.rows;
        return {(part.first_column * rows + part.first_row) * size, rows * size, part.rows * size, part.columns};
    } else {
        constexpr int32_t multiple = format == CubeFormat::ND_ALIGN ? DATA_BLOCK_BYTES / size : 1;
        int64_t columns = round_up(stride ? stride : part.columns, multiple);
        return {(part.first_row * columns + part.first_column) * size, columns * size,
                round_up(part.columns, multiple) * size, part.rows};
    }
}

inline void check_condition(bool is_true, const char *message)
{
    if (!is_true) {
        enter_call();
        nw_asc_fail_assertion(message);
    }
}

} // namespace nw::matmul
NW_END_API
