// What the calls of the high-level API share: temporaries, views of tensors, and formulas over them.
#pragma once

#include "npuwave/print.h"
#include "npuwave/queues.h"
#include "npuwave/vectors.h"

NW_BEGIN_API
namespace nw
{
#include "testbench/frontends/ascendc/expression_abi.h"
}

namespace nw::library
{

template <typename T> using tensor = const AscendC::LocalTensor<T> &;
using view = nw_asc_view;
using nw::check_assertion;

// What an expression needs at most, for chunks of the least size.
inline constexpr uint32_t MIN_EXPRESSION_BYTES = 2048;

// One call of the program's, and what is left of its temporary.
struct library_call {
    nw_asc_buffer temporary;

    explicit library_call(const char *name, tensor<uint8_t> shared = {}) : temporary{shared.offset, shared.bytes}
    {
        record_library_call(name, VECTOR_CORE);
    }
    // Takes `count` elements from the temporary, or if it is too small from the end of the unallocated UB.
    template <typename T> AscendC::LocalTensor<T> allocate(uint32_t count)
    {
        uint32_t bytes = round_to_blocks(count * sizeof(T));
        if (!is_cube_core && bytes > temporary.bytes) {
            nw_asc_get_free_ub(&temporary);
            check_assertion(bytes + MIN_EXPRESSION_BYTES <= temporary.bytes,
                            "this call needs a larger sharedTmpBuffer, or more unallocated UB; "
                            "reserve what its Get...TmpSize returns");
            uint32_t used_bytes = bytes + (temporary.bytes - bytes < 32768 ? temporary.bytes - bytes : 32768);
            temporary = {temporary.offset + temporary.bytes - used_bytes, used_bytes};
        }
        AscendC::LocalTensor<T> result(AscendC::TPosition::VECCALC, temporary.offset, count);
        temporary = {temporary.offset + bytes, temporary.bytes - bytes};
        return result;
    }
};

template <typename T> constexpr uint32_t align_to_block(uint32_t count)
{
    return AscendC::AlignUp(count, uint32_t(2 * AscendC::ONE_BLK_SIZE / get_bytes<T>(2)));
}

// `row_length` is in elements. An fp4x2 type counts as one of 4 bits.
template <typename T> view view_matrix(tensor<T> source, uint32_t row_length = 0)
{
    constexpr dtype type = dtype_of<T>;
    constexpr bool is_packed = type == DTYPE_I4 || type == DTYPE_MXFP4 || type == DTYPE_FP4_E1M2;
    check_assertion(source.offset % AscendC::ONE_BLK_SIZE == 0, "a tensor's address must be a multiple of 32");
    return {source.offset, type, NW_ASC_MATRIX, is_packed ? row_length / 2 : uint32_t(row_length * sizeof(T))};
}

// One value for each row, `stride` elements apart.
template <typename T> view view_per_row(tensor<T> source, uint32_t stride = 1)
{
    return {source.offset, dtype_of<T>, NW_ASC_ROWS, uint32_t(stride * sizeof(T))};
}

// A block of 32 B for each row, filled with its value.
template <typename T> view view_blocks(tensor<T> source)
{
    return view_per_row(source, align_to_block<T>(1));
}

template <typename T> view view_per_column(tensor<T> source, uint32_t stride = 1)
{
    return {source.offset, dtype_of<T>, NW_ASC_COLUMNS, 0, stride == 1 ? 0 : uint32_t(stride * sizeof(T))};
}

inline view advance(view source, uint32_t bytes)
{
    source.offset += bytes;
    return source;
}

inline view retype(view source, dtype type)
{
    source.dtype = type;
    return source;
}

// A node of an expression; or if `is_constant` a number, which takes the type of the other operands.
struct value {
    nw_asc_expression *graph = nullptr;
    nw_asc_node *node = nullptr;
    bool is_constant = false;
    double real = 0;
    int64_t integer = 0;

    value() = default;
    value(nw_asc_expression *in_graph, nw_asc_node *in_node) : graph(in_graph), node(in_node)
    {
    }
    template <typename T, typename = std::enable_if_t<!std::is_class_v<T>>>
    value(T number) : is_constant(true), real(double(number)), integer(std::is_integral_v<T> ? int64_t(number) : 0)
    {
    }
    nw_asc_node *get_node(nw_asc_expression *owner) const
    {
        return is_constant ? nw_asc_add_constant(owner, real, integer) : node;
    }
};

// Some operand must not be a constant.
inline value apply(opcode op, value a, value b = {}, value c = {}, uint32_t option = 0)
{
    nw_asc_expression *graph = a.is_constant ? b.graph : a.graph;
    return {graph, nw_asc_add_operation(op, a.get_node(graph), b.get_node(graph), c.get_node(graph), option)};
}

#define NW_VALUE_OPERATION(name, op, option) \
    inline value name(value a, value b)      \
    {                                        \
        return apply(op, a, b, {}, option);  \
    }
NW_VALUE_OPERATION(operator+, OP_VADD, 0)
NW_VALUE_OPERATION(operator-, OP_VSUB, 0)
NW_VALUE_OPERATION(operator*, OP_VMUL, 0)
NW_VALUE_OPERATION(operator/, OP_VDIV, 0)
NW_VALUE_OPERATION(operator&, OP_VAND, 0)
NW_VALUE_OPERATION(operator|, OP_VOR, 0)
NW_VALUE_OPERATION(operator<<, OP_VSHL, 0)
NW_VALUE_OPERATION(operator>>, OP_VSHR, 0)
NW_VALUE_OPERATION(operator<, OP_VCMP_BITS, IS_LESS)
NW_VALUE_OPERATION(operator>, OP_VCMP_BITS, IS_GREATER)
NW_VALUE_OPERATION(operator==, OP_VCMP_BITS, IS_EQUAL)
NW_VALUE_OPERATION(maximum, OP_VMAX, 0)
NW_VALUE_OPERATION(minimum, OP_VMIN, 0)

#define NW_VALUE_FUNCTION(name, result) \
    inline value name(value a)          \
    {                                   \
        return result;                  \
    }
NW_VALUE_FUNCTION(operator-, a * -1)
NW_VALUE_FUNCTION(operator~, apply(OP_VNOT, a))
NW_VALUE_FUNCTION(abs, apply(OP_VABS, a))
NW_VALUE_FUNCTION(exp, apply(OP_VEXP, a))
NW_VALUE_FUNCTION(log, apply(OP_VLOG, a))
NW_VALUE_FUNCTION(sqrt, apply(OP_VSQRT, a))
NW_VALUE_FUNCTION(square, apply(OP_VMUL, a, a))
NW_VALUE_FUNCTION(broadcast, apply(OP_VBROADCAST, a))
NW_VALUE_FUNCTION(rint, apply(OP_VROUND, a))
NW_VALUE_FUNCTION(floor, apply(OP_VROUND, a, {}, {}, ROUND_FLOOR))
NW_VALUE_FUNCTION(ceil, apply(OP_VROUND, a, {}, {}, ROUND_CEIL))
NW_VALUE_FUNCTION(trunc, apply(OP_VROUND, a, {}, {}, ROUND_TRUNCATE))

// The 910B has no instruction for it.
inline value operator^(value a, value b)
{
    return is_910b ? (a | b) & ~(a & b) : apply(OP_VXOR, a, b);
}

// Of two constants, the result has the type that `condition` compared.
inline value select(value condition, value if_true, value if_false)
{
    return apply(OP_VSEL_BITS, condition, if_true, if_false);
}

inline value convert(value a, dtype type, rounding mode = ROUND_NEAREST_EVEN)
{
    return a.is_constant ? a : value(a.graph, nw_asc_add_conversion(a.node, type, mode));
}

inline value reinterpret(value a, dtype type)
{
    return {a.graph, nw_asc_add_reinterpretation(a.node, type)};
}

// One result for each row, or with NW_ASC_ROWS for each column.
inline value reduce(opcode op, value a, nw_asc_axes axis = NW_ASC_COLUMNS)
{
    return {a.graph, nw_asc_add_reduction(op, a.node, axis)};
}

// Formulas over a matrix, which are evaluated when it is destroyed.
class expression
{
  public:
    expression(const library_call &in_call, uint32_t row_count, uint32_t column_count) : call(in_call)
    {
        graph = nw_asc_begin_expression(is_cube_core ? 0 : row_count, column_count);
    }
    expression(const expression &) = delete;
    ~expression()
    {
        enter_call(VECTOR_CORE | TENSORS);
        nw_asc_evaluate_expression(graph, call.temporary.offset, call.temporary.bytes);
    }

    value load(const view &source) const
    {
        return {graph, nw_asc_add_load(graph, &source)};
    }
    template <typename T> value load(tensor<T> source) const
    {
        return load(view_matrix(source));
    }
    // `source` is a view, a tensor or a number. The result is of a whole matrix if it is not a view.
    template <typename Source> value load_operand(const Source &source, dtype type) const
    {
        if constexpr (is_tensor<Source> || std::is_same_v<Source, view>)
            return convert(load(source), type);
        else
            return fill(source, type);
    }
    template <typename Source> value load_float(const Source &source) const
    {
        return load_operand(source, DTYPE_F32);
    }
    value fill(value number, dtype type) const
    {
        return {graph, nw_asc_add_fill(number.get_node(graph), type)};
    }
    value get_column_index(dtype type) const
    {
        return {graph, nw_asc_add_column_index(graph, type)};
    }
    void store(const view &destination, value result) const
    {
        nw_asc_add_store(result.get_node(graph), &destination);
    }
    template <typename T> void store(tensor<T> destination, value result) const
    {
        store(view_matrix(destination), result);
    }

  private:
    const library_call &call;
    nw_asc_expression *graph;
};

// Stores `function` of the sources, which it takes as floats.
template <typename T, typename Function, typename... Sources>
void map_floats(const library_call &call, tensor<T> dst, uint32_t count, Function function, const Sources &...sources)
{
    expression elements(call, 1, count);
    elements.store(dst, function(elements.load_float(sources)...));
}

// The vendor's calls overwrite the padding of their result, so a program may copy it out.
template <typename T>
void clear_padding(const library_call &call, tensor<T> dst, uint32_t row_count, uint32_t count, uint32_t row_length)
{
    if (count < row_length)
        expression(call, row_count, row_length - count)
            .store(advance(view_matrix(dst, row_length), count * sizeof(T)), 0);
}

// The type in which elements of T are moved.
template <typename T>
using bits_of = std::conditional_t<
    sizeof(T) == 1, uint8_t,
    std::conditional_t<sizeof(T) == 2, uint16_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>>;

// Strides are in elements.
template <typename T>
void copy_rows(tensor<T> dst, uint32_t dst_stride, tensor<T> src, uint32_t src_stride, uint32_t row_count,
               uint32_t count)
{
    make_call<bits_of<T>>(OP_VCOPY, dst, src)
        .relax_alignment(0)
        .relax_alignment(1)
        .set_row_bytes(0, dst_stride * sizeof(T))
        .set_row_bytes(1, src_stride * sizeof(T))
        .issue_rows(row_count, count);
}

} // namespace nw::library

#define NW_AFTER(...) __VA_OPT__(, ) __VA_ARGS__

// Defines `name` with no sharedTmpBuffer. Each group in parentheses is a list, and the rest is a body that has `call`.
#define NW_LIBRARY_CALL(name, options, parameters, ...)      \
    template <NW_LIST options> void name(NW_LIST parameters) \
    {                                                        \
        using namespace nw::library;                         \
        library_call call(#name);                            \
        __VA_ARGS__;                                         \
    }
// The same with one, between the parameters `before` and `after`.
#define NW_LIBRARY_CALL_WITH_TEMPORARY(name, options, before, after, ...)                                   \
    template <NW_LIST options> void name(NW_LIST before, NW_TENSOR(uint8_t) sharedTmpBuffer NW_AFTER after) \
    {                                                                                                       \
        using namespace nw::library;                                                                        \
        library_call call(#name, sharedTmpBuffer);                                                          \
        __VA_ARGS__;                                                                                        \
    }
// Both.
#define NW_LIBRARY_CALLS(name, options, before, after, ...)                      \
    NW_LIBRARY_CALL(name, options, (NW_LIST before NW_AFTER after), __VA_ARGS__) \
    NW_LIBRARY_CALL_WITH_TEMPORARY(name, options, before, after, __VA_ARGS__)
// Both, each with a last parameter `count` and without, when it is `default_count`.
#define NW_COUNTED_CALLS(name, options, before, default_count, ...)        \
    NW_LIBRARY_CALLS(name, options, before, (uint32_t count), __VA_ARGS__) \
    NW_LIBRARY_CALLS(name, options, before, (), uint32_t count = default_count; __VA_ARGS__)

// A configuration is a variable of the host, which device code may read only in a constant expression.
#define NW_CONSTANT(...) std::integral_constant<std::decay_t<decltype(__VA_ARGS__)>, (__VA_ARGS__)>::value
#define NW_STORE_ELEMENTS(formula)       \
    expression elements(call, 1, count); \
    elements.store(dst, formula)
#define NW_TENSOR(T) const LocalTensor<T> &
#define NW_REQUIRE_950(T) static_assert(sizeof(T) && !nw::is_910b, "only the 950 has this call")
// A configuration whose only field is reserved.
#define NW_RESERVED_CONFIG(name, NAME) \
    struct name##Config {              \
        bool isReuseSource = false;    \
    };                                 \
    inline constexpr name##Config DEFAULT_##NAME##_CONFIG;
NW_END_API
