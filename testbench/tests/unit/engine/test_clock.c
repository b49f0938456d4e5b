#include "model/engine/clock.h"
#include "testbench/tests/support/test.h"

static const uint64_t frequencies[] = {1,          32768,      1000000000, 1650000000,
                                       1750000000, 2100000000, 3000000000, 3906250000};

static void test_edges_do_not_drift(void)
{
    for (size_t i = 0; i < sizeof(frequencies) / sizeof(*frequencies); i++) {
        struct nw_clock clock = nw_make_clock("any", frequencies[i]);
        for (uint64_t seconds = 0; seconds <= 3600; seconds += 400)
            EXPECT_EQUAL(nw_cycle_to_time(&clock, seconds * frequencies[i]), seconds * NW_PS_PER_SECOND);
    }
}

static void check_time(const struct nw_clock *clock, nw_time time)
{
    nw_cycle cycle = nw_time_to_cycle(clock, time);
    CU_ASSERT_FATAL(nw_cycle_to_time(clock, cycle) >= time);
    CU_ASSERT_FATAL(cycle == 0 || nw_cycle_to_time(clock, cycle - 1) < time);
}

static void test_time_rounds_up_to_edge(void)
{
    uint64_t random = 1;
    for (size_t i = 0; i < 200; i++) {
        uint64_t hz =
            i < sizeof(frequencies) / sizeof(*frequencies) ? frequencies[i] : 1 + nw_random_below(&random, 3906250000);
        struct nw_clock clock = nw_make_clock("any", hz);
        for (int trial = 0; trial < 2000; trial++) {
            nw_time time = nw_random(&random) >> (2 + trial % 62),
                    edge = nw_cycle_to_time(&clock, nw_time_to_cycle(&clock, time));
            check_time(&clock, time);
            check_time(&clock, edge);
            check_time(&clock, edge + 1);
        }
    }
}

static void test_edge_is_exact_time_rounded_down(void)
{
    uint64_t random = 2;
    for (int trial = 0; trial < 100000; trial++) {
        uint64_t hz = 1000000 + nw_random_below(&random, 3900000000), cycle = nw_random(&random) >> 32;
        struct nw_clock clock = nw_make_clock("any", hz);
        CU_ASSERT_EQUAL_FATAL(nw_cycle_to_time(&clock, cycle), (nw_uint128)cycle * NW_PS_PER_SECOND / hz);
    }
}

TESTS(TEST(test_edges_do_not_drift), TEST(test_time_rounds_up_to_edge), TEST(test_edge_is_exact_time_rounded_down));
