// The macros by which an operator's kernel reads its tiling. The vendor's operator build compiles a kernel once for
// each tiling key, with -DTILING_KEY_VAR=KEY; here the user gives that option.
#pragma once

#include "npuwave/undocumented.h"

NW_BEGIN_API
namespace nw
{

template <typename T> struct tiling_copy {
    T value;

    explicit tiling_copy(const void *source)
    {
        enter_call(NW_ASC_ACCESS);
        nw_asc_move_bytes(&value, source, sizeof(T), 1);
    }
};

} // namespace nw
NW_END_API

#define REGISTER_TILING_DEFAULT(type) using nw_default_tiling = type
#define REGISTER_TILING_FOR_TILINGKEY(expression, type) static_assert(sizeof(type) > 0)
#define REGISTER_NONE_TILING static_assert(true)

#define GET_TILING_DATA_WITH_STRUCT(type, name, source) \
    ::nw::tiling_copy<type> nw_copy_of_##name(source);  \
    auto &name = nw_copy_of_##name.value
#define GET_TILING_DATA(name, source) GET_TILING_DATA_WITH_STRUCT(nw_default_tiling, name, source)
#define GET_TILING_DATA_MEMBER(type, member, name, source) \
    GET_TILING_DATA_WITH_STRUCT(decltype(type::member), name, &((const type *)(source))->member)
#define GET_TILING_DATA_PTR_WITH_STRUCT(type, name, source) const type *name = (const type *)(source)
#define COPY_TILING_WITH_STRUCT(type, source, name)    \
    ::nw::tiling_copy<type> nw_copy_of_##name(source); \
    const type *name = &nw_copy_of_##name.value
#define COPY_TILING_WITH_ARRAY(type, count, source, name)     \
    ::nw::tiling_copy<type[count]> nw_copy_of_##name(source); \
    const type(*name)[count] = &nw_copy_of_##name.value

#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#define TILING_KEY_LIST(first, second) (TILING_KEY_IS(first) || TILING_KEY_IS(second))
#define KERNEL_TASK_TYPE(key, type)   \
    if constexpr (TILING_KEY_IS(key)) \
    NW_##type char nw_task_type
