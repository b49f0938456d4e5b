// A list of tensors in GM: the byte offset of its pointers, each tensor's rank, index and shape, and then the pointers.
#pragma once

#include "kernel_operator.h"

NW_BEGIN_API
namespace AscendC
{

template <typename T> struct TensorDesc {
    void SetShapeAddr(uint64_t *shapePtr)
    {
        shape = shapePtr;
    }
    uint64_t GetDim() const
    {
        return rank;
    }
    uint64_t GetIndex() const
    {
        return index;
    }
    uint64_t GetShape(uint32_t offset) const
    {
        return shape[offset];
    }
    T *GetDataPtr() const
    {
        return data;
    }
    GlobalTensor<T> GetDataObj() const
    {
        GlobalTensor<T> tensor{data, 1};
        for (uint32_t i = 0; i < rank; i++)
            tensor.size *= shape[i];
        return tensor;
    }

    uint64_t *shape = nullptr;
    T *data = nullptr;
    uint32_t rank = 0, index = 0;
};

class ListTensorDesc
{
  public:
    ListTensorDesc() = default;
    ListTensorDesc(void *data, uint32_t = UINT32_MAX, uint32_t = UINT32_MAX)
    {
        Init(data);
    }
    void Init(void *data, uint32_t = UINT32_MAX, uint32_t = UINT32_MAX)
    {
        words = static_cast<uint64_t *>(data);
    }
    template <typename T> T *GetDataPtr(uint32_t index) const
    {
        return reinterpret_cast<T **>(words)[words[0] / sizeof(uint64_t) + index];
    }
    template <typename T> void GetDesc(TensorDesc<T> &desc, uint32_t index) const
    {
        const uint64_t *entry = words + 1 + index * get_entry_size();
        desc = {desc.shape, GetDataPtr<T>(index), uint32_t(*entry), uint32_t(*entry >> 32)};
        for (uint32_t i = 0; i < desc.rank; i++)
            desc.shape[i] = entry[1 + i];
    }
    uint32_t GetSize() const
    {
        return uint32_t(words[0] / sizeof(uint64_t) - 1) / get_entry_size();
    }

  private:
    // In words. Every tensor has the rank of the first, and one of rank 0 still has a word of shape.
    uint32_t get_entry_size() const
    {
        uint32_t rank = uint32_t(words[1]);
        return 1 + (rank ? rank : 1);
    }

    uint64_t *words = nullptr;
};

} // namespace AscendC
NW_END_API
