/* The kernels that this host selects give the same bytes as the portable ones. */
#include <string.h>

#include "model/base/arith.h"
#include "model/core/matrix/product_kernels.h"
#include "testbench/tests/support/test.h"

constexpr size_t K = 37;
constexpr int TRIAL_COUNT = 200;

static const enum dtype dtypes[] = {DTYPE_F16, DTYPE_BF16, DTYPE_F32, DTYPE_FP8_E5M2, DTYPE_HIF8, DTYPE_I8};

/* With `byte_mask` 0xbf, floats are finite and small enough for their sums to stay so. */
static void fill_bytes(void *bytes, size_t count, uint8_t byte_mask, uint64_t *random)
{
    for (size_t i = 0; i < count; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)nw_random(random) & byte_mask;
}

struct tile_result {
    uint32_t sums[TILE_ROWS][TILE_COLUMNS];
    uint32_t finite_count;
};

static struct tile_result compute_tile(const struct product_kernels *kernels, enum dtype dtype, uint64_t seed)
{
    uint8_t elements[TILE_COLUMNS * K * sizeof(float)], byte_mask = seed % 2 ? 0xff : 0xbf;
    bool saturates = seed / 2 % 2, is_real = dtype_is_float(dtype);
    union word a[TILE_ROWS * K], b[TILE_COLUMNS * K];
    struct tile_result result = {};
    fill_bytes(elements, sizeof(elements), byte_mask, &seed);
    result.finite_count += kernels->widen(dtype, elements, TILE_ROWS * K, a, TILE_COLUMNS);
    fill_bytes(elements, sizeof(elements), byte_mask, &seed);
    result.finite_count += kernels->widen(dtype, elements, TILE_COLUMNS * K, b, TILE_COLUMNS);
    fill_bytes(result.sums, sizeof(result.sums), byte_mask, &seed);
    result.sums[0][0] = INT32_MAX;
    result.sums[0][1] = (uint32_t)INT32_MIN;
    product_tile tile;
    product_get_multiplier(kernels, dtype)(a, b, K, K, tile);
    void *const rows[] = {result.sums[0], result.sums[1], result.sums[2], result.sums[3]};
    (is_real ? kernels->add_reals : kernels->add_integers)(rows, tile, saturates);
    return result;
}

static void test_selected_kernels_equal_portable_ones(void)
{
    for (size_t i = 0; i < sizeof(dtypes) / sizeof(*dtypes); i++) {
        for (uint64_t seed = 0; seed < TRIAL_COUNT; seed++) {
            struct tile_result expected = compute_tile(&portable_product_kernels, dtypes[i], seed);
            struct tile_result actual = compute_tile(product_select_kernels(), dtypes[i], seed);
            EXPECT_EQUAL(memcmp(&actual, &expected, sizeof(actual)), 0);
        }
    }
}

TESTS(TEST(test_selected_kernels_equal_portable_ones));
