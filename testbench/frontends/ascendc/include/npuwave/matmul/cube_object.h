// The Matmul object that a cube core calls itself.
#pragma once

#include "npuwave/matmul/settings.h"
#include "npuwave/matmul/tiles.h"

NW_BEGIN_API
namespace nw::matmul
{

// With `is_dual_master`, the vector cores make the same calls, and flags join them to the cube core's IterateAll.
// Otherwise they skip every call.
template <typename Traits, bool is_dual_master = false>
class cube_object : public settings<Traits, cube_object<Traits, is_dual_master>>
{
    using Base = settings<Traits, cube_object>;
    template <typename T> using Local = AscendC::LocalTensor<T>;

  public:
    static constexpr bool is_active = is_cube_core, needs_server = false;

    cube_object() = default;
    ~cube_object()
    {
        End();
    }

    template <bool sync = true> bool Iterate(bool accumulates = false)
    {
        return compute_tile(accumulates, 0);
    }
    template <bool sync = true, typename T> bool Iterate(bool accumulates, const Local<T> &accumulator)
    {
        static_assert(std::is_same_v<T, typename Traits::Accumulator>,
                      "localCmatrix must be float, or int32_t for integers");
        return compute_tile(accumulates, get_address(accumulator));
    }
    template <bool sync = true, typename Tensor>
    void GetTensorC(const Tensor &c, uint8_t atomic = 0, bool is_sequential = false)
    {
        if constexpr (is_active) {
            request work = this->current;
            check_condition(work.m > 0, "GetTensorC needs a call of Iterate first");
            this->set_destination(work, c, atomic, is_sequential);
            run<false, true>(work);
        }
    }
    template <bool sync = true, typename Tensor>
    void IterateAll(const Tensor &c, uint8_t atomic = 0, bool is_sequential = false, bool will_wait = false,
                    bool is_fake = false)
    {
        if constexpr (is_dual_master && is_cube_core)
            AscendC::CrossCoreWaitFlag(flag_id);
        if constexpr (is_active) {
            request work = make_whole_request(c, atomic, is_sequential);
            if (!is_fake)
                run<true, true>(work);
        }
        if constexpr (is_dual_master && is_cube_core) {
            if (sync || will_wait)
                AscendC::CrossCoreSetFlag<2, PIPE_FIX>(flag_id);
        } else if constexpr (is_dual_master) {
            enter_call(VECTOR_CORE);
            AscendC::CrossCoreSetFlag<2, PIPE_MTE3>(flag_id);
            if (sync)
                WaitIterateAll();
        }
    }
    void WaitIterateAll()
    {
        if constexpr (is_dual_master && !is_cube_core)
            AscendC::CrossCoreWaitFlag(flag_id);
    }
    template <bool sync = true, typename Tensor>
    void IterateBatch(const Tensor &c, bool accumulates, uint8_t atomic, bool is_sequential, uint32_t a_stride = 0,
                      uint32_t b_stride = 0, uint32_t = 0)
    {
        if constexpr (is_active) {
            request work = make_whole_request(c, atomic, is_sequential);
            work.accumulates = accumulates;
            this->set_batch(work, 1, this->a_batch_count, this->b_batch_count, a_stride, b_stride);
            run<true, true>(work);
        }
    }
    void End()
    {
        this->is_iterating = false;
        if constexpr (is_active)
            drain_buffers();
    }

    void attach(int32_t index)
    {
        flag_id = uint16_t(2 * index);
        this->SetSubBlockIdx(uint8_t(AscendC::GetSubBlockIdx()));
    }
    const void *stage(uint32_t, uint32_t) const
    {
        check_condition(false, "a cube core cannot read UB; use Matmul from a vector core, without ASCENDC_CUBE_ONLY");
        return nullptr;
    }

  private:
    template <bool computes, bool stores> static void run(request work)
    {
        work.computes = computes;
        work.stores = stores;
        work.runs_to_end = computes && stores;
        run_request<Traits, computes, stores>(work, [] {});
        if (stores && work.c_memory == SPACE_L1) {
            enter_call();
            int32_t id = nw_asc_find_event(PIPE_FIX, PIPE_MTE1, false);
            nw_asc_issue_flag(OP_SET_FLAG, PIPE_FIX, PIPE_MTE1, id);
            nw_asc_issue_flag(OP_WAIT_FLAG, PIPE_FIX, PIPE_MTE1, id);
        }
    }
    bool compute_tile(bool accumulates, nw_address accumulator)
    {
        if constexpr (is_active) {
            if (!this->select_next_tile(accumulates))
                return false;
            this->current.accumulator = accumulator;
            run<true, false>(this->current);
        }
        return is_active;
    }
    template <typename Tensor> request make_whole_request(const Tensor &c, uint8_t atomic, bool is_sequential)
    {
        request work = this->make_request();
        this->is_iterating = false;
        this->set_destination(work, c, atomic, is_sequential);
        return work;
    }

    uint16_t flag_id = 0;
};

} // namespace nw::matmul
NW_END_API
