#include "model/base/alloc.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

constexpr int HUGE_PAGE_BYTES = 1 << 21;

/* A block above this size gets its own chunk, whose pages stay unmapped until they are accessed. */
#ifdef __SANITIZE_ADDRESS__
constexpr int MAX_PACKED_BYTES = 0; /* so that ASan detects overruns */
#else
constexpr int MAX_PACKED_BYTES = 1 << 16;
#endif

static void *check_allocation(void *block)
{
    if (!block) {
        fputs("npuwave: the host is out of memory\n", stderr);
        exit(4);
    }
    return block;
}

void *nw_alloc(size_t count, size_t size)
{
    return check_allocation(calloc(count ? count : 1, size));
}

void *nw_resize(void *block, size_t count, size_t size)
{
    return check_allocation(reallocarray(block, count ? count : 1, size));
}

char *nw_vformat(const char *format, va_list args)
{
    char *text;
    return check_allocation(vasprintf(&text, format, args) < 0 ? nullptr : text);
}

char *nw_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = nw_vformat(format, args);
    va_end(args);
    return text;
}

static char *add_chunk(struct nw_arena *arena, size_t bytes, size_t alignment)
{
    char *chunk = nw_alloc(bytes + alignment, 1);
    nw_push(&arena->chunks, chunk);
    return chunk + -(uintptr_t)chunk % alignment;
}

static void *bump_allocate(struct nw_region *region, size_t bytes)
{
    region->remaining_bytes -= bytes;
    region->next += bytes;
    return region->next - bytes;
}

static void *allocate_cache_lines(struct nw_arena *arena, struct nw_region *region, size_t bytes)
{
    bytes = (bytes + NW_CACHE_LINE - 1) / NW_CACHE_LINE * NW_CACHE_LINE;
    if (bytes > MAX_PACKED_BYTES)
        return add_chunk(arena, bytes, NW_CACHE_LINE);
    if (bytes >= region->remaining_bytes) {
        *region = (struct nw_region){add_chunk(arena, HUGE_PAGE_BYTES, HUGE_PAGE_BYTES), HUGE_PAGE_BYTES};
        if (region == &arena->blocks) /* accessed randomly, and a host TLB miss costs more than a step */
            madvise(region->next, HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    }
    return bump_allocate(region, bytes);
}

void *nw_arena_alloc(struct nw_arena *arena, size_t count, size_t size)
{
    return allocate_cache_lines(arena, &arena->blocks, count * size);
}

void *nw_arena_reserve(struct nw_arena *arena, size_t count, size_t size)
{
    return allocate_cache_lines(arena, &arena->sparse_blocks, count * size);
}

char *nw_arena_copy_string(struct nw_arena *arena, const char *text)
{
    size_t bytes = strlen(text) + 1;
    if (bytes > arena->strings.remaining_bytes) {
        size_t region_bytes = bytes + MAX_PACKED_BYTES / 16;
        arena->strings = (struct nw_region){nw_arena_alloc(arena, region_bytes, 1), region_bytes};
    }
    return memcpy(bump_allocate(&arena->strings, bytes), text, bytes);
}

void nw_arena_release(struct nw_arena *arena)
{
    NW_EACH (chunk, &arena->chunks)
        free(*chunk);
    free(arena->chunks.at);
    *arena = (struct nw_arena){};
}
