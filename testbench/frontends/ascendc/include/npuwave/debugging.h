// Timestamps, and the marks for the vendor's profiler. npuwave traces everything, so a mark only costs its issue.
#pragma once

#include "npuwave/print.h"
#include "npuwave/scalars.h"

NW_BEGIN_API
namespace AscendC
{

inline void PrintTimeStamp(uint32_t descId)
{
    nw::print("descId is %u, rsv is 0, timeStamp is %ld\n", descId, GetSystemCycle());
}

template <pipe_t, uint16_t> void MarkStamp()
{
    Nop();
}

template <pipe_t> void MarkStamp(uint16_t)
{
    Nop();
}

inline void MetricsProfStart()
{
    Nop();
}

inline void MetricsProfStop()
{
    Nop();
}

} // namespace AscendC

inline void asc_time_stamp(uint32_t desc_id)
{
    AscendC::PrintTimeStamp(desc_id);
}

template <pipe_t = PIPE_S> void asc_mark_stamp(uint16_t)
{
    AscendC::Nop();
}

template <pipe_t, uint16_t> void asc_mark_stamp()
{
    AscendC::Nop();
}

inline void asc_prof_start()
{
    AscendC::Nop();
}

inline void asc_prof_stop()
{
    AscendC::Nop();
}
NW_END_API
