/* Streams the elements of a raw, .npy, .npz or safetensors file, in row-major order and little-endian. The contents of
 * the file decide its format. An error has only the cause, to which the caller adds the path. */
#pragma once

#include <stdio.h>

#include "testbench/runtime/tensor_header.h"

struct tensor_reader {
    struct tensor_header header;
    bool is_raw; /* it has no header, so its size is that of the file */
    struct nw_error error;

    FILE *stream;
    struct zip *archive;
    struct zip_file *member;  /* of `archive`; if it is not null, it replaces `stream` */
    uint64_t remaining_bytes; /* of the file or member */
    /* A column-major tensor is held whole, and `index` is that of its next element. */
    uint8_t *columns;
    uint64_t index[TENSOR_MAX_DIMENSIONS];
};

/* `name` selects a tensor of an archive, and may be null if there is only one. Close `reader` whatever this returns. */
[[nodiscard]] bool tensor_reader_open(struct tensor_reader *reader, const char *path, const char *name);
/* Reads the next `bytes` of `header.bytes`, which must be whole elements. */
[[nodiscard]] bool tensor_reader_read(struct tensor_reader *reader, uint8_t *data, uint64_t bytes);
void tensor_reader_close(struct tensor_reader *reader);

/* Whether `path` ends with `extension`, in any case. */
bool tensor_has_extension(const char *path, const char *extension);
