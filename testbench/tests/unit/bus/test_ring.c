#include <stdio.h>

#include "testbench/tests/support/wiring.h"

static struct nw_netlist *netlist;
static const struct nw_clock_spec *main_clock;
static unsigned depth;

static void begin_netlist(unsigned link_depth)
{
    netlist = nw_netlist_new();
    main_clock = nw_clock(netlist, "main", "1GHz");
    depth = link_depth;
}

/* Each stop has a driver, and a memory that returns every arriving packet to that driver. */
static void add_ring(unsigned first, unsigned stop_count, const char *settings, const char *memory_settings)
{
    for (unsigned i = first; i < first + stop_count; i++) {
        add_instance(netlist, main_clock, "ring stop%u node=%u %s", i, i, settings);
        add_instance(netlist, main_clock, "driver driver%u", i);
        add_instance(netlist, main_clock, "sram memory%u %s", i, memory_settings);
        connect_ports(netlist, 1, depth, "driver%u.req stop%u.inject", i, i);
        connect_ports(netlist, 1, depth, "stop%u.eject memory%u.req", i, i);
        connect_ports(netlist, 1, 64, "memory%u.rsp driver%u.rsp", i, i);
    }
    for (unsigned i = first; stop_count > 1 && i < first + stop_count; i++) {
        unsigned next = first + (i - first + 1) % stop_count;
        connect_ports(netlist, 1, depth, "stop%u.cw_out stop%u.cw_in", i, next);
        connect_ports(netlist, 1, depth, "stop%u.ccw_out stop%u.ccw_in", next, i);
    }
}

#define IDEAL_MEMORY "width=4096 latency=0"

static struct nw_sim *build_single_ring(unsigned stop_count, const char *settings)
{
    begin_netlist(8);
    add_ring(0, stop_count, settings, IDEAL_MEMORY);
    return rig_build(netlist);
}

/* Queues a packet with a payload of `bytes`. */
static struct driver_command *send_packet(struct nw_sim *sim, unsigned from, unsigned to, uint32_t bytes)
{
    char driver[32];
    snprintf(driver, sizeof(driver), "driver%u", from);
    struct driver_command *packet = send_command(sim, driver, bytes ? MEM_WRITE : MEM_READ, 0, bytes ? bytes : 1);
    packet->txn.target = (uint16_t)to;
    return packet;
}

static nw_cycle get_arrival_cycle(const struct driver_command *packet)
{
    return get_stage_cycle(packet, STAGE_MEM);
}

static void test_packets_take_the_shortest_path(void)
{
    static const unsigned stops_visited[] = {1, 2, 3, 4, 4, 3, 2};
    for (unsigned to = 0; to < NW_LENGTH(stops_visited); to++) {
        struct nw_sim *sim = build_single_ring(NW_LENGTH(stops_visited), "hop_latency=3");
        struct driver_command *packet = send_packet(sim, 0, to, 0);
        rig_run(sim);
        EXPECT_EQUAL(get_arrival_cycle(packet), 1 + 3 * stops_visited[to]);
        EXPECT_EQUAL(rig_get_stat(sim, "ring.packets"), stops_visited[to]);
        nw_sim_free(sim);
    }
}

static void test_equal_paths_use_both_directions(void)
{
    struct nw_sim *sim = build_single_ring(4, "");
    send_packet(sim, 0, 2, 32);
    send_packet(sim, 1, 3, 64);
    rig_run(sim);
    EXPECT_EQUAL(rig_get_stat(sim, "stop0.bytes"), 32 + 64);
    EXPECT_EQUAL(rig_get_stat(sim, "stop1.bytes"), 32 + 64);
    EXPECT_EQUAL(rig_get_stat(sim, "stop2.bytes"), 32);
    nw_sim_free(sim);
}

static void test_payload_cuts_through_and_occupies_outputs(void)
{
    struct nw_sim *sim = build_single_ring(6, "lanes=1");
    struct driver_command *first = send_packet(sim, 0, 2, 512), *second = send_packet(sim, 0, 2, 64);
    rig_run(sim);
    EXPECT_EQUAL(get_arrival_cycle(first), 1 + 3 + 15);
    EXPECT_EQUAL(get_arrival_cycle(second), get_arrival_cycle(first) + 2);
    nw_sim_free(sim);
}

static void test_bridge_packet_overtakes_die_link_packet(void)
{
    begin_netlist(8);
    for (unsigned ring = 0; ring < 3; ring++)
        add_ring(2 * ring, 2, "die_latency=20 die_lanes=2", IDEAL_MEMORY);
    connect_ports(netlist, 1, depth, "stop0.bridge_out stop2.bridge_in");
    connect_ports(netlist, 1, depth, "stop0.die_out stop4.die_in");
    struct nw_sim *sim = rig_build(netlist);
    struct driver_command *die_packet = send_packet(sim, 1, 5, 512), *bridge_packet = send_packet(sim, 1, 3, 512);
    rig_run(sim);
    EXPECT_EQUAL(get_arrival_cycle(die_packet), 1 + 1 + (7 + 20) + 1 + (3 + 1));
    EXPECT_EQUAL(get_arrival_cycle(bridge_packet), 4 + 1 + 1 + 1 + 1 + (3 + 1));
    nw_sim_free(sim);
}

static void test_slow_node_applies_back_pressure(void)
{
    begin_netlist(1);
    add_ring(0, 4, "", "width=1 latency=0");
    struct nw_sim *sim = rig_build(netlist);
    struct driver_command *packets[8];
    for (unsigned i = 0; i < NW_LENGTH(packets); i++)
        packets[i] = send_packet(sim, 0, 1, 100);
    rig_run(sim);
    /* Three links hold a packet each, and each credit takes a cycle. */
    EXPECT_EQUAL(packets[7]->send_cycle, get_arrival_cycle(packets[4]) + 3);
    EXPECT_EQUAL(get_arrival_cycle(packets[7]), get_arrival_cycle(packets[4]) + 300);
    nw_sim_free(sim);
}

/* Stop 0 streams through stop 1, where one packet is injected. Returns how many stream packets overtake it. */
static unsigned count_overtaking_packets(unsigned stream_qos, unsigned injected_qos, uint64_t expected_itags)
{
    struct nw_sim *sim = build_single_ring(6, "itag_after=5");
    struct driver_command *stream[16];
    for (unsigned i = 0; i < NW_LENGTH(stream); i++) {
        stream[i] = send_packet(sim, 0, 2, 512);
        stream[i]->txn.qos = (uint8_t)stream_qos;
    }
    struct driver_command *injected = send_packet(sim, 1, 2, 512);
    injected->txn.qos = (uint8_t)injected_qos;
    injected->min_send_cycle = 3;
    rig_run(sim);
    unsigned overtaking_count = 0;
    for (unsigned i = 1; i < NW_LENGTH(stream); i++) /* the first is already in flight */
        overtaking_count += get_arrival_cycle(stream[i]) < get_arrival_cycle(injected);
    EXPECT_EQUAL(rig_get_stat(sim, "ring.itags"), expected_itags);
    nw_sim_free(sim);
    return overtaking_count;
}

static void test_arbitration_uses_qos_then_age_until_an_itag(void)
{
    EXPECT_EQUAL(count_overtaking_packets(0, 1, 0), 0);
    EXPECT_EQUAL(count_overtaking_packets(0, 0, 0), 3); /* those sent by cycle 3 */
    EXPECT_EQUAL(count_overtaking_packets(1, 0, 1), 5);
}

static void test_head_packet_inherits_queued_qos(void)
{
    struct nw_sim *sim = build_single_ring(6, "");
    struct driver_command *in_flight = send_packet(sim, 0, 2, 512);
    for (unsigned i = 0; i < 3; i++)
        send_packet(sim, 0, 2, 512);
    send_packet(sim, 1, 2, 512)->min_send_cycle = 3;
    struct driver_command *high_priority = send_packet(sim, 1, 2, 512);
    high_priority->txn.qos = 1;
    rig_run(sim);
    EXPECT_EQUAL(get_arrival_cycle(high_priority), get_arrival_cycle(in_flight) + 4 + 4);
    nw_sim_free(sim);
}

static void test_full_ring_does_not_deadlock(void)
{
    constexpr int STOP_COUNT = 9;
    constexpr int PACKETS_PER_STOP = 20;
    begin_netlist(1);
    add_ring(0, STOP_COUNT, "", IDEAL_MEMORY);
    struct nw_sim *sim = rig_build(netlist);
    for (unsigned i = 0; i < STOP_COUNT * PACKETS_PER_STOP; i++)
        send_packet(sim, i % STOP_COUNT, (i + STOP_COUNT / 2) % STOP_COUNT, 512);
    EXPECT_EQUAL(rig_run(sim), NW_IDLE);
    EXPECT_EQUAL(rig_get_stat(sim, "sram.accesses"), STOP_COUNT * PACKETS_PER_STOP);
    nw_sim_free(sim);
}

static void test_unreachable_node_halts(void)
{
    struct nw_sim *sim = build_single_ring(2, "");
    send_packet(sim, 0, 7, 0);
    expect_halt(sim, "no route leads from stop0 to node 7");
}

static void test_invalid_planes_are_rejected(void)
{
    begin_netlist(1);
    add_ring(0, 3, "", IDEAL_MEMORY);
    add_ring(3, 3, "", IDEAL_MEMORY);
    connect_ports(netlist, 1, 1, "stop0.bridge_out stop3.bridge_in");
    connect_ports(netlist, 1, 1, "stop3.bridge_out stop0.bridge_in");
    expect_netlist_error(netlist, "could deadlock");

    begin_netlist(1);
    add_ring(0, 1, "", IDEAL_MEMORY);
    add_ring(1, 1, "", IDEAL_MEMORY);
    connect_ports(netlist, 1, 1, "stop0.bridge_out stop1.die_in");
    expect_netlist_error(netlist, "stop0.bridge_out must lead to a ring stop's bridge_in");

    begin_netlist(1);
    add_ring(0, 2, "", IDEAL_MEMORY);
    nw_netlist_override_param(netlist, NW_HERE, "ring.node", (struct nw_raw_value){.text = "3"});
    expect_netlist_error(netlist, "both eject to node 3");
}

TESTS(TEST(test_packets_take_the_shortest_path), TEST(test_equal_paths_use_both_directions),
      TEST(test_payload_cuts_through_and_occupies_outputs), TEST(test_bridge_packet_overtakes_die_link_packet),
      TEST(test_slow_node_applies_back_pressure), TEST(test_arbitration_uses_qos_then_age_until_an_itag),
      TEST(test_head_packet_inherits_queued_qos), TEST(test_full_ring_does_not_deadlock),
      TEST(test_unreachable_node_halts), TEST(test_invalid_planes_are_rejected));
