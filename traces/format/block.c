/* Records are grouped by source and stored by column, as deltas: most columns are then runs of one
 * byte. A time is a count of clock edges since the previous time, which saves the 9 bits that
 * picoseconds would add. The remainder has no repeated strings, so deflate only run-length encodes
 * it, with a Huffman table for each column. */
#include "traces/format/block.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

constexpr int CHECKED_HEADER_BYTES = BLOCK_HEADER_BYTES - 4;
constexpr int PICOSECONDS = 0;

/* Clock arithmetic could overflow from this time on, so such times are stored in picoseconds. */
constexpr nw_time MAX_CYCLE_CODED_TIME = UINT64_C(1) << 62;

struct compressor {
    z_stream stream;
    uint8_t *compressed;
    size_t capacity;
};

static bool compressor_begin(struct compressor *compressor, int strategy)
{
    *compressor = (struct compressor){};
    errno = ENOMEM;
    return deflateInit2(&compressor->stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS, 8, strategy) == Z_OK;
}

static void compress_bytes(struct compressor *compressor, const uint8_t *bytes, size_t count, int flush)
{
    z_stream *stream = &compressor->stream;
    stream->next_in = bytes;
    stream->avail_in = (uInt)count;
    do {
        if (!stream->avail_out) {
            compressor->capacity = 2 * compressor->capacity + (1 << 16);
            compressor->compressed = nw_resize(compressor->compressed, compressor->capacity, 1);
            stream->next_out = compressor->compressed + stream->total_out;
            stream->avail_out = (uInt)(compressor->capacity - stream->total_out);
        }
        deflate(stream, flush);
    } while (!stream->avail_out);
}

static bool compressor_finish(struct compressor *compressor, FILE *file, struct block_header header)
{
    compress_bytes(compressor, nullptr, 0, Z_FINISH);
    size_t compressed_bytes = compressor->stream.total_out;
    uint8_t bytes[BLOCK_HEADER_BYTES], *cursor = bytes;
    cursor = put_fixed(cursor, header.kind, 4);
    cursor = put_fixed(cursor, header.count, 4);
    cursor = put_fixed(cursor, compressor->stream.total_in, 4);
    cursor = put_fixed(cursor, compressed_bytes, 4);
    cursor = put_fixed(cursor, header.span.earliest, 8);
    cursor = put_fixed(cursor, header.span.latest, 8);
    put_fixed(cursor, crc32(0, bytes, CHECKED_HEADER_BYTES), 4);
    deflateEnd(&compressor->stream);
    bool written = fwrite(bytes, sizeof(bytes), 1, file) && fwrite(compressor->compressed, compressed_bytes, 1, file);
    free(compressor->compressed);
    return written;
}

bool block_write_bytes(FILE *file, struct block_header header, const uint8_t *bytes)
{
    struct compressor compressor;
    if (!compressor_begin(&compressor, Z_DEFAULT_STRATEGY))
        return false;
    compress_bytes(&compressor, bytes, header.raw_bytes, Z_NO_FLUSH);
    return compressor_finish(&compressor, file, header);
}

/* Sorts pointers to `rows` by source with a stable counting sort. The caller frees the result. */
static const uint64_t **sort_by_source(const uint64_t *rows, size_t count, size_t words)
{
    size_t sources = 0;
    for (size_t i = 0; i < count; i++)
        sources = nw_max(sources, rows[i * words] + 1);
    uint32_t *next = nw_alloc(sources + 1, sizeof(*next));
    for (size_t i = 0; i < count; i++)
        next[rows[i * words] + 1]++;
    for (size_t source = 1; source < sources; source++)
        next[source] += next[source - 1];
    const uint64_t **sorted = nw_alloc(count, sizeof(*sorted));
    for (size_t i = 0; i < count; i++)
        sorted[next[rows[i * words]]++] = &rows[i * words];
    free(next);
    return sorted;
}

static bool is_clock_edge(const struct nw_clock *clock, nw_time time)
{
    return nw_cycle_to_time(clock, nw_time_to_cycle(clock, time)) == time;
}

/* Returns 1 + the index of a clock with an edge at `time`, trying `preferred_unit` first, or PICOSECONDS. */
static size_t find_time_unit(struct block_clocks clocks, size_t preferred_unit, nw_time time)
{
    if (preferred_unit != PICOSECONDS && is_clock_edge(&clocks.at[preferred_unit - 1], time))
        return preferred_unit;
    for (size_t i = 0; i < clocks.count; i++)
        if (is_clock_edge(&clocks.at[i], time))
            return i + 1;
    return PICOSECONDS;
}

static uint64_t convert_to_unit(struct block_clocks clocks, size_t unit, nw_time time)
{
    return unit == PICOSECONDS ? time : nw_time_to_cycle(&clocks.at[unit - 1], time);
}

/* A column of the block, before it is deflated. */
struct column {
    uint8_t *start, *end;
};

static void put_row(struct column *column, struct trace_shape shape, const uint64_t *row, const uint64_t *previous,
                    size_t *units, struct block_clocks clocks)
{
    size_t word = 0;
    for (; word < shape.number_count; word++, column++)
        column->end = put_delta(column->end, row[word] - previous[word]);
    for (nw_time base = previous[word]; word < shape.word_count; base = row[word++], column += 2) {
        nw_time time = row[word];
        size_t unit = units[word] =
            (time | base) < MAX_CYCLE_CODED_TIME ? find_time_unit(clocks, units[word], time) : PICOSECONDS;
        column[0].end = put_varint(column[0].end, unit);
        column[1].end =
            put_delta(column[1].end, convert_to_unit(clocks, unit, time) - convert_to_unit(clocks, unit, base));
    }
}

bool block_write_records(FILE *file, enum trace_kind kind, const uint64_t *rows, uint32_t count,
                         struct block_clocks clocks)
{
    struct compressor compressor;
    if (!compressor_begin(&compressor, Z_RLE))
        return false;
    struct trace_shape shape = trace_get_shape(kind);
    size_t times = shape.word_count - shape.number_count, column_count = shape.word_count + times;
    size_t column_capacity =
        (size_t)count * MAX_VARINT_BYTES + NW_CACHE_LINE; /* the padding puts columns in different cache sets */
    uint8_t *bytes = nw_resize(nullptr, column_count, column_capacity);
    struct column *columns = nw_alloc(column_count, sizeof(*columns));
    for (size_t i = 0; i < column_count; i++)
        columns[i].start = columns[i].end = bytes + i * column_capacity;

    struct block_header header = {.kind = kind, .count = count, .span.earliest = NW_NEVER};
    const uint64_t **sorted = sort_by_source(rows, count, shape.word_count);
    uint64_t *zeros = nw_alloc(shape.word_count, sizeof(*zeros));
    size_t *units = nw_alloc(shape.word_count, sizeof(*units));
    for (size_t i = 0; i < count; i++) {
        put_row(columns, shape, sorted[i], i ? sorted[i - 1] : zeros, units, clocks);
        struct trace_span span = trace_compute_span(shape, sorted[i]);
        header.span.earliest = nw_min(header.span.earliest, span.earliest);
        header.span.latest = nw_max(header.span.latest, span.latest);
    }

    compress_bytes(&compressor, (uint8_t[]){(uint8_t)shape.number_count, (uint8_t)times}, 2, Z_NO_FLUSH);
    for (size_t i = 0; i < column_count; i++)
        compress_bytes(&compressor, columns[i].start, (size_t)(columns[i].end - columns[i].start), Z_BLOCK);
    free(units);
    free(zeros);
    free(sorted);
    free(columns);
    free(bytes);
    return compressor_finish(&compressor, file, header);
}

bool block_parse_header(const uint8_t bytes[BLOCK_HEADER_BYTES], struct block_header *header)
{
    struct byte_source source = {.cursor = bytes, .end = bytes + BLOCK_HEADER_BYTES};
    header->kind = (uint32_t)get_fixed(&source, 4);
    header->count = (uint32_t)get_fixed(&source, 4);
    header->raw_bytes = (uint32_t)get_fixed(&source, 4);
    header->compressed_bytes = (uint32_t)get_fixed(&source, 4);
    header->span.earliest = get_fixed(&source, 8);
    header->span.latest = get_fixed(&source, 8);
    return get_fixed(&source, 4) == crc32(0, bytes, CHECKED_HEADER_BYTES) && header->raw_bytes <= BLOCK_MAX_BYTES &&
           header->compressed_bytes <= BLOCK_MAX_BYTES &&
           (header->kind >= TRACE_RECORD_KINDS || (header->count && header->count <= TRACE_MAX_RECORDS));
}

bool block_inflate(const struct block_header *header, const uint8_t *compressed, uint8_t *raw)
{
    uLongf raw_bytes = header->raw_bytes;
    return uncompress(raw, &raw_bytes, compressed, header->compressed_bytes) == Z_OK && raw_bytes == header->raw_bytes;
}

static void skip_column(struct byte_source *source, size_t count)
{
    while (count--)
        get_varint(source);
}

/* `cell` points to the column's word in the first row. */
static bool get_times(struct byte_source *source, uint64_t *cell, size_t count, size_t words, bool is_first_time,
                      struct block_clocks clocks)
{
    struct byte_source units = *source;
    skip_column(source, count);
    for (nw_time previous = 0; count--; previous = *cell, cell += words) {
        uint64_t unit = get_varint(&units);
        if (unit > clocks.count)
            return false;
        uint64_t value = convert_to_unit(clocks, unit, is_first_time ? previous : cell[-1]) + get_delta(source);
        *cell = unit == PICOSECONDS ? value : nw_cycle_to_time(&clocks.at[unit - 1], value);
    }
    return true;
}

bool block_parse_records(const struct block_header *header, const uint8_t *raw, struct block_clocks clocks,
                         uint64_t *rows)
{
    struct trace_shape shape = trace_get_shape(header->kind);
    struct byte_source source = {.cursor = raw, .end = raw + header->raw_bytes};
    size_t numbers = get_byte(&source), times = get_byte(&source);
    if (!numbers || times < shape.word_count - shape.number_count)
        return false;

    for (size_t word = 0; word < shape.number_count; word++)
        for (uint64_t i = 0, value = 0; i < header->count; i++)
            rows[i * shape.word_count + word] = value += word < numbers ? get_delta(&source) : 0;
    skip_column(&source, (nw_max(numbers, shape.number_count) - shape.number_count) *
                             header->count); /* columns of a later release */
    for (size_t word = shape.number_count; word < shape.word_count; word++)
        if (!get_times(&source, rows + word, header->count, shape.word_count, word == shape.number_count, clocks))
            return false;
    return !source.overrun;
}
