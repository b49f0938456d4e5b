// What host code can ask about the chip.
#pragma once

#include "npuwave/system.h"

enum class NpuArch : uint32_t { DAV_1001 = 1001, DAV_2002 = 2002, DAV_2201 = 2201, DAV_3002 = 3002, DAV_3510 = 3510 };

namespace platform_ascendc
{

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };
enum class SocVersion { ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND950 };

class PlatformAscendC
{
  public:
    uint32_t GetCoreNumAic() const
    {
        return uint32_t(nw::nw_asc_get_property("blocks"));
    }
    uint32_t GetCoreNumAiv() const
    {
        return GetCoreNumAic() * uint32_t(nw::nw_asc_get_property("subs"));
    }
    uint32_t GetCoreNum() const
    {
        return GetCoreNumAiv();
    }
    uint32_t CalcTschNumBlocks(uint32_t slice_count, uint32_t cube_count, uint32_t vector_count) const
    {
        uint32_t ratio = cube_count && vector_count > cube_count ? vector_count / cube_count : 1;
        return (slice_count + ratio - 1) / ratio;
    }
    void GetCoreMemSize(CoreMemType memory, uint64_t &bytes) const
    {
        static const char *const names[] = {"l0a_bytes", "l0b_bytes", "l0c_bytes", "l1_bytes", "l2_bytes", "ub_bytes"};
        bytes = nw::nw_asc_get_property(names[size_t(memory)]) - (memory == CoreMemType::UB ? reserved_ub_bytes : 0);
    }
    void ReserveLocalMemory(ReservedSize size)
    {
        reserved_ub_bytes = 8192 << int(size);
    }
    // Neither chip has separate vector cores.
    uint32_t GetCoreNumVector() const
    {
        return 0;
    }
    uint32_t GetResGroupBarrierWorkSpaceSize() const
    {
        return 512 * GetCoreNumAiv();
    }
    NpuArch GetCurNpuArch() const
    {
        return NpuArch(NW_ASC_ARCHITECTURE);
    }
    SocVersion GetSocVersion() const
    {
        return NW_ASC_ARCHITECTURE == 2201 ? SocVersion::ASCEND910B : SocVersion::ASCEND950;
    }
    uint32_t GetVecRegLen() const
    {
        return 256;
    }
    uint32_t GetLibApiWorkSpaceSize() const
    {
        return nw::system_workspace_bytes;
    }

  private:
    uint32_t reserved_ub_bytes = 0;
};

struct PlatformAscendCManager {
    // The chip of the run decides, whatever `soc_version` says.
    static PlatformAscendC *GetInstance([[maybe_unused]] const char *soc_version = nullptr)
    {
        static PlatformAscendC platform;
        return &platform;
    }
};

} // namespace platform_ascendc
