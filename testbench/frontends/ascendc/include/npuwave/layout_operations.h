// Copy and Mmad of the tensor API.
#pragma once

#include "npuwave/fixpipe.h"
#include "npuwave/layout_tensors.h"
#include "npuwave/window_loads.h"

NW_BEGIN_API
namespace AscendC::Te
{

enum class RoundMode { DEFAULT, HYBRID };
enum class DualDstMode { DUAL_DST_DISABLE, DUAL_DST_SPLIT_M, DUAL_DST_SPLIT_N };
enum class MmadType { NORMAL, MX };

struct CopyL0C2UBTrait {
    RoundMode roundMode = RoundMode::DEFAULT;
    bool enableRelu = false, enableChannelSplit = false;
    DualDstMode dualDstCtl = DualDstMode::DUAL_DST_DISABLE;
};
using CopyL0C2GMTrait = CopyL0C2UBTrait;

struct FixpipeParams {
    constexpr FixpipeParams(uint8_t unit_flag = 0, bool sub_block = false) : unitFlag(unit_flag), subBlockId(sub_block)
    {
    }

    uint8_t unitFlag;
    bool subBlockId;
};

template <typename T> struct Img2ColParams {
    uint16_t mExtension = 0, kExtension = 0;
    uint8_t padList[4] = {};
    uint8_t strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1, dilationFilterH = 1;
    bool filterSizeW = false, filterSizeH = false, transpose = false, fMatrixCtrl = false;
    T padValue{};
};

struct MmadParams {
    constexpr MmadParams(uint16_t rows = 0, uint16_t columns = 0, uint16_t depth = 0, uint8_t unit_flag = 0,
                         bool starts_from_zero = false)
        : m(rows), n(columns), k(depth), unitFlag(unit_flag), cmatrixInitVal(starts_from_zero)
    {
    }

    uint16_t m, n, k;
    uint8_t unitFlag;
    bool cmatrixInitVal;
};

struct MmadTrait {
    constexpr MmadTrait(int32_t offset = 0, bool aligns_k = false, bool starts_from_bias = false,
                        bool disables_gemv = true, MmadType type = MmadType::NORMAL)
        : fmOffset(offset), kDirectionAlign(aligns_k), cmatrixSource(starts_from_bias), disableGemv(disables_gemv),
          mmadType(type)
    {
    }

    int32_t fmOffset;
    bool kDirectionAlign, cmatrixSource, disableGemv;
    MmadType mmadType;
};

} // namespace AscendC::Te

namespace nw
{

template <typename Trait> struct default_trait {
    using TraitType = Trait;
    static constexpr Trait value{};
};

// An operation with its compile-time trait and its parameters.
template <typename Operation, typename Trait, typename Params> struct operation_atom {
    template <typename NewParams>
    constexpr operation_atom<Operation, Trait, NewParams> with(const NewParams &value) const
    {
        return {value};
    }

    Params params;
};

template <space from, space to, bool in_has_scales = false> struct copy_route {
    static constexpr space source = from, destination = to;
    static constexpr bool has_scales = in_has_scales;
};

inline void reject_formats()
{
    reject_unmodelled("Copy between these two layouts on this route");
}

// A copy of `rows` by `columns` for each matrix of `src`.
inline nw_matrix_copy make_matrix_copy(const matrix_view &dst, const matrix_view &src, dtype type, int64_t rows,
                                       int64_t columns, int64_t src_stride, int64_t dst_stride)
{
    return {.dst = dst.address,
            .src = src.address,
            .rows = rows,
            .columns = columns,
            .dtype = type,
            .src_stride = make_option(src_stride),
            .dst_stride = make_option(dst_stride),
            .matrices = make_option(src.matrices.size),
            .src_matrix_stride = make_option(src.matrices.stride),
            .dst_matrix_stride = make_option(dst.matrices.stride),
            .hint = dst.hint.is_set ? dst.hint : src.hint};
}

// Between equal formats, with an instruction for each matrix unless each is one burst. `granule` pads a burst.
template <typename T, typename U>
void copy_bursts(uint32_t flags, const matrix_view &dst, const matrix_view &src, int64_t granule)
{
    int64_t count = src.rows.size, bytes = get_value_bytes<U>(src.columns.size), matrix_count = src.matrices.size;
    int64_t src_stride = src.rows.stride, dst_stride = dst.rows.stride;
    if (src.format == matrix_format::NZ) {
        count = AscendC::Std::ceil_division(src.columns.size, fractal_width<U>);
        bytes = src.rows.size * DATA_BLOCK_BYTES;
        src_stride = src.columns.stride;
        dst_stride = dst.columns.stride;
    } else if (src.format == matrix_format::ZZ) {
        count = src.rows.size / FRACTAL_ROWS;
        bytes *= FRACTAL_ROWS;
    }
    if (count == 1) {
        count = matrix_count;
        matrix_count = 1;
        src_stride = src.matrices.stride;
        dst_stride = dst.matrices.stride;
    }
    for (int64_t i = 0; count > 0 && bytes > 0 && i < matrix_count; i++) {
        nw_copy copy{.dst = dst.address + i * dst.matrices.stride,
                     .src = src.address + i * src.matrices.stride,
                     .bytes = AscendC::Std::ceil_align(bytes, granule),
                     .bursts = make_option(count),
                     .src_stride = {src_stride, count > 1},
                     .dst_stride = {dst_stride, count > 1},
                     .dtype = {dtype_of<U>, !std::is_same_v<T, U>},
                     .hint = dst.hint.is_set ? dst.hint : src.hint,
                     .cast = {dtype_of<T>, !std::is_same_v<T, U>}};
        issue(flags, nw_issue_copy, OP_COPY, &copy);
    }
}

// `dst` is NZ or ZZ. A pair of scales moves as one element, and ZZ is then the NZ of the transpose.
template <typename T> void convert_to_fractals(uint32_t flags, const matrix_view &dst, const matrix_view &src)
{
    nw_matrix_copy copy;
    if (dst.format == matrix_format::ZZ &&
        (src.format == matrix_format::ND || src.format == matrix_format::PAIRED_DN)) {
        bool is_nd = src.format == matrix_format::ND;
        copy = make_matrix_copy(dst, src, DTYPE_U16, src.columns.size / 2, src.rows.size,
                                is_nd ? src.rows.stride : src.columns.stride, dst.rows.stride);
        copy.transpose = is_nd;
    } else if (dst.format == matrix_format::NZ && src.format <= matrix_format::DN) {
        bool is_dn = src.format == matrix_format::DN;
        copy = make_matrix_copy(dst, src, byte_dtype_of<T>, src.rows.size, src.columns.size / (has_4_bits<T>() ? 2 : 1),
                                is_dn ? src.columns.stride : src.rows.stride, dst.columns.stride);
        copy.transpose = is_dn;
    } else {
        return reject_formats();
    }
    issue(flags, nw_issue_matrix_copy, OP_ND_TO_NZ, &copy);
}

// `dst` is NZ. A transposing load moves whole squares.
template <typename T> void load_fractals(const matrix_view &dst, const matrix_view &src)
{
    constexpr int64_t side = AscendC::Std::max(FRACTAL_ROWS, fractal_width<T>);
    using AscendC::Std::ceil_align;
    bool transposes = src.format == matrix_format::ZN;
    if (dst.format != matrix_format::NZ || (!transposes && src.format != matrix_format::NZ))
        return reject_formats();
    nw_matrix_copy copy = transposes
                              ? make_matrix_copy(dst, src, dtype_of<T>, ceil_align(src.columns.size, side),
                                                 ceil_align(src.rows.size, side), src.rows.stride, dst.columns.stride)
                              : make_matrix_copy(dst, src, dtype_of<T>, src.rows.size, src.columns.size,
                                                 src.columns.stride, dst.columns.stride);
    copy.transpose = transposes;
    issue(CUBE_CORE, nw_issue_matrix_copy, OP_LOAD_2D, &copy);
}

// Each scale belongs to 32 columns of the operand.
inline void load_scales(matrix_view dst, const matrix_view &src, space memory)
{
    if (dst.format != matrix_format::ZZ || src.format != matrix_format::ZZ)
        return reject_formats();
    dst.address = get_local_address(memory, 16 * uint64_t(dst.address - nw_get_memory_base(memory)));
    nw_matrix_copy copy =
        make_matrix_copy(dst, src, DTYPE_E8M0, src.rows.size, 32 * src.columns.size, src.rows.stride, dst.rows.stride);
    issue(CUBE_CORE, nw_issue_matrix_copy, OP_LOAD_SCALES, &copy);
}

// `fixpipe` has all but the matrix. `table_stride` is between the matrices' tables of quantisation parameters.
inline void copy_results(nw_fixpipe fixpipe, dtype type, const matrix_view &dst, matrix_view src, int64_t table_stride)
{
    bool is_dn = dst.format == matrix_format::DN;
    if (src.format != matrix_format::NZ || dst.format > matrix_format::NZ)
        return reject_formats();
    fixpipe.nz = dst.format == matrix_format::NZ;
    fixpipe.splits_channels &= fixpipe.nz;
    int64_t instruction_count = fixpipe.nz || table_stride ? src.matrices.size : 1;
    fixpipe.matrix = make_matrix_copy(dst, src, type, src.rows.size, src.columns.size, src.columns.stride,
                                      is_dn || fixpipe.nz ? dst.columns.stride : dst.rows.stride);
    fixpipe.matrix.transpose = is_dn;
    fixpipe.matrix.row_stride = {ACCUMULATOR_ROW_BYTES, is_dn};
    if (fixpipe.nz || table_stride)
        fixpipe.matrix.matrices = fixpipe.matrix.src_matrix_stride = fixpipe.matrix.dst_matrix_stride = {};
    for (int64_t i = 0; i < instruction_count; i++) {
        issue(CUBE_CORE, nw_issue_fixpipe, &fixpipe);
        fixpipe.matrix.dst += dst.matrices.stride;
        fixpipe.matrix.src += src.matrices.stride;
        fixpipe.parameters += table_stride;
    }
}

template <typename Tensor> auto make_local_tensor(const Tensor &tensor, AscendC::TPosition position)
{
    return AscendC::LocalTensor<typename Tensor::valueType>(position, uint32_t(uintptr_t(tensor.data.pointer)), 0);
}

} // namespace nw

namespace AscendC::Te
{

#define NW_ROUTE(name, Trait, ...)                         \
    struct name : nw::copy_route<__VA_ARGS__> {            \
    };                                                     \
    struct name##TraitDefault : nw::default_trait<Trait> { \
    };
NW_ROUTE(CopyGM2L1, Std::ignore_t, nw::SPACE_GM, nw::SPACE_L1)
NW_ROUTE(CopyGM2UB, Std::ignore_t, nw::SPACE_GM, nw::SPACE_UB)
NW_ROUTE(CopyUB2GM, Std::ignore_t, nw::SPACE_UB, nw::SPACE_GM)
NW_ROUTE(CopyUB2L1, Std::ignore_t, nw::SPACE_UB, nw::SPACE_L1)
NW_ROUTE(CopyL12UB, Std::ignore_t, nw::SPACE_L1, nw::SPACE_UB)
NW_ROUTE(CopyL12BT, Std::ignore_t, nw::SPACE_L1, nw::SPACE_BT)
NW_ROUTE(CopyL12FB, Std::ignore_t, nw::SPACE_L1, nw::SPACE_FB)
NW_ROUTE(CopyL12L0A, Std::ignore_t, nw::SPACE_L1, nw::SPACE_L0A)
NW_ROUTE(CopyL12L0B, Std::ignore_t, nw::SPACE_L1, nw::SPACE_L0B)
NW_ROUTE(CopyL12L0ScaleA, Std::ignore_t, nw::SPACE_L1, nw::SPACE_L0A, true)
NW_ROUTE(CopyL12L0ScaleB, Std::ignore_t, nw::SPACE_L1, nw::SPACE_L0B, true)
NW_ROUTE(CopyL0C2GM, CopyL0C2GMTrait, nw::SPACE_L0C, nw::SPACE_GM)
NW_ROUTE(CopyL0C2UB, CopyL0C2UBTrait, nw::SPACE_L0C, nw::SPACE_UB)
#undef NW_ROUTE

struct MmadOperation {
};
struct MmadTraitDefault : nw::default_trait<MmadTrait> {
};

template <typename Route, typename Trait = nw::default_trait<CopyL0C2UBTrait>>
constexpr nw::operation_atom<Route, Trait, FixpipeParams> MakeCopy(Route, Trait = {})
{
    return {FixpipeParams()};
}

template <typename Trait = MmadTraitDefault>
constexpr nw::operation_atom<MmadOperation, Trait, MmadParams> MakeMmad(MmadOperation, Trait = {})
{
    return {MmadParams()};
}

// `quant` is a parameter for every column, or a tensor in L1 with one for each.
template <typename Route, typename Trait, typename Dst, typename Src, typename Quantization>
void Copy(const nw::operation_atom<Route, Trait, FixpipeParams> &atom, const Dst &dst, const Src &src,
          const Quantization &quant)
{
    static_assert(Route::source == nw::SPACE_L0C, "only a Copy from L0C takes a quantisation parameter");
    if constexpr (nw::is_cube_core) {
        constexpr CopyL0C2UBTrait trait = Trait::value;
        constexpr bool is_to_ub = Route::destination == nw::SPACE_UB;
        nw::nw_fixpipe fixpipe{.cast = nw::make_option(nw::dtype_of<typename Dst::valueType>),
                               .sub = {atom.params.subBlockId, is_to_ub},
                               .split = is_to_ub ? nw::nw_dual_split(trait.dualDstCtl) : nw::NW_SPLIT_NONE,
                               .unit_flag = nw::convert_unit_flag(atom.params.unitFlag),
                               .relu = trait.enableRelu,
                               .splits_channels = trait.enableChannelSplit,
                               .rounds_hybrid = trait.roundMode == RoundMode::HYBRID};
        int64_t table_stride = 0;
        if constexpr (std::is_integral_v<Quantization>) {
            fixpipe.parameter = nw::make_option(int64_t(quant));
        } else if constexpr (!std::is_same_v<Quantization, Std::ignore_t>) {
            nw::matrix_view table = nw::make_view(quant, nw::SPACE_L1);
            fixpipe.parameters = table.address;
            table_stride = table.matrices.stride;
        }
        nw::matrix_view to = nw::make_view(dst, Route::destination);
        nw::copy_results(fixpipe, nw::dtype_of<typename Src::valueType>, to,
                         nw::make_view(src, nw::SPACE_L0C).intersect(to), table_stride);
    }
}

template <typename Route, typename Trait, typename Dst, typename Src>
void Copy(const nw::operation_atom<Route, Trait, FixpipeParams> &atom, const Dst &dst, const Src &src)
{
    using T = typename Dst::valueType;
    using U = typename Src::valueType;
    constexpr nw::space from = Route::source, to = Route::destination;
    constexpr uint32_t flags = nw::get_owner(from == nw::SPACE_GM ? to : from);
    static_assert(std::is_same_v<T, U> || from == nw::SPACE_L0C || to == nw::SPACE_BT,
                  "dst and src must have the same element type on this route");
    if constexpr (from == nw::SPACE_L0C) {
        Copy(atom, dst, src, Std::ignore_t());
    } else if constexpr (nw::is_for_this_core(flags)) {
        nw::matrix_view dst_view = nw::make_view(dst, to), src_view = nw::make_view(src, from).intersect(dst_view);
        if (int(dst_view.format) % 2) { // transposing both sides leaves half of the cases
            dst_view = dst_view.transpose();
            src_view = src_view.transpose();
        }
        if constexpr (Route::has_scales)
            nw::load_scales(dst_view, src_view, to);
        else if constexpr (to == nw::SPACE_L0A || to == nw::SPACE_L0B)
            nw::load_fractals<T>(dst_view, src_view);
        else if (dst_view.format != src_view.format)
            nw::convert_to_fractals<T>(flags | nw::TENSORS, dst_view, src_view);
        else
            nw::copy_bursts<T, U>(flags | nw::TENSORS, dst_view, src_view,
                                  to == nw::SPACE_FB   ? 128
                                  : to == nw::SPACE_BT ? nw::DATA_BLOCK_BYTES
                                                       : 1);
    }
}

template <typename Trait, typename T, typename Dst, typename Src>
void Copy(const nw::operation_atom<CopyL12L0A, Trait, Img2ColParams<T>> &atom, const Dst &dst, const Src &src)
{
    static_assert(std::is_same_v<GetLayoutPattern<typename Src::layoutType>, NC1HWC0LayoutPtn>,
                  "Img2ColParams needs a src of NC1HWC0LayoutPtn");
    const Img2ColParams<T> &params = atom.params;
    auto [image_count, block_count, height, width, block_width] = src.Shape();
    SetLoadDataRepeat({0, 1, 0, uint16_t(nw::make_view(dst, nw::SPACE_L0A).columns.stride / nw::FRACTAL_BYTES)});
    LoadData(nw::make_local_tensor(dst, TPosition::A2), nw::make_local_tensor(src, TPosition::A1),
             LoadData3DParamsV2<T>(params.padList, height, width, block_count * block_width, params.kExtension,
                                   params.mExtension, 0, 0, params.strideW, params.strideH, params.filterW,
                                   params.filterH, params.dilationFilterW, params.dilationFilterH, params.transpose,
                                   false, params.padValue, params.filterSizeW, params.filterSizeH, params.fMatrixCtrl));
}

template <typename Trait, typename C, typename A, typename B, typename Bias = Std::ignore_t>
void Mmad(const nw::operation_atom<MmadOperation, Trait, MmadParams> &atom, const C &c, const A &a, const B &b,
          const Bias &bias = {})
{
    constexpr MmadTrait trait = Trait::value;
    constexpr bool has_bias = !std::is_same_v<Bias, Std::ignore_t>;
    AscendC::MmadParams params(atom.params.m, atom.params.n, atom.params.k, atom.params.unitFlag, trait.cmatrixSource,
                               atom.params.cmatrixInitVal && !has_bias);
    params.disableGemv = trait.disableGemv;
    nw::nw_address bias_address = nw::get_bias_address(params);
    if constexpr (has_bias)
        bias_address = nw::get_local_address(nw::SPACE_BT, bias.data.pointer);
    nw::issue_mmad(nw::make_local_tensor(c, TPosition::CO1), nw::make_local_tensor(a, TPosition::A2),
                   nw::make_local_tensor(b, TPosition::B2), bias_address, params, trait.mmadType == MmadType::MX);
}

} // namespace AscendC::Te
NW_END_API
