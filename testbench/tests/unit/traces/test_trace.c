/* The file format: the reader returns exactly what the writer recorded. */
#include <stdlib.h>
#include <unistd.h>

#include "testbench/tests/support/rig.h"
#include "testbench/tests/support/script.h"
#include "traces/format/scan.h"
#include "traces/record/writer.h"

struct source {
    struct nw_module base;
    struct nw_probe finished;
};

static nw_cycle source_step(struct nw_module *, nw_cycle)
{
    return NW_NEVER;
}

static const struct nw_class source_class = {
    .name = "source",
    .size = sizeof(struct source),
    .step = source_step,
    .probes = NW_PROBES(NW_PROBE(struct source, finished, txn)),
};

constexpr int BLOCK_COUNT = 20;
constexpr int TXN_COUNT = BLOCK_COUNT * TRACE_MAX_RECORDS;
constexpr int TXN_INTERVAL = 1000;

/* One in a thousand began long before it ended, so that every block overlaps the first. */
static struct mem_txn make_txn(const struct nw_clock *clock, uint64_t id)
{
    uint64_t seed = id;
    struct mem_txn txn = {.id = id, .address = nw_random(&seed), .bytes = (uint16_t)(1 + id % MEM_LINE)};
    nw_time time = (UINT64_C(1) << 40) + (id % 1000 ? id * TXN_INTERVAL : id);
    for (size_t stage = 0; stage < STAGE_COUNT; stage++) {
        time += nw_random(&seed) % 9000;
        txn.entered[stage] = time =
            nw_random(&seed) % 4 ? nw_cycle_to_time(clock, nw_time_to_cycle(clock, time)) : time;
    }
    txn.ended = nw_max(time, (UINT64_C(1) << 40) + id * TXN_INTERVAL);
    return txn;
}

static const char *write_trace(uint64_t txn_count)
{
    struct nw_netlist *netlist = nw_netlist_new();
    nw_add(netlist, &source_class, "even", nw_clock(netlist, "core", "1.65GHz"), "");
    nw_add(netlist, &source_class, "odd", nw_clock(netlist, "fabric", "2.1GHz"), "");
    struct nw_sim *sim = rig_build(netlist);
    struct nw_loop *loop = nw_loop_new();
    struct nw_error error = {};
    const char *path = script_write_file("trace.nwt", "");
    struct nw_output output = {.path = (char *)path, .temporary_path = (char *)path};
    struct trace_writer *writer =
        trace_writer_open(sim, loop, &output, &(struct trace_options){.metadata = "{}"}, &error);
    struct nw_module *sources[] = {nw_sim_find(sim, "even"), nw_sim_find(sim, "odd")};
    for (uint64_t id = 0; id < txn_count; id++) {
        struct mem_txn txn = make_txn(&sim->clocks.at[id % 2], id);
        nw_fire_probe(sources[id % 2], &NW_SELF(sources[id % 2], struct source)->finished, &txn);
    }
    CU_ASSERT(trace_writer_close(writer, 0, &error));
    nw_loop_free(loop);
    nw_sim_free(sim);
    return path;
}

struct scan_result {
    const struct trace *trace;
    uint64_t count, id_sum, mismatch_count;
    nw_time latest_start;
};

static void verify_txn(void *context, const void *row)
{
    struct scan_result *result = context;
    const struct trace_txn *actual = row;
    struct mem_txn expected = make_txn(&result->trace->clocks.at[actual->id % 2], actual->id);
    result->mismatch_count +=
        actual->address != expected.address || actual->bytes != expected.bytes || actual->ended != expected.ended ||
        memcmp(actual->entered, expected.entered, sizeof(expected.entered)) != 0 ||
        strcmp(trace_get_text(result->trace, TABLE_MODULE, actual->module), actual->id % 2 ? "odd" : "even") != 0 ||
        actual->entered[0] < result->latest_start;
    result->latest_start = actual->entered[0];
    result->count++;
    result->id_sum += actual->id;
}

static struct scan_result verify_span(struct trace *trace, struct trace_span span)
{
    struct scan_result result = {.trace = trace};
    trace_scan_records(trace, &(struct trace_scan){.kinds[TRACE_TXN] = {verify_txn, span}, .context = &result});
    EXPECT_EQUAL(result.mismatch_count, 0);
    return result;
}

static const struct trace_span all_time = {0, NW_NEVER};

static struct trace *open_trace(const char *path)
{
    struct trace *trace = trace_open(path, &(struct nw_error){});
    CU_ASSERT_PTR_NOT_NULL_FATAL(trace);
    return trace;
}

static void flip_byte(const char *path, off_t offset)
{
    FILE *file = fopen(path, "r+e");
    if (!file)
        abort();
    fseeko(file, offset, SEEK_SET);
    int byte = getc(file);
    fseeko(file, offset, SEEK_SET);
    putc(byte ^ 0x10, file);
    fclose(file);
}

static void scan_returns_exact_records_in_start_order(void)
{
    struct trace *trace = open_trace(write_trace(TXN_COUNT));
    struct scan_result full_scan = verify_span(trace, all_time);
    EXPECT_EQUAL(full_scan.count, TXN_COUNT);
    EXPECT_EQUAL(full_scan.id_sum, (uint64_t)TXN_COUNT * (TXN_COUNT - 1) / 2);
    CU_ASSERT(!trace->truncated && !trace->corrupt_bytes);

    struct trace_span window = {trace->end - 50000000, trace->end - 40000000};
    uint64_t id_sum = 0;
    for (uint64_t id = 0; id < TXN_COUNT; id++) {
        struct mem_txn txn = make_txn(&trace->clocks.at[id % 2], id);
        id_sum += txn.entered[0] <= window.latest && txn.ended >= window.earliest ? id : 0;
    }
    EXPECT_EQUAL(verify_span(trace, window).id_sum, id_sum);
    trace_close(trace);
}

static void scan_reads_only_blocks_in_window(void)
{
    const char *path = write_trace((uint64_t)2 * TRACE_MAX_RECORDS);
    struct trace *trace = open_trace(path);
    flip_byte(path, trace->blocks.at[0].offset + BLOCK_HEADER_BYTES + 100);
    CU_ASSERT(verify_span(trace, (struct trace_span){trace->end - 100000, trace->end}).count > 0);
    EXPECT_EQUAL(trace->corrupt_bytes, 0);
    trace_close(trace);
}

static void scan_skips_only_the_corrupt_block(void)
{
    const char *path = write_trace((uint64_t)3 * TRACE_MAX_RECORDS);
    struct trace *trace = open_trace(path);
    struct trace_block second = trace->blocks.at[1];
    trace_close(trace);
    off_t size = BLOCK_HEADER_BYTES + second.header.compressed_bytes;
    const off_t offsets[] = {0, 13, BLOCK_HEADER_BYTES - 1, BLOCK_HEADER_BYTES, size / 2, size - 1};
    for (size_t i = 0; i < NW_LENGTH(offsets); i++) {
        flip_byte(path, second.offset + offsets[i]);
        trace = open_trace(path);
        EXPECT_EQUAL(verify_span(trace, all_time).count, 2 * TRACE_MAX_RECORDS);
        EXPECT_EQUAL(trace->corrupt_bytes, size);
        EXPECT_CONTAINS(trace->corruption.text, "trace.nwt is corrupt");
        CU_ASSERT(!trace->truncated);
        trace_close(trace);
        flip_byte(path, second.offset + offsets[i]);
    }
}

static void truncated_file_keeps_complete_blocks(void)
{
    const char *path = write_trace(10);
    struct trace *trace = open_trace(path);
    struct trace_block records = trace->blocks.at[0];
    trace_close(trace);
    off_t records_end = records.offset + BLOCK_HEADER_BYTES + records.header.compressed_bytes;
    for (off_t size = records_end + BLOCK_HEADER_BYTES; size >= 0; size--) {
        CU_ASSERT_FATAL(truncate(path, size) == 0);
        struct nw_error error = {};
        trace = trace_open(path, &error);
        CU_ASSERT_EQUAL_FATAL(trace != nullptr, size >= records.offset);
        if (trace) {
            CU_ASSERT(trace->truncated);
            EXPECT_EQUAL(verify_span(trace, all_time).count, size >= records_end ? 10 : 0);
            trace_close(trace);
        } else {
            EXPECT_CONTAINS(error.text, size < TRACE_PREAMBLE_BYTES ? "is not an npuwave trace" : "truncated");
        }
    }
}

static void reader_ignores_unknown_block_kinds(void)
{
    const char *path = write_trace(10);
    struct trace *trace = open_trace(path);
    off_t records_end = trace->blocks.at[0].offset + BLOCK_HEADER_BYTES + trace->blocks.at[0].header.compressed_bytes;
    trace_close(trace);
    CU_ASSERT_FATAL(truncate(path, records_end) == 0);
    FILE *file = fopen(path, "ae");
    if (!file)
        abort();
    CU_ASSERT(
        block_write_bytes(file, (struct block_header){.kind = 77, .count = 1, .raw_bytes = 3}, (const uint8_t *)"new"));
    CU_ASSERT(block_write_bytes(file, (struct block_header){.kind = TRACE_END}, nullptr));
    fclose(file);
    trace = open_trace(path);
    EXPECT_EQUAL(verify_span(trace, all_time).count, 10);
    CU_ASSERT(!trace->truncated && !trace->corrupt_bytes);
    trace_close(trace);
}

TESTS(TEST(scan_returns_exact_records_in_start_order), TEST(scan_reads_only_blocks_in_window),
      TEST(scan_skips_only_the_corrupt_block), TEST(truncated_file_keeps_complete_blocks),
      TEST(reader_ignores_unknown_block_kinds));
