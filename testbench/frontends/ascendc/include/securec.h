// The bounds-checked memory functions that the vendor's host headers bring.
#pragma once

#include <cerrno>
#include <cstring>

#define EOK 0
using errno_t = int;

inline errno_t memcpy_s(void *dst, size_t capacity, const void *src, size_t bytes)
{
    if (!dst || !src || bytes > capacity)
        return dst && src ? ERANGE : EINVAL;
    memcpy(dst, src, bytes);
    return EOK;
}

inline errno_t memset_s(void *dst, size_t capacity, int value, size_t bytes)
{
    if (!dst)
        return EINVAL;
    memset(dst, value, bytes < capacity ? bytes : capacity);
    return bytes > capacity ? ERANGE : EOK;
}
