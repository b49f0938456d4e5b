/* The headers of tensor files: that of NumPy's .npy, and the JSON index of safetensors. */
#pragma once

#include <jansson.h>

#include "model/base/error.h"
#include "model/protocol/dtype.h"

#define NPY_MAGIC "\x93NUMPY"

constexpr int NPY_MAGIC_BYTES = sizeof(NPY_MAGIC) - 1;
constexpr int TENSOR_MAX_DIMENSIONS = 32;

/* An element type that files have. */
struct tensor_type {
    const char *npy_name, *safetensors_name; /* null if that format lacks it */
    unsigned bytes;
    enum dtype dtype; /* DTYPE_COUNT for f64, which no chip has */
};

struct tensor_header {
    const struct tensor_type *type; /* null for elements of no known type, such as raw bytes */
    uint64_t bytes, element_bytes;
    bool is_big_endian, is_column_major;
    size_t dimension_count;
    uint64_t shape[TENSOR_MAX_DIMENSIONS];
};

/* `text` is the Python dictionary that follows the magic number, the version and the length. */
[[nodiscard]] bool npy_parse_header(const char *text, struct tensor_header *header, struct nw_error *error);
/* Returns all that precedes the elements of a row-major .npy file, which the caller frees. */
char *npy_format_header(const struct tensor_header *header, size_t *bytes);
/* Returns the type that holds every value of `dtype` in a .npy file. */
const struct tensor_type *npy_select_type(enum dtype dtype);

/* `entry` is a value of the index. `offset` is that of its first byte, from the end of the index. */
[[nodiscard]] bool safetensors_parse_entry(const json_t *entry, struct tensor_header *header, uint64_t *offset,
                                           struct nw_error *error);
