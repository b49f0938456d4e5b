// The calls of a Matmul object that only describe its next product. Both kinds of object have them.
#pragma once

#include "npuwave/matmul/layout.h"
#include "npuwave/queues.h"

NW_BEGIN_API
namespace nw::matmul
{

// A tensor as the program gave it.
struct tensor_argument {
    const volatile void *pointer; // to GM
    uint32_t offset;
    space memory = SPACE_GM;
    AscendC::CacheMode cache_mode = AscendC::CacheMode::CACHE_MODE_NORMAL;
    bool is_set, is_local, is_transposed; // a local tensor holds only its core's part of the matrix

    nw_address get_address() const
    {
        return !is_set ? 0 : memory == SPACE_GM ? get_gm_address(pointer) : get_local_address(memory, offset);
    }
};

// The axes of a batch, as SetALayout gives them.
struct batch_axes {
    int32_t b, s, n, g, d;
};

// `Object` has stage(tensor), which makes a tensor in UB readable by the cube core.
template <typename Traits, typename Object> class settings
{
  protected:
    using A = typename Traits::A;
    using B = typename Traits::B;
    using Element = typename Traits::C::T;
    template <typename T> using Global = AscendC::GlobalTensor<T>;
    template <typename T> using Local = AscendC::LocalTensor<T>;

  public:
    using SrcAT = typename A::T;
    using SrcBT = typename B::T;
    using DstT = Element;
    using BiasT = typename Traits::Bias::T;

    void Init(const TCubeTiling *run_tiling, AscendC::TPipe * = nullptr)
    {
        if constexpr (Object::is_active) {
            TCubeTiling merged = run_tiling ? *run_tiling : TCubeTiling{};
#define NW_MERGE_FIELD(name)                           \
    if constexpr (Traits::tiling.name != -1) {         \
        constexpr int32_t value = Traits::tiling.name; \
        merged.name = value;                           \
    }
            NW_EACH_TILING_FIELD(NW_MERGE_FIELD)
#undef NW_MERGE_FIELD
            record_library_call("Matmul");
            layout = make_layout<Traits>(merged);
            SetSingleShape(merged.singleCoreM, merged.singleCoreN, merged.singleCoreK);
            if (run_tiling) // a constant shape is only an upper bound
                SetSingleShape(get_min(m, run_tiling->singleCoreM), get_min(n, run_tiling->singleCoreN),
                               get_min(k, run_tiling->singleCoreK));
            whole = {merged.M ? merged.M : m, merged.N ? merged.N : n, merged.Ka ? merged.Ka : k,
                     merged.Kb ? merged.Kb : k};
            is_n_first = merged.iterateOrder == 1;
            a_axes = {merged.ALayoutInfoB, merged.ALayoutInfoS, merged.ALayoutInfoN, merged.ALayoutInfoG,
                      merged.ALayoutInfoD};
            b_axes = {merged.BLayoutInfoB, merged.BLayoutInfoS, merged.BLayoutInfoN, merged.BLayoutInfoG,
                      merged.BLayoutInfoD};
            c_axes = {merged.CLayoutInfoB, merged.CLayoutInfoS1, merged.CLayoutInfoN, merged.CLayoutInfoG,
                      merged.CLayoutInfoS2};
            SetBatchNum(a_axes.b * a_axes.n * a_axes.g, b_axes.b * b_axes.n * b_axes.g);
        }
    }
    void SetOrgShape(int whole_m, int whole_n, int whole_k)
    {
        SetOrgShape(whole_m, whole_n, whole_k, whole_k);
    }
    void SetOrgShape(int whole_m, int whole_n, int a_depth, int b_depth, int c_columns = 0)
    {
        whole = {whole_m, whole_n, a_depth, b_depth, c_columns, true};
    }
    void SetSingleShape(int rows, int columns, int depth)
    {
        m = rows;
        n = columns;
        k = depth;
        is_iterating = false;
    }
    void SetTail(int rows = -1, int columns = -1, int depth = -1)
    {
        SetSingleShape(rows == -1 ? m : rows, columns == -1 ? n : columns, depth == -1 ? k : depth);
    }
    template <template <typename> class Tensor> void SetTensorA(const Tensor<SrcAT> &tensor, bool transpose = false)
    {
        a = make_argument<A::pos>(tensor, transpose);
    }
    template <template <typename> class Tensor> void SetTensorB(const Tensor<SrcBT> &tensor, bool transpose = false)
    {
        b = make_argument<B::pos>(tensor, transpose);
    }
    void SetTensorA(SrcAT value)
    {
        set_constant(a, a_constant, value);
    }
    void SetTensorB(SrcBT value)
    {
        set_constant(b, b_constant, value);
    }
    template <typename Tensor> void SetTensorScaleA(const Tensor &tensor, bool transpose = false)
    {
        a_scales = make_argument<A::scalePosition>(tensor, transpose);
    }
    template <typename Tensor> void SetTensorScaleB(const Tensor &tensor, bool transpose = true)
    {
        b_scales = make_argument<B::scalePosition>(tensor, transpose);
    }
    template <template <typename> class Tensor> void SetBias(const Tensor<BiasT> &tensor)
    {
        bias = make_argument<Traits::Bias::pos>(tensor);
    }
    void DisableBias()
    {
        bias = {};
    }
    void ClearBias()
    {
        DisableBias();
    }
    void SetQuantScalar(uint64_t parameter)
    {
        quantization = make_option(int64_t(parameter));
        quantization_table = {};
    }
    template <template <typename> class Tensor> void SetQuantVector(const Tensor<uint64_t> &tensor)
    {
        quantization = {};
        quantization_table = describe_tensor(tensor);
    }
    void SetHF32(bool is_enabled = false, int32_t rounding = 0)
    {
        hf32 = !is_enabled ? HF32_OFF : rounding ? HF32_TIES_TO_ZERO : HF32_TIES_TO_EVEN;
    }
    void SetBatchNum(int32_t a_count, int32_t b_count)
    {
        a_batch_count = a_count;
        b_batch_count = b_count;
    }
    void SetUserDefInfo(uint64_t value)
    {
        user_info = value;
    }
    void SetSelfDefineData(uint64_t value)
    {
        user_data = value;
    }
    template <typename T> void SetWorkspace(const Global<T> &tensor)
    {
        workspace = reinterpret_cast<uint8_t *>(tensor.pointer);
    }
    template <typename T> void SetWorkspace(const T *pointer, int)
    {
        workspace = reinterpret_cast<uint8_t *>(const_cast<T *>(pointer));
    }
    // Neither chip needs UB for the conversions.
    void SetLocalWorkspace(const Local<uint8_t> &)
    {
    }
    void SetSubBlockIdx(uint8_t index)
    {
        sub_block_index = index;
    }
    uint8_t GetSubBlockIdx() const
    {
        return sub_block_index;
    }

  protected:
    template <typename T> static tensor_argument describe_tensor(const Global<T> &tensor)
    {
        return {.pointer = tensor.pointer, .cache_mode = tensor.read_mode, .is_set = true};
    }
    template <typename T> static tensor_argument describe_tensor(const Local<T> &tensor)
    {
        return {.offset = tensor.offset, .memory = get_space(tensor.position), .is_set = true, .is_local = true};
    }

    // All of a request but its destination. It begins a new generation.
    request make_request()
    {
        check_condition(layout.base_depth > 0, "Matmul has no tiling; pass one to REGIST_MATMUL_OBJ, or call Init");
        check_condition(m > 0 && n > 0 && k > 0, "Matmul needs a positive singleCoreM, singleCoreN and singleCoreK");
        check_condition((a.is_set || a.is_local) && (b.is_set || b.is_local),
                        "Matmul needs SetTensorA and SetTensorB first");
        check_condition(!bias.is_set || bias.memory == SPACE_L1 || layout.bias.offset >= 0,
                        "SetBias needs isBias in the tiling, enableSetBias, and room for baseN elements in L1");
        check_condition(
            !quantization_table.is_set || quantization_table.is_local || layout.quantization.offset >= 0,
            "SetQuantVector needs a C that is quantised, enableQuantVector, and room for baseN parameters in L1");
        return {.layout = layout,
                .a = make_source<A>(a, a_scales, false, m, whole.m, whole.a_depth, a_constant),
                .b = make_source<B>(b, b_scales, true, n, whole.n, whole.b_depth, b_constant),
                .bias = bias.get_address(),
                .quantization_table = quantization_table.get_address(),
                .quantization = quantization,
                .m = m,
                .n = n,
                .k = k,
                .m_blocks = divide_up(m, layout.a.base),
                .n_blocks = divide_up(n, layout.b.base),
                .k_blocks = divide_up(k, layout.base_depth),
                .generation = ++generation,
                .is_table_in_l1 = quantization_table.is_local,
                .is_n_first = is_n_first,
                .sub = sub_block_index,
                .hf32 = hf32,
                .user_info = user_info,
                .user_data = user_data,
                .batch = {1, {1, 1}, {1, 1}, {1, 1}, {1, 1}}};
    }

    // Moves `current` to the next tile, or begins again after the last.
    bool select_next_tile(bool accumulates)
    {
        if (!is_iterating)
            current = make_request();
        is_iterating = !is_iterating || advance<Traits>(current, current.tile);
        current.accumulates = accumulates;
        return is_iterating;
    }

    template <typename T>
    void set_destination(request &work, const Global<T> &c, uint8_t atomic, bool is_sequential) const
    {
        constexpr CubeFormat format = Traits::C::format;
        bool counts_rows = format == CubeFormat::NZ || format == CubeFormat::COLUMN_MAJOR;
        set_destination(work, get_address(c), SPACE_GM, atomic,
                        is_sequential     ? 0
                        : counts_rows     ? whole.m
                        : whole.c_columns ? whole.c_columns
                                          : whole.n);
        work.c_cache_mode = c.write_mode;
    }
    template <typename T>
    void set_destination(request &work, const Local<T> &c, uint8_t atomic, bool is_sequential) const
    {
        check_condition(!atomic, "enAtomic needs a result in GM");
        set_destination(work, get_address(c), get_space(c.position), 0,
                        is_sequential                         ? 0
                        : Traits::C::format == CubeFormat::NZ ? work.m
                                                              : work.n);
    }

    // Follows set_destination. `loop_count` batches lie one after another.
    void set_batch(request &work, int32_t loop_count, int32_t a_count, int32_t b_count, uint32_t a_stride,
                   uint32_t b_stride) const
    {
        static_assert(Traits::is_batched, "a batch needs a LayoutMode in the MatmulType of A");
        int32_t count = get_max(a_count, b_count), groups = get_max(a_axes.g, b_axes.g);
        check_condition(a_count > 0 && b_count > 0 && count % a_count == 0 && count % b_count == 0,
                        "batchA and batchB must be positive, and one a multiple of the other");
        int32_t sum_length = Traits::C::layout != LayoutMode::NORMAL && c_axes.g == 1 ? get_min(groups, count) : 1;
        extent c = get_extent<Traits>({0, 0, work.m, work.n}, work.c_stride);
        work.batch = {
            loop_count * count,
            lay_out_operand<A>(work.a.values, a_axes, count / a_count, m, a_stride),
            lay_out_operand<B>(work.b.values, b_axes, count / b_count, n, b_stride),
            lay_out_batch<typename Traits::C>(work.c_stride, c_axes, get_max(sum_length, 1), c.bursts * c.stride),
            {get_max(sum_length, 1), INT32_MAX, Traits::config.isBiasBatch ? n * int64_t(sizeof(BiasT)) : 0}};
    }

    request current = {}; // of Iterate
    bool is_iterating = false;
    int32_t a_batch_count = 0, b_batch_count = 0;
    uint8_t *workspace = nullptr;

  private:
    template <AscendC::TPosition position, typename Tensor>
    tensor_argument make_argument(const Tensor &tensor, bool transpose = false)
    {
        tensor_argument argument = describe_tensor(tensor);
        if constexpr (Object::is_active) {
            check_condition((argument.memory == SPACE_L1) == (get_space(position) == SPACE_L1),
                            "a tensor of Matmul is not at the position of its MatmulType");
            if constexpr (std::is_same_v<Tensor, Local<typename Tensor::PrimType>> && get_space(position) != SPACE_L1) {
                argument.pointer = static_cast<Object *>(this)->stage(tensor.offset, tensor.bytes);
                argument.memory = SPACE_GM;
            }
        }
        argument.is_transposed = transpose;
        is_iterating = false;
        return argument;
    }

    template <typename T> void set_constant(tensor_argument &argument, uint64_t &bits, T value)
    {
        static_assert(sizeof(T) > 1, "a scalar operand of Matmul must be half or float");
        argument = {.is_local = true};
        bits = get_element_bits(value);
        is_iterating = false;
    }

    // `rows` are those of A, or the columns of B. The rows of a local ND tensor start at multiples of 32 B.
    template <typename Type>
    operand_source make_source(const tensor_argument &values, const tensor_argument &scales, bool is_b, int32_t rows,
                               int32_t whole_rows, int32_t whole_depth, uint64_t constant) const
    {
        constexpr bool is_nz = Type::format == CubeFormat::NZ || get_space(Type::pos) == SPACE_L1;
        bool is_k_inner = (values.is_transposed == is_b) != (Type::format == CubeFormat::COLUMN_MAJOR);
        bool is_part = values.is_local && !whole.is_explicit;
        int32_t stride = is_k_inner != is_nz ? (is_part ? k : whole_depth) : (is_part ? rows : whole_rows);
        if (values.is_local && !is_nz)
            stride = round_up(stride, fractal_width<typename Type::T>);
        if constexpr (!is_3510 && !is_nz && !Traits::config.intrinsicsCheck)
            check_condition(!values.is_set || stride <= UINT16_MAX,
                            "a row of A or B has over 65535 elements, which needs intrinsicsCheck in MatmulConfig");
        operand_source source{{values.get_address(), stride, is_k_inner, values.cache_mode}, .constant = constant};
        if constexpr (has_scales<Type>) {
            check_condition(scales.is_set, "Matmul needs SetTensorScaleA and SetTensorScaleB first");
            is_k_inner = Type::scaleFormat == CubeFormat::NZ || scales.is_transposed == is_b;
            is_part = scales.is_local && !whole.is_explicit;
            stride = is_k_inner ? divide_up(is_part ? k : whole_depth, SCALE_PAIR_DEPTH) : is_part ? rows : whole_rows;
            source.scales = {scales.get_address(), stride, is_k_inner, scales.cache_mode};
        }
        return source;
    }

    static void set_destination(request &work, nw_address address, space memory, uint8_t atomic, int32_t stride)
    {
        check_condition(atomic <= 3, "enAtomic must be from 0 to 3");
        work.c = address;
        work.c_memory = memory;
        work.c_stride = stride;
        work.c_cache_mode = AscendC::CacheMode::CACHE_MODE_NORMAL;
        work.atomic = atomic;
        work.stores = true;
    }

    // In BSNGD and SBNGD the matrices interleave, which changes `stride`, the elements of a row.
    template <typename Type>
    static batch_stride lay_out_batch(int32_t &stride, batch_axes axes, int32_t repeat_count, int64_t matrix_bytes)
    {
        if (!stride || (Type::layout != LayoutMode::BSNGD && Type::layout != LayoutMode::SBNGD))
            return {repeat_count, INT32_MAX, matrix_bytes};
        int32_t period = axes.n * axes.g * (Type::layout == LayoutMode::SBNGD ? axes.b : 1);
        check_condition(period > 0 && axes.d > 0,
                        "this LayoutMode needs SetALayout, SetBLayout and SetCLayout in the tiling");
        stride = period * axes.d;
        return {repeat_count, period, get_bytes<typename Type::T>(axes.d),
                get_bytes<typename Type::T>(int64_t(axes.s) * stride)};
    }

    template <typename Type>
    batch_stride lay_out_operand(matrix &values, batch_axes axes, int32_t repeat_count, int32_t rows,
                                 uint32_t matrix_stride) const
    {
        using T = typename Type::T;
        int64_t elements = int64_t(values.stride) * (values.is_k_inner ? rows : k);
        if (Type::format == CubeFormat::NZ)
            elements = int64_t(round_up(values.stride, FRACTAL_ROWS)) *
                       round_up(values.is_k_inner ? k : rows, fractal_width<T>);
        return lay_out_batch<Type>(values.stride, axes, repeat_count,
                                   get_bytes<T>(matrix_stride ? matrix_stride : elements));
    }

    buffer_layout layout = {};
    int32_t m = 0, n = 0, k = 0;
    struct {
        int32_t m, n, a_depth, b_depth, c_columns;
        bool is_explicit;
    } whole = {};
    tensor_argument a = {}, b = {}, a_scales = {}, b_scales = {}, bias = {}, quantization_table = {};
    uint64_t a_constant = 0, b_constant = 0, user_info = 0, user_data = 0;
    nw_option quantization = {};
    batch_axes a_axes = {}, b_axes = {}, c_axes = {};
    uint32_t generation = 0;
    hf32_mode hf32 = HF32_OFF;
    bool is_n_first = false;
    uint8_t sub_block_index = 0;
};

} // namespace nw::matmul
NW_END_API
