// How the headers call the runtime. They only convert arguments: checks, values and timing are the runtime's.
#pragma once

NW_BEGIN_API
namespace nw
{

inline constexpr bool is_cube_core = NW_ASC_CUBE_PASS;
inline constexpr uint32_t ANY_CORE = 0, VECTOR_CORE = NW_ASC_VECTOR, CUBE_CORE = NW_ASC_CUBE;
#ifdef NW_ASC_SKIPS_AUTO_SYNC
inline constexpr uint32_t TENSORS = 0;
#else
inline constexpr uint32_t TENSORS = NW_ASC_TENSORS;
#endif

// Both kinds of core run the whole of a mixed kernel, and each skips the calls of the other.
constexpr bool is_for_this_core(uint32_t flags)
{
    return !(flags & (is_cube_core ? VECTOR_CORE : CUBE_CORE));
}

inline nw_site enter_call(uint32_t flags = ANY_CORE)
{
    return nw_asc_enter_call(nullptr, flags, 0, 0);
}

// Calls one of the runtime's functions whose first parameters are a core and a site.
template <typename Function, typename... Arguments>
void issue(uint32_t flags, Function *function, Arguments... arguments)
{
    static_assert((std::is_scalar_v<Arguments> && ...),
                  "device code and the runtime pass a struct by value differently");
    if (is_for_this_core(flags)) {
        nw_site site = enter_call(flags);
        function(nw_asc_get_core(), site, arguments...);
    }
}

// For a feature that only an argument's value selects; otherwise leave the call undeclared, or static_assert.
inline void reject_unmodelled(const char *feature)
{
    enter_call();
    nw_asc_reject_unmodelled(feature);
}

// For a call of the high-level API: the summary lists `name`, as its instruction sequence is not the vendor's.
inline void record_library_call(const char *name, uint32_t flags = ANY_CORE)
{
    if (is_for_this_core(flags))
        nw_asc_record_library_call(name);
}

inline nw_address get_gm_address(const volatile void *pointer)
{
    return nw_asc_resolve_gm(pointer);
}

// `offset` may be a pointer's value. A negative one stays so, and is then out of bounds.
inline nw_address get_local_address(space memory, uint64_t offset)
{
    return nw_get_memory_base(memory) + int32_t(offset);
}

inline nw_address get_local_address(space memory, const volatile void *pointer)
{
    return get_local_address(memory, reinterpret_cast<uint64_t>(pointer));
}

inline nw_core_info get_core_info()
{
    nw_core_info info;
    nw_asc_get_core_info(&info);
    return info;
}

// The cycles since the simulation began, once the scalar pipe has got here.
inline int64_t read_core_cycle()
{
    enter_call();
    nw_asc_wait_for_issue();
    return int64_t(nw_core_get_cycle(nw_asc_get_core()));
}

// block_idx and block_num, which are variables to the program.
template <uint32_t nw_core_info::*field> struct core_variable {
    operator int64_t() const
    {
        return get_core_info().*field;
    }
};

} // namespace nw
NW_END_API

inline constexpr nw::core_variable<&nw::nw_core_info::block> block_idx;
inline constexpr nw::core_variable<&nw::nw_core_info::block_count> block_num;
