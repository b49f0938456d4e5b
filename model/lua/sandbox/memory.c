/* Lua's allocator: the memory limit, and serial numbers in creation order. */
#include <stdlib.h>
#include <string.h>

#include "model/base/arith.h"
#include "model/lua/sandbox/internal.h"

/* A netlist allocates many small short-lived blocks, for which a pool is faster than malloc. The pool never shrinks,
 * so it is bypassed above POOL_LIMIT_BYTES of live memory. */
#ifdef __SANITIZE_ADDRESS__
static constexpr size_t POOL_LIMIT_BYTES = 0; /* so that ASan detects use after free */
#else
static constexpr size_t POOL_LIMIT_BYTES = 4 << 20;
#endif

static constexpr size_t LARGE_STRING_BYTES = 1 << 20;

/* Precedes each of Lua's blocks. `serial` orders objects independently of their addresses; a userdata stores it
 * after its data, as Lua does not expose the start of its block. */
struct block_header {
    uint64_t serial : 48;
    uint64_t pooled_bytes : 16; /* 0 if the block is from malloc */
};

static inline struct block_header *allocate_block(struct nw_sandbox *sandbox, size_t size, uint64_t serial)
{
    size += sizeof(struct block_header);
    bool pooled = size <= NW_MAX_POOLED_BYTES && sandbox->allocated_bytes + size <= POOL_LIMIT_BYTES;
    struct block_header *header = pooled ? nw_arena_alloc_pooled(&sandbox->arena, size) : malloc(size);
    if (pooled) /* a freed block has left the host's cache by the time that it is reused */
        nw_prefetch(*nw_arena_get_free_list(&sandbox->arena, size), (size_t)2 * NW_CACHE_LINE);
    if (header)
        *header = (struct block_header){serial, pooled ? size : 0};
    return header;
}

static void free_block(struct nw_sandbox *sandbox, struct block_header *header)
{
    if (header->pooled_bytes)
        nw_arena_free_pooled(&sandbox->arena, header, header->pooled_bytes);
    else
        free(header);
}

static struct block_header *allocate_object(struct nw_sandbox *sandbox, size_t type, size_t size)
{
    bool has_trailing_serial = type == LUA_TUSERDATA;
    uint64_t serial = type == LUA_TTABLE || type == LUA_TFUNCTION || has_trailing_serial ? ++sandbox->last_serial : 0;
    struct block_header *header = allocate_block(sandbox, size + (has_trailing_serial ? sizeof(serial) : 0), serial);
    if (header && has_trailing_serial)
        memcpy((char *)(header + 1) + size, &serial, sizeof(serial));
    return header;
}

static struct block_header *resize_block(struct nw_sandbox *sandbox, struct block_header *old, size_t old_size,
                                         size_t size)
{
    if (!old->pooled_bytes)
        return realloc(old, sizeof(*old) + size);
    struct block_header *header = allocate_block(sandbox, size, 0);
    if (header) {
        memcpy(header + 1, old + 1, nw_min(old_size, size));
        free_block(sandbox, old);
    }
    return header;
}

/* One instruction may copy a huge string, so the hook alone would run too late. The allocator cannot raise an error,
 * but a failed allocation does. A pcall may catch that, so later large allocations, such as string buffers, fail too.
 */
static bool can_allocate_object(struct nw_sandbox *sandbox, size_t type, size_t size)
{
    return size < LARGE_STRING_BYTES ||
           (type == LUA_TSTRING ? nw_sandbox_count_steps(sandbox) : !sandbox->limit_message);
}

/* For a new block, Lua passes the object's type as `old_size`. */
void *nw_sandbox_allocate_block(void *context, void *block, size_t old_size, size_t size)
{
    struct nw_sandbox *sandbox = context;
    struct block_header *header = block ? (struct block_header *)block - 1 : nullptr;
    size_t other_bytes = sandbox->allocated_bytes - (block ? old_size : 0);
    if (!size) {
        if (block)
            free_block(sandbox, header);
        sandbox->allocated_bytes = other_bytes;
        return nullptr;
    }
    if (size > sandbox->options.max_memory - other_bytes || (!block && !can_allocate_object(sandbox, old_size, size)))
        return nullptr;
    header = block ? resize_block(sandbox, header, old_size, size) : allocate_object(sandbox, old_size, size);
    if (!header)
        return nullptr;
    sandbox->allocated_bytes = other_bytes + size;
    return header + 1;
}

uint64_t nw_sandbox_get_serial(lua_State *lua, int index)
{
    uint64_t serial = 0;
    if (lua_type(lua, index) == LUA_TUSERDATA)
        memcpy(&serial, (char *)lua_touserdata(lua, index) + lua_rawlen(lua, index), sizeof(serial));
    else if (lua_istable(lua, index) || (lua_isfunction(lua, index) && !lua_iscfunction(lua, index)))
        serial = ((const struct block_header *)lua_topointer(lua, index))[-1].serial;
    return serial;
}
