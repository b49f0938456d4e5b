/* The bus interface and the SMMU, connected as in a block. */
#include "testbench/tests/support/wiring.h"

constexpr uint64_t GIB = UINT64_C(1) << 30;

constexpr int LOOKUP_CYCLES = 8;
constexpr int MEMORY_CYCLES = 50;
constexpr int PAGE_BYTES = 4096;
/* The SMMU, its link, the memory, and two links back. */
constexpr int TABLE_READ_CYCLES = LOOKUP_CYCLES + 1 + MEMORY_CYCLES + 2;

static struct nw_netlist *create_block_netlist(const char *biu_settings, const char *smmu_settings,
                                               unsigned response_depth)
{
    struct nw_netlist *netlist = nw_netlist_new();
    const struct nw_clock_spec *clock = nw_clock(netlist, "main", "1GHz");
    add_instance(netlist, clock, "biu biu %s", biu_settings);
    add_instance(netlist, clock, "smmu smmu %s", smmu_settings);
    add_instance(netlist, clock, "sram memory size=128GiB width=512 latency=%d", MEMORY_CYCLES);
    for (unsigned i = 0; i < 3; i++) {
        add_instance(netlist, clock, "driver %c", 'a' + i);
        connect_ports(netlist, 1, 16, "%c.req biu.req_in[%u]", 'a' + i, i);
        connect_ports(netlist, 1, i ? 64 : response_depth, "biu.rsp_out[%u] %c.rsp", i, 'a' + i);
    }
    connect_ports(netlist, 1, 64, "biu.req smmu.req_in");
    connect_ports(netlist, 1, 64, "smmu.req memory.req");
    connect_ports(netlist, 1, 64, "memory.rsp biu.rsp");
    connect_ports(netlist, 1, 8, "biu.walk_out smmu.walk_in");
    return netlist;
}

static void warm_tlb(struct nw_sim *sim, uint64_t address, uint64_t bytes)
{
    struct mem_access access = {.kind = ACCESS_WARM_TLB, .address = address, .bytes = bytes};
    CU_ASSERT(driver_access_untimed(nw_sim_find(sim, "a"), access));
}

static struct nw_sim *build_warm_block(const char *biu_settings, unsigned response_depth)
{
    struct nw_sim *sim = rig_build(create_block_netlist(biu_settings, "", response_depth));
    warm_tlb(sim, 0, 1);
    return sim;
}

static struct nw_sim *build_cold_block(const char *smmu_settings)
{
    return rig_build(create_block_netlist("", smmu_settings, 64));
}

static void test_responses_are_metered(void)
{
    struct nw_sim *sim = build_warm_block("width=100 latency=4", 64);
    struct driver_command *reads[26];
    for (unsigned i = 0; i < NW_LENGTH(reads); i++)
        reads[i] = send_command(sim, "a", MEM_READ, 0, 512);
    rig_run(sim);
    EXPECT_EQUAL(reads[0]->response_cycle, 1 + 4 + 1 + LOOKUP_CYCLES + 1 + MEMORY_CYCLES + 1 + 5 + 4 + 1);
    EXPECT_EQUAL(reads[25]->response_cycle - reads[0]->response_cycle, 25 * 512 / 100);
    nw_sim_free(sim);
}

static void test_masters_are_arbitrated_round_robin(void)
{
    static const char *const masters[] = {"a", "b", "c"};
    struct nw_sim *sim = build_warm_block("width=128 latency=0", 64);
    struct driver_command *writes[9];
    for (unsigned i = 0; i < NW_LENGTH(writes); i++)
        writes[i] = send_command(sim, masters[i % 3], MEM_WRITE, 0, 512);
    rig_run(sim);
    for (unsigned i = 0; i < NW_LENGTH(writes); i++)
        EXPECT_EQUAL(get_stage_cycle(writes[i], STAGE_SMMU), 1 + 3 + 1 + 4 * i);
    nw_sim_free(sim);
}

static void test_reads_and_writes_use_separate_channels(void)
{
    struct nw_sim *sim = build_warm_block("width=128", 64);
    struct driver_command *read = nullptr, *write = nullptr;
    for (unsigned i = 0; i < 100; i++) {
        read = send_command(sim, "a", MEM_READ, 0, 512);
        write = send_command(sim, "b", MEM_WRITE, 0, 512);
    }
    rig_run(sim);
    EXPECT_BETWEEN(read->response_cycle, 400, 400 + 75);
    EXPECT_BETWEEN(write->response_cycle, 400, 400 + 75);
    nw_sim_free(sim);
}

static void test_outstanding_limit_stalls_a_master(void)
{
    struct nw_sim *sim = build_warm_block("outstanding=1 latency=0", 64);
    struct driver_command *first = send_command(sim, "a", MEM_READ, 0, 32),
                          *second = send_command(sim, "a", MEM_READ, 0, 32);
    rig_run(sim);
    EXPECT_EQUAL(get_stage_cycle(second, STAGE_SMMU), get_stage_cycle(first, STAGE_NOC_UP) + 2);
    nw_sim_free(sim);
}

static void test_slow_master_blocks_no_other_master(void)
{
    struct nw_sim *sim = build_warm_block("width=512 latency=20", 1);
    struct driver_command *slow = nullptr, *other = send_command(sim, "b", MEM_READ, 0, 128);
    other->min_send_cycle = 10;
    for (unsigned i = 0; i < 8; i++)
        slow = send_command(sim, "a", MEM_READ, 0, 128);
    rig_run(sim);
    EXPECT_EQUAL(driver_get_latency(other), 1 + 20 + 1 + LOOKUP_CYCLES + 1 + MEMORY_CYCLES + 1 + 20 + 1);
    EXPECT_EQUAL(slow->response_cycle, driver_get_latency(other) + 7 * UINT64_C(2));
    nw_sim_free(sim);
}

static nw_cycle get_translation_cycles(const struct driver_command *command)
{
    return get_stage_cycle(command, STAGE_NOC_DOWN) - get_stage_cycle(command, STAGE_SMMU);
}

/* Returns the table read count of a single command to `address`, and checks that it explains the whole latency. */
static uint64_t count_table_reads(struct nw_sim *sim, uint64_t address)
{
    uint64_t initial_count = rig_get_stat(sim, "smmu.walk_reads");
    struct driver_command *command = send_command(sim, "a", MEM_READ, address, 32);
    rig_run(sim);
    uint64_t read_count = rig_get_stat(sim, "smmu.walk_reads") - initial_count;
    EXPECT_EQUAL(get_translation_cycles(command),
                 read_count ? 1 + read_count * TABLE_READ_CYCLES + LOOKUP_CYCLES : LOOKUP_CYCLES);
    return read_count;
}

static void test_walk_reads_each_level(void)
{
    static const struct {
        const char *settings;
        unsigned expected_reads;
    } cases[] = {
        {"page_size=4KiB", 4},
        {"page_size=2MiB", 3},
        {"page_size=1GiB", 2},
        {"page_size=4KiB stage2=true walk_cache=0", 4 + 5 * 3},
        {"page_size=2MiB stage2=true walk_cache=0", 3 + 4 * 3},
        {"page_size=1GiB stage2=true walk_cache=0", 2 + 3 * 2},
    };
    for (size_t i = 0; i < NW_LENGTH(cases); i++) {
        struct nw_sim *sim = build_cold_block(cases[i].settings);
        EXPECT_EQUAL(count_table_reads(sim, GIB), cases[i].expected_reads);
        EXPECT_EQUAL(count_table_reads(sim, GIB + 512), 0);
        EXPECT_EQUAL(rig_get_stat(sim, "sram.accesses"), 2 + cases[i].expected_reads);
        nw_sim_free(sim);
    }
}

static void test_walk_cache_skips_upper_levels(void)
{
    struct nw_sim *sim = build_cold_block("page_size=4KiB");
    EXPECT_EQUAL(count_table_reads(sim, GIB), 4);
    EXPECT_EQUAL(count_table_reads(sim, GIB + PAGE_BYTES), 1);
    EXPECT_EQUAL(count_table_reads(sim, GIB + (2 << 20)), 2);
    EXPECT_EQUAL(count_table_reads(sim, 2 * GIB), 3);
    nw_sim_free(sim);
}

static void test_tlb_evicts_the_least_recently_used_entry(void)
{
    static const struct {
        uint64_t page, expected_reads;
    } accesses[] = {{0, 4}, {1, 1}, {0, 0}, {2, 1}, {0, 0}, {1, 1}};
    struct nw_sim *sim = build_cold_block("page_size=4KiB tlb_entries=2");
    for (size_t i = 0; i < NW_LENGTH(accesses); i++)
        EXPECT_EQUAL(count_table_reads(sim, GIB + accesses[i].page * PAGE_BYTES), accesses[i].expected_reads);
    nw_sim_free(sim);
}

/* Sends two misses to one page, then a hit. Returns the cycles that the hit spends in the SMMU and its input link. */
static nw_cycle measure_hit_behind_misses(const char *settings, uint64_t expected_merged)
{
    struct nw_sim *sim = build_cold_block(settings);
    warm_tlb(sim, 2 * GIB, 1);
    struct driver_command *first = send_command(sim, "a", MEM_READ, GIB, 32),
                          *second = send_command(sim, "a", MEM_READ, GIB, 32);
    struct driver_command *hit = send_command(sim, "a", MEM_READ, 2 * GIB, 32);
    rig_run(sim);
    EXPECT_EQUAL(get_stage_cycle(second, STAGE_NOC_DOWN), get_stage_cycle(first, STAGE_NOC_DOWN) + 1);
    EXPECT_EQUAL(rig_get_stat(sim, "smmu.walks"), 1);
    EXPECT_EQUAL(rig_get_stat(sim, "smmu.merged"), expected_merged);
    nw_cycle time = get_stage_cycle(hit, STAGE_NOC_DOWN) - get_stage_cycle(first, STAGE_SMMU) - 2;
    nw_sim_free(sim);
    return time;
}

static void test_hits_overtake_misses_until_the_queue_is_full(void)
{
    EXPECT_EQUAL(measure_hit_behind_misses("", 1), 1 + LOOKUP_CYCLES);
    EXPECT_EQUAL(measure_hit_behind_misses("queue=1", 0), 1 + 3 * TABLE_READ_CYCLES + LOOKUP_CYCLES);
}

static nw_cycle measure_gap_between_walks(const char *settings)
{
    struct nw_sim *sim = build_cold_block(settings);
    struct driver_command *first = send_command(sim, "a", MEM_READ, GIB, 32),
                          *second = send_command(sim, "a", MEM_READ, 2 * GIB, 32);
    rig_run(sim);
    nw_cycle gap = get_stage_cycle(second, STAGE_NOC_DOWN) - get_stage_cycle(first, STAGE_NOC_DOWN);
    nw_sim_free(sim);
    return gap;
}

static void test_walkers_limit_concurrent_walks(void)
{
    EXPECT_EQUAL(measure_gap_between_walks("walkers=2 walk_cache=0"), 2);
    EXPECT_EQUAL(measure_gap_between_walks("walkers=1 walk_cache=0"), 3 * TABLE_READ_CYCLES - 1);
}

static void test_smmu_sets_routing_and_qos_fields(void)
{
    struct nw_sim *sim = build_cold_block("node=9 qos=3 partition=7");
    struct driver_command *command = send_command(sim, "a", MEM_READ, GIB, 32);
    rig_run(sim);
    EXPECT_EQUAL(command->txn.flags, MEM_FORCE_HOME);
    EXPECT_EQUAL(command->txn.source, 9);
    EXPECT_EQUAL(command->txn.qos, 3);
    EXPECT_EQUAL(command->txn.partition, 7);
    send_command(sim, "a", MEM_READ, 128 * GIB, 32);
    expect_halt(sim, "address 0x2000000000 is in no window of smmu");
}

static void test_invalid_settings_are_rejected(void)
{
    expect_netlist_error(create_block_netlist("", "page_size=12KiB", 1), "page_size must be a power of two, not 12KiB");
    expect_netlist_error(create_block_netlist("", "tlb_entries=24", 1),
                         "tlb_entries (24) must be tlb_ways (8) times a power of two");
}

TESTS(TEST(test_responses_are_metered), TEST(test_masters_are_arbitrated_round_robin),
      TEST(test_reads_and_writes_use_separate_channels), TEST(test_outstanding_limit_stalls_a_master),
      TEST(test_slow_master_blocks_no_other_master), TEST(test_walk_reads_each_level),
      TEST(test_walk_cache_skips_upper_levels), TEST(test_tlb_evicts_the_least_recently_used_entry),
      TEST(test_hits_overtake_misses_until_the_queue_is_full), TEST(test_walkers_limit_concurrent_walks),
      TEST(test_smmu_sets_routing_and_qos_fields), TEST(test_invalid_settings_are_rejected));
