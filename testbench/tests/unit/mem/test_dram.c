#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "testbench/tests/support/dram_checker.h"
#include "testbench/tests/support/rig.h"

// clang-format off
static const struct dram_spec hbm3 = {
    .sids = 2, .groups = 4, .banks = 4, .burst_size = 32, .tBL = 2, .CL = 20, .CWL = 10, .tRCDRD = 31, .tRCDWR = 15,
    .tRP = 26, .tRAS = 45, .tRC = 72, .tRTP = 9, .tWR = 33, .tCCD_S = 2, .tCCD_L = 4, .tCCD_R = 3, .tWTR_S = 7,
    .tWTR_L = 10, .tRTW = 20, .tRRD_S = 4, .tRRD_L = 5, .tFAW = 24, .tPPD = 2, .tACT = 2, .tREFI = 6240,
    .tRFCab = 560, .tRFCpb = 320, .tRREFD = 13, .tXP = 7, .tCKE = 13,
};
static const struct dram_spec hbm2 = {
    .sids = 1, .groups = 4, .banks = 4, .burst_size = 64, .tBL = 2, .CL = 14, .CWL = 4, .tRCDRD = 14, .tRCDWR = 14,
    .tRP = 14, .tRAS = 34, .tRC = 48, .tRTP = 5, .tWR = 16, .tCCD_S = 1, .tCCD_L = 2, .tCCD_R = 2, .tWTR_S = 6,
    .tWTR_L = 8, .tRTW = 14, .tRRD_S = 4, .tRRD_L = 6, .tFAW = 30, .tPPD = 1, .tACT = 1, .tREFI = 3900,
    .tRFCab = 260, .tRFCpb = 96, .tRREFD = 8, .tXP = 8, .tCKE = 8,
};
// clang-format on

/* The device alone: no controller or path latency, and a linear address mapping. */
#define DEVICE_ONLY "controller_latency=0 way_latency=0 bank_hash=false mapping=column,bank,group,sid,row "
constexpr int NEXT_ROW = 32 * 1024;
constexpr int LINK_CYCLES = 2;
constexpr int CLOCK_MHZ = 1750;

struct fixture {
    struct nw_sim *sim;
    struct nw_module *driver;
    struct dram_log log;
    uint64_t timing_hash; /* of the send and response cycles of random traffic */
};

struct link_options {
    unsigned request_depth, response_depth;
    unsigned request_latency;
};

/* If `spec` is null, the channel has the default parameters. */
static void build_fixture_with_links(struct fixture *fixture, const struct dram_spec *spec, const char *settings,
                                     struct link_options links)
{
    struct nw_netlist *netlist = nw_netlist_new();
    const struct nw_clock_spec *clock = nw_clock(netlist, "main", "1750MHz");
    nw_add(netlist, &driver_class, "driver", clock, "");
    char *all_settings = nullptr;
    size_t size;
    FILE *text = open_memstream(&all_settings, &size);
#define SETTING(name) fprintf(text, #name "=%" PRIu64 " ", spec->name);
    if (spec) {
        DRAM_SPEC_FIELDS(SETTING)
    }
    fputs(settings, text);
    fclose(text);
    nw_add(netlist, &dram_class, "memory", clock, all_settings);
    free(all_settings);
    nw_connect(netlist, "driver.req", "memory.req", links.request_latency, links.request_depth);
    nw_connect(netlist, "memory.rsp", "driver.rsp", 1, links.response_depth);
    *fixture = (struct fixture){.sim = rig_build(netlist)};
    fixture->driver = nw_sim_find(fixture->sim, "driver");
}

static void build_fixture(struct fixture *fixture, const struct dram_spec *spec, const char *settings)
{
    build_fixture_with_links(fixture, spec, settings, (struct link_options){4, 128, 1});
}

static void free_fixture(struct fixture *fixture)
{
    free(fixture->log.commands.at);
    nw_sim_free(fixture->sim);
}

static struct driver_command *send_command_at(struct fixture *fixture, nw_cycle due, enum mem_op op, uint64_t address,
                                              uint32_t bytes)
{
    struct driver_command *command = driver_send_command(fixture->driver, op, address, bytes, nullptr);
    command->min_send_cycle = due;
    return command;
}

/* Random traffic */

constexpr int COMMANDS = 400;
constexpr int HOT_BYTES = 4 * NEXT_ROW;

/* Dense, sparse and idle phases over a few rows of each bank. Checks the data, and returns the requested burst count.
 */
static uint64_t run_random_traffic(struct fixture *fixture, uint64_t seed, uint32_t burst_size)
{
    uint8_t *memory = nw_alloc(HOT_BYTES, 1), (*expected)[MEM_LINE] = nw_alloc(COMMANDS, MEM_LINE);
    struct driver_command *commands[COMMANDS];
    uint64_t bursts = 0, due = 0;
    for (size_t i = 0; i < COMMANDS; i++) {
        due +=
            nw_random_below(&seed, 40) ? nw_random_below(&seed, i / 100 % 2 ? 200 : 2) : nw_random_below(&seed, 9000);
        uint32_t bytes = nw_random_below(&seed, 2) ? MEM_LINE : 1 + nw_random_below(&seed, 100);
        uint64_t address = nw_random_below(&seed, HOT_BYTES / MEM_LINE) * MEM_LINE;
        address += nw_random_below(&seed, MEM_LINE - bytes + 1);
        bool writes = nw_random_below(&seed, 5) < 2;
        if (writes)
            memset(memory + address, (int)(i % 255 + 1), bytes);
        memcpy(expected[i], memory + address, bytes);
        commands[i] = driver_send_command(fixture->driver, writes ? MEM_WRITE : MEM_READ, address, bytes,
                                          writes ? expected[i] : nullptr);
        commands[i]->min_send_cycle = due;
        commands[i]->txn.flags = MEM_DMA;
        bursts += mem_compute_span(address, bytes, burst_size) / burst_size;
    }
    EXPECT_EQUAL(rig_run(fixture->sim), NW_IDLE);
    for (size_t i = 0; i < COMMANDS; i++) {
        CU_ASSERT(commands[i]->response_count == 1 && !memcmp(commands[i]->bytes, expected[i], commands[i]->txn.bytes));
        fixture->timing_hash = (fixture->timing_hash * 31 + commands[i]->send_cycle) * 31 + commands[i]->response_cycle;
    }
    free(memory);
    free(expected);
    return bursts;
}

/* Returns `spec` with each timing increased by a random amount, so that no rule is masked by another. */
static struct dram_spec randomize_timings(struct dram_spec spec, uint64_t *seed)
{
    uint64_t *times[] = {&spec.tRCDRD, &spec.tRCDWR, &spec.tRP,    &spec.tRAS,   &spec.tRC,    &spec.tRTP, &spec.tWR,
                         &spec.tCCD_S, &spec.tCCD_L, &spec.tCCD_R, &spec.tWTR_S, &spec.tWTR_L, &spec.tRTW, &spec.tRRD_S,
                         &spec.tRRD_L, &spec.tFAW,   &spec.tPPD,   &spec.tRREFD, &spec.tXP,    &spec.tCKE};
    for (size_t i = 0; i < NW_LENGTH(times); i++)
        *times[i] += nw_random_below(seed, *times[i] + 2);
    return spec;
}

static char *generate_settings(const char *page_policy, const char *refresh, uint64_t *seed)
{
    static const char *const mappings[] = {"group:1,column,group,bank,sid,row", "group,column,bank,sid,row",
                                           "column,bank,group,sid,row", "column:1,sid,bank,column,group,row"};
    uint64_t draw = nw_random(seed);
    return nw_format("page_policy=%s refresh=%s mapping=%s read_queue=%d write_queue=%d power_down_after=%d "
                     "way_latency=%d overtake_limit=%d",
                     page_policy, refresh, mappings[draw % 4], draw & 12 ? 32 : 1, draw & 48 ? 32 : 1,
                     (int)(draw >> 6 & 3) * 20, draw & 256 ? 150 : 0, draw & 1536 ? 256 : 0);
}

/* Returns the number of steps saved when no listener is attached. */
static int64_t check_random_run(const struct dram_spec *spec, const char *settings, uint64_t seed)
{
    struct fixture observed, unobserved;
    struct link_options links = {2 + seed % 15, seed & 256 ? 128 : 3, seed & 512 ? 1 : 150};
    build_fixture_with_links(&observed, spec, settings, links);
    dram_log_attach_listener(&observed.log, observed.sim);
    uint64_t bursts = run_random_traffic(&observed, seed, spec->burst_size), issued = 0;
    const char *violation = dram_log_find_violation(&observed.log, spec);
    if (*violation)
        fprintf(stderr, "%s is violated with %s\n", violation, settings);
    CU_ASSERT_STRING_EQUAL(violation, "");
    for (enum dram_command command = DRAM_RD; command <= DRAM_WRA; command++)
        issued += dram_log_count_commands(&observed.log, command);
    EXPECT_EQUAL(issued, bursts);

    /* With no listener, the module skips idle refreshes and runs ahead while its queue is full; results must be equal.
     */
    build_fixture_with_links(&unobserved, spec, settings, links);
    run_random_traffic(&unobserved, seed, spec->burst_size);
    NW_EACH_DECLARED (stat, dram_class.stats)
        EXPECT_EQUAL(nw_read_stat(nw_sim_find(unobserved.sim, "memory"), stat),
                     nw_read_stat(nw_sim_find(observed.sim, "memory"), stat));
    EXPECT_EQUAL(unobserved.timing_hash, observed.timing_hash);
    int64_t saved_steps = (int64_t)(observed.sim->event_count - unobserved.sim->event_count);
    free_fixture(&observed);
    free_fixture(&unobserved);
    return saved_steps;
}

static void test_random_traffic_violates_no_rule(void)
{
    static const char *const pages[] = {"open", "closed", "adaptive"}, *const refreshes[] = {"none", "all_bank",
                                                                                             "per_bank"};
    uint64_t seed = 1;
    int64_t saved_steps = 0;
    for (unsigned run = 0; run < 9 * 8; run++) {
        unsigned round = run / 9;
        struct dram_spec spec = round % 2 ? hbm2 : hbm3;
        if (round >= 4)
            spec = randomize_timings(spec, &seed);
        char *settings = generate_settings(pages[run % 3], refreshes[run / 3 % 3], &seed);
        saved_steps += check_random_run(&spec, settings, nw_random(&seed));
        free(settings);
    }
    CU_ASSERT(saved_steps > 0);
}

/* This also shows that the model waits no longer than each rule requires. */
static void test_checker_detects_one_cycle_violation(void)
{
    struct fixture fixture;
    build_fixture(&fixture, &hbm3, "page_policy=open refresh=per_bank power_down_after=20");
    dram_log_attach_listener(&fixture.log, fixture.sim);
    run_random_traffic(&fixture, 1, hbm3.burst_size);
#define STRICTER(name)                                                            \
    {                                                                             \
        struct dram_spec stricter = hbm3;                                         \
        stricter.name++;                                                          \
        EXPECT_CONTAINS(dram_log_find_violation(&fixture.log, &stricter), #name); \
    }
    // clang-format off
    STRICTER(tRCDRD) STRICTER(tRCDWR) STRICTER(tRP) STRICTER(tRAS) STRICTER(tRC) STRICTER(tRTP) STRICTER(tWR)
    STRICTER(tCCD_S) STRICTER(tCCD_L) STRICTER(tCCD_R) STRICTER(tWTR_S) STRICTER(tWTR_L) STRICTER(tRTW)
    STRICTER(tRRD_S) STRICTER(tRRD_L) STRICTER(tFAW) STRICTER(tPPD) STRICTER(tRFCpb) STRICTER(tRREFD) STRICTER(tXP)
    free_fixture(&fixture);
    // clang-format on
}

/* Latencies */

static void test_single_read_latency_matches_datasheet(void)
{
    struct fixture fixture;
    build_fixture(&fixture, &hbm3, DEVICE_ONLY "page_policy=open refresh=none power_down_after=0");
    struct driver_command *closed = send_command_at(&fixture, 0, MEM_READ, 0, 32),
                          *hit = send_command_at(&fixture, 200, MEM_READ, 32, 32);
    struct driver_command *conflict = send_command_at(&fixture, 400, MEM_READ, NEXT_ROW, 32);
    rig_run(fixture.sim);
    EXPECT_EQUAL(driver_get_latency(hit), LINK_CYCLES + hbm3.CL + hbm3.tBL);
    EXPECT_EQUAL(driver_get_latency(closed), driver_get_latency(hit) + hbm3.tRCDRD);
    EXPECT_EQUAL(driver_get_latency(conflict), driver_get_latency(closed) + hbm3.tRP);
    free_fixture(&fixture);
}

static double compute_mean_read_ns(struct fixture *fixture)
{
    return (double)rig_get_stat(fixture->sim, "dram.read_cycles") / (double)rig_get_stat(fixture->sim, "dram.reads") *
           1000 / CLOCK_MHZ;
}

static double compute_bus_utilization(struct fixture *fixture)
{
    return (double)rig_get_stat(fixture->sim, "dram.data_cycles") / (double)fixture->driver->clock->now;
}

static double measure_idle_read_ns(const char *settings)
{
    struct fixture fixture;
    build_fixture(&fixture, nullptr, settings);
    uint64_t seed = 1;
    for (nw_cycle due = 0; due < 2000000; due += 1000 + nw_random_below(&seed, 1000))
        send_command_at(&fixture, due, MEM_READ, nw_random_below(&seed, 1 << 21) * MEM_LINE, 64);
    rig_run(fixture.sim);
    double mean = compute_mean_read_ns(&fixture);
    free_fixture(&fixture);
    return mean;
}

static void test_idle_row_miss_takes_65_ns(void)
{
    double without_refresh = measure_idle_read_ns("refresh=none");
    EXPECT_NEAR(without_refresh, 65, 0.05);
    /* Each of its two banks is being refreshed for 200 ns in 3,900, and is then half done on average. */
    EXPECT_NEAR(measure_idle_read_ns("") - without_refresh, 2 * 200.0 / 3900 * 100, 0.25);
}

/* Random lines, half of them written, one every `gap` cycles on average. */
static void run_even_mix(struct fixture *fixture, double gap)
{
    uint64_t seed = 1;
    build_fixture(fixture, nullptr, "");
    for (nw_cycle due = 0, count = 0; count < 40000; due++) {
        if (gap && (double)nw_random_below(&seed, 1 << 20) * gap >= 1 << 20)
            continue;
        enum mem_op op = nw_random_below(&seed, 2) ? MEM_WRITE : MEM_READ;
        send_command_at(fixture, due, op, nw_random_below(&seed, 1 << 21) * MEM_LINE, MEM_LINE);
        count++;
    }
    rig_run(fixture->sim);
}

/* The load is 90% of what the channel can sustain. */
static void test_even_mix_near_saturation_takes_320_ns(void)
{
    struct fixture saturated, near_saturation;
    run_even_mix(&saturated, 0);
    EXPECT_BETWEEN(compute_bus_utilization(&saturated), 0.90, 0.96);
    run_even_mix(&near_saturation, 16 * 2 / (0.9 * compute_bus_utilization(&saturated)));
    EXPECT_NEAR(compute_mean_read_ns(&near_saturation), 320, 0.15);
    free_fixture(&saturated);
    free_fixture(&near_saturation);
}

/* Common bugs of DRAM simulators */

static void test_full_write_queue_drains_behind_older_read(void)
{
    struct fixture fixture;
    build_fixture(&fixture, &hbm3, DEVICE_ONLY "write_queue=4 write_batch=32 write_patience=1000000");
    for (uint64_t row = 8; row; row--)
        send_command_at(&fixture, 0, MEM_READ, row * NEXT_ROW, 32);
    struct driver_command *read = send_command_at(&fixture, 0, MEM_READ, 0, 32), *write = nullptr;
    for (uint8_t value = 1; value <= 20; value++)
        write = driver_send_command(fixture.driver, MEM_WRITE, 0, 1, &value);
    struct driver_command *after = send_command_at(&fixture, 0, MEM_READ, 0, 32);
    EXPECT_EQUAL(rig_run(fixture.sim), NW_IDLE);
    EXPECT_EQUAL(read->bytes[0], 0);
    EXPECT_EQUAL(after->bytes[0], 20);
    EXPECT_BETWEEN(write->response_cycle, 1, 20 * hbm3.tRC);
    free_fixture(&fixture);
}

static void test_single_write_reaches_device(void)
{
    struct fixture fixture;
    build_fixture(&fixture, &hbm3, DEVICE_ONLY "page_policy=open");
    dram_log_attach_listener(&fixture.log, fixture.sim);
    struct driver_command *write = send_command_at(&fixture, 0, MEM_WRITE, 0, 32);
    rig_run(fixture.sim);
    EXPECT_EQUAL(dram_log_count_commands(&fixture.log, DRAM_WR), 1);
    EXPECT_EQUAL(driver_get_latency(write), LINK_CYCLES + hbm3.tRCDWR + hbm3.CWL + hbm3.tBL);
    free_fixture(&fixture);
}

static void test_row_hits_starve_no_request(void)
{
    struct fixture fixture;
    build_fixture(&fixture, &hbm3, DEVICE_ONLY "page_policy=open refresh=none write_patience=500");
    send_command_at(&fixture, 0, MEM_READ, 0, 32);
    struct driver_command *miss = send_command_at(&fixture, 0, MEM_READ, NEXT_ROW, 32),
                          *write = send_command_at(&fixture, 0, MEM_WRITE, 1024, 32);
    for (unsigned i = 0; i < 3000; i++)
        send_command_at(&fixture, 0, MEM_READ, 0, 32);
    rig_run(fixture.sim);
    EXPECT_BETWEEN(miss->response_cycle, 1, 300);
    EXPECT_BETWEEN(write->response_cycle, 1, 2000);
    free_fixture(&fixture);
}

static void test_refreshes_stay_on_schedule(void)
{
    for (unsigned mode = 0; mode < 4; mode++) {
        bool per_bank = mode & 1, busy = mode & 2;
        struct fixture fixture;
        build_fixture(&fixture, &hbm3,
                      per_bank ? DEVICE_ONLY "page_policy=open refresh=per_bank"
                               : DEVICE_ONLY "page_policy=open refresh=all_bank");
        dram_log_attach_listener(&fixture.log, fixture.sim);
        for (unsigned i = 0; busy && i < 500; i++)
            send_command_at(&fixture, 0, MEM_READ, 0, MEM_LINE);
        struct driver_command *last = send_command_at(&fixture, 5 * hbm3.tREFI, MEM_READ, 0, 32);
        rig_run(fixture.sim);
        uint64_t due = last->response_cycle / (hbm3.tREFI / (per_bank ? 32 : 1));
        EXPECT_BETWEEN(rig_get_stat(fixture.sim, "dram.refreshes"), due - per_bank, due);
        CU_ASSERT_STRING_EQUAL(dram_log_find_violation(&fixture.log, &hbm3), "");
        free_fixture(&fixture);
    }
}

static void test_stream_reaches_peak_bandwidth(void)
{
    for (unsigned writes = 0; writes < 2; writes++) {
        struct fixture fixture;
        build_fixture(&fixture, &hbm3, "refresh=none way_latency=0");
        for (uint64_t line = 0; line < 4000; line++)
            send_command_at(&fixture, 0, writes ? MEM_WRITE : MEM_READ, line * MEM_LINE, MEM_LINE);
        rig_run(fixture.sim);
        EXPECT_EQUAL(rig_get_stat(fixture.sim, "dram.data_cycles"), hbm3.tBL * 16 * 4000);
        EXPECT_BETWEEN(compute_bus_utilization(&fixture), 0.98, 1);
        free_fixture(&fixture);
    }
}

TESTS(TEST(test_random_traffic_violates_no_rule), TEST(test_checker_detects_one_cycle_violation),
      TEST(test_single_read_latency_matches_datasheet), TEST(test_idle_row_miss_takes_65_ns),
      TEST(test_even_mix_near_saturation_takes_320_ns), TEST(test_full_write_queue_drains_behind_older_read),
      TEST(test_single_write_reaches_device), TEST(test_row_hits_starve_no_request),
      TEST(test_refreshes_stay_on_schedule), TEST(test_stream_reaches_peak_bandwidth));
