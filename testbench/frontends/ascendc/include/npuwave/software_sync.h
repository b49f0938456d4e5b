// Synchronisation between vector cores through flags in GM. Each flag is an int32 in a block of 32 B.
#pragma once

#include "npuwave/scalars.h"
#include "npuwave/sync.h"

NW_BEGIN_API
namespace nw
{

// Flags in GM, and the scratch space in UB through which DMA reaches them.
struct flag_array {
    static constexpr uint32_t stride = 8;
    const AscendC::GlobalTensor<int32_t> &flags;
    const AscendC::LocalTensor<int32_t> &scratch;

    static void copy_blocks(nw_address dst, nw_address src, uint32_t count, bool is_poll)
    {
        nw_copy copy{.dst = dst, .src = src, .bytes = 32 * count, .is_poll = is_poll};
        issue_barrier(PIPE_ALL);
        issue(VECTOR_CORE, nw_issue_copy, OP_COPY, &copy);
        issue_barrier(PIPE_ALL);
    }
    // Loads `count` flags, and returns the least.
    int32_t poll(uint32_t index, uint32_t count = 1) const
    {
        copy_blocks(get_address(scratch), get_address(flags[index * stride]), count, true);
        int32_t least = INT32_MAX;
        for (uint32_t i = 0; i < count; i++) {
            int32_t value = scratch.GetValue(i * stride);
            least = value < least ? value : least;
        }
        return least;
    }
    void store(uint32_t index, int32_t value) const
    {
        for (uint32_t i = 0; i < stride; i++)
            scratch.SetValue(i, value);
        copy_blocks(get_address(flags[index * stride]), get_address(scratch), 1, false);
    }
    void exchange(uint32_t index, int32_t expected, int32_t value) const
    {
        while (poll(index) != expected) {
        }
        store(index, value);
    }
};

} // namespace nw

namespace AscendC
{

template <bool is_vector_only = true>
void IBSet(const GlobalTensor<int32_t> &flags, const LocalTensor<int32_t> &scratch, int32_t block, int32_t event)
{
    if constexpr (!nw::is_cube_core)
        nw::flag_array{flags, scratch}.exchange(event * nw::get_core_info().count + block, 0, 1);
}

template <bool is_vector_only = true>
void IBWait(const GlobalTensor<int32_t> &flags, const LocalTensor<int32_t> &scratch, int32_t block, int32_t event)
{
    if constexpr (!nw::is_cube_core)
        nw::flag_array{flags, scratch}.exchange(event * nw::get_core_info().count + block, 1, 0);
}

// Each core's flag counts its arrivals.
template <bool is_vector_only = true>
void SyncAll(const GlobalTensor<int32_t> &flags, const LocalTensor<int32_t> &scratch, int32_t core_count = 0)
{
    if constexpr (!nw::is_cube_core) {
        nw::flag_array array{flags, scratch};
        nw::nw_core_info core = nw::get_core_info();
        int32_t round = array.poll(core.index) + 1;
        array.store(core.index, round);
        while (array.poll(0, core_count ? core_count : core.count) < round) {
        }
    }
}

// For the next three, each core's flag counts its calls of NotifyNextBlock.
inline void InitDetermineComputeWorkspace(GlobalTensor<int32_t> &flags, LocalTensor<int32_t> &scratch)
{
    if constexpr (!nw::is_cube_core) {
        nw::flag_array{flags, scratch}.store(GetBlockIdx(), 0);
        SyncAll();
    }
}

inline void WaitPreBlock(GlobalTensor<int32_t> &flags, LocalTensor<int32_t> &scratch)
{
    if constexpr (!nw::is_cube_core) {
        nw::flag_array array{flags, scratch};
        nw::nw_core_info core = nw::get_core_info();
        int32_t round = array.poll(core.index) + (core.index > 0);
        while (array.poll((core.index + core.count - 1) % core.count) < round) {
        }
    }
}

inline void NotifyNextBlock(GlobalTensor<int32_t> &flags, LocalTensor<int32_t> &scratch)
{
    if constexpr (!nw::is_cube_core) {
        nw::flag_array array{flags, scratch};
        array.store(GetBlockIdx(), array.poll(GetBlockIdx()) + 1);
    }
}

// These act only within a SuperKernel. Tasks here never overlap so.
template <pipe_t = PIPE_MTE3, pipe_t = PIPE_FIX, bool = false> void SetNextTaskStart()
{
}

template <bool = false> void WaitPreTaskEnd()
{
}

} // namespace AscendC
NW_END_API
