#include "testbench/runtime/tensor_header.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

constexpr int NPY_PREAMBLE_BYTES = NPY_MAGIC_BYTES + 4; /* of version 1 */
constexpr int NPY_ALIGNMENT = 64;

static const struct tensor_type types[] = {
    {"i1", "I8", 1, DTYPE_I8},           {"u1", "U8", 1, DTYPE_U8},          {"b1", "BOOL", 1, DTYPE_U8},
    {"i2", "I16", 2, DTYPE_I16},         {"u2", "U16", 2, DTYPE_U16},        {"i4", "I32", 4, DTYPE_I32},
    {"u4", "U32", 4, DTYPE_U32},         {"i8", "I64", 8, DTYPE_I64},        {"u8", "U64", 8, DTYPE_U64},
    {"f2", "F16", 2, DTYPE_F16},         {"f4", "F32", 4, DTYPE_F32},        {"f8", "F64", 8, DTYPE_COUNT},
    {nullptr, "BF16", 2, DTYPE_BF16},    {nullptr, "F8_E4M3", 1, DTYPE_FP8}, {nullptr, "F8_E5M2", 1, DTYPE_FP8_E5M2},
    {nullptr, "F8_E8M0", 1, DTYPE_E8M0},
};

static bool append_dimension(struct tensor_header *header, uint64_t size, struct nw_error *error)
{
    if (header->dimension_count == TENSOR_MAX_DIMENSIONS)
        return nw_fail(error, "its shape has over %d dimensions", TENSOR_MAX_DIMENSIONS);
    header->shape[header->dimension_count++] = size;
    return (!ckd_mul(&header->bytes, header->bytes, size) && header->bytes <= INT64_MAX) ||
           nw_fail(error, "its shape has over 2^63 bytes");
}

/* Returns the text of the value of `key` in a Python dictionary, or "" if it is absent. */
static const char *find_value(const char *dictionary, const char *key)
{
    const char *text = strstr(dictionary, key);
    return text ? text + strlen(key) + strspn(text + strlen(key), "'\": ") : "";
}

/* `descriptor` is a byte order and a type, such as <f4. The types of ml_dtypes are stored as V1, V2 and f1. */
static bool parse_npy_type(const char *descriptor, struct tensor_header *header, struct nw_error *error)
{
    if (*descriptor == '[')
        return nw_fail(error, "its elements are records; save one field as an array of its own");
    header->is_big_endian = *descriptor == '>';
    const char *start = descriptor + strspn(descriptor, "<>|=");
    char name[16];
    snprintf(name, sizeof(name), "%.*s", (int)strcspn(start, "'\""), start);
    for (const struct tensor_type *type = types; type < types + NW_LENGTH(types) && !header->type; type++)
        header->type = type->npy_name && !strcmp(name, type->npy_name) ? type : nullptr;
    bool is_opaque = !strcmp(name, "V1") || !strcmp(name, "V2") || !strcmp(name, "f1");
    header->element_bytes = header->type ? header->type->bytes : is_opaque ? (uint64_t)(name[1] - '0') : 0;
    return header->element_bytes ||
           nw_fail(error, "its elements have the type '%s', but must be integers or floats of at most 64 bits", name);
}

bool npy_parse_header(const char *text, struct tensor_header *header, struct nw_error *error)
{
    const char *descriptor = find_value(text, "descr"), *order = find_value(text, "fortran_order");
    const char *shape = find_value(text, "shape");
    *header = (struct tensor_header){.is_column_major = *order == 'T'};
    if (!*descriptor || (*order != 'T' && *order != 'F') || *shape != '(')
        return nw_fail(error, "its .npy header lacks one of descr, fortran_order and shape");
    if (!parse_npy_type(descriptor, header, error))
        return false;
    header->bytes = header->element_bytes;
    for (shape += 1 + strspn(shape + 1, " "); *shape >= '0' && *shape <= '9';) {
        char *end;
        if (!append_dimension(header, strtoull(shape, &end, 10), error))
            return false;
        shape = end + strspn(end, "L, "); /* Python 2 wrote long integers with the suffix L */
    }
    return *shape == ')' || nw_fail(error, "the shape in its .npy header is not a tuple of sizes");
}

char *npy_format_header(const struct tensor_header *header, size_t *bytes)
{
    char shape[TENSOR_MAX_DIMENSIONS * sizeof("18446744073709551615, ")] = "";
    for (size_t i = 0, length = 0; i < header->dimension_count; i++)
        length += (size_t)snprintf(shape + length, sizeof(shape) - length, "%" PRIu64 ", ", header->shape[i]);
    char *dictionary =
        nw_format("{'descr': '<%s', 'fortran_order': False, 'shape': (%s)}", header->type->npy_name, shape);
    *bytes = (NPY_PREAMBLE_BYTES + strlen(dictionary) + NPY_ALIGNMENT) / NPY_ALIGNMENT * NPY_ALIGNMENT;
    int length = (int)*bytes - NPY_PREAMBLE_BYTES;
    char *text = nw_format("%*s%-*s\n", NPY_PREAMBLE_BYTES, "", length - 1, dictionary);
    memcpy(text, NPY_MAGIC, NPY_MAGIC_BYTES);
    memcpy(text + NPY_MAGIC_BYTES, (uint8_t[]){1, 0, (uint8_t)length, (uint8_t)(length >> 8)}, 4);
    free(dictionary);
    return text;
}

const struct tensor_type *npy_select_type(enum dtype dtype)
{
    const struct tensor_type *wider = nullptr;
    for (const struct tensor_type *type = types; type->npy_name; type++) {
        if (type->dtype == dtype)
            return type;
        wider = type->dtype == (dtype_is_float(dtype) ? DTYPE_F32 : DTYPE_I8) ? type : wider;
    }
    return wider;
}

bool safetensors_parse_entry(const json_t *entry, struct tensor_header *header, uint64_t *offset,
                             struct nw_error *error)
{
    const char *name;
    json_t *shape, *size;
    json_int_t start, end;
    *header = (struct tensor_header){};
    if (json_unpack((json_t *)entry, "{s:s, s:o, s:[II!]}", "dtype", &name, "shape", &shape, "data_offsets", &start,
                    &end) ||
        !json_is_array(shape) || start < 0 || end < start)
        return nw_fail(error, "its safetensors index lacks a valid dtype, shape or data_offsets");
    for (const struct tensor_type *type = types; type < types + NW_LENGTH(types) && !header->type; type++)
        header->type = !strcmp(name, type->safetensors_name) ? type : nullptr;
    if (!header->type)
        return nw_fail(error, "its elements have the type '%.20s', which is not supported", name);
    header->bytes = header->element_bytes = header->type->bytes;
    size_t index;
    json_array_foreach (shape, index, size) {
        if (!json_is_integer(size) || json_integer_value(size) < 0)
            return nw_fail(error, "the shape in its safetensors index is not a list of sizes");
        if (!append_dimension(header, (uint64_t)json_integer_value(size), error))
            return false;
    }
    *offset = (uint64_t)start;
    return header->bytes == (uint64_t)(end - start) ||
           nw_fail(error, "its shape needs %" PRIu64 " bytes, but its data_offsets span %" PRIu64, header->bytes,
                   (uint64_t)(end - start));
}
