/* Buffers and their addresses. An nw_address is the buffer's number above 40 bits of position, so adding an offset
 * keeps the number, and its low bits are the true alignment. The on-chip memories are the first buffers. */
#pragma once

#include "testbench/runtime/target.h"

constexpr unsigned POSITION_BITS = 40;

/* A decoded nw_address. `offset` may lie outside the buffer. */
struct buffer_address {
    const struct buffer *buffer;
    int64_t offset;
};

void create_memory_buffers(struct nw_runtime *runtime);
/* Gives the on-chip memories their sizes, once the chip is built. */
void measure_memory_buffers(struct nw_runtime *runtime);

static inline uint64_t get_space_bytes(const struct nw_runtime *runtime, enum space space)
{
    return runtime->buffers.at[space - 1].bytes;
}

/* A private buffer of an Ascend for the runtime's own use, even while a program runs. 0 after a failure. */
nw_address allocate_internal_gm(struct nw_runtime *runtime, const char *name, uint64_t bytes);

/* The buffer that holds a physical address, for findings. `context` is the runtime. */
struct named_buffer find_buffer_name(void *context, enum space space, uint64_t address);

[[nodiscard]] bool decode_address(struct nw_runtime *runtime, nw_address address, struct buffer_address *decoded);
/* Fails with a finding if `bytes` at `address` leave its buffer, or if it is no multiple of `alignment`. */
[[nodiscard]] bool check_extent(struct nw_runtime *runtime, struct buffer_address address, nw_uint128 bytes,
                                uint64_t alignment);

static inline uint64_t get_physical_address(struct buffer_address address)
{
    return address.buffer->base + (uint64_t)address.offset;
}

/* `chip` must name a chip of the system. */
bool check_chip_option(struct nw_runtime *runtime, struct nw_option chip);
