// TPipe, and the buffers and queues that it allocates.
#pragma once

#include "npuwave/soc_state.h"
#include "npuwave/sync.h"
#include "npuwave/tensors.h"

NW_BEGIN_API
namespace nw
{

struct pipe_pair {
    pipe_id producer, consumer;
};

// The pipes that write and read a tensor on its way from `source` to `destination`.
constexpr pipe_pair get_queue_pipes(AscendC::TPosition source, AscendC::TPosition destination)
{
    using enum AscendC::TPosition;
    space from = get_space(source), to = get_space(destination);
    if (destination == C2PIPE2GM)
        return {PIPE_FIX, PIPE_FIX};
    if (destination == C2 || to == SPACE_L0A || to == SPACE_L0B)
        return {PIPE_MTE1, PIPE_M};
    if (from == SPACE_L0C)
        return {PIPE_M, PIPE_FIX};
    if (to == SPACE_L1)
        return {from == SPACE_UB ? PIPE_MTE3 : PIPE_MTE2, PIPE_MTE1};
    if (source == VECIN && destination == VECOUT)
        return {PIPE_MTE2, PIPE_MTE3};
    return {from == SPACE_GM ? PIPE_MTE2 : PIPE_V, to == SPACE_GM ? PIPE_MTE3 : PIPE_V};
}

// A TQue at `position` is a TQueBind from the first of these to the second.
constexpr AscendC::TPosition get_queue_source(AscendC::TPosition position)
{
    using enum AscendC::TPosition;
    if (position == VECIN || get_space(position) == SPACE_L1)
        return GM;
    return position == A2 ? A1 : position == B2 ? B1 : position == C2 || position == C2PIPE2GM ? C1 : position;
}

constexpr AscendC::TPosition get_queue_destination(AscendC::TPosition position)
{
    using enum AscendC::TPosition;
    return position == VECOUT || position == CO2 ? GM : position == CO1 ? CO2 : position;
}

template <typename T> AscendC::LocalTensor<T> make_tensor(AscendC::TPosition position, nw_asc_buffer buffer)
{
    return AscendC::LocalTensor<uint8_t>(position, buffer.offset, buffer.bytes).ReinterpretCast<T>();
}

inline uint32_t round_to_blocks(uint32_t bytes)
{
    return (bytes + 31) / 32 * 32;
}

} // namespace nw

namespace AscendC
{

using TBufHandle = uint8_t *;

struct TQueConfig {
    bool nd2nz = false, nz2nd = false, scmBlockGroup = false;
    uint32_t bufferLen = 0, bufferNumber = 0, consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false, enableLoopQueue = false;
};

template <TPosition source, TPosition destination, int32_t depth, auto configuration = 0> class TQueBind
{
    static constexpr nw::pipe_pair pipes = nw::get_queue_pipes(source, destination);
    static constexpr bool is_at_source = destination == TPosition::GM || source == TPosition::CO1 ||
                                         (source == TPosition::VECIN && destination == TPosition::VECOUT);

  public:
    static constexpr TPosition position = is_at_source ? source : destination;

    template <typename T> LocalTensor<T> AllocTensor()
    {
        nw::nw_asc_buffer buffer;
        nw::enter_call();
        nw::nw_asc_allocate_tensor(queue, &buffer);
        return nw::make_tensor<T>(position, buffer);
    }
    template <typename T> void AllocTensor(LocalTensor<T> &tensor)
    {
        tensor = AllocTensor<T>();
    }
    template <typename T> bool EnQue(const LocalTensor<T> &tensor)
    {
        nw::enter_call();
        return nw::nw_asc_enqueue_tensor(queue, tensor.offset, PIPE_ALL, PIPE_ALL);
    }
    template <TPosition from, TPosition to, typename T> bool EnQue(const LocalTensor<T> &tensor)
    {
        constexpr nw::pipe_pair own_pipes = nw::get_queue_pipes(from, to);
        nw::enter_call();
        return nw::nw_asc_enqueue_tensor(queue, tensor.offset, own_pipes.producer, own_pipes.consumer);
    }
    template <typename T> LocalTensor<T> DeQue()
    {
        nw::nw_asc_buffer buffer;
        nw::enter_call();
        nw::nw_asc_dequeue_tensor(queue, &buffer);
        return nw::make_tensor<T>(position, buffer);
    }
    template <TPosition, TPosition, typename T> LocalTensor<T> DeQue()
    {
        return DeQue<T>();
    }
    template <typename T> void DeQue(LocalTensor<T> &tensor)
    {
        nw::enter_call();
        nw::nw_asc_dequeue_in_place(queue, tensor.offset);
    }
    template <typename T> void FreeTensor(const LocalTensor<T> &tensor)
    {
        nw::enter_call();
        nw::nw_asc_free_tensor(queue, tensor.offset);
    }
    void FreeAllEvent()
    {
        nw::enter_call();
        nw::nw_asc_free_events(queue);
    }
    int32_t GetTensorCountInQue() const
    {
        return int32_t(nw::nw_asc_count_queued_tensors(queue));
    }
    bool HasTensorInQue() const
    {
        return GetTensorCountInQue() > 0;
    }
    bool VacantInQue() const
    {
        return GetTensorCountInQue() < depth;
    }
    bool HasIdleBuffer() const
    {
        return nw::nw_asc_has_idle_buffer(queue);
    }

    // Gives it `count` buffers of `bytes` each, from `offset` on.
    void set_buffers(uint32_t offset, uint32_t count, uint32_t bytes)
    {
        queue = nw::nw_asc_create_queue(queue, nw::get_space(position), pipes.producer, pipes.consumer, depth);
        for (uint32_t index = 0; index < count; index++)
            nw::nw_asc_add_buffer(queue, offset + index * bytes, bytes);
    }
    // These two are for a pool of the program's own.
    void InitStartBufHandle(TBufHandle, uint8_t, uint32_t)
    {
        nw::enter_call();
        set_buffers(0, 0, 0);
    }
    void InitBufHandle(void *, uint32_t, TBufHandle, uint32_t offset, uint32_t bytes)
    {
        nw::nw_asc_add_buffer(queue, offset, bytes);
    }

    nw::nw_asc_queue *queue = nullptr;
};

template <TPosition position, int32_t depth, auto configuration = 0>
class TQue : public TQueBind<nw::get_queue_source(position), nw::get_queue_destination(position), depth, configuration>
{
};

template <TPosition source, int32_t depth = 1, auto configuration = 0>
using TSCM = TQueBind<source, TPosition::TSCM, depth, configuration>;

template <TPosition in_position = TPosition::LCM> class TBuf
{
  public:
    static constexpr TPosition position = in_position;

    template <typename T> LocalTensor<T> Get() const
    {
        return nw::make_tensor<T>(position, buffer);
    }
    template <typename T> LocalTensor<T> Get(uint32_t count) const
    {
        return {position, buffer.offset, count};
    }
    template <typename T> LocalTensor<T> GetWithOffset(uint32_t count, uint32_t byte_offset) const
    {
        return {position, buffer.offset + byte_offset, count};
    }
    template <typename T> LocalTensor<T> AllocTensor() const
    {
        return Get<T>();
    }
    template <typename T> void FreeTensor(const LocalTensor<T> &)
    {
    }
    void InitStartBufHandle(TBufHandle, uint8_t, uint32_t)
    {
    }
    void InitBufHandle(void *, uint32_t, TBufHandle, uint32_t offset, uint32_t bytes)
    {
        buffer = {offset, bytes};
    }

    nw::nw_asc_buffer buffer = {};
};

} // namespace AscendC

namespace nw
{

// What TPipe and TBufPool share. `Pool` has allocate(space, bytes), which returns an offset.
template <typename Pool> class buffer_allocator
{
  public:
    template <typename Queue> bool InitBuffer(Queue &queue, uint8_t count, uint32_t bytes)
    {
        uint32_t offset = allocate_in(Queue::position, count * round_to_blocks(bytes));
        queue.set_buffers(offset, count, round_to_blocks(bytes));
        return true;
    }
    template <AscendC::TPosition position> bool InitBuffer(AscendC::TBuf<position> &buffer, uint32_t bytes)
    {
        buffer.buffer = {allocate_in(position, round_to_blocks(bytes)), round_to_blocks(bytes)};
        return true;
    }
    template <typename Child> bool InitBufPool(Child &pool, uint32_t bytes)
    {
        pool.set_range({allocate_in(Child::position, round_to_blocks(bytes)), round_to_blocks(bytes)});
        return true;
    }
    template <typename Child, typename Shared> bool InitBufPool(Child &pool, uint32_t bytes, Shared &shared)
    {
        pool.set_range({shared.range.offset, round_to_blocks(bytes)});
        return true;
    }

  private:
    uint32_t allocate_in(AscendC::TPosition position, uint32_t bytes)
    {
        enter_call();
        return static_cast<Pool *>(this)->allocate(get_space(position), bytes);
    }
};

} // namespace nw

namespace AscendC
{

template <TPosition in_position, uint32_t buffer_count = 4>
class TBufPool : public nw::buffer_allocator<TBufPool<in_position, buffer_count>>
{
  public:
    static constexpr TPosition position = in_position;

    // Its queues' pending flags are waited for, so that a pool which shares its memory may use it.
    void Reset()
    {
        nw::enter_call();
        nw::nw_asc_free_events_in(nw::get_space(position), range.offset, range.bytes);
        used_bytes = 0;
    }

    void set_range(nw::nw_asc_buffer new_range)
    {
        range = new_range;
        used_bytes = 0;
    }
    uint32_t allocate(nw::space, uint32_t bytes)
    {
        if (bytes > range.bytes - used_bytes)
            nw::nw_asc_fail_assertion("InitBuffer needs more bytes than its TBufPool has left");
        used_bytes += bytes;
        return range.offset + used_bytes - bytes;
    }

    nw::nw_asc_buffer range = {};

  private:
    uint32_t used_bytes = 0;
};

class TPipe : public nw::buffer_allocator<TPipe>
{
  public:
    TPipe()
    {
        InitSocState();
        Init();
    }
    ~TPipe()
    {
        if (is_active)
            Destroy();
    }
    TPipe(const TPipe &) = delete;

    void Init()
    {
        nw::nw_asc_set_pipe(this);
        nw::nw_asc_reset_pipe(false);
        is_active = true;
    }
    void Reset()
    {
        nw::enter_call();
        nw::nw_asc_reset_pipe(true);
    }
    void DestroyWithoutPipeAll()
    {
        Reset();
        is_active = false;
    }
    void Destroy()
    {
        DestroyWithoutPipeAll();
        PipeBarrier<PIPE_ALL>();
    }
    TEventID FetchEventID(HardEvent event, bool reserves = false)
    {
        nw::enter_call();
        return TEventID(nw::nw_asc_find_event(nw::get_source_pipe(event), nw::get_destination_pipe(event), reserves));
    }
    template <HardEvent event> TEventID FetchEventID()
    {
        return FetchEventID(event);
    }
    template <HardEvent event> TEventID AllocEventID()
    {
        return FetchEventID(event, true);
    }
    template <HardEvent event> void ReleaseEventID(TEventID id)
    {
        nw::enter_call();
        nw::nw_asc_release_event(nw::get_source_pipe(event), nw::get_destination_pipe(event), id);
    }

    uint32_t allocate(nw::space memory, uint32_t bytes)
    {
        return nw::nw_asc_allocate_local(memory, bytes);
    }

  private:
    bool is_active = false;
};

// All that TPipe has not allocated.
template <typename T, TPosition position> bool PopStackBuffer(LocalTensor<T> &tensor)
{
    static_assert(nw::get_space(position) == nw::SPACE_UB, "only UB has a stack buffer");
    uint32_t offset = nw::nw_asc_get_allocated_bytes(nw::SPACE_UB);
    tensor = nw::make_tensor<T>(position, {offset, GetRuntimeUBSize() - offset});
    return tensor.bytes > 0;
}

} // namespace AscendC

inline AscendC::TPipe *GetTPipePtr()
{
    return static_cast<AscendC::TPipe *>(nw::nw_asc_get_pipe());
}

namespace AscendC
{
using ::GetTPipePtr;
}
NW_END_API
