/* The notation of the table of operations, and the lists that several rows share. Only operation_table.c includes it.
 */
#pragma once

#include "model/protocol/operations.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers" /* a row omits the columns that do not apply */

// clang-format off
enum : dtype_set {
    I4 = DTYPE_BIT(I4), I8 = DTYPE_BIT(I8), I16 = DTYPE_BIT(I16), I32 = DTYPE_BIT(I32), I64 = DTYPE_BIT(I64),
    U8 = DTYPE_BIT(U8), U16 = DTYPE_BIT(U16), U32 = DTYPE_BIT(U32), U64 = DTYPE_BIT(U64),
    F16 = DTYPE_BIT(F16), BF16 = DTYPE_BIT(BF16), F32 = DTYPE_BIT(F32), HIF8 = DTYPE_BIT(HIF8),
    FP8 = DTYPE_BIT(FP8) | DTYPE_BIT(FP8_E5M2), FP4 = DTYPE_BIT(MXFP4) | DTYPE_BIT(FP4_E1M2),
    INT8 = I8 | U8, INT16 = I16 | U16, INT32 = I32 | U32, INT64 = I64 | U64,
    NARROW_INTS = INT8 | INT16 | INT32, INTS = NARROW_INTS | INT64,
    REALS = F16 | F32, ALL_REALS = REALS | BF16, NUMBERS = INTS | ALL_REALS,
    WORDS = INT16 | INT32 | ALL_REALS, BYTE_FLOATS = FP8 | HIF8 | DTYPE_BIT(E8M0),
    E8M0 = DTYPE_BIT(E8M0), FRACTAL_TYPES = INT8 | WORDS,
    DMA_ATOMIC_TYPES = I8 | I16 | I32 | ALL_REALS, SCALAR_ATOMIC_TYPES = INT32 | INT64 | F32,
    B8 = INT8 | BYTE_FLOATS | I4 | FP4, B16 = INT16 | F16 | BF16, B32 = INT32 | F32, B64 = INT64,
    NARROW = B8 | B16 | B32, ANY = NARROW | B64,
    SAME = 0,
};

#define FORMS(...) ((const struct operation_form[]){__VA_ARGS__, {}})
#define FIELDS(...) ((const struct operation_field[]){__VA_ARGS__, {}})

enum {
    DIRECTED = 1 << ROUND_FLOOR | 1 << ROUND_CEIL | 1 << ROUND_NEAREST_AWAY | 1 << ROUND_TRUNCATE,
    DIRECTED_OR_ODD = DIRECTED | 1 << ROUND_ODD,
    AWAY_OR_HYBRID = 1 << ROUND_NEAREST_AWAY | 1 << ROUND_HYBRID,
};

#define BYTES(amount) {amount, 1, true, RATE_PUBLISHED}
#define BYTES_IN(amount, cycles) {amount, cycles, true, RATE_PUBLISHED}
#define ELEMENTS(amount) {amount, 1, false, RATE_PUBLISHED}
#define ASSUMED_BYTES(amount) {amount, 1, true, RATE_ASSUMED}
#define ASSUMED_ELEMENTS(amount) {amount, 1, false, RATE_ASSUMED}
#define ALONE .issues_alone = true

/* The chip has no instruction for these, and runs a sequence of others, of `cycles` for each 256 B. */
#define EMULATED(cycles) {256, cycles, true, RATE_ASSUMED, true}
#define FITTED(cycles) {256, cycles, true, RATE_FITTED, true}
#define EMULATED_950(types) {ON_950, types, SAME, EMULATED(2)}
/* A sequence that lasts `factor` times as long as one exp or division. */
#define EMULATED_ELEMENTS(factor) {16, factor, false, RATE_ASSUMED, true}
#define SUBNORMALS(factor) {ON_950, REALS, SAME, EMULATED_ELEMENTS(factor), .use = "keep_subnormals"}

/* The 950 computes on 64 elements of 64 bits in a pair of registers, one for each half of an element, with 32-bit
 * instructions that take `cycles` in all. An unpaired register needs the same, and 4 rearrangements around it. */
#define WIDE(types, cycles) {ON_950, types, SAME, EMULATED((cycles) / 2)}
#define WIDE_REGISTERS(types, cycles) WIDE(types, cycles), {ON_950, types, SAME, EMULATED((cycles) + 4), .use = "unpaired"}
/* The vendor's sample `trait` takes 193 cycles for a pair, and 289 for an unpaired register. */
#define WIDE_DIVISION {ON_950, INT64, SAME, FITTED(96), ALONE}

#define MLU(types) {ON_MLU, types, SAME, ASSUMED_BYTES(128)}
#define MLU_PUBLISHED {ON_MLU, NUMBERS, SAME, BYTES(128)}
#define MLU_SLOW(types) {ON_MLU, types, SAME, ASSUMED_ELEMENTS(16)}
#define BASIC_910B {ON_910B, I16 | I32 | REALS, SAME, BYTES(256)}

/* The limits of a call with `repeats`. */
#define REPEATS {"repeats", ON_ASCEND, 0, 255}
#define STRIDES(block, repeat) {"block_stride", ON_ASCEND, 0, block, "blocks"}, {"stride", ON_ASCEND, 0, repeat, "blocks"}
static const struct operation_field unary[] = {REPEATS, STRIDES(65535, 255), {}},
                                    binary[] = {REPEATS, STRIDES(255, 255), {}},
                                    wide[] = {REPEATS, STRIDES(65535, 65535), {}};

static const struct operation_form
    add[] = {{ON_950, ALL_REALS, SAME, BYTES(256)}, {ON_950, NARROW_INTS, SAME, BYTES(128)}, WIDE_REGISTERS(INT64, 4),
             BASIC_910B, MLU_PUBLISHED, {}},
    add_scalar[] = {{ON_950, ALL_REALS, SAME, BYTES(256)}, {ON_950, INT8 | I16 | I32, SAME, BYTES(128)},
                    WIDE(INT64, 4), BASIC_910B, MLU(NUMBERS), {}},
    extremum[] = {{ON_950, NARROW_INTS | ALL_REALS, SAME, BYTES(256)}, WIDE_REGISTERS(INT64, 6), BASIC_910B,
                  MLU(NUMBERS), {}},
    extremum_scalar[] = {{ON_950, INT8 | I16 | I32 | ALL_REALS, SAME, BYTES(256)}, WIDE(INT64, 6), BASIC_910B,
                         MLU(NUMBERS), {}},
    special[] = {{ON_950, REALS, SAME, ELEMENTS(16)}, SUBNORMALS(2), {ON_910B, REALS, SAME, ELEMENTS(32)},
                 MLU_SLOW(ALL_REALS), {}},
    scaled_log[] = {{ON_950, REALS, SAME, EMULATED_ELEMENTS(1)}, SUBNORMALS(2), {}},
    reals_950[] = {{ON_950, REALS, SAME, BYTES(256)}, {}},
    logic[] = {{ON_950, NARROW_INTS, SAME, BYTES(256)}, WIDE_REGISTERS(INT64, 2), {ON_910B, INT16, SAME, BYTES(256)},
               MLU(INTS), {}},
    logic_950[] = {{ON_950, NARROW_INTS, SAME, BYTES(256)}, WIDE_REGISTERS(INT64, 2), MLU(INTS), {}},
    shift[] = {{ON_950, NARROW_INTS, SAME, BYTES(256)}, WIDE_REGISTERS(INT64, 8), MLU(INTS), {}},
    logic_scalar[] = {{ON_950, INT16, SAME, ASSUMED_BYTES(256)}, WIDE(INT64, 2), MLU(INTS), {}},
    shift_scalar[] = {{ON_950, NARROW_INTS, SAME, BYTES(256)}, WIDE(INT64, 4),
                      {ON_910B, INT16 | INT32, SAME, BYTES(256)}, MLU(INTS), {}},
    shift_by_count[] = {{ON_950, NARROW_INTS, SAME, BYTES(256), .max_count = INT16_MAX},
                        {ON_950, INT64, SAME, EMULATED(2), .max_count = INT16_MAX},
                        {ON_950, INT64, SAME, EMULATED(8), .use = "unpaired", .max_count = INT16_MAX}, {}},
    add_relu[] = {{ON_910B, I16 | REALS, SAME, BYTES(256)}, {ON_910B, F16 | I16, I8, BYTES(256)},
                  {ON_910B, F32, F16, BYTES(256)}, EMULATED_950(I16 | REALS), WIDE(INT64, 8),
                  {ON_950, F16 | I16, I8, EMULATED(2)}, {ON_950, F32, F16, EMULATED(2)}, {ON_950, I64, F32 | I32, EMULATED(6)}, {}},
    compare[] = {{ON_950, NARROW_INTS | ALL_REALS, SAME, BYTES(256)}, WIDE_REGISTERS(INT64, 4),
                 {ON_910B, REALS, SAME, BYTES(256)}, {ON_910B, I32, SAME, BYTES(256), .only_equality = true},
                 MLU(NUMBERS), {}},
    selection[] = {{ON_950, NARROW_INTS | REALS | BF16, SAME, BYTES(256)}, WIDE(INT64, 2),
                   {ON_910B, REALS, SAME, BYTES(256)}, MLU(NUMBERS | BYTE_FLOATS), {}},
    interleaving[] = {{ON_950, NARROW_INTS | ALL_REALS, SAME, ASSUMED_BYTES(256)}, WIDE(INT64, 4), {}},
    broadcast[] = {{ON_950, NUMBERS, SAME, ASSUMED_BYTES(256)}, {ON_910B, WORDS, SAME, BYTES(256)},
                   MLU(NUMBERS | BYTE_FLOATS), {}},
    reduce_extremum[] = {{ON_950, INT16 | INT32 | REALS, SAME, BYTES(256)}, WIDE_REGISTERS(INT64, 6),
                         {ON_910B, REALS, SAME, BYTES_IN(256, 7)}, MLU(NUMBERS), {}},
    reduce_index[] = {{ON_950, INT16 | INT32 | REALS, SAME, BYTES(256)}, {ON_910B, REALS, SAME, BYTES_IN(256, 7)},
                      MLU(INT16 | INT32 | REALS), {}},
    reduce_blocks[] = {{ON_950, REALS, SAME, BYTES(256)}, {ON_910B, F16, SAME, BYTES_IN(256, 7)},
                       {ON_910B, F32, SAME, BYTES(256)}, {}},
    compaction[] = {{ON_950, NARROW_INTS | REALS, SAME, BYTES_IN(256, 5)}, {ON_950, BF16, SAME, {256, 5, true}},
                    {ON_910B, WORDS, SAME, BYTES(128)}, {}},
    sort[] = {{ON_ASCEND, REALS, SAME, ELEMENTS(2)}, {}};

#define CASTS_950 \
    {ON_950, F32, F16, BYTES(256), DIRECTED_OR_ODD}, \
    {ON_950, F32, BF16, BYTES(256), DIRECTED}, \
    {ON_950, F16 | BF16, F32, BYTES(256)}, \
    {ON_950, F32, I16 | I32 | I64, BYTES(128), DIRECTED}, \
    {ON_950, F16, I8 | I16 | I32, BYTES(128), DIRECTED}, \
    {ON_950, F16, I4 | U8 | BF16, ASSUMED_BYTES(128), DIRECTED}, \
    {ON_950, BF16, FP4, BYTES(128), DIRECTED}, \
    {ON_950, BF16, F16 | I32, ASSUMED_BYTES(128), DIRECTED}, \
    {ON_950, REALS, HIF8, BYTES(128), AWAY_OR_HYBRID}, \
    {ON_950, F32, FP8, BYTES(128)}, \
    {ON_950, HIF8, REALS, BYTES(128)}, \
    {ON_950, FP8, F32, ASSUMED_BYTES(128)}, \
    {ON_950, FP4, BF16, BYTES(128)}, \
    {ON_950, I4, I16 | F16, BYTES(128)}, \
    {ON_950, I4, BF16, ASSUMED_BYTES(128)}, \
    {ON_950, I8, I16 | I32 | F16, BYTES(128)}, \
    {ON_950, U8, U16 | U32 | F16, BYTES(128)}, \
    {ON_950, I16, F16, BYTES(128), DIRECTED}, \
    {ON_950, I16, F32, BYTES(128)}, \
    {ON_950, I16, I4 | U8 | INT32, ASSUMED_BYTES(128)}, \
    {ON_950, U16, U8, BYTES(128)}, \
    {ON_950, U16, U32, ASSUMED_BYTES(128)}, \
    {ON_950, I32, F32, BYTES(128), DIRECTED}, \
    {ON_950, I32, I64, ASSUMED_BYTES(128)}, \
    {ON_950, INT32, U8 | INT16, ASSUMED_BYTES(128)}, \
    {ON_950, I64, F32, ASSUMED_BYTES(128), DIRECTED}, \
    {ON_950, I64, I32, ASSUMED_BYTES(128)}

static const struct operation_form register_cast[] = {
    CASTS_950, {ON_950, BF16, E8M0, EMULATED(3)}, {ON_950, E8M0, BF16, EMULATED(3)}, {},
};

static const struct operation_form cast[] = {
    CASTS_950,
    {ON_950, F32, F32, BYTES(128), DIRECTED},
    {ON_950, I32, F16, ASSUMED_BYTES(128)},

    {ON_910B, F32, F16, BYTES(256), DIRECTED_OR_ODD},
    {ON_910B, F32, I16 | I32 | I64 | BF16 | F32, BYTES(256), DIRECTED},
    {ON_910B, F16 | BF16 | I16, F32, BYTES(256)},
    {ON_910B, F16, I4 | INT8 | I16 | I32, BYTES(256), DIRECTED},
    {ON_910B, BF16, I32, BYTES(256), DIRECTED},
    {ON_910B, I4 | INT8, F16, BYTES(256)},
    {ON_910B, I16, F16, BYTES(256), DIRECTED},
    {ON_910B, I32, F32, BYTES(256), DIRECTED},
    {ON_910B, I32, I16 | I64 | F16, BYTES(256)},
    {ON_910B, I64, F32, ASSUMED_BYTES(256), DIRECTED},
    {ON_910B, I64, I32, ASSUMED_BYTES(256)},

    {ON_MLU, NUMBERS | FP8 | HIF8, NUMBERS | FP8 | HIF8, ASSUMED_BYTES(128), DIRECTED},
    {},
};

// clang-format on
