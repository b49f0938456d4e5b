/* One block of a trace file: a header, and a self-contained zlib stream. */
#pragma once

#include <stdio.h>

#include "model/base/alloc.h"
#include "traces/format/bytes.h"
#include "traces/format/format.h"

constexpr int BLOCK_HEADER_BYTES = 36;
constexpr int BLOCK_MAX_BYTES = 1 << 28;

struct block_header {
    uint32_t kind, count;
    uint32_t raw_bytes, compressed_bytes;
    struct trace_span span;
};

/* Times are encoded as cycles of these clocks. */
struct block_clocks {
    const struct nw_clock *at;
    size_t count;
};

/* These return false, with errno set, if `file` cannot be written. */
[[nodiscard]] bool block_write_bytes(FILE *file, struct block_header header, const uint8_t *bytes);
[[nodiscard]] bool block_write_records(FILE *file, enum trace_kind kind, const uint64_t *rows, uint32_t count,
                                       struct block_clocks clocks);

/* These return false if the input is malformed. */
[[nodiscard]] bool block_parse_header(const uint8_t bytes[BLOCK_HEADER_BYTES], struct block_header *header);
[[nodiscard]] bool block_inflate(const struct block_header *header, const uint8_t *compressed, uint8_t *raw);
/* Outputs `rows` sorted by source, and within a source in write order. */
[[nodiscard]] bool block_parse_records(const struct block_header *header, const uint8_t *raw,
                                       struct block_clocks clocks, uint64_t *rows);
