/* Tensors from and to files, a chunk at a time, so that a large one takes no memory of its own. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "testbench/output/output_directory.h"
#include "testbench/runtime/comparison.h"
#include "testbench/runtime/host_access.h"
#include "testbench/runtime/tensor_reader.h"
#include "testbench/session/run_files.h"

constexpr uint64_t CHUNK_ELEMENTS = 1 << 12;
constexpr uint64_t CHUNK_BYTES = CHUNK_ELEMENTS * sizeof(union element);
constexpr size_t MAX_NAME_LENGTH = 200;
constexpr size_t MAX_SAVED_FILES = 10000;

struct tensor_input {
    struct tensor_reader reader;
    struct nw_tensor_file file;
    enum dtype dtype; /* in memory */
    bool converts;    /* otherwise memory has the file's bytes */
    uint64_t count;   /* of elements of `dtype` */
    struct buffer_address address;
    uint8_t chunk[CHUNK_BYTES];
};

static bool fail_to_read(struct nw_runtime *runtime, const struct tensor_input *input)
{
    return fail_invalid(runtime, "cannot read %s: %s", input->file.path, input->reader.error.text);
}

static const char *get_type_name(const struct tensor_type *type)
{
    return type->dtype == DTYPE_COUNT ? "f64" : dtype_names[type->dtype];
}

static bool is_float_type(const struct tensor_type *type)
{
    return type->dtype == DTYPE_COUNT || dtype_is_float(type->dtype);
}

/* NumPy lacks types such as bf16, so their bits are commonly stored as unsigned integers of the same size. */
static bool holds_bits_of(const struct tensor_type *type, enum dtype dtype)
{
    return npy_select_type(dtype)->dtype != dtype && dtype_is_unsigned(type->dtype) &&
           type->bytes == dtype_get_bytes(dtype);
}

static bool apply_dtype_option(struct nw_runtime *runtime, struct nw_option option, enum dtype *dtype)
{
    if (!option.is_set)
        return true;
    if (!check_dtype(runtime, option.value))
        return false;
    *dtype = (enum dtype)nw_min((uint64_t)option.value, DTYPE_COUNT);
    return true;
}

static bool select_dtype(struct nw_runtime *runtime, struct tensor_input *input)
{
    const struct tensor_header *header = &input->reader.header;
    const struct tensor_type *type = header->type;
    const char *name = input->file.name;
    input->dtype = type ? type->dtype : DTYPE_U8;
    if (!apply_dtype_option(runtime, input->file.dtype, &input->dtype))
        return false;
    enum dtype dtype = input->dtype;
    if (type && dtype == DTYPE_COUNT)
        return fail_invalid(runtime, "%s has elements of f64, which no chip has; give the dtype to convert them to",
                            name);
    if (type && is_float_type(type) && !dtype_is_float(dtype))
        return fail_invalid(runtime, "%s has elements of %s, which are not converted to the integer type %s", name,
                            get_type_name(type), dtype_names[dtype]);
    input->converts = type && type->dtype != dtype && !holds_bits_of(type, dtype);
    input->count = input->converts ? header->bytes / type->bytes
                                   : (uint64_t)((nw_uint128)header->bytes * 8 / dtype_get_bits(dtype));
    return input->converts || header->bytes % dtype_get_bytes(dtype) == 0 ||
           fail_invalid(runtime, "%s has %" PRIu64 " bytes, which is not a whole number of %s", name, header->bytes,
                        dtype_names[dtype]);
}

/* The caller closes the reader, whatever this returns. */
static bool open_input(struct nw_runtime *runtime, struct tensor_input *input, nw_address address)
{
    const struct nw_tensor_file *file = &input->file;
    if (!tensor_reader_open(&input->reader, file->path, file->tensor))
        return fail_to_read(runtime, input);
    if (!select_dtype(runtime, input))
        return false;
    if (file->count.is_set && (uint64_t)file->count.value != input->count)
        return fail_invalid(runtime, "%s has %" PRIu64 " elements of %s, but count is %" PRId64, file->name,
                            input->count, dtype_names[input->dtype], file->count.value);
    if (!input->count)
        return fail_invalid(runtime, "%s has no elements", file->name);
    uint64_t count = nw_min(input->count, 4 * (uint64_t)NW_MAX_BUFFER_BYTES); /* so that its size cannot overflow */
    return decode_host_range(runtime, address, (int64_t)dtype_compute_size(input->dtype, count), &input->address);
}

static bool convert_chunk(struct nw_runtime *runtime, struct tensor_input *input, uint64_t first, uint64_t count)
{
    const struct tensor_type *type = input->reader.header.type;
    union element values[CHUNK_ELEMENTS], results[CHUNK_ELEMENTS];
    if (type->dtype == DTYPE_COUNT)
        memcpy(values, input->chunk, count * sizeof(double));
    else
        dtype_load(type->dtype, input->chunk, values, count);
    if (is_float_type(type)) {
        dtype_store(input->dtype, input->chunk, values, count);
        return true;
    }
    dtype_cast(input->dtype, results, type->dtype, values, count);
    for (uint64_t i = 0; i < count && !dtype_is_float(input->dtype); i++)
        if (results[i].integer != values[i].integer)
            return fail_invalid(runtime, "element %" PRIu64 " of %s is outside the range of %s", first + i,
                                input->file.name, dtype_names[input->dtype]);
    dtype_store(input->dtype, input->chunk, results, count);
    return true;
}

static uint64_t count_chunk_elements(const struct tensor_input *input, uint64_t first)
{
    return nw_min(input->converts ? CHUNK_ELEMENTS : CHUNK_BYTES * 8 / dtype_get_bits(input->dtype),
                  input->count - first);
}

/* Reads the chunk that starts at element `first`, and describes the matching range of GM in `access`. */
static bool read_chunk(struct nw_runtime *runtime, struct tensor_input *input, uint64_t first,
                       struct mem_access *access)
{
    uint64_t count = count_chunk_elements(input, first);
    access->address = get_physical_address(input->address) + dtype_compute_size(input->dtype, first);
    access->bytes = dtype_compute_size(input->dtype, count);
    if (!tensor_reader_read(&input->reader, input->chunk,
                            input->converts ? count * input->reader.header.element_bytes : access->bytes))
        return fail_to_read(runtime, input);
    return !input->converts || convert_chunk(runtime, input, first, count);
}

enum nw_status nw_load_tensor(struct nw_runtime *runtime, nw_site site, nw_address address, struct nw_tensor_file file)
{
    if (!begin_host_call(runtime, site, "fill_from"))
        return runtime->status;
    struct tensor_input input = {.file = file};
    struct mem_access access = {.kind = ACCESS_FILL, .data = input.chunk};
    if (open_input(runtime, &input, address) && !nw_runtime_is_dry_run(runtime))
        for (uint64_t first = 0; first < input.count; first += count_chunk_elements(&input, first))
            if (!read_chunk(runtime, &input, first, &access) || !apply_host_access(runtime, access))
                break;
    tensor_reader_close(&input.reader);
    return runtime->status;
}

/* Nothing in a raw file tells that it is truncated, so without a count it must reach the end of the buffer. */
static bool check_comparable(struct nw_runtime *runtime, const struct tensor_input *input)
{
    if (!input->reader.header.type && !input->file.dtype.is_set)
        return fail_invalid(runtime, "%s does not name the type of its elements, so dtype is required",
                            input->file.name);
    const struct buffer *buffer = input->address.buffer;
    uint64_t expected_count = (buffer->bytes - (uint64_t)input->address.offset) / dtype_get_bytes(input->dtype) *
                              (dtype_get_bytes(input->dtype) * 8 / dtype_get_bits(input->dtype));
    return !input->reader.is_raw || input->file.count.is_set || input->count == expected_count ||
           fail_invalid(runtime,
                        "%s has %" PRIu64 " elements of %s, but %s has %" PRIu64 " from that address on. Either the "
                        "file is truncated, or the option `count` must give the number of elements to compare",
                        input->file.name, input->count, dtype_names[input->dtype], buffer->name, expected_count);
}

static bool compare_input(struct nw_runtime *runtime, struct nw_comparison *comparison, struct tensor_input *input)
{
    uint8_t memory[CHUNK_BYTES];
    struct mem_access access = {.kind = ACCESS_PEEK, .data = memory};
    for (uint64_t first = 0, count; first < input->count && !nw_runtime_is_dry_run(runtime); first += count) {
        if (!read_chunk(runtime, input, first, &access) || !apply_host_access(runtime, access))
            return false;
        nw_compare_elements(comparison, first, memory, input->chunk, count = count_chunk_elements(input, first));
    }
    return true;
}

enum nw_status nw_compare_tensor(struct nw_runtime *runtime, nw_site site, nw_address address,
                                 struct nw_tensor_file file, double tolerance, bool *is_equal)
{
    *is_equal = false;
    struct nw_comparison comparison = {.dtype = DTYPE_U8, .tolerance = tolerance};
    if (nw_begin_comparison(runtime, site, "check_against", &comparison))
        return runtime->status;
    struct tensor_input input = {.file = file};
    bool is_open = open_input(runtime, &input, address);
    comparison.dtype = input.dtype;
    if (is_open && !runtime->status && check_comparable(runtime, &input) &&
        compare_input(runtime, &comparison, &input)) {
        *is_equal = !comparison.mismatch_count;
        nw_end_comparison(runtime, site, &comparison, address, input.count, file.name);
    }
    tensor_reader_close(&input.reader);
    return runtime->status;
}

static bool check_output_name(struct nw_runtime *runtime, const char *name)
{
    size_t length = strspn(name, NW_NAME_CHARACTERS ".-");
    if (!length || name[length] || length > MAX_NAME_LENGTH || name[0] == '.' || name[0] == '-')
        return fail_invalid(
            runtime, "save writes into the output directory, so it needs a plain name such as 'y.bin', not '%s'", name);
    if (tensor_has_extension(name, ".npz") || tensor_has_extension(name, ".safetensors"))
        return fail_invalid(runtime, "save writes raw bytes or a .npy file, not the format of '%s'", name);
    if (output_is_reserved_name(name))
        return fail_invalid(runtime, "npuwave writes %s itself; save under another name", name);
    return runtime->session.extra_files.count < MAX_SAVED_FILES ||
           fail_invalid(runtime, "a scenario may save at most %zu files", MAX_SAVED_FILES);
}

/* A range of GM, and the form that it has in a file. */
struct tensor_output {
    uint64_t address, count;
    enum dtype dtype, file_dtype;
    char *header;
    size_t header_bytes;
};

static bool describe_npy(struct nw_runtime *runtime, const struct nw_saved_tensor *saved, struct tensor_output *tensor)
{
    if (!check_range(runtime, "the number of dimensions", saved->dimension_count, 0, TENSOR_MAX_DIMENSIONS))
        return false;
    struct tensor_header header = {.type = npy_select_type(tensor->dtype),
                                   .dimension_count = (size_t)nw_max(saved->dimension_count, 1),
                                   .shape = {tensor->count}};
    double count = 1;
    for (int64_t i = 0; i < saved->dimension_count; i++) {
        if (!check_range(runtime, "shape", saved->shape[i], 1, (int64_t)tensor->count))
            return false;
        count *= (double)(header.shape[i] = (uint64_t)saved->shape[i]);
    }
    if (saved->dimension_count && count != (double)tensor->count)
        return fail_invalid(runtime, "shape has %.0f elements, but the range has %" PRIu64 " of %s", count,
                            tensor->count, dtype_names[tensor->dtype]);
    tensor->file_dtype = header.type->dtype;
    tensor->header = npy_format_header(&header, &tensor->header_bytes);
    return true;
}

static bool describe_output(struct nw_runtime *runtime, const struct nw_saved_tensor *saved,
                            struct tensor_output *tensor)
{
    bool is_npy = tensor_has_extension(saved->name, ".npy");
    if (!is_npy && (saved->dtype.is_set || saved->dimension_count))
        return fail_invalid(runtime, "dtype and shape need a name that ends with .npy, but got '%s'", saved->name);
    tensor->dtype = DTYPE_U8;
    if (!apply_dtype_option(runtime, saved->dtype, &tensor->dtype))
        return false;
    tensor->file_dtype = tensor->dtype;
    tensor->count = (uint64_t)saved->bytes * 8 / dtype_get_bits(tensor->dtype);
    if (saved->bytes % dtype_get_bytes(tensor->dtype))
        return fail_invalid(runtime, "bytes is %" PRId64 ", which is not a whole number of %s", saved->bytes,
                            dtype_names[tensor->dtype]);
    return !is_npy || describe_npy(runtime, saved, tensor);
}

static bool write_elements(struct nw_runtime *runtime, const struct tensor_output *tensor, FILE *stream)
{
    uint8_t chunk[CHUNK_BYTES], converted[CHUNK_BYTES];
    bool converts = tensor->dtype != tensor->file_dtype;
    for (uint64_t first = 0, count; first < tensor->count; first += count) {
        count = nw_min(CHUNK_ELEMENTS, tensor->count - first);
        struct mem_access access = {ACCESS_PEEK, tensor->address + dtype_compute_size(tensor->dtype, first),
                                    .bytes = dtype_compute_size(tensor->dtype, count), .data = chunk};
        if (!apply_host_access(runtime, access))
            return false;
        if (converts)
            dtype_convert(tensor->file_dtype, converted, tensor->dtype, chunk, count);
        if (!fwrite(converts ? converted : chunk, dtype_compute_size(tensor->file_dtype, count), 1, stream))
            return false;
    }
    return !fflush(stream);
}

static bool write_output(struct nw_runtime *runtime, const struct nw_output *output, const struct tensor_output *tensor)
{
    FILE *stream = fopen(output->temporary_path, "wbe");
    bool is_written = stream && (!tensor->header || fwrite(tensor->header, tensor->header_bytes, 1, stream)) &&
                      write_elements(runtime, tensor, stream);
    if (!is_written && !runtime->status) {
        nw_fail(&runtime->session.error, "cannot write %s: %s", output->path, strerror(errno));
        session_set_output_error(&runtime->session);
    }
    if (stream)
        fclose(stream);
    return is_written;
}

enum nw_status nw_save_tensor(struct nw_runtime *runtime, nw_site site, nw_address address,
                              const struct nw_saved_tensor *saved)
{
    struct session *session = &runtime->session;
    struct buffer_address decoded;
    struct tensor_output tensor = {};
    if (begin_host_call(runtime, site, "save") && check_range(runtime, "bytes", saved->bytes, 1, NW_MAX_BUFFER_BYTES) &&
        decode_host_range(runtime, address, saved->bytes, &decoded) && check_output_name(runtime, saved->name) &&
        describe_output(runtime, saved, &tensor) && !nw_runtime_is_dry_run(runtime) &&
        session->options->output_directory) {
        struct nw_output output = {};
        uint64_t file_bytes = tensor.header_bytes + dtype_compute_size(tensor.file_dtype, tensor.count);
        tensor.address = get_physical_address(decoded);
        if (outputs_open_extra_file(session, &output, saved->name, file_bytes) &&
            write_output(runtime, &output, &tensor)) {
            nw_push(&session->extra_files, output);
        } else {
            nw_output_discard(&output);
            end_run(runtime);
        }
    }
    free(tensor.header);
    return runtime->status;
}
