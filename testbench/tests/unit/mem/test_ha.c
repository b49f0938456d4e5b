#include "testbench/tests/support/home.h"

/* Returns the cycles between the arrivals of `first` and `other` at L2. */
static nw_cycle get_arrival_gap(struct home home, const struct driver_command *first,
                                const struct driver_command *other)
{
    return (other->txn.entered[STAGE_MEM] - first->txn.entered[STAGE_MEM]) / nw_time_of(home.core, 1);
}

static void test_ranges_are_serialized_independently(void)
{
    struct home home = home_build((struct home_options){.ha = "service_time=10"});
    struct driver_command *first = home_send_command(home.core, MEM_READ, 0, 32, 0),
                          *same = home_send_command(home.core, MEM_READ, 480, 32, 0);
    struct driver_command *other = home_run_command(home.core, MEM_READ, 512, 32, 0, 0);
    EXPECT_EQUAL(get_arrival_gap(home, first, same), 10);
    EXPECT_EQUAL(get_arrival_gap(home, first, other), 2);
    EXPECT_EQUAL(rig_get_stat(home.sim, "ha.delayed"), 1);
    nw_sim_free(home.sim);
}

static void test_atomics_are_serialized_per_sector(void)
{
    struct home home = home_build((struct home_options){.ha = "service_time=4 atomic_time=50"});
    struct driver_command *first = home_send_command(home.core, MEM_ATOMIC, 0, 1, 1);
    struct driver_command *adjacent = home_send_command(home.core, MEM_ATOMIC, 128, 1, 1);
    struct driver_command *same = home_run_command(home.core, MEM_ATOMIC, 0, 1, 1, 0);
    EXPECT_EQUAL(get_arrival_gap(home, first, adjacent), 4);
    EXPECT_EQUAL(get_arrival_gap(home, first, same), 50);
    EXPECT_EQUAL(same->bytes[0], 1);
    nw_sim_free(home.sim);
}

static void test_no_alloc_read_adds_bypass_time(void)
{
    struct home home = home_build((struct home_options){.ha = "service_time=10 bypass_time=90"});
    struct driver_command *cached = home_send_command(home.core, MEM_READ, 0, 32, 0),
                          *bypass = home_send_command(home.core, MEM_READ, 128, 32, 0);
    bypass->txn.hint = HINT_NO_ALLOC;
    struct driver_command *last = home_run_command(home.core, MEM_READ, 256, 32, 0, 0);
    EXPECT_EQUAL(get_arrival_gap(home, cached, bypass), 10);
    EXPECT_EQUAL(get_arrival_gap(home, bypass, last), 100);
    nw_sim_free(home.sim);
}

static void test_waiting_no_alloc_reads_share_bypass_time(void)
{
    static const unsigned expected_gaps[] = {0, 100, 110, 210, 220};
    struct home home = home_build((struct home_options){.ha = "service_time=10 bypass_time=90 bypass_batch=2"});
    home_run_command(home.core, MEM_READ, 0, 32, 0, 0);
    struct driver_command *reads[NW_LENGTH(expected_gaps)];
    for (unsigned i = 0; i < NW_LENGTH(reads); i++) {
        reads[i] = home_send_command(home.core, MEM_READ, 0, 32, 0);
        reads[i]->txn.hint = HINT_NO_ALLOC;
    }
    EXPECT_EQUAL(rig_run(home.sim), NW_IDLE);
    for (unsigned i = 1; i < NW_LENGTH(reads); i++)
        EXPECT_EQUAL(get_arrival_gap(home, reads[0], reads[i]), expected_gaps[i]);
    nw_sim_free(home.sim);
}

static void test_thread_atomic_overtakes_other_sectors(void)
{
    struct home home = home_build((struct home_options){.ha = "thread_atomic_time=100 thread_range_time=30 queue=1"});
    struct driver_command *adds[4];
    for (unsigned i = 0; i < NW_LENGTH(adds); i++) {
        adds[i] = home_send_command(home.core, MEM_ATOMIC, i < 3 ? 0 : MEM_SECTOR, 1, 1);
        adds[i]->txn.from_thread = true;
    }
    EXPECT_EQUAL(home_load_byte(home.core, 0), 3);
    EXPECT_EQUAL(get_arrival_gap(home, adds[0], adds[3]), 30);
    EXPECT_EQUAL(get_arrival_gap(home, adds[0], adds[1]), 100);
    EXPECT_EQUAL(get_arrival_gap(home, adds[0], adds[2]), 200);
    nw_sim_free(home.sim);
}

/* The last atomic arrives after the others have been compared. */
static void test_thread_atomic_with_earliest_free_sector_is_selected(void)
{
    static const unsigned sectors[] = {0, 1, 0, 0, 1, 2}, expected_gaps[] = {0, 20, 100, 200, 120, 40};
    struct home home = home_build((struct home_options){.ha = "thread_atomic_time=100 thread_range_time=20"});
    struct driver_command *adds[NW_LENGTH(sectors)];
    for (unsigned i = 0; i < NW_LENGTH(adds); i++) {
        adds[i] = home_send_command(home.core, MEM_ATOMIC, (uint64_t)sectors[i] * MEM_SECTOR, 1, 1);
        adds[i]->txn.from_thread = true;
    }
    adds[5]->min_send_cycle = 30;
    EXPECT_EQUAL(rig_run(home.sim), NW_IDLE);
    for (unsigned i = 1; i < NW_LENGTH(adds); i++)
        EXPECT_EQUAL(get_arrival_gap(home, adds[0], adds[i]), expected_gaps[i]);
    nw_sim_free(home.sim);
}

static void test_concurrent_atomics_return_distinct_values(void)
{
    struct home home = home_build((struct home_options){.depth = 1, .reorder_seed = 5});
    struct driver_command *adds[64];
    for (unsigned i = 0; i < NW_LENGTH(adds); i++) {
        adds[i] = home_send_command(i % 2 ? home.cpu : home.core, MEM_ATOMIC, 40, 1, 1);
        home_send_command(home.cpu, MEM_WRITE, 41, 1, (uint8_t)i);
    }
    rig_run(home.sim);
    uint64_t seen = 0;
    for (unsigned i = 0; i < NW_LENGTH(adds); i++)
        seen |= nw_bit(adds[i]->bytes[0]);
    EXPECT_EQUAL(seen, UINT64_MAX);
    EXPECT_EQUAL(home_load_byte(home.cpu, 40), 64);
    EXPECT_EQUAL(home_load_byte(home.core, 41), 63);
    nw_sim_free(home.sim);
}

static void test_read_cleans_and_write_invalidates_cached_line(void)
{
    struct home home = home_build((struct home_options){});
    home_store_byte(home.cpu, 0, 5);
    home_load_byte(home.core, 64);
    EXPECT_EQUAL(rig_get_stat(home.sim, "ha.snoops"), 0);
    EXPECT_EQUAL(home_load_byte(home.core, 0), 5);
    EXPECT_EQUAL(rig_get_stat(home.sim, "cache.invalidations"), 0);
    home_store_byte(home.core, 0, 6);
    EXPECT_EQUAL(home_load_byte(home.cpu, 0), 6);
    EXPECT_EQUAL(rig_get_stat(home.sim, "ha.snoops"), 2);
    EXPECT_EQUAL(rig_get_stat(home.sim, "cache.invalidations"), 1);
    nw_sim_free(home.sim);
}

/* At the peek, the write-back is still queued behind the store. */
static void test_snooped_write_back_is_superseded(void)
{
    struct home home = home_build((struct home_options){.ha = "service_time=100", .cache = "hit_latency=0"});
    home_store_byte(home.cpu, 0, 5);
    struct driver_command *read = home_send_command(home.core, MEM_READ, 0, 1, 0),
                          *store = home_send_command(home.core, MEM_WRITE, 0, 1, 6);
    struct driver_command *flush = home_send_command(home.cpu, MEM_FLUSH, 0, 1, 0);
    flush->txn.part = PART_LINE;
    read->min_send_cycle = nw_next_cycle(home.core) + 1000;
    flush->min_send_cycle = read->min_send_cycle + 1;
    while (!store->response_count && nw_sim_slice(home.sim, 1) == NW_RUNNING)
        continue;
    uint8_t peeked = 0;
    driver_access_untimed(home.core, (struct mem_access){.kind = ACCESS_PEEK, .bytes = 1, .data = &peeked});
    EXPECT_EQUAL(flush->response_count, 0);
    EXPECT_EQUAL(read->bytes[0], 5);
    EXPECT_EQUAL(peeked, 6);
    rig_run(home.sim);
    EXPECT_EQUAL(rig_get_stat(home.sim, "ha.snoops"), 1);
    EXPECT_EQUAL(home_load_byte(home.core, 0), 6);
    nw_sim_free(home.sim);
}

static void test_non_shareable_command_bypasses_directory(void)
{
    struct home home = home_build((struct home_options){});
    home_store_byte(home.cpu, 0, 5);
    struct driver_command *read = driver_send_command(home.core, MEM_READ, 0, 1, nullptr);
    rig_run(home.sim);
    EXPECT_EQUAL(read->bytes[0], 0);
    EXPECT_EQUAL(rig_get_stat(home.sim, "ha.snoops") + rig_get_stat(home.sim, "ha.directory_hits"), 0);
    nw_sim_free(home.sim);
}

static void test_directory_eviction_invalidates_cached_lines(void)
{
    struct home home = home_build((struct home_options){.ha = "directory_entries=2 directory_ways=2"});
    home_store_byte(home.cpu, 0, 5);
    home_load_byte(home.core, 512);
    home_load_byte(home.core, 1024);
    EXPECT_EQUAL(rig_get_stat(home.sim, "ha.back_invalidations"), 1);
    EXPECT_EQUAL(home_load_byte(home.cpu, 0), 5);
    EXPECT_EQUAL(rig_get_stat(home.sim, "cache.misses"), 2);
    nw_sim_free(home.sim);
}

TESTS(TEST(test_ranges_are_serialized_independently), TEST(test_atomics_are_serialized_per_sector),
      TEST(test_no_alloc_read_adds_bypass_time), TEST(test_waiting_no_alloc_reads_share_bypass_time),
      TEST(test_thread_atomic_overtakes_other_sectors), TEST(test_thread_atomic_with_earliest_free_sector_is_selected),
      TEST(test_concurrent_atomics_return_distinct_values), TEST(test_read_cleans_and_write_invalidates_cached_line),
      TEST(test_snooped_write_back_is_superseded), TEST(test_non_shareable_command_bypasses_directory),
      TEST(test_directory_eviction_invalidates_cached_lines));
