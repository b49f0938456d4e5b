// What a cube core's buffers hold, and the flags that guard them. All Matmul objects of the core share both.
#pragma once

#include "npuwave/matmul/loads.h"

NW_BEGIN_API
namespace nw::matmul
{

// Buffers that one pipe writes and another reads. Each write is release, acquire, the copies, publish and consume. It
// waits only for the reads that came before the previous write, unless it overwrites what has been read since. The two
// ids of each direction are used in turn, so that a round trip separates two sets of one flag.
struct channel {
    pipe_id writer, reader;
    int8_t ready_ids[2], free_ids[2];
    uint8_t parity;
    bool has_pending_release;

    void reserve_ids(pipe_id writing_pipe, pipe_id reading_pipe)
    {
        writer = writing_pipe;
        reader = reading_pipe;
        for (int index = 0; index < 2; index++) {
            ready_ids[index] = int8_t(nw_asc_find_event(writer, reader, true));
            free_ids[index] = int8_t(nw_asc_find_event(reader, writer, true));
        }
    }
    void release()
    {
        nw_asc_issue_flag(OP_SET_FLAG, reader, writer, free_ids[parity]);
    }
    void acquire(bool overwrites_latest)
    {
        if (has_pending_release)
            nw_asc_issue_flag(OP_WAIT_FLAG, reader, writer, free_ids[parity ^ 1]);
        if (overwrites_latest)
            nw_asc_issue_flag(OP_WAIT_FLAG, reader, writer, free_ids[parity]);
        has_pending_release = !overwrites_latest;
    }
    void publish()
    {
        nw_asc_issue_flag(OP_SET_FLAG, writer, reader, ready_ids[parity]);
    }
    void consume()
    {
        nw_asc_issue_flag(OP_WAIT_FLAG, writer, reader, ready_ids[parity]);
        parity ^= 1;
    }
    // Leaves no flag set, and every later write after every earlier read.
    void drain()
    {
        release();
        acquire(true);
        publish();
        consume();
    }
};

// The contents of a buffer_pair.
struct pair_contents {
    int64_t tag; // 0 for none
    uint8_t index;

    int32_t get_offset(buffer_pair pair) const
    {
        return pair.offset + index * pair.spacing;
    }
    // Returns whether `new_tag` must be loaded, into what is then the current buffer.
    bool select(int64_t new_tag)
    {
        bool is_miss = tag != new_tag;
        index ^= is_miss;
        tag = new_tag;
        return is_miss;
    }
};

struct operand_contents {
    nw_address address;
    uint32_t generation;
    uint32_t first_group, last_group; // the former counts on from the latter, so that matrices use the slots in turn
    uint8_t stream_index;
    uint64_t recent_slots; // a bit for each that has been read since the last write
    pair_contents scales, l0;
    int32_t tags[MAX_L1_SLOTS];
};

enum channel_index { A_CHANNEL, B_CHANNEL, L0_CHANNEL, ACCUMULATOR_CHANNEL, QUANTIZATION_CHANNEL, CHANNEL_COUNT };

struct core_buffers {
    channel channels[CHANNEL_COUNT];
    uint8_t used_channels; // a bit for each, since they were drained
    bool has_ids;
    bool is_accumulating; // the write of L0C has been acquired, and not published
    bool uses_unit_flags; // for the last tile
    bool has_read_bias;   // in the last mmad
    uint8_t accumulator_index;
    uint32_t layout_identifier, generation;
    operand_contents operands[2];
    pair_contents bias, bias_table, quantization;
};

inline core_buffers &get_buffers()
{
    return get_configuration<core_buffers>();
}

inline void finish_accumulation()
{
    core_buffers &core = get_buffers();
    if (core.is_accumulating) {
        core.channels[ACCUMULATOR_CHANNEL].publish();
        core.channels[ACCUMULATOR_CHANNEL].consume();
    }
    core.is_accumulating = false;
}

inline void drain_buffers()
{
    core_buffers &core = get_buffers();
    if (!core.used_channels)
        return;
    enter_call(CUBE_CORE);
    finish_accumulation();
    for (int index = 0; index < CHANNEL_COUNT; index++)
        if (core.used_channels >> index & 1)
            core.channels[index].drain();
    core.used_channels = 0;
}

// Forgets what the buffers hold, if it was loaded for another layout or generation.
inline void begin_request(const request &work)
{
    core_buffers &core = get_buffers();
    if (!core.has_ids) {
        constexpr pipe_id writers[] = {PIPE_MTE2, PIPE_MTE2, PIPE_MTE1, PIPE_M, PIPE_MTE2};
        constexpr pipe_id readers[] = {PIPE_MTE1, PIPE_MTE1, PIPE_M, PIPE_FIX, PIPE_FIX};
        enter_call(CUBE_CORE);
        for (int index = 0; index < CHANNEL_COUNT; index++)
            core.channels[index].reserve_ids(writers[index], readers[index]);
        core.has_ids = true;
    }
    if (core.layout_identifier != work.layout.identifier) {
        drain_buffers();
        core.layout_identifier = work.layout.identifier;
        core.generation = core.operands[0].generation = core.operands[1].generation = 0;
    }
    if (core.generation != 2 * work.generation + work.sub) {
        core.generation = 2 * work.generation + work.sub;
        core.bias.tag = core.bias_table.tag = core.quantization.tag = 0;
    }
    core.used_channels |= (1 << QUANTIZATION_CHANNEL) - 1;
}

// A or B, along K for one tile of C.
template <typename Traits, bool is_a> class operand_reader
{
    using Type = std::conditional_t<is_a, typename Traits::A, typename Traits::B>;
    using T = typename Type::T;
    static constexpr bool is_resident = get_space(Type::pos) == SPACE_L1;

  public:
    operand_reader(const request &in_work, int32_t block_index, int64_t offset)
        : work(in_work), layout(is_a ? work.layout.a : work.layout.b), source(is_a ? work.a : work.b),
          index(block_index)
    {
        source.values.address += offset;
        part.first_row = index * layout.base;
        part.rows = get_min(layout.base, (is_a ? work.m : work.n) - part.first_row);
        operand_contents &contents = get_contents();
        uint32_t generation = 2 * work.generation + (Type::ibShare ? 0 : work.sub);
        if (contents.address != source.values.address || contents.generation != generation) {
            contents.address = source.values.address;
            contents.generation = generation;
            contents.first_group = contents.last_group + 1;
            contents.scales.tag = contents.l0.tag = 0;
            __builtin_memset(contents.tags, 0, sizeof(contents.tags));
        }
        if constexpr (is_resident)
            panel = {source.values.address, round_up(source.values.stride, FRACTAL_ROWS)};
        else
            assign_slots();
    }
    // Moves to the base block `k`. Returns whether anything must be loaded into L1.
    bool seek(int32_t k)
    {
        part.first_k = k * work.layout.base_depth;
        part.depth = get_min(work.layout.base_depth, work.k - part.first_k);
        misses_l0 = get_contents().l0.select(int64_t(index) * work.k_blocks + k + 1);
        misses_panel = misses_scales = overwrites_latest = false;
        if (!is_resident && uint32_t(part.first_k - panel.first_k) >= uint32_t(panel_depth))
            find_panel(k);
        if constexpr (has_scales<Type>)
            if (uint32_t(part.first_k - scales.first_k) >= uint32_t(scale_depth))
                find_scales(k);
        return misses_panel || misses_scales;
    }
    void load_l1() const
    {
        constexpr auto callback = std::conditional_t<is_a, callback_of<Traits::Callbacks::CopyA1Ptr>,
                                                     callback_of<Traits::Callbacks::CopyB1Ptr>>::value;
        if constexpr (is_set<callback>) {
            AscendC::LocalTensor<int8_t> dst(AscendC::TPosition::A1, panel.address - nw_get_memory_base(SPACE_L1),
                                             layout.slot_bytes);
            int32_t k = panel.first_k / work.layout.base_depth;
            if (misses_panel)
                callback(dst, reinterpret_cast<const void *>(source.values.address ^ NW_ASC_GM_TAG), is_a ? index : k,
                         is_a ? k : index, is_a ? part.rows : panel_depth, is_a ? panel_depth : part.rows,
                         work.user_info, work.user_data);
        } else if (!is_resident && misses_panel) {
            load_panel<Type, is_a, is_3510 || Traits::config.intrinsicsCheck>(
                panel, source, {part.first_row, part.rows, panel.first_k, panel_depth});
        }
        if constexpr (has_scales<Type>)
            if (misses_scales)
                load_scale_panel<Type>(scales, source.scales, {part.first_row, part.rows, scales.first_k, scale_depth});
    }
    // Follows every write of its channel, and every seek.
    void mark_slot(bool has_written) const
    {
        operand_contents &contents = get_contents();
        contents.recent_slots = (has_written ? 0 : contents.recent_slots) | uint64_t(1) << slot;
    }
    nw_address get_l0_address() const
    {
        return get_local_address(is_a ? SPACE_L0A : SPACE_L0B, get_contents().l0.get_offset({0, layout.l0_spacing}));
    }
    void load_l0() const
    {
        block padded{part.first_row, get_max(part.rows, min_rows<is_a>), part.first_k, pad_depth<Type>(part.depth)};
        matmul::load_l0<T, is_a>(get_l0_address(), panel, padded, source.values.is_k_inner);
        if constexpr (has_scales<Type>)
            load_scales(get_l0_address(), scales, padded);
    }

    block part;
    bool misses_l0, overwrites_latest;

  private:
    template <auto callback> struct callback_of {
        static constexpr auto value = callback;
    };

    static operand_contents &get_contents()
    {
        return get_buffers().operands[!is_a];
    }
    // If L1 holds whole rows along K, each has its own slots. Otherwise the first panels do, and two slots stream the
    // rest.
    void assign_slots()
    {
        operand_contents &contents = get_contents();
        panel_count = divide_up(work.k_blocks, layout.panel_blocks);
        fixed_count = get_max(layout.slot_count - 2, 0);
        if (panel_count > layout.slot_count)
            return;
        uint32_t rows = uint32_t(layout.slot_count) / uint32_t(panel_count), step = get_min(layout.step, rows);
        contents.last_group = contents.first_group + index / step;
        first_slot = (contents.last_group % (rows / step) * step + index % step) * panel_count;
        fixed_count = panel_count;
    }
    void find_panel(uint32_t k)
    {
        operand_contents &contents = get_contents();
        int32_t number = Traits::loads_steps ? k / layout.panel_blocks : k, tag = index * panel_count + number + 1;
        int32_t depth = Traits::loads_steps ? layout.panel_blocks * work.layout.base_depth : work.layout.base_depth;
        slot = first_slot + number;
        if (number >= fixed_count) {
            contents.stream_index ^= layout.slot_count > 1 && contents.tags[fixed_count + contents.stream_index] != tag;
            slot = fixed_count + (layout.slot_count > 1 ? contents.stream_index : 0);
        }
        misses_panel = contents.tags[slot] != tag;
        overwrites_latest = misses_panel && contents.recent_slots >> slot & 1;
        contents.tags[slot] = tag;
        panel_depth = get_min(depth, work.k - number * depth);
        panel = {get_local_address(SPACE_L1, layout.slots.offset + (slot & 1) * layout.slots.spacing +
                                                 (slot >> 1) * layout.slot_bytes),
                 get_panel_pitch<Type>({0, part.rows, 0, panel_depth}, source.values.is_k_inner), part.first_row,
                 number * depth};
    }
    void find_scales(uint32_t k)
    {
        if constexpr (get_space(Type::scalePosition) == SPACE_L1) {
            scales = {source.scales.address, source.scales.stride};
            scale_depth = work.k;
        } else {
            pair_contents &contents = get_contents().scales;
            int32_t number = k / layout.scale_blocks, depth = layout.scale_blocks * work.layout.base_depth;
            misses_scales = contents.select(int64_t(index) * work.k_blocks + number + 1);
            overwrites_latest |= misses_scales && !layout.scales.spacing;
            scale_depth = get_min(depth, work.k - number * depth);
            scales = {get_local_address(SPACE_L1, contents.get_offset(layout.scales)),
                      divide_up(scale_depth, SCALE_PAIR_DEPTH), part.first_row, number * depth};
        }
    }

    const request &work;
    const operand_layout &layout;
    operand_source source;
    int32_t index; // along M or N
    int32_t panel_count = 0, fixed_count = 0, first_slot = 0, slot = 0;
    l1_matrix panel = {}, scales = {};
    int32_t panel_depth = 0, scale_depth = 0;
    bool misses_panel, misses_scales;
};

} // namespace nw::matmul
NW_END_API
