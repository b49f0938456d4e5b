/* The cache as configured in an AI core, with no snoops. */
#include "testbench/tests/support/home.h"

static struct home build_incoherent_home(const char *settings)
{
    return home_build((struct home_options){.cache = settings, .incoherent = true});
}

/* `operand` is the line count of a preload, or otherwise the cache_part. */
static struct driver_command *send_cache_control(struct home home, enum mem_op op, uint64_t address, uint16_t operand)
{
    struct driver_command *command = home_send_command(home.cpu, op, address, 1, 0);
    *(op == MEM_PRELOAD ? &command->txn.lines : &command->txn.part) = operand;
    return command;
}

static void test_load_is_stale_until_line_is_flushed(void)
{
    struct home home = build_incoherent_home("hit_latency=3");
    home_load_byte(home.cpu, 0);
    home_store_byte(home.core, 0, 5);
    struct driver_command *stale = home_run_command(home.cpu, MEM_READ, 0, 1, 0, 0);
    EXPECT_EQUAL(stale->bytes[0], 0);
    EXPECT_EQUAL(driver_get_latency(stale), 1 + 3 + 1);
    send_cache_control(home, MEM_FLUSH, 63, PART_LINE);
    EXPECT_EQUAL(home_load_byte(home.cpu, 0), 5);
    nw_sim_free(home.sim);
}

static void test_flush_waits_for_whole_line_write_backs(void)
{
    struct home home = build_incoherent_home("");
    home_store_byte(home.cpu, 0, 5);
    home_store_byte(home.core, 1, 6);
    EXPECT_EQUAL(home_load_byte(home.core, 0), 0);
    struct driver_command *flush = send_cache_control(home, MEM_FLUSH, 0, PART_LINE);
    while (!flush->response_count && nw_sim_slice(home.sim, 1) == NW_RUNNING)
        continue;
    EXPECT_EQUAL(rig_get_stat(home.sim, "l2.write_sectors"), 2);
    EXPECT_EQUAL(home_load_byte(home.core, 0), 5);
    EXPECT_EQUAL(home_load_byte(home.core, 1), 0);
    nw_sim_free(home.sim);
}

static void test_flush_part_selects_lines(void)
{
    constexpr int STACK = 0;
    constexpr int PLAIN = 4096;
    constexpr int COUNTER = 8192;
    static const uint8_t reaches_memory[][3] = {
        [PART_LINE] = {1, 0, 0}, [PART_ALL] = {1, 1, 1}, [PART_OUT] = {0, 1, 1}, [PART_ATOMIC] = {0, 0, 1}};
    for (unsigned part = 0; part < NW_LENGTH(reaches_memory); part++) {
        struct home home = build_incoherent_home("stack_end=4KiB write_buffer=1");
        const uint64_t addresses[] = {STACK, PLAIN, COUNTER};
        for (unsigned i = 0; i < 3; i++)
            home_store_byte(home.cpu, addresses[i], 1);
        home_send_command(home.cpu, MEM_REDUCE, COUNTER + 8, 1, 1);
        send_cache_control(home, MEM_FLUSH, STACK, (uint16_t)part);
        rig_run(home.sim);
        for (unsigned i = 0; i < 3; i++)
            EXPECT_EQUAL(home_load_byte(home.core, addresses[i]), reaches_memory[part][i]);
        nw_sim_free(home.sim);
    }
}

static void test_discard_loses_dirty_lines(void)
{
    struct home home = build_incoherent_home("");
    home_store_byte(home.cpu, 100, 5);
    send_cache_control(home, MEM_DISCARD, 0, PART_ALL);
    EXPECT_EQUAL(home_load_byte(home.cpu, 100), 0);
    EXPECT_EQUAL(rig_get_stat(home.sim, "cache.write_backs"), 0);
    nw_sim_free(home.sim);
}

static void test_atomics_bypass_cache(void)
{
    struct home home = build_incoherent_home("");
    home_load_byte(home.cpu, 0);
    home_send_command(home.cpu, MEM_REDUCE, 0, 1, 3);
    EXPECT_EQUAL(home_run_command(home.cpu, MEM_ATOMIC, 0, 1, 1, 0)->bytes[0], 3);
    EXPECT_EQUAL(home_load_byte(home.cpu, 0), 0);
    nw_sim_free(home.sim);
}

static void test_write_through_updates_memory_immediately(void)
{
    struct home home = build_incoherent_home("write_policy=write_through");
    home_load_byte(home.cpu, 0);
    home_store_byte(home.core, 1, 6);
    home_store_byte(home.cpu, 0, 5);
    EXPECT_EQUAL(home_load_byte(home.core, 0), 5);
    EXPECT_EQUAL(home_load_byte(home.core, 1), 6);
    EXPECT_EQUAL(home_load_byte(home.cpu, 0), 5);
    nw_sim_free(home.sim);
}

static void test_preload_overlaps_later_accesses(void)
{
    struct home home = build_incoherent_home("line=128");
    struct driver_command *preload = send_cache_control(home, MEM_PRELOAD, 0, 8);
    EXPECT_EQUAL(home_run_command(home.cpu, MEM_READ, 0, 1, 0, 0)->txn.outcome, OUTCOME_MERGED);
    EXPECT_EQUAL(driver_get_latency(preload), 1 + 2 + 1);
    EXPECT_EQUAL(home_run_command(home.cpu, MEM_READ, 1023, 1, 0, 0)->txn.outcome, OUTCOME_HIT);
    EXPECT_EQUAL(rig_get_stat(home.sim, "dram.read_bytes"), 1024);
    nw_sim_free(home.sim);
}

static void test_access_across_lines_is_misaligned(void)
{
    struct home home = build_incoherent_home("");
    home_send_command(home.cpu, MEM_READ, 62, 4, 0);
    CU_ASSERT_EQUAL_FATAL(rig_run(home.sim), NW_HALTED);
    EXPECT_CONTAINS(home.sim->findings.at[0].message, "cross a line of cache");
    nw_sim_free(home.sim);
}

TESTS(TEST(test_load_is_stale_until_line_is_flushed), TEST(test_flush_waits_for_whole_line_write_backs),
      TEST(test_flush_part_selects_lines), TEST(test_discard_loses_dirty_lines), TEST(test_atomics_bypass_cache),
      TEST(test_write_through_updates_memory_immediately), TEST(test_preload_overlaps_later_accesses),
      TEST(test_access_across_lines_is_misaligned));
