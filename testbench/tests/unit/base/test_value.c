#include "model/base/arith.h"
#include "model/base/param.h"
#include "testbench/tests/support/test.h"

constexpr int HZ = 1650000000;

static void test_values_parse_exactly(void)
{
    static const struct {
        const char *text;
        enum nw_unit unit;
        uint64_t value;
    } cases[] = {
        {"15cy", NW_CYCLES, 15},    {"15", NW_CYCLES, 15},
        {"65ns", NW_CYCLES, 108},   {"20ns", NW_CYCLES, 33},
        {"1ps", NW_CYCLES, 1},      {"19.375ns", NW_TIME, 19375},
        {"65", NW_TIME, 65000},     {"2\u00b5s", NW_TIME, 2000000},
        {"8KiB", NW_BYTES, 8192},   {" 1.5 mib ", NW_BYTES, 3 << 19},
        {"0x200", NW_BYTES, 512},   {"1e3", NW_COUNT, 1000},
        {"1.65GHz", NW_HERTZ, HZ},  {"50%", NW_PERCENT, 50},
        {"0.5pJ", NW_ENERGY, 500},  {"0", NW_POWER, 0},
        {"1.2V", NW_VOLTAGE, 1200}, {"100B/cy", NW_BYTES_PER_CYCLE, 100},
        {".5KiB", NW_BYTES, 512},   {"2.", NW_COUNT, 2},
        {"2500E-2", NW_COUNT, 25},
    };
    for (size_t i = 0; i < NW_LENGTH(cases); i++) {
        uint64_t value = 0;
        CU_ASSERT(nw_value_parse(cases[i].text, cases[i].unit, HZ, &value, &(struct nw_error){}));
        EXPECT_EQUAL(value, cases[i].value);
    }
}

static void test_invalid_values_report_cause(void)
{
    static const struct {
        const char *text;
        enum nw_unit unit;
        const char *cause;
    } cases[] = {
        {"3KiB", NW_CYCLES, "'3KiB' is not cycles"},
        {"65", NW_CURRENT, "not a current with its unit"},
        {"3cy", NW_TIME, "not a time"},
        {"8KB", NW_BYTES, "8KiB"},
        {"8 kb ", NW_BYTES, "units of 1000 and 1024"},
        {"1.5G", NW_BYTES, "units of 1000 and 1024"},
        {"8Kx", NW_BYTES, "not a size"},
        {"", NW_COUNT, "not an integer"},
        {"-1", NW_COUNT, "'-1'"},
        {"1,5", NW_TIME, "'1,5'"},
        {"1.2.3", NW_TIME, "'1.2.3'"},
        {"1e", NW_COUNT, "'1e'"},
        {".", NW_COUNT, "'.'"},
        {"nan", NW_COUNT, "'nan'"},
        {"1.5cy", NW_CYCLES, "not an integer multiple of 1cy"},
        {"0.1ps", NW_TIME, "integer multiple of 1ps"},
        {"99999999TiB", NW_BYTES, "too large"},
        {"1e400", NW_COUNT, "'1e400'"},
        {"18446744073709551617", NW_COUNT, "'18446744073709551617'"},
    };
    for (size_t i = 0; i < NW_LENGTH(cases); i++) {
        struct nw_error error = {};
        CU_ASSERT_FALSE(nw_value_parse(cases[i].text, cases[i].unit, HZ, &(uint64_t){}, &error));
        EXPECT_CONTAINS(error.text, cases[i].cause);
    }
}

static void test_format_and_parse_round_trip(void)
{
    uint64_t random = 1;
    for (int trial = 0; trial < 70000; trial++) {
        enum nw_unit unit = trial % (NW_VOLTAGE + 1);
        uint64_t value = nw_random(&random) >> (1 + nw_random_below(&random, 63)), parsed = 0;
        uint64_t granularity = (uint64_t[]){1, 1000, 1024, 1000000, 1 << 30, 1000000000}[nw_random_below(&random, 6)];
        value -= value % granularity;
        CU_ASSERT_FATAL(nw_value_parse(nw_value_format(value, unit).text, unit, HZ, &parsed, &(struct nw_error){}));
        CU_ASSERT_EQUAL_FATAL(parsed, value);
    }
    CU_ASSERT_STRING_EQUAL(nw_value_format(HZ, NW_HERTZ).text, "1.65GHz");
}

static void test_range_includes_both_bounds(void)
{
    struct nw_param param = {.name = "size", .unit = NW_BYTES, .min = 512, .max = 4096};
    static const char *const texts[] = {"511", "512B", "4KiB", "4097"};
    for (size_t i = 0; i < NW_LENGTH(texts); i++)
        EXPECT_EQUAL(nw_param_parse(&param, texts[i], HZ, &(uint64_t){}, &(struct nw_error){}), i == 1 || i == 2);
}

TESTS(TEST(test_values_parse_exactly), TEST(test_invalid_values_report_cause), TEST(test_format_and_parse_round_trip),
      TEST(test_range_includes_both_bounds));
