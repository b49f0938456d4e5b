// The instruction sequence of a Matmul on its cube core.
#pragma once

#include "npuwave/cube.h"
#include "npuwave/matmul/buffers.h"

NW_BEGIN_API
namespace nw::matmul
{

inline constexpr int32_t MIN_ORDERED_FRACTALS = 10; // of C: smaller accumulations need a barrier between them

// One tile of C, for one product of a batch.
template <typename Traits> class tile_writer
{
    using A = typename Traits::A;
    using B = typename Traits::B;
    using Element = typename Traits::C::T;
    using BiasElement = typename Traits::Bias::T;
    static constexpr bool is_bias_resident = get_space(Traits::Bias::pos) == SPACE_L1;

  public:
    tile_writer(const request &in_work, cursor in_tile) : work(in_work), tile(in_tile), part(get_region(work, tile))
    {
        m = pad_rows<typename A::T, true>(part.rows, work.a.values.is_k_inner);
        n = pad_rows<typename B::T, false>(part.columns, work.b.values.is_k_inner);
        // The Fixpipe must clear the flag of every fractal that the last mmad sets.
        uses_unit_flags = Traits::config.enUnitFlag && !Traits::config.isEnableChannelSplit &&
                          !is_set<Traits::Callbacks::DataCopyOutPtr> && work.computes && work.stores &&
                          !work.accumulates && divide_up(m, FRACTAL_ROWS) == divide_up(part.rows, FRACTAL_ROWS) &&
                          divide_up(n, FRACTAL_ROWS) == divide_up(part.columns, FRACTAL_ROWS);
    }

    void acquire_accumulator() const
    {
        core_buffers &core = get_buffers();
        channel &accumulator = core.channels[ACCUMULATOR_CHANNEL];
        if (work.accumulator || (work.accumulates && core.is_accumulating))
            return;
        enter_call(CUBE_CORE);
        finish_accumulation();
        if (uses_unit_flags != core.uses_unit_flags)
            accumulator.drain();
        core.uses_unit_flags = uses_unit_flags;
        core.accumulator_index ^= !work.accumulates;
        if (!uses_unit_flags) {
            accumulator.release();
            accumulator.acquire(work.accumulates || !work.layout.accumulator_spacing);
            core.is_accumulating = true;
        }
    }

    // Adds one product to the accumulator, or with `is_first` replaces it.
    void multiply(int32_t product, bool is_first, bool is_last) const
    {
        constexpr bool is_batched = Traits::is_batched;
        operand_reader<Traits, true> a(work, tile.m, is_batched ? work.batch.a.get_offset(product) : 0);
        operand_reader<Traits, false> b(work, tile.n, is_batched ? work.batch.b.get_offset(product) : 0);
        nw_address bias = 0;
        if (Traits::config.enableSetBias && work.bias && is_first && !tile.k)
            bias = work.bias + part.first_column * sizeof(BiasElement) +
                   (is_batched ? work.batch.bias.get_offset(product) : 0);
        int32_t k = Traits::config.isPartialOutput ? tile.k : get_first_block();
        for (int32_t remaining = Traits::config.isPartialOutput ? 1 : work.k_blocks; remaining--;) {
            fetch_to_l1(a, b, k, bias);
            fetch_to_l0(a, b, bias);
            issue_product(a, b, bias, is_first, is_last && !remaining);
            is_first = false;
            bias = 0;
            k = Traits::config.enableKdimReorderLoad && k + 1 == work.k_blocks ? 0 : k + 1;
        }
    }

    // Returns the bytes of a packed tile. `offset` is that of its matrix, or of the packed tile.
    int64_t store(int64_t offset) const
    {
        region written = part;
        nw_dual_split split = NW_SPLIT_NONE;
        if (Traits::is_paired && work.c_memory == SPACE_UB && nw_asc_count_vector_cores() > 1) {
            bool splits_rows = Traits::policy != policy_kind::SPLIT_COLUMNS;
            split = splits_rows ? NW_SPLIT_ROWS : NW_SPLIT_COLUMNS;
            written = splits_rows
                          ? region{part.first_row / 2, part.first_column, divide_up(part.rows, 2), part.columns}
                          : region{part.first_row, part.first_column / 2, part.rows, divide_up(part.columns, 2)};
        }
        extent to = get_extent<Traits>(written, split == NW_SPLIT_COLUMNS ? work.c_stride / 2 : work.c_stride);
        nw_address table = Traits::may_quantize && work.quantization_table ? load_quantization_table() : 0;
        enter_call(CUBE_CORE);
        finish_accumulation();
        if constexpr (is_set<Traits::Callbacks::DataCopyOutPtr>)
            call_copy_out(work.c + offset + to.offset, to.stride, table);
        else
            issue_fixpipe(work.c + offset + to.offset, to, split, table);
        return to.bursts * to.stride;
    }

  private:
    using a_reader = operand_reader<Traits, true>;
    using b_reader = operand_reader<Traits, false>;

    // With enableKdimReorderLoad, cores begin at different panels.
    int32_t get_first_block() const
    {
        if (!Traits::config.enableKdimReorderLoad)
            return 0;
        int32_t blocks = get_max(work.layout.a.panel_blocks, work.layout.b.panel_blocks);
        return get_core_info().block % divide_up(work.k_blocks, blocks) * blocks;
    }

    nw_address get_accumulator() const
    {
        return work.accumulator
                   ? work.accumulator
                   : get_local_address(SPACE_L0C, get_buffers().accumulator_index * work.layout.accumulator_spacing);
    }

    // Zeros complete its last 32 B.
    void load_row(nw_address dst, nw_address src, int32_t bytes) const
    {
        issue_cube_copy(OP_ND_TO_NZ, {dst, src, 1, bytes / 2, DTYPE_F16, .dst_stride = make_option(DATA_BLOCK_BYTES)});
    }

    void load_bias(nw_address bias) const
    {
        nw_address dst = get_local_address(SPACE_L1, get_buffers().bias.get_offset(work.layout.bias));
        int32_t bytes = part.columns * sizeof(BiasElement), written = round_up(bytes, DATA_BLOCK_BYTES);
        load_row(dst, bias, bytes);
        if (sizeof(typename B::T) == 1 && n > part.columns)
            fill_l1(dst + written, round_up(n, FRACTAL_ROWS) * sizeof(BiasElement) - written, 1, 0);
    }

    void fetch_to_l1(a_reader &a, b_reader &b, int32_t k, nw_address bias) const
    {
        core_buffers &core = get_buffers();
        channel &a_channel = core.channels[A_CHANNEL], &b_channel = core.channels[B_CHANNEL];
        bool misses_bias = !is_bias_resident && bias && core.bias.select(bias);
        bool writes_a = a.seek(k), writes_b = b.seek(k) || misses_bias;
        if (writes_a || writes_b)
            enter_call(CUBE_CORE);
        if (writes_a)
            a_channel.release();
        if (writes_b)
            b_channel.release();
        if (writes_a) {
            a_channel.acquire(a.overwrites_latest);
            a.load_l1();
            a_channel.publish();
            a_channel.consume();
        }
        if (writes_b) {
            b_channel.acquire(b.overwrites_latest || (misses_bias && !work.layout.bias.spacing));
            if (misses_bias)
                load_bias(bias);
            b.load_l1();
            b_channel.publish();
            b_channel.consume();
        }
        a.mark_slot(writes_a);
        b.mark_slot(writes_b);
    }

    nw_address get_bias_table() const
    {
        return get_local_address(SPACE_BT, get_buffers().bias_table.get_offset({0, work.layout.bias_table_spacing}));
    }

    void fetch_to_l0(const a_reader &a, const b_reader &b, nw_address bias) const
    {
        core_buffers &core = get_buffers();
        channel &l0 = core.channels[L0_CHANNEL];
        bool misses_bias = bias && core.bias_table.select(bias);
        if (!a.misses_l0 && !b.misses_l0 && !misses_bias)
            return;
        enter_call(CUBE_CORE);
        l0.release();
        l0.acquire((a.misses_l0 && !work.layout.a.l0_spacing) || (b.misses_l0 && !work.layout.b.l0_spacing) ||
                   (misses_bias && !work.layout.bias_table_spacing && core.has_read_bias));
        core.has_read_bias = false;
        if (a.misses_l0)
            a.load_l0();
        if (b.misses_l0)
            b.load_l0();
        if (misses_bias) {
            nw_copy copy{.dst = get_bias_table(),
                         .src = is_bias_resident ? bias
                                                 : get_local_address(SPACE_L1, core.bias.get_offset(work.layout.bias)),
                         .bytes = round_up(n, FRACTAL_ROWS) * int64_t(sizeof(BiasElement)),
                         .dtype = make_option(dtype_of<BiasElement>),
                         .cast = make_option(dtype_of<typename Traits::Accumulator>)};
            issue(CUBE_CORE, nw_issue_copy, OP_COPY, &copy);
        }
        l0.publish();
        l0.consume();
    }

    void issue_product(const a_reader &a, const b_reader &b, nw_address bias, bool is_first, bool is_last) const
    {
        constexpr bool is_float = dtype_of<typename A::T> == DTYPE_F32;
        if (!is_first && m / FRACTAL_ROWS * (n / FRACTAL_ROWS) < MIN_ORDERED_FRACTALS)
            issue_barrier(PIPE_M);
        get_buffers().has_read_bias |= bias != 0;
        nw_product product{.c = get_accumulator(),
                           .a = a.get_l0_address(),
                           .b = b.get_l0_address(),
                           .m = m,
                           .n = n,
                           .k = pad_depth<A>(a.part.depth),
                           .dtype = dtype_of<typename A::T>,
                           .accumulate = !is_first,
                           .unit_flag = !uses_unit_flags ? UNIT_FLAG_NONE
                                        : is_last        ? UNIT_FLAG_TOGGLE
                                                         : UNIT_FLAG_KEEP,
                           .hf32 = is_float ? work.hf32 : HF32_OFF,
                           .is_fractal = true,
                           .has_scales = has_scales<A>,
                           .disables_gemv = is_3510,
                           .aligns_k = !is_3510 && is_float && !work.a.values.is_k_inner,
                           .b_dtype = make_option(dtype_of<typename B::T>),
                           .bias = bias ? get_bias_table() : 0};
        issue(CUBE_CORE, nw_issue_product, OP_MMAD, &product);
    }

    nw_address load_quantization_table() const
    {
        core_buffers &core = get_buffers();
        channel &tables = core.channels[QUANTIZATION_CHANNEL];
        nw_address source = work.quantization_table + part.first_column * sizeof(uint64_t);
        if (work.is_table_in_l1)
            return source;
        bool is_miss = core.quantization.select(source);
        nw_address table = get_local_address(SPACE_L1, core.quantization.get_offset(work.layout.quantization));
        if (is_miss) {
            enter_call(CUBE_CORE);
            core.used_channels |= 1 << QUANTIZATION_CHANNEL;
            tables.release();
            tables.acquire(!work.layout.quantization.spacing);
            load_row(table, source, part.columns * sizeof(uint64_t));
            tables.publish();
            tables.consume();
        }
        return table;
    }

    void issue_fixpipe(nw_address dst, extent to, nw_dual_split split, nw_address table) const
    {
        constexpr CubeFormat format = Traits::C::format;
        constexpr int32_t multiple =
            format == CubeFormat::ND_ALIGN ? get_min(DATA_BLOCK_BYTES / sizeof(Element), 16) : 1;
        nw_fixpipe fixpipe{
            .matrix = {.dst = dst,
                       .src = get_accumulator(),
                       .rows = split == NW_SPLIT_ROWS ? round_up(part.rows, 2) : part.rows,
                       .columns = round_up(part.columns, multiple),
                       .dtype = dtype_of<typename Traits::Accumulator>,
                       .src_stride = make_option(round_up(m, FRACTAL_ROWS) * FRACTAL_ROWS * sizeof(float)),
                       .dst_stride = make_option(to.stride),
                       .hint = get_hint(work.c_cache_mode),
                       .transpose = format == CubeFormat::COLUMN_MAJOR},
            .cast = make_option(dtype_of<Element>),
            .parameter = work.quantization,
            .parameters = table,
            .atomic = {work.atomic == 1   ? BINARY_ADD
                       : work.atomic == 2 ? BINARY_MAX
                                          : BINARY_MIN,
                       work.atomic != 0},
            .sub = {work.sub, work.c_memory == SPACE_UB && !split},
            .split = split,
            .unit_flag = uses_unit_flags ? UNIT_FLAG_TOGGLE : UNIT_FLAG_NONE,
            .nz = format == CubeFormat::NZ,
            .relu = Traits::config.enableRelu,
            .splits_channels = Traits::config.isEnableChannelSplit};
        issue(CUBE_CORE, nw_issue_fixpipe, &fixpipe);
    }

    void call_copy_out(nw_address dst, int64_t stride, nw_address table) const
    {
        constexpr int32_t blocks_per_row = FRACTAL_ROWS * sizeof(float) / DATA_BLOCK_BYTES;
        int32_t rows = round_up(m, FRACTAL_ROWS), bursts = divide_up(part.columns, FRACTAL_ROWS);
        AscendC::DataCopyOutParams params{
            .cBurstNum = uint16_t(bursts),
            .burstLen = uint16_t(part.rows * blocks_per_row),
            .srcStride = uint16_t((rows - part.rows) * blocks_per_row),
            .dstStride = uint32_t(stride / (Traits::C::format == CubeFormat::NZ ? DATA_BLOCK_BYTES : sizeof(Element))),
            .oriNSize = uint16_t(part.columns),
            .quantScalar = uint64_t(work.quantization.value),
            .cbufWorkspaceAddr = table ? uint64_t(table - nw_get_memory_base(SPACE_L1)) : 0,
            .curM = tile.m,
            .curN = tile.n};
        AscendC::LocalTensor<int8_t> accumulator(AscendC::TPosition::CO1,
                                                 get_accumulator() - nw_get_memory_base(SPACE_L0C),
                                                 rows * bursts * FRACTAL_ROWS * sizeof(float));
        Traits::Callbacks::DataCopyOutPtr(reinterpret_cast<const void *>(dst ^ NW_ASC_GM_TAG), accumulator, &params,
                                          work.user_info, work.user_data);
    }

    const request &work;
    cursor tile;
    region part;
    int32_t m, n; // of each mmad
    bool uses_unit_flags;
};

// Calls `on_tile` after each tile. The two template flags only leave code out.
template <typename Traits, bool may_compute, bool may_store, typename Callback>
void run_request(const request &work, Callback on_tile)
{
    constexpr bool is_batched = Traits::is_batched;
    int32_t product_count = is_batched ? work.batch.product_count : 1;
    int32_t sum_length = is_batched ? work.batch.c.repeat_count : 1;
    int64_t packed_offset = 0;
    if (may_compute)
        begin_request(work);
    if (may_compute && may_store) // its results replace those of earlier requests
        issue_barrier(PIPE_FIX);
    for (int32_t first = 0; first < product_count; first += sum_length) {
        cursor tile = work.tile;
        do {
            tile_writer<Traits> writer(work, tile);
            if (may_compute && work.computes && !is_skipped<Traits>(tile)) {
                writer.acquire_accumulator();
                for (int32_t index = 0; index < sum_length; index++)
                    writer.multiply(first + index, !index && !work.accumulates, index + 1 == sum_length);
            }
            if (may_store && work.stores && !is_skipped<Traits>(tile))
                packed_offset += writer.store(!work.c_stride ? packed_offset
                                              : is_batched   ? work.batch.c.get_offset(first)
                                                             : 0);
            on_tile();
        } while (work.runs_to_end && advance<Traits>(work, tile));
    }
}

} // namespace nw::matmul
NW_END_API
