#include "testbench/tests/support/rig.h"

static struct nw_sim *build_sram(const char *settings)
{
    struct nw_netlist *netlist = nw_netlist_new();
    const struct nw_clock_spec *clock = nw_clock(netlist, "main", "1GHz");
    nw_add(netlist, &driver_class, "driver", clock, "");
    nw_add(netlist, &sram_class, "memory", clock, settings);
    nw_connect(netlist, "driver.req", "memory.req", 1, 4);
    nw_connect(netlist, "memory.rsp", "driver.rsp", 1, 16);
    return rig_build(netlist);
}

static void test_accesses_share_port(void)
{
    struct nw_sim *sim = build_sram("width=128 latency=10");
    struct nw_module *driver = nw_sim_find(sim, "driver");
    struct driver_command *first = driver_send_command(driver, MEM_READ, 0, 512, nullptr),
                          *second = driver_send_command(driver, MEM_READ, 512, 512, nullptr);
    EXPECT_EQUAL(rig_run(sim), NW_IDLE);
    EXPECT_EQUAL(first->response_cycle, 1 + 3 + 10 + 1);
    EXPECT_EQUAL(second->response_cycle, first->response_cycle + 4);
    EXPECT_EQUAL(rig_get_stat(sim, "sram.bytes"), 1024);
    nw_sim_free(sim);
}

static void test_atomic_returns_old_value(void)
{
    struct nw_sim *sim = build_sram("");
    struct nw_module *driver = nw_sim_find(sim, "driver");
    driver_send_command(driver, MEM_WRITE, 100, 1, &(uint8_t){40});
    struct driver_command *add = driver_send_command(driver, MEM_ATOMIC, 100, 1, &(uint8_t){2}),
                          *read = driver_send_command(driver, MEM_READ, 99, 2, nullptr);
    add->txn.dtype = DTYPE_U8;
    rig_run(sim);
    EXPECT_EQUAL(add->bytes[0], 40);
    EXPECT_EQUAL(read->bytes[0], 0);
    EXPECT_EQUAL(read->bytes[1], 42);
    nw_sim_free(sim);
}

static void test_out_of_bounds_address_halts_run(void)
{
    struct nw_sim *sim = build_sram("size=1KiB");
    driver_send_command(nw_sim_find(sim, "driver"), MEM_READ, 1024, 1, nullptr);
    CU_ASSERT_EQUAL_FATAL(rig_run(sim), NW_HALTED);
    EXPECT_CONTAINS(sim->findings.at[0].message, "beyond the 1KiB of memory");
    nw_sim_free(sim);
}

TESTS(TEST(test_accesses_share_port), TEST(test_atomic_returns_old_value), TEST(test_out_of_bounds_address_halts_run));
