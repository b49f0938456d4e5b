/* The traffic generator, and crossbars that interleave its commands over memories. */
#include "testbench/tests/support/wiring.h"

/* ROUND_TRIP covers four links and the memory. */
constexpr int LATENCY = 10;
constexpr int ROUND_TRIP = 4 + LATENCY;

static struct nw_netlist *create_interleaved_netlist(const char *traffic_settings, const char *crossbar_settings)
{
    struct nw_netlist *netlist = nw_netlist_new();
    const struct nw_clock_spec *clock = nw_clock(netlist, "main", "1GHz");
    add_instance(netlist, clock, "traffic traffic %s", traffic_settings);
    add_instance(netlist, clock, "crossbar down %s", crossbar_settings);
    add_instance(netlist, clock, "crossbar up");
    connect_ports(netlist, 1, 16, "traffic.req down.in[0]");
    connect_ports(netlist, 1, 16, "up.out[0] traffic.rsp");
    for (unsigned i = 0; i < 2; i++) {
        add_instance(netlist, clock, "sram memory%u width=512 latency=%d", i, LATENCY);
        connect_ports(netlist, 1, 16, "down.out[%u] memory%u.req", i, i);
        connect_ports(netlist, 1, 16, "memory%u.rsp up.in[%u]", i, i);
    }
    return netlist;
}

static uint64_t measure_statistic(const char *traffic_settings, const char *crossbar_settings,
                                  const char *statistic_name)
{
    struct nw_sim *sim = rig_build(create_interleaved_netlist(traffic_settings, crossbar_settings));
    EXPECT_EQUAL(rig_run(sim), NW_IDLE);
    EXPECT_EQUAL(sim->findings.count, 0);
    uint64_t value = rig_get_stat(sim, statistic_name);
    nw_sim_free(sim);
    return value;
}

static void test_load_and_outstanding_limit_the_rate(void)
{
    EXPECT_EQUAL(measure_statistic("count=101 load=25", "", "traffic.elapsed"), 1000 * (100 * 4 + ROUND_TRIP));
    EXPECT_EQUAL(measure_statistic("count=100 outstanding=1", "", "traffic.elapsed"), 1000 * 100 * ROUND_TRIP);
    EXPECT_EQUAL(measure_statistic("count=100 load=25", "latency=5", "traffic.read_time"),
                 1000 * 100 * (ROUND_TRIP + 5));
    EXPECT_NEAR(measure_statistic("count=2000 read_share=30", "", "traffic.reads"), 600, 0.1);
}

static void test_patterns_map_to_expected_memories(void)
{
    EXPECT_EQUAL(measure_statistic("pattern=sequential", "", "memory0.accesses"), 500);
    EXPECT_EQUAL(measure_statistic("pattern=same base=512", "", "memory1.accesses"), 1000);
    EXPECT_EQUAL(measure_statistic("pattern=stride stride=1KiB", "", "memory0.accesses"), 1000);
    EXPECT_NEAR(measure_statistic("pattern=stride stride=1KiB", "hashed=true", "memory0.accesses"), 500, 0.1);
    EXPECT_NEAR(measure_statistic("pattern=random", "", "memory0.accesses"), 500, 0.1);
}

static void test_verify_detects_data_mismatch(void)
{
    EXPECT_EQUAL(measure_statistic("verify=true read_share=50 span=2KiB", "", "traffic.bytes"), 1000 * 512);

    struct nw_sim *sim = rig_build(create_interleaved_netlist("verify=true count=2", "granule=32"));
    expect_halt(sim, "do not fit one 32 B granule of down");

    sim = rig_build(create_interleaved_netlist("verify=true count=2", ""));
    struct mem_access corrupting_fill = {
        .kind = ACCESS_FILL, .address = 512, .offset = 512, .bytes = 1, .data = &(uint8_t){1}};
    mem_pass(nw_sim_find(sim, "traffic"), &corrupting_fill);
    rig_run(sim);
    CU_ASSERT_EQUAL_FATAL(sim->findings.count, 1);
    EXPECT_CONTAINS(sim->findings.at[0].message, "data mismatch at 0x200: expected 0x00, got 0x01");
    nw_sim_free(sim);
}

static void test_crossbar_arbitrates_round_robin(void)
{
    struct nw_netlist *netlist = nw_netlist_new();
    const struct nw_clock_spec *clock = nw_clock(netlist, "main", "1GHz");
    add_instance(netlist, clock, "crossbar merge");
    add_instance(netlist, clock, "crossbar back");
    add_instance(netlist, clock, "sram memory width=32");
    connect_ports(netlist, 1, 1, "merge.out[0] memory.req");
    connect_ports(netlist, 1, 16, "memory.rsp back.in[0]");
    for (unsigned i = 0; i < 3; i++) {
        add_instance(netlist, clock, "driver %c", 'a' + i);
        connect_ports(netlist, 1, 4, "%c.req merge.in[%u]", 'a' + i, i);
        connect_ports(netlist, 1, 4, "back.out[%u] %c.rsp", i, 'a' + i);
    }
    struct nw_sim *sim = rig_build(netlist);
    struct driver_command *reads[9];
    for (unsigned i = 0; i < NW_LENGTH(reads); i++)
        reads[i] = send_command(sim, (char[]){(char)('a' + i % 3), 0}, MEM_READ, 0, 128);
    rig_run(sim);
    for (unsigned i = 0; i < NW_LENGTH(reads); i++)
        EXPECT_EQUAL(get_stage_cycle(reads[i], STAGE_MEM), 2 + 4 * i);
    nw_sim_free(sim);
}

static void test_invalid_settings_are_rejected(void)
{
    expect_netlist_error(create_interleaved_netlist("size=96", ""), "size must be a power of two, not 96");
    expect_netlist_error(create_interleaved_netlist("base=100", ""), "must be multiples of size");
    expect_netlist_error(create_interleaved_netlist("hint=3", ""), "no hint has the code 3");
    expect_netlist_error(create_interleaved_netlist("", "granule=96"), "granule must be a power of two, not 96 B");
}

TESTS(TEST(test_load_and_outstanding_limit_the_rate), TEST(test_patterns_map_to_expected_memories),
      TEST(test_verify_detects_data_mismatch), TEST(test_crossbar_arbitrates_round_robin),
      TEST(test_invalid_settings_are_rejected));
