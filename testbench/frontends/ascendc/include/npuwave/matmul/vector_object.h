// The Matmul object of a mixed kernel: a vector core sends its requests to the cube core, which replies by a flag.
#pragma once

#include "npuwave/matmul/settings.h"
#include "npuwave/matmul/tiles.h"

NW_BEGIN_API
namespace nw::matmul
{

enum class message_kind : uint8_t { RUN, RELEASE, QUIT };

struct message {
    message_kind kind;
    uint8_t object_index;
    request work;
};
static_assert(sizeof(message) <= NW_ASC_MAX_MESSAGE_BYTES);

inline constexpr int32_t MAX_PENDING_REPLIES = 15; // that a cross-core counter holds

inline void post_message(const message &content)
{
    enter_call(VECTOR_CORE);
    nw_asc_post_message(&content, content.kind == message_kind::RUN ? sizeof(message) : offsetof(message, work));
}

template <typename Traits> class vector_object : public settings<Traits, vector_object<Traits>>
{
    using Element = typename Traits::C::T;
    using Global = AscendC::GlobalTensor<Element>;
    using Local = AscendC::LocalTensor<Element>;

  public:
    static constexpr bool is_active = !is_cube_core, needs_server = true;

    vector_object() = default;
    ~vector_object()
    {
        if constexpr (is_active)
            wait_for_replies(requested_count);
    }

    // The tile is computed when GetTensorC gives its destination, or when another is added to it. With a workspace, the
    // asynchronous form computes all tiles at once.
    template <bool sync = true> bool Iterate(bool accumulates = false)
    {
        if constexpr (is_active) {
            // Later calls of a loop only count the tiles that the first has asked for.
            if (!sync && is_buffered && this->is_iterating) {
                bool is_one_call = taken_count == buffered_count && iterated_count < buffered_count;
                this->is_iterating = !is_one_call && iterated_count++ < buffered_count;
                if (!is_one_call)
                    return this->is_iterating;
            }
            if (has_deferred_tile && accumulates) {
                send(this->current, 0);
                is_holding_cube = true;
            }
            has_deferred_tile = this->select_next_tile(accumulates);
            this->current.computes = true;
            if constexpr (!sync) {
                bool has_tile = has_deferred_tile;
                is_buffered = this->workspace && get_space(Traits::C::pos) == SPACE_UB && !Traits::is_paired;
                if (is_buffered && has_tile)
                    start_buffered(make_workspace_request(this->current, true), count_tiles<Traits>(this->current));
                return has_tile;
            }
            is_buffered = false;
        }
        return has_deferred_tile;
    }
    template <bool sync = true> void GetTensorC(const Global &c, uint8_t atomic = 0, bool is_sequential = false)
    {
        if constexpr (is_active) {
            check_condition(sync || !is_buffered,
                            "with SetWorkspace and a C in VECIN, GetTensorC<false> needs a LocalTensor");
            request work = take_tile(sync);
            this->set_destination(work, c, atomic, is_sequential);
            send_and_wait(work);
        }
    }
    template <bool sync = true, bool = false>
    void GetTensorC(const Local &c, uint8_t atomic = 0, bool is_sequential = false)
    {
        if constexpr (is_active) {
            if (!sync && is_buffered) {
                int64_t first = buffered_offset;
                Global tile = GetTensorC<false>();
                return copy_to_ub(get_address(c), get_address(tile), {0, 0, buffered_offset - first, 1});
            }
            request work = take_tile(sync);
            this->set_destination(work, c, atomic, is_sequential || !sync);
            run_to_local(work, get_region(work, work.tile));
        }
    }
    template <bool sync = true>
    void GetTensorC(const Global &gm, const Local &c, uint8_t atomic = 0, bool is_sequential = false)
    {
        if constexpr (is_active) {
            request work = take_tile(sync);
            this->set_destination(work, gm, atomic, is_sequential);
            send_and_wait(work);
            extent from = get_extent<Traits>(get_region(work, work.tile), work.c_stride);
            copy_to_ub(get_address(c), work.c + from.offset, {0, from.stride, from.burst_bytes, from.bursts}, true);
            WaitGetTensorC();
        }
    }
    template <bool sync = true> Global GetTensorC(uint8_t = 0, bool = false)
    {
        Global tile;
        if constexpr (is_active) {
            check_condition(
                is_buffered && taken_count < buffered_count,
                "this GetTensorC needs SetWorkspace, a C in VECIN, and a tile that Iterate<false> has left");
            extent packed = get_extent<Traits>(get_region(this->current, this->current.tile), 0);
            tile.SetGlobalBuffer(reinterpret_cast<Element *>(this->workspace + buffered_offset),
                                 packed.bursts * packed.stride / sizeof(Element));
            buffered_offset += is_skipped<Traits>(this->current.tile) ? 0 : packed.bursts * packed.stride;
            advance<Traits>(this->current, this->current.tile);
            wait_for_tiles(1);
        }
        return tile;
    }
    void AsyncGetTensorC(const Local &c)
    {
        GetTensorC<false>(c);
    }
    void WaitGetTensorC()
    {
        if constexpr (is_active)
            order_pipes(PIPE_MTE2, PIPE_V);
    }

    template <bool sync = true>
    void IterateAll(const Global &c, uint8_t atomic = 0, bool is_sequential = false, bool will_wait = false,
                    bool is_fake = false)
    {
        if constexpr (is_active) {
            request work = make_whole_request();
            this->set_destination(work, c, atomic, is_sequential);
            work.computes = work.stores = !is_fake;
            send_whole<sync>(work, will_wait);
        }
    }
    template <bool sync = true> void IterateAll(const Local &c, uint8_t atomic = 0)
    {
        if constexpr (is_active) {
            request work = make_whole_request();
            this->set_destination(work, c, atomic, false);
            run_to_local(work, {0, 0, work.m, work.n});
        }
    }
    void WaitIterateAll()
    {
        if constexpr (is_active)
            wait_for_replies(get_min(received_count + 1, requested_count));
    }

    template <bool sync = true, bool will_wait = false, typename Tensor>
    void IterateBatch(const Tensor &c, uint32_t a_count, uint32_t b_count, bool is_sequential, uint32_t a_stride = 0,
                      uint32_t b_stride = 0, uint32_t = 0, bool accumulates = false, uint8_t atomic = 0)
    {
        if constexpr (is_active) {
            constexpr bool is_local = std::is_same_v<Tensor, Local>;
            request work = make_whole_request();
            this->set_destination(work, c, atomic, is_sequential && !is_local);
            this->set_batch(work, 1, a_count, b_count, a_stride, b_stride);
            work.accumulates = accumulates;
            if constexpr (is_local)
                run_to_local(work, {0, 0, work.m, work.n});
            else
                send_whole<sync>(work, will_wait);
        }
    }
    template <bool sync = true, bool will_wait = false>
    void IterateNBatch(uint32_t loop_count, uint32_t a_count, uint32_t b_count, bool is_sequential,
                       uint32_t a_stride = 0, uint32_t b_stride = 0, uint32_t = 0)
    {
        if constexpr (is_active) {
            check_condition(this->workspace, "IterateNBatch needs SetWorkspace first");
            request work = this->current = make_workspace_request(make_whole_request(), is_sequential);
            this->set_batch(work, loop_count, a_count, b_count, a_stride, b_stride);
            if (sync || will_wait)
                return send_whole<sync>(work, will_wait);
            this->current.batch = work.batch;
            start_buffered(work, work.batch.product_count / work.batch.c.repeat_count * count_tiles<Traits>(work));
        }
    }
    template <bool sync = true> Global GetBatchTensorC(uint32_t a_count, uint32_t b_count, bool = false)
    {
        Global batch;
        if constexpr (is_active) {
            int32_t matrix_count = get_max(a_count, b_count) / this->current.batch.c.repeat_count;
            check_condition(taken_count < buffered_count,
                            "GetBatchTensorC needs a batch that IterateNBatch<false> has left");
            extent packed = get_extent<Traits>({0, 0, this->current.m, this->current.n}, 0);
            batch.SetGlobalBuffer(reinterpret_cast<Element *>(this->workspace + buffered_offset),
                                  matrix_count * packed.bursts * packed.stride / sizeof(Element));
            buffered_offset += batch.GetSize() * sizeof(Element);
            wait_for_tiles(matrix_count * count_tiles<Traits>(this->current));
        }
        return batch;
    }
    template <bool sync = true> void GetBatchTensorC(const Local &c, uint32_t a_count, uint32_t b_count, bool = false)
    {
        if constexpr (is_active) {
            Global batch = GetBatchTensorC<sync>(a_count, b_count);
            copy_to_ub(get_address(c), get_address(batch), {0, 0, int64_t(batch.GetSize() * sizeof(Element)), 1});
        }
    }
    template <bool sync = true, typename... Arguments> auto GetBatchC(const Arguments &...arguments)
    {
        return GetBatchTensorC<sync>(arguments...);
    }
    void WaitIterateBatch()
    {
        WaitIterateAll();
    }

    void End()
    {
        if constexpr (is_active) {
            if (is_holding_cube)
                post_message({message_kind::RELEASE});
            this->is_iterating = has_deferred_tile = is_holding_cube = false;
        }
    }

    void attach(int32_t index)
    {
        object_index = int8_t(index);
        this->SetSubBlockIdx(uint8_t(AscendC::GetSubBlockIdx()));
    }
    // Copies bytes of UB to their image in GM, and returns that.
    const void *stage(uint32_t offset, uint32_t bytes) const
    {
        nw_address source = get_local_address(SPACE_UB, offset);
        nw_copy copy{nw_asc_get_staging_address(source), source, bytes};
        order_pipes(PIPE_V, PIPE_MTE3);
        issue(VECTOR_CORE | TENSORS, nw_issue_copy, OP_COPY, &copy);
        return reinterpret_cast<const void *>(copy.dst ^ NW_ASC_GM_TAG);
    }
    // On the cube core. `sub_mask` has the vector cores to reply to.
    static void serve(const request &work, int32_t index, uint32_t sub_mask)
    {
        int32_t done_count = 0;
        auto reply = [&] {
            enter_call(CUBE_CORE);
            for (uint32_t sub = 0; sub < 2; sub++)
                if (sub_mask >> sub & 1)
                    nw_asc_post_reply(sub, 2 * index);
            done_count = 0;
        };
        run_request<Traits, true, true>(work, [&] {
            if (++done_count == work.reply_period)
                reply();
        });
        if (work.reply_period && done_count)
            reply();
    }
    static constexpr bool is_paired = Traits::is_paired;

  private:
    void wait_for_replies(int32_t count)
    {
        for (; received_count < count; received_count++)
            AscendC::CrossCoreWaitFlag(uint16_t(2 * object_index));
    }
    // The cube core replies after every `period` tiles and after the last, or never if that is 0.
    void send(request work, int32_t period, int32_t reply_count = 1)
    {
        check_condition(object_index >= 0, "a Matmul of a mixed kernel needs REGIST_MATMUL_OBJ first");
        requested_count += period ? reply_count : 0;
        wait_for_replies(requested_count - MAX_PENDING_REPLIES);
        work.reply_period = period;
        work.sub = uint8_t(get_core_info().sub);
        post_message({message_kind::RUN, uint8_t(object_index), work});
        is_holding_cube = false;
    }
    void send_and_wait(const request &work)
    {
        send(work, INT32_MAX);
        wait_for_replies(requested_count);
    }
    template <bool sync> void send_whole(const request &work, bool will_wait)
    {
        if (sync)
            return send_and_wait(work);
        send(work, will_wait ? INT32_MAX : 0);
    }
    request make_whole_request()
    {
        wait_for_replies(buffered_count ? requested_count : 0);
        request work = this->make_request();
        this->is_iterating = has_deferred_tile = false;
        buffered_count = 0;
        work.computes = work.runs_to_end = true;
        return work;
    }
    request make_workspace_request(request work, bool is_sequential) const
    {
        Global buffer;
        buffer.SetGlobalBuffer(reinterpret_cast<Element *>(this->workspace));
        this->set_destination(work, buffer, 0, is_sequential);
        work.runs_to_end = true;
        return work;
    }
    // A counter holds few replies, so each covers several tiles of a long traversal.
    void start_buffered(const request &work, int32_t tile_count)
    {
        wait_for_replies(requested_count);
        order_pipes(PIPE_MTE2, PIPE_MTE3); // which may still be reading the workspace
        buffered_count = tile_count;
        taken_count = 0;
        buffered_offset = 0;
        first_reply = requested_count;
        tiles_per_reply = divide_up(tile_count, MAX_PENDING_REPLIES);
        send(work, tiles_per_reply, divide_up(tile_count, tiles_per_reply));
        iterated_count = 1;
        has_deferred_tile = false;
    }
    void wait_for_tiles(int32_t count)
    {
        taken_count += count;
        wait_for_replies(first_reply + divide_up(taken_count, tiles_per_reply));
    }
    // After an asynchronous Iterate, each GetTensorC moves on by itself.
    request take_tile(bool sync)
    {
        check_condition(this->current.m > 0, "GetTensorC needs a call of Iterate first");
        if (!sync && !has_deferred_tile)
            check_condition(advance<Traits>(this->current, this->current.tile),
                            "GetTensorC<false> is called more often than there are tiles");
        has_deferred_tile = false;
        return this->current;
    }
    // With `packs`, the bursts of the destination are only 32 B aligned, and not at the stride of the source.
    static void copy_to_ub(nw_address dst, nw_address src, extent part, bool packs = false)
    {
        bool is_contiguous = part.stride == part.burst_bytes;
        nw_copy copy{.dst = dst + part.offset,
                     .src = src + part.offset,
                     .bytes = is_contiguous ? part.bursts * part.burst_bytes : part.burst_bytes,
                     .bursts = make_option(is_contiguous ? 1 : part.bursts),
                     .src_stride = make_option(part.stride),
                     .dst_stride = {part.stride, !packs}};
        issue(VECTOR_CORE | TENSORS, nw_issue_copy, OP_COPY, &copy);
    }
    // The 950's cube core writes UB. The 910B's writes its image in GM, which the vector core then reads.
    void run_to_local(request work, region part)
    {
        nw_address c = work.c;
        bool is_staged = !is_3510 && work.c_memory == SPACE_UB;
        order_pipes(PIPE_MTE2, PIPE_MTE3);
        if (is_staged) {
            check_condition(!Traits::is_paired, "with IBSHARE for both A and B, the 910B needs a result in GM");
            work.c = nw_asc_get_staging_address(c);
            work.c_memory = SPACE_GM;
        } else {
            order_pipes(PIPE_V, PIPE_MTE3);
        }
        send_and_wait(work);
        if (!is_staged || (!work.runs_to_end && is_skipped<Traits>(work.tile)))
            return;
        extent written = get_extent<Traits>(part, work.c_stride);
        for (int32_t first = 0; first < work.batch.product_count; first += work.batch.c.repeat_count) {
            int64_t offset = Traits::is_batched ? work.batch.c.get_offset(first) : 0;
            copy_to_ub(c + offset, work.c + offset, written);
        }
        WaitGetTensorC();
    }

    int8_t object_index = -1;
    bool has_deferred_tile = false;
    bool is_holding_cube = false;                    // L0C has a partial sum, so the cube core serves only this core
    int32_t requested_count = 0, received_count = 0; // of replies

    // Of a traversal whose tiles go to the workspace.
    bool is_buffered = false;
    int32_t buffered_count = 0, iterated_count = 0, taken_count = 0, first_reply = 0, tiles_per_reply = 1;
    int64_t buffered_offset = 0;
};

} // namespace nw::matmul
NW_END_API
