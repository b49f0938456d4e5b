/* Memory: checked allocation, growable arrays, and an arena with free lists. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define NW_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define NW_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* These exit with status 4 if the host is out of memory. */
[[nodiscard, gnu::returns_nonnull]] void *nw_alloc(size_t count, size_t size); /* zeroed */
[[nodiscard, gnu::returns_nonnull]] void *nw_resize(void *block, size_t count, size_t size);
[[nodiscard, gnu::returns_nonnull]] char *nw_vformat(const char *format, va_list args);
[[nodiscard, gnu::returns_nonnull]] char *nw_format(const char *format, ...) NW_PRINTF(1);

/* A growable array. Initialise it with {}, and free its `at`. */
#define NW_VEC(type)            \
    struct {                    \
        type *at;               \
        size_t count, capacity; \
    }

#define nw_push(vec, ...)                                                          \
    do {                                                                           \
        if ((vec)->count == (vec)->capacity) {                                     \
            (vec)->capacity = 2 * (vec)->capacity + 8;                             \
            (vec)->at = nw_resize((vec)->at, (vec)->capacity, sizeof(*(vec)->at)); \
        }                                                                          \
        (vec)->at[(vec)->count] = __VA_ARGS__;                                     \
        (vec)->count++;                                                            \
    } while (0)

/* Points `item` at each element of anything that has `at` and `count`. */
#define NW_EACH(item, vec) for (typeof(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->count; item++)

constexpr int NW_CACHE_LINE = 64;
constexpr int NW_MAX_POOLED_BYTES = 1024;

/* Prefetches the cache lines of a range, which need not be valid memory. */
[[gnu::always_inline]] static inline void nw_prefetch(const void *start, size_t bytes)
{
#pragma GCC unroll 16
    for (size_t offset = 0; offset < bytes; offset += NW_CACHE_LINE)
        __builtin_prefetch((const char *)start + offset);
}

struct nw_region {
    char *next;
    size_t remaining_bytes;
};

/* Owns its blocks until it is released, so that its users need no destructors. Initialise it with {}. */
struct nw_arena {
    void *free_lists[NW_MAX_POOLED_BYTES / NW_CACHE_LINE + 1]; /* indexed by block size in cache lines */
    struct nw_region blocks, sparse_blocks, strings; /* separate, so that a run's working set spans fewer pages */
    NW_VEC(void *) chunks;
};

/* Zeroed and aligned to a cache line. Pages of a large block that are never touched cost nothing. */
void *nw_arena_alloc(struct nw_arena *arena, size_t count, size_t size);
/* Like nw_arena_alloc, for a sparsely accessed block: it never gets huge pages. */
void *nw_arena_reserve(struct nw_arena *arena, size_t count, size_t size);
char *nw_arena_copy_string(struct nw_arena *arena, const char *text);
void nw_arena_release(struct nw_arena *arena);

static inline void **nw_arena_get_free_list(struct nw_arena *arena, size_t size)
{
    return &arena->free_lists[(size + NW_CACHE_LINE - 1) / NW_CACHE_LINE];
}

/* Allocates a pooled block of at most NW_MAX_POOLED_BYTES, with unspecified contents. */
static inline void *nw_arena_alloc_pooled(struct nw_arena *arena, size_t size)
{
    void **free_list = nw_arena_get_free_list(arena, size);
    void *block = *free_list;
    if (!block)
        return nw_arena_alloc(arena, 1, size);
    __builtin_memcpy(free_list, block, sizeof(*free_list));
    return block;
}

static inline void nw_arena_free_pooled(struct nw_arena *arena, void *block, size_t size)
{
    void **free_list = nw_arena_get_free_list(arena, size);
    __builtin_memcpy(block, free_list, sizeof(*free_list));
    *free_list = block;
}
