#include "model/core/matrix/product_kernels.h"

#include <float.h>
#include <math.h>
#include <stdckdint.h>
#include <string.h>

#include "model/base/arith.h"

static bool widen_portably(enum dtype dtype, const uint8_t *elements, size_t count, union word *output,
                           size_t group_stride)
{
    bool is_finite = true;
    for (size_t first = 0; first < count; first += TILE_COLUMNS) {
        union element values[TILE_COLUMNS];
        union word *words = output + first / TILE_COLUMNS * group_stride;
        size_t group_size = nw_min(TILE_COLUMNS, count - first);
        dtype_load(dtype, elements + dtype_compute_size(dtype, first), values, group_size);
        for (size_t i = 0; i < group_size && dtype_is_float(dtype); i++) {
            words[i].real = (float)values[i].real;
            is_finite &= isfinite(words[i].real) != 0;
        }
        for (size_t i = 0; i < group_size && !dtype_is_float(dtype); i++)
            words[i].integer = (uint32_t)values[i].integer;
    }
    return is_finite;
}

#define MULTIPLY_ADD(a, b, sum) ((sum) + (a) * (b))

#define DEFINE_MULTIPLIER(attributes, name, type, member, multiply_add)                                              \
    attributes static void name(const union word *a, const union word *b, size_t k, size_t steps, product_tile tile) \
    {                                                                                                                \
        typedef type lanes __attribute__((vector_size(TILE_COLUMNS / 2 * sizeof(type)), aligned(4), may_alias));     \
        lanes low[TILE_ROWS] = {}, high[TILE_ROWS] = {};                                                             \
        for (const union word *end = a + steps; a < end; a++, b += TILE_COLUMNS) {                                   \
            lanes b_low = ((const lanes *)b)[0], b_high = ((const lanes *)b)[1];                                     \
            _Pragma("GCC unroll 4") for (size_t row = 0; row < TILE_ROWS; row++)                                     \
            {                                                                                                        \
                low[row] = multiply_add(a[row * k].member, b_low, low[row]);                                         \
                high[row] = multiply_add(a[row * k].member, b_high, high[row]);                                      \
            }                                                                                                        \
        }                                                                                                            \
        _Pragma("GCC unroll 4") for (size_t row = 0; row < TILE_ROWS; row++)                                         \
        {                                                                                                            \
            ((lanes *)tile[row])[0] = low[row];                                                                      \
            ((lanes *)tile[row])[1] = high[row];                                                                     \
        }                                                                                                            \
    }

DEFINE_MULTIPLIER(, multiply_reals_portably, float, real, MULTIPLY_ADD)
DEFINE_MULTIPLIER(, multiply_integers_portably, uint32_t, integer, MULTIPLY_ADD)

static void add_reals_portably(void *const rows[TILE_ROWS], product_tile tile, bool saturates)
{
    for (size_t row = 0; row < TILE_ROWS; row++) {
        float sums[TILE_COLUMNS];
        memcpy(sums, rows[row], sizeof(sums));
        for (size_t i = 0; i < TILE_COLUMNS; i++) {
            float sum = sums[i] + tile[row][i].real;
            if (isnan(sum))
                sum = saturates ? 0 : NAN;
            sums[i] = saturates && isinf(sum) ? copysignf(FLT_MAX, sum) : sum;
        }
        memcpy(rows[row], sums, sizeof(sums));
    }
}

static void add_integers_portably(void *const rows[TILE_ROWS], product_tile tile, bool saturates)
{
    for (size_t row = 0; row < TILE_ROWS; row++) {
        int32_t sums[TILE_COLUMNS];
        memcpy(sums, rows[row], sizeof(sums));
        for (size_t i = 0; i < TILE_COLUMNS; i++) {
            int32_t addend = (int32_t)tile[row][i].integer;
            if (ckd_add(&sums[i], sums[i], addend) && saturates)
                sums[i] = addend < 0 ? INT32_MIN : INT32_MAX;
        }
        memcpy(rows[row], sums, sizeof(sums));
    }
}

const struct product_kernels portable_product_kernels = {
    .widen = widen_portably,
    .multiply_reals = multiply_reals_portably,
    .multiply_integers = multiply_integers_portably,
    .multiply_exact_reals = multiply_reals_portably,
    .add_reals = add_reals_portably,
    .add_integers = add_integers_portably,
};

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 [[gnu::target("avx2,fma,f16c")]]
#define FUSE_MULTIPLY_ADD(a, b, sum) _mm256_fmadd_ps(_mm256_set1_ps(a), b, sum)

constexpr size_t AVX2_LANES = 8;

DEFINE_MULTIPLIER(AVX2, multiply_reals_avx2, float, real, MULTIPLY_ADD)
DEFINE_MULTIPLIER(AVX2, multiply_integers_avx2, uint32_t, integer, MULTIPLY_ADD)
DEFINE_MULTIPLIER(AVX2, multiply_exact_reals_avx2, float, real, FUSE_MULTIPLY_ADD)

AVX2 [[gnu::always_inline]] static inline __m256 load_lanes(enum dtype dtype, const uint8_t *elements, size_t first)
{
    if (dtype == DTYPE_F32)
        return _mm256_castsi256_ps(_mm256_loadu_si256((const void *)(elements + first * sizeof(float))));
    if (dtype == DTYPE_I8)
        return _mm256_castsi256_ps(_mm256_cvtepi8_epi32(_mm_loadu_si64(elements + first)));
    __m128i halves = _mm_loadu_si128((const void *)(elements + first * sizeof(uint16_t)));
    return dtype == DTYPE_F16 ? _mm256_cvtph_ps(halves)
                              : _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves), 16));
}

AVX2 static bool widen_avx2(enum dtype dtype, const uint8_t *elements, size_t count, union word *output,
                            size_t group_stride)
{
    bool is_vectorized = dtype == DTYPE_F16 || dtype == DTYPE_BF16 || dtype == DTYPE_F32 || dtype == DTYPE_I8;
    size_t group_count = is_vectorized ? count / TILE_COLUMNS : 0, done = group_count * TILE_COLUMNS;
    __m256 non_finite = _mm256_setzero_ps(); /* x - x is NaN for such an x, and otherwise has no bit set */
    for (size_t group = 0; group < group_count; group++) {
        __m256 low = load_lanes(dtype, elements, group * TILE_COLUMNS);
        __m256 high = load_lanes(dtype, elements, group * TILE_COLUMNS + AVX2_LANES);
        _mm256_storeu_ps(&output[group * group_stride].real, low);
        _mm256_storeu_ps(&output[group * group_stride + AVX2_LANES].real, high);
        if (dtype != DTYPE_I8)
            non_finite = _mm256_or_ps(non_finite, _mm256_or_ps(_mm256_sub_ps(low, low), _mm256_sub_ps(high, high)));
    }
    bool is_finite = _mm256_testz_si256(_mm256_castps_si256(non_finite), _mm256_castps_si256(non_finite));
    if (done < count)
        is_finite &= widen_portably(dtype, elements + dtype_compute_size(dtype, done), count - done,
                                    output + group_count * group_stride, group_stride);
    return is_finite;
}

AVX2 static void add_reals_avx2(void *const rows[TILE_ROWS], product_tile tile, bool saturates)
{
    __m256 nan = _mm256_set1_ps(saturates ? 0 : NAN), max = _mm256_set1_ps(saturates ? FLT_MAX : INFINITY);
#pragma GCC unroll 8
    for (size_t i = 0; i < TILE_ROWS * TILE_COLUMNS; i += AVX2_LANES) {
        void *sums = (char *)rows[i / TILE_COLUMNS] + i % TILE_COLUMNS * sizeof(float);
        __m256 sum = _mm256_castsi256_ps(_mm256_loadu_si256(sums)) +
                     _mm256_loadu_ps(&tile[i / TILE_COLUMNS][i % TILE_COLUMNS].real);
        __m256 clamped = _mm256_max_ps(_mm256_min_ps(sum, max), -max);
        _mm256_storeu_si256(sums,
                            _mm256_castps_si256(_mm256_blendv_ps(clamped, nan, _mm256_cmp_ps(sum, sum, _CMP_UNORD_Q))));
    }
}

AVX2 static void add_integers_avx2(void *const rows[TILE_ROWS], product_tile tile, bool saturates)
{
    __m256i is_saturating = _mm256_set1_epi32(-saturates);
#pragma GCC unroll 8
    for (size_t i = 0; i < TILE_ROWS * TILE_COLUMNS; i += AVX2_LANES) {
        void *sums = (char *)rows[i / TILE_COLUMNS] + i % TILE_COLUMNS * sizeof(int32_t);
        __m256i a = _mm256_loadu_si256(sums), b = _mm256_loadu_si256((void *)&tile[i / TILE_COLUMNS][i % TILE_COLUMNS]);
        __m256i sum = _mm256_add_epi32(a, b), limit = _mm256_srai_epi32(b, 31) ^ _mm256_set1_epi32(INT32_MAX);
        __m256i overflows = _mm256_srai_epi32((a ^ sum) & (b ^ sum), 31) & is_saturating;
        _mm256_storeu_si256(sums, _mm256_blendv_epi8(sum, limit, overflows));
    }
}

static const struct product_kernels avx2_product_kernels = {
    .widen = widen_avx2,
    .multiply_reals = multiply_reals_avx2,
    .multiply_integers = multiply_integers_avx2,
    .multiply_exact_reals = multiply_exact_reals_avx2,
    .add_reals = add_reals_avx2,
    .add_integers = add_integers_avx2,
};
#endif

const struct product_kernels *product_select_kernels(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("x86-64-v3"))
        return &avx2_product_kernels;
#endif
    return &portable_product_kernels;
}
