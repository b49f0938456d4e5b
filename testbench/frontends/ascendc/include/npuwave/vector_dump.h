// DumpTensor and asc_dump.
#pragma once

#include "npuwave/register_accesses.h"
#include "npuwave/transfers.h"

NW_BEGIN_API
namespace nw
{

// A vector function is recorded before it runs, so it stores a copy of the elements for later.
template <typename T> uint8_t *defer_dump(const void *pointer, uint32_t label, uint32_t count, bool is_register)
{
    nw_asc_dump dump{pointer, SPACE_UB, dtype_of<T>, label, count, .is_register = is_register};
    enter_call(VECTOR_CORE);
    return reinterpret_cast<uint8_t *>(NW_ASC_LOCAL_TAG + nw_asc_defer_dump(&dump));
}

template <typename T> void dump_in_vector_function(const T *pointer, uint32_t label, uint32_t count)
{
    using namespace AscendC::Reg;
    uint8_t *copy = defer_dump<T>(pointer, label, count, false);
    RegTensor<uint8_t> bytes;
    MaskReg all = CreateMask<uint8_t>();
    LocalMemBar<MemType::VEC_ALL, MemType::VEC_ALL>();
    for (int64_t offset = 0; offset < get_bytes<T>(count); offset += VECTOR_REGISTER_BYTES) {
        LoadAlign(bytes, (uint8_t *)pointer + offset);
        StoreAlign(copy + offset, bytes, all);
    }
    LocalMemBar<MemType::VEC_ALL, MemType::VEC_ALL>();
}

template <typename T>
void dump_elements(const T *pointer, space memory, uint32_t label, uint32_t count, const AscendC::ShapeInfo &info = {})
{
    if (!is_for_this_core(get_owner(memory)))
        return;
    if (is_3510 && memory == SPACE_UB && nw_is_in_vector_function(nw_asc_get_core()))
        return dump_in_vector_function(pointer, label, count);
    nw_asc_dump dump{pointer, memory, dtype_of<T>, label, count, info.shapeDim};
    __builtin_memcpy(dump.shape, info.shape, sizeof(dump.shape));
    enter_call();
    nw_asc_dump_elements(&dump);
}

} // namespace nw

namespace AscendC
{

template <typename T>
void DumpTensor(const GlobalTensor<T> &tensor, uint32_t desc, uint32_t dumpSize, const ShapeInfo &shape = {})
{
    nw::dump_elements(tensor.pointer, nw::SPACE_GM, desc, dumpSize, shape);
}

template <typename T>
void DumpTensor(const LocalTensor<T> &tensor, uint32_t desc, uint32_t dumpSize, const ShapeInfo &shape = {})
{
    nw::dump_elements(reinterpret_cast<const T *>(tensor.GetPhyAddr()), nw::get_space(tensor.position), desc, dumpSize,
                      shape);
}

template <typename Tensor>
void DumpAccChkPoint(const Tensor &tensor, uint32_t index, uint32_t countOff, uint32_t dumpSize)
{
    DumpTensor(tensor[countOff], index, dumpSize);
}

} // namespace AscendC

#define NW_DUMP(name, memory)                                                    \
    template <typename T> void name(T *input, uint32_t desc, uint32_t dump_size) \
    {                                                                            \
        nw::dump_elements(input, memory, desc, dump_size);                       \
    }
NW_DUMP(asc_dump, nw::get_pointer_space(input))
NW_DUMP(asc_dump_gm, nw::SPACE_GM)
NW_DUMP(asc_dump_ubuf, nw::SPACE_UB)
NW_DUMP(asc_dump_l1buf, nw::SPACE_L1)
NW_DUMP(asc_dump_cbuf, nw::SPACE_L0C)
#undef NW_DUMP

template <typename T, typename U>
void asc_dump_reg(const AscendC::Reg::RegTensor<U> &input, uint32_t desc, uint32_t dump_size)
{
    uint32_t count =
        dump_size < nw::VECTOR_REGISTER_BYTES / sizeof(T) ? dump_size : nw::VECTOR_REGISTER_BYTES / sizeof(T);
    if (count)
        AscendC::Reg::StoreAlign(reinterpret_cast<U *>(nw::defer_dump<T>(nullptr, desc, count, true)), input,
                                 AscendC::Reg::CreateMask<uint8_t>());
}

template <typename T, typename U>
void asc_dump(const AscendC::Reg::RegTensor<U> &input, uint32_t desc, uint32_t dump_size)
{
    asc_dump_reg<T>(input, desc, dump_size);
}
NW_END_API
