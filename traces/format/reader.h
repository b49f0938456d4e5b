/* Opens a trace file. Only its name tables and block headers are kept in memory. */
#pragma once

#include <string.h>

#include "model/base/error.h"
#include "traces/format/block.h"

struct trace_name {
    const char *text;
    uint64_t value;
};

struct trace_block {
    struct block_header header;
    off_t offset;
    bool corrupt;
};

struct trace {
    const char *path;
    int file;
    NW_VEC(struct trace_name) tables[TRACE_TABLES];
    NW_VEC(struct nw_clock) clocks;
    NW_VEC(struct trace_buffer) buffers; /* by space and address */
    NW_VEC(struct trace_block) blocks;   /* the record blocks, in file order */
    nw_time end;
    bool truncated; /* there is no end block; records that ended after the last complete block are missing */
    struct nw_error corruption; /* the first corruption found; a block's contents are checked only when it is loaded */
    uint64_t corrupt_bytes;     /* the total size of all corrupt ranges */
    struct nw_arena arena;
};

/* Returns null, with `error` set, if no part of the file is usable. */
[[nodiscard]] struct trace *trace_open(const char *path, struct nw_error *error);
void trace_close(struct trace *trace);

/* Returns the rows of `block`, which the caller frees, or null if it is corrupt. Each row's source is a valid index. */
[[nodiscard]] uint64_t *trace_load_block(struct trace *trace, struct trace_block *block);

/* Returns empty text and value 0 if `index` is out of range. */
struct trace_name trace_get_name(const struct trace *trace, enum trace_table table, uint64_t index);

static inline const char *trace_get_text(const struct trace *trace, enum trace_table table, uint64_t index)
{
    return trace_get_name(trace, table, index).text;
}

static inline bool trace_has_payload(const struct trace *trace, const struct trace_txn *txn,
                                     enum trace_direction direction)
{
    return trace_get_name(trace, TABLE_MEM_OP, txn->op).value >> direction & 1;
}

/* Returns null if `address` is in no named buffer. */
const struct trace_buffer *trace_find_buffer(const struct trace *trace, uint64_t space, uint64_t address);

/* The result's file is empty for site 0. */
struct nw_location trace_get_location(const struct trace *trace, uint64_t site);

struct trace_limits trace_get_limits(const struct trace *trace);

/* Returns whether `glob` matches the module `path`, or a scope above it. */
bool trace_is_in_scope(const char *glob, const char *path);

/* Returns the length of the prefix of `path` that names the module's core: its parent, or itself if it has none. */
int trace_get_core_length(const char *path);
bool trace_is_same_core(const struct trace *trace, uint64_t module, uint64_t other);

struct trace_substring {
    const char *start;
    int length;
};

static inline bool trace_is_substring_equal(struct trace_substring substring, const char *text)
{
    return !strncmp(substring.start, text, (size_t)substring.length) && !text[substring.length];
}

/* Returns the core kind that `path` implies: "aiv" for block3.aiv1.mte2. */
struct trace_substring trace_parse_core_kind(const char *path);
/* Returns the kind of the core of `module`, which selects the program of a task that it runs. */
struct trace_substring trace_get_core_kind(const struct trace *trace, uint64_t module);
