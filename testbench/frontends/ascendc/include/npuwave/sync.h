// Synchronisation between the pipes of a core, and between cores.
#pragma once

#include "npuwave/system.h"

NW_BEGIN_API
namespace nw
{

constexpr uint8_t encode_event(pipe_id from, pipe_id to)
{
    return uint8_t(from << 4 | to);
}

template <typename Event> constexpr pipe_id get_source_pipe(Event event)
{
    return pipe_id(uint8_t(event) >> 4);
}

template <typename Event> constexpr pipe_id get_destination_pipe(Event event)
{
    return pipe_id(uint8_t(event) & 15);
}

constexpr uint32_t get_owner(pipe_id pipe)
{
    return pipe == PIPE_V                                            ? VECTOR_CORE
           : pipe == PIPE_M || pipe == PIPE_MTE1 || pipe == PIPE_FIX ? CUBE_CORE
                                                                     : ANY_CORE;
}

inline void issue_flag(opcode op, pipe_id from, pipe_id to, int32_t id)
{
    if (is_for_this_core(get_owner(from) | get_owner(to))) {
        enter_call();
        nw_asc_issue_flag(op, from, to, id);
    }
}

inline void issue_barrier(pipe_id pipe)
{
    if (is_for_this_core(get_owner(pipe)))
        issue(ANY_CORE, nw_issue_pipe_barrier, pipe);
}

inline void issue_sync(opcode op, pipe_id pipe, int64_t id, int64_t mode = 0)
{
    nw_sync sync{.op = op, .pipe = pipe, .id = id, .mode = mode};
    if (is_for_this_core(get_owner(pipe)))
        issue(ANY_CORE, nw_issue_sync, &sync);
}

} // namespace nw

namespace AscendC
{

#define NW_EVENT(from, to) from##_##to = nw::encode_event(PIPE_##from, PIPE_##to)
#define NW_EVENTS_FROM(from)                                                                             \
    NW_EVENT(from, S), NW_EVENT(from, V), NW_EVENT(from, M), NW_EVENT(from, MTE1), NW_EVENT(from, MTE2), \
        NW_EVENT(from, MTE3), NW_EVENT(from, FIX)
enum class HardEvent : uint8_t {
    NW_EVENTS_FROM(S),
    NW_EVENTS_FROM(V),
    NW_EVENTS_FROM(M),
    NW_EVENTS_FROM(MTE1),
    NW_EVENTS_FROM(MTE2),
    NW_EVENTS_FROM(MTE3),
    NW_EVENTS_FROM(FIX),
    MAX
};

using TEventID = int8_t;
using MutexID = uint8_t;
enum class MemDsbT { ALL, DDR, UB, SEQ };

template <HardEvent event> void SetFlag(int32_t id)
{
    nw::issue_flag(nw::OP_SET_FLAG, nw::get_source_pipe(event), nw::get_destination_pipe(event), id);
}

template <HardEvent event> void WaitFlag(int32_t id)
{
    nw::issue_flag(nw::OP_WAIT_FLAG, nw::get_source_pipe(event), nw::get_destination_pipe(event), id);
}

template <pipe_t pipe> void PipeBarrier()
{
    nw::issue_barrier(pipe);
}

// The scalar pipe's accesses complete one at a time, so this only costs its issue.
template <MemDsbT> void DataSyncBarrier()
{
    nw::issue_barrier(PIPE_S);
}

template <pipe_t from, pipe_t to> struct TQueSync {
    void SetFlag(TEventID id)
    {
        nw::issue_flag(nw::OP_SET_FLAG, from, to, id);
    }
    void WaitFlag(TEventID id)
    {
        nw::issue_flag(nw::OP_WAIT_FLAG, from, to, id);
    }
};

struct Mutex {
    template <pipe_t pipe> static void Lock(MutexID id)
    {
        nw::issue_sync(nw::OP_GET_BUF, pipe, id);
    }
    template <pipe_t pipe> static void Unlock(MutexID id)
    {
        nw::issue_sync(nw::OP_RLS_BUF, pipe, id);
    }
};

inline MutexID AllocMutexID()
{
    nw::enter_call();
    return nw::nw_asc_allocate_mutex();
}

inline void ReleaseMutexID(MutexID id)
{
    nw::nw_asc_release_mutex(id);
}

// Mode 4 is the 950's flags within a block.
template <uint8_t mode, pipe_t pipe> void CrossCoreSetFlag(uint16_t id)
{
    static_assert(mode <= 2 || (mode == 4 && NW_ASC_ARCHITECTURE == 3510), "this chip has no such mode");
    nw::issue_sync(mode == 4 ? nw::OP_SET_INTRA_BLOCK : nw::OP_SET_CROSS_CORE, pipe, id, mode == 4 ? 0 : mode);
}

template <uint8_t mode = 0, pipe_t pipe = PIPE_S> void CrossCoreWaitFlag(uint16_t id)
{
    nw::issue_sync(mode == 4 ? nw::OP_WAIT_INTRA_BLOCK : nw::OP_WAIT_FLAG_DEV, pipe, id);
}

// The vendor reserves the ids 11 to 14 for this.
template <bool is_vector_only = true> void SyncAll()
{
    if constexpr (nw::is_cube_core && !is_vector_only) {
        PipeBarrier<PIPE_ALL>();
        CrossCoreWaitFlag(12);
        CrossCoreSetFlag<0, PIPE_FIX>(11);
        CrossCoreWaitFlag(11);
        CrossCoreSetFlag<2, PIPE_FIX>(13);
    } else if constexpr (!nw::is_cube_core) {
        PipeBarrier<PIPE_ALL>();
        CrossCoreSetFlag<is_vector_only ? 0 : 2, PIPE_MTE3>(is_vector_only ? 14 : 12);
        CrossCoreWaitFlag(is_vector_only ? 14 : 13);
    }
}

} // namespace AscendC
NW_END_API
