/* The inner loops of an mmad, for each kind of host. All give the same bytes, since each lane is one result. */
#pragma once

#include "model/protocol/dtype.h"

/* The sums of one tile stay in the host's registers. A is stored by rows, and B in panels of TILE_COLUMNS. */
constexpr size_t TILE_ROWS = 4;
constexpr size_t TILE_COLUMNS = 16;

union word {
    float real;
    uint32_t integer;
};

typedef union word product_tile[TILE_ROWS][TILE_COLUMNS];

/* Sets `tile` to the sums of `steps` products, in their order. The rows of `a` are `k` words apart. */
typedef void tile_multiplier(const union word *a, const union word *b, size_t k, size_t steps, product_tile tile);
/* Adds each row of `tile` to TILE_COLUMNS words at `rows`, which need no alignment. A NaN becomes the canonical one. */
typedef void tile_adder(void *const rows[TILE_ROWS], product_tile tile, bool saturates);

struct product_kernels {
    /* Converts `count` packed elements. Each TILE_COLUMNS words of `output` start `group_stride` words after the last
     * ones. Returns whether all are finite. */
    bool (*widen)(enum dtype dtype, const uint8_t *elements, size_t count, union word *output, size_t group_stride);
    tile_multiplier *multiply_reals, *multiply_integers;
    tile_multiplier *multiply_exact_reals; /* only if every product is exact in f32, so that it may be fused */
    tile_adder *add_reals, *add_integers;
};

extern const struct product_kernels portable_product_kernels;

/* Returns the fastest that the host can run. */
const struct product_kernels *product_select_kernels(void);

/* Floats other than f32 and bf16 have few enough digits, and a small enough range, for their products to be exact in
 * f32. */
static inline tile_multiplier *product_get_multiplier(const struct product_kernels *kernels, enum dtype dtype)
{
    if (!dtype_is_float(dtype))
        return kernels->multiply_integers;
    return dtype == DTYPE_F32 || dtype == DTYPE_BF16 ? kernels->multiply_reals : kernels->multiply_exact_reals;
}
