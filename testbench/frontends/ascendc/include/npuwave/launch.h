// What clang calls for `kernel<<<blocks, ub_bytes, stream>>>(arguments)`, and to register each kernel.
#pragma once

#ifndef __CUDA_ARCH__
#define NW_ENTRY extern "C" __attribute__((used)) inline

NW_ENTRY void **__cudaRegisterFatBinary(void *)
{
    return nullptr;
}

NW_ENTRY void __cudaUnregisterFatBinary(void **)
{
}

NW_ENTRY int __cudaRegisterFunction(void **, const void *stub, const char *name, const char *, int, void *, void *,
                                    void *, void *, int *)
{
    nw::nw_asc_register_stub(stub, name);
    return 0;
}

NW_ENTRY void __cudaRegisterVar(void **, void *, const char *, const char *, int, size_t, int, int)
{
}

NW_ENTRY void __wrap_exit(int status)
{
    nw::nw_asc_exit(status);
}
#else
#define NW_ENTRY extern "C" inline
#endif

namespace nw
{
// The second argument of a launch without --enable-simt: a size, or a pointer that is ignored.
struct dynamic_ub_size {
    uint64_t bytes = 0;
    template <typename T> dynamic_ub_size(const T &value)
    {
        if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>)
            bytes = uint64_t(value);
    }
};
} // namespace nw

// With that option, simt_builtins.h has the form with four arguments.
#ifndef NW_ASC_ENABLE_SIMT
static inline int cudaConfigureCall(uint64_t block_count, nw::dynamic_ub_size size = 0, void *stream = nullptr,
                                    const char *file = __builtin_FILE(), uint32_t line = __builtin_LINE())
{
    nw::nw_asc_configure_launch(block_count, stream, file, line);
    nw::nw_asc_configure_threads(nullptr, nullptr, size.bytes);
    return 0;
}
#endif

NW_ENTRY int cudaSetupArgument(const void *value, size_t bytes, size_t offset)
{
    nw::nw_asc_set_launch_argument(value, bytes, offset);
    return 0;
}

NW_ENTRY int cudaLaunch(const void *stub)
{
    nw::nw_asc_launch_kernel(stub);
    return 0;
}
