// The shapes and element types that host tiling takes.
#pragma once

#include <vector>

namespace ge
{

// clang-format off
enum DataType {
    DT_FLOAT, DT_FLOAT16, DT_INT8, DT_INT32, DT_UINT8, DT_INT16 = 6, DT_UINT16, DT_UINT32, DT_INT64, DT_UINT64,
    DT_DOUBLE, DT_BOOL, DT_COMPLEX64 = 16, DT_BF16 = 27, DT_UNDEFINED, DT_INT4, DT_COMPLEX32 = 33, DT_HIFLOAT8,
    DT_FLOAT8_E5M2, DT_FLOAT8_E4M3FN, DT_FLOAT8_E8M0, DT_FLOAT4_E2M1 = 40, DT_FLOAT4_E1M2
};
// clang-format on

class Shape
{
  public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t> &dims) : sizes(dims)
    {
    }
    size_t GetDimNum() const
    {
        return sizes.size();
    }
    // 0 if `index` is not below the rank.
    int64_t GetDim(size_t index) const
    {
        return index < sizes.size() ? sizes[index] : 0;
    }
    std::vector<int64_t> GetDims() const
    {
        return sizes;
    }
    int64_t GetShapeSize() const
    {
        int64_t count = !sizes.empty();
        for (int64_t size : sizes)
            count *= size;
        return count;
    }

  private:
    std::vector<int64_t> sizes;
};

} // namespace ge

namespace AscendC
{
using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;
} // namespace AscendC
