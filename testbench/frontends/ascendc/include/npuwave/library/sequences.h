// Arithmetic progressions and random numbers.
#pragma once

#include "npuwave/library/expressions.h"

NW_BEGIN_API
namespace AscendC
{

using PhiloxKey = uint32_t[2];
using PhiloxCounter = uint32_t[4];
struct PhiloxRandomParams {
    uint32_t stride, row, column;
};

} // namespace AscendC

namespace nw::library
{

// Philox4x32 of Salmon and others. Writes 4 words for each of `count` counters, from `counter` plus `skipped` on.
inline void generate_philox(const library_call &call, tensor<uint64_t> dst, const AscendC::PhiloxKey &key,
                            const AscendC::PhiloxCounter &counter, uint64_t skipped, uint32_t count, int round_count)
{
    uint64_t low = uint64_t(counter[1]) << 32 | counter[0], high = uint64_t(counter[3]) << 32 | counter[2];
    expression blocks(call, 1, count);
    value lows = reinterpret(blocks.get_column_index(DTYPE_I64), DTYPE_U64) + (low + skipped);
    value highs = select(lows < low, high + 1, high);
    value words[] = {lows & UINT32_MAX, lows >> 32, highs & UINT32_MAX, highs >> 32};
    for (uint32_t i = 0; i < round_count; i++) {
        value first = words[0] * 0xD2511F53U, second = words[2] * 0xCD9E8D57U;
        words[0] = second >> 32 ^ words[1] ^ key[0] + i * 0x9E3779B9U;
        words[1] = second & UINT32_MAX;
        words[2] = first >> 32 ^ words[3] ^ key[1] + i * 0xBB67AE85U;
        words[3] = first & UINT32_MAX;
    }
    blocks.store(view_per_column(dst, 2), words[0] | words[1] << 32);
    blocks.store(view_per_column(dst[1], 2), words[2] | words[3] << 32);
}

// A float takes the low 23 bits as its fraction.
template <typename T>
void fill_random(library_call &call, tensor<T> dst, const AscendC::PhiloxKey &key,
                 const AscendC::PhiloxCounter &counter, AscendC::PhiloxRandomParams shape, int round_count)
{
    if (shape.stride == shape.column)
        shape = {0, 1, shape.row * shape.column};
    uint32_t whole_count = shape.column / 4, tail_count = shape.column % 4;
    auto tail = call.allocate<T>(tail_count ? 4 : 0);
    for (uint32_t part = 0; part < shape.row + (tail_count > 0); part++) {
        bool is_tail = part == shape.row;
        generate_philox(call, (is_tail ? tail : dst[part * shape.column]).template ReinterpretCast<uint64_t>(), key,
                        counter, is_tail ? whole_count : uint64_t(part) * shape.stride / 4, is_tail ? 1 : whole_count,
                        round_count);
    }
    copy_rows(dst[4 * whole_count], 0, tail, 0, 1, tail_count);
    if constexpr (std::is_same_v<T, float>) {
        expression elements(call, 1, shape.row * shape.column);
        value fraction = elements.load(retype(view_matrix(dst), DTYPE_U32)) & 0x7FFFFF;
        elements.store(dst, reinterpret(fraction | 0x3F800000, DTYPE_F32) - 1);
    }
}

} // namespace nw::library

namespace AscendC
{

#define NW_ARANGE(name)                                                                                             \
    NW_LIBRARY_CALL(                                                                                                \
        name, (typename T), (NW_TENSOR(T) dst, nw::non_deduced<T> first, nw::non_deduced<T> step, int32_t count), { \
            check_assertion(count >= 0, #name " needs a count that is not negative");                               \
            expression elements(call, 1, count);                                                                    \
            value index = elements.get_column_index(std::is_integral_v<T> ? nw::dtype_of<T> : nw::DTYPE_F32);       \
            elements.store(view_per_column(dst), index * step + first);                                             \
        })
NW_ARANGE(Arange)
NW_ARANGE(ArithProgression)

#define NW_PHILOX(parameter, ...)                                                                      \
    NW_LIBRARY_CALL(PhiloxRandom, (uint16_t Rounds = 7, typename T),                                   \
                    (NW_TENSOR(T) dst, const PhiloxKey &key, const PhiloxCounter &counter, parameter), \
                    NW_REQUIRE_950(T);                                                                 \
                    static_assert(Rounds == 7 || Rounds == 10, "PhiloxRandom takes 7 or 10 rounds"); __VA_ARGS__)
NW_PHILOX(uint16_t count, fill_random(call, dst, key, counter, {count, 1, count}, Rounds))
NW_PHILOX(const PhiloxRandomParams &shape,
          check_assertion((shape.column | shape.stride) % 4 == 0 && shape.stride >= shape.column,
                          "PhiloxRandom needs a column and a stride that are multiples of 4, and stride >= column");
          fill_random(call, dst, key, counter, shape, Rounds))

} // namespace AscendC
NW_END_API
