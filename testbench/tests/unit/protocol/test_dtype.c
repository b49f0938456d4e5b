#include <math.h>

#include "model/protocol/dtype.h"
#include "testbench/tests/support/test.h"

static double decode_value(enum dtype type, unsigned code)
{
    union element value;
    dtype_load(type, &(uint8_t){(uint8_t)code}, &value, 1);
    return value.real;
}

static unsigned encode_value(enum dtype type, double value)
{
    uint8_t code;
    dtype_store(type, &code, &(union element){.real = value}, 1);
    return code;
}

static void test_narrow_types_match_known_values(void)
{
    static const struct {
        enum dtype type;
        unsigned code;
        double value;
    } cases[] = {
        {DTYPE_FP8, 0x01, 0x1p-9},   {DTYPE_FP8, 0x08, 0x1p-6},   {DTYPE_FP8, 0x38, 1},
        {DTYPE_FP8, 0xfe, -448},     {DTYPE_HIF8, 0x01, 0x1p-22}, {DTYPE_HIF8, 0x07, 0x1p-16},
        {DTYPE_HIF8, 0x7e, 0x1p-15}, {DTYPE_HIF8, 0x09, 1.125},   {DTYPE_HIF8, 0x10, 2},
        {DTYPE_HIF8, 0x18, 0.5},     {DTYPE_HIF8, 0x6e, 0x1p15},  {DTYPE_HIF8, 0xef, -INFINITY},
        {DTYPE_MXFP4, 1, 0.5},       {DTYPE_MXFP4, 5, 3},         {DTYPE_MXFP4, 15, -6},
    };
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        CU_ASSERT(decode_value(cases[i].type, cases[i].code) == cases[i].value);
        EXPECT_EQUAL(encode_value(cases[i].type, cases[i].value), cases[i].code);
    }
    CU_ASSERT(isnan(decode_value(DTYPE_FP8, encode_value(DTYPE_FP8, NAN))));
    CU_ASSERT(isnan(decode_value(DTYPE_HIF8, encode_value(DTYPE_HIF8, NAN))));
}

static void check_every_code(enum dtype type, int fraction_bits, int bias)
{
    for (int code = 0; code <= UINT16_MAX; code++) {
        int exponent = (code & 0x7fff) >> fraction_bits;
        double fraction = ldexp(code % (1 << fraction_bits), -fraction_bits);
        double magnitude = exponent ? ldexp(1 + fraction, exponent - bias) : ldexp(fraction, 1 - bias);
        if (exponent > 2 * bias)
            magnitude = fraction > 0 ? NAN : INFINITY;
        union element value;
        dtype_load(type, &(uint16_t){(uint16_t)code}, &value, 1);
        CU_ASSERT_FATAL(isnan(magnitude) ? isnan(value.real) : fabs(value.real) == magnitude);
        CU_ASSERT_FATAL(!signbit(value.real) == !(code >> 15));
    }
}

static void test_every_16_bit_code_decodes(void)
{
    check_every_code(DTYPE_F16, 10, 15);
    check_every_code(DTYPE_BF16, 7, 127);
}

/* Against a search of every code. */
static void test_encoding_rounds_to_nearest(void)
{
    for (enum dtype type = DTYPE_FP8; type <= DTYPE_MXFP4; type++) {
        for (int step = -24 * 37; step < 15 * 37; step++) {
            double value = exp2(step / 37.0), error = fabs(decode_value(type, encode_value(type, value)) - value);
            for (unsigned code = 0; code < 1U << dtype_get_bits(type); code++)
                CU_ASSERT_FALSE_FATAL(fabs(decode_value(type, code) - value) < error);
        }
    }
}

static void test_ties_and_overflow(void)
{
    CU_ASSERT(decode_value(DTYPE_FP8, encode_value(DTYPE_FP8, 17)) == 16);
    CU_ASSERT(decode_value(DTYPE_FP8, encode_value(DTYPE_FP8, 19)) == 20);
    CU_ASSERT(decode_value(DTYPE_FP8, encode_value(DTYPE_FP8, INFINITY)) == 448);
    CU_ASSERT(decode_value(DTYPE_MXFP4, encode_value(DTYPE_MXFP4, -2.5)) == -2);
    CU_ASSERT(decode_value(DTYPE_HIF8, encode_value(DTYPE_HIF8, 18)) == 20);
    CU_ASSERT(decode_value(DTYPE_HIF8, encode_value(DTYPE_HIF8, 40959)) == 32768);
    CU_ASSERT(decode_value(DTYPE_HIF8, encode_value(DTYPE_HIF8, 40960)) == INFINITY);
}

static void test_mxfp4_packs_low_nibble_first(void)
{
    uint8_t bytes[2];
    dtype_convert(DTYPE_MXFP4, bytes, DTYPE_F32, (const float[]){1, -6, 3}, 3);
    EXPECT_EQUAL(bytes[0], 0xf2);
    EXPECT_EQUAL(bytes[1], 0x05);
}

TESTS(TEST(test_narrow_types_match_known_values), TEST(test_encoding_rounds_to_nearest), TEST(test_ties_and_overflow),
      TEST(test_every_16_bit_code_decodes), TEST(test_mxfp4_packs_low_nibble_first));
