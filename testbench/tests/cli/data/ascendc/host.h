// The host side that the test programs share. A program's first argument selects its case.
#pragma once

#include <cstdio>
#include <cstring>

#include "acl/acl.h"
#include "kernel_operator.h"

// Device memory for `count` elements, all zero unless `is_initialized` is false.
template <typename T> T *allocate(size_t count, bool is_initialized = true)
{
    T *buffer;
    aclrtMalloc((void **)&buffer, count * sizeof(T), ACL_MEM_MALLOC_HUGE_FIRST);
    if (is_initialized)
        aclrtMemset(buffer, count * sizeof(T), 0, count * sizeof(T));
    return buffer;
}

template <typename T> void write_element(T *element, T value)
{
    aclrtMemcpy(element, sizeof(T), &value, sizeof(T), ACL_MEMCPY_HOST_TO_DEVICE);
}

// Waits for every launch, and prints `count` elements, `stride` apart, on one line.
template <typename T> void print_elements(const T *buffer, size_t count, size_t stride = 1)
{
    aclrtSynchronizeDevice();
    for (size_t i = 0; i < count; i++) {
        T value;
        aclrtMemcpy(&value, sizeof(T), buffer + i * stride, sizeof(T), ACL_MEMCPY_DEVICE_TO_HOST);
        std::printf("%s%.9g", i ? " " : "", double(value));
    }
    std::puts("");
}

#define CASE(name) if (argc > 1 && !std::strcmp(argv[1], #name))
