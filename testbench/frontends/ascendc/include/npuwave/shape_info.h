// The shape that a program may attach to a tensor.
#pragma once

#include "npuwave/calls.h"

NW_BEGIN_API
namespace AscendC
{

inline constexpr int32_t K_MAX_DIM = 8; // of a shape or a slice

enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };

struct ShapeInfo {
    uint8_t shapeDim = 0, originalShapeDim = 0;
    uint32_t shape[K_MAX_DIM] = {}, originalShape[K_MAX_DIM] = {};
    DataFormat dataFormat = DataFormat::ND;

    ShapeInfo() = default;
    ShapeInfo(uint8_t rank, const uint32_t sizes[], uint8_t original_rank, const uint32_t original_sizes[],
              DataFormat format)
        : shapeDim(rank), originalShapeDim(original_rank), dataFormat(format)
    {
        if (rank > K_MAX_DIM || original_rank > K_MAX_DIM)
            nw::reject_unmodelled("a ShapeInfo of more than 8 dimensions");
        for (uint8_t i = 0; i < rank; i++)
            shape[i] = sizes[i];
        for (uint8_t i = 0; i < original_rank; i++)
            originalShape[i] = original_sizes[i];
    }
    ShapeInfo(uint8_t rank, const uint32_t sizes[], DataFormat format = DataFormat::ND)
        : ShapeInfo(rank, sizes, rank, sizes, format)
    {
    }
};

inline int GetShapeSize(const ShapeInfo &info)
{
    int size = info.shapeDim > 0;
    for (uint8_t i = 0; i < info.shapeDim; i++)
        size *= int(info.shape[i]);
    return size;
}

} // namespace AscendC

namespace nw
{

// A tensor holds only the serial number of its shape, so that it stays small. The core keeps the latest shapes.
struct shape_table {
    static constexpr uint16_t CAPACITY = 16;
    AscendC::ShapeInfo shapes[CAPACITY];
    uint16_t last_serial = 0;

    static shape_table &get_instance()
    {
        static shape_table table;
        return table;
    }
    // The result is never 0, which stands for no shape.
    uint16_t add(const AscendC::ShapeInfo &shape)
    {
        last_serial += 1 + (last_serial == UINT16_MAX);
        shapes[last_serial % CAPACITY] = shape;
        return last_serial;
    }
    AscendC::ShapeInfo find(uint16_t serial) const
    {
        if (serial && uint16_t(last_serial - serial) >= CAPACITY)
            reject_unmodelled("the ShapeInfo of a tensor after 16 later calls of SetShapeInfo");
        return serial ? shapes[serial % CAPACITY] : AscendC::ShapeInfo();
    }
};

} // namespace nw
NW_END_API
