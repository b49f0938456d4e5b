/* Any trace is rejected, or each of its blocks either loads or is reported as corrupt.
 *
 * Checksums would reject nearly every mutation. So an input that does not start with the magic number is a list of
 * uncompressed blocks, each a kind (2 bytes), a count (1), a length (2) and its contents, which are compressed here. */
#include "traces/format/reader.h"

#include <string.h>

#include "testbench/fuzz/fuzz.h"

static void write_blocks(FILE *file, struct byte_source source)
{
    fwrite(TRACE_MAGIC, TRACE_MAGIC_BYTES, 1, file);
    fwrite((uint8_t[4]){TRACE_VERSION}, 4, 1, file);
    while (source.end - source.cursor >= 5) {
        struct block_header header = {.kind = (uint32_t)get_fixed(&source, 2)};
        header.count = get_byte(&source);
        header.raw_bytes = (uint32_t)get_fixed(&source, 2);
        header.raw_bytes = nw_min(header.raw_bytes, (uint32_t)(source.end - source.cursor));
        require_true(block_write_bytes(file, header, source.cursor));
        source.cursor += header.raw_bytes;
    }
}

static void load_all_blocks(struct trace *trace)
{
    NW_EACH (block, &trace->blocks) {
        uint64_t *rows = trace_load_block(trace, block);
        require_true(rows || nw_has_error(&trace->corruption));
        if (rows) {
            trace_find_buffer(trace, rows[0], rows[1]);
            require_true(trace_get_location(trace, rows[1]).file != nullptr);
        }
        free(rows);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    struct memory_file input = open_memory_file();
    if (count && bytes[0] == (uint8_t)TRACE_MAGIC[0])
        fwrite(bytes, 1, count, input.file);
    else
        write_blocks(input.file, (struct byte_source){.cursor = bytes, .end = bytes + count});
    fflush(input.file);

    struct nw_error error = {};
    struct trace *trace = trace_open(input.path, &error);
    require_true(!trace == nw_has_error(&error));
    if (trace) {
        load_all_blocks(trace);
        trace_close(trace);
    }
    fclose(input.file);
    return 0;
}
