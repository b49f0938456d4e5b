#include <stdio.h>
#include <string.h>

#include "testbench/tests/support/home.h"

static struct home home;

static void build_fixture(const char *settings)
{
    home = home_build((struct home_options){.l2 = settings});
}

static void check_and_free_fixture(size_t expected_finding_count)
{
    EXPECT_EQUAL(home.sim->findings.count, expected_finding_count);
    nw_sim_free(home.sim);
}

static uint64_t get_stat(const char *name)
{
    return rig_get_stat(home.sim, name);
}

static struct driver_command *run_load(uint64_t address, uint32_t bytes, enum mem_hint hint)
{
    return home_run_command(home.core, MEM_READ, address, bytes, 0, hint);
}

static struct driver_command *run_store(uint64_t address, uint32_t bytes, enum mem_hint hint)
{
    return home_run_command(home.core, MEM_WRITE, address, bytes, 7, hint);
}

static bool is_cached(uint64_t address)
{
    return run_load(address, 1, HINT_NO_ALLOC)->txn.outcome == OUTCOME_HIT;
}

static void stream_lines(enum mem_hint hint)
{
    for (uint64_t line = 100; line < 110; line++)
        run_load(line * MEM_LINE, MEM_LINE, hint);
}

static nw_cycle get_l2_latency(const struct driver_command *command)
{
    return (command->txn.entered[STAGE_NOC_UP] - command->txn.entered[STAGE_MEM]) / nw_time_of(home.core, 1);
}

static void test_read_takes_15_cycles_and_write_6(void)
{
    build_fixture("");
    EXPECT_EQUAL(get_l2_latency(run_store(0, 128, 0)), 6);
    EXPECT_EQUAL(get_l2_latency(run_store(0, 512, 0)), 6 + 3 * 2);
    EXPECT_EQUAL(get_l2_latency(run_load(0, 128, 0)), 15);
    EXPECT_EQUAL(get_l2_latency(run_load(0, 512, 0)), 15 + 3 * 2);
    EXPECT_EQUAL(get_stat("l2.read_hits"), 5);
    EXPECT_EQUAL(get_stat("dram.read_bytes") + get_stat("dram.write_bytes"), 0);
    check_and_free_fixture(0);
}

static void test_partial_write_reads_sector_first(void)
{
    build_fixture("");
    run_store(130, 4, 0);
    EXPECT_EQUAL(get_stat("dram.read_bytes"), 128);
    EXPECT_EQUAL(get_l2_latency(run_store(140, 4, 0)), 15 + 2 + 6);
    EXPECT_EQUAL(get_stat("l2.read_modify_writes"), 2);
    check_and_free_fixture(0);
}

static void test_accesses_to_one_bank_are_serialized(void)
{
    build_fixture("banks=1");
    run_store(0, 512, 0);
    run_store(512, 512, 0);
    home_send_command(home.core, MEM_READ, 0, 512, 0);
    EXPECT_EQUAL(get_l2_latency(run_load(512, 512, 0)), 21 + 7);
    check_and_free_fixture(0);
}

static void test_only_allocating_misses_merge(void)
{
    for (int allocates = 0; allocates < 2; allocates++) {
        build_fixture("");
        enum mem_hint hint = allocates ? HINT_FIRST_VICTIM : HINT_NO_ALLOC;
        home_send_command(home.core, MEM_READ, 0, 128, 0)->txn.hint = hint;
        EXPECT_EQUAL(run_load(0, 128, hint)->txn.outcome, allocates ? OUTCOME_MERGED : OUTCOME_MISS);
        EXPECT_EQUAL(get_stat("dram.read_bytes"), allocates ? 128 : 256);
        check_and_free_fixture(0);
    }
}

static void test_miss_fetches_only_missing_sectors(void)
{
    build_fixture("");
    run_load(0, 128, 0);
    EXPECT_EQUAL(run_load(0, 384, 0)->txn.outcome, OUTCOME_PARTIAL);
    EXPECT_EQUAL(get_stat("dram.read_bytes"), 384);
    check_and_free_fixture(0);
}

static void test_eviction_selects_lru_and_writes_back_dirty_sectors(void)
{
    build_fixture("size=1KiB ways=2");
    run_load(0, 512, 0);
    run_store(512 + 128, 128, 0);
    run_load(0, 512, 0);
    run_load(1024, 512, 0);
    CU_ASSERT(is_cached(0) && !is_cached(512 + 128));
    EXPECT_EQUAL(get_stat("dram.write_bytes"), 128);
    EXPECT_EQUAL(home_load_byte(home.core, 512 + 128), 7);
    check_and_free_fixture(0);
}

static void test_stream_evicts_only_first_victims(void)
{
    build_fixture("size=2KiB ways=4");
    run_load(0, 512, HINT_PERSISTENT);
    run_load(512, 512, HINT_LAST_VICTIM);
    run_load(1024, 512, HINT_FIRST_VICTIM);
    stream_lines(HINT_NO_ALLOC);
    CU_ASSERT(is_cached(1024));
    stream_lines(HINT_FIRST_VICTIM);
    CU_ASSERT(is_cached(0) && is_cached(512) && !is_cached(1024));
    stream_lines(HINT_LAST_VICTIM);
    CU_ASSERT(is_cached(0) && !is_cached(512));
    check_and_free_fixture(0);
}

/* One set, against a list in LRU order. Line 0 is persistent and line 1 a last victim, so both always stay. */
static void test_wide_set_has_exact_lru_order(void)
{
    static const unsigned way_counts[] = {17, 24, 32, 64};
    for (const unsigned *ways = way_counts; ways < way_counts + NW_LENGTH(way_counts); ways++) {
        char settings[32];
        snprintf(settings, sizeof(settings), "size=%u ways=%u", *ways * MEM_LINE, *ways);
        build_fixture(settings);
        run_load(0, MEM_LINE, HINT_PERSISTENT);
        run_load(MEM_LINE, MEM_LINE, HINT_LAST_VICTIM);
        uint64_t random = *ways, lines[64] = {}; /* most recently used first */
        for (unsigned i = 0; i < 1000; i++) {
            uint64_t line = 2 + nw_random_below(&random, *ways * 3 / 2);
            unsigned index = 0;
            while (index < *ways - 3 && lines[index] != line)
                index++;
            CU_ASSERT_EQUAL(is_cached(line * MEM_LINE), lines[index] == line);
            run_store(line * MEM_LINE, MEM_LINE, 0);
            memmove(lines + 1, lines, index * sizeof(*lines));
            lines[0] = line;
        }
        CU_ASSERT(is_cached(0) && is_cached(MEM_LINE));
        for (uint64_t line = 2; line < 2 + *ways * 3 / 2; line++)
            EXPECT_EQUAL(home_load_byte(home.core, line * MEM_LINE), 7);
        check_and_free_fixture(0);
    }
}

static void test_persistent_set_allocates_nothing_until_drop(void)
{
    build_fixture("size=1KiB ways=2");
    run_load(0, 512, HINT_PERSISTENT);
    EXPECT_EQUAL(home.sim->findings.count, 0);
    run_load(512, 512, HINT_PERSISTENT);
    home_store_byte(home.core, 1024, 9);
    EXPECT_EQUAL(home_load_byte(home.core, 1024), 9);
    CU_ASSERT(!is_cached(1024));
    run_load(0, 512, HINT_DROP);
    run_load(1024, 512, 0);
    CU_ASSERT(is_cached(1024) && !is_cached(0));
    CU_ASSERT(home.sim->findings.count && home.sim->findings.at[0].kind == NW_PERSISTENT_OVERUSE);
    check_and_free_fixture(1);
}

static void test_clean_writes_back_and_keeps_line(void)
{
    build_fixture("");
    run_store(0, 256, 0);
    run_load(0, 128, HINT_CLEAN);
    EXPECT_EQUAL(get_stat("dram.write_bytes"), 256);
    EXPECT_EQUAL(run_load(0, 256, HINT_DROP)->txn.outcome, OUTCOME_HIT);
    EXPECT_EQUAL(home_load_byte(home.core, 200), 7);
    check_and_free_fixture(0);
}

static void test_drop_loses_only_written_bytes(void)
{
    build_fixture("");
    run_store(10, 2, 0);
    EXPECT_EQUAL(run_load(10, 1, HINT_DROP)->bytes[0], 7);
    run_load(0, 10, 0);
    run_store(10, 1, 0);
    EXPECT_EQUAL(home_load_byte(home.core, 10), 7);
    EXPECT_EQUAL(home.sim->findings.count, 0);
    EXPECT_EQUAL(home_load_byte(home.core, 11), 0);
    CU_ASSERT(home.sim->findings.count && home.sim->findings.at[0].kind == NW_LOST_WRITE);
    check_and_free_fixture(1);
}

static void test_no_alloc_store_cleans_and_invalidates(void)
{
    build_fixture("");
    run_store(0, 128, 0);
    run_store(256, 128, HINT_NO_ALLOC);
    EXPECT_EQUAL(get_stat("dram.write_bytes"), 256);
    CU_ASSERT(!is_cached(0) && !is_cached(256));
    check_and_free_fixture(0);
}

static void test_write_through_updates_l2_and_dram(void)
{
    build_fixture("");
    run_store(0, 128, HINT_WRITE_THROUGH);
    EXPECT_EQUAL(get_stat("dram.write_bytes"), 128);
    EXPECT_EQUAL(run_load(0, 128, HINT_DROP)->txn.outcome, OUTCOME_HIT);
    EXPECT_EQUAL(home_load_byte(home.core, 0), 7);
    check_and_free_fixture(0);
}

static void test_prefetch_fills_and_returns_no_data(void)
{
    build_fixture("");
    EXPECT_EQUAL(home_run_command(home.core, MEM_PREFETCH, 0, 512, 0, 0)->txn.payload, 0);
    EXPECT_EQUAL(run_load(0, 512, 0)->txn.outcome, OUTCOME_HIT);
    EXPECT_EQUAL(get_stat("l2.prefetched_bytes"), 512);
    EXPECT_EQUAL(get_stat("l2.read_misses"), 0);
    check_and_free_fixture(0);
}

static void test_fills_lines_fetches_whole_line(void)
{
    build_fixture("fills_lines=true");
    run_load(128, 128, HINT_NO_ALLOC);
    EXPECT_EQUAL(get_stat("dram.read_bytes"), 128);
    run_load(128, 128, HINT_FIRST_VICTIM);
    EXPECT_EQUAL(get_stat("dram.read_bytes"), 128 + MEM_LINE);
    EXPECT_EQUAL(is_cached(0) && is_cached(511), true);
    check_and_free_fixture(0);
}

static uint8_t peek_byte(uint64_t address)
{
    uint8_t byte = 0;
    CU_ASSERT(driver_access_untimed(
        home.core, (struct mem_access){ACCESS_PEEK, .address = address, .offset = address, .bytes = 1, .data = &byte}));
    return byte;
}

static void test_peek_includes_waiting_atomic(void)
{
    static const struct {
        uint8_t combine, operand, result;
    } cases[] = {{BINARY_ADD, 9, 16},  {BITWISE_AND, 9, 1},      {BITWISE_OR, 9, 15},
                 {BITWISE_XOR, 9, 14}, {BITWISE_EXCHANGE, 9, 9}, {BITWISE_AND, 0, 0}};
    for (size_t i = 0; i < NW_LENGTH(cases); i++) {
        build_fixture(nullptr);
        run_store(0, MEM_SECTOR, HINT_NO_ALLOC);
        struct driver_command *atomic = home_send_command(home.core, MEM_REDUCE, 0, 1, cases[i].operand);
        atomic->txn.combine = cases[i].combine;
        while (!atomic->txn.entered[STAGE_MEM])
            nw_sim_slice(home.sim, 1);
        EXPECT_EQUAL(peek_byte(0), cases[i].result);
        rig_run(home.sim);
        EXPECT_EQUAL(peek_byte(0), cases[i].result);
        check_and_free_fixture(0);
    }
}

TESTS(TEST(test_read_takes_15_cycles_and_write_6), TEST(test_partial_write_reads_sector_first),
      TEST(test_accesses_to_one_bank_are_serialized), TEST(test_only_allocating_misses_merge),
      TEST(test_miss_fetches_only_missing_sectors), TEST(test_fills_lines_fetches_whole_line),
      TEST(test_eviction_selects_lru_and_writes_back_dirty_sectors), TEST(test_stream_evicts_only_first_victims),
      TEST(test_persistent_set_allocates_nothing_until_drop), TEST(test_clean_writes_back_and_keeps_line),
      TEST(test_drop_loses_only_written_bytes), TEST(test_no_alloc_store_cleans_and_invalidates),
      TEST(test_write_through_updates_l2_and_dram), TEST(test_prefetch_fills_and_returns_no_data),
      TEST(test_peek_includes_waiting_atomic), TEST(test_wide_set_has_exact_lru_order));
