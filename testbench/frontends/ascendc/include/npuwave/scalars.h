// The scalar pipe's own calls: bit counts, atomics, its caches, and the CTRL register.
#pragma once

#include "npuwave/system.h"
#include "npuwave/tensors.h"

NW_BEGIN_API
namespace nw
{

template <typename T> T apply_atomic(unsigned operation, T *pointer, T value, T expected = 0, bool is_store = false)
{
    nw_access access{.op = OP_ATOM,
                     .address = get_gm_address(pointer),
                     .dtype = dtype_of<T>,
                     .value = make_element(value),
                     .expected = make_element(expected),
                     .atomic = operation,
                     .is_uncached_store = is_store};
    enter_call();
    element result = nw_asc_apply_atomic(&access);
    return std::is_integral_v<T> ? T(result.integer) : T(result.real);
}

template <int first_bit, int last_bit> constexpr uint64_t get_bit_range()
{
    static_assert(0 <= first_bit && first_bit <= last_bit && last_bit < 64, "the bits must ascend within 0 to 63");
    return (~uint64_t(0) >> (63 - (last_bit - first_bit))) << first_bit;
}

inline uint64_t get_control()
{
    return nw_core_get_control(nw_asc_get_core()) ^ inverted_control_bits;
}

inline void set_control(uint64_t mask, uint64_t value)
{
    issue(ANY_CORE, nw_issue_set_spr, SPR_CTRL, ((get_control() & ~mask) | (value & mask)) ^ inverted_control_bits);
}

} // namespace nw

namespace AscendC
{

template <int bit> int64_t GetBitCount(uint64_t value)
{
    return __builtin_popcountll(bit ? value : ~value);
}

template <int bit> int64_t GetSFFValue(uint64_t value)
{
    return __builtin_ffsll(bit ? value : ~value) - 1;
}

inline int64_t CountLeadingZero(uint64_t value)
{
    return __builtin_clzg(value, 64);
}

inline int64_t ScalarCountLeadingZero(uint64_t value)
{
    return CountLeadingZero(value);
}

template <int bit> int64_t ScalarGetCountOfValue(uint64_t value)
{
    return GetBitCount<bit>(value);
}

template <int bit> int64_t ScalarGetSFFValue(uint64_t value)
{
    return GetSFFValue<bit>(value);
}

inline int64_t CountBitsCntSameAsSignBit(int64_t value)
{
    return value == 0 || value == -1 ? -1 : __builtin_clrsbll(value);
}

inline bfloat16_t ToBfloat16(float value)
{
    return bfloat16_t(value);
}

template <typename T> float ToFloat(const T &value)
{
    return float(nw::make_element(value).real);
}

inline bfloat16_t Cast(const float &value)
{
    return ToBfloat16(value);
}

inline float Cast(const bfloat16_t &value)
{
    return ToFloat(value);
}

template <int count = 1> void Nop()
{
    nw::issue(nw::ANY_CORE, nw::nw_issue_busy, PIPE_S, count);
}

#define NW_SCALAR_ATOMIC(name, operation)                   \
    template <typename T> T name(T *address, T value)       \
    {                                                       \
        return nw::apply_atomic(operation, address, value); \
    }
NW_SCALAR_ATOMIC(AtomicAdd, nw::BINARY_ADD)
NW_SCALAR_ATOMIC(AtomicMax, nw::BINARY_MAX)
NW_SCALAR_ATOMIC(AtomicMin, nw::BINARY_MIN)
NW_SCALAR_ATOMIC(AtomicExch, nw::BITWISE_EXCHANGE)

template <typename T> T AtomicCas(T *address, T expected, T value)
{
    return nw::apply_atomic(nw::BITWISE_COMPARE_EXCHANGE, address, value, expected);
}

enum class CacheLine { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

template <typename T, CacheLine extent, DcciDst target = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T> &tensor)
{
    static_assert(target != DcciDst::CACHELINE_UB, "a GlobalTensor has no lines of UB");
    if constexpr (extent == CacheLine::SINGLE_CACHE_LINE)
        nw::issue(nw::ANY_CORE, nw::nw_issue_dcci, nw::PART_LINE, nw::get_address(tensor));
    else
        nw::issue(nw::ANY_CORE, nw::nw_issue_dcci, target == DcciDst::CACHELINE_ATOMIC ? nw::PART_ATOMIC : nw::PART_OUT,
                  0);
}

// The D-cache never holds UB, so this only costs its issue.
template <typename T, CacheLine, DcciDst> void DataCacheCleanAndInvalid(const LocalTensor<T> &)
{
    Nop();
}

template <typename T> void DataCachePreload(const GlobalTensor<uint64_t> &src, T byte_offset)
{
    nw::issue(nw::ANY_CORE, nw::nw_issue_dc_preload, nw::get_address(src) + byte_offset, 1);
}

// A launch has preloaded the kernel's code already, so this only costs its issue.
inline void ICachePreLoad(int64_t)
{
    Nop();
}

inline int64_t GetICachePreloadStatus()
{
    return 0;
}

// The model has no uncached scalar access. A store is an exchange, which also bypasses the D-cache; a load drops the
// line before and after it.
template <typename T> void WriteGmByPassDCache(T *address, T value)
{
    nw::apply_atomic(nw::BITWISE_EXCHANGE, address, value, T(), true);
}

template <typename T> T ReadGmByPassDCache(T *address)
{
    nw::issue(nw::ANY_CORE, nw::nw_issue_dcci, nw::PART_LINE, nw::get_gm_address(address));
    T value = nw::load_element(address);
    nw::issue(nw::ANY_CORE, nw::nw_issue_dcci, nw::PART_LINE, nw::get_gm_address(address));
    return value;
}

template <int8_t first_bit, int8_t last_bit> int64_t GetCtrlSpr()
{
    return int64_t((nw::get_control() & nw::get_bit_range<first_bit, last_bit>()) >> first_bit);
}

template <int8_t first_bit, int8_t last_bit> void SetCtrlSpr(int64_t value)
{
    constexpr uint64_t mask = nw::get_bit_range<first_bit, last_bit>();
    static_assert(!(mask & (nw::get_bit_range<6, 10>() | nw::get_bit_range<45, 45>())),
                  "bits 6 to 10 and 45 of CTRL are not modelled; SetAtomicAdd sets the atomic mode");
    nw::set_control(mask, uint64_t(value) << first_bit);
}

template <int8_t first_bit, int8_t last_bit> void ResetCtrlSpr()
{
    nw::set_control(nw::get_bit_range<first_bit, last_bit>(), nw::inverted_control_bits);
}

// Each is the bit of CTRL that turns saturation off.
enum class SaturationMode : uint8_t { FLOAT = 48, CAST = 59 };

template <SaturationMode mode> void SetSaturationFlag(bool saturates)
{
    SetCtrlSpr<int8_t(mode), int8_t(mode)>(!saturates);
}

template <SaturationMode mode> bool GetSaturationFlag()
{
    return !GetCtrlSpr<int8_t(mode), int8_t(mode)>();
}

} // namespace AscendC
NW_END_API
