/* The sparse store against a plain array. */
#include <string.h>

#include "model/base/arith.h"
#include "model/engine/store.h"
#include "testbench/tests/support/test.h"

constexpr uint64_t STORE_BYTES = 16384;

static void test_random_writes_match_an_array(void)
{
    struct nw_arena arena = {};
    struct nw_store store = nw_make_store(&arena, STORE_BYTES);
    uint8_t expected[STORE_BYTES] = {}, actual[STORE_BYTES];
    uint64_t random = 1;
    for (int trial = 0; trial < 2000; trial++) {
        uint64_t address = nw_random_below(&random, STORE_BYTES), kind = nw_random_below(&random, 3);
        uint64_t bytes = 1 + nw_random_below(&random, STORE_BYTES - address);
        memset(expected + address, kind == 2 ? trial | 1 : 0, bytes);
        nw_store_write(&store, address, kind ? expected + address : nullptr, bytes);
        nw_store_read(&store, 0, actual, STORE_BYTES);
        CU_ASSERT_FATAL(!memcmp(actual, expected, STORE_BYTES));
    }
    nw_arena_release(&arena);
}

static void test_zeroed_pages_are_released(void)
{
    struct nw_arena arena = {};
    struct nw_store store = nw_make_store(&arena, STORE_BYTES);
    nw_store_write(&store, 5000, "x", 1);
    CU_ASSERT_FALSE(nw_store_is_unallocated(&store, 0, STORE_BYTES));
    for (uint64_t address = 0; address < STORE_BYTES; address += 512)
        nw_store_write(&store, address, nullptr, 512);
    CU_ASSERT(nw_store_is_unallocated(&store, 0, STORE_BYTES));
    nw_arena_release(&arena);
}

TESTS(TEST(test_random_writes_match_an_array), TEST(test_zeroed_pages_are_released));
