// The C API's system variables, synchronisation, cache control and scalar operations.
#pragma once

#include "npuwave/scalars.h"
#include "npuwave/soc_state.h"
#include "npuwave/sync.h"

#define ASC_IS_AIC ASCEND_IS_AIC
#define ASC_IS_AIV ASCEND_IS_AIV

// Defines name_sync, which is the call followed by asc_sync.
#define NW_DEFINE_SYNC_FORM(name)                                             \
    template <typename... Arguments> void name##_sync(Arguments... arguments) \
    {                                                                         \
        name(arguments...);                                                   \
        asc_sync();                                                           \
    }

enum ascMutexExecuteMode { ASC_LOCK_BLOCK, ASC_LOCK_NON_BLOCK };
enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ };

// Defines a function of one statement.
#define NW_DEFINE(declaration, ...) \
    inline declaration              \
    {                               \
        return __VA_ARGS__;         \
    }

NW_BEGIN_API
namespace nw
{

inline void issue_mutex(opcode op, pipe_id pipe, uint8_t id, ascMutexExecuteMode mode)
{
    if (mode != ASC_LOCK_BLOCK)
        reject_unmodelled("ASC_LOCK_NON_BLOCK");
    issue_sync(op, pipe, id);
}

// Assumed: the scalar pipe waits, which orders every later instruction after `pipe`.
inline void wait_for_pipe(pipe_id pipe, int32_t id)
{
    issue_flag(OP_SET_FLAG, pipe, PIPE_S, id);
    issue_flag(OP_WAIT_FLAG, pipe, PIPE_S, id);
}

template <typename T> AscendC::LocalTensor<T> make_tensor(AscendC::TPosition position, const T *pointer)
{
    return {position, uint32_t(reinterpret_cast<uintptr_t>(pointer)), 0};
}

} // namespace nw

NW_DEFINE(void asc_init(), AscendC::InitSocState())
NW_DEFINE(int64_t asc_get_block_idx(), nw::get_core_info().block)
NW_DEFINE(int64_t asc_get_block_num(), AscendC::GetBlockNum())
NW_DEFINE(int64_t asc_get_sub_block_id(), AscendC::GetSubBlockIdx())
NW_DEFINE(int64_t asc_get_sub_block_num(), AscendC::GetSubBlockNum())
NW_DEFINE(int64_t asc_get_system_cycle(), AscendC::GetSystemCycle())
NW_DEFINE(void asc_get_arch_ver(uint32_t &version), AscendC::GetArchVersion(version))
NW_DEFINE(int64_t asc_get_ctrl(), int64_t(nw::get_control()))
NW_DEFINE(uint64_t asc_get_phy_buf_addr(uint64_t offset), nw::NW_ASC_LOCAL_TAG + offset)
NW_DEFINE(constexpr int64_t asc_get_vf_len(), AscendC::GetVecLen())

NW_DEFINE(void asc_sync_notify(pipe_t from, pipe_t to, int32_t id), nw::issue_flag(nw::OP_SET_FLAG, from, to, id))
NW_DEFINE(void asc_sync_wait(pipe_t from, pipe_t to, int32_t id), nw::issue_flag(nw::OP_WAIT_FLAG, from, to, id))
NW_DEFINE(void asc_sync_pipe(pipe_t pipe), nw::issue_barrier(pipe))
NW_DEFINE(void asc_sync(), nw::issue_barrier(PIPE_ALL))
NW_DEFINE(void asc_sync_vec(), asc_sync())
NW_DEFINE(void asc_sync_mte2(int id), nw::wait_for_pipe(PIPE_MTE2, id))
NW_DEFINE(void asc_sync_mte3(int id), nw::wait_for_pipe(PIPE_MTE3, id))
NW_DEFINE(void asc_sync_data_barrier(mem_dsb_t), AscendC::DataSyncBarrier<AscendC::MemDsbT::ALL>())
NW_DEFINE(void asc_lock(pipe_t pipe, uint8_t id, ascMutexExecuteMode mode = ASC_LOCK_BLOCK),
          nw::issue_mutex(nw::OP_GET_BUF, pipe, id, mode))
NW_DEFINE(void asc_unlock(pipe_t pipe, uint8_t id, ascMutexExecuteMode mode = ASC_LOCK_BLOCK),
          nw::issue_mutex(nw::OP_RLS_BUF, pipe, id, mode))

#define NW_DEFINE_CROSS_CORE(scope, set, wait, mode)                                                            \
    NW_DEFINE(void asc_sync_##scope##_arrive(pipe_t pipe, int64_t id), nw::issue_sync(nw::set, pipe, id, mode)) \
    NW_DEFINE(void asc_sync_##scope##_wait(pipe_t pipe, int64_t id), nw::issue_sync(nw::wait, pipe, id))
NW_DEFINE_CROSS_CORE(inter, OP_SET_CROSS_CORE, OP_WAIT_FLAG_DEV, 0)
NW_DEFINE_CROSS_CORE(subblock, OP_SET_CROSS_CORE, OP_WAIT_FLAG_DEV, 1)
NW_DEFINE_CROSS_CORE(block, OP_SET_CROSS_CORE, OP_WAIT_FLAG_DEV, 2)
NW_DEFINE_CROSS_CORE(intra, OP_SET_INTRA_BLOCK, OP_WAIT_INTRA_BLOCK, 0)
#undef NW_DEFINE_CROSS_CORE

NW_DEFINE(void asc_dcci_single(const volatile void *line),
          nw::issue(nw::ANY_CORE, nw::nw_issue_dcci, nw::PART_LINE, nw::get_gm_address(line)))
NW_DEFINE(void asc_dcci_entire_all(), nw::issue(nw::ANY_CORE, nw::nw_issue_dcci, nw::PART_ALL, 0))
NW_DEFINE(void asc_dcci_entire_out(), nw::issue(nw::ANY_CORE, nw::nw_issue_dcci, nw::PART_OUT, 0))
NW_DEFINE(void asc_dcci_entire_atomic(), nw::issue(nw::ANY_CORE, nw::nw_issue_dcci, nw::PART_ATOMIC, 0))
NW_DEFINE(void asc_dci(), nw::issue(nw::ANY_CORE, nw::nw_issue_without_operands, nw::OP_DCI))
NW_DEFINE(void asc_datacache_preload(const uint64_t *base, int64_t offset_bytes),
          nw::issue(nw::ANY_CORE, nw::nw_issue_dc_preload, nw::get_gm_address(base) + offset_bytes, 1))

NW_DEFINE(int64_t asc_popc(uint64_t bits), AscendC::GetBitCount<1>(bits))
NW_DEFINE(int64_t asc_zero_bits_cnt(uint64_t bits), AscendC::GetBitCount<0>(bits))
NW_DEFINE(uint64_t asc_set_nthbit(uint64_t bits, int64_t index), bits | uint64_t(1) << index)
NW_DEFINE(uint64_t asc_clear_nthbit(uint64_t bits, int64_t index), bits & ~(uint64_t(1) << index))
NW_DEFINE(int64_t asc_clz(uint64_t bits), AscendC::CountLeadingZero(bits))
NW_DEFINE(int64_t asc_ffs(uint64_t bits), AscendC::GetSFFValue<1>(bits))
NW_DEFINE(int64_t asc_ffz(uint64_t bits), AscendC::GetSFFValue<0>(bits))
NW_DEFINE(int64_t asc_sflbits(int64_t value), AscendC::CountBitsCntSameAsSignBit(value))

// The values are converted to the type that `address` points to.
#define NW_DEFINE_SCALAR_ACCESS(name, callee)                                         \
    template <typename T, typename... Values> auto name(T *address, Values... values) \
    {                                                                                 \
        return AscendC::callee(address, T(values)...);                                \
    }
NW_DEFINE_SCALAR_ACCESS(asc_atomic_add, AtomicAdd)
NW_DEFINE_SCALAR_ACCESS(asc_atomic_max, AtomicMax)
NW_DEFINE_SCALAR_ACCESS(asc_atomic_min, AtomicMin)
NW_DEFINE_SCALAR_ACCESS(asc_atomic_exch, AtomicExch)
NW_DEFINE_SCALAR_ACCESS(asc_atomic_cas, AtomicCas)
NW_DEFINE_SCALAR_ACCESS(asc_store_dev, WriteGmByPassDCache)
#undef NW_DEFINE_SCALAR_ACCESS
NW_END_API
