// GlobalTensor, LocalTensor, and static allocation.
#pragma once

#include "npuwave/shape_info.h"

NW_BEGIN_API
namespace AscendC
{

using ::int4b_t;

// clang-format off
enum class TPosition : uint8_t {
    GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM, TSCM, C2PIPE2GM,
    C2PIPE2LOCAL, MAX
};
// clang-format on
using QuePosition = TPosition;
enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4 };
enum class CacheRwMode { READ = 1, WRITE, RW };
using TTagType = int32_t;

} // namespace AscendC

namespace nw
{

#include "testbench/frontends/ascendc/dump_abi.h"

constexpr space get_space(AscendC::TPosition position)
{
    using enum AscendC::TPosition;
    switch (position) {
    case GM:
        return SPACE_GM;
    case A1:
    case B1:
    case C1:
    case TSCM:
    case SPM:
        return SPACE_L1;
    case A2:
        return SPACE_L0A;
    case B2:
        return SPACE_L0B;
    case CO1:
        return SPACE_L0C;
    case C2:
        return SPACE_BT;
    case C2PIPE2GM:
        return SPACE_FB;
    default:
        return SPACE_UB;
    }
}

// The memory of a pointer from GetPhyAddr, or of an array that is declared in it.
inline space get_pointer_space(const volatile void *pointer)
{
    uint64_t bits = reinterpret_cast<uint64_t>(pointer);
    return bits & NW_ASC_GM_TAG ? SPACE_GM : space(SPACE_UB + (bits >> NW_ASC_SPACE_SHIFT & 15));
}

// The kind of core that owns a memory.
constexpr uint32_t get_owner(space memory)
{
    return memory == SPACE_GM ? ANY_CORE : memory == SPACE_UB ? VECTOR_CORE : CUBE_CORE;
}

// A tensor's own scalar accesses, which --cce-auto-sync orders, unlike those through a pointer.
inline void move_element(void *dst, const void *src, uint32_t bytes)
{
    enter_call(NW_ASC_ACCESS | TENSORS);
    nw_asc_move_bytes(dst, src, bytes, bytes);
}

template <typename T> T load_element(const T *pointer)
{
    T value;
    move_element(&value, pointer, sizeof(T));
    return value;
}

template <typename T> void store_element(T *pointer, T value)
{
    move_element(pointer, &value, sizeof(T));
}

template <typename Writer> struct tensor_expression;

// What a tensor's operator() returns.
template <typename T> struct element_reference {
    T *pointer;

    operator T() const
    {
        return load_element(pointer);
    }
    const element_reference &operator=(T value) const
    {
        store_element(pointer, value);
        return *this;
    }
    const element_reference &operator=(const element_reference &other) const
    {
        return *this = T(other);
    }
    const element_reference &operator+=(T value) const
    {
        return *this = T(T(*this) + value);
    }
    const element_reference &operator-=(T value) const
    {
        return *this = T(T(*this) - value);
    }
    const element_reference &operator*=(T value) const
    {
        return *this = T(T(*this) * value);
    }
};

} // namespace nw

namespace AscendC
{

#define NW_SHAPE_ACCESSORS                                         \
    void SetShapeInfo(const ShapeInfo &shape)                      \
    {                                                              \
        shape_serial = nw::shape_table::get_instance().add(shape); \
    }                                                              \
    ShapeInfo GetShapeInfo() const                                 \
    {                                                              \
        return nw::shape_table::get_instance().find(shape_serial); \
    }

template <typename T> class GlobalTensor
{
  public:
    using PrimType = T;

    void SetGlobalBuffer(T *buffer, uint64_t count = 0)
    {
        pointer = buffer;
        size = count;
    }
    T *GetPhyAddr(uint64_t offset = 0) const
    {
        return reinterpret_cast<T *>(reinterpret_cast<uint8_t *>(pointer) + nw::get_bytes<T>(offset));
    }
    uint64_t GetSize() const
    {
        return size;
    }
    T GetValue(uint64_t offset) const
    {
        return nw::load_element(pointer + offset);
    }
    void SetValue(uint64_t offset, T value) const
    {
        nw::store_element(pointer + offset, value);
    }
    nw::element_reference<T> operator()(uint64_t offset) const
    {
        return {pointer + offset};
    }
    GlobalTensor operator[](uint64_t offset) const
    {
        GlobalTensor result = *this;
        result.SetGlobalBuffer(GetPhyAddr(offset), size > offset ? size - offset : 0);
        return result;
    }
    template <typename U> GlobalTensor<U> ReinterpretCast() const
    {
        return {reinterpret_cast<U *>(pointer), nw::get_bytes<T>(size) * 2 / uint64_t(nw::get_bytes<U>(2)), read_mode,
                write_mode};
    }
    template <CacheRwMode access = CacheRwMode::RW> void SetL2CacheHint(CacheMode mode)
    {
        read_mode = access == CacheRwMode::WRITE ? read_mode : mode;
        write_mode = access == CacheRwMode::READ ? write_mode : mode;
    }
    NW_SHAPE_ACCESSORS

    T *pointer = nullptr;
    uint64_t size = 0;
    CacheMode read_mode = CacheMode::CACHE_MODE_NORMAL, write_mode = CacheMode::CACHE_MODE_NORMAL;
    uint16_t shape_serial = 0;
};

template <typename T> class LocalTensor
{
  public:
    using PrimType = T;

    LocalTensor() = default;
    LocalTensor(TPosition in_position, uint32_t byte_offset, uint32_t count)
        : offset(byte_offset), bytes(uint32_t(nw::get_bytes<T>(count))), position(in_position)
    {
    }
    uint64_t GetPhyAddr(uint32_t index = 0) const
    {
        uint64_t space_bits = nw::is_cube_core ? nw::get_space(position) - nw::SPACE_UB : 0;
        return (nw::NW_ASC_LOCAL_TAG | space_bits << nw::NW_ASC_SPACE_SHIFT) + offset + nw::get_bytes<T>(index);
    }
    int32_t GetPosition() const
    {
        return int32_t(position);
    }
    uint32_t GetSize() const
    {
        return uint32_t(2 * uint64_t(bytes) / nw::get_bytes<T>(2));
    }
    uint32_t GetLength() const
    {
        return bytes;
    }
    void SetSize(uint32_t count)
    {
        bytes = uint32_t(nw::get_bytes<T>(count));
    }
    void SetBufferLen(uint32_t length)
    {
        bytes = length;
    }
    template <typename U> void SetAddrWithOffset(const LocalTensor<U> &source, uint32_t index)
    {
        *this = source[index].template ReinterpretCast<T>();
    }
    TTagType GetUserTag() const
    {
        return nw::nw_asc_get_tensor_tag(nw::get_space(position), offset);
    }
    void SetUserTag(TTagType tag)
    {
        nw::nw_asc_set_tensor_tag(nw::get_space(position), offset, tag);
    }
    T GetValue(uint32_t index) const
    {
        return (*this)(index);
    }
    template <typename U> void SetValue(uint32_t index, U value) const
    {
        (*this)(index) = static_cast<T>(value);
    }
    nw::element_reference<T> operator()(uint32_t index) const
    {
        if (nw::get_space(position) != nw::SPACE_UB)
            nw::reject_unmodelled("a scalar access to a tensor outside UB");
        return {reinterpret_cast<T *>(GetPhyAddr(index))};
    }
    template <typename Writer> void operator=(const nw::tensor_expression<Writer> &expression) const
    {
        expression.write(*this);
    }
    LocalTensor operator[](uint32_t index) const
    {
        uint32_t skipped = uint32_t(nw::get_bytes<T>(index));
        return make<T>(offset + skipped, bytes > skipped ? bytes - skipped : 0);
    }
    template <typename U> LocalTensor<U> ReinterpretCast() const
    {
        return make<U>(offset, bytes);
    }
    NW_SHAPE_ACCESSORS

    uint32_t offset = 0, bytes = 0;
    TPosition position = TPosition::VECCALC;
    uint16_t shape_serial = 0;

  private:
    template <typename U> LocalTensor<U> make(uint32_t new_offset, uint32_t new_bytes) const
    {
        LocalTensor<U> result(position, new_offset, 0);
        result.bytes = new_bytes;
        return result;
    }
};

template <Hardware hardware = Hardware::UB> class LocalMemAllocator
{
    static constexpr TPosition positions[] = {TPosition::GM, TPosition::VECCALC, TPosition::A1, TPosition::A2,
                                              TPosition::B2, TPosition::CO1,     TPosition::C2, TPosition::C2PIPE2GM};
    static constexpr TPosition default_position = positions[size_t(hardware)];

  public:
    uint32_t GetCurAddr() const
    {
        return next_offset;
    }
    template <TPosition position, typename T> LocalTensor<T> Alloc(uint32_t count)
    {
        LocalTensor<T> tensor(position, next_offset, count);
        next_offset += (tensor.bytes + 31) / 32 * 32;
        return tensor;
    }
    template <typename T> LocalTensor<T> Alloc(uint32_t count)
    {
        return Alloc<default_position, T>(count);
    }
    template <TPosition position, typename T, uint32_t count> LocalTensor<T> Alloc()
    {
        return Alloc<position, T>(count);
    }
    template <typename T, uint32_t count> LocalTensor<T> Alloc()
    {
        return Alloc<default_position, T>(count);
    }

  private:
    uint32_t next_offset = nw::nw_asc_get_static_bytes(nw::get_space(default_position));
};

} // namespace AscendC

namespace nw
{

template <typename T> nw_address get_address(const AscendC::GlobalTensor<T> &tensor)
{
    return get_gm_address(tensor.pointer);
}

template <typename T> nw_address get_address(const AscendC::LocalTensor<T> &tensor)
{
    return get_local_address(get_space(tensor.position), tensor.offset);
}

// Unset for the default, which CTRL gives.
constexpr nw_option get_hint(AscendC::CacheMode mode)
{
    using enum AscendC::CacheMode;
    return {mode == CACHE_MODE_DISABLE ? HINT_NO_ALLOC
            : mode == CACHE_MODE_LAST  ? HINT_LAST_VICTIM
                                       : HINT_PERSISTENT,
            mode != CACHE_MODE_NORMAL};
}

} // namespace nw
NW_END_API
