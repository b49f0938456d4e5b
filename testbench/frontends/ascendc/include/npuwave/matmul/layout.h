// How a tiling divides L1, L0A, L0B, L0C and the bias table.
#pragma once

#include <initializer_list>

#include "npuwave/matmul/request.h"

NW_BEGIN_API
namespace nw::matmul
{

inline constexpr int32_t BIAS_TABLE_BYTES = is_3510 ? 4096 : 1024;

// The part of L1 that all Matmul objects of a core share.
struct l1_region {
    int32_t offset, bytes;
    uint32_t layout_count;
};

// The fields of a tiling that concern one operand.
struct operand_tiling {
    int32_t base, step, k_step, depth, scale_factor, l0_buffer_count;
    const char *l0_property;
};

inline int32_t get_spacing(int32_t buffer_count, int32_t bytes, const char *capacity_property)
{
    int32_t half = int32_t(nw_asc_get_property(capacity_property) / 2);
    return buffer_count != 1 && bytes <= half ? half : 0;
}

template <typename Traits, typename Type> operand_layout make_operand_layout(operand_tiling tiling, int32_t base_depth)
{
    constexpr bool is_resident = get_space(Type::pos) == SPACE_L1;
    int32_t k_step = get_min(tiling.k_step, tiling.depth);
    operand_layout layout{.base = tiling.base, .step = tiling.step, .panel_blocks = Traits::loads_steps ? k_step : 1};
    layout.slot_count = get_min(tiling.depth / layout.panel_blocks, MAX_L1_SLOTS);
    layout.slot_bytes = is_resident ? 0 : count_block_bytes<Type>(tiling.base, layout.panel_blocks * base_depth);
    layout.l0_spacing =
        get_spacing(tiling.l0_buffer_count, count_block_bytes<Type>(tiling.base, base_depth), tiling.l0_property);
    if constexpr (has_scales<Type>) {
        layout.scale_blocks = k_step * get_max(tiling.scale_factor & 0x7f, 1);
        if (get_space(Type::scalePosition) != SPACE_L1)
            layout.scales.spacing =
                2 * round_up(tiling.base, FRACTAL_ROWS) * layout.scale_blocks * (base_depth / SCALE_PAIR_DEPTH);
    }
    return layout;
}

// Gives a pair its offset, from `end` on. It keeps two buffers, or else one, if they fit in `capacity`.
inline void allocate_pair(buffer_pair &pair, int32_t &end, int32_t capacity)
{
    int32_t bytes = pair.spacing;
    pair = {end + bytes <= capacity ? end : -1, end + 2 * bytes <= capacity ? bytes : 0};
    end += pair.offset < 0 ? 0 : bytes + pair.spacing;
}

// Returns the end of the buffers. With `separates_banks`, the odd slots lie in the upper half of L1 if they can.
inline int32_t allocate_l1(buffer_layout &layout, int32_t start, int32_t capacity, bool separates_banks)
{
    operand_layout &a = layout.a, &b = layout.b;
    int32_t a_even = (a.slot_count + 1) / 2 * a.slot_bytes, a_odd = a.slot_count / 2 * a.slot_bytes;
    int32_t b_even = (b.slot_count + 1) / 2 * b.slot_bytes, b_odd = b.slot_count / 2 * b.slot_bytes;
    int32_t odd_start = start + a_even + b_even;
    if (separates_banks)
        odd_start = get_max(odd_start, capacity / 2);
    a.slots = {start, odd_start - start};
    b.slots = {start + a_even, odd_start + a_odd - start - a_even};
    int32_t end = odd_start + a_odd + b_odd;
    check_condition(end <= capacity,
                    "Matmul's depthA1 blocks of A and depthB1 blocks of B do not fit in the free part of L1");
    allocate_pair(a.scales, end, capacity);
    allocate_pair(b.scales, end, capacity);
    check_condition(a.scales.offset >= 0 && b.scales.offset >= 0,
                    "Matmul's scales do not fit in L1; reduce mxTypePara, depthA1 or depthB1");
    allocate_pair(layout.bias, end, capacity);
    allocate_pair(layout.quantization, end, capacity);
    return end;
}

template <typename Traits> void check_tiling(const TCubeTiling &tiling)
{
    constexpr int32_t depth_multiple =
        has_scales<typename Traits::A> ? SCALE_PAIR_DEPTH : fractal_width<typename Traits::A::T>;
    check_condition(
        tiling.baseM > 0 && tiling.baseN > 0 && tiling.baseK > 0 && tiling.stepM > 0 && tiling.stepN > 0 &&
            tiling.stepKa > 0 && tiling.stepKb > 0 && tiling.depthA1 > 0 && tiling.depthB1 > 0,
        "Matmul's tiling needs a positive baseM, baseN, baseK, stepM, stepN, stepKa, stepKb, depthA1 and depthB1");
    check_condition((tiling.baseM % FRACTAL_ROWS == 0 || tiling.baseM >= tiling.singleCoreM) &&
                        tiling.baseN % FRACTAL_ROWS == 0 &&
                        (tiling.baseK % depth_multiple == 0 || tiling.baseK >= tiling.singleCoreK),
                    "Matmul's baseM and baseN must be multiples of 16, and baseK of 32 bytes, or with scales of 64");
}

// On a cube core the buffers come from its TPipe. A vector core gives them the start of its cube core's L1, and takes
// its own TSCM from its half of the rest.
inline void reserve_l1(l1_region &shared, int32_t end, int32_t capacity)
{
    shared.bytes = get_max(shared.bytes, end - shared.offset);
    if (!is_cube_core)
        end += int32_t(get_core_info().sub) * ((capacity - end) / 2 & -FRACTAL_BYTES);
    int32_t missing_bytes = end - int32_t(nw_asc_get_allocated_bytes(SPACE_L1));
    if (missing_bytes > 0) {
        enter_call();
        nw_asc_allocate_local(SPACE_L1, missing_bytes);
    }
}

template <typename Traits> buffer_layout make_layout(const TCubeTiling &tiling)
{
    check_tiling<Traits>(tiling);
    int32_t depth = tiling.baseK, width = round_up(tiling.baseN, square_side<typename Traits::B::T>);
    int32_t height = round_up(tiling.baseM, square_side<typename Traits::A::T>);
    int32_t bias_bytes = width * sizeof(float);
    buffer_layout layout{
        make_operand_layout<Traits, typename Traits::A>(
            {tiling.baseM, tiling.stepM, tiling.stepKa, tiling.depthA1, tiling.mxTypePara, tiling.dbL0A, "l0a_bytes"},
            depth),
        make_operand_layout<Traits, typename Traits::B>({tiling.baseN, tiling.stepN, tiling.stepKb, tiling.depthB1,
                                                         tiling.mxTypePara >> 8, tiling.dbL0B, "l0b_bytes"},
                                                        depth),
        depth,
        .bias = {0, Traits::config.enableSetBias && tiling.isBias ? bias_bytes : 0},
        .quantization = {0, Traits::may_quantize && Traits::config.enableQuantVector ? 2 * bias_bytes : 0},
        .bias_table_spacing = 2 * bias_bytes <= BIAS_TABLE_BYTES ? BIAS_TABLE_BYTES / 2 : 0,
        .accumulator_spacing = get_spacing(tiling.dbL0C, height * width * sizeof(float), "l0c_bytes")};
    bool has_bias = layout.bias.spacing, has_table = layout.quantization.spacing;
    l1_region &shared = get_configuration<l1_region>();
    int32_t capacity = int32_t(nw_asc_get_property("l1_bytes"));
    int32_t allocated = is_cube_core ? int32_t(nw_asc_get_allocated_bytes(SPACE_L1)) : shared.bytes;
    // The region can grow only while it is the last allocation.
    bool is_last = allocated == shared.offset + shared.bytes;
    int32_t needed =
        layout.a.slot_count * layout.a.slot_bytes + layout.b.slot_count * layout.b.slot_bytes +
        2 * (layout.a.scales.spacing + layout.b.scales.spacing + layout.bias.spacing + layout.quantization.spacing);
    if (!is_last && (allocated < shared.offset + shared.bytes || needed > shared.bytes))
        shared = {allocated, 0, shared.layout_count};
    else if (!is_last)
        capacity = shared.offset + shared.bytes;
    reserve_l1(shared, allocate_l1(layout, shared.offset, capacity, Traits::config.enableL1BankConflictOptimise),
               capacity);
    if (!has_bias)
        layout.bias.offset = -1;
    if (!has_table)
        layout.quantization.offset = -1;
    // The two vector cores of a block may have different tilings.
    layout.identifier = ++shared.layout_count;
    for (int32_t size :
         {layout.a.slot_bytes, layout.a.slot_count, layout.b.slot_bytes, layout.b.slot_count, height, width})
        layout.identifier = 31 * layout.identifier + size;
    return layout;
}

} // namespace nw::matmul
NW_END_API
