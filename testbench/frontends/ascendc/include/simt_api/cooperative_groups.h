// Cooperative groups: a block, its tiles, and the active lanes of a warp.
#pragma once

#include "simt_api/device_functions.h"
#include "simt_api/device_sync_functions.h"
#include "simt_api/device_warp_functions.h"

namespace cooperative_groups
{

// What tiles of more than a warp synchronise through.
template <unsigned MaxBlockSize = 1024> struct block_tile_memory;

} // namespace cooperative_groups

namespace nw
{

struct tile_memory {
    static constexpr unsigned MAX_THREADS = 2048, WARP_COUNT = MAX_THREADS / warpSize;
    uint32_t arrival_counts[WARP_COUNT]; // of tile i of size n, at MAX_THREADS / n + i
    uint64_t values[WARP_COUNT];         // by warp
};

NW_SIMT unsigned get_block_rank()
{
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

NW_SIMT unsigned get_block_size()
{
    return blockDim.x * blockDim.y * blockDim.z;
}

} // namespace nw

namespace cooperative_groups
{

template <unsigned MaxBlockSize> struct block_tile_memory : nw::tile_memory {
};

// Some lanes of a warp, or with a mask of 0 the block.
class thread_group
{
  public:
    NW_SIMT explicit thread_group(uint32_t lanes) : lanes(lanes)
    {
    }
    NW_SIMT unsigned long long size() const
    {
        return lanes ? __popc(lanes) : nw::get_block_size();
    }
    NW_SIMT unsigned long long num_threads() const
    {
        return size();
    }
    NW_SIMT unsigned long long thread_rank() const
    {
        return lanes ? __popc(lanes & lanemask_lt()) : nw::get_block_rank();
    }
    NW_SIMT void sync() const
    {
        lanes ? nw_simt_sync_warp() : asc_syncthreads();
    }

    uint32_t lanes;
};

class thread_block : public thread_group
{
  public:
    NW_SIMT explicit thread_block(nw::tile_memory *memory) : thread_group(0), memory(memory)
    {
    }
    static NW_SIMT void sync()
    {
        asc_syncthreads();
    }
    static NW_SIMT unsigned size()
    {
        return nw::get_block_size();
    }
    static NW_SIMT unsigned num_threads()
    {
        return size();
    }
    static NW_SIMT unsigned thread_rank()
    {
        return nw::get_block_rank();
    }
    static NW_SIMT dim3 thread_index()
    {
        return threadIdx;
    }
    static NW_SIMT dim3 group_index()
    {
        return blockIdx;
    }
    static NW_SIMT dim3 dim_threads()
    {
        return blockDim;
    }
    static NW_SIMT dim3 group_dim()
    {
        return blockDim;
    }

    nw::tile_memory *memory;
};

NW_SIMT thread_block this_thread_block()
{
    return thread_block(nullptr);
}

template <unsigned MaxBlockSize> NW_SIMT thread_block this_thread_block(block_tile_memory<MaxBlockSize> &scratch)
{
    for (unsigned i = nw::get_block_rank(); i < scratch.WARP_COUNT; i += nw::get_block_size())
        scratch.arrival_counts[i] = 0;
    asc_syncthreads();
    return thread_block(&scratch);
}

class coalesced_group : public thread_group
{
  public:
    NW_SIMT explicit coalesced_group(uint32_t lanes, unsigned group_rank = 0, unsigned group_count = 1)
        : thread_group(lanes), group_rank(group_rank), group_count(group_count)
    {
    }
    NW_SIMT unsigned long long meta_group_rank() const
    {
        return group_rank;
    }
    NW_SIMT unsigned long long meta_group_size() const
    {
        return group_count;
    }
    NW_SIMT int any(int predicate) const
    {
        return (asc_ballot(predicate) & lanes) != 0;
    }
    NW_SIMT int all(int predicate) const
    {
        return !any(!predicate);
    }
    NW_SIMT unsigned ballot(int predicate) const
    {
        unsigned votes = asc_ballot(predicate), result = 0;
        for (uint32_t rest = lanes, rank = 0; rest; rest &= rest - 1, rank++)
            result |= unsigned((votes & rest & -rest) != 0) << rank;
        return result;
    }
    template <typename T> NW_SIMT T shfl(T value, int rank) const
    {
        return asc_shfl(value, find_lane(unsigned(rank) % size()));
    }
    template <typename T> NW_SIMT T shfl_up(T value, unsigned distance) const
    {
        return asc_shfl(value, find_lane(thread_rank() - distance));
    }
    template <typename T> NW_SIMT T shfl_down(T value, unsigned distance) const
    {
        return asc_shfl(value, find_lane(thread_rank() + distance));
    }

    // That of the thread of `rank`, or else the caller's own.
    NW_SIMT int find_lane(unsigned long long rank) const
    {
        int lane = 0;
#pragma unroll
        for (int step = warpSize / 2; step; step /= 2)
            lane += unsigned(__popc(lanes & ((1U << (lane + step)) - 1))) <= rank ? step : 0;
        return rank < size() ? lane : laneid();
    }

  private:
    unsigned group_rank, group_count;
};

NW_SIMT coalesced_group coalesced_threads()
{
    return coalesced_group(asc_activemask());
}

template <unsigned Size, typename ParentT = void> class thread_block_tile : public thread_group
{
    static_assert(Size && Size <= nw::tile_memory::MAX_THREADS && !(Size & (Size - 1)),
                  "a tile's size must be a power of two up to 2048");
    static constexpr bool is_in_warp = Size <= warpSize;

  public:
    NW_SIMT thread_block_tile(unsigned parent_rank, unsigned parent_size, nw::tile_memory *memory)
        : thread_group(is_in_warp ? ~0U >> (warpSize - Size) % warpSize << (laneid() & -Size) : ~0U),
          parent_rank(parent_rank), parent_size(parent_size), memory(memory)
    {
    }
    template <typename OtherParent>
    NW_SIMT thread_block_tile(const thread_block_tile<Size, OtherParent> &other)
        : thread_block_tile(other.parent_rank, other.parent_size, other.memory)
    {
    }

    static constexpr unsigned long long size()
    {
        return Size;
    }
    static constexpr unsigned long long num_threads()
    {
        return Size;
    }
    NW_SIMT unsigned long long thread_rank() const
    {
        return parent_rank % Size;
    }
    NW_SIMT unsigned long long meta_group_rank() const
    {
        return parent_rank / Size;
    }
    NW_SIMT unsigned long long meta_group_size() const
    {
        return (parent_size + Size - 1) / Size;
    }

    // Between warps, a barrier in software. Its count only grows, so it needs no reset.
    NW_SIMT void sync() const
    {
        if constexpr (is_in_warp) {
            nw_simt_sync_warp();
        } else {
            uint32_t *count = &memory->arrival_counts[(memory->MAX_THREADS + nw::get_block_rank()) / Size];
            asc_threadfence_block();
            uint32_t complete_count = (asc_atomic_add(count, 1U) | (Size - 1)) + 1;
            while (int32_t(*static_cast<volatile uint32_t *>(count) - complete_count) < 0) {
            }
        }
    }

    template <typename T> NW_SIMT T shfl(T value, int rank) const
    {
        if constexpr (is_in_warp) {
            return asc_shfl(value, rank, Size);
        } else {
            T *slot = reinterpret_cast<T *>(get_values());
            if (thread_rank() == unsigned(rank) % Size)
                *slot = value;
            sync();
            value = *slot;
            sync();
            return value;
        }
    }

    NW_SIMT int any(int predicate) const
    {
        uint64_t votes = asc_ballot(predicate) & lanes;
        if constexpr (!is_in_warp) {
            if (!laneid())
                get_values()[thread_rank() / warpSize] = votes;
            sync();
            for (unsigned warp = 0; warp < Size / warpSize; warp++)
                votes |= get_values()[warp];
            sync();
        }
        return votes != 0;
    }
    NW_SIMT int all(int predicate) const
    {
        return !any(!predicate);
    }

    NW_SIMT unsigned ballot(int predicate) const
    {
        return (asc_ballot(predicate) & lanes) >> (laneid() & -get_width());
    }
    template <typename T> NW_SIMT T shfl_up(T value, unsigned distance) const
    {
        return asc_shfl_up(value, distance, get_width());
    }
    template <typename T> NW_SIMT T shfl_down(T value, unsigned distance) const
    {
        return asc_shfl_down(value, distance, get_width());
    }
    template <typename T> NW_SIMT T shfl_xor(T value, unsigned mask) const
    {
        return asc_shfl_xor(value, mask, get_width());
    }

    static constexpr int get_width()
    {
        static_assert(is_in_warp, "this call needs a tile of at most 32 threads");
        return Size;
    }

    unsigned parent_rank, parent_size;
    nw::tile_memory *memory;

  private:
    NW_SIMT uint64_t *get_values() const
    {
        return &memory->values[(nw::get_block_rank() & -Size) / warpSize];
    }
};

template <unsigned Size, typename ParentT>
NW_SIMT thread_block_tile<Size, ParentT> tiled_partition(const ParentT &parent)
{
    return {unsigned(parent.thread_rank()), unsigned(parent.size()), parent.memory};
}

NW_SIMT coalesced_group tiled_partition(const coalesced_group &parent, unsigned size)
{
    unsigned first = unsigned(parent.thread_rank()) & -size;
    uint32_t below_end = first + size < parent.size() ? (1U << parent.find_lane(first + size)) - 1 : ~0U;
    return coalesced_group(parent.lanes & below_end & ~0U << parent.find_lane(first), first / size,
                           (unsigned(parent.size()) + size - 1) / size);
}

NW_SIMT thread_group tiled_partition(const thread_group &parent, unsigned size)
{
    return tiled_partition(coalesced_group(parent.lanes ? parent.lanes : asc_activemask()), size);
}

NW_SIMT coalesced_group binary_partition(const coalesced_group &group, bool predicate)
{
    uint32_t votes = asc_ballot(predicate);
    return coalesced_group(group.lanes & (predicate ? votes : ~votes), predicate, 2);
}

template <unsigned Size, typename ParentT>
NW_SIMT coalesced_group binary_partition(const thread_block_tile<Size, ParentT> &tile, bool predicate)
{
    static_assert(thread_block_tile<Size, ParentT>::get_width() > 0);
    return binary_partition(coalesced_group(tile.lanes), predicate);
}

} // namespace cooperative_groups
