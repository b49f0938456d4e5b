/* A compute pipe's use of its scratchpad. */
#pragma once

#include "model/protocol/instr.h"

constexpr int SCRATCH_BLOCK = MEM_BEAT;
constexpr int SCRATCH_MAX_REPEAT_BYTES = 1024;

/* One operand of an access: rows of blocks. With no bytes, nothing. */
struct scratch_stream {
    uint32_t address;
    uint32_t bytes;        /* of each row */
    uint32_t repeat_bytes; /* those that one repeat takes */
    struct strides strides;
};

constexpr int SCRATCH_TRANSFER_BLOCKS = 8;

/* The blocks that pass through one port at once, to or from a register. */
struct scratch_transfer {
    uint32_t blocks[SCRATCH_TRANSFER_BLOCKS];
    uint8_t block_count;
    bool is_write;
};

/* The reads and the write of one chunk of an instruction. It returns when the banks are done. */
struct scratch_access {
    struct scratch_stream write, reads[3];
    uint32_t rows, repeats; /* the latter in each row */
    uint32_t unit_cycles;   /* what its arithmetic takes, which hides as much time in the banks */
    nw_site site;
    /* The scratchpad calls this when it takes the access, which serialises changes to its bytes. */
    void (*compute)(const struct scratch_access *access, struct nw_store *store);
    /* Register-level code has no rows: `compute` lists its transfers, whose addresses may depend on data. */
    const struct scratch_transfer *transfers;
    uint32_t transfer_count;
    uint32_t conflict_cycles[CONFLICT_KIND_COUNT]; /* the scratchpad's response */
};

NW_PROTOCOL(scratch, struct scratch_access);

/* Returns the address of `byte` in `row`. */
static inline uint32_t scratch_compute_address(const struct scratch_stream *stream, uint32_t row, uint32_t byte)
{
    return stream->address + row * stream->strides.row + byte / SCRATCH_BLOCK * stream->strides.block +
           byte % SCRATCH_BLOCK;
}

/* From the first byte of a stream to its last. */
static inline uint32_t scratch_compute_extent(const struct scratch_stream *stream, uint32_t rows)
{
    return stream->bytes && rows ? scratch_compute_address(stream, rows - 1, stream->bytes - 1) + 1 - stream->address
                                 : 0;
}
