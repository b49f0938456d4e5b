#include "traces/format/reader.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_bytes_at(const struct trace *trace, void *buffer, size_t bytes, off_t offset)
{
    return pread(trace->file, buffer, bytes, offset) == (ssize_t)bytes;
}

static void record_corruption(struct trace *trace, off_t from, off_t to)
{
    nw_fail(&trace->corruption, "%s is corrupt at the block that starts at byte %jd", trace->path, (intmax_t)from);
    trace->corrupt_bytes += (uint64_t)(to - from);
}

static off_t get_block_end(const struct trace_block *block)
{
    return block->offset + BLOCK_HEADER_BYTES + block->header.compressed_bytes;
}

static uint8_t *inflate_block(const struct trace *trace, const struct trace_block *block)
{
    const struct block_header *header = &block->header;
    uint8_t *compressed = nw_resize(nullptr, header->compressed_bytes + 1, 1),
            *raw = nw_resize(nullptr, header->raw_bytes + 1, 1);
    bool valid = read_bytes_at(trace, compressed, header->compressed_bytes, block->offset + BLOCK_HEADER_BYTES) &&
                 block_inflate(header, compressed, raw);
    free(compressed);
    if (valid)
        return raw;
    free(raw);
    return nullptr;
}

static bool add_name(struct trace *trace, struct byte_source *source)
{
    uint64_t table = get_varint(source), value = get_varint(source);
    const char *text = (const char *)source->cursor;
    while (get_byte(source))
        ;
    if (source->overrun)
        return false;
    if (table >= TRACE_TABLES) /* a table of a later release */
        return true;

    text = nw_arena_copy_string(&trace->arena, text);
    nw_push(&trace->tables[table], (struct trace_name){text, value});
    if (table == TABLE_CLOCK) {
        if (value < NW_MIN_CLOCK_HZ || value > NW_MAX_CLOCK_HZ)
            return false;
        nw_push(&trace->clocks, nw_make_clock(text, value));
    }
    return (table != TABLE_INPUT && table != TABLE_OUTPUT) || value < trace->tables[TABLE_MODULE].count;
}

static bool add_names(struct trace *trace, const struct trace_block *block)
{
    uint8_t *raw = inflate_block(trace, block);
    if (!raw)
        return false;
    struct byte_source source = {.cursor = raw, .end = raw + block->header.raw_bytes};
    bool valid = true;
    for (uint32_t i = 0; valid && i < block->header.count; i++)
        valid = add_name(trace, &source);
    free(raw);
    return valid;
}

static bool check_preamble(const struct trace *trace, struct nw_error *error)
{
    uint8_t bytes[TRACE_PREAMBLE_BYTES];
    if (!read_bytes_at(trace, bytes, sizeof(bytes), 0) || memcmp(bytes, TRACE_MAGIC, TRACE_MAGIC_BYTES) != 0)
        return nw_fail(error, "%s is not an npuwave trace", trace->path);
    uint64_t version =
        get_fixed(&(struct byte_source){.cursor = bytes + TRACE_MAGIC_BYTES, .end = bytes + sizeof(bytes)}, 4);
    if (version > TRACE_VERSION)
        return nw_fail(error,
                       "%s has trace format version %" PRIu64 ", but the maximum supported is %d: use a newer npuwave",
                       trace->path, version, TRACE_VERSION);
    return version || nw_fail(error, "%s is corrupt: its format version is 0", trace->path);
}

/* Returns the first offset at or after `from` that holds a valid header, or `size`. */
static off_t find_header(const struct trace *trace, off_t from, off_t size)
{
    uint8_t bytes[4096];
    for (ssize_t count; (count = pread(trace->file, bytes, sizeof(bytes), from)) >= BLOCK_HEADER_BYTES;)
        for (const uint8_t *cursor = bytes; cursor + BLOCK_HEADER_BYTES <= bytes + count; cursor++, from++)
            if (block_parse_header(cursor, &(struct block_header){}))
                return from;
    return size;
}

static void index_blocks(struct trace *trace, off_t size)
{
    trace->truncated = true;
    uint8_t bytes[BLOCK_HEADER_BYTES];
    for (off_t cursor = TRACE_PREAMBLE_BYTES; trace->truncated && read_bytes_at(trace, bytes, sizeof(bytes), cursor);) {
        struct trace_block block = {.offset = cursor};
        if (!block_parse_header(bytes, &block.header)) {
            cursor = find_header(trace, cursor + 1, size);
            record_corruption(trace, block.offset, cursor);
            continue;
        }
        cursor = get_block_end(&block);
        if (cursor > size)
            break;
        /* Names are indexed by their order, so those after a corrupt range are unusable. */
        if (block.header.kind == TRACE_NAMES && !trace->corrupt_bytes && !add_names(trace, &block))
            record_corruption(trace, block.offset, cursor);
        if (block.header.kind < TRACE_RECORD_KINDS)
            nw_push(&trace->blocks, block);
        if (block.header.kind != TRACE_SIGNAL) /* a pulse may outlast the run */
            trace->end = nw_max(trace->end, block.header.span.latest);
        trace->truncated = block.header.kind != TRACE_END;
    }
}

/* Compares an address, given as the `base` of `key`, with the range of the buffer `element`. */
static int compare_address_to_buffer(const void *key, const void *element)
{
    const struct trace_buffer *byte = key, *buffer = element;
    if (byte->space != buffer->space)
        return byte->space < buffer->space ? -1 : 1;
    return byte->base < buffer->base ? -1 : byte->base - buffer->base >= buffer->bytes;
}

static int compare_buffer_bases(const void *left, const void *right)
{
    const struct trace_buffer *a = left, *b = right;
    return a->space != b->space ? compare_address_to_buffer(a, b) : (a->base > b->base) - (a->base < b->base);
}

static void index_buffers(struct trace *trace)
{
    for (uint64_t space = 0; space < trace->tables[TABLE_SPACE].count; space++) {
        for (size_t i = 0; i < trace->tables[TABLE_BUFFER].count; i++) {
            struct trace_name name = trace_get_name(trace, TABLE_BUFFER, i),
                              extent = trace_get_name(trace, TABLE_EXTENT, i);
            if (!strcmp(extent.text, trace_get_text(trace, TABLE_SPACE, space)))
                nw_push(&trace->buffers, (struct trace_buffer){name.text, space, name.value, extent.value});
        }
    }
    if (trace->buffers.count)
        qsort(trace->buffers.at, trace->buffers.count, sizeof(*trace->buffers.at), compare_buffer_bases);
}

static bool check_names(const struct trace *trace, struct nw_error *error)
{
    return trace->tables[TABLE_STAGE].count ||
           nw_fail(error, "%s is %s in its first block, which holds the name tables", trace->path,
                   trace->corrupt_bytes ? "corrupt" : "truncated");
}

struct trace *trace_open(const char *path, struct nw_error *error)
{
    struct trace *trace = nw_alloc(1, sizeof(*trace));
    trace->path = nw_arena_copy_string(&trace->arena, path);
    trace->file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (trace->file < 0 || fstat(trace->file, &status) != 0) {
        nw_fail(error, "cannot read %s: %s", path, strerror(errno));
    } else if (check_preamble(trace, error)) {
        index_blocks(trace, status.st_size);
        index_buffers(trace);
        if (check_names(trace, error))
            return trace;
    }
    trace_close(trace);
    return nullptr;
}

void trace_close(struct trace *trace)
{
    if (trace->file >= 0)
        close(trace->file);
    for (enum trace_table table = 0; table < TRACE_TABLES; table++)
        free(trace->tables[table].at);
    free(trace->clocks.at);
    free(trace->buffers.at);
    free(trace->blocks.at);
    nw_arena_release(&trace->arena);
    free(trace);
}

static bool parse_rows(const struct trace *trace, const struct trace_block *block, uint64_t *rows)
{
    const struct block_header *header = &block->header;
    uint8_t *raw = inflate_block(trace, block);
    bool valid =
        raw && block_parse_records(header, raw, (struct block_clocks){trace->clocks.at, trace->clocks.count}, rows);
    free(raw);
    size_t words = trace_get_shape(header->kind).word_count;
    size_t sources = trace->tables[header->kind == TRACE_HOP ? TABLE_INPUT : TABLE_MODULE].count;
    for (size_t i = 0; valid && i < header->count; i++)
        valid = rows[i * words] < sources;
    return valid;
}

uint64_t *trace_load_block(struct trace *trace, struct trace_block *block)
{
    if (block->corrupt)
        return nullptr;
    uint64_t *rows =
        nw_resize(nullptr, block->header.count * trace_get_shape(block->header.kind).word_count, sizeof(*rows));
    if (parse_rows(trace, block, rows))
        return rows;
    free(rows);
    block->corrupt = true;
    record_corruption(trace, block->offset, get_block_end(block));
    return nullptr;
}

struct trace_name trace_get_name(const struct trace *trace, enum trace_table table, uint64_t index)
{
    return index < trace->tables[table].count ? trace->tables[table].at[index] : (struct trace_name){"", 0};
}

const struct trace_buffer *trace_find_buffer(const struct trace *trace, uint64_t space, uint64_t address)
{
    struct trace_buffer byte = {.space = space, .base = address};
    return trace->buffers.count
               ? bsearch(&byte, trace->buffers.at, trace->buffers.count, sizeof(byte), compare_address_to_buffer)
               : nullptr;
}

struct nw_location trace_get_location(const struct trace *trace, uint64_t site)
{
    return (struct nw_location){trace_get_text(trace, TABLE_FILE, (site >> TRACE_LINE_BITS) - 1),
                                (int)(site % (1 << TRACE_LINE_BITS))};
}

struct trace_limits trace_get_limits(const struct trace *trace)
{
    struct trace_name first = trace_get_name(trace, TABLE_LIMIT, 0);
    return (struct trace_limits){first.value, trace_get_name(trace, TABLE_LIMIT, 1).value,
                                 *first.text ? first.text : nullptr};
}

bool trace_is_in_scope(const char *glob, const char *path)
{
    char *scope = nw_format("%s", path);
    bool matched = fnmatch(glob, scope, FNM_EXTMATCH) == 0;
    for (char *dot; !matched && (dot = strrchr(scope, '.'));) {
        *dot = '\0';
        matched = fnmatch(glob, scope, FNM_EXTMATCH) == 0;
    }
    free(scope);
    return matched;
}

int trace_get_core_length(const char *path)
{
    const char *dot = strrchr(path, '.');
    return (int)(dot ? (size_t)(dot - path) : strlen(path));
}

bool trace_is_same_core(const struct trace *trace, uint64_t module, uint64_t other)
{
    const char *a = trace_get_text(trace, TABLE_MODULE, module), *b = trace_get_text(trace, TABLE_MODULE, other);
    int length = trace_get_core_length(a);
    return length == trace_get_core_length(b) && !strncmp(a, b, (size_t)length);
}

struct trace_substring trace_parse_core_kind(const char *path)
{
    const char *end = path + trace_get_core_length(path), *start = end;
    while (start > path && start[-1] != '.')
        start--;
    while (end > start + 1 && isdigit((unsigned char)end[-1]))
        end--;
    return (struct trace_substring){start, (int)(end - start)};
}

struct trace_substring trace_get_core_kind(const struct trace *trace, uint64_t module)
{
    NW_EACH (kind, &trace->tables[TABLE_CORE_KIND])
        if (trace_is_same_core(trace, kind->value, module))
            return (struct trace_substring){kind->text, (int)strlen(kind->text)};
    return trace_parse_core_kind(trace_get_text(trace, TABLE_MODULE, module));
}
