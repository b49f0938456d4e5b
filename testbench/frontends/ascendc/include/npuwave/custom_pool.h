// EXTERN_IMPL_BUFPOOL, which gives a program's own class the members of a buffer pool.
#pragma once

#include "npuwave/queues.h"

// clang-format off
#define EXTERN_IMPL_BUFPOOL(name, pool_position, buffer_count)                                            \
  public:                                                                                                 \
    static constexpr AscendC::TPosition position = pool_position;                                         \
    __aicore__ void Init() { set_range({}); }                                                             \
    __aicore__ void Reset()                                                                               \
    {                                                                                                     \
        nw::enter_call();                                                                                 \
        nw::nw_asc_free_events_in(nw::get_space(position), range.offset, range.bytes);                    \
        set_range(range);                                                                                 \
    }                                                                                                     \
    __aicore__ AscendC::TBufHandle GetBufHandle(uint8_t) { return nullptr; }                              \
    __aicore__ uint32_t GetCurAddr() { return nw_next_offset; }                                           \
    __aicore__ void SetCurAddr(uint32_t offset) { nw_next_offset = offset; }                              \
    __aicore__ uint8_t GetCurBufSize() { return nw_buffer_count; }                                        \
    __aicore__ void SetCurBufSize(uint8_t count) { nw_buffer_count = count; }                             \
    __aicore__ void set_range(nw::nw_asc_buffer new_range)                                                \
    {                                                                                                     \
        range = new_range;                                                                                \
        nw_next_offset = range.offset;                                                                    \
        nw_buffer_count = 0;                                                                              \
    }                                                                                                     \
    nw::nw_asc_buffer range = {};                                                                         \
    uint32_t nw_next_offset = 0;                                                                          \
    uint8_t nw_buffer_count = 0
// clang-format on
