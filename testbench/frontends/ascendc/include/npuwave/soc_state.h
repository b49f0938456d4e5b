// InitSocState, which resets the state that outlives a task.
#pragma once

#include "npuwave/copies.h"
#include "npuwave/vector_casts.h"
#include "npuwave/window_loads.h"

NW_BEGIN_API
namespace AscendC
{

inline void InitSocState()
{
    DisableDmaAtomic();
    SetMaskNorm();
    ResetMask();
    nw::get_configuration<nw::window_pad>() = {};
#if NW_ASC_ARCHITECTURE == 3510
    constexpr uint64_t keeps_infinity = uint64_t(1) << 48;
    nw::issue(nw::ANY_CORE, nw::nw_issue_set_spr, nw::SPR_CTRL,
              int64_t(nw::nw_core_get_control(nw::nw_asc_get_core()) & keeps_infinity));
    nw::get_configuration<nw::dequantization>() = {};
    nw::get_configuration<nw::loop_mode<false>>() = {};
    nw::get_configuration<nw::loop_mode<true>>() = {};
#endif
}

} // namespace AscendC
NW_END_API
