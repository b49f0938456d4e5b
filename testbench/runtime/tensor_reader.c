#include "testbench/runtime/tensor_reader.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zip.h>

constexpr uint64_t MAX_NPY_HEADER_BYTES = 1 << 16;
constexpr uint64_t MAX_INDEX_BYTES = 100'000'000; /* the limit of the safetensors format */
constexpr int INDEX_LENGTH_BYTES = 8;
constexpr size_t MAX_LISTED_NAMES = 6;

bool tensor_has_extension(const char *path, const char *extension)
{
    return strlen(path) >= strlen(extension) && !strcasecmp(path + strlen(path) - strlen(extension), extension);
}

static bool check_remaining_bytes(struct tensor_reader *reader, uint64_t bytes)
{
    return bytes <= reader->remaining_bytes ||
           nw_fail(&reader->error, "it is truncated: at least %" PRIu64 " bytes are missing",
                   bytes - reader->remaining_bytes);
}

static bool read_bytes(struct tensor_reader *reader, void *data, uint64_t bytes)
{
    if (!check_remaining_bytes(reader, bytes))
        return false;
    reader->remaining_bytes -= bytes;
    if (!reader->member)
        return fread(data, 1, bytes, reader->stream) == bytes ||
               nw_fail(&reader->error, "%s", feof(reader->stream) ? "it is truncated" : strerror(errno));
    /* Reading beyond the last byte makes libzip verify the checksum. */
    return (zip_fread(reader->member, data, bytes) == (zip_int64_t)bytes &&
            (reader->remaining_bytes || !zip_fread(reader->member, &(char){0}, 1))) ||
           nw_fail(&reader->error, "its archive is corrupt: %s", zip_file_strerror(reader->member));
}

/* Returns the value of `name` in `tensors`, or without a name the only value. */
static json_t *select_tensor(struct tensor_reader *reader, json_t *tensors, const char *name)
{
    size_t count = json_object_size(tensors), listed_count = 0;
    json_t *found = name         ? json_object_get(tensors, name)
                    : count == 1 ? json_object_iter_value(json_object_iter(tensors))
                                 : nullptr;
    if (found)
        return found;
    struct nw_suggestion suggestion = {.input = name ? name : ""};
    char names[MAX_LISTED_NAMES * 64] = "";
    const char *key;
    json_object_foreach (tensors, key, found) {
        nw_suggestion_add_candidate(&suggestion, key);
        if (listed_count++ < MAX_LISTED_NAMES)
            snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s'%.56s'", *names ? ", " : "", key);
    }
    const char *ellipsis = count > MAX_LISTED_NAMES ? ", ..." : "";
    if (!count)
        nw_fail(&reader->error, "it has no tensor; for a PyTorch checkpoint, convert it to safetensors");
    else if (name)
        nw_fail(&reader->error, "it has no tensor '%s', only %s%s%s", name, names, ellipsis, suggestion.hint);
    else
        nw_fail(&reader->error, "it has %zu tensors; select one with the option `tensor`: %s%s", count, names,
                ellipsis);
    return nullptr;
}

static bool open_npy(struct tensor_reader *reader)
{
    uint8_t preamble[NPY_MAGIC_BYTES + 2];
    uint32_t length = 0;
    if (!read_bytes(reader, preamble, sizeof(preamble)))
        return false;
    unsigned version = preamble[NPY_MAGIC_BYTES];
    if (memcmp(preamble, NPY_MAGIC, NPY_MAGIC_BYTES) != 0 || version < 1 || version > 3)
        return nw_fail(&reader->error, "it lacks the header of a .npy file of version 1 to 3");
    if (!read_bytes(reader, &length, version == 1 ? 2 : 4))
        return false;
    length = le32toh(length);
    if (length > MAX_NPY_HEADER_BYTES)
        return nw_fail(&reader->error, "its .npy header has over %" PRIu64 " bytes", MAX_NPY_HEADER_BYTES);
    char *text = nw_alloc(length + 1, 1);
    bool is_parsed = read_bytes(reader, text, length) && npy_parse_header(text, &reader->header, &reader->error);
    free(text);
    return is_parsed && check_remaining_bytes(reader, reader->header.bytes);
}

static bool open_npz(struct tensor_reader *reader, const char *path, const char *name)
{
    int code;
    reader->archive = zip_open(path, ZIP_RDONLY, &code);
    if (!reader->archive) {
        zip_error_t error;
        zip_error_init_with_code(&error, code);
        nw_fail(&reader->error, "its archive is truncated or corrupt: %s", zip_error_strerror(&error));
        zip_error_fini(&error);
        return false;
    }
    json_t *members = json_object();
    for (zip_int64_t i = 0; i < zip_get_num_entries(reader->archive, 0); i++) {
        const char *member = zip_get_name(reader->archive, (zip_uint64_t)i, 0);
        if (member && tensor_has_extension(member, ".npy"))
            json_object_setn_new(members, member, strlen(member) - strlen(".npy"), json_integer(i));
    }
    const json_t *selected = select_tensor(reader, members, name);
    zip_uint64_t index = (zip_uint64_t)json_integer_value(selected);
    json_decref(members);
    zip_stat_t status;
    if (nw_has_error(&reader->error))
        return false;
    if (zip_stat_index(reader->archive, index, 0, &status) ||
        !(reader->member = zip_fopen_index(reader->archive, index, 0)))
        return nw_fail(&reader->error, "its archive cannot be read: %s", zip_strerror(reader->archive));
    reader->remaining_bytes = status.size;
    return open_npy(reader);
}

static json_t *read_safetensors_index(struct tensor_reader *reader)
{
    uint64_t length;
    if (!read_bytes(reader, &length, sizeof(length)) || !check_remaining_bytes(reader, length = le64toh(length)))
        return nullptr;
    char *text = nw_alloc(length + 1, 1);
    json_error_t error;
    json_t *index = nullptr;
    if (read_bytes(reader, text, length) && !(index = json_loadb(text, length, JSON_REJECT_DUPLICATES, &error)))
        nw_fail(&reader->error, "its safetensors index is not valid JSON: %s", error.text);
    free(text);
    return index;
}

static bool open_safetensors(struct tensor_reader *reader, const char *name)
{
    json_t *index = read_safetensors_index(reader);
    if (!index)
        return false;
    json_object_del(index, "__metadata__");
    const json_t *entry = select_tensor(reader, index, name);
    uint64_t offset = 0;
    bool is_parsed = entry && safetensors_parse_entry(entry, &reader->header, &offset, &reader->error);
    json_decref(index);
    if (!is_parsed || !check_remaining_bytes(reader, offset + reader->header.bytes))
        return false;
    reader->remaining_bytes -= offset;
    return !fseeko(reader->stream, (off_t)offset, SEEK_CUR) || nw_fail(&reader->error, "%s", strerror(errno));
}

/* The format has no magic number: it starts with the length of a JSON object, and then that object. */
static bool is_safetensors(const uint8_t *start)
{
    uint64_t length;
    memcpy(&length, start, sizeof(length));
    const uint8_t *text = start + INDEX_LENGTH_BYTES;
    return le64toh(length) <= MAX_INDEX_BYTES && text[0] == '{' && (text[1] == '"' || isspace(text[1])) &&
           (isprint(text[2]) || isspace(text[2]) || !isascii(text[2])) && text[3];
}

bool tensor_reader_open(struct tensor_reader *reader, const char *path, const char *name)
{
    static const char *const extensions[] = {".npy", ".npy.gz", ".npz", ".safetensors"};
    *reader = (struct tensor_reader){.stream = fopen(path, "rbe")};
    struct stat status;
    if (!reader->stream || fstat(fileno(reader->stream), &status))
        return nw_fail(&reader->error, "%s", strerror(errno));
    reader->remaining_bytes = (uint64_t)status.st_size;
    uint8_t start[INDEX_LENGTH_BYTES + 4] = {};
    size_t start_bytes = fread(start, 1, sizeof(start), reader->stream);
    if (fseeko(reader->stream, 0, SEEK_SET))
        return nw_fail(&reader->error, "%s", strerror(errno));
    if (!memcmp(start, "PK\3\4", 4) || !memcmp(start, "PK\5\6", 4))
        return open_npz(reader, path, name);
    if (start_bytes == sizeof(start) && is_safetensors(start))
        return open_safetensors(reader, name);
    bool is_npy = !memcmp(start, NPY_MAGIC, NPY_MAGIC_BYTES);
    for (size_t i = 0; i < NW_LENGTH(extensions) && !is_npy; i++)
        if (tensor_has_extension(path, extensions[i]))
            return nw_fail(&reader->error,
                           "its name ends with %s, but it does not start like a .npy, .npz or "
                           "safetensors file",
                           extensions[i]);
    if (name)
        return nw_fail(&reader->error, "the option `tensor` needs a .npz or safetensors file");
    reader->is_raw = !is_npy;
    reader->header = (struct tensor_header){.bytes = reader->remaining_bytes, .element_bytes = 1};
    return reader->is_raw || open_npy(reader);
}

static bool read_transposed(struct tensor_reader *reader, uint8_t *data, uint64_t bytes)
{
    const struct tensor_header *header = &reader->header;
    if (!reader->columns && !read_bytes(reader, reader->columns = nw_alloc(header->bytes, 1), header->bytes))
        return false;
    for (uint8_t *element = data; element < data + bytes; element += header->element_bytes) {
        uint64_t position = 0;
        for (size_t axis = header->dimension_count; axis--;)
            position = position * header->shape[axis] + reader->index[axis];
        memcpy(element, reader->columns + position * header->element_bytes, header->element_bytes);
        for (size_t axis = header->dimension_count; axis--;) {
            if (++reader->index[axis] < header->shape[axis])
                break;
            reader->index[axis] = 0;
        }
    }
    return true;
}

static void swap_byte_order(uint8_t *data, uint64_t bytes, uint64_t element_bytes)
{
    for (uint8_t *element = data; element < data + bytes; element += element_bytes) {
        for (uint8_t *low = element, *high = element + element_bytes - 1; low < high; low++, high--) {
            uint8_t byte = *low;
            *low = *high;
            *high = byte;
        }
    }
}

bool tensor_reader_read(struct tensor_reader *reader, uint8_t *data, uint64_t bytes)
{
    if (!(reader->header.is_column_major ? read_transposed(reader, data, bytes) : read_bytes(reader, data, bytes)))
        return false;
    if (reader->header.is_big_endian)
        swap_byte_order(data, bytes, reader->header.element_bytes);
    return true;
}

void tensor_reader_close(struct tensor_reader *reader)
{
    if (reader->member)
        zip_fclose(reader->member);
    if (reader->archive)
        zip_discard(reader->archive);
    if (reader->stream)
        fclose(reader->stream);
    free(reader->columns);
}
