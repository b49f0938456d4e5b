#include "bus/address_map.h"
#include "testbench/tests/support/wiring.h"

constexpr int LATENCY = 4;

static struct nw_netlist *create_agent_netlist(const char *settings, const char *memory_settings, unsigned depth)
{
    struct nw_netlist *netlist = nw_netlist_new();
    const struct nw_clock_spec *clock = nw_clock(netlist, "main", "1GHz");
    add_instance(netlist, clock, "driver driver");
    add_instance(netlist, clock, "aa aa %s", settings);
    add_instance(netlist, clock, "sram memory %s", memory_settings);
    connect_ports(netlist, 1, 16, "driver.req aa.req_in");
    connect_ports(netlist, 1, depth, "aa.req memory.req");
    connect_ports(netlist, 1, 64, "memory.rsp driver.rsp");
    return netlist;
}

static struct nw_sim *build_agent(const char *settings)
{
    return rig_build(create_agent_netlist(settings, "width=4096", 64));
}

static void test_interleave_is_bijective(void)
{
    constexpr int ROW_COUNT = 50;
    constexpr int GRANULE = 512;
    for (uint64_t way_count = 1; way_count <= 36; way_count++) {
        struct interleave interleave;
        CU_ASSERT_FATAL(interleave_setup(&interleave, way_count, GRANULE, true, &(struct nw_error){}));
        for (uint64_t row = 0, way_mask = 0; row < ROW_COUNT; row++, way_mask = 0) {
            for (uint64_t i = 0; i < way_count; i++) {
                struct decoded_address decoded =
                    interleave_decode_offset(&interleave, (row * way_count + i) * GRANULE + 5);
                EXPECT_EQUAL(decoded.offset, row * GRANULE + 5);
                way_mask |= nw_bit(decoded.way);
            }
            EXPECT_EQUAL(way_mask, nw_bit(way_count) - 1);
        }
    }
}

static void test_every_stride_loads_homes_evenly(void)
{
    constexpr int WAY_COUNT = 32;
    constexpr int GRANULES_PER_WAY = 256;
    struct interleave interleave;
    CU_ASSERT_FATAL(interleave_setup(&interleave, WAY_COUNT, 512, true, &(struct nw_error){}));
    for (uint64_t stride = 512; stride <= 1 << 24; stride *= 2) {
        unsigned counts[WAY_COUNT] = {};
        for (uint64_t i = 0; i < (uint64_t)WAY_COUNT * GRANULES_PER_WAY; i++)
            counts[interleave_decode_offset(&interleave, i * stride).way]++;
        for (unsigned way = 0; way < WAY_COUNT; way++)
            EXPECT_NEAR(counts[way], GRANULES_PER_WAY, 0.3);
    }
}

static void test_windows_of_one_home_are_contiguous(void)
{
    struct nw_sim *sim = build_agent("windows=0,1MiB,3,1,512;1GiB,1MiB,3,1,4KiB;2GiB,1MiB,4,1,512");
    struct driver_command *second = send_command(sim, "driver", MEM_READ, (1 << 30) + 128, 128);
    struct driver_command *third = send_command(sim, "driver", MEM_READ, (2U << 30) + 128, 128);
    rig_run(sim);
    EXPECT_EQUAL(get_stage_cycle(second, STAGE_MEM), 1 + LATENCY + 1);
    EXPECT_EQUAL(second->txn.offset, (1 << 20) + 128);
    EXPECT_EQUAL(third->txn.offset, 128);
    send_command(sim, "driver", MEM_READ, 1 << 20, 1);
    expect_halt(sim, "address 0x100000 is in no window of aa");
}

static void test_partial_sectors_add_join_latency(void)
{
    static const struct {
        unsigned address, bytes, fragment_count;
    } cases[] = {{0, 512, 0}, {1, 126, 0}, {0, 32, 1},   {64, 64, 1},
                 {32, 64, 2}, {32, 96, 2}, {96, 192, 2}, {32, 448, 4}};
    for (size_t i = 0; i < NW_LENGTH(cases); i++) {
        struct nw_sim *sim = build_agent("join_latency=3");
        struct driver_command *command = send_command(sim, "driver", MEM_WRITE, cases[i].address, cases[i].bytes);
        struct driver_command *next = send_command(sim, "driver", MEM_READ, 0, 128);
        rig_run(sim);
        EXPECT_EQUAL(rig_get_stat(sim, "aa.pieces"), cases[i].fragment_count);
        EXPECT_EQUAL(get_stage_cycle(command, STAGE_MEM), 1 + 3 * cases[i].fragment_count + LATENCY + 1);
        EXPECT_EQUAL(get_stage_cycle(next, STAGE_MEM), get_stage_cycle(command, STAGE_MEM) + 1);
        nw_sim_free(sim);
    }
}

static void test_qos_overtakes_up_to_the_limit(void)
{
    static const unsigned expected_grant_order[] = {0, 4, 1, 2, 3, 5, 6};
    struct nw_sim *sim = rig_build(create_agent_netlist("patience=3 latency=0", "width=8", 1));
    struct driver_command *commands[NW_LENGTH(expected_grant_order)];
    for (unsigned i = 0; i < NW_LENGTH(expected_grant_order); i++) {
        commands[i] = send_command(sim, "driver", MEM_READ, 0, 128);
        commands[i]->txn.qos = i > 1;
    }
    rig_run(sim);
    for (unsigned i = 0; i < NW_LENGTH(expected_grant_order); i++)
        EXPECT_EQUAL(get_stage_cycle(commands[i], STAGE_MEM), 2 + 16 * expected_grant_order[i]);
    nw_sim_free(sim);
}

static void test_cap_limits_only_its_partition(void)
{
    struct nw_sim *sim = build_agent("caps=1,8");
    struct driver_command *commands[3];
    for (unsigned i = 0; i < NW_LENGTH(commands); i++) {
        commands[i] = send_command(sim, "driver", MEM_READ, 0, 512);
        commands[i]->txn.partition = i < 2;
    }
    rig_run(sim);
    EXPECT_EQUAL(get_stage_cycle(commands[1], STAGE_MEM) - get_stage_cycle(commands[0], STAGE_MEM), 512 / 8);
    EXPECT_EQUAL(get_stage_cycle(commands[2], STAGE_MEM) - commands[2]->send_cycle, 1 + LATENCY + 1);
    nw_sim_free(sim);
}

static void test_forcing_the_wrong_home_halts(void)
{
    struct nw_sim *sim = build_agent("windows=0,1GiB,2,1,512");
    send_command(sim, "driver", MEM_READ, 0, 128)->txn.flags = MEM_FORCE_HOME;
    expect_halt(sim, "was routed to home 0, but the windows of aa map it to home 2");
}

static void test_routing_to_the_wrong_home_halts(void)
{
    struct nw_netlist *netlist = nw_netlist_new();
    const struct nw_clock_spec *clock = nw_clock(netlist, "main", "1GHz");
    add_instance(netlist, clock, "traffic traffic");
    add_instance(netlist, clock, "ring stop");
    add_instance(netlist, clock, "aa aa windows=0,1GiB,0,2,512");
    add_instance(netlist, clock, "sram memory");
    connect_ports(netlist, 1, 1, "traffic.req stop.inject");
    connect_ports(netlist, 1, 1, "stop.eject aa.req_in");
    connect_ports(netlist, 1, 1, "aa.req memory.req");
    connect_ports(netlist, 1, 1, "memory.rsp traffic.rsp");
    expect_halt(rig_build(netlist), "was routed to home 0, but the windows of aa map it to home 1");
}

static void test_invalid_tables_are_rejected(void)
{
    static const char *const cases[][2] = {
        {"windows=;", "no window"},
        {"windows=0,1GiB,0,2", "the granule in '0 1GiB 0 2': a value is missing"},
        {"windows=0,1GiB,0,2,512,0,512,512,1", "too many values"},
        {"windows=0,1GiB,0,2,512,0,2KiB,1KiB", "run (2048 B) must be a power of two and at most spacing (1024 B)"},
        {"windows=0,1GiB,0,2,768", "granule must be a power of two, not 768 B"},
        {"windows=8,1GiB,0,2,512", "must be multiples of 512 B"},
        {"windows=0,1GiB,4095,2,512", "last home 4096 exceeds the maximum of 4095"},
        {"windows=0,1GiB,0,2,512;1MiB,1MiB,2,1,512", "overlap"},
        {"caps=1,0", "the rate in '1 0'"},
        {"caps=1,8;1,16", "partition 1 has two caps"},
    };
    for (size_t i = 0; i < NW_LENGTH(cases); i++)
        expect_netlist_error(create_agent_netlist(cases[i][0], "", 1), cases[i][1]);
}

TESTS(TEST(test_interleave_is_bijective), TEST(test_every_stride_loads_homes_evenly),
      TEST(test_windows_of_one_home_are_contiguous), TEST(test_partial_sectors_add_join_latency),
      TEST(test_qos_overtakes_up_to_the_limit), TEST(test_cap_limits_only_its_partition),
      TEST(test_forcing_the_wrong_home_halts), TEST(test_routing_to_the_wrong_home_halts),
      TEST(test_invalid_tables_are_rejected));
