// Sorts and top-k, from the instructions that sort 32 records and merge 4 queues of them.
#pragma once

#include "npuwave/library/expressions.h"
#include "npuwave/library/tilings.h"

NW_BEGIN_API
namespace AscendC
{

enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false, hasSrcIndex = false, hasDstIndex = false;
};
inline constexpr SortConfig DEFAULT_SORT_CONFIG;

enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };
enum class TopKAlgo { RADIX_SELECT, MERGE_SORT };
enum class TopKOrder { UNSET, LARGEST, SMALLEST };
struct TopKConfig {
    TopKAlgo algo = TopKAlgo::MERGE_SORT;
    TopKOrder order = TopKOrder::UNSET;
    bool sorted = true;
};
inline constexpr TopKConfig defaultTopKConfig;
struct TopKInfo {
    int32_t outter = 1, inner, n;
};

// The elements of T that `count` records take.
template <typename T> constexpr uint32_t GetSortLen(uint32_t count)
{
    return count * (8 / sizeof(T));
}

template <typename T> constexpr uint32_t GetSortOffset(uint32_t index)
{
    return GetSortLen<T>(index);
}

} // namespace AscendC

namespace nw::library
{

inline constexpr uint32_t SORTED_RUN_LENGTH = 32;
using record = uint64_t; // a score, and in the high word an index

// Merges each 4 runs of `length` records. The last run may be shorter.
template <typename T> void merge_runs(tensor<record> dst, tensor<record> src, uint32_t count, uint32_t length)
{
    for (uint32_t first = 0; first < count;) {
        uint32_t rest = count - first, repeat_count = rest / (4 * length), queue_count = 0;
        uint16_t lengths[4] = {};
        for (; queue_count < 4 && queue_count * length < rest; queue_count++)
            lengths[queue_count] =
                uint16_t(rest - queue_count * length < length ? rest - queue_count * length : length);
        auto get_queue = [&](uint32_t index) { return src[first + index * length].ReinterpretCast<T>(); };
        if (queue_count == 1)
            copy_rows(dst[first].ReinterpretCast<uint32_t>(), 0, src[first].ReinterpretCast<uint32_t>(), 0, 1,
                      2 * rest);
        else
            AscendC::MrgSort(
                dst[first].ReinterpretCast<T>(), {get_queue(0), get_queue(1), get_queue(2), get_queue(3)},
                {lengths, false, uint16_t((1 << queue_count) - 1), uint16_t(repeat_count ? repeat_count : 1)});
        first += repeat_count ? repeat_count * 4 * length : rest;
    }
}

// Sorts each `group_length` of the `count` scores in descending order, which is either 32 or all. The first
// instruction writes `first`, and merges alternate between it and `second`. Returns the one that has the result.
template <typename T>
AscendC::LocalTensor<record> sort_records(AscendC::LocalTensor<record> first, AscendC::LocalTensor<record> second,
                                          tensor<T> scores, tensor<uint32_t> indices, uint32_t count,
                                          uint32_t group_length)
{
    constexpr uint32_t MAX_COUNT = AscendC::MAX_REPEAT_TIMES * SORTED_RUN_LENGTH;
    for (uint32_t start = 0; start < count; start += MAX_COUNT)
        AscendC::Sort32(first[start].ReinterpretCast<T>(), scores[start], indices[start],
                        (count - start < MAX_COUNT ? count - start : MAX_COUNT) / SORTED_RUN_LENGTH);
    for (uint32_t length = SORTED_RUN_LENGTH; length < group_length; length *= 4) {
        order_vector_pipe();
        merge_runs<T>(second, first, count, length);
        AscendC::LocalTensor<record> merged = second;
        second = first;
        first = merged;
    }
    return first;
}

// Packs the scores, or the indices, of the first `count` records of each row.
template <typename T>
void extract_field(tensor<T> dst, tensor<record> records, bool is_index, uint32_t row_count, uint32_t count)
{
    make_call<T>(OP_VGATHER_PATTERN, dst, records)
        .set_scalar(is_index         ? 2
                    : sizeof(T) == 2 ? 3
                                     : 1)
        .set_row_bytes(1, SORTED_RUN_LENGTH * sizeof(record))
        .issue_rows(row_count, AscendC::GetSortLen<T>(count));
}

// Sorts by position, so that values of any type can be gathered afterwards. It takes one row, or rows of 32 at most.
class position_sorter
{
  public:
    position_sorter(library_call &in_call, uint32_t in_row_count, uint32_t in_count)
        : call(in_call), row_count(in_row_count), count(in_count), length(AscendC::AlignUp(count, SORTED_RUN_LENGTH))
    {
        first = call.allocate<record>(row_count * length * 5 / 2);
        second = first[row_count * length];
        positions = second[row_count * length].ReinterpretCast<uint32_t>();
    }

    // Finds the first `kept_count` positions of each row. A float holds 16 bits of an integer exactly, so wider ones
    // take a stable sort for each 16, from the lowest on.
    template <typename T> void sort(tensor<T> src, bool is_descending, uint32_t kept_count)
    {
        constexpr uint32_t digit_count = std::is_integral_v<T> && sizeof(T) > 2 ? sizeof(T) / 2 : 1;
        order_vector_pipe();
        AscendC::CreateVecIndex(positions.ReinterpretCast<int32_t>(), 0, row_count * length);
        for (uint32_t digit = 0; digit < digit_count; digit++) {
            auto values = digit ? first.ReinterpretCast<T>() : src;
            if (digit)
                gather_rows(values, src, row_count, count, length);
            store_keys(values, digit, digit + 1 == digit_count, is_descending);
            order_vector_pipe();
            auto sorted =
                sort_records(first, second, second.ReinterpretCast<float>(), positions, row_count * length, length);
            order_vector_pipe();
            extract_field(positions, sorted, true, row_count, digit + 1 == digit_count ? kept_count : length);
            order_vector_pipe();
        }
        result_count = row_count * kept_count;
    }
    template <typename T> void gather(tensor<T> dst, tensor<T> src) const
    {
        gather_rows(dst, src, 1, result_count, 0);
    }
    // Within each row.
    template <typename T> void store_positions(tensor<T> dst) const
    {
        expression elements(call, 1, result_count);
        value position = elements.load(positions.ReinterpretCast<int32_t>());
        elements.store(retype(view_matrix(dst), DTYPE_I32), row_count > 1 ? position - (position >> 5 << 5) : position);
    }

  private:
    // The padding of a row sorts last.
    template <typename T> void store_keys(tensor<T> values, uint32_t digit, bool is_last, bool is_descending) const
    {
        view keys = view_matrix(second.ReinterpretCast<float>(), length);
        expression(call, row_count, length - count).store(advance(keys, count * sizeof(float)), -__builtin_inff());
        expression rows(call, row_count, count);
        value key = rows.load(view_matrix(values, length));
        if constexpr (std::is_integral_v<T> && sizeof(T) > 2) {
            key = is_last ? key >> 16 * digit : key >> 16 * digit & UINT16_MAX;
            key = reinterpret(key, dtype_of<std::make_signed_t<T>>);
        } else if constexpr (std::is_same_v<T, uint16_t>) {
            key = reinterpret(convert(key, DTYPE_U32), DTYPE_I32);
        }
        key = convert(key, DTYPE_F32);
        rows.store(keys, is_descending ? key : -key);
    }
    template <typename T>
    void gather_rows(tensor<T> dst, tensor<T> src, uint32_t rows, uint32_t columns, uint32_t stride) const
    {
        auto offsets = second.ReinterpretCast<uint32_t>();
        order_vector_pipe();
        AscendC::ShiftLeft(offsets, positions, __builtin_ctz(sizeof(T)), rows * (stride ? stride : columns));
        order_vector_pipe();
        make_call<bits_of<T>>(OP_VGATHER, dst, src, offsets)
            .set_row_bytes(0, stride * sizeof(T))
            .set_row_bytes(2, stride * sizeof(uint32_t))
            .issue_rows(rows, columns);
        order_vector_pipe();
    }

    library_call &call;
    uint32_t row_count, count, length, result_count = 0;
    AscendC::LocalTensor<record> first, second;
    AscendC::LocalTensor<uint32_t> positions;
};

// `src_indices` may be null. The small mode sorts all rows at once, and packs their results.
template <typename T>
void find_top_k(library_call &call, tensor<T> values, tensor<int32_t> indices, tensor<T> src,
                const AscendC::LocalTensor<int32_t> *src_indices, int32_t k, const AscendC::TopKInfo &shape,
                bool is_small, bool is_largest)
{
    check_assertion(k >= 1 && k <= shape.n && shape.n <= shape.inner && shape.inner % SORTED_RUN_LENGTH == 0 &&
                        (!is_small || shape.inner == SORTED_RUN_LENGTH),
                    "TopK needs 1 <= k <= n <= inner, and an inner that is a multiple of 32, or in TOPK_NSMALL 32");
    uint32_t step = is_small ? shape.outter : 1;
    position_sorter sorter(call, step, shape.n);
    for (int32_t row = 0; row < shape.outter; row += step) {
        sorter.sort(src[row * shape.inner], is_largest, k);
        sorter.gather(values[row * align_to_block<T>(k)], src[row * shape.inner]);
        if (src_indices)
            sorter.gather(indices[row * align_to_block<int32_t>(k)], *src_indices);
        else
            sorter.store_positions(indices[row * align_to_block<int32_t>(k)]);
    }
}

} // namespace nw::library

namespace AscendC
{

// On these chips the scores need no other layout.
template <typename T> void Concat(LocalTensor<T> &concat, NW_TENSOR(T) src, NW_TENSOR(T), int32_t)
{
    concat = src;
}

NW_LIBRARY_CALL(Extract, (typename T),
                (NW_TENSOR(T) scores, NW_TENSOR(uint32_t) indices, NW_TENSOR(T) sorted, int32_t repeatTime), {
                    extract_field(scores, sorted.template ReinterpretCast<record>(), false, 1,
                                  repeatTime * SORTED_RUN_LENGTH);
                    extract_field(indices, sorted.template ReinterpretCast<record>(), true, 1,
                                  repeatTime * SORTED_RUN_LENGTH);
                })

NW_LIBRARY_CALL(MrgSort, (typename T, bool isExhaustedSuspension = false),
                (NW_TENSOR(T) dst, const MrgSortSrcList<T> &queues, const uint16_t lengths[4], uint32_t sortedNum[4],
                 uint16_t validBit, int32_t repeatTime),
                {
                    MrgSort(dst, queues, {lengths, isExhaustedSuspension, validBit, uint16_t(repeatTime)});
                    if constexpr (isExhaustedSuspension) {
                        uint16_t counts[4];
                        GetMrgSortResult(counts[0], counts[1], counts[2], counts[3]);
                        for (int i = 0; i < 4; i++)
                            sortedNum[i] = counts[i];
                    }
                })

// It starts in whichever of dst and the temporary makes the last merge write dst.
NW_LIBRARY_CALL(Sort, (typename T, bool isFullSort),
                (NW_TENSOR(T) dst, NW_TENSOR(T) scores, NW_TENSOR(uint32_t) indices, NW_TENSOR(T) temporary,
                 int32_t repeatTime),
                {
                    uint32_t count = repeatTime * SORTED_RUN_LENGTH;
                    LocalTensor<record> buffers[] = {dst.template ReinterpretCast<record>(),
                                                     temporary.template ReinterpretCast<record>()};
                    bool starts_in_temporary = false;
                    for (uint32_t length = SORTED_RUN_LENGTH; isFullSort && length < count; length *= 4)
                        starts_in_temporary = !starts_in_temporary;
                    sort_records(buffers[starts_in_temporary], buffers[!starts_in_temporary], scores, indices, count,
                                 isFullSort ? count : SORTED_RUN_LENGTH);
                })

#define NW_SORT(types, parameters, ...)                                                                              \
    NW_LIBRARY_CALLS(Sort,                                                                                           \
                     (NW_LIST types, bool isReuseSource = false, const SortConfig &config = DEFAULT_SORT_CONFIG),    \
                     parameters, (uint32_t count), NW_REQUIRE_950(T);                                                \
                     position_sorter sorter(call, 1, count); sorter.sort(src, NW_CONSTANT(config.isDescend), count); \
                     sorter.gather(dst, src); __VA_ARGS__)
NW_SORT((typename T), NW_UNARY_PARAMETERS)
NW_SORT((typename T), (NW_TENSOR(T) dst, NW_TENSOR(uint32_t) indices, NW_TENSOR(T) src),
        sorter.store_positions(indices))
NW_SORT((typename T, typename U), (NW_TENSOR(T) dst, NW_TENSOR(U) indices, NW_TENSOR(T) src, NW_TENSOR(U) src_indices),
        sorter.gather(indices, src_indices))

// Each index of a finished row is n.
NW_LIBRARY_CALLS(TopK,
                 (typename T, bool isInitIndex = false, bool isHasfinish = false, bool isReuseSrc = false,
                  TopKMode mode = TopKMode::TOPK_NORMAL, const TopKConfig &config = defaultTopKConfig),
                 (NW_TENSOR(T) values, NW_TENSOR(int32_t) indices, NW_TENSOR(T) src, NW_TENSOR(int32_t) src_indices,
                  NW_TENSOR(bool) finished),
                 (int32_t k, const TopkTiling &, const TopKInfo &shape, bool isLargest = true), {
                     constexpr TopKOrder order = config.order;
                     find_top_k(call, values, indices, src, isInitIndex ? &src_indices : nullptr, k, shape,
                                mode == TopKMode::TOPK_NSMALL,
                                order == TopKOrder::UNSET ? isLargest : order == TopKOrder::LARGEST);
                     if constexpr (isHasfinish && mode == TopKMode::TOPK_NORMAL) {
                         nw::order_vector_pipe();
                         expression rows(call, shape.outter, k);
                         view result = view_matrix(indices, align_to_block<int32_t>(k));
                         value index = rows.load(result), is_finished = rows.load_float(view_per_row(finished));
                         rows.store(result, index + (shape.n - index) * convert(is_finished, nw::DTYPE_I32));
                     }
                 })

} // namespace AscendC
NW_END_API
