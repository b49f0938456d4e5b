// GroupBarrier, and InitOutput, which usually precedes it.
#pragma once

#include "npuwave/print.h"
#include "npuwave/queues.h"
#include "npuwave/software_sync.h"
#include "npuwave/vector_moves.h"

NW_BEGIN_API
namespace AscendC
{

enum class PipeMode : uint8_t { SCALAR_MODE, MTE3_MODE, MAX };

// Each arriving core's flag counts its arrivals.
template <PipeMode mode> class GroupBarrier
{
    static_assert(mode == PipeMode::MTE3_MODE, "GroupBarrier takes only PipeMode::MTE3_MODE");

  public:
    GroupBarrier(GM_ADDR workspace, uint32_t arriveSize, uint32_t waitSize)
        : arriving_count(arriveSize), waiting_count(waitSize)
    {
        flags.SetGlobalBuffer(reinterpret_cast<int32_t *>(workspace));
    }
    void Arrive(uint32_t arriveIndex)
    {
        nw::check_assertion(arriveIndex < arriving_count, "arriveIndex must be less than GroupBarrier's arriveSize");
        if constexpr (!nw::is_cube_core)
            nw::flag_array{flags, get_scratch()}.store(arriveIndex, ++arrival_count);
    }
    void Wait(uint32_t waitIndex)
    {
        nw::check_assertion(waitIndex < waiting_count, "waitIndex must be less than GroupBarrier's waitSize");
        wait_count++;
        if constexpr (!nw::is_cube_core)
            while (nw::flag_array{flags, get_scratch()}.poll(0, arriving_count) < wait_count) {
            }
    }
    uint64_t GetWorkspaceLen() const
    {
        return 512 * uint64_t(arriving_count > waiting_count ? arriving_count : waiting_count);
    }

  private:
    static LocalTensor<int32_t> get_scratch()
    {
        return nw::get_reserved_tensor<int32_t>(nw::RESERVED_UB_BYTES);
    }

    GlobalTensor<int32_t> flags;
    uint32_t arriving_count, waiting_count;
    int32_t arrival_count = 0, wait_count = 0;
};

// It fills the reserved part of UB, and copies that as often as `count` needs.
template <typename T> void InitOutput(GlobalTensor<T> dst, uint32_t count, nw::non_deduced<T> value = 0)
{
    if (nw::is_cube_core || !count)
        return;
    LocalTensor<T> values = nw::get_reserved_tensor<T>(nw::RESERVED_UB_BYTES);
    uint32_t chunk_size = count < values.GetSize() ? count : values.GetSize();
    nw::order_pipes(PIPE_MTE3, PIPE_V);
    Duplicate(values, value, chunk_size);
    nw::order_pipes(PIPE_V, PIPE_MTE3);
    for (uint32_t first = 0; first < count; first += chunk_size) {
        uint32_t size = count - first < chunk_size ? count - first : chunk_size;
        DataCopyPad(dst[first], values, DataCopyExtParams(1, size * sizeof(T), 0, 0, 0));
    }
    PipeBarrier<PIPE_MTE3>();
    nw::order_pipes(PIPE_MTE3, PIPE_V);
}

} // namespace AscendC
NW_END_API
